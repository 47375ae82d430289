"""Resize for the kernels of JAX and TensorFlow that scale and translate an image.

Those weigh the pixels around evenly spaced positions, and give no weight to what lies outside.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need

CROP = "tf_crop_and_resize"
_HALF = Fraction(1, 2)
# Of a pixel: more than rounding moves a position, which the kernels zero once it leaves the image.
_EDGE_MARGIN = Fraction(1, 64)


@dataclass(frozen=True)
class Sampling:
    """Where one axis is read. Pixels lie at whole positions."""

    axis: int
    length: int
    count: int  # of the outputs
    first: Fraction
    step: Fraction
    border: int = 0  # copies of the edge pixel that must be added at either end first

    @classmethod
    def unchanged(cls, axis: int, length: int) -> "Sampling":
        return cls(axis, length, length, Fraction(0), Fraction(1))

    @property
    def last(self) -> Fraction:
        return self.first + (self.count - 1) * self.step

    @property
    def scale(self) -> float:
        return float(1 / self.step)

    @property
    def translation(self) -> float:
        return float(_HALF - (self.first + self.border + _HALF) / self.step)

    @property
    def is_centred(self) -> bool:
        """Whether the two lengths alone say all of it."""
        is_stretched = self.step * self.count == self.length and not self.border
        return is_stretched and self.first == self.step / 2 - _HALF


def named_axes(node: Node) -> list[int]:
    return [node.first.axis(axis) for axis in node["axes"] or range(node.first.rank)]


def _factors(node: Node) -> dict[int, Fraction]:
    axes, scales, sizes = named_axes(node), node.input(2), node.input(3)
    if scales and scales.size:
        return dict(zip(axes, map(Fraction, scales.values.tolist()), strict=True))
    assert sizes
    ratios = [
        Fraction(size, node.first.shape[axis]) for axis, size in zip(axes, sizes.ints, strict=True)
    ]
    if (policy := node["keep_aspect_ratio_policy"]) != "stretch":
        ratios = [min(ratios) if policy == "not_larger" else max(ratios)] * len(axes)
    return dict(zip(axes, ratios, strict=True))


def _sampling(node: Node, axis: int, factor: Fraction) -> Sampling:
    length, count = node.first.shape[axis], node.result.shape[axis]
    transformation, step = node["coordinate_transformation_mode"], 1 / factor
    firsts = {
        "align_corners": Fraction(0),
        "asymmetric": Fraction(0),
        "half_pixel": step / 2 - _HALF,
        "half_pixel_symmetric": (length - (count - 1) * step) / 2 - _HALF,
        "pytorch_half_pixel": step / 2 - _HALF if count > 1 else Fraction(0),
        "tf_half_pixel_for_nn": step / 2,
    }
    if transformation in ("align_corners", "pytorch_half_pixel"):
        need(count == length * factor, "ONNX's text and tests differ on a fractional length")
    if transformation == "align_corners" and min(length, count) > 1:
        step = Fraction(length - 1, count - 1)
    is_widened_alike = not node["antialias"] or max(step, 1) == max(1 / factor, 1)
    need(is_widened_alike, "the kernel antialiases by the distance between its samples")
    need(length > 1 or transformation != "align_corners", "the kernel's samples can't coincide")
    return Sampling(axis, length, count, firsts[transformation], step)


def plan_sampling(node: Node, *, repeats_edges: bool = False) -> list[Sampling]:
    """For each axis that changes. `repeats_edges` says that this kernel does so by itself."""
    x, is_cubic = node.first, node["mode"] == "cubic"
    need(x.size and node.result.size, "the kernel that scales an image takes no empty one")
    need(np.isfinite(x.values).all(), "the kernel gives far pixels a weight of zero, inf or not")
    need(node["coordinate_transformation_mode"] != CROP, "the kernel crops to no region")
    planned = []
    for axis, factor in _factors(node).items():
        if factor == 1:
            continue
        line = _sampling(node, axis, factor)
        reach = (2 if is_cubic else 1) * (line.step if node["antialias"] and line.step > 1 else 1)
        beyond = max(-line.first, line.last - (line.length - 1))
        is_inside = repeats_edges or beyond < _HALF - _EDGE_MARGIN
        # Of two linear weights, dropping the outer one is the same as repeating the edge.
        is_alike = reach == 1 or repeats_edges != bool(node["exclude_outside"])
        if not (is_inside and is_alike):
            need(reach == 1 or not node["exclude_outside"], "the kernel can't exclude the outside")
            border = (
                1 + math.floor(beyond)
                if reach == 1
                else math.ceil(reach + max(beyond, Fraction(0)))
            )
            line = replace(line, border=max(border, 1))
        planned.append(line)
    return planned


def need_stretching(node: Node) -> None:
    is_stretched = node["keep_aspect_ratio_policy"] == "stretch"
    need(
        is_stretched, "the nearest-neighbour kernel scales by the two lengths, not by a kept ratio"
    )


def as_resize(node: Node) -> Node:
    """Upsample, as far as its definition says where the samples lie."""
    fed = node.input(1)
    need(fed or node.opset >= 7, "Upsample's first form is not lowered")
    scales = fed or Value.of(np.array(node["scales"], np.float32))
    is_defined = node["mode"] == "nearest" and not (scales.values % 1).any()
    need(is_defined, "Upsample says where it samples only by an example that repeats pixels")
    attrs = {
        "antialias": 0,
        "axes": None,
        "coordinate_transformation_mode": "half_pixel",
        "keep_aspect_ratio_policy": "stretch",
        "mode": "nearest",
        "nearest_mode": "round_prefer_ceil",
    }
    return Node("Resize", [node.first, None, scales], node.outputs, attrs, opset=node.opset)
