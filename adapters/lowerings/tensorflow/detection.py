"""Choosing among boxes, and pooling over them."""

from itertools import groupby

import numpy as np

from opconform.adapters.lowerings.boxes import region_samples, suppression
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule

_INT32_MAX = 2**31 - 1
# Of the image's length: more than CropAndResize's rounding can add to a position.
_EDGE_MARGIN = 1e-5


def _corners(boxes: Value) -> Value:
    """From centres and sides. They come as (x, y), which changes no overlap."""
    centres, sides = tf.split(boxes, 2, 2)
    halves = tf.bridge("Mul", sides, 0.5)
    return tf.join([tf.bridge(name, centres, halves) for name in ("Sub", "AddV2")], 2)


@rule("NonMaxSuppression")
def non_max_suppression(node: Node, boxes: Value, scores: Value, *_limits: Value | None) -> Value:
    (batches, classes, _), (most, *thresholds) = scores.shape, suppression(node)
    limits = constant(min(most, _INT32_MAX)), *(constant(at, "float32") for at in thresholds)
    images = tf.unstack(_corners(boxes) if node["center_point_box"] else boxes, batches)
    lines = tf.unstack(tf.reshape(scores, [batches * classes, scores.shape[2]]), batches * classes)
    parts = []
    for (batch, label), line in zip(np.ndindex(batches, classes), lines, strict=True):
        rows = tf.expand(
            tf.op("NonMaxSuppressionV3", images[batch], line, *limits, gives="int32"), 1
        )
        for index in (label, batch):
            rows = tf.bridge("PadV2", rows, constant([[0, 0], [1, 0]]), index)
        parts.append(rows)
    return tf.cast(tf.join(parts, 0), "int64")


@rule("RoiAlign", ignoring=["output_height", "output_width"])
def roi_align(node: Node, x: Value, rois: Value, batch_indices: Value) -> Value:
    """A region's samples are evenly spaced, so they are a crop from the first to the last."""
    firsts, lasts, counts = region_samples(node, rois.values)
    need(x.dtype in ("float16", "float32"), "TensorFlow's CropAndResize gives only float32")
    bins, last_pixel = np.array(node.result.shape[2:]), np.array(x.shape[2:]) - 1
    are_inside = (firsts >= 0) & (lasts < last_pixel * (1 - _EDGE_MARGIN))
    need(are_inside.all(), "TensorFlow's CropAndResize doesn't repeat the image's edge")
    boxes = np.hstack([firsts / last_pixel, lasts / last_pixel])
    image, parts = tf.transpose(x, (0, 2, 3, 1)), []
    for samples, run in groupby(range(len(boxes)), lambda at: [int(n) for n in counts[at]]):
        regions, window = list(run), [1, *samples, 1]
        crops = tf.op(
            "CropAndResize",
            image,
            constant(boxes[regions], "float32"),
            constant(batch_indices.values[regions]),
            constant(bins * samples),
            gives="float32",
        )
        parts.append(tf.op("AvgPool", crops, ksize=window, strides=window, padding="VALID"))
    return tf.cast(tf.transpose(tf.join(parts, 0), (0, 3, 1, 2)), x.dtype)
