"""The cases of MatMulNBits."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opconform.contrib.matmul_nbits import AS_BFLOAT16, AS_FLOAT16, AS_INT8, DTYPES, MATMUL_NBITS
from opconform.contrib.stored_values import BITS, count_of
from opconform.operators import (
    Draft,
    Fill,
    Tag,
    away_from_zero,
    choice,
    integers,
    recipe,
    sparse,
    uniform,
    words,
)


def _data(dtype: str, shape: tuple[int, ...], level: int) -> Fill:
    """A sum in 16 bits stays sharp only with few terms."""
    dense = away_from_zero(dtype, shape)
    if dtype == "float32" and level != AS_FLOAT16:
        return dense
    return sparse(dense, -1, 4 if dtype == "bfloat16" else 8)


def _draft(
    tag: Tag,
    dtype: str,
    shape: tuple[int, ...],
    columns: int,
    *form: str,
    block_size: int = 32,
    **attrs: int,
) -> Draft:
    """`form` holds the words in which it differs from const weights with no optional input."""
    depth, bits = shape[-1], attrs.get("bits", 4)
    blocks = count_of(depth, block_size)

    def table(width: int) -> tuple[int, ...]:
        return (columns * width,) if "flat" in form else (columns, width)

    fixed: list[Fill | None] = [None] * 5
    fixed[0] = integers("uint8", (columns, blocks, block_size * bits // 8), 0, 255)
    fixed[1] = away_from_zero(dtype, table(blocks), 2.0**-bits, 2.0 ** (2 - bits))
    if "packed" in form:
        fixed[2] = integers("uint8", table(count_of(blocks * bits, 8)), 0, 255)
    if "unpacked" in form:
        fixed[2] = uniform(dtype, table(blocks), 0, 2**bits - 1)
    if "g_idx" in form:  # as GPTQ makes it: each block keeps its size
        shuffled = uniform("int32", (depth,), 0, 1)
        fixed[3] = shuffled.then(lambda keys: np.argsort(keys, kind="stable") // block_size)
    if "bias" in form:
        fixed[4] = away_from_zero(dtype, (columns,), 2, 8)
    while fixed[-1] is None:
        fixed.pop()
    fed = range(5) if "fed" in form else [1] * ("fed-scales" in form) + [2] * ("fed-zeros" in form)
    rest = [fill and fill.as_const(at not in fed) for at, fill in enumerate(fixed)]
    return Draft(
        dtype,
        words(shape, *form, N=columns, block_size=block_size, **attrs),
        [_data(dtype, shape, attrs.get("accuracy_level", 0)), *rest],
        {"K": depth, "N": columns, "block_size": block_size, **attrs},
        tags=[tag],
    )


def _with(draft: Draft, word: str, fills: dict[int, Fill], **changes: Any) -> Draft:
    inputs = [fills.get(at, fill) for at, fill in enumerate(draft.inputs)]
    return replace(draft, name=words(word, draft.name), inputs=inputs, **changes)


@recipe(MATMUL_NBITS)
def layouts(_: str) -> Iterator[Draft]:
    for dtype in DTYPES:
        yield _draft("basic", dtype, (3, 32), 5, block_size=16)
    # Three blocks leave the last byte of packed zero points part empty.
    for dtype, bits, form in product(DTYPES, BITS, ((), ("packed", "bias"), ("unpacked",))):
        yield _draft("optional", dtype, (3, 48), 5, *form, block_size=16, bits=bits)
    for bits, zeros in product(BITS, ((), ("packed",), ("unpacked",))):
        yield _draft("optional", "float32", (3, 96), 5, *zeros, "g_idx", bits=bits)
        yield _draft("attributes", "float32", (3, 96), 5, *zeros, "flat", bits=bits)
    yield _draft("optional", "float16", (3, 96), 5, "packed", "g_idx")
    for bits, level, fed in product(BITS, (0, AS_INT8), ("fed", "fed-scales", "fed-zeros")):
        yield _draft(
            "const", "float32", (3, 96), 5, "packed", "bias", fed, bits=bits, accuracy_level=level
        )
    shapes: dict[tuple[int, ...], Tag] = {
        (64,): "basic",
        (2, 3, 64): "broadcast",
        (2, 1, 2, 3, 64): "high-rank",
        (0, 64): "empty",
    }
    for (shape, tag), level in product(shapes.items(), (0, AS_INT8)):
        yield _draft(tag, "float32", shape, 5, "bias", accuracy_level=level)
    for layout, form in (((0, 2, 16), ()), ((5, 0, 16), ("bias",)), ((0, 0, 0), ("bias",))):
        omitted = {1: integers("uint8", layout, 0, 0).as_const()}
        yield _with(_draft("empty", "float32", (3, 64), 5, *form), words(B=layout), omitted)


@recipe(MATMUL_NBITS)
def kernels(_: str) -> Iterator[Draft]:
    """There is one for each width, block size and level, for one row and for several."""
    for bits, size, level in product(BITS, (16, 32, 64, 128, 256), (0, AS_INT8)):
        attrs = {"bits": bits, "block_size": size, "accuracy_level": level}
        yield _draft("boundary", "float32", (1, 4 * size), 19, **attrs)
        yield _draft("boundary", "float32", (7, 2 * size + 7), 13, "packed", "bias", **attrs)
    for dtype, bits, level in product(DTYPES[:2], BITS, (1, AS_FLOAT16, AS_BFLOAT16, AS_INT8)):
        yield _draft("attributes", dtype, (5, 64), 9, "packed", bits=bits, accuracy_level=level)
    for level in (0, AS_INT8):
        for rows, depth, columns in ((2, 1, 5), (2, 17, 1), (67, 33, 3), (3, 160, 259)):
            yield _draft("boundary", "float32", (rows, depth), columns, accuracy_level=level)
        yield _draft("boundary", "float32", (2, 1024), 5, block_size=512, accuracy_level=level)
        for dtype, rows in product(DTYPES[:2], (1, 9)):
            yield _draft("model-size", dtype, (rows, 2048), 128, "packed", accuracy_level=level)


@recipe(MATMUL_NBITS)
def values(_: str) -> Iterator[Draft]:
    for bits, level in product(BITS, (0, AS_INT8)):
        plain = _draft("basic", "float32", (5, 64), 9, bits=bits, accuracy_level=level)
        layout = (9, 2, 4 * bits)
        negative = {0: uniform("float32", (5, 64), -2, -1)}
        yield _with(plain, "all-negative", negative, tags=["all-negative"])
        zeros = {0: sparse(away_from_zero("float32", (5, 64)), 0, 2)}
        yield _with(plain, "rows-of-zeros", zeros)
        # Two such products overflow a 16-bit accumulator.
        ends = {0: choice("float32", (5, 64), [-1, 1]), 1: choice("uint8", layout, [0, 255])}
        ends[1] = ends[1].as_const()
        yield _with(plain, "extremes", ends, tags=["integer-limits"])
    for level, form in product((0, AS_INT8), ((), ("packed",))):
        # Beside small weights, a zero point that is one off shows even where the data is rounded.
        plain = _draft("basic", "float32", (5, 64), 9, *form, bits=8, accuracy_level=level)
        near = {
            at: integers("uint8", shape, 124, 132).as_const()
            for at, shape in ((1, (9, 2, 32)), (3, (9, 2)))
        }
        yield _with(plain, "small-weights", near)


@recipe(MATMUL_NBITS)
def invalid(_: str) -> Iterator[Draft]:
    for size in (8, 24):
        yield replace(_draft("invalid", "float32", (2, 48), 3, block_size=size), expect_error=True)
    plain = replace(_draft("invalid", "float32", (2, 64), 3, "packed", "bias"), expect_error=True)
    yield _with(plain, "long-A", {0: away_from_zero("float32", (2, 65))})
    yield _with(plain, "long-B", {1: integers("uint8", (4, 2, 16), 0, 255).as_const()})
    yield _with(plain, "long-scales", {2: away_from_zero("float32", (3, 3)).as_const()})
    yield _with(plain, "long-bias", {5: away_from_zero("float32", (4,)).as_const()})
