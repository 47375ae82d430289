"""Reads a C++ test file, with the helper files that it includes, into test blocks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from opconform.importers.cpp.declarations import read_declarations, read_expression
from opconform.importers.cpp.frameworks import ASSERTIONS, MACROS
from opconform.importers.cpp.library import LIBRARY
from opconform.importers.cpp.preprocessor import Macro, Preprocessor, TestHead
from opconform.importers.dialect import Block, Dialect, TestFile, read_source, unread
from opconform.importers.evaluator.arguments import expect
from opconform.importers.evaluator.program import Declarations, Function
from opconform.importers.evaluator.statements import Machine
from opconform.importers.evaluator.values import (
    Api,
    Braces,
    Cell,
    Instance,
    Overloads,
    Scope,
    Type,
    Value,
)
from opconform.importers.grammar import first_error_line, parse
from opconform.importers.limits import MAX_NESTING, Abandoned, Budget
from opconform.importers.trace import Trace

_PARAMETERISED = ("TEST_P", "TYPED_TEST_P", "TEST_CASE_TEMPLATE", "BOOST_AUTO_TEST_CASE_TEMPLATE")


@dataclass(eq=False)
class _Unit:
    """One file, read as if nothing had come before it."""

    includes: list[Path] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    macros: Mapping[str, Macro] = field(default_factory=dict)
    declarations: Declarations = field(default_factory=Declarations)
    tests: list[TestHead] = field(default_factory=list)
    error_line: int | None = None


class Reader:
    """Includes are followed only to test code below `root`; the API itself is the dialect's."""

    def __init__(self, dialect: Dialect, root: Path) -> None:
        self._dialect = dialect
        self._root = root
        self._helpers: dict[Path, _Unit] = {}
        overrides = {**ASSERTIONS, **dialect.api.overrides}
        self._api = Api(overrides, {**LIBRARY, **dialect.api.library}, dialect.api.resolve)
        prelude = Preprocessor({}, lambda name: {}, self._is_true)
        prelude.run(MACROS + dialect.macros)
        self._fixed = prelude.macros

    def read(self, path: Path, source: str) -> TestFile:
        unit = _Unit()
        self._fill(unit, path, source, depth=0)
        program = Declarations()
        for helper in self._helpers_of(unit, path):
            program.include(helper.declarations)
        program.include(unit.declarations)
        for name in self._api.overrides.keys() & program.classes.keys():
            del program.classes[name]
        blocks = [self._block(head, unit, program) for head in unit.tests]
        return TestFile(blocks, unit.error_line, unit.missing)

    def _fill(self, unit: _Unit, path: Path, source: str, depth: int) -> None:
        def include(name: str) -> Mapping[str, Macro]:
            if found := self._find(name, path.parent):
                unit.includes.append(found)
                return self._helper(found, depth + 1).macros
            if "/" not in name and "helper" in name.lower():
                unit.missing.append(name)
            return {}

        preprocessor = Preprocessor(self._fixed, include, self._is_true, self._dialect.enabled)
        root = parse("cpp", preprocessor.run(source))
        unit.macros, unit.tests = preprocessor.macros, preprocessor.tests
        unit.declarations = read_declarations(root)
        unit.error_line = first_error_line(root) if root.has_error else None

    def _helper(self, path: Path, depth: int) -> _Unit:
        if path not in self._helpers:
            unit = self._helpers[path] = _Unit()  # known before it is read, as includes may cycle
            try:
                if depth > MAX_NESTING:
                    raise Abandoned(f"its includes nest more than {MAX_NESTING} deep")
                self._fill(unit, path, read_source(path), depth)
            except Abandoned as error:
                del self._helpers[path]
                raise Abandoned(f"includes {path.name}, and that {error}") from None
        return self._helpers[path]

    def _helpers_of(self, unit: _Unit, path: Path) -> list[_Unit]:
        """Each header that it includes, and the source file that implements the header."""
        paths = list(unit.includes)
        found: dict[Path, _Unit] = {}
        for each in paths:
            if each in found or each == path:
                continue
            helper = self._helper(each, depth=1)
            if not helper.tests:
                found[each] = helper
                paths += helper.includes
                beside = (self._find(each.stem + end, each.parent) for end in (".cpp", ".cc"))
                paths += filter(None, beside)
        return list(found.values())

    def _find(self, name: str, folder: Path) -> Path | None:
        candidates = [folder / name]
        if "test" in Path(name).parts[:-1] or re.fullmatch(r"[^/]*test[^/]*", name, re.IGNORECASE):
            # A project's includes may start with its own name, whatever its checkout is called.
            for parent in (folder, *folder.parents):
                candidates += [parent / name, parent / name.partition("/")[2]]
        for candidate in candidates:
            if candidate.is_file() and candidate.resolve().is_relative_to(self._root):
                return candidate.resolve()
        return None

    def _is_true(self, condition: str) -> bool:
        budget = Budget()
        budget.start_block()
        machine = Machine(Declarations(), self._api, budget, Trace())
        try:
            return machine.decide(machine.evaluate(read_expression(condition), Scope(None)))
        except Abandoned:
            return False

    def _block(self, head: TestHead, unit: _Unit, program: Declarations) -> Block:
        words = [argument.strip('"') for argument in head.arguments]
        fixture = words[0] if head.macro in ("TEST_F", "TYPED_TEST", "TEST_CASE_FIXTURE") else ""
        name = ".".join(words[:1] if head.macro.startswith("BOOST") else words[:2])
        if head.function is None:
            return unread(name, head.line, "is inside an #if that is false")
        if head.macro in _PARAMETERISED:
            return unread(name, head.line, f"is a parameterised test: {head.macro}")
        bodies = [each for each in unit.declarations.functions[head.function] if each.read_body]
        if not bodies:
            return unread(name, head.line, f"does not parse: line {head.line}")
        is_typed = head.macro == "TYPED_TEST"
        return Block(name, head.line, partial(self._run, program, bodies[0], fixture, is_typed))

    def _run(
        self,
        program: Declarations,
        body: Function,
        fixture: str,
        is_typed: bool,
        budget: Budget,
        trace: Trace,
    ) -> None:
        machine = Machine(program, self._api, budget, trace)
        variants: list[tuple[Value, ...]] = [()]
        if is_typed:
            listed = machine.look_up(f"opconform_types_of_{fixture}", None, Scope(None))
            variants = [(each,) for each in expect(listed, Type).args]
        for variant in variants:
            scope = Scope(None)
            if fixture in program.classes:
                instance = machine.instantiate(Type(fixture, variant), Braces([]), braced=False)
                scope = expect(instance, Instance).scope
                if set_up := scope.names.get("SetUp"):
                    machine.call(set_up.value, [])
            if variant:
                scope.names["TypeParam"] = Cell(variant[0], const=True)
            machine.call(Overloads([body], scope), [])
