"""Compares the verdicts of two runs, or of two backends."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TextIO

from msgspec.structs import replace

from opconform.model.errors import UsageError
from opconform.model.result import FAILING, BackendInfo, Result
from opconform.reports.console import Console
from opconform.reports.merge import StoredRun
from opconform.reports.wording import describe_setup, gist, shorten, verdict_of

Pair = tuple[Result, Result]  # (old, new)


@dataclass
class Difference:
    """One backend against another. A pair may also be in `renamed` or `edited`."""

    old: BackendInfo
    new: BackendInfo
    regressions: list[Pair] = field(default_factory=list)
    fixes: list[Pair] = field(default_factory=list)
    changed: list[Pair] = field(default_factory=list)  # from one non-pass to another
    unchanged: int = 0
    renamed: list[Pair] = field(default_factory=list)  # same content, another id
    edited: list[Pair] = field(default_factory=list)  # same id, other content
    added: list[Result] = field(default_factory=list)
    removed: list[Result] = field(default_factory=list)

    @property
    def compared(self) -> int:
        return len(self.regressions) + len(self.fixes) + len(self.changed) + self.unchanged


def pair_backends(old: StoredRun, new: StoredRun) -> list[tuple[str, str]]:
    """Equal labels; or, where each run has one backend, those two whatever they are called."""
    if len(old.labels) == len(new.labels) == 1:
        return [(old.labels[0], new.labels[0])]
    pairs = [(label, label) for label in old.labels if label in new.labels]
    if not pairs:
        raise UsageError(
            f"the runs share no backend: the old has {', '.join(old.labels)} and the new has "
            f"{', '.join(new.labels)}; choose with -b OLD_LABEL -b NEW_LABEL"
        )
    return pairs


def _by_backend(run: StoredRun, labels: Sequence[str]) -> dict[str, dict[str, Result]]:
    results: dict[str, dict[str, Result]] = {label: {} for label in labels}
    for result in run:
        if result.backend in results:
            results[result.backend][result.case] = replace(result, detail=None)
    return results


def compare(old: StoredRun, new: StoredRun, pairs: Sequence[tuple[str, str]]) -> list[Difference]:
    backends = [(old.backend(before), new.backend(after)) for before, after in pairs]
    old_results = _by_backend(old, [before for before, _ in pairs])
    new_results = _by_backend(new, [after for _, after in pairs])
    differences = [Difference(before, after) for before, after in backends]
    for each in differences:
        _match(each, old_results[each.old.label], new_results[each.new.label])
    return differences


def _match(difference: Difference, old: dict[str, Result], new: dict[str, Result]) -> None:
    gone: dict[str, list[Result]] = defaultdict(list)
    for case in sorted(old.keys() - new.keys()):
        gone[old[case].digest].append(old[case])
    for case, after in sorted(new.items()):
        if before := old.get(case):
            if before.digest != after.digest:
                difference.edited.append((before, after))
        elif gone[after.digest]:
            before = gone[after.digest].pop(0)
            difference.renamed.append((before, after))
        else:
            difference.added.append(after)
            continue
        _classify(difference, before, after)
    difference.removed = sorted(
        (result for results in gone.values() for result in results), key=lambda result: result.case
    )


def _classify(difference: Difference, old: Result, new: Result) -> None:
    if (old.status, old.kind) == (new.status, new.kind):
        difference.unchanged += 1
    elif new.status == "pass":
        difference.fixes.append((old, new))
    elif old.status == "pass" or (new.status in FAILING and old.status not in FAILING):
        difference.regressions.append((old, new))
    else:
        difference.changed.append((old, new))


def _describe_pair(pair: Pair) -> str:
    old, new = pair
    notes = [f"was {old.case}"] if old.case != new.case else []
    if old.digest != new.digest:
        notes.append("its content changed too")
    if old.flaky or new.flaky:
        notes.append("flaky")
    note = f" [{', '.join(notes)}]" if notes else ""
    message = f": {shorten(gist(new.message), 120)}" if new.message else ""
    return f"{new.case}  {verdict_of(old)} -> {verdict_of(new)}{note}{message}"


def print_difference(difference: Difference, file: TextIO, limit: int | None) -> None:
    """Lists at most `limit` cases of each sort."""
    console = Console(file)
    for sign, backend in (("---", difference.old), ("+++", difference.new)):
        console.line((f"{sign} {backend.label}", "bold"), f" ({describe_setup(backend)})")
    sections = [
        ("regressed", "red", [_describe_pair(pair) for pair in difference.regressions]),
        ("fixed", "green", [_describe_pair(pair) for pair in difference.fixes]),
        ("changed otherwise", "yellow", [_describe_pair(pair) for pair in difference.changed]),
        (
            "added",
            "bold",
            [f"{each.case}  {verdict_of(each)}" for each in _worst_first(difference)],
        ),
        ("removed", "bold", [f"{each.case}  {verdict_of(each)}" for each in difference.removed]),
        ("renamed", "bold", [f"{old.case} -> {new.case}" for old, new in difference.renamed]),
        ("with changed content", "bold", [new.case for _, new in difference.edited]),
    ]
    for title, style, lines in sections:
        if lines:
            console.line((f"{len(lines):,} {title}:", style))
            for line in lines[:limit]:
                console.line("  ", line)
            if limit is not None and len(lines) > limit:
                console.line((f"  and {len(lines) - limit:,} more; --all lists them", "dim"))
    counts = [f"{len(lines):,} {title}" for title, _, lines in sections if lines]
    if not difference.regressions:
        counts.insert(0, "no regressions")
    console.line(", ".join([*counts, f"{difference.unchanged:,} with the same verdict"]))


def _worst_first(difference: Difference) -> list[Result]:
    return sorted(difference.added, key=lambda result: result.status not in FAILING)
