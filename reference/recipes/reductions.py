"""The cases of the Reduce operators and of the cumulative ones."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import inf, nan
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape, float_info, is_float
from opconform.reference.recipes import fills
from opconform.reference.recipes.coverage import (
    FLOATS,
    QUANTISED,
    SHAPES,
    WIDE_INTEGERS,
    in_pairs,
    integer_limits,
)
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.networks import axis_tags, float_lengths, given, rows_with

_EXTREMES = ("ReduceMax", "ReduceMin")
_LOGARITHMS = ("ReduceLogSum", "ReduceLogSumExp", "LogCumSumExp")
_PRODUCTS = ("ReduceProd", "CumProd")
_SQUARES = ("ReduceL2", "ReduceSumSquare")
_SUMS = ("ReduceSum", "ReduceMean", "ReduceL1")
REDUCTIONS = (*_SUMS, *_EXTREMES, *_SQUARES, "ReduceProd", "ReduceLogSum", "ReduceLogSumExp")

_AXES = ([0], [1], [-1], [-3], [0, 1], [1, 2], [2, 0], [-1, 1], [0, 1, 2])


def _dtypes(op: str) -> tuple[str, ...]:
    if op in _LOGARITHMS:
        return FLOATS
    return FLOATS + WIDE_INTEGERS + ((*QUANTISED, "bool") if op in _EXTREMES else ())


def _data(op: str, dtype: str, shape: Shape) -> Fill:
    if dtype == "bool":
        return fills.choice(dtype, shape, [op == "ReduceMin"] * 4 + [op != "ReduceMin"])
    if op in _PRODUCTS and is_float(dtype):
        return fills.away_from_zero(dtype, shape, 0.9, 1.1)
    if op in _PRODUCTS:
        return fills.choice(dtype, shape, [1, 1, 1, 2, 3, 1 if dtype[0] == "u" else -1])
    if op == "ReduceLogSum":
        return fills.uniform(dtype, shape, 0.25, 4)
    if is_float(dtype) or op in _EXTREMES:
        return (
            fills.typical(dtype, shape) if op in _EXTREMES else fills.uniform(dtype, shape, -2, 4)
        )
    if op == "ReduceL2":  # many of these norms are whole numbers
        return fills.choice(dtype, shape, [0, 0, 0, 3, 4, 12])
    # Multiples of 60, so that most means are whole numbers.
    return fills.integers(dtype, shape, -9, 20).then(lambda values: values * 60)


def _special_rows(op: str, dtype: str) -> Iterator[tuple[Tag, Fill]]:
    """Matrices to be reduced along their rows."""
    if op in _PRODUCTS and dtype in WIDE_INTEGERS:
        yield "integer-limits", rows_with(dtype, integer_limits(dtype), [1])
    elif op in _SQUARES and dtype in WIDE_INTEGERS:
        roots = [4095] if op == "ReduceL2" else [4097, 46339] + [94906267] * ("64" in dtype)
        yield "integer-limits", rows_with(dtype, roots, [0])
    elif op in _EXTREMES and dtype != "bool" and not is_float(dtype):
        limits = integer_limits(dtype)
        # Beside its neighbour, which a float or a narrower integer can't tell from it.
        rivals = [(each, each - 1 if each > 0 else each + 1) for each in limits]
        rows = [[b] * at + [a] + [b] * (18 - at) for a, b in rivals for at in (2, 18)]
        yield "integer-limits", fills.literal(dtype, [*rows, (limits * 19)[:19]])
    elif dtype in WIDE_INTEGERS and op == "ReduceMean":
        yield "integer-limits", fills.literal(dtype, [[n // 2] * 2 for n in integer_limits(dtype)])
    elif dtype in WIDE_INTEGERS:
        yield "integer-limits", rows_with(dtype, integer_limits(dtype), [0] * 11 + [2])
    if not is_float(dtype):
        return
    plain, info = [0.5, 1.25, 2.0, 1.0], float_info(dtype)
    yield "inf", rows_with(dtype, [inf] if op == "ReduceLogSum" else [inf, -inf], plain)
    if op not in _EXTREMES:
        yield "nan", rows_with(dtype, [nan], plain)
    yield "negative-zero", rows_with(dtype, [-0.0], plain)
    if op.endswith("SumExp"):
        yield "large", fills.uniform(dtype, (4, 9), 100, 104)
        yield "tiny", fills.uniform(dtype, (4, 9), -124, -120)
    elif op not in _PRODUCTS:
        power = 0.5 if op in _SQUARES else 1
        large, tiny = (float(info.max) / 32) ** power, (float(info.smallest_normal) * 64) ** power
        yield "large", fills.uniform(dtype, (4, 9), large / 2, large)
        yield "tiny", fills.uniform(dtype, (4, 9), tiny * 8, tiny * 16)


def _long(op: str, dtype: str, shape: Shape, axis: int) -> Iterator[tuple[str, Fill]]:
    """Data whose bound doesn't grow with its length."""
    if op in _EXTREMES or op.endswith("SumExp"):
        yield "dense", _data(op, dtype, shape)
    elif op in _PRODUCTS:
        few = fills.sparse(fills.uniform(dtype, shape, 0.5, 1.5), axis, 8)
        yield "mostly-ones", few.then(lambda values: np.where(values == 0, 1, values))
    else:
        yield "sparse", fills.sparse(fills.uniform(dtype, shape, 1, 4), axis, 8)
        if dtype == "float32":
            yield "whole-numbers", fills.integers(dtype, shape, 0, 7)


