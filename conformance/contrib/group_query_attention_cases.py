"""The cases of GroupQueryAttention."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from opconform.contrib.group_query_attention import NAME
from opconform.contrib.head_fills import (
    BIASES,
    attention_bias,
    attributes_among,
    counts,
    invalid,
    lengths_and_sizes,
    noise,
    rotary_caches,
    up_to_the_last,
)
from opconform.contrib.heads import DTYPES
from opconform.operators import Draft, Fill, Tag, integers, literal, recipe, uniform, words


class _Call(NamedTuple):
    length: int  # of the query
    totals: list[int]  # each entry's tokens, with this call's
    held: int | None = None  # the rows of the past
    new: list[int] | None = None  # query_seqlens


# A cache grows with each call, or is a buffer with room to spare.
_CALLS = {
    "prompt": _Call(5, [5, 5]),
    "prompt-of-one": _Call(1, [1, 1]),
    "prompt-after-empty-past": _Call(5, [5, 5], 0),
    "padded-prompt": _Call(5, [3, 5, 1]),
    "prompt-into-buffer": _Call(5, [5, 3], 9),
    "token": _Call(1, [7, 7], 6),
    "padded-token": _Call(1, [4, 7, 2], 6),
    "token-into-buffer": _Call(1, [7, 3], 9),
    "token-into-last-row": _Call(1, [9], 9),
    "chunk": _Call(3, [7], 4),
    "chunk-into-buffer": _Call(3, [7], 9),
}
_PADDED_CHUNKS = {
    "padded-chunks": _Call(4, [7, 2, 6], 12, [4, 2, 1]),
    "idle-chunk": _Call(4, [5, 8], 12, [0, 3]),
    "idle-token": _Call(1, [5, 8], 12, [1, 0]),
}
_FORM: dict[str, Any] = {
    "heads": (4, 2),  # of Q, and of K and V
    "size": 16,
    "reach": 1.0,
    "packed": None,
    "rotary": None,  # how much of a head is turned
    "positions": None,
    "added": None,  # the kind of attention_bias
    "sink": None,  # the greatest
    "bits": None,
    "scales": "PER_TENSOR",
    "normalised": None,
    "total": None,  # how total_sequence_length is given
}
_FEATURES: list[dict[str, Any]] = [
    {"packed": 1},
    {"heads": (3, 3)},
    {"heads": (3, 1)},
    {"scale": 1.5},
    {"softcap": 0.5},
    {"local_window_size": 3},
    {"rotary": 16},
    {"rotary": 16, "rotary_interleaved": 1, "packed": 1},
    {"rotary": 16, "size": 32},
    {"rotary": 16, "positions": "shifted"},
    {"added": "full"},
    {"added": "full", "softcap": 0.5, "local_window_size": 3},
    {"sink": 2.0},
    {"smooth_softmax": 1},
    {"qk_output": 1},
    {"qk_output": 2},
    {"causal": 0},
]
# Each at a fraction of its heads.
_MODELS: dict[str, dict[str, Any]] = {
    "llama": {"heads": (8, 2), "size": 128, "rotary": 128, "packed": 1},
    "phi": {"heads": (6, 2), "size": 128, "rotary": 96, "packed": 1},
    "gemma": {"heads": (2, 1), "size": 256, "reach": 6.0, "softcap": 50.0, "local_window_size": 16},
    "gpt-oss": {"heads": (8, 1), "size": 64, "rotary": 64, "sink": 4.0, "local_window_size": 16},
}


def _cache(dtype: str, shape: tuple[int, ...], form: dict[str, Any]) -> tuple[Fill, Fill | None]:
    """A past, and its scale. Some of the new values lie beyond a quantised one's range."""
    if not form["bits"]:
        return noise(dtype, shape, form["reach"]), None
    channels = (1,) if form["scales"] == "PER_TENSOR" else (1, shape[1], 1, shape[3])
    most = 2 ** (form["bits"] - 1)
    scale = uniform("float32", channels, 0.95 / most, 1.25 / most).as_const()
    if form["bits"] == 8:
        return integers("int8", shape, -128, 127), scale
    return integers("uint8", (*shape[:3], shape[3] // 2), 0, 255), scale


def _draft(dtype: str, tag: Tag, label: str, call: _Call | None = None, **settings: Any) -> Draft:
    length, totals, held, new = call or (_CALLS | _PADDED_CHUNKS)[label]
    form, batch = _FORM | settings, len(totals)
    (heads, kv_heads), size = form["heads"], form["size"]
    total = max(*totals, held or 0) if new else max(totals)
    attrs = {"num_heads": heads, "kv_num_heads": kv_heads, **attributes_among(settings, _FORM)}
    inputs: list[Fill | None] = [None] * 17
    widths = [heads + 2 * kv_heads] if form["packed"] else [heads, kv_heads, kv_heads]
    for at, width in enumerate(widths):
        inputs[at] = noise(dtype, (batch, length, width * size), form["reach"])
    cache_dtype = dtype
    if held is not None:
        past, scale = _cache(dtype, (batch, kv_heads, held, size), form)
        inputs[3:5], inputs[12:14], cache_dtype = [past] * 2, [scale] * 2, past.dtype
    if form["bits"]:
        attrs |= dict.fromkeys(("k_quant_type", "v_quant_type"), form["scales"])
        attrs["kv_cache_bit_width"] = form["bits"]
    inputs[5] = counts([each - 1 for each in totals])
    inputs[6] = counts([total] if form["total"] == "vector" else total)
    if form["total"] == "const":
        inputs[6] = counts(total).as_const()
    if form["rotary"]:
        attrs["do_rotary"] = 1
        rows = max(total, held or 0) + 8
        inputs[7:9] = rotary_caches(dtype, rows, form["rotary"])
        if form["positions"] == "scattered":
            inputs[9] = integers("int64", (batch, length), 0, rows - length)
        elif form["positions"]:
            starts = np.maximum(np.subtract(totals, new or length), 0)[:, None]
            inputs[9] = literal("int64", starts + np.arange(length) + 3)
    inputs[10] = attention_bias(form["added"], dtype, (batch, heads, length, total))
    if form["sink"]:
        inputs[11] = noise(dtype, (heads,), form["sink"]).as_const()
    if form["normalised"]:
        inputs[14:16] = [uniform(dtype, (size,), 0.25, 1).as_const()] * 2
    inputs[16] = counts(new) if new else None
    gives = [dtype, cache_dtype, cache_dtype] + [dtype] * ("qk_output" in attrs)
    name = words(label, **settings)
    return Draft(dtype, name, up_to_the_last(inputs), attrs, tags=[tag], gives=gives)


def _everyday() -> Iterator[Draft]:
    for label in _CALLS:
        for dtype in DTYPES[:2]:
            yield _draft(dtype, "basic", label)
    for label in ("prompt", "token"):
        yield _draft("bfloat16", "basic", label, size=8)
        yield _draft("float32", "const", label, total="const")
        yield _draft("float32", "optional", label, total="vector")
        yield _draft("float32", "attributes", label, local_window_size=1)
        yield _draft("float32", "attributes", label, local_window_size=7)
        yield _draft("float32", "attributes", label, qk_output=1, softcap=0.5, added="full")
        yield _draft("float32", "large", label, reach=16.0)
        yield _draft("float32", "large", label, reach=16.0, softcap=5.0)
        yield _draft("float32", "large", label, reach=16.0, smooth_softmax=1)
        yield _draft("float32", "large", label, sink=200.0)
        yield _draft("float32", "large", label, added="lowest")
        yield _draft("float32", "large", label, added="minus-inf")
    for label in ("token", "chunk"):
        yield _draft("float32", "optional", label, rotary=16, positions="scattered")
    for features in _FEATURES:
        for label in ("padded-prompt", "token-into-buffer", "chunk"):
            yield _draft("float32", "attributes", label, **features)
        yield _draft("float16", "attributes", "padded-token", **features)
        yield _draft("float16", "attributes", "prompt-into-buffer", **features)
    for added, label in product(BIASES[1:], ("prompt", "padded-token")):
        yield _draft("float32", "broadcast", label, added=added)
    yield replace(_draft("float32", "optional", "prompt"), name="prompt,no-present", gives=None)


def _sizes() -> Iterator[Draft]:
    for keys, size in lengths_and_sizes():
        yield _draft("float32", "boundary", f"token-{keys}", _Call(1, [keys], keys - 1), size=size)
        prompt = _Call(keys, [keys])
        yield _draft("float32", "boundary", f"prompt-{keys}", prompt, heads=(2, 1), size=8)
    yield _draft("float32", "boundary", "prompt", size=4)
    yield _draft("float32", "boundary", "prompt", size=8, rotary=8)
    yield _draft("float32", "boundary", "prompt", size=32, rotary=8)
    # Longer than the blocks in which a kernel takes the softmax piece by piece.
    long = {"token-1031": _Call(1, [1031], 1040), "chunk-1031": _Call(5, [1031], 1026)}
    for (label, call), window in product(long.items(), (-1, 300)):
        wide: dict[str, Any] = {"heads": (2, 1), "size": 128, "local_window_size": window}
        yield _draft("float32", "long", label, call, **wide)
    for model, settings in _MODELS.items():
        for label, call in (("prompt", _Call(24, [24], 0)), ("token", _Call(1, [100], 128))):
            draft = _draft("float32", "model-size", label, call, **settings)
            yield replace(draft, name=words(model, label))


def _newer_forms() -> Iterator[Draft]:
    for label in _PADDED_CHUNKS:
        yield _draft("float32", "optional", label)
        yield _draft("float32", "optional", label, rotary=16, local_window_size=3)
        yield _draft("float16", "optional", label, packed=1, added="full")
    evicting: dict[str, Any] = {"sliding_window_cache": 1, "local_window_size": 4}
    for held in (4, 6):
        for length, totals in ((3, [3, 3]), (9, [9]), (1, [4, 5, 7, 12]), (3, [11]), (8, [15])):
            label = words("evicting", length, totals, held=held)
            yield _draft("float32", "attributes", label, _Call(length, totals, held), **evicting)
        label, call = words("evicting", held=held), _Call(3, [11], held)
        yield _draft("float16", "attributes", label, call, rotary=16, **evicting)
        yield _draft("float32", "attributes", label, call, added="full", **evicting)
        label, call = words("evicting-padded", held=held), _Call(3, [11, 2], held, [2, 1])
        yield _draft("float32", "attributes", label, call, **evicting)
    for bits, scales in product((8, 4), ("PER_TENSOR", "PER_CHANNEL")):
        yield _draft("float32", "quantised", "token", bits=bits, scales=scales)
        yield _draft("float32", "quantised", "chunk-into-buffer", bits=bits, scales=scales)
        yield _draft("float16", "quantised", "token-into-buffer", bits=bits, scales=scales)
    yield _draft("float32", "quantised", "prompt-into-buffer", bits=8, rotary=16, packed=1)
    yield _draft("float32", "boundary", "token-into-last-row", bits=8)
    for dtype in DTYPES[:2]:
        yield _draft(dtype, "optional", "prompt", normalised=1, rotary=16)
    yield _draft("float32", "attributes", "prompt", normalised=1, qk_norm_epsilon=0.5)
    yield _draft("float32", "attributes", "prompt", normalised=1, q_norm_epsilon=0.5)
    yield _draft("float32", "attributes", "prompt", normalised=1, k_norm_epsilon=0.5)


def _forbidden() -> Iterator[Draft]:
    token = _draft("float32", "invalid", "token")
    yield invalid(token, "causal=2", {}, causal=2)
    yield invalid(token, "window-without-causal", {}, causal=0, local_window_size=3)
    yield invalid(token, "evicting-without-window", {}, sliding_window_cache=1)
    yield invalid(token, "window-beyond-cache", {}, sliding_window_cache=1, local_window_size=7)
    quantised = _draft("float32", "invalid", "token", bits=8)
    yield invalid(quantised, "quantised-without-scales", {12: None, 13: None})


@recipe(NAME)
def group_query_attention_cases(_: str) -> Iterator[Draft]:
    for drafts in (_everyday, _sizes, _newer_forms, _forbidden):
        yield from drafts()
