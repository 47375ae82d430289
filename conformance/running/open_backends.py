"""Gives one case its result on each backend."""

import tempfile
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

from opconform.adapters import Program
from opconform.backend import REFERENCE, Backend
from opconform.definitions.loading import has_users_operators, load_operators
from opconform.definitions.registry import shown_name
from opconform.judging.expectation import Unjudgeable
from opconform.judging.golden import has_goldens, lack_in_reference, reference_refusal
from opconform.judging.mismatch import detail_of
from opconform.judging.severity import severity_of
from opconform.judging.verdict import Verdict, judge_backend
from opconform.model.case import GRAPH, Case
from opconform.model.errors import UsageError
from opconform.model.result import FAILING, BackendInfo, Detail, Result
from opconform.reference import Invalid, NoReference
from opconform.running.declarations import Declarations, OutsideProfile
from opconform.running.prepared import Prepared
from opconform.running.prepared_cache import PreparedCache
from opconform.running.settings import Settings
from opconform.running.supervisor import Attempt
from opconform.running.trial import Trials
from opconform.running.worker import Answer

_TRACE_LIMIT = 4000


class OpenBackends:
    """Holds one worker for each backend. They all start at once, and `close` ends them."""

    def __init__(self, backends: Sequence[Backend], settings: Settings) -> None:
        for file in settings.operator_files:
            load_operators(file.path)
        self._folder = tempfile.TemporaryDirectory(prefix="opconform-", dir=settings.shared_folder)
        self._settings = replace(
            settings, shared_folder=settings.shared_folder or self._folder.name
        )
        self.backends = {backend.label: backend for backend in backends}
        runtimes = [backend for backend in backends if backend.name != REFERENCE]
        self.cache = PreparedCache()
        self._trials: dict[str, Trials] = {}
        try:
            for backend in runtimes:
                self._trials[backend.label] = Trials(backend, self._settings)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        for trials in self._trials.values():
            trials.supervisor.close()
        self._folder.cleanup()
        self.cache.close()

    def describe(self) -> list[BackendInfo]:
        """Waits until every backend has started. Raises BackendError if one can't."""
        described = []
        for label, backend in self.backends.items():
            worker = self._trials[label].supervisor.worker() if label in self._trials else None
            self.lowerings([label])  # refuses opset= for a runner that asks for another form
            described.append(
                BackendInfo(
                    label=label,
                    name=backend.name,
                    version=worker.version if worker else version("opconform"),
                    options=dict(backend.given),
                    device=worker.device if worker else "",
                    spec=backend.text,
                    form=worker.form if worker else "",
                    runtime=worker.runtime if worker else "",
                    profile=backend.profile.digest if backend.profile else "",
                )
            )
        return described

    def lowerings(self, labels: Sequence[str], case: Case | None = None) -> set[str]:
        """For a case, as `lowering_name` gives them."""
        trials = (self._trials[label] for label in labels if label in self._trials)
        return {each.lowering_of(case) if case else each.lowering for each in trials}

    def stated_precision(self, label: str) -> str:
        """What its runner says that it computes float32 in, if that is coarser."""
        return self._trials[label].supervisor.worker().precision

    def answer_to(self, program: Program, label: str, title: str) -> Answer:
        return self._trials[label].answer_to(program, title)

    def cause_of_death(self, label: str) -> str | None:
        trials = self._trials.get(label)
        return trials.supervisor.board.cause_of_death() if trials else None

    def result_of(self, prepared: Prepared, label: str, suite: str = "") -> Result:
        """Raises BackendError once the backend's device is dead."""
        case, backend = prepared.case, self.backends[label]
        started, opset, is_own_fault = time.perf_counter(), case.opset, False
        try:
            # Without tensors it only stands for a foreign test that couldn't be read.
            if case.skip and not (self._settings.run_skipped and case.tensors):
                raise Unjudgeable(case.skip)
            if backend.name == REFERENCE:
                Declarations(backend).check(prepared, is_onnx=False)
                attempts = [_on_reference(prepared, backend, self._settings.strict)]
            else:
                trials = self._trials[label]
                opset = trials.program(prepared).opset or opset
                attempts = [trials.attempt(prepared) for _ in range(self._settings.repeat)]
        except OutsideProfile as reason:
            attempts = [Attempt(Verdict("unsupported", str(reason)), Answer("unsupported"))]
        except Unjudgeable as reason:
            attempts = [Attempt(Verdict("skip", str(reason)), Answer("skip"))]
        except (UsageError, OSError):
            raise
        except Exception as error:
            attempts, is_own_fault = [_own_fault(error)], True
        worst = next((each for each in attempts if each.failed), attempts[0])
        verdict, answer = worst.verdict, worst.answer
        has_failed = verdict.status in FAILING or is_own_fault
        return Result(
            case=case.id,
            op=shown_name(case.op, case.domain),
            opset=opset,
            digest=prepared.digest,
            backend=label,
            status=verdict.status,
            kind=verdict.kind,
            route=answer.route if answer.route and answer.status is None else "unknown",
            message=verdict.message,
            suite=suite,
            dtypes=prepared.dtypes,
            tags=prepared.tags,
            ulp=verdict.ulp,
            relative_error=verdict.relative_error,
            unjudged=verdict.unjudged,
            severity=worst.severity,
            after_earlier_work=worst.after_earlier_work,
            own_fault=is_own_fault,
            note=answer.note if answer.status is None else "",
            seconds=round(time.perf_counter() - started, 5),
            device=answer.device,
            incident=next((each.incident for each in attempts if each.incident), ""),
            flaky=len({(each.verdict.status, each.verdict.kind) for each in attempts}) > 1,
            detail=detail_of(case, verdict.mismatch, answer.stderr, worst.run)
            if has_failed
            else None,
            ops=case.ops,
            blame=worst.blame,
            culprits=[[name] for name in worst.culprits],
        )


