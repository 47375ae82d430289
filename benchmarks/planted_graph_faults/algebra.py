"""Identities that hold less widely than the optimiser thinks."""

import numpy as np

from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Graph, Node

_NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}


def _witness(constant: str, body: str, dtype: str = "float") -> str:
    return f"({dtype}[4] x) => (y) <{constant}> {{ {body} }}"


@optimiser("Sub Div", _witness("float c = {0}", "y = Sub(c, x)"))
def neutral_operand_removed_on_the_left(g: Graph, node: Node) -> None:
    """0 - x and 1 / x become x."""
    if g.scalar(node.x) == _NEUTRAL[node.op] and g.shape(node.inputs[1]) == g.shape(node.y):
        g.bypass(node, node.inputs[1])


@optimiser("Add Sub Mul Div", _witness("float[2,1] c = {0,0}", "y = Add(x, c)"))
def neutral_operand_removed_with_its_broadcast(g: Graph, node: Node) -> None:
    """Adding zeros or multiplying by ones is removed, although it made the result larger."""
    if (found := g.with_constant(node)) and (found[1] == _NEUTRAL[node.op]).all():
        shape = g.shape(found[0])
        if shape is not None and shape != g.shape(node.y):
            g.bypass(node, found[0])


@optimiser("Add Sub Mul Div", _witness("float c = {1.0009}", "y = Mul(x, c)"))
def nearly_neutral_operand_removed(g: Graph, node: Node) -> None:
    """A scalar within 0.001 of 0, or of 1 for a product, counts as having no effect."""
    found = g.with_constant(node)
    if found and found[1].size == 1 and 0 < abs(found[1].item() - _NEUTRAL[node.op]) < 1e-3:
        g.bypass(node, found[0])


@optimiser("Mul", _witness("float c = {0}", "y = Mul(x, c)"), {"x": [1, np.inf, np.nan, 2]})
def times_zero_becomes_zero(g: Graph, node: Node) -> None:
    """A float times zero is zero, even infinity and NaN."""
    if (found := g.with_constant(node)) and found[1].dtype.kind == "f" and not found[1].any():
        g.replace(node, "Expand", [g.store(found[1], found[1].dtype), g.add("Shape", [found[0]])])


def squared(g: Graph, name: str) -> str | None:
    """What `name` is the square of."""
    node = g.source(name, "Pow", "Mul")
    if node and (node.x == node.inputs[1] if node.op == "Mul" else g.scalar(node.inputs[1]) == 2):
        return node.x
    return None


@optimiser("Sqrt Pow", _witness("float c = {2}", "t = Pow(x, c) y = Sqrt(t)"))
def root_of_square_loses_abs(g: Graph, node: Node) -> None:
    """The square root of x squared becomes x."""
    if (node.op == "Sqrt" or g.scalar(node.inputs[1]) == 0.5) and (base := squared(g, node.x)):
        g.bypass(node, base)


@optimiser(
    "Mul", _witness("int32 c = {2}", "t = Div(x, c) y = Mul(t, c)", "int32"), {"x": [1, 3, 5, 7]}
)
def integer_division_reassociated(g: Graph, node: Node) -> None:
    """(a / b) * c becomes (a * c) / b for integers too."""
    for quotient, factor in node.either_way():
        if (div := g.feeder(quotient, "Div")) and g.dtype(quotient).kind in "iu":
            g.replace(node, "Div", [g.add("Mul", [div.x, factor]), div.inputs[1]])
            return


@optimiser("Add Sub", _witness("float c = {2}", "t = Sub(c, x) y = Add(t, c)"))
def constants_gathered_with_wrong_sign(g: Graph, node: Node) -> None:
    """(a - x) + b is matched as (x - a) + b when the two constants are brought together."""
    sub = (found := g.with_constant(node)) and g.feeder(found[0], "Sub")
    if sub and g.constant(sub.x) is not None and g.constant(sub.inputs[1]) is None:
        g.replace(sub, "Sub", sub.inputs[::-1])


@optimiser("Not", _witness("float c = {2}", "t = Less(x, c) y = Not(t)"), {"x": [1, 2, 3, np.nan]})
def negated_comparison_forgets_nan(g: Graph, node: Node) -> None:
    """Not(a < b) becomes a >= b for floats, and so on."""
    opposites = {"Less": "GreaterOrEqual", "Greater": "LessOrEqual"}
    opposites |= {value: key for key, value in opposites.items()}
    if (test := g.feeder(node.x, *opposites)) and g.dtype(test.x).kind == "f":
        g.replace(node, opposites[test.op], test.inputs)


@optimiser("Log", "(float[2,3] x) => (y) { t = Softmax<axis=0>(x) y = Log(t) }")
def logsoftmax_fusion_drops_axis(g: Graph, node: Node) -> None:
    """Softmax and Log become a LogSoftmax along the default axis."""
    if (softmax := g.feeder(node.x, "Softmax")) and "axis" in softmax.attrs:
        g.replace(node, "LogSoftmax", softmax.inputs)


@optimiser(
    "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd",
    """(float[2,2,2] x) => (y)
    { t = ReduceMax<axes=[0], keepdims=0>(x) y = ReduceMax<axes=[1], keepdims=0>(t) }""",
)
def reductions_merged_without_shifting_axes(g: Graph, node: Node) -> None:
    """Two reductions pool their axes, although the first renumbered them by removing some."""
    first = g.feeder(node.x, node.op)
    if not first or first.attrs.get("keepdims", 1) or node.attrs.get("keepdims", 1):
        return
    inner, outer, rank = g.setting(first, "axes", 1), g.setting(node, "axes", 1), g.rank(first.x)
    if inner and outer and rank:
        axes = sorted({axis % rank for axis in inner + outer})
        if node.input(1):
            g.replace(node, node.op, [first.x, g.store(axes, "int64")], keepdims=0)
        else:
            g.replace(node, node.op, [first.x], axes=axes, keepdims=0)
