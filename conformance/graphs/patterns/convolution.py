"""Arithmetic and normalisation that are folded into a convolution's weights."""

from dataclasses import replace

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import (
    ACTIVATIONS,
    CONV,
    CONVOLUTIONS,
    PADDED,
    POINTWISE,
    SPREADS,
    Convolution,
    Spread,
    Step,
    batch_norm,
    factor,
    some,
)

_FLOAT32 = ("float32",)
_OTHERS = some(CONVOLUTIONS, "conv", "no-bias", "grouped", "padded", "transposed")
_VARIANCES = {"usual": (0.2, 2), "tiny": (0.001, 0.004), "zero": (0, 0)}


@pattern(
    forms=["op"],
    op=["Add", "Mul"],
    layer=CONVOLUTIONS,
    operand=SPREADS,
    fed=[False, True],
)
def conv_then_operand(g: Builder, op: str, layer: Convolution, operand: Spread, fed: bool) -> Wire:
    """Only a constant for each channel fits into the weights and the bias."""
    y = layer(g)
    shape = operand(y.shape)
    return g.op(op, y, g.input(shape) if fed else factor(g, shape))


@pattern(
    op=["Sub", "Div"],
    crossed=[["op", "layer"], ["op", "operand"], ["op", "swaps"]],
    swaps=[False, True],
    layer=some(CONVOLUTIONS, "conv", "no-bias", "transposed-grouped"),
    operand=some(SPREADS, "channel", "scalar", "last-axis", "higher-rank"),
    dtypes=_FLOAT32,
)
def conv_then_inverse(
    g: Builder, op: str, swaps: bool, layer: Convolution, operand: Spread
) -> Wire:
    y = layer(g)
    other = factor(g, operand(y.shape))
    return g.op(op, other, y) if swaps else g.op(op, y, other)


@pattern(
    crossed=[["op", "layer"]],
    op=["Add", "Mul"],
    layer={
        "1d": CONVOLUTIONS["1d"],
        "3d": CONVOLUTIONS["3d"],
        "one-channel": Convolution(outputs=1),
        "one-pixel": Convolution(image=(2, 2)),
    },
    dtypes=_FLOAT32,
)
def operand_of_another_layout(g: Builder, op: str, layer: Convolution) -> Wire:
    """The operand looks like a 2-D convolution's bias, but is off the channels or enlarges."""
    shape = [2, 2, 2] if layer.image == (2, 2) else [2, 1, 1]
    return g.op(op, layer(g, g.input([2, 2, *layer.image])), factor(g, shape))


@pattern(
    layer=CONVOLUTIONS,
    epsilon=[0.1, None, 0.0],
    variance=_VARIANCES,
    fed={"none": "", "scale": "scale", "bias": "bias", "mean": "mean", "variance": "variance"},
    crossed=[["epsilon", "variance"]],
    unless=lambda epsilon, variance, **_: epsilon == 0 and variance == (0, 0),
)
def conv_then_batch_norm(
    g: Builder, layer: Convolution, epsilon: float | None, variance: tuple[float, float], fed: str
) -> Wire:
    return batch_norm(g, layer(g), epsilon, variance, fed)


@pattern(
    op=["Add", "Mul", "BatchNormalization"],
    crossed=[["op", "layer"], ["op", "operand"]],
    layer=some(
        CONVOLUTIONS,
        *("conv", "padded", "same", "grouped", "depthwise", "no-bias", "transposed"),
    ),
    operand=some(SPREADS, "channel", "scalar", "last-axis", "batch"),
    unless=lambda op, operand, **_: op == "BatchNormalization" and operand != SPREADS["channel"],
    dtypes=_FLOAT32,
)
def operand_then_conv(g: Builder, op: str, layer: Convolution, operand: Spread) -> Wire:
    """A shift can't move into the bias if the convolution pads, for the padding isn't shifted."""
    x = layer.input(g)
    if op == "BatchNormalization":
        return layer(g, batch_norm(g, x))
    return layer(g, g.op(op, x, factor(g, operand(x.shape))))


@pattern(
    op=["Mul", "Add", "BatchNormalization"],
    shares=["both", "weight", "bias"],
    crossed=[["op", "shares"]],
    dtypes=_FLOAT32,
)
def weights_of_two_convs(g: Builder, op: str, shares: str) -> list[Wire]:
    """Folding in place would change the other convolution too."""
    (weight, bias), (own_weight, own_bias) = CONV.weights(g), CONV.weights(g)
    first = g.Conv(CONV.input(g), weight, bias)
    second = g.Conv(
        CONV.input(g),
        own_weight if shares == "bias" else weight,
        own_bias if shares == "weight" else bias,
    )
    if op == "BatchNormalization":
        return [batch_norm(g, first), second]
    return [g.op(op, first, factor(g, [2, 1, 1])), second]


