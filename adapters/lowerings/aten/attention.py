"""Attention, on `scaled_dot_product_attention`. Whatever hides keys goes into its one mask."""

from math import inf

import numpy as np

from opconform.adapters.lowerings.aten.calls import call, like, rule, shaped
from opconform.adapters.lowerings.aten.layout import padded, permute, view
from opconform.adapters.lowerings.core import Node, Value, need, producer
from opconform.model.dtypes import to_numpy

_SWAP_HEADS = (0, 2, 1, 3)


def _by_head(x: Value, heads: int) -> Value:
    if x.rank == 4:
        return x
    need(heads, "a 3-D input doesn't say how many heads it has")
    return permute(view(x, (*x.shape[:2], heads, x.shape[2] // heads)), _SWAP_HEADS)


def _after(past: Value | None, x: Value) -> Value:
    if past is None:
        return x
    return call(x.dtype, x.resized(2, past.shape[2] + x.shape[2]), "cat", [past, x], 2)


def _window(node: Node) -> list[int]:
    """How far a query sees to each side, or -1 for no limit, as before opset 25."""
    return [node.attrs.get(f"{side}_window_size", -1) for side in ("left", "right")]


def _visible_keys(node: Node, queries: int, keys: int) -> Value:
    """For each query, by the positions alone."""
    past, lengths = node.input(4), node.input(6)
    need(not (lengths and producer(lengths)), "ATen's attention takes no computed lengths")
    valid = lengths.values.reshape(-1, 1, 1, 1) if lengths else keys
    first = past.shape[2] if past else valid - queries if lengths else 0
    ahead = np.arange(keys) - (np.arange(queries)[:, None] + first)
    left, right = _window(node)
    right = 0 if node["is_causal"] else right
    is_near = ((left < 0) | (-ahead <= left)) & ((right < 0) | (ahead <= right))
    return Value.of(is_near & (np.arange(keys) < valid), const=not lengths or lengths.const)


def _over_all_keys(mask: Value, keys: int, dtype: str) -> Value:
    need(mask.dtype in ("bool", dtype), "ATen's mask is boolean, or has the query's dtype")
    if mask.rank < 2:
        mask = view(mask, (1, mask.size))
    if mask.shape[-1] == keys:
        return mask
    need(1 < mask.shape[-1] < keys, "ATen's mask has a column for each key")
    return padded(mask, [(0, keys - mask.shape[-1])], -inf if mask.is_float else 0)


def _both(mask: Value, visible: Value) -> Value:
    if not mask.is_float:
        return like(mask, "logical_and", visible)
    bias = np.where(visible.values, 0, -inf).astype(to_numpy(mask.dtype))
    return like(mask, "add.Tensor", Value.of(bias, const=visible.const))


@rule("Attention")
def attention(node: Node, query: Value, key: Value, value: Value, *_: Value | None) -> list[Value]:
    mask, past_key, past_value, lengths = map(node.input, range(3, 7))
    need(query.dtype == value.dtype, "ATen's attention takes one dtype")
    need(not node.wants(3), "ATen's attention doesn't give its scores")
    q = _by_head(query, node["q_num_heads"])
    k = _after(past_key, _by_head(key, node["kv_num_heads"]))
    v = _after(past_value, _by_head(value, node["kv_num_heads"]))
    has_window = max(_window(node)) >= 0
    is_causal = bool(node["is_causal"])
    mask = mask and _over_all_keys(mask, k.shape[2], q.dtype)
    # ATen's own causal mask starts at the first key, and goes with no other.
    if lengths or has_window or (is_causal and (mask or past_key)):
        visible = _visible_keys(node, q.shape[2], k.shape[2])
        mask, is_causal = _both(mask, visible) if mask else visible, False
    is_grouped = q.shape[1] > k.shape[1]
    settings = {"is_causal": is_causal, "scale": node["scale"], "enable_gqa": is_grouped}
    y = shaped(q, q.resized(3, v.shape[3]), "scaled_dot_product_attention", k, v, mask, **settings)
    return [y if query.rank == 4 else view(permute(y, _SWAP_HEADS), node.result.shape), k, v]
