"""The runner protocol's frames, and the classes that a Python runner works with.

docs/runner-protocol.md specifies it.
"""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

# What users' runners may import from `opconform_runner`. docs/own-backend.md is the reference.
__all__ = ["BadOutputs", "Raised", "Reply", "Request", "Skip", "Tensor", "Unsupported"]

VERSION = 1
MAGIC = b"\x89OPCONF\n"
PREFIX = struct.Struct("<8sIQ")  # the magic word, the JSON header's length, the body's length

_NUMPY_DTYPES = frozenset(
    {"bool", "float16", "float32", "float64", "complex64", "complex128"}
    | {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
)
_LENGTH = struct.Struct("<I")


class Unsupported(Exception):
    """The runtime says that it lacks this operator, dtype, attribute or opset."""


class Skip(Exception):
    """No kernel of the runtime can be judged on this case, through no fault of the runtime's."""


class Raised(Exception):
    """The runtime itself raised, in these words. Only that counts as refusing invalid input."""


class BadOutputs(Exception):
    """The runtime raised nothing, but what it gave is not tensors."""


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip()


@contextmanager
def runtime_call() -> Iterator[None]:
    """Marks what is raised within as the runtime's.

    In a `Runner` that sets `marks_runtime_calls`, any other exception is a fault of opconform's.
    """
    try:
        yield
    except (Unsupported, Skip, Raised, BadOutputs, SystemExit):
        raise
    except BaseException as error:  # Rust's panics are not Exceptions
        raise Raised(described(error)) from error


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name


@cache
def storage_dtype(dtype: str) -> np.dtype[Any]:
    """How NumPy alone holds a dtype: bfloat16 as uint16 bits, smaller ones as a byte each."""
    if dtype in _NUMPY_DTYPES:
        return np.dtype(dtype)
    return np.dtype({"string": object, "bfloat16": np.uint16}.get(dtype, np.uint8))


@dataclass
class Tensor:
    """`array` has the `storage_dtype` of `dtype`."""

    dtype: str
    array: NDArray[Any]
    name: str = ""

    @classmethod
    def of(cls, values: Any, name: str = "") -> Tensor:
        """From an array that has its real dtype, be it one of ml_dtypes'."""
        array = np.asarray(values)
        if array.dtype.kind in "OUST":
            return cls("string", array.astype(object), name)
        dtype = _name_of(array.dtype)
        if dtype in _NUMPY_DTYPES:
            return cls(dtype, array.astype(storage_dtype(dtype), copy=False), name)
        return cls(dtype, array.view(storage_dtype(dtype)), name)

    def typed(self) -> NDArray[Any]:
        """The array in its real dtype. Those that NumPy lacks need ml_dtypes."""
        if self.dtype in _NUMPY_DTYPES or self.dtype == "string":
            return self.array
        try:
            import ml_dtypes

            return np.asarray(self.array.view(getattr(ml_dtypes, self.dtype)))
        except (ImportError, AttributeError) as error:
            raise Skip(f"the runner's environment has no ml_dtypes with {self.dtype}") from error


def require_dtypes(tensors: Sequence[Tensor]) -> None:
    """Skips before the runtime can be blamed for a program that we couldn't have fed."""
    for tensor in tensors:
        tensor.typed()


@dataclass
class Request:
    form: str
    payload: bytes
    meta: dict[str, Any]
    inputs: list[Tensor]  # the first feeds
    outputs: list[tuple[str, str]]  # the name and dtype of each tensor to fetch
    # Call this before slow one-off work, such as compiling, so that it doesn't read as a hang.
    warming_up: Callable[[], None] = field(default=lambda: None, repr=False)


@dataclass
class Reply:
    outputs: list[Tensor]
    device: str = ""
    route: str | None = None  # corrects the lowering's word
    note: str = ""  # what a reader of the result must know, such as that float16 was widened
    overwrote: str = ""  # what the runtime changed that it must not, such as "its input x"
    no_kernel: str = ""  # why none ran, so that right outputs earn no pass


# What a runner's `load` returns: it runs the loaded program on one set of inputs.
Loaded = Callable[[list[Tensor]], Reply]


def _encoded(tensor: Tensor) -> bytes:
    if tensor.dtype != "string":
        return tensor.array.tobytes()
    texts = [each if isinstance(each, bytes) else each.encode() for each in tensor.array.flat]
    return b"".join(_LENGTH.pack(len(text)) + text for text in texts)


def _decoded(dtype: str, shape: Sequence[int], data: memoryview) -> NDArray[Any]:
    if any(not isinstance(length, int) or length < 0 for length in shape):
        raise ValueError(f"{shape} is no shape")
    misfit = "{} bytes are no tensor of dtype {!r} and shape {}"
    if dtype != "string":
        if len(data) != math.prod(shape) * storage_dtype(dtype).itemsize:
            raise ValueError(misfit.format(len(data), dtype, shape))
        # The copy is aligned and writable.
        return np.frombuffer(data, storage_dtype(dtype)).reshape(shape).copy()
    texts, start = [], 0
    for _ in range(math.prod(shape)):
        (length,) = _LENGTH.unpack_from(data, start)
        start += _LENGTH.size + length
        texts.append(bytes(data[start - length : start]).decode(errors="replace"))
    if start != len(data):
        raise ValueError(misfit.format(len(data), dtype, shape))
    return np.array(texts, object).reshape(shape)


def pack(header: dict[str, Any], payload: bytes = b"", tensors: Sequence[Tensor] = ()) -> bytes:
    blobs = [_encoded(tensor) for tensor in tensors]
    described = [
        {
            "name": tensor.name,
            "dtype": tensor.dtype,
            "shape": tensor.array.shape,
            "bytes": len(blob),
        }
        for tensor, blob in zip(tensors, blobs)
    ]
    text = json.dumps({**header, "payload_bytes": len(payload), "tensors": described}).encode()
    prefix = PREFIX.pack(MAGIC, len(text), len(payload) + sum(map(len, blobs)))
    return b"".join([prefix, text, payload, *blobs])


def unpack(text: bytes, body: bytes) -> tuple[dict[str, Any], bytes, list[Tensor]]:
    """A frame's header, payload and tensors. Raises ValueError if it is malformed."""
    try:
        header = json.loads(text)
        start = header.get("payload_bytes", 0)
        payload, tensors = body[:start], []
        for each in header.get("tensors", ()):
            data = memoryview(body)[start : start + each["bytes"]]
            array = _decoded(each["dtype"], each["shape"], data)
            tensors.append(Tensor(each["dtype"], array, each.get("name", "")))
            start += each["bytes"]
    except json.JSONDecodeError as error:
        raise ValueError(f"the header is not JSON: {error}") from error
    except KeyError as error:
        raise ValueError(f"a tensor lacks {error}") from error
    except (AttributeError, TypeError, RecursionError, struct.error) as error:
        raise ValueError(f"{type(error).__name__}: {error}") from error
    if start != len(body):
        raise ValueError(f"the header describes {start} bytes, but the body has {len(body)}")
    return header, payload, tensors
