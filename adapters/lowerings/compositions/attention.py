"""Attention, LinearAttention and RotaryEmbedding."""

import math

import numpy as np

from opconform.adapters.lowerings.compositions.steps import (
    along,
    cast,
    composition,
    constant,
    filled,
    joined,
    moved,
    need_short,
    numbered,
    part,
    reduced,
    repeated,
    reshape,
    step,
    take,
    wide,
)
from opconform.adapters.lowerings.core import Node, Value


def _by_head(x: Value, heads: int) -> Value:
    """As (batch, heads, sequence, head size)."""
    if x.rank == 4:
        return x
    return moved(reshape(x, *x.shape[:2], heads, x.shape[2] // heads), 2, 1)


def _in_rank(y: Value, rank: int) -> Value:
    """But for a last Reshape."""
    return y if rank == 4 else moved(y, 1, 2)


def _mask_bias(mask: Value, keys: int, dtype: str) -> Value:
    if mask.dtype == "bool":
        mask = step("Where", mask, constant(0, dtype), -math.inf)
    bias = cast(mask, dtype)
    if bias.rank and 1 < bias.shape[-1] < keys:
        return joined([bias, filled(bias, -1, keys - bias.shape[-1], -math.inf)], -1)
    return bias


def _hidden_keys(node: Node, queries: int, keys: int) -> list[Value]:
    past, lengths = node.input(4), node.input(6)
    positions, hidden = numbered(keys, 3, 4), []
    offset = constant(past.shape[2] if past else 0, "int32")
    if lengths:
        valid = along(cast(lengths, "int32"), 0, 4)
        hidden.append(step("GreaterOrEqual", positions, valid))
        offset = offset if past else step("Sub", valid, queries)
    ahead = step("Sub", positions, step("Add", numbered(queries, 2, 4), offset))
    left, right = node["left_window_size"], node["right_window_size"]
    if node["is_causal"]:
        hidden.append(step("Greater", ahead, 0))
    if left >= 0:
        hidden.append(step("Less", ahead, -min(left, keys + queries)))
    if right >= 0:
        hidden.append(step("Greater", ahead, min(right, keys + queries)))
    return hidden


def _weights(scores: Value) -> Value:
    """A query that sees no key gives zeros."""
    if not np.isneginf(scores.values).all(-1).any():
        return step("Softmax", scores)
    is_blind = step("Equal", reduced("ReduceMax", scores, 3, keep=True), -math.inf)
    return step("Where", is_blind, 0, step("Softmax", step("Where", is_blind, 0, scores)))


# The weights are computed in at least float32, which only a float64 `softmax_precision` betters.
@composition("Attention", ignoring=["softmax_precision"], follows_reference=True)
def attention(node: Node, query: Value, key: Value, value: Value, *_: Value | None) -> list[Value]:
    mask, past_key, past_value = map(node.input, (3, 4, 5))
    q = wide(_by_head(query, node["q_num_heads"]))
    k, v = (_by_head(x, node["kv_num_heads"]) for x in (key, value))
    if past_key and past_value:
        k, v = joined([past_key, k], 2), joined([past_value, v], 2)
    keys, values = (repeated(cast(x, q.dtype), q.shape[1] // k.shape[1], 1) for x in (k, v))
    root = math.sqrt(node["scale"] or 1 / math.sqrt(q.shape[3]))
    scores = capped = step("MatMul", step("Mul", q, root), step("Mul", moved(keys, 2, 3), root))
    if cap := node["softcap"]:
        capped = step("Mul", step("Tanh", step("Div", scores, cap)), cap)
    biased = step("Add", capped, _mask_bias(mask, k.shape[2], q.dtype)) if mask else capped
    for hidden in _hidden_keys(node, q.shape[2], k.shape[2]):
        biased = step("Add", biased, step("Where", hidden, -math.inf, constant(0, q.dtype)))
    weights = _weights(biased)
    y = _in_rank(step("MatMul", weights, values), query.rank)
    return [y, k, v, (scores, capped, biased, weights)[node["qk_matmul_output_mode"]]]


@composition("RotaryEmbedding", follows_reference=True)
def rotary_embedding(
    node: Node, x: Value, cosines: Value, sines: Value, positions: Value | None = None
) -> Value:
    def by_token(cache: Value) -> Value:
        rows = step("Gather", wide(cache), positions) if positions else wide(cache)
        return reshape(rows, rows.shape[0], 1, *rows.shape[1:])

    data = wide(_by_head(x, node["num_heads"]))
    width = node["rotary_embedding_dim"] or data.shape[3]
    halves = [(0, width // 2), (width // 2, width)]
    spans = [(0, width, 2), (1, width, 2)] if node["interleaved"] else halves
    (a, b), cos, sin = (part(data, 3, *span) for span in spans), by_token(cosines), by_token(sines)
    first = step("Sub", step("Mul", cos, a), step("Mul", sin, b))
    turned = joined([first, step("Add", step("Mul", sin, a), step("Mul", cos, b))], 3)
    if node["interleaved"]:
        turned = take(turned, np.arange(width).reshape(2, -1).T.ravel(), 3)
    rest = [part(data, 3, width, data.shape[3])] if width < data.shape[3] else []
    return _in_rank(joined([turned, *rest], 3), x.rank)


# Which inputs it has shows the update rule.
@composition("LinearAttention", ignoring=["chunk_size", "update_rule"], follows_reference=True)
def linear_attention(
    node: Node,
    query: Value,
    key: Value,
    value: Value,
    past: Value | None = None,
    decay: Value | None = None,
    beta: Value | None = None,
) -> list[Value]:
    (batch, length, _), key_heads = query.shape, node["kv_num_heads"]
    heads, group = node["v_num_heads"] or key_heads, node["q_num_heads"] // key_heads
    need_short(length)

    def rows(packed: Value, time: int, count: int, sharing: int = 1) -> Value:
        """One token's, as (batch, state head, `sharing` heads, width)."""
        token = part(wide(packed), 1, time, time + 1)
        split = reshape(token, batch, count, sharing, packed.shape[2] // (count * sharing))
        return repeated(split, heads // count, 1)

    shape = (batch, heads, key.shape[2] // key_heads, value.shape[2] // heads)
    state = wide(past) if past else constant(np.zeros(shape), "float32")
    reads, states = [], []
    for time in range(length):
        k, update = rows(key, time, key_heads), rows(value, time, heads)
        if decay:
            state = step("Mul", state, step("Exp", moved(rows(decay, time, heads), 3, 2)))
        if beta:
            missing = step("Sub", update, step("MatMul", k, state))
            update = step("Mul", rows(beta, time, beta.shape[2]), missing)
        state = step("Add", state, step("Mul", moved(k, 3, 2), update))
        read = step("MatMul", rows(query, time, key_heads, group), state)
        reads.append(reshape(read, batch, 1, node.result.shape[2]))
        states.append(reshape(state, batch, 1, math.prod(shape[1:])))
    y = step("Mul", joined(reads, 1), node["scale"] or 1 / math.sqrt(shape[2]))
    return [y, state, joined(states, 1)]
