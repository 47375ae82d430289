"""Lengths that change between runs, against what a loaded program keeps of the earlier ones."""

from collections.abc import Callable
from dataclasses import replace

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import CONV, PADDED, POINTWISE, Step, batch_norm
from opconform.model.dtypes import Shape

_FLOAT32 = ("float32",)
_Shapes = tuple[Shape, ...]
_SHAPES: dict[str, _Shapes] = {
    # The same count in another layout, then a longer last axis alone, fewer, and as at first.
    "mixed": ((2, 3, 4), (2, 4, 3), (2, 4, 5), (3, 2, 2), (2, 3, 4)),
    # What is chosen for a length of 1 is seldom right for others.
    "from-ones": ((1, 1, 1), (1, 3, 1), (3, 1, 2), (2, 2, 9), (1, 1, 1)),
    "through-empty": ((2, 3, 4), (0, 3, 4), (3, 3, 4), (0, 3, 4), (1, 3, 4)),
}


def _length(g: Builder, x: Wire, axis: int) -> Wire:
    return g.Gather(g.Shape(x), g.const(axis, "int64"))


_STEPS: dict[str, Step] = {
    "softmax": lambda g, x: g.Softmax(x, axis=1),
    "log-softmax": lambda g, x: g.LogSoftmax(x),
    "centred": lambda g, x: x - g.ReduceMean(x, axes=[-1]),
    "mean": lambda g, x: g.ReduceMean(x, axes=[1, 2], keepdims=0),
    "sum": lambda g, x: g.ReduceSum(x, axes=[0]),
    "max": lambda g, x: g.ReduceMax(x - 3, axes=[1]),
    "arg-max": lambda g, x: g.ArgMax(x, axis=-1),
    "cum-sum": lambda g, x: g.CumSum(x, g.const(1, "int64"), reverse=1),
    "transpose": lambda g, x: g.Relu(g.Transpose(x, perm=[2, 0, 1])),
    "gram": lambda g, x: x @ g.Transpose(x, perm=[0, 2, 1]),
    "einsum": lambda g, x: g.Einsum(x, x, equation="bij,bik->bjk"),
    "flatten": lambda g, x: g.Softmax(g.Flatten(x, axis=2)),
    "reshape": lambda g, x: g.Softmax(g.Reshape(x, [0, -1])),
    "concat": lambda g, x: g.Concat(x, -x, axis=1),
    "pad": lambda g, x: g.Pad(x, [0, 1, 0, 0, 0, 2]),
    "pad-edge": lambda g, x: g.Pad(x, [0, 1, 0, 0, 0, 2], mode="edge"),
    "slice-to-end": lambda g, x: g.Slice(x, [-2], [99], [2]),
    "slice-backwards": lambda g, x: g.Slice(x, [-1], [-99], [1], [-1]),
    "gather-last": lambda g, x: g.Gather(x, [-1, 0], axis=1),
    "tile": lambda g, x: g.Tile(x, [1, 2, 1]),
    "triangle": lambda g, x: g.Trilu(x),
    "one-hot-max": lambda g, x: g.Hardmax(x),
    "over-length": lambda g, x: x / g.Cast(_length(g, x, -1), to=g.dtype),
    "over-size": lambda g, x: x / g.Cast(g.Size(x), to=g.dtype),
    "positions": lambda g, x: (
        x + g.Cast(g.Range(g.const(0, "int64"), _length(g, x, -1), 1), to=g.dtype)
    ),
    "filled": lambda g, x: g.Concat(x, g.ConstantOfShape(g.Shape(x)), axis=2),
    "expanded": lambda g, x: g.Expand(g.ReduceMax(x, axes=[1]), g.Shape(x)),
    "reshaped-back": lambda g, x: g.Reshape(g.Transpose(x), g.Shape(x)),
    "shape": lambda g, x: g.Shape(g.Concat(x, x, axis=1)),
}
_ALSO_EMPTY = ("softmax", "sum", "transpose", "gram", "concat", "pad", "cum-sum", "shape")


