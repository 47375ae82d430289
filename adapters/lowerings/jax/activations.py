"""The activation functions that take attributes or a second input."""

from opconform.adapters.lowerings.jax.calls import Rules, Term, cast, jnp, nn, widened
from opconform.adapters.lowerings.rules import Value, need, single
from opconform.model.case import Case

RULES = Rules()

_LEAK, _HARD_SLOPE = single(0.01), single(0.2)
_SELU_ALPHA, _SELU_GAMMA = single(1.6732632423543772), single(1.0507009873554805)


@RULES.of("LeakyRelu")
def leaky_relu(case: Case, x: Value, *, alpha: float = _LEAK) -> Term:
    return nn.leaky_relu(x, alpha)


@RULES.of("PRelu")
def prelu(case: Case, x: Value, slope: Value) -> Term:
    need(case.opset >= 7, "before opset 7, ONNX doesn't say how the slope broadcasts")
    return nn.leaky_relu(x, slope)


@RULES.of("Elu", "Celu")
def elu(case: Case, x: Value, *, alpha: float = 1.0) -> Term:
    return nn.elu(x, alpha) if case.op == "Elu" else nn.celu(x, alpha)


@RULES.of("Selu")
def selu(case: Case, x: Value, *, alpha: float = _SELU_ALPHA, gamma: float = _SELU_GAMMA) -> Term:
    # jax.nn.selu's constants have more digits than ONNX's, which shows in float64.
    if (alpha, gamma) == (_SELU_ALPHA, _SELU_GAMMA) and x.dtype != "float64":
        return nn.selu(x)
    return jnp.multiply(gamma, nn.elu(x, alpha))


@RULES.of("Gelu", "GeGLU")
def gelu(case: Case, x: Value, factor: Value | None = None, *, approximate: str = "none") -> Term:
    if factor is None:
        return nn.gelu(x, approximate == "tanh")
    gate = nn.gelu(widened(x), approximate == "tanh")
    return cast(jnp.multiply(gate, widened(factor)), x.dtype)


@RULES.of("Swish", "SwiGLU")
def swish(case: Case, x: Value, factor: Value | None = None, *, alpha: float = 1.0) -> Term:
    gate = nn.silu(x) if alpha == 1 else jnp.multiply(x, nn.sigmoid(jnp.multiply(alpha, x)))
    return jnp.multiply(gate, factor) if factor else gate


@RULES.of("HardSigmoid")
def hard_sigmoid(case: Case, x: Value, *, alpha: float = _HARD_SLOPE, beta: float = 0.5) -> Term:
    if (alpha, beta) == (single(1 / 6), 0.5) and x.dtype != "float64":
        return nn.hard_sigmoid(x)
    return jnp.clip(jnp.add(jnp.multiply(alpha, x), beta), 0, 1)


@RULES.of("ThresholdedRelu")
def thresholded_relu(case: Case, x: Value, *, alpha: float = 1.0) -> Term:
    return jnp.where(jnp.greater(x, alpha), x, 0)


@RULES.of("Shrink")
def shrink(case: Case, x: Value, *, bias: float = 0.0, lambd: float = 0.5) -> Term:
    need(x.is_float, "JAX promotes integers that meet a float")
    upper = jnp.where(jnp.greater(x, lambd), jnp.subtract(x, bias), 0)
    return jnp.where(jnp.less(x, -lambd), jnp.add(x, bias), upper)
