"""Transposes that are merged, or moved through a node so that they cancel.

The permutations are rotations, which aren't their own inverse. Many shapes are cubes, on which a
wrong axis still type-checks.
"""

from collections.abc import Callable
from typing import Any

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner
from opconform.model.dtypes import Shape

_FLOAT32 = ("float32",)
_CUBE, _BRICK = (3, 3, 3), (2, 3, 4)


def _rotated(x: Wire, by: int = 1) -> Wire:
    """Axis `by` comes first."""
    return x.builder.Transpose(x, perm=[(axis + by) % x.rank for axis in range(x.rank)])


def _back(x: Wire) -> Wire:
    return _rotated(x, -1) if x.rank > 1 else x


@pattern(
    first=[[1, 2, 0], [0, 2, 1], None],
    second=[[2, 0, 1], [1, 2, 0], [0, 2, 1], [1, 0, 2], [0, 1, 2], None],
    shape=[_CUBE, _BRICK],
    crossed=[("first", "second")],
)
def pair(g: Builder, first: list[int] | None, second: list[int] | None, shape: Shape) -> Wire:
    """Without `perm`, the axes are reversed."""
    return inner(g.Transpose(g.Transpose(g.input(shape), perm=first), perm=second))


_ELEMENTWISE: dict[str, Callable[[Builder, Wire], Wire]] = {
    "Relu": lambda g, x: g.Relu(x),
    "Clip": lambda g, x: g.Clip(x, -0.5, 1.0),
    "Cast": lambda g, x: g.Cast(x, to="int32"),
    "PRelu": lambda g, x: g.PRelu(x, g.weight([3])),
    "Where": lambda g, x: g.Where(g.fed([1, 0, 1], "bool"), x, g.input([3, 1])),
    "Sum": lambda g, x: g.Sum(x, g.input([3]), g.weight([3, 1, 1])),
    # These keep the shape too, but depend on where an element is.
    "Trilu": lambda g, x: g.Trilu(x),
    "InstanceNormalization": lambda g, x: g.InstanceNormalization(x, g.weight([3]), g.weight([3])),
}


@pattern(op=_ELEMENTWISE, then=[-1, 1], dtypes=_FLOAT32)
def through_elementwise(g: Builder, op: Callable[[Builder, Wire], Wire], then: int) -> Wire:
    return _rotated(op(g, _rotated(g.input(_CUBE))), then)


@pattern(
    op=["Sub", "Mul", "Greater"],
    other=[(3,), (), (3, 1), (3, 3), (3, 1, 1), (1, 3, 3), _CUBE, (1, 1, 1, 3), (2, 1, 3, 1)],
    fed=[False, True],
    crossed=[("other", "fed")],
)
def through_broadcast(g: Builder, op: str, other: Shape, fed: bool) -> Wire:
    """The other operand has to be brought to full rank, and transposed the other way."""
    x = _rotated(g.input(_CUBE))
    return _back(g.op(op, x, g.input(other) if fed else g.weight(other)))


@pattern(
    by=[1, 2],
    other=[_CUBE, (1, 3, 3), (3, 3)],
    op=["Sub", "Concat"],
    crossed=[("by", "other"), ("by", "op")],
    dtypes=_FLOAT32,
)
def both_operands(g: Builder, by: int, other: Shape, op: str) -> Wire:
    left, right = _rotated(g.input(_CUBE)), _rotated(g.input(other), by)
    return _back(g.op(op, left, right, axis=1 if op == "Concat" else None))


@pattern(reader=["plain", "transposed"], dtypes=_FLOAT32)
def shared_weight(g: Builder, reader: str) -> list[Wire]:
    """Transposing the weight in place for one reader would spoil it for the other."""
    weight, other = g.weight([3, 3]), g.input(_CUBE)
    first = _back(_rotated(g.input(_CUBE)) + weight)
    return [first, other * weight if reader == "plain" else _rotated(_back(other) * weight)]


