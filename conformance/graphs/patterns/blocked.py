"""Convolutions that are given a layout with blocks of 8 or 16 channels, and what follows them."""

from collections.abc import Callable

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import Convolution, Step, batch_norm, factor

_FLOAT32 = ("float32",)


def _widened(g: Builder, channels: int, x: Wire | None = None) -> Wire:
    return Convolution(outputs=channels, image=(2, 3), kernel=(1, 1))(g, x)


def _narrowed(g: Builder, x: Wire) -> Wire:
    return Convolution(inputs=x.shape[1], kernel=(1, 1))(g, x)


def _resized(g: Builder, x: Wire, scales: list[float], **attrs: str) -> Wire:
    return g.Resize(x, scales=[1.0, 1.0, *scales], **attrs)


_ASYMMETRIC = {"coordinate_transformation_mode": "asymmetric"}
_WINDOW = {"kernel_shape": [2, 2], "pads": [1, 0, 0, 1]}
_FOLLOWERS: dict[str, Step] = {
    "max-pool": lambda g, y: g.MaxPool(y, **_WINDOW),
    "max-pool-dilated": lambda g, y: g.MaxPool(y, kernel_shape=[1, 2], dilations=[1, 2]),
    "max-pool-ceil": lambda g, y: g.MaxPool(y, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    "average": lambda g, y: g.AveragePool(y, **_WINDOW),
    "average-with-pads": lambda g, y: g.AveragePool(y, count_include_pad=1, **_WINDOW),
    "average-ceil": lambda g, y: g.AveragePool(
        y, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1, count_include_pad=1
    ),
    "global-average": lambda g, y: g.GlobalAveragePool(y),
    "global-max": lambda g, y: g.GlobalMaxPool(y),
    "relu-norm": lambda g, y: batch_norm(g, g.Relu(y)),
    "relu-scale": lambda g, y: g.Relu(y) * factor(g, [y.shape[1], 1, 1]),
    "relu-columns": lambda g, y: g.Relu(y) * factor(g, [3]),
    "two-activations": lambda g, y: g.Tanh(g.Relu(y)),
    "hard-sigmoid": lambda g, y: g.HardSigmoid(g.MaxPool(y, **_WINDOW), alpha=0.6, beta=0.3),
    "hard-swish": lambda g, y: y * g.HardSigmoid(y, alpha=1 / 6),
    "not-hard-swish": lambda g, y: y * g.HardSigmoid(y, alpha=0.6, beta=0.3),
    "gate": lambda g, y: y * g.Sigmoid(g.GlobalAveragePool(y)),
    "add-pooled": lambda g, y: y + g.GlobalMaxPool(y),
    "channels-last": lambda g, y: g.Transpose(y, perm=[0, 2, 3, 1]),
    "channels-last-turned": lambda g, y: g.Transpose(y, perm=[0, 3, 2, 1]),
    "nearest": lambda g, y: _resized(g, y, [2.0, 1.0], nearest_mode="floor", **_ASYMMETRIC),
    "nearest-ceil": lambda g, y: _resized(g, y, [2.0, 1.0], nearest_mode="ceil", **_ASYMMETRIC),
    "nearest-fraction": lambda g, y: _resized(
        g, y, [1.5, 1.0], nearest_mode="floor", **_ASYMMETRIC
    ),
    "linear": lambda g, y: _resized(g, y, [1.0, 2.0], mode="linear"),
    "linear-corners": lambda g, y: _resized(
        g, y, [2.0, 1.0], mode="linear", coordinate_transformation_mode="align_corners"
    ),
    "softmax": lambda g, y: g.Softmax(y, axis=1),
    "sigmoid-conv": lambda g, y: _narrowed(g, g.Sigmoid(y)),
    "pad-conv": lambda g, y: _narrowed(g, g.Pad(y, [0, 0, 1, 0, 0, 0, 0, 1])),
}
# With 12 channels the last block has lanes to spare, which these could let into the result.
_MIXING = ("max-pool", "relu-norm", "gate", "channels-last", "softmax", "sigmoid-conv")


@pattern(
    then=_FOLLOWERS,
    channels=[16, 12],
    crossed=[["then", "channels"]],
    unless=lambda then, channels: channels != 16 and then not in map(_FOLLOWERS.get, _MIXING),
    dtypes=_FLOAT32,
)
def conv_then(g: Builder, then: Step, channels: int) -> Wire:
    return then(g, _widened(g, channels))


_JOINS: dict[str, Callable[..., Wire]] = {
    "add": lambda g, a, b: a + b,
    "sub": lambda g, a, b: a - b,
    "mul": lambda g, a, b: a * b,
    "sum-of-three": lambda g, a, b: g.Sum(a, b, a),
    "activated-add": lambda g, a, b: g.Relu(a) + b,
    "add-activated": lambda g, a, b: g.Relu(a + b),
    "add-and-reuse": lambda g, a, b: (a + b) * b,
    "channels": lambda g, a, b: g.Concat(a, b, axis=1),
    "rows": lambda g, a, b: g.Concat(a, b, axis=2),
}


@pattern(
    join=_JOINS,
    channels={"16": (16, 16), "8": (8, 8), "12": (12, 12), "16-and-1": (16, 1)},
    crossed=[["join", "channels"]],
    unless=lambda join, channels: (
        channels != (16, 16) and join not in (_JOINS["add"], _JOINS["channels"])
    ),
    dtypes=_FLOAT32,
)
def two_convs(g: Builder, join: Callable[..., Wire], channels: tuple[int, int]) -> Wire:
    return join(g, _widened(g, channels[0]), _widened(g, channels[1]))


@pattern(
    layer={
        "depthwise": Convolution(inputs=16, outputs=16, group=16, image=(2, 3)),
        "depthwise-12": Convolution(inputs=12, outputs=12, group=12, image=(2, 3)),
        "multiplier": Convolution(inputs=8, outputs=16, group=8, image=(2, 3)),
        "two-groups": Convolution(inputs=32, outputs=32, group=2, image=(1, 2), kernel=(1, 1)),
        "small-groups": Convolution(inputs=16, outputs=16, group=4, image=(1, 2), kernel=(1, 1)),
        "dense": Convolution(inputs=16, outputs=3, image=(2, 3)),
        "20-channels": Convolution(inputs=20, outputs=3, image=(2, 2), kernel=(1, 1)),
        "padded-pointwise": Convolution(
            inputs=16, image=(2, 2), kernel=(1, 1), attrs={"pads": [1, 0, 0, 1], "strides": [2, 1]}
        ),
    },
    perm={"none": None, "channels-last": [0, 3, 1, 2], "turned": [0, 3, 2, 1]},
    dtypes=_FLOAT32,
)
def wide_input(g: Builder, layer: Convolution, perm: list[int] | None) -> Wire:
    """The input is reordered into blocks, and a Transpose before that may be folded in."""
    if perm is None:
        return g.Relu(layer(g))
    return g.Relu(layer(g, g.Transpose(g.input([g.batch, 2, 2, layer.inputs]), perm=perm)))