@pattern(
    runs=5,
    step=_STEPS,
    shapes=_SHAPES,
    crossed=[["step", "shapes"]],
    unless=lambda step, shapes: (
        shapes == _SHAPES["through-empty"] and step not in map(_STEPS.get, _ALSO_EMPTY)
    ),
)
def any_lengths(g: Builder, step: Step, shapes: _Shapes) -> Wire:
    """Strides, counts, ends and the results of Shape must be worked out again."""
    return step(g, g.input(g.each_run(*shapes)))


_SAME = {"auto_pad": "SAME_UPPER", "strides": [2, 2]}
_WINDOWS: dict[str, Step] = {
    "conv-same": replace(PADDED, attrs=_SAME),
    "conv-same-lower": replace(CONV, attrs={"auto_pad": "SAME_LOWER", "strides": [3, 2]}),
    "conv-padded": lambda g, x: g.Relu(PADDED(g, x)),
    "conv-depthwise": replace(PADDED, group=2),
    "conv-residual": lambda g, x: POINTWISE(g, x) + x,
    "conv-blocked": lambda g, x: g.GlobalAveragePool(replace(CONV, outputs=16)(g, x)),
    "conv-transpose": replace(CONV, op="ConvTranspose", outputs=1, has_bias=False),
    "conv-transpose-same": replace(PADDED, op="ConvTranspose", outputs=1, attrs=_SAME),
    "max-same": lambda g, x: g.MaxPool(x, kernel_shape=[3, 3], **_SAME),
    "max-ceil": lambda g, x: g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    "max-indices": lambda g, x: g.several("MaxPool", 2, x, kernel_shape=[2, 2])[1],
    "average-same": lambda g, x: g.AveragePool(x, kernel_shape=[3, 3], **_SAME),
    "average-padded": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    "global-average": lambda g, x: g.GlobalAveragePool(x),
    "global-max": lambda g, x: g.GlobalMaxPool(x),
    "batch-norm": batch_norm,
    "instance-norm": lambda g, x: g.InstanceNormalization(x, g.weight([2]), g.weight([2])),
    "resize-by": lambda g, x: g.Resize(x, scales=[1.0, 1.0, 2.0, 1.0], mode="linear"),
    "resize-to": lambda g, x: g.Resize(x, sizes=[1, 2, 3, 4], mode="linear"),
    "resize-nearest": lambda g, x: g.Resize(x, sizes=[1, 2, 4, 8]),
}
_PADDING_ITSELF = [window for name, window in _WINDOWS.items() if "same" in name or "pad" in name]


@pattern(
    runs=5,
    window=_WINDOWS,
    images={
        "mixed": ((4, 5), (5, 4), (5, 7), (2, 3), (4, 5)),
        "shrinking": ((6, 6), (5, 5), (4, 4), (3, 3), (2, 2)),
    },
    crossed=[["window", "images"]],
    unless=lambda window, images: images[0] == (6, 6) and window not in _PADDING_ITSELF,
)
def any_image(g: Builder, window: Step, images: _Shapes) -> Wire:
    """Only height and width change. Automatic padding depends on whether they are odd."""
    return window(g, g.input([1, 2, *g.each_run(*images)]))


@pattern(
    runs=5,
    op=["Add", "Div", "Max", "Where"],
    shapes={
        "second-shrinks": [((3, 3), shape) for shape in ((3, 3), (1, 3), (3, 1), (1, 1))],
        "second-grows": [((3, 3), shape) for shape in ((1, 1), (3, 1), (1, 3), (3, 3))],
        "sides-change": [((3, 1), (1, 3)), ((1, 3), (3, 1)), ((1, 1), (3, 3)), ((3, 3), (1, 1))],
    },
    crossed=[["op", "shapes"]],
    dtypes=_FLOAT32,
)
def broadcast(g: Builder, op: str, shapes: list[_Shapes]) -> Wire:
    """The result keeps its shape, while the axes that are broadcast change."""
    first, second = g.each_run(*shapes)
    a, b = g.input(first), g.input(second, 0.5, 2)
    return g.Where(g.Less(b, 1.25), a, -b) if op == "Where" else g.Tanh(g.op(op, a, b))


