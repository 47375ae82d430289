"""Reads a dialect's files, and accounts for every test block in them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from opconform.importers import cases
from opconform.importers.checkout import Checkout
from opconform.importers.cpp.reader import CppReader
from opconform.importers.csharp.reader import CSharpReader
from opconform.importers.dialect import Block, Dialect, TestFile, read_source, unread
from opconform.importers.dialects import DIALECTS, dialect_named
from opconform.importers.evaluator.trace import Trace
from opconform.importers.limits import MISUSE, Abandoned, Budget, Unreadable
from opconform.importers.names import shown
from opconform.model.case import Case, Source
from opconform.model.errors import Fault

Status = Literal["imported", "duplicate", "set apart", "left"]
STATUSES: tuple[Status, ...] = ("imported", "duplicate", "set apart", "left")


@dataclass(frozen=True)
class Account:
    """What became of one test block. The best of its parts decides its status."""

    file: str
    line: int
    test: str
    status: Status
    cases: int  # new ones that run by default
    reasons: tuple[str, ...]  # for whatever was not imported, the deciding one first


@dataclass
class Imported:
    dialect: str
    specs: dict[str, list[Case]] = field(default_factory=dict)  # by the spec's stem
    accounts: list[Account] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)  # of whole files
    stems: set[str] = field(default_factory=set)  # of all files read, with or without cases

    @property
    def cases(self) -> list[Case]:
        return [case for spec in self.specs.values() for case in spec]

    @property
    def disagreeing(self) -> list[Case]:
        return [case for case in self.cases if (case.skip or "").startswith(cases.DISAGREES)]

    def count(self, status: Status) -> int:
        return sum(account.status == status for account in self.accounts)


def import_tests(
    dialect_name: str, path: Path, commit: str | None = None, url: str | None = None
) -> Imported:
    """`path` is a test file or a folder. `commit` and `url` are credited, where they are given."""
    dialect = dialect_named(dialect_name)
    checkout = Checkout(dialect, path)
    overrides = {**dialect.api.overrides, **dialect.release_overrides(checkout.root)}
    dialect = replace(dialect, api=replace(dialect.api, overrides=overrides))
    reader = (CppReader if dialect.language == "cpp" else CSharpReader)(dialect, checkout.root)
    importer = _Importer(Imported(dialect_name), dialect, reader.read)
    files = checkout.test_files()
    with np.errstate(all="ignore"):
        for file, stem in zip(files, _stems(files, checkout), strict=True):
            name = shown(checkout.name_of(file))
            if tests := importer.read(file, name, is_alone=not path.is_dir()):
                version = shown(commit) if commit else checkout.commit_of(file)
                # Every mirror of the pinned commit holds the same files, so gives the same specs.
                is_pinned = version == dialect.pin.commit
                credit = Source(
                    project=dialect.project,
                    license=dialect.license,
                    url=dialect.pin.repository if is_pinned else url or dialect.url,
                    commit=version,
                    file=name,
                )
                importer.add(tests, stem, credit)
    return importer.imported


def _stems(files: list[Path], checkout: Checkout) -> list[str]:
    """A file's own stem, or its whole path where two files share one."""
    uses = Counter(_as_name(file.stem).lower() for file in files)
    stems = [
        _as_name(file.stem if uses[_as_name(file.stem).lower()] == 1 else checkout.name_of(file))
        for file in files
    ]
    return _numbered(stems)


def _as_name(text: str) -> str:
    text = unicodedata.normalize("NFC", text)  # macOS may store an accent apart from its letter
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip(".-")[:180] or "unnamed"


def _numbered(names: list[str]) -> list[str]:
    """Names that repeat are numbered from 1."""
    uses = Counter(name.lower() for name in names)
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        numbered = name
        while uses[name.lower()] > 1 and numbered.lower() in uses:
            seen[name.lower()] += 1
            numbered = f"{name}-{seen[name.lower()]}"
        result.append(numbered)
    return result


