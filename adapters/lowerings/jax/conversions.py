"""Casts, and ONNX's operators that quantise and dequantise."""

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import along, cast, jnp, lax, rule
from opconform.model.dtypes import float_info, integer_range, is_integer


# These two attributes matter only to the casts that are skipped.
@rule("Cast", "CastLike", ignoring=["saturate", "round_mode"])
def convert(node: Node, x: Value, like: Value | None = None) -> Value:
    target = node.result.dtype
    need("string" not in (x.dtype, target), "JAX doesn't convert text")
    need(target != "float8_e8m0fnu", "JAX has no rounding modes for float8_e8m0fnu")
    if target.startswith(("float8_", "float6_", "float4_")):
        with np.errstate(invalid="ignore"):
            beyond = np.abs(x.values.astype(np.float64)) > float(float_info(target).max)
        need(not beyond.any(), "StableHLO leaves the result of an overflowing conversion open")
    return lax.convert_element_type(x, target)


@rule("BitCast")
def bit_cast(node: Node, x: Value) -> Value:
    return lax.bitcast_convert_type(x, node.result.dtype)


def _spread(node: Node, parameter: Value) -> Value:
    """A scale or a zero point, ready to broadcast against the first input."""
    x, axis, block_size = node.first, node.first.axis(node["axis"]), node["block_size"]
    if parameter.size == 1:
        return lax.reshape(parameter, ())
    if not block_size:
        return along(parameter, axis, x.rank)
    return lax.slice_in_dim(jnp.repeat(parameter, block_size, axis), 0, x.shape[axis], axis=axis)


@rule("QuantizeLinear", ignoring=["saturate"])  # which is for floats
def quantize(node: Node, x: Value, scale: Value, zero: Value | None = None) -> Value:
    target = node.result.dtype
    need(is_integer(target), "only quantising to integers has a JAX form here")
    need(x.is_float and x.dtype == scale.dtype, "only a float scale of x's dtype has a form here")
    steps = cast(jnp.rint(jnp.divide(x, _spread(node, scale))), "float32")
    if zero:
        steps = jnp.add(steps, cast(_spread(node, zero), "float32"))
    return cast(jnp.clip(steps, *integer_range(target)), target)


@rule("DequantizeLinear")
def dequantize(node: Node, x: Value, scale: Value, zero: Value | None = None) -> Value:
    steps = cast(x, "float32")
    if zero:
        steps = jnp.subtract(steps, cast(_spread(node, zero), "float32"))
    return cast(jnp.multiply(steps, cast(_spread(node, scale), "float32")), node.result.dtype)
