"""Steps that read or write elements by index."""

import numpy as np

from opconform.graphs.builder import Wire
from opconform.graphs.drawing.sketch import Sketch
from opconform.graphs.drawing.step import ANY, NUMBERS, step
from opconform.graphs.drawing.values import Spread

_WITH_AXES = range(1, 6)
_SCATTERED = ("float32", "float64", "int32", "int64")


def _indices(g: Sketch, shape: list[int], length: int, dtype: str = "") -> Wire:
    spread = Spread(-length if g.dice.chance(0.3) else 0, length - 1)
    return g.parameter(shape, dtype or g.dice.pick("int64", "int64", "int32"), spread)


def _reduction(g: Sketch) -> str | None:
    known = ["add", "mul"] * (g.opset >= 16) + ["max", "min"] * (g.opset >= 18)
    return g.dice.maybe(*known) if known else None


@step("Gather", ANY, ranks=_WITH_AXES, weight=5)
def gather(g: Sketch, op: str, x: Wire) -> Wire:
    dice, axis = g.dice, g.dice.axis(x.rank)
    length = x.shape[axis]
    if dice.chance(0.25):  # a run of indices, which may become a Slice or nothing
        run = list(range(dice.between(0, length // 2), length))
        return g.op(op, x, dice.pick(run, run, run[::-1]), axis=axis)
    shape = dice.pick([], [], [1], [dice.between(2, 4)], [2, 2] if x.rank < 5 else [length])
    return g.op(op, x, _indices(g, shape, length), axis=axis)


@step("GatherElements", ANY, ranks=_WITH_AXES, weight=1)
def gather_elements(g: Sketch, op: str, x: Wire) -> Wire:
    axis, shape = g.dice.axis(x.rank), list(x.shape)
    shape[axis] = g.dice.between(1, 4)
    return g.op(op, x, _indices(g, shape, x.shape[axis]), axis=axis)


@step("GatherND", ANY, ranks=_WITH_AXES, weight=1)
def gather_slices(g: Sketch, op: str, x: Wire) -> Wire:
    batch = int(x.rank > 1 and g.dice.chance(0.3))
    depth = g.dice.between(1, x.rank - batch)
    shape = [*x.shape[:batch], g.dice.between(1, 4), depth]
    indices = _indices(g, shape, min(x.shape[batch : batch + depth]), "int64")
    return g.op(op, x, indices, batch_dims=batch or None)


@step("ScatterElements", _SCATTERED, ranks=_WITH_AXES, weight=1)
def scatter_elements(g: Sketch, op: str, x: Wire) -> Wire:
    """No index comes twice, since the order of writes is open."""
    axis, shape = g.dice.axis(x.rank), list(x.shape)
    shape[axis] = g.dice.between(1, x.shape[axis])
    indices = (np.indices(shape).sum(axis=0) + g.dice.between(0, 3)) % x.shape[axis]
    updates = g.parameter(shape, x.dtype)
    return g.op(op, x, g.const(indices, "int64"), updates, axis=axis, reduction=_reduction(g))


@step("ScatterND", _SCATTERED, ranks=_WITH_AXES, weight=1)
def scatter_slices(g: Sketch, op: str, x: Wire) -> Wire:
    rows = g.dice.shuffled(range(x.shape[0]))[: g.dice.between(1, x.shape[0])]
    indices = g.const([[row] for row in rows], "int64")
    updates = g.parameter([len(rows), *x.shape[1:]], x.dtype)
    return g.op(op, x, indices, updates, reduction=_reduction(g))


@step("OneHot", ("int64",), ranks=range(4), weight=3)
def one_hot(g: Sketch, op: str, x: Wire) -> Wire:
    values = g.dice.pick([0.0, 1.0], [-0.5, 2.0])
    depth = g.const(g.dice.between(2, 6), "int64")
    return g.op(op, x, depth, values, axis=g.dice.maybe(*range(-x.rank - 1, x.rank + 1)))


@step("ReverseSequence", NUMBERS, ranks=range(2, 6), weight=1)
def reverse_sequence(g: Sketch, op: str, x: Wire) -> Wire:
    batch, time = g.dice.shuffled([0, 1])
    lengths = g.parameter([x.shape[batch]], "int64", Spread(1, x.shape[time]))
    return g.op(op, x, lengths, batch_axis=batch, time_axis=time)
