"""Operators that keep or find the elements that meet a condition."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf, nan

import numpy as np

from opconform.model.dtypes import Array, Shape, is_complex, is_float, name_of
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Output, exact
from opconform.reference.indexing import axis_of, zeros_like
from opconform.reference.recipes.coverage import COMMON, SHAPES, WIDE_INTEGERS, integer_limits
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, converted, integers, literal, typical
from opconform.reference.recipes.movement import (
    WIDTHS,
    Move,
    given,
    on_dtypes,
    on_every_payload,
    optional_ints,
    tag_for,
    trimmed,
)
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_least_rank


@operator("Trilu", since=14)
def trilu(x: Array, k: Array | None = None, *, upper: int = 1) -> Output:
    require(x.ndim >= 2, "the input must have rank 2 or more")
    require(k is None or k.ndim == 0, "k must be a scalar")
    rows, columns = np.indices(x.shape[-2:])
    diagonal = 0 if k is None else k.item()
    kept = columns - rows >= diagonal if upper else columns - rows <= diagonal
    # The definition doesn't say which string is zero.
    unknown = np.asarray(~kept & (x.dtype == object))
    return exact(np.where(kept, x, zeros_like(x)), undefined=unknown)


@recipe("Trilu")
def trilu_cases(_: str) -> Iterator[Draft]:
    def move(shape: Shape, k: int | None, upper: int | None) -> Move:
        inputs = trimmed(shape, optional_ints(k))
        tag = tag_for(shape, otherwise="optional" if k is None else "attributes")
        return Move(words(shape, k=k, upper=upper), inputs, given(upper=upper), tag)

    main = move((2, 6, 7), 1, 0)
    yield from on_every_payload(main)
    yield main.with_const(False).draft("float32")
    for upper in (None, 0):
        diagonals = (None, 0, 2, -1, -3, 5, -6, 2**32 + 1)
        yield from on_dtypes(
            move(shape, k, upper) for shape in ((4, 6), (2, 6, 3)) for k in diagonals
        )
        shapes = ((1, 1), (1, 5), (5, 1), (0, 4), (2, 1, 2, 2, 3, 4), (2, 128, 128))
        yield from on_dtypes(move(shape, None, upper) for shape in shapes)
    yield from on_dtypes([move((33, 35), -1, 1)], WIDTHS)
    yield from on_dtypes(move((131, 259), 3, upper) for upper in (0, 1))


@operator("Compress", since=9)
def compress(x: Array, condition: Array, *, axis: int | None = None) -> Array:
    require(condition.ndim == 1, "condition must have rank 1")
    require_least_rank(x, 1, "the input")
    axis = None if axis is None else axis_of(axis, x.ndim)
    length = x.size if axis is None else x.shape[axis]
    require(not condition[length:].any(), "condition selects beyond the input's end")
    return np.compress(condition, x, axis)


@recipe("Compress")
def compress_cases(_: str) -> Iterator[Draft]:
    def move(shape: Shape, axis: int | None, word: str, condition: Fill) -> Move:
        name = words(shape, word, axis=axis)
        return Move(name, [shape, condition], given(axis=axis), tag_for(shape, axis))

    def pattern(shape: Shape, axis: int | None, bits: str) -> Move:
        return move(shape, axis, bits, literal("bool", [bit == "1" for bit in bits]))

    main = pattern((3, 7, 5), 1, "1011001")
    yield from on_every_payload(main)
    patterns = ("01101", "11111", "00000", "011")
    moves = [pattern((5, 5, 5), axis, bits) for axis in (None, 0, 1, -1, -3) for bits in patterns]
    moves += [
        main.with_const(True),
        pattern((0, 3), 1, "101"),
        pattern((2, 3, 1, 2, 3, 2), 4, "101"),
    ]
    yield from on_dtypes(moves)
    rows = (move((3, n), None, "random", typical("bool", (3 * n,))) for n in (11, 343))
    yield from on_dtypes((replace(row, tag="boundary") for row in rows), WIDTHS)


@operator("NonZero", since=9)
def non_zero(x: Array) -> Array:
    return np.argwhere(x != zeros_like(x)).T.astype(np.int64, order="C")


def _half_zero(dtype: str, shape: Shape) -> Fill:
    def draw(random: Random) -> Array:
        values = converted(typical(dtype, shape).draw(random), dtype)
        return np.where(random.uniform(shape) < 0.5, values, zeros_like(values))

    return Fill(dtype, shape, draw)


@recipe("NonZero")
def non_zero_cases(_: str) -> Iterator[Draft]:
    def draft(name: str, fill: Fill, tag: Tag) -> Draft:
        return Draft(fill.dtype, name, [fill], tags=[tag], gives=["int64"])

    yield from (draft("3x23", _half_zero(dtype, (3, 23)), "basic") for dtype in COMMON)
    for dtype in ("float32", "bool"):
        for shape in ((2, 0, 3), (3, 4, 5), (2, 3, 1, 2, 3, 2), (17,), (1025,), (3, 100, 100)):
            yield draft(words(shape), _half_zero(dtype, shape), tag_for(shape, otherwise="basic"))
        for value in (0, 1):
            yield draft(words("scalar", value), literal(dtype, value), "scalar")
            yield draft(words("all", value), choice(dtype, (3, 5), [value]), "basic")
    specials: dict[Tag, list[float]] = {
        "nan": [nan],
        "inf": [inf, -inf],
        "negative-zero": [-0.0, -1.0],
        "tiny": [2.0**-14, -(2.0**-14)],
    }
    for dtype in ("float32", "float16"):
        for tag, values in specials.items():
            yield draft(tag, choice(dtype, (67,), [0.0, *values]), tag)
    yield draft("tiny", choice("float64", (67,), [0.0, 1e-300]), "tiny")
    yield draft("high-bits", choice("int64", (67,), [0, 2**32, -(2**63), 256]), "integer-limits")


@operator("Unique", since=11)
def unique(x: Array, *, axis: int | None = None, sorted: int = 1) -> list[Output]:  # noqa: A002
    dtype = name_of(x.dtype)
    keys = x.astype(np.float64) if is_float(dtype) else x
    if (keys != keys).any():
        raise NoReference("the definition doesn't say whether NaNs are equal")
    if sorted and is_complex(dtype):
        raise NoReference("complex numbers have no ascending order")
    if axis is None:
        x, axis = x.ravel(), 0
    axis = axis_of(axis, x.ndim)
    # Ranks stand in for the values, since NumPy can't compare rows of every dtype.
    ranks = np.unique(keys.ravel(), return_inverse=True)[1].reshape(x.shape)
    _, first, inverse, counts = np.unique(ranks, True, True, True, axis if x.ndim > 1 else None)
    inverse = inverse.ravel()
    if not sorted:
        order = np.argsort(first)
        first, inverse, counts = first[order], np.argsort(order)[inverse], counts[order]
    numbers = (each.astype(np.int64) for each in (first, inverse, counts))
    return [exact(x.take(first, axis), signed_zeros=False), *numbers]


def _few_values(dtype: str, shape: Shape) -> Fill:
    def draw(random: Random) -> Array:
        return np.asarray(typical(dtype, (9,)).draw(random)[random.integers(shape, 0, 8)])

    return Fill(dtype, shape, draw)


def _repeated_slices(shape: Shape, axis: int) -> Fill:
    def draw(random: Random) -> Array:
        return random.integers(shape, -1, 1).take(random.integers((shape[axis],), 0, 3), axis)

    return Fill("float32", shape, draw)


@recipe("Unique")
def unique_cases(_: str) -> Iterator[Draft]:
    def draft(fill: Fill, tag: Tag, *word: str, **attrs: int | None) -> Draft:
        name = words(fill.shape, *word, **attrs)
        gives = [fill.dtype, "int64", "int64", "int64"]
        return Draft(fill.dtype, name, [fill], given(**attrs), tags=[tag], gives=gives)

    for dtype in COMMON:
        yield draft(_few_values(dtype, (3, 23)), "basic", sorted=0)
        if not is_complex(dtype):
            yield draft(_few_values(dtype, (3, 23)), "defaults")
    for order in (0, 1):
        for axis in (0, 1, 2, -1):
            fill = _repeated_slices((6, 5, 7), axis)
            yield draft(fill, tag_for(fill.shape, axis), axis=axis, sorted=order)
        yield draft(_few_values("float32", (19,)), "attributes", axis=0, sorted=order)
        yield draft(integers("int64", (4099,), -500, 500), "long", sorted=order)
    yield from (draft(_few_values("float32", shape), tag) for tag, shape in SHAPES[1:])
    yield draft(choice("float32", (67,), [inf, -inf, 0.0, 1.0]), "inf", "inf")
    yield draft(
        choice("float32", (67,), [1 + n * 2.0**-23 for n in range(5)]), "ties", "neighbours"
    )
    for dtype in WIDE_INTEGERS:
        yield draft(choice(dtype, (67,), integer_limits(dtype)), "integer-limits", "limits")
    for word, rest in (
        ("values", []),
        ("inverse", [None, "int64"]),
        ("counts", [None, None, "int64"]),
    ):
        partial = draft(_few_values("float32", (19,)), "optional", word)
        yield replace(partial, gives=["float32", *rest])
