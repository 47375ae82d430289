"""Element types. Everywhere in opconform a dtype is its NumPy or ml_dtypes name, or "string"."""

from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Shape: TypeAlias = tuple[int, ...]

ONNX_NUMBERS: dict[str, int] = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "uint16": 4,
    "int16": 5,
    "int32": 6,
    "int64": 7,
    "string": 8,
    "bool": 9,
    "float16": 10,
    "float64": 11,
    "uint32": 12,
    "uint64": 13,
    "complex64": 14,
    "complex128": 15,
    "bfloat16": 16,
    "float8_e4m3fn": 17,
    "float8_e4m3fnuz": 18,
    "float8_e5m2": 19,
    "float8_e5m2fnuz": 20,
    "uint4": 21,
    "int4": 22,
    "float4_e2m1fn": 23,
    "float8_e8m0fnu": 24,
    "uint2": 25,
    "int2": 26,
    "float6_e2m3fn": 27,
    "float6_e3m2fn": 28,
}
BY_ONNX_NUMBER: dict[int, str] = {number: name for name, number in ONNX_NUMBERS.items()}
NAMES: tuple[str, ...] = tuple(ONNX_NUMBERS)


@cache
def to_numpy(name: str) -> np.dtype[Any]:
    """Strings are object arrays of `str`; types under 8 bits take one byte an element."""
    if name == "string":
        return np.dtype(object)
    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name, name))
    return dtype


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    return "string" if dtype.kind in "OUST" else dtype.name


def is_float(name: str) -> bool:
    return name.startswith(("float", "bfloat"))


def is_integer(name: str) -> bool:
    return name.startswith(("int", "uint"))


def is_complex(name: str) -> bool:
    return name.startswith("complex")


@cache
def float_info(name: str) -> Any:
    return ml_dtypes.finfo(to_numpy(name))


@cache
def integer_range(name: str) -> tuple[int, int]:
    """The least and the greatest value."""
    info = ml_dtypes.iinfo(to_numpy(name))
    return int(info.min), int(info.max)


def spacing(values: Array, name: str) -> Array:
    """The size of one ULP of the float type `name` at each float64 value."""
    info = float_info(name)
    magnitude = np.where(np.isfinite(values), np.abs(values), float(info.max))
    _, exponent = np.frexp(np.maximum(magnitude, float(info.smallest_normal)))
    return np.asarray(np.ldexp(1.0, exponent - 1 - int(info.nmant)))


def round_to(values: Array, name: str) -> Array:
    """float64 values rounded once, ties to even, into the float type `name`."""
    with np.errstate(all="ignore"):
        if name not in ("float64", "float32", "float16"):
            # ml_dtypes may convert through float32, which would round twice.
            step = spacing(values, name)
            values = np.rint(values / step) * step
        return np.asarray(values).astype(to_numpy(name))
