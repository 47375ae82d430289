"""`opconform diff`: what changed between two runs, or two backends of one run."""

import argparse
import sys
from pathlib import Path

from opconform.model.errors import UsageError
from opconform.reports.console import warn
from opconform.reports.diff import compare, pair_backends, print_difference
from opconform.reports.merge import StoredRun, open_runs

_SHOWN = 50


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=Path, help="a results file, or its folder")
    parser.add_argument(
        "new", metavar="NEW", type=Path, nargs="?", help="omit to compare two backends of OLD"
    )
    parser.add_argument(
        "-b",
        "--backend",
        metavar="LABEL",
        action="append",
        default=[],
        help="once: compare only this backend; twice: the first in OLD with the second in NEW",
    )
    parser.add_argument("--all", action="store_true", help=f"list more than {_SHOWN} of each sort")


def _pairs(old: StoredRun, new: StoredRun, labels: list[str]) -> list[tuple[str, str]]:
    if len(labels) > 2:
        raise UsageError("give -b at most twice: the old backend, then the new")
    if old is new:
        labels = labels or old.labels
        if len(labels) != 2:
            raise UsageError(
                "give a second run, or two of this run's backends with -b OLD_LABEL -b NEW_LABEL; "
                f"it has {', '.join(old.labels)}"
            )
    if labels:
        return [(labels[0], labels[-1])]
    pairs = pair_backends(old, new)
    for side, (name, run) in enumerate((("old", old), ("new", new))):
        paired = {pair[side] for pair in pairs}
        for label in run.labels:
            if label not in paired:
                warn(f"{label} is only in the {name} run, so it is not compared")
    return pairs


def main(args: argparse.Namespace) -> int:
    old = open_runs([args.old], warn)
    new = open_runs([args.new], warn) if args.new else old
    differences = compare(old, new, _pairs(old, new, args.backend))
    for position, difference in enumerate(differences):
        if position:
            print()
        print_difference(difference, sys.stdout, None if args.all else _SHOWN)
    if any(difference.regressions for difference in differences):
        return 1
    for difference in differences:
        if not difference.compared:
            raise UsageError(f"the two sides have no case in common on {difference.new.label}")
    return 0
