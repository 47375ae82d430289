"""One job's work: draws and runs cases, and shrinks each failure that has a new cause."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from opconform.fuzzing.causes import Cause, evident_cause, reduced
from opconform.fuzzing.confinement import Confinement
from opconform.fuzzing.known import KnownFailures
from opconform.graphs.drawing import fuzzed_case
from opconform.model.case import Case
from opconform.model.errors import UsageError
from opconform.model.result import FAILING, Result
from opconform.running.open_backends import OpenBackends, own_fault_result
from opconform.running.prepared import Prepared
from opconform.shrinking import DETAILS
from opconform.shrinking.search import Failure, Run, Search

# For each of the two stages of shrinking. The last failure gets its time even past the end.
_MOST_SECONDS, _LEAST_SECONDS = 20, 3
_MOST_RUNS_FOR_DETAILS = 400


@dataclass(frozen=True)
class Draw:
    """The parent's request for some cases."""

    numbers: range
    seen: Collection[Cause]
    deadline: float  # on the clock of time.monotonic, which processes share


@dataclass(frozen=True)
class Found:
    cause: Cause
    number: int  # of the case that showed it
    failure: Failure | None  # None where the baseline knows the cause


@dataclass(frozen=True)
class Hunt:
    seed: int
    ops: Collection[str]
    known: KnownFailures
    confinement: Confinement | None = None

    def __call__(self, draw: Draw, opened: OpenBackends) -> Iterator[Result | Found]:
        (label,), seen = opened.backends, set(draw.seen)

        def run(case: Case) -> Result:
            return opened.result_of(Prepared(case), label)

        for number in draw.numbers:
            if time.monotonic() > draw.deadline:
                return
            case_id = f"fuzz/{self.seed}/{number}"
            try:
                if (case := self._drawn(case_id)) is None:
                    continue
                failure = Failure(case, run(case))
                yield failure.result
                if failure.result.status in FAILING and evident_cause(failure) not in seen:
                    yield from self._looked_into(failure, number, run, seen, draw.deadline)
            except (UsageError, OSError):
                raise
            except Exception as error:  # it fails the run, but needn't end a long one
                yield own_fault_result(case_id, label, error)

    def _drawn(self, case_id: str) -> Case | None:
        if self.confinement:
            return self.confinement.case(case_id, case_id)
        return fuzzed_case(case_id, case_id, self.ops)

    def _looked_into(
        self, failure: Failure, number: int, run: Run, seen: set[Cause], deadline: float
    ) -> Iterator[Found]:
        def seconds() -> float:
            return min(max(deadline - time.monotonic(), _LEAST_SECONDS), _MOST_SECONDS)

        cause, failure = reduced(failure, run, seconds())
        if cause in seen:
            return
        seen.add(cause)
        if self.known.hold(cause, failure.case, run):
            yield Found(cause, number, None)
            return
        # It is sent before it is at its smallest too, in case the run is interrupted.
        yield Found(cause, number, failure)
        if not failure.result.after_earlier_work:
            search = Search(failure, run, seconds=seconds(), most_runs=_MOST_RUNS_FOR_DETAILS)
            search.exhaust(*DETAILS)
            yield Found(cause, number, search.best)
