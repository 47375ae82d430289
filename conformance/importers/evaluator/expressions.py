"""Evaluating expressions."""

from collections.abc import Callable
from typing import assert_never

from opconform.importers.evaluator import containers, numbers, tree
from opconform.importers.evaluator.arguments import dtype_of, integer, pointer
from opconform.importers.evaluator.calls import Arguments, Calls
from opconform.importers.evaluator.objects import Call, as_type, truth, type_of
from opconform.importers.evaluator.values import (
    ILL_FORMED,
    Address,
    Braces,
    Cell,
    Host,
    Instance,
    Maybe,
    Overloads,
    Place,
    Pointer,
    Scope,
    Slot,
    Symbol,
    Template,
    Type,
    Unknown,
    Value,
    Vec,
    known,
    spoil,
)
from opconform.importers.limits import Abandoned, Unreadable
from opconform.model.dtypes import to_numpy


class Expressions(Calls):
    def evaluate(self, node: tree.Expression, scope: Scope) -> Value:
        self.budget.step()
        try:
            match node:  # the commonest first
                case tree.Name():
                    is_plain = node.template is None and node.qualifier is None
                    if is_plain and (local := scope.find(node.word)):  # a short cut
                        return local.value
                    return self._name(node, scope)
                case tree.Binary():
                    return self._binary(node, scope)
                case tree.Index():
                    owner = self.evaluate(node.owner, scope)
                    indices = [self.evaluate(index, scope) for index in node.indices]
                    return self._element_place(owner, indices).value
                case tree.Assignment():
                    return self._assignment(node, scope)
                case tree.TypeSpec():
                    return self._type(node, scope)
                case tree.Constant():
                    return node.value
                case tree.Increment():
                    return self._increment(node, scope)
                case tree.FunctionCall():
                    return self._function_call(node, scope)
                case tree.Cast():
                    value = self.evaluate(node.operand, scope)
                    return self.convert(value, as_type(self.evaluate(node.type, scope)))
                case tree.InitializerList():
                    return self._arguments(node.items, scope).values
                case tree.NumberList():
                    self.budget.allocate(len(node.values))
                    return Braces(list(node.values))
                case tree.Conditional():
                    return self._conditional(node, scope)
                case tree.Unary():
                    return self._unary(node.operator, node.operand, scope)
                case tree.Member():
                    return self._member_place(self._owner(node, scope), node.name).value
                case tree.Construction():
                    of = as_type(self.evaluate(node.type, scope))
                    return self.construct(of, self.evaluate(node.arguments, scope), braced=True)
                case tree.Lambda():
                    return self._lambda(node, scope)
                case tree.AliasTemplate():
                    return self._alias_template(node, scope)
                case tree.Decltype():
                    return self._decltype(node.operand, scope)
                case tree.Sizeof():
                    return self._sizeof(node.operand, scope)
                case tree.Comma():
                    self.evaluate(node.left, scope)
                    return self.evaluate(node.right, scope)
                case tree.NamedArgument():
                    raise Abandoned(f"names an argument where that is not understood: {node.name}")
                case tree.NotUnderstood():
                    raise Abandoned(node.reason)
                case _:
                    assert_never(node)
        except Unreadable as error:
            return Unknown(str(error))

    def decide(self, condition: Value) -> bool:
        """Where control flow rests on an unknown, nothing after it can be trusted."""
        try:
            return truth(condition)
        except Unreadable as error:
            raise Abandoned(str(error)) from None

    def locate(self, node: tree.Expression, scope: Scope) -> Place | None:
        match node:
            case tree.Name():
                local = None if node.qualifier else scope.find(node.word)
                return local or self.global_variable(node.word)
            case tree.Member():
                return self._member_place(self._owner(node, scope), node.name)
            case tree.Index():
                indices = [self.evaluate(index, scope) for index in node.indices]
                return self._element_place(self.evaluate(node.owner, scope), indices)
            case tree.Unary("*", operand):
                return self._target(self.evaluate(operand, scope))
            case tree.FunctionCall(tree.Member(name="at" | "front" | "back") as method, arguments):
                owner = self._owner(method, scope)
                if not isinstance(owner, Vec):
                    return Cell(Unknown("changes an object that is not understood"), const=True)
                ends = {"front": 0, "back": len(owner.stored) - 1}
                index = self.evaluate(arguments[0], scope) if arguments else ends[method.name]
                return self._element_place(owner, [index])
        return None

    def _member_place(self, owner: Value, name: str) -> Place:
        if isinstance(owner, Instance) and name in owner.scope.names:
            return owner.scope.names[name]
        if isinstance(owner, Vec) and name in ("first", "second"):
            return self._element_place(owner, [int(name == "second")])
        value = owner.field(name) if isinstance(owner, Host) else containers.field(owner, name)
        return _ReadOnlyPart(value, owner)

    def _element_place(self, owner: Value, indices: list[Value]) -> Place:
        try:
            if isinstance(owner, Host):
                return _ReadOnlyPart(owner.element(indices), owner)
            start = pointer(owner)
            index = start.offset + integer(indices[0])
            if start.viewed_as:
                raise Unreadable("reads memory through a pointer of another type")
            if not 0 <= index < len(start.vec.items):
                raise Unreadable("indexes past the end of an array")
        except Unreadable as error:
            return _ReadOnlyPart(Unknown(str(error)), owner)
        slot = Slot(start.vec, index)
        return self._element_place(slot.value, indices[1:]) if indices[1:] else slot

    def _target(self, value: Value) -> Place:
        if isinstance(value, Address):
            return value.place
        if isinstance(value, Pointer | Vec):
            return self._element_place(value, [0])
        if value is None:
            return Cell(Unknown("follows a null pointer"))
        return _ReadOnlyPart(value.value if isinstance(value, Maybe) else value, value)

    def _owner(self, member: tree.Member, scope: Scope) -> Value:
        owner = self.evaluate(member.owner, scope)
        return self._target(owner).value if member.arrow and not isinstance(owner, Vec) else owner

    def _store(
        self, target: tree.Expression, compute: Callable[[Value], Value], scope: Scope
    ) -> Value:
        place = self.locate(target, scope)
        if place is None:
            if isinstance(target, tree.Name):
                return self.evaluate(target, scope)
            raise Abandoned("assigns to something that is not understood")
        value = compute(place.value)
        if isinstance(place, _ReadOnlyPart):
            cause = place.value if isinstance(place.value, Unknown) else None
            spoil(place.owner, cause or Unknown("changes an object that is not understood"))
        else:
            self.assign(place, value)
        return place.value

    def _name(self, node: tree.Name, scope: Scope) -> Value:
        value = self.look_up(node.word, node.qualifier, scope)
        if node.template is None:
            return value
        if isinstance(value, Overloads):  # named now and called later
            args = self.template_arguments(node.template, scope)
            return lambda call, *given: self.invoke(
                value, node.word, Arguments(Braces(list(given)), (), args)
            )
        return self.specialise(value, node.template, scope)

    def _type(self, node: tree.TypeSpec, scope: Scope) -> Value:
        made = self.evaluate(node.base, scope)
        if made is ILL_FORMED:
            return made
        for _ in range(node.pointers):
            made = Type("pointer", (as_type(made),))
        for extent in reversed(node.extents):
            size = () if extent is None else (self.evaluate(extent, scope),)
            made = Type("array", (as_type(made), *size))
        return made

    def _alias_template(self, node: tree.AliasTemplate, scope: Scope) -> Value:
        def apply(*args: Value) -> Value:
            inner = Scope(scope)
            names = [parameter.name for parameter in node.parameters]
            self.bind_template(node.parameters, dict(zip(names, args, strict=False)), inner)
            return self.evaluate(node.target, inner)

        return Template(apply)

    def _decltype(self, operand: tree.Expression, scope: Scope) -> Value:
        if not isinstance(operand, tree.Name | tree.Member | tree.Index):  # it must not run
            return Unknown("uses a decltype that is not understood")
        value = self.evaluate(operand, scope)
        return getattr(value, "type", None) or type_of(known(value))

    def _sizeof(self, operand: tree.Expression, scope: Scope) -> Value:
        value = known(self.evaluate(operand, scope))
        place = scope.find(operand.word) if isinstance(operand, tree.Name) else None
        count = 1
        if place and place.type.name == "array":
            count, value = len(value.items), value.element
        dtype = dtype_of(value if isinstance(value, Type) else Type(type_of(value).name))
        return numbers.cast(count * to_numpy(dtype).itemsize, "uint64")

    def _lambda(self, node: tree.Lambda, scope: Scope) -> Value:
        if node.by_reference:
            return Overloads([node.function], scope)
        captured = Scope(None)
        outer: Scope | None = scope
        while outer is not None and "this" not in outer.names:
            for name, place in outer.names.items():
                captured.names.setdefault(name, Cell(self.copy(place.value), place.type))
            outer = outer.parent
        captured.parent = outer
        return Overloads([node.function], captured)

    def _arguments(self, nodes: tuple[tree.Expression, ...], scope: Scope) -> Arguments:
        values = Braces([])
        places: list[Place | None] = []
        for node in nodes:
            place = None
            match node:
                case tree.Name() if node.template is None and node.qualifier is None:
                    place = self.locate(node, scope)
                case tree.Member() | tree.Index():
                    place = self.locate(node, scope)
                case tree.NamedArgument():
                    values.named[node.name] = self.evaluate(node.value, scope)
                    continue
            values.items.append(place.value if place else self.evaluate(node, scope))
            places.append(place)
        return Arguments(values, places)

    def _function_call(self, node: tree.FunctionCall, scope: Scope) -> Value:
        callee = node.callee
        if isinstance(callee, tree.Member):
            return self._method_call(callee, node.arguments, scope)
        if not isinstance(callee, tree.Name):
            function = self.evaluate(callee, scope)
            return self.invoke(function, "an object", self._arguments(node.arguments, scope))
        function = self.look_up(callee.word, callee.qualifier, scope)
        function = self.specialise(function, callee.template, scope)
        args = self._arguments(node.arguments, scope)
        if not isinstance(function, Type):
            args.template = self.template_arguments(callee.template, scope)
        return self.invoke(function, callee.word, args)

    def _method_call(
        self, callee: tree.Member, arguments: tuple[tree.Expression, ...], scope: Scope
    ) -> Value:
        owner, name = self._owner(callee, scope), callee.name
        args = self._arguments(arguments, scope)
        args.template = self.template_arguments(callee.template, scope)
        if isinstance(owner, Instance) and name in owner.scope.names:
            return self.invoke(owner.scope.names[name].value, name, args)
        method = owner.method(name) if isinstance(owner, Host) else containers.method(owner, name)
        if method:
            return self.run_builtin(method, Call(self, name, args.template), args.values, owner)
        if isinstance(owner, Unknown):
            return self.unknown_call(owner, args)
        doubt = Unknown(f"calls a method that is not understood: {name}")
        spoil(owner, doubt)
        if isinstance(owner, str | Maybe) and (place := self.locate(callee.owner, scope)):
            spoil(Address(place), doubt)
        return self.unknown_call(doubt, args)

    def _unary(self, operator: str, operand: tree.Expression, scope: Scope) -> Value:
        if operator == "&":
            place = self.locate(operand, scope)
            if isinstance(place, Slot):
                return Pointer(place.vec, place.index)
            if isinstance(place, _ReadOnlyPart) and isinstance(place.owner, Vec | Pointer):
                spoil(place.owner, place.value)
                return place.value
            return Address(place) if place else self.evaluate(operand, scope)
        value = known(self.evaluate(operand, scope))
        if operator == "*":
            return self._target(value).value
        if operator == "!":
            return not truth(value)
        if not numbers.is_number(value):
            raise Unreadable(f"applies an operator that is not understood: {operator}")
        return numbers.unary(operator, value)

    def _binary(self, node: tree.Binary, scope: Scope) -> Value:
        operator, first = node.operator, self.evaluate(node.left, scope)
        if isinstance(first, Type) and operator in "+-*&":  # `(T)-1` parses as a subtraction
            return self.convert(self._unary(operator, node.right, scope), first)
        if operator in ("&&", "||"):
            return self._logical(operator == "||", first, node.right, scope)
        return self._operate(operator, first, self.evaluate(node.right, scope))

    def _logical(self, decisive: bool, first: Value, right: tree.Expression, scope: Scope) -> Value:
        if isinstance(first, Unknown) and _has_effects(right):
            raise Abandoned(first.reason)
        if not isinstance(first, Unknown) and truth(first) == decisive:
            return decisive
        second = truth(self.evaluate(right, scope))
        return first if isinstance(first, Unknown) and second != decisive else second

    def _operate(self, operator: str, left: Value, right: Value) -> Value:
        if numbers.is_number(left) and numbers.is_number(right):
            return numbers.binary(operator, left, right)
        if isinstance(left, Host):
            return left.operate(operator, right, False)
        if isinstance(right, Host):
            return right.operate(operator, left, True)
        for operand in (left, right):
            if isinstance(operand, Unknown):
                return operand
        if operator == "+" and isinstance(left, str) and isinstance(right, str):
            self.budget.allocate(len(left) + len(right))
            return left + right
        if isinstance(left, Pointer | Vec):
            return containers.pointer_arithmetic(operator, left, right)
        comparable = type(left) is type(right) and isinstance(left, str | Symbol | Type)
        if operator in ("==", "!=") and (comparable or left is None or right is None):
            left, right = (x.value if isinstance(x, Maybe) else x for x in (left, right))
            return bool(left == right) == (operator == "==")
        return Unknown(f"applies an operator that is not understood: {operator}")

    def _assignment(self, node: tree.Assignment, scope: Scope) -> Value:
        value = self.evaluate(node.value, scope)

        def assigned(held: Value) -> Value:
            return self._operate(node.operator, held, value) if node.operator else value

        return self._store(node.target, assigned, scope)

    def _increment(self, node: tree.Increment, scope: Scope) -> Value:
        before: list[Value] = []

        def stepped(held: Value) -> Value:
            before.append(held)
            return self._operate(node.operator, held, 1)

        after = self._store(node.target, stepped, scope)
        return before[0] if before and not node.is_prefix else after

    def _conditional(self, node: tree.Conditional, scope: Scope) -> Value:
        value, yes, no = self.evaluate(node.condition, scope), node.then, node.otherwise
        if isinstance(value, Unknown) and not _has_effects(yes) and not _has_effects(no):
            return value
        taken, other = (yes, no) if self.decide(value) else (no, yes)
        value = self.evaluate(taken, scope)
        if numbers.is_number(value) and not _has_effects(other):
            sibling = self.evaluate(other, scope)
            if numbers.is_number(sibling) and type(sibling) is not type(value):
                return numbers.cast(value, numbers.common_dtype(value, sibling))
        return value


