"""A model in a form that is easy to search and to rewrite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from onnx import (
    AttributeProto,
    ModelProto,
    NodeProto,
    TypeProto,
    helper,
    numpy_helper,
    shape_inference,
)

Array = np.ndarray[Any, np.dtype[Any]]
Shape = tuple[int | str, ...]  # a dimension is a string when it is symbolic or unknown


@dataclass(eq=False)
class Node:
    op: str
    inputs: list[str]
    outputs: list[str]
    attrs: dict[str, Any]
    domain: str = ""

    @classmethod
    def of(cls, proto: NodeProto) -> "Node":
        values = {each.name: helper.get_attribute_value(each) for each in proto.attribute}
        attrs = {key: it.decode() if isinstance(it, bytes) else it for key, it in values.items()}
        return cls(proto.op_type, list(proto.input), list(proto.output), attrs, proto.domain)

    def proto(self) -> NodeProto:
        proto = helper.make_node(self.op, self.inputs, self.outputs, domain=self.domain)
        for key, value in self.attrs.items():
            # An empty list doesn't say what it is a list of.
            kind = AttributeProto.INTS if isinstance(value, list) and not value else None
            proto.attribute.append(helper.make_attribute(key, value, attr_type=kind))
        return proto

    def input(self, position: int) -> str:
        return self.inputs[position] if position < len(self.inputs) else ""

    @property
    def x(self) -> str:
        return self.inputs[0]

    @property
    def y(self) -> str:
        return self.outputs[0]

    def either_way(self) -> list[tuple[str, str]]:
        return [(self.inputs[0], self.inputs[1]), (self.inputs[1], self.inputs[0])]

    def reads(self) -> Iterator[str]:
        """Its inputs, and every name that its subgraphs use."""
        yield from filter(None, self.inputs)
        for value in self.attrs.values():
            for inner in getattr(value, "node", ()):
                yield from Node.of(inner).reads()


class Graph:
    """Never alters the model that it was made from."""

    def __init__(self, model: ModelProto) -> None:
        self.original = model
        self.nodes = [Node.of(each) for each in model.graph.node]
        self.inputs = [each.name for each in model.graph.input]
        self.outputs = [each.name for each in model.graph.output]
        self.initializers = {each.name: each for each in model.graph.initializer}
        self.changed = False

    @cached_property
    def _types(self) -> dict[str, TypeProto.Tensor]:
        graph = shape_inference.infer_shapes(self.original, data_prop=True).graph
        values = (*graph.input, *graph.value_info, *graph.output)
        return {each.name: each.type.tensor_type for each in values}

    def shape(self, name: str) -> Shape | None:
        if name in self.initializers:
            return tuple(self.initializers[name].dims)
        if name not in self._types or not self._types[name].HasField("shape"):
            return None
        dims = self._types[name].shape.dim
        return tuple(it.dim_value if it.HasField("dim_value") else it.dim_param for it in dims)

    def rank(self, name: str) -> int:
        """Zero also when it is unknown: no rewrite that needs axes applies to either."""
        return len(self.shape(name) or ())

    def dtype(self, name: str) -> np.dtype[Any]:
        if name in self.initializers:
            code = self.initializers[name].data_type
        else:
            code = self._types[name].elem_type if name in self._types else 0
        return helper.tensor_dtype_to_np_dtype(code) if code else np.dtype(object)

    def constant(self, name: str) -> Array | None:
        if name in self.initializers and name not in self.inputs:
            return numpy_helper.to_array(self.initializers[name])
        node = self.source(name, "Constant")
        return (
            numpy_helper.to_array(node.attrs["value"]) if node and "value" in node.attrs else None
        )

    def scalar(self, name: str) -> float | None:
        value = self.constant(name)
        return float(value.item()) if value is not None and value.size == 1 else None

    def setting(self, node: Node, attribute: str, position: int, default: Any = None) -> Any:
        """What is an attribute in older opsets and an input in newer ones. None if it is fed."""
        if not node.input(position):
            return node.attrs.get(attribute, default)
        value = self.constant(node.inputs[position])
        return None if value is None else value.tolist()

    def source(self, name: str, *ops: str) -> Node | None:
        """The node that computes `name`, if it is one of `ops`."""
        return next((it for it in self.nodes if it.op in ops and name and it.y == name), None)

    def feeder(self, name: str, *ops: str) -> Node | None:
        """The same, if only one node needs the value, which is what a fusion asks for."""
        alone = len(self.readers(name)) == 1 and name not in self.outputs
        return self.source(name, *ops) if alone else None

    def readers(self, name: str) -> list[Node]:
        return [node for node in self.nodes if name in node.reads()]

    def with_constant(self, node: Node) -> tuple[str, Array] | None:
        """The other operand and the constant one, which must be second unless they commute."""
        for other, name in node.either_way()[: 2 if node.op in ("Add", "Mul") else 1]:
            if (value := self.constant(name)) is not None:
                return other, value
        return None

    def store(self, value: Any, dtype: Any) -> str:
        name = f"planted_constant_{len(self.initializers)}"
        self.initializers[name] = numpy_helper.from_array(np.asarray(value).astype(dtype), name)
        return name

    def add(self, op: str, inputs: Sequence[str], **attrs: Any) -> str:
        self.nodes.append(Node(op, list(inputs), [f"planted_value_{len(self.nodes)}"], attrs))
        return self.nodes[-1].y

    def replace(self, node: Node, op: str, inputs: Sequence[str], **attrs: Any) -> None:
        """Computes the node's outputs in another way. What is then unused is dropped later."""
        node.op, node.inputs, node.attrs = op, list(inputs), attrs
        self.changed = True

    def bypass(self, node: Node, name: str) -> None:
        self.replace(node, "Identity", [name])

    def rewire(self, node: Node, old: str, new: str) -> None:
        inputs = [new if name == old else name for name in node.inputs]
        self.replace(node, node.op, inputs, **node.attrs)

    def model(self) -> ModelProto:
        model = ModelProto()
        model.CopyFrom(self.original)
        for field in ("node", "initializer", "value_info"):
            model.graph.ClearField(field)
        model.graph.node.extend(node.proto() for node in self._needed())
        model.graph.initializer.extend(self.initializers.values())
        # A wrong rewrite may change an output's shape.
        for output in model.graph.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")
        return model

    def _needed(self) -> list[Node]:
        sources = {name: node for node in self.nodes for name in node.outputs}
        ordered: list[Node] = []
        seen: set[Node] = set()

        def visit(name: str) -> None:
            if (node := sources.get(name)) and node not in seen:
                seen.add(node)
                for each in node.reads():
                    visit(each)
                ordered.append(node)

        for name in self.outputs:
            visit(name)
        return ordered
