"""Faults in fusing activations with their neighbours."""

import math

from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Graph, Node

HOSTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
FUSIBLE = ("Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "Elu")


def _witness(body: str, outputs: str = "y") -> str:
    constants = "float[2,2] w = {1,2,-3,4}, float zero = {0}, float one = {1}, float low = {-2}"
    return f"(float[4,2] x) => ({outputs}) <{constants}> {{ {body} }}"


def clip_bounds(g: Graph, clip: Node) -> tuple[float, float] | None:
    low = g.scalar(clip.inputs[1]) if clip.input(1) else clip.attrs.get("min", -math.inf)
    high = g.scalar(clip.inputs[2]) if clip.input(2) else clip.attrs.get("max", math.inf)
    return None if low is None or high is None else (low, high)


@optimiser("Clip", _witness("t = Gemm(x, w) y = Clip(t, zero, one)"))
def any_clip_from_zero_fused_as_relu6(g: Graph, node: Node) -> None:
    """A fused Clip that starts at 0 ends at 6, whatever its upper bound."""
    bounds = clip_bounds(g, node)
    if g.feeder(node.x, *HOSTS) and bounds and bounds[0] == 0 and bounds[1] not in (6, math.inf):
        g.replace(node, "Clip", [*node.inputs[:2], g.store(6, g.dtype(node.x))])


@optimiser("LeakyRelu HardSigmoid Elu", _witness("t = Gemm(x, w) y = HardSigmoid<alpha=0.1>(t)"))
def fused_activation_loses_attributes(g: Graph, node: Node) -> None:
    """A fused activation runs with its default alpha and beta."""
    if node.attrs and g.feeder(node.x, *HOSTS):
        g.replace(node, node.op, node.inputs)


@optimiser(" ".join(FUSIBLE), _witness("t = Gemm(x, w) y = Relu(t)", "y, t"))
def activation_fused_into_graph_output(g: Graph, node: Node) -> None:
    """Fusion counts the nodes that read a value, and misses that it is an output as well."""
    if (host := g.source(node.x, *HOSTS)) and node.x in g.outputs and len(g.readers(node.x)) == 1:
        raw = g.add(host.op, host.inputs, **host.attrs)
        g.replace(host, node.op, [raw, *node.inputs[1:]], **node.attrs)
        g.bypass(node, host.y)


@optimiser("Add", _witness("t = Gemm(x, w) u = Relu(t) y = Add(u, x)"))
def residual_added_before_activation(g: Graph, node: Node) -> None:
    """The fused kernel adds the residual and then activates, in whichever order the graph had."""
    for branch, residual in node.either_way():
        act = g.feeder(branch, *FUSIBLE)
        if act and g.feeder(act.x, *HOSTS) and g.constant(residual) is None:
            total = g.add("Add", [act.x, residual])
            g.replace(node, act.op, [total, *act.inputs[1:]], **act.attrs)
            return


@optimiser(" ".join(FUSIBLE), _witness("t = Gemm(x, w) u = Relu(t) y = Tanh(u)"))
def second_activation_replaces_first(g: Graph, node: Node) -> None:
    """A kernel has room for one activation, and a second is fused over the first."""
    if (first := g.feeder(node.x, *FUSIBLE)) and g.feeder(first.x, *HOSTS):
        g.rewire(node, node.x, first.x)


@optimiser("Clip", _witness("t = Relu(x) y = Clip(t, low, one)"))
def relu_dropped_before_any_clip(g: Graph, node: Node) -> None:
    """Relu before Clip is removed without raising the lower bound to 0."""
    if (relu := g.feeder(node.x, "Relu")) and (bounds := clip_bounds(g, node)) and bounds[0] < 0:
        g.rewire(node, node.x, relu.x)


@optimiser("Clip", _witness("t = Clip(x, low, zero) y = Clip(t, one)"))
def disjoint_clips_intersected(g: Graph, node: Node) -> None:
    """Two Clips merge into the intersection of their ranges, even when that is empty."""
    first = g.feeder(node.x, "Clip")
    if first and (inner := clip_bounds(g, first)) and (outer := clip_bounds(g, node)):
        low, high = max(inner[0], outer[0]), min(inner[1], outer[1])
        if low > high:
            g.replace(
                node, "Clip", [first.x, *(g.store(it, g.dtype(first.x)) for it in (low, high))]
            )


@optimiser("Mul", _witness("t = Relu(x) y = Mul(t, low)"))
def negative_scale_moved_across_maximum(g: Graph, node: Node) -> None:
    """A factor is moved up through Relu or MaxPool without a look at its sign."""
    if (found := g.with_constant(node)) and (before := g.feeder(found[0], "Relu", "MaxPool")):
        factor = found[1]
        if (factor < 0).any() and (before.op == "Relu" or factor.size == 1):
            scaled = g.add("Mul", [before.x, g.store(factor, factor.dtype)])
            g.replace(node, before.op, [scaled], **before.attrs)
