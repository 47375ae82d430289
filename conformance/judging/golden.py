"""Holds a case's own goldens against the reference."""

from dataclasses import dataclass, replace
from typing import Literal

from opconform.definitions.checks import first_valid_opset
from opconform.judging.expectation import Unjudgeable, expect
from opconform.judging.verdict import Verdict, judge
from opconform.model.case import Case
from opconform.reference import Invalid, NoReference, ReferenceRefusal, evaluate

_MOST_TELLING_FIRST = ("invalid", "disagrees", "undefined", "agrees", "unchecked")


@dataclass(frozen=True)
class GoldenCheck:
    # undefined: it agrees where the result is defined, but has values where that is open.
    # invalid: the input breaks the operator's definition.
    # unchecked: it has no goldens, or the reference has no answer.
    verdict: Literal["agrees", "disagrees", "undefined", "invalid", "unchecked"]
    message: str = ""
    unjudged: int = 0  # written values that only a strict run holds a backend to


def has_goldens(case: Case) -> bool:
    return any(tensor.data is not None for tensor in case.outputs if tensor)


def lack_in_reference(case: Case) -> str:
    if case.graph:
        return "the reference lacks one of its operators or that form of it, or it is too large"
    return f"the reference lacks {case.op}, or this form of it"


def check_golden(case: Case) -> GoldenCheck:
    """Of several runs, the one that says most."""
    checks = list(map(_check_run, case.runs()))
    check = min(checks, key=lambda check: _MOST_TELLING_FIRST.index(check.verdict))
    if case.then and check.verdict in ("disagrees", "invalid"):
        check = replace(check, message=f"run {checks.index(check) + 1}: {check.message}")
    return replace(check, unjudged=sum(each.unjudged for each in checks))


def _check_run(case: Case) -> GoldenCheck:
    if case.expect_error:
        verdict = reference_refusal(case)
        if verdict.status == "fail":
            return GoldenCheck("disagrees", verdict.message)
        return GoldenCheck("agrees" if verdict.status == "pass" else "unchecked", verdict.message)
    try:
        expectation = expect(case)
    except Unjudgeable as reason:
        is_invalid = reason.__cause__ is None or isinstance(reason.__cause__, Invalid)
        return GoldenCheck("invalid" if is_invalid else "unchecked", str(reason))
    if expectation.derived is None:
        return GoldenCheck("unchecked", lack_in_reference(case))
    if not has_goldens(case):
        return GoldenCheck("unchecked", "it takes its goldens from the reference")
    derived = [each for each in expectation.derived if each]
    verdict = judge([each.want for each in derived], expectation)
    if verdict.status == "fail":
        return GoldenCheck("disagrees", f"the reference disagrees: {verdict.message}")
    if undefined := expectation.unjudged:
        return GoldenCheck("undefined", f"{undefined} of its elements are undefined", undefined)
    return GoldenCheck("agrees")


def reference_refusal(case: Case) -> Verdict:
    """The reference's verdict on a case that must be refused."""
    if first_valid_opset(replace(case, expect_error=False)) is None:
        return Verdict("pass", "refused: it breaks the operator's schema")
    try:
        evaluate(case)
    except Invalid as fault:
        return Verdict("pass", f"refused: {fault}")
    except ReferenceRefusal as lack:
        return Verdict("unsupported" if isinstance(lack, NoReference) else "skip", str(lack))
    return Verdict("fail", "the reference takes this input, which is to be refused", "accepted")
