"""`opconform list`: one id a line, so that it can be piped."""

import argparse
import sys

from opconform.cli.arguments import add_selection, filter_from
from opconform.model.case import GRAPH
from opconform.reports.console import Console
from opconform.reports.wording import count_of
from opconform.suites.case_ref import CaseRef
from opconform.suites.selection import select


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--long", action="store_true", help="with operators, dtypes and tags")


def _described(ref: CaseRef) -> str:
    if ref.op == GRAPH and not ref.digest:
        ref = CaseRef.of(ref.load())  # built once, for all three columns
    return "  ".join([ref.id, *map(",".join, (ref.all_ops(), ref.dtypes, ref.all_tags()))])


def main(args: argparse.Namespace) -> int:
    selection = select(args.targets, filter_from(args))
    # Nothing is printed until every spec has been found sound.
    lines = [_described(each.ref) if args.long else each.ref.id for each in selection]
    console = Console(sys.stdout)
    for line in lines:
        console.line(line)
    sys.stdout.flush()
    for note in (count_of(len(lines), "case"), *selection.notes):
        Console(sys.stderr).line(note)
    return 0
