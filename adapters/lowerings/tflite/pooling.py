"""Pooling."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import Slide
from opconform.adapters.lowerings.tflite import stablehlo, windows
from opconform.adapters.lowerings.tflite.allowed_operands import reads_as_quantised
from opconform.adapters.lowerings.tflite.calls import (
    apply,
    call,
    need_moderate,
    parameter,
    rule,
    scalar,
    stored,
)
from opconform.adapters.lowerings.tflite.layout import move_axis
from opconform.adapters.lowerings.tflite.schema import VALID
from opconform.model.dtypes import Array, integer_range


def _pool_2d(node: Node, builtin: str, image: Value, slides: Sequence[Slide], mode: int) -> Value:
    options = windows.options(slides, stride="stride", filter="size")
    shape = windows.output_shape(node, [slide.count for slide in slides])
    return apply(node, builtin, image, shape=shape, padding=mode, **options)


def _is_plain_2d(slides: Sequence[Slide]) -> bool:
    return len(slides) <= 2 and all(slide.extent == slide.size for slide in slides)


# `storage_order` concerns only the indices, which TFLite doesn't give.
@rule("MaxPool", ignoring=[*geometry.WINDOW, "storage_order"])
def max_pool(node: Node, x: Value) -> Value:
    axes, lowest = geometry.slides(node), -np.inf if x.is_float else integer_range(x.dtype)[0]
    if not _is_plain_2d(axes) or x.dtype == "float64" or reads_as_quantised("MAX_POOL_2D", x):
        return _reduced(x, axes, "STABLEHLO_MAXIMUM", lowest)
    slides = geometry.as_image(axes)
    image, mode = windows.channels_last(x), windows.padding_mode(slides)
    if mode is None:
        image, mode = windows.padded(image, slides, stored(lowest, x)), VALID
    return windows.channels_first(node, _pool_2d(node, "MAX_POOL_2D", image, slides, mode))


@rule("AveragePool", ignoring=geometry.WINDOW)
def average_pool(node: Node, x: Value) -> Value:
    axes = geometry.slides(node)
    counts = reduce(np.multiply.outer, _counted(node, axes))
    if _is_plain_2d(axes) and x.dtype != "float64":
        slides = geometry.as_image(axes)
        image, mode = windows.channels_last(x), windows.padding_mode(slides)
        if node["count_include_pad"] and mode != VALID:
            image, mode = windows.padded(image, slides), VALID if _are_full(counts, axes) else None
        if mode is not None:
            pooled = _pool_2d(node, "AVERAGE_POOL_2D", image, slides, mode)
            return windows.channels_first(node, pooled)
    need(counts.all(), "a window holds nothing but padding")
    total = _reduced(x, axes, "STABLEHLO_ADD", 0)
    if x.dtype == "float64":  # which DIV doesn't take
        return stablehlo.pairwise("STABLEHLO_MULTIPLY", total, Value.of(1 / counts))
    return apply(node, "DIV", total, parameter(counts, dtype=x.dtype))


def _counted(node: Node, slides: Sequence[Slide]) -> Iterator[Array]:
    """For each axis, how many of each window's taps count towards its average."""
    for axis, slide in enumerate(slides):
        low, high = 0, slide.length
        if node["count_include_pad"]:
            stated = node["pads"][len(slides) + axis] if node["pads"] else 0
            after = slide.after if node["auto_pad"].startswith("SAME") else stated
            low, high = -slide.before, high + after
        starts = np.arange(slide.count) * slide.stride - slide.before
        taps = np.add.outer(starts, np.arange(slide.size) * slide.dilation)
        yield ((taps >= low) & (taps < high)).sum(1)


def _are_full(counts: Array, slides: Sequence[Slide]) -> bool:
    return bool((counts == math.prod(slide.size for slide in slides)).all())


def _reduced(x: Value, slides: Sequence[Slide], combining: str, start: float) -> Value:
    need(x.size, "TFLite's STABLEHLO_REDUCE_WINDOW takes no empty tensor")
    return stablehlo.reduce_window(x, slides, combining, start)


@rule("LpPool", "GlobalLpPool", ignoring=geometry.WINDOW)
def lp_pool(node: Node, x: Value) -> Value:
    is_global = node.op == "GlobalLpPool"
    axes = [Slide(n, size=n) for n in x.shape[2:]] if is_global else geometry.slides(node)
    has_kernel = node["p"] == 2 and axes and _is_plain_2d(axes)
    need(has_kernel, "TFLite's L2_POOL_2D has p = 2, one or two axes, and no dilation")
    need_moderate(node)
    slides, image = geometry.as_image(axes), windows.channels_last(x)
    if windows.padding_mode(slides) != VALID:
        image = windows.padded(image, slides)
    # It gives the root of the squares' mean.
    roots = _pool_2d(node, "L2_POOL_2D", image, slides, VALID)
    factor = scalar(math.sqrt(math.prod(slide.size for slide in slides)), x)
    return windows.channels_first(node, call("MUL", roots, factor, gives=roots))


@rule("GlobalMaxPool", "GlobalAveragePool")
def global_pool(node: Node, x: Value) -> Value:
    builtin = "REDUCE_MAX" if node.op == "GlobalMaxPool" else "MEAN"
    image, spatial = move_axis(x, 1, -1), range(1, x.rank - 1)
    shape = windows.output_shape(node, [1] * len(spatial))
    if builtin == "REDUCE_MAX" and x.rank == 4:
        slides = [Slide(size=length) for length in x.shape[2:]]
        pooled = _pool_2d(node, "MAX_POOL_2D", image, slides, VALID)
    else:
        pooled = apply(node, builtin, image, parameter(spatial), shape=shape, keep_dims=True)
    return windows.channels_first(node, pooled)
