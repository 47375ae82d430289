"""Executing statements: the top layer of the evaluator."""

from collections.abc import Iterable
from typing import assert_never

from opconform.importers.evaluator import tree
from opconform.importers.evaluator.arguments import items
from opconform.importers.evaluator.calls import Returned
from opconform.importers.evaluator.expressions import Expressions
from opconform.importers.evaluator.objects import as_type
from opconform.importers.evaluator.values import (
    ANY,
    Cell,
    Instance,
    Place,
    Scope,
    Slot,
    Unknown,
    Vec,
)
from opconform.importers.limits import Abandoned, Unreadable

# Why a statement ended early; None if it ran to its end.
Outcome = Returned | tree.Break | tree.Continue | None


class Machine(Expressions):
    """Reads one test block."""

    def execute(self, node: tree.Statement, scope: Scope) -> Outcome:
        self.budget.step()
        match node:  # the commonest first
            case tree.ExpressionStatement():
                self.evaluate(node.expression, scope)
            case tree.Compound():
                return self._in_turn(node.statements, Scope(scope))
            case tree.Variable():
                self._define(node.name, self._initialize(node, scope), scope)
            case tree.StatementList():
                return self._in_turn(node.statements, scope)
            case tree.If():
                return self._if(node, scope)
            case tree.Loop():
                return self._loop(node, scope)
            case tree.Return():
                return Returned(self.evaluate(node.value, scope) if node.value else None)
            case tree.Alias():
                scope.names[node.name] = Cell(self.evaluate(node.target, scope), const=True)
            case tree.ForEach():
                return self._for_each(node, scope)
            case tree.Switch():
                return self._switch(node, scope)
            case tree.Break() | tree.Continue():
                return node
            case tree.LocalClass():
                self.program.classes[node.definition.name] = [node.definition]
            case tree.NotUnderstood():
                raise Abandoned(node.reason)
            case _:
                assert_never(node)
        return None

    def _in_turn(self, statements: Iterable[tree.Statement], scope: Scope) -> Outcome:
        for statement in statements:
            if outcome := self.execute(statement, scope):
                return outcome
        return None

    def _initialize(self, node: tree.Variable, scope: Scope) -> Place:
        if node.initializer and node.style == "=":
            place = self.locate(node.initializer, scope) if node.type.reference else None
            value = place.value if place else self.evaluate(node.initializer, scope)
            return self.bind(node.type, value, place, scope)
        declared = as_type(self.evaluate(node.type, scope))
        if node.initializer is None:
            value = self.default(declared)
        else:
            given = self.evaluate(node.initializer, scope)
            if declared is ANY and len(given.items) == 1:
                value = self.convert(given.items[0], ANY)
            else:
                value = self.construct(declared, given, braced=node.style == "{}")
        return self.variable(node.type, declared, value)

    def _define(self, name: str | tuple[str, ...], place: Place, scope: Scope) -> None:
        if isinstance(name, str):
            scope.names[name] = place
            return
        whole = place.value
        parts: list[Place] = []
        if isinstance(whole, Vec):
            parts = [Slot(whole, index) for index in range(len(whole.stored))]
        elif isinstance(whole, Instance):
            parts = [whole.scope.names[field] for field in whole.fields]
        if len(parts) != len(name):
            doubt = whole if isinstance(whole, Unknown) else Unknown("unpacks an unknown object")
            parts = [Cell(doubt) for _ in name]
        scope.names.update(zip(name, parts, strict=True))

    def _if(self, node: tree.If, scope: Scope) -> Outcome:
        value = self.evaluate(node.condition, scope)
        # A test that some devices skip still holds on the others.
        taken = not (isinstance(value, Unknown) and _only_skips(node.then)) and self.decide(value)
        branch = node.then if taken else node.otherwise
        return self.execute(branch, Scope(scope)) if branch else None

    def _loop(self, node: tree.Loop, scope: Scope) -> Outcome:
        must_test = node.tests_first
        while not must_test or self.decide(self.evaluate(node.condition, scope)):
            must_test = True
            outcome = self.execute(node.body, Scope(scope))
            if isinstance(outcome, tree.Break):
                break
            if isinstance(outcome, Returned):
                return outcome
            if node.advance:
                self.evaluate(node.advance, scope)
        return None

    def _for_each(self, node: tree.ForEach, scope: Scope) -> Outcome:
        source = self.evaluate(node.sequence, scope)
        try:
            values = items(source)
        except Unreadable as error:
            raise Abandoned(str(error)) from None
        for index, value in enumerate(values):
            inner = Scope(scope)
            place = Slot(source, index) if isinstance(source, Vec) else None
            self._define(node.name, self.bind(node.type, value, place, scope), inner)
            outcome = self.execute(node.body, inner)
            if isinstance(outcome, tree.Break):
                break
            if isinstance(outcome, Returned):
                return outcome
        return None

    def _switch(self, node: tree.Switch, scope: Scope) -> Outcome:
        subject = tree.Constant(self.evaluate(node.subject, scope))
        start = len(node.arms)
        for index, arm in enumerate(node.arms):
            if arm.label is None:
                start = index
            elif self.decide(self.evaluate(tree.Binary("==", subject, arm.label), scope)):
                start = index
                break
        statements = [statement for arm in node.arms[start:] for statement in arm.body]
        outcome = self._in_turn(statements, Scope(scope))
        return None if isinstance(outcome, tree.Break) else outcome


def _only_skips(statement: tree.Statement) -> bool:
    while isinstance(statement, tree.Compound) and len(statement.statements) == 1:
        statement = statement.statements[0]
    if not isinstance(statement, tree.Return):
        return False
    value = statement.value
    while isinstance(value, tree.Binary):  # the message that is streamed into it
        value = value.left
    return isinstance(value, tree.FunctionCall) and tree.word_of(value.callee) == "opconform_skip"
