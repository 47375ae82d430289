"""Keeps a backend's worker alive, and decides when a case is to blame for what happened to it."""

import math
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from opconform.adapters import Program
from opconform.backend import Backend
from opconform.judging.verdict import Verdict, judge
from opconform.model.errors import BackendError
from opconform.model.result import FAILING, Blame, Severity
from opconform.running.device_board import DeviceBoard
from opconform.running.process import describe_exit
from opconform.running.settings import Settings
from opconform.running.worker import Answer, Worker

_RESET_SECONDS = 600
_SET_UP_MARGIN = 4


@dataclass(frozen=True)
class Attempt:
    verdict: Verdict
    answer: Answer
    incident: str = ""
    after_earlier_work: bool = False
    severity: Severity | None = None
    run: int = 1  # the one that `verdict` and `answer` are of
    is_excused: bool = False  # it failed, within a limit that the runtime states
    blame: Blame | None = None
    culprits: Sequence[str] = ()  # nodes that are wrong alone too

    @property
    def failed(self) -> bool:
        return self.verdict.status in FAILING


def _telling(runs: Sequence[Attempt]) -> Attempt:
    """The first run that failed, or else the first that didn't pass, or else the least exact."""
    for run in (*(run for run in runs if run.failed), *runs):
        if run.verdict.status != "pass":
            return run
    worst = max(runs, key=lambda run: run.verdict.relative_error or 0)
    unjudged = sum(run.verdict.unjudged for run in runs)
    return (
        worst
        if len(runs) == 1
        else replace(worst, verdict=replace(worst.verdict, unjudged=unjudged))
    )


class Supervisor:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        assert settings.shared_folder
        self._backend = backend
        self._settings = settings
        self.board = DeviceBoard(settings.shared_folder, backend.label)
        self._worker: Worker | None = Worker(backend, settings)
        self._is_ready = False
        self._has_only_passed = True  # the present worker
        self._has_lapsed = self._has_hung = False
        self._slowest = 0.0  # seconds, of the cases that gave outputs
        self.limits, self.version = backend.adapter.limits, ""  # the last worker's

    def worker(self) -> Worker:
        if self._worker is None:
            # A hang is run again and again, and by then we know how long setting up can take.
            extra = _SET_UP_MARGIN * self._slowest if self._has_hung and self._slowest else math.inf
            self._worker, self._is_ready = Worker(self._backend, self._settings, extra), False
            self._has_only_passed = True
        if not self._is_ready:
            try:
                self._worker.wait_until_ready()
            except BackendError:
                self.close()
                raise
            self._is_ready = True
            self.limits, self.version = self._worker.limits, self._worker.version
        return self._worker

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def run(
        self, case_id: str, programs: Sequence[Program], assess: Callable[[int, Answer], Verdict]
    ) -> Attempt:
        """After a failure the backend must pass an earlier case, or this one gets a fresh worker.

        `programs` differ only in their feeds, and `assess` gets the position of each.
        Raises BackendError once the device is dead.
        """
        if cause := self.board.cause_of_death():
            raise BackendError(cause)

        def attempt() -> Attempt:
            answers = self._ask_each(programs)
            runs = [Attempt(assess(at, a), a, run=at + 1) for at, a in enumerate(answers)]
            self._has_only_passed &= all(
                run.answer.status is None and run.verdict.status != "fail" for run in runs
            )
            return _telling(runs)

        was_unprovoked = self._has_only_passed
        first = attempt()
        if not first.failed or (not first.answer.died and self._still_passes()):
            return first
        self.close()
        last = attempt()
        if last.failed and not self._is_alive():
            if "reset" not in self._backend.options:
                return self._give_up(case_id, first, "pass reset= to revive it")
            was_unprovoked = False
            with self.board.reset_lock():
                if fault := self._revive():
                    return self._give_up(case_id, first, fault)
                self.close()
                last = attempt()
                if last.failed and (fault := self._revive()):
                    return self._give_up(case_id, last, fault)
        if last.verdict.status == first.verdict.status:
            return last
        if first.verdict.status == "fail" or (not last.failed and self._is_habit(was_unprovoked)):
            fresh = f"in a fresh worker the verdict is {last.verdict.status}"
            message = f"{first.verdict.message} (it depends on earlier work: {fresh})"
            verdict = replace(first.verdict, message=message)
            return replace(first, verdict=verdict, after_earlier_work=True)
        said = first.answer.stderr.strip()[-500:]
        incident = f"{first.verdict.message}; that did not recur in a fresh worker"
        return replace(last, incident=f"{first.verdict.status}: {incident}\n{said}".strip())

    def _is_habit(self, was_unprovoked: bool) -> bool:
        """One error or death may be chance, and more may be the legacy of cases that went wrong."""
        is_habit = was_unprovoked and self._has_lapsed
        self._has_lapsed |= was_unprovoked
        return is_habit

    def _ask_each(self, programs: Sequence[Program]) -> list[Answer]:
        """Up to the first that gives no outputs."""
        try:
            worker = self.worker()
        except BackendError as error:
            return [Answer("error", str(error), died=True)]
        started = time.monotonic()
        answers = [worker.run(programs[0], keep=len(programs) > 1)]
        if answers[0].status is None:
            self._slowest = max(self._slowest, time.monotonic() - started)
        for program in programs[1:]:
            if answers[-1].status is None:
                answers.append(worker.feed(program))
        self._has_hung |= answers[-1].status == "timeout"
        if answers[-1].died:
            self.close()
        return answers

    def _still_passes(self) -> bool:
        passed_cases = self.board.passed_cases()
        for passed_case in passed_cases:
            (answer,) = self._ask_each([passed_case.program])
            if (
                answer.status is None
                and judge(answer.outputs, passed_case.expectation).status == "pass"
            ):
                return True
        return not passed_cases

    def _is_alive(self) -> bool:
        """A worker may be spoilt, as a CUDA context is by one bad access, and its device sound."""
        if self._worker and self._still_passes():
            return True
        self.close()
        try:
            self.worker()
        except BackendError:
            return False
        return self._still_passes()

    def _revive(self) -> str | None:
        """Says why, if the device stays dead."""
        if self._is_alive():
            return None
        self.close()
        try:
            reset = subprocess.run(
                self._backend.options["reset"],
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                timeout=_RESET_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return f"reset= did not end in {_RESET_SECONDS} s"
        return None if self._is_alive() else f"reset= {describe_exit(reset.returncode)}, in vain"

    def _give_up(self, case_id: str, attempt: Attempt, remedy: str) -> Attempt:
        self.close()
        cause = self.board.cause_of_death() or (
            f"backend {self._backend.label} was stopped, because it no longer passes a case that "
            f"it passed before; {remedy}. It was running {case_id}: {attempt.verdict.message}"
        )
        self.board.declare_dead(cause)
        is_shared = self._backend.worker_limit(self._settings.jobs) > 1
        if is_shared or attempt.verdict.status not in ("crash", "timeout"):
            # Another worker's case, or none, may be what killed it.
            raise BackendError(cause)
        return replace(attempt, incident="the device has been dead since this case")
