"""MatMul and Gemm."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import inf, nan

import numpy as np

from opconform.model.dtypes import Array, Shape, is_float, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Output
from opconform.reference.products import contract, integer_sum
from opconform.reference.real import Real, either, real
from opconform.reference.recipes.coverage import (
    BOUNDARY_LENGTHS,
    FLOATS,
    QUANTISED,
    WIDE_INTEGERS,
    in_pairs,
    integer_limits,
)
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, literal, planted, sparse
from opconform.reference.recipes.linear import (
    ACTIVATIONS,
    factor,
    quantised_layer,
    special_factors,
    summable,
)
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import common_shape, require_broadcast_to
from opconform.reference.sums import summed

MATMUL_SHAPES: tuple[tuple[Tag, Shape, Shape], ...] = (
    ("scalar", (5,), (5,)),
    ("basic", (5,), (5, 3)),
    ("basic", (3, 5), (5,)),
    ("basic", (4, 4), (4, 4)),
    ("basic", (2, 3, 5), (2, 5, 4)),
    ("broadcast", (5,), (2, 5, 3)),
    ("broadcast", (2, 3, 5), (5,)),
    ("broadcast", (2, 3, 5), (5, 4)),
    ("broadcast", (3, 5), (2, 5, 4)),
    ("broadcast", (2, 1, 3, 5), (3, 5, 4)),
    ("broadcast", (1, 3, 2, 5), (2, 1, 5, 4)),
    ("high-rank", (2, 1, 2, 3, 2, 3), (2, 2, 1, 3, 3, 4)),
    ("empty", (0, 5), (5, 3)),
    ("empty", (3, 5), (5, 0)),
    ("empty", (3, 0), (0, 4)),
    ("empty", (0, 3, 5), (5, 4)),
)
_TILED_BATCHES = (((3, 35, 67), (3, 67, 37)), ((67, 2, 3), (67, 3, 2)), ((259, 9), (9, 259)))


def product_shape(a: Array, b: Array) -> Shape:
    require(a.ndim and b.ndim, "a matrix product takes no scalars")
    columns, rows = a.shape[-1], b.shape[-2:][0]
    require(columns == rows, f"A has {columns} columns, but B has {rows} rows")
    return (*common_shape(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *b.shape[1:][-1:])


def matrix_product(a: Array, b: Array) -> Array:
    require_room(product_shape(a, b))
    return np.asarray(np.matmul(a, b))


@operator("MatMul", since=1)
def matmul(a: Array, b: Array) -> Output:
    return contract(matrix_product, a, b)


@recipe("MatMul")
def matmul_shapes(_: str) -> Iterator[Draft]:
    for dtype, (tag, a, b) in product(("float32", "float16", "float64", "int32"), MATMUL_SHAPES):
        left, right = factor(dtype, a), factor(dtype, b)
        yield Draft(dtype, words(a, b), [left, right], tags=[tag])
        if dtype == "float32":
            yield Draft(dtype, words(a, b, "const"), [left, right.as_const()], tags=[tag, "const"])
    for dtype, (a, b) in product(("float32", "float16", "int32"), _TILED_BATCHES):
        inputs = [summable(dtype, a), summable(dtype, b)]
        yield Draft(dtype, words("tiles", a, b), inputs, tags=["boundary"])


def _scaled(x: Real, by: float) -> Real:
    return x if by == 1 else x * by


@operator("Gemm", since=7)
def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    opset: int,
) -> Output:
    require(b.ndim == 2 and (a.ndim == 2 or opset >= 29), "A or B has the wrong rank")
    a = a.swapaxes(-1, -2) if transA and a.ndim > 1 else a
    b = b.T if transB else b
    shape = product_shape(a, b)
    require_room(shape)
    require_broadcast_to(c, shape, "C")
    c = np.broadcast_to(np.zeros((), a.dtype) if c is None else c, shape)
    if not is_float(name_of(a.dtype)):
        return _integer_gemm(a, b, c, alpha, beta)
    left, right = real(a), real(b)
    addend = _scaled(real(c), beta) if beta else None
    # Kernels fold alpha into an operand and start the sum from C, or apply both afterwards.
    result = summed(matrix_product, _scaled(left, alpha), right, addend=addend)
    if alpha != 1:
        late = summed(matrix_product, left, right) * alpha
        result = either(result, late + addend if addend else late)
    if alpha == 0:  # BLAS then reads neither A nor B
        result = result.undefined_where(np.isnan(result.value))
    if beta == 0 and opset < 29:
        result = result.undefined_where(~np.isfinite(c))
    return result


def _integer_gemm(a: Array, b: Array, c: Array, alpha: float, beta: float) -> Output:
    if alpha % 1 or beta % 1:
        raise NoReference("how an integer Gemm rounds a fractional alpha or beta is left open")

    def form(a: Array, b: Array, c: Array, weights: Array) -> Array:
        return np.asarray(weights[0] * matrix_product(a, b) + weights[1] * c)

    return integer_sum(form, name_of(a.dtype), a, b, c, np.array([int(alpha), int(beta)]))


@recipe("MatMul", "Gemm")
def products(op: str) -> Iterator[Draft]:
    def draft(name: str, tag: Tag, a: Fill, b: Fill) -> Draft:
        bias = [summable(a.dtype, b.shape[1:]).as_const(bool(b.const))] if op == "Gemm" else []
        tags: list[Tag] = [tag, "const"] if b.const else [tag]
        name = words(name, a.shape, b.shape, *tags[1:])
        return Draft(a.dtype, name, [a, b, *(bias if tag != "tiny" else [])], tags=tags)

    for dtype, const in product(FLOATS + WIDE_INTEGERS, (False, True)):
        yield draft("dense", "basic", factor(dtype, (5, 7)), factor(dtype, (7, 6)).as_const(const))
        for k in (130, 259) if dtype == "bfloat16" else (259, 1031, 4099):
            weights = summable(dtype, (k, 5)).as_const(const)
            yield draft("exact", "long", summable(dtype, (3, k)), weights)
    for dtype in FLOATS:
        for m, k in ((1, 1025), (9, 2051)):
            a = sparse(factor(dtype, (m, k)), 1, 8)
            yield draft("sparse", "long", a, factor(dtype, (k, 9)))
        for tag, special in special_factors(dtype, (9, 9)):
            yield draft(f"{tag}-in-a", tag, special, factor(dtype, (9, 9)))
            yield draft(f"{tag}-in-b", tag, factor(dtype, (9, 9)), special)
        zeros = choice(dtype, (9, 9), [0, 0, 1])
        yield draft("zero-times-inf", "inf", zeros, planted(factor(dtype, (9, 9)), [inf]))
    for length in BOUNDARY_LENGTHS:
        for m, k, n in ((length, 5, 6), (2, 6, length), (2, length, 5), (1, length, 19)):
            fill = factor if k < 20 else summable
            for dtype in FLOATS[:3] if length in (9, 17, 33, 65) else FLOATS[:1]:
                weights = fill(dtype, (k, n)).as_const(m == 1)
                yield draft("edge", "boundary", fill(dtype, (m, k)), weights)
    for (m, k, n), const in product(((67, 131, 69), (1, 512, 1000), (128, 384, 384)), (0, 1)):
        weights = summable("float32", (k, n)).as_const(bool(const))
        yield draft("exact", "model-size", summable("float32", (m, k)), weights)
    for dtype in WIDE_INTEGERS:
        limits = literal(dtype, [[each, 0] for each in integer_limits(dtype)])
        inputs = [limits, literal(dtype, [[1, 0, 1], [0, 1, 1]])]
        yield Draft(dtype, "integer-limits", inputs, tags=["integer-limits"])
    mismatched = draft(
        "mismatched", "invalid", factor("float32", (2, 3)), factor("float32", (4, 2))
    )
    yield replace(mismatched, expect_error=True)


@recipe("Gemm")
def gemm_attributes(_: str) -> Iterator[Draft]:
    biases = [(6,), "omitted", (), (1,), (1, 6), (4, 1), (4, 6)]
    for dtype in ("float32", "float16", "float64", "int32"):
        for attrs in in_pairs(
            transA=[None, 1],
            transB=[None, 1],
            alpha=[None, -0.7 if is_float(dtype) else 3.0],
            beta=[None, 1.3 if is_float(dtype) else -2.0, 0.0],
            c=biases if dtype == "float32" else biases[:2],
            const=[None, 1] if dtype == "float32" else [None],
        ):
            name, bias, const = words("pairs", **attrs), attrs.pop("c"), attrs.pop("const", 0)
            a = factor(dtype, (5, 4) if "transA" in attrs else (4, 5))
            b = factor(dtype, (6, 5) if "transB" in attrs else (5, 6)).as_const(bool(const))
            c = [] if bias == "omitted" else [factor(dtype, bias).as_const(bool(const))]
            yield Draft(dtype, name, [a, b, *c], attrs, tags=["attributes" if c else "optional"])
    square = factor("float32", (17, 17))
    for first, second, bias in product((0, 1), (0, 1), ((17,), (17, 1))):
        attrs = {"transA": first, "transB": second, "alpha": 0.5, "beta": -1.5}
        inputs = [square, square.as_const(), factor("float32", bias)]
        yield Draft("float32", words("square", c=bias, **attrs), inputs, attrs, tags=["attributes"])
    sizes = ((259, 5, 6), (2, 515, 5), (3, 6, 515), (35, 37, 67))
    for (m, k, n), first, second, const in product(sizes, (0, 1), (0, 1), (0, 1)):
        attrs = {"transA": first, "transB": second, "alpha": 0.5, "beta": -2.0}
        a = summable("float32", (k, m) if first else (m, k))
        b = summable("float32", (n, k) if second else (k, n)).as_const(bool(const))
        name = words("tiles", (m, k, n), const=const, **attrs)
        yield Draft("float32", name, [a, b, summable("float32", (m, n))], attrs, tags=["boundary"])
    yield Draft("float32", "alpha=0", [square] * 3, {"alpha": 0.0}, tags=["attributes"])
    for m, k, n in ((0, 3, 4), (3, 0, 4), (3, 4, 0)):
        inputs = [factor("float32", shape) for shape in ((m, k), (k, n), (n,))]
        yield Draft("float32", words("empty", (m, k, n)), inputs, {"beta": 2.0}, tags=["empty"])
    inputs = [square, square, planted(square, [nan, inf])]
    yield Draft("float32", "beta=0,nan-in-c", inputs, {"beta": 0.0}, opset=29, tags=["nan"])
    for shape, flip in product(((5,), (2, 5, 5), (2, 3, 5, 5)), (0, 1)):
        inputs = [factor("float32", each) for each in (shape, (5, 4), (4,))]
        name = words("batched", shape, transA=flip)
        yield Draft("float32", name, inputs, {"transA": flip}, opset=29, tags=["high-rank"])


@recipe("MatMul", "Gemm")
def fused_products(op: str) -> Iterator[Draft]:
    attrs = {"transB": 1} if op == "Gemm" else {}
    for (m, k, n), activation in product(((24, 19, 33), (1, 67, 515), (33, 8, 17)), ACTIVATIONS):
        weights, axis, count = ((n, k), 0, 3) if attrs else ((k, n), 1, 2)
        name = words((m, k, n), activation=activation)
        for dtype, per_channel in (*product(QUANTISED, [False]), ("int8", True)):
            inputs, quant = quantised_layer(dtype, (m, k), weights, axis, k, per_channel)
            yield Draft(
                dtype,
                words("per-channel" if per_channel else "per-tensor", name),
                inputs[:count],
                attrs,
                quant=quant,
                activation=activation,
                tags=["quantised", "const"],
            )
        if activation and k < 20:
            fixed = [factor("float32", shape).as_const() for shape in (weights, (n,))]
            inputs = [factor("float32", (m, k)), *fixed][:count]
            yield Draft("float32", name, inputs, attrs, activation=activation, tags=["const"])
