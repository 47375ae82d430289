"""Calls of a target's own operators. A value knows the call that made it, so no list is kept."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from opconform.model.graph import Value

# operator: does the case's work. layout: only rearranges data, so the route stays `native`.
# bridge: makes up for a difference in meaning, which makes the route `composed`.
Role = Literal["operator", "layout", "bridge"]

_serials = itertools.count()


@dataclass(eq=False)
class Call:
    op: str
    args: Sequence[Any]  # values, plain arguments, and lists of either
    kwargs: dict[str, Any]
    results: list[Value]
    role: Role
    serial: int = field(default_factory=lambda: next(_serials))

    @property
    def operands(self) -> list[Value]:
        return list(_values_in([*self.args, *self.kwargs.values()]))


def _values_in(arguments: Iterable[Any]) -> Iterator[Value]:
    for argument in arguments:
        if isinstance(argument, Value):
            yield argument
        elif isinstance(argument, list | tuple):
            yield from _values_in(argument)


def record(
    op: str,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    gives: Iterable[Value],
    role: Role = "operator",
) -> list[Value]:
    """The results of a new call, which have the types and shapes of `gives`."""
    call = Call(op, args, dict(kwargs), [kind.like() for kind in gives], role)
    for result in call.results:
        result.made_by = call
    return call.results


def producer(value: Value) -> Call | None:
    """None for an input or a constant."""
    return value.made_by if isinstance(value.made_by, Call) else None


def calls_for(results: Iterable[Value], given: Collection[Value | None] = ()) -> list[Call]:
    """Those that compute `results` from `given`, or from the inputs, in the order of making."""
    found: set[Call] = set()
    waiting = list(results)
    while waiting:
        value = waiting.pop()
        if (call := producer(value)) and call not in found and value not in given:
            found.add(call)
            waiting += call.operands
    return sorted(found, key=lambda call: call.serial)
