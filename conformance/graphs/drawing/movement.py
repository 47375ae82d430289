"""Steps that reshape, reorder, join and cut."""

import math

from opconform.graphs.builder import Wire
from opconform.graphs.drawing.sketch import Sketch
from opconform.graphs.drawing.step import ANY, FLOATS, NUMBERS, SHORT_FLOATS, step
from opconform.model.dtypes import is_float
from opconform.reference.errors import require

_WITH_AXES = range(1, 6)
_TO_THE_END = 2**63 - 1


@step("Identity", ANY)
@step("Dropout", SHORT_FLOATS, weight=1)
def unchanged(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x)


@step("Transpose", ANY, ranks=range(2, 6), weight=14)
def transpose(g: Sketch, op: str, x: Wire) -> Wire:
    dice, axes, last = g.dice, list(range(x.rank)), g.last_call(op)
    earlier = last and last.keywords.get("perm")
    if earlier and len(earlier) == x.rank and dice.chance(0.6):
        inverse = [earlier.index(axis) for axis in axes]
        return g.op(op, x, perm=inverse if dice.chance(0.8) else earlier)
    last_two = [*axes[:-2], axes[-1], axes[-2]]
    channels_last, channels_first = [0, *axes[2:], 1], [0, axes[-1], *axes[1:-1]]
    shuffled = dice.shuffled(axes)
    return g.op(
        op, x, perm=dice.pick(None, last_two, channels_last, channels_first, shuffled, shuffled)
    )


