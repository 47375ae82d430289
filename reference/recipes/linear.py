"""What the recipes of products, windows and resampling share."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan, sqrt
from typing import Any

import numpy as np

from opconform.model.case import Activation, Quant
from opconform.model.dtypes import Array, Shape, float_info, integer_range, is_float
from opconform.reference.recipes.coverage import in_pairs
from opconform.reference.recipes.draft import Fill, Tag
from opconform.reference.recipes.fills import (
    away_from_zero,
    integers,
    literal,
    per_tensor,
    planted,
    quantised,
    uniform,
)

ACTIVATIONS: tuple[Activation | None, ...] = (None, "relu", "relu6", "relu_n1_to_1")
IMAGES: dict[int, Shape] = {1: (14,), 2: (8, 11), 3: (5, 6, 7)}
# Input and weights, in every mix of signedness.
EIGHT_BIT_PAIRS = (("uint8", "uint8"), ("uint8", "int8"), ("int8", "int8"), ("int8", "uint8"))
_INPUT_SCALE, _WEIGHT_SCALE, _OUTPUT_SCALE = 0.023, 0.0041, 0.061
_BYTE_SPREAD = 74  # the standard deviation of uniform bytes


def factor(dtype: str, shape: Shape) -> Fill:
    """Values of which every product matters, and no short sum of products overflows."""
    if is_float(dtype):
        return away_from_zero(dtype, shape)
    return integers(dtype, shape, -3, 3) if "8" in dtype else integers(dtype, shape, -20, 20)


def summable(dtype: str, shape: Shape) -> Fill:
    """Values whose long sums of products are exact in any order."""
    return integers(dtype, shape, -1, 1) if "16" in dtype else integers(dtype, shape, -3, 3)


def special_factors(dtype: str, shape: Shape) -> Iterator[tuple[Tag, Fill]]:
    """Floats that stay in range when a few of their products with `factor` are summed."""
    info = float_info(dtype)
    large, tiny = float(info.max) / 256, float(info.smallest_normal) * 256
    yield "inf", planted(factor(dtype, shape), [inf])
    yield "nan", planted(factor(dtype, shape), [nan])
    yield "large", away_from_zero(dtype, shape, large / 4, large)
    yield "tiny", away_from_zero(dtype, shape, tiny, tiny * 4)
    yield "all-negative", uniform(dtype, shape, -4, -1)


def window_settings(rank: int, **more: list[Any]) -> Iterator[dict[str, Any]]:
    """Pairs of a window's attributes, each different on every axis and side."""
    paddings = [
        None,
        {"pads": [1] * 2 * rank},
        {"pads": [1, 0, 1][-rank:] + [0, 1, 0][-rank:]},
        {"pads": [0, 1, 0][-rank:] + [1, 1, 2][-rank:]},
        *({"auto_pad": mode} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID")),
    ]
    options: dict[str, list[Any]] = {"padding": paddings, "dilations": [None, [2, 1, 2][-rank:]]}
    for strides in (None, [1, 2, 3][-rank:], [2] * rank):
        for row in in_pairs(**options, **more):
            padding = row.pop("padding", {})
            if strides is None or rank == 2 or (strides[-1] == 2) == (rank == 1):
                yield row | padding | ({"strides": strides} if strides else {})


def middle(dtype: str) -> int:
    return 128 if dtype == "uint8" else 0


def stored_bytes(dtype: str, shape: Shape) -> Fill:
    return integers(dtype, shape, *integer_range(dtype))


def zero_points(dtype: str, shape: Shape) -> Fill:
    """Off the middle of the range, so that ignoring one shows."""
    return integers(dtype, shape, middle(dtype) + 3, middle(dtype) + 20).as_const()


def quantised_image(dtype: str, shape: Shape) -> Fill:
    return quantised(dtype, shape, per_tensor(_INPUT_SCALE, middle(dtype) - 9))


def _output_scale(terms: int) -> float:
    """Makes the standard deviation of a sum of `terms` products about 40 steps."""
    return _INPUT_SCALE * _WEIGHT_SCALE * _BYTE_SPREAD**2 * sqrt(terms) / 40


def quantised_layer(
    dtype: str, image: Shape, weights: Shape, axis: int, terms: int, per_channel: bool
) -> tuple[list[Fill], Quant]:
    """Input, weights, bias and the output's parameters, by TFLite's conventions.

    The weights' output channels lie along `axis`. Outputs reach past 6, so activations clip.
    """
    channels = weights[axis]
    base = _WEIGHT_SCALE * _OUTPUT_SCALE / _output_scale(terms)
    steps = 0.6 + 0.2 * (np.arange(channels) % 5) if per_channel else np.ones(1)
    scales = (base * steps).astype(np.float32)
    zero = 0 if dtype == "int8" else 121

    def quant(values: Array, zero_point: int, along: int) -> Quant:
        return Quant(
            tuple(values.tolist()), (zero_point,) * len(values), along if per_channel else None
        )

    weight = replace(integers(dtype, weights, -127, 255), quant=quant(scales, zero, axis))
    reach = int(1 / (_INPUT_SCALE * base))
    bias = integers("int32", (channels,), -reach, 2 * reach)
    bias = replace(bias, quant=quant(scales * np.float32(_INPUT_SCALE), 0, 0))
    inputs = [quantised_image(dtype, image), weight.as_const(), bias.as_const()]
    return inputs, per_tensor(_OUTPUT_SCALE, middle(dtype) - 11)


def qlinear_inputs(
    x: Fill,
    w: Fill,
    terms: int,
    *,
    channels: Shape = (),
    symmetric: bool = False,
    gain: float = 1,
    scales: str = "float32",
) -> list[Fill]:
    """The eight inputs of a QLinear operator. `channels` is the shape of the weights' scale."""
    w_zero = integers(w.dtype, channels, middle(w.dtype), middle(w.dtype))
    parameters = [
        literal(scales, _INPUT_SCALE),
        zero_points(x.dtype, ()),
        uniform(scales, channels, 0.6 * _WEIGHT_SCALE, 1.4 * _WEIGHT_SCALE),
        w_zero if symmetric else zero_points(w.dtype, channels),
        literal(scales, _output_scale(terms) / gain),
        zero_points(x.dtype, ()),
    ]
    fixed = [each.as_const() for each in parameters]
    return [x, *fixed[:2], w, *fixed[2:]]
