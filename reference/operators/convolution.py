"""Conv and ConvTranspose."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.formats import format_named
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import FLOATS, QUANTISED
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import sparse
from opconform.reference.recipes.linear import (
    ACTIVATIONS,
    IMAGES,
    factor,
    quantised_layer,
    special_factors,
    summable,
    window_settings,
)
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_shape
from opconform.reference.sums import summed
from opconform.reference.typical import wants_typical
from opconform.reference.windows import (
    Axis,
    Ints,
    Window,
    per_axis,
    require_one_padding,
    sliding,
    split_padding,
)

# The greatest row sum of |A| |G| |B| in Lavin and Gray's transforms, squared for two axes:
# of F(4, 3), and of F(2, 3), which is the one that 16-bit floats can afford.
_WINOGRAD_GROWTH = (88 / 3) ** 2
_HALF_WINOGRAD_GROWTH = 4.0**2
# Over a whole output the transforms' roundings add up as noise does, to far less.
_TYPICAL_SHARE_OF_GROWTH = 1 / 16
# An FFT's error is about eps * sqrt(log2 of its length) times the size of a typical result.
_FFT_ULPS = 2


def kernel_of(w: Array, kernel_shape: Ints) -> Shape:
    require(tuple(kernel_shape or w.shape[2:]) == w.shape[2:], "kernel_shape differs from W's")
    return w.shape[2:]


def convolve(window: Window, group: int, x: Array, w: Array) -> Array:
    require(group > 0, "group must be positive")
    batch, maps, depth = len(x), len(w), prod(w.shape[1:])
    require(x.shape[1] == w.shape[1] * group, "X's channels must be W's times group")
    require(maps % group == 0, "W's feature maps must be a multiple of group")
    require_room((batch, maps, *window.counts))
    require_room((batch, group, depth, *window.counts))
    columns = np.moveaxis(window.gather(x), -1, 2).reshape(batch, group, depth, prod(window.counts))
    filters = w.reshape(group, maps // group, depth)
    return np.asarray(filters @ columns).reshape(batch, maps, *window.counts)


def by_channel(values: Array, rank: int, axis: int = 1) -> Array:
    return values.reshape(-1, *[1] * (rank - axis - 1))


def _point(x: Array) -> Window:
    return sliding((1,) * (x.ndim - 2), (1,) * (x.ndim - 2))


def _reach(mix: Callable[[Array, Array], Array], x: Array, w: Array, power: int = 1) -> Array:
    """For each image and feature map, a norm of its weights times their channels' peaks."""
    spatial = tuple(range(2, x.ndim))
    peaks = np.abs(x.astype(np.float64)).max(spatial, keepdims=True, initial=0)
    weights = (np.abs(w.astype(np.float64)) ** power).sum(spatial, keepdims=True)
    return np.asarray(mix(peaks**power, weights) ** (1 / power))


def _with_winograd(result: Real, x: Array, w: Array, group: int) -> Real:
    """Its transforms mix a whole tile, so their rounding scales with the largest input."""
    mix = partial(convolve, _point(x), group)
    reach = _reach(mix, x, w)
    growth = _HALF_WINOGRAD_GROWTH if result.format.is_half else _WINOGRAD_GROWTH
    if wants_typical():
        reach = np.minimum(reach, _TYPICAL_SHARE_OF_GROWTH * _reach(mix, x, w, power=2))
    widened = result.widened(growth * result.format.eps / 2 * reach)
    return widened.undefined_where(~np.isfinite(reach))


def _with_fft(result: Real, reach: Array) -> Real:
    """It mixes a whole image, so nothing is exact. GPUs transform 16-bit data in float32."""
    eps = format_named("float64" if result.dtype == "float64" else "float32").eps
    return result.widened(np.where(np.isfinite(reach), _FFT_ULPS * eps * reach, 0.0))


