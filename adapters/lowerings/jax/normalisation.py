"""The normalisations, with statistics in at least float32."""

from collections.abc import Sequence

from opconform.adapters.lowerings.jax.calls import Rules, Term, along, cast, jnp, lax, nn, widened
from opconform.adapters.lowerings.rules import Value, need, single
from opconform.model.case import Case
from opconform.model.dtypes import BY_ONNX_NUMBER

RULES = Rules()

_EPSILON = single(1e-5)


def _stashed(x: Value, stash_type: int) -> Term:
    return cast(x, "float64") if BY_ONNX_NUMBER[stash_type] == "float64" else widened(x)


def _moments(x: Term, axes: Sequence[int]) -> tuple[Term, Term]:
    """jax.nn.standardize's own variance is E[x²] - E[x]², which ONNX's definitions don't allow."""
    return jnp.mean(x, axes, keepdims=True), jnp.var(x, axes, keepdims=True)


def _standardised(x: Term, axes: Sequence[int], epsilon: float) -> Term:
    return nn.standardize(x, axes, *_moments(x, axes), epsilon)


def _by_channel(normal: Term, x: Value, scale: Term, bias: Term) -> Term:
    scale, bias = (along(each, min(1, x.rank - 1), x.rank) for each in (scale, bias))
    return cast(jnp.add(jnp.multiply(normal, scale), bias), x.dtype)


@RULES.of("BatchNormalization")
def batch_normalization(
    case: Case,
    x: Value,
    scale: Value,
    bias: Value,
    *statistics: Value,
    training_mode: int = 0,
    momentum: float = 0.9,
    epsilon: float = _EPSILON,
) -> Term:
    need(case.opset >= 7 and not training_mode, "only inference has a JAX form here")
    mean, variance = (along(widened(each), min(1, x.rank - 1), x.rank) for each in statistics)
    normal = nn.standardize(widened(x), mean=mean, variance=variance, epsilon=epsilon)
    return _by_channel(normal, x, scale, bias)


@RULES.of("InstanceNormalization")
def instance_normalization(
    case: Case, x: Value, scale: Value, bias: Value, *, epsilon: float = _EPSILON
) -> Term:
    return _by_channel(_standardised(widened(x), range(2, x.rank), epsilon), x, scale, bias)


@RULES.of("GroupNormalization")
def group_normalization(
    case: Case,
    x: Value,
    *parameters: Term,
    epsilon: float = _EPSILON,
    num_groups: int,
    stash_type: int = 1,
) -> Term:
    members = x.shape[1] // num_groups
    groups = lax.reshape(_stashed(x, stash_type), (x.shape[0], num_groups, members, *x.shape[2:]))
    normal = lax.reshape(_standardised(groups, range(2, x.rank + 1), epsilon), x.shape)
    if case.opset < 21:  # the scale and bias were by group
        parameters = tuple(jnp.repeat(each, members) for each in parameters)
    return _by_channel(normal, x, *parameters)


@RULES.of("LayerNormalization")
def layer_normalization(
    case: Case,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    stash_type: int = 1,
    axis: int = -1,
    epsilon: float = _EPSILON,
) -> list[Term]:
    stashed, axes = _stashed(x, stash_type), range(x.axis(axis), x.rank)
    mean, variance = _moments(stashed, axes)
    y = jnp.multiply(nn.standardize(stashed, axes, mean, variance, epsilon), scale)
    statistics = mean, lax.rsqrt(jnp.add(variance, epsilon))
    return [
        cast(jnp.add(y, bias) if bias else y, x.dtype),
        *(cast(each, BY_ONNX_NUMBER[stash_type]) for each in statistics),
    ]


@RULES.of("RMSNormalization")
def rms_normalization(
    case: Case,
    x: Value,
    scale: Value,
    *,
    stash_type: int = 1,
    axis: int = -1,
    epsilon: float = _EPSILON,
) -> Term:
    stashed = _stashed(x, stash_type)
    power = jnp.mean(lax.square(stashed), range(x.axis(axis), x.rank), keepdims=True)
    normal = jnp.multiply(stashed, lax.rsqrt(jnp.add(power, epsilon)))
    return cast(jnp.multiply(normal, scale), scale.dtype)


@RULES.of("LpNormalization")
def lp_normalization(case: Case, x: Value, *, axis: int = -1, p: int = 2) -> Term:
    norm = jnp.linalg.norm(widened(x), p, axis, keepdims=True)
    return cast(jnp.where(jnp.equal(norm, 0), 0, jnp.divide(x, norm)), x.dtype)
