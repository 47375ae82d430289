"""Casts, and ONNX's operators that quantise and dequantise."""

import numpy as np

from opconform.adapters.lowerings.jax.calls import Rules, Term, along, cast, jnp, lax, result_of
from opconform.adapters.lowerings.rules import Value, need
from opconform.model.case import Case
from opconform.model.dtypes import float_info, integer_range, is_integer

RULES = Rules()


@RULES.of("Cast", "CastLike")
def convert(case: Case, x: Value, _like: Value | None = None, **_attributes: object) -> Term:
    target = result_of(case).dtype
    need("string" not in (x.dtype, target), "JAX doesn't convert text")
    need(target != "float8_e8m0fnu", "JAX has no rounding modes for float8_e8m0fnu")
    if target.startswith(("float8_", "float6_", "float4_")):
        with np.errstate(invalid="ignore"):
            beyond = np.abs(x.values.astype(np.float64)) > float(float_info(target).max)
        need(not beyond.any(), "StableHLO leaves the result of an overflowing conversion open")
    return lax.convert_element_type(x, target)


@RULES.of("BitCast")
def bit_cast(case: Case, x: Value, *, to: int) -> Term:
    return lax.bitcast_convert_type(x, result_of(case).dtype)


def _spread(parameter: Value, x: Value, axis: int, block_size: int) -> Term:
    """A scale or a zero point, ready to broadcast against x."""
    axis = x.axis(axis)
    if parameter.size == 1:
        return lax.reshape(parameter, ())
    if not block_size:
        return along(parameter, axis, x.rank)
    return lax.slice_in_dim(jnp.repeat(parameter, block_size, axis), 0, x.shape[axis], axis=axis)


@RULES.of("QuantizeLinear")
def quantize(
    case: Case,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    saturate: int = 1,
) -> Term:
    target = result_of(case).dtype
    need(is_integer(target), "only quantising to integers has a JAX form here")
    need(x.is_float and x.dtype == scale.dtype, "only a float scale of x's dtype has a form here")
    steps = cast(jnp.rint(jnp.divide(x, _spread(scale, x, axis, block_size))), "float32")
    if zero:
        steps = jnp.add(steps, cast(_spread(zero, x, axis, block_size), "float32"))
    return cast(jnp.clip(steps, *integer_range(target)), target)


@RULES.of("DequantizeLinear")
def dequantize(
    case: Case,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Term:
    steps = cast(x, "float32")
    if zero:
        steps = jnp.subtract(steps, cast(_spread(zero, x, axis, block_size), "float32"))
    real = jnp.multiply(steps, cast(_spread(scale, x, axis, block_size), "float32"))
    return cast(real, result_of(case).dtype)
