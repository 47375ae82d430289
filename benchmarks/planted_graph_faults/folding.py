"""Faults in folding a neighbour into Conv, ConvTranspose, Gemm or MatMul."""

from dataclasses import dataclass

import numpy as np

from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Array, Graph, Node


@dataclass
class Affine:
    """A node that computes `x * scale + shift`, with one constant of each for a channel."""

    x: str
    scale: Array
    shift: Array


def _affine(g: Graph, node: Node, epsilon: float | None = None) -> Affine | None:
    if node.op == "BatchNormalization":
        known = [it for name in node.inputs[1:] if (it := g.constant(name)) is not None]
        if len(known) < 4 or len(node.outputs) > 1:
            return None
        gain, bias, mean, variance = (each.astype(float) for each in known)
        scale = gain / np.sqrt(variance + (epsilon or node.attrs.get("epsilon", 1e-5)))
        return Affine(node.x, scale, bias - mean * scale)
    if not (found := g.with_constant(node)):
        return None
    x, value = found
    if not _along_channels(value, g.rank(x)):
        return None
    flat = value.ravel().astype(float)
    return Affine(x, flat, flat * 0) if node.op == "Mul" else Affine(x, np.ones_like(flat), flat)


def _along_channels(value: Array, rank: int) -> bool:
    shape = (1,) * (rank - value.ndim) + value.shape
    return rank > 1 and len(shape) == rank and shape[1] == value.size


@dataclass
class Convolution:
    node: Node
    weights: Array
    bias: Array

    def scaled(self, scale: Array) -> Array:
        return self.weights * scale.reshape(-1, *[1] * (self.weights.ndim - 1))

    def put(self, g: Graph, node: Node, weights: Array, bias: Array, x: str = "") -> None:
        stored = [g.store(each, self.weights.dtype) for each in (weights, bias)]
        g.replace(node, self.node.op, [x or self.node.x, *stored], **self.node.attrs)


def _convolution(g: Graph, node: Node | None) -> Convolution | None:
    if not node or (weights := g.constant(node.inputs[1])) is None:
        return None
    channels = len(weights) if node.op == "Conv" else weights.shape[1] * node.attrs.get("group", 1)
    bias = g.constant(node.input(2)) if node.input(2) else np.zeros(channels)
    return None if bias is None else Convolution(node, weights, bias)


def _pair(g: Graph, affine: Affine | None, op: str = "Conv") -> tuple[Convolution, Affine] | None:
    conv = affine and _convolution(g, g.feeder(affine.x, op))
    return (conv, affine) if conv and affine and affine.scale.size in (1, conv.bias.size) else None


_WEIGHTS = "float[2,2,1] w = {1,2,3,4}, float[2] b = {1,2}, float[2,1] c = {2,3}"


def _witness(body: str, outputs: str = "y") -> str:
    return f"(float[1,2,2] x) => ({outputs}) <{_WEIGHTS}> {{ {body} }}"


@optimiser(
    "BatchNormalization",
    _witness("t = Conv(x, w) y = BatchNormalization<epsilon=0.1>(t, b, b, b, b)"),
)
def batchnorm_fold_uses_default_epsilon(g: Graph, node: Node) -> None:
    """BatchNormalization is folded into Conv with an epsilon of 1e-5, whatever the node says."""
    if not np.isclose(node.attrs.get("epsilon", 1e-5), 1e-5) and (
        pair := _pair(g, _affine(g, node, 1e-5))
    ):
        conv, after = pair
        conv.put(g, node, conv.scaled(after.scale), conv.bias * after.scale + after.shift)


@optimiser("Mul", _witness("t = Conv(x, w, b) y = Mul(t, c)"))
def mul_fold_leaves_conv_bias_unscaled(g: Graph, node: Node) -> None:
    """A Mul after Conv scales the weights, but not the bias."""
    if (pair := _pair(g, _affine(g, node))) and pair[0].bias.any():
        conv, after = pair
        conv.put(g, node, conv.scaled(after.scale), conv.bias)


@optimiser("BatchNormalization Mul", _witness("t = ConvTranspose(x, w) y = Mul(t, c)"))
def convtranspose_fold_scales_input_channels(g: Graph, node: Node) -> None:
    """A scale goes along axis 0 of ConvTranspose's weights, as for Conv, when the sizes agree."""
    if pair := _pair(g, _affine(g, node), "ConvTranspose"):
        conv, after = pair
        if after.scale.size == len(conv.weights) > 1 and conv.weights.shape[1] > 1:
            conv.put(g, node, conv.scaled(after.scale), conv.bias * after.scale + after.shift)


@optimiser("Add", _witness("t = Conv(x, w) y = Add(t, b)"))
def any_vector_becomes_conv_bias(g: Graph, node: Node) -> None:
    """A constant with as many elements as there are channels is a bias, along whichever axis."""
    if (found := g.with_constant(node)) and (
        conv := _convolution(g, g.feeder(found[0], "Conv", "ConvTranspose"))
    ):
        value = found[1]
        if value.size == conv.bias.size and not _along_channels(value, conv.weights.ndim):
            conv.put(g, node, conv.weights, conv.bias + value.ravel())


