"""The work on a case that its backends share: expectations and lowered programs."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TypeVar

from opconform.adapters import ONNX_LOWERING, NoLowering, Program, takes_graphs
from opconform.adapters.adapter import Lowering
from opconform.backend import Backend
from opconform.definitions.computed_dtype import dtypes_of
from opconform.definitions.tags import tags_of
from opconform.judging.expectation import Expectation, Unjudgeable, expect
from opconform.judging.undefined import is_random
from opconform.model.case import Case, Rerun, Tensor
from opconform.profiles.statements import ops_at_onnx_opset, opsets_allowed_by
from opconform.running.refusals import declared_outputs

T = TypeVar("T")
_PLAIN = (None, False)  # no precision, and not strict


def lowering_name(backend: Backend, form: str = "", case: Case | None = None) -> str:
    """Programs are shared and cached by it, so it names the opsets that they may have too."""
    name, opsets = backend.lowering(form), [backend.opset] if backend.opset else []
    if name == ONNX_LOWERING and backend.profile and case and not opsets:
        statements = backend.profile.on_opsets(ops_at_onnx_opset(case))
        opsets = list(opsets_allowed_by(statements)) if statements else []
    return "@".join([name, *map(str, opsets)])


@cache
def load_lowering(name: str) -> Lowering:
    name, *opsets = name.split("@")
    lowering = pkgutil.resolve_name(name)
    chosen: Lowering = partial(lowering, opsets=list(map(int, opsets))) if opsets else lowering
    return takes_graphs(chosen) if opsets else chosen


class Prepared:
    """Its methods raise Unjudgeable. Any other exception is a fault of our own."""

    def __init__(self, case: Case, digest: str = "", tags: tuple[str, ...] = ()) -> None:
        """A digest that is already known comes with all of the case's tags."""
        self.case = case
        self._digest = digest
        self._tags = tags
        self._expectations: dict[tuple[str | None, bool], Expectation | Unjudgeable] = {}
        self._programs: dict[str, Program | Unjudgeable] = {}

    @cached_property
    def digest(self) -> str:
        return self._digest or self.case.digest()

    @cached_property
    def tags(self) -> tuple[str, ...]:
        return self._tags if self._digest else tags_of(self.case)

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        return dtypes_of(self.case)

    @cached_property
    def twin(self) -> "Prepared | None":
        from opconform.running.twins import find_twin

        twin = find_twin(self.case)
        return None if twin is None else Prepared(twin)

    @cached_property
    def runs(self) -> "list[Prepared]":
        """Each as a case of its own."""
        return list(map(Prepared, self.case.runs())) if self.case.then else [self]

    def expectation(self, backend: Backend | None = None, strict: bool = False) -> Expectation:
        """Of its first run."""
        if self.case.then:
            return self.runs[0].expectation(backend, strict)
        key = backend.options.get("precision") if backend else None, strict
        if key not in self._expectations:
            narrowing = backend.narrowing if backend else None
            self._expectations[key] = _attempt(lambda: expect(self.case, narrowing, strict=strict))
        return _unwrap(self._expectations[key])

    def program(self, lowering: str) -> Program:
        """With the feeds of its first run."""
        if lowering not in self._programs:
            self._programs[lowering] = _attempt(lambda: self._lowered(lowering, 0))
        return _unwrap(self._programs[lowering])

    def programs(self, lowering: str) -> list[Program]:
        """One for each run. They differ only in their feeds."""
        first, numbers = self.program(lowering), range(1, len(self.runs))
        later = _unwrap(_attempt(lambda: [self._lowered(lowering, at) for at in numbers]))
        if not all(map(first.differs_only_in_feeds, later)):
            raise Unjudgeable("no lowering: it builds in a shape or value that a later run changes")
        return [first, *later]

    def _lowered(self, lowering: str, run: int) -> Program:
        """The lowering gets that run first, and the others as `then`."""
        lower = load_lowering(lowering)
        if self.case.graph and not getattr(lower, "takes_graphs", False):
            raise NoLowering("this form of program holds one operator, and no graph")
        cases = [each.without_answers for each in self.runs]
        case = cases.pop(run)
        then = tuple(Rerun(other.inputs, other.outputs) for other in cases)
        return lower(replace(case, then=then) if then else case)

    def made_for(self, lowering: str) -> tuple[Expectation, Program] | None:
        """The work that has been done for a backend with that lowering, if it all went well."""
        expectation, program = self._expectations.get(_PLAIN), self._programs.get(lowering)
        if isinstance(expectation, Expectation) and isinstance(program, Program):
            return expectation, program
        return None

    def adopt(self, lowering: str, expectation: Expectation, program: Program) -> None:
        self._expectations[_PLAIN], self._programs[lowering] = expectation, program

    @cached_property
    def without_answers(self) -> Case:
        """The case as a lowering sees it, without its goldens."""
        case = self.case
        if case.expect_error:
            return replace(case, outputs=declared_outputs(case))
        expectation = self.expectation(strict=is_random(case))
        # The reference's shapes come first, so that a wrong golden can't spoil the program.
        sources = expectation.derived or expectation.outputs
        declared = case.outputs or [Tensor("", None)] * len(sources)
        outputs = tuple(
            source
            and tensor
            and Tensor(source.dtype, source.want.shape, quant=tensor.quant, name=tensor.name)
            for source, tensor in zip(sources, declared, strict=True)
        )
        return replace(case, outputs=outputs)


def _attempt(work: Callable[[], T]) -> T | Unjudgeable:
    try:
        return work()
    except Unjudgeable as reason:
        return reason
    except NoLowering as reason:
        return Unjudgeable(f"no lowering: {reason}")


def _unwrap(outcome: T | Unjudgeable) -> T:
    if isinstance(outcome, Unjudgeable):
        raise outcome
    return outcome
