"""Collects ATen calls. Each states its results' shapes, which ExecuTorch must plan memory for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.rules import Ints, RuleTable, Value, need, single
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import NAMES, Array, Shape

__all__ = [
    "DType",
    "Graph",
    "Ints",
    "Rule",
    "Rules",
    "Value",
    "last_first",
    "need",
    "padded",
    "single",
]

# ATen has no strings, and only placeholders or packed forms of the types under 8 bits.
_DTYPES = frozenset(name for name in NAMES[:20] if name != "string") | {"float8_e8m0fnu"}
_LAYOUT_CHANGES = frozenset(
    {"view_copy", "permute_copy", "expand_copy", "select_copy.int"}
    | {"view_as_real_copy", "view_as_complex_copy"}
)


@dataclass(frozen=True)
class DType:
    """A dtype as an argument."""

    name: str


Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
Rules = RuleTable[Rule]


class Graph:
    def __init__(self, case: Case) -> None:
        self.case = case
        self._values: list[Value] = []
        self._calls: list[dict[str, Any]] = []
        self._used: set[str] = set()
        self._note = ""

    @property
    def output(self) -> Tensor:
        """The case's first output, as declared."""
        return next(each for each in self.case.outputs if each)

    def wants(self, position: int) -> bool:
        return position < len(self.case.outputs) and self.case.outputs[position] is not None

    def _value(
        self, dtype: str, shape: Sequence[int], data: Array | None = None, const: bool = False
    ) -> Value:
        need(dtype in _DTYPES, f"ATen has no {dtype} tensors")
        value = Value(f"v{len(self._values)}", dtype, tuple(map(int, shape)), data, const)
        self._values.append(value)
        return value

    def input(self, tensor: Tensor) -> Value:
        return self._value(tensor.dtype, tensor.dims, tensor.values, tensor.const)

    def constant(self, data: Array) -> Value:
        return self.input(Tensor.of(data, const=True))

    def _encoded(self, argument: Any) -> Any:
        if isinstance(argument, Value):
            self._used.add(argument.name)
            return {"tensor": argument.name}
        if isinstance(argument, DType):
            return {"dtype": argument.name}
        if isinstance(argument, list | tuple):
            return [self._encoded(each) for each in argument]
        if isinstance(argument, float) and not math.isfinite(argument):
            return {"float": str(argument)}
        need(not isinstance(argument, complex), "a complex scalar has no form here")
        need(not isinstance(argument, int) or argument < 2**63, "ATen's integer scalars are int64")
        return argument

    def several(
        self, results: Sequence[tuple[str, Sequence[int]]], op: str, *args: Any, **kwargs: Any
    ) -> list[Value]:
        """A call whose `results` have these dtypes and shapes."""
        values = [self._value(dtype, shape) for dtype, shape in results]
        self._calls.append(
            {
                "op": op,
                "args": self._encoded(args),
                "kwargs": {key: self._encoded(each) for key, each in kwargs.items()},
                "results": [value.name for value in values],
            }
        )
        return values

    def call(
        self, dtype: str, shape: Sequence[int], op: str, /, *args: Any, **kwargs: Any
    ) -> Value:
        return self.several([(dtype, shape)], op, *args, **kwargs)[0]

    def final(self, op: str, *args: Any, **kwargs: Any) -> Value:
        """A call whose result is the case's first output."""
        return self.call(self.output.dtype, self.output.dims, op, *args, **kwargs)

    def shaped(self, x: Value, shape: Sequence[int], op: str, *args: Any, **kwargs: Any) -> Value:
        """`op(x, ...)`, which keeps the dtype."""
        return self.call(x.dtype, shape, op, x, *args, **kwargs)

    def like(self, x: Value, op: str, *args: Any, **kwargs: Any) -> Value:
        """`op(x, ...)`, which keeps the dtype and broadcasts its tensors."""
        shapes = [each.shape for each in (x, *args) if isinstance(each, Value)]
        return self.shaped(x, np.broadcast_shapes(*shapes), op, *args, **kwargs)

    def cast(self, x: Value, dtype: str) -> Value:
        return (
            x if x.dtype == dtype else self.call(dtype, x.shape, "_to_copy", x, dtype=DType(dtype))
        )

    def widened(self, x: Value) -> Value:
        """A 16-bit float as float32. Rules widen through this, so that the result says so."""
        if x.dtype not in ("float16", "bfloat16"):
            return x
        self._note = f"computed in float32, so no {x.dtype} kernel ran"
        return self.cast(x, "float32")

    def view(self, x: Value, shape: Sequence[int]) -> Value:
        return x if x.shape == tuple(shape) else self.shaped(x, shape, "view_copy", shape)

    def expand(self, x: Value, shape: Sequence[int]) -> Value:
        return x if x.shape == tuple(shape) else self.shaped(x, shape, "expand_copy", shape)

    def permute(self, x: Value, axes: Sequence[int]) -> Value:
        if list(axes) == list(range(x.rank)):
            return x
        return self.shaped(x, [x.shape[axis] for axis in axes], "permute_copy", axes)

    def slice(self, x: Value, axis: int, start: int, end: int, step: int = 1) -> Value:
        shape = x.resized(axis, len(range(x.shape[axis])[start:end:step]))
        # ATen multiplies the step by a stride, which overflows; any step past the end is the same.
        step = min(step, max(x.shape[axis], 1))
        return self.shaped(x, shape, "slice_copy.Tensor", axis, start, end, step)

    def pad(self, x: Value, borders: Sequence[tuple[int, int]], fill: float = 0) -> Value:
        """`borders` are those of the last axes."""
        return self.shaped(x, padded(x, borders), "constant_pad_nd", last_first(borders), fill)

    def program(self, outputs: Sequence[Value]) -> Program:
        # Where the operator changes nothing, the runtime still has to copy.
        outputs = [each if each.data is None else self.like(each, "clone") for each in outputs]
        fed = [each for each in self._values if each.data is not None and each.name in self._used]
        kernels = sum(call["op"] not in _LAYOUT_CHANGES for call in self._calls)
        return Program(
            form="aten",
            meta={
                "values": {each.name: [each.dtype, each.shape] for each in self._values},
                "calls": self._calls,
                "constants": [each.name for each in fed if each.const],
                "invalid": self.case.expect_error,
            },
            inputs=[(each.name, each.values) for each in fed],
            outputs=[(each.name, each.dtype) for each in outputs],
            route="native" if (kernels or len(self._calls)) == 1 else "composed",
            note=self._note,
        )


def padded(x: Value, borders: Sequence[tuple[int, int]]) -> Shape:
    growth = [0] * (x.rank - len(borders)) + [sum(border) for border in borders]
    return tuple(length + extra for length, extra in zip(x.shape, growth, strict=True))


def last_first(borders: Sequence[tuple[int, int]]) -> list[int]:
    """ATen's order of pads."""
    return [amount for border in reversed(borders) for amount in border]
