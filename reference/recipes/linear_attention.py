"""The cases of LinearAttention."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import inf, nan
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.recipes.coverage import in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import away_from_zero, choice, planted, uniform
from opconform.reference.recipes.networks import trimmed

_RULES = ("gated_delta", "linear", "gated", "delta")
_KEY, _VALUE, _DECAY, _BETA = 1, 2, 4, 5


def _unit_keys(dtype: str, shape: Shape, width: int) -> Fill:
    """The delta rule is stable on these."""

    def normalised(values: Array) -> Array:
        heads = values.reshape(-1, width)
        # A running sum has one order on every machine.
        return np.asarray(heads / np.sqrt(np.square(heads).cumsum(1)[:, -1:])).reshape(shape)

    return away_from_zero(dtype, shape).then(normalised)


def _layer(
    name: str,
    tag: Tag,
    dtype: str = "float32",
    *,
    batch: int = 2,
    length: int = 3,
    heads: tuple[int, int] = (2, 2),
    widths: tuple[int, int] = (4, 3),
    past: str = "same",
    decay: str = "head",
    beta: str = "head",
    states: bool = False,
    opset: int | None = None,
    **attrs: Any,
) -> Draft:
    """`heads` are the query's and the key's, `widths` are d_k and d_v, and `past` is a dtype."""
    rule, (d_k, d_v) = attrs.get("update_rule", "gated_delta"), widths
    count = max(attrs.get("v_num_heads", 0), 0) or heads[1]
    state = dtype if past in ("same", "none") else past
    decays = uniform(dtype, (batch, length, count * (d_k if decay == "key" else 1)), -0.6, -0.02)
    rates = uniform(dtype, (batch, length, count if beta == "head" else 1), 0.2, 0.95)
    inputs = [
        away_from_zero(dtype, (batch, length, heads[0] * d_k)),
        _unit_keys(dtype, (batch, length, heads[1] * d_k), d_k),
        away_from_zero(dtype, (batch, length, count * d_v)),
        None if past == "none" else away_from_zero(state, (batch, count, d_k, d_v)),
        decays if "gated" in rule else None,
        rates if "delta" in rule else None,
    ]
    form = {
        "past": None if past == "same" else past,
        "decay": None if decay == "head" else decay,
        "beta": None if beta == "head" else beta,
    }
    parts = (name, (batch, length), *(["states"] if states else []))
    name = words(*parts, heads=heads, widths=widths, **form, opset=opset, **attrs)
    attrs = {"q_num_heads": heads[0], "kv_num_heads": heads[1], **attrs}
    gives = [dtype, state, state][: 2 + states]
    return Draft(dtype, name, trimmed(inputs), attrs, tags=[tag], gives=gives, opset=opset)


def _with(draft: Draft, position: int, fill: Fill | None) -> Draft:
    inputs = [*draft.inputs, *[None] * _BETA]
    inputs[position] = fill
    return replace(draft, inputs=trimmed(inputs))


def _forms() -> Iterator[Draft]:
    yield _layer("plain", "basic")
    yield _layer("plain", "defaults", past="none")
    for rule in _RULES:
        form: dict[str, Any] = {"update_rule": rule}
        yield _layer("form", "attributes", **form)
        yield _layer("form", "optional", past="none", **form)
        yield _layer("form", "attributes", heads=(4, 2), **form)
        yield _layer("form", "attributes", v_num_heads=6, **form)
        yield _layer("form", "optional", states=True, **form)
        yield _layer("one-token", "boundary", length=1, **form)
        yield _layer("plain", "basic", "float16", **form)
    for row in in_pairs(heads=((2, 2), (3, 1)), decay=("head", "key"), beta=("head", "shared")):
        yield _layer("gates", "attributes", **row)
    yield _layer("gates", "attributes", decay="key", update_rule="gated")
    yield _layer("gates", "attributes", decay="key", widths=(4, 4))
    yield _layer("gates", "attributes", decay="key", beta="shared", v_num_heads=4, states=True)
    yield _layer("form", "attributes", v_num_heads=2)
    yield _layer("form", "attributes", heads=(4, 2), v_num_heads=0, states=True)
    for scale in (0.0, 1.0, 0.3, -2.0):
        yield _layer("form", "attributes", scale=scale)
    for chunk_size in (1, 2, 16):
        yield _layer("form", "attributes", length=5, chunk_size=chunk_size)


def _dtypes() -> Iterator[Draft]:
    small: dict[str, Any] = {"length": 2, "widths": (2, 3)}
    for dtype, past, opset in product(("float16", "bfloat16"), ("same", "float32"), (None, 29)):
        yield _layer("types", "basic", dtype, past=past, opset=opset, **small)
    for past in ("float16", "bfloat16"):
        yield _layer("types", "basic", past=past, opset=29, **small)
        # From opset 29, neither the state nor its snapshots may round the recurrence.
        yield _layer("types", "long", past, length=40, past="none", states=True)
        yield _layer("types", "long", past, length=40, update_rule="linear", opset=29)


def _sizes() -> Iterator[Draft]:
    for rule, length in product(_RULES, (17, 67)):
        yield _layer("chunks", "long", batch=1, length=length, update_rule=rule)
    for length, decay in ((64, "head"), (131, "head"), (131, "key")):
        yield _layer("chunks", "long", batch=1, length=length, decay=decay)
    for widths in ((1, 1), (1, 5), (8, 8), (17, 3), (3, 33), (65, 17)):
        yield _layer("sizes", "boundary", widths=widths)
    yield _layer("sizes", "boundary", batch=5, heads=(7, 7))
    for past in ("same", "none"):
        yield _layer("no-tokens", "empty", length=0, past=past, states=True)
    yield _layer("no-batch", "empty", batch=0)
    yield _layer("decoding", "model-size", batch=1, length=1, heads=(8, 8), widths=(128, 128))
    yield _layer("prefill", "model-size", batch=1, length=24, heads=(4, 2), widths=(64, 64))


def _values() -> Iterator[Draft]:
    def changed(name: str, tag: Tag, position: int, fill: Fill, **form: Any) -> Draft:
        return _with(_layer(name, tag, length=8, **form), position, fill)

    gates, keys, values = (2, 8, 2), (2, 8, 8), away_from_zero("float32", (2, 8, 6))
    # Dividing by the product of these factors overflows.
    yield changed("forgetting", "saturation", _DECAY, uniform("float32", gates, -40, -20))
    yield changed("no-decay", "ties", _DECAY, choice("float32", gates, [0.0, -0.0]))
    yield changed("growing", "boundary", _DECAY, uniform("float32", gates, 0, 0.5))
    yield changed("rates-at-the-ends", "ties", _BETA, choice("float32", gates, [0, 1]))
    yield changed("rates-up-to-two", "boundary", _BETA, uniform("float32", gates, 1, 2))
    for rule in ("linear", "gated_delta"):
        short = uniform("float32", keys, -0.4, 0.4)
        yield changed("keys-not-normalised", "boundary", _KEY, short, update_rule=rule)
    yield changed("large", "large", _VALUE, values.then(lambda v: v * 2.0**100))
    yield changed("tiny", "tiny", _VALUE, values.then(lambda v: v * 2.0**-100), past="none")
    # The other heads must not be touched.
    yield changed("inf", "inf", _VALUE, planted(values, [inf]))
    yield changed("nan", "nan", _VALUE, planted(values, [nan]))


def _invalid() -> Iterator[Draft]:
    gate = uniform("float32", (2, 3, 2), 0.1, 0.9)
    yield _with(_layer("no-decay", "invalid"), _DECAY, None)
    yield _with(_layer("no-beta", "invalid"), _BETA, None)
    yield _with(_layer("unused-decay", "invalid", update_rule="delta", opset=29), _DECAY, gate)
    yield _with(_layer("unused-beta", "invalid", update_rule="gated", opset=29), _BETA, gate)
    yield _layer("unknown", "invalid", update_rule="softmax")
    yield _layer("indivisible", "invalid", heads=(3, 2))
    yield _layer("negative", "invalid", v_num_heads=-2)
    yield _layer("both-grouped", "invalid", heads=(4, 2), v_num_heads=4)


def linear_attention_drafts(_: str) -> Iterator[Draft]:
    yield from (*_forms(), *_dtypes(), *_sizes(), *_values())
    yield from (replace(draft, expect_error=True) for draft in _invalid())
