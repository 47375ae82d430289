"""Activations that take attributes, or that TensorFlow has no op for."""

import math

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, lowers
from opconform.model.dtypes import is_integer

_SELU_ALPHA, _SELU_GAMMA = 1.67326319217681884765625, 1.05070102214813232421875
# ONNX's defaults are float32, whatever the tensor's dtype.
_A_HUNDREDTH, _A_FIFTH = float(np.float32(0.01)), float(np.float32(0.2))


def _above(tf: Calls, x: Value, threshold: float) -> Value:
    return tf.op("Greater", x, threshold, gives="bool")


def _below(tf: Calls, x: Value, threshold: float) -> Value:
    return tf.op("Less", x, threshold, gives="bool")


@lowers("LeakyRelu")
def _leaky_relu(tf: Calls, x: Value, *, alpha: float = _A_HUNDREDTH) -> Value:
    return tf.op("LeakyRelu", x, alpha=alpha)


@lowers("PRelu")
def _prelu(tf: Calls, x: Value, slope: Value) -> Value:
    return tf.select(_below(tf, x, 0), tf.op("Mul", x, slope), x)


@lowers("Elu")
def _elu(tf: Calls, x: Value, *, alpha: float = 1.0) -> Value:
    unit = tf.op("Elu", x)
    return unit if alpha == 1 else tf.select(_above(tf, x, 0), x, tf.op("Mul", unit, alpha))


@lowers("Selu")
def _selu(tf: Calls, x: Value, *, alpha: float = _SELU_ALPHA, gamma: float = _SELU_GAMMA) -> Value:
    # In float64, TensorFlow's constants have more digits than ONNX's.
    if (alpha, gamma) == (_SELU_ALPHA, _SELU_GAMMA) and x.dtype != "float64":
        return tf.op("Selu", x)
    return tf.op("Mul", _elu(tf, x, alpha=alpha), gamma)


@lowers("Celu")
def _celu(tf: Calls, x: Value, *, alpha: float = 1.0) -> Value:
    if alpha == 1:
        return tf.op("Elu", x)
    curve = tf.op("Mul", tf.op("Expm1", tf.op("RealDiv", x, alpha)), alpha)
    return tf.select(_above(tf, x, 0), x, curve)


@lowers("ThresholdedRelu")
def _thresholded_relu(tf: Calls, x: Value, *, alpha: float = 1.0) -> Value:
    return tf.select(_above(tf, x, alpha), x, 0)


@lowers("Shrink")
def _shrink(tf: Calls, x: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    if is_integer(x.dtype) and (bias % 1 or lambd < 0 or x.dtype.startswith("u")):
        raise NoLowering("TensorFlow's ops would need these attributes in the tensor's dtype")
    upper = tf.select(_above(tf, x, lambd), tf.op("Sub", x, bias), 0)
    return tf.select(_below(tf, x, -lambd), tf.op("AddV2", x, bias), upper)


@lowers("HardSigmoid")
def _hard_sigmoid(tf: Calls, x: Value, *, alpha: float = _A_FIFTH, beta: float = 0.5) -> Value:
    return tf.op("ClipByValue", tf.op("AddV2", tf.op("Mul", x, alpha), beta), 0, 1)


@lowers("HardSwish")
def _hard_swish(tf: Calls, x: Value) -> Value:
    return tf.op("Mul", x, _hard_sigmoid(tf, x, alpha=1 / 6))


@lowers("Mish")
def _mish(tf: Calls, x: Value) -> Value:
    return tf.op("Mul", x, tf.op("Tanh", tf.op("Softplus", x)))


@lowers("Swish")
def _swish(tf: Calls, x: Value, *, alpha: float = 1.0) -> Value:
    return tf.op("Mul", x, tf.op("Sigmoid", x if alpha == 1 else tf.op("Mul", x, alpha)))


@lowers("Gelu")
def _gelu(tf: Calls, x: Value, *, approximate: str = "none") -> Value:
    if approximate == "tanh":
        cube = tf.op("Mul", tf.op("Square", x), x)
        cubic = tf.op("AddV2", x, tf.op("Mul", cube, 0.044715))
        curve = tf.op("AddV2", tf.op("Tanh", tf.op("Mul", cubic, math.sqrt(2 / math.pi))), 1)
    else:  # as in tf.nn.gelu, which so avoids the faults of Erf
        curve = tf.op("Erfc", tf.op("RealDiv", x, -math.sqrt(2)))
    return tf.op("Mul", x, tf.op("Mul", curve, 0.5))


@lowers("SwiGLU")
def _swiglu(tf: Calls, a: Value, b: Value, *, alpha: float = 1.0) -> Value:
    return tf.op("Mul", _swish(tf, a, alpha=alpha), b)


@lowers("GeGLU")
def _geglu(tf: Calls, a: Value, b: Value, *, approximate: str = "none") -> Value:
    gate = _gelu(tf, tf.widened(a), approximate=approximate)
    return tf.cast(tf.op("Mul", gate, tf.widened(b)), a.dtype)
