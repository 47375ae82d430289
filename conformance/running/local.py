"""Runs cases on this machine.

Building, lowering and judging a case can cost more than its kernel, so each job is a process of
its own, with its own worker for each backend.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from opconform.backend import Backend
from opconform.model.errors import UsageError
from opconform.model.result import BackendInfo, Result
from opconform.running.batches import IsWanted, Stopped, batches, work_through
from opconform.running.interrupts import interrupts_deferred
from opconform.running.open_backends import OpenBackends
from opconform.running.process import describe_exit, die_with_parent
from opconform.running.settings import Settings
from opconform.running.stored_cases import StoredCases

_SECONDS_TO_STOP = 5
_SECONDS_BETWEEN_SIGNALS = 0.1


class InProcess:
    """One job, which needs no process of its own."""

    def __init__(self, backends: Sequence[Backend], settings: Settings) -> None:
        self._opened = OpenBackends(backends, settings)

    def start(self) -> list[BackendInfo]:
        return self._opened.describe()

    def run(self, cases: StoredCases, is_wanted: IsWanted) -> Iterator[Result | Stopped]:
        for batch in batches(cases, self._opened.backends, is_wanted, 1):
            yield from work_through(batch, self._opened)

    def close(self) -> None:
        self._opened.close()


def _serve_job(
    host: Connection, parent: int, backends: Sequence[Backend], settings: Settings
) -> None:
    """Sends its backends' descriptions; then, for each batch, its results and None."""

    def leave(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise SystemExit

    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGHUP, lambda *_: None)
    signal.signal(signal.SIGTERM, leave)
    die_with_parent(parent, signal.SIGTERM)
    with suppress(EOFError, ConnectionError):
        try:
            with closing(OpenBackends(backends, settings)) as opened:
                host.send(opened.describe())
                while True:
                    for event in work_through(host.recv(), opened):
                        host.send(event)
                    host.send(None)
        except (UsageError, OSError) as error:
            host.send(error)


@dataclass
class _Job:
    process: BaseProcess
    connection: Connection

    def receive(self) -> Any:
        try:
            message = self.connection.recv()
        except (EOFError, ConnectionError) as error:
            self.process.join()
            ended = describe_exit(self.process.exitcode or 0)
            raise UsageError(f"one of opconform's own processes {ended}") from error
        if isinstance(message, Exception):
            raise message
        return message


class LocalJobs:
    def __init__(self, backends: Sequence[Backend], settings: Settings) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="opconform-")
        self._backends = backends
        self._settings = replace(settings, shared_folder=self._folder.name)
        self._limits = {each.label: each.worker_limit(settings.jobs) for each in backends}
        self._jobs: list[_Job] = []

    def _add_job(self, backends: Sequence[Backend]) -> None:
        # Forking spares each job the imports, but is safe only on Linux.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        ours, theirs = context.Pipe()
        arguments = theirs, os.getpid(), backends, self._settings
        process = context.Process(target=_serve_job, args=arguments)
        with interrupts_deferred():
            process.start()
            self._jobs.append(_Job(process, ours))
        theirs.close()

    def start(self) -> list[BackendInfo]:
        for number in range(max(self._limits.values())):
            self._add_job([each for each in self._backends if number < self._limits[each.label]])
        described: list[list[BackendInfo]] = [job.receive() for job in self._jobs]
        return described[0]

    def run(self, cases: StoredCases, is_wanted: IsWanted) -> Iterator[Result | Stopped]:
        # Backends that may use the same jobs go together, and share the work on each case.
        queues = {
            limit: batches(
                cases, [key for key, own in self._limits.items() if own == limit], is_wanted, limit
            )
            for limit in sorted(set(self._limits.values()))
        }
        busy: dict[object, int] = {}

        def feed(number: int) -> None:
            connection = self._jobs[number].connection
            busy.pop(connection, None)
            for limit, queue in queues.items():
                if number < limit and (batch := next(queue, None)):
                    connection.send(batch)
                    busy[connection] = number
                    return

        for number in range(len(self._jobs)):
            feed(number)
        while busy:
            for connection in wait([self._jobs[number].connection for number in busy.values()]):
                event = self._jobs[busy[connection]].receive()
                if event is None:
                    feed(busy[connection])
                else:
                    yield event

    def close(self) -> None:
        # The signal is sent again and again, since a job that is just starting misses it.
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while time.monotonic() < deadline and (
            alive := [job.process for job in self._jobs if job.process.is_alive()]
        ):
            for process in alive:
                process.terminate()
            alive[0].join(_SECONDS_BETWEEN_SIGNALS)
        for job in self._jobs:
            job.process.kill()
            job.connection.close()
        self._folder.cleanup()
