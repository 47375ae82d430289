"""Inputs that are constants in most models, so that a runtime may prepare them only once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import Step
from opconform.model.dtypes import Array
from opconform.reference.recipes.randomness import Random

_FLOAT32 = ("float32",)


def _ints(g: Builder, *choices: Any) -> Wire:
    return g.fed(g.each_run(*choices), "int64")


def _floats(g: Builder, *choices: Any) -> Wire:
    return g.fed(g.each_run(*choices), "float32")


# Where it can, the second run keeps the result's shape, so that no change of shape gives it away.
_STEERED: dict[str, Step] = {
    "sum-axes": lambda g, x: g.ReduceSum(x, _ints(g, [0], [1], [-1]), keepdims=0),
    "mean-axes": lambda g, x: x - g.ReduceMean(x, _ints(g, [0, 1], [1, 2], [0, 2])),
    "max-axes": lambda g, x: g.ReduceMax(x, _ints(g, [2], [0], [1])),
    "cum-sum-axis": lambda g, x: g.CumSum(x, _ints(g, 0, 2, 1)),
    "unsqueeze-axes": lambda g, x: g.Unsqueeze(x, _ints(g, [0], [3], [1])),
    "reshape": lambda g, x: g.Softmax(g.Reshape(x, _ints(g, [3, 9], [9, -1], [1, 27]))),
    "expand": lambda g, x: g.Expand(x, _ints(g, [1, 1, 1, 1], [3, 1, 1, 1], [2, 3, 3, 3])),
    "repeats": lambda g, x: g.Tile(x, _ints(g, [1, 1, 2], [2, 1, 1], [1, 1, 1])),
    "pads": lambda g, x: g.Pad(x, _ints(g, [0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1], [0] * 6)),
    "pad-value": lambda g, x: g.Pad(x, [0, 0, 1, 0, 0, 0], _floats(g, 0, 1.5, -2)),
    "slice-window": lambda g, x: g.Slice(x, _ints(g, [0], [1], [2]), _ints(g, [2], [3], [2]), [1]),
    "slice-axes": lambda g, x: g.Slice(x, [1], [3], _ints(g, [0], [2], [1])),
    "slice-steps": lambda g, x: g.Slice(
        x, _ints(g, [0], [-1], [0]), _ints(g, [9], [-9], [9]), [2], _ints(g, [1], [-1], [2])
    ),
    "split": lambda g, x: g.several("Split", 2, x, _ints(g, [1, 2], [2, 1], [0, 3]), axis=1)[1],
    "top-k": lambda g, x: g.several("TopK", 2, x, _ints(g, [2], [3], [1]))[0],
    "diagonal": lambda g, x: g.Trilu(x, _ints(g, -1, 1, 0)),
    "scales": lambda g, x: g.Resize(
        x, None, _floats(g, [1, 1, 2], [1, 1, 2.25], [1, 1, 1]), mode="linear"
    ),
    "sizes": lambda g, x: g.Resize(x, sizes=_ints(g, [3, 3, 4], [3, 4, 3], [3, 3, 2])),
    "clip-ends": lambda g, x: g.Clip(x, _floats(g, 0, -1, 0.5), _floats(g, 6, 0, 1)),
    "exponent": lambda g, x: g.Pow(g.Abs(x), _floats(g, 2, 0.5, 1)),
    "factor": lambda g, x: x * _floats(g, 1, 0, -2.5) + _floats(g, 0, 1.5, 0),
    "divisor": lambda g, x: x / _floats(g, 2, -4, 1),
    "condition": lambda g, x: g.Where(g.fed(g.each_run(True, False), "bool"), x, -x),
    "mask": lambda g, x: g.Softmax(x + _floats(g, [0, 0, 0], [0, -np.inf, 0], [-np.inf, 0, 0])),
    "gather": lambda g, x: g.Gather(x, _ints(g, [0, 1], [2, -3], [1, 1, 0, 2]), axis=1),
    "gather-nd": lambda g, x: g.GatherND(x, _ints(g, [[0, 1]], [[2, 0]], [[1, 1], [0, 2]])),
    "depth": lambda g, x: g.OneHot(g.ArgMax(x, keepdims=0), _ints(g, 3, 5, 4), [0.5, 2.0]),
    "range": lambda g, x: g.Range(_floats(g, 0, 1, 5), _floats(g, 4, 9, 2), _floats(g, 1, 2, -1)),
    "filled": lambda g, x: g.ConstantOfShape(_ints(g, [2, 3], [3, 2], [4, 4])),
}


@pattern(runs=4, fed=_STEERED, dtypes=_FLOAT32)
def parameter(g: Builder, fed: Step) -> Wire:
    """The data stays, and the fourth run has the first one's parameter again."""
    return fed(g, _unchanging(g, [3, 3, 3]))


def _fixed(g: Builder, shape: list[int]) -> Array:
    return np.round(Random(f"{g.setting.key}/{shape}").uniform(tuple(shape), -2, 2), 3)


def _unchanging(g: Builder, shape: list[int]) -> Wire:
    """Fed, but the same in each run."""
    return g.fed(_fixed(g, shape))


