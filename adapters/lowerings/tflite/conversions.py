"""Changes of element type."""

from dataclasses import replace

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite.graph import Graph, Role, Value, lowers
from opconform.adapters.lowerings.tflite.schema import TENSOR_TYPES
from opconform.model.case import Quant


def cast_to(graph: Graph, x: Value, dtype: str, role: Role) -> Value:
    if missing := sorted({x.dtype, dtype} - TENSOR_TYPES.keys()):
        raise NoLowering(f"the TFLite lowering has no {missing[0]} tensors")
    types = {"in_data_type": TENSOR_TYPES[x.dtype], "out_data_type": TENSOR_TYPES[dtype]}
    like = graph.result if role == "operator" else Value(dtype, x.shape)
    return graph.add("CAST", x, like=like, shape=x.shape, role=role, **types)


@lowers("Cast", "CastLike")
def _cast(
    graph: Graph,
    x: Value,
    _like: Value | None = None,
    *,
    to: int = 0,
    saturate: int = 1,  # this and `round_mode` concern only 8-bit floats
    round_mode: str = "up",
) -> Value:
    return cast_to(graph, x, graph.result.dtype, "operator")


@lowers("BitCast")
def _bit_cast(graph: Graph, x: Value, *, to: int = 0) -> Value:
    return graph.add("BITCAST", x)


def quantised_as(x: Value, scale: Value, zero_point: Value | None, axis: int) -> Value:
    """`x` with ONNX's scale and zero point inputs, which TFLite holds in the tensor's type."""
    if scale.dtype != "float32" or scale.rank > 1:
        raise NoLowering("TFLite's scales are float32, for a tensor or along one axis")
    scales = tuple(float(each) for each in scale.known.flat)
    if not scales or not all(0 < each < np.inf for each in scales):
        raise NoLowering("TFLite's scales are positive and finite")
    if x.dtype not in ("int8", "uint8", "int16", "uint16", "int32"):
        raise NoLowering(f"the TFLite lowering has no quantised {x.dtype} tensors")
    zeros = np.broadcast_to(zero_point.ints if zero_point else 0, len(scales)).tolist()
    if x.dtype == "int16" and any(zeros):
        raise NoLowering("TFLite's quantised int16 has no zero point")
    return replace(x, quant=Quant(scales, tuple(zeros), axis % x.rank if len(scales) > 1 else None))


@lowers("QuantizeLinear")
def _quantize_linear(
    graph: Graph,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
) -> Value:
    if block_size or x.dtype != "float32":
        raise NoLowering("TFLite's QUANTIZE takes float32, and has no blocks")
    result = quantised_as(graph.result, scale, zero_point, axis)
    assert result.quant
    with np.errstate(all="ignore"):
        steps = np.abs(x.known / result.quant.arrays(x.rank)[0].astype(np.float32))
        if (steps % 2 == 0.5).any():
            raise NoLowering("TFLite rounds ties away from zero, and ONNX to even")
    return graph.add("QUANTIZE", x, like=result)


@lowers("DequantizeLinear")
def _dequantize_linear(
    graph: Graph,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    if block_size or graph.result.dtype != "float32":
        raise NoLowering("TFLite's DEQUANTIZE gives float32, and has no blocks")
    return graph.add("DEQUANTIZE", quantised_as(x, scale, zero_point, axis))
