"""Arithmetic, comparisons and logic."""

from functools import reduce

from opconform.adapters.lowerings.jax.calls import Name, Rules, Term, jnp, lax, nn
from opconform.adapters.lowerings.rules import Value, need
from opconform.model.case import Case
from opconform.model.dtypes import is_integer

RULES = Rules()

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
    "Sigmoid": nn.sigmoid,
    "Softplus": nn.softplus,
    "Softsign": nn.soft_sign,
    "HardSwish": nn.hard_swish,
    "Mish": nn.mish,
    "MatMul": jnp.matmul,
    "Det": jnp.linalg.det,
}
_FOLDED = {"Max": jnp.maximum, "Min": jnp.minimum, "Sum": jnp.add, "Mean": jnp.add}


def _one_rank(a: Value, b: Value) -> list[Term]:
    """jax.lax broadcasts only between equal ranks."""
    return [lax.broadcast_to_rank(each, max(a.rank, b.rank)) for each in (a, b)]


@RULES.of(*_DIRECT)
def direct(case: Case, *inputs: Value) -> Term:
    return _DIRECT[case.op](*inputs)


@RULES.of(*_FOLDED)
def folded(case: Case, *inputs: Term) -> Term:
    result = reduce(_FOLDED[case.op], inputs)
    return jnp.divide(result, len(inputs)) if case.op == "Mean" else result


@RULES.of("Div")
def div(case: Case, a: Value, b: Value) -> Term:
    return lax.div(*_one_rank(a, b))


@RULES.of("Mod")
def mod(case: Case, a: Value, b: Value, *, fmod: int = 0) -> Term:
    return lax.rem(*_one_rank(a, b)) if fmod else jnp.remainder(a, b)


@RULES.of("Pow")
def power(case: Case, x: Value, y: Value) -> Term:
    if x.dtype == y.dtype:
        return jnp.power(x, y)
    need(x.is_float and is_integer(y.dtype), "JAX brings the base and the exponent to one dtype")
    return lax.pow(*_one_rank(x, y))


@RULES.of("BitShift")
def bit_shift(case: Case, x: Value, y: Value, *, direction: str) -> Term:
    return jnp.left_shift(x, y) if direction == "LEFT" else jnp.right_shift(x, y)


@RULES.of("IsInf")
def is_inf(case: Case, x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Term:
    need(detect_negative or detect_positive, "no JAX function detects nothing")
    if detect_negative and detect_positive:
        return jnp.isinf(x)
    return jnp.isposinf(x) if detect_positive else jnp.isneginf(x)


@RULES.of("Clip")
def clip(
    case: Case, x: Value, low: Value | None = None, high: Value | None = None, **limits: float
) -> Term:
    """Before opset 11 the limits are the attributes `min` and `max`."""
    if limits:
        return jnp.clip(x, limits.get("min"), limits.get("max"))
    scalars = [each and lax.reshape(each, ()) for each in (low, high)]
    return lax.clamp(scalars[0], x, scalars[1]) if low and high else jnp.clip(x, *scalars)
