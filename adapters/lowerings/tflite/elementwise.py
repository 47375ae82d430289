"""Operators that work on each element, with broadcasting."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite.graph import Graph, Value, lowers, parameter, scalar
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
    "Mul": "MUL",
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


@lowers(*_DIRECT)
def _direct(graph: Graph, *inputs: Value) -> Value:
    return graph.add(_DIRECT[graph.case.op], *inputs)


@lowers("Add", "Sub")
def _add(graph: Graph, a: Value, b: Value) -> Value:
    # The default would restrict int16 to scales that are powers of two.
    return graph.add(graph.case.op.upper(), a, b, pot_scale_int16=a.dtype != "int16")


def _zero(x: Value) -> int:
    return x.quant.zero_point[0] if x.quant else 0


def _require_nonzero(divisor: Value) -> None:
    stored = divisor.data
    if is_integer(divisor.dtype) and stored is not None and (stored == _zero(divisor)).any():
        raise NoLowering("TFLite refuses a whole tensor for one integer division by zero")


@lowers("Div")
def _div(graph: Graph, a: Value, b: Value) -> Value:
    _require_nonzero(b)
    return graph.add("DIV", a, b)


@lowers("Mod")
def _mod(graph: Graph, a: Value, b: Value, *, fmod: int = 0) -> Value:
    if fmod:
        raise NoLowering("TFLite's only remainder has the divisor's sign")
    _require_nonzero(b)
    return graph.add("FLOOR_MOD", a, b)


@lowers("Pow")
def _pow(graph: Graph, x: Value, y: Value) -> Value:
    if x.dtype != y.dtype and not graph.case.is_quantised:
        raise NoLowering("TFLite's POW takes one dtype for base and exponent")
    return graph.add("POW", x, y)


@lowers("Sqrt")
def _sqrt(graph: Graph, x: Value) -> Value:
    if x.quant and x.data is not None and (x.data < _zero(x)).any():
        raise NoLowering("TFLite's quantised SQRT refuses a whole tensor for one negative value")
    return graph.add("SQRT", x)


@lowers("Reciprocal")
def _reciprocal(graph: Graph, x: Value) -> Value:
    return graph.add("DIV", scalar(1, x), x)


@lowers("Atan")
def _atan(graph: Graph, x: Value) -> Value:
    ones = np.broadcast_to(scalar(1, x).known, x.shape)  # ATAN2 doesn't broadcast
    return graph.add("ATAN2", x, parameter(ones, dtype=x.dtype))


@lowers("IsNaN")
def _is_nan(graph: Graph, x: Value) -> Value:
    return graph.add("NOT_EQUAL", x, x)


@lowers("IsInf")
def _is_inf(graph: Graph, x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    if detect_negative and detect_positive:
        return graph.add("EQUAL", graph.add("ABS", x, like=x), scalar(np.inf, x))
    if not (detect_negative or detect_positive):
        raise NoLowering("the result is a constant")
    return graph.add("EQUAL", x, scalar(np.inf if detect_positive else -np.inf, x))


@lowers("BitwiseNot")
def _bitwise_not(graph: Graph, x: Value) -> Value:
    low, high = integer_range(x.dtype)
    return graph.add("BITWISE_XOR", x, scalar(-1 if low else high, x))


@lowers("BitShift")
def _bit_shift(graph: Graph, x: Value, y: Value, *, direction: str = "") -> Value:
    if direction != "RIGHT":
        raise NoLowering("TFLite shifts only to the right")
    if ((y.known < 0) | (y.known >= 8 * y.known.itemsize)).any():
        raise NoLowering("TFLite leaves a shift beyond the type's width to the implementation")
    return graph.add("RIGHT_SHIFT", x, y)


def _folded(graph: Graph, builtin: str, inputs: Sequence[Value]) -> Value:
    total = inputs[0]
    for each in inputs[1:]:
        total = graph.add(builtin, total, each, shape=np.broadcast_shapes(total.shape, each.shape))
    return total


@lowers("Max", "Min")
def _extreme(graph: Graph, *inputs: Value) -> Value:
    return _folded(graph, f"{graph.case.op.upper()}IMUM", inputs)


@lowers("Sum")
def _sum(graph: Graph, *inputs: Value) -> Value:
    if len(inputs) > 2:
        if len({each.shape for each in inputs}) == 1:
            return graph.add("ADD_N", *inputs)
        graph.require_moderate_inputs()
    return _folded(graph, "ADD", inputs)


@lowers("Mean")
def _mean(graph: Graph, *inputs: Value) -> Value:
    graph.require_moderate_inputs()
    return graph.add("DIV", _folded(graph, "ADD", inputs), scalar(len(inputs), inputs[0]))


@lowers("Clip")
def _clip(
    graph: Graph,
    x: Value,
    low: Value | None = None,
    high: Value | None = None,
    *,
    min: float | None = None,  # noqa: A002
    max: float | None = None,  # noqa: A002
) -> Value:
    low = low if min is None else parameter(min, dtype="float32" if x.quant else x.dtype)
    high = high if max is None else parameter(max, dtype="float32" if x.quant else x.dtype)
    if low and high and all(each.const and each.dtype == "float32" for each in (low, high)):
        bounds = low.known.item(), high.known.item()
        if bounds in _CLIPS:
            return graph.add(_CLIPS[bounds], x)
    for builtin, bound in (("MAXIMUM", low), ("MINIMUM", high)):
        if bound:
            x = graph.add(builtin, x, graph.reshape(bound, ()))
    return x


@lowers("LeakyRelu")
def _leaky_relu(graph: Graph, x: Value, *, alpha: float = 0.01) -> Value:
    return graph.add("LEAKY_RELU", x, alpha=alpha)


@lowers("Gelu")
def _gelu(graph: Graph, x: Value, *, approximate: str = "none") -> Value:
    return graph.add("GELU", x, approximate=approximate == "tanh")


def _where_above(graph: Graph, x: Value, threshold: float, then: Value, otherwise: Value) -> Value:
    above = graph.add("GREATER", x, scalar(threshold, x), like=Value("bool", x.shape))
    return graph.add("SELECT_V2", above, then, otherwise)


@lowers("Elu")
def _elu(graph: Graph, x: Value, *, alpha: float = 1.0) -> Value:
    unit = graph.add("ELU", x)
    if alpha == 1:
        return unit
    graph.require_moderate_inputs()
    return _where_above(graph, x, 0, x, graph.add("MUL", unit, scalar(alpha, x)))


@lowers("Selu")
def _selu(
    graph: Graph,
    x: Value,
    *,
    alpha: float = 1.67326319217681884765625,
    gamma: float = 1.05070102214813232421875,
) -> Value:
    graph.require_moderate_inputs()
    below = graph.add("MUL", graph.add("ELU", x), scalar(alpha, x))
    return graph.add("MUL", _where_above(graph, x, 0, x, below), scalar(gamma, x))


@lowers("ThresholdedRelu")
def _thresholded_relu(graph: Graph, x: Value, *, alpha: float = 1.0) -> Value:
    return _where_above(graph, x, alpha, x, scalar(0, x))


@lowers("HardSigmoid")
def _hard_sigmoid(graph: Graph, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    graph.require_moderate_inputs()
    line = graph.add("ADD", graph.add("MUL", x, scalar(alpha, x)), scalar(beta, x))
    return graph.add("MINIMUM", graph.add("RELU", line), scalar(1, x))


@lowers("Softsign")
def _softsign(graph: Graph, x: Value) -> Value:
    graph.require_moderate_inputs()
    return graph.add("DIV", x, graph.add("ADD", graph.add("ABS", x), scalar(1, x)))


@lowers("Swish")
def _swish(graph: Graph, x: Value, *, alpha: float = 1.0) -> Value:
    graph.require_moderate_inputs()
    scaled = x if alpha == 1 else graph.add("MUL", x, scalar(alpha, x))
    return graph.add("MUL", x, graph.add("LOGISTIC", scaled))
