"""Unique and OneHot."""

from opconform.adapters.lowerings.aten.calls import DType, call, cast, rule, several, shaped
from opconform.adapters.lowerings.aten.layout import permute, view
from opconform.adapters.lowerings.core import Node, Value, need


def _ranked(numbers: Value) -> list[Value]:
    """In ascending order, and where each of them was."""
    return several([numbers, numbers], "sort.stable", numbers, stable=True)


def _picked(x: Value, axis: int, indices: Value) -> Value:
    return shaped(x, x.resized(axis, indices.size), "index_select", axis, indices)


@rule("Unique")
def unique(node: Node, x: Value) -> list[Value]:
    """ATen's sorts what it finds, and doesn't say where it first found it."""
    need(node.wants(0) and x.size, "ATen's unique takes no empty input, and gives the values")
    is_flat = node["axis"] is None
    x, axis = (view(x, (x.size,)), 0) if is_flat else (x, x.axis(node["axis"]))
    length, count = x.shape[axis], node.result.shape[axis]
    gives = [node.result, Value("int64", (length,)), Value("int64", (count,))]
    op, along = ("_unique2", ()) if is_flat else ("unique_dim", (axis,))
    y, inverse, counts = several(gives, op, x, *along, True, True, True)
    places = call("int64", (length,), "arange", length, dtype=DType("int64"))
    unseen = call("int64", (count,), "full", [count], length, dtype=DType("int64"))
    first = shaped(unseen, (count,), "scatter_reduce.two", 0, inverse, places, "amin")
    if node["sorted"]:
        return [y, first, inverse, counts]
    first, order = _ranked(first)
    inverse = _picked(_ranked(order)[1], 0, inverse)
    return [_picked(y, axis, order), first, inverse, _picked(counts, 0, order)]


@rule("OneHot")
def one_hot(node: Node, indices: Value, _depth: Value, values: Value) -> Value:
    axis = node.result.axis(node["axis"])
    depth = node.result.shape[axis]
    is_in_range = ((indices.values >= 0) & (indices.values < depth)).all()
    need(node.result.size and is_in_range, "ATen's one_hot takes indices from 0 to the depth")
    indices = indices if indices.dtype == "int64" else cast(indices, "int64")
    hot = shaped(indices, (*indices.shape, depth), "one_hot", depth)
    y = view(_picked(values, 0, view(hot, (hot.size,))), hot.shape)
    return permute(y, [*range(axis), indices.rank, *range(axis, indices.rank)])