_STEPS: dict[str, Step] = {
    "add": lambda g, x: x + factor(g, [2, 1, 1]),
    "mul": lambda g, x: x * factor(g, [2, 1, 1]),
    "from": lambda g, x: factor(g, [2, 1, 1]) - x,
    "div": lambda g, x: x / factor(g, [2, 1, 1]),
    "columns": lambda g, x: x * factor(g, [2]),
    "norm": batch_norm,
    "relu": lambda g, x: g.Relu(x),
    "neg": lambda g, x: -x,
    "transpose": lambda g, x: g.Transpose(x, perm=[0, 2, 1, 3]),
    "conv": POINTWISE,
    "padded": PADDED,
}
_CHAINS = (
    *("conv_mul_add", "conv_add_mul", "conv_norm_relu", "conv_relu_norm", "conv_relu_add"),
    *("conv_relu_mul", "conv_add_norm", "conv_norm_norm", "conv_from_mul", "conv_neg_add"),
    *("conv_add_add", "conv_transpose_norm", "conv_transpose_add", "conv_conv", "conv_padded"),
    *("padded_conv", "conv_relu_conv", "norm_norm", "norm_mul_add", "norm_add_mul", "norm_from"),
    *("norm_div", "norm_columns", "norm_relu_norm", "mul_add_norm", "from_norm", "columns_norm"),
    *("transpose_norm_transpose", "mul_add_mul_add", "add_div_from", "add_columns_add"),
)


@pattern(steps={chain: chain.split("_") for chain in _CHAINS})
def affine_chain(g: Builder, steps: list[str]) -> Wire:
    """Neighbouring affine steps merge into one, in their order and not across a Relu."""
    x = g.input([g.batch, 2, 2, 2])
    for step in steps:
        x = _STEPS[step](g, x)
    return x


_RESIDUALS: dict[str, Spread] = {
    "same": lambda shape: shape,
    "channel": SPREADS["full-rank"],
    "one-sample": lambda shape: [1, *shape[1:]],
    "one-channel": lambda shape: [shape[0], 1, *shape[2:]],
    "higher-rank": lambda shape: [2, *shape],
}


@pattern(
    residual=_RESIDUALS,
    layer=_OTHERS,
    op=["Add", "Sum", "Sub", "Mul"],
    activation=ACTIVATIONS,
    activates_first=[False, True],
)
def conv_residual_activation(
    g: Builder,
    residual: Spread,
    layer: Convolution,
    op: str,
    activation: Step,
    activates_first: bool,
) -> Wire:
    """A fused kernel accumulates onto the residual, and activates after that."""
    y = layer(g)
    other = g.input(residual(y.shape))
    if activates_first:
        return g.op(op, activation(g, y), other)
    return activation(g, g.op(op, y, other))


@pattern(residual=["input", "computed", "read-later", "itself", "conv"], dtypes=_FLOAT32)
def residual_in_place(g: Builder, residual: str) -> list[Wire]:
    """The sum must not be written over a residual that is still needed."""
    x = PADDED.input(g)
    if residual in ("computed", "read-later"):
        x = g.Tanh(x)
    y = PADDED(g, x)
    other = POINTWISE(g, x) if residual == "conv" else y if residual == "itself" else x
    result = g.Relu(y + other)
    return [result * x if residual == "read-later" else result]


@pattern(
    second={
        "alike": CONV,
        "no-bias": replace(CONV, has_bias=False),
        "wider": replace(CONV, outputs=3),
        "grouped": replace(CONV, group=2),
        "dilated": replace(CONV, attrs={"dilations": [2, 2], "pads": [1, 1, 0, 0]}),
        "strided": replace(CONV, attrs={"strides": [2, 2], "pads": [0, 0, 1, 1]}),
    },
    join=["none", "Add", "Sub", "channels", "reversed", "rows"],
    crossed=[["second", "join"]],
    unless=lambda second, join: (
        second != CONV and (join not in ("none", "Add") or (second.outputs, join) == (3, "Add"))
    ),
    dtypes=_FLOAT32,
)
def parallel_convs(g: Builder, second: Convolution, join: str) -> list[Wire]:
    """Convolutions of one input become one, if their windows are the same."""
    x = CONV.input(g)
    results = [CONV(g, x), second(g, x)]
    if join in ("Add", "Sub"):
        return [g.op(join, *results)]
    if join == "reversed":
        results.reverse()
    return results if join == "none" else [g.Concat(*results, axis=2 if join == "rows" else 1)]
