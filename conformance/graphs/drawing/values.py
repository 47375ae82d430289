"""The values that go into a random graph, and those that may come out of its nodes."""

from dataclasses import dataclass

import numpy as np

from opconform.model.dtypes import Array, Shape, integer_range, is_float, name_of
from opconform.reference.recipes.fills import converted
from opconform.reference.recipes.randomness import Random

MOST_ELEMENTS = 4096
_LARGEST_FLOAT = 2000.0  # leaves float16 room for a regrouped sum
_LARGEST_INTEGER = 2.0**22  # runtimes that compute integers as floats have a finding already
_FAINTEST = 1e-3
_LEAST_RELATIVE_SPREAD = 1e-3


@dataclass(frozen=True)
class Spread:
    """How an input is filled, so that a later run can fill it anew."""

    low: float
    high: float
    steps_per_unit: int = 1000  # of floats; a few give ties and zeros

    def drawn(self, key: str, shape: Shape, dtype: str) -> Array:
        random = Random(key)
        if is_float(dtype):
            ends = (round(end * self.steps_per_unit) for end in (self.low, self.high))
            return converted(random.integers(shape, *ends) / self.steps_per_unit, dtype)
        least, greatest = (0, 1) if dtype == "bool" else integer_range(dtype)
        low, high = (min(max(int(end), least), greatest) for end in (self.low, self.high))
        return converted(random.integers(shape, low, high), dtype)


def is_tame(values: Array) -> bool:
    """Whether they are neither too many nor none, and all of an ordinary size."""
    if not 0 < values.size <= MOST_ELEMENTS:
        return False
    largest = _LARGEST_FLOAT if is_float(name_of(values.dtype)) else _LARGEST_INTEGER
    return bool(np.abs(values.astype(np.float64)).max() <= largest)


def is_dull(values: Array) -> bool:
    """Whether they are nearly zero or nearly constant, which hides what came before.

    The limits are far from rounding errors, so that the answer is the same with every libm.
    """
    low, high = float(values.min()), float(values.max())
    size = max(-low, high)
    return size < _FAINTEST or (values.size > 1 and high - low < _LEAST_RELATIVE_SPREAD * size)
