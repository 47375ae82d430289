"""Ways to fill an input."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.model.case import Quant
from opconform.model.dtypes import (
    Array,
    Shape,
    integer_range,
    is_complex,
    is_float,
    is_integer,
    round_to,
    to_numpy,
)
from opconform.reference.recipes.draft import Fill
from opconform.reference.recipes.randomness import Random

_WORDS = ("", "a", "B", "two words", "naïve", "日本語", "0", "a longer string than most buffers")


def converted(values: Any, dtype: str) -> Array:
    """Numbers, arrays or nested lists as an array of `dtype`."""
    if is_float(dtype):
        return round_to(np.asarray(values, np.float64), dtype)
    if isinstance(values, np.ndarray | np.generic):
        return np.asarray(values).astype(to_numpy(dtype))
    return np.array(values, to_numpy(dtype))


def literal(dtype: str, values: Any) -> Fill:
    return Fill(dtype, np.shape(values), lambda _: converted(values, dtype))


def uniform(dtype: str, shape: Shape, low: float, high: float) -> Fill:
    return Fill(dtype, shape, lambda random: random.uniform(shape, low, high))


def integers(dtype: str, shape: Shape, low: int, high: int) -> Fill:
    """Whole numbers in [low, high], as far as an integer `dtype` reaches."""
    if is_integer(dtype):
        least, greatest = integer_range(dtype)
        low, high = max(low, least), min(high, greatest)
    return Fill(dtype, shape, lambda random: random.integers(shape, low, high))


def choice(dtype: str, shape: Shape, options: Sequence[Any]) -> Fill:
    def draw(random: Random) -> Array:
        return np.asarray(converted(options, dtype)[random.integers(shape, 0, len(options) - 1)])

    return Fill(dtype, shape, draw)


def typical(dtype: str, shape: Shape) -> Fill:
    """Unremarkable values of any dtype, of both signs where it has them."""
    if dtype == "string":
        return choice(dtype, shape, _WORDS)
    if dtype == "bool":
        return integers(dtype, shape, 0, 1)
    if is_integer(dtype):
        return integers(dtype, shape, -100, 100)
    if is_complex(dtype):
        return Fill(dtype, shape, lambda random: random.uniform((*shape, 2), -4, 4) @ [1, 1j])
    return uniform(dtype, shape, 0.25 if dtype == "float8_e8m0fnu" else -4, 4)


def away_from_zero(dtype: str, shape: Shape, low: float = 0.5, high: float = 2.0) -> Fill:
    """Floats of either sign with magnitudes in [low, high), so that every term matters."""

    def draw(random: Random) -> Array:
        return np.asarray(random.uniform(shape, low, high) * (random.integers(shape, 0, 1) * 2 - 1))

    return Fill(dtype, shape, draw)


def sparse(base: Fill, axis: int, keep: int) -> Fill:
    """Zeroes all but about `keep` values in each line along `axis`. A line's ends are kept."""

    def draw(random: Random) -> Array:
        values = base.draw(random)
        kept = np.moveaxis(random.uniform(base.shape) * base.shape[axis] < keep - 2, axis, 0)
        kept[:1] = kept[-1:] = True
        return np.where(np.moveaxis(kept, 0, axis), values, 0)

    return replace(base, draw=draw)


def planted(base: Fill, values: Sequence[Any]) -> Fill:
    """Puts `values` among the first elements and again at the very end.

    With an odd length of 67 or more, both a vector loop and its scalar tail meet them.
    """

    def draw(random: Random) -> Array:
        flat = converted(base.draw(random), base.dtype).reshape(-1).copy()
        special = converted(values, base.dtype)
        flat[1 : 1 + len(special)] = special
        flat[-len(special) :] = special
        return flat.reshape(base.shape)

    if math.prod(base.shape) <= 2 * len(values):
        raise ValueError("too small to hold the values twice")
    return replace(base, draw=draw)


def per_tensor(scale: float, zero_point: int) -> Quant:
    return Quant((float(np.float32(scale)),), (zero_point,))


def quantised(dtype: str, shape: Shape, quant: Quant) -> Fill:
    """Stored integers from the whole range of `dtype`."""
    return replace(integers(dtype, shape, *integer_range(dtype)), quant=quant)
