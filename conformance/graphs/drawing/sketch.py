"""A graph that is being drawn: a builder that can take a step back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.graphs.builder import Builder, Operand, Setting, Wire
from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.values import MOST_ELEMENTS, Spread, is_dull, is_tame
from opconform.model.dtypes import Shape, is_float
from opconform.reference import ReferenceRefusal

WEIGHTS, POSITIVE = Spread(-1, 1), Spread(0.25, 2)
_FLOAT_SPREADS = {
    Spread(-2, 2): 12,
    Spread(-8, 8): 2,
    Spread(0.2, 3): 2,
    Spread(-3, -0.2): 1,
    Spread(-3, 3, steps_per_unit=2): 2,
}
_INTEGER_SPREADS = {Spread(-9, 9): 4, Spread(1, 12): 1, Spread(-100, 100): 1}
_SPECIAL_NUMBERS = (0, 1, 1, 2, -1, 0.5)  # unsigned types hold the first four, and integers five


@dataclass(frozen=True)
class Call:
    """How a node was added."""

    op: str
    operands: Sequence[Operand]
    keywords: dict[str, Any]
    results: Sequence[Wire]


class Sketch(Builder):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.dice = Dice(f"{setting.key}/structure")
        self.calls: list[Call] = []
        self.pool: list[Wire] = []  # what further steps may read, oldest first
        self.spreads: dict[str, Spread] = {}  # by the name of the input
        self._share_of_weights_fed = self.dice.weighted({0.0: 7, 0.3: 2, 1.0: 1})

    def several(self, op: str, outputs: int, *operands: Operand, **keywords: Any) -> list[Wire]:
        results = super().several(op, outputs, *operands, **keywords)
        self.calls.append(Call(op, operands, keywords, results))
        return results

    def attempt(self, step: Callable[[], Wire | Sequence[Wire]]) -> bool:
        """Takes the step, and takes it back unless all that it gives is worth judging."""
        nodes, inputs, counts = len(self.calls), len(self._inputs), self._counts.copy()
        pooled, spreads = len(self.pool), dict(self.spreads)
        try:
            results = as_wires(step())
        except ReferenceRefusal:
            results = []
        made = (wire for call in self.calls[nodes:] for wire in call.results)
        if (
            results
            and all(wire.is_defined and is_tame(wire.values) for wire in made)
            and not any(is_dull(wire.values) for wire in results)
        ):
            self.pool += results
            return True
        del self.calls[nodes:], self._nodes[nodes:], self._inputs[inputs:], self.pool[pooled:]
        self._counts, self.spreads = counts, spreads
        return False

    def maker_of(self, wire: Wire) -> Call | None:
        return next((call for call in reversed(self.calls) if wire in call.results), None)

    def last_call(self, op: str) -> Call | None:
        return next((call for call in reversed(self.calls) if call.op == op), None)

    def unread(self) -> list[Wire]:
        read = {name for node in self._nodes for name in node.inputs}
        return [wire for wire in self.pool if wire.name not in read and self.maker_of(wire)]

    def data(self, shape: Sequence[int], dtype: str, spread: Spread | None = None) -> Wire:
        """A fed input."""
        return self._filled("x", shape, dtype, spread, const=False)

    def parameter(self, shape: Sequence[int], dtype: str, spread: Spread | None = None) -> Wire:
        """A weight, which some graphs feed."""
        is_fed = self.dice.chance(self._share_of_weights_fed)
        return self._filled("w", shape, dtype, spread, const=not is_fed)

    def _filled(
        self, letter: str, shape: Sequence[int], dtype: str, spread: Spread | None, *, const: bool
    ) -> Wire:
        name = self._name(letter)
        spread = spread or self.dice.weighted(
            _FLOAT_SPREADS if is_float(dtype) else _INTEGER_SPREADS
        )
        self.spreads[name] = spread
        values = spread.drawn(f"{self.setting.key}/{name}", tuple(shape), dtype)
        return self._given(name, values, const=const)

    def steering(self, numbers: Sequence[int] | int) -> Wire:
        """Integers that set a shape or a layout. Few models feed them."""
        is_fed = self.dice.chance(self._share_of_weights_fed / 4)
        return (self.fed if is_fed else self.const)(numbers, "int64")

    def partner(self, x: Wire) -> Wire:
        """A second operand that broadcasts with `x`."""
        dice = self.dice
        if dice.chance(0.4) and (known := [wire for wire in self.pool if _go_together(wire, x)]):
            others = [wire for wire in known if wire is not x]
            if others or dice.chance(0.3):
                return dice.among(others if others and dice.chance(0.85) else known)
        if x.dtype != "bool" and dice.chance(0.3):
            return self.special(x)
        make = self.data if dice.chance(0.2) else self.parameter
        return make(self.shape_beside(x.shape), x.dtype)

    def special(self, x: Wire) -> Wire:
        """A constant that algebra can remove, in a shape that may forbid it."""
        dice = self.dice
        numbers = _SPECIAL_NUMBERS[: 6 if is_float(x.dtype) else 4 if x.dtype[0] == "u" else 5]
        ones = (1,) * dice.pick(0, 0, 0, 1, x.rank, min(x.rank + 1, 5))
        shape = ones if dice.chance(0.75) else self.shape_beside(x.shape)
        return self.const(np.full(shape, dice.among(numbers)), x.dtype)

    def shape_within(self, shape: Shape) -> Shape:
        """One that broadcasts to `shape`."""
        dice, rank = self.dice, len(shape)
        kind = dice.weighted({"same": 3, "scalar": 2, "channels": 3, "last": 2, "any": 3})
        if kind == "same" or not rank:
            return shape
        if kind == "scalar":
            return ()
        if kind == "last":
            return shape[-1:]
        if kind == "channels" and rank > 2:
            return (*dice.pick((), (1,)), shape[1], *[1] * (rank - 2))
        return tuple(dice.pick(1, length) for length in shape[dice.between(0, rank - 1) :])

    def shape_beside(self, shape: Shape) -> Shape:
        """One that broadcasts with `shape`, and now and then makes it larger."""
        dice = self.dice
        if dice.chance(0.85):
            return self.shape_within(shape)
        wider = [dice.between(2, 3) if length == 1 else dice.pick(1, length) for length in shape]
        return (dice.between(1, 3), *wider) if len(shape) < 5 and dice.chance(0.5) else (*wider,)


def as_wires(results: Wire | Sequence[Wire]) -> list[Wire]:
    return [results] if isinstance(results, Wire) else list(results)


def _go_together(a: Wire, b: Wire) -> bool:
    pairs = zip(a.shape[::-1], b.shape[::-1], strict=False)
    return (
        a.dtype == b.dtype
        and all(first == second or 1 in (first, second) for first, second in pairs)
        and math.prod(np.broadcast_shapes(a.shape, b.shape)) <= MOST_ELEMENTS
    )
