"""`opconform repro`."""

import argparse
import sys
from pathlib import Path

from opconform.api import Session
from opconform.backend import REFERENCE, parse_backend
from opconform.cli.arguments import add_strict, seconds
from opconform.model.case import Case
from opconform.model.errors import UsageError
from opconform.model.result import FAILING, UNJUDGED, Result
from opconform.model.results_file import RESULTS_NAME, ResultsFile
from opconform.reports.console import Console
from opconform.reports.wording import verdict_of
from opconform.repro.bundle import check_destination, write_bundle
from opconform.repro.plain.draft import NoScript
from opconform.repro.plain.writing import SCRIPT_NAME, PlainScript
from opconform.running.settings import DEFAULT_TIMEOUT, Settings
from opconform.running.trial import TWIN_DID_NOT_PASS
from opconform.shrinking import shrink
from opconform.suites.selection import SUITES, find_case

_LAST_RUN = Path("opconform-results", RESULTS_NAME)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("case", nargs="?", metavar="CASE_ID")
    add("paths", nargs="*", metavar="PATH", help="the specs that hold it, if they are your own")
    add("--case", dest="named", metavar="ID", help="--case=ID gives an id that starts with a dash")
    add("--suite", action="append", default=[], metavar="PATH", help="the same as PATH")
    add("-b", "--backend", required=True, help="NAME[:key=value,...]")
    add("--out", type=Path, default=Path("repro"), metavar="DIR", help="default: repro")
    add("--shrink", action="store_true", help="first reduce it while it fails in the same way")
    add("--seed", type=int, default=0, help="that of the run, for `generated` and `graphs`")
    add("--timeout", type=seconds, default=DEFAULT_TIMEOUT, metavar="S", help="for one attempt")
    add("--run-skipped", action="store_true", help="even if the case has `skip`")
    add_strict(add)


def _targets(args: argparse.Namespace) -> list[str]:
    given: list[str] = args.paths + args.suite
    if given or args.case.partition("/")[0] in SUITES or not _LAST_RUN.exists():
        return given
    return [result.suite for result in ResultsFile(_LAST_RUN) if result.case == args.case][:1]


def _settle_case(args: argparse.Namespace) -> None:
    """With --case, every word without a flag is a path."""
    if args.named is not None:
        args.paths = [args.case, *args.paths] if args.case else args.paths
        args.case = args.named
    if args.case is None:
        raise UsageError("give the id of a case; `opconform list` shows them")


def _describe(script: PlainScript | NoScript, result: Result) -> str:
    if isinstance(script, NoScript):
        return f"There is no {SCRIPT_NAME}: {script}"
    if not script.is_faithful:
        return (
            f"{SCRIPT_NAME} does not show this result: it {script.ending}. "
            "Use repro.py; README.md has what was printed"
        )
    shows = "shows the same fault" if result.status in FAILING else "passes too"
    return f"{SCRIPT_NAME}, in the runtime's own API, {shows}; it is in README.md, ready to paste"


def _sizes(case: Case) -> dict[str, int]:
    values = sum(tensor.values.size for tensor in case.inputs if tensor)
    runs = len(case.then) + 1
    return {"nodes": len(case.graph) or 1, "runs": runs, "input values": values}


def _describe_shrinking(original: Case, shrunk: Case) -> str:
    before, after = _sizes(original), _sizes(shrunk)
    told = [what for what in before if before[what] != after[what] or what == "input values"]
    return ", ".join(f"{before[what]} {what} to {after[what]}" for what in told)


def main(args: argparse.Namespace) -> int:
    _settle_case(args)
    backend = parse_backend(args.backend)
    if backend.name == REFERENCE:
        raise UsageError("a reproducer is for a runtime, and the reference is part of opconform")
    check_destination(args.out)
    original = case = find_case(args.case, _targets(args), args.seed)
    console = Console(sys.stdout)
    with Session(
        backend.text, timeout=args.timeout, run_skipped=args.run_skipped, strict=args.strict
    ) as session:
        result = session.run(case)
        console.line(f"{verdict_of(result)} {case.id} on {backend.label}: {result.message}")
        if case.skip and not args.run_skipped:
            raise UsageError("the case has `skip`; add --run-skipped to reproduce it all the same")
        if result.status in UNJUDGED:
            raise UsageError(f"the case is {result.status} there, so nothing can be reproduced")
        if result.message.startswith(TWIN_DID_NOT_PASS):
            raise UsageError("the fault is in the valid twin, so reproduce that case")
        if args.shrink and result.status in FAILING:
            case, result = shrink(case, result, session.run)
            if case is original:
                console.line("Not shrunk: nothing smaller fails alike against the reference")
            else:
                console.line(f"Shrunk from {_describe_shrinking(original, case)}: {result.message}")
    about, was_shrunk = session.backends[0], case is not original
    settings = Settings(timeout=args.timeout, strict=args.strict)
    script = write_bundle(
        args.out, case, result, backend, about, settings=settings, was_shrunk=was_shrunk
    )
    note = "" if result.status in FAILING else "; the case passes, so repro.py exits 0"
    console.line(f"Wrote {args.out}{note}")
    console.line(_describe(script, result))
    return 0
