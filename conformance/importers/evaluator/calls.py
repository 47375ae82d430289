"""Calling the source's own functions: overloads, template deduction, and constructors."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.names import Names, constructor_key
from opconform.importers.evaluator.objects import SEQUENCES, as_type, type_of
from opconform.importers.evaluator.program import Function, Node, TypeSpec
from opconform.importers.evaluator.values import (
    ANY,
    ILL_FORMED,
    Address,
    Braces,
    Call,
    Cell,
    Host,
    Instance,
    Overloads,
    Place,
    Pointer,
    Scope,
    Symbol,
    Type,
    Unknown,
    Value,
    Vec,
    spoil,
)
from opconform.importers.limits import MAX_NESTING, Abandoned, Unreadable


@dataclass(frozen=True, slots=True)
class Returned:
    value: Value


@dataclass(slots=True)
class Arguments:
    values: Braces
    places: Sequence[Place | None] = ()  # the variables that the values came from
    template: tuple[Value, ...] = field(default=())


class Calls(Names):
    _depth = 0

    def call(self, function: Value, args: Sequence[Value]) -> Value:
        return self.invoke(function, "a function", Arguments(Braces(list(args))))

    def invoke(self, function: Value, name: str, args: Arguments) -> Value:
        if isinstance(function, Instance) and "operator()" in function.scope.names:
            function = function.scope.names["operator()"].value
        if isinstance(function, Overloads):
            return self._call_source(function, args)
        if isinstance(function, Type):
            return self.construct(function, args.values, braced=False)
        if isinstance(function, Host):
            function = function.method("call")
        if callable(function):
            return self.run_builtin(function, Call(self, name, args.template), args.values)
        if not isinstance(function, Unknown):
            function = Unknown(f"calls something that is not understood: {name}")
        return self.unknown_call(function, args)

    def unknown_call(self, doubt: Unknown, args: Arguments) -> Unknown:
        """Any argument that is not const may have been taken by reference, and changed."""
        self.trace.doubt(doubt.reason)
        for index, value in enumerate(args.values.items):
            place = args.places[index] if index < len(args.places) else None
            if place is None or isinstance(value, Host | Pointer | Address):
                spoil(value, doubt)
            else:
                spoil(Address(place), doubt)
        return doubt

    def _call_source(self, overloads: Overloads, args: Arguments) -> Value:
        viable = []
        for function in overloads.functions:
            scope = Scope(overloads.scope)
            if self._accepts(function, args, scope):
                viable.append((function, scope))
        if len(viable) > 1:
            costs = [self._cost(function, args, scope) for function, scope in viable]
            viable = [each for each, cost in zip(viable, costs, strict=True) if cost == min(costs)]
        if len(viable) != 1:
            doubts = [each for each in args.values.items if isinstance(each, Unknown)]
            doubts.append(Unknown(f"can't tell which overload is called: {function.name}"))
            return self.unknown_call(doubts[0], args)
        if self._depth >= MAX_NESTING:
            raise Abandoned(f"nests calls more than {MAX_NESTING} deep")
        self._depth += 1
        try:
            return self._run(*viable[0], args)
        finally:
            self._depth -= 1

    def _accepts(self, function: Function, args: Arguments, scope: Scope) -> bool:
        values, named = args.values.items, args.values.named
        left_over = function.parameters[len(values) :]
        if len(values) > len(function.parameters):
            return False
        if any(each.default is None and each.name not in named for each in left_over):
            return False
        if function.specialised is not None:
            wanted = self.template_arguments(function.specialised, scope)
            if args.template:
                return wanted == args.template
            return self._cost(function, args, scope)[0] == 0
        if not function.template:
            return not args.template
        names = [parameter.name for parameter in function.template]
        bound = dict(zip(names, args.template, strict=False))
        for parameter, value in zip(function.parameters, values, strict=False):
            if parameter.type:
                _deduce(self._unaliased(parameter.type), value, names, bound)
        for parameter in function.parameters[: len(values)]:
            if parameter.type and parameter.type.base[1] in names:  # a handle, or a lambda
                bound.setdefault(parameter.type.base[1], ANY)
        if not self.bind_template(function.template, bound, scope):
            return False
        guards = [function.returns, *(each.type for each in function.template + left_over)]
        types = [self.evaluate(spec, scope) for spec in guards if spec]
        types += [cell.value for cell in scope.names.values()]
        return not any(each is ILL_FORMED for each in types)

    def _unaliased(self, spec: TypeSpec) -> TypeSpec:
        """Sees through an alias template, so that its arguments can be deduced."""
        statements = self.program.variables.get(spec.base[1]) if spec.base[0] == "name" else None
        if not statements or statements[0][0] != "alias" or statements[0][2][0] != "template":
            return spec
        _, parameters, target = statements[0][2]
        given = dict(zip((each.name for each in parameters), spec.base[2] or (), strict=False))
        return spec._replace(base=_substituted(target.base, given))

    def _cost(self, function: Function, args: Arguments, scope: Scope) -> tuple[int, bool]:
        """Lower is a better match; a template loses a tie."""
        total = 0
        for parameter, value in zip(function.parameters, args.values.items, strict=False):
            total += _distance(value, as_type(self.evaluate(parameter.type or (), scope)))
        return total, bool(function.template)

    def _run(self, function: Function, scope: Scope, args: Arguments) -> Value:
        values = args.values.items
        for index, (name, spec, default) in enumerate(function.parameters):
            if index < len(values):
                value = values[index]
            elif name in args.values.named:
                value = args.values.named[name]
            else:
                value = self.evaluate(default or (), scope)
            place = args.places[index] if index < len(args.places) else None
            assert spec is not None
            scope.names[name] = self.bind(spec, value, place, scope)
        for name, node in function.initializers:
            self._initialize_member(name, node, scope)
        outcome = self.execute(function.body, scope)
        if not isinstance(outcome, Returned):
            return None
        returns = as_type(self.evaluate(function.returns, scope))
        if returns.name == "void":
            return None
        return self.bind(function.returns, outcome.value, None, scope).value

    def bind(self, spec: TypeSpec, value: Value, place: Place | None, scope: Scope) -> Place:
        """A new variable or parameter that starts as `value`, or refers to `place`."""
        declared = as_type(self.evaluate(spec, scope))
        if spec.reference and not spec.const and place is not None:
            return place
        is_same = isinstance(value, Instance | Host) and declared.name not in numbers.NUMERIC
        if isinstance(value, Vec):
            is_same = declared is ANY or declared.args[:1] == (value.element,)
        if not (spec.reference and is_same and declared.name != "optional"):
            value = self.convert(value, declared)
        return self.variable(spec, declared, value)

    def variable(self, spec: TypeSpec, declared: Type, value: Value) -> Cell:
        if declared is ANY and (numbers.is_number(value) or isinstance(value, Vec)):
            declared = type_of(value)
        return Cell(value, declared, spec.const and not spec.pointers)

    def _initialize_member(self, name: str, node: Node, scope: Scope) -> None:
        assert scope.parent is not None
        members, given = scope.parent.names, self.evaluate(node[1], scope)
        if name in members:
            cell = members[name]
            cell.value = self.construct(cell.type, given, braced=node[0] == "braced")
        elif (base := constructor_key(Type(name))) in members:
            self._call_source(members[base].value, Arguments(given))

    def instantiate(self, of: Type, args: Braces, braced: bool) -> Value:
        try:
            instance = self.lay_out(of)
        except Unreadable as error:
            return Unknown(str(error))
        members = instance.scope.names
        if len(args.items) == 1 and type_of(args.items[0]) == of:
            for name in instance.fields:
                members[name].value = self.copy(args.items[0].scope.names[name].value)
            return instance
        if constructors := members.get(constructor_key(of)):
            outcome = self._call_source(constructors.value, Arguments(args))
            if args.items or not isinstance(outcome, Unknown):
                return outcome if isinstance(outcome, Unknown) else instance
        if len(args.items) > len(instance.fields) or not args.named.keys() <= {*instance.fields}:
            return Unknown(f"builds an object in a way that is not understood: {of.name}")
        given = dict(zip(instance.fields, args.items, strict=False)) | args.named
        for name in instance.fields:
            if name in given:
                members[name].value = self.convert(given[name], members[name].type)
            elif braced and members[name].value is self.default(ANY):
                members[name].value = self.construct(members[name].type, Braces([]), braced=True)
        return instance


def _substituted(node: Node, given: dict[str, Node]) -> Node:
    node = node.base if isinstance(node, TypeSpec) else node
    if node[0] != "name":
        return node
    arguments = node[2] and [_substituted(each, given) for each in node[2]]
    return given.get(node[1], ("name", node[1], arguments, node[3]))


def _deduce(spec: Node, value: Value, names: list[str], bound: dict[str, Value]) -> None:
    """Matches a parameter's type, such as `T`, `T*` or `array<T, N>`, against an argument."""
    if not isinstance(spec, TypeSpec):
        return
    of = getattr(value, "type", None) or type_of(value)
    if isinstance(value, Braces) and value.items:
        of = Type("array", (type_of(value.items[0]), len(value.items)))
    elif isinstance(value, Vec) and value.element is ANY and value.stored:  # perhaps a pair
        of = Type("tuple", tuple(map(type_of, value.stored)))
    elif isinstance(value, Vec) and not (spec.base[1] in names and not spec.extents):
        of = Type("array", (value.element, len(value.stored)))
    if (spec.pointers or spec.extents) and of.args:
        for extent, size in zip(spec.extents, of.args[1:], strict=False):
            _match(extent or ("value",), size, names, bound)
        of = of.args[0]
    if of is not ANY:
        _match(spec, of, names, bound)


