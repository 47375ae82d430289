"""Hands out cases to jobs until the time is up, and gathers what they find."""

import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field

from opconform.backend import Backend
from opconform.fuzzing.causes import Cause
from opconform.fuzzing.findings import Findings
from opconform.fuzzing.hunting import Draw, Found, Hunt
from opconform.model.result import UNJUDGED, Result, Status
from opconform.running.jobs import Jobs
from opconform.running.settings import Settings

_CASES_AT_A_TIME = 4


@dataclass
class Campaign:
    """Its counts and findings are up to date at any time, so an interrupt loses nothing."""

    findings: Findings
    statuses: Counter[Status] = field(default_factory=Counter)
    known: set[Cause] = field(default_factory=set)  # met, and passed over for the baseline
    judged_ops: set[str] = field(default_factory=set)
    own_faults: list[Result] = field(default_factory=list)
    _first_shown_by: dict[Cause, int] = field(default_factory=dict)
    _started: float | None = None

    @property
    def seconds(self) -> float:
        return 0 if self._started is None else time.monotonic() - self._started

    def steps(
        self, hunt: Hunt, backend: Backend, settings: Settings, seconds: float, cases: int
    ) -> Generator[None, None, None]:
        """Yields whenever there is news. The time starts once the backend has."""
        with closing(Jobs([backend], settings, hunt)) as jobs:
            jobs.start()
            self._started = time.monotonic()
            deadline = self._started + seconds
            starts = iter(range(0, cases, _CASES_AT_A_TIME))

            def draw_for(_: int) -> Draw | None:
                if time.monotonic() > deadline or (start := next(starts, None)) is None:
                    return None
                numbers = range(start, min(start + _CASES_AT_A_TIME, cases))
                return Draw(numbers, {*self.known, *self.findings.by_cause}, deadline)

            for event in jobs.events(draw_for):
                self._take(event)
                yield

    def _take(self, event: Result | Found) -> None:
        if isinstance(event, Result):
            self.statuses[event.status] += 1
            self.judged_ops.update(() if event.status in UNJUDGED else event.ops)
            self.own_faults += [event] if event.own_fault else []
        elif event.failure is None:
            self.known.add(event.cause)
        # Two jobs may meet one cause at once.
        elif event.number <= self._first_shown_by.get(event.cause, event.number):
            self._first_shown_by[event.cause] = event.number
            self.findings.keep(event.cause, event.failure)
