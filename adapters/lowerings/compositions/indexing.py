"""Operators that pick or place elements. The runtime computes every position that data decides."""

import math

import numpy as np

from opconform.adapters.lowerings.compositions.steps import (
    along,
    cast,
    composition,
    constant,
    flat,
    from_the_front,
    numbered,
    part,
    reshape,
    step,
    take,
)
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import diagonal, pad_borders
from opconform.model.dtypes import Shape
from opconform.model.graph import integers


def _flat_positions(x: Value, indices: Value, axis: int, shape: Shape) -> Value:
    """In the flattened `x`, of a tensor of `shape` that has `indices` along one axis."""
    strides = [math.prod(x.shape[at + 1 :]) for at in range(x.rank)]
    stride, strides[x.axis(axis)] = strides[x.axis(axis)], 0
    others = constant(np.tensordot(strides, np.indices(shape), 1), "int32")
    return flat(step("Add", step("Mul", from_the_front(indices, x.shape[axis]), stride), others))


def _picked(x: Value, indices: Value, axis: int, shape: Shape) -> Value:
    return step("Gather", flat(x), _flat_positions(x, indices, axis, shape))


def _placed(x: Value, indices: Value, updates: Value, axis: int, reduction: str = "none") -> Value:
    places = cast(_flat_positions(x, indices, axis, updates.shape), "int64")
    operands = flat(x), reshape(places, updates.size, 1), flat(updates)
    return step("ScatterND", *operands, reduction=reduction)


@composition("GatherElements")
def gather_elements(node: Node, x: Value, indices: Value) -> Value:
    return _picked(x, indices, node["axis"], indices.shape)


@composition("ScatterElements")
def scatter_elements(node: Node, x: Value, indices: Value, updates: Value) -> Value:
    return _placed(x, indices, updates, node["axis"], node["reduction"])


@composition("Scatter")
def scatter(node: Node, x: Value, indices: Value, updates: Value) -> Value:
    return step("ScatterElements", x, indices, updates, axis=node["axis"])


@composition("TensorScatter")
def tensor_scatter(node: Node, cache: Value, update: Value, starts: Value | None = None) -> Value:
    axis = cache.axis(node["axis"])
    slots = numbered(update.shape[axis], axis, cache.rank)
    if starts:
        slots = step("Add", slots, along(from_the_front(starts, 0), 0, cache.rank))
    if node["mode"] == "circular":
        slots = step("Mod", slots, cache.shape[axis])
    return _placed(cache, slots, update, axis)


@composition("ReverseSequence")
def reverse_sequence(node: Node, x: Value, lengths: Value) -> Value:
    axis = node["time_axis"]
    ends = along(cast(lengths, "int32"), node["batch_axis"], x.rank)
    time = numbered(x.shape[axis], axis, x.rank)
    mirrored = step("Sub", step("Sub", ends, 1), time)
    return _picked(x, step("Where", step("Less", time, ends), mirrored, time), axis, x.shape)


@composition("OneHot")
def one_hot(node: Node, indices: Value, _depth: Value, values: Value) -> Value:
    y, axis = node.result, node.result.axis(node["axis"])
    classes = reshape(from_the_front(indices, y.shape[axis]), *y.resized(axis, 1))
    is_hot = step("Equal", classes, numbered(y.shape[axis], axis, y.rank))
    return step("Gather", values, cast(is_hot, "int32"))


@composition("Trilu")
def trilu(node: Node, x: Value, _k: Value | None = None) -> Value:
    need(x.dtype != "string", "the definition doesn't say which string is zero")
    rows, columns = np.indices(x.shape[-2:])
    beyond = columns - rows - diagonal(node)
    return step("Where", constant(beyond >= 0 if node["upper"] else beyond <= 0, "bool"), x, 0)


@composition("Compress")
def compress(node: Node, x: Value, condition: Value) -> Value:
    chosen = flat(step("NonZero", condition))
    if node["axis"] is None:
        return step("Gather", flat(x), chosen)
    return step("Gather", x, chosen, axis=node["axis"])


@composition("Pad")
def pad(node: Node, x: Value, _pads: Value, fill: Value | None = None, *_: Value) -> Value:
    borders, mode = pad_borders(node), node["mode"]
    for axis, (before, after) in enumerate(borders):
        x = part(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
    added = np.maximum(borders, 0).reshape(-1, 2)
    if mode == "constant":
        return step("Pad", x, integers(*added.T.flat), *([reshape(fill)] if fill else []))
    need(x.size, "an empty tensor has no composition")
    for axis in np.flatnonzero(added.any(1)).tolist():
        x = take(x, np.pad(np.arange(x.shape[axis]), added[axis], mode), axis)
    return x
