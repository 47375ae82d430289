"""Judges the outputs that a backend gave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from opconform.judging.compare import Comparison, admits_zeros, compare
from opconform.judging.expectation import Expectation
from opconform.judging.mismatch import describe
from opconform.model.dtypes import Array, name_of
from opconform.model.result import Kind, Mismatch, Status
from opconform.reference import Expected


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    kind: Kind | None = None
    ulp: float | None = None
    mismatch: Mismatch | None = None
    relative_error: float | None = None
    unjudged: int = 0
    # For each output, if they all have the right dtype and shape.
    comparisons: Sequence[Comparison] = ()


def judge(outputs: Sequence[Array], expectation: Expectation) -> Verdict:
    """`outputs` leaves out the omitted ones."""
    wanted = [(at, each) for at, each in enumerate(expectation.outputs) if each]
    if len(outputs) != len(wanted):
        return Verdict("fail", f"gave {len(outputs)} outputs, wanted {len(wanted)}", "shape")
    pairs = [(at, got, each) for got, (at, each) in zip(outputs, wanted, strict=True)]
    for at, got, expected in pairs:
        if (dtype := name_of(got.dtype)) != expected.dtype:
            return Verdict("fail", f"output {at} is {dtype}, wanted {expected.dtype}", "dtype")
        if got.shape != expected.want.shape:
            shapes = f"{list(got.shape)}, wanted {list(expected.want.shape)}"
            return Verdict("fail", f"output {at} has shape {shapes}", "shape")
    comparisons = [compare(got, expected) for _, got, expected in pairs]
    errors = [each.relative_error for each in comparisons if each.relative_error is not None]
    measured = Verdict(
        "pass",
        ulp=max((each.ulp for each in comparisons if each.ulp is not None), default=None),
        relative_error=float(f"{max(errors):.3g}") if errors else None,
        unjudged=expectation.unjudged,
        comparisons=comparisons,
    )
    for (at, got, expected), comparison in zip(pairs, comparisons, strict=True):
        if comparison.wrong.any():
            mismatch = describe(at, got, _as_applied(expected, comparison), comparison)
            message = _message(mismatch, comparison)
            return replace(
                measured, status="fail", message=message, kind="value", mismatch=mismatch
            )
    if 0 < measured.unjudged == sum(got.size for got in outputs):
        return replace(measured, status="skip", message="every element of the result is undefined")
    return measured


def judge_backend(outputs: Sequence[Array], expectation: Expectation) -> Verdict:
    """A backend's pass must also be one that a wrong answer would not have got."""
    verdict = judge(outputs, expectation)
    if verdict.status == "pass":
        for at, expected in enumerate(expectation.outputs):
            if expected and expected.judged.any() and admits_zeros(expected):
                message = f"output {at} is within its bound, but so would all zeros be"
                return replace(verdict, status="skip", message=message)
    return verdict


def _as_applied(expected: Expected, comparison: Comparison) -> Expected:
    if comparison.exceeded_limit is None or expected.typical is None:
        return expected
    return replace(expected, allowed=expected.typical)


def _message(mismatch: Mismatch, comparison: Comparison) -> str:
    if comparison.bias:
        return f"output {mismatch.output}: {comparison.bias}, as if not rounded to nearest"
    if comparison.exceeded_limit is not None:
        return (
            f"output {mismatch.output}: its relative L2 error is {comparison.relative_error:.3g}, "
            f"allowed {comparison.exceeded_limit:.3g}"
        )
    worst = mismatch.worst
    return (
        f"output {mismatch.output}: {mismatch.wrong} of {mismatch.judged} wrong; "
        f"worst at {worst.index}: got {worst.got}, wanted {worst.wanted}, allowed {worst.allowed}"
    )
