"""Operators over typed, shaped values: the form in which rewrites and lowerings see a case."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, final

import numpy as np

from opconform.model.case import Activation, Case, Quant, Tensor
from opconform.model.dtypes import Array, Shape, is_float, name_of


class NotKnown(Exception):
    """A value's shape or data was asked for, and only the runtime knows it."""


@final
@dataclass(eq=False)
class Value:
    """An input, a constant, or what an operator computes. Values are told apart by identity."""

    dtype: str
    known_shape: Shape | None = None
    _: KW_ONLY
    quant: Quant | None = None
    data: Array | None = None  # what it holds in this case, where that is known
    const: bool = False
    name: str = ""
    made_by: object = None  # in a lowered graph, the target's call that computes it

    @classmethod
    def of(cls, data: Array, *, const: bool = True) -> "Value":
        return cls(name_of(data.dtype), data.shape, data=data, const=const)

    @property
    def shape(self) -> Shape:
        if self.known_shape is None:
            raise NotKnown("the shape of a tensor")
        return self.known_shape

    @property
    def values(self) -> Array:
        if self.data is None:
            raise NotKnown("the values of a tensor")
        return self.data

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_float(self) -> bool:
        return is_float(self.dtype)

    @property
    def ints(self) -> list[int]:
        return [int(number) for number in self.values.flat]

    @property
    def item(self) -> Any:
        """Its one element, as a Python value."""
        number = self.values.reshape(())
        return float(number) if self.is_float else number.item()

    def axis(self, axis: int) -> int:
        """Counted from the front."""
        return axis + self.rank if axis < 0 else axis

    def resized(self, axis: int, length: int) -> Shape:
        axis = self.axis(axis)
        return (*self.shape[:axis], length, *self.shape[axis + 1 :])

    def like(self, shape: Sequence[int] | None = None) -> "Value":
        """A new value of the same type, and of the same shape unless another is given."""
        lengths = self.known_shape if shape is None else tuple(map(int, shape))
        return Value(self.dtype, lengths, quant=self.quant)


def integers(*numbers: int) -> Value:
    return Value.of(np.array(numbers, np.int64))


@dataclass(frozen=True, eq=False)
class Node:
    """One operator. None in `inputs` or `outputs` omits an optional one."""

    op: str
    inputs: Sequence[Value | None]
    outputs: Sequence[Value | None]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    opset: int
    domain: str = ""
    activation: Activation | None = None
    is_invalid: bool = False  # the runtime is meant to refuse it
    is_layout: bool = False  # a rewrite added it, only to rearrange data

    def __getitem__(self, attribute: str) -> Any:
        return self.attrs[attribute]

    def input(self, position: int) -> Value | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def wants(self, position: int) -> bool:
        return position < len(self.outputs) and self.outputs[position] is not None

    @property
    def first(self) -> Value:
        """Its first input."""
        return next(value for value in self.inputs if value)

    @property
    def result(self) -> Value:
        """The type and shape of its first output."""
        return next(value for value in self.outputs if value)

    @property
    def values(self) -> list[Value]:
        return [value for value in (*self.inputs, *self.outputs) if value]

    @property
    def is_quantised(self) -> bool:
        return any(value.quant for value in self.values)


@dataclass(frozen=True)
class Graph:
    nodes: Sequence[Node]  # each after those whose outputs it reads
    outputs: Sequence[Value]

    @classmethod
    def of(cls, case: Case) -> "Graph":
        """`case` is as a lowering gets it: it lists its outputs, without values."""
        node = Node(
            case.op,
            [tensor and _value(tensor, f"x{at}") for at, tensor in enumerate(case.inputs)],
            [tensor and _value(tensor, f"y{at}") for at, tensor in enumerate(case.outputs)],
            case.attrs,
            opset=case.opset,
            domain=case.domain,
            activation=case.activation,
            is_invalid=case.expect_error,
        )
        return cls([node], [value for value in node.outputs if value])


def _value(tensor: Tensor, name: str) -> Value:
    return Value(
        tensor.dtype,
        tensor.shape,
        quant=tensor.quant,
        data=tensor.data,
        const=tensor.const,
        name=name,
    )


def without_trailing_gaps(values: Sequence[Value | None]) -> Sequence[Value | None]:
    return without_trailing_gaps(values[:-1]) if values and values[-1] is None else values
