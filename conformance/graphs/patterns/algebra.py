"""Identities of arithmetic, and the look-alikes for which they don't hold."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner

Unary = Callable[[Builder, Wire], Wire]
Binary = Callable[[Builder, Wire, Wire], Wire]
_FLOAT32 = ("float32",)

# Each is added to the constant that would make the operator do nothing.
_OFFSETS = {
    "scalar": 0,
    "tiny": 1e-4,
    "first-only": [0, 0.5, 2],
    "higher-rank": [[[0]]],
    "larger": [[0], [0]],
    "empty": np.zeros([0, 1]),
}


@pattern(
    op=["Add", "Sub", "Mul", "Div", "Pow"],
    offset=_OFFSETS,
    side=["right", "left"],
    crossed=[("op", "offset"), ("op", "side")],
    dtypes=("float32", "float16", "int32"),
)
def neutral(g: Builder, op: str, offset: Any, side: str) -> Wire:
    """x + 0 and x * 1 are x only if the constant doesn't broadcast it, and 0 - x isn't."""
    x = inner(g.input([1, 3], -3, -1))
    constant = g.const(np.add(offset, op not in ("Add", "Sub")))
    return inner(g.op(op, *((x, constant) if side == "right" else (constant, x))))


_COLLAPSING: dict[str, Binary] = {
    "times-zero": lambda g, x, y: x * 0,
    "times-zeros": lambda g, x, y: x * g.const([[0], [0]], x.dtype),
    "zero-over": lambda g, x, y: 0 / x,
    "minus-itself": lambda g, x, y: x - x,
    "over-itself": lambda g, x, y: x / x,
    "minus-transposed": lambda g, x, y: x - g.Transpose(x),
    "added-and-taken": lambda g, x, y: (x + y) - y,
    "taken-and-added": lambda g, x, y: (x - y) - x,
    "multiplied-and-divided": lambda g, x, y: x * y / y,
    "divided-and-multiplied": lambda g, x, y: x / y * y,
    "reciprocal-times": lambda g, x, y: 1 / y * x,
    "times-reciprocal": lambda g, x, y: x * (1 / y),
    "two-over-times": lambda g, x, y: 2 / y * x,
    "higher-rank-reciprocal": lambda g, x, y: g.const([[[1]]], x.dtype) / y * x,
    "reciprocal-squared": lambda g, x, y: _squared(1 / y),
    "nested-quotient": lambda g, x, y: x / (y * 3 / 2),
    "common-divisor": lambda g, x, y: x / 2 + y / 2,
    "common-factor": lambda g, x, y: x * y - y * 3,
    "halved": lambda g, x, y: x / 2,
    "remainder": lambda g, x, y: x - x / y * y,
}


def _squared(x: Wire) -> Wire:
    return x * x


@pattern(form=_COLLAPSING, dtype=["float32", "int32"], crossed=[("form", "dtype")], dtypes=_FLOAT32)
def cancelling(g: Builder, form: Binary, dtype: str) -> Wire:
    """What cancels may still broadcast, and integer division truncates towards zero."""
    return inner(form(g, g.fed([[7, -9, 5]], dtype), g.fed([[3], [-4], [1]], dtype)))


@pattern(one=[1, 0.999])
def reciprocal_times(g: Builder, one: float) -> Wire:
    return one / g.input([3], 0.5, 2) * g.input([g.batch, 3])


_ARITHMETIC = ["Add", "Sub", "Mul", "Div"]


@pattern(
    first=_ARITHMETIC,
    second=_ARITHMETIC,
    left=["neither", "first", "second"],
    dtype=["float32", "int32"],
    crossed=[("first", "second", "left"), ("first", "second", "dtype")],
    unless=lambda first, second, left, dtype: (
        (dtype == "int32" and "Div" not in (first, second))
        or (left != "neither" and {"first": first, "second": second}[left] in ("Add", "Mul"))
    ),
)
def two_constants(g: Builder, first: str, second: str, left: str, dtype: str) -> Wire:
    """They are combined into one. `left` says which of them is a left operand."""
    dtype = g.dtype if dtype == "float32" else dtype
    x = g.fed([[17, -23, 8], [-11, 29, 14]], dtype)
    for place, op, values in (("first", first, [3, -2, 5]), ("second", second, [[4], [-7]])):
        constant = g.const(values, dtype)
        x = g.op(op, *((constant, x) if left == place else (x, constant)))
    return x


_EXPONENTS = {
    **{str(number): number for number in (2, 0, 3, -1, -2, 0.5, -0.5, 2.001)},
    "uneven": [2, 2, 3],
    "higher-rank": [[[2]]],
}


@pattern(exponent=_EXPONENTS, dtypes=_FLOAT32)
def power(g: Builder, exponent: object) -> Wire:
    """Some exponents become a product, a root or a reciprocal."""
    return inner(g.Pow(g.input([2, 3], 0.25, 3), g.const(exponent)))


_COMPOSED: dict[str, Unary] = {
    "Neg-Neg": lambda g, x: g.Neg(-x),
    "Neg-Abs": lambda g, x: g.Abs(-x),
    "Abs-Neg": lambda g, x: -g.Abs(x),
    "Neg-Relu-Neg": lambda g, x: -g.Relu(-x),
    "Relu-Abs": lambda g, x: g.Abs(g.Relu(x)),
    "Abs-Relu": lambda g, x: g.Relu(g.Abs(x)),
    "Neg-Floor-Neg": lambda g, x: -g.Floor(-x),
    "Floor-Ceil": lambda g, x: g.Ceil(g.Floor(x)),
    "Tanh-Tanh": lambda g, x: g.Tanh(g.Tanh(x)),
    "Reciprocal-Reciprocal": lambda g, x: g.Reciprocal(g.Reciprocal(x)),
    "Exp-Log": lambda g, x: g.Log(g.Exp(x)),
    "Log-Exp": lambda g, x: g.Exp(g.Log(g.Abs(x))),
    "Sin-Asin": lambda g, x: g.Asin(g.Sin(x)),
    "root-of-product": lambda g, x: g.Sqrt(x * x),
    "root-of-power": lambda g, x: g.Sqrt(g.Pow(x, 2)),
    "power-of-power": lambda g, x: g.Pow(g.Pow(x, 2), 0.5),
    "cube-of-square": lambda g, x: g.Pow(g.Pow(x, 2), 3),
    "log-of-square": lambda g, x: g.Log(g.Pow(x, 2)),
    "over-root": lambda g, x: x / g.Sqrt(g.Abs(x)),
    "over-power": lambda g, x: 3 / g.Pow(x, 3),
    "product-of-exps": lambda g, x: g.Exp(x) * g.Exp(x * 0.5),
    "log-of-two-plus": lambda g, x: g.Log(2 + g.Exp(x)),
    "sign-times": lambda g, x: g.Sign(x) * x,
    "max-with-negated": lambda g, x: g.Max(x, -x),
    "min-with-negated": lambda g, x: g.Min(x, -x),
    "negated-difference": lambda g, x: -(x - 1.5),
    "minus-negated": lambda g, x: 1.5 - (-x),
    "negated-max": lambda g, x: -g.Max(-x, 0.5),
}


@pattern(form=_COMPOSED)
def composed(g: Builder, form: Unary) -> Wire:
    """Several of these are the identity for small or positive numbers only."""
    return form(g, g.fed([-2.5, -0.75, 0.25, 1.25, 3.5]))


@pattern(
    op=["Identity", "Dropout", "Sum", "Max", "Mean"],
    place=["middle", "first", "last", "twice"],
    crossed=[("op", "place")],
    unless=lambda op, place: place != "middle" and op not in ("Identity", "Dropout"),
    dtypes=_FLOAT32,
)
def copy(g: Builder, op: str, place: str) -> list[Wire]:
    """Removing a copy must not lose an output, or give it another's name."""
    x = g.input([2, 3])
    x = x if place == "first" else inner(x)
    y = g.op(op, x)
    return {"last": [y], "twice": [y, g.op(op, x), x]}.get(place) or [inner(y)]


@pattern(training=[None, False, True], mask=[False, True], crossed=[("training", "mask")])
def dropout(g: Builder, training: bool | None, mask: bool) -> list[Wire]:
    """It scales nothing outside training, or with a ratio of 0, and its mask is all true."""
    mode = None if training is None else g.const(training, "bool")
    ratio = g.const(0 if training else 0.5, "float32")
    return [inner(y) for y in g.several("Dropout", 1 + mask, g.input([2, 3]), ratio, mode)]