class _ReadOnlyPart(Cell):
    """A part of `owner` that can be read, but whose change can't be followed."""

    def __init__(self, value: Value, owner: Value) -> None:
        super().__init__(value, const=True)
        self.owner = owner


def _has_effects(node: tree.Expression | None) -> bool:
    """Whether evaluating it may change anything."""
    match node:
        case tree.FunctionCall() | tree.Assignment() | tree.Increment() | tree.NotUnderstood():
            return True
        case None | tree.Constant() | tree.NumberList() | tree.Lambda() | tree.AliasTemplate():
            return False
        case tree.Name():
            parts = (*(node.template or ()), node.qualifier)
        case tree.Member():
            parts = (node.owner, *(node.template or ()))
        case tree.TypeSpec():
            parts = (node.base, *node.extents)
        case tree.Unary() | tree.Decltype() | tree.Sizeof():
            parts = (node.operand,)
        case tree.Binary() | tree.Comma():
            parts = (node.left, node.right)
        case tree.Conditional():
            parts = (node.condition, node.then, node.otherwise)
        case tree.Index():
            parts = (node.owner, *node.indices)
        case tree.Cast():
            parts = (node.type, node.operand)
        case tree.Construction():
            parts = (node.type, node.arguments)
        case tree.InitializerList():
            parts = node.items
        case tree.NamedArgument():
            parts = (node.value,)
        case _:
            assert_never(node)
    return any(map(_has_effects, parts))
