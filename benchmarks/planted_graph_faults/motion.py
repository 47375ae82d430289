"""Faults in merging, moving and removing the operators that only move data."""

import numpy as np

from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Graph, Node


def _padding(g: Graph, node: Node) -> tuple[Node, list[int]] | None:
    """The Pad before a windowed node and its spatial amounts, if the node could hold those."""
    pad = g.feeder(node.x, "Pad")
    if not pad or pad.input(3) or node.attrs.get("auto_pad", "NOTSET") != "NOTSET":
        return None
    if not (amounts := g.setting(pad, "pads", 1)):
        return None
    sides = np.reshape(amounts, (2, -1))
    if sides.min() < 0 or sides[:, :2].any() or not sides.any():
        return None
    return pad, sides[:, 2:].ravel().tolist()


def _is_constant(pad: Node) -> bool:
    return bool(pad.attrs.get("mode", "constant") == "constant")


def _adds_zeros(g: Graph, pad: Node) -> bool:
    return _is_constant(pad) and (not pad.input(2) or g.scalar(pad.inputs[2]) == 0)


def _absorb(g: Graph, node: Node, pad: Node, amounts: list[int]) -> None:
    total = np.add(amounts, node.attrs.get("pads", 0)).tolist()
    g.replace(node, node.op, [pad.x, *node.inputs[1:]], **node.attrs | {"pads": total})


def _padded(body: str) -> str:
    constants = "int64[6] p = {0,0,1,0,0,1}, float[1,1,2] w = {1,2}, float one = {1}"
    return f"(float[1,1,4] x) => (y) <{constants}> {{ {body} }}"


@optimiser("Conv", _padded('t = Pad<mode="reflect">(x, p) y = Conv(t, w)'))
def pad_into_conv_ignores_mode(g: Graph, node: Node) -> None:
    """A Pad that reflects or repeats becomes Conv's own zero padding."""
    if (found := _padding(g, node)) and not _is_constant(found[0]):
        _absorb(g, node, *found)


@optimiser("Conv", _padded("t = Pad(x, p, one) y = Conv(t, w)"))
def pad_into_conv_ignores_value(g: Graph, node: Node) -> None:
    """A Pad with another value than 0 becomes Conv's own zero padding."""
    if (found := _padding(g, node)) and _is_constant(found[0]) and not _adds_zeros(g, found[0]):
        _absorb(g, node, *found)


@optimiser(
    "MaxPool", _padded("t = Pad(x, p) y = MaxPool<kernel_shape=[2]>(t)"), {"x": [-1, -2, -3, -4]}
)
def zero_pad_into_maxpool(g: Graph, node: Node) -> None:
    """Zeros before MaxPool become its own padding, which never wins."""
    if (found := _padding(g, node)) and _adds_zeros(g, found[0]):
        _absorb(g, node, *found)


@optimiser("AveragePool", _padded("t = Pad(x, p) y = AveragePool<kernel_shape=[3], pads=[1,1]>(t)"))
def pad_into_averagepool_counts_all_padding(g: Graph, node: Node) -> None:
    """Taking in a Pad turns count_include_pad on, also for the padding that the pool had."""
    uncounted = any(node.attrs.get("pads", ())) and not node.attrs.get("count_include_pad")
    if uncounted and (found := _padding(g, node)) and _adds_zeros(g, found[0]):
        node.attrs["count_include_pad"] = 1
        _absorb(g, node, *found)


@optimiser("Sigmoid Exp Cos Softplus HardSigmoid", _padded("t = Pad(x, p) y = Sigmoid(t)"))
def pad_moved_past_activation(g: Graph, node: Node) -> None:
    """A constant Pad is put off until after a function that would have changed the constant."""
    if (pad := g.feeder(node.x, "Pad")) and _is_constant(pad):
        inner = g.add(node.op, [pad.x], **node.attrs)
        g.replace(node, "Pad", [inner, *pad.inputs[1:]], **pad.attrs)


def perm_of(g: Graph, transpose: Node) -> list[int]:
    return list(transpose.attrs.get("perm", range(g.rank(transpose.x))[::-1]))


def _cube(body: str, constants: str = "") -> str:
    return f"(float[2,2,2] x) => (y) {constants} {{ {body} }}"


@optimiser("Transpose", _cube("t = Transpose<perm=[1,0,2]>(x) y = Transpose<perm=[0,2,1]>(t)"))
def transposes_composed_backwards(g: Graph, node: Node) -> None:
    """Two Transposes merge with their permutations applied in the wrong order."""
    if first := g.source(node.x, "Transpose"):
        inner, outer = perm_of(g, first), perm_of(g, node)
        if len(inner) == len(outer):
            wrong = [outer[axis] for axis in inner]
            if wrong != [inner[axis] for axis in outer]:
                g.replace(node, "Transpose", [first.x], perm=wrong)


