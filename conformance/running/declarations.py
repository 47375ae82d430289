"""Holds a case against its backend's profile, before anything is lowered or compiled."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from opconform.adapters import NoLowering
from opconform.adapters.lowerings.onnx_opsets import OtherDefinition, opset_among
from opconform.backend import Backend
from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Case, Rerun
from opconform.profiles.cases import titled_nodes
from opconform.profiles.exclusions import declared, exclusion_of, exclusions_of, first_objection
from opconform.profiles.statements import Profile, ops_at_onnx_opset, opsets_allowed_by
from opconform.running.prepared import Prepared


class OutsideProfile(Unjudgeable):
    """As a case's own result it is `unsupported`. As a part or a variant, it explains nothing."""


class Declarations:
    def __init__(self, backend: Backend) -> None:
        self._profile, self._opset = backend.profile or Profile(), backend.opset
        # A case needn't be run at its own opset, so those statements are held apart.
        self._exclusions = list(exclusions_of(self._profile, without=["opsets"]))
        self._last_inside: Prepared | None = None

    def check(self, prepared: Prepared, *, is_onnx: bool) -> None:
        """Raises OutsideProfile."""
        if self._profile.statements and prepared is not self._last_inside:
            if objection := self.objection(prepared, is_onnx=is_onnx):
                raise OutsideProfile(objection)
            self._last_inside = prepared

    def objection(self, prepared: Prepared, *, is_onnx: bool) -> str | None:
        for run in _forms(prepared) if self._exclusions else ():
            if objection := first_objection(self._exclusions, titled_nodes(run)):
                return objection
        return self._to_opset(prepared, is_onnx)

    def _to_opset(self, prepared: Prepared, is_onnx: bool) -> str | None:
        case, statements = prepared.case, self._profile.on_opsets(ops_at_onnx_opset(prepared.case))
        if not statements:
            return None
        for count, statement in enumerate(statements, 1):
            exclusion = exclusion_of(self._profile, statement)
            allowed = opsets_allowed_by(statements[:count])
            if self._opset and self._opset not in allowed:
                return declared(exclusion, f"the backend has opset={self._opset}")
            if not allowed:
                return declared(exclusion, "the graph's other operators take none of those")
            try:
                opset_among(case if case.graph else _with_outputs(prepared), allowed, is_onnx)
            except OtherDefinition as cause:
                return declared(exclusion, str(cause))
            except (NoLowering, Unjudgeable):  # it will be skipped for that
                return None
        return None


def _forms(prepared: Prepared) -> Iterator[Case]:
    """Each run. The outputs of one operator come last, since they take the reference's work."""
    yield from (run.case for run in prepared.runs)
    for run in () if prepared.case.graph else prepared.runs:
        with suppress(Unjudgeable):
            yield run.without_answers


def _with_outputs(prepared: Prepared) -> Case:
    then = tuple(Rerun(rerun.inputs) for rerun in prepared.case.then)
    return replace(prepared.runs[0].without_answers, then=then)
