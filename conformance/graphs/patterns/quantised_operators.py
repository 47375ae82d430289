"""An operator between DequantizeLinear and QuantizeLinear, which becomes a quantised kernel."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._grids import CHANGED, NEGATIVE, SIGNED, UNSIGNED, WIDE, Grid

_pattern = partial(pattern, dtypes=("float32",))
_OTHER = Grid(0.0131, 90)
# Of two inputs and the output.
_THREE_GRIDS = {
    "different": (UNSIGNED, _OTHER, WIDE),
    "same": (UNSIGNED, UNSIGNED, UNSIGNED),
    "other-zero": (UNSIGNED, replace(UNSIGNED, zero=90), UNSIGNED),
    "int8": (SIGNED, Grid(0.0131, 20, "int8"), Grid(0.0419, 5, "int8")),
    "mixed": (UNSIGNED, SIGNED, WIDE),
    "negative": (NEGATIVE, _OTHER, WIDE),
    "per-axis": (UNSIGNED, Grid([0.0131, 0.0087, 0.0293], [90, 121, 133], axis=-1), WIDE),
}


@_pattern(
    crossed=[("op", "grids"), ("op", "shape")],
    op=["Add", "Mul"],
    grids=_THREE_GRIDS,
    shape={"same": [3, 3], "row": [3], "column": [3, 1], "one": [1], "larger": [2, 1, 3]},
    then=[None, "Relu"],
)
def arithmetic(
    g: Builder, op: str, grids: tuple[Grid, Grid, Grid], shape: list[int], then: str | None
) -> Wire:
    y = g.op(op, grids[0].input(g, [3, 3]), grids[1].input(g, shape))
    return grids[2].quantised(g.op(then, y) if then else y)


@_pattern(op=["Sub", "Max", "Min", "PRelu"], grids=_THREE_GRIDS)
def other_arithmetic(g: Builder, op: str, grids: tuple[Grid, Grid, Grid]) -> Wire:
    return grids[2].quantised(g.op(op, grids[0].input(g, [g.batch, 3]), grids[1].weight(g, [3])))


@_pattern(
    crossed=[("op", "grids")],
    op=["Concat", "Where"],
    grids=_THREE_GRIDS,
    second=["quantised", "float"],
)
def joining(g: Builder, op: str, grids: tuple[Grid, Grid, Grid], second: str) -> Wire:
    """Integers can be copied only from an input that has the output's grid."""
    a = grids[0].input(g, [4, 3])
    b = grids[1].input(g, [4, 3]) if second == "quantised" else g.input([4, 3])
    if op == "Concat":
        return grids[2].quantised(g.Concat(a, b, axis=1))
    return grids[2].quantised(g.Where(g.input([4, 3], 0, 1, "bool"), a, b))


@_pattern(second={"same": UNSIGNED, "other-scale": WIDE, "other-zero": Grid(0.0173, 90)})
def split(g: Builder, second: Grid) -> list[Wire]:
    """Every output's grid has to be compared with the input's."""
    a, b = g.several("Split", 2, UNSIGNED.input(g, [g.batch, 6]), [2, 4], axis=1)
    return [UNSIGNED.quantised(a), second.quantised(b)]


_POOLS: dict[str, Callable[[Builder, Wire], Wire]] = {
    "average": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2]),
    "padded": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    "counting-pads": lambda g, x: g.AveragePool(
        x, kernel_shape=[2, 2], pads=[1, 0, 0, 1], count_include_pad=1
    ),
    "ceil": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    "ceil-counting-pads": lambda g, x: g.AveragePool(
        x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1, count_include_pad=1
    ),
    "whole": lambda g, x: g.AveragePool(x, kernel_shape=[3, 3]),
    "whole-padded": lambda g, x: g.AveragePool(x, kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
    "dilated": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2], dilations=[2, 2]),
    "unit-dilations": lambda g, x: g.AveragePool(x, kernel_shape=[2, 2], dilations=[1, 1]),
}


@_pattern(pool=_POOLS, grids=CHANGED, opset=19)
def average_pool(
    g: Builder, pool: Callable[[Builder, Wire], Wire], grids: tuple[Grid, Grid]
) -> Wire:
    """Padding is a real zero, and so the zero point."""
    return grids[1].quantised(pool(g, grids[0].input(g, [g.batch, 2, 3, 3])))


@_pattern(grids=CHANGED)
def global_average_pool(g: Builder, grids: tuple[Grid, Grid]) -> Wire:
    return grids[1].quantised(g.GlobalAveragePool(grids[0].input(g, [g.batch, 4, 2, 3])))


@_pattern(
    op=["Sigmoid", "LeakyRelu", "Tanh", "HardSwish"],
    grids=CHANGED,
    alpha=[None, 0.3, -1.5],
    crossed=[("op", "alpha")],
    unless=lambda op, alpha, **_: alpha and op != "LeakyRelu",
)
def activation(g: Builder, op: str, grids: tuple[Grid, Grid], alpha: float | None) -> Wire:
    """It becomes a table of 256 entries."""
    return grids[1].quantised(g.op(op, grids[0].input(g, [g.batch, 12]), alpha=alpha))


@_pattern(
    before={"uint8": UNSIGNED, "steep": Grid(0.419, 121), "negative": NEGATIVE},
    after={"unit": Grid(1 / 256, 0), "coarse": Grid(0.0131, 20), "fine": Grid(0.00131, 0)},
    axis=[-1, 1, None],
    signed=[False, True],
    length=[3, 1],
)
def softmax(
    g: Builder, before: Grid, after: Grid, axis: int | None, signed: bool, length: int
) -> Wire:
    """Kernels like to assume an output scale of 1/256, and the last axis."""
    if signed:
        before, after = SIGNED, Grid(1 / 256, -128, "int8")
    return after.quantised(g.Softmax(before.input(g, [g.batch, 3, length]), axis=axis))


@_pattern(
    op=["ArgMax", "ArgMin"],
    grid={"uint8": UNSIGNED, "negative": NEGATIVE},
    crossed=[("op", "grid")],
)
def index_of_extreme(g: Builder, op: str, grid: Grid) -> Wire:
    """The integers have the same order, unless the scale is negative."""
    return g.op(op, grid.input(g, [g.batch, 3, 4]), axis=2)


@_pattern(second={"same": UNSIGNED, "other-zero": Grid(0.0173, 20), "negative": NEGATIVE})
def comparison(g: Builder, second: Grid) -> Wire:
    return g.Less(UNSIGNED.input(g, [g.batch, 12]), second.input(g, [12]))
