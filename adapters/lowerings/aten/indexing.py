"""Gathers and scatters. They work out their own shapes, so that a bad index reaches the kernel."""

import numpy as np

from opconform.adapters.lowerings.aten.graph import Graph, Rules, Value, need
from opconform.model.case import Case
from opconform.model.dtypes import is_integer

RULES = Rules()

_REDUCTIONS = {"mul": "prod", "max": "amax", "min": "amin"}


def has_index_out_of_range(case: Case) -> bool:
    data, indices = [*case.inputs, None, None][:2]
    if not (data and indices and is_integer(indices.dtype) and data.values.size):
        return False
    if case.op in ("GatherND", "ScatterND"):
        first, depth = case.attrs.get("batch_dims", 0), indices.dims[-1] if indices.dims else 0
    else:
        axis = case.attrs.get("axis", 0)
        first, depth = axis + len(data.dims) * (axis < 0), 1
    if not 0 <= first < first + depth <= len(data.dims):
        return False
    lengths = np.array(data.dims[first : first + depth])
    return bool(((indices.values >= lengths) | (indices.values < -lengths)).any())


def _from_the_start(graph: Graph, indices: Value, length: int) -> Value:
    """ATen's gather and scatter take no negative indices."""
    if not (indices.values < 0).any():
        return indices
    negative = graph.call("bool", indices.shape, "lt.Scalar", indices, 0)
    wrapped = graph.like(indices, "add.Scalar", length)
    return graph.call(indices.dtype, indices.shape, "where.self", negative, wrapped, indices)


def _counters(graph: Graph, data: Value, count: int, rank: int) -> list[Value]:
    """Indices that keep the first `count` axes, among indices of this rank."""
    return [
        graph.constant(np.arange(length, dtype=np.int64).reshape(length, *[1] * (rank - axis - 1)))
        for axis, length in enumerate(data.shape[:count])
    ]


def _coordinates(graph: Graph, indices: Value) -> list[Value]:
    need(indices.shape[-1], "ATen needs at least one index")
    return [
        graph.shaped(indices, indices.shape[:-1], "select_copy.int", -1, position)
        for position in range(indices.shape[-1])
    ]


@RULES.of("Gather", "BatchGather")
def gather(
    graph: Graph, data: Value, indices: Value, *, axis: int = 0, batch_dims: int = 0
) -> Value:
    axis, batch_dims = data.axis(axis), indices.axis(batch_dims)
    picked = indices.shape[batch_dims:]
    shape = (*data.shape[:axis], *picked, *data.shape[axis + 1 :])
    if batch_dims:
        spread = (*indices.shape[:batch_dims], *[1] * (axis - batch_dims), *picked)
        kept = _counters(graph, data, axis, len(spread))
        return graph.shaped(data, shape, "index.Tensor", [*kept, graph.view(indices, spread)])
    if (indices.values < 0).any():
        return graph.shaped(data, shape, "index.Tensor", [*[None] * axis, indices])
    row = graph.view(indices, (indices.size,))
    return graph.view(
        graph.shaped(data, data.resized(axis, row.size), "index_select", axis, row), shape
    )


@RULES.of("GatherElements")
def gather_elements(graph: Graph, data: Value, indices: Value, *, axis: int = 0) -> Value:
    indices = _from_the_start(graph, indices, data.shape[axis])
    return graph.shaped(data, indices.shape, "gather", axis, indices)


@RULES.of("GatherND")
def gather_nd(graph: Graph, data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    shape = (*indices.shape[:-1], *data.shape[batch_dims + indices.shape[-1] :])
    kept = _counters(graph, data, batch_dims, indices.rank - 1)
    return graph.shaped(data, shape, "index.Tensor", [*kept, *_coordinates(graph, indices)])


@RULES.of("ScatterElements", "Scatter")
def scatter_elements(
    graph: Graph,
    data: Value,
    indices: Value,
    updates: Value,
    *,
    axis: int = 0,
    reduction: str = "none",
) -> Value:
    arguments = axis, _from_the_start(graph, indices, data.shape[axis]), updates
    if reduction in ("none", "add"):
        op = "scatter.src" if reduction == "none" else "scatter_add"
        return graph.shaped(data, data.shape, op, *arguments)
    need(reduction in _REDUCTIONS, f"the reduction {reduction} has no ATen form here")
    return graph.shaped(data, data.shape, "scatter_reduce.two", *arguments, _REDUCTIONS[reduction])


@RULES.of("ScatterND")
def scatter_nd(
    graph: Graph, data: Value, indices: Value, updates: Value, *, reduction: str = "none"
) -> Value:
    need(reduction in ("none", "add"), "ATen's index_put only replaces or adds")
    places = _coordinates(graph, indices)
    return graph.shaped(data, data.shape, "index_put", places, updates, reduction == "add")
