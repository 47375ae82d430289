"""Resizing, where one of TFLite's ways of sampling reads exactly the positions that ONNX's does."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite.graph import Graph, Value, lowers, parameter

_HALF = Fraction(1, 2)
_ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_floor": lambda position: math.ceil(position - _HALF),
    "round_prefer_ceil": lambda position: math.floor(position + _HALF),
}
# TFLite's three ways in ONNX's words, each with the rounding that picks its nearest neighbour.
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
        raise NoLowering("TFLite knows only the output's whole length, not a fractional one")
    if transformation == "align_corners":
        step = Fraction(length - 1, max(count - 1, 1))
    elif transformation == "tf_half_pixel_for_nn":
        offset = step / 2
    elif is_centred and (count > 1 or transformation != "pytorch_half_pixel"):
        offset = step / 2 - _HALF
        if transformation == "half_pixel_symmetric":
            offset += (length - count * step) / 2
    elif not is_centred and transformation != "asymmetric":
        raise NoLowering(f"TFLite has no {transformation}")
    exact = [min(max(offset + at * step, Fraction(0)), Fraction(length - 1)) for at in range(count)]
    return [_ROUNDINGS[rounding](each) if rounding else each for each in exact]


@lowers("Resize")
def _resize(
    graph: Graph,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    axes: Sequence[int] = (),
    antialias: int = 0,
    keep_aspect_ratio_policy: str = "stretch",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
) -> Value:
    shape = graph.result.shape
    if graph.case.opset < 11 or mode == "cubic" or keep_aspect_ratio_policy != "stretch":
        raise NoLowering("TFLite resizes to a given size, linearly or to the nearest neighbour")
    if x.rank > 4 or 0 in x.shape or 0 in shape:
        raise NoLowering("TFLite resizes up to four dimensions, none of them empty")
    factors = [Fraction(count, length) for length, count in zip(x.shape, shape, strict=True)]
    if scales and scales.known.size:
        for axis, factor in zip(axes or range(x.rank), scales.known.tolist(), strict=True):
            factors[axis] = Fraction(factor)
    if antialias and min(factors) < 1:
        raise NoLowering("TFLite doesn't antialias")
    is_nearest = mode == "nearest"
    rounding = nearest_mode if is_nearest else None
    wanted = [
        _positions(*axis, coordinate_transformation_mode, rounding)
        for axis in zip(x.shape, shape, factors, strict=True)
    ]
    preferred = sorted(_SAMPLINGS, key=lambda name: name != coordinate_transformation_mode)
    for sampling in preferred:
        rounding = _SAMPLINGS[sampling] if is_nearest else None
        if wanted == [
            _positions(length, count, Fraction(count, length), sampling, rounding)
            for length, count in zip(x.shape, shape, strict=True)
        ]:
            builtin = "RESIZE_NEAREST_NEIGHBOR" if is_nearest else "RESIZE_BILINEAR"
            return _sampled(graph, builtin, x, sampling, scales, sizes)
    raise NoLowering("TFLite has no way of sampling that reads these positions")


def _sampled(graph: Graph, builtin: str, x: Value, sampling: str, *steering: Value | None) -> Value:
    ones = (1,) * (4 - x.rank)
    before, after = ones + x.shape, ones + graph.result.shape
    changed = {axis for axis in range(4) if before[axis] != after[axis]}
    if len(changed) > 2:
        raise NoLowering("TFLite resizes two axes at most")
    batch, channel, *spatial = sorted(range(4), key=lambda axis: axis in changed)
    order = [batch, *sorted(spatial), channel]
    shape = [after[axis] for axis in order]
    y = graph.add(
        builtin,
        graph.transpose(graph.reshape(x, before), order),
        parameter(shape[1:3], *(each for each in steering if each and each.known.size)),
        shape=shape,
        align_corners=sampling == "align_corners",
        half_pixel_centers=sampling == "half_pixel",
    )
    y = graph.transpose(y, [order.index(axis) for axis in range(4)])
    return graph.reshape(y, y.shape[len(ones) :])
