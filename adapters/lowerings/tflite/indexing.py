"""Operators that take or give positions."""

from dataclasses import replace

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite.conversions import cast_to
from opconform.adapters.lowerings.tflite.graph import Graph, Node, Value, lowers, parameter


def _from_the_front(graph: Graph, indices: Value, lengths: int | tuple[int, ...]) -> Value:
    """TFLite's indices are never negative."""
    if not (indices.known < 0).any():
        return indices
    if graph.case.expect_error:
        raise NoLowering("TFLite refuses every negative index, valid or not")
    divisor = parameter(lengths, dtype=indices.dtype)
    return graph.add("FLOOR_MOD", indices, divisor, like=indices, role="bridge")


@lowers("Gather", "BatchGather")
def _gather(
    graph: Graph, data: Value, indices: Value, *, axis: int = 0, batch_dims: int = 0
) -> Value:
    if data.dtype == "string" and data.rank > 1:
        raise NoLowering("TFLite gathers strings only from a vector")
    if -data.rank <= axis < data.rank:
        axis %= data.rank
        indices = _from_the_front(graph, indices, data.shape[axis])
    batch_dims += indices.rank if batch_dims < 0 else 0
    return graph.add("GATHER", data, indices, axis=axis, batch_dims=batch_dims)


@lowers("GatherND")
def _gather_nd(graph: Graph, data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    if batch_dims or not indices.rank:
        raise NoLowering("TFLite's GATHER_ND has no batch dimensions, and no scalar index")
    lengths = data.shape[: indices.shape[-1]]
    return graph.add("GATHER_ND", data, _from_the_front(graph, indices, lengths))


@lowers("OneHot")
def _one_hot(graph: Graph, indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    if indices.dtype not in ("int32", "int64") or (indices.known < 0).any():
        raise NoLowering("TFLite's ONE_HOT takes int32 or int64 indices, counted from the front")
    off, on = (parameter(each, values, dtype=values.dtype) for each in values.known)
    count = parameter(depth.ints[0], depth)
    return graph.add("ONE_HOT", indices, count, on, off, axis=axis % (indices.rank + 1))


@lowers("ReverseSequence")
def _reverse_sequence(
    graph: Graph, x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    return graph.add("REVERSE_SEQUENCE", x, lengths, seq_dim=time_axis, batch_dim=batch_axis)


@lowers("NonZero")
def _non_zero(graph: Graph, x: Value) -> Value:
    if not x.rank:
        raise NoLowering("TFLite's WHERE takes no scalar")
    return graph.transpose(graph.add("WHERE", x, shape=graph.result.shape[::-1]), (1, 0))


@lowers("TopK")
def _top_k(
    graph: Graph,
    x: Value,
    given: Value | None = None,
    *,
    axis: int = -1,
    k: int = 0,
    largest: int = 1,
    sorted: int = 1,  # noqa: A002
) -> list[Value]:
    if not largest:
        raise NoLowering("TFLite's TOPK_V2 finds only the largest")
    k = given.ints[0] if given else k
    rows = graph.move_axis(x, axis, -1)
    values = graph.result.computed([*rows.shape[:-1], k])
    places = replace(values, dtype="int32", quant=None)
    graph.nodes.append(
        Node("TOPK_V2", [rows, parameter(k, given)], [values, places], "operator", {})
    )
    outputs = values, cast_to(graph, places, "int64", "bridge")
    return [graph.move_axis(each, -1, axis) for each in outputs]
