"""`opconform report`: stored results as HTML, Markdown, JUnit, CSV or JSON."""

import argparse
import io
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

from opconform.model.errors import UsageError
from opconform.model.result import SEVERITIES
from opconform.model.results_file import RESULTS_NAME
from opconform.reports.console import warn
from opconform.reports.history import open_history
from opconform.reports.html import render_html
from opconform.reports.junit import render_junit
from opconform.reports.markdown import render_markdown
from opconform.reports.merge import StoredRun, open_runs
from opconform.reports.output import replacing
from opconform.reports.ownership import may_take_report
from opconform.reports.records import render_csv, render_json
from opconform.reports.terminal import print_summary

_FILE_NAMES = {
    "html": "index.html",
    "markdown": "report.md",
    "junit": "junit.xml",
    "csv": "results.csv",
    "json": "results.json",
    "text": "report.txt",
}
_BY_SUFFIX = {Path(name).suffix: form for form, name in _FILE_NAMES.items()}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        metavar="RESULTS",
        type=Path,
        nargs="+",
        help="results files or their folders; several are merged",
    )
    parser.add_argument(
        "--history",
        action="store_true",
        help="keep the runs apart, oldest first, and show in which one each failure came or went",
    )
    parser.add_argument(
        "--format",
        type=str.lower,
        choices=_FILE_NAMES,
        help="default: what the suffix of --out says, else html",
    )
    parser.add_argument(
        "--out",
        metavar="PATH",
        help="a file, a folder, or - for stdout; default: stdout, but for html index.html "
        "beside a single run, or report.html here for several",
    )
    parser.add_argument(
        "-b",
        "--backend",
        metavar="LABEL",
        action="append",
        default=[],
        help="report only this backend (repeats)",
    )
    parser.add_argument(
        "--severity",
        type=str.lower,
        choices=SEVERITIES,
        action="append",
        default=[],
        help="list only failures of this severity, in markdown, text, csv and json (repeats)",
    )
    parser.add_argument(
        "--require-support",
        action="store_true",
        help="list unsupported and skipped cases as failures in junit, markdown and text",
    )


def _destination(out: str | None, form: str, run: StoredRun) -> Path | None:
    """None stands for stdout."""
    if out == "-" or (out is None and form != "html"):
        return None
    if out is None:
        alone = len(run.paths) == 1 and run.paths[0].name == RESULTS_NAME
        path = run.paths[0].with_name(_FILE_NAMES[form]) if alone else Path("report.html")
    elif Path(out).is_dir() or out.endswith("/"):
        path = Path(out, _FILE_NAMES[form])
    else:
        path = Path(out)
    if path.exists() and (path.suffix == ".jsonl" or any(map(path.samefile, run.paths))):
        raise UsageError(f"--out {path} would overwrite stored results; choose another path")
    if not may_take_report(path, form):
        raise UsageError(
            f"{path} is no report of opconform's, and would be lost; use another --out"
        )
    return path


def main(args: argparse.Namespace) -> int:
    renderers: dict[str, Callable[[StoredRun, TextIO], None]] = {
        "html": render_html,
        "markdown": partial(render_markdown, require_support=args.require_support),
        "junit": partial(render_junit, require_support=args.require_support),
        "csv": render_csv,
        "json": render_json,
        "text": partial(print_summary, require_support=args.require_support),
    }
    form = args.format or _BY_SUFFIX.get(Path(args.out or "").suffix.lower(), "html")
    if args.severity and form in ("html", "junit"):
        raise UsageError(
            "--severity is for markdown, text, csv and json; the HTML page has a menu for it"
        )
    opened = (open_history if args.history else open_runs)(args.results, warn)
    run = replace(opened, severities=frozenset(args.severity))
    if args.backend:
        run = run.only(args.backend)
    path = _destination(args.out, form, run)
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        renderers[form](run, sys.stdout)
    else:
        with replacing(path) as file:
            renderers[form](run, file)
        print(f"Wrote {path}", file=sys.stderr)
    return 0