@pattern(
    op=["ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2", "ReduceProd"],
    axes={"0": [0], "1": [1], "-1": [-1], "0_2": [0, 2], "2_1": [2, 1], "none": None, "empty": []},
    keepdims=[1, 0],
    noop=[None, 1],
    crossed=[("axes", "keepdims"), ("axes", "noop")],
    unless=lambda axes, noop, **_: noop and axes,
)
def through_reduction(
    g: Builder, op: str, axes: list[int] | None, keepdims: int, noop: int | None
) -> Wire:
    x = _rotated(g.input([3, 3, 3, 3]))
    return _back(g.op(op, x, axes=axes, keepdims=keepdims, noop_with_empty_axes=noop))


Along = Callable[[Builder, Wire, int | None], list[Wire]]
_ALONG: dict[str, Along] = {
    "Softmax": lambda g, x, axis: [g.Softmax(x, axis=axis)],
    "LogSoftmax": lambda g, x, axis: [g.LogSoftmax(x, axis=axis)],
    "ArgMax": lambda g, x, axis: [g.ArgMax(x, axis=axis)],
    "ArgMin-dropped": lambda g, x, axis: [g.ArgMin(x, axis=axis, keepdims=0)],
    "CumSum": lambda g, x, axis: [g.CumSum(x, g.const(axis or 0, "int64"))],
    "TopK": lambda g, x, axis: g.several("TopK", 2, x, [2], axis=axis),
    "Split": lambda g, x, axis: g.several("Split", 2, x, [1, 2], axis=axis),
    "Concat": lambda g, x, axis: [g.Concat(x, g.weight(_CUBE), axis=axis or 0)],
    "Gather": lambda g, x, axis: [g.Gather(x, [2, 0, 1], axis=axis)],
    "Gather-scalar": lambda g, x, axis: [g.Gather(x, g.const(1, "int64"), axis=axis)],
    "Gather-matrix": lambda g, x, axis: [g.Gather(x, g.const([[2, 0]], "int64"), axis=axis)],
    "Flatten": lambda g, x, axis: [g.Flatten(x, axis=axis)],
}


@pattern(op=_ALONG, axis=[1, -1, None], crossed=[("op", "axis")])
def through_axis(g: Builder, op: Along, axis: int | None) -> list[Wire]:
    """The axis has to be mapped, also where it is negative or left to its default."""
    return [_back(y) for y in op(g, _rotated(g.input(_CUBE)), axis)]


@pattern(
    axis=[1, 2, None],
    perm=[[0, 2, 1], [1, 2, 0]],
    crossed=[("axis", "perm")],
    opset=11,
    dtypes=_FLOAT32,
)
def through_old_softmax(g: Builder, axis: int | None, perm: list[int]) -> Wire:
    """Before opset 13, Softmax runs over all axes from `axis` on."""
    y = g.Softmax(g.Transpose(g.input(_CUBE), perm=perm), axis=axis)
    return g.Transpose(y, perm=[perm.index(n) for n in range(3)])


_PER_AXIS: dict[str, Callable[[Builder, Wire], Wire]] = {
    "Pad": lambda g, x: g.Pad(x, [1, 0, 2, 0, 0, 1, 0, 0], 0.5),
    "Pad-reflect": lambda g, x: g.Pad(x, [1, 0, 0, 0, 0, 0, 2, 1], mode="reflect"),
    "Pad-axes": lambda g, x: g.Pad(x, [1, 0, 0, 2], axes=[-1, 0]),
    "Pad-all-axes": lambda g, x: g.Pad(x, [1, 0, 0, 0, 0, 2, 0, 0], axes=[1, 0, 2, 3]),
    "Slice": lambda g, x: g.Slice(x, [1, 0], [3, 1], [0, 2]),
    "Slice-no-axes": lambda g, x: g.Slice(x, [1, 0], [3, 1]),
    "Slice-backwards": lambda g, x: g.Slice(x, [2], [0], [-2], [-1]),
    "Slice-int32": lambda g, x: g.Slice(x, *(g.const([n], "int32") for n in (1, 3, -1))),
    "Tile": lambda g, x: g.Tile(x, [1, 2, 1, 1]),
    "Expand": lambda g, x: g.Expand(x, [1, 1, 2, 1, 1]),
    "Squeeze": lambda g, x: g.Squeeze(x, [1]),
    "Squeeze-negative": lambda g, x: g.Squeeze(x, [-3]),
    "Squeeze-all": lambda g, x: g.Squeeze(x),
    "Unsqueeze": lambda g, x: g.Unsqueeze(x, [1]),
    "Unsqueeze-two": lambda g, x: g.Unsqueeze(x, [-1, 0]),
    "Shape": lambda g, x: g.Shape(x),
    "Shape-part": lambda g, x: g.Shape(x, start=1, end=-1),
}