@optimiser(
    "Softmax LogSoftmax Concat", _cube("t = Transpose<perm=[1,2,0]>(x) y = Softmax<axis=1>(t)")
)
def transpose_sinks_with_inverse_axis(g: Graph, node: Node) -> None:
    """A Transpose moves below a node, whose axis is mapped by the inverse permutation."""
    turns = [turn for name in node.inputs if (turn := g.feeder(name, "Transpose"))]
    if len(turns) < len(node.inputs) or not (perm := perm_of(g, turns[0])):
        return
    axis = node.attrs.get("axis", -1) % len(perm)
    if all(perm_of(g, turn) == perm for turn in turns) and perm.index(axis) != perm[axis]:
        inner = g.add(node.op, [turn.x for turn in turns], axis=perm.index(axis))
        g.replace(node, "Transpose", [inner], perm=perm)


@optimiser(
    "Add Sub Mul Div PRelu",
    _cube("t = Transpose<perm=[0,2,1]>(x) y = Add(t, c)", "<float[2] c = {1,2}>"),
)
def transpose_sinks_past_vector(g: Graph, node: Node) -> None:
    """A Transpose moves below arithmetic with a constant vector, which is left on the last axis."""
    if (found := g.with_constant(node)) and (turn := g.feeder(found[0], "Transpose")):
        value, perm = found[1], perm_of(g, turn)
        if value.ndim == 1 and value.size > 1 and perm and perm[-1] != len(perm) - 1:
            inner = g.add(node.op, [turn.x, g.store(value, value.dtype)])
            g.replace(node, "Transpose", [inner], perm=perm)


@optimiser(
    "Reshape",
    _cube("t = Reshape(x, a) y = Reshape(t, b)", "<int64[2] a = {4,2}, int64[2] b = {0,-1}>"),
)
def reshapes_merged_despite_zero(g: Graph, node: Node) -> None:
    """The first of two reshapes is dropped, although the second copies a dimension from it."""
    first = g.source(node.x, "Reshape", "Flatten", "Squeeze", "Unsqueeze")
    if first and 0 in (g.setting(node, "shape", 1) or ()) and not node.attrs.get("allowzero"):
        g.rewire(node, node.x, first.x)


def _slicing(g: Graph, node: Node) -> dict[int, slice] | None:
    starts, ends, rank = g.setting(node, "starts", 1), g.setting(node, "ends", 2), g.rank(node.x)
    if not starts or not ends or not rank:
        return None
    axes = g.setting(node, "axes", 3, range(len(starts)))
    steps = g.setting(node, "steps", 4, [1] * len(starts))
    if not axes or not steps:
        return None
    return {axis % rank: slice(*it) for axis, *it in zip(axes, starts, ends, steps, strict=True)}


@optimiser(
    "Slice",
    """(float[8] x) => (y) <int64[1] a = {0}, int64[1] b = {1}, int64[1] e = {8}, int64[1] s = {2}>
    { t = Slice(x, a, e, a, s) y = Slice(t, b, e) }""",
)
def slices_merged_without_scaling_start(g: Graph, node: Node) -> None:
    """Two Slices of one axis merge by adding their starts, as if the first had a step of 1."""
    first = g.feeder(node.x, "Slice")
    if not first or not (inner := _slicing(g, first)) or not (outer := _slicing(g, node)):
        return
    rows, differs = [], False
    for axis in sorted(inner | outer):
        size = (g.shape(first.x) or ())[axis]
        if not isinstance(size, int):
            return
        kept = range(size)[inner.get(axis, slice(None))]
        skipped = range(len(kept))[outer.get(axis, slice(None))]
        start, step = kept.start + skipped.start, kept.step * skipped.step
        if kept.step < 0 or skipped.step < 0:
            return
        differs |= kept.step > 1 and skipped.start > 0
        rows.append((start, start + len(skipped) * step, axis, step))
    if differs:
        g.replace(node, "Slice", [first.x, *(g.store(it, "int64") for it in np.transpose(rows))])


@optimiser(
    "Slice",
    _cube("t = Slice(x, a, e, a, a) y = Relu(t)", "<int64[1] a = {-1}, int64[1] e = {-9}>"),
)
def reversing_slice_removed(g: Graph, node: Node) -> None:
    """A Slice inside the graph that keeps the shape is removed, even if it runs backwards."""
    backwards = any(each.step < 0 for each in (_slicing(g, node) or {}).values())
    if backwards and node.y not in g.outputs and g.shape(node.x) == g.shape(node.y):
        g.bypass(node, node.x)


@optimiser("Concat", _cube("a, b = Split<axis=1>(x) y = Concat<axis=1>(b, a)"))
def split_and_concat_cancel_in_any_order(g: Graph, node: Node) -> None:
    """A Concat of all of a Split's parts is removed without a look at their order."""
    for split in g.nodes:
        shuffled = split.outputs != node.inputs and sorted(split.outputs) == sorted(node.inputs)
        if split.op == "Split" and shuffled and g.shape(split.x) == g.shape(node.y):
            g.bypass(node, split.x)
            return
