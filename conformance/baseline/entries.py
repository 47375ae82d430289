"""A baseline's entries, and how a result is held against them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from opconform.baseline.patterns import Patterns
from opconform.model.result import FAILING, Blame, Change, Kind, Result, Severity, Status
from opconform.reports.graphs import BLAME_WORDS
from opconform.reports.wording import SEVERITY_WORDS, count_of


def wrong_elements(result: Result) -> int | None:
    mismatch = result.detail.mismatch if result.detail else None
    return mismatch.wrong if mismatch else None


def _are_alike(first: int, second: int) -> bool:
    """Elements at the edge of their bound come and go with the CPU."""
    return max(first, second) <= 1.5 * min(first, second) + 1


@dataclass(frozen=True, kw_only=True)
class Entry:
    case: str  # an id, or a pattern if it holds * or ?
    status: Status
    kind: Kind | None = None  # None: any
    severity: Severity | None = None  # None: any
    wrong: int | None = None  # elements; None: any number
    blame: Blame | None = None  # None: any
    flaky: bool = False  # it may pass, too
    digest: str = ""
    source: str = ""  # the user's file or folder that gave the case, from the baseline's folder
    message: str = ""  # of an error, for people to review; it is never compared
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
        is_same_verdict = result.status == self.status and self.kind in (None, result.kind)
        return is_same_verdict and self._is_as_bad(result)

    def _is_as_bad(self, result: Result) -> bool:
        if self.flaky or self.digest not in ("", result.digest):  # as under another --seed
            return True
        if self.severity and result.severity and self.severity != result.severity:
            return False
        if self.blame and result.blame and self.blame != result.blame:
            return False
        wrong = wrong_elements(result)
        return self.wrong is None or wrong is None or _are_alike(self.wrong, wrong)

    def describe(self) -> str:
        parts = [
            f"{self.status} ({self.kind})" if self.kind else self.status,
            SEVERITY_WORDS[self.severity] if self.severity else "",
            "" if self.wrong is None else count_of(self.wrong, "wrong element"),
            BLAME_WORDS[self.blame] if self.blame else "",
        ]
        return ", ".join(filter(None, parts))


def folder_of(case_id: str) -> str:
    return case_id.rpartition("/")[0]


class Entries:
    """Those of one backend."""

    def __init__(self, entries: list[Entry]) -> None:
        self.all = entries
        self._by_id = {entry.case: entry for entry in entries}
        self._by_digest = {each.digest: each for each in entries if not each.is_pattern}
        self._patterns = Patterns([entry.case for entry in entries if entry.is_pattern])

    def pattern_for(self, case_id: str) -> Entry | None:
        """Of those that match, the one that spells out the most."""
        matching = self._patterns.matching(case_id)
        best = max(matching, key=lambda each: (len(each.replace("*", "")), each), default=None)
        return None if best is None else self._by_id[best]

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
        change = change_of(result, entry)
        return replace(
            result,
            change=change,
            reason=entry.reason if entry else "",
            expected=entry.describe() if entry and change in ("changed", "fixed") else "",
        )
