"""Slices, Splits, Concats and Gathers that are merged, dropped or turned into one another."""

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._inner import inner

Span = tuple[int, int, int]  # start, end and step
_FLOAT32 = ("float32",)
_END = 2**63 - 1


def _sliced(x: Wire, span: Span, axis: int | None) -> Wire:
    start, end, step = span
    return x.builder.Slice(x, [start], [end], None if axis is None else [axis], [step])


_NEARLY_ALL = {
    "all": (0, _END, 1),
    "to-length": (0, 4, 1),
    "from-minus-length": (-4, _END, 1),
    "but-last": (0, -1, 1),
    "but-first": (1, _END, 1),
    "last": (-1, _END, 1),
    "strided": (0, _END, 2),
    "reversed": (-1, -_END, -1),
    "backwards-from-0": (0, -_END, -1),
    "to-other-length": (0, 3, 1),
}


@pattern(
    span=_NEARLY_ALL,
    axes=["given", "omitted"],
    crossed=[("span", "axes")],
    unless=lambda span, axes: axes == "omitted" and span[2] == 1,
)
def idle(g: Builder, span: Span, axes: str) -> Wire:
    """A reversal keeps the shape, and a step counts even without `axes`."""
    x = inner(g.input([4, 3]))
    return inner(_sliced(x, span, 0 if axes == "given" else None))


_SPANS = {
    "middle": (1, 6, 1),
    "from-end": (-4, -1, 1),
    "strided": (1, _END, 2),
    "backwards": (-2, 0, -1),
}


@pattern(
    first=_SPANS,
    second=_SPANS,
    axis=[1, -1, 0],
    crossed=[("first", "second")],
    dtypes=_FLOAT32,
)
def consecutive(g: Builder, first: Span, second: Span, axis: int) -> Wire:
    """The second is clamped to what the first leaves, and -1 is the same axis as 1."""
    return _sliced(_sliced(g.input([5, 8]), first, 1), second, axis)


@pattern(
    order=[[0, 1, 2], [0, 2, 1], [2, 1, 0], [0, 1], [1, 2], [0, 1, 1], [0, 1, 2, 0]],
    axis=[1, -1, 0],
    sizes=[[1, 1, 1], [1, 3, 2]],
    dtypes=_FLOAT32,
)
def split_then_concat(g: Builder, order: list[int], axis: int, sizes: list[int]) -> Wire:
    parts = g.several("Split", 3, g.input([g.batch, sum(sizes)]), sizes, axis=1)
    return inner(g.Concat(*(parts[n] for n in order), axis=axis))


@pattern(
    sizes=[[1, 3], [3, 1], [2, 2], [1, 1, 2]],
    axis=[0, -2, 1],
    dtypes=_FLOAT32,
)
def concat_then_split(g: Builder, sizes: list[int], axis: int) -> list[Wire]:
    whole = g.Concat(g.input([1, 4]), g.input([3, 4]), axis=0)
    return g.several("Split", len(sizes), whole, sizes, axis=axis)


_PARTS = {
    "halves": [(0, 2, 1), (2, 4, 1)],
    "uneven": [(0, 1, 1), (1, _END, 1)],
    "exchanged": [(2, 4, 1), (0, 2, 1)],
    "overlapping": [(0, 3, 1), (2, 4, 1)],
    "gap": [(0, 1, 1), (2, 4, 1)],
    "short": [(0, 2, 1), (2, -1, 1)],
    "twice": [(0, 2, 1), (0, 2, 1)],
    "interleaved": [(0, 4, 2), (1, 4, 2)],
    "strided": [(0, 2, 2), (2, 4, 2)],
    "one-reversed": [(0, 2, 1), (3, 1, -1)],
}


@pattern(parts=_PARTS, axes=[[1, 1], [1, -1], [1, 0]], dtypes=_FLOAT32)
def slices_as_split(g: Builder, parts: list[Span], axes: list[int]) -> list[Wire]:
    x = inner(g.input([4, 4]))
    return [_sliced(x, span, axis) for span, axis in zip(parts, axes, strict=True)]


@pattern(parts=_PARTS, axis=[1, 0], dtypes=_FLOAT32)
def slices_then_concat(g: Builder, parts: list[Span], axis: int) -> Wire:
    x = g.input([4, 4])
    return g.Concat(*(_sliced(x, span, 1) for span in parts), axis=axis)