@optimiser("Conv", _witness("t = Add(x, c) y = Conv<pads=[1,1]>(t, w)"))
def shift_folded_into_padded_conv(g: Graph, node: Node) -> None:
    """A shift before Conv moves into the bias, although the padding was not shifted."""
    padded = any(node.attrs.get("pads", ())) or "SAME" in node.attrs.get("auto_pad", "")
    source = g.feeder(node.x, "Add", "BatchNormalization")
    if not padded or not source or node.attrs.get("group", 1) != 1:
        return
    conv, before = _convolution(g, node), _affine(g, source)
    if conv and before and g.shape(before.x) == g.shape(node.x):
        spread = (-1, *[1] * (conv.weights.ndim - 2))
        extra = (conv.weights * before.shift.reshape(spread)).reshape(conv.bias.size, -1).sum(1)
        conv.put(g, node, conv.weights * before.scale.reshape(spread), conv.bias + extra, before.x)


@optimiser(
    "BatchNormalization Mul", _witness("t = Conv(x, w) y = Mul(t, c) z = Conv(x, w, b)", "y, z")
)
def fold_rescales_shared_weights(g: Graph, node: Node) -> None:
    """Folding a scale alters Conv's weights where they lie, although another node uses them."""
    if (pair := _pair(g, _affine(g, node))) and len(g.readers(pair[0].node.inputs[1])) > 1:
        conv, after = pair
        shared = conv.node.inputs[1]
        conv.put(g, node, conv.scaled(after.scale), conv.bias * after.scale + after.shift)
        for reader in g.readers(shared):
            g.rewire(reader, shared, node.inputs[1])


@optimiser("BatchNormalization Mul Add", _witness("t = Conv(x, w) u = Add(t, c) y = Mul(t, u)"))
def conv_fold_ignores_second_reader(g: Graph, node: Node) -> None:
    """A scale or shift is folded into a Conv whose result another node reads too."""
    after = _affine(g, node)
    if not after or len(g.readers(after.x)) < 2 or after.x in g.outputs:
        return
    if (conv := _convolution(g, g.source(after.x, "Conv"))) and after.scale.size in (
        1,
        conv.bias.size,
    ):
        conv.put(g, conv.node, conv.scaled(after.scale), conv.bias * after.scale + after.shift)
        g.bypass(node, after.x)


def _product(body: str) -> str:
    constants = "float[2,2] w = {1,2,3,4}, float[2] c = {2,3}, float s = {3}"
    return f"(float[2,2] x) => (y) <{constants}> {{ {body} }}"


@optimiser("Add", _product("t = Gemm<beta=0.5>(x, w, c) y = Add(t, c)"))
def add_into_gemm_ignores_beta(g: Graph, node: Node) -> None:
    """What is added after Gemm joins its third input, and so is multiplied by beta."""
    for product, addend in node.either_way():
        if (gemm := g.feeder(product, "Gemm")) and gemm.attrs.get("beta", 1) != 1:
            total = g.add("Add", [gemm.inputs[2], addend]) if gemm.input(2) else addend
            g.replace(node, "Gemm", [*gemm.inputs[:2], total], **gemm.attrs)
            return


@optimiser("Mul", _product("t = Gemm(x, w, c) y = Mul(t, s)"))
def mul_into_gemm_scales_only_alpha(g: Graph, node: Node) -> None:
    """A scalar factor after Gemm goes into alpha, but not into beta."""
    for product, factor in node.either_way():
        if (gemm := g.feeder(product, "Gemm")) and gemm.input(2) and (scale := g.scalar(factor)):
            alpha = gemm.attrs.get("alpha", 1.0) * scale
            g.replace(node, "Gemm", gemm.inputs, **gemm.attrs | {"alpha": alpha})
            return


@optimiser("Mul Div", _product("t = MatMul(x, w) y = Mul(t, c)"))
def matmul_scale_takes_first_element(g: Graph, node: Node) -> None:
    """A constant vector that scales MatMul's result is taken for a scalar."""
    if (found := g.with_constant(node)) and g.feeder(found[0], "MatMul"):
        product, value = found
        if value.ndim == 1 and value.size > 1:
            g.replace(node, node.op, [product, g.store(value[0], value.dtype)])


@optimiser("Sub", _product("t = MatMul(x, w) y = Sub(c, t)"))
def sub_into_matmul_ignores_order(g: Graph, node: Node) -> None:
    """A constant less a product becomes the product with the negated constant as its bias."""
    if g.feeder(node.inputs[1], "MatMul", "Gemm") and g.constant(node.x) is not None:
        g.replace(node, "Sub", node.inputs[::-1])


@optimiser("Gemm", _product("t = Transpose(x) y = Gemm<transA=1>(t, w)"))
def transpose_into_gemm_sets_the_flag(g: Graph, node: Node) -> None:
    """A Transpose before Gemm sets transA or transB, where it should toggle it."""
    for name, flag in zip(node.inputs[:2], ("transA", "transB"), strict=True):
        turn = g.feeder(name, "Transpose")
        if turn and turn.attrs.get("perm") != [0, 1] and node.attrs.get(flag):
            g.rewire(node, name, turn.x)


@optimiser(
    "MatMul",
    "(float[2,2,2] x, float[2,2] w) => (y) { t = Transpose<perm=[2,0,1]>(x) y = MatMul(t, w) }",
)
def transpose_into_matmul_checks_one_axis(g: Graph, node: Node) -> None:
    """A Transpose that puts the last axis but one last is taken to swap just those two."""
    for name in set(node.inputs):
        if (turn := g.feeder(name, "Transpose")) and (rank := g.rank(name)) > 2:
            swap = [*range(rank - 2), rank - 1, rank - 2]
            perm = turn.attrs.get("perm", [0])
            if perm[-1] == swap[-1] and perm != swap:
                g.replace(turn, "Transpose", turn.inputs, perm=swap)
