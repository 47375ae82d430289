"""Builds a small ONNX model."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import onnx
from onnx import helper, numpy_helper

from opconform.definitions import definition_of
from opconform.definitions.schemas import attribute_proto
from opconform.model.dtypes import ONNX_NUMBERS, Array

# Each is a length, the name of one that varies, or None if nothing is said of it.
Dimensions = Sequence[int | str | None]

_IR_WITH_PLAIN_INITIALIZERS = 4


@cache
def _lowest_ir_version(domain: str, opset: int) -> int:
    versions = [
        ir
        for (each, version), ir in helper.OP_SET_ID_VERSION_MAP.items()
        if each == (domain or "ai.onnx") and version >= opset
    ]
    return max(min(versions, default=0), _IR_WITH_PLAIN_INITIALIZERS)


class ModelWriter:
    """Values are known by their names, which the methods return."""

    def __init__(self, opsets: Mapping[str, int]) -> None:
        """`opsets` is by domain."""
        self._opsets = opsets
        self._model = onnx.ModelProto(producer_name="opconform")
        self._model.ir_version = max(map(_lowest_ir_version, opsets, opsets.values()))
        for domain, opset in opsets.items():
            self._model.opset_import.add(domain=domain, version=opset)
        self._graph = self._model.graph
        self._graph.name = "case"
        self._values = 0
        self.taken: Collection[str] = ()  # names that `fresh_name` must avoid

    @staticmethod
    def _declare(value: onnx.ValueInfoProto, dtype: str, shape: Dimensions | None) -> None:
        tensor_type = value.type.tensor_type
        tensor_type.elem_type = ONNX_NUMBERS[dtype]
        if shape is not None:
            tensor_type.shape.SetInParent()
            for length in shape:
                key = "dim_param" if isinstance(length, str) else "dim_value"
                tensor_type.shape.dim.add(**{key: length})

    def input(self, name: str, dtype: str, shape: Dimensions | None) -> str:
        self._declare(self._graph.input.add(name=name), dtype, shape)
        return name

    def output(self, name: str, dtype: str, shape: Dimensions | None) -> None:
        self._declare(self._graph.output.add(name=name), dtype, shape)

    def fresh_name(self) -> str:
        self._values += 1
        name = f"t{self._values}"
        return self.fresh_name() if name in self.taken else name

    def constant(self, values: Array, name: str = "") -> str:
        name = name or self.fresh_name()
        self._graph.initializer.append(numpy_helper.from_array(values, name))
        return name

    def node(
        self,
        op: str,
        inputs: Sequence[str],
        outputs: Sequence[str],
        attrs: Mapping[str, Any],
        domain: str = "",
        name: str = "",
    ) -> None:
        node = self._graph.node.add(op_type=op, input=inputs, output=outputs, domain=domain)
        node.name = name or f"{op}_{len(self._graph.node)}"
        schema = definition_of(op, domain).schema_at(self._opsets[domain])
        kinds = schema.attributes if schema else {}
        node.attribute.extend(attribute_proto(key, attrs[key], kinds.get(key)) for key in attrs)

    def op(self, op: str, *inputs: str, to_name: str = "", **attrs: Any) -> str:
        """Adds a node with one output."""
        name = to_name or self.fresh_name()
        self.node(op, inputs, [name], attrs)
        return name

    def serialised(self) -> bytes:
        return bytes(self._model.SerializeToString())
