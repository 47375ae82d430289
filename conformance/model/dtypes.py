"""Element types. Everywhere in opconform a dtype is its NumPy or ml_dtypes name, or "string"."""

import re
from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

from opconform.model.errors import did_you_mean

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
HALVES = ("float16", "bfloat16")
# NumPy's own, and bfloat16.
COMMON_DTYPES = (
    *("bool", "string", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *(*HALVES, "float32", "float64", "complex64", "complex128"),
)

# How other projects spell dtypes, in lower case and without underscores.
_LIBRARY_PREFIX = re.compile(r"^(dt|onnxtensorelementdatatype|ktflite|ggmltype|type|cl|k)")
_WORDS = {
    "half": "float16",
    "single": "float32",
    "double": "float64",
    "float": "float32 float64",
    "bfloat": "bfloat16",
    "char": "int8",
    "uchar": "uint8",
    "byte": "int8 uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32 int64",
    "integer": "int32 int64",
    "uint": "uint32 uint64",
    "long": "int64",
    "longlong": "int64",
    "ulong": "uint64",
    "complex": "complex64 complex128",
    "cfloat": "complex64",
    "cdouble": "complex128",
    "boolean": "bool",
    "pred": "bool",
    "str": "string",
    "object": "string",
    # NumPy counts bytes, where others count bits.
    "f2": "float16",
    "f4": "float32 float4_e2m1fn",
    "f8": "float64 float8_e4m3fn float8_e5m2",
    "i1": "bool int8",
    "i2": "int2 int16",
    "i4": "int4 int32",
    "i8": "int8 int64",
}
_KINDS = {
    "float": "f|fp",
    "bfloat": "bf",
    "int": "i|s|si|sint|qint",
    "uint": "u|ui|quint",
    "complex": "c",
}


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


def dtype_hint(word: str) -> str:
    """The end of an error message that names the dtype that `word` stands for, or ""."""
    if meant := _meant_by(word):
        return f"; did you mean {' or '.join(map(repr, meant))}?"
    # A slip of the keys may be in the letters; a dtype of another width is no help.
    width = re.findall(r"\d+", word)[:1]
    return did_you_mean(word, (name for name in NAMES if re.findall(r"\d+", name)[:1] == width))


def _meant_by(word: str) -> list[str]:
    if re.fullmatch(r"[<>|=]([iu][1248]|f[248]|c8|c16|b1)", word):
        return [np.dtype(word).name]
    whole = word.strip().lower()
    # The last name in tensor(float), torch.float32, at::kHalf or <class 'numpy.int8'>.
    *_, last = ["", *re.findall(r"\w[\w -]*", whole)]
    bare = _LIBRARY_PREFIX.sub("", re.sub(r"_t$|[_ -]", "", last)).replace("unsigned", "u")
    if bare in ("float", "int") and bare != whole and not whole.startswith(("np.", "numpy.", "<")):
        return [f"{bare}32"]  # in every library but NumPy, where they are Python's own
    if bare in _WORDS:
        return _WORDS[bare].split()
    for kind, short in _KINDS.items():
        bare = re.sub(rf"^({short})(?=\d)", kind, bare)
    names = {name.replace("_", ""): name for name in NAMES}
    if bare in names:
        return [names[bare]]
    # float8 and e4m3 are each a part of several names.
    is_part = re.fullmatch(r"float[468](e.*)?|e\dm\d.*", bare)
    return [name for key, name in names.items() if is_part and bare in key]
