"""Drafts for operators that move data: each arrangement is tried on many kinds of payload."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from opconform.model.dtypes import NAMES, Array, Shape
from opconform.reference.recipes.coverage import COMMON, WIDE_INTEGERS, special_values
from opconform.reference.recipes.draft import Draft, Fill, Tag
from opconform.reference.recipes.fills import (
    choice,
    converted,
    literal,
    per_tensor,
    quantised,
    typical,
)
from opconform.reference.recipes.randomness import Random

STORABLE = tuple(name for name in NAMES if not name.startswith("float6_"))
# Copying kernels are specialised by the size of an element: 4, 1, 2 and 8 bytes.
WIDTHS = ("float32", "uint8", "float16", "int64")
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1

_SPECIAL = ("float32", "float16", "float64", *WIDE_INTEGERS)
_QUANTS = {"int8": per_tensor(0.05, -7), "uint8": per_tensor(0.02, 131)}


@dataclass(slots=True)
class Move:
    """A draft that still lacks its dtype. A shape among `inputs` stands for a payload."""

    name: str
    inputs: Sequence[Shape | Fill | None]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    tag: Tag = "basic"
    # None stands for the payload's dtype.
    gives: Sequence[str | None] = field(default=(None,), kw_only=True)
    opset: int | None = field(default=None, kw_only=True)

    def draft(self, dtype: str, payload: Callable[[str, Shape], Fill] = typical) -> Draft:
        inputs = [payload(dtype, each) if isinstance(each, tuple) else each for each in self.inputs]
        return Draft(
            dtype,
            self.name,
            inputs,
            self.attrs,
            tags=(self.tag,),
            gives=[each or dtype for each in self.gives],
            opset=self.opset,
            expect_error=self.tag == "invalid",
        )

    def variant(self, word: str, tag: Tag) -> "Move":
        return replace(self, name=f"{self.name},{word}", tag=tag)

    def with_const(self, const: bool, *at: int) -> "Move":
        """The inputs that are no payload, or only those `at` these positions, as weights or fed."""
        inputs = [
            each.as_const(const) if isinstance(each, Fill) and (not at or position in at) else each
            for position, each in enumerate(self.inputs)
        ]
        return replace(self.variant("const" if const else "fed", "const"), inputs=inputs)


def ints(values: Any, dtype: str = "int64") -> Fill:
    return literal(dtype, values)


def optional_ints(values: Any, dtype: str = "int64") -> Fill | None:
    return None if values is None else ints(values, dtype)


def trimmed(*inputs: Shape | Fill | None) -> list[Shape | Fill | None]:
    """Without the omitted inputs at the end."""
    kept = list(inputs)
    while kept[-1] is None:
        kept.pop()
    return kept


def tag_for(shape: Shape, *axes: int | None, otherwise: Tag = "attributes") -> Tag:
    if not shape:
        return "scalar"
    if 0 in shape:
        return "empty"
    if np.prod(shape) > 20_000:
        return "model-size"
    if len(shape) > 4:
        return "high-rank"
    if None in axes:
        return "defaults"
    return "negative-axis" if any(axis and axis < 0 for axis in axes) else otherwise


def given(**attrs: Any) -> dict[str, Any]:
    return {name: value for name, value in attrs.items() if value is not None}


def sprinkled(values: Sequence[Any]) -> Callable[[str, Shape], Fill]:
    """Half the elements are `values`, so that some reach the output whatever is selected."""

    def payload(dtype: str, shape: Shape) -> Fill:
        def draw(random: Random) -> Array:
            plain = converted(typical(dtype, shape).draw(random), dtype)
            special = choice(dtype, shape, values).draw(random)
            return np.where(random.uniform(shape) < 0.5, plain, special)

        return Fill(dtype, shape, draw)

    return payload


def on_dtypes(moves: Iterable[Move], dtypes: Sequence[str] = ("float32",)) -> Iterator[Draft]:
    for move in moves:
        for dtype in dtypes[:1] if move.tag in ("model-size", "invalid") else dtypes:
            yield move.draft(dtype)


def on_special_values(move: Move, dtypes: Sequence[str] = _SPECIAL) -> Iterator[Draft]:
    for dtype in dtypes:
        for tag, values in special_values(dtype):
            yield move.variant(tag, tag).draft(dtype, sprinkled(values))


def on_quantised(*moves: Move) -> Iterator[Draft]:
    """With the same scale and zero point going in and coming out."""

    def payload(dtype: str, shape: Shape) -> Fill:
        return quantised(dtype, shape, _QUANTS[dtype])

    for move in moves:
        for dtype, quant in _QUANTS.items():
            draft = move.variant("quantised", "quantised").draft(dtype, payload)
            yield replace(draft, quant=None if move.gives[0] else quant)


def on_every_payload(move: Move, dtypes: Sequence[str] = COMMON) -> Iterator[Draft]:
    yield from on_dtypes([move], dtypes)
    yield from on_special_values(move, [dtype for dtype in _SPECIAL if dtype in dtypes])
