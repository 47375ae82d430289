"""Operators that cut a tensor, or add a border to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Expected, exact
from opconform.reference.indexing import (
    along,
    axis_of,
    distinct_axes,
    listed,
    zeros_like,
)
from opconform.reference.recipes.draft import Draft, Tag, words
from opconform.reference.recipes.fills import literal, typical
from opconform.reference.recipes.movement import (
    INT64_MAX,
    INT64_MIN,
    STORABLE,
    WIDTHS,
    Move,
    given,
    ints,
    on_dtypes,
    on_every_payload,
    on_quantised,
    optional_ints,
    tag_for,
    trimmed,
)
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_shape

_MODES = ("constant", "reflect", "edge", "wrap")


@operator("Split", since=2)
def split_along(
    x: Array,
    fed_split: Array | None = None,
    *,
    split: Sequence[int] | None = None,
    axis: int = 0,
    num_outputs: int | None = None,
    opset: int,
    outputs: int,
) -> list[Array]:
    axis = axis_of(axis, x.ndim)
    length = x.shape[axis]
    if fed_split is not None or split is not None:
        require(num_outputs is None, "split and num_outputs exclude each other")
        sizes = listed(split if fed_split is None else np.atleast_1d(fed_split), "split")
    elif num_outputs is not None:
        require(num_outputs > 0, "num_outputs must be positive")
        require_room([num_outputs], 256)
        chunk = -(-length // num_outputs)
        sizes = [chunk] * (num_outputs - 1) + [length - chunk * (num_outputs - 1)]
        if sizes[-1] < 0:
            raise NoReference("the definition doesn't say how to make more than one part smaller")
    else:
        require(opset < 18, "either split or num_outputs is required")
        sizes = [length // outputs] * outputs
    require(
        sizes and min(sizes) >= 0 and sum(sizes) == length, "the parts don't add up to the axis"
    )
    return np.split(x, np.cumsum(sizes[:-1], dtype=np.int64), axis)


def _split(shape: Shape, axis: int | None, parts: list[int] | int) -> Move:
    count, sizes = (parts, None) if isinstance(parts, int) else (len(parts), parts)
    attrs = given(axis=axis, num_outputs=None if sizes else count)
    tag = "empty" if sizes and 0 in sizes else tag_for(shape, axis)
    inputs = trimmed(shape, optional_ints(sizes))
    return Move(words(shape, split=sizes, **attrs), inputs, attrs, tag, gives=[None] * count)


@recipe("Split")
def split_cases(_: str) -> Iterator[Draft]:
    main = _split((3, 8, 5), 1, [4, 1, 3])
    yield from on_every_payload(main)
    ways: tuple[list[int] | int, ...] = (1, 2, 3, 4, [8], [3, 5], [2, 0, 6])
    shapes = (((8, 3, 2), None), ((3, 8, 2), 1), ((2, 3, 8), -1), ((8, 2), -2))
    moves = [_split(shape, axis, parts) for shape, axis in shapes for parts in ways]
    moves += [
        main.with_const(False),
        _split((7,), 0, 4),
        _split((2, 10), 1, 4),
        _split((2, 9), 1, 9),
        _split((2, 70), 1, 35),
        _split((0, 4), 1, 2),
        _split((2, 3, 1, 2, 5, 2), 4, [2, 3]),
        _split((1, 64, 768), -1, 3),
        Move("equal,opset=13", [(2, 6)], {"axis": 1}, "defaults", gives=[None] * 3, opset=13),
        _split((6,), 0, [2, 3]).variant("wrong-sum", "invalid"),
    ]
    yield from on_dtypes(moves)
    rows = (
        _split((3, sum(sizes)), 1, sizes) for sizes in ([7, 9], [16, 17], [33, 1, 64], [1031, 259])
    )
    yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)


def _window(start: int, end: int, step: int, size: int) -> slice:
    """Unlike NumPy, ONNX moves a start that lies before the axis onto its first element."""
    require(step != 0, "a step is 0")
    if step < 0:
        start = max(start, -size)
    return slice(start, end, step)


@operator("Slice", since=1)
def slice_of(
    data: Array,
    fed_starts: Array | None = None,
    fed_ends: Array | None = None,
    fed_axes: Array | None = None,
    steps: Array | None = None,
    *,
    starts: Sequence[int] | None = None,
    ends: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
) -> Array:
    firsts = listed(fed_starts if starts is None else starts, "starts")
    limits = listed(fed_ends if ends is None else ends, "ends")
    named = fed_axes if axes is None else axes
    chosen = range(len(firsts)) if named is None else listed(named, "axes")
    strides = [1] * len(firsts) if steps is None else listed(steps, "steps")
    require(
        len(firsts) == len(limits) == len(chosen) == len(strides),
        "starts, ends, axes and steps must have the same length",
    )
    windows = [slice(None)] * data.ndim
    for axis, start, end, step in zip(
        distinct_axes(chosen, data.ndim), firsts, limits, strides, strict=True
    ):
        windows[axis] = _window(start, end, step, data.shape[axis])
    return np.array(data[tuple(windows)], data.dtype)


def _slice(
    shape: Shape,
    starts: list[int],
    ends: list[int],
    axes: list[int] | None = None,
    steps: list[int] | None = None,
    index: str = "int64",
) -> Move:
    name = words(shape, starts=starts, ends=ends, axes=axes, steps=steps)
    name = name.replace(str(INT64_MIN), "min").replace(str(INT64_MAX), "max")
    steering = [optional_ints(each, index) for each in (starts, ends, axes, steps)]
    otherwise: Tag = "negative-index" if min(starts + ends) < 0 else "attributes"
    tag = tag_for(shape, min(axes) if axes else None, otherwise=otherwise)
    move = Move(name, trimmed(shape, *steering), tag=tag)
    return move if index == "int64" else move.variant(index, move.tag)


_WINDOWS = (
    (2, 7, 1),
    (-7, -2, 1),
    (1, 9, 3),
    (1, 8, 3),
    (3, 100, 2),
    (-100, 4, 1),
    (2, INT64_MAX, 1),
    (INT64_MIN, INT64_MAX, 2),
    (1, 2**32 + 3, 1),
    (2, 9, 100),
    (4, 4, 1),
    (6, 2, 1),
    (9, 12, 1),
    (7, 2, -1),
    (8, 0, -3),
    (-1, INT64_MIN, -1),
    (INT64_MAX, INT64_MIN, -2),
    (100, -100, -4),
    (-2, -10, -1),
    (5, -1, -1),
    (2, 6, -1),
    (-100, -100, -1),
    (5, INT64_MAX, -1),
)


@recipe("Slice")
def slice_cases(_: str) -> Iterator[Draft]:
    main = _slice((4, 9, 7), [1, 1], [8, 6], [1, 2], [2, 1])
    backwards = _slice((4, 9, 7), [-1, 5], [-100, 0], [0, -1], [-1, -2])
    yield from on_every_payload(main)
    yield from on_quantised(main, backwards)
    moves = [
        _slice(shape, [start], [end], [axis], [step])
        for shape, axis in (((9, 3), 0), ((2, 9), -1))
        for start, end, step in _WINDOWS
    ]
    moves += [
        main.with_const(False),
        backwards,
        backwards.with_const(False),
        _slice((4, 5, 6), [1, 0, 2], [3, 4, 5]),
        _slice((4, 5, 6), [1, 4, 0], [4, 0, 6], None, [2, -1, 3]),
        _slice((4, 5, 6), [2, 1], [5, 3], [2, 0]),
        _slice((4, 5, 6), [1, -1], [2**31 - 1, -(2**31)], [-2, 2], [1, -1], "int32"),
        _slice((4, 5, 6), [0], [5], [1]),
        _slice((0, 5), [1], [3], [1]),
        _slice((3, 3, 2, 4, 3, 5), [1, 3, 0], [3, 0, 5], [0, 3, 5], [1, -2, 2]),
        _slice((1, 3, 128, 128), [1, 0], [INT64_MAX] * 2, [2, 3], [2, 2]),
        _slice((5,), [0], [5], [0], [0]).variant("zero-step", "invalid"),
    ]
    yield from on_dtypes(moves)
    rows = [_slice((3, 140), [3], [3 + length], [1]) for length in (7, 17, 64, 129)]
    rows += [_slice((2, 1040), [3], [1034], [1], [step]) for step in (1, 3)]
    rows += [_slice((3, 67), [0], [67], [1], [2]), _slice((3, 67), [66], [-68], [1], [-1])]
    yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)


def _sources(wanted: Array, first: int, end: int, mode: str) -> Array:
    """For each wanted position, the one in [first, end) whose element stands there."""
    size = end - first
    if size <= 0:
        raise NoReference(f"mode {mode!r} has nothing to copy from an empty axis")
    if mode == "edge" or size == 1:
        return np.asarray(np.clip(wanted, first, end - 1))
    if mode == "wrap":
        return np.asarray((wanted - first) % size + first)
    return np.asarray(end - 1 - np.abs((wanted - first) % (2 * size - 2) - (size - 1)))


def _padded(data: Array, borders: dict[int, tuple[int, int]], mode: str, value: Array) -> Expected:
    sizes = [size + sum(borders.get(axis, ())) for axis, size in enumerate(data.shape)]
    require(min(sizes, default=0) >= 0, "the pads remove more than there is")
    require_room(map(max, sizes, data.shape))
    undefined = np.array(False)
    for axis, (before, after) in borders.items():
        size = data.shape[axis]
        wanted = np.arange(-before, size + after)
        inside = (wanted >= 0) & (wanted < size)
        if inside.all():
            data = data.take(wanted, axis)
        elif mode == "constant":
            extra = np.broadcast_to(value, (*data.shape[:axis], 1, *data.shape[axis + 1 :]))
            data = np.concatenate([data, extra], axis).take(np.where(inside, wanted, size), axis)
        else:
            # The definition doesn't say whether removing or adding comes first.
            sources = _sources(wanted, max(-before, 0), size + min(after, 0), mode)
            ambiguous = sources != _sources(wanted, 0, size, mode)
            undefined = undefined | along(ambiguous, axis, data.ndim)
            data = data.take(sources, axis)
    return exact(data, undefined=undefined)


@operator("Pad", since=2)
def pad(
    data: Array,
    fed_pads: Array | None = None,
    constant_value: Array | None = None,
    axes: Array | None = None,
    *,
    pads: Sequence[int] | None = None,
    value: float | None = None,
    mode: str = "constant",
    opset: int,
) -> Expected:
    require(mode in _MODES[: 4 if opset >= 19 else 3], f"opset {opset} has no mode {mode!r}")
    amounts = listed(fed_pads if pads is None else pads, "pads")
    chosen = distinct_axes(range(data.ndim) if axes is None else listed(axes, "axes"), data.ndim)
    require(len(amounts) == 2 * len(chosen), "pads needs two entries for each axis")
    if constant_value is None:
        constant_value = zeros_like(data) if value is None else np.array(value, data.dtype)
    borders = {axis: (amounts[at], amounts[at + len(chosen)]) for at, axis in enumerate(chosen)}
    require(constant_value.ndim == 0, "constant_value must be a scalar")
    return _padded(data, borders, mode, constant_value)


def _pad(
    shape: Shape,
    pads: list[int],
    mode: str | None = None,
    value: bool = False,
    axes: list[int] | None = None,
    index: str = "int64",
) -> Move:
    name = words(shape, *["value"] * value, pads=pads, mode=mode, axes=axes)
    inputs = trimmed(shape, ints(pads), () if value else None, optional_ints(axes, index))
    opset = 19 if mode == "wrap" else None
    return Move(name, inputs, given(mode=mode), tag_for(shape, *axes or ()), opset=opset)


_LONG_ROWS = ((17, 7, 9), (67, 33, 16))
_BORDERS: tuple[tuple[Shape, list[int]], ...] = (
    ((5,), [2, 3]),
    ((4, 5), [0, 0, 0, 0]),
    ((4, 5), [3, 4, 3, 4]),
    ((4, 5), [1, 0, 0, 2]),
    ((3, 4, 5), [2, 0, 0, 1, 0, 0]),
    ((2, 3, 4, 5), [0, 0, 1, 2, 0, 0, 3, 1]),
    ((2, 3, 4, 5), [0, 2, 1, 0, 0, 1, 2, 0]),
    ((2, 3, 4, 3), [1, 1, 2, 0, 0, 2, 1, 2]),
    ((2, 3, 2, 2, 3, 2), [0, 1, 0, 1, 2, 0, 1, 0, 0, 1, 0, 1]),
    ((5, 6), [-1, -2, -1, 0]),
    ((5, 6), [-1, 2, -2, 1]),
    ((0, 4), [0, 1, 0, 2]),
    ((1, 8, 56, 56), [0, 0, 3, 3, 0, 0, 3, 3]),
)


@recipe("Pad")
def pad_cases(_: str) -> Iterator[Draft]:
    main = _pad((3, 4, 5), [0, 1, 2, 1, 2, 1], value=True)
    zeros = _pad((2, 3, 6, 7), [0, 0, 1, 2, 0, 0, 2, 1])
    yield from on_every_payload(main, STORABLE)
    yield from on_dtypes([zeros], (*WIDTHS, "int8", "bool", "string"))
    yield from on_quantised(main, zeros, _pad((2, 3, 6, 7), [0, 0, 1, 2, 0, 0, 2, 1], "reflect"))
    for mode in _MODES:
        value = mode == "constant"
        moves = [_pad(shape, pads, mode, value) for shape, pads in _BORDERS]
        moves += [
            _pad((3, 4, 5), [1, 2], mode, False, [-1]),
            _pad((3, 4, 5), [3, 1, 0, 2], mode, value, [2, 0]),
            _pad((4, 5), [1, 2, 2, 1], mode, value).with_const(False),
        ]
        moves.append(_pad((2, 259), [0, 131, 1, 67], mode, value))
        if mode != "wrap":
            moves.append(_pad((3, 7), [0, -2, 0, 3], mode, value))
        if mode != "reflect":
            moves += [_pad((2, 3), [5, 7, 3, 4], mode, value), _pad((1, 1), [1, 2, 2, 0], mode)]
        if not value:
            moves.append(_pad((4, 5), [1, 1, 1, 1], mode, True))
        yield from on_dtypes(moves)
        rows = (_pad((3, n), [0, left, 0, right], mode, value) for n, left, right in _LONG_ROWS)
        yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)
    yield from on_dtypes([_pad((0, 3), [1, 0, 1, 1], value=True), _pad((4, 3), [-2, 0, -2, 0])])
    narrow_axes = _pad((3, 4), [1, 2], axes=[1], index="int32").variant("int32", "attributes")
    yield narrow_axes.draft("float32")
    constants: tuple[tuple[str, Tag, float], ...] = (
        ("float32", "inf", -np.inf),
        ("float32", "nan", np.nan),
        ("float32", "negative-zero", -0.0),
        ("float32", "const", 1.5),
        ("float64", "const", 0.1),
        ("int64", "integer-limits", 2**53 + 1),
    )
    for dtype, tag, constant in constants:
        inputs = [typical(dtype, (3, 4)), ints([1, 2, 0, 1]), literal(dtype, constant).as_const()]
        yield Draft(dtype, words("const", value=constant), inputs, tags=[tag])


@operator("CenterCropPad", since=18)
def center_crop_pad(data: Array, shape: Array, *, axes: Sequence[int] | None = None) -> Expected:
    chosen = distinct_axes(range(data.ndim) if axes is None else axes, data.ndim)
    require_shape(shape, [len(chosen)], "shape")
    borders = {}
    for axis, size in zip(chosen, shape.tolist(), strict=True):
        growth = size - data.shape[axis]
        before = growth // 2 if growth >= 0 else -(-growth // 2)
        borders[axis] = before, growth - before
    padded = _padded(data, borders, "constant", zeros_like(data))
    if data.dtype != object:
        return padded
    # The definition doesn't say which string is zero.
    added = _padded(np.zeros(data.shape, bool), borders, "constant", np.array(True))
    return exact(padded.want, undefined=added.want)


@recipe("CenterCropPad")
def center_crop_pad_cases(_: str) -> Iterator[Draft]:
    def move(shape: Shape, to: list[int], axes: list[int] | None, index: str = "int64") -> Move:
        tag = tag_for(shape, min(axes) if axes else None)
        return Move(words(shape, to=to, axes=axes), [shape, ints(to, index)], given(axes=axes), tag)

    main = move((8, 5, 3), [5, 8, 3], None)
    yield from on_every_payload(main)
    moves = [
        move((6, 7), [rows, columns], None) for rows in (3, 4, 6, 9) for columns in (1, 4, 9, 10)
    ]
    moves += [
        main.with_const(False),
        move((4, 5, 6), [3], [-1]),
        move((4, 5, 6), [9, 1], [2, 0]),
        move((4, 5), [3, 6], None, "int32").variant("int32", "attributes"),
        move((4, 5, 6), [2, 7], [-2, -3]),
        move((2, 3, 1, 4, 3, 2), [2, 1], [2, 3]),
        move((3, 128, 96), [112, 112], [1, 2]),
    ]
    yield from on_dtypes(moves)
