"""The outputs to declare for a case that must be refused, which the reference can't compute."""

from dataclasses import replace

from opconform.definitions import definition_of
from opconform.definitions.operator_checks import output_dtype
from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Case, Tensor

_UNKNOWN = "list this case's outputs, with their dtypes; a wrong guess would itself be refused"


def declared_outputs(case: Case) -> tuple[Tensor | None, ...]:
    if case.outputs:
        return tuple(each and replace(each, data=None) for each in case.outputs)
    definition = definition_of(case.op, case.domain)
    schema = definition.schema_at(case.opset)
    if schema is None or definition.gives_more_than_required(case.opset, case.attrs):
        raise Unjudgeable(_UNKNOWN)
    dtypes = [output_dtype(case, at) for at in range(definition.required_outputs(case.opset))]
    if not all(dtypes):
        raise Unjudgeable(_UNKNOWN)
    return tuple(Tensor(dtype, None) for dtype in dtypes)
