"""Activations that are fused into the node before, merged, moved or recognised."""

from collections.abc import Callable

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import (
    ACTIVATIONS,
    CONV,
    CONVOLUTIONS,
    Step,
    batch_norm,
    factor,
    ramp,
    some,
)

_FLOAT32 = ("float32",)
_FUSED: dict[str, Step] = {
    **ACTIVATIONS,
    "Clip-0-6": lambda g, x: g.Clip(x, 0, 6),
    "Clip-0-1": lambda g, x: g.Clip(x, 0, 1),
    "Clip-min": lambda g, x: g.Clip(x, -0.5),
    "Clip-max": lambda g, x: g.Clip(x, None, -0.5),
    "Clip-crossed": lambda g, x: g.Clip(x, 0.75, -0.5),
    "Clip-fed": lambda g, x: g.Clip(x, 0, g.input([], 0.5, 1)),
    "LeakyRelu-default": lambda g, x: g.LeakyRelu(x),
    "LeakyRelu-steep": lambda g, x: g.LeakyRelu(x, alpha=2.5),
    "LeakyRelu-negative": lambda g, x: g.LeakyRelu(x, alpha=-0.5),
    "HardSigmoid-default": lambda g, x: g.HardSigmoid(x),
    "PRelu": lambda g, x: g.PRelu(x, factor(g, x.shape[-1:])),
    "Selu": lambda g, x: g.Selu(x, alpha=0.8, gamma=1.7),
    "Softplus": lambda g, x: g.Softplus(x),
    "Softsign": lambda g, x: g.Softsign(x),
    "ThresholdedRelu": lambda g, x: g.ThresholdedRelu(x, alpha=-0.5),
    "Relu-Sigmoid": lambda g, x: g.Sigmoid(g.Relu(x)),
    "Tanh-LeakyRelu": lambda g, x: g.LeakyRelu(g.Tanh(x), alpha=0.3),
}
# Their results reach beyond -3 and 6, where the hard activations saturate.
_PRODUCERS: dict[str, Callable[[Builder], Wire]] = {
    "Conv": lambda g: CONV(g, g.input([g.batch, 2, 4, 4], -6, 6)),
    "Gemm": lambda g: g.Gemm(
        g.input([g.batch, 3], -6, 6), g.weight([8, 3]), g.weight([8]), transB=1, alpha=1.5, beta=2.5
    ),
}


@pattern(forms=["producer"], producer=_PRODUCERS, activation=_FUSED)
def fused(g: Builder, producer: Callable[[Builder], Wire], activation: Step) -> Wire:
    """The fused node must get the activation's attributes, and keep its own of the same name."""
    return activation(g, producer(g))


@pattern(
    producer={
        "Add": lambda g: g.input([g.batch, 8]) + g.weight([8]),
        "Sub": lambda g: g.weight([8]) - g.input([g.batch, 8]),
        "Mul": lambda g: g.input([g.batch, 8]) * g.input([8]),
        "Div": lambda g: g.input([g.batch, 8]) / g.weight([8], -2, -0.5),
        "MatMul": lambda g: g.input([g.batch, 3]) @ g.weight([3, 8]) + g.weight([8]),
        "ConvTranspose": CONVOLUTIONS["transposed"],
        "BatchNormalization": lambda g: batch_norm(g, CONV.input(g)),
        "Concat": lambda g: g.Concat(g.Relu(g.input([2, 4])), g.input([2, 4]), axis=1),
    },
    activation=some(ACTIVATIONS, "Relu", "Clip", "LeakyRelu"),
    crossed=[["producer", "activation"]],
    dtypes=_FLOAT32,
)
def fused_elsewhere(g: Builder, producer: Callable[[Builder], Wire], activation: Step) -> Wire:
    return activation(g, producer(g))


_PAIRS = (
    *("LeakyRelu_LeakyRelu", "Relu_LeakyRelu", "LeakyRelu_Relu", "LeakyRelu-negative_Relu"),
    *("Relu_Relu", "Sigmoid_Sigmoid", "Tanh_Relu", "Sigmoid_Clip", "HardSigmoid_Clip", "Elu_Elu"),
    *("LeakyRelu_Clip", "HardSwish_Relu", "ThresholdedRelu_Relu"),
)


