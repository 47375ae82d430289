"""ONNX's tests as bytes, in a form that is quick to read and runs no code."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from opconform.model.case import Case, GraphNode, Source, Tensor
from opconform.model.dtypes import Array, to_numpy


class Entry(msgspec.Struct, array_like=True):
    """One test: what selecting it needs, and either its record or why it is left out."""

    id: str
    op: str = ""
    dtypes: tuple[str, ...] = ()
    record: bytes = b""
    digest: str = ""
    tags: tuple[str, ...] = ()
    left_out: str | None = None
    ops: tuple[str, ...] = ()  # of a graph


class _Tensor(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    data: bytearray | list[str]
    const: bool
    name: str


class _Attributes(msgspec.Struct, array_like=True):
    plain: dict[str, Any]
    tensors: dict[str, _Tensor]


class _Node(msgspec.Struct, array_like=True):
    op: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: _Attributes
    name: str
    domain: str
    opset: int | None


class _Record(msgspec.Struct, array_like=True):
    id: str
    op: str
    domain: str
    opset: int
    attrs: _Attributes
    inputs: list[_Tensor | None]
    outputs: list[_Tensor | None]
    source: Source | None
    skip: str | None
    graph: list[_Node]


_DECODER = msgspec.msgpack.Decoder(_Record)


def encode_case(case: Case) -> bytes:
    record = _Record(
        id=case.id,
        op=case.op,
        domain=case.domain,
        opset=case.opset,
        attrs=_pack_attributes(case.attrs),
        inputs=[each and _pack(each) for each in case.inputs],
        outputs=[each and _pack(each) for each in case.outputs],
        source=case.source,
        skip=case.skip,
        graph=list(map(_pack_node, case.graph)),
    )
    return msgspec.msgpack.encode(record)


def decode_case(data: bytes) -> Case:
    record = _DECODER.decode(data)
    return Case(
        id=record.id,
        op=record.op,
        domain=record.domain,
        opset=record.opset,
        attrs=_unpack_attributes(record.attrs),
        inputs=tuple(None if each is None else _unpack(each) for each in record.inputs),
        outputs=tuple(None if each is None else _unpack(each) for each in record.outputs),
        source=record.source,
        skip=record.skip,
        graph=tuple(map(_unpack_node, record.graph)),
    )


def _pack_node(node: GraphNode) -> _Node:
    wiring = tuple(node.inputs), tuple(node.outputs)
    return _Node(node.op, *wiring, _pack_attributes(node.attrs), node.name, node.domain, node.opset)


def _unpack_node(packed: _Node) -> GraphNode:
    parts = packed.op, packed.inputs, packed.outputs, _unpack_attributes(packed.attrs)
    return GraphNode(*parts, name=packed.name, domain=packed.domain, opset=packed.opset)


def _pack_attributes(attrs: Mapping[str, Any]) -> _Attributes:
    arrays = {name: value for name, value in attrs.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in attrs.items() if name not in arrays}
    return _Attributes(plain, {name: _pack(Tensor.of(value)) for name, value in arrays.items()})


def _unpack_attributes(packed: _Attributes) -> dict[str, Any]:
    return packed.plain | {name: _unpack(value).values for name, value in packed.tensors.items()}


def _pack(tensor: Tensor) -> _Tensor:
    values = tensor.values
    data = values.ravel().tolist() if tensor.dtype == "string" else bytearray(values.tobytes())
    return _Tensor(tensor.dtype, tensor.dims, data, tensor.const, tensor.name)


def _unpack(packed: _Tensor) -> Tensor:
    values: Array
    if isinstance(packed.data, list):
        values = np.array(packed.data, object)
    else:
        values = np.frombuffer(packed.data, to_numpy(packed.dtype))
    values = values.reshape(packed.shape)
    return Tensor(packed.dtype, packed.shape, values, const=packed.const, name=packed.name)
