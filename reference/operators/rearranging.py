"""Operators that reorder, join or repeat elements."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import require, require_room
from opconform.reference.indexing import (
    along,
    axis_of,
    listed,
)
from opconform.reference.recipes.draft import Draft, words
from opconform.reference.recipes.fills import per_tensor, quantised
from opconform.reference.recipes.movement import (
    STORABLE,
    WIDTHS,
    Move,
    given,
    ints,
    on_dtypes,
    on_every_payload,
    on_quantised,
    tag_for,
)
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import common_shape, require_least_rank


@operator("Transpose", since=1)
def transpose(data: Array, *, perm: Sequence[int] | None = None) -> Array:
    require(perm is None or sorted(perm) == list(range(data.ndim)), "perm is no permutation")
    return data.transpose(perm).copy()


def _transpose(shape: Shape, perm: Sequence[int] | None = None) -> Move:
    attrs = given(perm=perm and list(perm))
    tag = tag_for(shape, otherwise="attributes" if perm else "defaults")
    return Move(words(shape, **attrs), [shape], attrs, tag)


@recipe("Transpose")
def transpose_cases(_: str) -> Iterator[Draft]:
    main = _transpose((3, 5, 7), (1, 2, 0))
    yield from on_every_payload(main, STORABLE)
    yield from on_quantised(main, _transpose((2, 5, 6, 7), (0, 2, 3, 1)))
    moves = [_transpose((2, 3, 4, 5), perm) for perm in permutations(range(4))]
    moves += [_transpose((3, 1, 5), perm) for perm in permutations(range(3))]
    moves += [_transpose(shape) for shape in ((), (5,), (2, 0, 3), (3, 4, 5), (2, 3, 1, 2, 3, 2))]
    moves += [
        _transpose((4, 4, 4), (2, 0, 1)),
        _transpose((2, 3, 4, 2, 5), (0, 2, 1, 3, 4)),
        _transpose((2, 3, 4, 2, 5), (3, 0, 4, 2, 1)),
        _transpose((2, 3, 2, 4, 3, 2), (0, 1, 4, 2, 5, 3)),
        _transpose((2, 3, 2, 4, 3, 2), (5, 3, 0, 4, 1, 2)),
        _transpose((1, 128, 12, 64), (0, 2, 3, 1)),
        _transpose((1, 112, 112, 3), (0, 3, 1, 2)),
    ]
    yield from on_dtypes(moves)
    matrices = (
        (4, 4),
        (7, 9),
        (8, 8),
        (16, 17),
        (33, 15),
        (31, 65),
        (64, 64),
        (129, 3),
        (3, 523),
        (259, 67),
    )
    tiles = [_transpose(shape, (1, 0)) for shape in matrices]
    tiles += [
        _transpose((2, 17, 3, 11), perm) for perm in ((0, 2, 3, 1), (0, 3, 1, 2), (0, 2, 1, 3))
    ]
    yield from on_dtypes((replace(tile, tag="boundary") for tile in tiles), WIDTHS)


@operator("Concat", since=4)
def concat(*inputs: Array, axis: int) -> Array:
    axis = axis_of(axis, inputs[0].ndim)
    others = {(each.ndim, each.shape[:axis], each.shape[axis + 1 :]) for each in inputs}
    require(len(others) == 1, "the inputs' shapes may differ only along `axis`")
    require_room([sum(each.size for each in inputs)])
    return np.concatenate(inputs, axis)


def _concat(shape: Shape, axis: int, lengths: list[int]) -> Move:
    at = axis % len(shape)
    parts = [(*shape[:at], length, *shape[at + 1 :]) for length in lengths]
    tag = "empty" if 0 in lengths else tag_for(shape, axis)
    return Move(words(parts[0], axis=axis, lengths=lengths), parts, {"axis": axis}, tag)


@recipe("Concat")
def concat_cases(_: str) -> Iterator[Draft]:
    main = _concat((3, 4, 5), 1, [4, 1, 3])
    yield from on_every_payload(main)
    yield from on_quantised(main, _concat((2, 5, 6, 7), -1, [7, 9]))
    lengths = ([3], [2, 2], [1, 4, 2], [2, 0, 3], [0, 2])
    moves = [_concat((2, 3, 4, 5), axis, each) for axis in (0, 1, 2, 3, -1, -4) for each in lengths]
    moves += [
        _concat((2, 3), 1, [1 + part % 3 for part in range(count)]) for count in (4, 5, 6, 9, 17)
    ]
    moves += [
        _concat((2, 1), 1, [1 + part % 2 for part in range(67)]),
        _concat((1,), 0, [1, 5, 2]),
        _concat((0, 3), 1, [3, 2]),
        _concat((2, 3, 1, 2, 3, 2), 4, [3, 1]),
        _concat((1, 64, 28, 28), 1, [64, 32, 3]),
    ]
    yield from on_dtypes(moves)
    rows = (
        _concat((3, 1), 1, each) for each in ([7, 9], [16, 17], [33, 1, 64], [129, 31], [1031, 259])
    )
    yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)
    for position in (0, 1):
        draft = main.variant(f"const={position}", "const").draft("float32")
        inputs = [fill and fill.as_const(at == position) for at, fill in enumerate(draft.inputs)]
        yield replace(draft, inputs=inputs)
    for dtype, middle in (("int8", 0), ("uint8", 128)):
        quants = per_tensor(0.031, middle - 9), per_tensor(0.047, middle + 5)
        parts = [quantised(dtype, (2, 16, 9), quant) for quant in quants]
        joined = per_tensor(0.053, middle)
        yield Draft(dtype, "rescaled", parts, {"axis": 1}, tags=["quantised"], quant=joined)


@operator("Expand", since=8)
def expand(x: Array, shape: Array) -> Array:
    sizes = listed(shape, "shape")
    require(min(sizes, default=0) >= 0, "a size is negative")
    target = common_shape(x.shape, tuple(sizes))
    require_room(target)
    return np.broadcast_to(x, target).copy()


def _repeated(shape: Shape, by: list[int]) -> Move:
    tag = "empty" if 0 in by else tag_for(shape, otherwise="broadcast")
    return Move(words(shape, by), [shape, ints(by)], tag=tag)


@recipe("Expand")
def expand_cases(_: str) -> Iterator[Draft]:
    main = _repeated((5, 1, 7), [2, 5, 3, 7])
    yield from on_every_payload(main)
    yield from on_quantised(main)
    targets: tuple[list[int], ...] = (
        [],
        [1],
        [5],
        [4, 1],
        [3, 4, 5],
        [1, 1, 1],
        [2, 1, 1, 1],
        [2, 3, 4, 5],
        [0, 5],
    )
    moves = [_repeated((3, 1, 5), to) for to in targets]
    moves += [
        main.with_const(False),
        _repeated((), []),
        _repeated((), [3, 4]),
        _repeated((0, 1), [1, 4]),
        _repeated((1, 3, 1, 2), [4, 1, 5, 1]),
        _repeated((2, 1, 3, 1, 2, 1), [2, 1, 2, 1, 3]),
        _repeated((2, 1, 1, 128), [2, 4, 128, 128]).variant("mask", "model-size"),
    ]
    yield from on_dtypes(moves)
    rows = [_repeated((3, 1), [3, n]) for n in (7, 16, 33, 129, 1031)]
    rows += [_repeated((1, n), [n, 1]) for n in (7, 33)]
    yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)


@operator("Tile", since=6)
def tile(x: Array, repeats: Array) -> Array:
    counts = listed(repeats, "repeats")
    require(len(counts) == x.ndim, "repeats needs one entry for each axis")
    require(min(counts, default=0) >= 0, "a repeat is negative")
    shape = [size * count for size, count in zip(x.shape, counts, strict=True)]
    require_room(shape)
    if 0 in shape:  # NumPy would first repeat the other axes
        return np.empty(shape, x.dtype)
    return np.tile(x, counts)


@recipe("Tile")
def tile_cases(_: str) -> Iterator[Draft]:
    main = _repeated((2, 3, 5), [2, 1, 3])
    yield from on_every_payload(main)
    yield from on_quantised(main)
    counts = (
        [1, 1, 1],
        [3, 1, 1],
        [1, 3, 1],
        [1, 1, 3],
        [2, 3, 1],
        [1, 2, 3],
        [3, 2, 4],
        [2, 0, 1],
    )
    moves = [_repeated(shape, by) for shape in ((2, 3, 4), (1, 3, 1), (1, 1, 4)) for by in counts]
    moves += [
        main.with_const(False),
        _repeated((), []),
        _repeated((5,), [7]),
        _repeated((0, 3), [2, 2]),
        _repeated((2, 1, 3, 1, 2, 2), [1, 2, 2, 3, 1, 2]),
        _repeated((1, 100, 64), [8, 1, 2]).variant("queries", "model-size"),
    ]
    yield from on_dtypes(moves)
    rows = (
        _repeated((2, n), [2, by])
        for n, by in ((1, 33), (7, 5), (17, 3), (65, 2), (259, 3), (3, 259))
    )
    yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)


def _check_blocks(x: Array, blocksize: int, mode: str) -> None:
    require(x.ndim == 4, "the input must have rank 4")
    require(blocksize > 0, "blocksize must be positive")
    require(mode in ("DCR", "CRD"), f"there is no mode {mode!r}")


@operator("DepthToSpace", since=1)
def depth_to_space(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    _check_blocks(x, blocksize, mode)
    batch, depth, height, width = x.shape
    require(depth % blocksize**2 == 0, "the square of blocksize must divide the depth")
    channels = depth // blocksize**2
    require_room((batch, channels, blocksize, blocksize, height, width))
    if mode == "DCR":
        blocks = x.reshape(batch, blocksize, blocksize, channels, height, width)
        spread = blocks.transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(batch, channels, blocksize, blocksize, height, width)
        spread = blocks.transpose(0, 1, 4, 2, 5, 3)
    return spread.reshape(batch, channels, height * blocksize, width * blocksize)


@operator("SpaceToDepth", since=1)
def space_to_depth(x: Array, *, blocksize: int, mode: str = "DCR") -> Array:
    _check_blocks(x, blocksize, mode)
    batch, channels, height, width = x.shape
    require(height % blocksize == width % blocksize == 0, "blocksize must divide height and width")
    rows, columns = height // blocksize, width // blocksize
    require_room((batch, channels, rows, blocksize, columns, blocksize))
    blocks = x.reshape(batch, channels, rows, blocksize, columns, blocksize)
    stacked = blocks.transpose((0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return stacked.reshape(batch, channels * blocksize**2, rows, columns)


@recipe("DepthToSpace", "SpaceToDepth")
def block_cases(op: str) -> Iterator[Draft]:
    def move(blocks: Shape, size: int, mode: str | None = None) -> Move:
        batch, channels, rows, columns = blocks
        shape = (batch, channels, rows * size, columns * size)
        if op == "DepthToSpace":
            shape = (batch, channels * size**2, rows, columns)
        attrs = given(blocksize=size, mode=mode)
        return Move(words(shape, **attrs), [shape], attrs, tag_for(shape))

    main = move((2, 3, 2, 5), 2)
    yield from on_every_payload(main)
    yield from on_quantised(main)
    for mode in (None, "DCR", "CRD"):
        shapes = ((1, 1, 3, 2), (2, 2, 1, 3))
        yield from on_dtypes(move(shape, size, mode) for shape in shapes for size in (1, 2, 3, 4))
    for mode in (None, "CRD"):
        yield from on_dtypes([move((1, 3, 2, 17), 2, mode), move((1, 9, 3, 2), 3, mode)], WIDTHS)
        yield from on_dtypes([move((1, 35, 2, 2), 2, mode), move((1, 1, 2, 131), 2, mode)])
        yield from on_dtypes([move((0, 2, 2, 2), 2, mode), move((1, 3, 48, 48), 2, mode)])


@operator("ReverseSequence", since=10)
def reverse_sequence(
    x: Array, sequence_lens: Array, *, batch_axis: int = 1, time_axis: int = 0
) -> Array:
    require({batch_axis, time_axis} == {0, 1}, "batch_axis and time_axis must be 0 and 1")
    require_least_rank(x, 2, "the input")
    steps = x.shape[time_axis]
    require(sequence_lens.shape == (x.shape[batch_axis],), "each sequence needs one length")
    require(((sequence_lens >= 0) & (sequence_lens <= steps)).all(), "a length is out of range")
    lengths = along(sequence_lens, batch_axis, x.ndim)
    time = along(np.arange(steps), time_axis, x.ndim)
    return np.take_along_axis(x, np.where(time < lengths, lengths - 1 - time, time), time_axis)


@recipe("ReverseSequence")
def reverse_sequence_cases(_: str) -> Iterator[Draft]:
    def move(steps: int, lengths: list[int], rest: Shape, batch_axis: int | None) -> Move:
        shape = (len(lengths), steps, *rest) if batch_axis == 0 else (steps, len(lengths), *rest)
        attrs = (
            {} if batch_axis is None else {"batch_axis": batch_axis, "time_axis": 1 - batch_axis}
        )
        name = words(shape, lengths=lengths, **attrs)
        return Move(name, [shape, ints(lengths)], attrs, tag_for(shape, batch_axis))

    main = move(6, [6, 3, 4], (5,), None)
    yield from on_every_payload(main)
    yield main.with_const(True).draft("float32")
    for batch_axis in (None, 0, 1):
        for rest in ((), (17,), (2, 1, 3, 2)):
            yield move(5, [5, 1, 2, 4], rest, batch_axis).draft("float32")
        yield move(3, [2, 0, 3], (2,), batch_axis).draft("float32")
        yield from on_dtypes([move(67, [67, 33, 16], (), batch_axis)], WIDTHS)
