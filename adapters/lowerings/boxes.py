"""What NonMaxSuppression and RoiAlign ask for, as plain numbers."""

import math
from typing import NamedTuple

import numpy as np

from opconform.adapters.lowerings.core import Node, need
from opconform.model.dtypes import Array


class Suppression(NamedTuple):
    most_boxes: int
    most_overlap: float
    least_score: float


def suppression(node: Node) -> Suppression:
    """For a kernel that takes one class of one image, and keeps only scores above its threshold."""
    scores, limit, overlap, score = map(node.input, (1, 2, 3, 4))
    assert scores
    need(all(scores.shape[:2]), "the kernel takes one class of one image, and there is none")
    need(score or (scores.values != -math.inf).all(), "the kernel drops a score of -inf")
    return Suppression(
        max(limit.item, 0) if limit else 0,
        overlap.item if overlap else 0,
        score.item if score else -math.inf,
    )


class Samples(NamedTuple):
    """For each region, as (y, x)."""

    firsts: Array
    lasts: Array
    counts: Array  # in one bin


def region_samples(node: Node, rois: Array) -> Samples:
    """Where RoiAlign samples the image. Between the first and the last they are evenly spaced."""
    need(node["mode"] == "avg", "the meaning of RoiAlign's max is disputed")
    need(node.result.size, "no sample would be taken")
    is_shifted = node["coordinate_transformation_mode"] == "half_pixel"
    placed = rois.astype(np.float64) * node["spatial_scale"] - is_shifted / 2
    need(np.isfinite(placed).all(), "a region with inf or NaN lies nowhere")
    starts, ends = placed[:, 1::-1], placed[:, :1:-1]
    are_proper = ends > starts if is_shifted else ends >= starts + 1
    need(are_proper.all(), "where a region that is too small is sampled is left open")
    steps, ratio = (ends - starts) / node.result.shape[2:], node["sampling_ratio"]
    counts = np.full(steps.shape, ratio) if ratio > 0 else np.ceil(steps)
    return Samples(starts + steps / counts / 2, ends - steps / counts / 2, counts)
