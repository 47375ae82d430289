"""Finds a valid case that is as like an invalid one as can be had."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from opconform.definitions.checks import case_faults
from opconform.definitions.names import full_name
from opconform.model.case import Case
from opconform.suites.case_ref import CaseRef

_ENOUGH_CANDIDATES = 40


def _input_dtypes(case: Case) -> list[str | None]:
    return [tensor and tensor.dtype for tensor in case.inputs]


def _refs(op: str, domain: str) -> Iterator[CaseRef]:
    from opconform.suites.generated import generated_cases
    from opconform.suites.onnx_tests import onnx_cases

    refs = list(generated_cases(ops=[full_name(op, domain)]))
    refs = refs or [ref for ref in onnx_cases()[0] if ref.op == op]
    unusual = {"invalid", "model-size", "long", "empty", "quantised"}
    return (ref for ref in refs if unusual.isdisjoint(ref.tags))


def _difference(case: Case, twin: Case) -> tuple[int, ...]:
    def forms(of: Case) -> list[tuple[int, bool] | None]:
        return [tensor and (len(tensor.dims), tensor.const) for tensor in of.inputs]

    words = {key for key, value in case.attrs.items() if isinstance(value, str)}
    return (
        _input_dtypes(case) != _input_dtypes(twin),
        sum(case.attrs[key] != twin.attrs.get(key) for key in words),
        len(case.attrs.keys() ^ twin.attrs.keys()),
        forms(case) != forms(twin),
    )


def find_twin(case: Case, is_usable: Callable[[Case], bool] = lambda _: True) -> Case | None:
    """It has the same operator, opset and dtypes, so a runtime that lacks those can't run it."""
    wanted = set(filter(None, _input_dtypes(case)))
    if case.inputs and case.inputs[0] and case_faults(replace(case, expect_error=False)):
        # The dtypes are what is invalid.
        wanted = set()
    candidates: list[Case] = []
    for ref in _refs(case.op, case.domain):
        if wanted <= set(ref.dtypes):
            twin = replace(ref.load(), opset=case.opset)
            is_alike = twin.domain == case.domain and wanted <= set(_input_dtypes(twin))
            if is_alike and not twin.skip and not case_faults(twin) and is_usable(twin):
                candidates.append(twin)
        if len(candidates) == _ENOUGH_CANDIDATES:
            break
    return min(candidates, key=lambda twin: _difference(case, twin), default=None)
