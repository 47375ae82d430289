"""Shows how far a run has come: a bar on a terminal, and plain lines in a log."""

import os
import sys
import time
from typing import Any

from opconform.model.result import FAILING, Header, Result
from opconform.reports.wording import count_of, plain

_SECONDS_BETWEEN_LINES = 10


class Gauge:
    """`measure` is the column of rich that goes beside the bar."""

    def __init__(self, total: float, done: float = 0, measure: str = "MofNCompleteColumn") -> None:
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
        self._bar: Any = None
        if sys.stderr.isatty() and not os.environ.get("CI"):
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.BarColumn(),
                getattr(progress, measure)(),
                progress.TextColumn("{task.description}", markup=False),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
            )
            self._task = self._bar.add_task("", total=total, completed=done)
            self._bar.start()

    def restart(self, total: float | None) -> None:
        if self._bar:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task("", total=total)

    def show(self, done: float, in_words: str, remark: str) -> None:
        if self._bar:
            self._bar.update(self._task, completed=done, description=remark)
        elif time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"{in_words}, {remark}", file=sys.stderr)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


class Progress:
    """Of `opconform run`."""

    def __init__(self) -> None:
        self._done = self._total = self._failing = 0
        self._gauge: Gauge | None = None

    def start(self, header: Header, already_done: int) -> None:
        self._done, self._total = already_done, header.cases * len(header.backends)
        resumed = f", of which {already_done} are already in" if already_done else ""
        cases, results = count_of(header.cases, "case"), count_of(self._total, "result")
        print(f"Running {cases} for {results}{resumed}", file=sys.stderr)
        self._gauge = Gauge(self._total, already_done)

    def advance(self, result: Result) -> None:
        self._done += 1
        self._failing += result.status in FAILING
        if self._gauge:
            in_words = f"{self._done} of {self._total}"
            self._gauge.show(self._done, in_words, f"{self._failing} failing")

    def close(self) -> None:
        if self._gauge:
            self._gauge.close()


class Stages:
    """Of `opconform model`, whose work is known one stage at a time. A total of 0 is unknown."""

    def __init__(self) -> None:
        self._stage, self._gauge = "", Gauge(1)

    def show(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self._stage = stage
            self._gauge.restart(total or None)
        self._gauge.show(done, f"{done} of {total}" if total else f"{done} found", plain(stage))

    def close(self) -> None:
        self._gauge.close()
