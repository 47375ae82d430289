"""Nodes of constants or shapes, which an optimiser computes once, often with code of its own."""

from collections.abc import Callable

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern

Unary = Callable[[Builder, Wire], Wire]
Binary = Callable[[Builder, Wire, Wire], Wire]
_FLOAT32 = ("float32",)


def _used(g: Builder, constant: Wire) -> Wire:
    """Joins it to an input, so that the folded value has a reader."""
    fed = g.input(constant.shape, dtype=constant.dtype)
    return g.Concat(constant, fed, axis=0) if constant.rank else constant + fed


_OF_INTEGERS: dict[str, Binary] = {
    "Div": lambda g, a, b: a / b,
    "Mod": lambda g, a, b: g.Mod(a, b),
    "fmod": lambda g, a, b: g.Mod(a, b, fmod=1),
    "Sub": lambda g, a, b: b - a,
    "Pow": lambda g, a, b: g.Pow(a, g.Abs(b)),
    "Min": lambda g, a, b: g.Min(a, b, -3),
    "LessOrEqual": lambda g, a, b: g.LessOrEqual(a, b),
    "BitwiseAnd": lambda g, a, b: g.BitwiseAnd(a, b),
    "beyond-float32": lambda g, a, b: a + (2**24 + 1),
    "beyond-float64": lambda g, a, b: a + (2**53 + 1),
    "large-quotient": lambda g, a, b: (2**53 + 1) / b,
    "narrowed": lambda g, a, b: g.Cast(a * 50, to="uint8"),
    "Gather": lambda g, a, b: g.Gather(a, [-1, 0]),
    "reversed": lambda g, a, b: g.Slice(a, [-1], [-100], [0], [-2]),
    "ReduceProd": lambda g, a, b: g.ReduceProd(a),
    "CumSum": lambda g, a, b: g.CumSum(a, 0, exclusive=1, reverse=1),
}


@pattern(op=_OF_INTEGERS, dtypes=("int64", "int32"))
def integers(g: Builder, op: Binary) -> Wire:
    """Division truncates towards zero, unlike Python's, and a float can't hold every integer."""
    return _used(g, op(g, g.const([7, -7, 2, -9]), g.const([[2], [-4]])))


_OF_FLOATS: dict[str, Unary] = {
    "Sub": lambda g, c: c - g.const([[1], [-2], [4]]),
    "Div": lambda g, c: 1 / c,
    "fmod": lambda g, c: g.Mod(c, 2, fmod=1),
    "Round": lambda g, c: g.Round(c),
    "Floor": lambda g, c: g.Floor(c),
    "Sqrt": lambda g, c: g.Sqrt(g.Abs(c)),
    "Erf": lambda g, c: g.Erf(c),
    "LeakyRelu": lambda g, c: g.LeakyRelu(c, alpha=0.25),
    "to-int32": lambda g, c: g.Cast(c, to="int32"),
    "to-bool": lambda g, c: g.Cast(c, to="bool"),
    "in-float64": lambda g, c: g.Cast(c, to="float64") / 3,
    "Transpose": lambda g, c: g.Transpose(g.Unsqueeze(g.Slice(c, [1], [3]), [1]), perm=[2, 0, 1]),
    "Reshape": lambda g, c: g.Reshape(c, [0, 1, -1]),
    "Tile": lambda g, c: g.Tile(c, [1, 2]),
    "Pad": lambda g, c: g.Pad(c, [0, 1, 1, 0], mode="edge"),
    "Concat": lambda g, c: g.Concat(c, -c, axis=-1),
    "Split": lambda g, c: g.several("Split", 2, c, [1, 2], axis=1)[1],
    "ReduceMean": lambda g, c: g.ReduceMean(c, axes=[0], keepdims=0),
    "Softmax": lambda g, c: g.Softmax(c, axis=0),
    "ArgMax": lambda g, c: g.ArgMax(c, axis=1, select_last_index=1),
    "Gemm": lambda g, c: g.Gemm(c, c, transA=1, alpha=0.5),
    "NonZero": lambda g, c: g.NonZero(g.Relu(c)),
}


