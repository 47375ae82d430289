"""Tries smaller cases, and keeps each that still fails alike."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from opconform.definitions.checks import case_faults
from opconform.model.case import Case
from opconform.model.result import Result
from opconform.reference import ReferenceRefusal
from opconform.shrinking.symptom import is_alike, names_in

Run: TypeAlias = Callable[[Case], Result]
# Offers cases in place of one, the boldest first. They need not be valid.
Move: TypeAlias = Callable[[Case], Iterator[Case]]


class Failure(NamedTuple):
    case: Case
    result: Result

    def culprit_ops(self) -> set[str]:
        labels = {label for group in self.result.culprits for label in group}
        return {node.op for node in self.case.graph if node.label in labels}


class Search:
    """`best` is the smallest failure so far."""

    def __init__(
        self, start: Failure, run: Run, *, seconds: float, most_runs: float = math.inf
    ) -> None:
        self.best = self._start = start
        self._current = start.case.without_goldens()
        self._names = names_in(start.case)
        self._run = run
        self._deadline = time.monotonic() + seconds
        self._runs_left = most_runs
        self._tried: set[str] = set()

    def exhaust(self, *moves: Move) -> None:
        """Each move is used up before the next, and all are tried again until none helps."""
        has_helped = True
        with np.errstate(all="ignore"):
            while has_helped:
                has_helped = False
                for move in moves:
                    while self._step(move):
                        has_helped = True

    def _is_spent(self) -> bool:
        return self._runs_left <= 0 or time.monotonic() > self._deadline

    def _step(self, move: Move) -> bool:
        # Some moves need the values within a graph, which the reference may be unable to give.
        with suppress(ReferenceRefusal):
            candidates = move(self._current)
            while not self._is_spent() and (candidate := next(candidates, None)):
                if self._is_worth_running(candidate) and self._fails_alike(candidate):
                    return True
        return False

    def _is_worth_running(self, candidate: Case) -> bool:
        is_fed = any(not tensor.const for tensor in candidate.inputs if tensor)
        if not is_fed or (digest := candidate.digest()) in self._tried:
            return False
        self._tried.add(digest)
        has_new_ranks = _ranks_vary(candidate) and not _ranks_vary(self._start.case)
        return not (has_new_ranks or case_faults(candidate))

    def _fails_alike(self, candidate: Case) -> bool:
        self._runs_left -= 1
        outcome = Failure(candidate, self._run(candidate))
        if not is_alike(self.best.result, outcome.result, self._names):
            return False
        if not outcome.culprit_ops() <= self._start.culprit_ops():
            return False
        self._current, self.best = candidate, outcome
        return True


def _ranks_vary(case: Case) -> bool:
    """A model must state each input's rank, so a runtime needn't take another in a later run."""
    return len({tuple(x and len(x.dims) for x in run.inputs) for run in case.runs()}) > 1


def spans(length: int) -> Iterator[range]:
    """Halves, then quarters and so on, down to single positions. Later ones come first."""
    size = length
    while size > 1:
        size = (size + 1) // 2
        yield from (range(max(end - size, 0), end) for end in range(length, 0, -size))
