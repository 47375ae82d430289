"""What expressions evaluate to, besides numbers, `str` and None (a null pointer)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from opconform.importers.evaluator.tree import Function
from opconform.importers.limits import Unreadable

Value: TypeAlias = Any
Builtin: TypeAlias = Callable[..., Value]  # takes a Call, then the arguments
MISSING: Any = object()


@dataclass(frozen=True)
class Unknown:
    """Whatever is computed from an Unknown is that Unknown, so its reason reaches the report."""

    reason: str


@dataclass(frozen=True)
class Symbol:
    """An enumerator of the API under test. Only its name is known."""

    name: str


@dataclass(frozen=True)
class Type:
    """Types are values too. A number's type is named by its dtype."""

    name: str
    args: tuple[Value, ...] = ()
    make: Builtin | None = field(default=None, compare=False)
    member: Callable[["Type", str], Value] | None = field(default=None, compare=False)


ANY = Type("any")  # holds whatever it is given: `auto`, and the API's handles and enums
ILL_FORMED = Type("ill-formed")  # from a false enable_if


@dataclass(frozen=True)
class Template:
    """A name whose value is computed from its template arguments."""

    apply: Callable[..., Value]


@dataclass(slots=True, eq=False)
class Cell:
    """A variable. References share it."""

    value: Value
    type: Type = ANY
    const: bool = False


@dataclass(slots=True, eq=False)
class Vec:
    """Any sequence: a vector, an array, a span or a tuple."""

    element: Type
    stored: list[Value]
    doubt: Unknown | None = None  # set once unknown code may have changed it

    @property
    def items(self) -> list[Value]:
        if self.doubt:
            raise Unreadable(self.doubt.reason)
        return self.stored


@dataclass(slots=True, eq=False)
class Slot:
    """One element of a Vec, usable where a Cell is."""

    vec: Vec
    index: int
    const: bool = False

    @property
    def type(self) -> Type:
        return self.vec.element

    @property
    def value(self) -> Value:
        return self.vec.doubt or self.vec.stored[self.index]

    @value.setter
    def value(self, value: Value) -> None:
        self.vec.stored[self.index] = value


Place: TypeAlias = Cell | Slot


@dataclass(frozen=True, slots=True)
class Pointer:
    """A pointer or an iterator into a Vec."""

    vec: Vec
    offset: int = 0
    viewed_as: Type | None = None  # after a cast to another element type


@dataclass(frozen=True, slots=True)
class Address:
    """A pointer to a variable."""

    place: Place


@dataclass(frozen=True, slots=True)
class Maybe:
    """An optional; None when it is empty."""

    value: Value


@dataclass(slots=True, eq=False)
class Braces:
    """An initializer list that has not met its type yet."""

    items: list[Value]
    named: dict[str, Value] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Scope:
    parent: "Scope | None"
    names: dict[str, Place] = field(default_factory=dict)

    def find(self, name: str) -> Place | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None


@dataclass(slots=True, eq=False)
class Instance:
    """An object of a class that the source defines. Its scope holds its fields and methods."""

    type: Type
    scope: Scope
    fields: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Overloads:
    """Functions of the source that share a name, and the scope that they see."""

    functions: list[Function]
    scope: Scope | None


class Host:
    """An object of the API under test. The source's `x.Name(...)` calls its `on_Name`."""

    def method(self, name: str) -> Builtin | None:
        found: Builtin | None = getattr(self, f"on_{name}", None)
        return found

    def field(self, name: str) -> Value:
        return Unknown(f"reads a member that is not understood: {name}")

    def element(self, indices: list[Value]) -> Value:
        return Unknown("indexes an object that is not understood")

    def elements(self) -> list[Value]:
        raise Unreadable("walks through an object that is not understood")

    def operate(self, operator: str, other: Value, reflected: bool) -> Value:
        if operator in ("==", "!=") and other is None:
            return operator == "!="
        return Unknown(f"applies an operator that is not understood: {operator}")

    def as_number(self, dtype: str) -> Value:
        return Unknown("converts an object to a number")

    def truth(self) -> bool:
        return True

    def copy(self) -> "Host":
        """Most are handles, which copies share."""
        return self

    def spoil(self, doubt: Unknown) -> None:
        """Code that is not understood may have changed this object."""


@dataclass(frozen=True)
class Api:
    """The names that the source may use without defining them, as `name` or `scope::name`."""

    overrides: Mapping[str, Value]  # win over the source's own definitions
    library: Mapping[str, Value]  # lose to them
    # For families of names. Takes the scope, or "", and the name; gives MISSING for the rest.
    resolve: Callable[[str, str], Value] = lambda scope, name: MISSING


def known(value: Value) -> Value:
    if isinstance(value, Unknown):
        raise Unreadable(value.reason)
    return value


def spoil(value: Value, doubt: Unknown, depth: int = 0) -> None:
    """Forget all that code which is not understood could have changed through `value`."""
    if depth > 4:  # objects may point at each other
        return
    if isinstance(value, Pointer):
        value = value.vec
    if isinstance(value, Vec) and not value.doubt:
        value.doubt = doubt
        for item in value.stored:
            if isinstance(item, Host | Pointer | Address):
                spoil(item, doubt, depth + 1)
    elif isinstance(value, Address) and not value.place.const:
        spoil(value.place.value, doubt, depth + 1)
        value.place.value = doubt
    elif isinstance(value, Instance):
        for name in value.fields:
            spoil(Address(value.scope.names[name]), doubt, depth + 1)
    elif isinstance(value, Braces):
        for item in value.items:
            spoil(item, doubt, depth + 1)
    elif isinstance(value, Host):
        value.spoil(doubt)
