"""A TFLite graph under construction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.model.case import Case, Quant
from opconform.model.dtypes import Array, Shape, is_float, to_numpy

# operator: does the case's work, so a delegate must take it. layout: only rearranges data.
# bridge: makes up for a difference in meaning, which makes the route `composed`.
Role = Literal["operator", "layout", "bridge"]


class NoIntegerKernel(NoLowering):
    """TFLite defines no quantised kernel for these tensors."""


@dataclass(frozen=True, eq=False)
class Value:
    dtype: str
    shape: Shape
    quant: Quant | None = None
    data: Array | None = None  # None for what a node computes
    const: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def known(self) -> Array:
        if self.data is None or self.quant:
            raise NoLowering("TFLite needs a quantised input of this operator as a plain number")
        return self.data

    @property
    def ints(self) -> list[int]:
        return [int(each) for each in self.known.flat]

    def computed(self, shape: Sequence[int] | None = None) -> "Value":
        """A new result of the same type."""
        return Value(self.dtype, self.shape if shape is None else tuple(shape), self.quant)


@dataclass
class Node:
    builtin: str
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    role: Role
    options: dict[str, Any]


def parameter(values: Any, *sources: Value | None, dtype: str = "int32") -> Value:
    """A tensor that restates `sources` in TFLite's terms. It is fed if any of them is."""
    try:
        data = np.array(values, to_numpy(dtype))
    except OverflowError as error:
        raise NoLowering(f"TFLite holds this parameter in {dtype}") from error
    const = all(source.const for source in sources if source)
    return Value(dtype, data.shape, data=data, const=const)


def scalar(number: float, like: Value) -> Value:
    if like.quant:
        raise NoIntegerKernel("a quantised kernel takes no plain constant")
    return parameter(number, dtype=like.dtype)


@dataclass
class Graph:
    case: Case
    results: Sequence[Value | None]  # the type of each output that the operator must give
    nodes: list[Node] = field(default_factory=list)

    @property
    def result(self) -> Value:
        if self.results[0] is None:
            raise NoLowering("the first output is omitted")
        return self.results[0]

    def add(
        self,
        builtin: str,
        *inputs: Value,
        like: Value | None = None,
        shape: Sequence[int] | None = None,
        role: Role = "operator",
        **options: Any,
    ) -> Value:
        """Adds a node. Its output is `like` the case's first, unless another is given."""
        output = (like or self.result).computed(shape)
        self.nodes.append(Node(builtin, inputs, [output], role, options))
        return output

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        shape = tuple(shape)
        if shape == x.shape:
            return x
        axis = x.quant.axis if x.quant else None
        if axis is not None and shape[: axis + 1] != x.shape[: axis + 1]:
            raise NoIntegerKernel("the channels of a per-channel tensor would move")
        if x.const and x.data is not None:
            return replace(x, shape=shape, data=x.data.reshape(shape))
        target = parameter(shape)
        return self.add("RESHAPE", x, target, like=x, shape=shape, role="layout", new_shape=shape)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if list(order) == list(range(x.rank)):
            return x
        moved = x.computed([x.shape[axis] for axis in order])
        if x.quant and x.quant.axis is not None:
            moved = replace(moved, quant=replace(x.quant, axis=order.index(x.quant.axis)))
        if x.const and x.data is not None:
            return replace(moved, data=x.data.transpose(order), const=True)
        return self.add("TRANSPOSE", x, parameter(order), like=moved, role="layout")

    def move_axis(self, x: Value, source: int, destination: int) -> Value:
        order = [axis for axis in range(x.rank) if axis != source % x.rank]
        order.insert(destination % x.rank, source % x.rank)
        return self.transpose(x, order)

    def require_moderate_inputs(self) -> None:
        """For formulas whose steps could overflow, underflow or mistreat a special value."""
        for tensor in self.case.inputs:
            if tensor and is_float(tensor.dtype):
                size = np.abs(tensor.values.astype(np.float64))
                moderate = (size == 0) | ((size > 1e-12) & (size < 1e12))
                if tensor.dtype != "float32" or not moderate.all():
                    raise NoLowering(
                        f"TFLite has no such {self.case.op}, and the formula that stands in for it "
                        "is accurate only for float32 of moderate size"
                    )


# It takes the graph, the operator's inputs in order (None if omitted), and attributes by keyword.
Rule = Callable[..., Value | Sequence[Value]]
RULES: dict[str, Rule] = {}


def lowers(*ops: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register