def _match(node: Node, actual: Value, names: list[str], bound: dict[str, Value]) -> None:
    node = node.base if isinstance(node, TypeSpec) else node
    if node[0] != "name":
        return
    if node[1] in names:
        bound.setdefault(node[1], actual)
    elif node[2] and isinstance(actual, Type):
        for argument, given in zip(node[2], actual.args, strict=False):
            _match(argument, given, names, bound)


def _distance(value: Value, to: Type) -> int:
    """0 for the same type, a little for a conversion, and a lot where there is none."""
    impossible = 1000
    if to.name == "optional" and to.args:
        return 2 if value is None else 2 + _distance(value, as_type(to.args[0]))
    if isinstance(value, Unknown) or type_of(value) == to or to is ANY:
        return 0
    if numbers.is_number(value):
        return 1 if to.name in numbers.NUMERIC else 5 if to.make else impossible
    if isinstance(value, Vec | Pointer):
        element = type_of(value).args[0]
        fits = to.name == "pointer" or (to.name in SEQUENCES and isinstance(value, Vec))
        return 1 if fits and to.args[:1] == (element,) else impossible
    if isinstance(value, Braces):
        if to.name in SEQUENCES and to.args:
            inner = max((_distance(x, as_type(to.args[0])) for x in value.items[:4]), default=0)
            return inner + (to.name != "span")
        return impossible if to.name in numbers.NUMERIC and len(value.items) > 1 else 4
    if isinstance(value, Host):
        if getattr(value, "type", None) == to:
            return 0
        return 3 if to.name not in numbers.NUMERIC and to.name not in SEQUENCES else impossible
    if isinstance(value, Symbol):
        return 2 if to.name in numbers.NUMERIC or to.name == "opaque" else impossible
    return 1 if to.name in ("pointer", "opaque") else impossible
