"""Conv, MatMul and Gemm on quantised values."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._grids import CHANGED, UNSIGNED, WIDE, Grid, stored_weight

_pattern = partial(pattern, dtypes=("float32",))
_SYMMETRIC = Grid(0.0113, 0, "int8")
_SCALES = [0.0113, 0.0037, 0.0191]
# Weights are square, so that scales fit either axis.
_WEIGHTS = {
    "int8": _SYMMETRIC,
    "uint8": Grid(0.0113, 131),
    "off-centre": Grid(0.0113, 11, "int8"),
    "negative": Grid(-0.0113, 0, "int8"),
    "axis-0": Grid(_SCALES, [0, 0, 0], "int8", 0),
    "axis-1": Grid(_SCALES, [0, 0, 0], "int8", 1),
    "axis-0-zeros": Grid(_SCALES, [120, 131, 140], axis=0),
    "axis-1-zeros": Grid(_SCALES, [120, 131, 140], axis=1),
}
_BIASES = ["int32", None, "float", "other-scale", "int8"]


def _bias(g: Builder, kind: str | None, x: Grid, weight: Grid) -> Wire | None:
    """A kernel adds the integers as they are, which takes the product of the other two scales."""
    if kind is None:
        return None
    if kind == "float":
        return g.weight([3])
    if kind == "int8":
        return _SYMMETRIC.weight(g, [3])
    scale = np.asarray(x.scale, np.float32) * np.asarray(weight.scale, np.float32)
    scale = scale * 3 if kind == "other-scale" else scale
    stored = g.weight([3], -4000, 4000, "int32")
    return g.DequantizeLinear(stored, g.const(scale), axis=0 if scale.ndim else None)


def _then(g: Builder, y: Wire, op: str | None) -> Wire:
    if op == "Clip":
        return g.Clip(y, -0.5, 1.0)
    return g.op(op, y) if op else y


@_pattern(
    grids=CHANGED,
    weight=_WEIGHTS,
    bias=_BIASES,
    window={
        "valid": {},
        "padded": {"pads": [1, 0, 0, 1]},
        "same": {"auto_pad": "SAME_LOWER", "strides": [2, 2]},
        "depthwise": {"group": 3, "pads": [1, 1, 1, 1]},
    },
    then=[None, "Relu", "Clip"],
    op=["Conv", "ConvTranspose"],
)
def conv(
    g: Builder,
    grids: tuple[Grid, Grid],
    weight: Grid,
    bias: str | None,
    window: dict[str, Any],
    then: str | None,
    op: str,
) -> Wire:
    x = grids[0].input(g, [g.batch, 3, 3, 3])
    kernel = weight.weight(g, [3, 3 // window.get("group", 1), 2, 2])
    y = g.op(op, x, kernel, _bias(g, bias, grids[0], weight), **window)
    return grids[1].quantised(_then(g, y, then))


@_pattern(
    crossed=[("result", "weight"), ("result", "rows")],
    result=["quantised", "float"],
    grids=CHANGED,
    weight=_WEIGHTS,
    rows={"plain": None, "per-axis": Grid([0.0173, 0.0087, 0.0131], [121, 90, 133], axis=1)},
)
def matmul(
    g: Builder, result: str, grids: tuple[Grid, Grid], weight: Grid, rows: Grid | None
) -> Wire:
    """Only a scale for each column can be applied after the sum."""
    y = (rows or grids[0]).input(g, [g.batch, 3, 3]) @ weight.weight(g, [3, 3])
    return grids[1].quantised(y) if result == "quantised" else y


@_pattern(
    result=["quantised", "float"],
    weight={name: _WEIGHTS[name] for name in ("int8", "uint8", "axis-0", "axis-1")},
    bias=_BIASES,
    attrs={
        "plain": {},
        "transA": {"transA": 1},
        "alpha": {"alpha": 0.5},
        "beta": {"beta": -2.0},
    },
    trans_b=[0, 1],
    crossed=[("weight", "trans_b"), ("result", "bias"), ("result", "attrs")],
)
def gemm(
    g: Builder, result: str, weight: Grid, bias: str | None, attrs: dict[str, Any], trans_b: int
) -> Wire:
    x, matrix = UNSIGNED.input(g, [3, 3]), weight.weight(g, [3, 3])
    y = g.Gemm(x, matrix, _bias(g, bias, UNSIGNED, weight), transB=trans_b, **attrs)
    return WIDE.quantised(y) if result == "quantised" else y


def _product(g: Builder, op: str, x: Wire, weight: Wire, bias: Wire) -> Wire:
    return x @ weight + bias if op == "MatMul" else g.op(op, x, weight, bias)


def _shapes(g: Builder, op: str) -> tuple[list[int], list[int]]:
    return ([g.batch, 3, 3, 3], [3, 3, 2, 2]) if "Conv" in op else ([g.batch, 3], [3, 3])


@_pattern(
    op=["Conv", "ConvTranspose", "Gemm", "MatMul"],
    weight=["float", "pair", "tiny"],
    crossed=[("op", "weight")],
)
def float_weight(g: Builder, op: str, weight: str) -> Wire:
    """The weight is left to the runtime to quantise. With a tiny scale, a bias outgrows int32."""
    x_shape, shape = _shapes(g, op)
    x = UNSIGNED.input(g, x_shape)
    if weight == "tiny":
        values = replace(_SYMMETRIC, scale=1e-9).weight(g, shape)
    else:
        values = g.weight(shape, -0.7, 0.7)
        values = _SYMMETRIC.rounded(values) if weight == "pair" else values
    return WIDE.quantised(_product(g, op, x, values, g.weight([3], 0.5, 2)))


@_pattern(
    op=["MatMul", "Gemm", "Conv"],
    weight={name: _WEIGHTS[name] for name in ("int8", "negative", "axis-0", "axis-1-zeros")},
    transposed=[False, True],
    crossed=[("op", "weight"), ("weight", "transposed")],
)
def weight_only(g: Builder, op: str, weight: Grid, transposed: bool) -> Wire:
    """The data is float, and must not be rounded to suit the weight."""
    x_shape, shape = _shapes(g, op)
    values = weight.weight(g, shape)
    values = g.Transpose(values, perm=[1, 0]) if transposed else values
    return _product(g, op, g.input(x_shape), values, g.weight([3]))


@_pattern(axis=[0, 1], dtype=["int4", "uint4", "int8"], zero=[False, True], opset=21)
def blocked_weight(g: Builder, axis: int, dtype: str, zero: bool) -> Wire:
    """As language models hold their weights. A kernel takes blocks along the sum's axis only."""
    shape, blocks = ([32, 2], [2, 2]) if axis == 0 else ([2, 32], [2, 2])
    stored, scale = g.weight(shape, -8, 15, dtype), g.weight(blocks, 0.05, 0.2)
    point = g.weight(blocks, 1, 5, dtype) if zero else None
    weight = g.DequantizeLinear(stored, scale, point, axis=axis, block_size=16)
    return g.input([g.batch, shape[0]]) @ weight


