"""Twin nodes and equal constants are merged. These twins differ in one thing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner

_FLOAT32 = ("float32",)
_POOL = {"kernel_shape": [2], "pads": [1, 0]}

# An operator, what both nodes have, and what only the second has.
Twins = tuple[str, dict[str, Any], dict[str, Any]]
_TWINS: dict[str, Twins] = {
    "nothing": ("LeakyRelu", {"alpha": 0.25}, {}),
    "float": ("LeakyRelu", {"alpha": 0.25}, {"alpha": 0.5}),
    "close-float": ("LeakyRelu", {"alpha": 0.25}, {"alpha": 0.2501}),
    "default-float": ("Elu", {}, {"alpha": 0.5}),
    "second-float": ("HardSigmoid", {"alpha": 0.25, "beta": 0.5}, {"beta": 0.25}),
    "floats-exchanged": ("Selu", {"alpha": 2.0, "gamma": 0.5}, {"alpha": 0.5, "gamma": 2.0}),
    "axis": ("Softmax", {"axis": 1}, {"axis": 2}),
    "axis-sign": ("Softmax", {"axis": 1}, {"axis": -1}),
    "default-axis": ("Softmax", {}, {"axis": 0}),
    "keepdims": ("ArgMax", {"axis": 1}, {"keepdims": 0}),
    "axes": ("ReduceSum", {"axes": [1]}, {"axes": [2]}),
    "more-axes": ("ReduceSum", {"axes": [1]}, {"axes": [1, 2]}),
    "perm": ("Transpose", {"perm": [1, 2, 0]}, {"perm": [1, 0, 2]}),
    "pads": ("MaxPool", _POOL, {"pads": [0, 1]}),
    "flag": ("AveragePool", _POOL, {"count_include_pad": 1}),
    "string": ("Pad", {"mode": "edge"}, {"mode": "reflect"}),
    "to": ("Cast", {"to": "int32"}, {"to": "int64"}),
    "upper": ("Trilu", {}, {"upper": 0}),
    "start": ("Shape", {}, {"start": 1}),
}


@pattern(differs=_TWINS)
def attributes(g: Builder, differs: Twins) -> list[Wire]:
    op, both, second = differs
    x = g.input([3, 3, 3])
    if op == "Pad":  # one constant for both, so that nothing else tells them apart
        both = {**both, "pads": g.const([0, 0, 1, 0, 0, 1], "int64")}
    return [inner(g.op(op, x, **both)), inner(g.op(op, x, **{**both, **second}))]


@pattern(
    op=["Add", "Sub", "Div", "Pow", "Mod", "MatMul", "PRelu", "Less", "Concat"], dtypes=_FLOAT32
)
def operand_order(g: Builder, op: str) -> list[Wire]:
    x, y = g.input([3, 3], 0.5, 2), g.input([3, 3], 0.5, 2)
    x = -x if op == "PRelu" else x
    attrs: dict[str, Any] = {"Concat": {"axis": 0}, "Mod": {"fmod": 1}}.get(op, {})
    return [inner(g.op(op, x, y, **attrs)), inner(g.op(op, y, x, **attrs))]


Pair = Callable[[Builder, Wire, Wire], tuple[Wire, Wire]]
_OPERANDS: dict[str, Pair] = {
    "other-input": lambda g, x, y: (g.Tanh(x), g.Tanh(y)),
    "other-operator": lambda g, x, y: (g.Max(x, y), g.Min(x, y)),
    "one-more": lambda g, x, y: (g.Sum(x, y), g.Sum(x, y, y)),
    "other-repeated": lambda g, x, y: (g.Sum(x, x, y), g.Sum(x, y, y)),
    "deep": lambda g, x, y: (g.Tanh(g.Relu(x) - y), g.Tanh(g.Abs(x) - y)),
    "omitted": lambda g, x, y: (g.Clip(x, bound := g.const(0.25)), g.Clip(x, None, bound)),
    "optional": lambda g, x, y: (g.Gemm(x, y), g.Gemm(x, y, y)),
    "branches": lambda g, x, y: (g.Where(less := g.Less(x, y), x, y), g.Where(less, y, x)),
    "constant-of-shape": lambda g, x, y: (
        g.ConstantOfShape(shape := g.Shape(x), value=np.array([1.5], np.float32)) + y,
        g.ConstantOfShape(shape, value=np.array([2.5], np.float32)) + y,
    ),
}


@pattern(differs=_OPERANDS, runs=2, dtypes=_FLOAT32)
def operands(g: Builder, differs: Pair) -> Wire:
    side = g.each_run(3, 2)
    first, second = differs(g, g.input([side, side]), g.input([side, side]))
    return first - second


_OUTPUTS: dict[str, Callable[[Builder, Wire], list[Wire]]] = {
    "one-Split": lambda g, x: g.several("Split", 2, x, [2, 2]),
    "two-Splits": lambda g, x: [g.several("Split", 2, x, num_outputs=2)[n] for n in (0, 1)],
    "more-parts": lambda g, x: [g.several("Split", n, x, num_outputs=n)[0] for n in (2, 4)],
    "TopK": lambda g, x: [g.several("TopK", 2, x, [2])[n] for n in (0, 1)],
    "optional": lambda g, x: [g.several("MaxPool", n, x, kernel_shape=[2])[-1] for n in (1, 2)],
}


@pattern(of=_OUTPUTS, dtypes=_FLOAT32)
def output_index(g: Builder, of: Callable[[Builder, Wire], list[Wire]]) -> list[Wire]:
    return [inner(y) for y in of(g, g.input([4, 1, 3]))]


_RAMP = np.linspace(-1, 1, 80)
_CONSTANTS: dict[str, tuple[object, object]] = {
    "nothing": ([1, 2, 3], [1, 2, 3]),
    "scalar": (1.5, 2.5),
    "fraction": (1.25, 1.5),
    "sign": (1.5, -1.5),
    "close": (1, 1.0001),
    "tiny": (1e-9, 2e-9),
    "last": ([1, 2, 3], [1, 2, 4]),
    "order": ([1, 2, 3], [3, 2, 1]),
    "shape": ([[1, 2, 3]], [[1], [2], [3]]),
    "rank": (1.5, [[[1.5]]]),
    "length": ([0.5], [0.5, 0.5, 0.5]),
    "one-of-many": (_RAMP, np.where(np.arange(80) == 70, 5, _RAMP)),
}


@pattern(differs=_CONSTANTS)
def constants(g: Builder, differs: tuple[object, object]) -> list[Wire]:
    x = g.input([1], 0.5, 2)
    return [inner(x * g.const(values)) for values in differs]


_TYPED = {
    "same-value": ((2, "int32"), (2, "float32")),
    "same-bits": ((1, "float32"), (0x3F800000, "int32")),
    "zeros": ((0, "int32"), (0, "float32")),
    "widths": ((3, "int32"), (3, "int64")),
    "signs": ((-56, "int8"), (200, "uint8")),
    "high-bits": ((5, "int64"), (2**32 + 5, "int64")),
    "same-as-floats": ((2**24, "int32"), (2**24 + 1, "int32")),
}


@pattern(pair=_TYPED, dtypes=_FLOAT32)
def typed_constants(g: Builder, pair: tuple[tuple[int, str], ...]) -> list[Wire]:
    return [
        g.Concat(g.input([2], dtype=dtype), g.const([value], dtype), axis=0)
        for value, dtype in pair
    ]


_READERS: dict[str, Callable[[Builder, Wire, Wire], Wire]] = {
    "MatMul": lambda g, x, w: x @ w,
    "left": lambda g, x, w: w @ x,
    "transposed": lambda g, x, w: g.Gemm(x, w, transB=1),
    "scaled": lambda g, x, w: (x @ w) * 3,
    "Add": lambda g, x, w: x + w,
    "output": lambda g, x, w: g.Identity(w),
}


@pattern(other=_READERS, dtypes=_FLOAT32)
def shared_weight(g: Builder, other: Callable[[Builder, Wire, Wire], Wire]) -> list[Wire]:
    """Packing or scaling the weight for one reader must not change it for the other."""
    weight = g.weight([3, 3])
    return [(g.input([g.batch, 3]) @ weight) * 0.5, other(g, g.input([3, 3]), weight)]