def _other_shape(g: Sketch, x: Wire) -> list[int]:
    dice, shape = g.dice, list(x.shape)
    earlier = [w.shape for w in g.pool if w.values.size == x.values.size and w.shape != x.shape]
    if earlier and dice.chance(0.5):
        return list(dice.among(earlier))
    if dice.chance(0.15):
        return dice.shuffled(shape)
    for _ in range(dice.pick(1, 1, 2)):
        at = dice.between(0, max(len(shape) - 1, 0))
        if len(shape) == 5 or (at + 1 < len(shape) and dice.chance(0.55)):
            shape[at : at + 2] = [math.prod(shape[at : at + 2])]
        elif shape:
            factor = dice.among([n for n in range(1, 9) if shape[at] % n == 0])
            shape[at : at + 1] = dice.shuffled([factor, shape[at] // factor])
        else:
            shape = [1]
    return shape


@step("Reshape", ANY, weight=10)
def reshape(g: Sketch, op: str, x: Wire) -> Wire:
    dice, shape = g.dice, _other_shape(g, x)
    for at, (new, old) in enumerate(zip(shape, x.shape, strict=False)):
        if new == old and dice.chance(0.3):
            shape[at] = 0
    if shape and dice.chance(0.5):
        shape[dice.between(0, len(shape) - 1)] = -1
    return g.op(op, x, g.steering(shape))


@step("Shape", ANY, ranks=_WITH_AXES)
def reshape_by_shape(g: Sketch, op: str, x: Wire) -> Wire:
    """As exporters write a shape that follows the input's."""
    if g.dice.chance(0.4):
        alike = [wire for wire in g.pool if wire.rank and wire.values.size == x.values.size]
        return g.Reshape(x, g.op(op, g.dice.among(alike or [x])))
    length = g.Gather(g.op(op, x), [g.dice.axis(x.rank)])
    return g.Reshape(x, g.Concat(*g.dice.shuffled([length, g.const([-1], "int64")]), axis=0))


@step("Size", FLOATS, weight=1)
def divide_by_size(g: Sketch, op: str, x: Wire) -> Wire:
    return x / g.Cast(g.op(op, x), to=x.dtype)


@step("ConstantOfShape", NUMBERS, ranks=_WITH_AXES, weight=1)
def combine_with_fill(g: Sketch, op: str, x: Wire) -> Wire:
    value = x.values.dtype.type(g.dice.pick(0, 1, 2)).reshape(1)
    return g.op(g.dice.pick("Add", "Mul", "Max"), x, g.op(op, g.Shape(x), value=value))


@step("Flatten", ANY, ranks=_WITH_AXES, weight=3)
def flatten(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, axis=g.dice.maybe(*range(-x.rank, x.rank + 1)))


@step("Squeeze", ANY, ranks=_WITH_AXES, weight=5)
def squeeze(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    ones = [dice.spelled(axis, x.rank) for axis, length in enumerate(x.shape) if length == 1]
    require(ones, "no axis has the length 1")
    if dice.chance(0.15):
        return g.op(op, x)
    return g.op(op, x, dice.shuffled(ones)[: dice.between(1, len(ones))])


@step("Unsqueeze", ANY, ranks=range(5), weight=4)
def unsqueeze(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    rank = min(x.rank + dice.pick(1, 1, 2), 5)
    axes = dice.shuffled(range(rank))[: rank - x.rank]
    return g.op(op, x, [dice.spelled(axis, rank) for axis in axes])


@step("Expand", ANY, weight=3)
def expand(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    shape = [dice.between(1, 3) if length == 1 else dice.pick(1, length) for length in x.shape]
    if x.rank < 5 and (not shape or dice.chance(0.5)):
        shape.insert(0, dice.between(1, 3))
    return g.op(op, x, g.steering(shape))


@step("Tile", NUMBERS, ranks=_WITH_AXES)
def tile(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, g.steering([g.dice.pick(1, 1, 1, 2, 2, 3) for _ in x.shape]))


@step("Concat", ANY, ranks=_WITH_AXES, weight=6)
def concat(g: Sketch, op: str, x: Wire) -> Wire:
    dice, axis = g.dice, g.dice.axis(x.rank)

    def with_length(wire: Wire, length: int) -> list[int]:
        return [length if at == axis % x.rank else old for at, old in enumerate(wire.shape)]

    alike = (wire for wire in g.pool if (wire.dtype, wire.rank) == (x.dtype, x.rank))
    known = [wire for wire in alike if with_length(wire, 0) == with_length(x, 0)] or [x]
    others = [
        dice.among(known)
        if dice.chance(0.6)
        else g.parameter(with_length(x, dice.between(1, 3)), x.dtype)
        for _ in range(dice.pick(0, 1, 1, 1, 1, 2, 2))
    ]
    return g.op(op, *dice.shuffled([x, *others]), axis=axis)


@step("Split", ANY, ranks=_WITH_AXES, weight=3)
def split(g: Sketch, op: str, x: Wire) -> list[Wire]:
    dice, axis = g.dice, g.dice.axis(x.rank)
    length = x.shape[axis]
    parts = min(dice.pick(2, 2, 3), length)
    if length % parts == 0 and dice.chance(0.5):
        return g.several(op, parts, x, axis=axis, num_outputs=parts if g.opset >= 18 else None)
    cuts = [0, *sorted(dice.shuffled(range(1, length))[: parts - 1]), length]
    sizes = [cuts[at + 1] - cuts[at] for at in range(parts)]
    return g.several(op, parts, x, g.steering(sizes), axis=axis)


@step("Slice", ANY, ranks=_WITH_AXES, weight=7)
def cut(g: Sketch, op: str, x: Wire) -> Wire:
    dice, axes = g.dice, g.dice.axes(x.rank)
    starts, ends, strides = [], [], []
    for axis in axes:
        length, stride = x.shape[axis], dice.pick(1, 1, 1, 1, 2, 2, -1, -2)
        first = dice.pick(0, dice.between(0, length // 2))
        last = dice.pick(length - 1, dice.between(first, length - 1))
        start, end = (first, last + 1) if stride > 0 else (last, first - 1)
        beyond = dice.pick(length, 1000, _TO_THE_END) if stride > 0 else -1000
        starts.append(dice.spelled(start, length))
        ends.append(dice.spelled(end, length) if 0 <= end < length else beyond)
        strides.append(stride)
    stated = None if set(strides) == {1} and dice.chance(0.6) else strides
    return g.op(op, x, g.steering(starts), g.steering(ends), axes, stated)


@step("Pad", NUMBERS, ranks=_WITH_AXES, weight=6)
def pad(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    mode = dice.pick(None, None, "constant", "edge", "reflect", "wrap" if g.opset >= 19 else None)
    is_constant = mode in (None, "constant")
    first = 2 if x.rank > 2 and dice.chance(0.75) else 0
    amounts = (0, 1, 1, 2, -1) if is_constant and dice.chance(0.2) else (0, 1, 1, 2)
    pads = [
        0 if axis < first else min(dice.among(amounts), 2 if is_constant else length - 1)
        for _ in ("before", "after")
        for axis, length in enumerate(x.shape)
    ]
    value = dice.maybe(0, 0, 1, -1.5 if is_float(x.dtype) else 3) if is_constant else None
    return g.op(op, x, g.steering(pads), value, mode=mode)


@step("DepthToSpace", ("float32", "float64"), ranks=(4,), weight=4)
def depth_to_space(g: Sketch, op: str, x: Wire) -> Wire:
    if x.shape[1] % 4:
        x = g.Concat(x, g.parameter([x.shape[0], -x.shape[1] % 4, *x.shape[2:]], x.dtype), axis=1)
    return g.op(op, x, blocksize=2, mode=g.dice.maybe("CRD", "CRD", "DCR"))


@step("SpaceToDepth", ("float32", "float64"), ranks=(4,), weight=4)
def space_to_depth(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, blocksize=3 if x.shape[2] % 3 == x.shape[3] % 3 == 0 else 2)


@step("Trilu", ("float32", "float64", "int64"), ranks=range(2, 6))
def triangle(g: Sketch, op: str, x: Wire) -> Wire:
    diagonal = g.dice.maybe(-1, 0, 1, 2)
    k = None if diagonal is None else g.steering(diagonal)
    return g.op(op, x, k, upper=g.dice.maybe(0, 0, 1))
