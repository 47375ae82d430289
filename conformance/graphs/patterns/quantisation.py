"""QuantizeLinear and DequantizeLinear beside each other, a clamp, or what only moves data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._grids import KEPT, NEGATIVE, SIGNED, UNSIGNED, WIDE, Grid

_pattern = partial(pattern, dtypes=("float32",))
_Step = Callable[[Builder, Wire], Wire]
_ROWS = Grid([0.0173, 0.0419, 0.0087], [121, 133, 90], axis=0)
_PAIRS = {
    **KEPT,
    "nearly-same": (UNSIGNED, replace(UNSIGNED, scale=0.01745)),
    "tiny": (Grid(1.73e-9, 121), Grid(4.19e-9, 121)),
    "no-zero": (Grid(0.0173, None), Grid(0.0173, None)),
    "one-zero": (UNSIGNED, Grid(0.0173, None)),
    "per-axis": (_ROWS, _ROWS),
    "other-axis": (_ROWS, replace(_ROWS, axis=1)),
    "same-first-scale": (_ROWS, replace(_ROWS, scale=[0.0173, 0.0131, 0.0293])),
}


@_pattern(grids=_PAIRS)
def dequantise_then_quantise(g: Builder, grids: tuple[Grid, Grid]) -> Wire:
    """Nothing at all, but only on one grid."""
    return grids[1].quantised(grids[0].input(g, [3, 3, g.batch]))


@_pattern(grids={name: pair for name, pair in _PAIRS.items() if name != "other-dtype"})
def quantise_then_dequantise(g: Builder, grids: tuple[Grid, Grid]) -> Wire:
    """It rounds and saturates, so the pair must stay even between float operators."""
    return g.Abs(grids[1].dequantised(grids[0].quantised(-g.input([3, 3, 2], -3, 3))))


@_pattern(
    grids={
        **_PAIRS,
        "coarser": (UNSIGNED, Grid(0.419, 133)),
        "finer": (Grid(0.419, 133), UNSIGNED),
        "overlapping": (Grid(0.0173, 30), Grid(0.0131, 220)),
        "meeting-at-zero": (Grid(0.0173, 0), Grid(0.0131, 255)),
        "both-negative": (NEGATIVE, Grid(-0.0087, 133)),
    }
)
def two_pairs(g: Builder, grids: tuple[Grid, Grid]) -> Wire:
    """One pair can stand for two equal ones. The data saturates at both ends."""
    return grids[1].rounded(grids[0].rounded(g.input([3, 3, 2], -3, 3)))


@_pattern(second={"same": UNSIGNED, "other-zero": Grid(0.0173, 90), "other-scale": WIDE})
def sibling_pairs(g: Builder, second: Grid) -> list[Wire]:
    """Two pairs that read one value are merged if they are equal."""
    x = g.input([g.batch, 6], -3, 3)
    return [g.Abs(UNSIGNED.rounded(x)), -second.rounded(x)]


@_pattern(
    grid={
        "int8": SIGNED,
        "lowest": Grid(0.0173, -128, "int8"),
        "highest": Grid(0.0173, 127, "int8"),
    },
    read_zero=[None, 9],
)
def signed_pair(g: Builder, grid: Grid, read_zero: int | None) -> Wire:
    """An int8 pair is turned into uint8 for x86's kernels, by moving both zero points."""
    read = grid if read_zero is None else replace(grid, zero=read_zero)
    return g.Abs(read.dequantised(grid.quantised(g.input([g.batch, 8], -3, 3))))


@_pattern(pair=["same", "other"], runs=3)
def fed_scale(g: Builder, pair: str) -> Wire:
    """Grids that are fed may be equal in one run only."""
    scale, zero = g.fed(g.each_run(0.0173, 0.0419, -0.0131)), g.fed(g.each_run(121, 90, 7), "uint8")
    x = g.DequantizeLinear(g.input([2, 6], 0, 255, "uint8"), scale, zero)
    return g.QuantizeLinear(g.Relu(x), scale if pair == "same" else g.fed(0.0173), zero)


@_pattern(
    grid={
        "from-zero": Grid(0.0173, 0),
        "no-zero": Grid(0.0173, None),
        "int8-from-zero": Grid(0.0173, -128, "int8"),
        "int8-centred": Grid(0.0173, 0, "int8"),
        "centred": UNSIGNED,
        "one-below-zero": Grid(0.0173, 1),
        "negative": Grid(-0.0173, 0),
        "int8-negative": Grid(-0.0173, -128, "int8"),
        "per-axis": Grid([0.0173, 0.0419, 0.0087], [0, 133, 0], axis=1),
    },
    op=["Relu", "LeakyRelu", "Abs"],
)
def relu_then_quantise(g: Builder, grid: Grid, op: str) -> Wire:
    """Saturation does a Relu's work only if the grid holds nothing negative."""
    return grid.quantised(g.op(op, g.input([g.batch, 3, 3], -3, 3)))


