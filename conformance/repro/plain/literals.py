"""Values as Python source that gives them back exactly."""

import math
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from opconform.adapters.runners.protocol import storage_dtype
from opconform.model.dtypes import Array, is_complex, is_float, name_of

WIDTH = 100
_SPECIAL = {"nan": "np.nan", "-nan": "-np.nan", "inf": "np.inf", "-inf": "-np.inf"}
_FEW = 4


def numpy_has(dtype: str) -> bool:
    return dtype == "string" or storage_dtype(dtype).name == dtype


def dtype_source(dtype: str) -> str:
    if dtype in ("string", "bool"):
        return {"string": "object", "bool": "bool"}[dtype]
    return f"np.{dtype}" if numpy_has(dtype) else f"ml_dtypes.{dtype}"


def _digits(value: Any, spell: Callable[[Any], str]) -> str:
    if math.isnan(value):
        return "-nan" if np.signbit(float(value)) else "nan"
    return repr(float(spell(value)))


def number_source(value: Any) -> str:
    """A float in as few digits as its own type needs."""
    digits = _digits(value, str)
    return _SPECIAL.get(digits, digits)


def call_source(function: str, *arguments: str, indent: int = 0) -> str:
    """On one line if that fits, else with each argument on its own."""
    line = f"{function}({', '.join(arguments)})"
    if indent + len(line) <= WIDTH and "\n" not in line:
        return line
    return f"{function}(\n" + "".join(indented(f"{each},") + "\n" for each in arguments) + ")"


def indented(source: str) -> str:
    return textwrap.indent(source, "    ")


def list_source(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _filled(words: list[str]) -> str:
    """A list over as many lines as it takes. A word may hold spaces."""
    lines = [""]
    for word in words:
        if lines[-1] and len(lines[-1] + word) > WIDTH - 6:
            lines.append("")
        lines[-1] += f"{word}, "
    return "[\n" + "".join(f"    {line.rstrip()}\n" for line in lines) + "]"


def _float_words(values: Array) -> list[str] | None:
    """None where only bits can say it, as for a NaN with a payload."""
    for spell in (str, lambda value: str(float(value))):
        words = [_digits(value, spell) for value in values.flat]
        with np.errstate(all="ignore"):
            read = np.array([float(word) for word in words], values.dtype)
        if read.tobytes() == values.tobytes():
            return [_SPECIAL.get(word, word) for word in words]
    return None


def _words(values: Array) -> list[str] | None:
    dtype = name_of(values.dtype)
    if is_complex(dtype):
        real, imaginary = _float_words(values.real), _float_words(values.imag)
        if real is None or imaginary is None:
            return None
        return [f"complex({a}, {b})" for a, b in zip(real, imaginary, strict=True)]
    if is_float(dtype):
        return _float_words(values)
    plain: Callable[[Any], object] = {"string": str, "bool": bool}.get(dtype, int)
    return [repr(plain(value)) for value in values.flat]


def is_uniform(values: Array) -> bool:
    if values.dtype == object:
        return False
    raw = values.tobytes()
    return values.size > _FEW and raw == raw[: values.itemsize] * values.size


def array_source(values: Array) -> str:
    dtype, shape = dtype_source(name_of(values.dtype)), values.shape
    if not values.size:
        return f"np.empty({shape}, {dtype})"
    if is_uniform(values) and (first := _words(values.reshape(-1)[:1])):
        return f"np.full({shape}, {first[0]}, {dtype})"
    words = _words(values)
    if words is None:
        unsigned = f"uint{8 * min(values.itemsize, 8)}"
        bits = [hex(each) for each in np.frombuffer(values.tobytes(), unsigned).tolist()]
        return f"np.array({_filled(bits)}, np.{unsigned}).view({dtype}).reshape({shape})"
    nested = words
    for length in reversed(shape):
        nested = [list_source(nested[at : at + length]) for at in range(0, len(nested), length)]
    if len(line := f"np.array({nested[0]}, {dtype})") <= WIDTH - 12 or not shape:
        return line
    return f"np.array({_filled(words)}, {dtype})" + (f".reshape{shape}" if len(shape) > 1 else "")
