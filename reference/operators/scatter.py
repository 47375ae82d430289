"""Writing elements and slices by index."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from opconform.model.dtypes import Array, Shape, integer_range, is_float, is_integer, name_of
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.indexing import (
    along,
    axis_of,
    element_coordinates,
    positions,
)
from opconform.reference.real import Real, real, rounded, where
from opconform.reference.recipes.coverage import COMMON, NUMBERS, WIDE_INTEGERS
from opconform.reference.recipes.draft import Draft, Fill, words
from opconform.reference.recipes.fills import away_from_zero, choice, integers, typical
from opconform.reference.recipes.movement import (
    STORABLE,
    WIDTHS,
    Move,
    given,
    ints,
    on_dtypes,
    on_every_payload,
    on_special_values,
    optional_ints,
    tag_for,
    trimmed,
)
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_least_rank, require_rank
from opconform.reference.sums import summed

_COMBINE: dict[str, np.ufunc] = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}
_SINCE = {"none": 1, "add": 16, "mul": 16, "max": 18, "min": 18, "mean": 29}


def _folded(combine: np.ufunc, start: Array, targets: Array, updates: Array) -> Array:
    result = start.copy()
    combine.at(result, targets, updates)
    return result


def _float_sum(data: Real, targets: Array, updates: Real) -> Real:
    zeros = np.zeros(data.shape)
    return summed(lambda terms: _folded(np.add, zeros, targets, terms), updates, addend=data)


def _float_product(data: Real, targets: Array, updates: Real, hits: Array) -> Real:
    """Relative errors compound, in any order, as long as no partial product leaves the range."""

    def product(of: Callable[[Real], Array]) -> Array:
        return _folded(np.multiply, of(data), targets, of(updates))

    def size(factor: Real) -> Array:
        return np.where(np.isfinite(factor.value) & (factor.value != 0), np.abs(factor.value), 1.0)

    limits = data.format
    value = product(lambda factor: factor.value)
    growth = product(lambda factor: 1 + factor.error / size(factor)) - 1
    growth = growth + (1 + growth) * np.expm1(hits * np.log1p(limits.eps))
    result = rounded(value, np.abs(value) * growth, data.dtype, 0, [])
    greatest = product(lambda factor: np.maximum(size(factor), 1)) * (1 + growth)
    least = product(lambda factor: np.minimum(size(factor), 1))
    return result.undefined_where(~(greatest <= limits.largest) | (least < limits.tiny))


def _reduce_floats(data: Array, targets: Array, updates: Array, how: str, hits: Array) -> Output:
    if how in ("max", "min"):
        value = _folded(_COMBINE[how], data.astype(np.float64), targets, updates.astype(np.float64))
        undefined = np.isnan(value) & (hits > 0)
        return exact(value.astype(data.dtype), undefined=undefined, signed_zeros=False)
    start = real(data)
    if how == "mul":
        reduced = _float_product(start, targets, real(updates), hits)
    else:
        reduced = _float_sum(start, targets, real(updates))
    return where(hits > 0, reduced / (hits + 1.0) if how == "mean" else reduced, start)


def _reduce_integers(data: Array, targets: Array, updates: Array, how: str, hits: Array) -> Output:
    low, high = integer_range(name_of(data.dtype))
    value = _folded(_COMBINE[how], data.astype(object), targets, updates.astype(object))
    overflows = (value < low) | (value > high)
    if how == "mean":
        value = value // (hits + 1).astype(object)
    return exact(np.clip(value, low, high).astype(data.dtype), undefined=overflows)


def _scattered(data: Array, targets: Array, updates: Array, how: str, opset: int) -> Output:
    """`targets` holds the position in the flattened `data` of each update."""
    require(opset >= _SINCE.get(how, math.inf), f"opset {opset} has no reduction {how!r}")
    require(targets.shape == updates.shape, f"updates must have shape {list(targets.shape)}")
    flat, targets, updates = data.flatten(), targets.ravel(), updates.ravel()
    hits = np.bincount(targets, minlength=data.size)
    dtype = name_of(data.dtype)
    if how == "none":
        flat[targets] = updates
        return exact(flat.reshape(data.shape), undefined=hits.reshape(data.shape) > 1)
    if not (is_float(dtype) or is_integer(dtype)):
        require(how != "mean", f"there is no mean of {dtype}")
        raise NoReference(f"the reference lacks reductions of {dtype}")
    reduce = _reduce_floats if is_float(dtype) else _reduce_integers
    result = reduce(flat, targets, updates, how, hits)
    if isinstance(result, Expected):
        want, allowed = result.want.reshape(data.shape), result.allowed.reshape(data.shape)
        return replace(result, want=want, allowed=allowed)
    return result.reshape(data.shape)


@operator("ScatterElements", since=11)
def scatter_elements(
    data: Array,
    indices: Array,
    updates: Array,
    *,
    axis: int = 0,
    reduction: str = "none",
    opset: int,
) -> Output:
    numbered = np.arange(data.size).reshape(data.shape)
    targets = numbered[element_coordinates(data, indices, axis)]
    return _scattered(data, targets, updates, reduction, opset)


@operator("ScatterND", since=11)
def scatter_nd(
    data: Array, indices: Array, updates: Array, *, reduction: str = "none", opset: int
) -> Output:
    require_least_rank(data, 1, "data")
    require_least_rank(indices, 1, "indices")
    depth = indices.shape[-1]
    require(depth <= data.ndim, "an index tuple is longer than data's rank")
    slice_shape = data.shape[depth:]
    require(updates.shape == indices.shape[:-1] + slice_shape, "updates has the wrong shape")
    strides = np.array([math.prod(data.shape[axis + 1 :]) for axis in range(depth)], np.int64)
    starts = positions(indices, np.array(data.shape[:depth], np.int64)) @ strides
    targets = np.add.outer(starts, np.arange(math.prod(slice_shape)).reshape(slice_shape))
    return _scattered(data, np.asarray(targets), updates, reduction, opset)


def _partly_negative(indices: Array, sizes: Shape | int, random: Random) -> Array:
    return np.asarray(indices - random.integers(indices.shape, 0, 1) * np.array(sizes))


def _scatter_move(
    shape: Shape, indices: Fill, updates: Shape, negative: bool, **attrs: int | str | None
) -> Move:
    stated = given(**attrs)
    index = None if indices.dtype == "int64" else indices.dtype
    name = words(shape, indices.shape, **stated, indices=index)
    tag = "empty" if 0 in updates else tag_for(shape, stated.get("axis", 0))
    opset = 29 if stated.get("reduction") == "mean" else None
    move = Move(name, [shape, indices, updates], stated, tag, opset=opset)
    return move.variant("negative", "negative-index") if negative else move


def element_move(
    shape: Shape,
    picks: Shape,
    axis: int | None,
    reduction: str | None = None,
    negative: bool = False,
    index: str = "int64",
) -> Move:
    at = axis or 0

    def draw(random: Random) -> Array:
        if reduction in (None, "none"):
            whole = list(picks)
            whole[at] = shape[at]
            shuffled = np.argsort(random.bits(tuple(whole)), at, kind="stable")
            chosen = shuffled.take(np.arange(picks[at]), at)
        else:
            chosen = random.integers(picks, 0, shape[at] - 1)
        return _partly_negative(chosen, shape[at], random) if negative else chosen

    indices = Fill(index, picks, draw)
    return _scatter_move(shape, indices, picks, negative, axis=axis, reduction=reduction)


def _tuples(
    shape: Shape,
    picks: Shape,
    reduction: str | None = None,
    negative: bool = False,
    index: str = "int64",
) -> Move:
    sizes, count = shape[: picks[-1]], math.prod(picks[:-1])

    def draw(random: Random) -> Array:
        if reduction in (None, "none"):
            chosen = random.permutation(math.prod(sizes))[:count]
        else:
            chosen = random.integers((count,), 0, math.prod(sizes) - 1)
        tuples = np.stack(np.unravel_index(chosen, sizes), -1)
        return _partly_negative(tuples, sizes, random) if negative else tuples

    updates = picks[:-1] + shape[picks[-1] :]
    return _scatter_move(shape, Fill(index, picks, draw), updates, negative, reduction=reduction)


def _factors(dtype: str, shape: Shape) -> Fill:
    if is_float(dtype):
        return away_from_zero(dtype, shape)
    return choice(dtype, shape, (1, 1, 2, 3) if dtype.startswith("uint") else (-2, -1, 1, 3))


def _terms(dtype: str, shape: Shape) -> Fill:
    return typical(dtype, shape) if is_float(dtype) else integers(dtype, shape, -20, 20)


def _wide_terms(dtype: str, shape: Shape) -> Fill:
    """Beyond what a float of the same width holds, yet a few of them add up within range."""
    size = integer_range(dtype)[1] // 32
    return integers(dtype, shape, size // 2, size)


def _reduction_cases(
    main: Callable[[str], Move], others: Callable[[str], list[Move]]
) -> Iterator[Draft]:
    for how in _COMBINE:
        move, payload = main(how), _factors if how == "mul" else _terms
        for dtype in NUMBERS if how == "add" else ("float32", "float64", "float16", "int32"):
            yield move.draft(dtype, payload)
        yield from (other.draft("float32", payload) for other in others(how))
        if how != "mul":
            for dtype in WIDE_INTEGERS[:2]:
                yield move.variant("wide", "integer-limits").draft(dtype, _wide_terms)
        if how in ("max", "min"):
            negative = move.variant("all-negative", "all-negative")
            yield negative.draft("float32", lambda dtype, shape: integers(dtype, shape, -99, -1))
        for draft in on_special_values(move, ["float32"]):
            if draft.tags == ("inf",) or (draft.tags == ("nan",) and how not in ("max", "min")):
                yield draft


def _small_integers(dtype: str, shape: Shape) -> Fill:
    return integers(dtype, shape, -3, 3)


@recipe("ScatterElements")
def scatter_elements_cases(_: str) -> Iterator[Draft]:
    main = element_move((3, 7, 5), (3, 4, 5), 1)
    yield from on_every_payload(main)
    moves = [
        element_move((4, 5, 6), picks, axis, None, negative, index)
        for axis in (None, 1, 2, -2)
        for picks in ((4, 5, 6), (2, 3, 4))
        for negative, index in ((False, "int64"), (True, "int64"), (True, "int32"))
    ]
    moves += [
        main.with_const(True),
        element_move((9,), (4,), 0, "none"),
        element_move((4, 5), (4, 0), 1),
        element_move((2, 3, 2, 4, 2, 3), (2, 2, 2, 3, 1, 3), 3),
        element_move((2, 70_000), (2, 50), -1),
        Move("index-past-end", [(3,), ints([0, 3]), (2,)], tag="invalid"),
    ]
    yield from on_dtypes(moves)
    yield from on_dtypes((element_move((3, 70), (3, n), -1) for n in (17, 67)), WIDTHS)
    yield from _reduction_cases(
        lambda how: element_move((3, 7, 5), (3, 9, 5), 1, how),
        lambda how: [
            element_move((4, 5), (6, 3), None, how, True),
            element_move((3, 17), (2, 33), -1, how, index="int32"),
        ],
    )
    contended = element_move((3, 2), (3, 4099), 1, "add").variant("contended", "long")
    yield from (contended.draft(dtype, _small_integers) for dtype in ("float32", "int32"))


@recipe("ScatterND")
def scatter_nd_cases(_: str) -> Iterator[Draft]:
    main = _tuples((4, 7, 5), (3, 4, 2))
    yield from on_every_payload(main)
    moves = [
        _tuples((7, 3, 4, 5), (*picks, depth), None, negative)
        for depth in range(1, 5)
        for picks in ((), (4,), (2, 3))
        for negative in (False, True)
    ]
    moves += [
        main.with_const(True),
        _tuples((9,), (4, 1), "none"),
        _tuples((4, 5), (6, 2), None, True, "int32"),
        _tuples((4, 5), (0, 2)),
        _tuples((2, 3, 2, 4, 2, 3), (2, 3, 4)),
        _tuples((4, 128, 64), (40, 2)),
        Move("index-past-end", [(3, 4), ints([[1, 4]]), (1,)], tag="invalid"),
    ]
    yield from on_dtypes(moves)
    yield from on_dtypes((_tuples((6, n), (3, 1)) for n in (17, 67)), WIDTHS)
    yield from _reduction_cases(
        lambda how: _tuples((3, 4, 9), (15, 2), how),
        lambda how: [_tuples((4, 5), (3, 9, 2), how, True), _tuples((5, 67), (7, 1), how)],
    )
    contended = _tuples((2, 3), (4099, 1), "add").variant("contended", "long")
    yield from (contended.draft(dtype, _small_integers) for dtype in ("float32", "int32"))


@operator("TensorScatter", since=24)
def tensor_scatter(
    past_cache: Array,
    update: Array,
    write_indices: Array | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Array:
    rank = past_cache.ndim
    axis = axis_of(axis, rank)
    require(axis > 0, "the sequence axis cannot be the batch axis")
    require(mode in ("linear", "circular"), f"there is no mode {mode!r}")
    require_rank(update, rank, "update")
    capacity, length = past_cache.shape[axis], update.shape[axis]
    fitting = (*past_cache.shape[:axis], length, *past_cache.shape[axis + 1 :])
    require(update.shape == fitting and length <= capacity, "update does not fit the cache")
    starts = np.zeros(len(update), np.int64) if write_indices is None else write_indices
    require(starts.shape == (len(update),), "write_indices needs one entry for each sample")
    if (starts < 0).any():
        raise NoReference("a negative write index is undefined")
    slots = along(starts, 0, rank) + along(np.arange(length), axis, rank)
    require(mode == "circular" or (slots < capacity).all(), "the update runs past the cache's end")
    present = past_cache.copy()
    np.put_along_axis(present, slots % max(capacity, 1), update, axis)
    return present


def _cache(
    shape: Shape,
    length: int,
    starts: list[int] | None,
    axis: int | None = None,
    mode: str | None = None,
) -> Move:
    update = list(shape)
    update[axis or -2] = length
    attrs = given(axis=axis, mode=mode)
    name = words(shape, length=length, at=starts, **attrs)
    tag = "optional" if starts is None else tag_for(shape, axis)
    return Move(name, trimmed(shape, tuple(update), optional_ints(starts)), attrs, tag)


@recipe("TensorScatter")
def tensor_scatter_cases(_: str) -> Iterator[Draft]:
    main = _cache((2, 3, 6, 5), 2, [1, 4])
    narrow = [dtype for dtype in STORABLE if dtype not in (*COMMON, "int2", "uint2")]
    yield from on_every_payload(main, (*COMMON, *narrow))
    writes = ((None, None), ("linear", [0, 2]), ("circular", [4, 1]), ("circular", [13, 6]))
    moves = [
        _cache((2, 5, 6, 7), length, starts, axis, mode)
        for axis in (None, 1, 3, -1)
        for length, (mode, starts) in zip((2, 3, 3, 5), writes, strict=True)
    ]
    moves += [
        main.with_const(True),
        _cache((3, 7), 1, [6, 0, 3], 1),
        _cache((2, 4, 3), 4, [0, 0]),
        _cache((2, 2, 3, 5, 2), 2, [4, 0], 3, "circular"),
        _cache((2, 4, 128, 64), 1, [127, 40]),
    ]
    yield from on_dtypes(moves)