_FACTORS = {"scalar": [], "columns": [3], "rows": [3, 1], "whole": [3, 3], "larger": [2, 1, 1]}


@_pattern(
    crossed=[("source", "scale"), ("source", "bias")],
    source=["dynamic", "fed"],
    scale=_FACTORS,
    bias={"columns": [3], "none": None, "one": [1], "rows": [3, 1], "larger": [2, 1, 3]},
    dtype=["int8", "uint8"],
    zeros=["both", "neither", "columns"],
)
def integer_matmul(
    g: Builder, source: str, scale: list[int], bias: list[int] | None, dtype: str, zeros: str
) -> Wire:
    """MatMulInteger, Cast, Mul and Add are fused, along with a DynamicQuantizeLinear."""
    if source == "dynamic":
        x, x_scale, x_zero = g.several("DynamicQuantizeLinear", 3, g.input([3, 3], -1, 2))
    else:
        x, x_scale, x_zero = g.input([3, 3], 0, 255, "uint8"), g.fed(0.0173), g.fed(121, "uint8")
    points = [x_zero, g.const([5, 0, 9] if zeros == "columns" else 5, dtype)]
    sums = g.MatMulInteger(x, stored_weight(g, [3, 3], dtype), *points[: 2 * (zeros != "neither")])
    y = g.Cast(sums, to="float32") * (x_scale * g.weight(scale, 0.005, 0.03))
    return y if bias is None else y + g.weight(bias)


@_pattern(span={"both-signs": (-1, 2), "positive": (1, 2), "negative": (-2, -1)})
def dynamic_pair(g: Builder, span: tuple[float, float]) -> Wire:
    """Its grid comes from the data, and so must not be kept between runs."""
    return g.DequantizeLinear(*g.several("DynamicQuantizeLinear", 3, g.input([g.batch, 6], *span)))
