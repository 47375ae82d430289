"""Inputs near the exact ones, chosen to make a discontinuous operator jump if it can."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from opconform.model.dtypes import Array, float_info, name_of, round_to

_MOST_INPUTS_VARIED_APART = 2


@dataclass(frozen=True)
class Interval:
    """Where each element of a float input may lie."""

    low: Array
    high: Array

    @classmethod
    def around(cls, values: Array, reach: Array) -> "Interval":
        dtype = name_of(values.dtype)
        wide, largest = values.astype(np.float64), float(float_info(dtype).max)
        ends = (np.where(np.isinf(reach), sign * largest, wide + sign * reach) for sign in (-1, 1))
        return cls(*(round_to(end, dtype) for end in ends))

    def nearest(self, target: Array | float) -> Array:
        return np.asarray(np.clip(target, self.low, self.high), self.low.dtype)


def probes(
    jumps: str, inputs: Sequence[Array | None], intervals: dict[int, Interval]
) -> Iterator[list[Array | None]]:
    """`jumps` is the definition's, and `intervals` holds the uncertain inputs by position."""
    for moved in _moves(jumps, inputs, intervals):
        yield [moved.get(at, values) for at, values in enumerate(inputs)]


def _moves(
    jumps: str, inputs: Sequence[Array | None], intervals: dict[int, Interval]
) -> Iterator[dict[int, Array]]:
    for ends in product((False, True), repeat=min(len(intervals), _MOST_INPUTS_VARIED_APART)):
        yield {
            at: interval.high if ends[turn % len(ends)] else interval.low
            for turn, (at, interval) in enumerate(intervals.items())
        }
    if any(
        ((each.low <= 0) & (each.high > each.low) & (each.high >= 0)).any()
        for each in intervals.values()
    ):
        yield {at: interval.nearest(0.0) for at, interval in intervals.items()}
    if jumps == "equality":
        a, b = (intervals.get(at) or _point(values) for at, values in enumerate(inputs))
        meeting = a.nearest(b.low)
        yield {0: meeting, 1: b.nearest(meeting)}
    if jumps == "order":
        for at, interval in intervals.items():
            yield from ({at: values} for values in _crossed(interval))


def _point(values: Array | None) -> Interval:
    assert values is not None
    return Interval(values, values)


def _crossed(interval: Interval) -> Iterator[Array]:
    """Any two positions differ in a bit, so one of these has the first high and the second low."""
    positions = np.arange(interval.low.size).reshape(interval.low.shape)
    for bit in range(max(interval.low.size - 1, 0).bit_length()):
        is_set = (positions >> bit) & 1 == 1
        yield np.where(is_set, interval.high, interval.low)
        yield np.where(is_set, interval.low, interval.high)
