"""Operators that make, move, cut or pad tensors."""

from collections.abc import Sequence
from math import prod

import numpy as np

from opconform.adapters.lowerings.aten.graph import (
    DType,
    Graph,
    Ints,
    Rules,
    Value,
    last_first,
    need,
    padded,
)
from opconform.model.dtypes import Array

RULES = Rules()


@RULES.of("Reshape")
def reshape(graph: Graph, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    sizes = [n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape.ints())]
    return graph.final("view_copy", x, sizes)


@RULES.of("Flatten")
def flatten(graph: Graph, x: Value, *, axis: int = 1) -> Value:
    return graph.final("view_copy", x, [prod(x.shape[:axis]), prod(x.shape[axis:])])


@RULES.of("Squeeze")
def squeeze(graph: Graph, x: Value, fed_axes: Value | None = None, *, axes: Ints = None) -> Value:
    axes = fed_axes.ints() if fed_axes else axes
    return graph.final("squeeze_copy.dims", x, [*range(x.rank)] if axes is None else axes)


@RULES.of("Unsqueeze")
def unsqueeze(
    graph: Graph, x: Value, fed_axes: Value | None = None, *, axes: Sequence[int] = ()
) -> Value:
    axes = fed_axes.ints() if fed_axes else axes
    if len(axes) == 1:
        return graph.final("unsqueeze_copy", x, axes[0])
    for axis in sorted(each % len(graph.output.dims) for each in axes):
        x = graph.shaped(x, (*x.shape[:axis], 1, *x.shape[axis:]), "unsqueeze_copy", axis)
    return x


@RULES.of("Transpose")
def transpose(graph: Graph, x: Value, *, perm: Ints = None) -> Value:
    return graph.final("permute_copy", x, perm or list(reversed(range(x.rank))))


@RULES.of("Concat")
def concat(graph: Graph, *inputs: Value, axis: int) -> Value:
    return graph.final("cat", inputs, axis)


@RULES.of("Split")
def split(
    graph: Graph, x: Value, _sizes: Value | None = None, *, axis: int = 0, **_attributes: object
) -> list[Value]:
    parts = [(x.dtype, output.dims) for output in graph.case.outputs if output]
    need(len(parts) == len(graph.case.outputs), "an omitted part has no length")
    return graph.several(parts, "split_with_sizes_copy", x, [n[axis] for _, n in parts], axis)


@RULES.of("Expand")
def expand(graph: Graph, x: Value, shape: Value) -> Value:
    return graph.final("expand_copy", x, np.broadcast_shapes(x.shape, tuple(shape.ints())))


@RULES.of("Tile")
def tile(graph: Graph, x: Value, repeats: Value) -> Value:
    return graph.final("repeat", x, repeats.ints())


