"""Arithmetic, comparisons, logic and casts."""

from functools import partial, reduce
from math import inf

import numpy as np

from opconform.adapters.lowerings.aten.graph import DType, Graph, Rules, Value, need
from opconform.model.dtypes import float_info, is_integer

RULES = Rules()

_SAME_NAME = (
    *("Abs", "Neg", "Sign", "Ceil", "Floor", "Round", "Reciprocal", "Sqrt"),
    *("Exp", "Expm1", "Log", "Log1p", "IsNaN"),
    *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"),
    *("Relu", "Sigmoid", "Tanh", "Mish", "HardSwish"),
)
_DIRECT = {
    **{op: op.lower() for op in _SAME_NAME},
    "Add": "add.Tensor",
    "Sub": "sub.Tensor",
    "Mul": "mul.Tensor",
    "Equal": "eq.Tensor",
    "Less": "lt.Tensor",
    "LessOrEqual": "le.Tensor",
    "Greater": "gt.Tensor",
    "GreaterOrEqual": "ge.Tensor",
    "Not": "logical_not",
    "And": "logical_and",
    "Or": "logical_or",
    "Xor": "logical_xor",
    "BitwiseNot": "bitwise_not",
    "BitwiseAnd": "bitwise_and.Tensor",
    "BitwiseOr": "bitwise_or.Tensor",
    "BitwiseXor": "bitwise_xor.Tensor",
    "Where": "where.self",
    "Identity": "clone",
}
_FOLDED = {"Max": "maximum", "Min": "minimum", "Sum": "add.Tensor"}


@RULES.of(*_DIRECT)
def direct(graph: Graph, *inputs: Value) -> Value:
    return graph.final(_DIRECT[graph.case.op], *inputs)


def _folded(op: str, graph: Graph, *inputs: Value) -> Value:
    return reduce(lambda a, b: graph.like(a, op, b), inputs)


RULES.update({op: partial(_folded, name) for op, name in _FOLDED.items()})


@RULES.of("Mean")
def mean(graph: Graph, *inputs: Value) -> Value:
    return graph.final("div.Scalar", _folded("add.Tensor", graph, *inputs), len(inputs))


@RULES.of("Erf")
def erf(graph: Graph, x: Value) -> Value:
    need(x.is_float, "ATen's erf promotes integers to float")
    return graph.final("erf", x)


@RULES.of("Div")
def div(graph: Graph, a: Value, b: Value) -> Value:
    if a.is_float:
        return graph.final("div.Tensor", a, b)
    need(b.values.all(), "ATen refuses an integer division by zero, which ONNX leaves open")
    return graph.final("div.Tensor_mode", a, b, rounding_mode="trunc")


@RULES.of("Mod")
def mod(graph: Graph, a: Value, b: Value, *, fmod: int = 0) -> Value:
    need(a.is_float or b.values.all(), "ATen refuses a divisor of zero, which ONNX leaves open")
    return graph.final("fmod.Tensor" if fmod else "remainder.Tensor", a, b)


@RULES.of("Pow")
def power(graph: Graph, x: Value, y: Value) -> Value:
    keeps_dtype = x.dtype == y.dtype or (x.is_float and is_integer(y.dtype))
    need(keeps_dtype, "ATen promotes the base and the exponent to one dtype")
    return graph.final("pow.Tensor_Tensor", x, y)


@RULES.of("BitShift")
def bit_shift(graph: Graph, x: Value, y: Value, *, direction: str) -> Value:
    return graph.final(f"bitwise_{direction.lower()}_shift.Tensor", x, y)


@RULES.of("IsInf")
def is_inf(graph: Graph, x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    need(detect_negative or detect_positive, "no ATen operator detects nothing")
    if detect_negative and detect_positive:
        return graph.final("isinf", x)
    need(not x.dtype.startswith("float8"), "not every float8 type can hold the infinity")
    return graph.final("eq.Scalar", x, inf if detect_positive else -inf)


@RULES.of("Clip")
def clip(
    graph: Graph, x: Value, low: Value | None = None, high: Value | None = None, **limits: float
) -> Value:
    """Before opset 11 the limits are the attributes `min` and `max`."""
    if limits:
        return graph.final("clamp", x, limits.get("min"), limits.get("max"))
    if not (low or high):
        return x
    if all(each.const for each in (low, high) if each):
        return graph.final("clamp", x, low and low.item(), high and high.item())
    return graph.final("clamp.Tensor", x, *(each and graph.view(each, ()) for each in (low, high)))


@RULES.of("Cast", "CastLike")
def cast(graph: Graph, x: Value, _like: Value | None = None, **_attributes: object) -> Value:
    target = graph.output.dtype
    need(target != "float8_e8m0fnu", "ATen has no rounding modes for float8_e8m0fnu")
    if target.startswith("float8"):
        with np.errstate(invalid="ignore"):
            overflows = np.abs(x.values.astype(np.float64)) > float(float_info(target).max)
        need(not overflows.any(), "ATen's float8 casts have no choice of saturation")
    return graph.final("_to_copy", x, dtype=DType(target))


@RULES.of("BitCast")
def bit_cast(graph: Graph, x: Value, *, to: int) -> Value:
    return graph.final("view_copy.dtype", x, DType(graph.output.dtype))
