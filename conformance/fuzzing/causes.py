"""Reduces a failure to what it takes to show, so that two of one cause look alike."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from opconform.model.dtypes import is_integer
from opconform.model.result import Result
from opconform.shrinking import STRUCTURE, nodes, tensors
from opconform.shrinking.culprits import isolated
from opconform.shrinking.search import Failure, Run, Search
from opconform.shrinking.symptom import names_in, words_of

_MOST_OPS_IN_A_NAME = 4


@dataclass(frozen=True)
class Cause:
    symptom: str
    words: tuple[str, ...] = ()  # of an error, which tell its cause better than its graph does
    ops: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # a kernel's dtype and attributes

    def name(self, label: str) -> str:
        """The same in every run of that backend, so that a baseline can know it."""
        digest = hashlib.sha256(repr((label, astuple(self))).encode()).hexdigest()[:8]
        return "-".join((*self.ops[:_MOST_OPS_IN_A_NAME], self.symptom, digest))


def _symptom(result: Result) -> str:
    symptom = "value" if result.kind == "precision" else result.kind or result.status
    return f"{symptom}-on-rerun" if result.blame == "rerun" else symptom


def evident_cause(failure: Failure) -> Cause | None:
    """One that can be told without shrinking."""
    case, result = failure
    if result.after_earlier_work:
        return Cause("after-earlier-work")
    if result.kind == "overwrite":
        return Cause("overwrite", words=("input",) if "input" in result.message else ("output",))
    if result.status == "error":
        return Cause("error", words=words_of(result.message, names_in(case)))
    return None


def _ops_of(failure: Failure) -> Sequence[str]:
    if failure.result.blame == "kernel" and failure.case.graph:
        return sorted(failure.culprit_ops() or failure.case.ops)
    ops = sorted(failure.case.ops)
    return [op for op in ops if op != nodes.STAND_IN] or ops


def reduced(failure: Failure, run: Run, seconds: float) -> tuple[Cause, Failure]:
    """Its values and shapes stay, since they say little of the cause and take long to shrink."""
    evident = evident_cause(failure)
    if failure.result.after_earlier_work and evident:
        return evident, failure
    search = Search(isolated(failure, run), run, seconds=seconds)
    search.exhaust(*STRUCTURE, nodes.with_stand_ins, tensors.in_float32, tensors.barer)
    case, result = search.best
    needs: tuple[str, ...] = ()
    if not case.graph:
        dtype = case.dtypes[0]
        needs = ("integer" if is_integer(dtype) else dtype, *sorted(case.attrs))
    return evident or Cause(_symptom(result), (), tuple(_ops_of(search.best)), needs), search.best
