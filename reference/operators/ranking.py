"""Finding the greatest and the least elements."""

from collections.abc import Callable, Iterator
from math import inf

import numpy as np

from opconform.model.dtypes import Array, Shape, float_info, integer_range, is_float, name_of
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Expected, exact
from opconform.reference.indexing import (
    along,
    axis_of,
    listed,
)
from opconform.reference.recipes.coverage import (
    BOUNDARY_LENGTHS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    WIDE_INTEGERS,
    in_pairs,
    integer_limits,
)
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, integers, uniform
from opconform.reference.recipes.movement import Move, given, ints, on_dtypes, on_quantised, tag_for
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe

Payload = Callable[[str, Shape], Fill]


def _comparable(data: Array) -> Array:
    return data.astype(np.float64) if is_float(name_of(data.dtype)) else data


def _has_nan(keys: Array, axis: int, keepdims: bool = True) -> Array:
    return np.asarray(np.isnan(keys).any(axis, keepdims=keepdims))


@operator("TopK", since=1)
def top_k(
    x: Array,
    count: Array | None = None,
    *,
    k: int | None = None,
    axis: int = -1,
    largest: int = 1,
    sorted: int = 1,  # noqa: A002
) -> tuple[Expected, Expected]:
    axis = axis_of(axis, x.ndim)
    counts = listed(count, "K") if k is None else [k]
    require(len(counts) == 1, "K must hold one value")
    (k,) = counts
    require(0 <= k <= x.shape[axis], f"K is {k}, but the axis has {x.shape[axis]} elements")
    keys = _comparable(x)
    if largest:
        # Unlike negation, the complement reverses the order of every integer.
        keys = -keys if keys.dtype.kind == "f" else ~keys
    order = np.argsort(keys, axis, kind="stable").take(np.arange(k), axis)
    undefined = _has_nan(keys, axis) | (not sorted and k > 1)
    values = np.take_along_axis(x, order, axis)
    return exact(values, undefined=undefined), exact(order.astype(np.int64), undefined=undefined)


def _arg(find: Callable[..., Array], data: Array, axis: int, keepdims: int, last: int) -> Expected:
    axis = axis_of(axis, data.ndim)
    if data.shape[axis] == 0:
        raise NoReference("an empty axis has no greatest or least element")
    keys = _comparable(data)
    found = find(np.flip(keys, axis) if last else keys, axis, keepdims=bool(keepdims))
    found = data.shape[axis] - 1 - found if last else found
    return exact(np.asarray(found, np.int64), undefined=_has_nan(keys, axis, bool(keepdims)))


