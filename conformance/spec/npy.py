"""Tensors in .npy files. Dtypes that the format lacks are stored as their raw bits."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from opconform.model.case import MAX_TENSOR_BYTES
from opconform.model.dtypes import Array, float_info, integer_range, is_float, to_numpy


def stored_dtype(dtype: str) -> np.dtype[Any]:
    """The dtype itself if NumPy has it, and otherwise the unsigned integer of its size."""
    element = to_numpy(dtype)
    return element if element.isbuiltin == 1 else np.dtype(f"u{element.itemsize}")


def bit_width(dtype: str) -> int:
    if is_float(dtype):
        return int(float_info(dtype).bits)
    least, greatest = integer_range(dtype)
    return (greatest - least).bit_length()


def load_npy(path: Path, dtype: str) -> Array:
    """Raises ValueError with the cause. Nothing is allocated until the header has been checked."""
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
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
