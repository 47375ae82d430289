"""Executing statements: the top layer of the evaluator."""

from collections.abc import Callable
from enum import Enum
from functools import cached_property

from opconform.importers.evaluator.arguments import items
from opconform.importers.evaluator.calls import Returned
from opconform.importers.evaluator.expressions import Expressions
from opconform.importers.evaluator.objects import as_type
from opconform.importers.evaluator.program import Class, Node, TypeSpec
from opconform.importers.evaluator.values import (
    ANY,
    Cell,
    Instance,
    Place,
    Scope,
    Slot,
    Unknown,
    Value,
    Vec,
)
from opconform.importers.limits import Abandoned, Unreadable


class _Jump(Enum):
    BREAK = "break"
    CONTINUE = "continue"


Outcome = Returned | _Jump | None


class Machine(Expressions):
    """Reads one test block."""

    @cached_property
    def _executors(self) -> dict[str, Callable[..., Outcome]]:
        return {name[4:]: getattr(self, name) for name in dir(type(self)) if name[:4] == "_do_"}

    def execute(self, node: Node, scope: Scope) -> Outcome:
        self.budget.step()
        return self._executors[node[0]](scope, *node[1:])

    def _do_unreadable(self, scope: Scope, reason: str) -> None:
        raise Abandoned(reason)

    def _do_expression(self, scope: Scope, node: Node) -> None:
        self.evaluate(node, scope)

    def _do_block(self, scope: Scope, statements: list[Node]) -> Outcome:
        return self._do_several(Scope(scope), statements)

    def _do_several(self, scope: Scope, statements: list[Node]) -> Outcome:
        for statement in statements:
            if outcome := self.execute(statement, scope):
                return outcome
        return None

    def _do_alias(self, scope: Scope, name: str, node: Node) -> None:
        scope.names[name] = Cell(self.evaluate(node, scope), const=True)

    def _do_class(self, scope: Scope, definition: Class) -> None:
        self.program.classes[definition.name] = [definition]

    def _do_declare(
        self, scope: Scope, name: str | list[str], spec: TypeSpec, style: str, node: Node
    ) -> None:
        """`style` is how it is initialised: "=", "()", "{}" or "" for not at all."""
        if style == "=":
            place = self.locate(node, scope) if spec.reference else None
            value = place.value if place else self.evaluate(node, scope)
            self._define(scope, name, self.bind(spec, value, place, scope))
            return
        declared = as_type(self.evaluate(spec, scope))
        if not style:
            value = self.default(declared)
        else:
            given = self.evaluate(node, scope)
            if declared is ANY and len(given.items) == 1:
                value = self.convert(given.items[0], ANY)
            else:
                value = self.construct(declared, given, braced=style == "{}")
        self._define(scope, name, self.variable(spec, declared, value))

    def _define(self, scope: Scope, name: str | list[str], place: Place) -> None:
        if isinstance(name, str):
            scope.names[name] = place
            return
        whole = place.value
        parts: list[Place] = []
        if isinstance(whole, Vec):
            parts = [Slot(whole, index) for index in range(len(whole.stored))]
        elif isinstance(whole, Instance):
            parts = [whole.scope.names[each] for each in whole.fields]
        if len(parts) != len(name):
            doubt = whole if isinstance(whole, Unknown) else Unknown("unpacks an unknown object")
            parts = [Cell(doubt) for _ in name]
        scope.names.update(zip(name, parts, strict=True))

    def _do_if(self, scope: Scope, condition: Node, then: Node, otherwise: Node | None) -> Outcome:
        value = self.evaluate(condition, scope)
        # A test that some devices skip still holds on the others.
        taken = not (isinstance(value, Unknown) and _only_skips(then)) and self.decide(value)
        branch = then if taken else otherwise
        return self.execute(branch, Scope(scope)) if branch else None

    def _do_loop(
        self, scope: Scope, condition: Node, advance: Node | None, body: Node, test_first: bool
    ) -> Outcome:
        while not test_first or self.decide(self.evaluate(condition, scope)):
            test_first = True
            outcome = self.execute(body, Scope(scope))
            if outcome is _Jump.BREAK:
                break
            if isinstance(outcome, Returned):
                return outcome
            if advance:
                self.evaluate(advance, scope)
        return None

    def _do_each(
        self, scope: Scope, name: str | list[str], spec: TypeSpec, node: Node, body: Node
    ) -> Outcome:
        source = self.evaluate(node, scope)
        try:
            values = items(source)
        except Unreadable as error:
            raise Abandoned(str(error)) from None
        for index, value in enumerate(values):
            inner = Scope(scope)
            place = Slot(source, index) if isinstance(source, Vec) else None
            self._define(inner, name, self.bind(spec, value, place, scope))
            outcome = self.execute(body, inner)
            if outcome is _Jump.BREAK:
                break
            if isinstance(outcome, Returned):
                return outcome
        return None

    def _do_switch(
        self, scope: Scope, subject: Node, arms: list[tuple[Node | None, list[Node]]]
    ) -> Outcome:
        value: Node = ("value", self.evaluate(subject, scope))
        start = len(arms)
        for index, (label, _) in enumerate(arms):
            if label is None:
                start = index
            elif self.decide(self.evaluate(("binary", "==", value, label), scope)):
                start = index
                break
        outcome = self._do_block(scope, [each for _, body in arms[start:] for each in body])
        return None if outcome is _Jump.BREAK else outcome

    def _do_return(self, scope: Scope, node: Node | None) -> Outcome:
        return Returned(self.evaluate(node, scope) if node else None)

    def _do_jump(self, scope: Scope, word: str) -> Outcome:
        return _Jump(word)


def _only_skips(node: Value) -> bool:
    while node[0] == "block" and len(node[1]) == 1:
        node = node[1][0]
    if node[0] != "return" or node[1] is None:
        return False
    node = node[1]
    while node[0] == "binary":  # the message that is streamed into it
        node = node[2]
    return bool(node[0] == "call" and node[1][1] == "opconform_skip")
