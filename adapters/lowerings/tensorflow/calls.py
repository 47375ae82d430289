"""A list of calls of raw ops, under construction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import Array, Shape, to_numpy

# operator: does the case's work. layout: only rearranges data, so the route stays `native`.
# bridge: makes up for a difference in meaning. Lacking either of those two is a skip.
Role = Literal["operator", "layout", "bridge"]
HALVES = ("float16", "bfloat16")


@dataclass(frozen=True, eq=False)
class Value:
    """Shapes are not tracked: only an input or a constant has one, along with its data."""

    dtype: str
    data: Array | None = None

    @property
    def known(self) -> Array:
        if self.data is None:
            raise ValueError("only the runtime knows this value")
        return self.data

    @property
    def shape(self) -> Shape:
        return self.known.shape

    @property
    def rank(self) -> int:
        return self.known.ndim

    @property
    def ints(self) -> list[int]:
        return [int(each) for each in self.known.flat]


# A plain number takes the dtype of the call's last Value; a list is one input of many tensors.
Operand: TypeAlias = Value | float | list[Value]


def constant(values: Any, dtype: str = "int32") -> Value:
    try:
        with np.errstate(over="ignore"):
            return Value(dtype, np.array(values, to_numpy(dtype)))
    except OverflowError as error:
        raise NoLowering(f"TensorFlow holds this parameter in {dtype}") from error


def chosen_axes(given: Value | None, attribute: Sequence[int], rank: int) -> list[int]:
    """From the input or the attribute, whichever the opset has; counted from the front."""
    return [axis % rank for axis in (given.ints if given else attribute)]


@dataclass(frozen=True)
class Call:
    op: str
    inputs: list[Value | list[Value]]
    attrs: dict[str, Any]
    outputs: list[Value]
    role: Role


@dataclass
class Calls:
    case: Case
    made: list[Call] = field(default_factory=list)
    cpu_only: str = ""  # why another device can't be judged

    @property
    def result(self) -> Tensor:
        """The dtype and shape of the first output."""
        return next(each for each in self.case.outputs if each)

    def several(
        self,
        op: str,
        *inputs: Operand,
        dtypes: Sequence[str],
        role: Role = "operator",
        **attrs: Any,
    ) -> list[Value]:
        operands = [
            constant(each, _dtypes(inputs)[-1]) if isinstance(each, int | float) else each
            for each in inputs
        ]
        outputs = [Value(dtype) for dtype in dtypes]
        self.made.append(Call(op, operands, attrs, outputs, role))
        return outputs

    def op(
        self, op: str, *inputs: Operand, gives: str = "", role: Role = "operator", **attrs: Any
    ) -> Value:
        """Its one output has the dtype `gives`, or else that of its first tensor."""
        return self.several(op, *inputs, dtypes=[gives or _dtypes(inputs)[0]], role=role, **attrs)[
            0
        ]

    def bridge(self, op: str, *inputs: Operand, **attrs: Any) -> Value:
        return self.op(op, *inputs, role="bridge", **attrs)

    def layout(self, op: str, *inputs: Operand, **attrs: Any) -> Value:
        return self.op(op, *inputs, role="layout", **attrs)

    def select(self, condition: Value, then: Value, otherwise: Value | float) -> Value:
        return self.op("SelectV2", condition, then, otherwise, gives=then.dtype)

    def cast(self, x: Value, dtype: str) -> Value:
        return x if x.dtype == dtype else self.bridge("Cast", x, gives=dtype, DstT=dtype)

    def widened(self, x: Value) -> Value:
        """For a formula of several steps, which 16 bits would not carry accurately."""
        return self.cast(x, "float32") if x.dtype in HALVES else x

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        if x.data is not None and x.shape == tuple(shape):
            return x
        return self.layout("Reshape", x, constant(shape, "int64"))

    def expand(self, x: Value, axis: int) -> Value:
        return self.layout("ExpandDims", x, constant(axis))

    def squeeze(self, x: Value, *axes: int) -> Value:
        return self.layout("Squeeze", x, squeeze_dims=list(axes)) if axes else x

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return x if list(order) == sorted(order) else self.layout("Transpose", x, constant(order))

    def move_axis(self, x: Value, rank: int, source: int, destination: int) -> Value:
        order = [axis for axis in range(rank) if axis != source % rank]
        order.insert(destination % rank, source % rank)
        return self.transpose(x, order)


def _dtypes(inputs: Sequence[Operand]) -> list[str]:
    leading = [each[0] if isinstance(each, list) else each for each in inputs]
    return [each.dtype for each in leading if isinstance(each, Value)]


# It takes the calls, the operator's inputs in order (None if omitted), and attributes by keyword.
Rule = Callable[..., Value | Sequence[Value]]
SomeRule = TypeVar("SomeRule", bound=Rule)
RULES: dict[str, Rule] = {}


def lowers(*ops: str) -> Callable[[SomeRule], SomeRule]:
    def register(rule: SomeRule) -> SomeRule:
        RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register
