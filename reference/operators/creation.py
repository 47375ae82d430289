"""Operators that make a tensor from a few numbers."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from opconform.model.dtypes import (
    BY_ONNX_NUMBER,
    ONNX_NUMBERS,
    Array,
    Shape,
    is_float,
    name_of,
    to_numpy,
)
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.indexing import (
    along,
    axis_of,
    listed,
)
from opconform.reference.real import real
from opconform.reference.recipes.coverage import COMMON, FLOATS, NUMBERS, SHAPES, special_values
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, converted, integers, literal, typical
from opconform.reference.recipes.movement import STORABLE, given, ints, tag_for
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import only_element
from opconform.reference.sums import summed


@operator("EyeLike", since=9)
def eye_like(x: Array, *, dtype: int | None = None, k: int = 0) -> Array:
    require(x.ndim == 2, "the input must have rank 2")
    require(dtype is None or dtype in BY_ONNX_NUMBER, f"there is no dtype {dtype}")
    rows, columns = np.indices(x.shape)
    ones = np.asarray(columns - rows == k)
    return ones.astype(x.dtype if dtype is None else to_numpy(BY_ONNX_NUMBER[dtype]))


@recipe("EyeLike")
def eye_like_cases(_: str) -> Iterator[Draft]:
    def draft(dtype: str, shape: Shape, k: int | None = None, to: str | None = None) -> Draft:
        attrs = given(k=k, dtype=to and ONNX_NUMBERS[to])
        name, tags = words(shape, k=k, to=to), [tag_for(shape)]
        return Draft(dtype, name, [typical(dtype, shape)], attrs, tags=tags, gives=[to or dtype])

    for dtype in (*NUMBERS, "bool"):
        yield draft(dtype, (4, 5))
        yield draft("int32", (5, 4), -1, dtype)
    for shape in ((3, 6), (6, 3), (17, 17), (67, 35)):
        yield from (draft("float32", shape, k) for k in (0, 1, 2, 5, -2, -5, 20, -20))
    yield from (draft("float32", shape) for shape in ((1, 1), (0, 3)))


@operator("Constant", since=1)
def constant(
    *,
    value: Array | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_int: int | None = None,
    value_ints: Sequence[int] | None = None,
    value_string: str | None = None,
    value_strings: Sequence[str] | None = None,
) -> Array:
    spellings: dict[Any, list[Any]] = {
        None: [value],
        np.float32: [value_float, value_floats],
        np.int64: [value_int, value_ints],
        object: [value_string, value_strings],
    }
    given = [np.array(v, dtype) for dtype, vs in spellings.items() for v in vs if v is not None]
    require(len(given) == 1, "exactly one attribute must give the value")
    return given[0]


@recipe("Constant")
def constant_cases(_: str) -> Iterator[Draft]:
    for dtype in STORABLE:
        values = typical(dtype, (2, 3)).draw(Random(dtype))
        yield Draft(dtype, "value", [], {"value": converted(values, dtype)})
    for dtype, kind, one in (
        ("float32", "float", 2.5),
        ("int64", "int", -3),
        ("string", "string", "a"),
    ):
        yield Draft(dtype, f"value_{kind}", [], {f"value_{kind}": one}, tags=["attributes"])
        yield Draft(dtype, f"value_{kind}s", [], {f"value_{kind}s": [one] * 2}, tags=["attributes"])
        yield Draft(dtype, f"value_{kind}s,none", [], {f"value_{kind}s": []}, tags=["empty"])
    for tag, shape in SHAPES:
        values = converted(typical("float32", shape).draw(Random(tag)), "float32")
        yield Draft("float32", words("value", shape), [], {"value": values}, tags=[tag])
    for dtype in ("float32", "float16", "float64", "int64", "uint64"):
        for tag, special in special_values(dtype):
            attrs = {"value": converted(special, dtype)}
            yield Draft(dtype, words("value", tag), [], attrs, tags=[tag])
    for dtype, name in (("float32", "value_floats"), ("int64", "value_ints")):
        for tag, special in special_values(dtype):
            yield Draft(dtype, words(name, tag), [], {name: special}, tags=[tag])
    # A kernel that tests the attribute's value, and not its presence, misses these.
    for dtype, kind, zero in (
        ("float32", "float", 0.0),
        ("int64", "int", 0),
        ("string", "string", ""),
    ):
        yield Draft(dtype, f"value_{kind},zero", [], {f"value_{kind}": zero}, tags=["attributes"])
    yield Draft("int64", "value_int,wide", [], {"value_int": 2**53 + 1}, tags=["integer-limits"])
    yield Draft("string", "value_strings,beyond-ascii", [], {"value_strings": ["naïve", "日本語"]})
    both = {"value_int": 1, "value_ints": [2]}
    yield Draft("int64", "two-values", [], both, tags=["invalid"], expect_error=True)


@operator("ConstantOfShape", since=9)
def constant_of_shape(shape: Array, *, value: Array | None = None) -> Array:
    sizes = listed(shape, "shape")
    require(min(sizes, default=0) >= 0, "a size is negative")
    require_room(sizes)
    element = np.zeros((), np.float32) if value is None else only_element(value, "value")
    return np.broadcast_to(element, sizes).copy()


@recipe("ConstantOfShape")
def constant_of_shape_cases(_: str) -> Iterator[Draft]:
    def draft(dtype: str, shape: Shape, value: float | None, tag: Tag) -> Draft:
        attrs = {} if value is None else {"value": converted([value], dtype)}
        name = words(shape, value=None if value is None else repr(value))
        return Draft(dtype, name, [ints(list(shape))], attrs, tags=[tag])

    for dtype in STORABLE:
        if dtype not in ("string", "complex64", "complex128"):
            yield draft(dtype, (3, 23), 1, "basic")
    for shape in ((), (1,), (17,), (2, 0, 3), (2, 3, 1, 2, 3, 2), (1, 8, 64, 65)):
        yield draft("float32", shape, None, tag_for(shape, None))
        yield draft("float32", shape, -2.5, tag_for(shape))
    for dtype in ("float32", "float16", "float64", "int8", "int64", "uint64"):
        for tag, values in special_values(dtype):
            yield from (draft(dtype, (67,), value, tag) for value in values[:2])
    yield draft("float64", (67,), 0.1, "basic")
    yield draft("int64", (67,), 2**53 + 1, "integer-limits")


@operator("Range", since=11)
def range_of(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Output:
    dtype = name_of(start.dtype)
    first, end, step = (only_element(each, "each input").item() for each in (start, limit, delta))
    if step == 0 or not all(map(math.isfinite, (first, end, step))):
        raise NoReference("the number of elements is undefined")
    count = max(math.ceil((Fraction(end) - Fraction(first)) / Fraction(step)), 0)
    require_room([count])
    if not is_float(dtype):
        return np.array(range(first, end, step), start.dtype)
    working = dtype if start.itemsize > 2 else BY_ONNX_NUMBER.get(stash_type, "")
    require(is_float(working), "stash_type must be a float type")
    for precision in (working, "float64"):
        low, high, stride = converted([first, end, step], precision)
        if np.maximum(np.ceil(float((high - low) / stride)), 0) != count:
            raise NoReference("the number of elements depends on rounding")
    # Kernels multiply the step or add it repeatedly. The bound of a running sum covers both.
    terms = np.where(np.arange(count) == 0, first, step)
    return summed(np.cumsum, real(terms, working)).cast(dtype)


_WHOLE_RANGES = (
    (0, 10, 1),
    (3, 20, 4),
    (3, 19, 4),
    (10, -5, -3),
    (-7, -1, 2),
    (2, 3, 9),
    (0, 67, 1),
)
_EMPTY_RANGES = ((5, 5, 1), (5, 1, 1), (1, 5, -2))
_FRACTIONAL_RANGES = ((0.5, 3.0, 0.25), (1.0, -1.1, -0.375), (0.1, 2.0, 0.3))
_WIDE_RANGES = (
    ("int16", 32700, 32767, 9),
    ("int32", 2**24 - 3, 2**24 + 6, 1),
    ("int32", 2**31 - 20, 2**31 - 2, 3),
    ("int32", 0, 2**30 + 1, 2**28),
    ("int64", 2**31 - 3, 2**31 + 6, 1),
    ("int64", 2**53 - 3, 2**53 + 6, 1),
    ("int64", 2**63 - 20, 2**63 - 2, 3),
    ("int64", 1, -(2**42), -(2**40) - 1),
)


@recipe("Range")
def range_cases(_: str) -> Iterator[Draft]:
    def draft(dtype: str, numbers: tuple[float, ...], tag: Tag) -> Draft:
        inputs = [literal(dtype, number) for number in numbers]
        return Draft(dtype, words(list(numbers)), inputs, tags=[tag])

    for dtype in (*FLOATS, "int16", "int32", "int64"):
        yield from (draft(dtype, numbers, "basic") for numbers in _WHOLE_RANGES)
        yield from (draft(dtype, numbers, "empty") for numbers in _EMPTY_RANGES)
        # Long enough that a running sum in 16 bits would stall.
        yield draft(dtype, (0, 4099, 1), "long")
    for dtype in FLOATS:
        yield from (draft(dtype, numbers, "basic") for numbers in _FRACTIONAL_RANGES)
    yield from (draft(wide[0], wide[1:], "integer-limits") for wide in _WIDE_RANGES)
    for dtype in ("float32", "int64"):
        inputs = [literal(dtype, number).as_const(False) for number in (11, -4, -2)]
        yield Draft(dtype, "11_-4_-2,fed", inputs, tags=["const"])


@operator("OneHot", since=9)
def one_hot(indices: Array, depth: Array, values: Array, *, axis: int = -1, opset: int) -> Expected:
    require(indices.ndim > 0, "the indices are a scalar, which ONNX's shape inference refuses")
    axis = axis_of(axis, indices.ndim + 1)
    stated = only_element(depth, "depth").item()
    require(math.isfinite(stated), "depth must be finite")
    classes = int(stated)
    require(classes >= 0, "depth is negative")
    require(values.shape == (2,), "values must hold two elements")
    require_room([indices.size, classes])
    # float64 is exact for every index that is in range.
    wanted = np.expand_dims(np.trunc(indices.astype(np.float64)), axis)
    undefined = ~(np.abs(wanted) < 2.0**63) | ((wanted < 0) & (opset < 11))
    wanted = np.where(wanted < 0, wanted + classes, wanted)
    hot = wanted == along(np.arange(classes), axis, wanted.ndim)
    return exact(values[hot.astype(np.intp)], undefined=undefined)


@recipe("OneHot")
def one_hot_cases(_: str) -> Iterator[Draft]:
    plain, five = integers("int64", (3, 4), 0, 4), ints(5)
    off_on = literal("float32", [-1.5, 2.5])

    def draft(
        name: str,
        tag: Tag,
        indices: Fill = plain,
        depth: Fill = five,
        values: Fill = off_on,
        axis: int | None = None,
    ) -> Draft:
        inputs = [indices, depth, values]
        return Draft(values.dtype, words(name, axis=axis), inputs, given(axis=axis), tags=[tag])

    for dtype in COMMON:
        pair = {"string": ["off", "on"], "bool": [False, True]}.get(dtype, [2, 7])
        yield draft("3x4", "basic", values=literal(dtype, pair))
    for dtype in NUMBERS:
        if dtype not in ("bfloat16", "int64"):
            yield draft(f"indices={dtype}", "basic", integers(dtype, (3, 4), 0, 4))
            yield draft(f"depth={dtype}", "basic", depth=literal(dtype, 5))
    for axis in (None, 0, 1, 2, -1, -2, -3):
        yield draft("2x3", tag_for((2, 3), axis), integers("int64", (2, 3), 0, 4), axis=axis)
        yield draft("negative", "negative-index", integers("int64", (3, 4), -5, 4), axis=axis)
    # No scalar: the definition allows one, but ONNX's own shape inference refuses it.
    for shape in ((0, 3), (67,), (2, 3, 1, 2, 3)):
        yield draft(words(shape), tag_for(shape), integers("int64", shape, 0, 4))
    for depth in (1, 17, 1000):
        yield draft(
            f"classes={depth}", "boundary", integers("int64", (9,), 0, depth - 1), ints(depth)
        )
    yield draft("out-of-range", "negative-index", ints([5, -6, 4, -5, 11, -11]))
    yield draft("wide", "integer-limits", ints([2**32 + 1, 2, -(2**32), 2**31]))
    yield draft("fractions", "basic", choice("float32", (19,), [0.9, 1.5, 2.5, 4.99]))
    yield draft("negative-fractions", "negative-index", literal("float32", [-0.5, -1.5, -5.5]))
    yield draft("fractional-depth", "basic", depth=literal("float32", 5.75))
    yield draft("depth-of-rank-1", "basic", depth=ints([5]))
    yield draft("fed", "const", depth=five.as_const(False))
    yield draft("const", "const", values=off_on.as_const())
    yield draft("inf", "inf", values=literal("float32", [-math.inf, 0.0]))
    yield draft("nan", "nan", values=literal("float32", [1.0, math.nan]))
    yield draft("far-apart", "large", values=literal("float32", [1e30, 1.0]))
    yield draft("wide", "integer-limits", values=ints([-(2**63), 2**53 + 1]))
