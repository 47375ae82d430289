"""The little of ONNX's file format that a runner needs where the onnx package is absent."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .protocol import Tensor, storage_dtype

# In the order of their numbers in TensorProto.DataType, from 1.
DTYPES = (
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool"),
    *("float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4"),
    *("float4_e2m1fn", "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"),
)
_PACKED_BITS = {
    **dict.fromkeys(("int2", "uint2"), 2),
    **dict.fromkeys(("int4", "uint4", "float4_e2m1fn"), 4),
    **dict.fromkeys(("float6_e2m3fn", "float6_e3m2fn"), 6),
}
_FIXED_LENGTHS = {1: 8, 5: 4}  # by wire type
_MODEL_GRAPH, _GRAPH_NODE, _GRAPH_INITIALIZER, _TENSOR_DATA_TYPE = 7, 1, 5, 2
_NODE_VALUES, _NODE_OP_TYPE, _NODE_ATTRIBUTE = (1, 2), 4, 5
_ATTRIBUTE_NAME, _ATTRIBUTE_INT = 1, 3


def raw_length(dtype: str, shape: Sequence[int]) -> int:
    bits = _PACKED_BITS.get(dtype, 8 * storage_dtype(dtype).itemsize)
    return -(-math.prod(shape) * bits // 8)


def to_raw(tensor: Tensor) -> bytes:
    """ONNX packs types under 8 bits, lowest bits first."""
    if tensor.dtype not in _PACKED_BITS:
        return tensor.array.tobytes()
    column = tensor.array.reshape(-1, 1)
    bits = np.unpackbits(column, axis=1, count=_PACKED_BITS[tensor.dtype], bitorder="little")
    return np.packbits(bits, bitorder="little").tobytes()


def from_raw(dtype: str, shape: Sequence[int], raw: bytes) -> Tensor:
    array = np.frombuffer(raw, storage_dtype(dtype))
    if dtype in _PACKED_BITS:
        width = _PACKED_BITS[dtype]
        bits = np.unpackbits(array, count=math.prod(shape) * width, bitorder="little")
        array = np.packbits(bits.reshape(-1, width), axis=1, bitorder="little")
    return Tensor(dtype, array.reshape(shape))


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def model_giving(tensor: Tensor) -> bytes:
    """A model without nodes, whose one output is `tensor`."""
    number, name = DTYPES.index(tensor.dtype) + 1, b"value"
    initializer = b"".join(_field(1, length) for length in tensor.array.shape)
    initializer += _field(2, number) + _field(8, name)
    if tensor.dtype == "string":
        initializer += b"".join(_field(6, text.encode()) for text in tensor.array.flat)
    else:
        initializer += _field(9, to_raw(tensor))
    output = _field(1, name) + _field(2, _field(1, _field(1, number)))
    graph = _field(2, name) + _field(5, initializer) + _field(12, output)
    ir_version, opset_import = _field(1, 8), _field(8, _field(2, 13))
    return ir_version + opset_import + _field(_MODEL_GRAPH, graph)


def _varint_at(message: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while True:
        byte, at = message[at], at + 1
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            return value, at


def _fields(message: bytes, wanted: int) -> Iterator[Any]:
    """The values of one field: integers or bytes."""
    at, end = 0, len(message)
    while at < end:
        # Nearly every number is one byte long, and this loop runs for most cases.
        key, at = (message[at], at + 1) if message[at] < 128 else _varint_at(message, at)
        wire_type = key & 7
        if wire_type in _FIXED_LENGTHS:
            number = _FIXED_LENGTHS[wire_type]
        else:
            number, at = (message[at], at + 1) if message[at] < 128 else _varint_at(message, at)
        if key >> 3 == wanted:
            yield message[at : at + number] if wire_type else number
        if wire_type:
            at += number


class Node(NamedTuple):
    op: str
    inputs: frozenset[bytes] = frozenset()
    outputs: frozenset[bytes] = frozenset()
    to: str = ""  # a Cast's dtype


def _node(message: bytes) -> Node:
    op = next(_fields(message, _NODE_OP_TYPE)).decode()
    targets = (
        DTYPES[number - 1]
        for attribute in (_fields(message, _NODE_ATTRIBUTE) if op == "Cast" else ())
        if b"to" in _fields(attribute, _ATTRIBUTE_NAME)
        for number in _fields(attribute, _ATTRIBUTE_INT)
    )
    inputs, outputs = (frozenset(_fields(message, each)) - {b""} for each in _NODE_VALUES)
    return Node(op, inputs, outputs, next(targets, ""))


def nodes_in(model: bytes) -> list[Node]:
    graphs = _fields(model, _MODEL_GRAPH)
    return [_node(each) for graph in graphs for each in _fields(graph, _GRAPH_NODE)]


def initializer_dtypes(model: bytes) -> set[str]:
    return {
        DTYPES[number - 1]
        for graph in _fields(model, _MODEL_GRAPH)
        for tensor in _fields(graph, _GRAPH_INITIALIZER)
        for number in _fields(tensor, _TENSOR_DATA_TYPE)
    }
