"""Unique."""

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need, record
from opconform.adapters.lowerings.tflite.calls import bridge, parameter, rule
from opconform.adapters.lowerings.tflite.conversions import cast_to
from opconform.adapters.lowerings.tflite.layout import reshape, reverse
from opconform.adapters.lowerings.tflite.schema import TENSOR_TYPES

_INT32 = TENSOR_TYPES["int32"]


def _in_order_of_appearance(x: Value, count: int) -> list[Value]:
    """The distinct values, and which of them each element is."""
    gives = x.like([count]), Value("int32", x.shape)
    return record("UNIQUE", [x], {"idx_out_type": _INT32}, gives)


def _ascending(x: Value, count: int) -> list[Value]:
    """TOPK_V2 is TFLite's only way to sort."""
    descending = record("TOPK_V2", [x, parameter(x.size)], {}, [x, Value("int32", x.shape)])
    ordered, sources = (reverse(column, 0) for column in descending)
    distinct, groups = _in_order_of_appearance(ordered, count)
    places = reshape(sources, (x.size, 1))
    return [distinct, bridge("SCATTER_ND", places, groups, parameter(x.shape), gives=groups)]


@rule("Unique")
def unique(node: Node, x: Value) -> list[Value]:
    need(node["axis"] is None or x.rank == 1, "TFLite's UNIQUE compares elements, not slices")
    need(x.size, "TFLite doesn't say what UNIQUE makes of an empty tensor")
    find = _ascending if node["sorted"] else _in_order_of_appearance
    distinct, groups = find(reshape(x, [x.size]), node.result.size)
    count = bridge("SHAPE", distinct, gives=Value("int32", (1,)), out_type=_INT32)

    def by_group(builtin: str, terms: Value) -> Value:
        return bridge(builtin, terms, groups, count, gives=Value("int32", distinct.shape))

    firsts = by_group("UNSORTED_SEGMENT_MIN", parameter(np.arange(x.size)))
    counts = by_group("UNSORTED_SEGMENT_SUM", parameter(np.ones(x.size)))
    return [distinct, *(cast_to(numbers, "int64") for numbers in (firsts, groups, counts))]
