"""Saturating casts, quantisation, and the packing of small codes."""

import numpy as np

from opconform.adapters.lowerings.compositions.steps import (
    along,
    cast,
    composition,
    constant,
    filled,
    joined,
    moved,
    need_room,
    part,
    reduced,
    repeated,
    reshape,
    step,
    wide,
)
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import float_info, integer_range, is_float, is_integer, to_numpy


def _saturated(x: Value, dtype: str) -> Value:
    """By Where, since Clip needn't keep a NaN or the sign of a zero."""
    largest = float(float_info(dtype).max)
    capped = step("Where", step("Greater", x, largest), largest, x)
    return cast(step("Where", step("Less", x, -largest), -largest, capped), dtype)


def _saturates(node: Node) -> bool:
    dtype = node.result.dtype
    if not is_float(dtype) or dtype == "float8_e8m0fnu":
        return False
    bits = float_info(dtype).bits
    return bool((node["saturate"] != 0 and bits == 8) or bits < 8)


@composition("Cast", "CastLike")
def saturating_cast(node: Node, x: Value, _like: Value | None = None) -> Value:
    need(_saturates(node) and x.dtype != "string", "only a saturating cast has a composition")
    return _saturated(x if x.dtype == "float64" else cast(x, "float32"), node.result.dtype)


def stored(steps: Value, zero_point: Value | None, dtype: str) -> Value:
    """A float count of steps from the zero point, as an integer."""
    whole = step("Round", steps)
    if zero_point:
        whole = step("Add", whole, cast(zero_point, whole.dtype))
    return cast(step("Clip", whole, *integer_range(dtype)), dtype)


def centred(x: Value, zero_point: Value | None) -> Value:
    steps = cast(x, "float32")
    return step("Sub", steps, cast(zero_point, "float32")) if zero_point else steps


def _spread(node: Node, parameter: Value) -> Value:
    """A scale or a zero point, ready to broadcast against the first input."""
    x, axis, block_size = node.first, node.first.axis(node["axis"] or 0), node["block_size"]
    parameter = cast(parameter, "float32")
    if parameter.size == 1:
        return reshape(parameter)
    if not block_size:
        return along(parameter, axis, x.rank)
    return part(repeated(parameter, block_size, axis), axis, 0, x.shape[axis])


@composition("QuantizeLinear", ignoring=["saturate", "precision"])
def quantize(node: Node, x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    steps, dtype = step("Div", cast(x, "float32"), _spread(node, scale)), node.result.dtype
    if is_integer(dtype):
        return stored(steps, zero_point and _spread(node, zero_point), dtype)
    if zero_point:
        steps = step("Add", steps, _spread(node, zero_point))
    return _saturated(steps, dtype) if _saturates(node) else steps


@composition("DequantizeLinear", follows_reference=True)
def dequantize(node: Node, x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    steps = centred(x, zero_point and _spread(node, zero_point))
    return step("Mul", steps, wide(_spread(node, scale)))


def _grouping(node: Node, word: str) -> tuple[int, int, int, str]:
    """The radix, the codes and the bits in a group, and a dtype that holds a group or a word."""
    radix, size = (2 ** node["bits"], 1) if node["bits"] else (node["radix"], node["group_size"])
    width = (radix**size - 1).bit_length()
    return radix, size, width, "int32" if width < 32 and word == "uint8" else "int64"


def _digits(numbers: Value, base: int, count: int) -> Value:
    """Each row's numbers in turn as `count` digits, the least significant first."""
    rows, length = numbers.shape
    need_room(numbers.size * count)
    places = constant(base ** np.arange(count), numbers.dtype)
    digits = step("Mod", step("Div", reshape(numbers, rows, length, 1), places), base)
    return reshape(digits, rows, length * count)


def _numbers(digits: Value, base: int, count: int, length: int) -> Value:
    """The reverse. Missing digits are zero, and spare ones are dropped."""
    (rows, given), wanted = digits.shape, length * count
    kept = part(digits, 1, 0, min(given, wanted))
    whole = joined([kept, filled(kept, 1, wanted - kept.shape[1])], 1)
    places = constant(base ** np.arange(count), digits.dtype)
    return reduced("ReduceSum", step("Mul", reshape(whole, rows, length, count), places), 2)


def _as_rows(node: Node, dtype: str) -> Value:
    need(node.first.size, "an empty tensor has no composition")
    last = moved(cast(node.first, dtype), node["axis"], -1)
    return reshape(last, last.size // last.shape[-1], last.shape[-1])


def _from_rows(node: Node, rows: Value) -> Value:
    others = np.delete(node.result.shape, node["axis"]).tolist()
    return moved(reshape(rows, *others, rows.shape[1]), -1, node["axis"])


@composition("Pack", ignoring=["output_type"])
def pack(node: Node, x: Value) -> Value:
    radix, size, width, dtype = _grouping(node, node.result.dtype)
    codes, word_bits = _as_rows(node, dtype), 8 * to_numpy(node.result.dtype).itemsize
    bits = _digits(_numbers(codes, radix, size, -(-codes.shape[1] // size)), 2, width)
    return _from_rows(node, _numbers(bits, 2, word_bits, node.result.shape[node["axis"]]))


@composition("Unpack")
def unpack(node: Node, x: Value, count: Value) -> Value:
    radix, size, width, dtype = _grouping(node, x.dtype)
    bits = _digits(_as_rows(node, dtype), 2, 8 * to_numpy(x.dtype).itemsize)
    codes = _digits(_numbers(bits, 2, width, -(-count.item // size)), radix, size)
    return _from_rows(node, part(codes, 1, 0, count.item))


@composition("Pow")
def power_of_mixed_types(node: Node, base: Value, exponent: Value) -> Value:
    need(base.dtype != exponent.dtype, "only a Pow of two dtypes has a composition")
    base = wide(base) if base.is_float else cast(base, "float64") if exponent.is_float else base
    return step("Pow", base, cast(exponent, base.dtype))
