"""The work on a case that its backends share: expectations and lowered programs."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import TypeVar

from opconform.adapters import NoLowering, Program
from opconform.adapters.adapter import Lowering
from opconform.backend import Backend
from opconform.definitions.tags import tags_of
from opconform.judging.expectation import Expectation, Unjudgeable, expect
from opconform.judging.undefined import is_random
from opconform.model.case import Case, Tensor
from opconform.running.refusals import declared_outputs

T = TypeVar("T")
_PLAIN = (None, False)  # no precision, and not strict


def lowering_name(backend: Backend, form: str = "") -> str:
    """`form` is the one that was settled with the runner, if any."""
    lowering = backend.adapter.lowering
    options = {**backend.options, "form": form} if form else backend.options
    return lowering if isinstance(lowering, str) else lowering(options)


@cache
def load_lowering(name: str) -> Lowering:
    lowering: Lowering = pkgutil.resolve_name(name)
    return lowering


class Prepared:
    """Its methods raise Unjudgeable. Any other exception is a fault of our own."""

    def __init__(self, case: Case, digest: str = "") -> None:
        self.case = case
        self._digest = digest
        self._expectations: dict[tuple[str | None, bool], Expectation | Unjudgeable] = {}
        self._programs: dict[str, Program | Unjudgeable] = {}

    @cached_property
    def digest(self) -> str:
        return self._digest or self.case.digest()

    @cached_property
    def tags(self) -> tuple[str, ...]:
        return tags_of(self.case)

    @cached_property
    def twin(self) -> "Prepared | None":
        from opconform.running.twins import find_twin

        twin = find_twin(self.case)
        return None if twin is None else Prepared(twin)

    def expectation(self, backend: Backend | None = None, strict: bool = False) -> Expectation:
        key = backend.options.get("precision") if backend else None, strict
        if key not in self._expectations:
            narrowing = backend.narrowing if backend else None
            self._expectations[key] = _attempt(lambda: expect(self.case, narrowing, strict=strict))
        return _unwrap(self._expectations[key])

    def program(self, lowering: str) -> Program:
        if lowering not in self._programs:
            self._programs[lowering] = _attempt(
                lambda: load_lowering(lowering)(self.without_answers)
            )
        return _unwrap(self._programs[lowering])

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
        quants = [tensor and tensor.quant for tensor in case.outputs] or [None] * len(sources)
        outputs = tuple(
            each and Tensor(each.dtype, each.want.shape, quant=quant)
            for each, quant in zip(sources, quants, strict=True)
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
