"""Arithmetic by C++'s rules on a 64-bit machine. What C++ leaves undefined is Unknown.

Python's bool, int and float stand for bool, int and double; NumPy scalars for the other types.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.importers.evaluator.values import Unknown, Value
from opconform.model.dtypes import NAMES, integer_range, is_float, is_integer, to_numpy

FLOATS = frozenset(filter(is_float, NAMES))
NUMERIC = FLOATS | {"bool"} | frozenset(filter(is_integer, NAMES))
DTYPE_OF: dict[type, str] = {to_numpy(name).type: name for name in NUMERIC}
DTYPE_OF |= {bool: "bool", int: "int32", float: "float64", np.longlong: "int64"}

_RANKS = {"uint32": 1, "int64": 2, "uint64": 3, "float32": 5, "float64": 6}
_RANKS |= {name: 4 for name in FLOATS if name not in _RANKS}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_BITWISE: dict[str, Callable[[int, int], int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_UNDEFINED = Unknown("rests on arithmetic that C++ leaves undefined")


def is_number(value: Value) -> bool:
    return type(value) in DTYPE_OF


def to_python(value: Value) -> int | float:
    return float(value) if DTYPE_OF[type(value)] in FLOATS else int(value)


def cast(value: Value, dtype: str) -> Value:
    """Also takes a Python int of any size."""
    source = DTYPE_OF[type(value)]
    if dtype == "bool":
        return bool(value)
    if source == dtype and (type(value) is not int or -(2**31) <= value < 2**31):
        return value
    if dtype == "float64":
        return float(value)
    if dtype in FLOATS:
        # The narrow float classes are all built from a float.
        return to_numpy(dtype).type(np.float32(value))
    low, high = integer_range(dtype)
    if source in FLOATS and not low - 1 < float(value) < high + 1:
        return _UNDEFINED
    whole = (int(value) - low) % (high - low + 1) + low
    return whole if dtype == "int32" else to_numpy(dtype).type(whole)


def integer_literal(value: int, unsigned: bool, long: bool, decimal: bool = True) -> Value:
    for dtype in ("int32", "uint32", "int64", "uint64"):
        is_unsigned = dtype.startswith("u")
        if (long and dtype.endswith("32")) or (unsigned and not is_unsigned):
            continue
        if dtype == "uint32" and decimal and not unsigned:
            continue
        if value <= integer_range(dtype)[1]:
            return cast(value, dtype)
    return Unknown("has an integer literal of more than 64 bits")


def common_dtype(*values: Value) -> str:
    dtypes = ["int32", *(DTYPE_OF[type(value)] for value in values)]
    return max(dtypes, key=lambda dtype: _RANKS.get(dtype, 0))


def unary(symbol: str, value: Value) -> Value:
    dtype = common_dtype(value)
    plain = to_python(value)
    if symbol == "~":
        return _UNDEFINED if dtype in FLOATS else cast(~int(plain), dtype)
    return _checked(-plain if symbol == "-" else plain, dtype)


def binary(symbol: str, left: Value, right: Value) -> Value:
    if symbol in ("<<", ">>"):
        return _shift(symbol, left, right)
    if type(left) is int and type(right) is int:
        dtype, a, b = "int32", left, right
    else:
        dtype = common_dtype(left, right)
        a, b = (_operand(side, dtype) for side in (left, right))
    if symbol in _COMPARISONS:
        return _COMPARISONS[symbol](a, b)
    if symbol in _ARITHMETIC:
        return _checked(_ARITHMETIC[symbol](a, b), dtype)
    if dtype in FLOATS:
        return cast(float(np.float64(a) / b), dtype) if symbol == "/" else _UNDEFINED
    if symbol in _BITWISE:
        return cast(_BITWISE[symbol](a, b), dtype)
    if b == 0 or symbol not in ("/", "%"):
        return _UNDEFINED
    quotient = abs(a) // abs(b) * int(math.copysign(1, a * b))
    return _checked(quotient if symbol == "/" else a - quotient * b, dtype)


def _operand(value: Value, dtype: str) -> Any:
    return to_python(cast(value, dtype))


def _checked(result: int | float, dtype: str) -> Value:
    if dtype in ("int32", "int64"):
        low, high = integer_range(dtype)
        if not low <= result <= high:
            return _UNDEFINED
    return cast(result, dtype)


def _shift(symbol: str, left: Value, right: Value) -> Value:
    dtype = common_dtype(left)
    if dtype in FLOATS or not 0 <= int(right) < to_numpy(dtype).itemsize * 8:
        return _UNDEFINED
    return cast(int(left) << int(right) if symbol == "<<" else int(left) >> int(right), dtype)