_PRODUCTS: dict[str, Callable[..., Wire]] = {
    "matmul": lambda g, m, k, n: g.input([m, k]) @ g.input([k, n]),
    "biased": lambda g, m, k, n: g.input([m, k]) @ g.input([k, n]) + g.input([1, n]),
    "gemm": lambda g, m, k, n: g.Gemm(
        g.input([k, m]), g.input([n, k]), g.input([m, 1]), transA=1, transB=1, beta=0.5
    ),
    "stacked": lambda g, m, k, n: g.input([m, 2, k]) @ g.input([m if n > 2 else 1, k, 2]),
    "weighted": lambda g, m, k, n: g.input([m, k, 3]) @ g.weight([3, 2]) + g.weight([2]),
}


@pattern(
    runs=4,
    product=_PRODUCTS,
    lengths={
        "inner": ((2, 3, 3), (2, 9, 3), (2, 1, 3), (2, 3, 3)),
        "all": ((1, 4, 3), (4, 3, 4), (3, 4, 2), (2, 2, 1)),
        "inner-empty": ((2, 3, 3), (2, 0, 3), (2, 2, 3), (2, 0, 3)),
    },
    crossed=[["product", "lengths"]],
    dtypes=_FLOAT32,
)
def any_product(g: Builder, product: Callable[..., Wire], lengths: _Shapes) -> Wire:
    """A product over no terms is zero, and not what the buffer held."""
    return product(g, *g.each_run(*lengths))


@pattern(
    runs=4,
    lengths={
        "traded": ((1, 4), (4, 1), (2, 3), (1, 4)),
        "cache-grows": ((0, 3), (3, 1), (4, 1), (0, 2)),
    },
    axis=[1, 0],
    crossed=[["lengths", "axis"]],
    dtypes=_FLOAT32,
)
def any_parts(g: Builder, lengths: _Shapes, axis: int) -> Wire:
    """The parts' offsets move, even where the whole keeps its length."""
    parts = [g.Tanh(g.input([2, n] if axis else [n, 2])) for n in g.each_run(*lengths)]
    return g.Softmax(g.Concat(*parts, axis=axis), axis=axis)


@pattern(runs=5, op=["NonZero", "Compress", "Unique", "GatherND"], dtypes=_FLOAT32)
def length_from_values(g: Builder, op: str) -> Wire:
    """The inputs keep their shapes, and the result doesn't."""
    marks = g.fed(g.each_run([0, 2, 0, 1], [3, 1, 2, 4], [0, 0, 0, 0], [5, 0, 0, 0], [1, 0, 2, 0]))
    if op == "Compress":
        return g.Compress(g.input([4, 2]), g.Greater(marks, 0), axis=0)
    if op == "GatherND":
        return g.GatherND(g.input([4, 2]), g.Transpose(g.NonZero(marks)))
    return g.op(op, g.Relu(marks))


@pattern(
    runs=4,
    op=["LSTM", "GRU", "RNN"],
    changes=["values", "steps-and-batch", "state", "lengths", "weights"],
    crossed=[["op", "changes"]],
    dtypes=_FLOAT32,
)
def recurrent(g: Builder, op: str, changes: str) -> list[Wire]:
    """Each run starts from zero or from the state that it is fed, never from the last one's."""
    steps, batch = (3, 2)
    if changes == "steps-and-batch":
        steps, batch = g.each_run((3, 2), (2, 3), (4, 1), (1, 2))
    rows = 2 * {"LSTM": 4, "GRU": 3, "RNN": 1}[op]
    weight = g.input if changes == "weights" else g.weight
    inputs: list[Wire | None] = [g.input([steps, batch, 2])]
    inputs += [weight(shape, -1, 1) for shape in ([1, rows, 2], [1, rows, 2], [1, 2 * rows])]
    if changes == "lengths":
        inputs.append(g.fed(g.each_run([3, 3], [1, 2], [3, 1], [2, 2]), "int32"))
    if changes == "state":
        inputs += [None, g.input([1, batch, 2])]
    return g.several(op, 2, *inputs, hidden_size=2)
