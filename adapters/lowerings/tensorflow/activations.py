"""Activations that take attributes, or that TensorFlow has no op for."""

import math

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import rule

# The alpha and gamma that TensorFlow's Selu has built in, rounded to float32.
_SELU_CONSTANTS = 1.67326319217681884765625, 1.05070102214813232421875


def _above(x: Value, threshold: float) -> Value:
    return tf.op("Greater", x, threshold, gives="bool")


def _below(x: Value, threshold: float) -> Value:
    return tf.op("Less", x, threshold, gives="bool")


@rule("LeakyRelu")
def leaky_relu(node: Node, x: Value) -> Value:
    return tf.op("LeakyRelu", x, alpha=node["alpha"])


@rule("PRelu")
def prelu(node: Node, x: Value, slope: Value) -> Value:
    return tf.select(_below(x, 0), tf.op("Mul", x, slope), x)


@rule("Elu")
def elu(node: Node, x: Value) -> Value:
    unit, alpha = tf.op("Elu", x), node["alpha"]
    return unit if alpha == 1 else tf.select(_above(x, 0), x, tf.op("Mul", unit, alpha))


@rule("Selu")
def selu(node: Node, x: Value) -> Value:
    # In float64, TensorFlow's constants have more digits than ONNX's.
    if (node["alpha"], node["gamma"]) == _SELU_CONSTANTS and x.dtype != "float64":
        return tf.op("Selu", x)
    return tf.op("Mul", elu(node, x), node["gamma"])


@rule("Celu")
def celu(node: Node, x: Value) -> Value:
    if (alpha := node["alpha"]) == 1:
        return tf.op("Elu", x)
    curve = tf.op("Mul", tf.op("Expm1", tf.op("RealDiv", x, alpha)), alpha)
    return tf.select(_above(x, 0), x, curve)


@rule("ThresholdedRelu")
def thresholded_relu(node: Node, x: Value) -> Value:
    return tf.select(_above(x, node["alpha"]), x, 0)


@rule("Shrink")
def shrink(node: Node, x: Value) -> Value:
    bias, lambd = node["bias"], node["lambd"]
    fits = x.is_float or (x.dtype.startswith("int") and bias % 1 == 0 and lambd >= 0)
    need(fits, "TensorFlow's ops would need these attributes in the tensor's dtype")
    upper = tf.select(_above(x, lambd), tf.op("Sub", x, bias), 0)
    return tf.select(_below(x, -lambd), tf.op("AddV2", x, bias), upper)


def _clipped_line(x: Value, slope: float, offset: float) -> Value:
    return tf.op("ClipByValue", tf.op("AddV2", tf.op("Mul", x, slope), offset), 0, 1)


@rule("HardSigmoid")
def hard_sigmoid(node: Node, x: Value) -> Value:
    return _clipped_line(x, node["alpha"], node["beta"])


@rule("HardSwish")
def hard_swish(node: Node, x: Value) -> Value:
    return tf.op("Mul", x, _clipped_line(x, 1 / 6, 0.5))


@rule("Mish")
def mish(node: Node, x: Value) -> Value:
    return tf.op("Mul", x, tf.op("Tanh", tf.op("Softplus", x)))


@rule("Swish")
def swish(node: Node, x: Value) -> Value:
    scaled = x if node["alpha"] == 1 else tf.op("Mul", x, node["alpha"])
    return tf.op("Mul", x, tf.op("Sigmoid", scaled))


@rule("Gelu")
def gelu(node: Node, x: Value) -> Value:
    if node["approximate"] == "tanh":
        cube = tf.op("Mul", tf.op("Square", x), x)
        cubic = tf.op("AddV2", x, tf.op("Mul", cube, 0.044715))
        curve = tf.op("AddV2", tf.op("Tanh", tf.op("Mul", cubic, math.sqrt(2 / math.pi))), 1)
    else:  # as in tf.nn.gelu, which so avoids the faults of Erf
        curve = tf.op("Erfc", tf.op("RealDiv", x, -math.sqrt(2)))
    return tf.op("Mul", x, tf.op("Mul", curve, 0.5))


@rule("SwiGLU")
def swiglu(node: Node, a: Value, b: Value) -> Value:
    return tf.op("Mul", swish(node, a), b)


@rule("GeGLU")
def geglu(node: Node, a: Value, b: Value) -> Value:
    return tf.cast(tf.op("Mul", gelu(node, tf.widened(a)), tf.widened(b)), a.dtype)
