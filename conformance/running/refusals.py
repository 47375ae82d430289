"""The outputs to declare for a case that must be refused, which the reference can't compute."""

from dataclasses import replace

from opconform.judging.expectation import Unjudgeable
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import BY_ONNX_NUMBER
from opconform.spec.schemas import OUTPUT_DTYPE_ATTRIBUTES, Parameter, Schema, schema_at
from opconform.spec.signature import required_outputs

_UNKNOWN = "list this case's outputs, with their dtypes; a wrong guess would itself be refused"


def declared_outputs(case: Case) -> tuple[Tensor | None, ...]:
    if case.outputs:
        return tuple(each and replace(each, data=None) for each in case.outputs)
    schema = schema_at(case.op, case.opset, case.domain)
    if schema is None or schema.outputs[-1].variadic or case.attrs.get("training_mode"):
        raise Unjudgeable(_UNKNOWN)
    required = schema.outputs[: required_outputs(case.op, case.opset, case.domain)]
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
