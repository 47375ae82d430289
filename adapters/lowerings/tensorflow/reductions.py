"""Operators that work along axes."""

import math
from collections.abc import Sequence

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import (
    Calls,
    Value,
    chosen_axes,
    constant,
    lowers,
)
from opconform.model.dtypes import is_integer

# The ops before, of and after the reduction.
_REDUCTIONS = {
    "ReduceL1": ("Abs", "Sum", None),
    "ReduceL2": (None, "EuclideanNorm", None),
    "ReduceLogSum": (None, "Sum", "Log"),
    "ReduceMax": (None, "Max", None),
    "ReduceMean": (None, "Mean", None),
    "ReduceMin": (None, "Min", None),
    "ReduceProd": (None, "Prod", None),
    "ReduceSum": (None, "Sum", None),
    "ReduceSumSquare": ("Square", "Sum", None),
}
_ON_BOOLEANS = {"Max": "Any", "Min": "All"}


@lowers(*_REDUCTIONS, "ReduceLogSumExp")
def _reduce(
    tf: Calls,
    x: Value,
    given: Value | None = None,
    *,
    axes: Sequence[int] = (),
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Value:
    chosen = sorted(set(chosen_axes(given, axes, x.rank)))
    if not chosen and not noop_with_empty_axes:
        chosen = list(range(x.rank))
    if tf.case.op == "ReduceLogSumExp":
        kept = tf.cast(_log_sum_exp(tf, tf.widened(x), constant(chosen)), x.dtype)
        return kept if keepdims else tf.squeeze(kept, *chosen)
    before, op, after = _REDUCTIONS[tf.case.op]
    is_needless = before == "Abs" and x.dtype.startswith("uint")
    terms = tf.op(before, x) if before and not is_needless else x
    op = _ON_BOOLEANS[op] if x.dtype == "bool" else op
    reduced = tf.op(op, terms, constant(chosen), keep_dims=bool(keepdims))
    return tf.op(after, reduced) if after else reduced


def _log_sum_exp(tf: Calls, x: Value, axes: Value) -> Value:
    if is_integer(x.dtype):
        raise NoLowering("TensorFlow has no logarithm of integers")
    peak = tf.op("Max", x, axes, keep_dims=True)
    shift = tf.select(tf.op("IsFinite", peak, gives="bool"), peak, 0)
    total = tf.op("Sum", tf.op("Exp", tf.op("Sub", x, shift)), axes, keep_dims=True)
    return tf.op("AddV2", tf.op("Log", total), shift)


@lowers("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(tf: Calls, x: Value) -> Value:
    op = "Max" if tf.case.op == "GlobalMaxPool" else "Mean"
    return tf.op(op, x, constant(range(2, x.rank)), keep_dims=True)


@lowers("GlobalLpPool")
def _global_lp_pool(tf: Calls, x: Value, *, p: int = 2) -> Value:
    return norm(tf, x, p, range(2, x.rank), keep_dims=True)


def norm(tf: Calls, x: Value, p: float, axes: Sequence[int], *, keep_dims: bool) -> Value:
    def over_axes(op: str, terms: Value) -> Value:
        return tf.op(op, terms, constant(axes), keep_dims=keep_dims)

    if p == 2:
        return over_axes("EuclideanNorm", x)
    sizes = tf.op("Abs", x)
    if p in (1, math.inf):
        return over_axes("Sum" if p == 1 else "Max", sizes)
    return tf.op("Pow", over_axes("Sum", tf.op("Pow", sizes, p)), 1 / p)


@lowers("CumSum", "CumProd")
def _scan(tf: Calls, x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    op, along = tf.case.op.capitalize(), tf.reshape(axis, ())
    return tf.op(op, x, along, exclusive=bool(exclusive), reverse=bool(reverse))


@lowers("LogCumSumExp")
def _log_cum_sum_exp(tf: Calls, x: Value, *, axis: int = 0) -> Value:
    # The definition accumulates in at least float32, and TensorFlow in the tensor's dtype.
    return tf.cast(tf.op("CumulativeLogsumexp", tf.widened(x), constant(axis)), x.dtype)


def _along_last_axis(tf: Calls, rows: Value, length: int) -> Value:
    if tf.case.op != "Hardmax":
        return tf.op(tf.case.op, rows)
    if not length:
        raise NoLowering("TensorFlow's ArgMax takes no empty axis")
    on, off = (constant(each, rows.dtype) for each in (1, 0))
    places = tf.op("ArgMax", rows, constant(-1), gives="int64")
    return tf.op("OneHot", places, constant(length), on, off, gives=rows.dtype)


@lowers("Softmax", "LogSoftmax", "Hardmax")
def _softmax(tf: Calls, x: Value, *, axis: int | None = None) -> Value:
    if tf.case.opset < 13:  # until then, all axes from `axis` on count as one
        first = 1 if axis is None else axis
        outer, length = math.prod(x.shape[:first]), math.prod(x.shape[first:])
        return tf.reshape(_along_last_axis(tf, tf.reshape(x, (outer, length)), length), x.shape)
    axis = -1 if axis is None else axis
    y = _along_last_axis(tf, tf.move_axis(x, x.rank, axis, -1), x.shape[axis])
    return tf.move_axis(y, x.rank, -1, axis)
