"""Searches a model for groups of nodes that go wrong only together."""

import hashlib
import math
import re
import time
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial

from opconform.shrinking.symptom import words_of
from opconform.whole_models.findings import TRIES, Finding, Judge
from opconform.whole_models.parts import SLICE, Part, cut
from opconform.whole_models.reducing import smallest_part
from opconform.whole_models.subject import Outcome, Subject
from opconform.whole_models.trace import Trace

SEARCH_SECONDS = 600
_MOST_HARMLESS_GROUPS = 3
_MOST_TELLING_EXCESS = 30


class Search:
    """Each method takes the nodes to search, and says whether the rest of them is then right."""

    def __init__(
        self,
        subject: Subject,
        judge: Judge,
        trace: Trace,
        case_id: str,
        excess_of: Callable[[Part, Outcome], float],
        on_progress: Callable[[str, int, int], None],
    ) -> None:
        self._subject, self._judge, self._trace, self._case_id = subject, judge, trace, case_id
        self._excess_of, self._on_progress = excess_of, on_progress
        self._deadline = time.monotonic() + SEARCH_SECONDS
        self._tries = 1
        self._run = cache(self._run_afresh)
        self.groups: list[Finding] = []
        self.ran_out_of_time = False
        steps = trace.network.steps
        self._names = set(re.findall(r"\w+", " ".join(f"{x.name} {x.gives}" for x in steps)))

    def for_stops(self, positions: Sequence[int], *, is_symbolic: bool = False) -> bool:
        while (start := cut(self._trace, positions, is_symbolic=is_symbolic)).steps:
            if not (outcome := self._run(start)).stops:
                break
            if self._is_late():
                return False
            part = self._smallest(start, partial(self._stops_as, outcome))
            if self._tries == 1 and not self._stops_every_time(part, outcome):
                # An optimiser that goes through a hash table may strike only on some loads.
                self._tries, self._run = TRIES, cache(self._run_afresh)
                part = self._smallest(start, partial(self._stops_as, outcome))
            seen = self._run(part)
            found = self._judge.of_stopping(
                part, self._id_of(part), seen if seen.stops else outcome
            )
            self.groups.append(found)
            if is_symbolic:
                return False
            positions = self._after(part, positions)
        return True

    def for_wrong_values(self, positions: Sequence[int], *, is_symbolic: bool = False) -> bool:
        harmless = 0
        while (start := cut(self._trace, positions, is_symbolic=is_symbolic)).steps:
            if (excess := self._excess(start)) <= 1:
                return self._run(start).status is None
            if self._is_late() or harmless == _MOST_HARMLESS_GROUPS:
                return False
            # Well above 1 where it can be, or the search strays to a node that merely cancels.
            telling = min(math.sqrt(excess), _MOST_TELLING_EXCESS)
            part = self._smallest(start, partial(self._exceeds, telling))
            self.groups.append(self._judge.of_differing(part, self._id_of(part), self._run(part)))
            if is_symbolic:
                return False
            harmless += self.groups[-1].role is None
            positions = self._after(part, positions)
        return True

    def are_alike(self, first: str, second: str) -> bool:
        """The same fault is worded a little differently as its neighbours go."""
        one, other = ({*words_of(message, self._names)} for message in (first, second))
        return 3 * len(one & other) >= 2 * len(one | other)

    def _is_late(self) -> bool:
        self.ran_out_of_time = time.monotonic() > self._deadline
        return self.ran_out_of_time

    def _smallest(self, start: Part, shows_it: Callable[[Part], bool]) -> Part:
        def shows_it_in_time(part: Part) -> bool:
            self._on_progress("looking for a group of nodes", len(self.groups), 0)
            return not self._is_late() and shows_it(part)

        return smallest_part(self._trace, start, shows_it_in_time)

    def _run_afresh(self, part: Part) -> Outcome:
        for _ in range(self._tries if len(part.steps) <= SLICE else 1):
            if (outcome := self._subject.run(part)).stops:
                break
        return outcome

    def _stops_as(self, wanted: Outcome, part: Part) -> bool:
        outcome = self._run(part)
        return outcome.status == wanted.status and self.are_alike(outcome.message, wanted.message)

    def _stops_every_time(self, part: Part, outcome: Outcome) -> bool:
        is_slow = outcome.status == "timeout" or len(part.steps) > SLICE
        return is_slow or all(self._subject.run(part).stops for _ in range(TRIES))

    def _excess(self, part: Part) -> float:
        return self._excess_of(part, self._run(part))

    def _exceeds(self, least: float, part: Part) -> bool:
        return self._excess(part) > least

    def _after(self, found: Part, positions: Collection[int]) -> list[int]:
        """The nodes before it were right, so only the last few may be part of another group."""
        gone, end, fixed = set(found.positions), found.steps[-1].at, self._trace.fixed_steps
        earlier = [at for at in positions if at < end and at not in fixed]
        first = earlier[-SLICE] if len(earlier) > SLICE else 0
        return [at for at in positions if at not in gone and (at >= first or at in fixed)]

    def _id_of(self, part: Part) -> str:
        mark = hashlib.sha256(repr(part.positions).encode()).hexdigest()[:4]
        return f"{self._case_id}/{part.steps[-1].name}/group-{mark}"