@_pattern(
    grid={
        "0-to-6": Grid(6 / 255, 0),
        "int8": Grid(6 / 255, -128, "int8"),
        "narrower": Grid(0.0173, 0),
        "wider": Grid(0.0293, 0),
        "two-steps-wider": Grid(6 / 253, 0),
        "shifted": Grid(6 / 255, 20),
        "negative": Grid(-6 / 255, 0),
        "negative-centred": Grid(-0.0619, 133),
        "per-axis": Grid([0.0173, 0.0419, 0.0293], [0, 133, 0], axis=1),
    },
    low=[0.0, None, 0.5, -1.0, 7.0],
    high=[6.0, None, 4.0],
    bounds=["const", "fed"],
    crossed=[("high", "bounds")],
)
def clip_then_quantise(
    g: Builder, grid: Grid, low: float | None, high: float | None, bounds: str
) -> Wire:
    """Saturation does a Clip's work only if the grid lies within its bounds."""
    given = g.const if bounds == "const" else g.fed
    ends = [None if end is None else given(end) for end in (low, high)]
    return grid.quantised(g.Clip(g.input([g.batch, 3, 4], -4, 9), *ends))


_SELECTIONS: dict[str, _Step] = {
    "MaxPool": lambda g, x: g.MaxPool(x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
    "ReduceMax": lambda g, x: g.ReduceMax(x, axes=[2]),
    "ReduceMin": lambda g, x: g.ReduceMin(x, axes=[2]),
    "Relu": lambda g, x: g.Relu(x),
    "Clip": lambda g, x: g.Clip(x, -0.5, 1.0),
}


@_pattern(op=_SELECTIONS, grids=KEPT, crossed=[("op", "grids")])
def around_selection(g: Builder, op: _Step, grids: tuple[Grid, Grid]) -> Wire:
    """It can run on the integers, unless a negative scale reverses their order."""
    return grids[1].quantised(op(g, grids[0].input(g, [g.batch, 2, 3, 3])))


_MOVES: dict[str, _Step] = {
    "Transpose": lambda g, x: g.Transpose(x, perm=[0, 2, 3, 1]),
    "Reshape": lambda g, x: g.Reshape(x, [0, -1, 2]),
    "Unsqueeze": lambda g, x: g.Unsqueeze(x, axes=[1]),
    "Slice": lambda g, x: g.Slice(x, [2], [0], [3], [-1]),
    "Gather": lambda g, x: g.Gather(x, [2, 0], axis=2),
    "Tile": lambda g, x: g.Tile(x, [1, 1, 2, 1]),
    "Resize": lambda g, x: g.Resize(x, None, [1.0, 1.0, 2.0, 1.0]),
    "linear-Resize": lambda g, x: g.Resize(x, None, [1.0, 1.0, 2.0, 1.0], mode="linear"),
    "outer-Resize": lambda g, x: g.Resize(
        x,
        [0.0, 0.0, 1.7, 1.0],
        None,
        [4, 2],
        axes=[2, 3],
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=1.0,
    ),
    "Pad": lambda g, x: g.Pad(x, [0, 0, 1, 0, 0, 0, 0, 1]),
    "valued-Pad": lambda g, x: g.Pad(x, [0, 0, 1, 0, 0, 0, 0, 1], 1.0),
}


@_pattern(
    op=_MOVES,
    grids={name: KEPT[name] for name in ("same", "other-scale", "other-zero")},
    crossed=[("op", "grids")],
)
def around_movement(g: Builder, op: _Step, grids: tuple[Grid, Grid]) -> Wire:
    """The pair is dropped on one grid. What is filled in is a real number, and no integer."""
    return grids[1].quantised(op(g, grids[0].input(g, [g.batch, 2, 3, 3])))


@_pattern(
    side=["before", "after"],
    op={
        "MaxPool": _SELECTIONS["MaxPool"],
        **{name: _MOVES[name] for name in ("Transpose", "Reshape", "Slice", "Pad")},
    },
    grid={"uint8": UNSIGNED, "negative": NEGATIVE, "int8-no-zero": Grid(0.0173, None, "int8")},
    crossed=[("op", "grid"), ("side", "op"), ("side", "grid")],
    unless=lambda side, grid, **_: side == "after" and grid.zero is None,
)
def one_sided(g: Builder, side: str, op: _Step, grid: Grid) -> Wire:
    """A lone Q or DQ is carried across the operator, by adding a pair on its other side."""
    shape = [g.batch, 2, 3, 3]
    if side == "before":
        return op(g, grid.input(g, shape))
    return grid.quantised(op(g, g.input(shape, -3, 3)))


@_pattern(
    crossed=[("side", "axis")],
    side=["before", "after", "between"],
    axis=[0, 1, -1, None],
    perm=[[1, 2, 0], [1, 0, 2]],
)
def per_axis_transpose(g: Builder, side: str, axis: int | None, perm: list[int]) -> Wire:
    """The axis must move with the Transpose. On a cube, any other one fits too."""
    grid = replace(_ROWS, axis=axis)
    if side == "before":
        return g.Transpose(grid.input(g, [3, 3, 3]), perm=perm)
    moved = g.Transpose(g.input([3, 3, 3]), perm=perm)
    if side == "after":
        return grid.quantised(moved)
    return g.Transpose(grid.rounded(moved), perm=[perm.index(at) for at in range(3)])


@_pattern(
    op={
        "Transpose": lambda g, x: g.Transpose(x, perm=[1, 0]),
        "Gather": lambda g, x: g.Gather(x, [2, 0, 1]),
        "Slice": lambda g, x: g.Slice(x, [2], [-4], [0], [-1]),
        "Reshape": lambda g, x: g.Reshape(x, [3, 3, 1]),
    },
    axis=[0, 1],
    crossed=[("op", "axis")],
)
def around_per_axis_movement(g: Builder, op: _Step, axis: int) -> Wire:
    """Equal grids don't cancel if elements change rows between them."""
    grid = replace(_ROWS, axis=axis)
    return grid.quantised(op(g, grid.input(g, [3, 3])))
