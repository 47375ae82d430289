"""Operators that work on each element, with broadcasting."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tflite.calls import apply, call, need_moderate, rule, scalar
from opconform.adapters.lowerings.tflite.layout import reshape
from opconform.model.dtypes import integer_range, is_integer

_DIRECT = {
    "Abs": "ABS",
    "And": "LOGICAL_AND",
    "BitwiseXor": "BITWISE_XOR",
    "Ceil": "CEIL",
    "Cos": "COS",
    "Equal": "EQUAL",
    "Exp": "EXP",
    "Floor": "FLOOR",
    "Greater": "GREATER",
    "GreaterOrEqual": "GREATER_EQUAL",
    "HardSwish": "HARD_SWISH",
    "Less": "LESS",
    "LessOrEqual": "LESS_EQUAL",
    "Log": "LOG",
    "Neg": "NEG",
    "Not": "LOGICAL_NOT",
    "Or": "LOGICAL_OR",
    "PRelu": "PRELU",
    "Relu": "RELU",
    "Round": "ROUND",
    "Sigmoid": "LOGISTIC",
    "Sign": "SIGN",
    "Sin": "SIN",
    "Tanh": "TANH",
    "Where": "SELECT_V2",
    "Xor": "NOT_EQUAL",
}
_CLIPS = {(0.0, 6.0): "RELU6", (0.0, 1.0): "RELU_0_TO_1", (-1.0, 1.0): "RELU_N1_TO_1"}


@rule(*_DIRECT)
def direct(node: Node, *inputs: Value) -> Value:
    return apply(node, _DIRECT[node.op], *inputs)


@rule("Add", "Sub", passes_faults=True)
def add(node: Node, a: Value, b: Value) -> Value:
    # The default would restrict int16 to scales that are powers of two.
    return apply(node, node.op.upper(), a, b, pot_scale_int16=a.dtype != "int16")


@rule("Mul", passes_faults=True)
def mul(node: Node, a: Value, b: Value) -> Value:
    return apply(node, "MUL", a, b)


def _zero(x: Value) -> int:
    return x.quant.zero_point[0] if x.quant else 0


def _nonzero(divisor: Value) -> Value:
    has_zero = is_integer(divisor.dtype) and (divisor.values == _zero(divisor)).any()
    need(not has_zero, "TFLite refuses a whole tensor for one integer division by zero")
    return divisor


@rule("Div", passes_faults=True)
def div(node: Node, a: Value, b: Value) -> Value:
    return apply(node, "DIV", a, _nonzero(b))


@rule("Mod")
def mod(node: Node, a: Value, b: Value) -> Value:
    need(not node["fmod"], "TFLite's only remainder has the divisor's sign")
    return apply(node, "FLOOR_MOD", a, _nonzero(b))


@rule("Pow")
def power(node: Node, x: Value, y: Value) -> Value:
    is_alike = x.dtype == y.dtype or node.is_quantised
    need(is_alike, "TFLite's POW takes one dtype for base and exponent")
    return apply(node, "POW", x, y)


@rule("Sqrt")
def sqrt(node: Node, x: Value) -> Value:
    has_negative = x.quant and (x.values < _zero(x)).any()
    need(not has_negative, "TFLite's quantised SQRT refuses a whole tensor for one negative value")
    return apply(node, "SQRT", x)


@rule("Reciprocal")
def reciprocal(node: Node, x: Value) -> Value:
    return apply(node, "DIV", scalar(1, x), x)


@rule("Atan")
def atan(node: Node, x: Value) -> Value:
    ones = np.full(x.shape, scalar(1, x).values)  # ATAN2 doesn't broadcast
    return apply(node, "ATAN2", x, Value.of(ones))


@rule("IsNaN")
def is_nan(node: Node, x: Value) -> Value:
    return apply(node, "NOT_EQUAL", x, x)


@rule("IsInf")
def is_inf(node: Node, x: Value) -> Value:
    negative, positive = node["detect_negative"], node["detect_positive"]
    need(negative or positive, "the result is a constant")
    compared = call("ABS", x, gives=x) if negative and positive else x
    return apply(node, "EQUAL", compared, scalar(np.inf if positive else -np.inf, x))


@rule("BitwiseNot")
def bitwise_not(node: Node, x: Value) -> Value:
    low, high = integer_range(x.dtype)
    return apply(node, "BITWISE_XOR", x, scalar(-1 if low else high, x))


@rule("BitShift")
def bit_shift(node: Node, x: Value, y: Value) -> Value:
    need(node["direction"] == "RIGHT", "TFLite shifts only to the right")
    is_within = ((y.values >= 0) & (y.values < 8 * y.values.itemsize)).all()
    need(is_within, "TFLite leaves a shift beyond the type's width to the implementation")
    return apply(node, "RIGHT_SHIFT", x, y)


def _folded(node: Node, builtin: str, inputs: Sequence[Value]) -> Value:
    need(len(inputs) > 1, "no TFLite operator would run")
    total = inputs[0]
    for x in inputs[1:]:
        total = apply(node, builtin, total, x, shape=np.broadcast_shapes(total.shape, x.shape))
    return total


@rule("Max", "Min")
def extreme(node: Node, *inputs: Value) -> Value:
    return _folded(node, f"{node.op.upper()}IMUM", inputs)


@rule("Sum")
def total(node: Node, *inputs: Value) -> Value:
    if len(inputs) > 2:
        if len({each.shape for each in inputs}) == 1:
            return apply(node, "ADD_N", *inputs)
        need_moderate(node)
    return _folded(node, "ADD", inputs)


@rule("Mean")
def mean(node: Node, x: Value, *others: Value) -> Value:
    need_moderate(node)
    summed = _folded(node, "ADD", [x, *others]) if others else x
    return apply(node, "DIV", summed, scalar(1 + len(others), x))


@rule("Clip")
def clip(node: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    need(low or high, "no TFLite operator would run")
    fixed = tuple(end.item for end in (low, high) if end and end.const and end.dtype == "float32")
    if fixed in _CLIPS:
        return apply(node, _CLIPS[fixed], x)
    for builtin, bound in (("MAXIMUM", low), ("MINIMUM", high)):
        if bound:
            x = apply(node, builtin, x, reshape(bound, ()))
    return x


@rule("LeakyRelu")
def leaky_relu(node: Node, x: Value) -> Value:
    return apply(node, "LEAKY_RELU", x, alpha=node["alpha"])


@rule("Gelu")
def gelu(node: Node, x: Value) -> Value:
    return apply(node, "GELU", x, approximate=node["approximate"] == "tanh")


def _times(node: Node, x: Value, attribute: str) -> Value:
    return apply(node, "MUL", x, scalar(node[attribute], x))


def _kept_above(node: Node, x: Value, threshold: float, otherwise: Value) -> Value:
    above = call("GREATER", x, scalar(threshold, x), gives=Value("bool", x.shape))
    return apply(node, "SELECT_V2", above, x, otherwise)


@rule("Elu", "Selu")
def elu(node: Node, x: Value) -> Value:
    unit = apply(node, "ELU", x)
    if node.op == "Elu" and node["alpha"] == 1:
        return unit
    need_moderate(node)
    y = _kept_above(node, x, 0, _times(node, unit, "alpha"))
    return y if node.op == "Elu" else _times(node, y, "gamma")


@rule("ThresholdedRelu")
def thresholded_relu(node: Node, x: Value) -> Value:
    return _kept_above(node, x, node["alpha"], scalar(0, x))


@rule("HardSigmoid")
def hard_sigmoid(node: Node, x: Value) -> Value:
    need_moderate(node)
    line = apply(node, "ADD", _times(node, x, "alpha"), scalar(node["beta"], x))
    return apply(node, "MINIMUM", apply(node, "RELU", line), scalar(1, x))


@rule("Softsign")
def softsign(node: Node, x: Value) -> Value:
    need_moderate(node)
    return apply(node, "DIV", x, apply(node, "ADD", apply(node, "ABS", x), scalar(1, x)))


@rule("Swish")
def swish(node: Node, x: Value) -> Value:
    need_moderate(node)
    scaled = x if node["alpha"] == 1 else _times(node, x, "alpha")
    return apply(node, "MUL", x, apply(node, "LOGISTIC", scaled))
