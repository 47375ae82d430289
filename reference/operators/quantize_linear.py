"""QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from math import inf
from typing import Any

import numpy as np

from opconform.model.dtypes import (
    BY_ONNX_NUMBER,
    ONNX_NUMBERS,
    Array,
    Shape,
    float_info,
    integer_range,
    is_float,
    is_integer,
    name_of,
    to_numpy,
)
from opconform.reference.conversion import E8M0, to_float
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Expected
from opconform.reference.indexing import axis_of
from opconform.reference.real import Real, either, real
from opconform.reference.recipes.coverage import FLOAT8S, QUANTISED, SHAPES
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.elementwise import Sweep, any_bits, between, cycled
from opconform.reference.recipes.fills import choice, integers, literal, planted, uniform
from opconform.reference.registry import operator, recipe

_STORED_INTEGERS = ("uint8", "int8", "uint16", "int16", "uint4", "int4", "uint2", "int2")
_STORED = (*_STORED_INTEGERS, *FLOAT8S, "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn")


def _spread(parameter: Array, shape: Shape, axis: int, block_size: int) -> Array:
    """A scale or zero point, shaped to broadcast against a tensor of `shape`."""
    if parameter.size == 1 and parameter.ndim <= 1:
        return parameter.reshape(())
    axis = axis_of(axis, len(shape))
    if not block_size:
        require(parameter.shape == (shape[axis],), "a per-axis scale must be as long as its axis")
        return parameter.reshape([-1 if at == axis else 1 for at in range(len(shape))])
    blocks = (*shape[:axis], -(-shape[axis] // block_size), *shape[axis + 1 :])
    require(block_size > 0 and parameter.shape == blocks, "the scale must have one entry a block")
    return np.take(parameter, np.arange(shape[axis]) // block_size, axis)


def _quotient(x: Real, scale: Real, zero_point: Array) -> Real:
    """x / scale, with no error where the division is exact."""
    quotient = x / scale
    value = quotient.value
    is_exact = (np.fmod(value, quotient.format.step(value)) == 0) & (x.error + scale.error == 0)
    error = quotient.error + quotient.format.eps * np.abs(zero_point)
    return Real(value, np.where(is_exact | np.isinf(value), 0.0, error), x.dtype)


def _stored(steps: Real, store: Callable[[Array], Array]) -> Expected:
    """A step is allowed only where the error in `steps` reaches across a tie."""
    want = store(steps.value)
    wide = want.astype(np.float64)
    allowed = np.zeros(wide.shape)
    for side in (steps.value - steps.error, steps.value + steps.error):
        other = store(side).astype(np.float64)
        same = (other == wide) | (np.isnan(other) & np.isnan(wide))
        allowed = np.maximum(allowed, np.where(same, 0.0, np.abs(other - wide)))
    undefined = np.isnan(steps.value) | np.isnan(allowed) | np.isinf(steps.error)
    return Expected(want, np.where(undefined, inf, allowed))


def _as_integers(steps: Real, zero_point: Array, dtype: str) -> Expected:
    def store(values: Array) -> Array:
        whole = np.clip(np.nan_to_num(np.rint(values) + zero_point), *integer_range(dtype))
        return np.asarray(whole).astype(np.int64).astype(to_numpy(dtype))

    return _stored(steps, store)


def _check_granularity(scale: Array, zero_point: Array | None, opset: int) -> None:
    require(scale.size == 1 or opset >= 13, "before opset 13 the scale must be a scalar")
    if zero_point is not None and not scale.size == zero_point.size == 1:
        require(zero_point.shape == scale.shape, "the zero point must have the scale's shape")


@operator("QuantizeLinear", since=10)
def quantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
    opset: int,
) -> Expected:
    _check_granularity(scale, zero_point, opset)
    if zero_point is None:
        zero_point = np.zeros((), to_numpy(BY_ONNX_NUMBER.get(output_dtype, "uint8")))
    dtype = name_of(zero_point.dtype)
    require(output_dtype in (0, ONNX_NUMBERS[dtype]), "output_dtype must be the zero point's type")
    working = BY_ONNX_NUMBER.get(precision, name_of(scale.dtype))
    if working == E8M0:
        # Dividing by a power of two is exact in any type.
        working = "float32"
    if not is_float(working):
        raise NoReference("the definition doesn't say how a division in integers rounds")
    offset = _spread(zero_point, x.shape, axis, block_size).astype(np.float64)
    divisor = real(_spread(scale, x.shape, axis, block_size), working)
    steps = _quotient(real(x, working), divisor, offset)
    if is_integer(dtype):
        return _as_integers(steps, offset, dtype)
    if dtype.endswith("fnuz"):
        # Cast's rule for infinities changed at an opset, and this definition only points to it.
        steps = steps.undefined_where(np.isinf(steps.value))
    return _stored(steps, lambda values: to_float(values + offset, dtype, saturate, opset).want)


@operator("DequantizeLinear", since=10)
def dequantize_linear(
    x: Array,
    scale: Array,
    zero_point: Array | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    opset: int,
) -> Real:
    _check_granularity(scale, zero_point, opset)
    dtype = BY_ONNX_NUMBER.get(output_dtype, name_of(scale.dtype))
    require(dtype != E8M0, "a float8_e8m0fnu scale needs output_dtype")
    factor = real(_spread(scale, x.shape, axis, block_size), dtype)
    stored = real(x, dtype)
    if zero_point is None:
        return stored * factor
    offset = real(_spread(zero_point, x.shape, axis, block_size), dtype)
    return either((stored - offset) * factor, stored * factor - offset * factor)


def _magnitude(stored: str) -> float:
    """About half the width of the stored type's range, as far as float16 can follow."""
    if is_float(stored):
        return min(float(float_info(stored).max), 400.0)
    low, high = integer_range(stored)
    return (high - low) / 2


