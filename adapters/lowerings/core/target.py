"""A target is a table of rules, and a way to write their calls down."""

import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import Any, TypeAlias, TypeVar

from opconform.adapters.adapter import NoLowering, Program
from opconform.adapters.lowerings.core.calls import Call
from opconform.adapters.lowerings.core.lowered import Lowered
from opconform.definitions import definition_of
from opconform.definitions.schemas import OUTPUT_DTYPE_ATTRIBUTES
from opconform.model.graph import Node, Value

# It takes the node, then its inputs in order, with None for one that is omitted before another.
RuleFunction: TypeAlias = Callable[..., Value | Sequence[Value]]
F = TypeVar("F", bound=RuleFunction)


class NoIntegerKernel(NoLowering):
    """The target has no quantised kernel for these tensors, so the node is tried in floats."""


def need(condition: object, otherwise: str) -> None:
    if not condition:
        raise NoLowering(otherwise)


class _ReadAttributes(Mapping[str, Any]):
    """Remembers which were read, so that none is ignored by oversight."""

    def __init__(self, attrs: Mapping[str, Any]) -> None:
        self._attrs = attrs
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return self._attrs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._attrs)

    def __len__(self) -> int:
        return len(self._attrs)


@dataclass(frozen=True)
class Rule:
    function: RuleFunction
    ignoring: Collection[str]
    passes_faults: bool
    follows_reference: bool

    def apply(self, node: Node, title: str) -> list[Value | None]:
        """A value for each of the node's outputs. `title` names the rule in messages."""
        need(len(node.inputs) in self._input_counts, f"{title} lacks an input")
        attrs = _ReadAttributes(node.attrs)
        returned = self.function(replace(node, attrs=attrs), *node.inputs)
        stated = definition_of(node.op, node.domain).stated(node.opset, node.attrs)
        if unread := stated.keys() - {*attrs.read, *self.ignoring, *OUTPUT_DTYPE_ATTRIBUTES}:
            raise NoLowering(f"{title} lacks the attribute {min(unread)}")
        given = [returned] if isinstance(returned, Value) else returned
        need(not any(node.outputs[len(given) :]), f"{title} lacks the later outputs")
        return [value and given[at] for at, value in enumerate(node.outputs)]

    @cached_property
    def _input_counts(self) -> range:
        _, *inputs = inspect.signature(self.function).parameters.values()
        named = [
            parameter for parameter in inputs if parameter.kind is not parameter.VAR_POSITIONAL
        ]
        least = sum(parameter.default is parameter.empty for parameter in named)
        return range(least, len(named) + 1 if named == inputs else 2**31)


class Rules:
    """A target's rules, from every module of its package. Calling it gives a decorator."""

    def __init__(self, package: str) -> None:
        self._package = package
        self._table: dict[tuple[str, str], Rule] = {}

    def __call__(
        self,
        *ops: str,
        domain: str = "",
        ignoring: Collection[str] = (),
        passes_faults: bool = False,
        follows_reference: bool = False,
    ) -> Callable[[F], F]:
        """A node is skipped if its rule never reads an attribute that isn't at its default.

        `ignoring` names those that can't change the answer, or show only in the outputs' shapes.
        `passes_faults` says that invalid input reaches the runtime's own kernel unchanged.
        `follows_reference` says that a composition takes the very steps from which the reference
        derives the operator's bound, so that it needs no trial against that bound.
        """

        def register(function: F) -> F:
            rule = Rule(function, ignoring, passes_faults, follows_reference)
            for op in ops:
                if self._table.setdefault((domain, op), rule) is not rule:
                    raise ValueError(f"{self._package} has two rules for {op}")
            return function

        return register

    @cached_property
    def table(self) -> dict[tuple[str, str], Rule]:
        """By domain and name."""
        for module in pkgutil.iter_modules(import_module(self._package).__path__):
            import_module(f"{self._package}.{module.name}")
        return self._table


# Rules that belong to no target: their calls are of ONNX's own operators.
COMPOSITIONS = Rules("opconform.adapters.lowerings.compositions")


@dataclass(frozen=True)
class Quantisation:
    """How a target whose tensors carry a scale goes to float32 and back."""

    dequantise: Callable[[Value], Value]
    quantise: Callable[[Value, Value], Value]  # to the type of the second


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str  # for messages
    rules: Rules
    # Clips a result of the node, for its activation, to two limits. For a plain integer they are
    # integers that its dtype holds.
    activate: Callable[[Node, Value, float, float], Value]
    write: Callable[[Lowered], Program]
    quantisation: Quantisation | None = None
    # Given the calls of one rule, or of one activation, it raises for what the target lacks.
    check: Callable[[Node, Sequence[Call]], None] = lambda node, calls: None
