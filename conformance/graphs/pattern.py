"""A pattern is a graph that some optimiser rewrites, with the near misses that it must leave."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any, TypeAlias, TypeVar

from opconform.definitions.checks import DEFAULT_OPSET
from opconform.graphs.builder import Wire
from opconform.reference.recipes.draft import words

Function: TypeAlias = Callable[..., Wire | Sequence[Wire]]
Choices: TypeAlias = Sequence[Any] | Mapping[str, Any]  # a mapping names values that are unwieldy
# For each parameter, the word that names its value.
Chosen: TypeAlias = Mapping[str, str]
_F = TypeVar("_F", bound=Function)


@dataclass(frozen=True)
class Pattern:
    name: str  # its module's and its function's
    function: Function
    parameters: Mapping[str, Mapping[str, Any]]  # the values of each, by their words
    forms: Sequence[str]
    crossed: Sequence[Sequence[str]]
    unless: Callable[..., object]
    opset: int
    dtypes: Sequence[str]
    runs: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    def arguments(self, chosen: Chosen) -> dict[str, Any]:
        return {name: self.parameters[name][word] for name, word in chosen.items()}

    def allows(self, chosen: Chosen) -> bool:
        return not self.unless(**self.arguments(chosen))

    def plain_forms(self) -> Iterator[Chosen]:
        """Those that are meant to be rewritten."""
        first = {name: next(iter(values)) for name, values in self.parameters.items()}
        return self._varied(first, self.forms)

    def near_misses(self, plain: Chosen) -> Iterator[Chosen]:
        """Each other value of one parameter, and all values of those that are crossed."""
        alone = ([name] for name in self.parameters if name not in self.forms)
        for names in (*alone, *self.crossed):
            yield from self._varied(plain, names)

    def _varied(self, chosen: Chosen, names: Sequence[str]) -> Iterator[Chosen]:
        for others in product(*(self.parameters[name] for name in names)):
            if self.allows(varied := {**chosen, **dict(zip(names, others, strict=True))}):
                yield varied

    def title(self, chosen: Chosen) -> str:
        """It names only what differs from the first values, so new parameters change no id."""
        return ",".join(
            word if name in self.forms else f"{name}={word}"
            for name, word in chosen.items()
            if name in self.forms or word != next(iter(self.parameters[name]))
        )


_patterns: dict[str, Pattern] = {}


def pattern(
    *,
    forms: Sequence[str] = (),
    crossed: Sequence[Sequence[str]] = (),
    unless: Callable[..., object] = lambda **_: False,
    opset: int = DEFAULT_OPSET,
    dtypes: Sequence[str] = ("float32", "float16"),
    runs: int = 1,
    **parameters: Choices,
) -> Callable[[_F], _F]:
    """Registers a function of a `Builder` and these parameters, which returns the graph's outputs.

    The first value of each parameter gives the pattern itself, and the others its near misses.
    Each value of those in `forms` is a pattern of its own. `unless` gets the same keywords as the
    function, and rules out what is no valid graph. With several `runs`, use `g.each_run`.
    """

    def register(function: _F) -> _F:
        name = f"{function.__module__.rpartition('.')[2]}/{function.__name__}"
        named = {key: _by_word(values) for key, values in parameters.items()}
        _patterns[name] = Pattern(
            name, function, named, forms, crossed, unless, opset, dtypes, runs
        )
        return function

    return register


def _by_word(values: Choices) -> Mapping[str, Any]:
    if isinstance(values, Mapping):
        return values
    named = {_word(value): value for value in values}
    if len(named) != len(values):
        raise ValueError(f"two of {values} have one name; give them as a mapping")
    return named


def _word(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else words(value)


@cache
def patterns() -> Iterable[Pattern]:
    package = import_module("opconform.graphs.patterns")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    return sorted(_patterns.values(), key=lambda pattern: pattern.name)


def _named(name: str) -> Pattern:
    patterns()
    return _patterns[name]
