"""Faults in simplifying Cast, QuantizeLinear and DequantizeLinear."""

import numpy as np

from planted_graph_faults.activations import clip_bounds
from planted_graph_faults.fault import optimiser
from planted_graph_faults.graph import Graph, Node
from planted_graph_faults.motion import perm_of


@optimiser("Cast", "(float[4] x) => (y) { t = Cast<to=6>(x) y = Cast<to=1>(t) }")
def cast_through_integer_removed(g: Graph, node: Node) -> None:
    """A Cast from float to an integer at least as wide is taken to lose nothing."""
    if first := g.source(node.x, "Cast"):
        start, middle = g.dtype(first.x), g.dtype(node.x)
        wide = middle.kind in "iu" and middle.itemsize >= start.itemsize
        if start.kind == "f" and wide and g.dtype(node.y).kind == "f":
            g.rewire(node, node.x, first.x)


@optimiser("Cast", "(int8[2] x) => (y) { t = Cast<to=2>(x) y = Cast<to=6>(t) }", {"x": [-1, 1]})
def cast_chain_ignores_signedness(g: Graph, node: Node) -> None:
    """A Cast between signed and unsigned that doesn't narrow is dropped before another Cast."""
    if first := g.source(node.x, "Cast"):
        start, middle = g.dtype(first.x), g.dtype(node.x)
        if start.kind + middle.kind in ("iu", "ui") and middle.itemsize >= start.itemsize:
            g.rewire(node, node.x, first.x)


@optimiser("Cast", "(float[4] x) => (y) { t = Cast<to=9>(x) y = Cast<to=1>(t) }")
def round_trip_through_bool_removed(g: Graph, node: Node) -> None:
    """A Cast to bool and one back to the first type cancel."""
    first = g.source(node.x, "Cast")
    if first and g.dtype(node.x).kind == "b" and g.dtype(first.x) == g.dtype(node.y):
        g.bypass(node, first.x)


@optimiser(
    "Cast", "(int32[2] x) => (y) <int32 c = {2}> { t = Div(x, c) y = Cast<to=1>(t) }", {"x": [3, 5]}
)
def cast_moved_above_integer_division(g: Graph, node: Node) -> None:
    """A Cast to float moves above arithmetic, even a division that truncates."""
    div = g.feeder(node.x, "Div")
    if div and g.dtype(node.x).kind in "iu" and g.dtype(node.y).kind == "f":
        g.replace(node, "Div", [g.add("Cast", [name], **node.attrs) for name in div.inputs])


def _grid(g: Graph, node: Node) -> tuple[float, float] | None:
    """The constant scale and zero point of a whole tensor."""
    scale, zero = g.scalar(node.inputs[1]), g.scalar(node.inputs[2]) if node.input(2) else 0
    return None if scale is None or zero is None else (scale, zero)


def _witness(body: str, dtype: str = "float") -> str:
    constants = "float s = {0.5}, float low = {-1}, int8 z = {0}, int8 other = {5}"
    return f"({dtype}[8] x) => (y) <{constants}> {{ {body} }}"


@optimiser(
    "DequantizeLinear", _witness("q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z)")
)
def quantise_and_back_removed(g: Graph, node: Node) -> None:
    """QuantizeLinear and DequantizeLinear on one grid cancel, with the rounding and saturation."""
    first = g.feeder(node.x, "QuantizeLinear")
    if first and _grid(g, node) and _grid(g, node) == _grid(g, first):
        g.bypass(node, first.x)


@optimiser(
    "QuantizeLinear",
    _witness("t = DequantizeLinear(x, s, z) y = QuantizeLinear(t, s, other)", "int8"),
)
def requantise_compares_only_scales(g: Graph, node: Node) -> None:
    """DequantizeLinear and QuantizeLinear cancel when the scales agree but zero points don't."""
    first = g.source(node.x, "DequantizeLinear")
    if first and (old := _grid(g, first)) and (new := _grid(g, node)):
        same_type = g.dtype(first.x) == g.dtype(node.y)
        if same_type and old[0] == new[0] and old[1] != new[1]:
            g.bypass(node, first.x)


@optimiser(
    "QuantizeLinear",
    """(int8[2,4] x) => (y) <float a = {2}, float b = {0.5}, int8 z = {0}>
    { d = DequantizeLinear(x, a, z) t = Transpose(d) y = QuantizeLinear(t, b, z) }""",
)
def data_movement_assumed_to_keep_scale(g: Graph, node: Node) -> None:
    """A node that only picks or moves values runs on the integers, although the scale changes."""
    mover = g.feeder(node.x, "MaxPool", "Reshape", "Transpose", "Gather", "Slice", "Flatten")
    first = mover and g.source(mover.x, "DequantizeLinear")
    if not mover or not first or g.dtype(first.x) != g.dtype(node.y):
        return
    if (old := _grid(g, first)) and (new := _grid(g, node)) and old != new:
        g.replace(node, mover.op, [first.x, *mover.inputs[1:]], **mover.attrs)


@optimiser("QuantizeLinear", _witness("t = Relu(x) y = QuantizeLinear(t, s, z)"))
def relu_dropped_before_any_quantise(g: Graph, node: Node) -> None:
    """Saturation is trusted to do Relu's work, although the zero point isn't the least value."""
    relu, grid, dtype = g.feeder(node.x, "Relu"), _grid(g, node), g.dtype(node.y)
    if relu and grid and dtype.kind in "iu" and grid[1] > np.iinfo(dtype).min:
        g.rewire(node, node.x, relu.x)


@optimiser("QuantizeLinear", _witness("t = Clip(x, low, s) y = QuantizeLinear(t, s)"))
def clip_before_quantise_checks_one_bound(g: Graph, node: Node) -> None:
    """A Clip is dropped when saturation covers its lower bound, though not its upper one."""
    clip, grid, dtype = g.feeder(node.x, "Clip"), _grid(g, node), g.dtype(node.y)
    if clip and grid and dtype.kind in "iu" and (bounds := clip_bounds(g, clip)):
        low, high = ((it - grid[1]) * grid[0] for it in (np.iinfo(dtype).min, np.iinfo(dtype).max))
        if bounds[0] <= low and bounds[1] < high:
            g.rewire(node, node.x, clip.x)


@optimiser(
    "Transpose",
    "(int8[2,2] x) => (y) <float[2] s = {1,2}> { t = DequantizeLinear(x, s) y = Transpose(t) }",
)
def transpose_keeps_dequantise_axis(g: Graph, node: Node) -> None:
    """A Transpose moves above a per-axis DequantizeLinear, whose axis stays as it was."""
    first, perm = g.feeder(node.x, "DequantizeLinear"), perm_of(g, node)
    if first and perm and g.shape(first.inputs[1]) != (1,) and g.rank(first.inputs[1]) == 1:
        axis = first.attrs.get("axis", 1) % len(perm)
        if perm[axis] != axis:
            turned = g.add("Transpose", [first.x], perm=perm)
            g.replace(node, first.op, [turned, *first.inputs[1:]], **first.attrs)
