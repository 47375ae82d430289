"""Choices that are the same on every machine and with every Python."""

import random
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import TypeVar

_T = TypeVar("_T")


class Dice:
    """Python promises a stable sequence for `random()` alone, so all else is made from that."""

    def __init__(self, key: str) -> None:
        self._next = random.Random(key).random

    def chance(self, probability: float) -> bool:
        return self._next() < probability

    def between(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int(self._next() * (high - low + 1))

    def among(self, options: Sequence[_T]) -> _T:
        return options[self.between(0, len(options) - 1)]

    def pick(self, *options: _T) -> _T:
        return self.among(options)

    def maybe(self, *options: _T) -> _T | None:
        """None half of the time, which leaves an attribute at its default."""
        return self.among(options) if self.chance(0.5) else None

    def weighted(self, weights: Mapping[_T, int]) -> _T:
        totals = list(accumulate(weights.values()))
        return list(weights)[bisect(totals, self.between(0, totals[-1] - 1))]

    def shuffled(self, items: Iterable[_T]) -> list[_T]:
        return sorted(items, key=lambda _: self._next())

    def axis(self, rank: int) -> int:
        """Often the last one, which most fused kernels assume."""
        return self.spelled(rank - 1 if self.chance(0.25) else self.between(0, rank - 1), rank)

    def axes(self, rank: int) -> list[int]:
        count = 1 if self.chance(0.5) else self.between(1, rank)
        chosen = self.shuffled(range(rank))[:count]
        ordered = sorted(chosen) if self.chance(0.7) else chosen
        return [self.spelled(axis, rank) for axis in ordered]

    def spelled(self, position: int, length: int) -> int:
        """Counted from the start or from the end."""
        return position - length if self.chance(0.35) else position
