"""Changes of element type."""

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need, producer
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow import stored
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.adapters.lowerings.tensorflow.stored import Stored
from opconform.model.dtypes import float_info, integer_range, is_integer


# round_mode concerns only float8_e8m0fnu, which TensorFlow lacks, and saturate only float8.
@rule("Cast", "CastLike", ignoring=["round_mode", "saturate"])
def cast(node: Node, x: Value, like: Value | None = None) -> Value:
    target = node.result.dtype
    if x.dtype == "string" != target:
        are_digits = (text.lstrip("-").isdecimal() for text in x.values.flat)
        is_readable = not is_integer(target) or all(are_digits)
        need(is_readable, "TensorFlow reads an integer only from digits")
        return tf.op("StringToNumber", x, gives=target, out_type=target)
    if target == "string" != x.dtype:
        return tf.op("AsString", x, gives=target)
    if target.startswith("float8") and node["saturate"]:
        overflows = np.abs(x.values.astype(np.float64)) > float(float_info(target).max)
        need(not overflows.any(), "TensorFlow's Cast doesn't saturate")
    return tf.op("Cast", x, gives=target, DstT=target)


@rule("BitCast")
def bit_cast(node: Node, x: Value) -> Value:
    return tf.op("Bitcast", x, gives=node.result.dtype, type=node.result.dtype)


@rule("QuantizeLinear", ignoring=["saturate"])  # which is for floats
def quantize_linear(node: Node, x: Value, scale: Value, zero: Value | None = None) -> Value:
    is_plain = not node["block_size"] and x.dtype == scale.dtype == "float32"
    need(is_plain, "TensorFlow's UniformQuantize takes float32, and has no blocks")
    wanted = Stored.described(node.result, scale, zero, x.axis(node["axis"]))
    scales, zeros = wanted.quant.arrays(x.rank)
    need((np.abs(np.log2(scales)) < 126).all(), "UniformQuantize multiplies by the scale's inverse")
    with np.errstate(all="ignore"):
        steps = x.values / scales
        low, high = integer_range(wanted.dtype)
        is_tie = (steps % 1 == 0.5) & (steps + zeros > low) & (steps + zeros < high)
        # The inverse of any other scale is rounded, and may tip a tie either way.
        goes_up_alike = (steps % 2 == 1.5) & (np.frexp(scales)[0] == 0.5)
    need(not (is_tie & ~goes_up_alike).any(), "UniformQuantize rounds ties up, and ONNX to even")
    return stored.quantised(x, wanted)


@rule("DequantizeLinear", ignoring=["axis"])  # which means nothing to a single scale
def dequantize_linear(node: Node, x: Value, scale: Value, zero: Value | None = None) -> Value:
    is_plain = not node["block_size"] and scale.dtype == node.result.dtype == "float32"
    need(is_plain, "TensorFlow's UniformDequantize gives float32, and has no blocks")
    is_held = x.dtype in ("int8", "uint8", "int32")
    need(is_held, f"TensorFlow's UniformDequantize has no counterpart of {x.dtype}")
    shape = () if scale.size == 1 else scale.shape
    if zero and producer(zero):
        zeros = tf.cast(tf.reshape(zero, shape), "int32")
    else:
        zeros = constant(zero.values.reshape(shape) if zero else np.zeros(shape))
    low, high = integer_range(x.dtype)
    return tf.op(
        "UniformDequantize",
        tf.layout("Bitcast", x, type=f"q{x.dtype}"),
        tf.reshape(scale, shape),
        zeros,
        gives="float32",
        Tout="float32",
        quantization_axis=x.axis(node["axis"]) if shape else -1,
        quantization_min_val=low,
        quantization_max_val=high,
    )
