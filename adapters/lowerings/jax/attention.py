"""Attention, where jax.nn.dot_product_attention means the same."""

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.jax.calls import cast, jnp, lax, nn, rule

_SWAP_HEADS = (0, 2, 1, 3)
# JAX hides a key behind a huge finite score, which a bias beyond this could rival.
_LARGEST_BIAS = 1e30


def _by_token(x: Value, heads: int | None) -> Value:
    """As (batch, sequence, heads, head size), with its shape."""
    if x.rank == 4:
        result, shape = lax.transpose(x, _SWAP_HEADS), [x.shape[axis] for axis in _SWAP_HEADS]
    else:
        assert heads
        shape = [*x.shape[:2], heads, x.shape[2] // heads]
        result = lax.reshape(x, shape)
    result.known_shape = tuple(shape)
    return result


def _grown(x: Value, extra: int) -> Value:
    """JAX takes heads of one size. Zeros at their ends change no score."""
    return jnp.pad(x, [(0, 0)] * 3 + [(0, extra)]) if extra > 0 else x


def _window(node: Node, reach: int) -> list[int]:
    """How many keys a query sees before and after its own place."""
    sizes = (node.attrs.get(f"{side}_window_size", -1) for side in ("left", "right"))
    return [reach if size < 0 else min(size, reach) for size in sizes]


def _need_a_key_for_each_query(node: Node, length: int, total: int) -> None:
    mask, lengths = node.input(3), node.input(6)
    left, right = _window(node, length + total)
    ahead = np.arange(total) - np.arange(length)[:, None]
    seen = (-ahead <= left) & (ahead <= (0 if node["is_causal"] else right))
    if lengths:
        seen = seen & (np.arange(total) < lengths.values.reshape(-1, 1, 1, 1))
    if mask and mask.is_float:
        bias = mask.values.astype(np.float64)
        need(((np.abs(bias) < _LARGEST_BIAS) | (bias == -np.inf)).all(), "the bias is huge")
        seen = seen & (bias > -np.inf)
    elif mask:
        seen = seen & mask.values
    need(seen.any(-1).all(), "JAX doesn't give zeros for a query that sees no key")


@rule("Attention", ignoring=["qk_matmul_output_mode"])  # which is for an output that it lacks
def attention(node: Node, query: Value, key: Value, value: Value, *_: Value | None) -> list[Value]:
    mask, past_key, past_value, lengths = map(node.input, range(3, 7))
    need(query.dtype == value.dtype, "JAX's attention takes one dtype")
    need(query.dtype != "float64", "JAX's attention takes its softmax in float32")
    need(query.dtype != "float16", "under jit on the CPU, JAX's attention takes no float16")
    need(query.size and key.size and value.size, "JAX's attention takes no empty input")
    need(node["scale"] != 0, "the definition takes no scale of zero")
    q = _by_token(query, node["q_num_heads"])
    k, v = (_by_token(part, node["kv_num_heads"]) for part in (key, value))
    key_size, value_size = k.shape[3], v.shape[3]
    length, total = q.shape[1], k.shape[1] + (past_key.shape[2] if past_key else 0)
    window = _window(node, length + total)
    has_window = min(window) < length + total
    is_offset = past_key.shape[2] if past_key else lengths and set(lengths.ints) != {length}
    need(not (is_offset and (node["is_causal"] or has_window)), "JAX's masks start at the top left")
    if mask:
        need(mask.is_float or mask.dtype == "bool", "JAX's attention takes no integer mask")
        need(mask.shape[-1:] == (total,), "JAX's attention doesn't pad a short mask")
    scored = (part.values for part in (query, key, past_key) if part)
    need(all(np.isfinite(part).all() for part in scored), "JAX's masks would replace a NaN score")
    _need_a_key_for_each_query(node, length, total)
    if past_key and past_value:
        k = jnp.concatenate([_by_token(past_key, None), k], 1)
        v = jnp.concatenate([_by_token(past_value, None), v], 1)
    y = nn.dot_product_attention(
        _grown(q, value_size - key_size),
        _grown(k, value_size - key_size),
        _grown(v, key_size - value_size),
        bias=mask if mask and mask.is_float else None,
        mask=mask if mask and not mask.is_float else None,
        scale=node["scale"] or (key_size**-0.5 if key_size < value_size else None),
        is_causal=bool(node["is_causal"]),
        key_value_seq_lengths=lengths and cast(lengths, "int32"),
        local_window_size=window if has_window else None,
    )
    if value_size < key_size:
        y = lax.slice_in_dim(y, 0, value_size, axis=3)
    y = lax.transpose(y, _SWAP_HEADS) if query.rank == 4 else lax.reshape(y, node.result.shape)
    return [y, lax.transpose(k, _SWAP_HEADS), lax.transpose(v, _SWAP_HEADS)]
