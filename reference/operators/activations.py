"""Activation functions, and the gated units made from them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape, is_float, name_of, round_to
from opconform.reference import functions
from opconform.reference.elements import (
    holds_floats,
    subnormal,
    unordered,
    widest,
    without_overflow,
)
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.formats import format_named
from opconform.reference.real import Accuracy, Real, real, where
from opconform.reference.recipes.coverage import (
    FLOATS,
    INTEGERS,
    QUANTISED,
    SIGNED,
    WIDE_INTEGERS,
    special_values,
)
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.elementwise import Sweep, between, octaves, quant_for, whole
from opconform.reference.recipes.fills import integers, planted, quantised, typical
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_broadcast_to

_SOFTPLUS = Accuracy(32, 3, floor=2)
_SOFTPLUS_UNDERFLOW = 104  # below minus this, e^x is zero in float32
# Beyond this, Gelu's gate is 0 or 1 in float64.
_GELU_SATURATES = 10.0


def _single(value: float) -> float:
    """A default as the schema holds it."""
    return float(np.float32(value))


def _constant(value: float, dtype: str) -> Real:
    """A constant that the definition's function body holds in float32, whatever the dtype."""
    return real(value, dtype).widened(abs(value) * 2.0**-24)


@operator("Relu", since=6)
def relu(x: Array) -> Expected:
    values = np.where(widest(x) > 0, x, np.zeros_like(x))
    return exact(values, undefined=unordered(x), signed_zeros=False)


def _leaky(x: Real, slope: Real) -> Real:
    return where(x.value < 0, x * slope, x)


@operator("LeakyRelu", since=6)
def leaky_relu(x: Array, *, alpha: float = _single(0.01)) -> Real:
    return _leaky(real(x), real(alpha, name_of(x.dtype)))


@operator("PRelu", since=7)
def prelu(x: Array, slope: Array) -> Output:
    require_broadcast_to(slope, x.shape, "slope")
    slope = np.broadcast_to(slope, x.shape)
    if holds_floats(x):
        return _leaky(real(x), real(slope))
    return without_overflow(np.multiply, x, np.where(x < 0, slope, np.ones_like(x)))


def _exponential_unit(x: Real, alpha: float, rate: Real | None = None) -> Real:
    negative = x.clip(-np.inf, 0.0)
    below = (functions.exp(negative / rate if rate else negative) - 1.0) * alpha
    return where(x.value <= 0, below, x)


@operator("Elu", since=6)
def elu(x: Array, *, alpha: float = 1.0) -> Real:
    return _exponential_unit(real(x), alpha)


@operator("Selu", since=6)
def selu(
    x: Array, *, alpha: float = 1.67326319217681884765625, gamma: float = 1.05070102214813232421875
) -> Real:
    return _exponential_unit(real(x), alpha) * gamma


@operator("Celu", since=12)
def celu(x: Array, *, alpha: float = 1.0) -> Real:
    require(alpha != 0, "alpha must not be 0")
    result = _exponential_unit(real(x), alpha, real(alpha, name_of(x.dtype)))
    return result.undefined_where(np.isnan(result.value))


@operator("Gelu", since=20)
def gelu(x: Array, *, approximate: str = "none") -> Real:
    require(approximate in ("none", "tanh"), "approximate must be none or tanh")
    given = real(x)
    near = given.clip(-_GELU_SATURATES, _GELU_SATURATES)
    if approximate == "tanh":
        cubic = near + near * near * near * _constant(0.044715, given.dtype)
        gate = functions.tanh(cubic * _constant(math.sqrt(2 / math.pi), given.dtype))
    else:
        gate = functions.erf(near / math.sqrt(2))
    return _gated(given, (gate + 1.0) * 0.5)


def _gated(x: Real, gate: Real) -> Real:
    """At -inf the formula gives NaN and the limit is 0, so that is not judged."""
    return where(np.isnan(x.value), x, (x * gate).undefined_where(np.isneginf(x.value)))


@operator("Sigmoid", since=6)
def sigmoid(x: Array) -> Real:
    return functions.sigmoid(real(x))


@operator("Tanh", since=6)
def tanh(x: Array) -> Real:
    return functions.tanh(real(x))


@operator("HardSigmoid", since=6)
def hard_sigmoid(x: Array, *, alpha: float = _single(0.2), beta: float = 0.5) -> Real:
    return (real(x) * alpha + beta).clip(0.0, 1.0)


@operator("HardSwish", since=14)
def hard_swish(x: Array) -> Real:
    given = real(x)
    return _gated(given, (given * _constant(1 / 6, given.dtype) + 0.5).clip(0.0, 1.0))


