"""Calling the source's own functions: overloads, template deduction, and constructors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from opconform.importers.evaluator import numbers, tree
from opconform.importers.evaluator.lookup import Lookup, constructor_key
from opconform.importers.evaluator.objects import SEQUENCES, Call, as_type, type_of
from opconform.importers.evaluator.values import (
    ANY,
    ILL_FORMED,
    Address,
    Braces,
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
    template: tuple[Value, ...] = ()


class Calls(Lookup):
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
            viable = [
                entry for entry, cost in zip(viable, costs, strict=True) if cost == min(costs)
            ]
        if len(viable) != 1:
            doubts = [value for value in args.values.items if isinstance(value, Unknown)]
            doubts.append(Unknown(f"can't tell which overload is called: {function.name}"))
            return self.unknown_call(doubts[0], args)
        if self._depth >= MAX_NESTING:
            raise Abandoned(f"nests calls more than {MAX_NESTING} deep")
        self._depth += 1
        try:
            return self._run(*viable[0], args)
        finally:
            self._depth -= 1

    def _accepts(self, function: tree.Function, args: Arguments, scope: Scope) -> bool:
        values, named = args.values.items, args.values.named
        left_over = function.parameters[len(values) :]
        if len(values) > len(function.parameters):
            return False
        if any(p.default is None and p.name not in named for p in left_over):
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
            _deduce(self._unaliased(parameter.type), value, names, bound)
        for parameter in function.parameters[: len(values)]:
            if (word := tree.word_of(parameter.type.base)) in names:  # a handle, or a lambda
                bound.setdefault(word, ANY)
        if not self.bind_template(function.template, bound, scope):
            return False
        guards = [function.returns]
        guards += [p.type for p in function.template + left_over if isinstance(p, tree.Parameter)]
        types = [self.evaluate(spec, scope) for spec in guards]
        types += [cell.value for cell in scope.names.values()]
        return not any(found is ILL_FORMED for found in types)

    def _unaliased(self, spec: tree.TypeSpec) -> tree.TypeSpec:
        """Sees through an alias template, so that its arguments can be deduced."""
        if not isinstance(spec.base, tree.Name):
            return spec
        match self.program.variables.get(spec.base.word):
            case [tree.Alias(target=tree.AliasTemplate(parameters, tree.TypeSpec() as target)), *_]:
                names = [parameter.name for parameter in parameters]
                given = dict(zip(names, spec.base.template or (), strict=False))
                return replace(spec, base=_substituted(target.base, given))
        return spec

    def _cost(self, function: tree.Function, args: Arguments, scope: Scope) -> tuple[int, bool]:
        """Lower is a better match; a template loses a tie."""
        total = 0
        for parameter, value in zip(function.parameters, args.values.items, strict=False):
            total += _distance(value, as_type(self.evaluate(parameter.type, scope)))
        return total, bool(function.template)

    def _run(self, function: tree.Function, scope: Scope, args: Arguments) -> Value:
        values = args.values.items
        for index, parameter in enumerate(function.parameters):
            if index < len(values):
                value = values[index]
            elif parameter.name in args.values.named:
                value = args.values.named[parameter.name]
            else:
                assert parameter.default is not None  # or the function would not have been chosen
                value = self.evaluate(parameter.default, scope)
            place = args.places[index] if index < len(args.places) else None
            scope.names[parameter.name] = self.bind(parameter.type, value, place, scope)
        for initializer in function.initializers:
            self._initialize_member(initializer, scope)
        outcome = self.execute(function.body, scope)
        if not isinstance(outcome, Returned):
            return None
        returns = as_type(self.evaluate(function.returns, scope))
        if returns.name == "void":
            return None
        return self.bind(function.returns, outcome.value, None, scope).value

    def bind(self, spec: tree.TypeSpec, value: Value, place: Place | None, scope: Scope) -> Place:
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

    def variable(self, spec: tree.TypeSpec, declared: Type, value: Value) -> Cell:
        if declared is ANY and (numbers.is_number(value) or isinstance(value, Vec)):
            declared = type_of(value)
        return Cell(value, declared, spec.const and not spec.pointers)

    def _initialize_member(self, initializer: tree.MemberInitializer, scope: Scope) -> None:
        assert scope.parent is not None
        members, given = scope.parent.names, self.evaluate(initializer.arguments, scope)
        if cell := members.get(initializer.name):
            cell.value = self.construct(cell.type, given, initializer.braced)
        elif (base := constructor_key(Type(initializer.name))) in members:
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


def _substituted(node: tree.Expression, given: dict[str, tree.Expression]) -> tree.Expression:
    node = node.base if isinstance(node, tree.TypeSpec) else node
    if not isinstance(node, tree.Name):
        return node
    template = node.template and tuple(_substituted(argument, given) for argument in node.template)
    return given.get(node.word, tree.Name(node.word, template, node.qualifier))


def _deduce(spec: tree.TypeSpec, value: Value, names: list[str], bound: dict[str, Value]) -> None:
    """Matches a parameter's type, such as `T`, `T*` or `array<T, N>`, against an argument."""
    of = getattr(value, "type", None) or type_of(value)
    if isinstance(value, Braces) and value.items:
        of = Type("array", (type_of(value.items[0]), len(value.items)))
    elif isinstance(value, Vec) and value.element is ANY and value.stored:  # perhaps a pair
        of = Type("tuple", tuple(map(type_of, value.stored)))
    elif isinstance(value, Vec) and (spec.extents or tree.word_of(spec.base) not in names):
        of = Type("array", (value.element, len(value.stored)))
    if (spec.pointers or spec.extents) and of.args:
        for extent, size in zip(spec.extents, of.args[1:], strict=False):
            if extent:
                _match(extent, size, names, bound)
        of = of.args[0]
    if of is not ANY:
        _match(spec, of, names, bound)


def _match(node: tree.Expression, actual: Value, names: list[str], bound: dict[str, Value]) -> None:
    node = node.base if isinstance(node, tree.TypeSpec) else node
    if not isinstance(node, tree.Name):
        return
    if node.word in names:
        bound.setdefault(node.word, actual)
    elif node.template and isinstance(actual, Type):
        for argument, given in zip(node.template, actual.args, strict=False):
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
