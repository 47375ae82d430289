"""Tensors in .npy and ONNX .pb files. Dtypes that .npy lacks are stored as their raw bits."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from opconform.model.case import MAX_TENSOR_BYTES
from opconform.model.dtypes import (
    BY_ONNX_NUMBER,
    Array,
    float_info,
    integer_range,
    is_float,
    name_of,
    to_numpy,
)


def stored_dtype(dtype: str) -> np.dtype[Any]:
    """The dtype itself if NumPy has it, and otherwise the unsigned integer of its size."""
    element = to_numpy(dtype)
    return element if element.isbuiltin == 1 else np.dtype(f"u{element.itemsize}")


def bit_width(dtype: str) -> int:
    if is_float(dtype):
        return int(float_info(dtype).bits)
    least, greatest = integer_range(dtype)
    return (greatest - least).bit_length()


def _load_npy(path: Path, dtype: str) -> Array:
    """Raises ValueError with the cause. Nothing is allocated until the header has been checked."""
    try:
        mapped: Array = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # a damaged header raises whatever NumPy's parser meets
        raise ValueError(f"is not a .npy file of plain values ({error})") from None
    element, stored = to_numpy(dtype), stored_dtype(dtype)
    if math.prod(mapped.shape) * max(element.itemsize, mapped.itemsize) > MAX_TENSOR_BYTES:
        raise ValueError("holds a tensor of over 1 GiB")
    if dtype == "string" and mapped.dtype.kind == "U":
        return np.array(mapped, object, order="C")
    if stored != element and mapped.dtype == np.dtype(f"V{element.itemsize}"):
        mapped = mapped.view(stored)  # what np.save makes of an ml_dtypes array
    if mapped.dtype.newbyteorder("=") != stored:
        wanted = dtype if stored == element else f"{dtype}'s raw bits as {stored.name}"
        raise ValueError(f"holds {mapped.dtype.name}, not {wanted}")
    values = np.array(mapped, stored, order="C")
    if stored != element and int(values.max(initial=0)) >> bit_width(dtype):
        raise ValueError(f"holds more than the {bit_width(dtype)} bits of {dtype} in an element")
    return values.view(element)


def read_proto(path: Path, kind: str) -> Any:
    """ONNX's message `kind` from a file, with no external data followed. Raises ValueError."""
    import onnx

    if path.stat().st_size > MAX_TENSOR_BYTES:
        raise ValueError("is over 1 GiB")
    content = path.read_bytes()
    try:
        return getattr(onnx, kind).FromString(content)
    except Exception:  # protobuf's errors share no base with Python's own
        raise ValueError(f"is not an ONNX {kind}") from None


def from_tensor_proto(proto: Any) -> Array:
    """Raises ValueError with the cause."""
    from onnx import numpy_helper

    if proto.data_type not in BY_ONNX_NUMBER:
        raise ValueError("holds no tensor of a known dtype")
    if proto.data_location == proto.EXTERNAL:
        raise ValueError("keeps a tensor as external data, which is not read")
    element = to_numpy(BY_ONNX_NUMBER[proto.data_type])
    if (
        min(proto.dims, default=0) < 0
        or math.prod(proto.dims) * element.itemsize > MAX_TENSOR_BYTES
    ):
        raise ValueError(f"holds a tensor of shape {list(proto.dims)}: negative, or over 1 GiB")
    try:
        return np.array(numpy_helper.to_array(proto), element, order="C")
    except (ValueError, TypeError, IndexError) as error:
        raise ValueError(f"holds a damaged tensor ({error})") from None


def from_raw_bits(values: Array, dtype: str) -> Array:
    """Up to onnx 1.18, its tests stored a bfloat16 tensor's bits as uint16."""
    is_raw = (name_of(values.dtype), dtype) == ("uint16", "bfloat16")
    return values.view(to_numpy(dtype)) if is_raw else values


def load_tensor_file(path: Path, dtype: str) -> Array:
    """A .npy file, or ONNX's .pb. Raises ValueError with the cause."""
    if path.suffix.lower() != ".pb":
        return _load_npy(path, dtype)
    values = from_raw_bits(from_tensor_proto(read_proto(path, "TensorProto")), dtype)
    if name_of(values.dtype) != dtype:
        raise ValueError(f"holds {name_of(values.dtype)}, not {dtype}")
    return values
