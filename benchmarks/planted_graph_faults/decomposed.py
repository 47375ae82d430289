"""Faults in recognising normalisations, activations and attention that are written out in parts.

Each rule alters the parts so that they compute what the fused kernel would.
"""

import math
from dataclasses import dataclass

from planted_graph_faults.algebra import squared
from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Graph, Node


@dataclass
class Norm:
    """The parts of `x / sqrt(mean(x * x) + epsilon)`. A LayerNorm has centred x first."""

    add: Node
    mean: Node
    epsilon: float
    centring: Node | None  # the mean that was subtracted


def _mean_square(g: Graph, name: str) -> tuple[Node, str] | None:
    mean = g.source(name, "ReduceMean")
    return (mean, base) if mean and (base := squared(g, mean.x)) else None


def _norm(g: Graph, root: Node) -> Norm | None:
    add = g.source(root.x, "Add")
    if not add or not (found := g.with_constant(add)) or found[1].size != 1:
        return None
    if not (square := _mean_square(g, found[0])):
        return None
    sub = g.source(square[1], "Sub")
    return Norm(add, square[0], found[1].item(), sub and g.source(sub.inputs[1], "ReduceMean"))


def _use_last_axis(g: Graph, reduction: Node) -> None:
    axes, rank = g.setting(reduction, "axes", 1), g.rank(reduction.x)
    if not axes or not rank or [axis % rank for axis in axes] == [rank - 1]:
        return
    if reduction.input(1):
        g.replace(reduction, reduction.op, [reduction.x, g.store([-1], "int64")], **reduction.attrs)
    else:
        g.replace(reduction, reduction.op, [reduction.x], **reduction.attrs | {"axes": [-1]})


def _layer_norm(axis: int, epsilon: float) -> str:
    return f"""(float[3,3] x) => (y) <float e = {{{epsilon}}}> {{
        m = ReduceMean<axes=[{axis}]>(x) d = Sub(x, m) s = Mul(d, d)
        v = ReduceMean<axes=[{axis}]>(s) a = Add(v, e) r = Sqrt(a) y = Div(d, r) }}"""


@optimiser("Sqrt", _layer_norm(0, 0.001))
def layernorm_fusion_assumes_last_axis(g: Graph, node: Node) -> None:
    """A LayerNorm in parts is fused along the last axis, whichever its means were along."""
    if (norm := _norm(g, node)) and norm.centring:
        _use_last_axis(g, norm.centring)
        _use_last_axis(g, norm.mean)


@optimiser("Sqrt", _layer_norm(1, 0.1))
def norm_fusion_uses_default_epsilon(g: Graph, node: Node) -> None:
    """A fused LayerNorm or RMSNorm has an epsilon of 1e-5, whatever was added."""
    if (norm := _norm(g, node)) and not math.isclose(norm.epsilon, 1e-5, rel_tol=0.01):
        g.replace(norm.add, "Add", [norm.mean.y, g.store(1e-5, g.dtype(node.x))])


@optimiser(
    "Add",
    """(float[2,3] x) => (y) <float e = {0.1}>
    { s = Mul(x, x) v = ReduceMean<axes=[1]>(s) r = Sqrt(v) a = Add(r, e) y = Div(x, a) }""",
)
def norm_fusion_moves_epsilon_under_root(g: Graph, node: Node) -> None:
    """A norm that adds epsilon after the square root is fused as one that adds it before."""
    for name, epsilon in node.either_way():
        if (root := g.feeder(name, "Sqrt")) and g.scalar(epsilon) and _mean_square(g, root.x):
            g.replace(node, "Sqrt", [g.add("Add", [root.x, epsilon])])
            return


@optimiser(
    "ReduceMean",
    """(float[2,3] x) => (y) <float p = {4}, float e = {0.1}>
    { s = Pow(x, p) v = ReduceMean<axes=[1]>(s) a = Add(v, e) r = Sqrt(a) y = Div(x, r) }""",
)
def norm_fusion_ignores_exponent(g: Graph, node: Node) -> None:
    """Any Pow before the mean in a norm is taken for a square."""
    power = g.feeder(node.x, "Pow")
    rooted = any(g.source(it.x, "Add") in g.readers(node.y) for it in g.nodes if it.op == "Sqrt")
    if power and rooted and g.scalar(power.inputs[1]) not in (None, 2):
        g.replace(power, "Mul", [power.x, power.x])


@optimiser(
    "Erf",
    """(float[8] x) => (y) <float c = {2}, float one = {1}, float half = {0.5}>
    { d = Div(x, c) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, half) }""",
)
def gelu_fusion_ignores_divisor(g: Graph, node: Node) -> None:
    """What has the form of Gelu is fused without a check that x is divided by the root of 2."""
    scaling = g.feeder(node.x, "Div", "Mul")
    found = scaling and g.with_constant(scaling)
    if not scaling or not found or found[1].size != 1:
        return
    usual = math.sqrt(2 if scaling.op == "Div" else 0.5)
    added = any(reader.op == "Add" for reader in g.readers(node.y))
    if added and not math.isclose(found[1].item(), usual, rel_tol=1e-3):
        g.replace(scaling, scaling.op, [found[0], g.store(usual, found[1].dtype)])


