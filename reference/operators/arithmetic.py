"""Add, Sub, Mul, Div, Mod, Pow, Sum and Mean."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.model.case import Activation
from opconform.model.dtypes import Array, Shape, integer_range, is_float, name_of, round_to
from opconform.reference.elements import (
    broadcast,
    holds_floats,
    subnormal,
    widest,
    without_overflow,
)
from opconform.reference.errors import require, require_room
from opconform.reference.expected import Expected, Output, exact, settle
from opconform.reference.real import Real, real, rounded
from opconform.reference.recipes.coverage import FLOATS, INTEGERS, NUMBERS, WIDE_INTEGERS
from opconform.reference.recipes.draft import Draft, Fill, words
from opconform.reference.recipes.elementwise import (
    BODY_AND_TAIL,
    Sweep,
    any_bits,
    between,
    cycled,
    octaves,
    quantised_pairs,
    whole,
)
from opconform.reference.recipes.fills import away_from_zero, integers, literal, typical
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_broadcast
from opconform.reference.sums import sum_over

_ACTIVATIONS: tuple[Activation, ...] = ("relu", "relu6", "relu_n1_to_1")


@operator("Add", since=7)
def add(a: Array, b: Array) -> Output:
    require_broadcast(a, b)
    return real(a) + real(b) if holds_floats(a) else without_overflow(np.add, *broadcast(a, b))


@operator("Sub", since=7)
def sub(a: Array, b: Array) -> Output:
    require_broadcast(a, b)
    return real(a) - real(b) if holds_floats(a) else without_overflow(np.subtract, *broadcast(a, b))


@operator("Mul", since=7)
def mul(a: Array, b: Array) -> Output:
    require_broadcast(a, b)
    return real(a) * real(b) if holds_floats(a) else without_overflow(np.multiply, *broadcast(a, b))


def _fits(op: str, dtype: str, a: Any, b: Any) -> bool:
    if is_float(dtype):
        return True
    low, high = integer_range(dtype)
    return bool(low <= {"Add": a + b, "Sub": a - b, "Mul": a * b}[op] <= high)


def _fused_activations(sweep: Sweep) -> Iterator[Draft]:
    for activation in _ACTIVATIONS:
        draft = sweep.draft("float32", activation, sweep.fills("float32", BODY_AND_TAIL), "basic")
        yield replace(draft, activation=activation)


@recipe("Add", "Sub", "Mul")
def _ring_cases(op: str) -> Iterator[Draft]:
    def first(dtype: str, shape: Shape) -> Fill:
        least = 11 if op == "Sub" and dtype.startswith("uint") else -11
        if is_float(dtype):
            return typical(dtype, shape)
        return integers(dtype, shape, least, 11 if op == "Mul" else 100)

    def second(dtype: str, shape: Shape) -> Fill:
        return typical(dtype, shape) if is_float(dtype) else integers(dtype, shape, -11, 11)

    sweep = Sweep(NUMBERS, (first, second))
    yield from sweep.shapes()
    yield sweep.model_size()
    yield from sweep.broadcasts()
    yield from sweep.special_pairs(keep=lambda dtype, a, b: _fits(op, dtype, a, b))
    yield from Sweep(FLOATS).drawn("octaves", "basic", octaves(-7, 7), octaves(-7, 7))
    yield from _fused_activations(sweep)
    yield from quantised_pairs((0.023, 0.0171, 0.0413 if op == "Mul" else 0.0337), _ACTIVATIONS)


def _undefined_quotient(a: Array, b: Array) -> Array:
    least, _ = integer_range(name_of(a.dtype))
    return np.asarray((b == 0) | ((a == least) & (b == -1)))


@operator("Div", since=7)
def div(a: Array, b: Array) -> Output:
    require_broadcast(a, b)
    if holds_floats(a):
        divisor = real(b)
        # A kernel may multiply by the reciprocal, which here is subnormal.
        too_large = np.isfinite(divisor.value) & (np.abs(divisor.value) * divisor.format.tiny > 1)
        return real(a) / divisor.undefined_where(too_large)
    a, b = broadcast(a, b)
    undefined = _undefined_quotient(a, b)
    b = np.where(undefined, np.ones_like(b), b)
    return exact((a - np.fmod(a, b)) // b, undefined=undefined)


def _divisor(dtype: str, shape: Shape) -> Fill:
    if is_float(dtype):
        return away_from_zero(dtype, shape, 0.3, 3)
    return integers(dtype, shape, -9, 9).then(lambda values: np.where(values == 0, 7, values))


def _divides(dtype: str, a: Any, b: Any) -> bool:
    """The other integer quotients trap on some processors."""
    return is_float(dtype) or (a, b) != (integer_range(dtype)[0], -1)


def _nonzero_divisor(dtype: str, a: Any, b: Any) -> bool:
    return _divides(dtype, a, b) and (is_float(dtype) or b != 0)


@recipe("Div")
def _div_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(NUMBERS, (typical, _divisor))
    yield from sweep.shapes()
    yield from sweep.broadcasts()
    yield from sweep.special_pairs(keep=_nonzero_divisor)
    yield from Sweep(WIDE_INTEGERS).drawn("any_bits", "integer-limits", any_bits, _divisor)
    yield from Sweep(FLOATS).drawn("octaves", "basic", octaves(-7, 7), octaves(-7, 7))
    yield from _fused_activations(sweep)
    for dtype in ("int8", "int32", "int64"):
        inputs = [typical(dtype, BODY_AND_TAIL), literal(dtype, 4).as_const()]
        yield sweep.draft(dtype, "const_power_of_two", inputs, "const")


@operator("Mod", since=10)
def mod(a: Array, b: Array, *, fmod: int = 0, opset: int) -> Output:
    require(fmod in (0, 1), "fmod must be 0 or 1")
    a, b = broadcast(a, b)
    if not holds_floats(a):
        # Opset 13's text keeps fmod=1 for floats, but ONNX's own tests gave it integers.
        undefined = _undefined_quotient(a, b)
        b = np.where(undefined, np.ones_like(b), b)
        return exact(np.fmod(a, b) if fmod else np.mod(a, b), undefined=undefined)
    require(fmod or opset >= 28, "before opset 28, floats need fmod=1")
    if not fmod:
        return _floored_remainder(real(a), real(b))
    remainder = round_to(np.fmod(widest(a), widest(b)), name_of(a.dtype))
    flushed = subnormal(a) | subnormal(b) | subnormal(remainder)
    return exact(remainder, undefined=flushed, signed_zeros=False)


def _floored_remainder(a: Real, b: Real) -> Expected:
    """The definition is a formula, A - floor(A / B) * B, so a kernel may round each step."""
    value = np.mod(a.value, b.value)
    size = np.abs(value)
    is_special = (a.value == 0) | np.isinf(b.value) | np.isnan(value)
    error = np.where(is_special, 0.0, 3 * a.format.eps * (np.abs(a.value) + np.abs(b.value)))
    near_a_multiple = ~is_special & (np.minimum(size, np.abs(b.value) - size) <= error)
    small_multiple = (size == 0) & (error < np.abs(b.value) / 2)
    error = error + a.error + np.where(b.error > 0, b.error * (1 + np.abs(a.value / b.value)), 0)
    unsure = (near_a_multiple & ~small_multiple) | (a.may_change_sign() | b.may_change_sign())
    result = rounded(value, error, a.dtype, 0, [a, b], exact=True).undefined_where(unsure)
    return replace(settle(result), signed_zeros=True)


@recipe("Mod")
def _mod_cases(_: str) -> Iterator[Draft]:
    operands = (typical, _divisor)
    floored = Sweep(("int32", *(each for each in INTEGERS if each != "int32")), operands)
    truncated = Sweep(FLOATS, operands, {"fmod": 1})
    for sweep in (floored, truncated):
        yield from sweep.shapes()
    yield from floored.broadcasts()
    yield from replace(truncated, dtypes=["float32"]).broadcasts()
    signed_fmod = Sweep(INTEGERS, operands, {"fmod": 1}, opset=28)
    floored_floats = Sweep(FLOATS, operands, opset=28)
    for sweep in (floored, truncated, signed_fmod, floored_floats):
        yield from sweep.special_pairs(keep=_nonzero_divisor)
    for sweep in (signed_fmod, floored_floats):
        yield from sweep.plain()
    for sweep in (floored, signed_fmod):
        wide = replace(sweep, dtypes=WIDE_INTEGERS)
        yield from wide.drawn("any_bits", "integer-limits", any_bits, _divisor)
    yield from truncated.drawn("large_quotient", "large", octaves(8, 15), _divisor)


@operator("Pow", since=7)
def power(x: Array, y: Array) -> Output:
    x, y = broadcast(x, y)
    exponent = y.astype(np.float64)
    is_whole = exponent == np.floor(exponent)
    if not holds_floats(x):
        undefined = ~is_whole | ~(exponent >= 0) | (exponent > 2**24)
        powers = without_overflow(np.power, x, np.where(undefined, 0, exponent).astype(x.dtype))
        if holds_floats(y):
            undefined |= np.abs(powers.want.astype(np.float64)) > 2**24
        return exact(powers.want, undefined=undefined | ~powers.judged)
    base = real(x)
    value = np.power(base.value, exponent)
    size = np.abs(base.value)
    # As exp(y * log(x)), whose argument is rounded twice.
    drift = np.abs(exponent) * (3 * base.format.eps * np.abs(np.log(size)) + base.error / size)
    carried = np.where(np.isfinite(drift) & (value != 0), np.abs(value) * np.expm1(drift), 0.0)
    ulps = 4 if base.format.is_half else 16
    result = rounded(value, carried, base.dtype, ulps, [base], exact=size == 0)
    # C's pow has conventions here that "x^y" doesn't imply.
    by_convention = (
        (np.isnan(size) & (exponent == 0))
        | (~np.isfinite(exponent) & ((size == 1) | (base.value < 0)))
        | (np.isneginf(base.value) & ~is_whole)
        | ((size == 0) & np.signbit(base.value) & (exponent < 0))
    )
    parity_lost = (base.value < 0) & (np.abs(exponent) * base.format.eps > 2)
    return result.undefined_where(by_convention | parity_lost | subnormal(x) | subnormal(y))


@recipe("Pow")
def _pow_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(FLOATS, (between(0.4, 3), between(-2, 3)))
    yield from sweep.shapes()
    yield from sweep.broadcasts()
    yield from sweep.special_pairs()
    yield from sweep.drawn("negative_base", "all-negative", between(-3, -0.4), whole(-4, 5))
    yield from sweep.drawn("negative_base,fraction", "nan", between(-2, 2), between(0.1, 0.9))
    yield from sweep.drawn("zeros", "basic", whole(0, 2), whole(0, 2))
    for dtype in ("float32", "float16", "float64"):
        for exponent in (0.0, 1.0, 2.0, 3.0, 4.0, 0.5, -0.5, -1.0, -2.0, 2.5):
            base = away_from_zero if exponent.is_integer() else between(0.1, 9)
            inputs = [base(dtype, (67,)), literal(dtype, exponent).as_const()]
            yield sweep.draft(dtype, words(y=exponent), inputs, "const")
    for dtype in ("float32", "int32", "int64"):
        base = away_from_zero if is_float(dtype) else whole(-9, 9)
        for other in NUMBERS:
            inputs = [base(dtype, (67,)), integers(other, (67,), -3 if is_float(dtype) else 0, 6)]
            yield sweep.draft(dtype, words(exponent=other), inputs, "basic")
    for dtype, bases, exponents in (
        ("int32", [3, -3, 46339, 1289, -2, 7], [19, 19, 2, 3, 31, 11]),
        ("int64", [3, -3, 3037000499, 2097151, -2, 7], [39, 39, 2, 3, 63, 22]),
    ):
        inputs = [cycled(dtype, bases), cycled(dtype, exponents)]
        yield sweep.draft(dtype, "integer-limits", inputs, "integer-limits")
        # Apart, since runtimes multiply these out and take other powers through floats.
        for exponent, root in ((2, bases[2]), (3, bases[3])):
            inputs = [cycled(dtype, [root, -root, root - 2]), literal(dtype, exponent)]
            name = words("integer-limits", y=exponent)
            yield sweep.draft(dtype, name, inputs, "integer-limits")


def _stacked(terms: tuple[Array, ...]) -> Real:
    terms = broadcast(*terms)
    require_room((len(terms), *terms[0].shape))
    return real(np.stack(terms))


@operator("Sum", since=6)
def total(*terms: Array) -> Real:
    return sum_over(_stacked(terms), 0)


@operator("Mean", since=6)
def mean(*terms: Array) -> Real:
    stacked = _stacked(terms)
    shares = stacked / len(terms)
    # A kernel may divide each term first.
    by_shares = sum_over(shares, 0)
    return (sum_over(stacked, 0) / len(terms)).widened(by_shares.error)


@recipe("Sum", "Mean")
def _variadic_cases(_: str) -> Iterator[Draft]:
    pair = Sweep(FLOATS, (typical, typical))
    yield from pair.shapes()
    yield from pair.broadcasts()
    yield from pair.special_pairs()
    for count in (1, 3, 4, 9):
        yield from Sweep(FLOATS, [between(-1, 4)] * count).plain(words(inputs=count))
    triple = Sweep(FLOATS, [typical] * 3)
    for shapes in (((5,), (3, 1), (2, 1, 1)), ((), (), (3, 19)), ((3, 19), (19,), ())):
        yield triple.draft("float32", words(*shapes), triple.fills("float32", *shapes), "broadcast")
