"""Gives a part its verdict. Only the judge of any case, or the worst rounding, can condemn one."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from opconform.judging.expectation import Unjudgeable
from opconform.model.case import GRAPH, Case, Tolerance
from opconform.model.dtypes import is_float
from opconform.model.result import FAILING, Detail, Result, Role, Status
from opconform.running.excuses import WHAT_HAPPENED
from opconform.running.prepared import Prepared
from opconform.whole_models.culprit_files import CulpritFiles
from opconform.whole_models.network import Step, read_from_outside
from opconform.whole_models.parts import Part
from opconform.whole_models.rounding import NO_GAP, WorstRounding
from opconform.whole_models.subject import Outcome, Subject
from opconform.whole_models.trace import Trace

BREAKS_DEFINITION = "breaks ONNX's definition"
TRIES = 8  # before a part that stopped the runtime once is taken to run
_WORST_REPLAYS = 8
# A rewrite that a runtime documents for quantised graphs stays below this.
_MOST_FROM_REQUANTISING = 0.05


@dataclass(frozen=True)
class Finding:
    """A role of None says that nothing is the matter with the part."""

    part: Part
    result: Result
    role: Role | None = None
    file: str = ""
    differs: bool = False  # by more than usual rounding, though it is not to blame

    @property
    def steps(self) -> Sequence[Step]:
        """A part with open dimensions holds all that leads up to the node that it is about."""
        return self.part.steps[-1:] if self.part.is_symbolic else self.part.steps


class Judge:
    def __init__(self, subject: Subject, trace: Trace, files: CulpritFiles) -> None:
        self._subject, self._trace, self._files = subject, trace, files
        self._lacks_written: set[tuple[str, ...]] = set()

    def plain(
        self, part: Part, case_id: str, outcome: Outcome, status: Status, message: str = ""
    ) -> Finding:
        """From running the part as it stands in the model."""
        stored = self._trace.values.stored
        names = (*read_from_outside(part.steps), *part.outputs)
        is_finite = outcome.errors and math.isfinite(outcome.error)
        result = Result(
            case=case_id,
            op=part.steps[0].op if len(part.steps) == 1 else GRAPH,
            opset=part.steps[0].opset,
            digest="",
            backend=self._subject.backend.label,
            status=status,
            kind=outcome.kind if status == "fail" else None,
            route="unknown",
            message=message or outcome.message,
            dtypes=tuple(dict.fromkeys(stored[name].dtype for name in names if name in stored)),
            relative_error=float(f"{outcome.error:.3g}") if is_finite else None,
            severity="ordinary" if status in FAILING else None,
            note=outcome.note,
            device=outcome.device,
            detail=Detail(stderr=outcome.stderr) if status in FAILING else None,
            ops=tuple(dict.fromkeys(step.op for step in part.steps)),
        )
        return Finding(part, result)

    def of_stopping(self, part: Part, case_id: str, outcome: Outcome) -> Finding:
        """The part raised, crashed, hung or was refused."""
        assert outcome.status
        trace = self._trace
        borrowed = [
            (step, trace.borrowed[step.at]) for step in part.steps if step.at in trace.borrowed
        ]
        for step, why in borrowed:
            if not why.donor and not trace.guessed.isdisjoint(step.reads):
                if outcome.status != "unsupported":
                    message = "it raised on stand-ins for its inputs, which may be misshapen"
                    return self.plain(part, case_id, outcome, "skip", message)
            elif why.kind == "invalid" and outcome.status == "error":
                message = (
                    f"{step.title} {BREAKS_DEFINITION}, so a runtime may refuse it: "
                    f"{why.cause}; {WHAT_HAPPENED}{outcome.message}"
                )
                return self._as_model(self.plain(part, case_id, outcome, "unsupported", message))
        # A case declares its outputs, and a runtime would rightly refuse a wrong guess at those.
        fits_a_case = not part.is_symbolic and trace.guessed.isdisjoint(part.outputs)
        cases = self._subject.cases_of(part, case_id) if fits_a_case else []
        for prepared in list(map(Prepared, cases)) * TRIES:
            result = self._subject.result_of(prepared)
            if result.own_fault or (result.status != "fail" and _role_of(result)):
                return self._as_spec(part, prepared.case, result)
        return self._as_model(self.plain(part, case_id, outcome, outcome.status))

    def of_differing(self, part: Part, case_id: str, outcome: Outcome) -> Finding:
        """Its outputs are further off than usual rounding explains."""
        cases, is_passed = self._subject.cases_of(part, case_id), False
        for case in [] if part.is_symbolic else cases:
            if _has_bounds(prepared := Prepared(case), self._subject):
                result = self._subject.result_of(prepared)
                if result.own_fault or result.status == "fail" or WHAT_HAPPENED in result.message:
                    return self._as_spec(part, case, result)
                is_passed = result.status == "pass" and not result.unjudged
        differs = outcome.message or f"it differs by {outcome.error:.2g}"
        if not (is_passed and self._may_flip(part)):
            worst = WorstRounding(self._trace, part, self._subject.backend.narrowing)
            if worst.excess_within(outcome.errors, _WORST_REPLAYS) > 1:
                return self._condemned(part, cases[-1], outcome, worst)
            is_passed |= all(worst.gaps.get(name, NO_GAP).l2 < 1 for name in part.outputs)
        cause = "within its bounds" if is_passed else "where rounding decides, or ONNX is silent"
        status: Status = "pass" if is_passed else "skip"
        return replace(
            self.plain(part, case_id, outcome, status, f"{differs}, {cause}"), differs=True
        )

    def _may_flip(self, part: Part) -> bool:
        """Whether it rounds to integers, where the judge of graphs probes and replays only try."""
        stored = self._trace.values.stored
        made = (name for step in part.steps if step.definition.jumps for name in step.gives)
        return any(not is_float(stored[name].dtype) for name in made)

    def _condemned(self, part: Part, case: Case, outcome: Outcome, worst: WorstRounding) -> Finding:
        """Where a graph's own bounds are blind or too costly, its spec states a tolerance."""
        is_quantised = any(step.definition.dequantises for step in part.steps)
        has_excuses = self._subject.backend.adapter.limits.graph_excuses
        if is_quantised and has_excuses and outcome.error < _MOST_FROM_REQUANTISING:
            message = (
                f"it differs by {outcome.error:.2g}, and is too large to tell whether that is from "
                "a rewrite for which the runtime gives up accuracy on purpose"
            )
            return replace(self.plain(part, case.id, outcome, "skip", message), role="excused")
        outputs = []
        for name, tensor in zip(part.outputs, filter(None, case.outputs), strict=True):
            sizes = np.abs(tensor.values.astype(np.float64)) if tensor.dtype != "string" else 0
            peak = float(np.max(sizes, initial=0, where=np.isfinite(sizes)))
            atol = min(worst.margin * worst.gaps.get(name, NO_GAP).peak, 1.0) * peak
            tolerance = Tolerance(atol=atol) if atol else None
            outputs.append(replace(tensor, tolerance=tolerance))
        case = replace(case, outputs=tuple(outputs))
        if not part.is_symbolic:
            result = self._subject.result_of(Prepared(case))
            if result.own_fault or result.status == "fail" or WHAT_HAPPENED in result.message:
                return self._as_spec(part, case, result)
        message = outcome.message or (
            f"its relative L2 error is {outcome.error:.3g}, which is "
            f"{worst.excess(outcome.errors):.3g} times what its nodes' bounds allow"
        )
        return self._as_model(self.plain(part, case.id, outcome, "fail", message))

    def _is_worth_a_file(self, result: Result) -> bool:
        """A model may hold hundreds of one operator that the runtime lacks."""
        if result.status in FAILING:
            return True
        is_new = result.ops not in self._lacks_written
        self._lacks_written.add(result.ops)
        return is_new and not result.own_fault

    def _as_spec(self, part: Part, case: Case, result: Result) -> Finding:
        case_id, file = (
            self._files.keep_spec(case) if self._is_worth_a_file(result) else (case.id, "")
        )
        return Finding(part, structs.replace(result, case=case_id), _role_of(result), file)

    def _as_model(self, finding: Finding) -> Finding:
        result, file = finding.result, ""
        if self._is_worth_a_file(result):
            program = self._subject.onnx_program(finding.part)
            case_id, file = self._files.keep_model(result.case, program)
            result = structs.replace(result, case=case_id)
        return Finding(finding.part, result, _role_of(result), file)


def _has_bounds(prepared: Prepared, subject: Subject) -> bool:
    """A graph that is too large for the reference would be held to a tolerance of no meaning."""
    with suppress(Unjudgeable):
        return prepared.expectation(subject.backend).derived is not None
    return False


def _role_of(result: Result) -> Role | None:
    if result.status in FAILING:
        return "wrong" if result.status == "fail" else "stops"
    if result.status == "unsupported":
        return "lacking"
    return "excused" if WHAT_HAPPENED in result.message else None
