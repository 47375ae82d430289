"""Convolution and pooling. ATen pads both ends of an axis alike; other pads take a call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, prod

import numpy as np

from opconform.adapters.lowerings.aten.graph import Graph, Ints, Rules, Value, need
from opconform.model.dtypes import integer_range

RULES = Rules()


@dataclass(frozen=True)
class _Axis:
    size: int
    count: int  # the output's length
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def overhang(self) -> int:
        """How far the last window reaches beyond the input."""
        return max((self.count - 1) * self.stride + self.span - self.before - self.size, 0)

    def suits_pooling(self, ceil_mode: bool) -> bool:
        """Whether ATen takes `before` as the padding of both ends, and makes `count` windows."""
        room = self.size + 2 * self.before - self.span
        count = (room + (self.stride - 1) * ceil_mode) // self.stride + 1
        if ceil_mode and (count - 1) * self.stride >= self.size + self.before:
            count -= 1
        return count == self.count and self.before <= self.kernel // 2


_UNIT_AXIS = _Axis(1, 1, 1, 1, 1, 0, 0)


def _halves(total: int, auto_pad: str) -> tuple[int, int]:
    less = total // 2
    return (less, total - less) if auto_pad == "SAME_UPPER" else (total - less, less)


def _axes(
    graph: Graph,
    x: Value,
    kernel_shape: Sequence[int],
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
) -> list[_Axis]:
    rank = x.rank - 2
    need(1 <= rank <= 3, "ATen's windows have one to three axes")
    need(all(x.shape[1:]) and all(graph.output.dims[1:]), "in ATen only the batch may be empty")
    ones, pads = [1] * rank, pads or [0] * 2 * rank
    columns = (kernel_shape, strides or ones, dilations or ones, pads[:rank], pads[rank:])
    axes = [_Axis(*row) for row in zip(x.shape[2:], graph.output.dims[2:], *columns, strict=True)]
    if auto_pad.startswith("SAME"):
        borders = [_halves(axis.overhang, auto_pad) for axis in axes]
        return [replace(a, before=b[0], after=b[1]) for a, b in zip(axes, borders, strict=True)]
    return axes


def _padded(graph: Graph, x: Value, axes: list[_Axis], fill: float) -> tuple[Value, list[_Axis]]:
    x = graph.pad(x, [(axis.before, axis.after) for axis in axes], fill)
    sized = zip(axes, x.shape[2:], strict=True)
    return x, [replace(axis, size=size, before=0, after=0) for axis, size in sized]


def _columns(axes: list[_Axis], *fields: str) -> list[list[int]]:
    return [[getattr(axis, field) for axis in axes] for field in fields]


@RULES.of("Conv")
def conv(
    graph: Graph,
    x: Value,
    w: Value,
    b: Value | None = None,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    group: int = 1,
) -> Value:
    axes = _axes(graph, x, w.shape[2:], strides, dilations, pads, auto_pad)
    if any(axis.before != axis.after for axis in axes):
        x, axes = _padded(graph, x, axes, 0)
    window = _columns(axes, "stride", "before", "dilation")
    return graph.final("convolution", x, w, b, *window, False, [0] * len(axes), group)


@RULES.of("ConvTranspose")
def conv_transpose(
    graph: Graph,
    x: Value,
    w: Value,
    b: Value | None = None,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    group: int = 1,
    output_padding: Ints = None,
    output_shape: Ints = None,
) -> Value:
    is_implied = bool(output_shape) or auto_pad.startswith("SAME")
    need(graph.case.opset >= 11 or not is_implied, "before opset 11 the odd pad's side is disputed")
    axes = _axes(graph, x, w.shape[2:], strides, dilations, pads)
    paddings, extras, lengths, starts = [], [], [], []
    for axis, extra in zip(axes, output_padding or [0] * len(axes), strict=True):
        full = (axis.size - 1) * axis.stride + axis.span
        before = _halves(full + extra - axis.count, auto_pad)[0] if is_implied else axis.before
        after = full - before - axis.count
        # ATen takes `padding` off both ends, then gives some back at the far one.
        padding = before if 0 <= before - after < axis.stride else max(min(before, after), 0)
        extra = max(padding - after, 0)
        need(before >= 0 and extra < axis.stride, "ATen's output can't reach that far")
        paddings.append(padding)
        extras.append(extra)
        lengths.append(full - 2 * padding + extra)
        starts.append(before - padding)
    steps, gaps = _columns(axes, "stride", "dilation")
    shape = (*graph.output.dims[:2], *lengths)
    y = graph.shaped(x, shape, "convolution", w, b, steps, paddings, gaps, True, extras, group)
    for position, (axis, start) in enumerate(zip(axes, starts, strict=True), 2):
        if y.shape[position] != axis.count:
            y = graph.slice(y, position, start, start + axis.count)
    return y


def _suitable_ceil_mode(axes: list[_Axis], preferred: int) -> bool | None:
    modes = (bool(preferred), not preferred)
    return next((mode for mode in modes if all(axis.suits_pooling(mode) for axis in axes)), None)


def _at_least_2d(graph: Graph, x: Value, axes: list[_Axis]) -> tuple[Value, list[_Axis]]:
    if len(axes) > 1:
        return x, axes
    return graph.view(x, (*x.shape[:2], 1, x.shape[2])), [_UNIT_AXIS, *axes]


@RULES.of("MaxPool")
def max_pool(
    graph: Graph,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    storage_order: int = 0,
) -> list[Value]:
    axes = _axes(graph, x, kernel_shape, strides, dilations, pads, auto_pad)
    rounds_up = _suitable_ceil_mode(axes, ceil_mode)
    if graph.wants(1):
        need(rounds_up is not None and not storage_order, "ATen numbers these indices differently")
    if rounds_up is None:
        lowest = -inf if x.is_float else integer_range(x.dtype)[0]
        x, axes = _padded(graph, x, [replace(a, after=a.overhang) for a in axes], lowest)
    x, axes = _at_least_2d(graph, x, axes)
    shape = (*x.shape[:2], *(axis.count for axis in axes))
    window = _columns(axes, "kernel", "stride", "before", "dilation")
    op, results = f"max_pool{len(axes)}d_with_indices", [(x.dtype, shape), ("int64", shape)]
    values, indices = graph.several(results, op, x, *window, bool(rounds_up))
    if not graph.wants(1):
        return [graph.view(values, graph.output.dims)]
    # ATen counts within each image, and ONNX within the whole tensor.
    images = np.arange(prod(x.shape[:2]), dtype=np.int64).reshape(*x.shape[:2], *[1] * len(axes))
    indices = graph.like(indices, "add.Tensor", graph.constant(images), alpha=prod(x.shape[2:]))
    return [graph.view(each, graph.output.dims) for each in (values, indices)]


@RULES.of("AveragePool")
def average_pool(
    graph: Graph,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
) -> Value:
    axes = _axes(graph, x, kernel_shape, strides, dilations, pads, auto_pad)
    need(all(axis.span == axis.kernel for axis in axes), "ATen's average pooling has no dilation")
    if count_include_pad and any(a.before != a.after or a.before > a.kernel // 2 for a in axes):
        x, axes = _padded(graph, x, axes, 0)
    rounds_up = _suitable_ceil_mode(axes, ceil_mode)
    need(rounds_up is not None, "ATen's average pooling can't leave this padding out")
    is_small = len(axes) == 3 and any(axis.size < axis.kernel for axis in axes)
    need(not is_small, "ATen's avg_pool3d needs an input as large as the kernel")
    x, axes = _at_least_2d(graph, x, axes)
    shape = (*x.shape[:2], *(axis.count for axis in axes))
    window = _columns(axes, "kernel", "stride", "before")
    y = graph.shaped(x, shape, f"avg_pool{len(axes)}d", *window, rounds_up, bool(count_include_pad))
    return graph.view(y, graph.output.dims)


@RULES.of("GlobalAveragePool", "GlobalMaxPool")
def global_pool(graph: Graph, x: Value) -> Value:
    need(x.rank > 2, "there is no axis to pool")
    op = "amax" if graph.case.op == "GlobalMaxPool" else "mean.dim"
    return graph.final(op, x, list(range(2, x.rank)), True)


@RULES.of("GlobalLpPool")
def global_lp_pool(graph: Graph, x: Value, *, p: int = 2) -> Value:
    need(x.rank > 2, "there is no axis to pool")
    return graph.final("linalg_vector_norm", x, p, list(range(2, x.rank)), True)


@RULES.of("Col2Im")
def col2im(
    graph: Graph,
    columns: Value,
    image_shape: Value,
    block_shape: Value,
    *,
    dilations: Sequence[int] = (1, 1),
    pads: Sequence[int] = (0, 0, 0, 0),
    strides: Sequence[int] = (1, 1),
) -> Value:
    need(image_shape.size == 2 and pads[:2] == pads[2:], "ATen folds evenly padded 2-D images only")
    sizes = image_shape.ints(), block_shape.ints()
    return graph.final("col2im", columns, *sizes, dilations, pads[:2], strides)