@operator("Conv", since=1)
def conv(
    x: Array,
    w: Array,
    b: Array | None = None,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    group: int = 1,
) -> Real:
    window = sliding(x.shape[2:], kernel_of(w, kernel_shape), strides, dilations, pads, auto_pad)
    require_shape(b, w.shape[:1], "B")
    bias = None if b is None else real(by_channel(b, x.ndim))
    result = summed(partial(convolve, window, group), real(x), real(w), addend=bias)
    if [(axis.kernel, axis.stride, axis.dilation) for axis in window.axes] == [(3, 1, 1)] * 2:
        result = _with_winograd(result, x, w, group)
    result = _with_fft(result, _reach(partial(convolve, _point(x), group), x, w))
    if not np.isfinite(w).all():  # a kernel may multiply by the padding, or skip it
        result = result.undefined_where(window.coverage() < prod(window.kernel))
    return result


def _spread(window: Window, group: int, x: Array, w: Array) -> Array:
    batch, depth, maps = len(x), len(w) // group, w.shape[1] * group
    require(x.shape[1] == len(w) == depth * group, "X's channels must be W's, in whole groups")
    shape = (batch, maps, prod(window.kernel), *window.counts)
    require_room(shape)
    filters = w.reshape(group, depth, prod(w.shape[1:])).swapaxes(1, 2)
    columns = filters @ x.reshape(batch, group, depth, prod(window.counts))
    return window.scatter(columns.reshape(shape))


@operator("ConvTranspose", since=1)
def conv_transpose(
    x: Array,
    w: Array,
    b: Array | None = None,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    group: int = 1,
    output_padding: Ints = None,
    output_shape: Ints = None,
    opset: int,
) -> Real:
    if opset < 11 and (output_shape or auto_pad.startswith("SAME")):
        raise NoReference("before opset 11, the padding that ConvTranspose works out is unclear")
    require_one_padding(auto_pad, pads)
    layout = per_axis(x.shape[2:], kernel_of(w, kernel_shape), strides, dilations, pads)
    for name, values in (("output_shape", output_shape), ("output_padding", output_padding)):
        require(not values or len(values) == x.ndim - 2, f"{name} must be spatial only")
    require(group > 0, "group must be positive")
    require_shape(b, (w.shape[1] * group,), "B")
    axes = []
    for at, (count, taps, stride, dilation, before, after) in enumerate(layout):
        extra = output_padding[at] if output_padding else 0
        require(0 <= extra < max(stride, dilation), "output_padding must be less than the stride")
        full = stride * (count - 1) + extra + (taps - 1) * dilation + 1
        size = full - before - after
        if output_shape or auto_pad.startswith("SAME"):
            size = output_shape[at] if output_shape else count * stride
            before, after = split_padding(full - size, auto_pad)
        if before < 0:
            raise NoReference("an output that starts before the first window is left open")
        require(size >= 0, "the pads exceed the output")
        axes.append(Axis(size, taps, stride, dilation, before, max(after, 0), count))
    bias = None if b is None else real(by_channel(b, x.ndim))
    result = summed(partial(_spread, Window(tuple(axes)), group), real(x), real(w), addend=bias)
    result = _with_fft(result, _reach(partial(_spread, _point(x), group), x, w))
    # A kernel may insert zeros between the inputs, and multiply by them.
    return result.undefined_where(np.asarray(not np.isfinite(w).all()))


