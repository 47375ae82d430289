"""Operators that work along axes."""

from typing import Any

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import reduced_axes
from opconform.adapters.lowerings.tflite.calls import apply, need_moderate, parameter, rule
from opconform.adapters.lowerings.tflite.layout import move_axis, reshape
from opconform.adapters.lowerings.tflite.schema import TENSOR_TYPES

# The operators before, of and after the reduction.
_REDUCTIONS = {
    "ReduceL1": ("ABS", "SUM", None),
    "ReduceL2": ("SQUARE", "SUM", "SQRT"),
    "ReduceLogSum": (None, "SUM", "LOG"),
    "ReduceMax": (None, "REDUCE_MAX", None),
    "ReduceMean": (None, "MEAN", None),
    "ReduceMin": (None, "REDUCE_MIN", None),
    "ReduceProd": (None, "REDUCE_PROD", None),
    "ReduceSum": (None, "SUM", None),
    "ReduceSumSquare": ("SQUARE", "SUM", None),
}
_ON_BOOLEANS = {"REDUCE_MAX": "REDUCE_ANY", "REDUCE_MIN": "REDUCE_ALL"}
_L2_NORMALIZATION_FLOOR = 1e-6


@rule(*_REDUCTIONS, ignoring=["noop_with_empty_axes"])  # it is read if no axes are given
def reduce(node: Node, x: Value, axes: Value | None = None) -> Value:
    before, builtin, after = _REDUCTIONS[node.op]
    if before or after:
        need_moderate(node)
    if before:
        x = apply(node, before, x, shape=x.shape)
    if x.dtype == "bool":
        builtin = _ON_BOOLEANS[builtin]
    given = [x.axis(axis) for axis in axes.ints] if axes else []  # a kernel may mind their order
    along = parameter(given or reduced_axes(node), axes)
    reduced = apply(node, builtin, x, along, keep_dims=bool(node["keepdims"]))
    return apply(node, after, reduced) if after else reduced


@rule("ArgMax", "ArgMin", ignoring=["keepdims"])
def arg_extreme(node: Node, x: Value) -> Value:
    need(not node["select_last_index"], "TFLite picks the first of equal values")
    axis, builtin = x.axis(node["axis"]), "ARG_MAX" if node.op == "ArgMax" else "ARG_MIN"
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    found = apply(node, builtin, x, parameter(axis), shape=shape, output_type=TENSOR_TYPES["int64"])
    return reshape(found, node.result.shape)


@rule("CumSum")
def cum_sum(node: Node, x: Value, axis: Value) -> Value:
    flags: dict[str, Any] = {name: bool(node[name]) for name in ("exclusive", "reverse")}
    return apply(node, "CUMSUM", x, parameter(axis.ints[0], axis), **flags)


def _along(node: Node, builtin: str, x: Value, axis: int, **options: Any) -> Value:
    """For an operator that works along the last axis only."""
    rows = move_axis(x, axis, -1)
    return move_axis(apply(node, builtin, rows, shape=rows.shape, **options), -1, axis)


@rule("Softmax", "LogSoftmax")
def softmax(node: Node, x: Value) -> Value:
    if node.op == "Softmax":
        return _along(node, "SOFTMAX", x, node["axis"], beta=1.0)
    return _along(node, "LOG_SOFTMAX", x, node["axis"])


@rule("LpNormalization")
def lp_normalization(node: Node, x: Value) -> Value:
    need(node["p"] == 2, "TFLite normalises only by the L2 norm")
    if not x.quant:
        largest = np.abs(x.values.astype(np.float64)).max(node["axis"], initial=0)
        is_tiny = (largest > 0) & (largest < _L2_NORMALIZATION_FLOOR)
        need(not is_tiny.any(), f"TFLite divides by no less than {_L2_NORMALIZATION_FLOOR}")
    return _along(node, "L2_NORMALIZATION", x, node["axis"])


@rule("LRN")
def lrn(node: Node, x: Value) -> Value:
    size, alpha = node["size"], node["alpha"]
    need(x.rank == 4, "TFLite normalises only four dimensions")
    need(size % 2, "TFLite normalises only over an odd number of channels")
    terms = {"bias": node["bias"], "alpha": alpha / size, "beta": node["beta"]}
    return _along(node, "LOCAL_RESPONSE_NORMALIZATION", x, 1, radius=size // 2, **terms)
