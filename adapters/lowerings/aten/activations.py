"""The activation functions that take attributes, or that ATen spells differently."""

import numpy as np

from opconform.adapters.lowerings.aten.graph import Graph, Rules, Value, need, single

RULES = Rules()

# ATen's softplus is the identity above a threshold. Its default, 20, is too low for float64.
_SOFTPLUS_THRESHOLD = {"float64": 40}
_HUNDREDTH, _FIFTH, _SIXTH = single(0.01), single(0.2), single(1 / 6)


@RULES.of("LeakyRelu")
def leaky_relu(graph: Graph, x: Value, *, alpha: float = _HUNDREDTH) -> Value:
    return graph.final("leaky_relu", x, alpha)


@RULES.of("PRelu")
def prelu(graph: Graph, x: Value, slope: Value) -> Value:
    need(graph.case.opset >= 7, "the slope's broadcasting is not defined before opset 7")
    return graph.final("_prelu_kernel", x, slope)


@RULES.of("Elu")
def elu(graph: Graph, x: Value, *, alpha: float = 1.0) -> Value:
    return graph.final("elu", x, alpha)


@RULES.of("Selu")
def selu(
    graph: Graph,
    x: Value,
    *,
    alpha: float = 1.67326319217681884765625,
    gamma: float = 1.05070102214813232421875,
) -> Value:
    return graph.final("elu", x, alpha, gamma)


@RULES.of("Celu")
def celu(graph: Graph, x: Value, *, alpha: float = 1.0) -> Value:
    return graph.final("celu", x, alpha)


@RULES.of("Gelu")
def gelu(graph: Graph, x: Value, *, approximate: str = "none") -> Value:
    return graph.final("gelu", x, approximate=approximate)


@RULES.of("GeGLU")
def geglu(graph: Graph, a: Value, b: Value, *, approximate: str = "none") -> Value:
    need(a.values.itemsize >= 4, "the definition computes 16-bit floats in float32")
    return graph.final("mul.Tensor", gelu(graph, a, approximate=approximate), b)


@RULES.of("HardSigmoid")
def hard_sigmoid(graph: Graph, x: Value, *, alpha: float = _FIFTH, beta: float = 0.5) -> Value:
    if (alpha, beta) == (_SIXTH, 0.5) and x.dtype != "float64":
        return graph.final("hardsigmoid", x)
    line = graph.like(graph.like(x, "mul.Scalar", alpha), "add.Scalar", beta)
    return graph.final("clamp", line, 0.0, 1.0)


@RULES.of("Softplus")
def softplus(graph: Graph, x: Value) -> Value:
    return graph.final("softplus", x, 1, _SOFTPLUS_THRESHOLD.get(x.dtype, 20))


@RULES.of("Softsign")
def softsign(graph: Graph, x: Value) -> Value:
    return graph.final("div.Tensor", x, graph.like(graph.like(x, "abs"), "add.Scalar", 1.0))


@RULES.of("Swish")
def swish(graph: Graph, x: Value, *, alpha: float = 1.0) -> Value:
    if alpha == 1:
        return graph.final("silu", x)
    return graph.final("mul.Tensor", x, graph.like(graph.like(x, "mul.Scalar", alpha), "sigmoid"))


@RULES.of("SwiGLU")
def swiglu(graph: Graph, a: Value, b: Value, *, alpha: float = 1.0) -> Value:
    return graph.final("mul.Tensor", swish(graph, a, alpha=alpha), b)


def _zero_for_nan(graph: Graph, x: Value, y: Value) -> Value:
    """ATen's activations pass NaN on, where ONNX's comparisons are false and so give 0."""
    if not (x.is_float and np.isnan(x.values).any()):
        return y
    is_nan = graph.call("bool", x.shape, "isnan", x)
    return graph.final("where.self", is_nan, graph.like(y, "full_like", 0), y)


@RULES.of("ThresholdedRelu")
def thresholded_relu(graph: Graph, x: Value, *, alpha: float = 1.0) -> Value:
    return _zero_for_nan(graph, x, graph.final("threshold", x, alpha, 0))


@RULES.of("Shrink")
def shrink(graph: Graph, x: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Value:
    need(bias in (0, lambd) and lambd >= 0, "ATen shrinks by nothing, or by lambd")
    return _zero_for_nan(graph, x, graph.final("softshrink" if bias else "hardshrink", x, lambd))
