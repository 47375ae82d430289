"""Finds each operator's function and recipes among the modules of `operators/`."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any, TypeAlias, TypeVar

from opconform.reference.expected import Output
from opconform.reference.recipes.draft import Draft
from opconform.reference.recipes.variants import variants_of

NEWEST_OPSET = 29  # the last whose definitions the operators were written against

Function: TypeAlias = Callable[..., Output | Sequence[Output | None]]
Recipe: TypeAlias = Callable[[str], Iterable[Draft]]
F = TypeVar("F", bound=Function)
R = TypeVar("R", bound=Recipe)


@dataclass(frozen=True)
class Operator:
    function: Function
    since: int

    @cached_property
    def keywords(self) -> frozenset[str]:
        parameters = inspect.signature(self.function).parameters.values()
        return frozenset(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)

    @property
    def defaults(self) -> dict[str, Any]:
        """Of the attributes whose default is a plain value."""
        return {
            each.name: each.default
            for each in inspect.signature(self.function).parameters.values()
            if each.kind is each.KEYWORD_ONLY and isinstance(each.default, int | float | str)
        }


_operators: dict[str, Operator] = {}
_recipes: dict[str, list[Recipe]] = {}


def operator(name: str, *, since: int = 13) -> Callable[[F], F]:
    """Registers the function that defines `name` from opset `since` on.

    Inputs arrive by position, as read-only arrays of their own dtype or None. Attributes arrive by
    keyword. A function that asks for `opset` or `outputs` gets the case's opset, or how many
    outputs the case has.
    """

    def register(function: F) -> F:
        if name in _operators:
            raise ValueError(f"{name} is defined twice")
        _operators[name] = Operator(function, since)
        return function

    return register


def recipe(*names: str) -> Callable[[R], R]:
    """Registers a function that, given one of these operators' names, drafts its cases."""

    def register(function: R) -> R:
        for name in names:
            _recipes.setdefault(name, []).append(function)
        return function

    return register


@cache
def operators() -> dict[str, Operator]:
    package = import_module("opconform.reference.operators")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return dict(sorted(_operators.items()))


def drafts(name: str) -> Iterator[Draft]:
    defaults = operators()[name].defaults
    own = [draft for each in _recipes.get(name, ()) for draft in each(name)]
    yield from own
    yield from variants_of(name, own, defaults)
