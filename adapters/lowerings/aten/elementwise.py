"""Arithmetic, comparisons, logic and casts."""

from functools import reduce
from math import inf, nan

import numpy as np

from opconform.adapters.lowerings.aten.calls import DType, call, cast, final, like, rule
from opconform.adapters.lowerings.aten.layout import view
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import float_info, is_integer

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
    "PRelu": "_prelu_kernel",
}
_FOLDED = {"Max": "maximum", "Min": "minimum", "Sum": "add.Tensor", "Mean": "add.Tensor"}


@rule(*_DIRECT)
def direct(node: Node, *inputs: Value) -> Value:
    return final(node, _DIRECT[node.op], *inputs)


@rule(*_FOLDED)
def folded(node: Node, *inputs: Value) -> Value:
    y = reduce(lambda a, b: like(a, _FOLDED[node.op], b), inputs)
    return like(y, "div.Scalar", len(inputs)) if node.op == "Mean" else y


@rule("Erf")
def erf(node: Node, x: Value) -> Value:
    need(x.is_float, "ATen's erf promotes integers to float")
    return like(x, "erf")


@rule("Div")
def div(node: Node, a: Value, b: Value) -> Value:
    if a.is_float:
        return like(a, "div.Tensor", b)
    need(b.values.all(), "ATen refuses an integer division by zero, which ONNX leaves open")
    return like(a, "div.Tensor_mode", b, rounding_mode="trunc")


@rule("Mod")
def mod(node: Node, a: Value, b: Value) -> Value:
    need(a.is_float or b.values.all(), "ATen refuses a divisor of zero, which ONNX leaves open")
    return like(a, "fmod.Tensor" if node["fmod"] else "remainder.Tensor", b)


@rule("Pow")
def power(node: Node, x: Value, y: Value) -> Value:
    keeps_dtype = x.dtype == y.dtype or (x.is_float and is_integer(y.dtype))
    need(keeps_dtype, "ATen promotes the base and the exponent to one dtype")
    return like(x, "pow.Tensor_Tensor", y)


@rule("BitShift")
def bit_shift(node: Node, x: Value, y: Value) -> Value:
    return like(x, f"bitwise_{node['direction'].lower()}_shift.Tensor", y)


@rule("IsInf")
def is_inf(node: Node, x: Value) -> Value:
    negative, positive = node["detect_negative"], node["detect_positive"]
    need(negative or positive, "no ATen operator detects nothing")
    if negative and positive:
        return final(node, "isinf", x)
    need(not x.dtype.startswith("float8"), "not every float8 type can hold the infinity")
    return final(node, "eq.Scalar", x, inf if positive else -inf)


@rule("Clip")
def clip(node: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    if not (low or high):
        return x
    if all(limit.const for limit in (low, high) if limit):
        return like(x, "clamp", low and low.item, high and high.item)
    return like(x, "clamp.Tensor", *(limit and view(limit, ()) for limit in (low, high)))


@rule("Cast", "CastLike", ignoring=["round_mode", "saturate"])  # declined where they matter
def convert(node: Node, x: Value, _like: Value | None = None) -> Value:
    dtype = node.result.dtype
    y = cast(x, dtype)
    need(dtype != "float8_e8m0fnu", "ATen has no rounding modes for float8_e8m0fnu")
    if not dtype.startswith("float8"):
        return y
    with np.errstate(invalid="ignore"):
        overflows = np.abs(x.values.astype(np.float64)) > float(float_info(dtype).max)
    if not overflows.any():
        return y
    need(not node.attrs.get("saturate", 1), "ATen's float8 casts have no choice of saturation")
    if dtype != "float8_e4m3fn":
        return y
    # This cast alone saturates in some releases, so what would round past 448 is made NaN first.
    x = x if x.dtype in ("float16", "bfloat16", "float32", "float64") else cast(x, "float32")
    is_past = call("bool", x.shape, "gt.Scalar", like(x, "abs"), 464.0)
    return cast(like(x, "masked_fill.Scalar", is_past, nan), dtype)


@rule("BitCast")
def bit_cast(node: Node, x: Value) -> Value:
    return final(node, "view_copy.dtype", x, DType(node.result.dtype))
