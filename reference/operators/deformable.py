"""DeformConv."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from math import inf, nan, prod
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import require, require_room
from opconform.reference.formats import format_named
from opconform.reference.interpolation import LINEAR, Taps, pixels_of, taps_at
from opconform.reference.operators.convolution import by_channel, kernel_of
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import FLOATS, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, planted, sparse, uniform
from opconform.reference.recipes.linear import factor, special_factors
from opconform.reference.recipes.networks import trimmed
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_least_rank, require_rank, require_shape
from opconform.reference.sums import summed
from opconform.reference.windows import Axis, Ints, Window, sliding

# For kernels built on GridSample, which scale a position to [-1, 1] and back.
_NORMALISING_ULPS = 2


def _grid(window: Window) -> Array:
    """Where each tap lies before its offset, in the padded image: (taps, axes, positions)."""
    rank = len(window.axes)
    require_room((*window.kernel, rank, *window.counts))
    taps, starts = (np.indices(each).reshape(rank, -1) for each in (window.kernel, window.counts))
    dilations, strides = np.array([(axis.dilation, axis.stride) for axis in window.axes]).T
    return np.asarray((taps.T * dilations)[..., None] + starts * strides[:, None], np.float64)


def _is_just_outside(axis: Axis, at: Array, margin: float = 0.0) -> Array:
    """Beyond an edge that has no padding, the text wants zero and ONNX's own code fades to it."""
    before = (at > -1 - margin) & (at < 0) & (axis.before == 0)
    after = (at > axis.size - 1) & (at < axis.size + margin) & (axis.after == 0)
    return np.asarray(before | after)


def _taps(axis: Axis, grid: Array, offset: Real) -> tuple[Taps, Array]:
    """The pixels around each sample along one axis, and which samples are left open."""
    limits, at = offset.format, grid - axis.before + offset.value
    reach = grid + axis.before + np.abs(offset.value)
    quantum = limits.step(reach)
    is_exact = (quantum <= 1) & (offset.value % quantum == 0)
    wide = format_named("float64" if offset.dtype == "float64" else "float32")
    slack = offset.error + np.where(is_exact, 0.0, limits.eps * reach)
    slack = slack + _NORMALISING_ULPS * wide.eps * (np.abs(at) + axis.size)
    is_far = (at + slack < -1) | (at - slack > axis.size)
    is_near = ~is_far & (slack < 1)
    taps = taps_at(np.where(is_near, at, -3.0), np.where(is_near, slack, 0.0), LINEAR, limits.eps)
    inside = (taps.index >= 0) & (taps.index < axis.size)
    # Zeros lie outside, for which the place after the last pixel stands.
    taps = Taps(np.where(inside, taps.index, axis.size), taps.weight * inside, taps.error * inside)
    return taps, ~(is_far | is_near) | _is_just_outside(axis, at)


def _sampled(images: Real, axes: Sequence[Taps]) -> tuple[Array, Real]:
    """The samples, and the same of the pixels' magnitudes, which has the error of both.

    Images are (batch, offset group, *sizes, channel), and samples have taps and positions in
    place of the sizes.
    """
    limits, rank = images.format, len(axes)
    bordered = images.moved(lambda each: np.pad(each, [(0, 0)] * 2 + [(0, 1)] * rank + [(0, 0)]))
    shape = (*axes[0].index.shape[:-1], images.shape[-1])
    require_room(shape)
    batch, group = (each[..., None, None] for each in np.indices(shape[:2], sparse=True))
    value, size, error = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for corner in product(*(range(taps.index.shape[-1]) for taps in axes)):
        chosen = list(zip(axes, corner, strict=True))
        weight = np.prod([taps.weight[..., at, None] for taps, at in chosen], 0)
        most = np.prod([t.weight[..., at, None] + t.error[..., at, None] for t, at in chosen], 0)
        if not most.any():
            continue
        most = most * (1 + rank * limits.eps) + np.where(weight < limits.tiny, weight, 0.0)
        pixel = bordered[(batch, group, *(taps.index[..., at] for taps, at in chosen))]
        magnitude = np.abs(pixel.value)
        value += weight * pixel.value
        size += weight * magnitude
        error += (most - weight) * magnitude + np.where(most > 0, most * pixel.error, 0.0)
        error += np.minimum(most * magnitude, limits.tiny)
    return value, Real(size, error + (2**rank - 1) * limits.sum_unit * (size + error), images.dtype)


