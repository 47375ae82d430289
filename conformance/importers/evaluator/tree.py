"""What the C++ and C# readers hand to the evaluator. Namespaces are dropped.

To add a kind of node, list it in `Expression` or `Statement`; mypy then names each `match` that
has no case for it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias


@dataclass(frozen=True, slots=True)
class NotUnderstood:
    """An expression or a statement that may have any effect. Reaching it ends the test block."""

    reason: str


@dataclass(frozen=True, slots=True)
class Constant:
    value: object


@dataclass(frozen=True, slots=True)
class Name:
    """`qualifier::word<template>`. `f<>` has an empty template, and `f` has None."""

    word: str
    template: tuple[Expression, ...] | None = None
    qualifier: Expression | None = None


@dataclass(frozen=True, slots=True)
class TypeSpec:
    """A type as it is written. Types are values, so this is an expression."""

    base: Expression
    const: bool = False
    reference: bool = False
    pointers: int = 0
    extents: tuple[Expression | None, ...] = ()  # None for `[]`


@dataclass(frozen=True, slots=True)
class AliasTemplate:
    """What `template <parameters> using name = target` gives the name."""

    parameters: tuple[TemplateParameter, ...]
    target: Expression


@dataclass(frozen=True, slots=True)
class Decltype:
    operand: Expression


@dataclass(frozen=True, slots=True)
class Sizeof:
    operand: Expression


@dataclass(frozen=True, slots=True)
class InitializerList:
    items: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class NumberList:
    """An initializer list of nothing but literals, which need no evaluating."""

    values: tuple[object, ...]


@dataclass(frozen=True, slots=True)
class NamedArgument:
    """`.name = value` in an initializer list, or C#'s `name: value` in a call."""

    name: str
    value: Expression


@dataclass(frozen=True, slots=True)
class Cast:
    type: Expression
    operand: Expression


@dataclass(frozen=True, slots=True)
class Construction:
    """`type{arguments}`."""

    type: Expression
    arguments: Expression


@dataclass(frozen=True, slots=True)
class Lambda:
    function: Function
    by_reference: bool  # how it captures


@dataclass(frozen=True, slots=True)
class Member:
    """`owner.name<template>`, or the same with `->`."""

    owner: Expression
    name: str
    template: tuple[Expression, ...] | None = None
    arrow: bool = False


@dataclass(frozen=True, slots=True)
class Index:
    owner: Expression
    indices: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class FunctionCall:
    callee: Expression
    arguments: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class Unary:
    operator: str
    operand: Expression


@dataclass(frozen=True, slots=True)
class Binary:
    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True)
class Assignment:
    operator: str  # "+" for `+=`, and "" for `=`
    target: Expression
    value: Expression


@dataclass(frozen=True, slots=True)
class Increment:
    operator: str  # "+" for `++`, and "-" for `--`
    target: Expression
    is_prefix: bool


@dataclass(frozen=True, slots=True)
class Conditional:
    """`condition ? then : otherwise`."""

    condition: Expression
    then: Expression
    otherwise: Expression


@dataclass(frozen=True, slots=True)
class Comma:
    left: Expression
    right: Expression


Expression: TypeAlias = (
    NotUnderstood
    | Constant
    | Name
    | TypeSpec
    | AliasTemplate
    | Decltype
    | Sizeof
    | InitializerList
    | NumberList
    | NamedArgument
    | Cast
    | Construction
    | Lambda
    | Member
    | Index
    | FunctionCall
    | Unary
    | Binary
    | Assignment
    | Increment
    | Conditional
    | Comma
)

AUTO = TypeSpec(Name("auto"))


def word_of(node: Expression) -> str:
    """The last word of a name, or "" for any other expression."""
    return node.word if isinstance(node, Name) else ""


@dataclass(frozen=True, slots=True)
class ExpressionStatement:
    expression: Expression


@dataclass(frozen=True, slots=True)
class Compound:
    """`{ statements }`, which has a scope of its own."""

    statements: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class StatementList:
    """Statements in the scope around them, as from `int a, b;`."""

    statements: tuple[Statement, ...] = ()


@dataclass(frozen=True, slots=True)
class Alias:
    """A constant name: a `using`, a typedef, an enumerator or a local function."""

    name: str
    target: Expression


