"""A case's bounds and program as bytes, in a form that is quick to read and runs no code."""

from typing import Any

import msgspec
import numpy as np

from opconform.adapters import Program
from opconform.judging.expectation import Expectation
from opconform.model.dtypes import Array, name_of, to_numpy
from opconform.model.result import Route
from opconform.reference import Expected


class _Array(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    data: bytes | list[str]
    is_uniform: bool = False  # `data` then holds one element


class _Expected(msgspec.Struct, array_like=True):
    want: _Array
    allowed: _Array
    signed_zeros: bool
    unrounded: _Array | None
    typical: _Array | None


class _Program(msgspec.Struct, array_like=True):
    form: str
    payload: bytes
    meta: dict[str, Any]
    inputs: list[tuple[str, _Array]]
    outputs: list[tuple[str, str]]
    route: Route
    opset: int | None
    note: str


class _Record(msgspec.Struct, array_like=True):
    outputs: list[_Expected | None]
    derived: list[_Expected | None] | None
    program: _Program


_decoded = msgspec.msgpack.Decoder(_Record).decode


def _pack(values: Array) -> _Array:
    dtype = name_of(values.dtype)
    if dtype == "string":
        return _Array(dtype, values.shape, values.ravel().tolist())
    data = values.tobytes()
    if values.size > 1 and data == data[: values.itemsize] * values.size:
        return _Array(dtype, values.shape, data[: values.itemsize], is_uniform=True)
    return _Array(dtype, values.shape, data)


def _unpack(packed: _Array) -> Array:
    if isinstance(packed.data, list):
        return np.array(packed.data, object).reshape(packed.shape)
    values = np.frombuffer(packed.data, to_numpy(packed.dtype))
    return np.full(packed.shape, values[0]) if packed.is_uniform else values.reshape(packed.shape)


def _pack_expected(expected: Expected | None) -> _Expected | None:
    if expected is None:
        return None
    optional = (
        None if part is None else _pack(part) for part in (expected.unrounded, expected.typical)
    )
    return _Expected(
        _pack(expected.want), _pack(expected.allowed), expected.signed_zeros, *optional
    )


def _unpack_expected(packed: _Expected | None) -> Expected | None:
    if packed is None:
        return None
    optional = (
        None if part is None else _unpack(part) for part in (packed.unrounded, packed.typical)
    )
    return Expected(_unpack(packed.want), _unpack(packed.allowed), packed.signed_zeros, *optional)


def encode_record(expectation: Expectation, program: Program) -> bytes:
    derived = expectation.derived
    record = _Record(
        outputs=[_pack_expected(each) for each in expectation.outputs],
        derived=None if derived is None else [_pack_expected(each) for each in derived],
        program=_Program(
            program.form,
            program.payload,
            dict(program.meta),
            [(name, _pack(values)) for name, values in program.inputs],
            list(program.outputs),
            program.route,
            program.opset,
            program.note,
        ),
    )
    return msgspec.msgpack.encode(record)


def decode_record(data: bytes) -> tuple[Expectation, Program]:
    record = _decoded(data)
    derived = None if record.derived is None else tuple(map(_unpack_expected, record.derived))
    stored = record.program
    program = Program(
        form=stored.form,
        payload=stored.payload,
        meta=stored.meta,
        inputs=[(name, _unpack(values)) for name, values in stored.inputs],
        outputs=stored.outputs,
        route=stored.route,
        opset=stored.opset,
        note=stored.note,
    )
    return Expectation(tuple(map(_unpack_expected, record.outputs)), derived), program
