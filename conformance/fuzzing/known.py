"""Says whether a baseline knows a cause: by a finding's id, or by a case that fails for it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from opconform.baseline.entries import Baseline, Entry
from opconform.fuzzing.causes import Cause, evident_cause, reduced
from opconform.fuzzing.findings import finding_id
from opconform.model.case import Case
from opconform.model.errors import UsageError
from opconform.model.result import FAILING
from opconform.shrinking.search import Failure, Run
from opconform.suites.selection import SUITES, Filter, Target, select

_MOST_TRIED_FOR_A_CAUSE = 40
_SECONDS_TO_REDUCE = 5


def _cases_of(entries: Collection[Entry], baseline: Baseline) -> Iterator[Case]:
    """Those that can still be found."""
    ids: dict[Target, set[str]] = defaultdict(set)
    for entry in entries:
        suite = entry.case.partition("/")[0]
        if entry.source or suite in SUITES:
            ids[baseline.path.parent / entry.source if entry.source else suite].add(entry.case)
    for target, wanted in ids.items():
        with suppress(UsageError):
            yield from (selected.ref.load() for selected in select([target], Filter(ids=wanted)))


class KnownFailures:
    def __init__(self, baseline: Baseline | None, label: str) -> None:
        self._label = label
        self._baseline = baseline
        self._causes: dict[int, Cause | None] = {}  # by the position of the case
        self._cases: list[Case] = []
        if baseline:
            entries = baseline.indexed[label].all
            failing = [e for e in entries if e.status in FAILING and not e.is_pattern]
            self._cases = [case for case in _cases_of(failing, baseline) if not case.expect_error]

    def hold(self, cause: Cause, smallest: Case, run: Run) -> bool:
        if self._baseline is None:
            return False
        entries, case_id = self._baseline.indexed[self._label], finding_id(cause, self._label)
        named = [entries.pattern_for(case_id), *(e for e in entries.all if e.case == case_id)]
        if any(entry and entry.status in FAILING for entry in named):
            return True
        ops = set(cause.ops or smallest.ops)
        near = [at for at, case in enumerate(self._cases) if ops <= set(case.ops)]
        near.sort(key=lambda at: len(self._cases[at].graph))
        return any(self._cause_at(at, run) == cause for at in near[:_MOST_TRIED_FOR_A_CAUSE])

    def _cause_at(self, at: int, run: Run) -> Cause | None:
        if at not in self._causes:
            failure = Failure(self._cases[at], run(self._cases[at]))
            self._causes[at] = None
            if failure.result.status in FAILING:
                cause = evident_cause(failure) or reduced(failure, run, _SECONDS_TO_REDUCE)[0]
                self._causes[at] = cause
        return self._causes[at]
