"""Works out from several operators' results whether a fault is the adapter's, and its mend.

One kernel can be wrong in any way. The same slip in every operator is in the path that they share.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Case
from opconform.model.dtypes import Array, is_float, is_integer, name_of, to_numpy
from opconform.model.result import UNJUDGED
from opconform.running.prepared import Prepared
from opconform.running.supervisor import Attempt
from opconform.running.worker import Answer

Grade: TypeAlias = Literal["right", "untried", "adapter", "runtime", "unclear"]


@dataclass(frozen=True)
class Symptom:
    hint: str
    # always: only an adapter shows it. if_shared: it is the adapter's if every operator shows it.
    # maybe: a runtime shows it too, in one operator or in all.
    is_adapters: Literal["always", "if_shared", "maybe"]


OWN_CODE = Symptom(
    "The adapter's own code raised, or broke the protocol; mend that line.", "always"
)
WIDENED = Symptom(
    "Fetch the output's own bits, as .numpy() and the like may widen them; "
    "if the runtime lacks this dtype, raise Unsupported.",
    "if_shared",
)
RELABELLED = Symptom(
    "The bits are right, and their dtype is not; view them as the dtype that the runtime gave.",
    "if_shared",
)
CONVERTED = Symptom(
    "Feed and fetch without converting; if the runtime lacks this dtype, raise Unsupported.",
    "if_shared",
)
BYTE_ORDER = Symptom(
    "The bytes of each element are reversed; send them little-endian.", "if_shared"
)
LOST_RANK = Symptom(
    "A scalar gained an axis, as np.ascontiguousarray and np.atleast_1d do; keep its shape ().",
    "if_shared",
)
SHAPE = Symptom("Give each output the shape that the runtime gave it.", "if_shared")
OUTPUT_ORDER = Symptom("Return every output, in the order of request.outputs.", "if_shared")
INPUT_ORDER = Symptom("Feed the inputs by name, or in the order in which they come.", "if_shared")
STALE = Symptom("Feed the inputs that each run is given, and not request.inputs.", "if_shared")
NO_TENSORS = Symptom("Return a Reply of Tensors, one for each of request.outputs.", "if_shared")
HIDDEN_REFUSAL = Symptom(
    "Raise Unsupported only for the runtime's own signal, or its errors will be hidden.",
    "if_shared",
)
UNDECLINED = Symptom(
    "Raise Unsupported where the runtime says that it lacks an operator, or give its words in "
    "unsupported=.",
    "always",
)
INVENTED = Symptom("No runtime has this operator, so the adapter must not answer for it.", "always")
REORDERED = Symptom(
    "The values are right, and their order is not; see to strides, layout and the inputs' order.",
    "maybe",
)
NARROWED = Symptom(
    "The values passed through a narrower dtype; look for a cast, or declare precision=.", "maybe"
)
VALUES = Symptom("Run the case in the runtime's own API to see which is wrong.", "maybe")
OVERWRITTEN = Symptom("If the runtime may reuse that memory, copy it in the runner.", "maybe")
RAISED = Symptom("If these words mean that the runtime lacks it, raise Unsupported.", "maybe")
DIED = Symptom("Catch the runtime's errors and answer with them; see what it printed.", "maybe")
ACCEPTED = Symptom("See that the runner passes the runtime's errors on.", "maybe")
SPOILT = Symptom("Drop the failed program's state, and read each request whole.", "maybe")
_ONE_KERNEL = "Other operators get this right, so the plumbing is not the cause."
_ONE_RULE = "Other operators get this right, so look at how this one is called, or at its kernel."


@dataclass(frozen=True)
class Outcome:
    op: str
    message: str = ""
    symptom: Symptom | None = None
    is_judged: bool = True

    @property
    def is_right(self) -> bool:
        return self.is_judged and self.symptom is None


@dataclass(frozen=True)
class Finding:
    topic: str
    grade: Grade
    evidence: str = ""
    hint: str = ""


def _are_equal(first: Array, second: Array) -> bool:
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    is_text = first.dtype == object
    return first.tolist() == second.tolist() if is_text else first.tobytes() == second.tobytes()


def _all_equal(first: Sequence[Array], second: Sequence[Array]) -> bool:
    return len(first) == len(second) and all(map(_are_equal, first, second))


def _wanted(case: Case) -> list[Array]:
    return [output.want for output in Prepared(case).expectation().outputs if output]


def _with_inputs_misfed(case: Case) -> Iterator[list[Array]]:
    """What it gives if they go backwards, by name, or with the last two swapped."""
    positions = range(len(case.inputs))
    for order in (
        positions[::-1],
        sorted(positions, key=str),
        [*positions[:-2], *positions[:-3:-1]],
    ):
        misfed = replace(case, inputs=tuple(case.inputs[at] for at in order)).without_goldens()
        if [x and x.dtype for x in misfed.inputs] == [x and x.dtype for x in case.inputs]:
            try:
                yield _wanted(misfed)
            except Unjudgeable:
                continue


def _narrowings(want: Array) -> Iterator[Array]:
    dtype = name_of(want.dtype)
    floats = ("float64", "float32", "float16", "bfloat16")
    for narrow in floats if is_float(dtype) else ("int32", *floats) if is_integer(dtype) else ():
        with np.errstate(all="ignore"):
            yield want.astype(to_numpy(narrow)).astype(want.dtype)


def _of_one_output(got: Array, want: Array) -> Symptom:
    if got.dtype != want.dtype:
        if got.dtype != object and got.tobytes() == want.tobytes() and want.size:
            return RELABELLED
        return WIDENED if got.itemsize > want.itemsize else CONVERTED
    if got.shape != want.shape:
        return LOST_RANK if not want.shape else SHAPE
    if sorted(map(repr, got.flat)) == sorted(map(repr, want.flat)):
        return REORDERED
    if got.dtype != object and got.byteswap().tobytes() == want.tobytes():
        return BYTE_ORDER
    return NARROWED if any(_are_equal(got, each) for each in _narrowings(want)) else VALUES


def _of_wrong_outputs(case: Case, attempt: Attempt) -> Symptom:
    runs, got = case.runs(), attempt.answer.outputs
    run = runs[attempt.run - 1]
    wanted = _wanted(run)
    if attempt.run > 1 and _all_equal(got, _wanted(runs[0])):
        return STALE
    is_complete = all(any(_are_equal(output, want) for output in got) for want in wanted)
    if len(got) != len(wanted) or is_complete:
        return OUTPUT_ORDER
    if any(_all_equal(got, misfed) for misfed in _with_inputs_misfed(run)):
        return INPUT_ORDER
    pairs = zip(got, wanted, strict=True)
    return _of_one_output(*next(pair for pair in pairs if not _are_equal(*pair)))


def is_own_slip(answer: Answer) -> bool:
    return answer.origin in ("runner", "opconform") or "broke the protocol" in answer.message


def outcome_of(case: Case, attempt: Attempt) -> Outcome:
    verdict, answer = attempt.verdict, attempt.answer
    op = "a graph" if case.graph else case.op
    if not attempt.failed:
        return Outcome(op, verdict.message, is_judged=verdict.status not in UNJUDGED)
    if is_own_slip(answer):
        symptom = OWN_CODE
    elif answer.died:
        symptom = DIED
    elif verdict.kind == "accepted":
        symptom = ACCEPTED
    elif answer.status:
        symptom = NO_TENSORS if answer.origin == "outputs" else RAISED
    elif verdict.kind == "overwrite":
        symptom = OVERWRITTEN
    else:
        symptom = _of_wrong_outputs(case, attempt)
    return Outcome(op, verdict.message, symptom)


def findings_of(topic: str, outcomes: Sequence[Outcome], maps_operators: bool) -> Iterator[Finding]:
    """With `maps_operators`, the adapter has code of its own for each operator."""
    judged = [outcome for outcome in outcomes if outcome.is_judged]
    symptoms = dict.fromkeys(outcome.symptom for outcome in judged if outcome.symptom)
    if not judged:
        cause = "The backend declined or skipped these." if outcomes else "No case fits these."
        yield Finding(topic, "untried", hint=cause)
    elif not symptoms:
        yield Finding(topic, "right")
    right = {outcome.op for outcome in judged if outcome.is_right}
    for symptom in symptoms:
        showing = [outcome for outcome in judged if outcome.symptom is symptom]
        ops = list(dict.fromkeys(outcome.op for outcome in showing))
        evidence = f"{', '.join(ops)}: {showing[0].message}"
        is_shared = len(ops) > 1 and not right
        if symptom.is_adapters == "always" or (symptom.is_adapters == "if_shared" and is_shared):
            yield Finding(topic, "adapter", evidence, symptom.hint)
        elif not right or symptom in (
            RAISED,
            SPOILT,
            REORDERED,
            INPUT_ORDER,
            OUTPUT_ORDER,
            NO_TENSORS,
        ):
            yield Finding(topic, "unclear", evidence, symptom.hint)
        elif maps_operators:
            yield Finding(topic, "unclear", evidence, _ONE_RULE)
        else:
            yield Finding(topic, "runtime", evidence, _ONE_KERNEL)
