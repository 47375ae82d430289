"""RotaryEmbedding: turns pairs of a head's elements by angles that depend on the position."""

from collections.abc import Iterator
from itertools import product
from math import inf, nan
from typing import Any

import numpy as np

from opconform.contrib.head_fills import Shape, invalid, rotary_caches
from opconform.contrib.heads import DTYPES, by_head, by_token, require_switches, rotated
from opconform.operators import (
    Array,
    Draft,
    NoReference,
    Real,
    Tag,
    define,
    in_pairs,
    integers,
    operator,
    planted,
    real,
    recipe,
    require,
    require_shape,
    signature,
    typical,
    words,
)

_NAME = "com.microsoft.RotaryEmbedding"

define(
    _NAME,
    signature=signature(
        inputs={"input": "T", "position_ids": "int64", "cos_cache": "T", "sin_cache": "T"},
        types={"T": DTYPES},
        attrs={
            "interleaved": 0,
            "is_packed_batching": 0,
            "num_heads": 0,
            "rotary_embedding_dim": 0,
            "scale": 1.0,
        },
    ),
)


@operator(_NAME)
def rotary_embedding(
    x: Array,
    position_ids: Array,
    cos_cache: Array,
    sin_cache: Array,
    *,
    interleaved: int,
    is_packed_batching: int,
    num_heads: int,
    rotary_embedding_dim: int,
    scale: float,
) -> Real:
    if scale != 1 or is_packed_batching:
        raise NoReference("the definition doesn't say what scale or is_packed_batching does")
    require_switches(interleaved=interleaved)
    require(num_heads > 0 or not rotary_embedding_dim, "rotary_embedding_dim needs num_heads")
    require(x.ndim in (3, 4), f"input must have rank 3 or 4, not {x.ndim}")
    require(cos_cache.ndim == 2 and cos_cache.shape[1], "cos_cache must be a matrix with columns")
    width = 2 * cos_cache.shape[1]
    data = real(x) if x.ndim == 4 else by_head(real(x), num_heads or x.shape[2] // width, "input")
    batch, heads, length, size = data.shape
    require(num_heads in (0, heads), f"input has {heads} heads, and num_heads is {num_heads}")
    require(width in (size, rotary_embedding_dim), "a cache must be half as wide as what it turns")
    if width != (rotary_embedding_dim or size):
        raise NoReference("the definition doesn't say which columns of a wider cache are used")
    if position_ids.shape == (1,):
        position_ids = position_ids + np.arange(length)[None]
    else:
        require_shape(position_ids, (batch, length), "position_ids")
    turned = rotated(data, cos_cache, sin_cache, position_ids, interleaved)
    return turned if x.ndim == 4 else by_token(turned)


def _draft(
    dtype: str,
    tag: Tag,
    shape: Shape = (2, 3, 4, 8),
    rank: int = 3,
    positions: str = "each",
    caches: str = "const",
    **attrs: Any,
) -> Draft:
    """`shape` is by head, whatever the rank."""
    name = words(shape, rank=rank, positions=positions, caches=caches, **attrs)
    batch, heads, length, size = shape
    rows = length + 20
    ids = {
        "each": integers("int64", (batch, length), 0, rows - 1),
        "offset": integers("int64", (1,), 1, 19),
        "from-0": integers("int64", (1,), 0, 0),
        "to-the-end": integers("int64", (1,), 20, 20),
    }
    if "rotary_embedding_dim" in attrs:
        attrs["num_heads"] = heads
    tables = rotary_caches(dtype, rows, attrs.get("rotary_embedding_dim", size))
    x = typical(dtype, shape if rank == 4 else (batch, length, heads * size))
    inputs = [x, ids[positions], *(table.as_const(caches == "const") for table in tables)]
    return Draft(dtype, name, inputs, attrs, tags=[tag])


@recipe(_NAME)
def rotary_embedding_cases(_: str) -> Iterator[Draft]:
    for dtype in DTYPES:
        yield _draft(dtype, "basic", (2, 2, 5, 16))
        for row in in_pairs(
            rank=(3, 4),
            positions=("each", "offset"),
            interleaved=(None, 1),
            rotary_embedding_dim=(None, 4),
        ):
            yield _draft(dtype, "attributes", **row)
    for dtype, size, interleaved in product(DTYPES[:2], (2, 6, 14, 18, 30, 34, 66, 130), (0, 1)):
        yield _draft(dtype, "boundary", (1, 2, 3, size), interleaved=interleaved)
    for dtype, interleaved in product(DTYPES[:2], (0, 1)):
        part = {"interleaved": interleaved, "rotary_embedding_dim": 32}
        yield _draft(dtype, "model-size", (1, 32, 9, 80), **part)
        yield _draft(dtype, "model-size", (1, 8, 32, 128), interleaved=interleaved)
    for rank in (3, 4):
        yield _draft("float32", "attributes", rank=rank, num_heads=3)
        yield _draft("float32", "attributes", rank=rank, rotary_embedding_dim=8)
        yield _draft("float32", "const", rank=rank, caches="fed")
        yield _draft("float32", "boundary", rank=rank, positions="from-0")
        yield _draft("float32", "boundary", rank=rank, positions="to-the-end")
        for shape in ((1, 1, 259, 4), (3, 19, 2, 4), (1, 4, 1, 8), (3, 4, 1, 8)):
            yield _draft("float32", "boundary", shape, rank)
        yield _draft("float32", "boundary", (3, 4, 1, 8), rank, "offset")
        yield _draft("float32", "empty", (0, 2, 3, 4), rank)
        yield _draft("float32", "empty", (2, 2, 0, 4), rank)
    specials: dict[Tag, list[float]] = {"inf": [inf, 1, -inf], "nan": [nan]}
    for dtype, (tag, values) in product(DTYPES[:2], specials.items()):
        plain = _draft(dtype, tag, (1, 2, 3, 38))
        inputs = [planted(typical(dtype, (1, 3, 76)), values), *plain.inputs[1:]]
        yield Draft(dtype, tag, inputs, tags=[tag])
    partial = _draft("float32", "invalid", rotary_embedding_dim=4)
    yield invalid(partial, "width-without-num_heads", {}, num_heads=0)
