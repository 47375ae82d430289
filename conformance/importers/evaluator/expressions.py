"""Evaluating expressions."""

from collections.abc import Callable
from functools import cached_property

from opconform.importers.evaluator import containers, numbers
from opconform.importers.evaluator.arguments import dtype_of, integer, pointer
from opconform.importers.evaluator.calls import Arguments, Calls
from opconform.importers.evaluator.objects import as_type, truth, type_of
from opconform.importers.evaluator.program import Function, Node, Parameter
from opconform.importers.evaluator.values import (
    ILL_FORMED,
    Address,
    Braces,
    Call,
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
    @cached_property
    def _evaluators(self) -> dict[str, Callable[..., Value]]:
        return {name[6:]: getattr(self, name) for name in dir(type(self)) if name[:6] == "_eval_"}

    def evaluate(self, node: Node, scope: Scope) -> Value:
        self.budget.step()
        if node[0] == "value":
            return node[1]
        if node[0] == "name" and node[2] is node[3] is None and (place := scope.find(node[1])):
            return place.value
        try:
            return self._evaluators[node[0]](scope, *node[1:])
        except Unreadable as error:
            return Unknown(str(error))

    def decide(self, condition: Value) -> bool:
        """Where control flow rests on an unknown, nothing after it can be trusted."""
        try:
            return truth(condition)
        except Unreadable as error:
            raise Abandoned(str(error)) from None

    def locate(self, node: Node, scope: Scope) -> Place | None:
        kind = node[0]
        if kind == "name":
            return (node[3] is None and scope.find(node[1])) or self.global_variable(node[1])
        if kind == "member":
            owner = self._owner(scope, node[1], node[4])
            return self._member_place(owner, node[2])
        if kind == "index":
            indices = [self.evaluate(each, scope) for each in node[2]]
            return self._element_place(self.evaluate(node[1], scope), indices)
        if kind == "unary" and node[1] == "*":
            return self._target(self.evaluate(node[2], scope))
        if kind == "call" and node[1][0] == "member" and node[1][2] in ("at", "front", "back"):
            owner = self._owner(scope, node[1][1], node[1][4])
            if isinstance(owner, Vec):
                ends = {"front": 0, "back": len(owner.stored) - 1}
                index = ends[node[1][2]] if not node[2] else self.evaluate(node[2][0], scope)
                return self._element_place(owner, [index])
            return Cell(Unknown("changes an object that is not understood"), const=True)
        return None

    def _member_place(self, owner: Value, name: str) -> Place:
        if isinstance(owner, Instance) and name in owner.scope.names:
            return owner.scope.names[name]
        if isinstance(owner, Vec) and name in ("first", "second"):
            return self._element_place(owner, [int(name == "second")])
        value = owner.field(name) if isinstance(owner, Host) else containers.field(owner, name)
        return _Detached(value, owner)

    def _element_place(self, owner: Value, indices: list[Value]) -> Place:
        try:
            if isinstance(owner, Host):
                return _Detached(owner.element(indices), owner)
            start = pointer(owner)
            index = start.offset + integer(indices[0])
            if start.viewed_as:
                raise Unreadable("reads memory through a pointer of another type")
            if not 0 <= index < len(start.vec.items):
                raise Unreadable("indexes past the end of an array")
        except Unreadable as error:
            return _Detached(Unknown(str(error)), owner)
        slot = Slot(start.vec, index)
        return self._element_place(slot.value, indices[1:]) if indices[1:] else slot

    def _target(self, value: Value) -> Place:
        if isinstance(value, Address):
            return value.place
        if isinstance(value, Pointer | Vec):
            return self._element_place(value, [0])
        if value is None:
            return Cell(Unknown("follows a null pointer"))
        return _Detached(value.value if isinstance(value, Maybe) else value, value)

    def _owner(self, scope: Scope, node: Node, arrow: bool) -> Value:
        owner = self.evaluate(node, scope)
        return self._target(owner).value if arrow and not isinstance(owner, Vec) else owner

    def _store(self, scope: Scope, target: Node, compute: Callable[[Value], Value]) -> Value:
        place = self.locate(target, scope)
        if place is None:
            if target[0] == "name":
                return self.evaluate(target, scope)
            raise Abandoned("assigns to something that is not understood")
        value = compute(place.value)
        if isinstance(place, _Detached):
            cause = place.value if isinstance(place.value, Unknown) else None
            spoil(place.owner, cause or Unknown("changes an object that is not understood"))
        else:
            self.assign(place, value)
        return place.value

    def _eval_unreadable(self, scope: Scope, reason: str) -> Value:
        raise Abandoned(reason)  # it may have had any effect

    def _eval_numbers(self, scope: Scope, values: list[Value]) -> Value:
        self.budget.allocate(len(values))
        return Braces(values)

    def _eval_braces(self, scope: Scope, nodes: list[Node]) -> Value:
        return self._arguments(scope, nodes).values

    def _eval_name(
        self, scope: Scope, name: str, template: list[Node] | None, qualifier: Node | None
    ) -> Value:
        value = self.look_up(name, qualifier, scope)
        if template is None:
            return value
        if isinstance(value, Overloads):  # named now and called later
            args = self.template_arguments(template, scope)
            return lambda call, *given: self.invoke(
                value, name, Arguments(Braces(list(given)), (), args)
            )
        return self.specialise(value, template, scope)

    def _eval_type(
        self,
        scope: Scope,
        base: Node,
        const: bool,
        reference: bool,
        pointers: int,
        extents: tuple[Node | None, ...],
    ) -> Value:
        made = self.evaluate(base, scope)
        if made is ILL_FORMED:
            return made
        for _ in range(pointers):
            made = Type("pointer", (as_type(made),))
        for extent in reversed(extents):
            size = () if extent is None else (self.evaluate(extent, scope),)
            made = Type("array", (as_type(made), *size))
        return made

    def _eval_template(self, scope: Scope, parameters: list[Parameter], target: Node) -> Value:
        def apply(*args: Value) -> Value:
            inner = Scope(scope)
            given = {each.name: arg for each, arg in zip(parameters, args, strict=False)}
            self.bind_template(parameters, given, inner)
            return self.evaluate(target, inner)

        return Template(apply)

    def _eval_decltype(self, scope: Scope, node: Node) -> Value:
        if node[0] not in ("name", "member", "index"):  # it must not run
            return Unknown("uses a decltype that is not understood")
        value = self.evaluate(node, scope)
        return getattr(value, "type", None) or type_of(known(value))

    def _eval_sizeof(self, scope: Scope, node: Node) -> Value:
        value = known(self.evaluate(node, scope))
        place = scope.find(node[1]) if node[0] == "name" else None
        count = 1
        if place and place.type.name == "array":
            count, value = len(value.items), value.element
        dtype = dtype_of(value if isinstance(value, Type) else Type(type_of(value).name))
        return numbers.cast(count * to_numpy(dtype).itemsize, "uint64")

    def _eval_cast(self, scope: Scope, spec: Node, node: Node) -> Value:
        return self.convert(self.evaluate(node, scope), as_type(self.evaluate(spec, scope)))

    def _eval_construct(self, scope: Scope, spec: Node, braces: Node) -> Value:
        of = as_type(self.evaluate(spec, scope))
        return self.construct(of, self.evaluate(braces, scope), braced=True)

    def _eval_lambda(self, scope: Scope, function: Function, by_reference: bool) -> Value:
        if by_reference:
            return Overloads([function], scope)
        captured = Scope(None)
        outer: Scope | None = scope
        while outer is not None and "this" not in outer.names:
            for name, place in outer.names.items():
                captured.names.setdefault(name, Cell(self.copy(place.value), place.type))
            outer = outer.parent
        captured.parent = outer
        return Overloads([function], captured)

    def _eval_member(
        self, scope: Scope, node: Node, name: str, template: list[Node] | None, arrow: bool
    ) -> Value:
        return self._member_place(self._owner(scope, node, arrow), name).value

    def _eval_index(self, scope: Scope, node: Node, indices: list[Node]) -> Value:
        owner = self.evaluate(node, scope)
        return self._element_place(owner, [self.evaluate(each, scope) for each in indices]).value

    def _arguments(self, scope: Scope, nodes: list[Node]) -> Arguments:
        values = Braces([])
        places: list[Place | None] = []
        for node in nodes:
            if node[0] == "named":
                values.named[node[1]] = self.evaluate(node[2], scope)
                continue
            place = None
            if node[0] in ("member", "index"):
                place = self.locate(node, scope)
            elif node[0] == "name" and node[2] is None and node[3] is None:
                place = scope.find(node[1]) or self.global_variable(node[1])
            values.items.append(place.value if place else self.evaluate(node, scope))
            places.append(place)
        return Arguments(values, places)

    def _eval_call(self, scope: Scope, callee: Node, nodes: list[Node]) -> Value:
        if callee[0] == "member":
            return self._call_method(scope, nodes, *callee[1:])
        if callee[0] != "name":
            function = self.evaluate(callee, scope)
            return self.invoke(function, "an object", self._arguments(scope, nodes))
        _, name, template, qualifier = callee
        function = self.specialise(self.look_up(name, qualifier, scope), template, scope)
        args = self._arguments(scope, nodes)
        if not isinstance(function, Type):
            args.template = self.template_arguments(template, scope)
        return self.invoke(function, name, args)

    def _call_method(
        self,
        scope: Scope,
        nodes: list[Node],
        node: Node,
        name: str,
        template: list[Node] | None,
        arrow: bool,
    ) -> Value:
        owner = self._owner(scope, node, arrow)
        args = self._arguments(scope, nodes)
        args.template = self.template_arguments(template, scope)
        if isinstance(owner, Instance) and name in owner.scope.names:
            return self.invoke(owner.scope.names[name].value, name, args)
        method = owner.method(name) if isinstance(owner, Host) else containers.method(owner, name)
        if method:
            return self.run_builtin(method, Call(self, name, args.template), args.values, owner)
        if isinstance(owner, Unknown):
            return self.unknown_call(owner, args)
        doubt = Unknown(f"calls a method that is not understood: {name}")
        spoil(owner, doubt)
        if isinstance(owner, str | Maybe) and (place := self.locate(node, scope)):
            spoil(Address(place), doubt)
        return self.unknown_call(doubt, args)

    def _eval_unary(self, scope: Scope, operator: str, node: Node) -> Value:
        if operator == "&":
            place = self.locate(node, scope)
            if isinstance(place, Slot):
                return Pointer(place.vec, place.index)
            if isinstance(place, _Detached) and isinstance(place.owner, Vec | Pointer):
                spoil(place.owner, place.value)
                return place.value
            return Address(place) if place else self.evaluate(node, scope)
        value = known(self.evaluate(node, scope))
        if operator == "*":
            return self._target(value).value
        if operator == "!":
            return not truth(value)
        if not numbers.is_number(value):
            raise Unreadable(f"applies an operator that is not understood: {operator}")
        return numbers.unary(operator, value)

    def _eval_binary(self, scope: Scope, operator: str, left: Node, right: Node) -> Value:
        first = self.evaluate(left, scope)
        if isinstance(first, Type) and operator in "+-*&":  # `(T)-1` parses as a subtraction
            return self.convert(self._eval_unary(scope, operator, right), first)
        if operator in ("&&", "||"):
            return self._logical(scope, operator == "||", first, right)
        return self._operate(operator, first, self.evaluate(right, scope))

    def _logical(self, scope: Scope, decisive: bool, first: Value, right: Node) -> Value:
        if isinstance(first, Unknown) and has_effects(right):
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
        for each in (left, right):
            if isinstance(each, Unknown):
                return each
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

    def _eval_assign(self, scope: Scope, operator: str, target: Node, node: Node) -> Value:
        value = self.evaluate(node, scope)
        if not operator:
            return self._store(scope, target, lambda held: value)
        return self._store(scope, target, lambda held: self._operate(operator, held, value))

    def _eval_step(self, scope: Scope, operator: str, target: Node, prefix: bool) -> Value:
        before: list[Value] = []

        def stepped(held: Value) -> Value:
            before.append(held)
            return self._operate(operator, held, 1)

        after = self._store(scope, target, stepped)
        return before[0] if before and not prefix else after

    def _eval_choose(self, scope: Scope, condition: Node, yes: Node, no: Node) -> Value:
        value = self.evaluate(condition, scope)
        if isinstance(value, Unknown) and not has_effects(yes) and not has_effects(no):
            return value
        taken, other = (yes, no) if self.decide(value) else (no, yes)
        value = self.evaluate(taken, scope)
        if numbers.is_number(value) and not has_effects(other):
            sibling = self.evaluate(other, scope)
            if numbers.is_number(sibling) and type(sibling) is not type(value):
                return numbers.cast(value, numbers.common_dtype(value, sibling))
        return value

    def _eval_comma(self, scope: Scope, left: Node, right: Node) -> Value:
        self.evaluate(left, scope)
        return self.evaluate(right, scope)


class _Detached(Cell):
    """A part of `owner` that can be read, but whose change can't be followed."""

    def __init__(self, value: Value, owner: Value) -> None:
        super().__init__(value, const=True)
        self.owner = owner


def has_effects(node: Value) -> bool:
    if not isinstance(node, tuple | list) or not node or node[0] in ("value", "numbers"):
        return False
    return node[0] in ("call", "assign", "step", "unreadable") or any(map(has_effects, node))