@RULES.of("DepthToSpace")
def depth_to_space(graph: Graph, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    if mode == "DCR":
        x = _swap_channel_factors(graph, x, blocksize**2, x.shape[1] // blocksize**2)
    return graph.final("pixel_shuffle", x, blocksize)


@RULES.of("SpaceToDepth")
def space_to_depth(graph: Graph, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    deep = graph.final("pixel_unshuffle", x, blocksize)
    return _swap_channel_factors(graph, deep, x.shape[1], blocksize**2) if mode == "DCR" else deep


def _swap_channel_factors(graph: Graph, x: Value, outer: int, inner: int) -> Value:
    factored = graph.view(x, (x.shape[0], outer, inner, *x.shape[2:]))
    return graph.view(graph.permute(factored, (0, 2, 1, 3, 4)), x.shape)


@RULES.of("Slice")
def slice_of(graph: Graph, x: Value, *fed: Value | None, **attributes: Sequence[int]) -> Value:
    """Before opset 10 the windows are attributes."""
    names = ("starts", "ends", "axes", "steps")
    given = {
        name: each.ints() for name, each in zip(names, fed, strict=False) if each
    } or attributes
    count = len(given["starts"])
    axes, steps = given.get("axes", range(count)), given.get("steps", [1] * count)
    for start, end, axis, step in zip(given["starts"], given["ends"], axes, steps, strict=True):
        length = x.shape[axis]
        if step < 0:
            # ATen steps forwards only. ONNX clamps a backward start to the first element.
            x = graph.like(x, "flip", [axis])
            start, end, step = -1 - max(start, -length), -1 - end, min(-step, 2**63 - 1)
        x = graph.slice(x, axis, start, end, step)
    return x


@RULES.of("Pad")
def pad(
    graph: Graph,
    x: Value,
    fed_pads: Value | None = None,
    fill: Value | None = None,
    fed_axes: Value | None = None,
    *,
    pads: Sequence[int] = (),
    value: float = 0,
    mode: str = "constant",
) -> Value:
    amounts = fed_pads.ints() if fed_pads else pads
    axes = [x.axis(axis) for axis in fed_axes.ints()] if fed_axes else range(x.rank)
    borders = [(0, 0)] * x.rank
    for position, axis in enumerate(axes):
        before, after = amounts[position], amounts[position + len(axes)]
        if min(before, after) < 0:
            need(
                mode == "constant" or max(before, after) <= 0, "cropping and padding have no order"
            )
            need(max(-before, 0) + max(-after, 0) <= x.shape[axis], "it crops more than there is")
            x = graph.slice(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
        borders[axis] = max(before, 0), max(after, 0)
    if mode == "constant":
        need(x.dtype != "float8_e8m0fnu" or fill, "float8_e8m0fnu has no zero")
        return graph.pad(x, borders, fill.item() if fill else value)
    return _pad_from_within(graph, x, borders, mode)


def _pad_from_within(graph: Graph, x: Value, borders: list[tuple[int, int]], mode: str) -> Value:
    """ATen pads the last one to three axes of a batch, so the others are moved aside."""
    axes = [axis for axis, border in enumerate(borders) if any(border)]
    if not axes:
        return x
    need(len(axes) <= 3 and x.size, f"ATen's {mode} padding takes up to three axes, none empty")
    room = min(x.shape[axis] - max(borders[axis]) for axis in axes)
    need(mode == "edge" or room >= (mode == "reflect"), f"ATen's {mode} padding can't repeat")
    order = [*(axis for axis in range(x.rank) if axis not in axes), *axes]
    moved, chosen = graph.permute(x, order), [borders[axis] for axis in axes]
    batch = graph.view(moved, (1, prod(moved.shape[: -len(axes)]), *moved.shape[-len(axes) :]))
    shape, amounts = padded(batch, chosen), last_first(chosen)
    if mode == "wrap":
        result = graph.shaped(batch, shape, "pad", amounts, "circular")
    else:
        kind = "reflection" if mode == "reflect" else "replication"
        result = graph.shaped(batch, shape, f"{kind}_pad{len(axes)}d", amounts)
    back = [order.index(axis) for axis in range(x.rank)]
    return graph.permute(graph.view(result, padded(moved, chosen)), back)


@RULES.of("Trilu")
def trilu(graph: Graph, x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    return graph.final("triu" if upper else "tril", x, k.ints()[0] if k else 0)


@RULES.of("NonZero")
def non_zero(graph: Graph, x: Value) -> Value:
    return graph.permute(graph.call("int64", graph.output.dims[::-1], "nonzero", x), (1, 0))


@RULES.of("Compress")
def compress(graph: Graph, x: Value, condition: Value, *, axis: int | None = None) -> Value:
    if axis is None:
        x, axis = graph.view(x, (x.size,)), 0
    need(condition.size <= x.shape[axis], "ATen takes no mask that is longer than the axis")
    if condition.size < x.shape[axis]:
        x = graph.slice(x, axis, 0, condition.size)
    return graph.final("index.Tensor", x, [*[None] * x.axis(axis), condition])


@RULES.of("ConstantOfShape")
def constant_of_shape(graph: Graph, shape: Value, *, value: Array | None = None) -> Value:
    fill = 0.0 if value is None else graph.constant(value).item()
    return graph.final("full", shape.ints(), fill, dtype=DType(graph.output.dtype))


@RULES.of("Range")
def range_of(
    graph: Graph, start: Value, limit: Value, delta: Value, *, stash_type: int = 1
) -> Value:
    first, end, step = start.item(), limit.item(), delta.item()
    need((end - first) * step >= 0, "ATen refuses a step that leads away from the limit")
    return graph.final("arange.start_step", first, end, step, dtype=DType(start.dtype))


@RULES.of("EyeLike")
def eye_like(graph: Graph, x: Value, *, dtype: int | None = None, k: int = 0) -> Value:
    need(k == 0, "ATen's eye has the main diagonal only")
    return graph.final("eye.m", *x.shape, dtype=DType(graph.output.dtype))
