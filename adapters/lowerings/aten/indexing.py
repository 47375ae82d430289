"""Gathers and scatters. They work out their own shapes, so that a bad index reaches the kernel."""

from math import prod

import numpy as np

from opconform.adapters.lowerings.aten.calls import call, like, rule, shaped
from opconform.adapters.lowerings.aten.layout import broadcast, view
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import is_integer

_REDUCTIONS = {"mul": "prod", "max": "amax", "min": "amin", "mean": "mean"}


def _need_no_other_fault(node: Node, data: Value, indices: Value, first: int) -> None:
    """Elsewhere ATen allows more than ONNX does. `first` is the first axis that is indexed."""
    if node.is_invalid:
        reason = "of invalid inputs, only an index out of range reaches a kernel"
        depth = (indices.rank and indices.shape[-1]) if node.op.endswith("ND") else 1
        need(0 <= first < first + depth <= data.rank, reason)
        need(data.size and is_integer(indices.dtype), reason)
        lengths = np.array(data.shape[first : first + depth])
        need(((indices.values >= lengths) | (indices.values < -lengths)).any(), reason)


def _along_axis(node: Node, data: Value, indices: Value) -> tuple[int, Value]:
    """The axis and the indices for ATen's gather and scatter, which take no negative ones."""
    axis = node["axis"]
    _need_no_other_fault(node, data, indices, data.axis(axis))
    has_negatives = (indices.values < 0).any()
    return axis, _from_the_front(indices, data.shape[axis]) if has_negatives else indices


def _from_the_front(indices: Value, length: int) -> Value:
    negative = call("bool", indices.shape, "lt.Scalar", indices, 0)
    wrapped = like(indices, "add.Scalar", length)
    return call(indices.dtype, indices.shape, "where.self", negative, wrapped, indices)


def _counters(data: Value, count: int, rank: int) -> list[Value]:
    """Indices that keep the first `count` axes, among indices of this rank."""
    return [
        Value.of(np.arange(length, dtype=np.int64).reshape(length, *[1] * (rank - axis - 1)))
        for axis, length in enumerate(data.shape[:count])
    ]


def _coordinates(indices: Value) -> list[Value]:
    *shape, depth = indices.shape
    need(depth, "ATen needs at least one index")
    return [shaped(indices, shape, "select_copy.int", -1, at) for at in range(depth)]


@rule("Gather", "BatchGather", passes_faults=True)
def gather(node: Node, data: Value, indices: Value) -> Value:
    axis, batch_dims = data.axis(node["axis"]), indices.axis(node.attrs.get("batch_dims", 0))
    _need_no_other_fault(node, data, indices, axis)
    picked = indices.shape[batch_dims:]
    shape = (*data.shape[:axis], *picked, *data.shape[axis + 1 :])
    if batch_dims:
        spread = view(indices, (*indices.shape[:batch_dims], *[1] * (axis - batch_dims), *picked))
        return shaped(data, shape, "index.Tensor", [*_counters(data, axis, spread.rank), spread])
    if (indices.values < 0).any():
        return shaped(data, shape, "index.Tensor", [*[None] * axis, indices])
    row = view(indices, (indices.size,))
    return view(shaped(data, data.resized(axis, row.size), "index_select", axis, row), shape)


@rule("GatherElements", passes_faults=True)
def gather_elements(node: Node, data: Value, indices: Value) -> Value:
    return shaped(data, indices.shape, "gather", *_along_axis(node, data, indices))


@rule("GatherND", passes_faults=True)
def gather_nd(node: Node, data: Value, indices: Value) -> Value:
    _need_no_other_fault(node, data, indices, node["batch_dims"])
    shape = (*indices.shape[:-1], *data.shape[node["batch_dims"] + indices.shape[-1] :])
    kept = _counters(data, node["batch_dims"], indices.rank - 1)
    return shaped(data, shape, "index.Tensor", [*kept, *_coordinates(indices)])


@rule("ScatterElements", "Scatter", passes_faults=True)
def scatter_elements(node: Node, data: Value, indices: Value, updates: Value) -> Value:
    arguments = *_along_axis(node, data, indices), updates
    reduction = node.attrs.get("reduction", "none")  # Scatter has none
    if reduction in ("none", "add"):
        op = "scatter.src" if reduction == "none" else "scatter_add"
        return shaped(data, data.shape, op, *arguments)
    need(reduction in _REDUCTIONS, f"the reduction {reduction} has no ATen form here")
    return shaped(data, data.shape, "scatter_reduce.two", *arguments, _REDUCTIONS[reduction])


@rule("ScatterND", passes_faults=True)
def scatter_nd(node: Node, data: Value, indices: Value, updates: Value) -> Value:
    _need_no_other_fault(node, data, indices, 0)
    reduction = node["reduction"]
    if reduction in ("none", "add"):
        adds = reduction == "add"
        return shaped(data, data.shape, "index_put", _coordinates(indices), updates, adds)
    need(reduction in _REDUCTIONS, f"the reduction {reduction} has no ATen form here")
    need(not node.is_invalid, "an index out of range would reach the kernel as another index")
    depth, count = indices.shape[-1], prod(indices.shape[:-1])
    rows = view(data, (prod(data.shape[:depth]), prod(data.shape[depth:])))
    updates = view(updates, (count, rows.shape[1]))
    targets = broadcast(view(_row_numbers(data, indices), (count, 1)), updates.shape)
    y = shaped(rows, rows.shape, "scatter_reduce.two", 0, targets, updates, _REDUCTIONS[reduction])
    return view(y, data.shape)


def _row_numbers(data: Value, indices: Value) -> Value:
    """For data whose indexed axes are merged into one."""
    has_negatives = (indices.values < 0).any()
    first, *others = (
        _from_the_front(coordinate, length) if has_negatives else coordinate
        for coordinate, length in zip(_coordinates(indices), data.shape, strict=False)
    )
    for coordinate, length in zip(others, data.shape[1:], strict=False):
        first = like(coordinate, "add.Tensor", first, alpha=length)
    return first
