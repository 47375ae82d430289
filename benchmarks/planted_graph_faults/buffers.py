"""Faults in planning memory. A node that would read an overwritten buffer gets what it holds."""

from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Graph, Node

IN_PLACE = "Relu LeakyRelu Clip Sigmoid Tanh Neg Abs Exp Sqrt Add Sub Mul Div"
_VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")


def _is_intermediate(g: Graph, name: str) -> bool:
    return any(name in node.outputs and node.op != "Constant" for node in g.nodes)


def _fits(g: Graph, node: Node) -> bool:
    """Whether the node's result could take the buffer of its first input."""
    shape = g.shape(node.x)
    return _is_intermediate(g, node.x) and shape is not None and shape == g.shape(node.y)


def _later_readers(g: Graph, node: Node, name: str) -> list[Node]:
    return [it for it in g.nodes[g.nodes.index(node) + 1 :] if name in it.inputs]


@optimiser(IN_PLACE, "(float[8] x) => (y) { t = Neg(x) u = Relu(t) y = Concat<axis=0>(u, t) }")
def liveness_misses_later_operands(g: Graph, node: Node) -> None:
    """A node works in place, as later reads are counted only where the value is the first input."""
    later = _later_readers(g, node, node.x)
    if later and all(it.x != node.x for it in later) and node.x not in g.outputs and _fits(g, node):
        for reader in later:
            g.rewire(reader, node.x, node.y)


@optimiser(
    IN_PLACE,
    "(float[2,4] x) => (y, z) { t = Neg(x) v = Flatten<axis=0>(t) y = Relu(v) z = Abs(t) }",
)
def in_place_through_a_view(g: Graph, node: Node) -> None:
    """A node overwrites a reshaped value that only it reads, while the original is still needed."""
    view = g.feeder(node.x, *_VIEWS)
    if view and _is_intermediate(g, view.x) and _fits(g, node):
        for reader in _later_readers(g, node, view.x):
            g.rewire(reader, view.x, g.add("Reshape", [node.y, g.add("Shape", [view.x])]))


@optimiser(IN_PLACE, "(float[8] x) => (t, y) { t = Neg(x) y = Relu(t) }")
def in_place_over_graph_output(g: Graph, node: Node) -> None:
    """The only reader of a value overwrites it, although it is an output of the graph."""
    if node.x not in g.outputs or len(g.readers(node.x)) > 1 or not _fits(g, node):
        return
    source = next(it for it in g.nodes if node.x in it.outputs)
    if len(source.outputs) == 1:
        g.rewire(node, node.x, g.add(source.op, source.inputs, **source.attrs))
        g.bypass(source, node.y)


@optimiser("Concat", "(float[2] x) => (y) { t = Neg(x) y = Concat<axis=0>(t, x, t) }")
def concat_in_place_fills_one_slot(g: Graph, node: Node) -> None:
    """Nodes write straight into Concat's result, so a value listed twice arrives only once."""
    inputs = list(node.inputs)
    for at, name in enumerate(node.inputs):
        if name in node.inputs[:at] and _is_intermediate(g, name):
            inputs[at] = g.add("Expand", [g.store(0, g.dtype(name)), g.add("Shape", [name])])
    if inputs != node.inputs:
        g.replace(node, "Concat", inputs, **node.attrs)