@pattern(
    span={
        "second": (2, 4, 1),
        "across": (1, 3, 1),
        "inside": (2, 3, 1),
        "from-end": (-2, _END, 1),
        "strided": (2, 4, 2),
        "reversed": (3, 1, -1),
    },
    axis=[0, 1],
    dtypes=_FLOAT32,
)
def concat_then_slice(g: Builder, span: Span, axis: int) -> Wire:
    return _sliced(g.Concat(g.input([2, 4]), g.input([2, 4]), axis=0), span, axis)


@pattern(
    corners={
        "rows-first": [[0, 0], [0, 1], [1, 0], [1, 1]],
        "columns-first": [[0, 0], [1, 0], [0, 1], [1, 1]],
        "repeated": [[0, 0], [0, 1], [1, 0], [0, 1]],
    },
    channels=[2, 1],
    end=[_END, 2],
    axis=[1, 0],
    axes=[[2, 3], [3, 2]],
    crossed=[("corners", "channels")],
    dtypes=_FLOAT32,
)
def as_space_to_depth(
    g: Builder, corners: list[list[int]], channels: int, end: int, axis: int, axes: list[int]
) -> Wire:
    """The first layer of YOLO, which is a SpaceToDepth for one order of the corners."""
    x = g.input([1, channels, 4, 4])
    return g.Concat(*(g.Slice(x, at, [end, end], axes, [2, 2]) for at in corners), axis=axis)


@pattern(
    axis=[1, -1, 0],
    place=[1, 0, 2],
    dtypes=_FLOAT32,
)
def nested_concat(g: Builder, axis: int, place: int) -> Wire:
    """The inner operands can take the inner Concat's place only if the axes agree."""
    nested = g.Concat(g.input([2, 1]), g.input([2, 1]), axis=1)
    operands = [g.input([2, 2]), g.weight([2, 2])]
    operands.insert(place, nested)
    return g.Concat(*operands, axis=axis)


@pattern(lengths=[[2], [2, 0], [0, 2], [0, 2, 0, 1], [0, 0]], dtypes=_FLOAT32)
def idle_concat(g: Builder, lengths: list[int]) -> Wire:
    return inner(g.Concat(*(g.input([2, length]) for length in lengths), axis=1))


@pattern(
    indices={
        "all": [0, 1, 2, 3],
        "permuted": [0, 2, 1, 3],
        "repeated": [0, 1, 1, 3],
        "reversed": [3, 2, 1, 0],
        "run": [1, 2],
        "strided": [0, 2],
        "run-to-end": [-2, -1],
        "run-through-0": [-1, 0, 1],
        "matrix": [[0, 1], [2, 3]],
        "row": [[0, 1, 2, 3]],
        "scalar": 1,
        "last": -1,
    },
    dtypes=_FLOAT32,
)
def gather_as_slice(g: Builder, indices: object) -> Wire:
    return inner(g.Gather(g.input([g.batch, 4]), g.const(indices, "int64"), axis=1))


@pattern(
    span={
        "run": (1, 3, 1),
        "strided": (0, 4, 2),
        "run-to-end": (-2, 0, 1),
        "run-through-0": (-1, 2, 1),
        "down": (3, 0, -1),
        "down-to-0": (3, -1, -1),
    },
    fed=[True, False],
    dtypes=_FLOAT32,
)
def gather_of_range(g: Builder, span: Span, fed: bool) -> Wire:
    """A negative limit is just a number to Range, but Slice counts it from the end."""
    start, limit, step = span
    last = (g.fed if fed else g.const)(limit, "int64")
    return g.Gather(g.input([2, 4]), g.Range(g.const(start, "int64"), last, step), axis=1)


@pattern(
    indices={
        "scalars": [0, 1, 2],
        "vectors": [[0], [1], [2]],
        "mixed": [0, [1], 2],
        "shuffled": [2, 0, 1],
        "negative": [0, -1, -2],
        "repeated": [0, 2, -1],
        "some": [0, 2],
        "uneven": [[0, 1], [2]],
        "matrices": [[[0]], [[1]], [[2]]],
    },
    last_axis=[1, -1, 0],
    dtypes=_FLOAT32,
)
def gathers_as_split(g: Builder, indices: list[object], last_axis: int) -> list[Wire]:
    x, axes = inner(g.input([3, 3])), [1] * (len(indices) - 1) + [last_axis]
    return [
        g.Gather(x, g.const(index, "int64"), axis=axis)
        for index, axis in zip(indices, axes, strict=True)
    ]
