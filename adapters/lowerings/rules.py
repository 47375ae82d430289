"""What the lowerings that write a list of calls share: tensors, and a table of rules."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.model.dtypes import Array, Shape, is_float

Ints: TypeAlias = Sequence[int] | None
_Rule = TypeVar("_Rule")


def need(condition: object, otherwise: str) -> None:
    if not condition:
        raise NoLowering(otherwise)


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    dtype: str
    shape: Shape
    data: Array | None = None  # of an input
    const: bool = False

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
    def values(self) -> Array:
        assert self.data is not None
        return self.data

    def ints(self) -> list[int]:
        """Axes, sizes and the like become plain arguments, whether or not they are fed."""
        return [int(each) for each in self.values.reshape(-1)]

    def item(self) -> Any:
        number = self.values.reshape(())
        return float(number) if self.is_float else number.item()

    def axis(self, axis: int) -> int:
        return axis + self.rank if axis < 0 else axis

    def resized(self, axis: int, length: int) -> Shape:
        axis = self.axis(axis)
        return (*self.shape[:axis], length, *self.shape[axis + 1 :])


class RuleTable(dict[str, _Rule]):
    """A rule takes its lowering's context, the operator's inputs, and its attributes by keyword."""

    def of(self, *ops: str) -> Callable[[_Rule], _Rule]:
        def register(rule: _Rule) -> _Rule:
            self.update(dict.fromkeys(ops, rule))
            return rule

        return register


def single(number: float) -> float:
    """An attribute's default, as ONNX holds it."""
    return float(np.float32(number))
