"""After a run: finds a baseline's stale entries, and brings it up to date."""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec.structs import replace as replace_fields

from opconform.baseline.coverage import Coverage
from opconform.baseline.entries import Baseline, Entries, Entry, folder_of, wrong_elements
from opconform.model.result import FAILING, UNJUDGED, Detail, Header, Result
from opconform.reports.wording import count_of, shorten

_FEWEST_FOR_A_PATTERN = 3
_FEWEST_FOR_A_WARNING = 3
_LONGEST_MESSAGE = 200
_WITHOUT_AN_ANSWER = FAILING - {"fail"}

_Matched = Sequence[tuple[Result, Entry | None]]


@dataclass(frozen=True)
class Review:
    stale: list[str]  # for people
    updated: Baseline
    doubts: list[str]  # reasons to look before committing the update


def review(
    baseline: Baseline, results: Iterable[Result], run: Header, *, is_complete: bool
) -> Review:
    by_label: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_label[result.backend].append(_slimmed(result))
    stale: list[str] = []
    doubts: list[str] = []
    backends = dict(baseline.backends)
    for label, own in by_label.items():
        entries = baseline.indexed[label]
        coverage = Coverage(run, is_complete, own, entries.all, baseline.path)
        matched = [(result, entries.entry_for(result)) for result in own]
        stale += [f"{label}: {each}" for each in _stale(entries, matched, coverage)]
        doubts += _doubts(label, matched)
        backends[label] = _updated(entries, matched, coverage)
    kept = {text for each in backends.values() for entry in each for text in entry.comments}
    orphans = [
        text
        for each in baseline.backends.values()
        for entry in each
        for text in entry.comments
        if text not in kept
    ]
    return Review(stale, Baseline(baseline.path, backends, (*baseline.comments, *orphans)), doubts)


def describe_update(before: Baseline, after: Baseline) -> str:
    old, new = (
        {(label, entry.case): entry for label, own in each.backends.items() for entry in own}
        for each in (before, after)
    )
    changed = sum(old[key] != new[key] for key in old.keys() & new.keys())
    added, dropped = len(new.keys() - old.keys()), len(old.keys() - new.keys())
    return f"{added:,} added, {changed:,} changed, {dropped:,} dropped"


def _slimmed(result: Result) -> Result:
    """With only what an entry takes from it, since all are held in memory."""
    message = result.message if result.status in _WITHOUT_AN_ANSWER else ""
    detail = result.detail and Detail(mismatch=result.detail.mismatch)
    return replace_fields(result, detail=detail, message=shorten(message, _LONGEST_MESSAGE))


def _stale(entries: Entries, matched: _Matched, coverage: Coverage) -> Iterator[str]:
    ids = {result.case for result, _ in matched}
    users = {entry: result.case for result, entry in matched if entry}
    for entry in entries.all:
        if entry.case in ids:
            continue
        if entry in users:
            if not entry.is_pattern and coverage.takes_for_renamed(entry):
                yield f"{entry.case} is now called {users[entry]}"
        elif coverage.spans(entry):
            yield f"{entry.case} matches no case"
        elif coverage.may_span(entry):
            yield f"{entry.case} matches no case here; it is kept, as it may be another folder's"


def _doubts(label: str, matched: _Matched) -> Iterator[str]:
    """A broken toolchain or driver looks like many failures that give no answer at all."""
    judged = sum(result.status not in UNJUDGED for result, _ in matched)
    causes = Counter(
        f"{result.status}: {result.message}"
        for result, entry in matched
        if result.status in _WITHOUT_AN_ANSWER and not (entry and entry.admits(result))
    )
    if causes.total() >= max(_FEWEST_FOR_A_WARNING, judged / 2):
        cause, count = causes.most_common(1)[0]
        yield (
            f"{causes.total():,} of {count_of(len(matched), 'case')} on {label} newly end in an "
            f"error, crash or timeout. Check the set-up before you commit the baseline; "
            f"{count:,} of them say {cause}"
        )


def _entry_of(result: Result, old: Entry | None, coverage: Coverage) -> Entry:
    has_wildcard = "*" in result.case or "?" in result.case
    case = glob.escape(result.case) if has_wildcard else result.case
    source = coverage.source_of(result.suite)
    is_own = old is not None and not old.is_pattern
    if old and is_own and old.flaky and result.status == "pass":
        return replace(old, case=case, digest=result.digest, source=source)
    is_flaky = result.flaky or bool(old and old.flaky and result.status != "pass")
    entry = Entry(
        case=case,
        status=result.status,
        kind=result.kind,
        severity=None if is_flaky else result.severity,
        wrong=None if is_flaky else wrong_elements(result),
        blame=None if is_flaky else result.blame,
        flaky=is_flaky,
        digest=result.digest,
        source=source,
        message=result.message,
        reason=old.reason if old and (is_own or result.status != "pass") else "",
        comments=old.comments if old and is_own else (),
    )
    if old and is_own and old.digest == result.digest and old.admits(result):
        # Small drifts neither add up unseen nor clutter the diff.
        return replace(entry, wrong=old.wrong or entry.wrong, message=old.message or entry.message)
    return entry


def _with_sources(entries: list[Entry], matched: _Matched, coverage: Coverage) -> list[Entry]:
    """Gives each pattern the folder or file that holds all the cases that it has matched."""
    patterns = Entries(entries)
    sources: dict[str, set[str]] = defaultdict(set)
    for result, _ in matched:
        if pattern := patterns.pattern_for(result.case):
            sources[pattern.case].add(coverage.source_of(result.suite))
    return [
        replace(entry, source=_common(found if coverage.spans(entry) else {entry.source, *found}))
        if (found := sources.get(entry.case))
        else entry
        for entry in entries
    ]


def _common(sources: set[str]) -> str:
    return "" if "" in sources else os.path.commonpath(list(sources))


def _updated(old: Entries, matched: _Matched, coverage: Coverage) -> list[Entry]:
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
    kept = _with_sources(kept, matched, coverage)
    patterns = Entries(kept)
    updated = {entry.case: entry for entry in kept}
    for result, previous in matched:
        entry, pattern = _entry_of(result, previous, coverage), patterns.pattern_for(result.case)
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
            entry = _entry_of(result, None, coverage)
            updated[entry.case] = entry
    return list(updated.values())


def _is_edited(entry: Entry) -> bool:
    return bool(entry.reason or entry.comments)


def _new_patterns(kept: Entries, matched: _Matched, coverage: Coverage) -> Iterator[Entry]:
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
        is_uniform = len(own) >= _FEWEST_FOR_A_PATTERN and set(own) == {result.status}
        if is_uniform and result.status in UNJUDGED:
            pattern = Entry(case=f"{glob.escape(folder)}/*", status=result.status)
            if coverage.spans(pattern):
                yield pattern