def _reduce(
    op: str,
    label: str,
    data: Fill,
    axes: Sequence[int] | None,
    tags: Sequence[Tag],
    opset: int | None = None,
    **attrs: Any,
) -> Draft:
    name = words(label, data.shape, axes=axes, **attrs, opset=opset)
    inputs = [data]
    if axes is not None and opset and opset < (13 if op == "ReduceSum" else 18):
        attrs["axes"] = axes
    elif axes is not None:
        inputs.append(fills.literal("int64", axes))
    return Draft(data.dtype, name, inputs, attrs, tags=tags, opset=opset)


def reduction_drafts(op: str) -> Iterator[Draft]:
    for dtype in _dtypes(op):
        yield from _by_dtype(op, dtype)
    yield from _by_form(op)
    yield from _by_length(op)
    if op in ("ReduceSum", "ReduceMean", *_EXTREMES):
        yield from _quantised(op)


def _by_dtype(op: str, dtype: str) -> Iterator[Draft]:
    for tag, shape in SHAPES:
        axes = [-1] if shape else None
        yield _reduce(op, tag, _data(op, dtype, shape), axes, [tag], keepdims=0)
    yield _reduce(op, "outer", _data(op, dtype, (3, 19)), [0], ["basic"])
    if op != "ReduceMean":
        yield _reduce(op, "empty-set", _data(op, dtype, (2, 0, 3)), [1], ["empty"])
    for tag, rows in _special_rows(op, dtype):
        yield _reduce(op, tag, rows, [1], [tag])
        if tag in ("inf", "integer-limits"):
            columns = replace(rows.then(np.transpose), shape=rows.shape[::-1])
            yield _reduce(op, tag, columns, [0], [tag])
    is_signed = is_float(dtype) or (dtype.startswith("int") and op != "ReduceL2")
    if is_signed and op not in ("ReduceLogSum", "ReduceProd"):
        negative = fills.integers(dtype, (5, 4), -9, -1).then(lambda values: values * 4)
        yield _reduce(op, "all-negative", negative, [1], ["all-negative"])
    if op in _EXTREMES and dtype != "bool":
        yield _reduce(op, "all-positive", fills.integers(dtype, (3, 37), 5, 99), [1], ["ties"])
    if op in (*_EXTREMES, "ReduceLogSumExp") and is_float(dtype):
        infinite = fills.literal(dtype, [[-inf] * 19, [inf] * 19])
        yield _reduce(op, "only-inf", infinite, [1], ["inf"])


def _by_form(op: str) -> Iterator[Draft]:
    data = _data(op, "float32", (3, 4, 5))
    older = 11 if op == "ReduceSum" else 13
    for axes, keepdims in product((None, *_AXES), (None, 0)):
        tags = axis_tags(*axes or ())
        yield _reduce(op, "axes", data, axes, tags, **given(keepdims=keepdims))
        if axes in (None, [1], [-1, 1]):
            yield _reduce(op, "axes", data, axes, tags, older, **given(keepdims=keepdims))
    choices: tuple[list[int] | None, ...] = (None, [], [1])
    for axes, noop, keepdims in product(choices, (0, 1), (0, 1)):
        attrs: dict[str, Any] = {"noop_with_empty_axes": noop, "keepdims": keepdims}
        yield _reduce(op, "noop", data, axes, ["attributes", "optional"], **attrs)
    fed = [data, fills.literal("int64", [0, -1]).as_const(False)]
    yield Draft("float32", "fed-axes", fed, tags=["negative-axis"])
    for axes in ([0, 2, 4], [1, 3, 5], [2], [-2, -5]):
        yield _reduce(op, "axes", _data(op, "float32", (2, 3, 1, 2, 3, 2)), axes, ["high-rank"])
    if op != "ReduceMean":
        yield _reduce(op, "empty-set", _data(op, "float32", (0, 3)), None, ["empty"], keepdims=0)


