"""Judges the outputs that a backend gave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from opconform.judging.compare import compare
from opconform.judging.expectation import Expectation, Unjudgeable, expect
from opconform.judging.mismatch import describe
from opconform.model.case import Case
from opconform.model.dtypes import Array, is_float, name_of
from opconform.model.result import Kind, Mismatch, Status

_NARROWER = {"float64": ("float32", "float16"), "float32": ("float16", "bfloat16")}
# Beyond this share of the output's size, an error is not one of precision, whatever the bound.
_PRECISION_LOSS_LIMIT = 0.03


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str = ""
    kind: Kind | None = None
    ulp: float | None = None
    mismatch: Mismatch | None = None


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
    ulp = max((each.ulp for each in comparisons if each.ulp is not None), default=None)
    for (at, got, expected), comparison in zip(pairs, comparisons, strict=True):
        if comparison.wrong.any():
            mismatch = describe(at, got, expected, comparison)
            return Verdict("fail", _message(mismatch, comparison.bias), "value", ulp, mismatch)
    if any(got.size for got in outputs) and not any(each.judged.any() for _, each in wanted):
        return Verdict("skip", "every element of the result is undefined")
    return Verdict("pass", ulp=ulp)


def _message(mismatch: Mismatch, bias: str) -> str:
    if bias:
        return f"output {mismatch.output}: {bias}, as if not rounded to nearest"
    worst = mismatch.worst
    return (
        f"output {mismatch.output}: {mismatch.wrong} of {mismatch.judged} wrong; "
        f"worst at {worst.index}: got {worst.got}, wanted {worst.wanted}, allowed {worst.allowed}"
    )


def diagnose_precision(
    verdict: Verdict, case: Case, outputs: Sequence[Array], expectation: Expectation
) -> Verdict:
    """Turns a `value` failure into `precision` if the outputs are right for a narrower float."""
    widest = next((dtype for dtype in _NARROWER if dtype in case.dtypes), None)
    if verdict.kind != "value" or widest is None or not _is_slightly_off(outputs, expectation):
        return verdict
    for precision in _NARROWER[widest]:
        try:
            narrower = expect(case, {widest: precision})
        except Unjudgeable:
            break
        if judge(outputs, narrower).status == "pass":
            message = f"{verdict.message} (within the bound for {precision})"
            return replace(verdict, kind="precision", message=message)
    return verdict


def _is_slightly_off(outputs: Sequence[Array], expectation: Expectation) -> bool:
    for got, expected in zip(outputs, filter(None, expectation.outputs), strict=True):
        comparison = compare(got, expected)
        if not comparison.wrong.any():
            continue
        if not is_float(expected.dtype):
            return False
        size = np.abs(expected.want.astype(np.float64))
        limit = _PRECISION_LOSS_LIMIT * size[np.isfinite(size)].max(initial=0)
        if not 0 < comparison.distance[comparison.wrong].max() <= limit:
            return False
    return True