@pattern(op=_PER_AXIS, dtypes=_FLOAT32)
def through_lists(g: Builder, op: Callable[[Builder, Wire], Wire]) -> Wire:
    """These take or give a number for each axis, and the numbers have to be permuted."""
    return _back(op(g, _rotated(g.input([2, 3, 1, 4]))))


_RESIZES: dict[str, dict[str, Any]] = {
    "scales": {"scales": [1.0, 1.0, 2.0, 3.0]},
    "sizes": {"sizes": [1, 2, 4, 3]},
    "axes": {"scales": [2.0, 3.0], "axes": [2, 3]},
    "axes-reversed": {"sizes": [4, 3], "axes": [3, 2]},
    "all-axes": {"scales": [2.0, 3.0, 1.0, 1.0], "axes": [2, 3, 0, 1]},
    "roi": {
        "roi": [0.0, 0.0, 0.25, 0.0, 1.0, 1.0, 1.0, 0.75],
        "sizes": [1, 2, 3, 3],
        "coordinate_transformation_mode": "tf_crop_and_resize",
    },
}


@pattern(to=_RESIZES, mode=["nearest", "linear"], dtypes=_FLOAT32)
def through_resize(g: Builder, to: dict[str, Any], mode: str) -> Wire:
    x = g.Transpose(g.input([1, 2, 2, 2]), perm=[0, 3, 1, 2])
    return g.Transpose(g.Resize(x, mode=mode, **to), perm=[0, 2, 3, 1])


@pattern(
    dtype=["float32", "int8", "uint8"],
    indices=[False, True],
    crossed=[("dtype", "indices")],
    dtypes=_FLOAT32,
)
def through_max_pool(g: Builder, dtype: str, indices: bool) -> list[Wire]:
    """A pool between these Transposes can run channels-last, but its indices would change."""
    x = g.Transpose(g.input([g.batch, 3, 3, 3], -100, 100, dtype), perm=[0, 3, 1, 2])
    results = g.several("MaxPool", 1 + indices, x, kernel_shape=[2, 1])
    return [g.Transpose(y, perm=[0, 2, 3, 1]) for y in results]


@pattern(
    shape=[(1, 3, 4), (3, 1, 1), (3, 1, 4), (3, 4, 1), (3, 1, 3)],
    by=[1, 2],
    crossed=[("shape", "by")],
    dtypes=_FLOAT32,
)
def as_reshape(g: Builder, shape: Shape, by: int) -> Wire:
    """It is a Reshape only if the axes longer than 1 keep their order."""
    return inner(_rotated(g.input(shape), by))


@pattern(runs=3, dtypes=_FLOAT32)
def as_reshape_at_first(g: Builder) -> Wire:
    """Only in the first run does no element move."""
    return inner(_rotated(g.input([g.each_run(1, 3, 2), 3, 2])))


@pattern(
    shape=[(1, 3, 4), (3, 1, 3), (2, 3, 2)],
    to={"ones-moved": [1, 0, -1], "same": [0, 0, 0], "merged": [-1, 3], "split": [3, 1, -1]},
    crossed=[("shape", "to")],
    dtypes=_FLOAT32,
)
def then_reshape(g: Builder, shape: Shape, to: list[int]) -> Wire:
    """A Reshape that only moves axes of length 1 can be merged into the Transpose."""
    return _back(g.Reshape(_rotated(g.input(shape)), to))
