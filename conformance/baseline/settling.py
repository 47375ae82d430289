"""What becomes of a baseline at the end of a run."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from opconform.baseline.entries import Baseline
from opconform.baseline.review import describe_update, review
from opconform.baseline.storage import read_baseline, write_baseline
from opconform.model.result import BaselineOutcome, Header, Result


@dataclass(frozen=True)
class Settled:
    outcome: BaselineOutcome
    doubts: list[str] = field(default_factory=list)


def outcome_of_update(before: Baseline, after: Baseline, stale: list[str]) -> BaselineOutcome:
    first_for = [label for label in after.backends if label not in before.backends]
    return BaselineOutcome(stale=stale, update=describe_update(before, after), first_for=first_for)


def settle(
    baseline: Baseline, results: Iterable[Result], run: Header, *, is_complete: bool, update: bool
) -> Settled:
    if update and baseline.path.exists():
        # It may have been edited, or updated for another backend, while this run went on.
        baseline = read_baseline(baseline.path)
    reviewed = review(baseline, results, run, is_complete=is_complete)
    if not update:
        return Settled(BaselineOutcome(stale=reviewed.stale))
    write_baseline(reviewed.updated)
    return Settled(outcome_of_update(baseline, reviewed.updated, reviewed.stale), reviewed.doubts)
