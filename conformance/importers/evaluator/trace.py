"""What a test block was seen to do: the operators it ran, and what it expected of their results.

A result is never computed. It flows through the test as `Observed` elements, and an assertion that
sets one against a number makes that number the golden.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import array
from opconform.importers.evaluator.values import Host, Unknown, Value
from opconform.importers.limits import (
    MAX_BLOCK_DOUBTS,
    MAX_BLOCK_RUNS,
    Abandoned,
    Budget,
    Unreadable,
)
from opconform.importers.operation import Operation
from opconform.model.case import Quant, Tensor, Tolerance
from opconform.model.dtypes import Shape, to_numpy

EXACT = Tolerance()
_DERIVED = Unknown("checks a value computed from the result, and not the result")


def widest(first: Tolerance, second: Tolerance) -> Tolerance:
    if first == second:
        return first
    return Tolerance(
        rtol=max(first.rtol, second.rtol),
        atol=max(first.atol, second.atol),
        steps=max(first.steps, second.steps),
    )


@dataclass(eq=False)
class ExpectedResult:
    """One output of a run, and the values that the test expects in it."""

    dtype: str
    shape: Shape
    quant: Quant | None = None
    expected: dict[int, Value] = field(default_factory=dict)
    tolerance: Tolerance = EXACT
    flaw: str | None = None
    is_checked: bool = True  # False where not even the shape is known until the test states it
    is_flat: bool = False  # the test compared its values and ignored their shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def observe(self, budget: Budget, read_as: str | None = None) -> list[Value]:
        """Its elements, as seen through a buffer of `read_as`."""
        read_as = read_as or self.dtype
        if to_numpy(read_as).itemsize != to_numpy(self.dtype).itemsize:
            self.flaw = "reads its result into a buffer of another element size"
            raise Unreadable(self.flaw)
        return [Observed(self, index, read_as) for index in range(budget.allocate(self.size))]

    def golden(self) -> Tensor:
        if self.flaw:
            raise Unreadable(self.flaw)
        if len(self.expected) < self.size or not (self.is_checked or self.expected):
            extent = "only part" if self.expected else "none"
            raise Unreadable(f"checks {extent} of the result against known values")
        values = [self.expected[index] for index in range(self.size)]
        return Tensor.of(array(values, self.dtype, self.shape), quant=self.quant)


@dataclass(eq=False)
class Observed(Host):
    """One element of a result. A test may dequantise it, to `(stored - offset) * gain`."""

    result: ExpectedResult
    index: int
    read_as: str
    offset: float = 0
    gain: float | None = None

    def as_number(self, dtype: str) -> Value:
        narrow = to_numpy(self.read_as).itemsize <= 2
        keeps_value = dtype == "float64" or (narrow and dtype == "float32")
        return self if keeps_value or (dtype == self.read_as and not self.gain) else _DERIVED

    def truth(self) -> bool:
        raise Unreadable("branches on the result")

    def operate(self, operator: str, other: Value, reflected: bool) -> Value:
        if isinstance(other, Approximately):
            return other.operate(operator, self, not reflected)
        if operator == "==":
            return Claim(self, other)
        if operator == "-":
            return Distance(other, self) if reflected else Distance(self, other)
        scales = operator == "*" or (operator == "/" and not reflected)
        is_real = numbers.DTYPE_OF.get(type(other)) in numbers.FLOATS and 0 < other < math.inf
        if scales and is_real and self.result.quant and not self.gain:
            return replace(self, gain=float(other) if operator == "*" else 1 / float(other))
        return _DERIVED

    def expect(self, value: Value, tolerance: Tolerance) -> None:
        result = self.result
        if isinstance(value, Unknown):
            result.flaw = result.flaw or value.reason
        if not numbers.is_number(value):
            return
        if self.gain:
            value = float(np.rint(float(value) / self.gain + self.offset))
            tolerance = Tolerance(steps=round(tolerance.atol / self.gain))
        if self.read_as != result.dtype and "bool" not in (self.read_as, result.dtype):
            value = array([value], self.read_as).view(to_numpy(result.dtype))[0]
        elif result.dtype not in numbers.FLOATS and numbers.cast(value, result.dtype) != value:
            result.flaw = "expects a value that its output's dtype can't hold"
        result.expected.setdefault(self.index, value)
        result.tolerance = widest(result.tolerance, tolerance)


@dataclass(eq=False)
class Claim(Host):
    """A comparison that involves a result. It counts once the test asserts it."""

    left: Value
    right: Value
    tolerance: Tolerance = EXACT

    def as_number(self, dtype: str) -> Value:
        return self if dtype == "bool" else _DERIVED

    def truth(self) -> bool:
        raise Unreadable("branches on the result")


@dataclass(eq=False)
class Distance(Host):
    """`a - b` on its way to `abs(a - b) < limit`, or to being dequantised."""

    left: Value
    right: Value
    absolute: bool = False

    def operate(self, operator: str, other: Value, reflected: bool) -> Value:
        if isinstance(self.left, Observed) and numbers.is_number(self.right) and operator == "*":
            if self.absolute or self.left.gain:
                return _DERIVED
            return replace(self.left, offset=float(self.right)).operate("*", other, reflected)
        bounds = operator in ((">", ">=") if reflected else ("<", "<="))
        if self.absolute and bounds and numbers.is_number(other):
            return Claim(self.left, self.right, Tolerance(atol=as_written(other)))
        return _DERIVED


@dataclass(eq=False)
class Approximately(Host):
    """A value, or a sequence, that compares within a tolerance."""

    value: Value
    tolerance: Tolerance

    def operate(self, operator: str, other: Value, reflected: bool) -> Value:
        return Claim(self.value, other, self.tolerance) if operator == "==" else _DERIVED


def as_written(limit: Value) -> float:
    """A tolerance as its author typed it: 1e-5f is 1e-5, and not 9.99999975e-6."""
    if isinstance(limit, Unknown):
        raise Unreadable(limit.reason)
    if not numbers.is_number(limit) or not 0 <= float(limit) < math.inf:
        raise Unreadable("has a tolerance that is not understood")
    return float(str(limit) if numbers.DTYPE_OF[type(limit)] in numbers.FLOATS else limit)


@dataclass(eq=False)
class OperatorRun:
    """One execution of an operator. `translate` is called when the block has ended."""

    results: list[ExpectedResult]
    translate: Callable[[], Operation]
    must_fail: bool = False


@dataclass
class Trace:
    runs: list[OperatorRun] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)  # why a run was not recorded
    doubts: list[str] = field(default_factory=list)  # calls that were not understood
    expecting_failure: bool = False

    def record(
        self,
        results: list[ExpectedResult],
        translate: Callable[[], Operation],
        must_fail: bool = False,
    ) -> None:
        if len(self.runs) >= MAX_BLOCK_RUNS:
            raise Abandoned(f"runs more than {MAX_BLOCK_RUNS:,} operators")
        self.runs.append(OperatorRun(results, translate, must_fail or self.expecting_failure))

    def doubt(self, reason: str) -> None:
        self.doubts.append(reason)
        if len(self.doubts) > MAX_BLOCK_DOUBTS:
            raise Abandoned(reason)

    def refuse(self, reason: str) -> Unknown:
        self.refusals.append(reason)
        return Unknown(reason)
