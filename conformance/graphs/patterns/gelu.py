"""Smooth activations that are spelt out, and are fused into one operator."""

import math

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern

_ROOT_2 = math.sqrt(2)
_ROOT_2_OVER_PI = math.sqrt(2 / math.pi)
_Constant = float | list[float] | list[list[list[float]]]


def _near(value: float) -> dict[str, _Constant]:
    """The right constant, and those that a loose test takes for it."""
    return {
        "right": value,
        "near": value * 1.004,
        "negated": -value,
        "first-only": [value, value * 2, value, value / 2],
        "rank-3": [[[value]]],
    }


def _data(g: Builder) -> Wire:
    return g.input([g.batch, 4], -3, 3)


def _gated(x: Wire, gate: Wire, half: Wire, order: str) -> Wire:
    if order == "half-first":
        return (x * half) * gate
    return (x * gate) * half if order == "half-last" else x * (gate * half)


@pattern(
    crossed=[("order", "odd")],
    order=["half-last", "half-first", "half-gate"],
    root=_near(_ROOT_2),
    one=_near(1.0),
    half=_near(0.5),
    odd=[None, "times-inverse", "times-root", "other-tensor", "minus-one", "tanh"],
)
def erf_gelu(
    g: Builder, order: str, root: _Constant, one: _Constant, half: _Constant, odd: str | None
) -> Wire:
    x = _data(g)
    if odd in ("times-inverse", "times-root"):
        scaled = x * (_ROOT_2 if odd == "times-root" else 1 / _ROOT_2)
    else:
        scaled = x / g.const(root)
    curve = g.Tanh(scaled) if odd == "tanh" else g.Erf(scaled)
    gate = g.op("Sub" if odd == "minus-one" else "Add", curve, g.const(one))
    return _gated(_data(g) if odd == "other-tensor" else x, gate, g.const(half), order)


@pattern(
    crossed=[("spelling", "other")],
    spelling=["pow", "factored"],
    cubic=_near(0.044715),
    slope={"right": _ROOT_2_OVER_PI, "near": 0.8, "other": 1.0},
    one=[1.0, 1.004],
    half=[0.5, 0.502],
    exponent=[3.0, 2.0],
    order=["half-first", "half-last", "half-gate"],
    other=[None, "cubed", "linear", "gated"],
    unless=lambda spelling, exponent, **_: spelling != "pow" and exponent != 3,
)
def tanh_gelu(
    g: Builder,
    spelling: str,
    cubic: _Constant,
    slope: float,
    one: float,
    half: float,
    exponent: float,
    order: str,
    other: str | None,
) -> Wire:
    """`other` names the use of x that reads another tensor."""
    x = _data(g)
    cubed, linear, gated = (_data(g) if use == other else x for use in ("cubed", "linear", "gated"))
    if spelling == "pow":
        inner = (linear + g.Pow(cubed, exponent) * g.const(cubic)) * slope
    else:
        inner = (linear * slope) * (x * g.const(cubic) * cubed + 1.0)
    return _gated(gated, g.Tanh(inner) + one, g.const(half), order)


@pattern(
    bias={"last": [4], "one": [1], "column": [4, 1], "whole": [4, 4], "larger": [2, 1, 4]},
    width=[4, 1],
    approximate=["none", "tanh"],
    op=["Add", "Sub"],
    crossed=[("bias", "approximate")],
    opset=20,
)
def bias_then_gelu(g: Builder, bias: list[int], width: int, approximate: str, op: str) -> Wire:
    """The fused kernel takes only a vector as long as the last axis."""
    x = g.op(op, g.input([4, width], -3, 3), g.weight(bias))
    return g.Gelu(x, approximate=approximate)


@pattern(bias={"last": [4], "column": [4, 1]}, gated=["biased", "unbiased"], dtypes=("float32",))
def bias_then_erf_gelu(g: Builder, bias: list[int], gated: str) -> Wire:
    x = g.input([4, 4], -3, 3)
    biased = x + g.weight(bias)
    return (biased if gated == "biased" else x) * (g.Erf(biased / _ROOT_2) + 1.0) * 0.5


@pattern(
    crossed=[("spelling", "beta")],
    spelling=["sigmoid", "exp"],
    beta={**_near(1.702), "none": None, "one": 1.0},
    op=["Mul", "Div", "Add"],
    gated=["same", "other", "scaled"],
)
def swish(g: Builder, spelling: str, beta: _Constant | None, op: str, gated: str) -> Wire:
    """With a beta of 1.702 it is QuickGelu."""
    x = _data(g)
    scaled = x if beta is None else g.op(op, x, g.const(beta))
    top = _data(g) if gated == "other" else scaled if gated == "scaled" else x
    return top * g.Sigmoid(scaled) if spelling == "sigmoid" else top / (g.Exp(-scaled) + 1.0)


@pattern(gate=["Sigmoid", "Tanh"], op=["Mul", "Add", "Div"], gated=["same", "other"])
def silu(g: Builder, gate: str, op: str, gated: str) -> Wire:
    x = _data(g)
    return g.op(op, x if gated == "same" else _data(g), g.op(gate, x))


@pattern(
    shift=[3.0, 2.5],
    low=[0.0, -1.0],
    high=[6.0, 5.0],
    divisor=[6.0, 6.03],
    clamp=["Clip", "Relu-Min", "Max-Min"],
    order=["divide-last", "divide-gate", "times-sixth"],
    gated=["same", "other", "none"],
)
def hard_swish(
    g: Builder,
    shift: float,
    low: float,
    high: float,
    divisor: float,
    clamp: str,
    order: str,
    gated: str,
) -> Wire:
    """The data passes both corners. With nothing gated, it is a HardSigmoid."""
    x = g.input([g.batch, 8], -5, 5)
    if clamp == "Clip":
        gate = g.Clip(x + shift, low, high)
    else:
        gate = g.Min(g.Relu(x + shift) if clamp == "Relu-Min" else g.Max(x + shift, low), high)
    if gated == "none":
        return gate / divisor
    top = x if gated == "same" else g.input([g.batch, 8])
    if order == "divide-gate":
        return top * (gate / divisor)
    return top * gate / divisor if order == "divide-last" else top * gate * (1 / divisor)


@pattern(
    alpha={"sixth": 1 / 6, "default": None, "near": 0.167},
    beta=[0.5, 0.6],
    gated=["same", "other"],
)
def hard_sigmoid_gate(g: Builder, alpha: float | None, beta: float, gated: str) -> Wire:
    """It is a HardSwish only with an alpha of 1/6, which is not the default."""
    x = g.input([g.batch, 8], -5, 5)
    top = x if gated == "same" else g.input([g.batch, 8])
    return top * g.HardSigmoid(x, alpha=alpha, beta=beta)


@pattern(softplus=["Softplus", "spelt", "Relu"], curve=["Tanh", "Sigmoid"], gated=["same", "other"])
def mish(g: Builder, softplus: str, curve: str, gated: str) -> Wire:
    x = _data(g)
    soft = g.Log(g.Exp(x) + 1.0) if softplus == "spelt" else g.op(softplus, x)
    return (x if gated == "same" else _data(g)) * g.op(curve, soft)


@pattern(
    one={"right": 1.0, "near": 1.004, "first-only": [1.0, 2.0, 1.0, 0.5], "rank-3": [[[1.0]]]},
    reach=[3, 10],
)
def softplus(g: Builder, one: _Constant, reach: float) -> Wire:
    """Kernels give x itself beyond some threshold."""
    return g.Log(g.Exp(g.input([g.batch, 4], -reach, reach)) + g.const(one))
