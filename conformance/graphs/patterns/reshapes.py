"""Changes of shape that are merged, dropped, moved, or recognised as another operator."""

from collections.abc import Callable

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner
from opconform.model.dtypes import Shape

Step = Callable[[Builder, Wire], Wire]
_FLOAT32 = ("float32",)

_FIRST: dict[str, Step] = {
    "Reshape": lambda g, x: g.Reshape(x, [3, -1, 1, 2]),
    "Flatten": lambda g, x: g.Flatten(x, axis=3),
    "Squeeze": lambda g, x: g.Squeeze(x, [1]),
    "Unsqueeze": lambda g, x: g.Unsqueeze(x, [0]),
}
_SECOND: dict[str, Step] = {
    "Reshape": lambda g, x: g.Reshape(x, [-1, 6]),
    "zero": lambda g, x: g.Reshape(x, [0, -1]),
    "second-zero": lambda g, x: g.Reshape(x, [-1, 0]),
    "Flatten": lambda g, x: g.Flatten(x),
    "Squeeze": lambda g, x: g.Squeeze(x),
    "Unsqueeze": lambda g, x: g.Unsqueeze(x, [-1, 1]),
}


@pattern(first=_FIRST, second=_SECOND, crossed=[("first", "second")])
def chain(g: Builder, first: Step, second: Step) -> Wire:
    """A 0 or an axis in the second node refers to the first one's result, not to its input."""
    return inner(second(g, first(g, g.input([g.batch, 1, 3, 4]))))


@pattern(
    last={"literal": ([0, 5], 1), "copied": ([0, 0], 0), "inferred": ([-1, 2], 0)},
    first={"literal": ([3, 0, 2], 1), "copied": ([6, 0], 0)},
    crossed=[("first", "last")],
    dtypes=_FLOAT32,
)
def empty_chain(g: Builder, first: tuple[list[int], int], last: tuple[list[int], int]) -> Wire:
    """With `allowzero`, a 0 is a length. A merged Reshape has to keep that meaning."""
    x = g.input([2, 0, 3])
    for shape, allowzero in (first, last):
        x = g.Reshape(x, shape, allowzero=allowzero)
    return inner(x)


@pattern(to=[[2, 3, 3], [0, 0, 0], [0, -1, 3], [3, 3, 2], [3, 0, -1], [1, 2, 3, 3], [2, 3, 3, 1]])
def to_own_shape(g: Builder, to: list[int]) -> Wire:
    return inner(g.Reshape(inner(g.input([2, 3, 3])), to))


@pattern(
    added=[[1], [-1], [0, 2]],
    dropped=["added", "own", "all"],
    crossed=[("added", "dropped")],
    dtypes=_FLOAT32,
)
def unsqueeze_then_squeeze(g: Builder, added: list[int], dropped: str) -> Wire:
    """The input has an axis of length 1 of its own."""
    x = g.Unsqueeze(g.input([3, 2, 1, 2]), added)
    own = -3 if added == [-1] else -2
    return inner(g.Squeeze(x, {"added": added, "own": [own], "all": None}[dropped]))


@pattern(
    dropped=[[1], [-1], None],
    added=[[1], [-1], [3, 0]],
    crossed=[("dropped", "added")],
    dtypes=_FLOAT32,
)
def squeeze_then_unsqueeze(g: Builder, dropped: list[int] | None, added: list[int]) -> Wire:
    return inner(g.Unsqueeze(g.Squeeze(g.input([3, 1, 3, 1]), dropped), added))


@pattern(
    picks=[[0, 1], [1, 0], [0, 2], [0, 0], [-3, -2], [-1, 1]],
    source=["same", "other", "transposed", "tail"],
    runs=3,
    dtypes=_FLOAT32,
)
def to_gathered_shape(g: Builder, picks: list[int], source: str) -> Wire:
    """A length may become a 0 only if it is the same tensor's, at the same place.

    All lengths are symbolic, so that the Shape can't be folded.
    """
    lengths = g.each_run([2, 2, 2], [4, 2, 6], [2, 6, 4])
    x = measured = g.input(lengths)
    if source == "other":
        measured = g.input([lengths[0], lengths[2], lengths[1]])
    elif source == "transposed":
        measured = g.Transpose(x, perm=[0, 2, 1])
    shape = g.Shape(measured, start=1 if source == "tail" else None)
    parts = [g.Unsqueeze(g.Gather(shape, g.const(n, "int64")), [0]) for n in picks]
    return g.Reshape(x, g.Concat(*parts, [-1], axis=0))


_LENGTHS: dict[str, Step] = {
    "product": lambda g, s: g.Concat(g.Gather(s, [0]), g.Gather(s, [1]) * 4, axis=0),
    "halved": lambda g, s: g.Concat(g.Gather(s, [0]) * 2, g.Gather(s, [1]) / 2, [4], axis=0),
    "with-inferred": lambda g, s: g.Concat(g.Gather(s, [1]) / 2, [-1], axis=0),
    "sliced": lambda g, s: g.Concat(g.Slice(s, [0], [2]), [2, 2], axis=0),
    "sliced-late": lambda g, s: g.Concat(g.Slice(s, [1], [3]), [-1], axis=0),
    "reversed": lambda g, s: g.Slice(s, [-1], [-4], [0], [-1]),
    "reduced": lambda g, s: g.Concat(g.ReduceProd(g.Slice(s, [0], [2])), [4], axis=0),
}


