"""Operators that keep the elements in order, or read only a tensor's shape."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.indexing import (
    axis_of,
    distinct_axes,
    listed,
)
from opconform.reference.recipes.coverage import FLOAT8S, FLOATS, SHAPES
from opconform.reference.recipes.draft import Draft, words
from opconform.reference.recipes.fills import literal
from opconform.reference.recipes.movement import (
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
from opconform.reference.shapes import only_element


@operator("Identity", since=1)
def identity(x: Array) -> Array:
    return x


@recipe("Identity")
def identity_cases(_: str) -> Iterator[Draft]:
    yield from on_every_payload(Move("3x23", [(3, 23)]), STORABLE)
    yield from on_dtypes((Move(words(shape), [shape], tag=tag) for tag, shape in SHAPES), WIDTHS)


@operator("Dropout", since=7)
def dropout(
    data: Array,
    fed_ratio: Array | None = None,
    training_mode: Array | None = None,
    *,
    ratio: float = 0.5,
    seed: int = 0,
    opset: int,
) -> tuple[Array, Array | None]:
    training = training_mode is not None and only_element(training_mode, "training_mode").item()
    if training and (fed_ratio is None or float(only_element(fed_ratio, "ratio").item()) != 0):
        raise NoReference("Dropout draws at random in training mode")
    # Before opset 12 the definition doesn't say what the mask holds in inference.
    return data, np.ones(data.shape, bool) if opset >= 12 else None


@recipe("Dropout")
def dropout_cases(_: str) -> Iterator[Draft]:
    yield from on_every_payload(Move("3x23", [(3, 23)], tag="defaults"), FLOATS + FLOAT8S)
    yield from on_dtypes(Move(words(shape), [shape], tag=tag) for tag, shape in SHAPES)
    for ratio, training in ((None, None), (0.75, None), (0.75, False), (None, False), (0.0, True)):
        inputs = trimmed(
            (3, 23),
            None if ratio is None else literal("float32", ratio),
            None if training is None else literal("bool", training),
        )
        name = words("mask", ratio=ratio, training=training)
        move = Move(name, inputs, {"seed": 7}, "optional", gives=(None, "bool"))
        yield from on_dtypes([move], ("float32", "float16"))
        if len(inputs) > 1:
            yield move.with_const(True).draft("float32")


@operator("Reshape", since=5)
def reshape(data: Array, shape: Array, *, allowzero: int = 0) -> Array:
    sizes = listed(np.atleast_1d(shape), "shape")
    require(min(sizes, default=0) >= -1, "a size is below -1")
    require(sizes.count(-1) <= 1, "at most one size may be -1")
    if allowzero:
        require(not (0 in sizes and -1 in sizes), "with allowzero, 0 and -1 exclude each other")
    else:
        require(0 not in sizes[data.ndim :], "a 0 copies an axis that the input lacks")
        sizes = [size or data.shape[axis] for axis, size in enumerate(sizes)]
    known = math.prod(size for size in sizes if size != -1)
    if -1 in sizes and known == 0:
        raise NoReference("beside an empty axis, any length would do for -1")
    sizes = [data.size // known if size == -1 else size for size in sizes]
    require(math.prod(sizes) == data.size, f"the shape doesn't hold {data.size} elements")
    require_room(sizes)
    return data.reshape(sizes)


def _reshape(shape: Shape, to: list[int], allowzero: int | None = None) -> Move:
    attrs = given(allowzero=allowzero)
    return Move(words(shape, to=to, **attrs), [shape, ints(to)], attrs, tag_for(shape))


@recipe("Reshape")
def reshape_cases(_: str) -> Iterator[Draft]:
    main = _reshape((3, 5, 7), [7, 15])
    yield from on_every_payload(main, STORABLE)
    yield from on_quantised(main)
    targets = (
        [-1],
        [0, -1],
        [-1, 0],
        [0, 0, 0, 0],
        [4, 0, -1],
        [5, 4, 3, 2],
        [1, -1, 1],
        [0, 3, 20],
    )
    moves = [_reshape((2, 3, 4, 5), to) for to in targets]
    moves += [move.with_const(False) for move in moves[:3]]
    moves += [
        _reshape((2, 3, 4, 5), [2, 1, 3, 2, -1, 5]),
        _reshape((2, 3, 4, 5), [0, -1], 0),
        _reshape((2, 3, 4, 5), [6, -1], 1),
        _reshape((2, 3, 1, 2, 3, 2), [-1, 0, 4]),
        _reshape((), [1, 1]),
        _reshape((), [-1]),
        _reshape((1, 1), []),
        _reshape((0, 3, 4), [0, 12]),
        _reshape((0, 3, 4), [-1, 6]),
        _reshape((0, 3, 4), [3, 4, 0], 1),
        _reshape((2, 0), [0, 7], 1),
        _reshape((0, 3), [0, 0], 1),
        _reshape((1, 64, 28, 28), [1, 4, 16, -1]),
        _reshape((2, 3), [4, 2]).variant("other-size", "invalid"),
        _reshape((2, 3), [-1, -1]).variant("two-inferred", "invalid"),
    ]
    yield from on_dtypes(moves)


@operator("Flatten", since=1)
def flatten(x: Array, *, axis: int = 1) -> Array:
    require(-x.ndim <= axis <= x.ndim, f"axis {axis} is out of range for rank {x.ndim}")
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@recipe("Flatten")
def flatten_cases(_: str) -> Iterator[Draft]:
    def move(shape: Shape, axis: int | None) -> Move:
        return Move(words(shape, axis=axis), [shape], given(axis=axis), tag_for(shape, axis))

    yield from on_every_payload(move((3, 5, 7), 2), STORABLE)
    yield from on_quantised(move((2, 5, 7, 7), 1))
    yield from on_dtypes(move((2, 3, 4, 5), axis) for axis in (None, *range(-4, 5)))
    others = (((), 0), ((5,), None), ((2, 0, 3), 1), ((2, 0, 3), 2), ((2, 3, 1, 2, 3, 2), 4))
    yield from on_dtypes(move(*other) for other in others)


def _axes(fed: Array | None, stated: Sequence[int] | None, opset: int) -> list[int]:
    if fed is None:
        return listed(stated, "axes")
    require(fed.ndim == 1 or opset < 23, "from opset 23, axes must have rank 1")
    return listed(np.atleast_1d(fed), "axes")


@operator("Squeeze", since=1)
def squeeze(
    data: Array, fed_axes: Array | None = None, *, axes: Sequence[int] | None = None, opset: int
) -> Array:
    if fed_axes is None and axes is None:
        return data.squeeze()
    chosen = distinct_axes(_axes(fed_axes, axes, opset), data.ndim)
    if not chosen and 1 in data.shape:
        raise NoReference("the definition doesn't say whether empty axes count as not provided")
    require(all(data.shape[axis] == 1 for axis in chosen), "a squeezed axis must have length 1")
    return data.squeeze(chosen)


@operator("Unsqueeze", since=1)
def unsqueeze(
    data: Array, fed_axes: Array | None = None, *, axes: Sequence[int] | None = None, opset: int
) -> Array:
    added = _axes(fed_axes, axes, opset)
    chosen = [axis_of(axis, data.ndim + len(added)) for axis in added]
    require(len(set(chosen)) == len(chosen), "axes must not repeat")
    require_room((*data.shape, *[1] * len(chosen)))
    return np.expand_dims(data, chosen)


def _with_axes(shape: Shape, axes: list[int] | None) -> Move:
    tag = "optional" if axes is None else tag_for(shape, *axes)
    return Move(words(shape, axes=axes), trimmed(shape, optional_ints(axes)), tag=tag)


@recipe("Squeeze")
def squeeze_cases(_: str) -> Iterator[Draft]:
    main = _with_axes((3, 1, 23, 1), [1])
    yield from on_every_payload(main, STORABLE)
    yield from on_quantised(main)
    choices = (None, [0], [2], [-1], [-5], [0, 2], [4, 0], [-1, 2, -5])
    moves = [_with_axes((1, 3, 1, 4, 1), axes) for axes in choices]
    moves += [_with_axes(shape, None) for shape in ((), (1, 1), (3, 4), (1, 0, 3))]
    moves += [main.with_const(False), _with_axes((1,), [0]), _with_axes((0, 1, 3), [1])]
    yield from on_dtypes([*moves, _with_axes((2, 3), [1]).variant("not-one", "invalid")])


@recipe("Unsqueeze")
def unsqueeze_cases(_: str) -> Iterator[Draft]:
    main = _with_axes((3, 23), [1])
    yield from on_every_payload(main, STORABLE)
    yield from on_quantised(main)
    choices = ([0], [3], [-1], [-4], [0, 4], [3, 1], [-1, -2], [-2, 0], [5, -6, 2])
    moves = [_with_axes((3, 4, 5), axes) for axes in choices]
    moves += [main.with_const(False), _with_axes((), [0]), _with_axes((), [-1, 0])]
    moves += [_with_axes((0, 3), [1]), _with_axes((2, 3), [1, 1]).variant("repeated", "invalid")]
    yield from on_dtypes(moves)


@operator("Shape", since=1)
def shape_of(data: Array, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(data.shape[start:end], np.int64)


@operator("Size", since=1)
def size_of(data: Array) -> Array:
    return np.array(data.size, np.int64)


@recipe("Shape", "Size")
def measuring_cases(op: str) -> Iterator[Draft]:
    yield from on_dtypes([Move("3x7", [(3, 7)], gives=["int64"])], STORABLE)
    yield from on_dtypes(
        Move(words(each), [each], tag=tag, gives=["int64"]) for tag, each in SHAPES
    )
    if op == "Shape":
        for start in (None, 1, -1, -9, 9):
            for end in (None, 0, 3, -2, 9, -9):
                attrs = given(start=start, end=end)
                name = words((2, 3, 4, 5), **attrs)
                yield Move(name, [(2, 3, 4, 5)], attrs, "attributes", gives=["int64"]).draft(
                    "float32"
                )
