"""The normalisations, with statistics in at least float32."""

from collections.abc import Sequence

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import along, cast, jnp, lax, nn, rule, widened
from opconform.model.dtypes import BY_ONNX_NUMBER


def _stashed(node: Node, x: Value) -> Value:
    return cast(x, "float64") if BY_ONNX_NUMBER[node["stash_type"]] == "float64" else widened(x)


def _moments(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    """jax.nn.standardize's own variance is E[x²] - E[x]², which ONNX's definitions don't allow."""
    return jnp.mean(x, axes, keepdims=True), jnp.var(x, axes, keepdims=True)


def _standardised(node: Node, x: Value, axes: Sequence[int]) -> Value:
    return nn.standardize(x, axes, *_moments(x, axes), node["epsilon"])


def _by_channel(normal: Value, x: Value, scale: Value, bias: Value) -> Value:
    scale, bias = (along(each, min(1, x.rank - 1), x.rank) for each in (scale, bias))
    return cast(jnp.add(jnp.multiply(normal, scale), bias), x.dtype)


@rule("BatchNormalization", ignoring=["momentum"])  # which is for training
def batch_normalization(node: Node, x: Value, scale: Value, bias: Value, *moments: Value) -> Value:
    need(not node["training_mode"], "only inference has a JAX form here")
    mean, variance = (along(widened(each), min(1, x.rank - 1), x.rank) for each in moments)
    normal = nn.standardize(widened(x), mean=mean, variance=variance, epsilon=node["epsilon"])
    return _by_channel(normal, x, scale, bias)


@rule("InstanceNormalization")
def instance_normalization(node: Node, x: Value, scale: Value, bias: Value) -> Value:
    return _by_channel(_standardised(node, widened(x), range(2, x.rank)), x, scale, bias)


@rule("GroupNormalization")
def group_normalization(node: Node, x: Value, scale: Value, bias: Value) -> Value:
    batch, channels, *spatial = x.shape
    count = node["num_groups"]
    groups = lax.reshape(_stashed(node, x), (batch, count, channels // count, *spatial))
    normal = lax.reshape(_standardised(node, groups, range(2, x.rank + 1)), x.shape)
    return _by_channel(normal, x, scale, bias)


@rule("LayerNormalization")
def layer_normalization(
    node: Node, x: Value, scale: Value, bias: Value | None = None
) -> list[Value]:
    stashed, axes = _stashed(node, x), range(x.axis(node["axis"]), x.rank)
    mean, variance = _moments(stashed, axes)
    y = jnp.multiply(nn.standardize(stashed, axes, mean, variance, node["epsilon"]), scale)
    statistics = mean, lax.rsqrt(jnp.add(variance, node["epsilon"]))
    return [
        cast(jnp.add(y, bias) if bias else y, x.dtype),
        *(cast(each, BY_ONNX_NUMBER[node["stash_type"]]) for each in statistics),
    ]


@rule("RMSNormalization")
def rms_normalization(node: Node, x: Value, scale: Value) -> Value:
    stashed = _stashed(node, x)
    power = jnp.mean(lax.square(stashed), range(x.axis(node["axis"]), x.rank), keepdims=True)
    normal = jnp.multiply(stashed, lax.rsqrt(jnp.add(power, node["epsilon"])))
    return cast(jnp.multiply(normal, scale), scale.dtype)


@rule("LpNormalization")
def lp_normalization(node: Node, x: Value) -> Value:
    norm = jnp.linalg.norm(widened(x), node["p"], node["axis"], keepdims=True)
    return cast(jnp.where(jnp.equal(norm, 0), 0, jnp.divide(x, norm)), x.dtype)
