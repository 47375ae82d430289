"""Operators that work on each element, with broadcasting."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tflite import stablehlo
from opconform.adapters.lowerings.tflite.allowed_operands import reads_as_quantised
from opconform.adapters.lowerings.tflite.calls import (
    apply,
    call,
    has_opposites,
    need_moderate,
    rule,
    scalar,
)
from opconform.adapters.lowerings.tflite.conversions import in_int32
from opconform.adapters.lowerings.tflite.layout import reshape
from opconform.model.dtypes import is_integer

_DIRECT = {
    "Abs": "ABS",
    "And": "LOGICAL_AND",
    "Ceil": "CEIL",
    "Cos": "COS",
    "Exp": "EXP",
    "Floor": "FLOOR",
    "HardSwish": "HARD_SWISH",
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


def _combined(node: Node, builtin: str, a: Value, b: Value, **options: Any) -> Value:
    """By ADD, MUL, MAXIMUM or MINIMUM."""
    if node.is_invalid:
        return apply(node, builtin, a, b, **options)
    if counterpart := stablehlo.counterpart(builtin, a):
        return stablehlo.pairwise(counterpart, a, b)
    return apply(node, builtin, a, b, shape=np.broadcast_shapes(a.shape, b.shape), **options)


# The default of `pot_scale_int16` would restrict int16 to scales that are powers of two.
@rule("Add", passes_faults=True)
def add(node: Node, a: Value, b: Value) -> Value:
    return _combined(node, "ADD", a, b, pot_scale_int16=a.dtype != "int16")


@rule("Sub", passes_faults=True)
def subtract(node: Node, a: Value, b: Value) -> Value:
    if reads_as_quantised("SUB", a) and not node.is_invalid:
        return in_int32(node, "SUB", a, b)
    return apply(node, "SUB", a, b, pot_scale_int16=a.dtype != "int16")


@rule("Mul", passes_faults=True)
def mul(node: Node, a: Value, b: Value) -> Value:
    return _combined(node, "MUL", a, b)


def _zero(x: Value) -> int:
    return x.quant.zero_point[0] if x.quant else 0


def _nonzero(divisor: Value) -> Value:
    has_zero = is_integer(divisor.dtype) and (divisor.values == _zero(divisor)).any()
    need(not has_zero, "TFLite refuses a whole tensor for one integer division by zero")
    return divisor


@rule("Div", passes_faults=True)
def div(node: Node, a: Value, b: Value) -> Value:
    if reads_as_quantised("DIV", a) and not node.is_invalid:
        return in_int32(node, "DIV", a, _nonzero(b))
    return apply(node, "DIV", a, _nonzero(b))


@rule("Mod")
def mod(node: Node, a: Value, b: Value) -> Value:
    divisor = _nonzero(b)
    if node["fmod"] and not a.dtype.startswith("uint"):
        divisor = _with_sign_of(node, a, divisor)
    return apply(node, "FLOOR_MOD", a, divisor)


def _with_sign_of(node: Node, a: Value, b: Value) -> Value:
    """TFLite's only remainder has the divisor's sign."""
    need(has_opposites(b), "TFLite's remainder has the divisor's sign, which can't be changed here")
    signs = (call("LESS", x, scalar(0, x), gives=Value("bool", x.shape)) for x in (a, b))
    differ = call("NOT_EQUAL", *signs, gives=Value("bool", node.result.shape))
    return apply(node, "SELECT_V2", differ, call("NEG", b, gives=b), b)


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


def _folded(node: Node, builtin: str, inputs: Sequence[Value]) -> Value:
    need(len(inputs) > 1, "no TFLite operator would run")
    return reduce(partial(_combined, node, builtin), inputs)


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
            x = _combined(node, builtin, x, reshape(bound, ()))
    return x
