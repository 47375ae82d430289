"""Steps that change the dtype: casts and quantisation."""

import numpy as np

from opconform.graphs.builder import Wire
from opconform.graphs.drawing.sketch import Sketch
from opconform.graphs.drawing.step import ANY, BYTES, step
from opconform.graphs.drawing.values import Spread

_TARGETS = {
    "float32": 8,
    "float16": 3,
    "float64": 2,
    "int32": 3,
    "int64": 3,
    "int8": 1,
    "uint8": 1,
    "bool": 2,
}
_SCALES = (0.02, 0.05, 0.1, 0.013, 0.03125, 0.25, 1.0)
_WHOLE_BYTE = Spread(-128, 255)


def _target(g: Sketch) -> str:
    """Often an earlier dtype, which makes a round trip."""
    return g.dice.among(g.pool).dtype if g.dice.chance(0.3) else g.dice.weighted(_TARGETS)


@step("Cast", ANY, weight=10)
def cast(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, to=_target(g))


@step("CastLike", ANY, weight=1)
def cast_like(g: Sketch, op: str, x: Wire) -> Wire:
    return g.op(op, x, g.dice.among(g.pool) if g.dice.chance(0.5) else g.const(1, _target(g)))


def _grid(g: Sketch, dtype: str, shape: tuple[int, ...] = ()) -> tuple[Wire, Wire]:
    """Scales and zero points."""
    dice, count = g.dice, int(np.prod(shape))
    sign = -1 if dice.chance(0.12) else 1
    scales = [sign * dice.among(_SCALES) for _ in range(count)]
    middle = 128 if dtype == "uint8" else 0
    offsets = dice.pick((0,), (0,), (-128,), (-9, 3, 20), (127, -40))
    points = [middle + dice.among(offsets) for _ in range(count)]
    return g.const(np.reshape(scales, shape), "float32"), g.const(np.reshape(points, shape), dtype)


def _grid_for(g: Sketch, x: Wire, dtype: str) -> tuple[Wire, Wire, int | None]:
    if x.rank and g.dice.chance(0.2):
        axis = g.dice.axis(x.rank)
        return (*_grid(g, dtype, (x.shape[axis],)), axis)
    return (*_grid(g, dtype), None)


@step("QuantizeLinear", ("float32",), weight=9)
def quantise(g: Sketch, op: str, x: Wire) -> Wire:
    """Mostly with its DequantizeLinear, and often on the grid of the last such pair."""
    dice, last = g.dice, g.last_call(op)
    if last and last.keywords.get("axis") is None and dice.chance(0.5):
        grid, axis = last.operands[1:], None
    else:
        scale, zero_point, axis = _grid_for(g, x, dice.among(BYTES))
        grid = (scale, zero_point)
    stored = g.op(op, x, *grid, axis=axis)
    return g.DequantizeLinear(stored, *grid, axis=axis) if dice.chance(0.85) else stored


@step("DequantizeLinear", BYTES, weight=60)
def dequantise(g: Sketch, op: str, x: Wire) -> Wire:
    scale, zero_point, axis = _grid_for(g, x, x.dtype)
    return g.op(op, x, scale, zero_point if g.dice.chance(0.8) else None, axis=axis)


def dequantised_weight(g: Sketch, shape: list[int], axis: int) -> Wire:
    """As a quantised model holds it, with one scale or one for each channel along `axis`."""
    dtype = g.dice.pick("int8", "int8", "uint8")
    is_per_channel = g.dice.chance(0.3)
    grid = _grid(g, dtype, (shape[axis],) if is_per_channel else ())
    stored = g.parameter(shape, dtype, Spread(-40, 40) if dtype == "int8" else Spread(88, 168))
    return g.DequantizeLinear(stored, *grid, axis=axis if is_per_channel else None)


@step("DynamicQuantizeLinear", ("float32",), ranks=range(1, 6), weight=1)
def quantise_dynamically(g: Sketch, op: str, x: Wire) -> Wire:
    return g.DequantizeLinear(*g.several(op, 3, x))


@step("MatMulInteger", BYTES, ranks=(2, 3), weight=12)
def integer_product(g: Sketch, op: str, x: Wire) -> Wire:
    """Both of one dtype: x86 kernels saturate on mixed ones, as their documents say."""
    weight = g.parameter([x.shape[-1], g.dice.between(1, 6)], x.dtype, _WHOLE_BYTE)
    points = [g.const(g.dice.pick(0, 3, 100), x.dtype) for _ in range(g.dice.between(0, 2))]
    product = g.op(op, x, weight, *points)
    return g.Cast(product, to="float32") * 2.0**-10 if g.dice.chance(0.6) else product


@step("QLinearMatMul", BYTES, ranks=(2, 3), weight=6)
@step("QLinearConv", BYTES, ranks=(3, 4), weight=6)
def quantised_product(g: Sketch, op: str, x: Wire) -> Wire:
    """Of one dtype, as for MatMulInteger."""
    width, spread = g.dice.between(1, 4), Spread(-9, 9) if x.dtype == "int8" else Spread(0, 18)
    window = [g.dice.between(1, min(length, 3)) for length in x.shape[2:]]
    shape = [width, x.shape[1], *window] if op == "QLinearConv" else [x.shape[-1], width]
    weight = g.parameter(shape, x.dtype, spread)
    first, second, last = (
        (g.const(g.dice.among(_SCALES), "float32"), g.const(g.dice.pick(0, 3, 9), x.dtype))
        for _ in range(3)
    )
    return g.op(op, x, *first, weight, *second, *last)
