"""The activation functions that take attributes or a second input."""

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import cast, jnp, nn, rule, widened

# JAX's own constants, rounded to float32 as attributes are. The difference shows in float64.
_SELU = (1.6732631921768188, 1.0507010221481323)
_HARD_SIGMOID = (0.1666666716337204, 0.5)


@rule("LeakyRelu", "Elu", "Celu")
def with_alpha(node: Node, x: Value) -> Value:
    return {"LeakyRelu": nn.leaky_relu, "Elu": nn.elu, "Celu": nn.celu}[node.op](x, node["alpha"])


@rule("Selu")
def selu(node: Node, x: Value) -> Value:
    if (node["alpha"], node["gamma"]) == _SELU and x.dtype != "float64":
        return nn.selu(x)
    return jnp.multiply(node["gamma"], nn.elu(x, node["alpha"]))


@rule("Gelu", "GeGLU")
def gelu(node: Node, x: Value, factor: Value | None = None) -> Value:
    is_approximate = node["approximate"] == "tanh"
    if factor is None:
        return nn.gelu(x, is_approximate)
    return cast(jnp.multiply(nn.gelu(widened(x), is_approximate), widened(factor)), x.dtype)


@rule("Swish", "SwiGLU")
def swish(node: Node, x: Value, factor: Value | None = None) -> Value:
    alpha = node["alpha"]
    gate = nn.silu(x) if alpha == 1 else jnp.multiply(x, nn.sigmoid(jnp.multiply(alpha, x)))
    return jnp.multiply(gate, factor) if factor else gate


@rule("HardSigmoid")
def hard_sigmoid(node: Node, x: Value) -> Value:
    if (node["alpha"], node["beta"]) == _HARD_SIGMOID and x.dtype != "float64":
        return nn.hard_sigmoid(x)
    return jnp.clip(jnp.add(jnp.multiply(node["alpha"], x), node["beta"]), 0, 1)


@rule("ThresholdedRelu")
def thresholded_relu(node: Node, x: Value) -> Value:
    return jnp.where(jnp.greater(x, node["alpha"]), x, 0)


@rule("Shrink")
def shrink(node: Node, x: Value) -> Value:
    need(x.is_float, "JAX promotes integers that meet a float")
    upper = jnp.where(jnp.greater(x, node["lambd"]), jnp.subtract(x, node["bias"]), 0)
    return jnp.where(jnp.less(x, -node["lambd"]), jnp.add(x, node["bias"]), upper)
