"""CausalConvWithState."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import inf, nan
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import require, require_room
from opconform.reference.expected import Output
from opconform.reference.functions import sigmoid
from opconform.reference.operators.convolution import conv
from opconform.reference.real import where
from opconform.reference.recipes.coverage import in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, planted, uniform
from opconform.reference.recipes.linear import factor, special_factors, summable
from opconform.reference.recipes.networks import trimmed
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape


@operator("CausalConvWithState", since=27)
def causal_conv_with_state(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    past_state: Array | None = None,
    *,
    activation: str = "none",
    dilation: int = 1,
) -> list[Output]:
    require(activation in ("none", "silu", "swish"), "unknown activation")
    require_rank(x, 3, "input")
    require_rank(weight, 3, "weight")
    (batch, channels, length), taps = x.shape, weight.shape[2]
    require(min(taps, dilation) >= 1, "the kernel's size and dilation must be at least 1")
    history = (batch, channels, (taps - 1) * dilation)
    require_shape(weight, (channels, 1, taps), "weight")
    require_shape(bias, (channels,), "bias")
    require_shape(past_state, history, "past_state")
    require_room(history)
    whole = np.concatenate([np.zeros(history, x.dtype) if past_state is None else past_state, x], 2)
    if not x.size:
        return [x, whole[..., length:]]
    y = conv(whole, weight, bias, dilations=[dilation], group=channels)
    if past_state is None:  # a kernel may multiply by the zeros, or skip them
        y = y.undefined_where(~np.isfinite(weight).all(2) & (np.arange(length) < history[2]))
    if activation != "none":
        # At -inf the formula gives NaN, and the limit is 0.
        y = where(np.isnan(y.value), y, y * sigmoid(y)).undefined_where(np.isneginf(y.value))
    return [y, whole[..., length:]]


def _layer(
    name: str,
    tag: Tag,
    x: Fill,
    taps: int = 4,
    given: str = "bias-past",
    opset: int | None = None,
    **attrs: Any,
) -> Draft:
    dtype, (batch, channels, _) = x.dtype, x.shape
    fill = summable if tag == "long" else factor
    history = (batch, channels, max((taps - 1) * attrs.get("dilation", 1), 0))
    inputs = [
        x,
        fill(dtype, (channels, 1, taps)).as_const(tag != "const"),
        fill(dtype, (channels,)).as_const(tag != "const") if "bias" in given else None,
        fill(dtype, history) if "past" in given else None,
    ]
    name = words(name, x.shape, given, k=taps, opset=opset, **attrs)
    return Draft(dtype, name, trimmed(inputs), attrs, tags=[tag], gives=[dtype] * 2, opset=opset)


def _signal(shape: Shape = (2, 3, 7)) -> Fill:
    return factor("float32", shape)


@recipe("CausalConvWithState")
def attributes_and_dtypes(_: str) -> Iterator[Draft]:
    forms: list[dict[str, Any]] = [{}, {"activation": "silu"}]
    for dtype, form in product(("float32", "float16", "bfloat16"), forms):
        yield _layer("plain", "basic", factor(dtype, (2, 3, 7)), **form)
    for row in in_pairs(
        given=("bias-past", "bias", "past", "alone"),
        activation=(None, "none", "silu", "swish"),
        dilation=(None, 1, 3),
    ):
        yield _layer("form", "attributes", _signal(), 3, **row)
    yield _layer("plain", "defaults", _signal(), given="alone")
    yield _layer("plain", "basic", _signal(), opset=29)
    yield _layer("fed-weights", "const", _signal())
    for wrong in (
        _layer("unknown", "invalid", _signal(), activation="relu"),
        _layer("no-spacing", "invalid", _signal(), given="bias", dilation=0),
        _layer("no-taps", "invalid", _signal(), 0, "bias", opset=29),
    ):
        yield replace(wrong, expect_error=True)


@recipe("CausalConvWithState")
def shapes_and_values(_: str) -> Iterator[Draft]:
    # Inputs shorter than the state, as long, and longer.
    for (length, taps), given in product(
        ((1, 4), (2, 4), (3, 4), (1, 2), (5, 1), (3, 9)), ("bias-past", "bias")
    ):
        yield _layer("short", "boundary", _signal((2, 3, length)), taps, given)
    yield _layer("short", "boundary", _signal((2, 3, 2)), 3, dilation=4)
    for shape in ((1, 2, 17), (1, 2, 67), (1, 2, 1031), (1, 17, 5), (1, 67, 1), (19, 2, 3)):
        yield _layer("sizes", "boundary", _signal(shape))
    for given in ("bias-past", "alone"):
        yield _layer("no-tokens", "empty", _signal((2, 3, 0)), given=given, opset=29)
    yield _layer("no-batch", "empty", _signal((0, 3, 5)))
    for dtype in ("float32", "float16"):
        yield _layer("long-kernel", "long", summable(dtype, (1, 2, 40)), 131)
    for length in (1, 48):
        yield _layer("mamba", "model-size", _signal((1, 1536, length)), activation="silu")
    for tag, x in special_factors("float32", (1, 3, 23)):
        yield _layer(tag, tag, x, given="alone")
    shape = (1, 3, 23)
    yield _layer("tails", "saturation", uniform("float32", shape, -60, 60), activation="silu")
    yield _layer("nan", "nan", planted(_signal(shape), [nan]), activation="silu")
    # The state is only moved, so it keeps these as they are.
    kept = choice("float32", (2, 8, 3), [-0.0, 1e-40, inf, 1.5, -2.5, 0.75])
    yield _layer("state-is-copied", "negative-zero", kept)
