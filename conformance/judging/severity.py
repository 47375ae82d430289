"""Says what a failure takes to show: ordinary values, special ones, or a close look."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from opconform.definitions import steering_inputs
from opconform.judging.expectation import Expectation
from opconform.judging.verdict import Verdict
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import Array, is_float, to_numpy
from opconform.model.result import FAILING, Severity

# Runs a case on the same backend. The expectation is None where it was not judged.
Rerun = Callable[[Case], tuple[Verdict, Expectation | None]]

# An error that no narrower format explains is slight only within this share of its own element.
_SLIGHT_SHARE = 0.01


def severity_of(case: Case, verdict: Verdict, expectation: Expectation, rerun: Rerun) -> Severity:
    """A case with special inputs is run again without them, to see whether they are the cause."""
    severity = _by_values(verdict, expectation)
    if severity != "ordinary":
        return severity
    if plain := _made_ordinary(case):
        again, expected_again = rerun(plain)
        if again.status == "pass":
            return "special"
        if again.status in FAILING and expected_again:
            return "ordinary" if _by_values(again, expected_again) == "ordinary" else "special"
    results = [each.want for each in expectation.outputs if each]
    is_empty = any(not each.values.size for each in _data_inputs(case))
    return "special" if is_empty or not any(each.size for each in results) else "ordinary"


def _data_inputs(case: Case) -> list[Tensor]:
    """An empty list of axes, or an empty `roi`, is an ordinary way to leave one out."""
    steering = steering_inputs(case)
    return [each for at, each in enumerate(case.inputs) if each and at not in steering]


def _by_values(verdict: Verdict, expectation: Expectation) -> Severity:
    wanted = [each for each in expectation.outputs if each]
    if not verdict.comparisons:
        return "ordinary"
    if verdict.kind == "precision":
        return "slight"
    found: set[Severity] = set()
    for comparison, expected in zip(verdict.comparisons, wanted, strict=True):
        if comparison.bias or comparison.exceeded_limit is not None:
            found.add("slight")
        elif comparison.wrong.any() and is_float(expected.dtype):
            size = np.abs(expected.want.astype(np.float64))[comparison.wrong]
            apart = comparison.distance[comparison.wrong]
            is_special = ~np.isfinite(size) | (apart == 0)
            is_slight = ~is_special & (apart <= _SLIGHT_SHARE * size)
            if not (is_special | is_slight).all():
                return "ordinary"
            found.add("special" if is_special.any() else "slight")
        elif comparison.wrong.any():
            return "ordinary"
    return "special" if "special" in found else "slight"


def _is_special(values: Array) -> Array:
    with np.errstate(all="ignore"):
        wide = values.astype(np.float64)
    return np.asarray(~np.isfinite(wide) | ((wide == 0) & np.signbit(wide)))


def _ordinary(tensor: Tensor) -> Tensor:
    if 0 in tensor.dims and tensor.dtype != "string":
        shape = tuple(length or 2 for length in tensor.dims)
        values = (np.arange(np.prod(shape)) % 2).reshape(shape) + is_float(tensor.dtype)
        return replace(tensor, shape=shape, data=values.astype(to_numpy(tensor.dtype)))
    if is_float(tensor.dtype) and (special := _is_special(tensor.values)).any():
        values = tensor.values.copy()
        values[special] = 0.5
        return replace(tensor, data=values)
    return tensor


def _made_ordinary(case: Case) -> Case | None:
    """With numbers for NaN, infinity and -0, and no empty axis. None if it had none of those."""
    data = _data_inputs(case)
    inputs = tuple(_ordinary(each) if each and each in data else each for each in case.inputs)
    if all(new is old for new, old in zip(inputs, case.inputs, strict=True)):
        return None
    return replace(case, inputs=inputs).without_goldens()
