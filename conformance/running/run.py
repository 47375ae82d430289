"""One run, from its selection to its exit code."""

import os
import platform
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TextIO

from opconform.backend import Backend
from opconform.baseline.entries import Baseline
from opconform.model.errors import BackendError, UsageError
from opconform.model.result import BackendInfo, Header, Result, Status
from opconform.model.results_file import ResultsFile
from opconform.reports.html import write_html
from opconform.reports.merge import Run as Report
from opconform.reports.merge import open_runs
from opconform.reports.tally import fails_run
from opconform.reports.terminal import print_summary
from opconform.running.batches import Executor, Stopped
from opconform.running.idle import idle_backends
from opconform.running.local import InProcess, Lanes
from opconform.running.out_folder import REPORT_NAME, OutFolder
from opconform.running.resuming import check_same_cases, check_same_run
from opconform.running.settings import Settings
from opconform.running.spool import Spool
from opconform.suites.selection import Selection

# Called once with the header and how many results are already in, then with each new result.
OnStart = Callable[[Header, int], None]
OnResult = Callable[[Result], None]


@dataclass(frozen=True, kw_only=True)
class Plan:
    selection: Selection
    backends: Sequence[Backend]
    named: frozenset[str]  # the labels of those that the user asked for by name
    settings: Settings
    out: Path | None = None
    resume: bool = False
    scheduler: str | None = None
    require_support: bool = False
    baseline: Baseline | None = None
    update_baseline: bool = False
    max_failures: int | None = None
    notes: Sequence[str] = ()


@dataclass
class Run:
    """A finished run. Iterating gives its results."""

    header: Header
    counts: dict[str, Counter[Status]]  # by backend label
    failures: int = 0  # results that fail the run
    stopped: dict[str, str] = field(default_factory=dict)  # label to why its device is dead
    unjudged: list[str] = field(
        default_factory=list
    )  # backends that had to judge a case, and did not
    stale: list[str] = field(default_factory=list)  # baseline entries whose case is gone
    baseline_updated: bool = False
    warnings: list[str] = field(default_factory=list)  # for people
    own_faults: list[Result] = field(default_factory=list, kw_only=True)  # where opconform raised
    stopped_early: bool = field(default=False, kw_only=True)  # at `max_failures`
    baseline_update: str = field(default="", kw_only=True)  # what that changed, in words
    _report: Report | None = field(default=None, repr=False)
    _results: list[Result] | ResultsFile = field(default_factory=list, repr=False)

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    def print_summary(self, file: TextIO, *, require_support: bool = False) -> None:
        """The matrix and the first failures, as the command line shows them. It needs `out`."""
        if self._report is None:
            raise UsageError("a summary needs a run that was given `out`")
        print_summary(self._report, file, require_support=require_support)

    @property
    def exit_code(self) -> int:
        return 2 if self.stopped or self.own_faults else int(bool(self.failures or self.unjudged))


def default_jobs() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Each job holds a copy of every runtime in memory.
    return min(usable or 1, 8)


def _executor(plan: Plan, cases: int) -> Executor:
    if plan.scheduler:
        from opconform.running.cluster import Cluster

        return Cluster(plan.scheduler, plan.backends, plan.settings)
    settings = replace(plan.settings, jobs=max(1, min(plan.settings.jobs, cases)))
    if all(backend.worker_limit(settings.jobs) == 1 for backend in plan.backends):
        return InProcess(plan.backends, settings)
    return Lanes(plan.backends, settings)


def _header(plan: Plan, backends: list[BackendInfo], cases: int) -> Header:
    versions = {name: version(name) for name in ("opconform", "numpy", "onnx")}
    return Header(
        versions={**versions, "python": platform.python_version()},
        host={
            "system": platform.system(),
            "machine": platform.machine(),
            "cpus": str(os.cpu_count()),
        },
        backends=backends,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        suites=plan.selection.suites,
        seed=plan.selection.wanted.seed,
        cases=cases,
        selection=plan.selection.digest,
        shard=plan.selection.wanted.shard,
        baseline=None if plan.baseline is None else str(plan.baseline.path),
        notes=[*plan.selection.notes, *plan.notes],
        strict=plan.settings.strict,
        filters=plan.selection.filters,
    )