def _zero_point(stored: str, shape: Shape) -> Fill:
    if is_float(stored) or stored == "int32":
        return integers(stored, shape, 0, 0)
    low, high = integer_range(stored)
    margin = (high - low) // 3
    return integers(stored, shape, low + margin, high - margin)


def _draft(
    op: str,
    stored: str,
    shape: Shape,
    scale_shape: Shape,
    *tags: Tag,
    dtype: str = "float32",
    **attrs: Any,
) -> Draft:
    reach = _magnitude(stored)
    parameters = [uniform(dtype, scale_shape, 0.02, 0.05), _zero_point(stored, scale_shape)]
    name = words(shape, scale=scale_shape, stored=stored, **attrs)
    if op == "QuantizeLinear":
        x = uniform(dtype, shape, -0.03 * reach, 0.03 * reach)
        return Draft(dtype, name, [x, *parameters], attrs, tags=tags, gives=[stored])
    x = uniform(stored, shape, -reach, reach) if is_float(stored) else any_bits(stored, shape)
    return Draft(dtype, name, [x, *parameters], attrs, tags=tags)


def _variant(draft: Draft, word: str, tag: Tag, **changes: Any) -> Draft:
    return replace(draft, name=words(draft.name, word), tags=[tag], **changes)


@recipe("QuantizeLinear", "DequantizeLinear")
def _granularities(op: str) -> Iterator[Draft]:
    for stored in _STORED:
        for dtype in ("float32", "float16", "bfloat16"):
            yield _draft(op, stored, (7, 73), (), "basic", dtype=dtype)
        yield _draft(op, stored, (3, 5, 7), (5,), "defaults")
        yield _draft(op, stored, (3, 37), (3, 3), "attributes", axis=1, block_size=16)
    for stored in (*QUANTISED, "int4"):
        for tag, shape in SHAPES:
            yield _draft(op, stored, shape, (), tag)
        for length in (1, 3, 16, 17, 33, 65, 1025):
            yield _draft(op, stored, (length,), (), "boundary")
        for axis in (0, 1, 2, -1, -2, -3):
            tag = "negative-axis" if axis < 0 else "attributes"
            yield _draft(op, stored, (5, 5, 5), (5,), tag, axis=axis)
        for axis, size in product((0, 1, -1), (2, 3, 32)):
            blocks = [6, 7, 8]
            blocks[axis] = -(-blocks[axis] // size)
            form: dict[str, Any] = {"axis": axis, "block_size": size}
            yield _draft(op, stored, (6, 7, 8), tuple(blocks), "attributes", **form)
        for scale_shape in ((), (5,)):
            draft = _draft(op, stored, (2, 5, 19), scale_shape)
            x, *parameters = draft.inputs
            weights = [each and each.as_const() for each in parameters]
            yield _variant(draft, "const", "const", inputs=[x, *weights])
            is_implied = op == "DequantizeLinear" or stored == "uint8"
            attrs = {} if is_implied else {"output_dtype": ONNX_NUMBERS[stored]}
            yield _variant(draft, "no_zero_point", "optional", inputs=draft.inputs[:2], attrs=attrs)
    yield _draft(op, "int8", (1, 23, 55, 57), (23,), "model-size")


@recipe("QuantizeLinear")
def _quantize_edges(op: str) -> Iterator[Draft]:
    halves = [half / 2 for half in range(-15, 16)]
    for stored, dtype, zero in product(_STORED_INTEGERS, ("float32", "float16"), (0, 1)):
        inputs = [cycled(dtype, [each / 4 for each in halves], 127), literal(dtype, 0.25)]
        name = words("ties", stored=stored, zero_point=zero)
        yield Draft(dtype, name, [*inputs, literal(stored, zero)], tags=["ties"], gives=[stored])
    extremes: dict[Tag, list[float]] = {
        "saturation": [70000.0, -70000.0, 300.0, -300.0, 127.5, -128.5, 255.5, 32767.5, 500.0],
        "large": [3e9, -3e9, 1e19, -1e19, 1e38, -1e38],
        "inf": [inf, -inf],
    }
    for stored, (tag, values) in product(_STORED, extremes.items()):
        x = planted(uniform("float32", (63,), -6, 6), values)
        inputs = [x, literal("float32", 1.0), _zero_point(stored, ())]
        draft = Draft("float32", words(tag, stored=stored), inputs, tags=[tag], gives=[stored])
        yield draft
        if stored in FLOAT8S:
            yield _variant(draft, "saturate=0", tag, attrs={"saturate": 0})
    for stored in QUANTISED:
        draft = _draft(op, stored, (7, 73), ())
        floats, scale, zero_point = draft.inputs
        whole = [integers("int32", (255,), -900, 900), literal("float32", 7.0), zero_point]
        yield _variant(draft, "int32", "basic", inputs=whole, dtype="int32")
        powers = [floats, literal(E8M0, 2.0**-5), zero_point]
        yield _variant(draft, "e8m0_scale", "basic", inputs=powers)
        halved = [uniform("float16", (7, 73), -4, 4), scale, zero_point]
        yield _variant(draft, "float16_input", "basic", inputs=halved)
        short = [floats, uniform("float16", (), 0.02, 0.05), zero_point]
        yield _variant(draft, "precision=1", "attributes", inputs=short, attrs={"precision": 1})


@recipe("DequantizeLinear")
def _dequantize_edges(op: str) -> Iterator[Draft]:
    yield _draft(op, "int32", (7, 73), (), "integer-limits")
    yield _draft(op, "int32", (7, 73), (7,), "integer-limits", axis=0)
    for stored in _STORED_INTEGERS:
        for zero in integer_range(stored):
            x = cycled(stored, [*integer_range(stored), 0, 1])
            inputs = [x, literal("float32", 0.3), literal(stored, zero)]
            name = words("limits", stored=stored, zero_point=zero)
            yield Draft("float32", name, inputs, tags=["integer-limits"])
    for dtype, scale in product(("float32", "float16", "bfloat16"), ("float32", "float16", E8M0)):
        inputs = [any_bits("int8", (3, 5, 7)), choice(scale, (5,), [0.125, 0.5, 2.0, 4.0])]
        attrs = {"output_dtype": ONNX_NUMBERS[dtype]}
        yield Draft(dtype, words("output_dtype", scale=scale), inputs, attrs, tags=["attributes"])


@operator("DynamicQuantizeLinear", since=11)
def dynamic_quantize_linear(x: Array) -> tuple[Expected, Real, Expected]:
    if not x.size or not np.isfinite(x).all():
        raise NoReference("the definition gives no scale for empty or non-finite data")
    low, high = real(x.min(initial=0)), real(x.max(initial=0))
    span = float(high.value - low.value)
    scale = (high - low) / 255.0 if span else real(1.0, "float32")
    if np.frexp(scale.value)[0] == 0.5 and scale.value >= scale.format.tiny:
        # Nothing is rounded on the way to a power of two, so ties are ties.
        divisor = real(scale.value, "float32").widened(low.error + high.error)
    else:
        divisor = scale
    nothing = np.zeros(())
    zero_point = _as_integers(_quotient(-low, divisor, nothing), nothing, "uint8")
    offset = zero_point.want.astype(np.float64)
    y = _as_integers(_quotient(real(x), divisor, offset), offset, "uint8")
    # For all zeros, opset 11 gave a scale of 0 until onnx 1.24 changed that to 1.
    scale = scale.undefined_where(np.asarray(not span))
    return replace(y, allowed=np.asarray(y.allowed + zero_point.allowed)), scale, zero_point


@recipe("DynamicQuantizeLinear")
def _dynamic_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(["float32"], [between(-2, 5)])
    ties = [-31.0, 96.5, *(quarter / 4 for quarter in range(-15, 16))]
    for draft in (
        *(each for each in sweep.shapes() if "empty" not in each.tags),
        sweep.model_size(),
        *sweep.drawn("all-negative", "all-negative", between(-9, -2)),
        *sweep.drawn("all-positive", "basic", between(2, 9)),
        *sweep.drawn("large", "large", between(-1e30, 3e30)),
        *sweep.drawn("tiny", "tiny", between(-3e-20, 1e-20)),
        *sweep.drawn("constant", "basic", between(3, 3)),
        *sweep.drawn("zeros", "negative-zero", between(0, 0)),
        sweep.draft("float32", "ties", [cycled("float32", ties)], "ties"),
        sweep.draft("float32", "ends_last", [literal("float32", [1] * 65 + [-7, 9])], "boundary"),
    ):
        yield replace(draft, gives=["uint8", "float32", "uint8"])
