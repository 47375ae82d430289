"""Turns an ONNX model of several nodes into a graph case, changing only what no case can say."""

from collections.abc import Mapping, Sequence
from itertools import count

import onnx

from opconform.definitions.checks import DEFAULT_OPSET
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import Array
from opconform.spec.built_cases import with_const_settled
from opconform.suites.onnx_parts import attributes_of, domain_of, opset_for, opsets_of


def graph_case(
    case_id: str,
    model: onnx.ModelProto,
    fed: Mapping[str, Array],
    weights: Mapping[str, Array],
    goldens: Mapping[str, Array],
) -> Case:
    """Raises ValueError. Inputs and weights that nothing reads are left out."""
    protos, opsets = model.graph.node, opsets_of(model.opset_import)
    given = {**fed, **weights}
    in_nodes = (name for proto in protos for name in (*proto.input, *proto.output))
    values = SpecNames([*given, *in_nodes, *goldens])
    labels = SpecNames([proto.name for proto in protos])
    nodes = [_node(proto, opsets, values, labels) for proto in protos]
    outputs = []
    for stored_name, golden in goldens.items():
        name = values.of(stored_name)
        if stored_name in given:  # a case's output comes from a node
            nodes.append(GraphNode("Identity", (name,), (values.fresh(name),)))
            name = nodes[-1].outputs[0]
        outputs.append(Tensor.of(golden, name=name))
    read = {name for node in nodes for name in node.inputs if name}
    inputs = [
        Tensor.of(array, const=name in weights, name=values.of(name))
        for name, array in given.items()
        if values.of(name) in read
    ]
    case = Case(
        id=case_id,
        opset=opsets.get("", DEFAULT_OPSET),
        graph=tuple(nodes),
        inputs=tuple(inputs),
        outputs=tuple(outputs),
    )
    return with_const_settled(case, [tensor.const for tensor in inputs])


def _node(
    proto: onnx.NodeProto, opsets: dict[str, int], values: "SpecNames", labels: "SpecNames"
) -> GraphNode:
    domain, opset = domain_of(proto.domain), opset_for(proto, opsets)
    return GraphNode(
        proto.op_type,
        tuple(map(values.of, proto.input)),
        tuple(map(values.of, proto.output)),
        attributes_of(proto),
        name=labels.once(proto.name),
        domain=domain,
        opset=opset if domain else None,
    )


class SpecNames:
    """A name is kept if a spec can hold it. Protobuf gives bytes for one that isn't UTF-8."""

    def __init__(self, stored: Sequence[str | bytes]) -> None:
        self._taken = {name for name in stored if name == _one_line(name)}
        self._given: set[str] = set()
        self._changed = {
            name: self.fresh(_one_line(name))
            for name in dict.fromkeys(stored)
            if name and name not in self._taken
        }

    def of(self, stored: str) -> str:
        return self._changed.get(stored, stored)

    def once(self, stored: str) -> str:
        """Another one, if it has been asked for before."""
        name = self.of(stored)
        if name and name in self._given:
            return self.fresh(name)
        self._given.add(name)
        return name

    def fresh(self, stem: str) -> str:
        names = (f"{stem}_{number}" for number in count(1))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def _one_line(name: str | bytes) -> str:
    text = name.decode(errors="replace") if isinstance(name, bytes) else name
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else "_" for letter in text)
    return text.strip()