@operator("Softplus", since=1)
def softplus(x: Array) -> Real:
    result = real(x).apply(lambda values: np.logaddexp(0.0, values), _SOFTPLUS)
    # With x = n ln 2 + r, oneDNN takes n ln 2 + ln(2^-n + e^r), whose terms cancel below zero.
    eps = format_named("float64" if result.dtype == "float64" else "float32").eps
    return result.widened(eps * np.clip(-x.astype(np.float64), 0, _SOFTPLUS_UNDERFLOW))


@operator("Mish", since=18)
def mish(x: Array) -> Real:
    return _gated(real(x), functions.tanh(softplus(x)))


@operator("Softsign", since=1)
def softsign(x: Array) -> Real:
    given = real(x)
    return (given / (abs(given) + 1.0)).undefined_where(np.isinf(given.value))


@operator("Swish", since=24)
def swish(x: Array, *, alpha: float = 1.0) -> Real:
    given = real(x)
    return _gated(given, functions.sigmoid(given * alpha))


@operator("SwiGLU", since=28)
def swiglu(a: Array, b: Array, *, alpha: float = 1.0) -> Real:
    require(a.shape == b.shape, "A and B must have the same shape")
    return swish(a, alpha=alpha) * real(b)


@operator("GeGLU", since=29)
def geglu(a: Array, b: Array, *, approximate: str = "none") -> Real:
    require(a.shape == b.shape, "A and B must have the same shape")
    if a.itemsize >= 4:
        return gelu(a, approximate=approximate) * real(b)
    single = gelu(a.astype(np.float32), approximate=approximate) * real(b.astype(np.float32))
    return single.cast(name_of(a.dtype))


def _exceeds(x: Array, threshold: float) -> tuple[Array, Array]:
    """Where x > threshold; and where that turns on rounding the threshold to x's type."""
    wide = x.astype(np.float64)
    held = round_to(np.asarray(threshold), name_of(x.dtype)) if holds_floats(x) else int(threshold)
    above = np.asarray(wide > threshold)
    return above, (above != (wide > float(held))) | subnormal(x)


@operator("ThresholdedRelu", since=10)
def thresholded_relu(x: Array, *, alpha: float = 1.0) -> Expected:
    above, unsure = _exceeds(x, alpha)
    return exact(np.where(above, x, np.zeros_like(x)), undefined=unsure, signed_zeros=False)


@operator("Shrink", since=9)
def shrink(x: Array, *, bias: float = 0.0, lambd: float = 0.5) -> Output:
    if not holds_floats(x) and not (abs(bias) < 2**63 and math.isfinite(lambd)):
        raise NoReference("a bias or lambd that no integer holds is left open")
    below = x.astype(np.float64) < -lambd
    above, unsure = _exceeds(x, lambd)
    if holds_floats(x):
        given = real(x)
        outside = where(below, given + bias, given - bias)
        result = where(below | above, outside, real(np.zeros_like(x)))
        return result.undefined_where(unsure | _exceeds(np.asarray(-x), lambd)[1])
    step = np.full(x.shape, int(bias)).astype(x.dtype)
    raised, lowered = without_overflow(np.add, x, step), without_overflow(np.subtract, x, step)
    values = np.where(below, raised.want, np.where(above, lowered.want, np.zeros_like(x)))
    is_open = ~np.where(below, raised.judged, lowered.judged) | (step != bias)
    return exact(values, undefined=unsure | ((below | above) & is_open))


_FORMS: dict[str, list[dict[str, Any]]] = {
    "Relu": [],
    "LeakyRelu": [{"alpha": alpha} for alpha in (0.2, 0.0, 2.5, -0.5)],
    "Elu": [{"alpha": alpha} for alpha in (0.3, 2.0, -1.5)],
    "Selu": [{"alpha": 2.5}, {"gamma": 3.0}, {"alpha": 0.5, "gamma": 2.0}],
    "Celu": [{"alpha": alpha} for alpha in (0.4, 2.0)],
    "Gelu": [{"approximate": "none"}],
    "Sigmoid": [],
    "Tanh": [],
    "HardSigmoid": [{"alpha": 0.5}, {"beta": 0.25}, {"alpha": -0.3, "beta": 0.6}],
    "HardSwish": [],
    "Softplus": [],
    "Mish": [],
    "Softsign": [],
    "Swish": [{"alpha": alpha} for alpha in (1.702, 0.5, -1.0)],
    "ThresholdedRelu": [{"alpha": alpha} for alpha in (2.0, 0.0, -1.5)],
    "Shrink": [{"lambd": 1.5}, {"bias": 0.75}, {"lambd": 1.0, "bias": 2.0}],
}
_KINKS = [each * sign for each in (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 6.0) for sign in (1, -1)]
_TAILS = [each * sign for each in (9.0, 12.0, 17.0, 19.0, 45.0, 89.0, 710.0) for sign in (1, -1)]
_NAN_IS_OPEN = ("Relu", "Celu", "HardSigmoid")
# The input's scale, and the output's scale and zero point. Sigmoid's and Tanh's are TFLite's.
_QUANTISED: dict[str, tuple[float, tuple[float, int]]] = {
    "Relu": (0.05, (0.0293, -128)),
    "LeakyRelu": (0.05, (0.0311, -100)),
    "Elu": (0.03, (0.0211, -75)),
    "Gelu": (0.03, (0.0173, -115)),
    "Sigmoid": (0.04, (1 / 256, -128)),
    "Tanh": (0.02, (1 / 128, 0)),
    "HardSigmoid": (0.0187, (1 / 256, -128)),
    "Softplus": (0.03, (0.0173, -128)),
    "Swish": (0.03, (0.0173, -110)),
    "HardSwish": (0.03, (0.0181, -105)),
}


