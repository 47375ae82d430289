"""Guesses which failures are one bug. The guess orders reports; it never changes a verdict."""

import math
import re
from typing import NamedTuple

from opconform.model.result import Result
from opconform.reports.graphs import bare_message, suspect_of
from opconform.reports.wording import gist, shorten

# What varies between cases of one bug: lists of numbers, addresses, and numbers that are not
# part of a word such as float16.
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_PARTICULARS = re.compile(rf"0x[0-9a-fA-F]+|(?<!\w){_NUMBER}(?:(?:, ?|x){_NUMBER})*,?(?!\w)")
_FINGERPRINT_BLUR = 0.01
_KINDS = {
    "shape": "wrong output shape",
    "dtype": "wrong output dtype",
    "accepted": "accepts input that it must refuse",
    "overwrite": "changes its input",
}


class Cause(NamedTuple):
    backend: str
    status: str
    op: str  # or a graph's pattern or operators; "" where one cause can span those
    symptom: str


def cause_of(result: Result) -> Cause:
    """For a result whose status is one of `FAILING`."""
    if result.kind == "precision":
        dtype = result.dtypes[0] if result.dtypes else "a float"
        return Cause(result.backend, "fail", "", f"{dtype} is computed in less precision")
    message, suspect = bare_message(result), suspect_of(result)
    if result.kind == "overwrite" and not message.startswith("it changed its input"):
        # Using an output's memory again is the habit of a runtime, and not of one kernel.
        return Cause(result.backend, "fail", "", "changes an output of an earlier run")
    if result.status == "fail":
        symptom = _KINDS.get(result.kind or "") or _value_symptom(result)
        when = ", only among several runs" if result.blame == "rerun" else ""
        return Cause(result.backend, "fail", suspect, symptom + when)
    symptom = _PARTICULARS.sub("#", shorten(gist(message).replace(result.case, "#"), 400))
    # A signal or a time limit says nothing of where the bug is; an error's text does.
    op = "" if result.status == "error" and symptom else suspect
    return Cause(result.backend, result.status, op, symptom or result.status)


def answer_of(result: Result) -> str:
    """Equal for backends that gave the same wrong answer; "" where that can't be told."""
    mismatch = result.detail.mismatch if result.detail else None
    if mismatch is None:
        return result.message if result.kind in ("shape", "dtype") else ""
    worst = mismatch.worst
    try:
        slight = math.isclose(float(worst.got), float(worst.wanted), rel_tol=_FINGERPRINT_BLUR)
    except ValueError:  # strings and booleans
        slight = False
    # A fingerprint can't tell one slight error from another, or from the golden.
    particulars = f" {worst.index} {worst.got}" if slight else ""
    return f"{mismatch.output} {mismatch.fingerprint}{particulars}"


def _value_symptom(result: Result) -> str:
    mismatch = result.detail.mismatch if result.detail else None
    if mismatch is None:
        return "wrong values"
    got, wanted = mismatch.worst.got.lower(), mismatch.worst.wanted.lower()
    if wanted.lstrip("+-") in ("nan", "inf"):
        return "wrong where NaN or infinity is wanted"
    if got.lstrip("+-") in ("nan", "inf"):
        return "NaN or infinity where a number is wanted"
    if {got, wanted} <= {"0", "-0", "0.0", "-0.0"}:
        return "wrong sign of zero"
    return "wrong values"
