"""`opconform check`: validates specs, and holds their goldens against the reference."""

import argparse
import sys

from opconform.checking import Findings, check_cases
from opconform.cli.arguments import add_selection, filter_from
from opconform.reports.wording import count_of
from opconform.suites.selection import select

_COUNTED = {
    ("agrees", "undefined"): "agree with the reference",
    ("disagrees",): "disagree with the reference",
    ("invalid",): "break the operator's definition",
    ("unchecked",): "could not be held against the reference",
    ("skip",): "marked skip",
}
_SHOWN_REASONS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="name each case that the reference couldn't wholly check",
    )


def _print_unchecked(findings: Findings, verbose: bool) -> None:
    reasons = sorted(findings.unchecked.items(), key=lambda each: -len(each[1]))
    for reason, ids in reasons if verbose else reasons[:_SHOWN_REASONS]:
        print(f"{len(ids):,} not checked: {reason}")
        if verbose:
            print(*(f"  {case_id}" for case_id in ids), sep="\n")
    if not verbose and len(reasons) > _SHOWN_REASONS:
        print(f"and {len(reasons) - _SHOWN_REASONS} more reasons, which --verbose lists")


def _print_unjudged(findings: Findings, verbose: bool) -> None:
    listed = list(findings.unjudged.items())
    for case_id, count in listed if verbose else listed[:_SHOWN_REASONS]:
        print(f"{case_id}: {count_of(count, 'element')} unjudged")
    if listed:
        values, cases = sum(findings.unjudged.values()), count_of(len(listed), "case")
        more = "; --verbose names each case" * (not verbose and len(listed) > _SHOWN_REASONS)
        print(
            f"ONNX leaves {count_of(values, 'written value')} in {cases} undefined, "
            f"so only `run --strict` judges them{more}"
        )


def main(args: argparse.Namespace) -> int:
    selection = select(args.targets, filter_from(args))
    findings = check_cases(each.ref for each in selection)
    for note in selection.notes:
        print(note)
    _print_unchecked(findings, args.verbose)
    _print_unjudged(findings, args.verbose)
    for case_id, cause in findings.wrong.items():
        print(f"{case_id}: {cause}")
    counts = {words: sum(findings.counts[key] for key in keys) for keys, words in _COUNTED.items()}
    if total := findings.counts.total():
        parts = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
        print(f"{total:,} {'case' if total == 1 else 'cases'}: {parts}")
    if findings.faults or findings.damaged:
        sys.stdout.flush()
        print(*findings.faults, *findings.damaged, sep="\n", file=sys.stderr)
        return 2
    return 1 if findings.wrong else 0