@pattern(op=_OF_FLOATS)
def floats(g: Builder, op: Unary) -> Wire:
    """There are halves to round, and a tie for the greatest."""
    return _used(g, op(g, g.const([[0.5, -2.5, 1.5], [2.5, -0.75, 2.5], [-3.25, 0.25, -1.5]])))


def _length(g: Builder, x: Wire, axis: int) -> Wire:
    return g.Gather(g.Shape(x), g.const(axis, "int64"))


_MEASURES: dict[str, Unary] = {
    "Shape": lambda g, x: g.Shape(x),
    "tail": lambda g, x: g.Shape(x, start=1),
    "from-end": lambda g, x: g.Shape(x, start=-3, end=-1),
    "clamped": lambda g, x: g.Shape(x, start=-9, end=9),
    "crossed": lambda g, x: g.Shape(x, start=2, end=1),
    "Size": lambda g, x: g.Size(x),
    "rank": lambda g, x: g.Shape(g.Shape(x)),
    "last": lambda g, x: _length(g, x, -1),
    "halved": lambda g, x: -_length(g, x, 0) / 2,
    "compared": lambda g, x: g.Equal(g.Shape(x), [3, 3, -1]),
    "of-broadcast": lambda g, x: g.Shape(x + g.weight([2, 1, 1, 1])),
    "of-strided": lambda g, x: g.Shape(g.Slice(x, [-1], [-9], [0], [-2])),
    "of-NonZero": lambda g, x: g.Shape(g.NonZero(g.Relu(x))),
    "Range": lambda g, x: g.Range(_length(g, x, 0), -1, -2),
    "ConstantOfShape": lambda g, x: g.ConstantOfShape(g.Shape(x), value=np.array([7], np.int32)),
    "scale": lambda g, x: x / g.Sqrt(g.Cast(_length(g, x, 0), to=x.dtype)),
}


@pattern(
    of=_MEASURES,
    lengths={"fixed": [3], "changing": [3, 5, 1]},
    crossed=[("of", "lengths")],
    runs=3,
    dtypes=_FLOAT32,
)
def shapes(g: Builder, of: Unary, lengths: list[int]) -> Wire:
    """A symbolic length is no constant, and nor is one that depends on values."""
    return of(g, g.input([g.each_run(*lengths), 2, 4]))


_MADE: dict[str, Callable[[Builder], Wire]] = {
    "Range": lambda g: g.Range(g.const(1, "int64"), 8, 3),
    "falling-Range": lambda g: g.Range(g.const(5, "int64"), -2, -3),
    "empty-Range": lambda g: g.Range(g.const(5, "int64"), 2, 1),
    "float-Range": lambda g: g.Range(g.const(0.5), 2.125, 0.5),
    "zeros": lambda g: g.ConstantOfShape([2, 3]),
    "filled": lambda g: g.ConstantOfShape([2, 3], value=np.array([2**40 + 1], np.int64)),
    "scalar": lambda g: g.ConstantOfShape([], value=np.array([1.5], np.float32)),
    "Expand": lambda g: g.Expand(g.const([[1], [2]]), [2, 1, 3]),
    "EyeLike": lambda g: g.EyeLike(g.input([2, 3]), k=1),
    "OneHot": lambda g: g.OneHot([2, -1, 0], g.const(3, "int64"), [0.5, 2.0], axis=0),
    "mask": lambda g: g.Trilu(
        g.ConstantOfShape([3, 3], value=np.array([-9], np.float32)), g.const(1, "int64")
    ),
}


@pattern(by=_MADE, dtypes=_FLOAT32)
def generated(g: Builder, by: Callable[[Builder], Wire]) -> Wire:
    return _used(g, by(g))


@pattern(op=["Neg", "Identity", "Transpose"], alone=[False, True], crossed=[("op", "alone")])
def as_output(g: Builder, op: str, alone: bool) -> list[Wire]:
    """The output is a constant once it is folded. With fed weights, it can't be folded."""
    constant = g.op(op, g.weight([2, 2]))
    return [constant] if alone else [constant, constant + g.input([2, 2])]
