"""Runs cases for one pytest process, and turns their verdicts into pytest's outcomes."""

import hashlib
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from opconform.api import DEFAULT_BACKENDS, Session
from opconform.backend import Backend, parse_backend, parse_backends
from opconform.baseline.storage import baseline_for
from opconform.definitions.loading import load_operators
from opconform.model.case import Case
from opconform.model.errors import UsageError
from opconform.model.result import FAILING, UNJUDGED, Result
from opconform.reports.wording import plain, verdict_of
from opconform.running.settings import DEFAULT_TIMEOUT
from opconform.suites.selection import SUITES, find_case

SHARED_FOLDER_KEY = "opconform_folder"
_SECONDS_BETWEEN_TRIES = 0.02


class CaseRunner:
    def __init__(self, config: pytest.Config) -> None:
        self._options = options = config.option
        for file in options.opconform_operators:
            load_operators(file)
        self.backends = parse_backends(options.opconform_backend or DEFAULT_BACKENDS)
        self._baseline = None
        if options.opconform_baseline:
            labels = [backend.label for backend in self.backends]
            self._baseline = baseline_for(Path(options.opconform_baseline), labels)
        xdist = getattr(config, "workerinput", {})
        self._processes: int = xdist.get("workercount", 1)
        self._own_folder = tempfile.TemporaryDirectory(prefix="opconform-")
        self.shared_folder: str = xdist.get(SHARED_FOLDER_KEY, self._own_folder.name)
        self._sessions: dict[str, Session] = {}

    def close(self) -> None:
        self.stop_workers()
        self._own_folder.cleanup()

    def stop_workers(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].close()

    def session(self, backend: Backend) -> Session:
        if backend.text not in self._sessions:
            timeout = self._options.opconform_timeout
            self._sessions[backend.text] = Session(
                backend.text,
                timeout=DEFAULT_TIMEOUT if timeout is None else timeout,
                strict=self._options.opconform_strict,
                shared_folder=self.shared_folder,
            )
        return self._sessions[backend.text]

    @contextmanager
    def _turn(self, backend: Backend) -> Iterator[None]:
        """Keeps xdist's processes, together, within the backend's `jobs=`."""
        limit = backend.worker_limit(self._processes)
        if limit == self._processes:
            yield
            return
        name = hashlib.sha256(backend.text.encode()).hexdigest()[:16]
        locks = [FileLock(Path(self.shared_folder, f"{name}-{at}.lock")) for at in range(limit)]
        while (held := next(filter(_acquire, locks), None)) is None:
            time.sleep(_SECONDS_BETWEEN_TRIES)
        try:
            yield
        finally:
            if session := self._sessions.pop(backend.text, None):
                session.close()
            held.release()

    def _backend(self, backend: str | None) -> Backend:
        if backend is not None:
            by_label = (each for each in self.backends if each.label == backend)
            return next(by_label, None) or parse_backend(backend)
        if len(self._options.opconform_backend) > 1:
            raise UsageError("several backends were given, so name the one to run the case on")
        return self.backends[-1]

    def run(self, case: Case | str, backend: str | None = None) -> Result:
        """`case` may be an id. `backend` defaults to --opconform-backend, else onnxruntime."""
        if isinstance(case, str):
            targets = () if case.partition("/")[0] in SUITES else self._options.opconform
            case = find_case(case, targets, self._options.opconform_seed)
        chosen = self._backend(backend)
        with self._turn(chosen):
            result = self.session(chosen).run(case)
        return self._baseline.marked(result) if self._baseline else result

    def check(self, case: Case | str, backend: str | None = None) -> Result:
        """Runs it, and fails, skips or xfails the calling test unless it passes."""
        result = self.run(case, backend)
        self.conclude(result)
        return result

    def conclude(self, result: Result) -> None:
        said = plain(f"{verdict_of(result)}: {result.message}")
        is_expected = result.change == "expected"
        if result.own_fault:
            problem = plain(result.message)
        elif result.change == "fixed":
            problem = "[XPASS(strict)] it passes, and the baseline expects it not to"
        elif is_expected and result.status in FAILING:
            pytest.xfail(plain(result.reason) or said)
        elif result.status == "pass":
            return
        elif result.status in UNJUDGED and (
            is_expected or not (result.change or self._options.opconform_require_support)
        ):
            pytest.skip(said)
        else:
            expected = result.expected and f", which expects {result.expected}"
            problem = f"{said} (not as in the baseline{expected})" if result.change else said
        stderr = result.detail.stderr if result.detail else ""
        lines = [problem, *map(plain, stderr.splitlines())]
        pytest.fail("\n".join(lines), pytrace=False)


def _acquire(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
