"""Arithmetic, logic and comparison, with broadcasting."""

from functools import partial, reduce

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, constant, lowers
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


@lowers(*_DIRECT)
def _direct(tf: Calls, *inputs: Value) -> Value:
    return tf.op(_DIRECT[tf.case.op], *inputs, gives=tf.result.dtype)


def _require_nonzero(divisor: Value) -> None:
    if is_integer(divisor.dtype) and not divisor.known.all():
        raise NoLowering("TensorFlow refuses a whole tensor for one integer division by zero")


@lowers("Div")
def _div(tf: Calls, a: Value, b: Value) -> Value:
    _require_nonzero(b)
    return tf.op("TruncateDiv" if is_integer(a.dtype) else "RealDiv", a, b)


@lowers("Mod")
def _mod(tf: Calls, a: Value, b: Value, *, fmod: int = 0) -> Value:
    _require_nonzero(b)
    return tf.op("TruncateMod" if fmod else "FloorMod", a, b)


@lowers("Pow")
def _pow(tf: Calls, x: Value, y: Value) -> Value:
    if x.dtype != y.dtype:
        raise NoLowering("TensorFlow's Pow takes one dtype for base and exponent")
    if is_integer(y.dtype) and (y.known < 0).any():
        raise NoLowering("TensorFlow refuses a whole tensor for one negative integer power")
    return tf.op("Pow", x, y)


@lowers("IsInf")
def _is_inf(tf: Calls, x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    if detect_negative and detect_positive:
        return tf.op("IsInf", x, gives="bool")
    if not (detect_negative or detect_positive):
        raise NoLowering("the result is a constant")
    has_sign = tf.bridge("Greater" if detect_positive else "Less", x, 0, gives="bool")
    return tf.bridge("LogicalAnd", tf.op("IsInf", x, gives="bool"), has_sign)


@lowers("RegexFullMatch")
def _regex_full_match(tf: Calls, x: Value, *, pattern: str = "") -> Value:
    return tf.op("RegexFullMatch", x, constant(pattern, "string"), gives="bool")


@lowers("BitShift")
def _bit_shift(tf: Calls, x: Value, y: Value, *, direction: str = "") -> Value:
    amounts = y.known
    if tf.case.opset >= 28 and ((amounts < 0) | (amounts >= 8 * amounts.itemsize)).any():
        raise NoLowering("TensorFlow leaves a shift beyond the type's width to the implementation")
    return tf.op(f"{direction.capitalize()}Shift", x, y)


@lowers("Max", "Min")
def _extreme(tf: Calls, *inputs: Value) -> Value:
    return reduce(partial(tf.op, f"{tf.case.op}imum"), inputs)


@lowers("Sum")
def _sum(tf: Calls, *inputs: Value) -> Value:
    if len({each.shape for each in inputs}) == 1:
        return tf.op("AddN", list(inputs))
    return reduce(partial(tf.op, "AddV2"), inputs)


@lowers("Mean")
def _mean(tf: Calls, *inputs: Value) -> Value:
    return tf.op("RealDiv", _sum(tf, *inputs), len(inputs))


@lowers("Clip")
def _clip(
    tf: Calls,
    x: Value,
    low: Value | None = None,
    high: Value | None = None,
    *,
    min: float | None = None,  # noqa: A002
    max: float | None = None,  # noqa: A002
) -> Value:
    low = low if min is None else constant(min, x.dtype)
    high = high if max is None else constant(max, x.dtype)
    # Where the limits cross, ONNX gives the upper one and ClipByValue the lower.
    if low and high and np.all(low.known <= high.known):
        return tf.op("ClipByValue", x, tf.reshape(low, ()), tf.reshape(high, ()))
    for op, limit in (("Maximum", low), ("Minimum", high)):
        if limit:
            x = tf.op(op, x, tf.reshape(limit, ()))
    return x
