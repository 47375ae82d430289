"""Operators over sliding windows: each window's elements are gathered, and then reduced."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opconform.adapters.lowerings.compositions.steps import (
    cast,
    composition,
    constant,
    filled,
    flat,
    joined,
    moved,
    need_room,
    part,
    reduced,
    reshape,
    step,
    take,
    wide,
)
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import WINDOW, Slide, slides
from opconform.model.dtypes import Array


def _taps(axes: Sequence[Slide]) -> Array:
    """For each window and tap, its place in the flat image; one past the end if it lies outside."""
    need_room(math.prod(slide.count * slide.size for slide in axes))
    grid = np.indices([*(slide.count for slide in axes), *(slide.size for slide in axes)])
    places, outside = np.zeros(grid.shape[1:], int), np.zeros(grid.shape[1:], bool)
    for slide, window, tap in zip(axes, grid, grid[len(axes) :], strict=False):
        at = window * slide.stride + tap * slide.dilation - slide.before
        places, outside = places * slide.length + at, outside | (at < 0) | (at >= slide.length)
    places[outside] = _area(axes)
    return places.reshape(-1, math.prod(slide.size for slide in axes))


def _area(axes: Sequence[Slide]) -> int:
    return math.prod(slide.length for slide in axes)


def _windows(x: Value, axes: Sequence[Slide], padding: float = 0) -> Value:
    """(image, window, tap), for windows along the last axes."""
    need(x.size, "an empty tensor has no composition")
    images, taps = reshape(x, x.size // _area(axes), _area(axes)), _taps(axes)
    need_room(images.shape[0] * taps.size)
    return take(joined([images, filled(images, 1, 1, padding)], 1), taps, 1)


@composition("MaxPool", ignoring=[*WINDOW, "storage_order"])
def max_pool(node: Node, x: Value) -> Value:
    need(x.is_float, "only a MaxPool of floats has a composition")
    return reduced("ReduceMax", _windows(wide(x), slides(node), -math.inf), 2)


def _with_stated_padding(node: Node, axes: Sequence[Slide]) -> list[Slide]:
    """What `ceil_mode` makes a window overhang is no padding."""
    stated = (node["pads"] or [0] * 2 * len(axes))[len(axes) :]
    afters = stated if node["auto_pad"] == "NOTSET" else [slide.after for slide in axes]
    return [
        replace(slide, length=slide.before + slide.length + after, before=0)
        for slide, after in zip(axes, afters, strict=True)
    ]


@composition("AveragePool", ignoring=WINDOW, follows_reference=True)
def average_pool(node: Node, x: Value) -> Value:
    axes = slides(node)
    counted = _with_stated_padding(node, axes) if node["count_include_pad"] else axes
    total = reduced("ReduceSum", _windows(wide(x), axes), 2)
    return step("Div", total, constant((_taps(counted) < _area(counted)).sum(1), total.dtype))


def norm(x: Value, p: int, axis: int, *, keep: bool = False) -> Value:
    if p == 2:
        return step("Sqrt", reduced("ReduceSum", step("Mul", x, x), axis, keep=keep))
    if p == 1:
        return reduced("ReduceSum", step("Abs", x), axis, keep=keep)
    total = reduced("ReduceSum", step("Pow", step("Abs", x), p), axis, keep=keep)
    return step("Pow", total, 1 / p)


@composition("LpPool", ignoring=WINDOW, follows_reference=True)
def lp_pool(node: Node, x: Value) -> Value:
    return norm(_windows(wide(x), slides(node)), node["p"], 2)


@composition("GlobalLpPool", follows_reference=True)
def global_lp_pool(node: Node, x: Value) -> Value:
    return norm(reshape(wide(x), *x.shape[:2], math.prod(x.shape[2:])), node["p"], 2)


@composition("LRN")
def lrn(node: Node, x: Value) -> Value:
    size, channels, data = node["size"], x.shape[1], moved(wide(x), 1, -1)
    regions = _windows(
        step("Mul", data, data), [Slide(channels, channels, size, 1, 1, (size - 1) // 2)]
    )
    total = reshape(reduced("ReduceSum", regions, 2), *data.shape)
    base = step("Add", step("Mul", total, node["alpha"] / size), node["bias"])
    return moved(step("Div", data, step("Pow", base, node["beta"])), -1, 1)


@composition("MaxUnpool", ignoring=["kernel_shape", "pads", "strides"])
def max_unpool(node: Node, x: Value, indices: Value, _shape: Value | None = None) -> Value:
    image = constant(np.zeros(node.result.size), x.dtype)
    return step("ScatterND", image, reshape(cast(indices, "int64"), x.size, 1), flat(x))


@composition("Col2Im", follows_reference=True)
def col2im(node: Node, x: Value, image: Value, block: Value) -> Value:
    need(x.size and x.dtype not in ("bool", "string"), "only numbers are summed")
    ones, pads = [1] * image.size, node["pads"] or [0] * 2 * image.size
    steps = node["strides"] or ones, node["dilations"] or ones
    axes = []
    for at, (length, size, stride, dilation) in enumerate(
        zip(image.ints, block.ints, *steps, strict=True)
    ):
        slide = Slide(length, 1, size, stride, dilation, pads[at])
        room = pads[at] + length + pads[image.size + at] - slide.extent
        axes.append(replace(slide, count=room // slide.stride + 1))
    taps = _taps(axes).T
    columns = moved(reshape(wide(x), x.size // taps.size, taps.size), 0, 1)
    places = constant(taps.reshape(-1, 1), "int64")
    sums = step("ScatterND", filled(columns, 0, _area(axes) + 1), places, columns, reduction="add")
    return moved(part(sums, 0, 0, _area(axes)), 0, 1)


@composition("STFT", follows_reference=True)
def stft(
    node: Node, x: Value, hop: Value, window: Value | None = None, length: Value | None = None
) -> Value:
    size = length.item if length else window.size if window else x.shape[1]
    frames = take(wide(x), _taps([Slide(x.shape[1], node.result.shape[1], size, hop.item)]), 1)
    if window:
        frames = step("Mul", frames, reshape(wide(window), size, 1))
    return step("DFT", frames, onesided=node["onesided"])
