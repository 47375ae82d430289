"""Gathers and scatters. They work out their own shapes, so that a bad index reaches the kernel."""

import numpy as np

from opconform.adapters.lowerings.aten.calls import call, like, rule, shaped
from opconform.adapters.lowerings.aten.layout import view
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import is_integer

_REDUCTIONS = {"mul": "prod", "max": "amax", "min": "amin"}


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
    if not (indices.values < 0).any():
        return axis, indices
    negative = call("bool", indices.shape, "lt.Scalar", indices, 0)
    wrapped = like(indices, "add.Scalar", data.shape[axis])
    return axis, call(indices.dtype, indices.shape, "where.self", negative, wrapped, indices)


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
    need(node["reduction"] in ("none", "add"), "ATen's index_put only replaces or adds")
    adds = node["reduction"] == "add"
    return shaped(data, data.shape, "index_put", _coordinates(indices), updates, adds)
