"""Finds the smallest connected group of nodes that still shows a fault."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import TypeAlias

from opconform.whole_models.parts import Part, connected_groups, cut, without_side_outputs
from opconform.whole_models.trace import Trace

_ShowsIt: TypeAlias = Callable[[Sequence[int]], bool]


def smallest_part(trace: Trace, start: Part, shows_it: Callable[[Part], bool]) -> Part:
    """`start` shows the fault. Of several places that do, it finds the first."""

    def shows_as_in_the_model(group: Sequence[int]) -> bool:
        part = cut(trace, group, is_symbolic=start.is_symbolic)
        return bool(part.steps) and shows_it(part)

    def shows_by_itself(group: Sequence[int]) -> bool:
        part = without_side_outputs(cut(trace, group))
        return bool(part.steps) and shows_it(part)

    group = start.positions
    if start.is_symbolic:
        return _leading_to_the_end(trace, _shortest_start(group, shows_as_in_the_model), shows_it)
    if shows_as_in_the_model(unfolded := [at for at in group if at not in trace.folded]):
        group = unfolded
    group = _shortest_start(group, shows_as_in_the_model)
    group = _shortest_start(group[::-1], lambda end: shows_as_in_the_model(end[::-1]))[::-1]
    group = _thinned(trace, group, shows_as_in_the_model)
    if shows_by_itself(group):
        return without_side_outputs(cut(trace, _thinned(trace, group, shows_by_itself)))
    return cut(trace, group)


def _leading_to_the_end(trace: Trace, group: list[int], shows_it: Callable[[Part], bool]) -> Part:
    """It is cut nowhere else, since fixed shapes beside open ones make faults of their own."""
    ancestors = trace.network.with_makers(group[-1:], trace.network.maker)
    positions = [step.at for step in ancestors if step.at in set(group)]
    part = without_side_outputs(cut(trace, positions, is_symbolic=True))
    return part if part.steps and shows_it(part) else cut(trace, group, is_symbolic=True)


def _shortest_start(group: list[int], shows_it: _ShowsIt) -> list[int]:
    """Short ones are tried first, since they load quickly."""
    too_short, length = 0, 1
    while length < len(group) and not shows_it(group[:length]):
        too_short, length = length, 2 * length
    lengths = range(too_short + 1, min(length, len(group)))
    return group[: lengths.start + bisect_left(lengths, True, key=lambda n: shows_it(group[:n]))]


def _thinned(trace: Trace, group: list[int], shows_it: _ShowsIt) -> list[int]:
    """Drops halves, then quarters and so on, until no single node can go."""
    size = length = len(group)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(group):
            rest = group[:start] + group[start + size :]
            if rest and shows_it(rest):
                group = rest
            else:
                start += size
    group = next(filter(shows_it, connected_groups(trace.network, group)), group)
    return group if len(group) == length else _thinned(trace, group, shows_it)
