"""Tries cases on one runtime: lowers, runs and judges each, and looks into a failure."""

from dataclasses import replace
from functools import cached_property

from opconform.adapters import ONNX_LOWERING, Program
from opconform.adapters.limits import Failure
from opconform.backend import Backend
from opconform.judging.expectation import Expectation, Unjudgeable
from opconform.judging.precision import diagnose_precision
from opconform.judging.severity import severity_of
from opconform.judging.undefined import may_trap
from opconform.judging.verdict import Verdict, judge_backend
from opconform.model.case import Case
from opconform.model.result import FAILING, Severity
from opconform.running.blame import with_blame
from opconform.running.declarations import Declarations
from opconform.running.device_board import PassedCase
from opconform.running.excuses import excused
from opconform.running.prepared import Prepared, lowering_name
from opconform.running.settings import Settings
from opconform.running.supervisor import Attempt, Supervisor
from opconform.running.twins import find_twin
from opconform.running.worker import Answer

TWIN_DID_NOT_PASS = "refused, but did not pass its valid twin"
_PASSED_CASE_MOST_ELEMENTS = 100_000


class RunnerFault(Exception):
    """A bundled runner raised outside its calls of the runtime."""


class Trials:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend = backend
        self._strict = settings.strict
        self._declarations = Declarations(backend)
        self._is_narrowed = bool(backend.profile or backend.opset)
        self.supervisor = Supervisor(backend, settings)

    @cached_property
    def _form(self) -> str:
        return self.supervisor.worker().form if "form" in self._backend.adapter.options else ""

    @cached_property
    def lowering(self) -> str:
        return self._backend.lowering(self._form)

    def lowering_of(self, case: Case) -> str:
        return (
            lowering_name(self._backend, self._form, case) if self._is_narrowed else self.lowering
        )

    def program(self, prepared: Prepared) -> Program:
        """Raises Unjudgeable, which may be OutsideProfile."""
        self._declarations.check(prepared, is_onnx=self.lowering == ONNX_LOWERING)
        return prepared.program(self.lowering_of(prepared.case))

    def _expectation(self, prepared: Prepared) -> Expectation:
        return prepared.expectation(self._backend, self._strict)

    def attempt(self, prepared: Prepared) -> Attempt:
        """Raises Unjudgeable, and BackendError once the device is dead."""
        attempt = self._run(prepared)
        run = prepared.runs[attempt.run - 1]
        if attempt.failed and not attempt.after_earlier_work:
            verdict = self._within_limits(run, attempt)
            attempt = replace(attempt, verdict=verdict, is_excused=verdict.status not in FAILING)
        if prepared.case.expect_error and attempt.verdict.status == "pass":
            return self._with_twin(prepared, attempt)
        if attempt.verdict.kind == "value" and not self._backend.narrowing:
            outputs, expectation = attempt.answer.outputs, self._expectation(run)
            verdict = diagnose_precision(attempt.verdict, run.case, outputs, expectation)
            attempt = replace(attempt, verdict=verdict)
        if attempt.failed and not attempt.after_earlier_work:
            attempt = with_blame(attempt, prepared, self.attempt, bool(self._backend.profile))
        if attempt.failed:
            attempt = replace(attempt, severity=self._severity(run, attempt))
        if prepared.case.then and attempt.verdict.status != "pass":
            message = f"run {attempt.run} of {len(prepared.runs)}: {attempt.verdict.message}"
            attempt = replace(attempt, verdict=replace(attempt.verdict, message=message))
        return attempt

    def answer_to(self, program: Program, title: str) -> Answer:
        """Whatever outputs it gives are for the caller to judge."""

        def assess(_: int, answer: Answer) -> Verdict:
            _raise_own_fault(answer)
            return Verdict(answer.status or "pass", answer.message)

        return self.supervisor.run(title, [program], assess).answer

    def _run(self, prepared: Prepared) -> Attempt:
        case, program = prepared.case, self.program(prepared)
        programs = prepared.programs(self.lowering_of(case))
        if case.then and not self.supervisor.worker().can_keep:
            raise Unjudgeable("the runner can't keep a program loaded for further runs")
        if case.expect_error:
            attempt = self.supervisor.run(case.id, programs, lambda _, a: _assess_refusal(a))
        else:
            wanted = list(map(self._expectation, prepared.runs))
            attempt = self.supervisor.run(
                case.id, programs, lambda at, answer: _assess(case, wanted[at], answer)
            )
            size = sum(values.size for _, values in program.inputs)
            if attempt.verdict.status == "pass" and 0 < size <= _PASSED_CASE_MOST_ELEMENTS:
                self.supervisor.board.add_passed_case(PassedCase(case.op, program, wanted[0]))
        route = attempt.answer.route or program.route
        if program.route == "composed" and (route == "unknown" or case.graph):
            route = "composed"
        note = "; ".join(filter(None, (program.note, attempt.answer.note)))
        return replace(attempt, answer=replace(attempt.answer, route=route, note=note))

    def _within_limits(self, prepared: Prepared, attempt: Attempt) -> Verdict:
        case, verdict, answer = prepared.case, attempt.verdict, attempt.answer
        program = self.program(prepared)
        wanted = () if case.expect_error else self._expectation(prepared).outputs
        failure = Failure(
            case=case,
            status=verdict.status,
            kind=verdict.kind,
            message=verdict.message,
            stderr=answer.stderr,
            meta=program.meta,
            options=self._backend.options,
            device=answer.device,
            wanted=[each.want for each in wanted if each],
            got=answer.outputs if verdict.comparisons else (),
            wrong=[each.wrong for each in verdict.comparisons],
        )
        limits, version = self.supervisor.limits, self.supervisor.version
        opset = program.opset if program.form == "onnx" else None
        return excused(verdict, failure, opset, limits, version, self._run_within)

    def _run_within(self, case: Case, opset: int) -> Verdict:
        prepared = Prepared(case)
        try:
            if (self.program(prepared).opset or 0) > opset:
                raise Unjudgeable("its wrapping needs a later opset")
            return self._run(prepared).verdict
        except Unjudgeable as reason:
            return Verdict("skip", str(reason))

    def _severity(self, prepared: Prepared, attempt: Attempt) -> Severity:
        if prepared.case.expect_error:
            return "invalid"

        def rerun(case: Case) -> tuple[Verdict, Expectation | None]:
            is_of_state = attempt.after_earlier_work or attempt.blame == "rerun"
            if is_of_state or attempt.verdict.status == "timeout":
                return attempt.verdict, None
            variant = Prepared(case)
            try:
                return self._run(variant).verdict, self._expectation(variant)
            except Unjudgeable as reason:
                return Verdict("skip", str(reason)), None

        return severity_of(prepared.case, attempt.verdict, self._expectation(prepared), rerun)

    def _takes(self, case: Case) -> bool:
        try:
            self.program(Prepared(case))
        except Unjudgeable:
            return False
        return True

    def _with_twin(self, prepared: Prepared, refusal: Attempt) -> Attempt:
        """A runtime that refuses everything, or gets the operator wrong, has not earned a pass."""
        valid = prepared.twin
        if valid and self._is_narrowed and not self._takes(valid.case):
            other = find_twin(prepared.case, self._takes)
            valid = Prepared(other) if other else None
        if valid is None:
            cause = "refused, but there is no valid twin to show that it knew why"
            return replace(refusal, verdict=Verdict("skip", cause))
        twin = self.attempt(valid)
        if twin.verdict.status == "pass":
            return refusal
        about = f"{TWIN_DID_NOT_PASS} {valid.case.id}: {twin.verdict.message}"
        verdict = Verdict(twin.verdict.status, about, twin.verdict.kind)
        return replace(
            twin, verdict=verdict, answer=replace(refusal.answer, stderr=twin.answer.stderr)
        )


