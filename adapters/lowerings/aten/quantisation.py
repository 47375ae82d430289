"""To stored integers and back, in the `quantized_decomposed` calls that exporting gives."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings.aten.calls import DType, call, cast, rule
from opconform.adapters.lowerings.aten.layout import view
from opconform.adapters.lowerings.core import Node, Quantisation, Value, need, producer
from opconform.model.case import Quant
from opconform.model.dtypes import HALVES, integer_range

_STORED = ("uint8", "int8", "uint16", "int16", "int32")
_REAL = ("float32", *HALVES)


def quant_of(value: Value) -> Quant:
    assert value.quant
    return value.quant


def real_values(x: Value) -> Value:
    """What a quantised input stands for, worked out here. Only for parameters, such as a bias."""
    scale, zero_point = quant_of(x).arrays(x.rank)
    real = np.asarray((x.values.astype(np.int64) - zero_point) * scale, np.float32)
    return Value.of(real, const=x.const)


def parameters(quant: Quant) -> Sequence[object]:
    """As the calls for a whole tensor take them, or those for channels."""
    if quant.axis is None:
        return quant.scale[0], quant.zero_point[0]
    scales, zero_points = np.array(quant.scale, np.float64), np.array(quant.zero_point, np.int64)
    return Value.of(scales), Value.of(zero_points), quant.axis


def stated_quant(scale: Value, zero_point: Value | None, axis: int) -> Quant:
    """What an operator's inputs say. `axis` counts only if there are several scales."""
    is_computed = any(value and producer(value) for value in (scale, zero_point))
    need(not is_computed, "ATen takes scales and zero points as numbers, not computed tensors")
    need(scale.rank <= 1, "ATen has a scale for a tensor or for each channel, and no other")
    scales = tuple(scale.values.astype(np.float64).ravel().tolist())
    zero_points = tuple(zero_point.ints) if zero_point else (0,) * scale.size
    need(len(zero_points) == len(scales), "ATen has one zero point for each scale")
    return Quant(scales, zero_points, None if scale.size == 1 else axis)


def _convert(x: Value, dtype: str, settings: Sequence[object]) -> Value:
    """From floats to integers, or back. `settings` are the scale, the zero point and any axis."""
    stored, real = (dtype, x.dtype) if x.is_float else (x.dtype, dtype)
    need(stored in _STORED and real in _REAL, f"ATen doesn't quantise {real} as {stored}")
    form = "channel" if len(settings) == 3 else "tensor"
    if form == "tensor" and isinstance(settings[0], Value):
        form = "tensor.tensor"
    op = f"quantized_decomposed::{'' if x.is_float else 'de'}quantize_per_{form}"
    result = {"out_dtype": DType(dtype)} if dtype in HALVES else {}
    return call(dtype, x.shape, op, x, *settings, *integer_range(stored), DType(stored), **result)


def dequantise(x: Value) -> Value:
    if x.dtype == "int32" and x.const:  # PyTorch's quantised models hold a bias as floats
        return real_values(x)
    return _convert(x, "float32", parameters(quant_of(x)))


def quantise(x: Value, wanted: Value) -> Value:
    return _convert(x, wanted.dtype, parameters(quant_of(wanted)))


DECOMPOSED = Quantisation(dequantise, quantise)


def need_plain_form(node: Node, x: Value, scale: Value) -> None:
    """Of QuantizeLinear or DequantizeLinear."""
    need(not node["block_size"], "ATen has no scales for blocks")
    stored = node.result if node.op == "QuantizeLinear" else x
    need(stored.dtype in _STORED, f"ATen's quantised tensors are never {stored.dtype}")
    if node.op == "QuantizeLinear":
        need(x.is_float, "ATen quantises floats only")
        is_alike = not node["precision"] and scale.dtype in ("float32", x.dtype)
        need(is_alike, "ATen scales in float32")


@rule("QuantizeLinear", "DequantizeLinear", ignoring=["saturate"])  # which is for float8
def convert_linear(node: Node, x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    need_plain_form(node, x, scale)
    axis = x.axis(node["axis"])
    if scale.size == 1 and zero_point and (producer(scale) or producer(zero_point)):
        tensors = cast(view(scale, (1,)), "float64"), cast(view(zero_point, (1,)), "int64")
        return _convert(x, node.result.dtype, tensors)
    return _convert(x, node.result.dtype, parameters(stated_quant(scale, zero_point, axis)))


def add_quantised(node: Node) -> Value | None:
    """ExecuTorch's one kernel from quantised tensors to a quantised tensor, where it applies."""
    is_plain = all(
        (value.dtype, value.shape) == ("uint8", node.result.shape)
        and (value.quant and value.quant.axis is None)
        for value in node.values
    )
    if node.op != "Add" or node.activation or not is_plain:
        return None
    a, b, y = ((*parameters(quant_of(value)), 0, 255) for value in node.values)
    first, second = node.inputs
    return call("uint8", node.result.shape, "quantized_decomposed::add", first, *a, second, *b, *y)
