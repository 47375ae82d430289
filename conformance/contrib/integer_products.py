"""Matrix products of 8-bit weights that give floats."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from opconform.contrib.rounded_data import drift
from opconform.contrib.stored_values import dequantised
from opconform.operators import (
    Array,
    Draft,
    Fill,
    NoReference,
    Real,
    Tag,
    away_from_zero,
    choice,
    define,
    integers,
    operator,
    real,
    recipe,
    reference_of,
    require_shape,
    signature,
    summed,
    uniform,
    words,
)

_DYNAMIC = "com.microsoft.DynamicQuantizeMatMul"
_STATIC = "com.microsoft.MatMulIntegerToFloat"
_BYTES = ("uint8", "int8")
_LONGEST_SAFE_SUM = 2**31 // 255**2

define(
    _DYNAMIC,
    signature=signature(
        inputs={"A": "T1", "B": "T2", "b_scale": "T1", "b_zero_point": "T2", "bias": "T1"},
        outputs={"Y": "T1"},
        types={"T1": ["float32"], "T2": _BYTES},
        optional=["b_zero_point", "bias"],
    ),
    scales=[2],
)
define(
    _STATIC,
    signature=signature(
        inputs={
            "A": "T1",
            "B": "T2",
            "a_scale": "T3",
            "b_scale": "T3",
            "a_zero_point": "T1",
            "b_zero_point": "T2",
            "bias": "T3",
        },
        outputs={"Y": "T3"},
        types={"T1": _BYTES, "T2": _BYTES, "T3": ["float32", "float16"]},
        optional=["a_zero_point", "b_zero_point", "bias"],
    ),
    scales=[2, 3],
)


def _operand(stored: Array, scale: Array, zero_point: Array | None, *, is_b: bool) -> Real:
    def parameter(values: Array) -> Array:
        if values.size == 1 and values.ndim <= 1:
            return values.reshape(())
        if not is_b or values.ndim > 1 or stored.ndim == 1:
            raise NoReference("the meaning of a scale or zero point of this shape is left open")
        require_shape(values, stored.shape[-1:], "a scale or zero point of B")
        return values

    zero = 0 if zero_point is None else parameter(zero_point)
    return dequantised(stored, parameter(scale), zero)


def _product(a: Real, b: Real, bias: Array | None) -> Real:
    """Its bound also admits a kernel that dequantises first, and sums in floats."""
    shapes_only = (np.zeros(each.shape, np.int8) for each in (a, b))
    reference_of("MatMulInteger")(*shapes_only)  # refuses what doesn't fit
    if a.shape[-1] > _LONGEST_SAFE_SUM or (b.ndim == 1 and bias is not None):
        raise NoReference("a sum that may overflow int32, and a bias for a vector, are left open")
    require_shape(bias, b.shape[-1:], "bias")
    return summed(np.matmul, a, b, addend=None if bias is None else real(bias))


@operator(_STATIC)
def matmul_integer_to_float(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    a_zero_point: Array | None = None,
    b_zero_point: Array | None = None,
    bias: Array | None = None,
) -> Real:
    data = _operand(a, a_scale, a_zero_point, is_b=False)
    return _product(data, _operand(b, b_scale, b_zero_point, is_b=True), bias)


@operator(_DYNAMIC)
def dynamic_quantize_matmul(
    a: Array,
    b: Array,
    b_scale: Array,
    b_zero_point: Array | None = None,
    bias: Array | None = None,
) -> Real:
    """The value is that after DynamicQuantizeLinear, but kernels may choose a finer grid."""
    data, weights = real(a), _operand(b, b_scale, b_zero_point, is_b=True)
    span = data.value.max(initial=0) - data.value.min(initial=0)
    if not span <= data.format.largest or 0 < span < 255 * data.format.tiny:
        raise NoReference("the data's range gives no scale that is finite and normal")
    unrounded = _product(data, weights, bias)
    if not span:
        return unrounded
    stored, scale, zero_point = reference_of("DynamicQuantizeLinear")(a)
    rounding = (stored.want.astype(np.float64) - zero_point.want) * scale.value - data.value
    shift = rounding @ weights.value
    # Half a step, and the roundings of the scale and of the division by it.
    reach = np.asarray(span * (0.5 / 255 + 4 * data.format.eps))
    result = Real(np.asarray(unrounded.value + shift), unrounded.error, unrounded.dtype)
    return result.widened(np.abs(shift) + drift(data.value, reach, weights.value))


def _bytes(dtype: str, shape: tuple[int, ...], low: int = -128, high: int = 127) -> Fill:
    """`low` and `high` count from the middle of the range."""
    middle = 128 * (dtype == "uint8")
    return integers(dtype, shape, middle + low, middle + high)


def _data(dtype: str, shape: tuple[int, ...]) -> Fill:
    return _bytes(dtype, shape) if dtype in _BYTES else uniform(dtype, shape, -2, 3)


def _draft(tag: Tag, a: Fill, b: Fill, *form: str, gives: str = "float32") -> Draft:
    """`form` holds the words in which it differs from const weights with one zero point."""
    scales = b.shape[-1:] if "per-column" in form else (1,) * ("vectors" in form)
    zeros = () if "one-zero-point" in form else scales
    fixed = [
        b,
        uniform(gives, scales, 0.004, 0.012),
        None if "no-b-zero" in form else _bytes(b.dtype, zeros, 1, 4),
        away_from_zero(gives, b.shape[-1:], 1, 4) if "bias" in form else None,
    ]
    weights, scale, zero, bias = (fill and fill.as_const("fed" not in form) for fill in fixed)
    inputs = [a, weights, scale, zero, bias]
    if a.dtype in _BYTES:  # fed, since DynamicQuantizeLinear makes them in models
        own = (1,) * ("vectors" in form)
        a_zero = None if "no-a-zero" in form else _bytes(a.dtype, own, -20, -3)
        inputs = [a, weights, uniform(gives, own, 0.01, 0.03), scale, a_zero, zero, bias]
    while inputs[-1] is None:
        inputs.pop()
    name = words(b.dtype, a.shape, b.shape, *form, gives=None if gives == "float32" else gives)
    return Draft(a.dtype, name, inputs, gives=[gives], tags=[tag])


_FORMS: list[tuple[Tag, tuple[str, ...]]] = [
    ("basic", ()),
    ("basic", ("per-column", "bias")),
    ("basic", ("per-column", "bias", "fed")),
    ("basic", ("per-column", "one-zero-point")),
    ("basic", ("vectors", "fed")),
    ("optional", ("no-b-zero",)),
    ("optional", ("no-b-zero", "per-column", "bias")),
]
_SHAPES: list[tuple[Tag, tuple[int, ...], tuple[int, ...]]] = [
    ("scalar", (5,), (5,)),
    ("basic", (5,), (5, 3)),
    ("basic", (3, 5), (5,)),
    ("basic", (2, 3, 5), (2, 5, 4)),
    ("broadcast", (2, 3, 5), (5, 4)),
    ("broadcast", (3, 5), (2, 5, 4)),
    ("high-rank", (2, 1, 2, 3, 5), (3, 1, 5, 4)),
    ("empty", (0, 5), (5, 3)),
    ("empty", (3, 5), (5, 0)),
    ("empty", (3, 0), (0, 4)),
]


@recipe(_DYNAMIC, _STATIC)
def eight_bit_weights(op: str) -> Iterator[Draft]:
    data_types = _BYTES if op == _STATIC else ("float32",)
    for a_type, b_type in product(data_types, _BYTES):
        a, b = _data(a_type, (7, 11)), _bytes(b_type, (11, 9))
        for tag, form in _FORMS:
            yield _draft(tag, a, b, *form)
        # Two such products overflow a 16-bit accumulator.
        ends = choice(b_type, b.shape, [0, 255] if b_type == "uint8" else [-128, 127])
        yield _draft("integer-limits", a, ends, "extremes")
        # Beside small weights, a zero point that is one off shows even where the data is rounded.
        small = _bytes(b_type, b.shape, -4, 8)
        yield _draft("basic", a, small, "small-weights", "per-column")
        yield _draft("basic", a, small, "small-weights")
        for length in (1, 16, 33, 259):
            for m, k, n in ((length, 6, 5), (3, length, 5), (2, 6, length)):
                sized = _data(a_type, (m, k)), _bytes(b_type, (k, n))
                yield _draft("boundary", *sized, "per-column", "bias")
        for m, k, n in ((1, 1536, 384), (32, 384, 384)):
            sized = _data(a_type, (1, m, k)), _bytes(b_type, (k, n), -63, 63)
            yield _draft("model-size", *sized, "per-column", "bias")
    for tag, left, right in _SHAPES:
        a, b = _data(data_types[0], left), _bytes("uint8", right)
        yield _draft(tag, a, b)
        if len(right) > 1:
            yield _draft(tag, a, b, "per-column", "bias")
        if len(right) > 2:
            yield _draft(tag, a, b, "per-column", "one-zero-point", "bias")
    mismatched = _draft("invalid", _data(data_types[0], (3, 5)), _bytes("uint8", (6, 4)))
    yield replace(mismatched, expect_error=True)
    plain = _draft("invalid", _data(data_types[0], (3, 5)), _bytes("uint8", (5, 4)), "bias")
    inputs = [*plain.inputs[:-1], away_from_zero("float32", (5,)).as_const()]
    yield replace(plain, name="long-bias", inputs=inputs, expect_error=True)


@recipe(_STATIC)
def static_forms(_: str) -> Iterator[Draft]:
    for a_type, b_type in product(_BYTES, _BYTES):
        a, b = _bytes(a_type, (7, 11)), _bytes(b_type, (11, 9))
        yield _draft("optional", a, b, "no-a-zero")
        yield _draft("optional", a, b, "no-a-zero", "no-b-zero")
        yield _draft("basic", a, b, "per-column", "bias", gives="float16")


@recipe(_DYNAMIC)
def dynamic_ranges(_: str) -> Iterator[Draft]:
    """With one or two terms, rounding the data down in place of to nearest shows."""
    ranges: dict[str, tuple[Tag, float, float]] = {
        "all-positive": ("basic", 2, 9),
        "all-negative": ("all-negative", -9, -2),
        "constant": ("basic", 3, 3),
        "zeros": ("basic", 0, 0),
        "large": ("large", -1e30, 3e30),
        "tiny": ("tiny", -3e-20, 1e-20),
    }
    for (word, (tag, low, high)), depth in product(ranges.items(), (2, 19)):
        a, b = uniform("float32", (67, depth), low, high), _bytes("uint8", (depth, 5))
        yield _draft(tag, a, b, word, *["bias"] * (word == "zeros"))
