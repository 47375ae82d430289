"""The outputs to declare for a case that must be refused, which the reference can't compute."""

from dataclasses import replace

from opconform.definitions import definition_of
from opconform.definitions.schemas import OUTPUT_DTYPE_ATTRIBUTES, Parameter, Schema
from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import BY_ONNX_NUMBER

_UNKNOWN = "list this case's outputs, with their dtypes; a wrong guess would itself be refused"


def declared_outputs(case: Case) -> tuple[Tensor | None, ...]:
    if case.outputs:
        return tuple(each and replace(each, data=None) for each in case.outputs)
    definition = definition_of(case.op, case.domain)
    schema = definition.schema_at(case.opset)
    if schema is None or definition.gives_more_than_required(case.opset, case.attrs):
        raise Unjudgeable(_UNKNOWN)
    required = schema.outputs[: definition.required_outputs(case.opset)]
    return tuple(Tensor(_dtype_of(output, case, schema), None) for output in required)


def _dtype_of(output: Parameter, case: Case, schema: Schema) -> str:
    if output is schema.outputs[0]:
        for name in OUTPUT_DTYPE_ATTRIBUTES & case.attrs.keys():
            if case.attrs[name] in BY_ONNX_NUMBER:
                return BY_ONNX_NUMBER[case.attrs[name]]
    if len(output.dtypes) == 1:
        return min(output.dtypes)
    for formal, tensor in zip(schema.inputs, case.inputs, strict=False):
        if tensor and output.variable and formal.variable == output.variable:
            return "float32" if tensor.quant else tensor.dtype
    raise Unjudgeable(_UNKNOWN)
