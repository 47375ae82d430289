"""Where a run has seen every case there is. Only there can an absent case be called gone.

Ids don't tell: two folders of one name give ids alike. So an entry records its `source`.
"""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from opconform.baseline.entries import Entry, folder_of
from opconform.model.result import Header, Result
from opconform.spec.source_text import name_as_text
from opconform.suites.selection import FROM_PYTHON, SUITES


def _users_operator_in(case_id: str) -> str:
    """Its full name, or "". Of the operators in these suites, only users' have a domain."""
    match = re.match(r"(?:generated|graphs/again|graphs/around)/([^/]+\.[^/]+)", case_id)
    return match[1] if match else ""


class Coverage:
    def __init__(
        self,
        run: Header,
        is_complete: bool,
        results: Sequence[Result],
        entries: Sequence[Entry],
        baseline_path: Path,
    ) -> None:
        """`is_complete`: no shard is missing, and none stopped early."""
        self._home = baseline_path.resolve().parent
        self.source_of = cache(self._source_of)
        self._place_of = cache(self._find)
        self._is_whole = is_complete and run.filters == {}
        given = [each for each in run.suites if each not in (*SUITES, FROM_PYTHON)]
        self._paths = [Path(each).resolve() for each in given if self._is_whole]
        self._roots = tuple(f"{each}/" for each in run.suites if each in SUITES and self._is_whole)
        if is_complete and run.filters and run.filters.keys() == {"ops"}:
            ops = {each.case.split("/")[1] for each in results if each.suite == "generated"}
            self._roots = tuple(f"generated/{op}/" for op in ops)
        self._users_operators = {_users_operator_in(each.case) for each in results} | {""}
        seen = {folder_of(each.case) for each in results if self.source_of(each.suite)}
        shared = {folder_of(each.fixed_part) for each in entries if self._is_elsewhere(each)}
        # A folder of tests that is called `onnx` doesn't hold all of that suite.
        self._folders = seen - shared - set(SUITES) if self._is_whole else set()

    def _source_of(self, suite: str) -> str:
        if suite in ("", FROM_PYTHON, *SUITES):
            return ""
        return name_as_text(os.path.relpath(Path(suite).resolve(), self._home))

    def _find(self, source: str) -> Path | None:
        """None where there is no source, or it has been moved."""
        path = (self._home / source).resolve()
        return path if source and path.exists() else None

    def _ran(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in self._paths)

    def _is_elsewhere(self, entry: Entry) -> bool:
        place = self._place_of(entry.source)
        return place is not None and not self._ran(place)

    def spans(self, entry: Entry) -> bool:
        """Whether every case that the entry may stand for has run."""
        if entry.source and self._ran((self._home / entry.source).resolve()):
            return True
        if self._is_elsewhere(entry):
            return False
        start = entry.fixed_part
        if not entry.source and start.startswith(self._roots):
            # A run without `--operators` says nothing of a user's operator.
            return _users_operator_in(start) in self._users_operators
        return folder_of(start) in self._folders and "/" not in entry.case[len(start) :]

    def may_span(self, entry: Entry) -> bool:
        """Whether its id is like those of a folder that ran, though it can't be tied to it."""
        names = (f"{path.name}/" for path in self._paths if path.name not in SUITES)
        return not self._is_elsewhere(entry) and entry.fixed_part.startswith(tuple(names))

    def takes_for_renamed(self, entry: Entry) -> bool:
        """Whether a case that ran with the entry's digest is its own, and not just a copy."""
        has_moved = bool(entry.source) and self._place_of(entry.source) is None
        return self.spans(entry) or (has_moved and self._is_whole)
