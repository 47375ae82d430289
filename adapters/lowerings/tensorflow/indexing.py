"""Operators that take or give positions."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need, producer
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.model.dtypes import Shape


def _from_the_front(node: Node, indices: Value, lengths: int | Shape) -> Value:
    """TensorFlow's indices are never negative."""
    if not (indices.values < 0).any():
        return indices
    need(not node.is_invalid, "TensorFlow refuses every negative index, valid or not")
    return tf.bridge("FloorMod", indices, constant(lengths, indices.dtype))


def _coordinates(shape: Shape, axes: Sequence[int], dtype: str) -> list[Value]:
    """For each of `axes`, every element's own position along it."""
    grids = np.indices(shape, sparse=True)
    return [constant(np.broadcast_to(grids[axis], shape), dtype) for axis in axes]


def _whole_positions(node: Node, data: Value, indices: Value) -> Value:
    """From positions along the node's axis to positions along all."""
    parts = _coordinates(indices.shape, range(data.rank), indices.dtype)
    parts[node["axis"]] = _from_the_front(node, indices, data.shape[node["axis"]])
    return tf.bridge("Pack", parts, axis=-1)


@rule("Gather", "BatchGather", passes_faults=True)
def gather(node: Node, data: Value, indices: Value) -> Value:
    axis, batch_dims = node["axis"], 0 if node.op == "Gather" else node["batch_dims"]
    if -data.rank <= axis < data.rank:
        indices = _from_the_front(node, indices, data.shape[axis])
    return tf.op("GatherV2", data, indices, constant(axis), batch_dims=batch_dims)


@rule("GatherND", passes_faults=True)
def gather_nd(node: Node, data: Value, indices: Value) -> Value:
    need(indices.rank, "the indices have no last axis")
    batch_dims = node["batch_dims"]
    places = _from_the_front(node, indices, data.shape[batch_dims:][: indices.shape[-1]])
    if batch_dims:
        are_alike = indices.shape[:batch_dims] == data.shape[:batch_dims]
        need(are_alike, "TensorFlow's GatherNd doesn't broadcast batches")
        batches = _coordinates((*indices.shape[:-1], 1), range(batch_dims), indices.dtype)
        places = tf.bridge("ConcatV2", [*batches, places], constant(-1))
    return tf.op("GatherNd", data, places)


@rule("GatherElements")
def gather_elements(node: Node, data: Value, indices: Value) -> Value:
    return tf.op("GatherNd", data, _whole_positions(node, data, indices))


def _scatter(data: Value, places: Value, updates: Value, reduction: str) -> Value:
    kinds = {"none": "Update", "add": "Add", "max": "Max", "min": "Min"}
    need(reduction in kinds, f"TensorFlow's TensorScatter ops have no {reduction}")
    return tf.op(f"TensorScatter{kinds[reduction]}", data, places, updates)


@rule("ScatterND")
def scatter_nd(node: Node, data: Value, indices: Value, updates: Value) -> Value:
    places = _from_the_front(node, indices, data.shape[: indices.shape[-1]])
    if indices.rank == 1:  # TensorFlow would read a vector as many indices
        places, updates = tf.expand(places, 0), tf.expand(updates, 0)
    return _scatter(data, places, updates, node["reduction"])


@rule("Scatter", "ScatterElements")
def scatter_elements(node: Node, data: Value, indices: Value, updates: Value) -> Value:
    reduction = "none" if node.op == "Scatter" else node["reduction"]
    return _scatter(data, _whole_positions(node, data, indices), updates, reduction)


@rule("OneHot")
def one_hot(node: Node, indices: Value, depth: Value, pair: Value) -> Value:
    count, axis = depth.ints[0], node.result.axis(node["axis"])
    places = indices
    if indices.dtype not in ("int32", "int64"):
        places = tf.cast(indices, "int64")  # as the definition says
    if (indices.values < 0).any():
        is_negative = tf.bridge("Less", places, 0, gives="bool")
        places = tf.select(is_negative, tf.bridge("AddV2", places, count), places)
    if producer(pair):
        off, on = tf.unstack(pair, 2)
    else:
        off, on = (constant(each, pair.dtype) for each in pair.values.flat)
    return tf.op("OneHot", places, constant(count), on, off, gives=pair.dtype, axis=axis)


@rule("ReverseSequence")
def reverse_sequence(node: Node, x: Value, lengths: Value) -> Value:
    time, batch = node["time_axis"], node["batch_axis"]
    return tf.op("ReverseSequence", x, lengths, seq_dim=time, batch_dim=batch)


@rule("NonZero")
def non_zero(node: Node, x: Value) -> Value:
    return tf.transpose(tf.op("Where", x, gives="int64"), (1, 0))


@rule("Compress")
def compress(node: Node, x: Value, condition: Value) -> Value:
    places = tf.squeeze(tf.op("Where", condition, gives="int64"), 1)
    source = tf.reshape(x, [x.size]) if node["axis"] is None else x
    return tf.op("GatherV2", source, places, constant(node["axis"] or 0))


@rule("Unique")
def unique(node: Node, x: Value) -> list[Value]:
    axis, dtypes = node["axis"], (x.dtype, "int64", "int64")
    length = x.size if axis is None else x.shape[axis]
    source = tf.reshape(x, [length]) if axis is None else x
    y, inverse, counts = tf.several(
        "UniqueWithCountsV2", source, constant([axis or 0]), dtypes=dtypes, out_idx="int64"
    )
    places, found = constant(range(length), "int64"), tf.bridge("Size", counts, gives="int32")
    firsts = tf.bridge("UnsortedSegmentMin", places, inverse, found)
    if not node["sorted"]:
        return [y, firsts, inverse, counts]
    is_list = axis is None or x.rank == 1
    need(
        is_list and x.dtype not in ("bool", "string"),
        "TensorFlow's TopK sorts only a list of numbers",
    )
    _, descending = tf.several("TopKV2", y, found, dtypes=[x.dtype, "int32"], role="bridge")
    order, front = tf.bridge("ReverseV2", descending, constant([0])), constant(0)
    y, firsts, counts = (tf.bridge("GatherV2", part, order, front) for part in (y, firsts, counts))
    ranks = tf.cast(tf.bridge("InvertPermutation", order), "int64")
    return [y, firsts, tf.bridge("GatherV2", ranks, inverse, front), counts]


@rule("TopK")
def top_k(node: Node, x: Value, k: Value) -> list[Value]:
    def ordered(values: Value) -> Value:
        return values if node["largest"] else tf.bridge("Neg" if x.is_float else "Invert", values)

    rows, count = ordered(tf.move_axis(x, x.rank, node["axis"], -1)), constant(k.item)
    dtypes, sorts = (x.dtype, "int64"), bool(node["sorted"])
    top, places = tf.several("TopKV2", rows, count, dtypes=dtypes, sorted=sorts, index_type="int64")
    return [tf.move_axis(each, x.rank, -1, node["axis"]) for each in (ordered(top), places)]


@rule("ArgMax", "ArgMin")
def arg_extreme(node: Node, x: Value) -> Value:
    axis, takes_last = node["axis"], node["select_last_index"]
    source = tf.bridge("ReverseV2", x, constant([axis])) if takes_last else x
    found = tf.op(node.op, source, constant(axis), gives="int64")
    if takes_last:
        found = tf.bridge("Sub", x.shape[axis] - 1, found)
    return tf.expand(found, x.axis(axis)) if node["keepdims"] else found
