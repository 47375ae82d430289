"""Builds a small ONNX model."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper

from opconform.model.dtypes import ONNX_NUMBERS, Array, Shape

_IR_WITH_PLAIN_INITIALIZERS = 4


@cache
def schema_of(op: str, opset: int, domain: str = "") -> onnx.defs.OpSchema | None:
    return onnx.defs.get_schema(op, opset, domain) if onnx.defs.has(op, opset, domain) else None


@cache
def _attribute_types(op: str, opset: int, domain: str) -> dict[str, Any]:
    schema = schema_of(op, opset, domain)
    attributes: Mapping[str, Any] = schema.attributes if schema else {}
    return {name: int(each.type) for name, each in attributes.items()}


@cache
def _lowest_ir_version(domain: str, opset: int) -> int:
    versions = [
        ir
        for (each, version), ir in helper.OP_SET_ID_VERSION_MAP.items()
        if each == (domain or "ai.onnx") and version >= opset
    ]
    return max(min(versions, default=0), _IR_WITH_PLAIN_INITIALIZERS)


def _attribute(name: str, value: Any, kind: Any) -> AttributeProto:
    if isinstance(value, np.ndarray):
        value = numpy_helper.from_array(value)
    elif kind == AttributeProto.FLOAT:
        value = float(value)
    elif kind == AttributeProto.FLOATS:
        value = [float(each) for each in value]
    return helper.make_attribute(name, value, attr_type=kind)


class Graph:
    """Values are known by their names, which the methods return."""

    def __init__(self, opset: int, domain: str = "") -> None:
        self.opset = opset
        self._domain = domain
        self._model = onnx.ModelProto(producer_name="opconform")
        self._model.ir_version = _lowest_ir_version(domain, opset)
        self._model.opset_import.add(domain=domain, version=opset)
        self._graph = self._model.graph
        self._graph.name = "case"
        self._values = 0

    @staticmethod
    def _declare(value: onnx.ValueInfoProto, dtype: str, shape: Shape | None) -> None:
        tensor_type = value.type.tensor_type
        tensor_type.elem_type = ONNX_NUMBERS[dtype]
        if shape is not None:
            tensor_type.shape.SetInParent()
            for length in shape:
                tensor_type.shape.dim.add(dim_value=length)

    def input(self, name: str, dtype: str, shape: Shape) -> str:
        self._declare(self._graph.input.add(name=name), dtype, shape)
        return name

    def output(self, name: str, dtype: str, shape: Shape | None) -> None:
        self._declare(self._graph.output.add(name=name), dtype, shape)

    def fresh_name(self) -> str:
        self._values += 1
        return f"t{self._values}"

    def constant(self, values: Array, name: str = "") -> str:
        name = name or self.fresh_name()
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def node(
        self, op: str, inputs: Sequence[str], outputs: Sequence[str], attrs: Mapping[str, Any]
    ) -> None:
        node = self._graph.node.add(op_type=op, input=inputs, output=outputs, domain=self._domain)
        node.name = f"{op}_{len(self._graph.node)}"
        kinds = _attribute_types(op, self.opset, self._domain)
        node.attribute.extend(_attribute(key, each, kinds.get(key)) for key, each in attrs.items())

    def op(self, op: str, *inputs: str, to_name: str = "", **attrs: Any) -> str:
        """Adds a node with one output."""
        name = to_name or self.fresh_name()
        self.node(op, inputs, [name], attrs)
        return name

    @property
    def operators(self) -> list[str]:
        return [node.op_type for node in self._graph.node]

    def serialised(self) -> bytes:
        return bytes(self._model.SerializeToString())
