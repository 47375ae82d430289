"""What ONNX itself refuses, and so a runtime may, such as `pads` of the wrong length."""

from dataclasses import replace

import onnx
from onnx import helper

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.onnx_model import lower
from opconform.definitions.checks import case_faults
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import ONNX_NUMBERS

_SHOWN = 3
# Inference reads the values of such tensors as shapes and axes, which are short.
_MOST_READ_ELEMENTS = 64


def refusal_of(case: Case, model: onnx.ModelProto) -> str | None:
    """`case` is the one that was made of `model`."""
    causes = case_faults(case)
    if not causes:
        try:
            _infer_graph(case) if case.graph else _infer_node(case, model.graph.node[0])
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            causes = [str(error).partition("\n")[0]]
    if not causes:
        return None
    part, shown = ("graph", causes[:_SHOWN]) if case.graph else ("node", causes)
    return f"the installed onnx doesn't allow its {part}: {'; '.join(shown)}"


def _type(tensor: Tensor) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(ONNX_NUMBERS[tensor.dtype], tensor.shape)


def _infer_node(case: Case, node: onnx.NodeProto) -> None:
    if onnx.defs.has(case.op, case.opset, case.domain):
        given = zip(node.input, case.inputs, strict=True)
        types = {name: _type(tensor) for name, tensor in given if tensor}
        schema = onnx.defs.get_schema(case.op, case.opset, case.domain)
        onnx.shape_inference.infer_node_outputs(schema, node, types | {"": onnx.TypeProto()})


def _infer_graph(case: Case) -> None:
    """On the model that a runtime would get, but with large weights as inputs, to copy less."""
    inputs = tuple(
        replace(tensor, const=tensor.const and tensor.values.size <= _MOST_READ_ELEMENTS)
        for tensor in case.inputs
        if tensor
    )
    try:
        payload = lower(replace(case, inputs=inputs)).payload
    except NoLowering as cause:
        raise onnx.checker.ValidationError(str(cause)) from None
    onnx.shape_inference.infer_shapes(payload, check_type=True, strict_mode=True)
