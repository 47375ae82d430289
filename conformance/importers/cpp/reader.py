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
from opconform.importers.evaluator.statements import Machine
from opconform.importers.evaluator.trace import Trace
from opconform.importers.evaluator.tree import Declarations, Function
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

_PARAMETERISED = ("TEST_P", "TYPED_TEST_P", "TEST_CASE_TEMPLATE", "BOOST_AUTO_TEST_CASE_TEMPLATE")


@dataclass(eq=False)
class _SourceFile:
    """One file, read as if nothing had come before it."""

    includes: list[Path] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    macros: Mapping[str, Macro] = field(default_factory=dict)
    declarations: Declarations = field(default_factory=Declarations)
    tests: list[TestHead] = field(default_factory=list)
    error_line: int | None = None


class CppReader:
    """Includes are followed only to test code below `root`; the API itself is the dialect's."""

    def __init__(self, dialect: Dialect, root: Path) -> None:
        self._dialect = dialect
        self._root = root
        self._helpers: dict[Path, _SourceFile] = {}
        overrides = {**ASSERTIONS, **dialect.api.overrides}
        self._api = Api(overrides, {**LIBRARY, **dialect.api.library}, dialect.api.resolve)
        prelude = Preprocessor({}, lambda name: {}, self._is_true)
        prelude.run(MACROS + dialect.macros)
        self._fixed = prelude.macros

    def read(self, path: Path, source: str) -> TestFile:
        file = _SourceFile()
        self._fill(file, path, source, depth=0)
        program = Declarations()
        for helper in self._helpers_of(file, path):
            program.include(helper.declarations)
        program.include(file.declarations)
        for name in self._api.overrides.keys() & program.classes.keys():
            del program.classes[name]
        blocks = [self._block(head, file, program) for head in file.tests]
        return TestFile(blocks, file.error_line, file.missing)

    def _fill(self, file: _SourceFile, path: Path, source: str, depth: int) -> None:
        def include(name: str) -> Mapping[str, Macro]:
            if found := self._find(name, path.parent):
                file.includes.append(found)
                return self._helper(found, depth + 1).macros
            if "/" not in name and "helper" in name.lower():
                file.missing.append(name)
            return {}

        preprocessor = Preprocessor(self._fixed, include, self._is_true, self._dialect.enabled)
        root = parse("cpp", preprocessor.run(source))
        file.macros, file.tests = preprocessor.macros, preprocessor.tests
        file.declarations = read_declarations(root)
        file.error_line = first_error_line(root) if root.has_error else None

    def _helper(self, path: Path, depth: int) -> _SourceFile:
        if path not in self._helpers:
            file = self._helpers[path] = (
                _SourceFile()
            )  # known before it is read, as includes may cycle
            try:
                if depth > MAX_NESTING:
                    raise Abandoned(f"its includes nest more than {MAX_NESTING} deep")
                self._fill(file, path, read_source(path), depth)
            except Abandoned as error:
                del self._helpers[path]
                raise Abandoned(f"includes {path.name}, and that {error}") from None
        return self._helpers[path]

    def _helpers_of(self, file: _SourceFile, path: Path) -> list[_SourceFile]:
        """Each header that it includes, and the source file that implements the header."""
        paths = list(file.includes)
        found: dict[Path, _SourceFile] = {}
        for included in paths:
            if included in found or included == path:
                continue
            helper = self._helper(included, depth=1)
            if not helper.tests:
                found[included] = helper
                paths += helper.includes
                beside = (
                    self._find(included.stem + end, included.parent) for end in (".cpp", ".cc")
                )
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

    def _block(self, head: TestHead, file: _SourceFile, program: Declarations) -> Block:
        words = [argument.strip('"') for argument in head.arguments]
        fixture = words[0] if head.macro in ("TEST_F", "TYPED_TEST", "TEST_CASE_FIXTURE") else ""
        name = ".".join(words[:1] if head.macro.startswith("BOOST") else words[:2])
        if head.function is None:
            return unread(name, head.line, "is inside an #if that is false")
        if head.macro in _PARAMETERISED:
            return unread(name, head.line, f"is a parameterised test: {head.macro}")
        bodies = [body for body in file.declarations.functions[head.function] if body.read_body]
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
            variants = [(listed_type,) for listed_type in expect(listed, Type).args]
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
