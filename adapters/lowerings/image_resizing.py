"""Resize in the terms of TensorFlow and TFLite, which sample an NHWC image in one of three ways.

A way is taken only if it reads exactly the positions that ONNX's definition does.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from opconform.adapters.adapter import NoLowering
from opconform.model.dtypes import Shape
from opconform.model.graph import Node

# For a rule's `ignoring`: with the modes that are taken here, these change nothing.
UNUSED = ("axes", "cubic_coeff_a", "exclude_outside", "extrapolation_value", "nearest_mode")
_HALF = Fraction(1, 2)
_ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_floor": lambda position: math.ceil(position - _HALF),
    "round_prefer_ceil": lambda position: math.floor(position + _HALF),
}
# The three ways in ONNX's words, each with the rounding that picks its nearest neighbour.
_SAMPLINGS = {
    "half_pixel": "round_prefer_ceil",
    "asymmetric": "floor",
    "align_corners": "round_prefer_ceil",
}


def _positions(
    length: int, count: int, scale: Fraction, transformation: str, rounding: str | None
) -> list[Fraction | int]:
    """Where along the input each of `count` outputs is read."""
    step, offset = 1 / scale, Fraction(0)
    is_centred = transformation in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")
    if transformation in ("align_corners", "pytorch_half_pixel") and count != length * scale:
        raise NoLowering("the runtime knows only the output's whole length, not a fractional one")
    if transformation == "align_corners":
        step = Fraction(length - 1, max(count - 1, 1))
    elif transformation == "tf_half_pixel_for_nn":
        offset = step / 2
    elif is_centred and (count > 1 or transformation != "pytorch_half_pixel"):
        offset = step / 2 - _HALF
        if transformation == "half_pixel_symmetric":
            offset += (length - count * step) / 2
    elif not is_centred and transformation != "asymmetric":
        raise NoLowering(f"the runtime has no {transformation}")
    exact = [min(max(offset + at * step, Fraction(0)), Fraction(length - 1)) for at in range(count)]
    return [_ROUNDINGS[rounding](each) if rounding else each for each in exact]


@dataclass(frozen=True)
class Resizing:
    is_nearest: bool  # or else linear
    flags: dict[str, bool]  # `align_corners` and `half_pixel_centers`
    image: Shape  # the input's shape, with leading ones up to four dimensions
    order: list[int]  # the axes of `image` that become batch, height, width and channel
    shape: list[int]  # of the output, in that order


def plan_resize(node: Node) -> Resizing:
    source, result, mode = node.first.shape, node.result.shape, node["mode"]
    if mode == "cubic" or node["keep_aspect_ratio_policy"] != "stretch":
        raise NoLowering("the runtime resizes to a size, linearly or to the nearest neighbour")
    if len(source) > 4 or 0 in source or 0 in result:
        raise NoLowering("the runtime resizes up to four dimensions, none of them empty")
    sampling = _sampling(node, source, result, mode == "nearest")
    ones = (1,) * (4 - len(source))
    before, after = ones + source, ones + result
    changed = {axis for axis in range(4) if before[axis] != after[axis]}
    if len(changed) > 2:
        raise NoLowering("the runtime resizes two axes at most")
    batch, channel, *spatial = sorted(range(4), key=lambda axis: axis in changed)
    order = [batch, *sorted(spatial), channel]
    flags = {
        "align_corners": sampling == "align_corners",
        "half_pixel_centers": sampling == "half_pixel",
    }
    return Resizing(mode == "nearest", flags, before, order, [after[axis] for axis in order])


def reads_half_pixels(node: Node) -> bool:
    """For a runtime that takes any number of axes, and samples only in that way."""
    is_nearest = node["mode"] == "nearest"
    return _sampling(node, node.first.shape, node.result.shape, is_nearest) == "half_pixel"


def _sampling(node: Node, source: Shape, result: Shape, is_nearest: bool) -> str:
    factors = [Fraction(count, length) for length, count in zip(source, result, strict=True)]
    scales = node.input(2)
    if scales and scales.values.size:
        axes = node["axes"] or range(len(source))
        for axis, factor in zip(axes, scales.values.tolist(), strict=True):
            factors[axis] = Fraction(factor)
    if node["antialias"] and min(factors) < 1:
        raise NoLowering("the runtime doesn't antialias")
    transformation = node["coordinate_transformation_mode"]
    rounding = node["nearest_mode"] if is_nearest else None
    wanted = [
        _positions(*axis, transformation, rounding)
        for axis in zip(source, result, factors, strict=True)
    ]
    for sampling in sorted(_SAMPLINGS, key=lambda name: name != transformation):
        rounding = _SAMPLINGS[sampling] if is_nearest else None
        if wanted == [
            _positions(length, count, Fraction(count, length), sampling, rounding)
            for length, count in zip(source, result, strict=True)
        ]:
            return sampling
    raise NoLowering("the runtime has no way of sampling that reads these positions")
