"""Finds the body of a node."""

from typing import Any

import numpy as np

from opconform.definitions.body import Body, NoBody
from opconform.definitions.registry import definition_of
from opconform.definitions.schemas import attribute_proto, attribute_value
from opconform.model.case import GraphNode
from opconform.model.dtypes import ONNX_NUMBERS
from opconform.model.graph import Node, without_trailing_gaps

# The first whose Reshape can keep a zero, and whose Pow takes every float type.
DECOMPOSITION_OPSET = 15
_CONSTANT_DTYPES = {
    **dict.fromkeys(("value_int", "value_ints"), np.int64),
    **dict.fromkeys(("value_float", "value_floats"), np.float32),
}


def decomposition_of(node: Node) -> Body | None:
    """Our own, for a node whose defaults are filled in. Raises NoBody."""
    decompose = definition_of(node.op, node.domain).decomposition
    if decompose is None:
        return None
    body = Body(DECOMPOSITION_OPSET, [f"input{at}" for at in range(len(node.inputs))])
    body.outputs = [decompose(body, node)]
    return body


def function_body_of(node: Node) -> Body | None:
    """ONNX's. Raises NoBody."""
    function = _function(node)
    if function is None:
        return None
    opset = next(
        (imported.version for imported in function.opset_import if not imported.domain), None
    )
    if opset is None:
        raise NoBody("its function body names no opset")
    absent = {name for at, name in enumerate(function.input) if node.input(at) is None}
    body = Body(opset, list(function.input), list(function.output))
    for inner in function.node:
        attrs = _attributes(inner, node)
        if inner.op_type == "Constant":
            ((kind, value),) = attrs.items()
            body.constants[inner.output[0]] = np.asarray(value, _CONSTANT_DTYPES.get(kind))
        else:
            inputs = ["" if name in absent else name for name in inner.input]
            body.steps.append(GraphNode(inner.op_type, inputs, list(inner.output), attrs))
    return body


def _attributes(inner: Any, outer: Node) -> dict[str, Any]:
    attrs = {}
    for proto in inner.attribute:
        if proto.HasField("g") or inner.domain:
            raise NoBody("its function body has control flow, or another domain's operator")
        value = (
            outer.attrs.get(proto.ref_attr_name) if proto.ref_attr_name else attribute_value(proto)
        )
        if value is not None:
            attrs[proto.name] = value
    return attrs


def _function(node: Node) -> Any:
    from onnx import FunctionProto, defs

    if not defs.has(node.op, node.opset, node.domain):
        return None
    schema: Any = defs.get_schema(node.op, node.opset, node.domain)
    if versions := schema.context_dependent_function_opset_versions:
        made = schema.get_context_dependent_function_with_opset_version
        try:
            content = made(max(versions), *_context(node, schema))
        except RuntimeError as error:
            raise NoBody(f"ONNX can't write its function body: {error}") from error
    elif versions := schema.function_opset_versions:
        content = schema.get_function_with_opset_version(max(versions))
    else:
        return None
    return FunctionProto.FromString(content) if content else None


def _context(node: Node, schema: Any) -> tuple[bytes, list[bytes]]:
    from onnx import TypeProto, helper

    inputs, outputs = (
        [f"{side}{at}" if value else "" for at, value in enumerate(without_trailing_gaps(values))]
        for side, values in (("input", node.inputs), ("output", node.outputs))
    )
    proto = helper.make_node(node.op, inputs, outputs, domain=node.domain)
    proto.attribute.extend(
        attribute_proto(name, value, schema.attributes[name].type.name)
        for name, value in node.attrs.items()
        if name in schema.attributes and value is not None
    )
    types = [
        helper.make_tensor_type_proto(ONNX_NUMBERS[value.dtype], value.shape)
        if value
        else TypeProto()
        for value in without_trailing_gaps(node.inputs)
    ]
    return proto.SerializeToString(), [kind.SerializeToString() for kind in types]
