"""The activation functions that take attributes, or that ATen spells differently."""

import numpy as np

from opconform.adapters.lowerings.aten.calls import call, like, rule, several
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import HALVES

_WITH_ALPHA = {"LeakyRelu": "leaky_relu", "Elu": "elu", "Celu": "celu"}
_SIXTH = float(np.float32(1 / 6))  # as an attribute holds it


@rule(*_WITH_ALPHA)
def with_alpha(node: Node, x: Value) -> Value:
    return like(x, _WITH_ALPHA[node.op], node["alpha"])


@rule("Selu")
def selu(node: Node, x: Value) -> Value:
    return like(x, "elu", node["alpha"], node["gamma"])


@rule("Gelu")
def gelu(node: Node, x: Value) -> Value:
    return like(x, "gelu", approximate=node["approximate"])


@rule("GeGLU")
def geglu(node: Node, a: Value, b: Value) -> Value:
    need(a.dtype not in HALVES, "the definition computes 16-bit floats in float32")
    return like(gelu(node, a), "mul.Tensor", b)


@rule("HardSigmoid")
def hard_sigmoid(node: Node, x: Value) -> Value:
    if (node["alpha"], node["beta"]) == (_SIXTH, 0.5) and x.dtype != "float64":
        return like(x, "hardsigmoid")
    line = like(like(x, "mul.Scalar", node["alpha"]), "add.Scalar", node["beta"])
    return like(line, "clamp", 0.0, 1.0)


@rule("Softplus")
def softplus(node: Node, x: Value) -> Value:
    """ATen's is the identity above a threshold. Its default, 20, is too low for float64."""
    return like(x, "softplus", 1, 40 if x.dtype == "float64" else 20)


@rule("Softsign")
def softsign(node: Node, x: Value) -> Value:
    return like(x, "div.Tensor", like(like(x, "abs"), "add.Scalar", 1.0))


@rule("Swish")
def swish(node: Node, x: Value) -> Value:
    if node["alpha"] == 1:
        return like(x, "silu")
    return like(x, "mul.Tensor", like(like(x, "mul.Scalar", node["alpha"]), "sigmoid"))


@rule("SwiGLU")
def swiglu(node: Node, a: Value, b: Value) -> Value:
    return like(swish(node, a), "mul.Tensor", b)


def _zero_for_nan(x: Value, y: Value) -> Value:
    """ATen's activations pass NaN on, where ONNX's comparisons are false and so give 0."""
    if not (x.is_float and np.isnan(x.values).any()):
        return y
    is_nan = call("bool", x.shape, "isnan", x)
    return call(y.dtype, y.shape, "where.self", is_nan, like(y, "full_like", 0), y)


@rule("ThresholdedRelu")
def thresholded_relu(node: Node, x: Value) -> Value:
    return _zero_for_nan(x, like(x, "threshold", node["alpha"], 0))


@rule("Shrink")
def shrink(node: Node, x: Value) -> Value:
    bias, lambd = node["bias"], node["lambd"]
    need(bias in (0, lambd) and lambd >= 0, "ATen shrinks by nothing, or by lambd")
    return _zero_for_nan(x, like(x, "softshrink" if bias else "hardshrink", lambd))


@rule("Dropout", ignoring=["seed"])
def dropout(
    node: Node, x: Value, ratio: Value | None = None, training: Value | None = None
) -> list[Value]:
    share = ratio.item if ratio else node.attrs.get("ratio", 0.5)
    trains = bool(training and training.item)
    need(not (trains and share), "ATen draws other random numbers")
    mask = node.outputs[1] if node.wants(1) else None
    need(not mask or mask.dtype == "bool", "ATen's mask is boolean")
    return several([x, Value("bool", x.shape)], "native_dropout", x, share, trains)