@operator("ArgMax", since=1)
def arg_max(
    data: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Expected:
    return _arg(np.argmax, data, axis, keepdims, select_last_index)


@operator("ArgMin", since=1)
def arg_min(
    data: Array, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Expected:
    return _arg(np.argmin, data, axis, keepdims, select_last_index)


@operator("Hardmax")
def hardmax(x: Array, *, axis: int = -1) -> Expected:
    axis = axis_of(axis, x.ndim)
    if x.size == 0:
        return exact(x)
    first = arg_max(x, axis=axis)
    hot = along(np.arange(x.shape[axis]), axis, x.ndim) == first.want
    return exact(hot.astype(x.dtype), undefined=~first.judged, signed_zeros=False)


def _among(*values: float) -> Payload:
    return lambda dtype, shape: choice(dtype, shape, values)


def _between(low: int, high: int) -> Payload:
    return lambda dtype, shape: integers(dtype, shape, low, high)


def _hard_payloads(dtype: str) -> Iterator[tuple[str, Tag, Payload]]:
    """Values on which a wrong starting value, comparison or tie-break shows."""
    yield "ties", "ties", _between(1, 4)
    if not dtype.startswith("uint"):
        yield "all-negative", "all-negative", _between(-120, -1)
    if dtype in INTEGERS:
        low, high = integer_range(dtype)
        yield "limits", "integer-limits", _among(*integer_limits(dtype))
        if dtype in WIDE_INTEGERS:
            yield "near-greatest", "integer-limits", _between(high - 40, high)
        if dtype in ("int8", "int32", "int64"):
            yield "near-least", "integer-limits", _between(low, low + 40)
        return
    eps, largest = float(float_info(dtype).eps), float(float_info(dtype).max)
    yield "neighbours", "ties", _among(*(1 + step * eps for step in range(40)))
    yield "inf", "inf", _among(inf, -inf, largest, -largest, *range(-8, 9))
    yield "all-inf", "inf", _among(inf)
    yield "all-minus-inf", "inf", _among(-inf)
    if dtype == "float32":
        yield "large", "large", lambda dtype, shape: uniform(dtype, shape, 1e37, 3e38)
        yield "large-negative", "large", lambda dtype, shape: uniform(dtype, shape, -3e38, -1e37)
        yield "tiny", "tiny", lambda dtype, shape: uniform(dtype, shape, -1e-30, 1e-30)


def _on_hard_payloads(move: Move, dtypes: tuple[str, ...]) -> Iterator[Draft]:
    for dtype in dtypes:
        for word, tag, payload in _hard_payloads(dtype):
            yield move.variant(word, tag).draft(dtype, payload)


def _extremes_at_the_ends(dtype: str, shape: Shape) -> Fill:
    """In rows 0 to 3: the greatest last, the least last, the greatest first, the least first."""

    def draw(random: Random) -> Array:
        values = random.uniform(shape, 10, 100)
        values[(0, 1, 2, 3), (-1, -1, 0, 0)] = 120, 1, 120, 1
        return values

    return Fill(dtype, shape, draw)


def _top_k(shape: Shape, k: int, **attrs: int) -> Move:
    tag = tag_for(shape, attrs.get("axis"))
    return Move(words(shape, k=k, **attrs), [shape, ints([k])], attrs, tag, gives=(None, "int64"))


@recipe("TopK")
def top_k_cases(_: str) -> Iterator[Draft]:
    main = _top_k((3, 67), 9)
    yield from on_dtypes([main, _top_k((3, 67), 9, largest=0)], NUMBERS)
    yield from on_quantised(main)
    yield from _on_hard_payloads(main, ("float32", "float64", "float16", "uint8", *WIDE_INTEGERS))
    yield from _on_hard_payloads(_top_k((3, 67), 9, largest=0), ("float32", "int8", "int64"))
    for row in in_pairs(k=(2, 1, 4), axis=(None, 0, 1, -2), largest=(None, 0, 1)):
        yield _top_k((4, 5, 6), **row).draft("float32")
    # Kernels choose among a scan, a heap and a sort by the ratio of k to the length.
    for length, k in ((8, 8), (17, 1), (33, 32), (65, 3), (257, 100), (1025, 5), (1025, 1025)):
        for largest in (0, 1):
            move = _top_k((4, length), k, largest=largest)
            yield move.variant("ends", "boundary").draft("float32", _extremes_at_the_ends)
            yield move.variant("ties", "ties").draft("float32", _between(1, 4))
    yield _top_k((19, 3, 5), 7, axis=0).variant("ties", "ties").draft("float32", _between(1, 4))
    yield from on_dtypes(
        [
            main.with_const(False),
            _top_k((4, 9), 1, sorted=0),
            _top_k((4, 9), 3, sorted=1),
            _top_k((1,), 1),
            _top_k((0, 5), 2),
            _top_k((2, 3, 2, 5, 2, 3), 3, axis=3),
            _top_k((1, 70_000), 50),
            _top_k((259, 5), 2),
            _top_k((259, 19), 3, axis=0),
        ]
    )


@recipe("ArgMax", "ArgMin", "Hardmax")
def extreme_cases(op: str) -> Iterator[Draft]:
    is_arg = op != "Hardmax"

    def move(shape: Shape, axis: int | None = None, **attrs: int) -> Move:
        attrs = given(axis=axis, **attrs)
        gives = ["int64" if is_arg else None]
        return Move(words(shape, **attrs), [shape], attrs, tag_for(shape, axis), gives=gives)

    main = move((5, 67), 1)
    yield from on_dtypes([main, move((19, 21), 0)], NUMBERS if is_arg else FLOATS)
    yield from _on_hard_payloads(
        main, (*FLOATS, "int8", "uint8", *WIDE_INTEGERS) if is_arg else FLOATS
    )
    yield from _on_hard_payloads(move((19, 21), 0), ("float32",))
    for length in BOUNDARY_LENGTHS:
        yield (
            move((4, length), -1)
            .variant("ends", "boundary")
            .draft("float32", _extremes_at_the_ends)
        )
    for shape, position in (((259, 3), 0), ((3, 259), 0), ((2, 300, 19), 1)):
        yield from on_dtypes([move(shape, position)], ("float32", "float16"))
    shapes = (((9,), 0), ((3, 1, 4), 1), ((0, 5), 1), ((2, 3, 2, 5, 2, 3), 3), ((4, 70_000), 1))
    yield from on_dtypes(move(shape, axis) for shape, axis in (*shapes, ((1, 21, 33, 33), 1)))
    options = {"keepdims": (None, 0, 1), "select_last_index": (None, 0, 1)} if is_arg else {}
    for row in in_pairs(axis=(None, 0, 1, 2, -1, -3), **options):
        yield move((4, 5, 6), **row).draft("float32", _between(-2, 2))
    if is_arg:
        yield from on_quantised(main)
        yield move((9,), 0, keepdims=0).draft("float32")
        yield from _on_hard_payloads(move((5, 67), 1, select_last_index=1), ("float32", "int32"))
        last = move((5, 67), 1, select_last_index=1).variant("few-values", "ties")
        yield from (last.draft(dtype, _between(1, 4)) for dtype in NUMBERS)
