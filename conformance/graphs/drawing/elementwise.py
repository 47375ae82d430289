"""Steps that work on each element apart."""

from opconform.graphs.builder import Wire
from opconform.graphs.drawing.sketch import POSITIVE, WEIGHTS, Sketch
from opconform.graphs.drawing.step import BOOL, FLOATS, INTEGERS, NUMBERS, SHORT_FLOATS, step
from opconform.graphs.drawing.values import Spread
from opconform.model.dtypes import is_float

_LEAST_DIVISOR = 0.05
_COEFFICIENTS: dict[str, dict[str, tuple[float | str, ...]]] = {
    "Celu": {"alpha": (0.5, 2.0)},
    "Elu": {"alpha": (0.5, 2.0)},
    "Gelu": {"approximate": ("tanh", "none")},
    "HardSigmoid": {"alpha": (1 / 6, 0.5, 0.2), "beta": (0.5, 0.25)},
    "LeakyRelu": {"alpha": (0.1, 0.5, 0.0, 1.5, -0.5)},
    "Selu": {"alpha": (1.0, 2.0), "gamma": (1.0, 0.5)},
    "Shrink": {"lambd": (0.25, 1.0), "bias": (0.25, 1.0)},
    "ThresholdedRelu": {"alpha": (0.0, 0.5, -0.5)},
}


def positive(g: Sketch, x: Wire) -> Wire:
    """`x` itself, if it is well above zero."""
    if x.values.min() >= _LEAST_DIVISOR:
        return x
    if not is_float(x.dtype):
        return g.Abs(x) + 1
    if g.dice.chance(0.4):
        return g.op(g.dice.pick("Sigmoid", "Exp"), x)
    return (x if x.values.min() >= 0 else g.dice.pick(g.Abs, g.Relu)(x)) + g.dice.pick(0.5, 1.0)


def condition(g: Sketch, x: Wire) -> Wire:
    """Truth values that broadcast with `x`."""
    known = [wire for wire in g.pool if wire.dtype == "bool" and wire.shape == x.shape]
    if known and g.dice.chance(0.7):
        return g.dice.among(known)
    if g.dice.chance(0.5):
        return g.op(g.dice.pick("Less", "Greater"), x, g.partner(x))
    mask = g.parameter(g.shape_beside(x.shape), "bool", Spread(0, 1))
    return g.Not(mask) if g.dice.chance(0.25) else mask


@step("Relu", (*FLOATS, "int32"), weight=10)
@step("Abs Neg", NUMBERS, weight=4)
@step("Sign", NUMBERS, weight=1)
@step("Sigmoid Tanh Exp", FLOATS, weight=4)
@step("Floor Ceil Round Sin", FLOATS, weight=1)
@step("Erf HardSwish Softplus LeakyRelu HardSigmoid Gelu", SHORT_FLOATS)
@step("Cos Tan Atan Sinh Cosh Asinh Softsign Mish", SHORT_FLOATS, weight=1)
@step("Elu Selu ThresholdedRelu", SHORT_FLOATS, weight=1)
@step("Celu Shrink", ("float32",), weight=1)
@step("Not", BOOL, weight=12)
@step("BitwiseNot", INTEGERS)
def unary(g: Sketch, op: str, x: Wire) -> Wire:
    choices = _COEFFICIENTS.get(op, {})
    return g.op(op, x, **{name: g.dice.maybe(*values) for name, values in choices.items()})


@step("Sqrt Log Reciprocal", FLOATS)
def of_positive(g: Sketch, op: str, x: Wire) -> Wire:
    is_safe = op == "Reciprocal" and abs(x.values).min() >= _LEAST_DIVISOR
    return g.op(op, x if is_safe else positive(g, x))


@step("Asin Acos Atanh", SHORT_FLOATS, weight=1)
def of_fraction(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x if abs(x.values).max() < 0.97 else g.Softsign(x))


@step("Acosh", SHORT_FLOATS, weight=1)
def of_more_than_one(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, g.Abs(x) + 1.25)


@step("Add Mul", NUMBERS, weight=16)
@step("Sub", NUMBERS, weight=8)
@step("Less Greater LessOrEqual GreaterOrEqual Equal", NUMBERS, weight=1)
@step("And Or Xor", BOOL, weight=10)
@step("BitwiseAnd BitwiseOr BitwiseXor", INTEGERS)
def binary(g: Sketch, op: str, x: Wire) -> Wire:
    other = g.partner(x)
    return g.op(op, other, x) if g.dice.chance(0.35) else g.op(op, x, other)


@step("Max Min", NUMBERS, weight=4)
@step("Sum Mean", SHORT_FLOATS)
def variadic(g: Sketch, op: str, x: Wire) -> Wire:
    others = [g.partner(x) for _ in range(g.dice.pick(0, 1, 1, 1, 1, 2, 2))]
    return g.op(op, *g.dice.shuffled([x, *others]))


def _divisor(g: Sketch, x: Wire) -> Wire:
    other = g.partner(x)
    if abs(other.values).min() >= _LEAST_DIVISOR:
        return other
    if other in g.pool:
        return positive(g, other)
    spread = POSITIVE if is_float(x.dtype) else Spread(1, 5)
    return g.parameter(other.shape, x.dtype, spread)


@step("Div", NUMBERS, weight=7)
def divide(g: Sketch, op: str, x: Wire) -> Wire:
    if is_float(x.dtype) and g.dice.chance(0.25):
        return g.op(op, g.partner(x), positive(g, x))
    return g.op(op, x, _divisor(g, x))


@step("Mod", NUMBERS, weight=1)
def remainder(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, _divisor(g, x), fmod=1 if is_float(x.dtype) else g.dice.maybe(1))


@step("Pow", FLOATS, weight=4)
def power(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    if dice.chance(0.1):
        return g.op(op, dice.pick(2.0, 0.5), x)
    if dice.chance(0.15):
        return g.op(op, positive(g, x), g.parameter(g.shape_beside(x.shape), x.dtype, WEIGHTS))
    exponent = dice.pick(2, 2, 2, 3, 1, 4, 0.5, -1, -0.5, 1.5, -2)
    is_whole = isinstance(exponent, int)
    dtype = "int64" if is_whole and dice.chance(0.15) else x.dtype
    base = x if is_whole and exponent > 0 else positive(g, x)
    return g.op(op, base, g.const(dice.pick(exponent, exponent, [exponent]), dtype))


@step("BitShift", ("uint8",))
def shift(g: Sketch, op: str, x: Wire) -> Wire:
    places = g.parameter(g.shape_within(x.shape), x.dtype, Spread(0, 3))
    return g.op(op, x, places, direction=g.dice.pick("LEFT", "RIGHT"))


@step("Clip", NUMBERS, weight=6)
def clip(g: Sketch, op: str, x: Wire) -> Wire:
    limits = [(0, 6), (-1, 1), (0, 1), (0, None), (None, 1), (-1, None), (1, 3), (-3, -1)]
    if is_float(x.dtype):
        return g.op(op, x, *g.dice.pick(*limits, (-0.5, 0.75), (0.25, None), (None, -0.25)))
    return g.op(op, x, *g.dice.among(limits if x.dtype[0] != "u" else limits[::2]))


@step("PRelu", SHORT_FLOATS)
def prelu(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, g.parameter(g.shape_within(x.shape), x.dtype))


@step("Where", NUMBERS, weight=5)
def where(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, condition(g, x), *g.dice.shuffled([x, g.partner(x)]))
