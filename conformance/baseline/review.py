"""After a run: finds a baseline's stale entries, and brings it up to date."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec.structs import replace as replace_fields

from opconform.baseline.entries import Baseline, Entries, Entry, folder_of
from opconform.model.result import UNJUDGED, Result
from opconform.suites.selection import SUITES, Filter

_FEWEST_FOR_A_PATTERN = 3


@dataclass(frozen=True)
class Coverage:
    """Where the run has seen every case there is. Only there can an absent case be called gone."""

    roots: frozenset[str]  # the starts of ids, each with its slash
    folders: frozenset[str]  # empty, if a filter or a shard has left cases out

    @classmethod
    def of(cls, suites: Sequence[str], wanted: Filter, results: Sequence[Result]) -> "Coverage":
        if wanted.dtypes or wanted.tags or wanted.keyword or wanted.shard:
            return cls(frozenset(), frozenset())
        if wanted.ops:
            roots = {f"generated/{each.op}/" for each in results if each.suite == "generated"}
            return cls(frozenset(roots), frozenset())
        names = [
            suite if suite in SUITES else Path(suite).resolve().name
            for suite in suites
            if suite in SUITES
            or (Path(suite).is_dir() and Path(suite).resolve().name not in SUITES)
        ]
        folders = frozenset(folder_of(result.case) for result in results)
        return cls(frozenset(f"{name}/" for name in names), folders)

    def spans(self, entry: Entry) -> bool:
        start = entry.fixed_part
        if start.startswith(tuple(self.roots)):
            return True
        # A folder of tests that is called `onnx` doesn't hold all of that suite.
        folder = folder_of(start)
        is_whole = folder in self.folders and folder not in SUITES
        return is_whole and "/" not in entry.case[len(start) :]

    def takes_for_renamed(self, entry: Entry) -> bool:
        """Whether a case that ran with the entry's digest is its own, and not just a copy."""
        is_bundled = entry.case.partition("/")[0] in SUITES
        return self.spans(entry) or (bool(self.folders) and not is_bundled)


@dataclass(frozen=True)
class Review:
    stale: list[str]  # for people
    updated: Baseline


def review(
    baseline: Baseline, results: Iterable[Result], suites: Sequence[str], wanted: Filter
) -> Review:
    """`results` are those of a run that went to its end."""
    by_label: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_label[result.backend].append(replace_fields(result, detail=None, message=""))
    stale, backends = [], dict(baseline.backends)
    for label, own in by_label.items():
        entries, coverage = baseline.indexed[label], Coverage.of(suites, wanted, own)
        stale += [f"{label}: {each}" for each in _stale(entries, own, coverage)]
        backends[label] = _updated(entries, own, coverage)
    kept = {text for each in backends.values() for entry in each for text in entry.comments}
    orphans = [
        text
        for each in baseline.backends.values()
        for entry in each
        for text in entry.comments
        if text not in kept
    ]
    return Review(stale, Baseline(baseline.path, backends, (*baseline.comments, *orphans)))


def _stale(entries: Entries, results: Sequence[Result], coverage: Coverage) -> Iterator[str]:
    ids = {result.case for result in results}
    users = {entry: result.case for result in results if (entry := entries.entry_for(result))}
    for entry in entries.all:
        if entry.case in ids:
            continue
        if entry not in users and coverage.spans(entry):
            yield f"{entry.case} matches no case"
        elif entry in users and not entry.is_pattern and coverage.takes_for_renamed(entry):
            yield f"{entry.case} is now called {users[entry]}"


def _entry_of(result: Result, old: Entry | None) -> Entry:
    is_own = old is not None and not old.is_pattern
    if old and is_own and old.flaky and result.status == "pass":
        return replace(old, case=result.case, digest=result.digest)
    has_wildcard = "*" in result.case or "?" in result.case
    return Entry(
        case=glob.escape(result.case) if has_wildcard else result.case,
        status=result.status,
        kind=result.kind,
        flaky=result.flaky or bool(old and old.flaky and result.status != "pass"),
        digest=result.digest,
        reason=old.reason if old and (is_own or result.status != "pass") else "",
        comments=old.comments if old and is_own else (),
    )


def _updated(old: Entries, results: Sequence[Result], coverage: Coverage) -> list[Entry]:
    matched = [(result, old.entry_for(result)) for result in results]
    replaced = {
        entry
        for result, entry in matched
        if entry and (entry.case == result.case or coverage.takes_for_renamed(entry))
    }
    still_true = {entry for result, entry in matched if entry and entry.admits(result)}
    kept = [
        entry
        for entry in old.all
        if (entry.is_pattern and entry in still_true)
        or (not coverage.spans(entry) and (entry.is_pattern or entry not in replaced))
    ]
    kept += _new_patterns(Entries(kept), matched, coverage)
    patterns = Entries(kept)
    updated = {entry.case: entry for entry in kept}
    for result, previous in matched:
        entry, pattern = _entry_of(result, previous), patterns.pattern_for(result.case)
        is_covered = pattern.admits(result) if pattern else entry.status == "pass"
        says_more = (entry.flaky and not (pattern and pattern.flaky)) or (
            entry.status != "pass" and previous and not previous.is_pattern and _is_edited(previous)
        )
        if not is_covered or says_more:
            updated[entry.case] = entry
    # A case without an entry of its own would take that of a copy, whose status may differ.
    indexed = Entries(list(updated.values()))
    for result, _ in matched:
        if (found := indexed.entry_for(result)) and not found.admits(result):
            entry = _entry_of(result, None)
            updated[entry.case] = entry
    return list(updated.values())


def _is_edited(entry: Entry) -> bool:
    return bool(entry.reason or entry.comments)


def _new_patterns(
    kept: Entries, matched: Sequence[tuple[Result, Entry | None]], coverage: Coverage
) -> Iterator[Entry]:
    """One line for a folder that is wholly unsupported or skipped. Failures keep a line each."""
    statuses: dict[str, list[str]] = defaultdict(list)
    for result, previous in matched:
        is_new = previous is None and kept.pattern_for(result.case) is None
        folder = folder_of(result.case)
        while folder:
            statuses[folder].append(result.status if is_new else "")
            folder = folder_of(folder)
    for result, _ in matched:
        folder = folder_of(result.case)
        own = statuses.pop(folder, [])
        pattern = Entry(case=f"{glob.escape(folder)}/*", status=result.status)
        is_uniform = len(own) >= _FEWEST_FOR_A_PATTERN and set(own) == {result.status}
        if is_uniform and result.status in UNJUDGED and coverage.spans(pattern):
            yield pattern
