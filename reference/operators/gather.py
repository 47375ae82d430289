"""Reading elements and slices by index."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.indexing import axis_of, element_coordinates, positions
from opconform.reference.recipes.draft import Draft, Fill, words
from opconform.reference.recipes.fills import integers, typical
from opconform.reference.recipes.movement import (
    WIDTHS,
    Move,
    given,
    ints,
    on_dtypes,
    on_every_payload,
    on_quantised,
    tag_for,
)
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe

_SLICE_LENGTHS = (1, 3, 8, 17, 33, 65, 257)


def _indices(shape: Shape, size: int, negative: bool, dtype: str) -> Fill:
    return integers(dtype, shape, -size if negative else 0, size - 1)


def _named(move: Move, negative: bool, index: str) -> Move:
    if index != "int64":
        move = move.variant(f"indices={index}", move.tag)
    return move.variant("negative", "negative-index") if negative else move


def _with_const_table(move: Move) -> Draft:
    draft = move.variant("const-data", "const").draft("float32")
    table, indices = draft.inputs
    return replace(draft, inputs=[table and table.as_const(), indices])


@operator("Gather", since=1)
def gather(data: Array, indices: Array, *, axis: int = 0) -> Array:
    axis = axis_of(axis, data.ndim)
    require_room(data.shape[:axis] + indices.shape + data.shape[axis + 1 :])
    picked = data[(slice(None),) * axis + (positions(indices, data.shape[axis]), ...)]
    return np.asarray(picked, data.dtype)


def _gather(
    shape: Shape, picks: Shape, axis: int | None, negative: bool = False, index: str = "int64"
) -> Move:
    indices = _indices(picks, shape[axis or 0], negative, index)
    tag = "empty" if 0 in picks else tag_for(shape, axis)
    move = Move(words(shape, picks, axis=axis), [shape, indices], given(axis=axis), tag)
    return _named(move, negative, index)


@recipe("Gather")
def gather_cases(_: str) -> Iterator[Draft]:
    main = _gather((3, 7, 5), (2, 4), 1)
    yield from on_every_payload(main)
    yield from on_quantised(main, _gather((50, 16), (30,), 0, index="int32"))
    yield _with_const_table(main)
    moves = [
        _gather((4, 5, 6), picks, axis, negative, index)
        for axis in (None, 1, 2, -1, -3)
        for picks in ((), (7,), (2, 3))
        for negative, index in ((False, "int64"), (True, "int64"), (True, "int32"))
    ]
    moves += [
        main.with_const(True),
        _gather((4, 5, 6), (9,), 1, True).with_const(True),
        _gather((4, 5, 6), (), -1).with_const(True),
        _gather((9,), (), 0),
        _gather((1, 4), (5,), 0, True),
        _gather((4, 5), (0,), 1),
        _gather((0, 5), (3,), 1),
        _gather((2, 3, 2, 4, 2), (2, 3), 3),
        _gather((70_000,), (129,), 0),
        _gather((9, 2), (1031,), 0, True),
        _gather((3, 1031), (4,), 0),
        _gather((1000, 256), (2, 64), 0),
        Move("ends", [(5, 3), ints([-5, 4, -1, 0])], tag="negative-index"),
        Move("index-past-end", [(5, 3), ints([0, 5])], tag="invalid"),
        Move("index-before-start", [(5, 3), ints([0, -6])], tag="invalid"),
    ]
    yield from on_dtypes(moves)
    rows = [_gather((6, length), (9,), 0, index="int32") for length in _SLICE_LENGTHS]
    rows += [_gather((2, 300), (length,), 1, True) for length in (7, 17, 67)]
    yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)


@operator("BatchGather", since=1)
def batch_gather(data: Array, indices: Array, *, axis: int = 0, batch_dims: int = 0) -> Array:
    axis = axis_of(axis, data.ndim)
    batch_dims += indices.ndim if batch_dims < 0 else 0
    require(0 <= batch_dims <= min(axis, indices.ndim), "batch_dims exceeds axis or indices' rank")
    batch, picks = indices.shape[:batch_dims], indices.shape[batch_dims:]
    require(data.shape[:batch_dims] == batch, "data and indices differ in their batch dimensions")
    if (indices < 0).any():
        raise NoReference("BatchGather leaves negative indices undefined")
    between, size, after = data.shape[batch_dims:axis], data.shape[axis], data.shape[axis + 1 :]
    require_room(batch + between + picks + after)
    table = data.reshape(math.prod(batch), math.prod(between), size, math.prod(after))
    rows = positions(indices, size).reshape(math.prod(batch), 1, math.prod(picks), 1)
    return np.take_along_axis(table, rows, 2).reshape(batch + between + picks + after)


def _batch_gather(
    shape: Shape, picks: Shape, axis: int | None, batch_dims: int | None, index: str = "int32"
) -> Move:
    attrs = given(axis=axis, batch_dims=batch_dims)
    indices = _indices(picks, shape[axis or 0], False, index)
    name = words(shape, picks, **attrs, indices=index)
    return Move(name, [shape, indices], attrs, tag_for(shape, axis, batch_dims))


@recipe("BatchGather")
def batch_gather_cases(_: str) -> Iterator[Draft]:
    main = _batch_gather((3, 7, 5), (3, 6), 1, 1)
    yield from on_every_payload(main)
    yield from on_quantised(main)
    yield _with_const_table(main)
    shape = (2, 3, 4, 5)
    moves = [
        _batch_gather(shape, shape[:batch_dims] + picks, axis, batch_dims, index)
        for batch_dims in range(4)
        for axis in (*range(batch_dims, 4), -1)
        for picks, index in (((), "int32"), ((6,), "int64"), ((3, 2), "int32"))
        if len(picks) < 2 or axis != -1
    ]
    moves += [
        main.with_const(True),
        _batch_gather(shape, (3,), None, None),
        _batch_gather(shape, (2, 3, 6), 2, -1),
        _batch_gather(shape, (2, 3, 6), -1, -2),
        _batch_gather((2, 4, 0), (2, 3), 1, 1),
        _batch_gather((2, 3, 2, 4, 2, 3), (2, 3, 5), 3, 2),
        _batch_gather((4, 196, 64), (4, 49), 1, 1),
    ]
    yield from on_dtypes(moves)
    yield from on_dtypes((_batch_gather((2, 5, n), (2, 7), 1, 1) for n in (1, 17, 65)), WIDTHS)


@operator("GatherElements", since=11)
def gather_elements(data: Array, indices: Array, *, axis: int = 0) -> Array:
    return data[element_coordinates(data, indices, axis)]


@recipe("GatherElements")
def gather_elements_cases(_: str) -> Iterator[Draft]:
    main = _gather((3, 7, 5), (3, 6, 5), 1)
    yield from on_every_payload(main)
    yield _with_const_table(main)
    moves = [
        _gather((4, 5, 6), picks, axis, negative, index)
        for axis, longer in ((None, (7, 5, 6)), (1, (4, 8, 6)), (2, (4, 5, 9)), (-2, (4, 9, 6)))
        for picks in (longer, (2, 3, 4), (1, 1, 5))
        for negative, index in ((False, "int64"), (True, "int64"), (True, "int32"))
    ]
    moves += [
        main.with_const(True),
        _gather((9,), (20,), 0),
        _gather((3, 259), (5, 259), 0, True),
        _gather((2, 9), (2, 1031), 1),
        _gather((4, 5), (4, 0), 1),
        _gather((2, 3, 2, 4, 2, 3), (2, 2, 2, 5, 1, 3), 3),
        _gather((8, 70_000), (8, 50), -1),
        Move("index-past-end", [(2, 3), ints([[0, 3, 1]] * 2)], {"axis": 1}, "invalid"),
    ]
    yield from on_dtypes(moves)
    yield from on_dtypes((_gather((3, 300), (3, n), -1, True) for n in (7, 17, 67)), WIDTHS)


@operator("GatherND", since=11)
def gather_nd(data: Array, indices: Array, *, batch_dims: int = 0) -> Array:
    require(0 <= batch_dims < min(data.ndim, indices.ndim), "batch_dims must be below both ranks")
    require(data.shape[:batch_dims] == indices.shape[:batch_dims], "the batch dimensions differ")
    end = batch_dims + indices.shape[-1]
    require(batch_dims < end <= data.ndim, "an index tuple is empty or longer than data's rank")
    require_room(indices.shape[:-1] + data.shape[end:])
    batch = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    tuples = positions(indices, np.array(data.shape[batch_dims:end]))
    return np.asarray(data[(*batch, *np.moveaxis(tuples, -1, 0), ...)], data.dtype)


def _gather_nd(
    shape: Shape, picks: Shape, batch_dims: int | None, negative: bool = False, index: str = "int64"
) -> Move:
    sizes = shape[batch_dims or 0 :][: picks[-1]]

    def draw(random: Random) -> Array:
        columns = [_indices(picks[:-1], size, negative, index).draw(random) for size in sizes]
        return np.stack(columns, -1)

    attrs = given(batch_dims=batch_dims)
    tag = "empty" if 0 in picks else tag_for(shape, batch_dims)
    move = Move(words(shape, picks, **attrs), [shape, Fill(index, picks, draw)], attrs, tag)
    return _named(move, negative, index)


@recipe("GatherND")
def gather_nd_cases(_: str) -> Iterator[Draft]:
    main = _gather_nd((4, 7, 5), (3, 5, 2), None)
    yield from on_every_payload(main)
    yield from on_quantised(main)
    yield _with_const_table(main)
    shape = (2, 3, 4, 5)
    moves = [
        _gather_nd(shape, (*shape[:batch_dims], *picks, depth), batch_dims, negative)
        for batch_dims in range(3)
        for depth in range(1, 5 - batch_dims)
        for picks in ((), (6,))
        for negative in (False, True)
    ]
    moves += [
        main.with_const(True),
        _gather_nd(shape, (2, 3, 2, 2), 1, True, "int32"),
        _gather_nd(shape, (0, 2), None),
        _gather_nd((5, 7), (1031, 2), None, True),
        _gather_nd((3, 1031), (4, 1), None),
        _gather_nd((300, 259), (67, 2), None),
        _gather_nd((2, 3, 2, 4, 2, 3), (2, 3, 2, 3), 1),
        _gather_nd((4, 128, 96), (4, 20, 1), 1),
        Move("index-past-end", [typical("float32", (3, 4)), ints([[1, 4]])], tag="invalid"),
    ]
    yield from on_dtypes(moves)
    yield from on_dtypes((_gather_nd((3, 4, n), (9, 2), 0) for n in (1, 17, 65)), WIDTHS)
