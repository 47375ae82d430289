"""Reads a C# file of MSTest methods into test blocks."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from opconform.importers.csharp.syntax import NUMBER_TYPES, TestMethod, read_classes
from opconform.importers.dialect import Block, Dialect, TestFile, read_source, unread
from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import expect, integer
from opconform.importers.evaluator.objects import Call, type_of
from opconform.importers.evaluator.statements import Machine
from opconform.importers.evaluator.trace import Trace
from opconform.importers.evaluator.tree import Class, Declarations, TypeSpec
from opconform.importers.evaluator.values import (
    ANY,
    Braces,
    Cell,
    Instance,
    Overloads,
    Place,
    Type,
    Value,
    Vec,
)
from opconform.importers.grammar import Syntax, first_error_line, parse
from opconform.importers.limits import Abandoned, Budget


def _parse(source: str) -> Syntax:
    # The grammar takes `async` for a keyword even where it names a parameter.
    return parse("csharp", re.sub(r"\basync(?=\s*[,)])", "async_", source))


def _leaves(value: Value) -> list[Value]:
    if not isinstance(value, Braces):
        return [value]
    return [leaf for item in value.items for leaf in _leaves(item)]


def _array(call: Call, element: Type, values: Braces) -> Value:
    """An array of any rank, as nested sequences. Without a type it takes its elements' widest."""
    leaves = _leaves(values)
    if element is ANY and leaves and all(map(numbers.is_number, leaves)):
        is_mixed = len({type(leaf) for leaf in leaves}) > 1
        element = Type(numbers.common_dtype(*leaves)) if is_mixed else type_of(leaves[0])
    if values.items and isinstance(values.items[0], Braces):
        return Vec(element, [_array(call, element, row) for row in values.items])
    return call.machine.sequence(element, values.items)


def _zeros(call: Call, element: Type, count: Value) -> Value:
    return Vec(element, call.machine.repeat(element, integer(count), None if element is ANY else 0))


_LIBRARY: dict[str, Value] = {
    **{name: Type(dtype) for name, dtype in NUMBER_TYPES.items()},
    "auto": ANY,
    "opconform_array": _array,
    "opconform_zeros": _zeros,
    "opconform_tuple": lambda call, *parts: Vec(ANY, list(parts)),
}


class _CSharpMachine(Machine):
    def copy(self, value: Value) -> Value:
        return value  # arrays are references

    def assign(self, place: Place, value: Value) -> None:
        is_number = place.type.name in numbers.NUMERIC
        place.value = self.convert(value, place.type) if is_number else value

    def variable(self, spec: TypeSpec, declared: Type, value: Value) -> Cell:
        return replace(super().variable(spec, declared, value), const=False)


class CSharpReader:
    def __init__(self, dialect: Dialect, root: Path) -> None:
        self._api = replace(dialect.api, library={**_LIBRARY, **dialect.api.library})
        self._classes: dict[Path, list[Class]] = {}

    def read(self, path: Path, source: str) -> TestFile:
        root = _parse(source)
        classes, tests = read_classes(root)
        program = Declarations()
        for defined in classes:
            program.classes[defined.name] = [defined]
            if re.search(rf"\bpartial\s+class\s+{re.escape(defined.name)}\b", source):
                for part in self._other_parts(path, defined.name):
                    defined.members.include(part.members)
        blocks = [self._block(test, program) for test in tests]
        return TestFile(blocks, first_error_line(root) if root.has_error else None)

    def _other_parts(self, path: Path, name: str) -> list[Class]:
        """A partial class goes on in the files beside this one."""
        others = [other for other in sorted(path.parent.glob("*.cs")) if other != path]
        for other in others:
            if other not in self._classes:
                try:
                    self._classes[other] = read_classes(_parse(read_source(other)))[0]
                except (Abandoned, OSError):  # reported when its own turn comes
                    self._classes[other] = []
        return [part for other in others for part in self._classes[other] if part.name == name]

    def _block(self, test: TestMethod, program: Declarations) -> Block:
        name = f"{test.owner}.{test.function.name}"
        if test.function.read_body is None:
            return unread(name, test.line, "has no body")
        return Block(name, test.line, partial(self._run, test, program))

    def _run(self, test: TestMethod, program: Declarations, budget: Budget, trace: Trace) -> None:
        machine = _CSharpMachine(program, self._api, budget, trace)
        for row in test.rows or [()]:
            fixture = machine.instantiate(Type(test.owner), Braces([]), braced=False)
            scope = expect(fixture, Instance).scope
            arguments = [machine.evaluate(argument, scope) for argument in row]
            machine.call(Overloads([test.function], scope), arguments)
