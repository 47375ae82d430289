"""Records calls of raw ops. Their results have a dtype, but no shape: rules know only inputs'."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core import Role, Rules, Value, record
from opconform.model.dtypes import HALVES, to_numpy

rule = Rules("opconform.adapters.lowerings.tensorflow")
# For nodes with quantised tensors, which are otherwise computed in floats.
quantised_rule = Rules("opconform.adapters.lowerings.tensorflow")

# A plain number takes the dtype of the call's last Value; a list is one input of many tensors.
Operand: TypeAlias = Value | float | list[Value]


def constant(values: Any, dtype: str = "int32") -> Value:
    try:
        with np.errstate(over="ignore"):
            return Value.of(np.array(values, to_numpy(dtype)))
    except OverflowError as error:
        raise NoLowering(f"TensorFlow holds this parameter in {dtype}") from error


def _dtypes(inputs: Sequence[Operand]) -> list[str]:
    leading = [each[0] if isinstance(each, list) else each for each in inputs]
    return [each.dtype for each in leading if isinstance(each, Value)]


def several(
    name: str, *inputs: Operand, dtypes: Sequence[str], role: Role = "operator", **attrs: Any
) -> list[Value]:
    operands = [
        constant(each, _dtypes(inputs)[-1]) if isinstance(each, int | float) else each
        for each in inputs
    ]
    return record(name, operands, attrs, map(Value, dtypes), role)


def op(name: str, *inputs: Operand, gives: str = "", **attrs: Any) -> Value:
    """Its one output has the dtype `gives`, or else that of its first tensor."""
    return several(name, *inputs, dtypes=[gives or _dtypes(inputs)[0]], **attrs)[0]


def bridge(name: str, *inputs: Operand, **attrs: Any) -> Value:
    return op(name, *inputs, role="bridge", **attrs)


def layout(name: str, *inputs: Operand, **attrs: Any) -> Value:
    return op(name, *inputs, role="layout", **attrs)


def select(condition: Value, then: Value, otherwise: Value | float) -> Value:
    return op("SelectV2", condition, then, otherwise, gives=then.dtype)


def cast(x: Value, dtype: str) -> Value:
    return x if x.dtype == dtype else bridge("Cast", x, gives=dtype, DstT=dtype)


def widened(x: Value) -> Value:
    """For a formula of several steps, which 16 bits would not carry accurately."""
    return cast(x, "float32") if x.dtype in HALVES else x


def reshape(x: Value, shape: Sequence[int]) -> Value:
    return x if x.known_shape == tuple(shape) else layout("Reshape", x, constant(shape, "int64"))


def expand(x: Value, axis: int) -> Value:
    return layout("ExpandDims", x, constant(axis))


def squeeze(x: Value, *axes: int) -> Value:
    return layout("Squeeze", x, squeeze_dims=list(axes)) if axes else x


def unstack(x: Value, count: int) -> list[Value]:
    return several("Unpack", x, dtypes=[x.dtype] * count, role="layout", num=count)


def split(x: Value, count: int, axis: int) -> list[Value]:
    if count == 1:
        return [x]
    return several(
        "Split", constant(axis), x, dtypes=[x.dtype] * count, role="layout", num_split=count
    )


def join(parts: list[Value], axis: int) -> Value:
    return parts[0] if len(parts) == 1 else layout("ConcatV2", parts, constant(axis))


def transpose(x: Value, order: Sequence[int]) -> Value:
    return x if list(order) == sorted(order) else layout("Transpose", x, constant(order))


def move_axis(x: Value, rank: int, source: int, destination: int) -> Value:
    order = [axis for axis in range(rank) if axis != source % rank]
    order.insert(destination % rank, source % rank)
    return transpose(x, order)
