"""Keeps each operator's function and recipes, by its full name."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias, TypeVar

from opconform.definitions import Definition, definition_of
from opconform.definitions.loading import (
    Origin,
    callers_origin,
    fault_in,
    load_entry_points,
    load_package,
)
from opconform.definitions.names import split_name
from opconform.model.errors import UsageError, did_you_mean
from opconform.reference.expected import Output
from opconform.reference.recipes.draft import Draft, check_draft
from opconform.reference.recipes.variants import variants_of

NEWEST_OPSET = 29  # the last whose definitions the operators were written against

Function: TypeAlias = Callable[..., Output | Sequence[Output | None]]
Recipe: TypeAlias = Callable[[str], Iterable[Draft]]
F = TypeVar("F", bound=Function)
R = TypeVar("R", bound=Recipe)


@dataclass(frozen=True)
class Operator:
    name: str
    function: Function
    since: int
    origin: Origin

    @property
    def definition(self) -> Definition:
        return definition_of(*split_name(self.name))

    @cached_property
    def keywords(self) -> frozenset[str]:
        parameters = inspect.signature(self.function).parameters.values()
        return frozenset(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)

    @cached_property
    def signature_defaults(self) -> dict[str, Any]:
        """A signature that was written for it has stated them, so its function needn't."""
        signature = self.definition.signature
        stated = signature.defaults if signature else {}
        return {name: value for name, value in stated.items() if name in self.keywords}

    @property
    def defaults(self) -> dict[str, Any]:
        """Of the attributes whose default is a plain value."""
        parameters = inspect.signature(self.function).parameters.values()
        own = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
        both = own | self.signature_defaults
        return {name: value for name, value in both.items() if isinstance(value, int | float | str)}


_ours: dict[str, Operator] = {}
_users: dict[str, Operator] = {}
_recipes: dict[str, list[tuple[Origin, Recipe]]] = {}


def operator(name: str, *, since: int | None = None) -> Callable[[F], F]:
    """Registers the function that defines `name` from opset `since` on: 13, or 1 in a domain.

    Inputs arrive by position, as read-only arrays of their own dtype or None. Attributes arrive by
    keyword. A function that asks for `opset` or `outputs` gets the case's opset, or how many
    outputs the case has.
    """
    origin = callers_origin()

    def register(function: F) -> F:
        known = _users if origin == "user" else _ours
        if name in known:
            raise ValueError(f"{name} is defined twice")
        known[name] = Operator(name, function, since or (1 if "." in name else 13), origin)
        operators.cache_clear()
        return function

    return register


def recipe(*names: str) -> Callable[[R], R]:
    """Registers a function that, given one of these operators' names, drafts its cases."""
    origin = callers_origin()

    def register(function: R) -> R:
        for name in names:
            _recipes.setdefault(name, []).append((origin, function))
        operators.cache_clear()
        return function

    return register


def reference_of(name: str) -> Callable[..., Any]:
    """The function of one of ONNX's operators, for a fused operator to build on."""
    load_package("opconform.reference.operators")
    return _ours[name].function


@cache
def operators() -> dict[str, Operator]:
    load_package("opconform.reference.operators")
    load_package("opconform.contrib")
    load_entry_points()
    found = dict(sorted((_ours | _users).items()))
    for name, own in _users.items():
        if not own.definition.history:
            raise UsageError(f"{name} has a function, and no signature; give it one with `define`")
    for name in sorted(_recipes.keys() - found.keys()):
        raise UsageError(f"{name} has a recipe, and no function{did_you_mean(name, found)}")
    return found


def operators_from(*origins: Origin) -> list[str]:
    return [name for name, found in operators().items() if found.origin in origins]


def names_meant_by(words: Iterable[str]) -> list[str]:
    """The operators that users call so, with or without their domains, in any letter case."""
    folded = {word.casefold() for word in words}
    return [
        name
        for name in operators()
        if not folded.isdisjoint((name.casefold(), split_name(name)[0].casefold()))
    ]


def _users_drafts(made: Recipe, name: str) -> list[Draft]:
    try:
        own = list(made(name))
        for draft in own:
            check_draft(draft)
    except Exception as error:
        file = inspect.getfile(made)
        raise fault_in(file, file, error) from error
    return own


def drafts(name: str) -> Iterator[Draft]:
    """Our recipes go with our function, and a user's with any."""
    found = operators()[name]
    own: list[Draft] = []
    for origin, made in _recipes.get(name, ()):
        if origin == "user":
            own += _users_drafts(made, name)
        elif origin == found.origin:
            own += made(name)
    yield from own
    yield from variants_of(name, own, found.defaults)
