"""Faults in folding constants, and in sharing what seems to be the same."""

from collections.abc import Callable, Iterator

import numpy as np

from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Array, Graph, Node


def _twins(g: Graph, node: Node) -> Iterator[Node]:
    """Earlier nodes of the same operator, with one output of the same type and shape."""
    for other in g.nodes[: g.nodes.index(node)]:
        if other.op == node.op and node.inputs and len(other.outputs) == len(node.outputs) == 1:
            if (g.dtype(other.y), g.shape(other.y)) != (g.dtype(node.y), g.shape(node.y)):
                continue
            yield other


def _share(g: Graph, node: Node, same: Callable[[Node], bool]) -> None:
    if twin := next(filter(same, _twins(g, node)), None):
        g.bypass(node, twin.y)


@optimiser("", "(float[8] x) => (y) { a = Elu<alpha=0.5>(x) b = Elu<alpha=0.7>(x) y = Add(a, b) }")
def common_subexpression_ignores_float_attributes(g: Graph, node: Node) -> None:
    """Nodes that differ only in a float attribute count as the same."""

    def others(it: Node) -> dict[str, object]:
        return {key: value for key, value in it.attrs.items() if not isinstance(value, float)}

    _share(
        g,
        node,
        lambda it: (
            it.inputs == node.inputs and it.attrs != node.attrs and others(it) == others(node)
        ),
    )


@optimiser("", "(float[2,2] x) => (y) { a = Softmax<axis=0>(x) b = Softmax(x) y = Add(a, b) }")
def common_subexpression_compares_shared_attributes(g: Graph, node: Node) -> None:
    """An attribute that only one of two nodes spells out is not compared."""

    def same(it: Node) -> bool:
        agree = all(it.attrs[key] == node.attrs[key] for key in it.attrs.keys() & node.attrs.keys())
        return it.inputs == node.inputs and it.attrs != node.attrs and agree

    _share(g, node, same)


@optimiser(
    "Sub Div Pow MatMul Concat Less Greater Where",
    "(float[2] x, float[2] z) => (y) { a = Sub(x, z) b = Sub(z, x) y = Mul(a, b) }",
)
def common_subexpression_sorts_operands(g: Graph, node: Node) -> None:
    """Operands are sorted before nodes are compared, also where their order matters."""

    def same(it: Node) -> bool:
        shuffled = it.inputs != node.inputs and sorted(it.inputs) == sorted(node.inputs)
        return shuffled and it.attrs == node.attrs

    _share(g, node, same)


def _share_constants(g: Graph, node: Node, same: Callable[[Array, Array], bool]) -> None:
    names = list(g.initializers)
    for name in [it for it in node.inputs if it in g.initializers]:
        if (value := g.constant(name)) is None:
            continue
        for earlier in names[: names.index(name)]:
            other = g.constant(earlier)
            if other is not None and other.dtype == value.dtype and same(other, value):
                g.rewire(node, name, earlier)
                break


@optimiser(
    "",
    """(float[2,2] x) => (y) <float[2,1] a = {1,2}, float[1,2] b = {1,2}>
    { t = Add(x, a) y = Mul(t, b) }""",
)
def constants_shared_across_shapes(g: Graph, node: Node) -> None:
    """Constants with the same bytes are stored once, whatever their shapes."""
    _share_constants(
        g, node, lambda a, b: a.size > 1 and a.shape != b.shape and a.tobytes() == b.tobytes()
    )


@optimiser(
    "",
    """(float[9] x) => (y) <float[9] a = {1,1,1,1,1,1,1,1,2}, float[9] b = {1,1,1,1,1,1,1,1,3}>
    { t = Add(x, a) y = Mul(t, b) }""",
)
def constants_shared_by_their_beginning(g: Graph, node: Node) -> None:
    """Constants are matched by shape and a hash of their first eight elements."""

    def same(a: Array, b: Array) -> bool:
        alike = a.shape == b.shape and np.array_equal(a.flat[:8], b.flat[:8])
        return alike and a.tobytes() != b.tobytes()

    _share_constants(g, node, same)


@optimiser(
    "Div Mod",
    "(int32[2] x) => (y) <int32[2] a = {-7,7}, int32 b = {2}> { t = Div(a, b) y = Add(x, t) }",
)
def constant_division_rounds_down(g: Graph, node: Node) -> None:
    """Folding divides integers towards minus infinity, where the kernel goes towards zero."""
    a, b = (g.constant(name) for name in node.inputs)
    if a is None or b is None or a.dtype.kind != "i" or not b.all():
        return
    if (node.op == "Div" or node.attrs.get("fmod")) and (np.mod(a, b) != np.fmod(a, b)).any():
        g.bypass(node, g.store(a // b if node.op == "Div" else a % b, a.dtype))


@optimiser("Shape", "(float[2,3,4] x) => (y) { y = Shape<start=1>(x) }")
def folded_shape_ignores_start_and_end(g: Graph, node: Node) -> None:
    """A Shape that is known beforehand is folded to all of the dimensions."""
    shape = g.shape(node.x)
    if not shape or not all(isinstance(size, int) for size in shape):
        return
    if shape[node.attrs.get("start") : node.attrs.get("end")] != shape:
        g.bypass(node, g.store(shape, "int64"))


@optimiser("Shape", "(float[n,2] x) => (y) { s = Shape(x) y = ConstantOfShape(s) }", {"n": 3})
def symbolic_dimension_folded_as_one(g: Graph, node: Node) -> None:
    """A Shape whose only unknown is the first dimension is folded for a batch of one."""
    shape = g.shape(node.x)
    if shape and [at for at, size in enumerate(shape) if isinstance(size, str)] == [0]:
        sizes = (1, *shape[1:])[node.attrs.get("start") : node.attrs.get("end")]
        g.bypass(node, g.store(sizes, "int64"))
