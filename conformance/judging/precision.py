"""Finds the narrower float format, if any, for which a wrong result would be right."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opconform.definitions import steering_inputs
from opconform.judging.expectation import Expectation, Unjudgeable, expect
from opconform.judging.verdict import Verdict, judge, judge_backend
from opconform.model.case import Case
from opconform.model.dtypes import Array, is_float
from opconform.reference import ReferenceRefusal, evaluate
from opconform.reference.formats import format_named, stored_as

_NARROWER = {
    "float64": ("float32", "float16", "bfloat16"),
    "float32": ("tf32", "float16", "bfloat16"),
}
# Beyond this share of the output's size, an error is not one of precision, whatever the bound.
_PRECISION_LOSS_LIMIT = 0.03


def diagnose_precision(
    verdict: Verdict, case: Case, outputs: Sequence[Array], expectation: Expectation
) -> Verdict:
    """Turns a `value` failure into `precision` if the outputs are right for a narrower float."""
    wide = next((dtype for dtype in _NARROWER if dtype in case.dtypes), None)
    if verdict.kind != "value" or wide is None or not _is_slightly_off(verdict, expectation):
        return verdict
    fitting = [each for each in _NARROWER[wide] if _fits(case, outputs, verdict, wide, each)]
    if not fitting:
        return verdict
    # The bounds of one format hold most results of the next, so they don't settle which it was.
    holding = [each for each in fitting if _holds(outputs, wide, each)]
    if holding and not _holds(
        [each.want for each in expectation.outputs if each], wide, holding[0]
    ):
        coarsest = max(format_named(each).eps for each in holding)
        name = " or ".join(sorted(each for each in holding if format_named(each).eps == coarsest))
    else:
        name = min(fitting, key=lambda each: _unlikeness(case, verdict, expectation, wide, each))
    message = f"{verdict.message} (within the bound for {name})"
    return replace(verdict, kind="precision", message=message)


def _is_slightly_off(verdict: Verdict, expectation: Expectation) -> bool:
    """Whether only floats are wrong, and by little beside their output's largest value."""
    wanted = filter(None, expectation.outputs)
    for comparison, expected in zip(verdict.comparisons, wanted, strict=True):
        if not comparison.wrong.any():
            continue
        if not is_float(expected.dtype):
            return False
        size = np.abs(expected.want.astype(np.float64))
        limit = _PRECISION_LOSS_LIMIT * size[np.isfinite(size)].max(initial=0)
        if not 0 < comparison.distance[comparison.wrong].max() <= limit:
            return False
    return True


def _fits(case: Case, outputs: Sequence[Array], verdict: Verdict, wide: str, narrow: str) -> bool:
    """An element that the format leaves unjudged, as beyond its range, is not explained by it."""
    try:
        narrower = expect(case, {wide: narrow})
    except Unjudgeable:
        return False
    pairs = zip(verdict.comparisons, filter(None, narrower.outputs), strict=True)
    if any((comparison.wrong & ~expected.judged).any() for comparison, expected in pairs):
        return False
    return judge_backend(outputs, narrower).status == "pass"


def _holds(tensors: Sequence[Array], wide: str, narrow: str) -> bool:
    with np.errstate(all="ignore"):
        return all(
            np.array_equal(stored_as(each, narrow), each, equal_nan=True)
            for each in tensors
            if each.dtype == wide
        )


def _unlikeness(
    case: Case, verdict: Verdict, expectation: Expectation, wide: str, narrow: str
) -> float:
    """How far the error is, on a log scale, from that of rounding the inputs to the format."""
    steering = steering_inputs(case)
    with np.errstate(all="ignore"):
        inputs = tuple(
            replace(each, data=stored_as(each.values, narrow))
            if each and each.dtype == wide and at not in steering
            else each
            for at, each in enumerate(case.inputs)
        )
    try:
        derived = evaluate(replace(case, inputs=inputs))[: len(expectation.outputs)]
    except ReferenceRefusal:
        return math.inf
    error = judge([each.want for each in derived if each], expectation).relative_error
    usual = max(error or 0.0, format_named(narrow).eps / 8)
    return abs(math.log((verdict.relative_error or usual) / usual))
