"""`opconform import`: turn another project's operator tests into specs."""

import argparse
import sys
from pathlib import Path

from opconform.importers.dialects import DIALECTS
from opconform.importers.importing import import_tests
from opconform.importers.output import list_name, summary, write_import
from opconform.model.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dialect", metavar="DIALECT", help=f"one of: {', '.join(DIALECTS)}")
    parser.add_argument("path", metavar="PATH", type=Path, help="a test file, or a checkout")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where specs go")
    parser.add_argument("--commit", help="the commit to credit, where git can't tell it")


def main(args: argparse.Namespace) -> int:
    imported = import_tests(args.dialect, args.path, args.commit)
    for fault in imported.faults:
        print(f"opconform: {fault}", file=sys.stderr)
    if not imported.accounts:
        raise UsageError(f"{args.path}: no test of the dialect {args.dialect} could be read")
    write_import(imported, args.out)
    print(summary(imported))
    print(f"Every block is listed in {args.out / list_name(imported)}")
    return 0 if imported.cases else 1
