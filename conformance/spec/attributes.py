"""Reads an attribute's value as the kind that its operator declares."""

from pathlib import Path
from typing import Any

from opconform.definitions import definition_of
from opconform.definitions.schemas import DTYPE_ATTRIBUTES, Schema, latest_opsets
from opconform.model.dtypes import ONNX_NUMBERS
from opconform.spec import fields as read
from opconform.spec.fields import Fields
from opconform.spec.nodes import Items, Mistake, Node, Scalar, Table
from opconform.spec.numbers import BadElement, parse_elements
from opconform.spec.tensors import ATTRIBUTE_KEYS, read_tensor

_DTYPES = {"FLOAT": "float32", "INT": "int64", "STRING": "string"}
_FLAGS = {"true": 1, "false": 0}


def attribute_schema(op: str, opset: int, domain: str) -> Schema | None:
    """Only in ONNX's domains, so that no digest depends on which other operators are known."""
    return definition_of(op, domain).schema_at(opset) if domain in latest_opsets() else None


def read_attributes(
    table: Table, schema: Schema | None, folder: Path, mistakes: list[Mistake]
) -> dict[str, Any]:
    fields = Fields(table, "'attrs'", table.values, mistakes)
    kinds = schema.attributes if schema else {}
    return {
        name: fields.get(name, read_attribute, kinds.get(name), folder, mistakes)
        for name in table.values
        if fields.node(name)
    }


def read_attribute(
    node: Node, name: str, kind: str | None, folder: Path, mistakes: list[Mistake]
) -> Any:
    """`kind` is ONNX's; without one, the value's spelling decides."""
    if kind is None or kind.removesuffix("S") not in (*_DTYPES, "TENSOR"):
        kind = _spelt_kind(node)
    if kind.startswith("TENSOR"):
        fields = Fields(node, f"the tensor attribute {name!r}", ATTRIBUTE_KEYS, mistakes)
        tensor = read_tensor(fields, folder, needs_values=True, const=False)
        return tensor and tensor.values
    if kind not in _DTYPES:
        return read.elements(read.items(node, name), name, _DTYPES[kind[:-1]]).tolist()
    if kind != "INT":
        return read.single(node, name, _DTYPES[kind])
    spelling = read.text(node, name).strip().lower()
    if name in DTYPE_ATTRIBUTES and spelling[:1].isalpha():
        # In ONNX's own list of dtypes, FLOAT can only mean float32.
        return ONNX_NUMBERS["float32" if spelling == "float" else read.dtype_name(node, name)]
    return _FLAGS[spelling] if spelling in _FLAGS else read.integer(node, name)


def _spelt_kind(node: Node) -> str:
    if isinstance(node, Table):
        return "TENSOR"
    if isinstance(node, Items):
        kinds = {_spelt_kind(each) for each in node if isinstance(each, Scalar)}
        return next((kind for kind in ("STRING", "FLOAT") if kind in kinds), "INT") + "S"
    if node.quoted:
        return "STRING"
    if node.text.lstrip("+-").isdecimal() or node.text.lower() in _FLAGS:
        return "INT"
    try:
        parse_elements([node.text], "float64")
    except BadElement:
        return "STRING"
    return "INT" if "x" in node.text and "p" not in node.text else "FLOAT"
