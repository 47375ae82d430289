"""Comparisons, and tests for special values."""

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need, producer
from opconform.adapters.lowerings.tflite.allowed_operands import reads_as_quantised
from opconform.adapters.lowerings.tflite.calls import apply, call, rule, scalar
from opconform.adapters.lowerings.tflite.conversions import in_int32, with_quant
from opconform.model.case import Quant

_BUILTINS = {
    "Equal": "EQUAL",
    "Greater": "GREATER",
    "GreaterOrEqual": "GREATER_EQUAL",
    "Less": "LESS",
    "LessOrEqual": "LESS_EQUAL",
}
# Any one scale keeps the integers' order, and the kernel rescales by this one exactly.
_SHARED_SCALE = Quant((0.5,), (0,))


@rule(*_BUILTINS)
def compare(node: Node, a: Value, b: Value) -> Value:
    builtin = _BUILTINS[node.op]
    if not reads_as_quantised(builtin, a):
        return apply(node, builtin, a, b)
    if a.dtype == "int16" or producer(a) or producer(b):
        return in_int32(node, builtin, a, b)
    return apply(node, builtin, with_quant(a, _SHARED_SCALE), with_quant(b, _SHARED_SCALE))


@rule("IsNaN")
def is_nan(node: Node, x: Value) -> Value:
    return apply(node, "NOT_EQUAL", x, x)


@rule("IsInf")
def is_inf(node: Node, x: Value) -> Value:
    negative, positive = node["detect_negative"], node["detect_positive"]
    need(negative or positive, "the result is a constant")
    compared = call("ABS", x, gives=x) if negative and positive else x
    return apply(node, "EQUAL", compared, scalar(np.inf if positive else -np.inf, x))
