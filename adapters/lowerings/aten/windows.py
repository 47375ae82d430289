"""Convolution and pooling. ATen pads both ends of an axis alike; other pads take a call."""

from dataclasses import replace
from math import inf, prod

import numpy as np

from opconform.adapters.lowerings.aten.calls import final, like, rule, several, shaped
from opconform.adapters.lowerings.aten.layout import Borders, cut, padded, view
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import WINDOW, Slide, as_image, slides, transposed_slides
from opconform.model.dtypes import Array, integer_range


def _need_images(node: Node, x: Value) -> None:
    need(3 <= x.rank <= 5, "ATen's windows have one to three axes")
    need(all(x.shape[1:]) and all(node.result.shape[1:]), "in ATen only the batch may be empty")


def _stated_borders(node: Node, axes: list[Slide]) -> Borders:
    """Stated pads may end beyond the last window, or short of it, unlike `Slide.after`."""
    if node["auto_pad"].startswith("SAME"):
        return [(axis.before, axis.after) for axis in axes]
    ends = node["pads"][len(axes) :] if node["pads"] else [0] * len(axes)
    return [(axis.before, end) for axis, end in zip(axes, ends, strict=True)]


def _padded(
    x: Value, axes: list[Slide], borders: Borders, fill: float
) -> tuple[Value, list[Slide]]:
    x = padded(x, borders, fill)
    return x, [replace(axis, length=x.shape[at], before=0) for at, axis in enumerate(axes, 2)]


def _columns(axes: list[Slide], *fields: str) -> list[list[int]]:
    return [[getattr(axis, field) for axis in axes] for field in fields]


@rule("Conv", ignoring=WINDOW)
def conv(node: Node, x: Value, w: Value, b: Value | None = None) -> Value:
    _need_images(node, x)
    axes = slides(node, w.shape[2:])
    borders = _stated_borders(node, axes)
    if any(before != after for before, after in borders):
        x, axes = _padded(x, axes, borders, 0)
    window = _columns(axes, "stride", "before", "dilation")
    return final(node, "convolution", x, w, b, *window, False, [0] * len(axes), node["group"])


@rule("ConvTranspose", ignoring=WINDOW)
def conv_transpose(node: Node, x: Value, w: Value, b: Value | None = None) -> Value:
    _need_images(node, x)
    axes = transposed_slides(node, w.shape[2:])
    paddings, extras, lengths = [], [], []
    for axis in axes:
        before, after = axis.before, axis.overhang - axis.before
        # ATen takes `padding` off both ends, then gives some back at the far one.
        padding = before if 0 <= before - after < axis.stride else max(min(before, after), 0)
        extra = max(padding - after, 0)
        need(before >= 0 and extra < axis.stride, "ATen's output can't reach that far")
        paddings.append(padding)
        extras.append(extra)
        lengths.append(axis.length + axis.overhang - 2 * padding + extra)
    steps, gaps = _columns(axes, "stride", "dilation")
    shape = (*node.result.shape[:2], *lengths)
    y = shaped(x, shape, "convolution", w, b, steps, paddings, gaps, True, extras, node["group"])
    for at, (axis, padding) in enumerate(zip(axes, paddings, strict=True), 2):
        if y.shape[at] != axis.length:
            y = cut(y, at, axis.before - padding, axis.before - padding + axis.length)
    return y


def _suits_pooling(axis: Slide, ceil_mode: bool) -> bool:
    """Whether ATen takes `before` as the padding of both ends, and makes `count` windows."""
    room = axis.length + 2 * axis.before - axis.extent
    count = (room + (axis.stride - 1) * ceil_mode) // axis.stride + 1
    if ceil_mode and (count - 1) * axis.stride >= axis.length + axis.before:
        count -= 1
    return count == axis.count and axis.before <= axis.size // 2


def _suitable_ceil_mode(node: Node, axes: list[Slide]) -> bool | None:
    modes = (bool(node["ceil_mode"]), not node["ceil_mode"])
    return next((mode for mode in modes if all(_suits_pooling(axis, mode) for axis in axes)), None)


def _image_numbers(x: Value) -> Array:
    return np.arange(prod(x.shape[:2]), dtype=np.int64).reshape(*x.shape[:2], *[1] * (x.rank - 2))