@pattern(pair={pair: pair.split("_") for pair in _PAIRS}, dtypes=_FLOAT32)
def two_activations(g: Builder, pair: list[str]) -> Wire:
    """One of them can go only if it changes nothing in the other's range."""
    return _FUSED[pair[1]](g, _FUSED[pair[0]](g, ramp(g)))


_POOLS: dict[str, Step] = {
    "max": lambda g, x: g.MaxPool(x, kernel_shape=[2, 2]),
    "average": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2]),
    "average-with-pads": lambda g, x: g.AveragePool(
        x, kernel_shape=[2, 2], pads=[1, 1, 0, 0], count_include_pad=1
    ),
}
_MOVED: dict[str, Step] = {
    **some(_FUSED, "Relu", "LeakyRelu-negative"),
    "Abs": lambda g, x: g.Abs(x),
    "scale": lambda g, x: x * -1.5,
    "shift": lambda g, x: x + 1.5,
    "norm": batch_norm,
}


@pattern(
    step=_MOVED,
    pool=_POOLS,
    pools_first=[False, True],
    crossed=[["step", "pool", "pools_first"]],
    unless=lambda step, pool, **_: (
        pool != _POOLS["max"] and step not in (_MOVED["Relu"], _MOVED["shift"])
    ),
    dtypes=_FLOAT32,
)
def around_pool(g: Builder, step: Step, pool: Step, pools_first: bool) -> Wire:
    """A maximum commutes only with what rises, and an average only with what is linear."""
    y = CONV(g, g.input([g.batch, 2, 4, 4]))
    return step(g, pool(g, y)) if pools_first else pool(g, step(g, y))


@pattern(
    scale={"positive": 1.5, "negative": -1.5, "mixed": [1.5, -1.5] * 6},
    activation=some(ACTIVATIONS, "Relu", "LeakyRelu", "Clip"),
    scales_first=[True, False],
    crossed=[["scale", "scales_first"], ["activation", "scales_first"]],
    dtypes=_FLOAT32,
)
def scale_through(g: Builder, scale: object, activation: Step, scales_first: bool) -> Wire:
    """Only a positive scale passes through a Relu to reach the weights, and none through a Clip."""
    x, weight = g.input([g.batch, 12]), g.weight([12, 12])
    if scales_first:
        return activation(g, x * g.const(scale)) @ weight
    return activation(g, x @ weight) * g.const(scale)


_LEAKY: dict[str, Callable[[Builder, Wire, Wire], Wire]] = {
    "max": lambda g, x, slope: g.Max(x, x * slope),
    "min": lambda g, x, slope: g.Min(x, x * slope),
    "other-input": lambda g, x, slope: g.Max(x, g.input(x.shape) * slope),
    "where": lambda g, x, slope: g.Where(g.Greater(x, 0), x, x * slope),
    "where-less": lambda g, x, slope: g.Where(g.Less(x, 0), x, x * slope),
    "where-above-1": lambda g, x, slope: g.Where(g.Greater(x, 1), x, x * slope),
    "two-relus": lambda g, x, slope: g.Relu(x) - g.Relu(-x) * slope,
    "two-relus-added": lambda g, x, slope: g.Relu(x) + g.Relu(-x) * slope,
    "relu-and-min": lambda g, x, slope: g.Relu(x) + g.Min(x, 0) * slope,
    "abs": lambda g, x, slope: g.Relu(x) + (x - g.Abs(x)) * slope * 0.5,
    "abs-unhalved": lambda g, x, slope: g.Relu(x) + (x - g.Abs(x)) * slope * 0.75,
    "prelu": lambda g, x, slope: g.PRelu(x, slope),
}
_SLOPES = {
    "gentle": 0.3,
    "steep": 2.5,
    "negative": -0.5,
    "last-axis": [0.3, 0.6, 0.9],
    "channel": [[0.3], [0.6], [0.9]],
    "higher-rank": [[[[0.3]]]],
}


@pattern(
    form=_LEAKY,
    slope=_SLOPES,
    crossed=[["form", "slope"]],
    unless=lambda form, slope: (
        form != _LEAKY["max"]
        and slope != 0.3
        and (slope != _SLOPES["last-axis"] or form not in map(_LEAKY.get, ("two-relus", "prelu")))
    ),
)
def leaky_relu_written_out(g: Builder, form: Callable[..., Wire], slope: object) -> Wire:
    """The greater of x and a multiple of it is a LeakyRelu only for a slope of at most 1."""
    return form(g, g.input([g.batch, 3, 3]), g.const(slope))
