"""Reads the parts of an ONNX model that a case of one node and a graph case both need."""

from collections.abc import Collection, Iterable
from typing import Any

import onnx

from opconform.model.dtypes import Array
from opconform.spec.tensor_files import from_tensor_proto

_Kind = onnx.AttributeProto
_GRAPH_KINDS = (_Kind.GRAPH, _Kind.GRAPHS)
_PLAIN_KINDS = (
    *(_Kind.INT, _Kind.INTS, _Kind.FLOAT, _Kind.FLOATS),
    *(_Kind.STRING, _Kind.STRINGS, _Kind.TENSOR),
)


def unfit_reason(model: onnx.ModelProto) -> str | None:
    """Why no case can hold this model, as words that follow "it has"."""
    graph = model.graph
    if not graph.node:
        return "no nodes"
    kinds = {attribute.type for node in graph.node for attribute in node.attribute}
    if kinds.intersection(_GRAPH_KINDS):
        return "a graph attribute"
    if not all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output)):
        return "a sequence, an optional or a map among its inputs and outputs"
    operators = {(node.op_type, node.domain) for node in graph.node}
    if len(graph.node) > 1 and any(_gives_no_tensor(*operator) for operator in operators):
        return "a sequence, an optional or a map between its nodes"
    if kinds.difference(_PLAIN_KINDS) or graph.sparse_initializer:
        return "a sparse tensor or a type as a constant"
    return None


def _gives_no_tensor(op: str, domain: str) -> bool:
    if not onnx.defs.has(op, domain_of(domain)):
        return False
    outputs = onnx.defs.get_schema(op, domain_of(domain)).outputs
    return any(not any(kind.startswith("tensor(") for kind in out.types) for out in outputs)


def domain_of(name: str) -> str:
    return "" if name == "ai.onnx" else name


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {domain_of(opset.domain): opset.version for opset in imports}


def opset_for(node: onnx.NodeProto, opsets: dict[str, int]) -> int:
    domain = domain_of(node.domain)
    if domain not in opsets:
        raise ValueError(f"the model imports no opset of its node's domain, {domain!r}")
    return opsets[domain]


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: _attribute(attribute) for attribute in node.attribute}


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type == _Kind.TENSOR:
        return from_tensor_proto(value)
    if attribute.type == _Kind.STRINGS:
        return [text.decode() for text in value]
    return value.decode() if attribute.type == _Kind.STRING else value


class Weights:
    """A model's initializers. Each is decoded once, and shared by the cases of all data sets."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._protos = {proto.name: proto for proto in model.graph.initializer}
        self._decoded: dict[str, Array] = {}

    def other_than(self, fed: Collection[str]) -> dict[str, Array]:
        names = [name for name in self._protos if name not in fed]
        try:
            for name in names:
                if name not in self._decoded:
                    self._decoded[name] = from_tensor_proto(self._protos[name])
        except ValueError as error:
            raise ValueError(f"the model {error}") from None
        return {name: self._decoded[name] for name in names}
