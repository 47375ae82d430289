"""An ONNX model as the calls of onnx.helper that make it."""

import keyword
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

from opconform.repro.plain.draft import Draft
from opconform.repro.plain.literals import call_source, indented, list_source, number_source

_MAKE_NODES_OWN = ("op_type", "inputs", "outputs", "name", "doc_string", "domain", "overload")


def element_type(number: int) -> str:
    return f"onnx.TensorProto.{onnx.TensorProto.DataType.Name(number)}"


def _value(draft: Draft, name: str, value: Any) -> str:
    if isinstance(value, list):
        return list_source(_value(draft, f"{name}_{at}", each) for at, each in enumerate(value))
    if isinstance(value, onnx.TensorProto):
        return f"numpy_helper.from_array({draft.array(name, numpy_helper.to_array(value))})"
    if isinstance(value, float):
        return number_source(np.float32(value))
    return repr(value.decode() if isinstance(value, bytes) else value)


def _node(draft: Draft, at: int, node: onnx.NodeProto) -> tuple[str, list[str]]:
    """Its expression, and statements for the attributes that make_node can't be given."""
    arguments = [repr(node.op_type), repr(list(node.input)), repr(list(node.output))]
    arguments += [f"name={node.name!r}"] + ([f"domain={node.domain!r}"] if node.domain else [])
    later = []
    for number, attribute in enumerate(node.attribute):
        key = attribute.name
        value = _value(draft, f"attribute_{at}_{number}", helper.get_attribute_value(attribute))
        is_name = key.isascii() and key.isidentifier() and not keyword.iskeyword(key)
        if is_name and key not in _MAKE_NODES_OWN and value != "[]":
            arguments.append(f"{key}={value}")
        else:
            kind = f"onnx.AttributeProto.{AttributeProto.AttributeType.Name(attribute.type)}"
            made = f"helper.make_attribute({key!r}, {value}, attr_type={kind})"
            later.append(f"nodes[{at}].attribute.append({made})")
    return call_source("helper.make_node", *arguments, indent=10), later


def _length(dimension: onnx.TensorShapeProto.Dimension) -> int | str | None:
    kind = dimension.WhichOneof("value")
    return getattr(dimension, kind) if kind else None


def _declared(value: onnx.ValueInfoProto) -> str:
    tensor = value.type.tensor_type
    shape = list(map(_length, tensor.shape.dim)) if tensor.HasField("shape") else None
    return (
        f"helper.make_tensor_value_info({value.name!r}, {element_type(tensor.elem_type)}, {shape})"
    )


def _listed(name: str, items: list[str]) -> str:
    if len(items) <= 1 and "\n" not in (line := list_source(items)):
        return f"{name} = {line}"
    return "\n".join([f"{name} = [", *(indented(f"{each},") for each in items), "]"])


def define_model(draft: Draft) -> None:
    """Defines `model`, and `feeds` with its inputs by name."""
    model = onnx.load_from_string(draft.program.payload)
    graph = model.graph
    # A graph's names are its author's, so they can't be variables.
    draft.setup.append("feeds = {}")
    draft.define_inputs(lambda name, values: f"feeds[{name!r}] = {draft.array(name, values)}")
    draft.input_variables = ["feeds"]
    nodes = [_node(draft, at, node) for at, node in enumerate(graph.node)]
    parts = ["nodes", repr(graph.name), "inputs", "results"]
    draft.setup += [
        _listed("nodes", [source for source, _ in nodes]),
        *(line for _, later in nodes for line in later),
        _listed("inputs", [_declared(each) for each in graph.input]),
        _listed("results", [_declared(each) for each in graph.output]),
    ]
    if graph.initializer:
        arrays = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        made = [f"numpy_helper.from_array({draft.array(n, v)}, {n!r})" for n, v in arrays.items()]
        draft.setup.append(_listed("constants", made))
        parts.append("constants")
    opsets = (
        f"helper.make_opsetid({each.domain!r}, {each.version})" for each in model.opset_import
    )
    draft.setup += [
        f"graph = helper.make_graph({', '.join(parts)})",
        f"model = helper.make_model(graph, opset_imports={list_source(opsets)}, "
        f"ir_version={model.ir_version})",
        "",
    ]