@recipe(*_FORMS)
def _activation_cases(op: str) -> Iterator[Draft]:
    sweep = Sweep([each for each in FLOATS if (op, each) != ("Shrink", "bfloat16")])
    yield from sweep.shapes()
    for form in (sweep, *([Sweep(FLOATS, attrs={"approximate": "tanh"})] if op == "Gelu" else [])):
        yield from form.specials(but=["nan"] if op in _NAN_IS_OPEN else [])
        yield from form.drawn("octaves", "basic", octaves(-10, 4))
        yield from form.points("kinks", "ties", _KINKS)
        yield from form.points("tails", "saturation", _TAILS)
    yield from Sweep(["float32"]).drawn("all-negative", "all-negative", between(-3, -0.1))
    for attrs in _FORMS[op]:
        yield from Sweep(("float32", "float16"), attrs=attrs).points("kinks", "ties", _KINKS)
        yield from Sweep(["float64"], attrs=attrs).plain()
    if op in _QUANTISED:
        yield from sweep.quantised(*_QUANTISED[op])
    if op in ("Relu", "Sigmoid", "Gelu"):
        yield sweep.model_size()


@recipe("Relu", "Shrink")
def _integer_cases(op: str) -> Iterator[Draft]:
    sweep = Sweep(SIGNED) if op == "Relu" else Sweep(INTEGERS, attrs={"lambd": 3.0, "bias": 2.0})
    yield from sweep.drawn("typical", "basic", whole(-9, 9))
    yield from sweep.specials()


def _slope(dtype: str, shape: Shape) -> Fill:
    return between(-1.5, 2.5)(dtype, shape) if is_float(dtype) else integers(dtype, shape, -3, 5)


@recipe("PRelu")
def _prelu_cases(_: str) -> Iterator[Draft]:
    sweep = Sweep(FLOATS + WIDE_INTEGERS, (typical, _slope))
    yield from sweep.shapes()
    yield from replace(sweep, dtypes=FLOATS).special_pairs()
    # With as many channels as columns, a slope of rank 1 could be put on the wrong axis.
    slopes = ((), (1,), (5,), (5, 1, 1), (1, 5, 1, 1), (3, 1), (5, 3, 5), (2, 1, 1, 1))
    for dtype, shape, const in product(("float32", "float16"), slopes, (False, True)):
        x, slope = sweep.fills(dtype, (2, 5, 3, 5), shape)
        tags: list[Tag] = ["broadcast", "const"] if const else ["broadcast"]
        name = words(slope=shape, const=int(const))
        yield sweep.draft(dtype, name, [x, slope.as_const(const)], *tags)
    for dtype in ("float32", *WIDE_INTEGERS):
        for tag, values in special_values(dtype):
            inputs = [planted(typical(dtype, (127,)), values), integers(dtype, (1,), 1, 1)]
            yield sweep.draft(dtype, words(tag, "one_slope"), inputs, tag)
    for dtype in QUANTISED:
        x = quantised(dtype, (2, 5, 7, 15), quant_for(dtype, 0.03, 6))
        slope = quantised(dtype, (5, 1, 1), quant_for(dtype, 0.0071, -20)).as_const()
        out = quant_for(dtype, 0.0347, -4)
        yield Draft(dtype, "quantised", [x, slope], quant=out, tags=["quantised"])


@recipe("SwiGLU", "GeGLU")
def _gated_cases(op: str) -> Iterator[Draft]:
    sweep = Sweep(FLOATS, (between(-2, 4), between(-2, 2)))
    yield from sweep.shapes()
    yield from sweep.special_pairs(but=["negative-zero", "tiny"])
    yield from sweep.drawn("all-negative", "all-negative", between(-5, -0.5), between(1, 2))
    attrs = {"alpha": 1.702} if op == "SwiGLU" else {"approximate": "tanh"}
    yield from replace(sweep, attrs=attrs).plain()
    if op == "GeGLU":
        draft = sweep.draft("float32", "broadcast", sweep.fills("float32", (3, 4), (4,)), "invalid")
        yield replace(draft, expect_error=True)
