"""The cases of MultiHeadAttention and Attention."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opconform.contrib.head_fills import (
    BIASES,
    HIDING_BIASES,
    attention_bias,
    attributes_among,
    counts,
    invalid,
    lengths_and_sizes,
    noise,
    up_to_the_last,
    zeros_and_ones,
)
from opconform.contrib.heads import DTYPES
from opconform.contrib.multi_head_attention import MULTI_HEAD, PROJECTING
from opconform.operators import Draft, Fill, Tag, in_pairs, recipe, sparse, words

_FORM: dict[str, Any] = {
    "batch": 2,
    "heads": 3,
    "queries": 5,
    "size": 8,
    "v_size": None,
    "reach": 1.0,
    "bias": None,  # of the projections: "const" or "fed"
    "mask": None,
    "added": None,  # the kind of attention_bias
    "past": None,
}
_MULTI_HEAD_FORM: dict[str, Any] = _FORM | {"keys": None, "layout": "apart", "gives": None}
_PROJECTING_FORM: dict[str, Any] = _FORM | {"bias": "const", "weights": "const", "width": None}
_MASKS = ("lengths", "lengths-and-starts", "per-key", "per-query")
# A projection sums this many terms that are not zero, so that its bound stays sharp.
_TERMS = 8


def _mask(kind: str | None, batch: int, queries: int, keys: int) -> Fill | None:
    ends = [max(keys - 2 * ((row + 1) % 3), 2) for row in range(batch)]
    starts = [row * length for length in (queries, keys) for row in range(batch + 1)]
    masks = {
        None: None,
        "lengths": counts(ends),
        "ends-and-starts": counts([*ends, *(1 - row % 2 for row in range(batch))]),
        "left-padded": counts([keys] * batch + [row + 1 for row in range(batch)]),
        "lengths-and-starts": counts(ends + starts),
        "per-key": zeros_and_ones((batch, keys)),
        "per-key-left-padded": zeros_and_ones((batch, keys)).then(
            lambda seen: np.arange(keys) > np.arange(len(seen))[:, None]
        ),
        "per-query": zeros_and_ones((batch, queries, keys)),
        "square": zeros_and_ones((batch, 1, keys + 2, keys + 2)),
    }
    return masks[kind]


def _multi_head(dtype: str, tag: Tag, **settings: Any) -> Draft:
    form = _MULTI_HEAD_FORM | settings
    batch, heads, queries, size = form["batch"], form["heads"], form["queries"], form["size"]
    keys, v_size, past = form["keys"] or queries, form["v_size"] or size, form["past"]
    shapes: dict[str, list[tuple[int, ...]]] = {
        "apart": [(queries, heads * size), (keys, heads * size), (keys, heads * v_size)],
        "by-head": [(queries, heads * size), (heads, keys, size), (heads, keys, v_size)],
        "packed-kv": [(queries, heads * size), (keys, heads, 2, size)],
        "packed-qkv": [(queries, heads, 3, size)],
    }
    inputs: list[Fill | None] = [None] * 8
    for at, shape in enumerate(shapes[form["layout"]]):
        inputs[at] = noise(dtype, (batch, *shape), form["reach"])
    if form["bias"]:
        bias = noise(dtype, (heads * (2 * size + v_size),), 0.5).as_const(form["bias"] == "const")
        if form["layout"] == "by-head":
            bias = bias.then(lambda values: values * (np.arange(len(values)) < heads * size))
        inputs[3] = bias
    total = keys + (past or 0)
    inputs[4] = _mask(form["mask"], batch, queries, total)
    inputs[5] = attention_bias(form["added"], dtype, (batch, heads, queries, total))
    if past is not None:
        inputs[6:] = [noise(dtype, (batch, heads, past, size))] * 2
    gives: list[str | None] = [dtype] * (1 if past is None and form["gives"] != "present" else 3)
    if form["gives"] == "qk":
        gives += [*[None] * (3 - len(gives)), dtype]
    attrs = {"num_heads": heads, **attributes_among(settings, _MULTI_HEAD_FORM)}
    name = words(tag, **settings)
    return Draft(dtype, name, up_to_the_last(inputs), attrs, tags=[tag], gives=gives)


def _projecting(dtype: str, tag: Tag, **settings: Any) -> Draft:
    form = _PROJECTING_FORM | settings
    batch, heads, queries, size = form["batch"], form["heads"], form["queries"], form["size"]
    widths = [heads * size, heads * size, heads * (form["v_size"] or size)]
    width, past = form["width"] or heads * size, form["past"]
    weights = sparse(noise(dtype, (width, sum(widths)), 0.6), 0, _TERMS)
    total = queries + (past or 0)
    inputs = [
        noise(dtype, (batch, queries, width), form["reach"]),
        weights.as_const(form["weights"] == "const"),
        form["bias"] and noise(dtype, (sum(widths),), 0.5).as_const(form["bias"] == "const"),
        _mask(form["mask"], batch, queries, total),
        None if past is None else noise(dtype, (2, batch, heads, past, size)),
        attention_bias(form["added"], dtype, (batch, heads, queries, total)),
    ]
    attrs = {"num_heads": heads, **attributes_among(settings, _PROJECTING_FORM)}
    if form["v_size"]:
        attrs["qkv_hidden_sizes"] = widths
    gives = [dtype] * (1 if past is None else 2)
    name = words(tag, **{key: "none" if each is None else each for key, each in settings.items()})
    return Draft(dtype, name, up_to_the_last(inputs), attrs, tags=[tag], gives=gives)


def _common(draft: Callable[..., Draft], masks: tuple[str, ...]) -> Iterator[Draft]:
    for dtype in DTYPES:
        yield draft(dtype, "basic")
        yield draft(dtype, "attributes", unidirectional=1, queries=4)
        yield draft(dtype, "optional", mask="per-key", queries=4)
        yield draft(dtype, "optional", mask="lengths", added="full", queries=4)
        yield draft(dtype, "optional", past=3, queries=1, unidirectional=1)
        yield draft(dtype, "large", added="lowest")
        yield draft(dtype, "large", mask="per-key", mask_filter_value=-3.4028234e38)
    for row in in_pairs(
        mask=(None, *masks),
        unidirectional=(None, 1),
        past=(None, 3),
        added=(None, "full"),
        scale=(None, 1.5),
    ):
        yield draft("float32", "attributes", **row)
    for mask in masks:
        yield draft("float32", "optional", mask=mask, past=4, queries=1, unidirectional=1)
        yield draft("float32", "optional", mask=mask, past=4, queries=3, unidirectional=1)
        yield draft("float32", "boundary", mask=mask, batch=3, heads=2, queries=35)
    for added, batch in product(BIASES, (2, 3)):
        yield draft("float32", "broadcast", added=added, batch=batch)
    for added in HIDING_BIASES:
        yield draft("float32", "large", added=added, unidirectional=1)
    for mask in ("per-key", "per-query"):
        yield draft("float32", "attributes", mask=mask, mask_filter_value=-2.0)
    for v_size in (4, 16):
        yield draft("float32", "attributes", v_size=v_size)
        yield draft("float32", "attributes", v_size=v_size, mask="per-key")
    yield draft("float32", "optional", mask="per-key-left-padded", unidirectional=1)
    yield draft("float32", "empty", past=0, unidirectional=1)
    for length, size in lengths_and_sizes():
        one: dict[str, Any] = {"batch": 1, "heads": 2}
        yield draft("float32", "boundary", queries=length, size=4, **one)
        yield draft("float32", "boundary", queries=length, size=4, unidirectional=1, **one)
        yield draft("float32", "boundary", queries=1, past=length - 1, size=size, **one)
        yield draft("float32", "boundary", queries=3, size=size + 1, **one)
    yield draft("float32", "boundary", queries=1)
    yield draft("float32", "boundary", heads=1, size=1)
    yield draft("float32", "boundary", heads=17, batch=3, size=2)
    yield draft("float32", "large", reach=16.0)
    yield draft("float32", "large", reach=16.0, unidirectional=1)
    bert: dict[str, Any] = {"batch": 2, "heads": 12, "size": 32, "queries": 24}
    yield draft("float32", "model-size", mask="lengths", **bert)
    yield draft("float32", "model-size", mask="per-key", **bert)
    gpt: dict[str, Any] = {"batch": 1, "heads": 12, "size": 64, "unidirectional": 1}
    yield draft("float32", "model-size", queries=1, past=100, mask="per-key", **gpt)


@recipe(MULTI_HEAD)
def multi_head_attention_cases(_: str) -> Iterator[Draft]:
    yield from _common(_multi_head, _MASKS)
    for dtype, layout in product(DTYPES[:2], ("apart", "by-head", "packed-kv", "packed-qkv")):
        keys = None if layout == "packed-qkv" else 7
        yield _multi_head(dtype, "optional", layout=layout, keys=keys)
        if layout != "packed-kv":
            yield _multi_head(dtype, "optional", layout=layout, keys=keys, bias="const")
    for layout, queries, mask in product(("apart", "by-head"), (1, 9), (None, *_MASKS)):
        yield _multi_head("float32", "optional", layout=layout, queries=queries, keys=7, mask=mask)
    for bias in ("const", "fed"):
        yield _multi_head("float32", "const", bias=bias, v_size=4)
        yield _multi_head("float32", "const", bias=bias, past=3, queries=1)
        yield _multi_head("float32", "const", bias=bias, gives="present")
    yield _multi_head("float32", "optional", gives="present", unidirectional=1)
    yield _multi_head("float32", "optional", past=3, queries=2, keys=4)
    for dtype in DTYPES[:2]:
        yield _multi_head(dtype, "optional", gives="qk", keys=7)
    yield _multi_head("float32", "optional", gives="qk", layout="by-head", queries=1, keys=7)
    yield _multi_head("float32", "optional", gives="qk", past=3, unidirectional=1, scale=1.5)
    # Longer than the blocks in which a kernel takes the softmax piece by piece.
    yield _multi_head("float32", "long", batch=1, heads=1, queries=3, keys=1031, size=128)
    yield _multi_head("float32", "long", batch=1, heads=1, queries=259, keys=5)
    whisper: dict[str, Any] = {"batch": 1, "heads": 6, "size": 64, "bias": "const"}
    yield _multi_head("float32", "model-size", layout="by-head", queries=1, keys=300, **whisper)
    biased = _multi_head("float32", "invalid", bias="const")
    yield invalid(biased, "short-bias", {3: noise("float32", (24,))})
    yield invalid(biased, "narrow-key", {1: noise("float32", (2, 5, 12))})


@recipe(PROJECTING)
def attention_cases(_: str) -> Iterator[Draft]:
    yield from _common(_projecting, (*_MASKS, "ends-and-starts"))
    for weights, v_size in product(("const", "fed"), (None, 8, 4)):
        yield _projecting("float32", "const", weights=weights, bias="fed", v_size=v_size)
    for weights in ("const", "fed"):
        # Not `optional`, which would put them in graphs, where their fault would hide others.
        yield _projecting("float32", "const", weights=weights, bias=None)
        for width in (1, 17, 129, 259):
            yield _projecting("float32", "boundary", weights=weights, width=width)
    for unidirectional in (0, 1):
        yield _projecting("float32", "optional", mask="left-padded", unidirectional=unidirectional)
    yield _projecting("float32", "optional", mask="square")
    plain = _projecting("float32", "invalid")
    yield invalid(plain, "sizes-that-miss-the-weights", {}, qkv_hidden_sizes=[24, 24, 12])
    yield invalid(plain, "heads-that-divide-nothing", {}, num_heads=5)
    uneven = {1: noise("float32", (24, 73)), 2: noise("float32", (73,))}
    yield invalid(plain, "weights-not-in-thirds", uneven)
    cached = _projecting("float32", "invalid", past=3)
    yield replace(invalid(cached, "past-without-present", {}), gives=None)
