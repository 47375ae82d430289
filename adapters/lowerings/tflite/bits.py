"""Operators on the bits of integers."""

from opconform.adapters.lowerings.core import Node, Value, need, record
from opconform.adapters.lowerings.tflite import stablehlo
from opconform.adapters.lowerings.tflite.calls import apply, rule, scalar
from opconform.model.dtypes import integer_range


@rule("BitwiseXor")
def bitwise_xor(node: Node, a: Value, b: Value) -> Value:
    return apply(node, "BITWISE_XOR", a, b)


@rule("BitwiseNot")
def bitwise_not(node: Node, x: Value) -> Value:
    low, high = integer_range(x.dtype)
    return apply(node, "BITWISE_XOR", x, scalar(-1 if low else high, x))


@rule("BitwiseAnd")
def bitwise_and(node: Node, a: Value, b: Value) -> Value:
    return stablehlo.pairwise("STABLEHLO_AND", a, b)


@rule("BitwiseOr")
def bitwise_or(node: Node, a: Value, b: Value) -> Value:
    """STABLEHLO_OR has no kernel."""
    return bitwise_xor(node, bitwise_xor(node, a, b), bitwise_and(node, a, b))


def _bits_as(x: Value, dtype: str) -> Value:
    if x.dtype == dtype:
        return x
    return record("BITCAST", [x], {}, [Value(dtype, x.shape)], "bridge")[0]


@rule("BitShift")
def bit_shift(node: Node, x: Value, y: Value) -> Value:
    is_within = ((y.values >= 0) & (y.values < 8 * y.values.itemsize)).all()
    need(is_within, "TFLite leaves a shift beyond the type's width to the implementation")
    if node["direction"] == "RIGHT":
        return apply(node, "RIGHT_SHIFT", x, y)
    signed = x.dtype.removeprefix("u")  # the kernel takes no others, and the bits are the same
    shifted = stablehlo.pairwise("STABLEHLO_SHIFT_LEFT", _bits_as(x, signed), _bits_as(y, signed))
    return _bits_as(shifted, x.dtype)
