"""Reductions that are merged, dropped, moved past arithmetic, or run as pools."""

from collections.abc import Callable

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner

_FLOAT32 = ("float32",)
_OPS = ["Sum", "Mean", "Max", "Prod", "L1", "L2", "SumSquare", "LogSumExp"]


@pattern(
    ops={
        **{op: (op, op) for op in _OPS},
        "Max-Min": ("Max", "Min"),
        "Sum-Mean": ("Sum", "Mean"),
        "Sum-L1": ("Sum", "L1"),
    },
    axes=[[0, 1], [1, 1], [-1, -1], [2, 0]],
    keepdims=[[0, 0], [1, 1], [1, 0], [0, 1]],
    crossed=[("axes", "keepdims")],
)
def consecutive(g: Builder, ops: tuple[str, str], axes: list[int], keepdims: list[int]) -> Wire:
    """Dropping an axis renumbers the later ones. Two ReduceSumSquares aren't one."""
    x = g.input([3, 3, 3])
    for op, axis, keeps in zip(ops, axes, keepdims, strict=True):
        x = g.op(f"Reduce{op}", x, axes=[axis], keepdims=keeps)
    return x


@pattern(op=[*_OPS, "LogSum"], keepdims=[1, 0], dtypes=_FLOAT32)
def of_one_element(g: Builder, op: str, keepdims: int) -> Wire:
    """Some reductions change even a single element."""
    x = g.input([3, 1, 3], 0.5 if op == "LogSum" else -2)
    return inner(g.op(f"Reduce{op}", x, axes=[1], keepdims=keepdims))


@pattern(
    op=["Mean", "Max", "Sum"],
    axes=[[2, 3], [-1, -2], [1, 2], [3], [1, 3]],
    keepdims=[1, 0],
    crossed=[("op", "keepdims")],
    dtypes=_FLOAT32,
)
def as_pool(g: Builder, op: str, axes: list[int], keepdims: int) -> Wire:
    x = g.input([g.batch, 3, 3, 3], -2, 0.25)
    return inner(g.op(f"Reduce{op}", x, axes=axes, keepdims=keepdims))


_BEFORE: dict[str, Callable[[Builder, Wire], Wire]] = {
    "scale": lambda g, x: x * 1.5,
    "negative-scale": lambda g, x: x * -1.5,
    "scales": lambda g, x: x * g.const([0.5, -1, 2]),
    "shift": lambda g, x: x + 1.5,
    "Abs": lambda g, x: g.Abs(x),
    "Pad": lambda g, x: g.Pad(x - 3, [0, 1, 0, 0]),
    "Expand": lambda g, x: g.Expand(g.Unsqueeze(x, [1]), [1, 2, 1]),
}


@pattern(before=_BEFORE, op=["Sum", "Mean", "Max"], crossed=[("before", "op")], dtypes=_FLOAT32)
def moved_up(g: Builder, before: Callable[[Builder, Wire], Wire], op: str) -> Wire:
    """Reducing first is less work, but commutes with few of these."""
    return g.op(f"Reduce{op}", before(g, g.input([3, 3])), axes=[1])
