"""Shows how far a run has come: a bar on a terminal, and plain lines in a log."""

import os
import sys
import time
from typing import Any

from opconform.model.result import FAILING, Header, Result
from opconform.reports.wording import count_of

_SECONDS_BETWEEN_LINES = 10


class Progress:
    def __init__(self) -> None:
        self._done = self._total = self._failing = 0
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
        self._bar: Any = None

    def start(self, header: Header, already_done: int) -> None:
        self._done, self._total = already_done, header.cases * len(header.backends)
        resumed = f", of which {already_done} are already in" if already_done else ""
        cases, results = count_of(header.cases, "case"), count_of(self._total, "result")
        print(f"Running {cases} for {results}{resumed}", file=sys.stderr)
        if sys.stderr.isatty() and not os.environ.get("CI"):
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TextColumn("{task.description}"),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
            )
            self._task = self._bar.add_task("", total=self._total, completed=already_done)
            self._bar.start()

    def advance(self, result: Result) -> None:
        self._done += 1
        self._failing += result.status in FAILING
        if self._bar:
            description = f"{self._failing} failing"
            self._bar.update(self._task, completed=self._done, description=description)
        elif time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(f"{self._done} of {self._total}, {self._failing} failing", file=sys.stderr)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