def execute(plan: Plan, on_start: OnStart | None = None, on_result: OnResult | None = None) -> Run:
    with ExitStack() as stack:
        spool = stack.enter_context(closing(Spool(plan.selection)))
        folder = stack.enter_context(closing(OutFolder(plan.out))) if plan.out else None
        workers = stack.enter_context(ExitStack())
        executor = workers.enter_context(closing(_executor(plan, len(spool))))
        header = _header(plan, executor.start(), len(spool))
        run = Run(header, {backend.label: Counter() for backend in plan.backends})
        done: set[tuple[str, str]] = set()

        def count(result: Result) -> None:
            run.counts[result.backend][result.status] += 1
            run.failures += fails_run(result, plan.require_support)
            if result.own_fault:
                run.own_faults.append(result)

        def mark(result: Result) -> Result:
            return plan.baseline.marked(result) if plan.baseline else result

        if folder and plan.resume and (stored := folder.stored()):
            check_same_run(stored.header, header)
            check_same_cases(stored, spool)
            folder.resume(stored, mark)  # the baseline may have been edited since
            run.header = stored.header
            for result in stored:
                done.add((result.case, result.backend))
                count(result)
        elif folder:
            folder.begin(header)
        if on_start:
            on_start(run.header, len(done))

        def is_wanted(case_id: str, label: str) -> bool:
            return label not in run.stopped and (case_id, label) not in done

        kept: list[Result] = []
        keep = folder.append if folder else kept.append
        most_failures = plan.max_failures and run.failures + plan.max_failures
        try:
            for event in executor.run(spool, is_wanted):
                if isinstance(event, Stopped):
                    run.stopped.setdefault(event.label, event.cause)
                    continue
                result = mark(event)
                keep(result)
                count(result)
                if on_result:
                    on_result(result)
                if run.failures == most_failures:
                    planned = len(spool) * len(plan.backends)
                    run.stopped_early = sum(each.total() for each in run.counts.values()) < planned
                    break
        except (KeyboardInterrupt, BackendError):
            workers.close()
            if folder:
                _write_report(folder, run)
            raise
        workers.close()
        if folder:
            _write_report(folder, run)
        run._results = ResultsFile(folder.results_path) if folder else kept
        if not run.stopped_early:
            run.unjudged, tolerated = idle_backends(run.counts, plan.named)
            run.warnings += [f"no case was judged on {label}" for label in tolerated]
        if plan.baseline:
            _review_baseline(plan, plan.baseline, run)
        return run


def _review_baseline(plan: Plan, baseline: Baseline, run: Run) -> None:
    from opconform.baseline.review import describe_update, review
    from opconform.baseline.storage import read_baseline, write_baseline

    if plan.update_baseline and baseline.path.exists():
        # It may have been edited, or updated for another backend, while this run went on.
        baseline = read_baseline(baseline.path)
    finished = (result for result in run if result.backend not in run.stopped)
    is_complete = not run.stopped_early and run.header.shard in (None, (1, 1))
    reviewed = review(baseline, finished, run.header, is_complete=is_complete)
    run.stale = reviewed.stale
    if plan.update_baseline and run.counts.keys() - run.stopped.keys() and not run.own_faults:
        write_baseline(reviewed.updated)
        run.failures = 0
        run.baseline_updated = True
        run.baseline_update = describe_update(baseline, reviewed.updated)
        run.warnings += reviewed.doubts


def _write_report(folder: OutFolder, run: Run) -> None:
    warnings: list[str] = []
    run._report = open_runs([folder.results_path], warnings.append)
    # The other shards are missing only once the parts are merged.
    run.warnings += [text for text in warnings if not text.startswith("shard")]
    folder.check_can_replace(REPORT_NAME)
    write_html(run._report, folder.path / REPORT_NAME)
