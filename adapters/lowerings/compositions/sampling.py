"""GridSample and AffineGrid."""

import itertools
import math
from functools import reduce

import numpy as np

from opconform.adapters.lowerings.compositions.steps import (
    cast,
    composition,
    constant,
    filled,
    joined,
    moved,
    part,
    reshape,
    step,
    wide,
)
from opconform.adapters.lowerings.core import Node, Value, need


def _in_pixels(node: Node, place: Value, size: int) -> Value:
    half = (size - 1) / 2 if node["align_corners"] else size / 2
    return step("Add", step("Mul", place, half), (size - 1) / 2)


def _padded(node: Node, index: Value, size: int, beyond: int) -> Value:
    """The pixel that each index reads. Where the padding is zeros, that may be `beyond`."""
    if node["padding_mode"] == "zeros":
        past_start = step("Where", step("Less", index, 0), beyond, index)
        return step("Where", step("Less", index, size), past_start, beyond)
    if node["padding_mode"] == "border" or size == 1:
        return step("Max", step("Min", index, size - 1), 0)
    period = 2 * (size - 1) if node["align_corners"] else 2 * size
    # Mirrored first, since runtimes differ on the remainder of a negative number.
    positive = step("Max", index, step("Sub", 0 if node["align_corners"] else -1, index))
    folded = step("Mod", positive, period)
    mirrored = step("Sub", period if node["align_corners"] else period - 1, folded)
    return step("Where", step("Less", folded, size), folded, mirrored)


def _taps(node: Node, at: Value) -> list[tuple[Value, Value | None]]:
    """Along one axis: each neighbour's index, and its weight."""
    if node["mode"] == "nearest":
        return [(cast(step("Round", at), "int32"), None)]
    need(node["mode"] == "linear", "cubic sampling has no composition")
    below = step("Floor", at)
    index, fraction = cast(below, "int32"), step("Sub", at, below)
    return [(index, step("Sub", 1, fraction)), (step("Add", index, 1), fraction)]


@composition("GridSample")
def grid_sample(node: Node, x: Value, grid: Value) -> Value:
    (batch, channels, *sizes), points = x.shape, math.prod(grid.shape[1:-1])
    need(x.is_float and x.size and points, "only floats, and some of them, have a composition")
    need(np.abs(grid.values.astype(np.float64)).max() < 2**16, "a point is far outside")
    area = math.prod(sizes)
    need(batch * area * area < 2**28, "the image is too large")
    pixels = reshape(moved(wide(x), 1, 0), channels, batch * area)
    pixels = joined([pixels, filled(pixels, 1, 1)], 1)
    places, rank = reshape(wide(grid), batch, points, len(sizes)), len(sizes)
    axes = []
    for axis, size in enumerate(sizes):
        at = reshape(part(places, 2, rank - 1 - axis, rank - axis), batch, points)
        stride = math.prod(sizes[axis + 1 :])
        taps = _taps(node, _in_pixels(node, at, size))
        axes.append(
            [(step("Mul", _padded(node, i, size, batch * area), stride), w) for i, w in taps]
        )
    starts, terms = constant(area * np.arange(batch)[:, None], "int32"), []
    for corner in itertools.product(*axes):
        index = reduce(lambda total, tap: step("Add", total, tap[0]), corner, starts)
        term = step("Gather", pixels, step("Min", index, batch * area), axis=1)
        for weight in filter(None, (weight for _, weight in corner)):
            term = step("Mul", term, cast(weight, term.dtype))
        terms.append(term)
    return moved(reduce(lambda a, b: step("Add", a, b), terms), 0, 1)


@composition("AffineGrid", follows_reference=True)
def affine_grid(node: Node, theta: Value, size: Value) -> Value:
    lengths, matrices = size.ints[2:], moved(wide(theta), 1, 2)
    lines = [
        np.linspace(-1, 1, length) * (1 if node["align_corners"] else 1 - 1 / max(length, 1))
        for length in lengths
    ]
    places = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(lengths)], -1)
    return step("MatMul", constant(places.reshape(-1, len(lengths) + 1), matrices.dtype), matrices)
