"""Arithmetic, comparisons and logic."""

from functools import reduce

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import Name, jnp, lax, nn, rule
from opconform.model.dtypes import is_integer

_IN_LAX = (
    *("Neg", "Sign", "Ceil", "Floor", "Sqrt", "Exp", "Expm1", "Log", "Log1p", "Erf"),
    *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan"),
    *("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"),
)
_DIRECT: dict[str, Name] = {
    **{op: getattr(lax, op.lower()) for op in _IN_LAX},
    "Abs": jnp.abs,
    "Round": jnp.rint,
    "Reciprocal": lax.reciprocal,
    "IsNaN": jnp.isnan,
    "Add": jnp.add,
    "Sub": jnp.subtract,
    "Mul": jnp.multiply,
    "Equal": jnp.equal,
    "Less": jnp.less,
    "LessOrEqual": jnp.less_equal,
    "Greater": jnp.greater,
    "GreaterOrEqual": jnp.greater_equal,
    **dict.fromkeys(("Not", "BitwiseNot"), jnp.bitwise_not),
    **dict.fromkeys(("And", "BitwiseAnd"), jnp.bitwise_and),
    **dict.fromkeys(("Or", "BitwiseOr"), jnp.bitwise_or),
    **dict.fromkeys(("Xor", "BitwiseXor"), jnp.bitwise_xor),
    "Where": jnp.where,
    "Identity": jnp.copy,
    "Relu": nn.relu,
    "PRelu": nn.leaky_relu,
    "Sigmoid": nn.sigmoid,
    "Softplus": nn.softplus,
    "Softsign": nn.soft_sign,
    "HardSwish": nn.hard_swish,
    "Mish": nn.mish,
    "MatMul": jnp.matmul,
    "Det": jnp.linalg.det,
}
_FOLDED = {"Max": jnp.maximum, "Min": jnp.minimum, "Sum": jnp.add, "Mean": jnp.add}


def _one_rank(a: Value, b: Value) -> list[Value]:
    """jax.lax broadcasts only between equal ranks."""
    return [lax.broadcast_to_rank(each, max(a.rank, b.rank)) for each in (a, b)]


@rule(*_DIRECT)
def direct(node: Node, *inputs: Value) -> Value:
    return _DIRECT[node.op](*inputs)


@rule(*_FOLDED)
def folded(node: Node, *inputs: Value) -> Value:
    result = reduce(_FOLDED[node.op], inputs)
    return jnp.divide(result, len(inputs)) if node.op == "Mean" else result


@rule("Div")
def div(node: Node, a: Value, b: Value) -> Value:
    return lax.div(*_one_rank(a, b))


@rule("Mod")
def mod(node: Node, a: Value, b: Value) -> Value:
    return lax.rem(*_one_rank(a, b)) if node["fmod"] else jnp.remainder(a, b)


@rule("Pow")
def power(node: Node, x: Value, y: Value) -> Value:
    if x.dtype == y.dtype:
        return jnp.power(x, y)
    need(x.is_float and is_integer(y.dtype), "JAX brings the base and the exponent to one dtype")
    return lax.pow(*_one_rank(x, y))


@rule("BitShift")
def bit_shift(node: Node, x: Value, y: Value) -> Value:
    return jnp.left_shift(x, y) if node["direction"] == "LEFT" else jnp.right_shift(x, y)


@rule("IsInf")
def is_inf(node: Node, x: Value) -> Value:
    negative, positive = node["detect_negative"], node["detect_positive"]
    need(negative or positive, "no JAX function detects nothing")
    if negative and positive:
        return jnp.isinf(x)
    return jnp.isposinf(x) if positive else jnp.isneginf(x)


@rule("Clip")
def clip(node: Node, x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    low, high = (each and lax.reshape(each, ()) for each in (low, high))
    return lax.clamp(low, x, high) if low and high else jnp.clip(x, low, high)
