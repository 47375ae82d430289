"""Gives one case its result on each backend."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from opconform.backend import REFERENCE, Backend
from opconform.judging.expectation import Expectation, Unjudgeable
from opconform.judging.golden import has_goldens, reference_refusal
from opconform.judging.mismatch import detail_of
from opconform.judging.undefined import may_trap
from opconform.judging.verdict import Verdict, diagnose_precision, judge
from opconform.model.case import Case
from opconform.model.result import FAILING, BackendInfo, Result
from opconform.reference import Invalid, NoReference
from opconform.running.device_board import Witness
from opconform.running.prepared import Prepared, lowering_name
from opconform.running.prepared_cache import PreparedCache
from opconform.running.settings import Settings
from opconform.running.supervisor import Attempt, Supervisor
from opconform.running.worker import Answer

_WITNESS_MOST_ELEMENTS = 100_000


class Examiner:
    """Holds one worker for each backend. They all start at once, and `close` ends them."""

    def __init__(self, backends: Sequence[Backend], settings: Settings) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="opconform-", dir=settings.shared_folder)
        self._settings = replace(
            settings, shared_folder=settings.shared_folder or self._folder.name
        )
        self.backends = {backend.label: backend for backend in backends}
        runtimes = [backend for backend in backends if backend.name != REFERENCE]
        self._lowerings: dict[str, str] = {}
        self.cache = PreparedCache()
        self._supervisors: dict[str, Supervisor] = {}
        try:
            for backend in runtimes:
                self._supervisors[backend.label] = Supervisor(backend, self._settings)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for supervisor in self._supervisors.values():
            supervisor.close()
        self._folder.cleanup()
        self.cache.save()

    def describe(self) -> list[BackendInfo]:
        """Waits until every backend has started. Raises BackendError if one can't."""
        described = []
        for label, backend in self.backends.items():
            worker = self._supervisors[label].worker() if label in self._supervisors else None
            described.append(
                BackendInfo(
                    label=label,
                    name=backend.name,
                    version=worker.version if worker else version("opconform"),
                    options=dict(backend.given),
                    device=worker.device if worker else "",
                    spec=backend.text,
                    form=worker.form if worker else "",
                )
            )
        return described

    def cause_of_death(self, label: str) -> str | None:
        supervisor = self._supervisors.get(label)
        return supervisor.board.cause_of_death() if supervisor else None

    def examine(self, prepared: Prepared, label: str, suite: str = "") -> Result:
        """Raises BackendError once the backend's device is dead."""
        case, backend = prepared.case, self.backends[label]
        started, opset = time.perf_counter(), case.opset
        try:
            if case.skip and not self._settings.run_skipped:
                raise Unjudgeable(case.skip)
            if backend.name == REFERENCE:
                attempts = [Attempt(_on_reference(prepared, backend), Answer(None, route="native"))]
            else:
                opset = prepared.program(self._lowering(backend)).opset or opset
                attempts = [self._attempt(prepared, backend) for _ in range(self._settings.repeat)]
        except Unjudgeable as reason:
            attempts = [Attempt(Verdict("skip", str(reason)), Answer("skip"))]
        worst = next((each for each in attempts if each.failed), attempts[0])
        verdict, answer = worst.verdict, worst.answer
        has_failed = verdict.status in FAILING
        return Result(
            case=case.id,
            op=case.op,
            opset=opset,
            digest=prepared.digest,
            backend=label,
            status=verdict.status,
            kind=verdict.kind,
            route=answer.route if answer.route and answer.status is None else "unknown",
            message=verdict.message,
            suite=suite,
            dtypes=case.dtypes,
            tags=case.tags,
            ulp=verdict.ulp,
            seconds=round(time.perf_counter() - started, 5),
            device=answer.device,
            incident=next((each.incident for each in attempts if each.incident), ""),
            flaky=len({(each.verdict.status, each.verdict.kind) for each in attempts}) > 1,
            detail=detail_of(case, verdict.mismatch, answer.stderr) if has_failed else None,
        )

    def _lowering(self, backend: Backend) -> str:
        label = backend.label
        if label not in self._lowerings:
            chooses = "form" in backend.adapter.options
            form = self._supervisors[label].worker().form if chooses else ""
            self._lowerings[label] = lowering_name(backend, form)
        return self._lowerings[label]

    def _attempt(self, prepared: Prepared, backend: Backend) -> Attempt:
        case, supervisor = prepared.case, self._supervisors[backend.label]
        program = prepared.program(self._lowering(backend))
        if case.expect_error:
            attempt = supervisor.run(case.id, program, _assess_refusal)
            if attempt.verdict.status == "pass":
                attempt = replace(attempt, verdict=self._with_twin(prepared, backend, attempt))
        else:
            expectation = prepared.expectation(backend)
            attempt = supervisor.run(case.id, program, partial(_assess, case, expectation))
            if attempt.verdict.kind == "value" and not backend.narrowing:
                outputs = attempt.answer.outputs
                verdict = diagnose_precision(attempt.verdict, case, outputs, expectation)
                attempt = replace(attempt, verdict=verdict)
            size = sum(values.size for _, values in program.inputs)
            if attempt.verdict.status == "pass" and 0 < size <= _WITNESS_MOST_ELEMENTS:
                supervisor.board.add_witness(Witness(case.op, program, expectation))
        route = attempt.answer.route or program.route
        if program.route == "composed" and route == "unknown":
            route = "composed"
        return replace(attempt, answer=replace(attempt.answer, route=route))

    def _with_twin(self, prepared: Prepared, backend: Backend, refusal: Attempt) -> Verdict:
        """A runtime that refuses everything has not earned a pass."""
        if prepared.twin is None:
            return Verdict("skip", "refused, but there is no valid twin to show that it knew why")
        twin = self._attempt(prepared.twin, backend)
        if twin.answer.status is None:
            return refusal.verdict
        about = f"refused, but did not run its valid twin {prepared.twin.case.id} either"
        return Verdict(twin.answer.status, f"{about}: {twin.answer.message}")


def _assess(case: Case, expectation: Expectation, answer: Answer) -> Verdict:
    if answer.status is None:
        return judge(answer.outputs, expectation)
    if answer.status in ("error", "crash") and may_trap(case, expectation.outputs):
        cause = f"part of this integer {case.op} is undefined, so the runtime may give up"
        return Verdict("skip", f"{cause}: {answer.message}")
    return Verdict(answer.status, answer.message)


def _assess_refusal(answer: Answer) -> Verdict:
    if answer.status is None:
        return Verdict("fail", "took input that must be refused", "accepted")
    if answer.status == "error" and not answer.died:
        return Verdict("pass", f"refused: {answer.message}")
    return Verdict(answer.status, answer.message)


def _on_reference(prepared: Prepared, backend: Backend) -> Verdict:
    case = prepared.case
    if case.golden_from_reference or not (case.expect_error or has_goldens(case)):
        return Verdict("skip", "the golden is the reference's own")
    if case.expect_error:
        return reference_refusal(case)
    try:
        expectation = prepared.expectation(backend)
    except Unjudgeable as reason:
        if isinstance(reason.__cause__, Invalid):
            return Verdict("error", str(reason))
        if isinstance(reason.__cause__, NoReference):
            return Verdict("unsupported", str(reason.__cause__))
        raise
    if expectation.derived is None:
        return Verdict("unsupported", f"the reference lacks {case.op}, or this form of it")
    return judge([each.want for each in expectation.derived if each], expectation)
