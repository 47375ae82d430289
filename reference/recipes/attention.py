"""The cases of Attention and RotaryEmbedding."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.recipes import fills
from opconform.reference.recipes.coverage import FLOATS, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.networks import given, trimmed

_ATTENTION_FORM: dict[str, Any] = {
    "batch": 2,
    "heads": (2, 2),  # of the queries, and of the keys and values
    "lengths": (3, 5),  # likewise
    "sizes": (4, 6),  # of a key, and of a value
    "rank": 4,
    "reach": 1.0,
    "mask": None,
    "mask_rank": 2,
    "past": None,
    "nonpad": None,
    "opset": None,
}


def _mask(kind: str, dtype: str, shape: Shape) -> Fill:
    def first_key_seen(seen: Array) -> Array:
        seen[..., 0] = 1
        if kind.endswith("empty-row"):
            seen[..., 1, :] = 0
        return seen

    seen = fills.integers("bool", shape, 0, 1).then(first_key_seen)
    if kind.startswith("bool"):
        return seen
    if kind.startswith("float"):
        return fills.uniform(dtype, shape, -2, 2)
    hidden = -1e4 if kind == "large" else -np.inf
    return Fill(dtype, shape, seen.draw).then(lambda kept: np.where(kept, 0.0, hidden))


def _attention(dtype: str, tag: Tag, **settings: Any) -> Draft:
    """`settings` holds attributes, and changes to `_ATTENTION_FORM`."""
    form = _ATTENTION_FORM | settings
    attrs = {name: value for name, value in settings.items() if name not in _ATTENTION_FORM}
    batch, (q_heads, kv_heads), (queries, keys) = form["batch"], form["heads"], form["lengths"]
    (k_size, v_size), past = form["sizes"], form["past"]

    def tensor(heads: int, length: int, size: int, reach: float, rank: int = form["rank"]) -> Fill:
        shape = (batch, heads, length, size) if rank == 4 else (batch, length, heads * size)
        return fills.uniform(dtype, shape, -reach, reach)

    inputs: list[Fill | None] = [None] * 7
    inputs[0] = tensor(q_heads, queries, k_size, form["reach"])
    inputs[1] = tensor(kv_heads, keys, k_size, form["reach"])
    inputs[2] = tensor(kv_heads, keys, v_size, 2)
    gives: list[str | None] = [dtype]
    if form["rank"] == 3:
        attrs |= {"q_num_heads": q_heads, "kv_num_heads": kv_heads}
    if form["mask"]:
        width = keys + (past or 0) - form["mask"].endswith("short")
        shapes = {
            2: (queries, width),
            3: (q_heads, queries, width),
            4: (batch, q_heads, queries, width),
            "batch": (batch, 1, queries, width),
            "keys": (batch, 1, 1, width),
        }
        inputs[3] = _mask(form["mask"], dtype, shapes[form["mask_rank"]])
    if past is not None:
        inputs[4:6] = (tensor(kv_heads, past, size, 1, rank=4) for size in (k_size, v_size))
        gives = [dtype] * 3
    if form["nonpad"]:
        inputs[6] = fills.literal("int64", form["nonpad"])
    if "qk_matmul_output_mode" in attrs:
        gives = [*gives, *[None] * (3 - len(gives)), dtype]
    name = words(tag, **settings)
    return Draft(dtype, name, trimmed(inputs), attrs, tags=[tag], gives=gives, opset=form["opset"])


def attention_drafts(_: str) -> Iterator[Draft]:
    for dtype in FLOATS:
        yield _attention(dtype, "basic")
        yield _attention(dtype, "basic", rank=3, heads=(4, 2), is_causal=1)
        yield _attention(dtype, "optional", mask="bool", past=2)
        yield _attention(dtype, "optional", mask="float", softcap=1.0)
        yield _attention(dtype, "inf", mask="bool-empty-row")
        yield _attention(dtype, "inf", mask="inf-empty-row", qk_matmul_output_mode=3)
        yield _attention(dtype, "attributes", softmax_precision=1)
    for row in in_pairs(
        rank=(None, 3),
        heads=(None, (6, 2), (3, 1)),
        mask=(None, "bool", "float", "inf"),
        is_causal=(None, 1),
        past=(None, 3),
        scale=(None, 1.5),
        softcap=(None, 0.5),
        qk_matmul_output_mode=(None, 0, 1, 2, 3),
    ):
        yield _attention("float32", "attributes", **row)
    for mask, mask_rank, heads in product(("bool", "float"), (3, 4, "batch", "keys"), (2, 4)):
        yield _attention("float32", "broadcast", mask=mask, mask_rank=mask_rank, heads=(heads, 2))
    for lengths, past in product(((1, 1), (4, 4), (5, 3), (1, 6)), (None, 0, 4)):
        yield _attention("float32", "attributes", lengths=lengths, past=past, is_causal=1)
    for mode in (1, 2):
        yield _attention(
            "float32", "attributes", mask="float", softcap=0.5, qk_matmul_output_mode=mode
        )
    for length in (7, 17, 33, 65, 129, 257):
        yield _attention("float32", "boundary", batch=1, lengths=(2, length))
        yield _attention("float32", "boundary", batch=1, sizes=(length, length + 2))
        if length < 100:
            yield _attention("float32", "boundary", batch=1, lengths=(length, length), is_causal=1)
    for lengths in ((131, 5), (259, 259), (3, 1031)):
        narrow: dict[str, Any] = {"batch": 1, "heads": (1, 1), "lengths": lengths}
        yield _attention("float32", "long", is_causal=int(lengths[0] > 3), **narrow)
    for mask in ("bool", "float"):
        yield _attention("float32", "boundary", batch=1, lengths=(35, 131), mask=mask)
    yield _attention("float32", "boundary", batch=3, heads=(34, 17))
    for nonpad, causal, kind in product(([4, 3], [2, 4]), (0, 1), (None, "bool", "float-short")):
        yield _attention("float32", "optional", nonpad=nonpad, is_causal=causal, mask=kind)
    for mask in ("bool-short", "float-short"):
        yield _attention("float32", "optional", mask=mask, opset=24)
    for row in in_pairs(
        left_window_size=(1, 0, -1),
        right_window_size=(None, 0, 2),
        is_causal=(None, 1),
        past=(None, 3),
        mask=(None, "float"),
    ):
        yield _attention("float32", "attributes", **row)
    yield _attention("float32", "attributes", left_window_size=1, nonpad=[5, 4], is_causal=1)
    yield _attention("float32", "large", reach=16.0)
    yield _attention("float32", "large", reach=16.0, softcap=5.0)
    yield _attention("float32", "large", mask="large")
    yield _attention("float32", "empty", batch=0)
    cached = _attention("float32", "invalid", past=2)
    yield replace(cached, name="past-key-alone", inputs=cached.inputs[:5], expect_error=True)
    real_size: dict[str, Any] = {"batch": 1, "heads": (8, 2), "sizes": (64, 64), "is_causal": 1}
    yield _attention("float32", "model-size", lengths=(48, 48), **real_size)
    yield _attention("float32", "model-size", lengths=(1, 1), past=300, **real_size)


def _rotary(
    dtype: str,
    tag: Tag,
    shape: Shape = (2, 3, 4, 8),
    rank: int = 4,
    positions: str | None = None,
    **attrs: Any,
) -> Draft:
    name = words(shape, rank=rank, positions=positions, **attrs)
    batch, heads, length, size = shape
    half = (attrs.get("rotary_embedding_dim") or size) // 2
    if rank == 3:
        shape, attrs["num_heads"] = (batch, length, heads * size), heads
    cache = fills.uniform(
        dtype, (max(50, length), half) if positions else (batch, length, half), -1, 1
    )
    cache = cache.as_const(positions == "const-cache")
    inputs = [fills.typical(dtype, shape), cache, cache]
    if positions:
        inputs.append(fills.integers("int64", (batch, length), 0, 49))
    return Draft(dtype, name, inputs, given(**attrs), tags=[tag])


def rotary_drafts(_: str) -> Iterator[Draft]:
    for dtype in ("float32", "float16", "bfloat16"):
        for row in in_pairs(
            rank=(4, 3),
            positions=("fed", None, "const-cache"),
            interleaved=(None, 1),
            rotary_embedding_dim=(None, 4),
        ):
            yield _rotary(dtype, "attributes", **row)
        for size, interleaved in product((2, 6, 18, 34, 66, 128), (0, 1)):
            yield _rotary(dtype, "boundary", (1, 2, 3, size), 4, "fed", interleaved=interleaved)
    for shape in ((1, 1, 259, 4), (3, 19, 2, 4), (1, 1, 2, 262)):
        yield _rotary("float32", "boundary", shape, 4, "fed")
    yield _rotary("float32", "empty", (0, 2, 3, 4), 4, "fed")
    yield _rotary("float32", "model-size", (1, 8, 32, 128), 3, "const-cache")
