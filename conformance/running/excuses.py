"""Holds a failure against the limits that its runtime states, before it is blamed for it."""

from collections.abc import Callable
from dataclasses import replace

from opconform.adapters.limits import Failure, Limits
from opconform.definitions import definition_of
from opconform.definitions.checks import case_faults
from opconform.definitions.schemas import is_worded_alike
from opconform.judging.expectation import Unjudgeable, expect
from opconform.judging.golden import reference_refusal
from opconform.judging.verdict import Verdict
from opconform.model.case import Case
from opconform.model.result import FAILING, Status

WHAT_HAPPENED = "what happened: "  # in the message of every excused failure

# Runs a case on the same backend, unless it needs a later opset than the one given.
RunWithin = Callable[[Case, int], Verdict]


def excused(
    verdict: Verdict,
    failure: Failure,
    opset: int | None,
    limits: Limits,
    version: str,
    run_within: RunWithin,
) -> Verdict:
    """`opset` is that of the program, if it is an ONNX model."""

    def passes(twin: Case) -> bool:
        return run_within(twin, opset or twin.opset).status == "pass"

    if excuse := limits.excuse_for(failure, version, passes):
        return _instead(verdict, excuse.status, excuse.reason, excuse.source)
    case, opsets = failure.case, limits.opsets_of(version)
    if opset is None or opsets is None or case.domain:
        return verdict
    newest = opsets.operators.get(case.op, opsets.newest)
    if opset <= newest:
        return verdict
    older = _as_defined_at(case, newest)
    if older and run_within(older, newest).status in FAILING:
        return replace(verdict, message=f"{verdict.message} (it fails at opset {newest} too)")
    what = "graph" if case.graph else case.op
    reason = f"this {what} needs opset {opset}, and the runtime follows it up to opset {newest}"
    return _instead(verdict, "unsupported", reason, opsets.source)


def _instead(verdict: Verdict, status: Status, reason: str, source: str) -> Verdict:
    return Verdict(status, f"{reason} ({source}); {WHAT_HAPPENED}{verdict.message}")


def _as_defined_at(case: Case, opset: int) -> Case | None:
    """The same inputs under an older definition, with what that one makes of them."""
    older = replace(case, opset=opset)
    ops = [node.op for node in case.graph or [case] if not node.domain]
    if case_faults(older) or not all(definition_of(op).schema_at(opset) for op in ops):
        return None
    if case.expect_error:
        return older if reference_refusal(older).status == "pass" else None
    if all(is_worded_alike(op, case.opset, opset) for op in case.ops):
        return older
    try:
        expect(older.without_goldens())
    except Unjudgeable:
        return None
    return older.without_goldens()
