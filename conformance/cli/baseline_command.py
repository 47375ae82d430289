"""`opconform baseline`: holds stored results against a baseline, or updates it from them."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from opconform.baseline.review import review
from opconform.baseline.settling import outcome_of_update
from opconform.baseline.storage import baseline_for, write_baseline
from opconform.model.errors import UsageError
from opconform.model.result import BaselineOutcome
from opconform.model.results_file import ResultsFile
from opconform.reports.console import Console, warn
from opconform.reports.merge import StoredRun, as_recorded, open_runs
from opconform.reports.tally import Tally
from opconform.reports.terminal import print_changes

_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("baseline", metavar="FILE", type=Path, help="the baseline")
    add("results", metavar="RESULTS", type=Path, nargs="+", help="results files or their folders")
    add("--update", action="store_true", help="write their outcome to FILE")


def _selections(paths: Sequence[Path]) -> list[StoredRun]:
    """The shards of one selection are joined, since only together have they seen all of it."""
    groups: dict[str, list[Path]] = defaultdict(list)
    for path in paths:
        groups[ResultsFile(path).header.selection].append(path)
    return [open_runs(each, lambda _: None) for each in groups.values()]


def _refuse_unfit(run: StoredRun) -> None:
    for label in run.labels:
        if label not in (each.label for each in run.origins[label].backends):
            raise UsageError("a baseline is for one set-up of each label; give only its results")
    if fault := next((result for result in run if result.own_fault), None):
        raise UsageError(f"{fault.case} on {fault.backend} has no verdict: {fault.message}")


def main(args: argparse.Namespace) -> int:
    run = open_runs(args.results, warn)
    _refuse_unfit(run)
    baseline = updated = baseline_for(args.baseline, run.labels, updating=args.update)
    stale, doubts = [], []
    for part in _selections(args.results):
        own = {(result.backend, result.case) for result in part}
        # Taken from the whole, which has settled any case that several selections hold.
        results = (result for result in run if (result.backend, result.case) in own)
        reviewed = review(updated, results, part.header, is_complete=part.is_complete)
        updated = reviewed.updated
        stale += reviewed.stale
        doubts += reviewed.doubts
    outcome = BaselineOutcome(stale=stale)
    if args.update:
        write_baseline(updated)
        outcome = outcome_of_update(baseline, updated, stale)
    header = structs.replace(run.header, baseline=str(args.baseline), baseline_outcome=outcome)
    tally = Tally(
        replace(run, mark=lambda result: as_recorded(baseline.marked(result), outcome)),
        limit=_SHOWN,
    )
    console = Console(sys.stdout)
    print_changes(console, tally, header)
    if not args.update:
        return int(bool(tally.changed))
    console.line(f"Baseline updated: {args.baseline} ({outcome.update})")
    sys.stdout.flush()
    for text in doubts:
        warn(text)
    return 0