def _by_length(op: str) -> Iterator[Draft]:
    for dtype, length in float_lengths():
        yield _reduce(op, "rows", _data(op, dtype, (3, length)), [1], ["boundary"])
        if dtype == "float32" and length % 8 == 1:
            yield _reduce(op, "columns", _data(op, dtype, (5, length)), [0], ["boundary"])
        if op in _EXTREMES and length <= 129:
            sign = 1 if op == "ReduceMax" else -1

            def on_diagonal(values: Array, sign: int = sign) -> Array:
                return np.asarray(values + sign * 16 * np.eye(len(values)))

            square = _data(op, dtype, (length, length)).then(on_diagonal)
            yield _reduce(op, "each-position", square, [1], ["boundary"])
    for dtype, (shape, axis) in product(("float32", "float16"), (((2, 4099), 1), ((4096, 3), 0))):
        if dtype == "float32" or op != "ReduceLogSumExp":
            for label, data in _long(op, dtype, shape, axis):
                yield _reduce(op, label, data, [axis], ["long"])
    for dims in ((1031, 3), (3, 35, 67), (2, 259, 3)):
        yield _reduce(op, "tiles", _data(op, "float32", dims), [1], ["boundary"])
    for dtype in _dtypes(op):
        if not is_float(dtype) and op in (*_EXTREMES, "ReduceSum", "ReduceL1"):
            for shape, axis in (((3, 259), 1), ((5, 131), 0)):
                yield _reduce(op, "tiles", _data(op, dtype, shape), [axis], ["boundary"])
    for label, data in _long(op, "float32", (70001,), 0):
        yield _reduce(op, label, data, None, ["long", "model-size"])
    yield _reduce(op, "pooling", _data(op, "float32", (2, 256, 7, 7)), [2, 3], ["model-size"])


def _quantised(op: str) -> Iterator[Draft]:
    layouts: tuple[tuple[Shape, list[int]], ...] = (((2, 256, 3, 3), [2, 3]), ((4, 5, 128), [1]))
    for dtype, (shape, axes), rescaled in product(QUANTISED, layouts, (False, True)):
        middle = 128 if dtype == "uint8" else 0
        quant = wanted = fills.per_tensor(0.05, middle - 9)
        if op in _EXTREMES and rescaled:
            continue
        if rescaled:
            count = math.prod(shape[axis] for axis in axes) if op == "ReduceSum" else 1
            wanted = fills.per_tensor(0.037 * count, middle + 5)
        label = "rescaled" if rescaled else "same-scale"
        draft = _reduce(op, label, fills.quantised(dtype, shape, quant), axes, ["quantised"])
        yield replace(draft, quant=wanted)


def _scan(op: str, label: str, data: Fill, axis: int, tags: Sequence[Tag], **attrs: int) -> Draft:
    name = words(label, data.shape, axis=axis, **attrs)
    if op == "LogCumSumExp":
        return Draft(data.dtype, name, [data], {"axis": axis}, tags=tags)
    index = fills.literal("int32" if label == "int32-axis" else "int64", axis)
    return Draft(data.dtype, name, [data, index], attrs, tags=tags)


def scan_drafts(op: str) -> Iterator[Draft]:
    for dtype in _dtypes(op):
        for tag, shape in SHAPES[1:]:
            yield _scan(op, tag, _data(op, dtype, shape), 1, [tag])
        for tag, rows in _special_rows(op, dtype):
            yield _scan(op, tag, rows, 1, [tag])
            if op != "LogCumSumExp":  # taking each element back out of the total loses these
                yield _scan(op, tag, rows, 1, [tag], exclusive=1, reverse=1)
    for dtype, length in float_lengths():
        yield _scan(op, "rows", _data(op, dtype, (2, length)), -1, ["boundary"])
    for label, data in _long(op, "float32", (2, 4099), 1):
        yield _scan(op, label, data, 1, ["long"])
    for shape in ((3, 259), (259, 3)):
        yield _scan(op, "columns", _data(op, "float32", shape), 0, ["boundary"])
    data = _data(op, "float32", (3, 4, 19))
    if op == "LogCumSumExp":
        yield Draft("float32", "defaults", [data], tags=["defaults"])
        yield from (_scan(op, "axis", data, axis, axis_tags(axis)) for axis in (-3, -2, 2))
        yield _scan(op, "wide-range", fills.uniform("float32", (6, 19), -500, 500), 1, ["large"])
        yield _scan(op, "dense", fills.uniform("float16", (2, 300), -1, 1), 1, ["long"])
        return
    yield _scan(op, "int32-axis", data, -2, ["negative-axis"])
    for dtype in ("float32", "int64"):
        for row in in_pairs(axis=(1, 0, -1, -3), exclusive=(None, 1), reverse=(None, 1)):
            axis = row.pop("axis")
            yield _scan(op, "form", _data(op, dtype, (3, 4, 5)), axis, axis_tags(axis), **row)
    for label, data in _long(op, "float32", (2, 1031), 1):
        for exclusive, reverse in ((0, 1), (1, 0), (1, 1)):
            yield _scan(op, label, data, 1, ["long"], exclusive=exclusive, reverse=reverse)
    yield _scan(op, "one-long", _data(op, "float32", (3, 1)), 1, ["boundary"], exclusive=1)
