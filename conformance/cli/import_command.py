"""`opconform import`: turn another project's operator tests into specs."""

import argparse
import re
import shlex
import sys
from pathlib import Path

from opconform.importers.dialects import DIALECTS, dialect_named
from opconform.importers.fetching import fetch_tests
from opconform.importers.grammar import require_parser
from opconform.importers.importing import import_tests
from opconform.importers.names import shown
from opconform.importers.output import (
    earlier_specs,
    list_name,
    require_writable,
    summary,
    write_import,
)
from opconform.model.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dialect", metavar="DIALECT", help=f"one of: {', '.join(DIALECTS)}")
    parser.add_argument(
        "path",
        metavar="PATH",
        type=Path,
        nargs="?",
        help="a test file, or a checkout (default: download the project's tests with git)",
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="where specs go (default: imported/DIALECT)"
    )
    parser.add_argument(
        "--from", metavar="URL", dest="address", help="download from this mirror or fork"
    )
    parser.add_argument(
        "--commit",
        help="the full hash, tag or branch to download (default: the pinned commit); "
        "with PATH, the commit to credit where git can't tell it",
    )


def main(args: argparse.Namespace) -> int:
    dialect = dialect_named(args.dialect)
    _check_path(args.path, args.address)
    out = args.out or Path("imported", args.dialect)
    require_writable(out)
    require_parser(dialect.language)
    if args.path is None:
        fetched = fetch_tests(dialect, args.address, args.commit, _tell)
        imported = import_tests(args.dialect, fetched.folder, fetched.commit, fetched.url)
        place = fetched.url
    else:
        imported = import_tests(args.dialect, args.path, args.commit)
        place = shown(args.path)
    for fault in imported.faults:
        _tell(f"opconform: {shown(str(fault))}")
    if not imported.accounts:
        raise UsageError(f"{place}: no test of the dialect {args.dialect} could be read")
    write_import(imported, out)
    print(summary(imported))
    print(f"Every block is listed in {shown(out / list_name(imported))}")
    if earlier := earlier_specs(imported, out):
        more = f" and {len(earlier) - 1} more" if earlier[1:] else ""
        print(f"That folder also keeps specs of an earlier import: {shown(earlier[0].name)}{more}")
    if imported.cases and str(out).isprintable():
        typed = f"./{out}" if str(out).startswith("-") or len(out.parts) == 1 else str(out)
        print(f"Run the cases with: opconform run {shlex.quote(typed)}")
    return 0 if imported.cases else 1


def _check_path(path: Path | None, address: str | None) -> None:
    if path is None:
        return
    if address is not None:
        raise UsageError("give PATH to read files that are here, or --from to download; not both")
    # It is not repeated, since it may hold a password.
    if re.match(r"[\w+]+:/|[^/]+@[^/]+[:/]", str(path)) and not path.exists():
        raise UsageError("PATH looks like a URL; to download from one, put --from before it")


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
