"""A baseline's entries, and how a result is held against them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from opconform.model.result import FAILING, Change, Kind, Result, Status


@dataclass(frozen=True, kw_only=True)
class Entry:
    case: str  # an id, or a pattern if it holds * or ?
    status: Status
    kind: Kind | None = None  # None: any
    flaky: bool = False  # it may pass, too
    digest: str = ""
    reason: str = ""
    comments: tuple[str, ...] = ()

    @property
    def is_pattern(self) -> bool:
        return "*" in self.case or "?" in self.case

    @property
    def fixed_part(self) -> str:
        """What every id that it matches starts with."""
        return re.split(r"[*?\[]", self.case)[0] if self.is_pattern else self.case

    def admits(self, result: Result) -> bool:
        if self.flaky and result.status == "pass":
            return True
        return result.status == self.status and self.kind in (None, result.kind)


def folder_of(case_id: str) -> str:
    return case_id.rpartition("/")[0]


class Entries:
    """Those of one backend."""

    def __init__(self, entries: list[Entry]) -> None:
        self.all = entries
        self._by_id = {entry.case: entry for entry in entries}
        self._by_digest = {each.digest: each for each in entries if not each.is_pattern}
        self._patterns_by_folder: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.is_pattern:
                self._patterns_by_folder[folder_of(entry.fixed_part)].append(entry)

    def pattern_for(self, case_id: str) -> Entry | None:
        """Of those that match, the one that spells out the most."""
        folders = ["", *(case_id[:at] for at, letter in enumerate(case_id) if letter == "/")]
        matching = [
            entry
            for folder in folders
            for entry in self._patterns_by_folder.get(folder, ())
            if fnmatchcase(case_id, entry.case)
        ]
        return max(matching, key=lambda e: (len(e.case.replace("*", "")), e.case), default=None)

    def entry_for(self, result: Result) -> Entry | None:
        """By its id; else by its digest, which finds a renamed case; else by a pattern."""
        return (
            self._by_id.get(result.case)
            or self._by_digest.get(result.digest)
            or self.pattern_for(result.case)
        )


def change_of(result: Result, entry: Entry | None) -> Change | None:
    if entry and entry.status != "pass":
        if entry.admits(result):
            return "expected"
        return "fixed" if result.status == "pass" else "changed"
    if result.status == "pass":
        return None
    return "new" if result.status in FAILING else "lost"


@dataclass(frozen=True)
class Baseline:
    path: Path
    backends: dict[str, list[Entry]] = field(default_factory=dict)  # by label
    comments: tuple[str, ...] = ()  # those that belong to no entry

    @cached_property
    def indexed(self) -> dict[str, Entries]:
        indexed = {label: Entries(entries) for label, entries in self.backends.items()}
        return defaultdict(lambda: Entries([]), indexed)

    def marked(self, result: Result) -> Result:
        if result.own_fault:
            return result
        entry = self.indexed[result.backend].entry_for(result)
        return replace(
            result, change=change_of(result, entry), reason=entry.reason if entry else ""
        )
