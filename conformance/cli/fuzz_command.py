"""`opconform fuzz`."""

import argparse
import math
import shlex
import sys
from contextlib import closing
from pathlib import Path

from opconform.backend import REFERENCE, Backend, parse_backend
from opconform.baseline.storage import baseline_for
from opconform.cli.arguments import memory_size, positive_integer, seconds
from opconform.cli.own_faults import print_own_faults
from opconform.cli.progress import Gauge
from opconform.definitions.loading import loaded_files
from opconform.definitions.names import split_name
from opconform.fuzzing.campaign import Campaign
from opconform.fuzzing.confinement import confinement_for
from opconform.fuzzing.findings import Findings
from opconform.fuzzing.hunting import Hunt
from opconform.fuzzing.known import KnownFailures
from opconform.graphs.drawing import drawable_op
from opconform.model.errors import UsageError
from opconform.model.result import FAILING, STATUSES
from opconform.reports.console import Console, warn
from opconform.reports.wording import count_of, operator_flags, shorten, verdict_of
from opconform.running.execution import default_jobs
from opconform.running.interrupts import termination_as_interrupt
from opconform.running.settings import Settings

_DEFAULT_SECONDS = 60
_TIMEOUT = 10  # its cases are tiny, and shrinking a hang waits for it many times
_LONGEST_MESSAGE = 300


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-b", "--backend", action="append", required=True, help="NAME[:key=value,...]")
    add(
        "--time",
        type=seconds,
        metavar="SECONDS",
        help=f"default: {_DEFAULT_SECONDS}, or no end with --cases",
    )
    add("--cases", type=positive_integer, metavar="N", help="stop after this many")
    add("--seed", type=int, default=0, metavar="N", help="another draws other cases (default: 0)")
    add("--op", action="append", default=[], help="only cases with this operator; repeatable")
    add("--out", type=Path, default=Path("opconform-fuzz"), metavar="DIR", help="for the findings")
    add("--baseline", type=Path, metavar="FILE", help="pass over the causes that this file knows")
    add("--jobs", "-j", type=positive_integer, metavar="N", help="default: the cores, up to 8")
    add("--timeout", type=seconds, default=_TIMEOUT, metavar="S", help="for one case; default: 10")
    add("--memory-limit", type=memory_size, metavar="SIZE", help="for one worker, such as 2G")


def _the_backend(texts: list[str]) -> Backend:
    if len(texts) > 1 or texts == ["all"]:
        raise UsageError("fuzz takes one backend at a time")
    backend = parse_backend(texts[0])
    if backend.name == REFERENCE:
        raise UsageError("fuzz judges a runtime by the reference, so name a runtime")
    return backend


def _carry_on(campaign: Campaign, hunt: Hunt, backend: Backend, args: argparse.Namespace) -> None:
    most_seconds = args.time or (math.inf if args.cases else _DEFAULT_SECONDS)
    most_cases = args.cases or sys.maxsize
    settings = Settings(
        timeout=args.timeout, memory_limit=args.memory_limit, jobs=args.jobs or default_jobs()
    )
    print(f"Fuzzing {backend.label} with seed {args.seed}", file=sys.stderr)
    steps = campaign.steps(hunt, backend, settings, most_seconds, most_cases)
    with closing(steps):
        next(steps, None)  # the bar's thread must not be there when the jobs are forked
        with closing(Gauge(1, measure="TaskProgressColumn")) as gauge:
            for _ in steps:
                cases, found = campaign.statuses.total(), len(campaign.findings.by_cause)
                gauge.show(
                    max(campaign.seconds / most_seconds, cases / most_cases),
                    f"{campaign.seconds:.0f} s",
                    f"{count_of(cases, 'case')}, {count_of(found, 'finding')}",
                )


def _print_summary(campaign: Campaign, backend: Backend) -> None:
    console, findings, statuses = Console(sys.stdout), campaign.findings, campaign.statuses
    for cause, (case, result) in findings.by_cause.items():
        old = " (there from an earlier run)" if findings.is_old(cause) else ""
        console.line((verdict_of(result), "red"), f" {findings.path_of(cause)}{old}")
        ops = ", ".join(node.op for node in case.graph) or case.op
        console.paragraph(f"{ops}: {shorten(result.message, _LONGEST_MESSAGE)}", indent=4)
    cases, taken = statuses.total(), campaign.seconds
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in STATUSES if statuses[status])
    if cases:
        speed = f"in {taken:.0f} s, {cases / taken:.0f} a second"
        console.line(f"{count_of(cases, 'case')} on {backend.label} {speed}: {counts}")
    if campaign.known:
        console.line(
            f"Passed over {count_of(len(campaign.known), 'cause')} that the baseline knows"
        )
    console.line(f"{count_of(len(findings.by_cause), 'finding')} in {findings.folder}")
    if findings.by_cause:
        again = ["opconform", "run", str(findings.folder), "-b", backend.text]
        again += operator_flags(file.as_given for file in loaded_files())
        console.line(f"To run them again: {shlex.join(again)}")
    sys.stdout.flush()


def main(args: argparse.Namespace) -> int:
    backend = _the_backend(args.backend)
    ops = [drawable_op(name) for name in args.op]
    baseline = args.baseline and baseline_for(args.baseline, [backend.label])
    confinement = confinement_for(backend, ops)
    campaign = Campaign(Findings(args.out, backend.label))
    hunt = Hunt(args.seed, ops, KnownFailures(baseline, backend.label), confinement)
    try:
        with termination_as_interrupt():
            _carry_on(campaign, hunt, backend, args)
    except (KeyboardInterrupt, UsageError):
        if campaign.statuses:
            _print_summary(campaign, backend)
        raise
    _print_summary(campaign, backend)
    if campaign.own_faults:
        print_own_faults(campaign.own_faults)
        return 2
    if campaign.statuses.keys().isdisjoint({"pass", *FAILING}):
        warn(f"no case was judged on {backend.label}")
        return 1
    listed = confinement.listed if confinement and not ops else ()
    if missed := [op for op in listed if split_name(op)[0] not in campaign.judged_ops]:
        warn(f"no judged case held these operators: {', '.join(missed)}")
    return int(bool(campaign.findings.by_cause))
