"""Tries an adapter's plumbing: what goes through it and back, and how it declines and refuses."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from opconform.adapters import ONNX_LOWERING, TFLITE_LOWERING
from opconform.backend import Backend
from opconform.judging.expectation import Unjudgeable
from opconform.judging.verdict import judge
from opconform.model.case import Case
from opconform.model.dtypes import NAMES
from opconform.model.errors import BackendError, UsageError
from opconform.plumbing import faults, probes
from opconform.plumbing.faults import Finding, Outcome, findings_of, outcome_of
from opconform.reference.registry import operators
from opconform.running.prepared import Prepared
from opconform.running.settings import Settings
from opconform.running.trial import TWIN_DID_NOT_PASS, Trials
from opconform.suites.generated import generated_cases

_PLAIN_DTYPES = ("float32", "float16", "float64", "int32", "int8", "uint8", "int64", "bfloat16")
_ENOUGH_OPERATORS = 2  # to tell a kernel's fault from a shared one
_MOST_OTHER_OPERATORS = 3
_MOST_CASES_LOOKED_AT, _MOST_ELEMENTS = 30, 10_000
_UNUSUAL = frozenset({"invalid", "model-size", "long", "empty", "scalar", "quantised"})

Fits = Callable[[Case], bool]


def _generated(op: str, dtype: str, tag: str = "", fits: Fits = lambda _: True) -> list[Case]:
    """Its first small case of this dtype, if any, with nothing unusual but `tag`."""
    refs = (
        ref
        for ref in generated_cases(ops=[op])
        if ref.dtypes[0] == dtype and _UNUSUAL.intersection(ref.tags) == {tag} - {""}
    )
    cases = (ref.load() for ref in islice(refs, _MOST_CASES_LOOKED_AT))
    small = (
        case
        for case in cases
        if len(case.inputs) > 0 and not case.activation
        if sum(math.prod(x.dims) for x in case.inputs if x) <= _MOST_ELEMENTS
    )
    return list(islice(filter(fits, small), 1))


def _feeds_several(case: Case) -> bool:
    return sum(bool(x and not x.const) for x in case.inputs) > 1


class PlumbingCheck:
    def __init__(self, backend: Backend, timeout: float) -> None:
        """Raises BackendError if the backend can't start."""
        self._backend = backend
        self._folder = tempfile.TemporaryDirectory(prefix="opconform-")
        self._trials = Trials(backend, Settings(timeout=timeout, shared_folder=self._folder.name))
        worker = self._trials.supervisor.worker()
        self.version, self._can_keep = worker.version, worker.can_keep
        self._maps_operators = self._trials.lowering not in (ONNX_LOWERING, TFLITE_LOWERING)
        self._others: list[str] = []  # the operators that stand in for those that move data
        self._passed: list[Case] = []

    def close(self) -> None:
        self._trials.supervisor.close()
        self._folder.cleanup()

    @property
    def working_operators(self) -> list[str]:
        return list(dict.fromkeys(op for case in self._passed for op in case.ops))

    def _try(self, case: Case) -> Outcome:
        try:
            attempt = self._trials.attempt(Prepared(case))
        except Unjudgeable as reason:
            return Outcome(case.op, str(reason), is_judged=False)
        except (UsageError, OSError):
            raise
        except Exception as error:  # from its lowering
            return Outcome(case.op, f"{type(error).__name__}: {error}", faults.OWN_CODE)
        if attempt.verdict.message.startswith(TWIN_DID_NOT_PASS):
            return Outcome(case.op)
        outcome = outcome_of(case, attempt)
        if case.expect_error and attempt.answer.status == "unsupported":
            return Outcome(case.op, f"unsupported: {outcome.message}", faults.HIDDEN_REFUSAL)
        if outcome.is_right and not case.expect_error:
            self._passed.append(case)
        return outcome

    def _found(self, topic: str, outcomes: Iterable[Outcome]) -> Iterator[Finding]:
        return findings_of(topic, list(outcomes), self._maps_operators)

    def _of_others(self, dtype: str, tag: str = "", fits: Fits = lambda _: True) -> list[Case]:
        return [case for op in self._others for case in _generated(op, dtype, tag, fits)]

    def _find_other_operators(self, known: set[str]) -> None:
        for op in (op for op in operators() if op not in known):
            cases = next(filter(None, (_generated(op, dtype) for dtype in _PLAIN_DTYPES)), [])
            if any(self._try(case).is_judged for case in cases):
                self._others.append(op)
            if len(self._others) == _MOST_OTHER_OPERATORS:
                return

    def findings(self) -> Iterator[Finding]:
        try:
            yield from self._all_findings()
        except BackendError as error:
            yield Finding("staying alive", "unclear", str(error), faults.SPOILT.hint)

    def _all_findings(self) -> Iterator[Finding]:
        by_dtype = {dtype: list(map(self._try, probes.through_and_back(dtype))) for dtype in NAMES}
        moving = {x.op for outcomes in by_dtype.values() for x in outcomes if x.is_judged}
        if len(moving) < _ENOUGH_OPERATORS:
            self._find_other_operators(moving)
        for dtype, outcomes in by_dtype.items():
            outcomes += map(self._try, self._of_others(dtype))
            yield from self._found(dtype, outcomes)
        passing = {case.dtypes[0] for case in self._passed}
        working = [dtype for dtype in _PLAIN_DTYPES if dtype in passing]
        if working:
            # An operator that is wrong on plain tensors would be wrong again in every check.
            wrong = {outcome.op for outcome in by_dtype[working[0]] if outcome.symptom}
            yield from self._forms(working[0], wrong)
            yield from self._refusals(working[0])
        else:
            cause = "They need a plain tensor that comes back right."
            yield Finding("the other checks", "untried", hint=cause)

    def _forms(self, dtype: str, wrong: set[str]) -> Iterator[Finding]:
        def found(topic: str, cases: Sequence[Case]) -> Iterator[Finding]:
            return self._found(topic, (self._try(case) for case in cases if case.op not in wrong))

        plain = [case for case in self._passed if case.dtypes[0] == dtype]
        yield from found("scalars", probes.scalars(dtype) + self._of_others(dtype, "scalar"))
        yield from found("empties", probes.empties(dtype) + self._of_others(dtype, "empty"))
        several = probes.several_inputs(dtype) + self._of_others(dtype, fits=_feeds_several)
        yield from found("input order", several)
        fed = [case for case in several if case in self._passed]
        yield from found("const inputs", list(map(probes.with_last_input_const, fed)))
        others = self._of_others(dtype, fits=lambda case: len(case.outputs) > 1)
        yield from found("output order", probes.several_outputs(dtype) + others)
        if self._can_keep:
            yield from found("a second run", list(map(probes.with_second_run, plain)))
        else:
            yield Finding("a second run", "untried", hint="The runner keeps no program loaded.")

    def _refusals(self, dtype: str) -> Iterator[Finding]:
        unknown = probes.unknown_operator(dtype)
        yield from self._declining(unknown)
        pairs = probes.invalid_input(dtype)
        invalid = [case for valid, case in pairs if self._try(valid).is_right]
        invalid += self._of_others(dtype, "invalid")
        yield from self._found("invalid input", map(self._try, invalid))
        yield from self._recovery([unknown, *invalid])

    def _declining(self, unknown: Case) -> Iterator[Finding]:
        try:
            answer = self._trials.answer_to(self._trials.program(Prepared(unknown)), unknown.id)
        except Unjudgeable as reason:
            outcome = Outcome(unknown.op, str(reason), is_judged=False)
        except BackendError:
            raise
        except Exception as error:
            outcome = Outcome(unknown.op, f"{type(error).__name__}: {error}", faults.OWN_CODE)
        else:
            symptoms = {None: faults.INVENTED, "error": faults.UNDECLINED}
            symptom = faults.DIED if answer.died else symptoms.get(answer.status)
            said = f"{answer.status}: {answer.message}" if answer.status else "it gave outputs"
            outcome = Outcome(unknown.op, said, symptom)
        return self._found("an unknown operator", [outcome])

    def _recovery(self, provoking: Sequence[Case]) -> Iterator[Finding]:
        """In one worker, since the supervisor would replace a spoilt one unseen."""
        supervisor, good, outcomes = self._trials.supervisor, Prepared(self._passed[0]), []
        for case in provoking:
            try:
                bad = self._trials.program(Prepared(case))
            except Exception:  # the checks before this one have told of it
                continue
            provoked = supervisor.worker().run(bad)
            if provoked.died:
                supervisor.close()
            elif provoked.status:
                outcomes.append(self._next_case(good, f"after {case.op}"))
        return self._found("recovery after an error", outcomes)

    def _next_case(self, good: Prepared, when: str) -> Outcome:
        supervisor = self._trials.supervisor
        answer = supervisor.worker().run(self._trials.program(good))
        verdict = judge(answer.outputs, good.expectation(self._backend))
        if verdict.status == "pass":
            return Outcome(when)
        supervisor.close()
        symptom = faults.OWN_CODE if faults.is_own_slip(answer) else faults.SPOILT
        return Outcome(when, answer.message or verdict.message, symptom)
