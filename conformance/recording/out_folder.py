"""The folder that a run writes: its lock, its results, those of the run before, and its report."""

import fcntl
import os
from collections.abc import Iterable
from pathlib import Path

from opconform.model.errors import UsageError
from opconform.model.result import Header, Result
from opconform.model.results_file import RESULTS_NAME, ResultsFile, encode_line
from opconform.reports.html import write_html
from opconform.reports.merge import StoredRun, open_runs
from opconform.reports.output import replacing
from opconform.reports.ownership import may_take_report, may_take_results

REPORT_NAME = "index.html"
PREVIOUS_NAME = "results.previous.jsonl"
_LOCK_NAME = ".lock"


class OutFolder:
    """Locked from creation until `close`, or until this process dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.results_path = path / RESULTS_NAME
        self._results: int | None = None
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is a file; results need a folder")
        self._check_can_replace(REPORT_NAME, RESULTS_NAME, PREVIOUS_NAME)
        path.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(path / _LOCK_NAME, os.O_CREAT | os.O_RDWR, 0o666)
        try:
            # Unlike flock's, this lock doesn't pass to forked children that may outlive us.
            fcntl.lockf(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError) as error:
            os.close(self._lock)
            raise UsageError(f"{path} is locked: another run is writing to it") from error

    def _check_can_replace(self, *names: str) -> None:
        for file in (self.path / name for name in names):
            is_report = file.name == REPORT_NAME
            if not (may_take_report(file, "html") if is_report else may_take_results(file)):
                raise UsageError(f"{file} is not from a run, and would be lost; use another --out")

    def stored(self) -> ResultsFile | None:
        """What an earlier run left, if it got as far as its header."""
        if not self.results_path.exists():
            return None
        with self.results_path.open("rb") as lines:
            return ResultsFile(self.results_path) if lines.readline().endswith(b"\n") else None

    def begin(self, header: Header) -> None:
        if self.results_path.exists():
            self.results_path.replace(self.path / PREVIOUS_NAME)
        # It would show the old results until the new ones are in.
        (self.path / REPORT_NAME).unlink(missing_ok=True)
        self._open()
        self.append(header)

    def rewrite(self, header: Header, results: Iterable[Result]) -> None:
        """Writes the file again, which drops a line that was cut off."""
        with replacing(self.results_path) as file:
            file.write(encode_line(header).decode())
            file.writelines(encode_line(result).decode() for result in results)
        self._open()

    def _open(self) -> None:
        if self._results is not None:
            os.close(self._results)
        self._results = os.open(self.results_path, os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o666)

    def append(self, line: Header | Result) -> None:
        assert self._results is not None
        unwritten = encode_line(line)
        try:
            while unwritten:
                unwritten = unwritten[os.write(self._results, unwritten) :]
        except OSError as error:
            raise UsageError(
                f"can't write {self.results_path}: {error.strerror}. The results so far are kept, "
                "and --resume continues the run"
            ) from error

    def write_report(self) -> StoredRun:
        run = open_runs([self.results_path], lambda _: None)
        self._check_can_replace(REPORT_NAME)
        write_html(run, self.path / REPORT_NAME)
        return run

    def close(self) -> None:
        for descriptor in (self._results, self._lock):
            if descriptor is not None:
                os.close(descriptor)
