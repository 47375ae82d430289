"""Operators that work along axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite.graph import Graph, Value, lowers, parameter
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


@lowers(*_REDUCTIONS)
def _reduce(
    graph: Graph,
    x: Value,
    given: Value | None = None,
    *,
    axes: Sequence[int] = (),
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Value:
    before, builtin, after = _REDUCTIONS[graph.case.op]
    axes = given.ints if given else axes
    if not axes and not noop_with_empty_axes:
        axes = range(x.rank)
    if before or after:
        graph.require_moderate_inputs()
    if before:
        x = graph.add(before, x, shape=x.shape)
    if x.dtype == "bool":
        builtin = _ON_BOOLEANS[builtin]
    along = parameter([axis % x.rank for axis in axes], given)
    reduced = graph.add(builtin, x, along, keep_dims=bool(keepdims))
    return graph.add(after, reduced) if after else reduced


@lowers("ArgMax", "ArgMin")
def _arg_extreme(
    graph: Graph, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Value:
    if select_last_index:
        raise NoLowering("TFLite picks the first of equal values")
    axis %= x.rank
    builtin = "ARG_MAX" if graph.case.op == "ArgMax" else "ARG_MIN"
    left, right = x.shape[:axis], x.shape[axis + 1 :]
    index_type = TENSOR_TYPES["int64"]
    found = graph.add(builtin, x, parameter(axis), shape=left + right, output_type=index_type)
    return graph.reshape(found, (*left, 1, *right)) if keepdims else found


@lowers("CumSum")
def _cum_sum(graph: Graph, x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    along = parameter(axis.ints[0], axis)
    return graph.add("CUMSUM", x, along, exclusive=bool(exclusive), reverse=bool(reverse))


def _along(graph: Graph, builtin: str, x: Value, axis: int, **options: Any) -> Value:
    """For an operator that works along the last axis only."""
    rows = graph.move_axis(x, axis, -1)
    return graph.move_axis(graph.add(builtin, rows, shape=rows.shape, **options), -1, axis)


@lowers("Softmax", "LogSoftmax")
def _softmax(graph: Graph, x: Value, *, axis: int | None = None) -> Value:
    shape = x.shape
    if graph.case.opset < 13:  # until then, all axes from `axis` on count as one
        first = 1 if axis is None else axis
        x, axis = graph.reshape(x, (*shape[:first], math.prod(shape[first:]))), -1
    axis = -1 if axis is None else axis
    if graph.case.op == "Softmax":
        return graph.reshape(_along(graph, "SOFTMAX", x, axis, beta=1.0), shape)
    return graph.reshape(_along(graph, "LOG_SOFTMAX", x, axis), shape)


@lowers("LpNormalization")
def _lp_normalization(graph: Graph, x: Value, *, axis: int = -1, p: int = 2) -> Value:
    if p != 2:
        raise NoLowering("TFLite normalises only by the L2 norm")
    if x.data is not None and not x.quant:
        largest = np.abs(x.data.astype(np.float64)).max(axis, initial=0)
        if ((largest > 0) & (largest < _L2_NORMALIZATION_FLOOR)).any():
            raise NoLowering(f"TFLite divides by no less than {_L2_NORMALIZATION_FLOOR}")
    return _along(graph, "L2_NORMALIZATION", x, axis)


@lowers("LRN")
def _lrn(
    graph: Graph,
    x: Value,
    *,
    size: int = 1,
    alpha: float = 1e-4,
    beta: float = 0.75,
    bias: float = 1.0,
) -> Value:
    if x.rank != 4 or size % 2 == 0:
        raise NoLowering("TFLite normalises four dimensions, over an odd number of channels")
    options = {"radius": size // 2, "bias": bias, "alpha": alpha / size, "beta": beta}
    return _along(graph, "LOCAL_RESPONSE_NORMALIZATION", x, 1, **options)
