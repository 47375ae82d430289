"""The sweeps that the elementwise operators share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from opconform.model.case import Activation, Quant
from opconform.model.dtypes import Array, Shape, integer_range, is_float
from opconform.reference.recipes.coverage import BROADCASTS, QUANTISED, SHAPES, special_values
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import (
    converted,
    integers,
    per_tensor,
    planted,
    quantised,
    typical,
    uniform,
)
from opconform.reference.recipes.randomness import Random

Values: TypeAlias = Callable[[str, Shape], Fill]

# 255 elements: whole vectors of any width up to 128, and then the longest possible tail.
BODY_AND_TAIL = (5, 51)
_LENGTHS = (1, 3, 8, 9, 16, 17, 33, 64, 65, 1025)
_PAST_A_PAGE, _PAST_16_BITS = 4099, 2**16 + 259
# Enough for a runtime to split the work among threads, and not evenly.
_FEATURE_MAP = (1, 23, 55, 57)
_WITH_KERNELS_OF_THEIR_OWN = ("float16", "float64", "int32", "int64", "uint8")
_MAIN_BROADCASTS = (((3, 19), (19,)), ((3, 1), (3, 19)), ((4, 1, 5), (3, 1)))
_LARGE_BROADCASTS = (
    ((3, 1031), (1031,)),
    ((259, 1), (259, 19)),
    ((2, 67, 3, 5), (67, 1, 1)),
    ((2, 3, 2, 3, 5), (2, 1, 2, 1, 5)),
)


def between(low: float, high: float) -> Values:
    def fill(dtype: str, shape: Shape) -> Fill:
        if is_float(dtype):
            return uniform(dtype, shape, low, high)
        return integers(dtype, shape, int(low), int(high))

    return fill


def whole(low: int, high: int) -> Values:
    return partial(integers, low=low, high=high)


def any_bits(dtype: str, shape: Shape) -> Fill:
    return integers(dtype, shape, *integer_range(dtype))


def octaves(low: int, high: int, signed: bool = True) -> Values:
    """Magnitudes spread evenly over the powers of two from 2^low to 2^high."""

    def draw(shape: Shape, random: Random) -> Array:
        size = np.ldexp(random.uniform(shape, 1, 2), random.integers(shape, low, high - 1))
        return np.asarray(size * (random.integers(shape, 0, 1) * 2 - 1) if signed else size)

    return lambda dtype, shape: Fill(dtype, shape, partial(draw, shape))


def cycled(dtype: str, values: Sequence[Any], length: int = 63) -> Fill:
    """`values` over and over, so that each meets many lanes of a vector."""
    return Fill(dtype, (length,), lambda _: np.resize(converted(values, dtype), length))


@dataclass(frozen=True)
class Sweep:
    """One form of an operator. Its first dtype gets every shape, and the others a few."""

    dtypes: Sequence[str]
    operands: Sequence[Values] = (typical,)
    attrs: Mapping[str, Any] = field(default_factory=dict)
    gives: str | None = None
    opset: int | None = None

    def draft(self, dtype: str, name: str, inputs: Sequence[Fill | None], *tags: Tag) -> Draft:
        return Draft(
            dtype,
            words(name, **self.attrs, opset=self.opset),
            inputs,
            self.attrs,
            tags=(*tags, "attributes") if self.attrs else tags,
            gives=[self.gives or dtype],
            opset=self.opset,
        )

    def fills(self, dtype: str, *shapes: Shape) -> list[Fill]:
        """One shape serves every operand."""
        each = shapes * len(self.operands) if len(shapes) == 1 else shapes
        return [values(dtype, shape) for values, shape in zip(self.operands, each, strict=True)]

    def plain(self, name: str = "typical", tag: Tag = "basic") -> Iterator[Draft]:
        for dtype in self.dtypes:
            yield self.draft(dtype, name, self.fills(dtype, BODY_AND_TAIL), tag)

    def drawn(self, name: str, tag: Tag, *operands: Values) -> Iterator[Draft]:
        return replace(self, operands=operands).plain(name, tag)

    def shapes(self) -> Iterator[Draft]:
        yield from self.plain()
        first = self.dtypes[0]
        for tag, shape in SHAPES:
            yield self.draft(first, words(shape), self.fills(first, shape), tag)
        for dtype in self.dtypes:
            lengths = _LENGTHS if dtype == first else (17,) if dtype in ("float16", "int8") else ()
            for length in lengths:
                yield self.draft(dtype, words(n=length), self.fills(dtype, (length,)), "boundary")
            if dtype in (first, "float16"):
                length = _PAST_16_BITS if dtype == first else _PAST_A_PAGE
                yield self.draft(dtype, words(n=length), self.fills(dtype, (length,)), "long")

    def model_size(self) -> Draft:
        first = self.dtypes[0]
        return self.draft(first, words(_FEATURE_MAP), self.fills(first, _FEATURE_MAP), "model-size")

    def broadcasts(self) -> Iterator[Draft]:
        """For two operands."""
        first = self.dtypes[0]
        for dtype in self.dtypes:
            for shapes in BROADCASTS if dtype == first else BROADCASTS[:2]:
                yield self.draft(dtype, words(*shapes), self.fills(dtype, *shapes), "broadcast")
            for shapes in _LARGE_BROADCASTS if dtype == first else _MAIN_BROADCASTS:
                if dtype == first or dtype in _WITH_KERNELS_OF_THEIR_OWN:
                    yield self.draft(dtype, words(*shapes), self.fills(dtype, *shapes), "broadcast")
        for shape in ((), (3, 1, 1), (5,), (2, 3, 4, 5)):
            fed, weight = self.fills(first, (2, 3, 4, 5), shape)
            name = words("const_second", shape)
            yield self.draft(first, name, [fed, weight.as_const()], "const", "broadcast")
            weight, fed = self.fills(first, shape, (2, 3, 4, 5))
            name = words("const_first", shape)
            yield self.draft(first, name, [weight.as_const(), fed], "const", "broadcast")

    def points(self, name: str, tag: Tag, values: Sequence[Any]) -> Iterator[Draft]:
        """For one operand: `values` among ordinary ones."""
        for dtype in self.dtypes:
            yield self._planted(dtype, name, tag, values)

    def _planted(self, dtype: str, name: str, tag: Tag, values: Sequence[Any]) -> Draft:
        return self.draft(dtype, name, [planted(self.operands[0](dtype, (127,)), values)], tag)

    def specials(self, but: Sequence[Tag] = ()) -> Iterator[Draft]:
        """For one operand."""
        for dtype in self.dtypes:
            for tag, values in special_values(dtype):
                if tag not in but:
                    yield self._planted(dtype, tag, tag, values)

    def special_pairs(
        self, but: Sequence[Tag] = (), keep: Callable[[str, Any, Any], bool] | None = None
    ) -> Iterator[Draft]:
        """For two operands: special values against each other and against ordinary ones."""
        for dtype in self.dtypes:
            for tag, values in special_values(dtype):
                if tag in but:
                    continue
                ordinary = [1.5, -2.0] if is_float(dtype) else [1, 3, 10]
                if dtype.startswith("int"):
                    ordinary += [-1, -7]
                pairs = partial(_pairs, dtype, [*values, *ordinary], keep)
                length = (len(values) + len(ordinary)) ** 2 // 64 * 64 + 127
                sides = [Fill(dtype, (length,), partial(pairs, length, side)) for side in (0, 1)]
                yield self.draft(dtype, tag, sides, tag)

    def quantised(
        self, scale: float, out: tuple[float, int] | None = None, zero_point: int = -9
    ) -> Iterator[Draft]:
        """For one operand. Zero points are int8's, and `out` defaults to the input's parameters."""
        for dtype in QUANTISED:
            given = quant_for(dtype, scale, zero_point)
            draft = self.draft(dtype, "quantised", [quantised(dtype, (7, 143), given)], "quantised")
            yield replace(draft, quant=quant_for(dtype, *out) if out else given)


def _pairs(
    dtype: str,
    values: Sequence[Any],
    keep: Callable[[str, Any, Any], bool] | None,
    length: int,
    side: int,
    _: Random,
) -> Array:
    pairs = [pair for pair in product(values, values) if keep is None or keep(dtype, *pair)]
    column = converted([pair[side] for pair in pairs], dtype)
    # Both sides take one order, which mixes the kinds of pair that land in the tail.
    return np.resize(column[Random("pairs").permutation(len(pairs))], length)


def quant_for(dtype: str, scale: float, int8_zero_point: int) -> Quant:
    return per_tensor(scale, int8_zero_point + (128 if dtype == "uint8" else 0))


def quantised_pairs(
    scales: tuple[float, float, float], activations: Sequence[Activation] = ()
) -> Iterator[Draft]:
    """`scales` are those of the two operands and of the output."""
    shape = (2, 5, 7, 15)
    for dtype in QUANTISED:
        first, second, out = map(partial(quant_for, dtype), scales, (5, -14, -3))
        a = quantised(dtype, shape, first)
        for other, const in ((shape, False), ((15,), False), ((5, 1, 1), True)):
            b = quantised(dtype, other, second).as_const(const)
            name = words("quantised", other, const=int(const))
            yield Draft(dtype, name, [a, b], quant=out, tags=["quantised"])
        for activation in activations:
            inputs = [a, quantised(dtype, shape, second)]
            name = words("quantised", activation)
            yield Draft(dtype, name, inputs, quant=out, activation=activation, tags=["quantised"])
