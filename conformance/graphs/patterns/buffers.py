"""Memory that is reused, or shared by a view, while something still has to read it."""

from collections.abc import Callable

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner

Step = Callable[[Builder, Wire], Wire]
_FLOAT32 = ("float32",)

_VIEWS: dict[str, Step] = {
    "Reshape": lambda g, x: g.Reshape(x, [-1]),
    "Identity": lambda g, x: g.Identity(x),
    "Flatten": lambda g, x: g.Flatten(x),
    "Squeeze": lambda g, x: g.Squeeze(x),
    "Unsqueeze": lambda g, x: g.Unsqueeze(x, [0]),
    "Transpose": lambda g, x: g.Transpose(x, perm=[1, 2, 0]),
    "Slice": lambda g, x: g.Slice(x, [1], [3], [1]),
    "Split": lambda g, x: g.several("Split", 2, x, [1, 2], axis=1)[1],
    "Concat": lambda g, x: g.Concat(x, g.input(x.shape), axis=0),
    "Cast": lambda g, x: g.Cast(x, to=x.dtype),
}


@pattern(
    view=_VIEWS,
    of=["result", "input", "weight"],
    crossed=[("view", "of")],
    unless=lambda view, of: of == "weight" and view is not _VIEWS["Reshape"],
    runs=2,
    dtypes=_FLOAT32,
)
def write_to_view(g: Builder, view: Step, of: str) -> list[Wire]:
    """The view has one reader, which could work in place. But what it views is read again."""
    x = g.weight([1, 3, 3]) if of == "weight" else g.input([1, 3, 3])
    x = inner(x) if of == "result" else x
    viewed = view(g, x)
    changed = g.Relu(viewed + g.input(viewed.shape[-1:]) if of == "weight" else viewed)
    return [changed, x - g.ReduceMax(changed, keepdims=0)]


@pattern(view=_VIEWS, dtypes=_FLOAT32)
def write_under_view(g: Builder, view: Step) -> Wire:
    """The view is read after the last node that reads the value itself."""
    x = inner(g.input([1, 3, 3]))
    return view(g, x) - g.ReduceMax(g.Sigmoid(x), keepdims=0)


@pattern(view=_VIEWS, runs=3, dtypes=_FLOAT32)
def view_as_output(g: Builder, view: Step) -> list[Wire]:
    """An output that shares an input's memory would change with the next run."""
    x = g.input([1, 3, 3])
    return [view(g, x), g.Relu(x)]


_IN_PLACE: dict[str, Step] = {
    "Relu": lambda g, x: g.Relu(x),
    "Sigmoid": lambda g, x: g.Sigmoid(x),
    "Clip": lambda g, x: g.Clip(x, -0.5, 0.5),
    "Add": lambda g, x: x + g.weight([3]),
    "Mul": lambda g, x: x * x,
    "Softmax": lambda g, x: g.Softmax(x),
    "CumSum": lambda g, x: g.CumSum(x, g.const(1, "int64")),
    "Trilu": lambda g, x: g.Trilu(x),
    "Transpose": lambda g, x: g.Transpose(x),
    "MatMul": lambda g, x: x @ g.weight([3, 3]),
    "Gemm": lambda g, x: g.Gemm(g.input([3, 3]), g.weight([3, 3]), x),
    "BatchNormalization": lambda g, x: g.BatchNormalization(
        x, *(g.weight([3], 0.5, 2) for _ in range(4))
    ),
    "ScatterND": lambda g, x: g.ScatterND(x, g.const([[1]], "int64"), g.input([1, 3])),
    "ScatterElements": lambda g, x: g.ScatterElements(
        x, g.const([[2, 0, 1]], "int64"), g.input([1, 3])
    ),
}


@pattern(op=_IN_PLACE, of=["result", "input"])
def residual(g: Builder, op: Step, of: str) -> Wire:
    """Each of these could write over its operand, if that weren't needed afterwards."""
    x = g.input([3, 3])
    x = inner(x) if of == "result" else x
    return op(g, x) - x


@pattern(depth=[1, 2, 5], join=["Sub", "Concat"], dtypes=_FLOAT32)
def diamond(g: Builder, depth: int, join: str) -> Wire:
    """One side has to outlive the other's buffers, which all have its size."""
    x = long = inner(g.input([g.batch, 3]))
    short = g.Relu(x)
    for level in range(depth):
        long = g.Cos(long) if level % 2 else g.Tanh(long)
    return g.op(join, short, long, axis=1 if join == "Concat" else None)


_TWICE: dict[str, Step] = {
    "Add": lambda g, x: x + x,
    "MatMul": lambda g, x: x @ x,
    "Gemm": lambda g, x: g.Gemm(x, x, x, transB=1),
    "Sum": lambda g, x: g.Sum(x, g.Relu(x), x),
    "Mean": lambda g, x: g.Mean(x, x, g.Relu(x)),
    "Concat": lambda g, x: g.Concat(x, g.Relu(x), x, axis=0),
    "two-Concats": lambda g, x: g.Concat(x, g.Relu(x), axis=0) - g.Concat(g.Abs(x), x, axis=0),
    "PRelu": lambda g, x: g.PRelu(x, x),
    "transposed": lambda g, x: x - g.Transpose(x),
    "first-row": lambda g, x: x - g.Slice(x, [0], [1]),
    "reversed": lambda g, x: x - g.Slice(x, [-1], [-4], [0], [-1]),
}


@pattern(op=_TWICE, dtypes=_FLOAT32)
def given_twice(g: Builder, op: Step) -> Wire:
    """Writing over one operand would change the other before it is read."""
    return inner(op(g, inner(g.input([3, 3]))))


Several = Callable[[Builder, Wire], list[Wire]]
_SEVERAL: dict[str, Several] = {
    "Split": lambda g, x: g.several("Split", 3, x, [1, 1, 1], axis=-1),
    "TopK": lambda g, x: g.several("TopK", 2, x, [2]),
    "MaxPool": lambda g, x: g.several("MaxPool", 2, x, kernel_shape=[2]),
    "LayerNormalization": lambda g, x: g.several("LayerNormalization", 3, x, g.weight([3])),
}


@pattern(
    op=_SEVERAL,
    used={"last": [-1], "first": [0], "second": [1], "reversed": [-1, 0]},
    crossed=[("op", "used")],
    unless=lambda op, used: used == [1] and op in (_SEVERAL["TopK"], _SEVERAL["MaxPool"]),
    dtypes=_FLOAT32,
)
def unused_outputs(g: Builder, op: Several, used: list[int]) -> list[Wire]:
    """Dropping an unused output must not renumber the others."""
    results = op(g, g.input([2, 2, 3]))
    return [inner(results[n]) for n in used]


@pattern(
    order={
        "backwards": [2, 1, 0],
        "rotated": [1, 2, 0],
        "eleven": [4, 10, 0, 7, 1, 9, 2, 8, 3, 6, 5],
    },
    dtypes=_FLOAT32,
)
def output_order(g: Builder, order: list[int]) -> list[Wire]:
    """Outputs of one shape are listed neither as they are computed nor as their names sort."""
    results = [g.Cos(g.input([3]))]
    while len(results) < len(order):
        results.append(results[-1] + 1.5)
    return [results[n] for n in order]
