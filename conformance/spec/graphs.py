"""Reads the nodes of a case's graph."""

from contextlib import suppress
from pathlib import Path

from opconform.definitions.checks import DEFAULT_OPSET, default_opset, has_default_opset
from opconform.model.case import GraphNode
from opconform.spec import fields as read
from opconform.spec.attributes import attribute_schema, read_attributes
from opconform.spec.fields import Fields
from opconform.spec.nodes import Items, Mistake, Node, Scalar, Table, is_null

NODE_KEYS = ("name", "op", "domain", "opset", "inputs", "outputs", "attrs")


def default_graph_opset(graph: Node) -> int:
    """The latest of its operators' defaults."""
    opsets = [DEFAULT_OPSET]
    with suppress(Mistake):  # `read_graph` reports it
        for node in read.items(graph, "graph"):
            fields = Fields(node, "a node", NODE_KEYS, [])
            if not _domain(fields):
                opsets.append(default_opset(fields.get("op", read.word) or ""))
    return max(opsets)


def read_graph(
    graph: Node, key: str, opset: int, folder: Path, mistakes: list[Mistake]
) -> tuple[GraphNode, ...]:
    nodes = [Fields(node, "a node", NODE_KEYS, mistakes) for node in read.items(graph, key)]
    return tuple(_node(fields, opset, folder) for fields in nodes)


def _node(fields: Fields, graph_opset: int, folder: Path) -> GraphNode:
    op, domain = fields.need("op", read.word) or "", _domain(fields)
    opset = fields.get("opset", read.integer)
    if opset is None and domain and has_default_opset(op, domain):
        opset = default_opset(op, domain)
    schema = attribute_schema(op, opset or graph_opset, domain)
    attrs = fields.get("attrs", read.table) or Table(0)
    return GraphNode(
        op,
        fields.get("inputs", _names) or (),
        fields.need("outputs", _names) or (),
        read_attributes(attrs, schema, folder, fields.mistakes),
        name=fields.get("name", read.word) or "",
        domain=domain,
        opset=opset,
    )


def _domain(fields: Fields) -> str:
    domain = fields.get("domain", read.text) or ""
    return "" if domain == "ai.onnx" else domain


def _names(node: Node, key: str) -> tuple[str, ...]:
    """A null, or ONNX's empty name, omits one."""
    if not isinstance(node, Items):
        return tuple(read.words(node, key))
    return tuple(
        ""
        if is_null(name) or (isinstance(name, Scalar) and not name.text)
        else read.word(name, key)
        for name in node
    )
