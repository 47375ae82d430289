"""Operators that work along axes."""

import math
from collections.abc import Sequence

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import reduced_axes
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule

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


@rule(*_REDUCTIONS)
def reduction(node: Node, x: Value, axes: Value | None = None) -> Value:
    before, op, after = _REDUCTIONS[node.op]
    is_needless = before == "Abs" and x.dtype.startswith("uint")
    terms = tf.op(before, x) if before and not is_needless else x
    op = _ON_BOOLEANS[op] if x.dtype == "bool" else op
    reduced = tf.op(op, terms, constant(reduced_axes(node)), keep_dims=bool(node["keepdims"]))
    return tf.op(after, reduced) if after else reduced


@rule("ReduceLogSumExp")
def log_sum_exp(node: Node, x: Value, given_axes: Value | None = None) -> Value:
    need(x.is_float, "TensorFlow has no logarithm of integers")
    wide, axes = tf.widened(x), constant(reduced_axes(node))
    peak = tf.op("Max", wide, axes, keep_dims=True)
    shift = tf.select(tf.op("IsFinite", peak, gives="bool"), peak, 0)
    total = tf.op("Sum", tf.op("Exp", tf.op("Sub", wide, shift)), axes, keep_dims=True)
    kept = tf.cast(tf.op("AddV2", tf.op("Log", total), shift), x.dtype)
    return kept if node["keepdims"] else tf.squeeze(kept, *axes.ints)


@rule("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Node, x: Value) -> Value:
    op = "Max" if node.op == "GlobalMaxPool" else "Mean"
    return tf.op(op, x, constant(range(2, x.rank)), keep_dims=True)


@rule("GlobalLpPool")
def global_lp_pool(node: Node, x: Value) -> Value:
    return norm(x, node["p"], range(2, x.rank), keep_dims=True)


def norm(x: Value, p: float, axes: Sequence[int], *, keep_dims: bool) -> Value:
    def over_axes(op: str, terms: Value) -> Value:
        return tf.op(op, terms, constant(axes), keep_dims=keep_dims)

    if p == 2:
        return over_axes("EuclideanNorm", x)
    sizes = tf.op("Abs", x)
    if p in (1, math.inf):
        return over_axes("Sum" if p == 1 else "Max", sizes)
    return tf.op("Pow", over_axes("Sum", tf.op("Pow", sizes, p)), 1 / p)


@rule("CumSum", "CumProd")
def scan(node: Node, x: Value, axis: Value) -> Value:
    op, along = node.op.capitalize(), tf.reshape(axis, ())
    return tf.op(op, x, along, exclusive=bool(node["exclusive"]), reverse=bool(node["reverse"]))


@rule("LogCumSumExp")
def log_cum_sum_exp(node: Node, x: Value) -> Value:
    # The definition accumulates in at least float32, and TensorFlow in the tensor's dtype.
    return tf.cast(tf.op("CumulativeLogsumexp", tf.widened(x), constant(node["axis"])), x.dtype)


@rule("Softmax", "LogSoftmax")
def softmax(node: Node, x: Value) -> Value:
    y = tf.op(node.op, tf.move_axis(x, x.rank, node["axis"], -1))
    return tf.move_axis(y, x.rank, -1, node["axis"])


@rule("Hardmax")
def hardmax(node: Node, x: Value) -> Value:
    axis = node["axis"]
    need(x.shape[axis], "TensorFlow's ArgMax takes no empty axis")
    places = tf.op("ArgMax", tf.move_axis(x, x.rank, axis, -1), constant(-1), gives="int64")
    on, off = (constant(each, x.dtype) for each in (1, 0))
    y = tf.op("OneHot", places, constant(x.shape[axis]), on, off, gives=x.dtype)
    return tf.move_axis(y, x.rank, -1, axis)