def _weights(op: str, channels: int, maps: int, kernel: Shape, group: int) -> Shape:
    leading = (maps, channels // group) if op == "Conv" else (channels, maps // group)
    return (*leading, *kernel)


def _layer(
    op: str,
    tag: Tag,
    x: Fill,
    maps: int,
    kernel: Shape,
    attrs: dict[str, Any],
    *,
    const: bool = True,
    bias: bool = True,
) -> Draft:
    fill = summable if tag in ("long", "model-size") else factor
    w = fill(x.dtype, _weights(op, x.shape[1], maps, kernel, attrs.get("group", 1)))
    fixed = [w, fill(x.dtype, (maps,))][: 1 + bias]
    form = ([] if const else ["fed"]) + ([] if bias else ["no-bias"])
    return Draft(
        x.dtype,
        words(tag, x.shape, w.shape, *form, **attrs),
        [x, *(each.as_const(const) for each in fixed)],
        attrs,
        tags=[tag, "const"] if const else [tag],
    )


@recipe("Conv", "ConvTranspose")
def convolution_attributes(op: str) -> Iterator[Draft]:
    for rank, image in IMAGES.items():
        x = factor("float32", (2, 4, *image))
        for attrs in window_settings(rank, group=[None, 2, 4]):
            stride = attrs.get("strides", [1])[-1]
            yield _layer(op, "attributes", x, 8, (2, 2, 3)[-rank:], attrs, const=stride != 2)
        for dtype, const, bias in product(FLOATS, (True, False), (True, False)):
            x = factor(dtype, (2, 2, *image))
            tag: Tag = "defaults" if bias else "optional"
            yield _layer(op, tag, x, 3, (1, 2, 3)[-rank:], {}, const=const, bias=bias)
    for dtype in FLOATS:
        attrs = {"kernel_shape": [2, 3], "strides": [2, 1], "pads": [0, 1, 1, 2], "group": 2}
        yield _layer(op, "attributes", factor(dtype, (2, 4, 6, 7)), 6, (2, 3), attrs)
        for kind, x in special_factors(dtype, (1, 2, 7, 9)):
            yield _layer(op, kind, x, 3, (2, 3), {"pads": [1, 1, 0, 1]}, bias=False)
        yield _layer(op, "long", summable(dtype, (1, 131, 3, 4)), 3, (1, 2), {})
        dense = _layer(op, "basic", sparse(factor(dtype, (1, 515, 2, 3)), 1, 6), 5, (1, 1), {})
        yield replace(dense, name="sparse", tags=["long"])
    yield _layer(op, "empty", factor("float32", (0, 2, 4, 4)), 3, (2, 2), {})


@recipe("Conv", "ConvTranspose")
def convolution_fast_paths(op: str) -> Iterator[Draft]:
    """The layers for which runtimes keep kernels of their own."""
    for side, stride, channels in product((1, 3, 5), (1, 2), (1, 3, 8, 17, 32)):
        attrs: dict[str, Any] = {"strides": [stride] * 2, "pads": [side // 2] * 4}
        x = factor("float32", (1, channels, 7, 10))
        if side < 5 or channels < 8:
            yield _layer(op, "boundary", x, channels + 1, (side, side), attrs)
        for multiplier in (1, 2) if channels in (3, 8) else (1,):
            depthwise = attrs | {"group": channels}
            yield _layer(op, "boundary", x, channels * multiplier, (side, side), depthwise)
    for width, dtype in product((2, 9, 16, 33, 65), FLOATS[:3]):
        x = factor(dtype, (1, 2, 3, width))
        yield _layer(op, "boundary", x, 4, (3, 3), {"pads": [1] * 4})
    x = factor("float32", (2, 3, 5, 5))
    yield _layer(op, "boundary", x, 4, (5, 5), {})
    yield _layer(op, "boundary", x, 4, (3, 3), {"dilations": [2, 2], "pads": [2] * 4})
    yield _layer(op, "boundary", x, 4, (1, 1), {"pads": [1, 2, 1, 0]})
    yield _layer(op, "boundary", x, 4, (2, 2), {"strides": [3, 3]})
    for shape, maps, side, attrs in (
        ((1, 3, 56, 56), 16, 7, {"strides": [2, 2], "pads": [3] * 4}),
        ((1, 64, 14, 14), 64, 3, {"pads": [1] * 4}),
        ((1, 256, 14, 14), 64, 1, {}),
        ((1, 96, 14, 14), 96, 3, {"pads": [1] * 4, "group": 96}),
    ):
        yield _layer(op, "model-size", summable("float32", shape), maps, (side, side), attrs)


@recipe("Conv", "ConvTranspose")
def convolutions_past_a_tile(op: str) -> Iterator[Draft]:
    """Each length that kernels split into blocks, in turn, with a remainder."""
    layers: tuple[tuple[Shape, int, Shape, dict[str, Any]], ...] = (
        ((1, 2, 3, 263), 3, (2, 3), {"pads": [0, 1, 0, 1]}),
        ((1, 2, 263, 3), 3, (3, 2), {"strides": [2, 1]}),
        ((1, 2, 1031), 3, (5,), {}),
        ((1, 3, 4, 5), 259, (1, 1), {}),
        ((1, 3, 4, 5), 131, (2, 2), {}),
        ((1, 67, 5, 5), 35, (3, 3), {"pads": [1] * 4}),
        ((1, 131, 4, 5), 131, (3, 3), {"pads": [1] * 4, "group": 131}),
        ((1, 38, 4, 5), 34, (2, 2), {"group": 2}),
        ((1, 19, 3, 4, 5), 17, (2, 2, 2), {}),
        ((19, 2, 3, 4), 3, (2, 2), {}),
        ((1, 2, 13, 14), 3, (11, 11), {"pads": [2] * 4}),
        ((1, 2, 67), 2, (33,), {}),
    )
    for dtype, (shape, maps, kernel, attrs) in product(("float32", "float16"), layers):
        x = summable(dtype, shape)
        yield _layer(op, "long", x, maps, kernel, attrs, const=dtype == "float32")


@recipe("ConvTranspose")
def transposed_output_sizes(op: str) -> Iterator[Draft]:
    for rank, image in IMAGES.items():
        x, kernel, strides = factor("float32", (2, 2, *image)), (3,) * rank, [2, 3, 2][-rank:]
        extra = {"output_padding": [0, 2, 1][-rank:]}
        sizes = [size * stride for size, stride in zip(image, strides, strict=True)]
        choices: list[dict[str, Any]] = [
            extra,
            extra | {"pads": [1] * 2 * rank},
            extra | {"group": 2, "dilations": [2] * rank},
            extra | {"output_shape": sizes},
            {"output_shape": sizes},
            {"output_shape": [size - 2 for size in sizes]},
            {"output_shape": sizes, "auto_pad": "SAME_UPPER"},
        ]
        for attrs in choices:
            yield _layer(op, "attributes", x, 4, kernel, attrs | {"strides": strides})


@recipe("Conv", "ConvTranspose")
def fused_convolutions(op: str) -> Iterator[Draft]:
    layers: list[tuple[int, Shape, dict[str, Any]]] = [
        (9, (1, 1), {}),
        (9, (3, 3), {"pads": [1] * 4}),
        (9, (2, 3), {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ]
    if op == "Conv":
        layers += [
            (9, (3, 2), {"dilations": [2, 3]}),
            (6, (3, 3), {"group": 6, "pads": [1] * 4}),
            (12, (3, 3), {"group": 6, "strides": [2, 1]}),
        ]
    x = factor("float32", (2, 6, 9, 12))
    for (maps, kernel, attrs), activation in product(layers, ACTIVATIONS):
        plain = _layer(op, "attributes", x, maps, kernel, attrs)
        name = words(kernel, maps=maps, activation=activation, **attrs)
        if activation:
            yield replace(plain, name=name, activation=activation)
        group = attrs.get("group", 1)
        weights, terms = _weights(op, 6, maps, kernel, group), 6 // group * prod(kernel)
        for dtype in QUANTISED:
            axis, per_channel = int(op != "Conv"), dtype == "int8"
            inputs, quant = quantised_layer(dtype, x.shape, weights, axis, terms, per_channel)
            yield Draft(
                dtype, name, inputs, attrs, quant=quant, activation=activation, tags=["quantised"]
            )