def _filtered(group: int, counts: Shape, samples: Array, w: Array) -> Array:
    """`samples` is (batch, offset group, tap, position, channel in that group)."""
    batch, depth = len(samples), prod(w.shape[1:])
    columns = np.moveaxis(samples, -1, 2).reshape(batch, group, depth, prod(counts))
    filters = w.reshape(group, len(w) // group, depth)
    return np.asarray(filters @ columns).reshape(batch, len(w), *counts)


@operator("DeformConv", since=19)
def deform_conv(
    x: Array,
    w: Array,
    offset: Array,
    b: Array | None = None,
    mask: Array | None = None,
    *,
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    offset_group: int = 1,
    pads: Ints = None,
    strides: Ints = None,
) -> Real:
    require_least_rank(x, 3, "X")
    require_rank(w, x.ndim, "W")
    window = sliding(x.shape[2:], kernel_of(w, kernel_shape), strides, dilations, pads)
    (batch, channels), rank, taps = x.shape[:2], x.ndim - 2, prod(window.kernel)
    require(min(group, offset_group) > 0, "group and offset_group must be positive")
    require(channels == w.shape[1] * group, "X's channels must be W's times group")
    require(len(w) % group == 0, "W's feature maps must be a multiple of group")
    require(channels % offset_group == 0, "X's channels must be a multiple of offset_group")
    require_shape(offset, (batch, offset_group * taps * rank, *window.counts), "offset")
    require_shape(mask, (batch, offset_group * taps, *window.counts), "mask")
    require_shape(b, w.shape[:1], "B")
    require_room((batch, len(w), *window.counts))

    grid = _grid(window)
    offsets = real(offset).reshape((batch, offset_group, *grid.shape))
    along = [_taps(axis, grid[:, at], offsets[:, :, :, at]) for at, axis in enumerate(window.axes)]
    grouped = x.reshape(batch, offset_group, channels // offset_group, *x.shape[2:])
    images = pixels_of(np.moveaxis(grouped, 2, -1))
    # The form a + t * (b - a) overflows on these.
    images = images.undefined_where(np.abs(images.value) > images.format.largest / 2)
    samples, sizes = _sampled(images, [each for each, _ in along])
    sizes = sizes.undefined_where(np.any([is_open for _, is_open in along], 0)[..., None])
    if mask is not None:
        gains = pixels_of(mask).reshape((*samples.shape[:-1], 1))
        samples, sizes = samples * gains.value, sizes * abs(gains)

    # A kernel may add up every corner of every sample in any order, so nothing cancels in a sample.
    form, weights = partial(_filtered, group, window.counts), pixels_of(w)
    bias = None if b is None else real(by_channel(b, x.ndim))
    size = summed(form, sizes, abs(weights), addend=bias and abs(bias))
    further = (2**rank - 1) * form((sizes.value != 0) * 1.0, (weights.value != 0) * 1.0)
    value = form(samples, weights.value) + (bias.value if bias else 0.0)
    result = Real(value, size.error, size.dtype)
    return result.widened(further * size.format.sum_unit * (size.value + size.error))


def _offsets(moves: Fill, window: Window) -> Fill:
    """`moves`, except that a sample just outside the image goes to its edge, where it is judged."""

    def draw(random: Random) -> Array:
        grid = _grid(window)
        offsets = moves.draw(random).astype(np.float64).reshape(-1, *grid.shape)
        for at, axis in enumerate(window.axes):
            start = grid[:, at] - axis.before
            place = start + offsets[:, :, at]
            is_open = _is_just_outside(axis, place, margin=0.125)
            np.copyto(offsets[:, :, at], place.clip(0, axis.size - 1) - start, where=is_open)
        return offsets

    return replace(moves, draw=draw)


_QUARTERS = tuple(np.arange(-6, 7) / 4)


def _layer(
    name: str,
    tag: Tag,
    x: Fill,
    maps: int,
    kernel: Shape,
    *,
    moves: Sequence[float] = (),
    given: str = "bias-mask",
    opset: int | None = None,
    **attrs: Any,
) -> Draft:
    """Offsets are chosen among `moves`. Quarters of a pixel keep 16-bit positions exact."""
    dtype, (batch, channels, *sizes) = x.dtype, x.shape
    window = sliding(sizes, kernel, attrs.get("strides"), attrs.get("dilations"), attrs.get("pads"))
    taps = attrs.get("offset_group", 1) * prod(kernel)
    shape = (batch, taps * len(kernel), *window.counts)
    moves = moves or (_QUARTERS if "16" in dtype else ())
    inputs = [
        x,
        factor(dtype, (maps, channels // attrs.get("group", 1), *kernel)).as_const(tag != "const"),
        _offsets(choice(dtype, shape, moves) if moves else uniform(dtype, shape, -2, 2), window),
        factor(dtype, (maps,)).as_const(tag != "const") if "bias" in given else None,
        uniform(dtype, (batch, taps, *window.counts), 0.25, 1) if "mask" in given else None,
    ]
    name = words(name, x.shape, (maps, *kernel), given, opset=opset, **attrs)
    return Draft(dtype, name, trimmed(inputs), attrs, tags=[tag], opset=opset)


def _with_input(draft: Draft, position: int, fill: Fill) -> Draft:
    return replace(draft, inputs=[*draft.inputs[:position], fill, *draft.inputs[position + 1 :]])


@recipe("DeformConv")
def attributes_and_dtypes(_: str) -> Iterator[Draft]:
    for dtype, given in product(FLOATS, ("bias-mask", "bias", "mask", "alone")):
        tag: Tag = "basic" if given == "bias-mask" else "optional"
        # In 16 bits, only a sum of few samples has a sharp bound.
        channels, rows = {"float16": (2, 1), "bfloat16": (1, 1)}.get(dtype, (2, 2))
        yield _layer("plain", tag, factor(dtype, (2, channels, 4, 5)), 3, (rows, 2), given=given)
    form: dict[str, Any] = {"pads": [0, 1, 2, 0], "strides": [2, 1], "dilations": [1, 2]}
    for dtype, group, offset_group in product(("float16", "float64"), (1, 2), (1, 2)):
        x = factor(dtype, (2, 2, 5, 6))
        form |= {"group": group, "offset_group": offset_group}
        yield _layer("window", "attributes", x, 4, (1, 2), **form)
    x = factor("float32", (2, 4, 4, 6))
    for attrs in in_pairs(
        pads=(None, [1, 1, 1, 1], [0, 1, 2, 0]),
        strides=(None, [2, 1]),
        dilations=(None, [1, 2]),
        group=(None, 2, 4),
        offset_group=(None, 2, 4),
    ):
        yield _layer("window", "attributes", x, 4, (2, 3), **attrs)
    yield _layer("window", "attributes", x, 3, (3, 2), kernel_shape=[3, 2])
    yield _layer("plain", "defaults", x, 3, (3, 3))
    yield _layer("plain", "basic", x, 3, (3, 3), opset=22, pads=[1] * 4)
    yield _layer("fed-weights", "const", x, 3, (2, 2))
    # Neither kind of group lies within the other.
    six = factor("float32", (1, 6, 4, 5))
    yield _layer("window", "attributes", six, 6, (2, 2), group=2, offset_group=3)
    yield _layer("window", "attributes", six, 6, (2, 2), group=3, offset_group=2)
    line, volume = factor("float32", (2, 2, 9)), factor("float32", (1, 2, 3, 4, 5))
    yield _layer("line", "boundary", line, 3, (3,))
    yield _layer("line", "boundary", line, 3, (3,), pads=[1, 2], strides=[2], offset_group=2)
    yield _layer("volume", "high-rank", volume, 3, (2, 1, 2))
    yield _layer("volume", "high-rank", volume, 2, (2, 2, 2), pads=[1] * 6, strides=[1, 2, 2])
    indivisible: list[dict[str, Any]] = [{"offset_group": 2}, {"group": 3}]
    for attrs in indivisible:
        wrong = _layer(
            "indivisible", "invalid", factor("float32", (1, 3, 4, 4)), 2, (2, 2), **attrs
        )
        yield replace(wrong, expect_error=True)


@recipe("DeformConv")
def offsets_shapes_and_values(_: str) -> Iterator[Draft]:
    x = factor("float32", (1, 2, 7, 9))
    padded: dict[str, Any] = {"pads": [1] * 4}
    places: tuple[tuple[str, Tag, list[float]], ...] = (
        ("unmoved", "ties", [0.0]),
        ("whole-pixels", "ties", [-2, -1, 0, 1, 2]),
        ("nearly-whole", "tiny", [-(2.0**-12), 2.0**-12, 1 - 2.0**-12]),
        ("beyond-the-padding", "boundary", [-11.5, -3.25, 0.5, 0.75, 3.5, 12.25]),
        ("beyond-int32", "large", [-1e30, -(2.0**32), 0.25, 0.5, -0.5, 0.75, 2.0**32, 1e30]),
    )
    for (name, tag, moves), attrs in product(places, ({}, padded)):
        yield _layer(name, tag, x, 3, (2, 3), moves=moves, **attrs)
    for tag, image in special_factors("float32", x.shape):
        yield _layer(tag, tag, image, 3, (2, 2), given="mask", **padded)
    plain = _layer("mask-of-any-sign", "boundary", x, 3, (2, 2))
    yield _with_input(plain, 4, choice("float32", (1, 4, 6, 8), [-2.5, -1, 0, 1, 3]))
    plain = _layer("special-bias", "inf", x, 7, (2, 2))
    yield _with_input(plain, 3, planted(factor("float32", (7,)), [inf, nan]))
    for shape, maps, kernel in (
        *(((1, channels, 4, 5), 3, (2, 2)) for channels in (1, 8, 17, 33)),
        ((1, 2, 3, 67), 2, (2, 2)),
        ((35, 2, 3, 4), 2, (2, 2)),
        ((1, 3, 4, 5), 67, (1, 1)),
        ((1, 2, 1, 9), 2, (1, 3)),
        ((1, 2, 6, 7), 2, (5, 5)),
    ):
        yield _layer("sizes", "boundary", factor("float32", shape), maps, kernel, **padded)
    yield _layer("no-images", "empty", factor("float32", (0, 2, 4, 5)), 3, (2, 2))
    for dtype in ("float32", "float16"):
        deep = _layer("sparse", "long", factor(dtype, (1, 259, 3, 4)), 3, (1, 1))
        yield _with_input(deep, 1, sparse(factor(dtype, (3, 259, 1, 1)), 1, 6).as_const())
    # With few feature maps, since onnx.reference interpolates anew for each.
    yield _layer("dcn", "model-size", factor("float32", (1, 64, 7, 7)), 2, (3, 3), **padded)
