"""Operators that take or give positions."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need, producer, record
from opconform.adapters.lowerings.tflite import stablehlo
from opconform.adapters.lowerings.tflite.calls import apply, bridge, has_opposites, parameter, rule
from opconform.adapters.lowerings.tflite.conversions import cast_to
from opconform.adapters.lowerings.tflite.layout import move_axis, part


def from_the_front(node: Node, indices: Value, lengths: int | tuple[int, ...]) -> Value:
    """TFLite's indices are never negative."""
    if (indices.values >= 0).all():
        return indices
    need(not node.is_invalid, "TFLite refuses every negative index, valid or not")
    return bridge("FLOOR_MOD", indices, parameter(lengths, dtype=indices.dtype), gives=indices)


@rule("Gather", passes_faults=True)
@rule("BatchGather")
def gather(node: Node, data: Value, indices: Value) -> Value:
    need(data.dtype != "string" or data.rank <= 1, "TFLite gathers strings only from a vector")
    axis, batch_dims = node["axis"], 0 if node.op == "Gather" else indices.axis(node["batch_dims"])
    if -data.rank <= axis < data.rank:
        axis = data.axis(axis)
        indices = from_the_front(node, indices, data.shape[axis])
    if data.dtype in stablehlo.WIDE_DTYPES and not (batch_dims or node.is_invalid):
        return stablehlo.gather(data, indices, axis, node.result)
    return apply(node, "GATHER", data, indices, axis=axis, batch_dims=batch_dims)


@rule("GatherElements")
def gather_elements(node: Node, data: Value, indices: Value) -> Value:
    """GATHER along the last axis, with all the others as batches."""
    need(data.dtype != "string" or data.rank == 1, "TFLite gathers strings only from a vector")
    axis, last = data.axis(node["axis"]), data.rank - 1
    reached = part(data, [range(length) for length in indices.resized(axis, data.shape[axis])])
    picks = move_axis(from_the_front(node, indices, data.shape[axis]), axis, last)
    rows = move_axis(reached, axis, last)
    picked = apply(node, "GATHER", rows, picks, shape=picks.shape, axis=last, batch_dims=last)
    return move_axis(picked, last, axis)


def with_own_position(coordinates: Value, axes: Sequence[int], place: int) -> Value:
    """Adds to each vector of coordinates where it lies along `axes`. It keeps `place` in them."""
    if not axes:
        return coordinates
    grid = np.moveaxis(np.indices(coordinates.shape[:-1], coordinates.dtype)[list(axes)], 0, -1)
    before, after = (Value.of(side) for side in np.split(grid, [place], -1))
    parts = [side for side in (before, coordinates, after) if side.shape[-1]]
    whole = coordinates.like(coordinates.resized(-1, coordinates.shape[-1] + len(axes)))
    return bridge("CONCATENATION", *parts, gives=whole, axis=coordinates.rank - 1)


@rule("GatherND", passes_faults=True)
def gather_nd(node: Node, data: Value, indices: Value) -> Value:
    batches = node["batch_dims"]
    need(not (batches and node.is_invalid), "TFLite's GATHER_ND has no batch dimensions")
    need(indices.rank, "TFLite's GATHER_ND takes no scalar index")
    indices = from_the_front(node, indices, data.shape[batches : batches + indices.shape[-1]])
    return apply(node, "GATHER_ND", data, with_own_position(indices, range(batches), batches))


@rule("OneHot")
def one_hot(node: Node, indices: Value, depth: Value, values: Value) -> Value:
    are_plain = indices.dtype in ("int32", "int64") and (indices.values >= 0).all()
    need(are_plain, "TFLite's ONE_HOT takes int32 or int64 indices, counted from the front")
    are_given = not (depth.quant or values.quant or producer(values))
    need(are_given, "TFLite needs the depth and the two values as plain numbers of their own")
    off, on = (parameter(each, values, dtype=values.dtype) for each in values.values)
    count = parameter(depth.ints[0], depth)
    return apply(node, "ONE_HOT", indices, count, on, off, axis=node.result.axis(node["axis"]))


@rule("ReverseSequence")
def reverse_sequence(node: Node, x: Value, lengths: Value) -> Value:
    time, batch = node["time_axis"], node["batch_axis"]
    return apply(node, "REVERSE_SEQUENCE", x, lengths, seq_dim=time, batch_dim=batch)


@rule("NonZero")
def non_zero(node: Node, x: Value) -> Value:
    need(x.rank, "TFLite's WHERE takes no scalar")
    return move_axis(apply(node, "WHERE", x, shape=node.result.shape[::-1]), 0, 1)


@rule("TopK", ignoring=["sorted"])  # without it, any order will do
def top_k(node: Node, x: Value, k: Value) -> list[Value]:
    def ranked(values: Value) -> Value:
        return values if node["largest"] else bridge("NEG", values, gives=values)

    can_rank = node["largest"] or has_opposites(x)
    need(can_rank, "TFLite's TOPK_V2 finds only the largest, and these values can't be negated")
    rows, count = move_axis(x, node["axis"], -1), k.ints[0]
    shape = rows.resized(-1, count)
    gives = node.result.like(shape), Value("int32", shape)
    values, places = record("TOPK_V2", [ranked(rows), parameter(count, k)], {}, gives)
    found = ranked(values), cast_to(places, "int64")
    return [move_axis(each, -1, node["axis"]) for each in found]
