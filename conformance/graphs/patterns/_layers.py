"""The layers of a small network, for the patterns that fold one into another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.model.dtypes import Shape

Step: TypeAlias = Callable[[Builder, Wire], Wire]
Spread: TypeAlias = Callable[[Shape], Sequence[int]]


@dataclass(frozen=True)
class Convolution:
    """By default all lengths of its result are 2, so that any broadcast is valid."""

    op: str = "Conv"
    inputs: int = 2
    outputs: int = 2
    group: int = 1
    image: Shape = (3, 3)
    kernel: Shape = (2, 2)
    has_bias: bool = True
    attrs: Mapping[str, Any] = field(default_factory=dict)

    def input(self, g: Builder) -> Wire:
        return g.input([g.batch, self.inputs, *self.image])

    def weights(self, g: Builder) -> tuple[Wire, Wire | None]:
        whole, split = self.outputs, self.inputs
        if self.op == "ConvTranspose":
            whole, split = split, whole
        weight = g.weight([whole, split // self.group, *self.kernel])
        return weight, g.weight([self.outputs]) if self.has_bias else None

    def applied(self, g: Builder, x: Wire, weight: Wire, bias: Wire | None) -> Wire:
        group = self.group if self.group > 1 else None
        return g.op(self.op, x, weight, bias, group=group, **self.attrs)

    def __call__(self, g: Builder, x: Wire | None = None) -> Wire:
        return self.applied(g, x or self.input(g), *self.weights(g))


CONV = Convolution()
POINTWISE = Convolution(kernel=(1, 1), image=(2, 2))
PADDED = Convolution(kernel=(3, 3), image=(2, 2), attrs={"pads": [1, 1, 1, 1]})
CONVOLUTIONS = {
    "conv": CONV,
    "no-bias": Convolution(has_bias=False),
    "grouped": Convolution(inputs=4, outputs=4, group=2),
    "depthwise": Convolution(outputs=4, group=2),
    "pointwise": POINTWISE,
    "padded": PADDED,
    "same": Convolution(image=(2, 2), attrs={"auto_pad": "SAME_LOWER"}),
    "dilated": Convolution(image=(5, 4), attrs={"dilations": [2, 2], "strides": [2, 1]}),
    "1d": Convolution(image=(3,), kernel=(2,)),
    "3d": Convolution(image=(3, 2, 3), kernel=(2, 1, 2)),
    "transposed": Convolution("ConvTranspose", image=(2, 2)),
    "transposed-no-bias": Convolution(
        "ConvTranspose", image=(2, 2), has_bias=False, attrs={"strides": [2, 2]}
    ),
    "transposed-grouped": Convolution("ConvTranspose", 4, 4, group=2, image=(2, 2)),
}

# The shape of a second operand, from that of the first.
SPREADS: dict[str, Spread] = {
    "channel": lambda shape: [shape[1], *[1] * (len(shape) - 2)],
    "full-rank": lambda shape: [1, shape[1], *[1] * (len(shape) - 2)],
    "scalar": lambda shape: [],
    "last-axis": lambda shape: [shape[-1]],
    "rows": lambda shape: [shape[-2], 1],
    "batch": lambda shape: [shape[0], *[1] * (len(shape) - 1)],
    "sample": lambda shape: shape[1:],
    "higher-rank": lambda shape: [1, shape[1], *[1] * (len(shape) - 1)],
    "higher-rank-scalar": lambda shape: [1] * (len(shape) + 1),
}

# Each bends within [-2, 2], and has attributes that are far from its defaults.
ACTIVATIONS: dict[str, Step] = {
    "Relu": lambda g, x: g.Relu(x),
    "Clip": lambda g, x: g.Clip(x, -0.5, 0.75),
    "LeakyRelu": lambda g, x: g.LeakyRelu(x, alpha=0.3),
    "HardSigmoid": lambda g, x: g.HardSigmoid(x, alpha=0.6, beta=0.3),
    "Sigmoid": lambda g, x: g.Sigmoid(x),
    "Tanh": lambda g, x: g.Tanh(x),
    "Elu": lambda g, x: g.Elu(x, alpha=0.4),
    "HardSwish": lambda g, x: g.HardSwish(x),
}

GEMMS: dict[str, dict[str, Any]] = {
    "none": {},
    "alpha": {"alpha": -0.5},
    "beta": {"beta": 2.5},
    "beta-0": {"beta": 0.0},
    "transA": {"transA": 1},
    "transB": {"transB": 1},
    "all": {"alpha": 1.5, "beta": -0.5, "transA": 1, "transB": 1},
}


def some(choices: Mapping[str, Any], *words: str) -> dict[str, Any]:
    return {word: choices[word] for word in words}


def factor(g: Builder, shape: Sequence[int]) -> Wire:
    """A weight that is far from both 0 and 1, so that it matters in a sum and in a quotient."""
    return g.weight(shape, 1.5, 4)


def batch_norm(
    g: Builder,
    x: Wire,
    epsilon: float | None = 0.1,
    variance: tuple[float, float] = (0.2, 2),
    fed: str = "",
) -> Wire:
    """Its scales have both signs. `fed` names the one parameter that is an input."""
    ranges = {"scale": (-2, 2), "bias": (-1, 1), "mean": (-1, 1), "variance": variance}
    parameters = [
        (g.input if name == fed else g.weight)([x.shape[1]], *ends) for name, ends in ranges.items()
    ]
    return g.BatchNormalization(x, *parameters, epsilon=epsilon)


def ramp(g: Builder) -> Wire:
    """Values on each side of every bound that the patterns use."""
    return g.fed(np.roll([-8, -4, -2.5, -1.5, -0.5, 0, 0.5, 1.5, 2.5, 4, 5.5, 8], g.setting.run))