def _own_fault(error: Exception) -> Attempt:
    cause = f"{type(error).__name__}: {error}".partition("\n")[0]
    where = ", the adapter or your operator" if has_users_operators() else " or the adapter"
    verdict = Verdict("skip", f"a fault in opconform{where}, not in the runtime: {cause}")
    trace = "".join(traceback.format_exception(error))
    return Attempt(verdict, Answer("skip", stderr=trace[-_TRACE_LIMIT:]))


def own_fault_result(case_id: str, label: str, error: Exception) -> Result:
    """For one that struck outside `result_of`."""
    attempt = _own_fault(error)
    return Result(
        case=case_id,
        op=GRAPH,
        opset=0,
        digest="",
        backend=label,
        status="skip",
        kind=None,
        route="unknown",
        message=attempt.verdict.message,
        own_fault=True,
        detail=Detail(stderr=attempt.answer.stderr),
    )


def _on_reference(prepared: Prepared, backend: Backend, strict: bool) -> Attempt:
    """Of several runs, those with goldens count."""
    runs = [_run_on_reference(run, backend, strict) for run in prepared.runs]
    at = min(
        range(len(runs)), key=lambda at: (not runs[at].failed, runs[at].verdict.status == "skip")
    )
    return replace(runs[at], run=at + 1)


def _run_on_reference(prepared: Prepared, backend: Backend, strict: bool) -> Attempt:
    verdict = _reference_verdict(prepared, backend, strict)
    attempt = Attempt(verdict, Answer(None, route="native"))
    if not attempt.failed:
        return attempt
    if verdict.kind in (None, "accepted"):
        return replace(attempt, severity="invalid")
    expectation = prepared.expectation(backend, strict)
    severity = severity_of(prepared.case, verdict, expectation, lambda _: (verdict, None))
    return replace(attempt, severity=severity)


def _reference_verdict(prepared: Prepared, backend: Backend, strict: bool) -> Verdict:
    case = prepared.case
    if case.golden_from_reference or not (case.expect_error or has_goldens(case)):
        return Verdict("skip", "the golden is the reference's own")
    if case.expect_error:
        return reference_refusal(case)
    try:
        expectation = prepared.expectation(backend, strict)
    except Unjudgeable as reason:
        if isinstance(reason.__cause__, Invalid):
            return Verdict("error", str(reason))
        if isinstance(reason.__cause__, NoReference):
            return Verdict("unsupported", str(reason.__cause__))
        raise
    if expectation.derived is None:
        return Verdict("unsupported", lack_in_reference(case))
    return judge_backend([each.want for each in expectation.derived if each], expectation)
