"""Child processes that each hold a worker for some backends, and do the work that they are sent."""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeAlias

from opconform.backend import Backend
from opconform.model.errors import UsageError
from opconform.model.result import BackendInfo
from opconform.running.interrupts import interrupts_deferred
from opconform.running.open_backends import OpenBackends
from opconform.running.process import describe_exit, die_with_parent
from opconform.running.settings import Settings

_SECONDS_TO_STOP = 5
_SECONDS_BETWEEN_SIGNALS = 0.1

Work: TypeAlias = Callable[[Any, OpenBackends], Iterable[Any]]  # gives the events of one request


def _serve(
    host: Connection, parent: int, backends: Sequence[Backend], settings: Settings, work: Work
) -> None:
    """Sends its backends' descriptions; then, for each request, its events and None."""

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
                    for event in work(host.recv(), opened):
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


class Jobs:
    """A backend that allows only so many workers is held by the jobs with the lowest numbers."""

    def __init__(self, backends: Sequence[Backend], settings: Settings, work: Work) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="opconform-")
        self._backends = backends
        self._settings = replace(settings, shared_folder=self._folder.name)
        self._work = work
        self._jobs: list[_Job] = []
        self.limits = {backend.label: backend.worker_limit(settings.jobs) for backend in backends}

    def _add_job(self, backends: Sequence[Backend]) -> None:
        # Forking spares each job the imports, but is safe only on Linux.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        ours, theirs = context.Pipe()
        arguments = theirs, os.getpid(), backends, self._settings, self._work
        process = context.Process(target=_serve, args=arguments)
        with interrupts_deferred():
            process.start()
            self._jobs.append(_Job(process, ours))
        theirs.close()

    def start(self) -> list[BackendInfo]:
        for number in range(max(self.limits.values())):
            self._add_job([held for held in self._backends if number < self.limits[held.label]])
        described: list[list[BackendInfo]] = [job.receive() for job in self._jobs]
        return described[0]

    def events(self, request_for: Callable[[int], object]) -> Iterator[Any]:
        """Gives an idle job the request for its number, until that is None."""
        busy: dict[object, int] = {}

        def feed(number: int) -> None:
            connection = self._jobs[number].connection
            busy.pop(connection, None)
            if (request := request_for(number)) is not None:
                connection.send(request)
                busy[connection] = number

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
