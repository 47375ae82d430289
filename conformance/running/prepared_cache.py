"""Keeps the bounds and ONNX models of ONNX's own tests from one run to the next.

They are the same cases in every run, and deriving their bounds costs more than their kernels do.
"""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import ml_dtypes
import msgspec
import numpy as np

from opconform.adapters import Program
from opconform.judging.expectation import Expectation
from opconform.model.dtypes import Array, name_of, to_numpy
from opconform.model.result import Route
from opconform.reference import Expected
from opconform.running.prepared import Prepared
from opconform.suites.cache import cache_folder, read_cached, write_cached
from opconform.suites.onnx_tests import cache_key

_ONNX_LOWERING = "opconform.adapters.lowerings.onnx_model:lower"
_SOURCES = {
    "opconform": ("judging/*.py", "model/*.py", "definitions/**/*.py", "running/prepared*.py"),
    "opconform.reference": ("**/*.py",),
    "opconform.adapters": ("adapter.py", "lowerings/onnx_*.py"),
}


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
    payload: bytes
    meta: dict[str, Any]
    inputs: list[tuple[str, _Array]]
    outputs: list[tuple[str, str]]
    route: Route
    opset: int | None


class _Record(msgspec.Struct, array_like=True):
    outputs: list[_Expected | None]
    derived: list[_Expected | None] | None
    program: _Program


_decode_record = msgspec.msgpack.Decoder(_Record).decode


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


def _pack_expected(each: Expected | None) -> _Expected | None:
    if each is None:
        return None
    optional = (None if part is None else _pack(part) for part in (each.unrounded, each.typical))
    return _Expected(_pack(each.want), _pack(each.allowed), each.signed_zeros, *optional)


def _unpack_expected(each: _Expected | None) -> Expected | None:
    if each is None:
        return None
    optional = (None if part is None else _unpack(part) for part in (each.unrounded, each.typical))
    return Expected(_unpack(each.want), _unpack(each.allowed), each.signed_zeros, *optional)


def _encode(expectation: Expectation, program: Program) -> bytes:
    derived = expectation.derived
    record = _Record(
        outputs=[_pack_expected(each) for each in expectation.outputs],
        derived=None if derived is None else [_pack_expected(each) for each in derived],
        program=_Program(
            program.payload,
            dict(program.meta),
            [(name, _pack(values)) for name, values in program.inputs],
            list(program.outputs),
            program.route,
            program.opset,
        ),
    )
    return msgspec.msgpack.encode(record)


def _decode(data: msgspec.Raw) -> tuple[Expectation, Program]:
    record = _decode_record(data)
    derived = None if record.derived is None else tuple(map(_unpack_expected, record.derived))
    stored = record.program
    program = Program(
        form="onnx",
        payload=stored.payload,
        meta=stored.meta,
        inputs=[(name, _unpack(values)) for name, values in stored.inputs],
        outputs=stored.outputs,
        route=stored.route,
        opset=stored.opset,
    )
    return Expectation(tuple(map(_unpack_expected, record.outputs)), derived), program


def _key() -> str:
    """It covers all the code that a record is derived by, so no edit can leave one stale."""
    hasher = hashlib.sha256(f"{cache_key()} {np.__version__} {ml_dtypes.__version__}".encode())
    for package, patterns in _SOURCES.items():
        for pattern in patterns:
            for source in sorted(Path(str(files(package))).glob(pattern)):
                hasher.update(zlib.crc32(source.read_bytes()).to_bytes(4))
    return hasher.hexdigest()[:24]


class PreparedCache:
    """Each process adds a file of its own for the cases that it missed, so none needs a lock."""

    def __init__(self) -> None:
        self._missed: dict[str, msgspec.Raw] = {}

    @cached_property
    def _prefix(self) -> str:
        return f"prepared-{_key()}-"

    @cached_property
    def _stored(self) -> dict[str, msgspec.Raw]:
        stored: dict[str, msgspec.Raw] = {}
        with suppress(OSError):
            for path in cache_folder().glob(f"{self._prefix}*.bin"):
                if content := read_cached(path):
                    stored |= msgspec.msgpack.decode(content, type=dict[str, msgspec.Raw])
        return stored

    def recall(self, prepared: Prepared) -> None:
        if prepared.digest in self._stored:
            prepared.adopt(_ONNX_LOWERING, *_decode(self._stored[prepared.digest]))

    def remember(self, prepared: Prepared) -> None:
        if prepared.digest not in self._stored and (made := prepared.made_for(_ONNX_LOWERING)):
            self._missed[prepared.digest] = msgspec.Raw(_encode(*made))

    def save(self) -> None:
        missed, self._missed = self._missed, {}
        if missed:
            path = cache_folder() / f"{self._prefix}{os.urandom(8).hex()}.bin"
            write_cached(path, msgspec.msgpack.encode(missed))
            with suppress(OSError):
                for other in cache_folder().glob("prepared-*.bin"):
                    if not other.name.startswith(self._prefix):
                        other.unlink()
