"""What a front end hands to the evaluator.

A Node is a tuple that starts with its kind. `Expressions` and `Statements` have a method for each
kind, whose parameters name the tuple's other fields. Namespaces are dropped.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

Node: TypeAlias = tuple[Any, ...]


class TypeSpec(NamedTuple):
    """A type as it is written; also a Node."""

    kind: str
    base: Node
    const: bool = False
    reference: bool = False
    pointers: int = 0
    extents: tuple[Node | None, ...] = ()


def name_node(word: str) -> Node:
    return ("name", word, None, None)


def type_named(word: str) -> TypeSpec:
    return TypeSpec("type", name_node(word))


AUTO = type_named("auto")


class Parameter(NamedTuple):
    name: str
    type: TypeSpec | None  # None: a template's type parameter
    default: Node | None = None


@dataclass(eq=False)
class Function:
    name: str
    parameters: list[Parameter]
    returns: TypeSpec
    read_body: Callable[[], Node] | None  # None: only declared
    template: list[Parameter] = field(default_factory=list)
    specialised: list[Node] | None = None
    initializers: list[tuple[str, Node]] = field(default_factory=list)

    @cached_property
    def body(self) -> Node:
        assert self.read_body is not None
        return self.read_body()


@dataclass(eq=False)
class Class:
    name: str
    bases: list[Node]
    members: "Declarations"
    template: list[Parameter] = field(default_factory=list)
    specialised: list[Node] | None = None


@dataclass(eq=False)
class Declarations:
    """The contents of a file or of a class."""

    functions: defaultdict[str, list[Function]] = field(default_factory=lambda: defaultdict(list))
    classes: defaultdict[str, list[Class]] = field(default_factory=lambda: defaultdict(list))
    # Name to the statements that declare it; several mean that namespaces would have to decide.
    variables: defaultdict[str, list[Node]] = field(default_factory=lambda: defaultdict(list))
    statics: set[str] = field(default_factory=set)

    def include(self, other: "Declarations") -> None:
        for name, functions in other.functions.items():
            self.functions[name] += functions
        for name, classes in other.classes.items():
            self.classes[name] += classes
        for name, statements in other.variables.items():
            known = self.variables[name]
            known += [each for each in statements if each not in known]
        self.statics |= other.statics


def definitions(functions: list[Function]) -> list[Function]:
    """The functions that have a body, with the default arguments that their prototypes give."""
    defined = [each for each in functions if each.read_body]
    for prototype in functions:
        if prototype.read_body:
            continue
        for function in defined:
            if [p.type for p in function.parameters] == [p.type for p in prototype.parameters]:
                pairs = zip(function.parameters, prototype.parameters, strict=True)
                function.parameters = [p._replace(default=p.default or q.default) for p, q in pairs]
    return defined