@rule("MaxPool", ignoring=[*WINDOW, "storage_order"])
def max_pool(node: Node, x: Value) -> list[Value]:
    _need_images(node, x)
    axes = slides(node)
    rounds_up = _suitable_ceil_mode(node, axes)
    if node.wants(1):
        is_alike = rounds_up is not None and not node["storage_order"]
        need(is_alike, "ATen numbers these indices differently")
    if rounds_up is None:
        lowest = -inf if x.is_float else integer_range(x.dtype)[0]
        x, axes = _padded(x, axes, [(axis.before, axis.after) for axis in axes], lowest)
    axes = as_image(axes)
    lengths, counts = _columns(axes, "length", "count")
    window = _columns(axes, "size", "stride", "before", "dilation")
    x, op = view(x, (*x.shape[:2], *lengths)), f"max_pool{len(axes)}d_with_indices"
    gives = [Value(dtype, (*x.shape[:2], *counts)) for dtype in (x.dtype, "int64")]
    values, indices = several(gives, op, x, *window, bool(rounds_up))
    # ATen counts within each image, and ONNX within the whole tensor.
    indices = like(indices, "add.Tensor", Value.of(_image_numbers(x)), alpha=prod(lengths))
    return [view(values, node.result.shape), view(indices, node.result.shape)]


@rule("MaxUnpool", ignoring=["kernel_shape", "pads", "strides"])  # they show in the output's shape
def max_unpool(node: Node, x: Value, indices: Value, _shape: Value | None = None) -> Value:
    """ATen counts within each image, and ONNX within the whole tensor."""
    _need_images(node, x)
    lengths = node.result.shape[2:]
    images = _image_numbers(x)
    need(
        x.size and (indices.values // prod(lengths) == images).all(), "ATen unpools image by image"
    )
    local = like(indices, "sub.Tensor", Value.of(images), alpha=prod(lengths))
    if x.rank == 5:  # of its strides and pads, the kernel only checks the form
        return final(node, "max_unpool3d", x, local, lengths, [1] * 3, [0] * 3)
    row = (1,) * (4 - x.rank)
    x, local = (view(value, (*x.shape[:2], *row, *x.shape[2:])) for value in (x, local))
    y = shaped(x, (*x.shape[:2], *row, *lengths), "max_unpool2d", local, (*row, *lengths))
    return view(y, node.result.shape)


@rule("AveragePool", ignoring=WINDOW)
def average_pool(node: Node, x: Value) -> Value:
    _need_images(node, x)
    axes, counts_pads = slides(node), bool(node["count_include_pad"])
    need(all(axis.extent == axis.size for axis in axes), "ATen's average pooling has no dilation")
    borders = _stated_borders(node, axes)
    is_uneven = any(before != after for before, after in borders)
    if counts_pads and (is_uneven or any(axis.before > axis.size // 2 for axis in axes)):
        x, axes = _padded(x, axes, borders, 0)
    rounds_up = _suitable_ceil_mode(node, axes)
    need(rounds_up is not None, "ATen's average pooling can't leave this padding out")
    is_small = len(axes) == 3 and any(axis.length < axis.size for axis in axes)
    need(not is_small, "ATen's avg_pool3d needs an input as large as the kernel")
    axes = as_image(axes)
    lengths, counts = _columns(axes, "length", "count")
    window = _columns(axes, "size", "stride", "before")
    x, op = view(x, (*x.shape[:2], *lengths)), f"avg_pool{len(axes)}d"
    y = shaped(x, (*x.shape[:2], *counts), op, *window, rounds_up, counts_pads)
    return view(y, node.result.shape)


@rule("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pool(node: Node, x: Value) -> Value:
    need(x.rank > 2, "there is no axis to pool")
    if node.op == "GlobalLpPool":
        return final(node, "linalg_vector_norm", x, node["p"], range(2, x.rank), True)
    op = "amax" if node.op == "GlobalMaxPool" else "mean.dim"
    return final(node, op, x, range(2, x.rank), True)


@rule("Col2Im")
def col2im(node: Node, columns: Value, image: Value, block: Value) -> Value:
    pads = node["pads"] or [0] * 4
    need(image.size == 2 and pads[:2] == pads[2:], "ATen folds evenly padded 2-D images only")
    dilations, strides = node["dilations"] or [1, 1], node["strides"] or [1, 1]
    return final(node, "col2im", columns, image.ints, block.ints, dilations, pads[:2], strides)
