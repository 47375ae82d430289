"""Rearranges data around an operator. A constant is stored in the form that is wanted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opconform.adapters.lowerings.core import NoIntegerKernel, Value, record
from opconform.adapters.lowerings.tflite.calls import parameter
from opconform.model.dtypes import Shape


def channel_axis(x: Value) -> int | None:
    """The axis along which its scale changes, counted from the front."""
    if x.quant is None or x.quant.axis is None or len(x.quant.scale) == 1:
        return None
    return x.axis(x.quant.axis)


def reshape(x: Value, shape: Sequence[int]) -> Value:
    result, axis = x.like(shape), channel_axis(x)
    if result.shape == x.shape:
        return x
    if axis is not None and result.shape[: axis + 1] != x.shape[: axis + 1]:
        raise NoIntegerKernel("the channels of a per-channel tensor would move")
    result.quant = x.quant and replace(x.quant, axis=axis)
    if x.const:
        return replace(result, data=x.values.reshape(shape), const=True)
    return record("RESHAPE", [x, parameter(shape)], {"new_shape": shape}, [result], "layout")[0]


def transpose(x: Value, order: Sequence[int]) -> Value:
    if list(order) == list(range(x.rank)):
        return x
    result, axis = x.like([x.shape[axis] for axis in order]), channel_axis(x)
    if x.quant and axis is not None:
        result.quant = replace(x.quant, axis=order.index(axis))
    if x.const:
        return replace(result, data=x.values.transpose(order), const=True)
    return record("TRANSPOSE", [x, parameter(order)], {}, [result], "layout")[0]


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = [axis for axis in range(x.rank) if axis != x.axis(source)]
    order.insert(x.axis(destination), x.axis(source))
    return transpose(x, order)


def part(x: Value, spans: Sequence[range]) -> Value:
    """Along its leading axes."""
    rest = x.shape[len(spans) :]
    sizes = (*map(len, spans), *rest)
    if sizes == x.shape:
        return x
    if x.const and channel_axis(x) is None:
        data = x.values[tuple(slice(span.start, span.stop) for span in spans)]
        return replace(x.like(sizes), data=data, const=True)
    bounds = parameter([*(span.start for span in spans), *[0] * len(rest)]), parameter(sizes)
    return record("SLICE", [x, *bounds], {}, [x.like(sizes)], "layout")[0]


def element(x: Value, *position: int) -> Value:
    """x[position]."""
    return reshape(part(x, [range(at, at + 1) for at in position]), x.shape[len(position) :])


def reverse(x: Value, axis: int) -> Value:
    return record("REVERSE_V2", [x, parameter([axis])], {}, [x], "bridge")[0]


def stack(values: Sequence[Value], axis: int) -> Value:
    shape = (*values[0].shape[:axis], len(values), *values[0].shape[axis:])
    if len(values) == 1:
        return reshape(values[0], shape)
    options = {"values_count": len(values), "axis": axis}
    return record("PACK", values, options, [values[0].like(shape)], "layout")[0]


def broadcast(x: Value, shape: Shape) -> Value:
    if x.shape == shape:
        return x
    if x.const:
        return replace(x.like(shape), data=np.broadcast_to(x.values, shape), const=True)
    return record("BROADCAST_TO", [x, parameter(shape)], {}, [x.like(shape)], "bridge")[0]
