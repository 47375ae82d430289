"""Changes of element type."""

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, constant, lowers
from opconform.model.dtypes import float_info, integer_range, is_integer


@lowers("Cast", "CastLike")
def _cast(
    tf: Calls,
    x: Value,
    _like: Value | None = None,
    *,
    to: int = 0,
    saturate: int = 1,
    round_mode: str = "up",  # concerns only float8_e8m0fnu, which TensorFlow lacks
) -> Value:
    target = tf.result.dtype
    if x.dtype == "string" != target:
        if is_integer(target) and not all(text.lstrip("-").isdecimal() for text in x.known.flat):
            raise NoLowering("TensorFlow reads an integer only from digits")
        return tf.op("StringToNumber", x, gives=target, out_type=target)
    if target == "string" != x.dtype:
        return tf.op("AsString", x, gives=target)
    saturates = saturate and target.startswith("float8")
    if saturates and (np.abs(x.known.astype(np.float64)) > float(float_info(target).max)).any():
        raise NoLowering("TensorFlow's Cast doesn't saturate")
    return tf.op("Cast", x, gives=target, DstT=target)


@lowers("BitCast")
def _bit_cast(tf: Calls, x: Value, *, to: int = 0) -> Value:
    return tf.op("Bitcast", x, gives=tf.result.dtype, type=tf.result.dtype)


@lowers("DequantizeLinear")
def _dequantize_linear(
    tf: Calls,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    if block_size or {scale.dtype, tf.result.dtype} != {"float32"}:
        raise NoLowering("TensorFlow's UniformDequantize gives float32, and has no blocks")
    if x.dtype not in ("int8", "uint8", "int32"):
        raise NoLowering(f"TensorFlow's UniformDequantize has no counterpart of {x.dtype}")
    shape = () if scale.known.size == 1 else scale.shape
    zeros = np.reshape(zero_point.ints, shape) if zero_point else np.zeros(shape)
    low, high = integer_range(x.dtype)
    return tf.op(
        "UniformDequantize",
        tf.layout("Bitcast", x, type=f"q{x.dtype}"),
        tf.reshape(scale, shape),
        constant(zeros),
        gives="float32",
        Tout="float32",
        quantization_axis=axis % x.rank if shape else -1,
        quantization_min_val=low,
        quantization_max_val=high,
    )
