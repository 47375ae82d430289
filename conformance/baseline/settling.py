"""What becomes of a baseline at the end of a run."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from opconform.baseline.entries import Baseline
from opconform.baseline.review import describe_update, review
from opconform.baseline.storage import read_baseline, write_baseline
from opconform.model.result import Header, Result


@dataclass(frozen=True)
class Settled:
    stale: list[str]
    update: str = ""  # what was written, in words
    doubts: list[str] = field(default_factory=list)


def settle(
    baseline: Baseline, results: Iterable[Result], run: Header, *, is_complete: bool, update: bool
) -> Settled:
    if update and baseline.path.exists():
        # It may have been edited, or updated for another backend, while this run went on.
        baseline = read_baseline(baseline.path)
    reviewed = review(baseline, results, run, is_complete=is_complete)
    if not update:
        return Settled(reviewed.stale)
    write_baseline(reviewed.updated)
    return Settled(reviewed.stale, describe_update(baseline, reviewed.updated), reviewed.doubts)