@dataclass
class _Importer:
    imported: Imported
    dialect: Dialect
    reader: Callable[[Path, str], TestFile]
    first_seen: dict[str, str] = field(default_factory=dict)  # a case's digest to its test's place

    def read(self, file: Path, name: str, is_alone: bool) -> TestFile | None:
        def fault(cause: str, line: int | None = None) -> None:
            self.imported.faults.append(Fault(name, line, cause))

        try:
            source = read_source(file)
            tests = self.reader(file, source)
        except (Abandoned, OSError, RecursionError, *MISUSE) as error:
            fault(_cause(error))
            return None
        if other := self._other_dialect(source):
            fault(f"is not in the dialect {self.imported.dialect}; it looks like {other}")
            reason = f"is in another dialect: {other}"
            return TestFile([unread(block.name, block.line, reason) for block in tests.blocks])
        if tests.error_line:
            fault(
                "does not parse here; only tests that do not depend on this are read",
                tests.error_line,
            )
        elif is_alone and not tests.blocks:
            fault("holds no test blocks")
        return tests

    def _other_dialect(self, source: str) -> str | None:
        if self.dialect.marker.search(source):
            return None
        return next(
            (name for name, dialect in DIALECTS.items() if dialect.marker.search(source)), None
        )

    def add(self, tests: TestFile, stem: str, credit: Source) -> None:
        self.imported.stems.add(stem)
        budget = Budget()
        found: list[Case] = []
        for block in tests.blocks:
            own = replace(credit, test=shown(block.name), line=block.line)
            made = self._add_block(block, budget, own)
            found += _named(made, _as_name(block.name))
        if found:
            names = _numbered([case.id for case in found])
            prefix = f"{self.imported.dialect}/{stem}/"
            self.imported.specs[stem] = [
                replace(case, id=prefix + name) for case, name in zip(found, names, strict=True)
            ]
        blocks = self.imported.accounts[len(self.imported.accounts) - len(tests.blocks) :]
        if tests.missing and any(account.status == "left" for account in blocks):
            cause = f"includes {tests.missing[0]}, which is not beside it"
            self.imported.faults.append(Fault(credit.file or "", None, cause))

    def _add_block(self, block: Block, budget: Budget, credit: Source) -> list[Case]:
        trace, ended = Trace(), []
        budget.start_block()
        try:
            block.read(budget, trace)
        except (Abandoned, Unreadable, RecursionError, *MISUSE) as error:
            ended.append(_cause(error))
        made: list[Case] = []
        repeats: list[str] = []
        left: list[str] = []
        for run in trace.runs:
            try:
                case = cases.case_of(run, credit)
                if (digest := case.digest()) in self.first_seen:
                    repeats.append(f"repeats an earlier case: {self.first_seen[digest]}")
                else:
                    made.append(cases.checked(case))
                    self.first_seen[digest] = f"{credit.file}:{block.line}"
            except (Unreadable, *MISUSE) as error:
                left.append(_cause(error))
        # A test may run twice and check once, so that says least.
        left = (
            ended + trace.refusals + sorted(left, key=lambda reason: reason.startswith("checks "))
        )
        apart = [case.skip for case in made if case.skip]
        status: Status = "imported"
        if len(apart) == len(made):
            status = "set apart" if made else "duplicate" if repeats else "left"
        reasons = apart + (repeats if status == "duplicate" else []) + left
        if status == "left" and not reasons:
            reasons = trace.doubts[:1] or ["runs no operator"]
        self.imported.accounts.append(
            Account(
                credit.file or "",
                block.line,
                block.name,
                status,
                len(made) - len(apart),
                tuple(dict.fromkeys(reasons)),
            )
        )
        return made


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "is nested too deeply to read"
    if isinstance(error, MISUSE):
        return f"is written in a way that is not understood: {type(error).__name__}"
    return str(error.strerror if isinstance(error, OSError) else error)


def _named(made: list[Case], test: str) -> list[Case]:
    """A test's cases are told apart by their dtypes, if those differ."""
    kinds = ["-".join(case.dtypes) for case in made]
    return [
        replace(case, id=f"{test}-{kind}" if len(set(kinds)) > 1 else test)
        for case, kind in zip(made, kinds, strict=True)
    ]
