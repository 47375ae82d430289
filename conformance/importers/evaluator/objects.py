"""Making, converting and copying values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from opconform.importers.evaluator import numbers, tree
from opconform.importers.evaluator.arguments import between, integer, items
from opconform.importers.evaluator.trace import Trace
from opconform.importers.evaluator.values import (
    ANY,
    Address,
    Api,
    Braces,
    Builtin,
    Host,
    Instance,
    Maybe,
    Overloads,
    Place,
    Pointer,
    Scope,
    Symbol,
    Type,
    Unknown,
    Value,
    Vec,
    known,
    spoil,
)
from opconform.importers.limits import MISUSE, Budget, Unreadable

SEQUENCES = ("vector", "array", "span")
UNSET = Unknown("reads a variable that was never set")


def type_of(value: Value) -> Type:
    if numbers.is_number(value):
        return Type(numbers.DTYPE_OF[type(value)])
    if isinstance(value, Vec):
        return Type("vector", (value.element,))
    if isinstance(value, Pointer):
        return Type("pointer", (value.viewed_as or value.vec.element,))
    if isinstance(value, Instance):
        return value.type
    return Type("string") if isinstance(value, str) else ANY


def as_type(value: Value) -> Type:
    if isinstance(value, Type):
        return value
    return Type("opaque", (value.reason.rpartition(": ")[2] if isinstance(value, Unknown) else "",))


def truth(value: Value) -> bool:
    if numbers.is_number(known(value)):
        return bool(value)
    if isinstance(value, Host):
        return value.truth()
    if isinstance(value, Symbol | Type | Braces):
        raise Unreadable("tests a value that is not understood")
    return (value.value if isinstance(value, Maybe) else value) is not None


def _parameter(of: Type, index: int = 0) -> Type:
    return as_type(of.args[index]) if len(of.args) > index else ANY


@dataclass(frozen=True, slots=True)
class Call:
    """What a builtin is told besides its arguments."""

    machine: "Objects"
    name: str
    template: tuple[Value, ...] = ()


class Objects(ABC):
    """The lowest layer of the evaluator, and all that a builtin sees of it."""

    def __init__(self, program: tree.Declarations, api: Api, budget: Budget, trace: Trace) -> None:
        self.program = program
        self.api = api
        self.budget = budget
        self.trace = trace

    @abstractmethod
    def evaluate(self, node: tree.Expression, scope: Scope) -> Value: ...

    @abstractmethod
    def locate(self, node: tree.Expression, scope: Scope) -> Place | None:
        """The variable or element that `node` names, if it names one."""

    @abstractmethod
    def execute(self, node: tree.Statement, scope: Scope) -> Value: ...

    @abstractmethod
    def call(self, function: Value, args: Sequence[Value]) -> Value: ...

    @abstractmethod
    def instantiate(self, of: Type, args: Braces, braced: bool) -> Value:
        """An object of a class that the source defines."""

    def run_builtin(
        self, builtin: Builtin, call: Call, args: Braces, receiver: Value = None
    ) -> Value:
        plain = [arg.value if isinstance(arg, Maybe) else arg for arg in args.items]
        if receiver is None or isinstance(receiver, Host):  # it may walk all that it is given
            self.budget.walk(sum(map(_extent, plain)))
        try:
            return builtin(call, *plain, **args.named)
        except Unreadable as error:
            doubt = Unknown(str(error))
        except MISUSE:
            doubt = Unknown(f"makes a call in a form that is not understood: {call.name}")
        self.trace.doubt(doubt.reason)
        for reached in (receiver, *(arg for arg in plain if isinstance(arg, Pointer | Address))):
            spoil(reached, doubt)
        return doubt

    def copy(self, value: Value) -> Value:
        if isinstance(value, Vec):
            self.budget.allocate(len(value.stored))
            flat = value.element.name in numbers.NUMERIC
            stored = value.stored[:] if flat else [self.copy(item) for item in value.stored]
            return Vec(value.element, stored, value.doubt)
        if isinstance(value, Instance):
            return self.instantiate(value.type, Braces([value]), False)
        return value.copy() if isinstance(value, Host) else value

    def assign(self, place: Place, value: Value) -> None:
        held, value = place.value, self.convert(value, place.type)
        if isinstance(held, Vec) and isinstance(value, Vec) and place.type is not ANY:
            held.stored, held.doubt = value.stored, value.doubt  # references to it stay valid
        else:
            place.value = value

    def convert(self, value: Value, to: Type) -> Value:
        """The value of `T x = value`."""
        if to.name in numbers.NUMERIC and numbers.is_number(value):
            return numbers.cast(value, to.name)
        if isinstance(value, Unknown):
            return value
        if isinstance(value, Braces):
            return self.construct(to, value, braced=True)
        try:
            return self._convert(value, to)
        except Unreadable as error:
            return Unknown(str(error))

    def _convert(self, value: Value, to: Type) -> Value:
        if to.name == "any":
            return self.copy(value)
        if to.name == "optional":
            held = value.value if isinstance(value, Maybe) else value
            return Maybe(None if held is None else self.convert(held, _parameter(to)))
        if isinstance(value, Host):
            return value.as_number(to.name) if to.name in numbers.NUMERIC else value.copy()
        if to.name == "bool":
            return truth(value)
        if to.name == "pointer":
            return self._point(value, _parameter(to))
        if to.name in SEQUENCES and isinstance(value, Vec):
            if _parameter(to) in (value.element, ANY):
                return value if to.name == "span" else self.copy(value)
            return self.sequence(_parameter(to), value.items)
        if to.name == "array" and isinstance(value, str):
            return value
        if to.name == "span" and numbers.is_number(value):
            return self.sequence(_parameter(to), [value])
        if to.name == "tuple" and isinstance(value, Vec):
            return self.construct(to, Braces(value.items), braced=True)
        if type_of(value) == to or isinstance(value, Symbol | Overloads) or value is None:
            return self.copy(value)
        if to.make or to.name in self.program.classes:
            return self.construct(to, Braces([value]), braced=False)
        return _not_understood(to)

    def _point(self, value: Value, element: Type) -> Value:
        if isinstance(value, Vec):
            value = Pointer(value)
        if isinstance(value, Pointer):
            same = element.name in (value.vec.element.name, "void", "any")
            return Pointer(value.vec, value.offset, None if same else element)
        return None if numbers.is_number(value) and not value else value

    def sequence(self, element: Type, values: Sequence[Value]) -> Vec:
        self.budget.allocate(len(values))
        if element is ANY and values and numbers.is_number(values[0]):
            element = type_of(values[0])
        return Vec(element, [self.convert(value, element) for value in values])

    def repeat(self, element: Type, count: int, value: Value) -> list[Value]:
        self.budget.allocate(count)
        value = self.convert(value, element)
        if isinstance(value, Vec | Instance | Host):
            return [self.copy(value) for _ in range(count)]
        return [value] * count

    def default(self, of: Type) -> Value:
        """The value of `T x;`."""
        if of.name in numbers.NUMERIC or of.name in ("pointer", "any"):
            return UNSET
        if of.name == "array" and _parameter(of).name in numbers.NUMERIC and len(of.args) > 1:
            return self.construct(Type("vector", of.args[:1]), Braces([of.args[1], UNSET]), False)
        return self.construct(of, Braces([]), braced=False)

    def construct(self, of: Type, args: Braces, braced: bool) -> Value:
        """The value of `T(args)` or `T{args}`."""
        if of.make:
            return self.run_builtin(of.make, Call(self, of.name, of.args), args)
        try:
            return self._construct(of, args, braced)
        except Unreadable as error:
            return Unknown(str(error))

    def _construct(self, of: Type, args: Braces, braced: bool) -> Value:
        given = args.items
        if of.name in SEQUENCES:
            return self._construct_sequence(of, given, braced)
        if of.name == "tuple":
            if len(given) == 1 and len(of.args) != 1:
                return self.convert(given[0], of)
            parts = given or [Braces([])] * len(of.args)
            return Vec(ANY, [self.convert(x, _parameter(of, i)) for i, x in enumerate(parts)])
        if of.name in self.program.classes:
            return self.instantiate(of, args, braced)
        if of.name == "any" and braced:
            return self.sequence(ANY, given)
        if of.name == "optional" and given and _parameter(of).name in SEQUENCES and braced:
            is_list = numbers.is_number(given[0]) or isinstance(given[0], Pointer)
            return Maybe(self.convert(args if is_list else given[0], _parameter(of)))
        if len(given) == 1 and of.name != "opaque":
            return self.convert(given[0], of)
        if not given and of.name in numbers.NUMERIC:
            return numbers.cast(0, of.name)
        empty = {"string": "", "optional": Maybe(None), "pointer": None, "any": None}
        if not given and of.name in empty:
            return empty[of.name]
        doubt = _not_understood(of)
        for part in given:
            if isinstance(part, Pointer | Address):
                spoil(part, doubt)
        return doubt

    def _construct_sequence(self, of: Type, given: list[Value], braced: bool) -> Value:
        element = _parameter(of)
        first = given[0] if given else None
        flat = element.name in numbers.NUMERIC or element.name == "string"
        if len(given) == 1 and isinstance(first, Braces | Vec) and (flat or not braced):
            return self.convert(first, of)
        if len(given) == 2 and isinstance(given[1], Pointer) and element.name != "pointer":
            return self.sequence(element, between(*given))
        points = isinstance(first, Pointer | Address) or (flat and isinstance(first, Vec))
        if len(given) == 2 and of.name == "span" and (points or not braced):
            return self.sequence(element, items(first, integer(given[1])))
        if given and not braced:
            if of.name != "vector":
                return self.convert(first, of)
            fill = given[1] if len(given) > 1 else Braces([])
            return Vec(element, self.repeat(element, integer(first), fill))
        if len(given) == 1 and isinstance(first, Unknown):
            return first  # it may be an element, or a whole sequence
        made = self.sequence(element, given)
        if of.name == "array" and len(of.args) > 1:
            made.stored += self.repeat(element, integer(of.args[1]) - len(given), Braces([]))
        return made


def _extent(value: Value) -> int:
    if isinstance(value, Pointer):
        return max(len(value.vec.stored) - value.offset, 0)
    return len(value.stored) if isinstance(value, Vec) else 0


def _not_understood(of: Type) -> Unknown:
    if of.name == "opaque":
        return Unknown(f"uses a type that is not understood: {of.args[0]}")
    return Unknown(f"makes a conversion that is not understood: to {of.name}")