_WEIGHTED: dict[str, tuple[list[int], list[int], Callable[..., Wire]]] = {
    "MatMul": ([2, 3], [3, 3], lambda g, x, w: x @ w),
    "MatMul-left": ([3, 2], [3, 3], lambda g, x, w: w @ x),
    "MatMul-transposed": ([2, 3], [3, 3], lambda g, x, w: x @ g.Transpose(w)),
    "Gemm": ([2, 3], [3, 3], lambda g, x, w: g.Gemm(x, w, g.weight([3]), transB=1)),
    "Gemm-bias": ([2, 3], [3], lambda g, x, w: g.Gemm(x, g.weight([3, 3]), w, beta=0.5)),
    "Conv": ([1, 2, 3, 3], [2, 2, 2, 2], lambda g, x, w: g.Relu(g.Conv(x, w))),
    "Conv-3x3": ([1, 8, 3, 3], [2, 8, 3, 3], lambda g, x, w: g.Conv(x, w, pads=[1, 1, 1, 1])),
    "Conv-depthwise": ([1, 2, 3, 3], [2, 1, 2, 2], lambda g, x, w: g.Conv(x, w, group=2)),
    "Conv-bias": ([1, 2, 3], [2], lambda g, x, w: g.Conv(x, g.weight([2, 2, 2]), w)),
    "ConvTranspose": ([1, 2, 2, 2], [2, 2, 2, 2], lambda g, x, w: g.ConvTranspose(x, w)),
    "PRelu": ([3, 3], [3], lambda g, x, w: g.PRelu(x, w)),
    "LayerNormalization": ([2, 4], [4], lambda g, x, w: g.LayerNormalization(x, w, w)),
    "BatchNormalization": ([2, 3], [3], lambda g, x, w: g.BatchNormalization(x, w, w, w, w * w)),
}


@pattern(
    runs=4,
    layer=_WEIGHTED,
    changes=["all", "last-element"],
    crossed=[["layer", "changes"]],
    dtypes=_FLOAT32,
)
def weight(
    g: Builder, layer: tuple[list[int], list[int], Callable[..., Wire]], changes: str
) -> Wire:
    """The data stays. A packed copy is stale too if a look at the first weights finds no change."""
    data_shape, weight_shape, apply = layer
    x = _unchanging(g, data_shape)
    if changes == "all":
        return apply(g, x, g.input(weight_shape))
    values = _fixed(g, weight_shape)
    values.flat[-1] = g.each_run(0.5, -1.5, -1.5, 2)
    return apply(g, x, g.fed(values))


@pattern(
    runs=3,
    op=["QuantizeLinear", "DequantizeLinear", "per-axis", "MatMulInteger", "QLinearMatMul"],
    changes=["scale", "zero-point"],
    crossed=[["op", "changes"]],
    unless=lambda op, changes: (op, changes) == ("MatMulInteger", "scale"),
    dtypes=_FLOAT32,
)
def quantisation(g: Builder, op: str, changes: str) -> Wire:
    """Multipliers, tables and sums of weights are worked out from these."""
    shape = [3] if op == "per-axis" else []
    scale = (g.input if changes == "scale" else g.weight)(shape, 0.05, 0.5)
    zero = (g.weight if changes == "scale" else g.input)(shape, 20, 100, "uint8")
    if op == "QuantizeLinear":
        return g.QuantizeLinear(g.input([3, 3]), scale, zero)
    a, b = g.input([3, 3], 0, 120, "uint8"), g.weight([3, 3], 0, 120, "uint8")
    if op == "MatMulInteger":
        return g.MatMulInteger(a, b, zero, zero)
    if op == "QLinearMatMul":
        middle = g.const(128, "uint8")
        return g.QLinearMatMul(a, g.const(0.02), zero, b, scale, zero, g.const(1), middle)
    return g.input([3, 3]) @ g.DequantizeLinear(b, scale, zero)


_ONTO: dict[str, Step] = {
    "scatter": lambda g, x: g.ScatterND(g.weight([4, 3]), _ints(g, [[0], [1]], [[3], [2]]), x),
    "scatter-add": lambda g, x: g.ScatterElements(
        g.weight([4, 3]), g.input([2, 3], 0, 3, "int64"), x, reduction="add"
    ),
    "scatter-on-zeros": lambda g, x: g.ScatterND(
        g.ConstantOfShape([4, 3]), _ints(g, [[0], [1]], [[3], [2]]), x
    ),
    "add": lambda g, x: g.Tanh(g.weight([2, 3])) + x,
    "add-to-weight": lambda g, x: g.weight([2, 3]) + x,
    "scale-weight": lambda g, x: g.weight([2, 3]) * x,
    "sum": lambda g, x: g.Sum(g.weight([2, 3]), x, x),
    "gemm": lambda g, x: g.Gemm(x, g.weight([3, 3]), g.weight([2, 3])),
    "concat": lambda g, x: g.Sigmoid(g.Concat(g.weight([2, 3]), x, axis=0)),
    "pad": lambda g, x: g.Sigmoid(g.Pad(x, [1, 0, 0, 1])),
    "one-hot": lambda g, x: g.OneHot(g.input([4], 0, 4, "int64"), g.const(5, "int64"), [0.0, 1.0]),
}


@pattern(runs=3, step=_ONTO, dtypes=_FLOAT32)
def onto_constant(g: Builder, step: Step) -> Wire:
    """Working in place on a constant, or on a buffer that is filled once, spoils the next run."""
    return step(g, g.input([2, 3]))


_AFTERMATHS: dict[str, Step] = {
    "max": lambda g, x: g.ReduceMax(x, axes=[1]),
    "max-pool": lambda g, x: g.MaxPool(g.Unsqueeze(x, [0]), kernel_shape=[2], pads=[1, 0]),
    "softmax": lambda g, x: g.Softmax(x),
    "product": lambda g, x: g.Gemm(x, g.weight([4, 3]), g.weight([3]), beta=0.0),
    "dynamic-scale": lambda g, x: g.several("DynamicQuantizeLinear", 3, x)[1],
}


@pattern(runs=4, step=_AFTERMATHS, dtypes=_FLOAT32)
def after_large_values(g: Builder, step: Step) -> Wire:
    """A maximum or a range that is kept shows only when later values are smaller."""
    return step(g, g.input([2, 4], *g.each_run((200, 210), (-1, 1), (-9, -8), (0, 0.05))))
