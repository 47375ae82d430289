"""Activations that have a parameter, or that TFLite lacks."""

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tflite.calls import apply, call, need_moderate, rule, scalar


@rule("LeakyRelu")
def leaky_relu(node: Node, x: Value) -> Value:
    return apply(node, "LEAKY_RELU", x, alpha=node["alpha"])


@rule("Gelu")
def gelu(node: Node, x: Value) -> Value:
    return apply(node, "GELU", x, approximate=node["approximate"] == "tanh")


def _times(node: Node, x: Value, attribute: str) -> Value:
    return apply(node, "MUL", x, scalar(node[attribute], x))


def _kept_above(node: Node, x: Value, threshold: float, otherwise: Value) -> Value:
    above = call("GREATER", x, scalar(threshold, x), gives=Value("bool", x.shape))
    return apply(node, "SELECT_V2", above, x, otherwise)


@rule("Elu", "Selu")
def elu(node: Node, x: Value) -> Value:
    unit = apply(node, "ELU", x)
    if node.op == "Elu" and node["alpha"] == 1:
        return unit
    need_moderate(node)
    y = _kept_above(node, x, 0, _times(node, unit, "alpha"))
    return y if node.op == "Elu" else _times(node, y, "gamma")


@rule("Celu")
def celu(node: Node, x: Value) -> Value:
    need(node["alpha"] == 1, "TFLite's ELU has no alpha")
    return apply(node, "ELU", x)


@rule("ThresholdedRelu")
def thresholded_relu(node: Node, x: Value) -> Value:
    return _kept_above(node, x, node["alpha"], scalar(0, x))


@rule("HardSigmoid")
def hard_sigmoid(node: Node, x: Value) -> Value:
    need_moderate(node)
    line = apply(node, "ADD", _times(node, x, "alpha"), scalar(node["beta"], x))
    return apply(node, "MINIMUM", apply(node, "RELU", line), scalar(1, x))


@rule("Softsign")
def softsign(node: Node, x: Value) -> Value:
    need_moderate(node)
    return apply(node, "DIV", x, apply(node, "ADD", apply(node, "ABS", x), scalar(1, x)))


@rule("Swish")
def swish(node: Node, x: Value) -> Value:
    need_moderate(node)
    scaled = x if node["alpha"] == 1 else _times(node, x, "alpha")
    return apply(node, "MUL", x, apply(node, "LOGISTIC", scaled))
