"""GroupedMatMul."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import nan
from typing import Any

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.errors import require, require_room
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import FLOATS, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import integers, literal, sparse
from opconform.reference.recipes.linear import factor, special_factors, summable
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape
from opconform.reference.sums import summed


@operator("GroupedMatMul", since=29)
def grouped_matmul(
    x: Array, weights: Array, group_indices: Array, bias: Array | None = None, *, transB: int = 0
) -> Real:
    require_rank(x, 2, "input")
    require_rank(weights, 3, "weights")
    require_rank(group_indices, 2, "group_indices")
    matrices = weights.swapaxes(1, 2) if transB else weights
    groups, depth, width = matrices.shape
    require(x.shape[1] == depth, f"input has {x.shape[1]} columns, and weights take {depth}")
    require(len(group_indices) == len(x), "group_indices must have a row for each of input's")
    require_shape(bias, (groups, width), "bias")
    require(((group_indices >= 0) & (group_indices < groups)).all(), "an index is out of bounds")
    shape = (*group_indices.shape, width)
    require_room(shape)
    require_room((group_indices.size, depth))

    def multiply(rows: Array, stack: Array) -> Array:
        products = np.zeros(shape)
        for group in np.unique(group_indices):
            tokens, slots = np.nonzero(group_indices == group)
            products[tokens, slots] = rows[tokens] @ stack[group]
        return products

    addend = None if bias is None else real(bias[group_indices])
    return summed(multiply, real(x), real(matrices), addend=addend)


def _experts(
    name: str,
    tag: Tag,
    x: Fill,
    width: int = 4,
    *,
    groups: int = 3,
    picks: Fill | int = 2,
    index: str = "int64",
    bias: bool = True,
    **attrs: Any,
) -> Draft:
    dtype, (tokens, depth) = x.dtype, x.shape
    fill = summable if name == "whole-numbers" else factor
    if isinstance(picks, int):
        picks = integers(index, (tokens, picks), 0, groups - 1)
    weights = fill(dtype, (groups, width, depth) if attrs.get("transB") else (groups, depth, width))
    fixed = [each.as_const(name != "fed") for each in (weights, fill(dtype, (groups, width)))]
    form = [index] if bias else [index, "no-bias"]
    name = words(name, x.shape, weights.shape, picks.shape, *form, **attrs)
    return Draft(dtype, name, [x, fixed[0], picks, *fixed[1 : 1 + bias]], attrs, tags=[tag])


@recipe("GroupedMatMul")
def attributes_and_dtypes(_: str) -> Iterator[Draft]:
    for dtype, index in product(FLOATS, ("int64", "int32")):
        yield _experts("plain", "basic", factor(dtype, (5, 6)), index=index)
    x = factor("float32", (5, 6))
    # With square matrices, only the values show that transB was ignored.
    for row in in_pairs(transB=(None, 0, 1, 2, -1), bias=(True, False), width=(4, 6)):
        yield _experts("form", "attributes", x, **row)
    yield _experts("fed", "const", x)
    yield _experts("const-indices", "const", x, picks=integers("int64", (5, 2), 0, 2).as_const())
    wrong = _experts("bias-of-one-group", "invalid", x)
    yield replace(wrong, inputs=[*wrong.inputs[:3], factor("float32", (4,))], expect_error=True)


@recipe("GroupedMatMul")
def routing_shapes_and_values(_: str) -> Iterator[Draft]:
    x = factor("float32", (4, 6))
    routes = {
        "all-to-the-last": [[2, 2]] * 4,
        "falling": [[2, 1], [2, 0], [1, 0], [0, 0]],
        "more-picks-than-groups": [[0, 1, 2, 1, 0]] * 4,
    }
    for name, picks in routes.items():
        yield _experts(name, "boundary", x, picks=literal("int64", picks))
    unused = _experts("nan-in-an-unused-group", "nan", x, picks=literal("int64", [[0, 2]] * 4))
    spoilt = factor("float32", (3, 6, 4)).then(lambda w: w * np.array([1, nan, 1])[:, None, None])
    yield replace(unused, inputs=[x, spoilt.as_const(), *unused.inputs[2:]])
    for groups, count in ((1, 1), (1, 3), (5, 1), (67, 8), (300, 2)):
        yield _experts("groups", "boundary", factor("float32", (9, 5)), groups=groups, picks=count)
    layouts: list[dict[str, Any]] = [{}, {"transB": 1}]
    sizes = ((1, 1, 1), (1, 17, 33), (67, 3, 5), (3, 65, 7), (3, 7, 129), (33, 16, 16))
    for (tokens, depth, width), attrs in product(sizes, layouts):
        yield _experts("sizes", "boundary", factor("float32", (tokens, depth)), width, **attrs)
    yield _experts("no-tokens", "empty", factor("float32", (0, 6)))
    yield _experts("no-picks", "empty", x, picks=0)
    yield _experts("no-terms", "empty", factor("float32", (4, 0)))
    yield _experts("no-columns", "empty", x, 0)
    for dtype in FLOATS:
        yield _experts("whole-numbers", "long", summable(dtype, (3, 259)))
        yield _experts("sparse", "long", sparse(factor(dtype, (3, 1031)), 1, 6))
    for dtype in ("float32", "float16"):
        for tag, values in special_factors(dtype, (5, 7)):
            yield _experts(tag, tag, values, bias=False)
    yield _experts("mixture", "model-size", factor("float32", (16, 256)), 128, groups=8, transB=1)
