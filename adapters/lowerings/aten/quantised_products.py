"""Convolutions and matrix products on the kernels of PyTorch's quantised engines."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.adapters.lowerings.aten.calls import DType, call, cast, like, shaped
from opconform.adapters.lowerings.aten.layout import view
from opconform.adapters.lowerings.aten.quantisation import parameters, quant_of, real_values
from opconform.adapters.lowerings.aten.quantised_tensors import (
    QUANTISED_TYPES,
    engine_rule,
    giving,
    unwrapped,
    wrapped,
)
from opconform.adapters.lowerings.core import Node, NoIntegerKernel, Value, need, producer

_PACKED = Value("packed", ())  # weights in an engine's own layout, which are no tensor


def _weights(w: Value | None, channels: int, *, transposed: bool = False) -> Value:
    """The engines take int8 only. Moving uint8 and its zero point down by 128 changes no value."""
    if not (w and w.quant and w.dtype in ("uint8", "int8")) or producer(w):
        raise NoIntegerKernel("PyTorch packs 8-bit weights that are known beforehand")
    if w.quant.axis is not None and w.axis(w.quant.axis) != channels:
        raise NoIntegerKernel("PyTorch's weights have a scale for each output channel")
    shift = 128 * (w.dtype == "uint8")
    values = (w.values.astype(np.int16) - shift).astype(np.int8)
    axis = None if w.quant.axis is None else 0 if transposed else channels
    zero_points = tuple(zero_point - shift for zero_point in w.quant.zero_point)
    signed = Value.of(np.ascontiguousarray(values.T) if transposed else values, const=w.const)
    return wrapped(signed, replace(w.quant, zero_point=zero_points, axis=axis))


def _bias(b: Value | None) -> Value | None:
    """Packing takes it as floats."""
    if b and (producer(b) or not (b.quant or b.dtype == "float32")):
        raise NoIntegerKernel("PyTorch packs a bias that is known beforehand")
    return real_values(b) if b and b.quant else b


def convolution(
    kind: Value, x: Value, w: Value | None, b: Value | None, window: Sequence[Any]
) -> Value:
    """`window` is the rest of `convolution`'s arguments."""
    strides, pads, dilations, is_transposed, extras, groups = window
    name = f"quantized::conv{'_transpose' * is_transposed}{x.rank - 2}d"
    settings = [strides, pads, *[extras] * is_transposed, dilations, groups]
    weights = _weights(w, int(is_transposed))
    packed = giving(_PACKED, f"{name}_prepack", weights, _bias(b), *settings, role="layout")
    overload = "" if is_transposed or x.rank == 3 else ".new"
    return giving(kind, name + overload, x, packed, *parameters(quant_of(kind)))


def linear(node: Node) -> Value | None:
    """Of Gemm or MatMul, if it is a fully connected layer."""
    x, w, b, y = node.first, node.input(1), node.input(2), node.result
    if not (w and w.rank == 2 and y.quant):
        return None
    is_transposed = node.op == "Gemm" and node["transB"]
    if node.op == "Gemm":
        is_scaled = node["alpha"] != 1 or (node["beta"] != 1 and b)
        if is_scaled or node["transA"] or x.rank != 2 or (b and b.shape != y.shape[-1:]):
            return None
    weights = _weights(w, int(not is_transposed), transposed=not is_transposed)
    packed = giving(_PACKED, "quantized::linear_prepack", weights, _bias(b), role="layout")
    rows = wrapped(x if x.rank > 1 else view(x, (1, x.size)), quant_of(x))
    kind = Value(QUANTISED_TYPES[y.dtype], rows.resized(-1, weights.shape[0]), quant=y.quant)
    made = giving(kind, "quantized::linear", rows, packed, *parameters(y.quant))
    if x.rank == 1:
        made = giving(made.like(y.shape), "view_copy", made, y.shape, role="layout")
    return unwrapped(made)


@engine_rule("MatMulInteger")
def matmul_integer(
    node: Node, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    """`_int_mm` has no zero points, so their share is taken off its sums."""
    need(a.rank == b.rank == 2 and a.size and b.size, "ATen's _int_mm takes two filled matrices")
    a_offset = a_zero and view(cast(a_zero, "int32"), (a_zero.size, 1))
    b_offset = b_zero and view(cast(b_zero, "int32"), (1, b_zero.size))
    if b.dtype == "uint8":  # it takes int8 only
        b = cast(like(cast(b, "int32"), "sub.Scalar", 128), "int8")
        b_offset = like(b_offset or Value.of(np.zeros((1, 1), np.int32)), "sub.Scalar", 128)
    y = call("int32", node.result.shape, "_int_mm", a, b)
    if a_offset:
        y = like(y, "sub.Tensor", like(_totals(cast(b, "int32"), 0), "mul.Tensor", a_offset))
    if b_offset:
        centred = like(cast(a, "int32"), "sub.Tensor", a_offset) if a_offset else cast(a, "int32")
        y = like(y, "sub.Tensor", like(_totals(centred, 1), "mul.Tensor", b_offset))
    return y


def _totals(x: Value, axis: int) -> Value:
    return shaped(x, x.resized(axis, 1), "sum.dim_IntList", [axis], True, dtype=DType(x.dtype))