@pattern(lengths=_LENGTHS, runs=3, dtypes=_FLOAT32)
def to_computed_shape(g: Builder, lengths: Step) -> Wire:
    """One computed length may become a -1, but not two, and not beside another."""
    x = g.input(g.each_run([2, 2, 4], [3, 4, 4], [1, 6, 4]))
    return g.Reshape(x, lengths(g, g.Shape(x)))


_BETWEEN: dict[str, Step] = {
    "Relu": lambda g, x: g.Relu(x),
    "scalar": lambda g, x: x * 1.5,
    "row": lambda g, x: x + g.weight(x.shape[-1:]),
    "column": lambda g, x: x - g.weight([x.shape[0], 1]),
    "full": lambda g, x: g.input(x.shape) - x,
    "reshaped": lambda g, x: x - g.Reshape(g.input([3, 3, 2]), x.shape),
    "PRelu": lambda g, x: g.PRelu(x, g.weight(x.shape[-1:])),
    "Softmax": lambda g, x: g.Softmax(x),
    "CumSum": lambda g, x: g.CumSum(x, g.const(0, "int64")),
}


@pattern(op=_BETWEEN, middle=[(6, 3), (3, 6)], dtypes=_FLOAT32)
def there_and_back(g: Builder, op: Step, middle: Shape) -> Wire:
    """The Reshapes cancel only around a node that doesn't look at axes."""
    return g.Reshape(op(g, g.Reshape(g.input([2, 3, 3]), middle)), [2, 3, 3])


_TO_SPACE = {
    "DCR": [0, 3, 4, 1, 5, 2],
    "CRD": [0, 1, 4, 2, 5, 3],
    "DCR-blocks-swapped": [0, 3, 4, 2, 5, 1],
    "CRD-blocks-swapped": [0, 1, 4, 3, 5, 2],
    "blocks-outside": [0, 3, 1, 4, 2, 5],
    "image-transposed": [0, 3, 5, 1, 4, 2],
}


@pattern(
    perm=_TO_SPACE,
    split=[(2, 2, 2), (1, 4, 2)],
    to=[(2, 4, 4), (2, 2, 8), (8, 2, 2)],
    dtypes=_FLOAT32,
)
def depth_to_space(g: Builder, perm: list[int], split: Shape, to: Shape) -> Wire:
    x = g.Reshape(g.input([g.batch, 8, 2, 2]), [-1, *split, 2, 2])
    return g.Reshape(g.Transpose(x, perm=perm), [-1, *to])


_TO_DEPTH = {
    "blocks-first": [0, 3, 5, 1, 2, 4],
    "channels-first": [0, 1, 3, 5, 2, 4],
    "blocks-swapped": [0, 5, 3, 1, 2, 4],
    "tiles": [0, 2, 4, 1, 3, 5],
}


@pattern(perm=_TO_DEPTH, dtypes=_FLOAT32)
def space_to_depth(g: Builder, perm: list[int]) -> Wire:
    x = g.Reshape(g.input([1, 2, 4, 4]), [1, 2, 2, 2, 2, 2])
    return g.Reshape(g.Transpose(x, perm=perm), [1, 8, 2, 2])


@pattern(
    split=[(2, 3, 2, 2), (3, 2, 2, 2), (2, 3, 4), (2, 2, 3, 2), (2, 6, 2)],
    swapped=[1, 0, 2],
    to=[(6, 2, 2), (6, 4, 1), (4, 3, 2)],
    dtypes=_FLOAT32,
)
def channel_shuffle(g: Builder, split: Shape, swapped: int, to: Shape) -> Wire:
    """Axis `swapped` changes places with the next."""
    x = g.Reshape(g.input([g.batch, 6, 2, 2]), [-1, *split])
    perm = list(range(x.rank))
    perm[swapped], perm[swapped + 1] = swapped + 1, swapped
    return g.Reshape(g.Transpose(x, perm=perm), [-1, *to])


@pattern(to=[[3, 1], [1], [1, 1], [3], [3, 3], [1, 3, 1], [1, 1, 1], [2, 1, 1], [0]])
def idle_expand(g: Builder, to: list[int]) -> Wire:
    """Shapes are aligned at their ends, and a longer one raises the rank."""
    return inner(g.Expand(inner(g.input([3, 1])), to))


@pattern(
    op=["Expand", "Tile"],
    other=[(3, 3), (3, 1), (3,), ()],
    dtypes=_FLOAT32,
)
def repeat_then_broadcast(g: Builder, op: str, other: Shape) -> Wire:
    """The repeat can go only if the other operand brings the same lengths."""
    return g.op(op, g.input([3, 1]), [1, 3]) - g.input(other)


@pattern(
    first=[[1, 2], [1, 1], [2, 1]],
    second=[[1, 3], [1, 1], [2, 1]],
    dtypes=_FLOAT32,
)
def tiles(g: Builder, first: list[int], second: list[int]) -> Wire:
    """Repeats multiply, and are a broadcast only along an axis of length 1."""
    return inner(g.Tile(g.Tile(g.input([1, 2]), first), second))
