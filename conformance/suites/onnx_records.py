"""ONNX's tests as bytes, in a form that is quick to read and runs no code."""

from typing import Any

import msgspec
import numpy as np

from opconform.model.case import Case, Source, Tensor
from opconform.model.dtypes import Array, to_numpy


class Entry(msgspec.Struct, array_like=True):
    """One test: what selecting it needs, and either its record or why it is left out."""

    id: str
    op: str
    dtypes: tuple[str, ...] = ()
    record: bytes = b""
    digest: str = ""
    tags: tuple[str, ...] = ()
    left_out: str | None = None


class _Tensor(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    data: bytearray | list[str]
    const: bool


class _Record(msgspec.Struct, array_like=True):
    id: str
    op: str
    domain: str
    opset: int
    attrs: dict[str, Any]
    tensor_attrs: dict[str, _Tensor]
    inputs: list[_Tensor | None]
    outputs: list[_Tensor | None]
    source: Source | None
    skip: str | None


_DECODER = msgspec.msgpack.Decoder(_Record)


def encode_case(case: Case) -> bytes:
    arrays = {name: each for name, each in case.attrs.items() if isinstance(each, np.ndarray)}
    record = _Record(
        id=case.id,
        op=case.op,
        domain=case.domain,
        opset=case.opset,
        attrs={name: each for name, each in case.attrs.items() if name not in arrays},
        tensor_attrs={name: _pack(Tensor.of(each)) for name, each in arrays.items()},
        inputs=[each and _pack(each) for each in case.inputs],
        outputs=[each and _pack(each) for each in case.outputs],
        source=case.source,
        skip=case.skip,
    )
    return msgspec.msgpack.encode(record)


def decode_case(data: bytes) -> Case:
    record = _DECODER.decode(data)
    arrays = {name: _unpack(each).values for name, each in record.tensor_attrs.items()}
    return Case(
        id=record.id,
        op=record.op,
        domain=record.domain,
        opset=record.opset,
        attrs=record.attrs | arrays,
        inputs=tuple(None if each is None else _unpack(each) for each in record.inputs),
        outputs=tuple(None if each is None else _unpack(each) for each in record.outputs),
        source=record.source,
        skip=record.skip,
    )


def _pack(tensor: Tensor) -> _Tensor:
    values = tensor.values
    data = values.ravel().tolist() if tensor.dtype == "string" else bytearray(values.tobytes())
    return _Tensor(tensor.dtype, tensor.dims, data, tensor.const)


def _unpack(packed: _Tensor) -> Tensor:
    values: Array
    if isinstance(packed.data, list):
        values = np.array(packed.data, object)
    else:
        values = np.frombuffer(packed.data, to_numpy(packed.dtype))
    return Tensor(packed.dtype, packed.shape, values.reshape(packed.shape), const=packed.const)
