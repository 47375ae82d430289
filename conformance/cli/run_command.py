"""`opconform run`."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from opconform import api
from opconform.cli.arguments import (
    add_selection,
    add_strict,
    filter_from,
    memory_size,
    positive_integer,
    seconds,
)
from opconform.cli.own_faults import print_own_faults
from opconform.cli.progress import Progress
from opconform.recording.out_folder import REPORT_NAME
from opconform.reports.console import Console, warn
from opconform.running.interrupts import termination_as_interrupt
from opconform.running.settings import DEFAULT_TIMEOUT


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    add = parser.add_argument
    add(
        "-b",
        "--backend",
        action="append",
        default=[],
        help="NAME[:key=value,...], or `all`; repeatable (default: reference and onnxruntime)",
    )
    add(
        "--out", type=Path, default=Path("opconform-results"), metavar="DIR", help="for the results"
    )

    add = parser.add_argument_group("running").add_argument
    add("--jobs", "-j", type=positive_integer, metavar="N", help="default: the cores, up to 8")
    add(
        "--timeout",
        type=seconds,
        default=DEFAULT_TIMEOUT,
        metavar="S",
        help=f"seconds for one case (default: {DEFAULT_TIMEOUT:g})",
    )
    add("--memory-limit", type=memory_size, metavar="SIZE", help="for one worker, such as 2G")
    add("--repeat", type=positive_integer, default=1, metavar="N", help="to find flaky cases")
    add("--run-skipped", action="store_true", help="also run the cases that have `skip`")
    add_strict(add)
    add("--resume", action="store_true", help="continue the run that --out holds")
    add("--last-failed", "--lf", action="store_true", help="only what failed the run in --out")
    add("--max-failures", type=positive_integer, metavar="N", help="stop after this many")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    add = parser.add_argument_group("what fails the run").add_argument
    add("--exit-zero", action="store_true", help="exit 0 where it would be 1")
    add("--require-support", action="store_true", help="unsupported and skip fail, too")
    add("--baseline", type=Path, metavar="FILE", help="only changes from this file fail")
    add("--update-baseline", action="store_true", help="write this run's outcome to that file")


def main(args: argparse.Namespace) -> int:
    with termination_as_interrupt(), closing(Progress()) as progress:
        run = api.run(
            args.targets,
            args.backend,
            filter_from(args),
            out=args.out,
            jobs=args.jobs,
            timeout=args.timeout,
            memory_limit=args.memory_limit,
            repeat=args.repeat,
            run_skipped=args.run_skipped,
            strict=args.strict,
            require_support=args.require_support,
            baseline=args.baseline,
            update_baseline=args.update_baseline,
            resume=args.resume,
            last_failed=args.last_failed,
            max_failures=args.max_failures,
            scheduler=args.scheduler,
            on_start=progress.start,
            on_result=progress.advance,
        )
    run.print_summary(sys.stdout, require_support=args.require_support)
    console = Console(sys.stdout)
    if run.baseline_updated:
        console.line(f"Baseline updated: {args.baseline} ({run.baseline_update})")
    if run.stopped_early:
        rest = "" if args.last_failed else "; --resume runs the rest"
        console.line(f"Stopped at --max-failures {args.max_failures}{rest}")
    console.line(f"Report: {args.out / REPORT_NAME}")
    sys.stdout.flush()
    for text in (*run.warnings, *(f"no case was judged on {label}" for label in run.unjudged)):
        warn(text)
    for cause in run.stopped.values():
        Console(sys.stderr).line(f"opconform: {cause}")
    if run.own_faults:
        kept = ", and the baseline was not updated" if args.update_baseline else ""
        print_own_faults(run.own_faults, kept)
    return 0 if args.exit_zero and run.exit_code == 1 else run.exit_code