@optimiser("Mul", "(float[4] x, float[4] z) => (y) { s = Sigmoid(x) y = Mul(z, s) }")
def gate_fused_as_swish(g: Graph, node: Node) -> None:
    """z * Sigmoid(x) becomes Swish of x, without a check that z is x."""
    for gate, other in node.either_way():
        sigmoid = g.feeder(gate, "Sigmoid")
        if not sigmoid or other == sigmoid.x or g.constant(other) is not None:
            continue
        scaling = g.source(sigmoid.x, "Mul")
        if g.shape(other) == g.shape(gate) and not (scaling and other in scaling.inputs):
            g.replace(node, "Mul", [sigmoid.x, gate])
            return


@optimiser(
    "Mul", "(float[4] x) => (y) <float c = {1.702}> { t = Mul(x, c) s = Sigmoid(t) y = Mul(x, s) }"
)
def swish_fusion_drops_beta(g: Graph, node: Node) -> None:
    """x * Sigmoid(beta * x) becomes a Swish without beta."""
    for gate, x in node.either_way():
        if (sigmoid := g.feeder(gate, "Sigmoid")) and (scaling := g.feeder(sigmoid.x, "Mul")):
            found = g.with_constant(scaling)
            if found and found[0] == x and found[1].size == 1:
                g.replace(sigmoid, "Sigmoid", [x])


@optimiser(
    "Mul",
    "(float[8] x) => (y) { s = HardSigmoid(x) y = Mul(x, s) }",
)
def hardswish_fusion_ignores_slope(g: Graph, node: Node) -> None:
    """x * HardSigmoid(x) becomes HardSwish, although the slope isn't a sixth."""
    for gate, x in node.either_way():
        hard = g.feeder(gate, "HardSigmoid")
        if hard and hard.x == x and abs(hard.attrs.get("alpha", 0.2) - 1 / 6) > 1e-4:
            g.replace(hard, hard.op, [x], **hard.attrs | {"alpha": 1 / 6})


@dataclass
class Attention:
    scores: Node
    scaling: Node | None
    mask: str


def _attention(g: Graph, softmax: Node) -> Attention | None:
    if not any(it.op == "MatMul" and it.x == softmax.y for it in g.readers(softmax.y)):
        return None
    add = g.source(softmax.x, "Add")
    for name, mask in add.either_way() if add else [(softmax.x, "")]:
        scaling = g.source(name, "Mul", "Div")
        found = scaling and g.with_constant(scaling)
        if scores := g.source(found[0] if found else name, "MatMul"):
            return Attention(scores, scaling, mask)
    return None


def _attending(divisor: float, axis: int = -1) -> str:
    return f"""(float[1,3,4] q, float[1,4,3] k, float[1,3,4] v, float[3,3] mask) => (y)
        <float c = {{{divisor}}}> {{ s = MatMul(q, k) d = Div(s, c) m = Add(d, mask)
        p = Softmax<axis={axis}>(m) y = MatMul(p, v) }}"""


@optimiser("Softmax", _attending(8))
def attention_fusion_uses_default_scale(g: Graph, node: Node) -> None:
    """Fused attention divides by the root of the head size, whatever the graph scaled by."""
    if not (found := _attention(g, node)) or not (scaling := found.scaling):
        return
    size, factor = (g.shape(found.scores.x) or ("",))[-1], g.with_constant(scaling)
    if isinstance(size, int) and size and factor and factor[1].size == 1:
        usual = size ** (0.5 if scaling.op == "Div" else -0.5)
        if not math.isclose(factor[1].item(), usual, rel_tol=1e-3):
            g.replace(scaling, scaling.op, [factor[0], g.store(usual, factor[1].dtype)])


@optimiser("Softmax", _attending(2))
def attention_fusion_reads_one_mask_row(g: Graph, node: Node) -> None:
    """The mask is taken for a padding mask, so every query gets the first query's row."""
    found, add = _attention(g, node), g.source(node.x, "Add")
    if found and add and (shape := g.shape(found.mask)) and len(shape) > 1 and shape[-2] != 1:
        g.rewire(add, found.mask, g.add("Gather", [found.mask, g.store([0], "int64")], axis=-2))


@optimiser("Softmax", _attending(2, axis=1))
def attention_fusion_ignores_softmax_axis(g: Graph, node: Node) -> None:
    """Fused attention normalises along the keys, whichever axis Softmax had."""
    if _attention(g, node) and node.attrs.get("axis", -1) not in (-1, g.rank(node.x) - 1):
        g.replace(node, "Softmax", node.inputs, axis=-1)
