"""Rearranges data around an operator. A constant is stored in the form that is wanted."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.adapters.lowerings.core import NoIntegerKernel, Value, record
from opconform.adapters.lowerings.tflite.calls import parameter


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
