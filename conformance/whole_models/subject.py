"""Runs a model, or a part of it, on one backend, and measures how far off the outputs are."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from opconform.adapters import ONNX_LOWERING, NoLowering, Program
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import name_of
from opconform.model.result import FAILING, Kind, Result, Status
from opconform.running.open_backends import OpenBackends
from opconform.running.prepared import Prepared, load_lowering
from opconform.whole_models.parts import Part
from opconform.whole_models.programs import cases_of, onnx_program, type_of, whole_program
from opconform.whole_models.rounding import BOUNDLESS, Gap, UsualRounding, gap_between
from opconform.whole_models.trace import Trace


@dataclass(frozen=True)
class Outcome:
    status: Status | None  # None: it gave outputs
    message: str = ""
    errors: Mapping[str, Gap] = field(default_factory=dict)  # by output
    kind: Kind = "value"  # of a failure, should these errors be one
    stderr: str = ""
    note: str = ""
    device: str = ""

    @property
    def stops(self) -> bool:
        return self.status in (*FAILING, "unsupported")

    @property
    def error(self) -> float:
        return max((gap.l2 for gap in self.errors.values()), default=0.0)


class Roundings:
    """The replays of each part, which backends of one precision share."""

    def __init__(self, trace: Trace) -> None:
        @cache
        def of(part: Part, precision: str | None) -> UsualRounding:
            return UsualRounding(trace, part, {"float32": precision} if precision else {})

        self.of = of


class Subject:
    def __init__(self, opened: OpenBackends, trace: Trace, roundings: Roundings) -> None:
        self._opened, self._trace, self._roundings = opened, trace, roundings
        (self.backend,) = opened.backends.values()
        (self._lowering,) = opened.lowerings([self.backend.label])
        self.takes_onnx = self._lowering == ONNX_LOWERING

    def rounding_of(self, part: Part) -> UsualRounding:
        precision = self.backend.options.get("precision")
        return self._roundings.of(replace(part, is_symbolic=False), precision)

    def run_file(self) -> Outcome:
        network = self._trace.network
        program = whole_program(network, self._trace.values.__getitem__)
        return self._outcome(program, network.outputs, network.path.name)

    def run(self, part: Part) -> Outcome:
        try:
            program = self.onnx_program(part) if self.takes_onnx else self._lowered(part)
        except NoLowering as cause:
            return Outcome("skip", f"no lowering: {cause}")
        return self._outcome(program, list(part.outputs), part.steps[-1].title)

    def onnx_program(self, part: Part) -> Program:
        trace, outputs = self._trace, {}
        for name in part.outputs:
            dtype, shape, _ = trace.values.stored[name]
            # A stated length would let a runtime skip the work, or refuse to find it out.
            outputs[name] = type_of(dtype, [None] * len(shape))
            if name in trace.guessed:
                outputs[name] = trace.network.dtype_only(name)
        return onnx_program(
            trace.network,
            part.steps,
            outputs,
            trace.values.__getitem__,
            trace.fixed,
            is_symbolic=part.is_symbolic,
        )

    def cases_of(self, part: Part, case_id: str) -> list[Case]:
        trace = self._trace
        value_of = trace.values.__getitem__
        return cases_of(case_id, trace.network, part.steps, part.outputs, value_of, trace.fixed)

    def result_of(self, prepared: Prepared) -> Result:
        return self._opened.result_of(prepared, self.backend.label)

    def _lowered(self, part: Part) -> Program:
        lower = load_lowering(self._lowering)
        cases = self.cases_of(part, "part")
        if not getattr(lower, "takes_graphs", False):
            cases = [case for case in cases if not case.graph and all(case.outputs)]
            if not cases or part.outputs != part.steps[0].gives:
                raise NoLowering("this form of program holds one operator, and no graph")
        if not cases:
            raise NoLowering("only backends that take ONNX get control flow and sequences")
        blanks = (x and Tensor(x.dtype, x.shape, name=x.name) for x in cases[-1].outputs)
        return lower(replace(cases[-1], outputs=tuple(blanks)))

    def _outcome(self, program: Program, names: list[str], title: str) -> Outcome:
        answer = self._opened.answer_to(program, self.backend.label, title)
        note = "; ".join(filter(None, (program.note, answer.note)))
        outcome = Outcome(
            answer.status, answer.message, stderr=answer.stderr, note=note, device=answer.device
        )
        stored = self._trace.values.stored
        if answer.origin == "outputs" and any(0 in stored[x].shape for x in names if x in stored):
            message = f"an output is empty, which its API may not be able to give: {answer.message}"
            return replace(outcome, status="skip", message=message)
        if answer.status:
            return outcome
        if len(answer.outputs) != len(names):
            message = f"it gave {len(answer.outputs)} outputs, wanted {len(names)}"
            errors = dict.fromkeys(names, BOUNDLESS)
            return replace(outcome, message=message, errors=errors, kind="shape")
        errors = {}
        for name, got in zip(names, answer.outputs, strict=True):
            want = self._trace.values[name]
            errors[name] = gap_between(got, want)
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                forms = (f"{name_of(x.dtype)} {list(x.shape)}" for x in (got, want))
                message = f"the output {name!r} is {', wanted '.join(forms)}"
                kind: Kind = "shape" if got.dtype == want.dtype else "dtype"
                outcome = replace(outcome, message=message, kind=kind)
        return replace(outcome, errors=errors)