def _raise_own_fault(answer: Answer) -> None:
    if answer.origin == "opconform":
        raise RunnerFault(f"{answer.message}\n{answer.stderr}")


def _assess(case: Case, expectation: Expectation, answer: Answer) -> Verdict:
    _raise_own_fault(answer)
    if answer.status is None:
        verdict = judge_backend(answer.outputs, expectation)
        if answer.overwrote and verdict.status != "fail":
            return Verdict("fail", f"it changed {answer.overwrote}", "overwrite")
        if answer.no_kernel and verdict.status != "fail":
            return Verdict("skip", answer.no_kernel)
        return verdict
    if answer.status in ("error", "crash") and may_trap(case, expectation.outputs):
        cause = f"part of this integer {case.op} is undefined, so the runtime may give up"
        return Verdict("skip", f"{cause}: {answer.message}")
    return Verdict(answer.status, answer.message)


def _assess_refusal(answer: Answer) -> Verdict:
    _raise_own_fault(answer)
    if answer.no_kernel:
        return Verdict("skip", answer.no_kernel)
    if answer.status is None:
        return Verdict("fail", "took input that must be refused", "accepted")
    if answer.status != "error" or answer.died:
        return Verdict(answer.status, answer.message)
    if answer.origin == "outputs":
        return Verdict("fail", f"took input that must be refused; {answer.message}", "accepted")
    if answer.origin != "runtime":
        return Verdict("error", f"the runner raised, which is no refusal: {answer.message}")
    return Verdict("pass", f"refused: {answer.message}")
