"""Runs cases on this machine.

Building, lowering and judging a case can cost more than its kernel, so each job is a process of
its own, with its own worker for each backend.
"""

from collections.abc import Iterator, Sequence

from opconform.backend import Backend
from opconform.model.result import BackendInfo, Result
from opconform.running.batches import Batch, IsWanted, Stopped, batches, work_through
from opconform.running.jobs import Jobs
from opconform.running.open_backends import OpenBackends
from opconform.running.settings import Settings
from opconform.running.stored_cases import StoredCases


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


class LocalJobs(Jobs):
    def __init__(self, backends: Sequence[Backend], settings: Settings) -> None:
        super().__init__(backends, settings, work_through)

    def run(self, cases: StoredCases, is_wanted: IsWanted) -> Iterator[Result | Stopped]:
        # Backends that may use the same jobs go together, and share the work on each case.
        queues = {
            limit: batches(
                cases, [key for key, own in self.limits.items() if own == limit], is_wanted, limit
            )
            for limit in sorted(set(self.limits.values()))
        }

        def batch_for(job: int) -> Batch | None:
            offers = (next(queue, None) for limit, queue in queues.items() if job < limit)
            return next(filter(None, offers), None)

        return self.events(batch_for)
