"""Changes of element type."""

from dataclasses import replace
from typing import Any

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need, producer
from opconform.adapters.lowerings.tflite.calls import apply, bridge, call, parameter, rule
from opconform.adapters.lowerings.tflite.schema import FLOAT8S, PACKED_BITS, tensor_type
from opconform.model.case import Quant
from opconform.model.dtypes import float_info


class OnlyToTFLite(Quant):
    """From ONNX's scale and zero point inputs. To ONNX, the tensor itself is of plain integers."""


def need_same_meaning(*inputs: Value | None) -> None:
    differs = any(x and isinstance(x.quant, OnlyToTFLite) for x in inputs)
    need(not differs, "TFLite can't read a quantised result as plain integers")


def with_quant(x: Value, quant: Quant | None) -> Value:
    if x.quant == quant:
        return x
    need(not producer(x), "TFLite can't read a result with another scale than it was given")
    return replace(x, quant=quant)


def quantised_as(x: Value, scale: Value, zero_point: Value | None, axis: int) -> Value:
    """`x` with ONNX's scale and zero point inputs, which TFLite holds in the tensor's type."""
    is_computed = producer(scale) or (zero_point and producer(zero_point))
    need(not is_computed, "TFLite's scales and zero points are part of the model")
    is_list = scale.dtype == "float32" and scale.rank <= 1
    need(is_list, "TFLite's scales are float32, for a tensor or along one axis")
    scales = tuple(float(each) for each in scale.values.flat)
    are_usable = scales and all(0 < each < np.inf for each in scales)
    need(are_usable, "TFLite's scales are positive and finite")
    dtypes = ("int8", "uint8", "int16", "uint16", "int32", *PACKED_BITS)
    need(x.dtype in dtypes, f"TFLite has no quantised {x.dtype} tensors")
    zeros = tuple(np.broadcast_to(zero_point.ints if zero_point else 0, len(scales)).tolist())
    quant = OnlyToTFLite(scales, zeros, x.axis(axis) if len(scales) > 1 else None)
    return _checked(with_quant(x, quant))


def _checked(x: Value) -> Value:
    has_zero_point = x.quant and any(x.quant.zero_point)
    need(not (x.dtype == "int16" and has_zero_point), "TFLite's quantised int16 has no zero point")
    return x


def _cast_options(x: Value, dtype: str) -> dict[str, Any]:
    return {"in_data_type": tensor_type(x.dtype), "out_data_type": tensor_type(dtype)}


def cast_to(x: Value, dtype: str) -> Value:
    if x.dtype == dtype:
        return x
    return bridge("CAST", x, gives=Value(dtype, x.shape), **_cast_options(x, dtype))


def in_int32(node: Node, builtin: str, *inputs: Value) -> Value:
    """For small plain integers, which the builtin would read as quantised."""
    is_test = node.result.dtype == "bool"
    gives = node.result if is_test else Value("int32", node.result.shape)
    y = call(builtin, *(cast_to(x, "int32") for x in inputs), gives=gives)
    return y if is_test else cast_to(y, node.result.dtype)


def dequantise(x: Value) -> Value:
    """With `quantise`, what TFLite's converter puts around an operator that has only floats."""
    assert x.quant
    need_same_meaning(x)
    real = Value("float32", x.shape)
    if x.dtype not in ("int32", "int64") or any(x.quant.zero_point):
        return bridge("DEQUANTIZE", _checked(x), gives=real)
    # DEQUANTIZE doesn't take a bias.
    scale = parameter(x.quant.arrays(x.rank)[0], dtype="float32")
    return bridge("MUL", cast_to(with_quant(x, None), "float32"), scale, gives=real)


def quantise(y: Value, like: Value) -> Value:
    return bridge("QUANTIZE", y, gives=_checked(like).like(y.shape))


@rule("Cast", "CastLike", ignoring=["saturate", "round_mode"])  # they concern only 8-bit floats
def cast(node: Node, x: Value, like: Value | None = None) -> Value:
    if node.result.dtype in FLOAT8S and node["saturate"] and x.dtype != "string":
        overflows = np.abs(x.values.astype(np.float64)) > float(float_info(node.result.dtype).max)
        need(not overflows.any(), "TFLite's CAST to an 8-bit float doesn't saturate")
    return apply(node, "CAST", x, **_cast_options(x, node.result.dtype))


@rule("BitCast")
def bit_cast(node: Node, x: Value) -> Value:
    return apply(node, "BITCAST", x)


@rule("QuantizeLinear", ignoring=["saturate"])
def quantize_linear(node: Node, x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    need(x.dtype == "float32", "TFLite's QUANTIZE takes only float32")
    need(not node["block_size"], "TFLite's QUANTIZE has no blocks")
    result = quantised_as(node.result, scale, zero_point, node["axis"])
    assert result.quant
    with np.errstate(all="ignore"):
        steps = np.abs(x.values / result.quant.arrays(x.rank)[0].astype(np.float32))
        need((steps % 2 != 0.5).all(), "TFLite rounds ties away from zero, and ONNX to even")
    return call("QUANTIZE", x, gives=result)


@rule("DequantizeLinear")
def dequantize_linear(node: Node, x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    need(node.result.dtype == "float32", "TFLite's DEQUANTIZE gives only float32")
    need(not node["block_size"], "TFLite's DEQUANTIZE has no blocks")
    return apply(node, "DEQUANTIZE", quantised_as(x, scale, zero_point, node["axis"]))