@dataclass(frozen=True, slots=True)
class Variable:
    name: str | tuple[str, ...]  # several in a structured binding
    type: TypeSpec
    initializer: Expression | None = None
    style: Literal["=", "()", "{}"] = "="  # how the initializer is written


@dataclass(frozen=True, slots=True)
class LocalClass:
    definition: Class


@dataclass(frozen=True, slots=True)
class If:
    condition: Expression
    then: Statement
    otherwise: Statement | None


@dataclass(frozen=True, slots=True)
class Loop:
    """A `while`, a `do`, or a `for` without its first clause."""

    condition: Expression
    body: Statement
    advance: Expression | None = None
    tests_first: bool = True


@dataclass(frozen=True, slots=True)
class ForEach:
    name: str | tuple[str, ...]  # several in a structured binding
    type: TypeSpec
    sequence: Expression
    body: Statement


@dataclass(frozen=True, slots=True)
class SwitchArm:
    label: Expression | None  # None for `default`
    body: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class Switch:
    subject: Expression
    arms: tuple[SwitchArm, ...]


@dataclass(frozen=True, slots=True)
class Return:
    value: Expression | None


@dataclass(frozen=True, slots=True)
class Break:
    pass


@dataclass(frozen=True, slots=True)
class Continue:
    pass


Statement: TypeAlias = (
    NotUnderstood
    | ExpressionStatement
    | Compound
    | StatementList
    | Alias
    | Variable
    | LocalClass
    | If
    | Loop
    | ForEach
    | Switch
    | Return
    | Break
    | Continue
)


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: TypeSpec
    default: Expression | None = None


@dataclass(frozen=True, slots=True)
class TypeParameter:
    """`typename name = default`."""

    name: str
    default: Expression | None = None


TemplateParameter: TypeAlias = Parameter | TypeParameter


@dataclass(frozen=True, slots=True)
class MemberInitializer:
    """`name(arguments)` or `name{arguments}` before a constructor's body. It may name a base."""

    name: str
    arguments: Expression
    braced: bool


@dataclass(eq=False)
class Function:
    name: str
    parameters: tuple[Parameter, ...]
    returns: TypeSpec
    read_body: Callable[[], Statement] | None  # None: only declared
    template: tuple[TemplateParameter, ...] = ()
    specialised: tuple[Expression, ...] | None = None
    initializers: tuple[MemberInitializer, ...] = ()

    @cached_property
    def body(self) -> Statement:
        assert self.read_body is not None
        return self.read_body()


@dataclass(eq=False)
class Class:
    name: str
    bases: tuple[Expression, ...]
    members: Declarations
    template: tuple[TemplateParameter, ...] = ()
    specialised: tuple[Expression, ...] | None = None


@dataclass(eq=False)
class Declarations:
    """The contents of a file or of a class."""

    functions: defaultdict[str, list[Function]] = field(default_factory=lambda: defaultdict(list))
    classes: defaultdict[str, list[Class]] = field(default_factory=lambda: defaultdict(list))
    # Name to the statements that declare it; several mean that namespaces would have to decide.
    variables: defaultdict[str, list[Alias | Variable]] = field(
        default_factory=lambda: defaultdict(list)
    )
    statics: set[str] = field(default_factory=set)

    def include(self, other: Declarations) -> None:
        for name, functions in other.functions.items():
            self.functions[name] += functions
        for name, classes in other.classes.items():
            self.classes[name] += classes
        for name, statements in other.variables.items():
            known = self.variables[name]
            known += [statement for statement in statements if statement not in known]
        self.statics |= other.statics


def definitions(functions: list[Function]) -> list[Function]:
    """The functions that have a body, with the default arguments that their prototypes give."""
    defined = [function for function in functions if function.read_body]
    for prototype in functions:
        if prototype.read_body:
            continue
        for function in defined:
            if [p.type for p in function.parameters] == [p.type for p in prototype.parameters]:
                function.parameters = tuple(
                    replace(own, default=declared.default)
                    if declared.default and not own.default
                    else own
                    for own, declared in zip(function.parameters, prototype.parameters, strict=True)
                )
    return defined
