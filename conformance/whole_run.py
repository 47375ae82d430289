"""One run, from its selection to its exit code."""

import os
import platform
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TextIO

from msgspec.structs import replace

from opconform.backend import Backend
from opconform.baseline.entries import Baseline
from opconform.definitions.loading import loaded_files
from opconform.model.errors import BackendError, UsageError
from opconform.model.result import BackendInfo, BaselineOutcome, Header, Result, Status, fails_run
from opconform.model.results_file import ResultsFile
from opconform.recording.out_folder import OutFolder
from opconform.recording.resuming import check_same_cases, check_same_run
from opconform.reports.merge import StoredRun
from opconform.reports.terminal import print_summary
from opconform.running.batches import Stopped
from opconform.running.execution import executor_for
from opconform.running.idle import idle_backends
from opconform.running.settings import Settings
from opconform.running.stored_cases import StoredCases
from opconform.spec.source_text import name_as_text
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
    unjudged: list[str] = field(default_factory=list)  # backends that fail it by judging nothing
    stale: list[str] = field(default_factory=list)  # baseline entries whose case is gone
    baseline_updated: bool = False
    warnings: list[str] = field(default_factory=list)  # for people
    own_faults: list[Result] = field(default_factory=list, kw_only=True)  # where opconform raised
    stopped_early: bool = field(default=False, kw_only=True)  # at `max_failures`
    baseline_update: str = field(default="", kw_only=True)  # what that changed, in words
    _report: StoredRun | None = field(default=None, repr=False)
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


def header_for(backends: list[BackendInfo]) -> Header:
    """Of a run that starts here and now."""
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
        operators={name_as_text(file.as_given): file.digest for file in loaded_files()},
    )


def _header(plan: Plan, backends: list[BackendInfo], cases: int) -> Header:
    return replace(
        header_for(backends),
        suites=plan.selection.suites,
        seed=plan.selection.wanted.seed,
        cases=cases,
        selection=plan.selection.digest,
        shard=plan.selection.wanted.shard,
        baseline=None if plan.baseline is None else name_as_text(str(plan.baseline.path)),
        notes=[*plan.selection.notes, *plan.notes],
        strict=plan.settings.strict,
        filters=plan.selection.filters,
    )


def carry_out(plan: Plan, on_start: OnStart | None, on_result: OnResult | None) -> Run:
    with ExitStack() as stack:
        cases = stack.enter_context(closing(StoredCases(plan.selection)))
        folder = stack.enter_context(closing(OutFolder(plan.out))) if plan.out else None
        workers = stack.enter_context(ExitStack())
        executor = executor_for(plan.backends, plan.settings, plan.scheduler, len(cases))
        workers.enter_context(closing(executor))
        tracker = _Tracker(plan, _header(plan, executor.start(), len(cases)), folder)
        tracker.begin(cases)
        if on_start:
            on_start(tracker.run.header, len(tracker.done))
        try:
            tracker.follow(executor.run(cases, tracker.is_wanted), on_result)
        except (KeyboardInterrupt, BackendError):
            workers.close()
            if folder:
                folder.write_report()
            raise
        workers.close()
        return tracker.finish()


class _Tracker:
    """Takes each result to the baseline, the folder and the counts."""

    def __init__(self, plan: Plan, header: Header, folder: OutFolder | None) -> None:
        self._plan = plan
        self._folder = folder
        self._kept: list[Result] = []  # where there is no folder
        self.run = Run(header, {backend.label: Counter() for backend in plan.backends})
        self.done: set[tuple[str, str]] = set()  # before a resumed run: (id, label)

    def _marked(self, result: Result) -> Result:
        return self._plan.baseline.marked(result) if self._plan.baseline else result

    def _count(self, result: Result) -> None:
        self.run.counts[result.backend][result.status] += 1
        self.run.failures += fails_run(result, self._plan.require_support)
        if result.own_fault:
            self.run.own_faults.append(result)

    def begin(self, cases: StoredCases) -> None:
        folder = self._folder
        if folder and self._plan.resume and (stored := folder.stored()):
            check_same_run(stored.header, self.run.header)
            check_same_cases(stored, cases)
            # The baseline may have been edited since.
            self.run.header = replace(stored.header, baseline_outcome=BaselineOutcome())
            folder.rewrite(self.run.header, map(self._marked, stored))
            for result in stored:
                self.done.add((result.case, result.backend))
                self._count(result)
        elif folder:
            folder.begin(self.run.header)

    def is_wanted(self, case_id: str, label: str) -> bool:
        return label not in self.run.stopped and (case_id, label) not in self.done

    def follow(self, events: Iterable[Result | Stopped], on_result: OnResult | None) -> None:
        run, keep = self.run, self._folder.append if self._folder else self._kept.append
        most_failures = self._plan.max_failures and run.failures + self._plan.max_failures
        for event in events:
            if isinstance(event, Stopped):
                run.stopped.setdefault(event.label, event.cause)
                continue
            result = self._marked(event)
            keep(result)
            self._count(result)
            if on_result:
                on_result(result)
            if run.failures == most_failures:
                finished = sum(counts.total() for counts in run.counts.values())
                run.stopped_early = finished < run.header.cases * len(run.counts)
                return

    def finish(self) -> Run:
        run = self.run
        run._results = ResultsFile(self._folder.results_path) if self._folder else self._kept
        if not run.stopped_early:
            run.unjudged, tolerated = idle_backends(run.counts, self._plan.named)
            run.warnings += [f"no case was judged on {label}" for label in tolerated]
        try:
            if self._plan.baseline:
                self._settle(self._plan.baseline)
        finally:
            run._report = self._folder.write_report() if self._folder else None
        if run._report:
            # The other shards are missing only once the parts are merged.
            run.warnings[:0] = [x for x in run._report.warnings if not x.startswith("shard")]
        return run

    def _settle(self, baseline: Baseline) -> None:
        from opconform.baseline.settling import settle

        run = self.run
        has_verdicts = len(run.stopped) < len(run.counts) and not run.own_faults
        run.baseline_updated = self._plan.update_baseline and has_verdicts
        finished = (result for result in run if result.backend not in run.stopped)
        is_complete = not run.stopped_early and run.header.shard in (None, (1, 1))
        settled = settle(
            baseline, finished, run.header, is_complete=is_complete, update=run.baseline_updated
        )
        run.stale, run.baseline_update = settled.outcome.stale, settled.outcome.update
        if settled.outcome != run.header.baseline_outcome:
            run.header = replace(run.header, baseline_outcome=settled.outcome)
            if self._folder:
                self._folder.rewrite(run.header, run)
        run.warnings += settled.doubts
        if run.baseline_updated:
            run.failures = 0
