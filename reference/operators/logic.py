"""Comparisons, tests for special values, and logic on booleans and on bits."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from math import inf, nan

import numpy as np

from opconform.model.dtypes import Array, Shape, float_info, is_float, to_numpy
from opconform.reference.elements import broadcast, subnormal, widest
from opconform.reference.errors import require
from opconform.reference.expected import Expected, exact
from opconform.reference.recipes.coverage import (
    FLOAT8S,
    FLOATS,
    INTEGERS,
    NUMBERS,
    QUANTISED,
    SIGNED,
    UNSIGNED,
)
from opconform.reference.recipes.draft import Draft, Fill, words
from opconform.reference.recipes.elementwise import Sweep, any_bits, cycled, quant_for, whole
from opconform.reference.recipes.fills import choice, integers, typical
from opconform.reference.registry import operator, recipe

_COMPARISONS = {
    "Equal": (np.equal, 7),
    "Less": (np.less, 7),
    "Greater": (np.greater, 7),
    "LessOrEqual": (np.less_equal, 12),
    "GreaterOrEqual": (np.greater_equal, 12),
}
_ON_BITS = {
    "And": (np.logical_and, 7),
    "Or": (np.logical_or, 7),
    "Xor": (np.logical_xor, 7),
    "BitwiseAnd": (np.bitwise_and, 18),
    "BitwiseOr": (np.bitwise_or, 18),
    "BitwiseXor": (np.bitwise_xor, 18),
}


def _binary(function: np.ufunc) -> Callable[[Array, Array], Expected]:
    def apply(a: Array, b: Array) -> Expected:
        a, b = broadcast(a, b)
        return exact(function(widest(a), widest(b)), undefined=subnormal(a) | subnormal(b))

    return apply


for _name, (_function, _since) in (_COMPARISONS | _ON_BITS).items():
    operator(_name, since=_since)(_binary(_function))


def _often_equal(dtype: str, shape: Shape) -> Fill:
    if is_float(dtype):
        return choice(dtype, shape, [-2.5, -1.0, 0.0, 0.25, 0.75, 3.0])
    return integers(dtype, shape, -3, 3)


@recipe(*_COMPARISONS)
def _comparison_cases(op: str) -> Iterator[Draft]:
    sweep = Sweep(NUMBERS, (_often_equal, _often_equal), gives="bool")
    yield from sweep.shapes()
    yield from replace(sweep, dtypes=("float32", "float16", "int32", "int64")).broadcasts()
    yield from sweep.special_pairs()
    for dtype in FLOATS:
        eps = float(float_info(dtype).eps)
        neighbours = choice(dtype, (255,), [1.0, 1 + eps, 1 - eps / 2, -1.0, -1 - eps])
        yield sweep.draft(dtype, "neighbours", [neighbours, neighbours], "ties")
    for dtype in QUANTISED:  # the scales are exact, so that some values are equal
        quants = quant_for(dtype, 0.25, 3), quant_for(dtype, 0.5, -2)
        stored = integers(dtype, (255,), quants[0].zero_point[0] - 9, quants[0].zero_point[0] + 3)
        inputs = [replace(stored, quant=quant) for quant in quants]
        yield sweep.draft(dtype, "quantised", inputs, "quantised")
    if op == "Equal":
        yield from Sweep(("bool", "string"), (typical, typical), gives="bool").plain()
        texts = choice("string", (67,), ["a", "A", "a ", "ab", "", "1", "1.0"])
        yield sweep.draft("string", "similar", [texts, texts], "ties")


@recipe("And", "Or", "Xor")
def _boolean_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(["bool"], (typical, typical))
    yield from sweep.shapes()
    yield from sweep.broadcasts()
    for value, position in product((0, 1), (0, 1)):
        inputs = [typical("bool", (67,))]
        inputs.insert(position, integers("bool", (), value, value))
        yield sweep.draft("bool", words(scalar=value, input=position), inputs, "broadcast")


@recipe("BitwiseAnd", "BitwiseOr", "BitwiseXor")
def _bitwise_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(INTEGERS, (any_bits, any_bits))
    yield from sweep.shapes()
    yield from sweep.broadcasts()


@operator("Not", since=1)
@operator("BitwiseNot", since=18)
def invert(x: Array) -> Array:
    return np.asarray(~x)


@recipe("Not", "BitwiseNot")
def _invert_cases(op: str) -> Iterator[Draft]:
    sweep = Sweep(["bool"]) if op == "Not" else Sweep(INTEGERS, [any_bits])
    yield from sweep.shapes()
    yield from sweep.specials()


@operator("BitShift", since=11)
def bit_shift(x: Array, y: Array, *, direction: str, opset: int) -> Expected:
    require(direction in ("LEFT", "RIGHT"), "direction must be LEFT or RIGHT")
    x, y = broadcast(x, y)
    oversized = (y < 0) | (y >= 8 * x.itemsize)
    amount = np.where(oversized, np.zeros_like(y), y)
    shifted = x << amount if direction == "LEFT" else x >> amount
    fill = np.where((x < 0) & (direction == "RIGHT"), -1, 0).astype(x.dtype)
    return exact(np.where(oversized, fill, shifted), undefined=oversized & (opset < 28))


def _shift_amount(dtype: str, shape: Shape) -> Fill:
    return integers(dtype, shape, 0, 8 * to_numpy(dtype).itemsize - 1)


@recipe("BitShift")
def _bit_shift_cases(_: str) -> Iterator[Draft]:
    for direction in ("LEFT", "RIGHT"):
        sweep = Sweep(UNSIGNED, (any_bits, _shift_amount), {"direction": direction})
        yield from sweep.shapes()
        yield from sweep.broadcasts()
        yield from replace(sweep, dtypes=SIGNED).plain()
        newer = replace(sweep, dtypes=INTEGERS, opset=28)
        yield from newer.drawn("oversized", "saturation", any_bits, whole(0, 70))
        signed = replace(newer, dtypes=SIGNED)
        yield from signed.drawn("negative_amount", "saturation", any_bits, whole(-70, 7))


@operator("IsNaN", since=9)
def is_nan(x: Array) -> Array:
    return np.asarray(np.isnan(widest(x)))


@operator("IsInf", since=10)
def is_inf(x: Array, *, detect_negative: int = 1, detect_positive: int = 1) -> Array:
    wide = widest(x)
    positive = (wide == inf) & bool(detect_positive)
    return np.asarray(positive | ((wide == -inf) & bool(detect_negative)))


def _every_class(dtype: str) -> list[float]:
    largest = float(float_info(dtype).max)
    infinities = [inf, -inf] if dtype in (*FLOATS, "float8_e5m2") else []
    return [*infinities, nan, -nan, largest, -largest, 0.0, -0.0, 1.5]


@recipe("IsNaN", "IsInf")
def _classification_cases(op: str) -> Iterator[Draft]:
    sweep = Sweep(
        FLOATS + FLOAT8S,
        [lambda dtype, shape: choice(dtype, shape, _every_class(dtype))],
        gives="bool",
    )
    yield from sweep.shapes()
    if op == "IsNaN":
        return
    for dtype, negative, positive in product((*FLOATS, "float8_e5m2"), (0, 1), (0, 1)):
        form = replace(sweep, attrs={"detect_negative": negative, "detect_positive": positive})
        yield form.draft(dtype, "inf", [cycled(dtype, _every_class(dtype))], "inf")
    for name in ("detect_negative", "detect_positive"):
        yield from replace(sweep, dtypes=["float32"], attrs={name: 0}).plain(tag="defaults")
