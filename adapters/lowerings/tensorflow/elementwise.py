"""Arithmetic, logic and comparison, with broadcasting."""

from functools import partial, reduce

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.model.dtypes import is_integer

_NAMESAKES = (
    "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseAnd BitwiseOr BitwiseXor Ceil Cos Cosh Equal Erf "
    "Exp Expm1 Floor Greater Identity Less Log Log1p Mul Neg Reciprocal Relu Round Sigmoid Sign "
    "Sin Sinh Softplus Softsign Sqrt Sub Tan Tanh"
)
_DIRECT = {name: name for name in _NAMESAKES.split()} | {
    "Add": "AddV2",
    "And": "LogicalAnd",
    "BitwiseNot": "Invert",
    "Det": "MatrixDeterminant",
    "GreaterOrEqual": "GreaterEqual",
    "IsNaN": "IsNan",
    "LessOrEqual": "LessEqual",
    "Not": "LogicalNot",
    "Or": "LogicalOr",
    "StringConcat": "Add",
    "Where": "SelectV2",
    "Xor": "NotEqual",
}
_PASS_FAULTS = {"Add", "Det", "Mul", "Sub"}


@rule(*_DIRECT.keys() - _PASS_FAULTS)
@rule(*_PASS_FAULTS, passes_faults=True)
def direct(node: Node, *inputs: Value) -> Value:
    return tf.op(_DIRECT[node.op], *inputs, gives=node.result.dtype)


def _need_nonzero(divisor: Value) -> None:
    is_safe = not is_integer(divisor.dtype) or divisor.values.all()
    need(is_safe, "TensorFlow refuses a whole tensor for one integer division by zero")


@rule("Div", passes_faults=True)
def div(node: Node, a: Value, b: Value) -> Value:
    _need_nonzero(b)
    return tf.op("TruncateDiv" if is_integer(a.dtype) else "RealDiv", a, b)


@rule("Mod")
def mod(node: Node, a: Value, b: Value) -> Value:
    _need_nonzero(b)
    return tf.op("TruncateMod" if node["fmod"] else "FloorMod", a, b)


@rule("Pow")
def power(node: Node, x: Value, y: Value) -> Value:
    need(x.dtype == y.dtype, "TensorFlow's Pow takes one dtype for base and exponent")
    is_safe = y.is_float or (y.values >= 0).all()
    need(is_safe, "TensorFlow refuses a whole tensor for one negative integer power")
    return tf.op("Pow", x, y)


@rule("IsInf")
def is_inf(node: Node, x: Value) -> Value:
    negative, positive = node["detect_negative"], node["detect_positive"]
    need(negative or positive, "the result is a constant")
    if negative and positive:
        return tf.op("IsInf", x, gives="bool")
    has_sign = tf.bridge("Greater" if positive else "Less", x, 0, gives="bool")
    return tf.bridge("LogicalAnd", tf.op("IsInf", x, gives="bool"), has_sign)


@rule("RegexFullMatch")
def regex_full_match(node: Node, x: Value) -> Value:
    return tf.op("RegexFullMatch", x, constant(node["pattern"] or "", "string"), gives="bool")


@rule("BitShift")
def bit_shift(node: Node, x: Value, y: Value) -> Value:
    if node.opset >= 28:  # until then, so does ONNX
        fits = ((y.values >= 0) & (y.values < 8 * y.values.itemsize)).all()
        need(fits, "TensorFlow leaves a shift beyond the type's width to the implementation")
    return tf.op(f"{node['direction'].capitalize()}Shift", x, y)


@rule("Max", "Min")
def extreme(node: Node, *inputs: Value) -> Value:
    return reduce(partial(tf.op, f"{node.op}imum"), inputs)


@rule("Sum")
def total(node: Node, *inputs: Value) -> Value:
    if len({each.shape for each in inputs}) == 1:
        return tf.op("AddN", list(inputs))
    return reduce(partial(tf.op, "AddV2"), inputs)


@rule("Mean")
def mean(node: Node, *inputs: Value) -> Value:
    return tf.op("RealDiv", total(node, *inputs), len(inputs))


@rule("Clip")
def clip(node: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    # Where the limits cross, ONNX gives the upper one and ClipByValue the lower.
    if low and high and np.all(low.values <= high.values):
        return tf.op("ClipByValue", x, tf.reshape(low, ()), tf.reshape(high, ()))
    for op, limit in (("Maximum", low), ("Minimum", high)):
        if limit:
            x = tf.op(op, x, tf.reshape(limit, ()))
    return x
