"""Operators that take or give positions."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, constant, lowers
from opconform.model.dtypes import Shape, is_float

_SCATTERS = {
    "none": "TensorScatterUpdate",
    "add": "TensorScatterAdd",
    "max": "TensorScatterMax",
    "min": "TensorScatterMin",
}


def _from_the_front(tf: Calls, indices: Value, lengths: int | Shape) -> Value:
    """TensorFlow's indices are never negative."""
    if tf.case.expect_error:
        tf.cpu_only = "TensorFlow checks indices only on the CPU"
    if not (indices.known < 0).any():
        return indices
    if tf.case.expect_error:
        raise NoLowering("TensorFlow refuses every negative index, valid or not")
    return tf.bridge("FloorMod", indices, constant(lengths, indices.dtype))


def _coordinates(tf: Calls, shape: Shape, axes: Sequence[int], dtype: str) -> list[Value]:
    """For each of `axes`, every element's own position along it."""
    grids = np.indices(shape, sparse=True)
    return [constant(np.broadcast_to(grids[axis], shape), dtype) for axis in axes]


def _whole_positions(tf: Calls, data: Value, indices: Value, axis: int) -> Value:
    """From positions along one axis to positions along all."""
    parts = _coordinates(tf, indices.shape, range(data.rank), indices.dtype)
    parts[axis] = _from_the_front(tf, indices, data.shape[axis])
    return tf.bridge("Pack", parts, axis=-1)


@lowers("Gather", "BatchGather")
def _gather(tf: Calls, data: Value, indices: Value, *, axis: int = 0, batch_dims: int = 0) -> Value:
    if -data.rank <= axis < data.rank:
        indices = _from_the_front(tf, indices, data.shape[axis])
    return tf.op("GatherV2", data, indices, constant(axis), batch_dims=batch_dims)


@lowers("GatherND")
def _gather_nd(tf: Calls, data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    if not indices.rank:
        raise NoLowering("the indices have no last axis")
    places = _from_the_front(tf, indices, data.shape[batch_dims:][: indices.shape[-1]])
    if batch_dims:
        if indices.shape[:batch_dims] != data.shape[:batch_dims]:
            raise NoLowering("TensorFlow's GatherNd doesn't broadcast batches")
        batches = _coordinates(tf, (*indices.shape[:-1], 1), range(batch_dims), indices.dtype)
        places = tf.bridge("ConcatV2", [*batches, places], constant(-1))
    return tf.op("GatherNd", data, places)


@lowers("GatherElements")
def _gather_elements(tf: Calls, data: Value, indices: Value, *, axis: int = 0) -> Value:
    return tf.op("GatherNd", data, _whole_positions(tf, data, indices, axis))


def _scatter(tf: Calls, data: Value, places: Value, updates: Value, reduction: str) -> Value:
    if reduction not in _SCATTERS:
        raise NoLowering(f"TensorFlow has no scatter with {reduction}")
    return tf.op(_SCATTERS[reduction], data, places, updates)


@lowers("ScatterND")
def _scatter_nd(
    tf: Calls, data: Value, indices: Value, updates: Value, *, reduction: str = "none"
) -> Value:
    places = _from_the_front(tf, indices, data.shape[: indices.shape[-1]])
    if indices.rank == 1:  # TensorFlow would read a vector as many indices
        places, updates = tf.expand(places, 0), tf.expand(updates, 0)
    return _scatter(tf, data, places, updates, reduction)


@lowers("Scatter", "ScatterElements")
def _scatter_elements(
    tf: Calls,
    data: Value,
    indices: Value,
    updates: Value,
    *,
    axis: int = 0,
    reduction: str = "none",
) -> Value:
    return _scatter(tf, data, _whole_positions(tf, data, indices, axis), updates, reduction)


@lowers("OneHot")
def _one_hot(tf: Calls, indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    count, axis = depth.ints[0], axis % (indices.rank + 1)
    places = indices
    if indices.dtype not in ("int32", "int64"):
        places = tf.cast(indices, "int64")  # as the definition says
    if (indices.known < 0).any():
        is_negative = tf.bridge("Less", places, 0, gives="bool")
        places = tf.select(is_negative, tf.bridge("AddV2", places, count), places)
    off, on = (constant(each, values.dtype) for each in values.known.flat)
    return tf.op("OneHot", places, constant(count), on, off, gives=on.dtype, axis=axis)


@lowers("ReverseSequence")
def _reverse_sequence(
    tf: Calls, x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    return tf.op("ReverseSequence", x, lengths, seq_dim=time_axis, batch_dim=batch_axis)


@lowers("NonZero")
def _non_zero(tf: Calls, x: Value) -> Value:
    return tf.transpose(tf.op("Where", x, gives="int64"), (1, 0))


@lowers("Compress")
def _compress(tf: Calls, x: Value, condition: Value, *, axis: int | None = None) -> Value:
    places = tf.squeeze(tf.op("Where", condition, gives="int64"), 1)
    source = tf.reshape(x, [x.known.size]) if axis is None else x
    return tf.op("GatherV2", source, places, constant(axis or 0))


@lowers("Unique")
def _unique(
    tf: Calls,
    x: Value,
    *,
    axis: int | None = None,
    sorted: int = 1,  # noqa: A002
) -> list[Value]:
    if sorted:
        raise NoLowering("TensorFlow's Unique keeps the order of first occurrence")
    length = x.known.size if axis is None else x.shape[axis]
    source = tf.reshape(x, [length]) if axis is None else x
    dtypes = x.dtype, "int64", "int64"
    y, inverse, counts = tf.several(
        "UniqueWithCountsV2", source, constant([axis or 0]), dtypes=dtypes, out_idx="int64"
    )
    first = Value("int64")
    if any(tf.case.outputs[1:2]):
        places, found = constant(range(length), "int64"), tf.bridge("Size", counts)
        first = tf.bridge("UnsortedSegmentMin", places, inverse, found)
    return [y, first, inverse, counts]


@lowers("TopK")
def _top_k(
    tf: Calls,
    x: Value,
    given: Value | None = None,
    *,
    axis: int = -1,
    k: int = 0,
    largest: int = 1,
    sorted: int = 1,  # noqa: A002
) -> list[Value]:
    def ordered(values: Value) -> Value:
        return values if largest else tf.bridge("Neg" if is_float(x.dtype) else "Invert", values)

    rows = ordered(tf.move_axis(x, x.rank, axis, -1))
    count, dtypes = constant(given.ints[0] if given else k), (x.dtype, "int64")
    values, places = tf.several(
        "TopKV2", rows, count, dtypes=dtypes, sorted=bool(sorted), index_type="int64"
    )
    return [tf.move_axis(each, x.rank, -1, axis) for each in (ordered(values), places)]


@lowers("ArgMax", "ArgMin")
def _arg_extreme(
    tf: Calls, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Value:
    source = tf.bridge("ReverseV2", x, constant([axis])) if select_last_index else x
    found = tf.op(tf.case.op, source, constant(axis), gives="int64")
    if select_last_index:
        found = tf.bridge("Sub", x.shape[axis] - 1, found)
    return tf.expand(found, axis % x.rank) if keepdims else found
