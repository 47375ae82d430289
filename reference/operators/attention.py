"""Attention and RotaryEmbedding."""

import math

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER, Array, Shape, is_float, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Output
from opconform.reference.formats import format_named
from opconform.reference.functions import tanh
from opconform.reference.indexing import (
    positions,
)
from opconform.reference.real import Real, joined, real, where
from opconform.reference.recipes.attention import attention_drafts, rotary_drafts
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_broadcast_to, require_rank, require_shape
from opconform.reference.statistics import coefficient, softmax_over
from opconform.reference.sums import summed

recipe("Attention")(attention_drafts)
recipe("RotaryEmbedding")(rotary_drafts)

_SWAP_HEADS = (0, 2, 1, 3)


def _by_head(x: Array, heads: int | None) -> Array:
    """As (batch, heads, sequence, head size)."""
    if x.ndim == 4:
        return x
    heads = heads or 0
    require(
        x.ndim == 3 and heads > 0 and x.shape[2] % heads == 0,
        "an input must be 4-D, or 3-D with a number of heads that divides it",
    )
    require_room((*x.shape[:2], heads, x.shape[2] // heads))
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).transpose(_SWAP_HEADS)


def _in_rank(y: Real, rank: int) -> Real:
    batch, heads, length, size = y.shape
    return y if rank == 4 else y.transpose(_SWAP_HEADS).reshape((batch, length, heads * size))


def _scores(q: Array, k: Array, scale: float | None) -> Real:
    """Scaling both factors by the root, as defined, rounds more than any other placement."""
    if scale is None and q.shape[3] == 0:
        raise NoReference("heads of size 0 have no default scale")
    scale = 1 / math.sqrt(q.shape[3]) if scale is None else scale
    if scale <= 0:
        raise NoReference("the definition takes the root of the scale")
    root = real(math.sqrt(scale), name_of(q.dtype))
    if math.frexp(root.value)[0] != 0.5:  # the function body takes this root in float32
        root = root.widened(root.value * format_named("float32").eps)
    return summed(np.matmul, real(q) * root, real(k.swapaxes(2, 3)) * root)


def _bias(mask: Array | None, total: int, opset: int) -> Array:
    if mask is None:
        return np.zeros(total)
    if mask.dtype == bool:
        bias = np.where(mask, 0.0, -np.inf)
    elif is_float(name_of(mask.dtype)):
        bias = mask.astype(np.float64)
    else:
        raise NoReference("the definition gives no meaning to an integer mask")
    if opset < 24 or bias.ndim == 0 or bias.shape[-1] >= total:
        return bias
    if bias.shape[-1] == 1:
        raise NoReference("a mask one key wide could be either broadcast or padded")
    missing = np.full((*bias.shape[:-1], total - bias.shape[-1]), -np.inf)
    return np.concatenate([bias, missing], -1)


@operator("Attention", since=23)
def attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    nonpad_kv_seqlen: Array | None = None,
    *,
    is_causal: int = 0,
    q_num_heads: int | None = None,
    kv_num_heads: int | None = None,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int | None = None,
    qk_matmul_output_mode: int = 0,
    left_window_size: int = -1,
    right_window_size: int = -1,
    opset: int,
) -> tuple[Output, ...]:
    require((past_key is None) == (past_value is None), "past_key and past_value go together")
    q, k = _by_head(query, q_num_heads), _by_head(key, kv_num_heads)
    v, dtype = _by_head(value, kv_num_heads), name_of(query.dtype)
    batch, heads = len(q), k.shape[1]
    require(heads and q.shape[1] % heads == 0, "the key heads must divide the query heads")
    require_shape(k, (batch, heads, k.shape[2], q.shape[3]), "K, by head,")
    require_shape(v, (*k.shape[:3], v.shape[3]), "V, by head,")
    require_shape(nonpad_kv_seqlen, (batch,), "nonpad_kv_seqlen")
    offset: Array | int = 0
    if past_key is not None and past_value is not None:
        require_rank(past_key, 4, "past_key")
        require_shape(past_key, (batch, heads, past_key.shape[2], k.shape[3]), "past_key")
        require_shape(past_value, (*past_key.shape[:3], v.shape[3]), "past_value")
        offset = past_key.shape[2]
        k, v = np.concatenate([past_key, k], 2), np.concatenate([past_value, v], 2)
    group, length, total = q.shape[1] // k.shape[1], q.shape[2], k.shape[2]
    require_room((*q.shape[:3], total))

    keys, padding = np.arange(total), np.zeros(total, bool)
    if nonpad_kv_seqlen is not None:
        valid = nonpad_kv_seqlen.reshape(-1, 1, 1, 1)
        padding = keys >= valid
        offset = valid - length if past_key is None else offset
    ahead = keys - (np.arange(length)[:, None] + offset)
    hidden = padding | (bool(is_causal) & (ahead > 0))
    hidden = hidden | ((left_window_size >= 0) & (-ahead > left_window_size))
    hidden = hidden | ((right_window_size >= 0) & (ahead > right_window_size))
    bias = _bias(attn_mask, total, opset)
    require_broadcast_to(bias, (*q.shape[:3], total), "attn_mask")
    bias = np.where(hidden, -np.inf, bias)

    scores = capped = _scores(q, np.repeat(k, group, 1), scale)
    if softcap:
        cap = coefficient(softcap, dtype)
        capped = tanh(scores / cap) * cap
    biased = capped + real(bias, dtype)
    precision = BY_ONNX_NUMBER.get(softmax_precision or 0, dtype)
    require(is_float(precision), "softmax_precision must be a float type")
    # A finer softmax_precision helps little, since the weights are cast back.
    coarsest = max(dtype, precision, key=lambda n: format_named(n).eps)
    weights = softmax_over(biased.cast(coarsest), (3,)).cast(dtype)
    sees_nothing = np.asarray(np.isneginf(bias).all(-1, keepdims=True))
    weights = where(sees_nothing, real(0.0, dtype), weights)
    values = real(np.repeat(v, group, 1))
    if values.format.eps > weights.format.eps:
        weights = weights.cast(values.dtype)
    y = summed(np.matmul, weights, values.cast(weights.dtype)).cast(dtype)

    stages = [stage.undefined_where(padding) for stage in (scores, capped, biased)] + [weights]
    require(0 <= qk_matmul_output_mode <= 3, "qk_matmul_output_mode must be from 0 to 3")
    return _in_rank(y, query.ndim), k, v, stages[qk_matmul_output_mode]


def _by_token(cache: Array, position_ids: Array | None, shape: Shape) -> Real:
    """`shape` is (batch, sequence, half the rotated width). The result has an axis for heads."""
    require_rank(cache, 3 if position_ids is None else 2, "a cache")
    require(cache.shape[-1] == shape[-1], "a cache must be half as wide")
    if position_ids is not None:
        require_rank(position_ids, 2, "position_ids")
        require_broadcast_to(position_ids, shape[:2], "position_ids")
        cache = cache[positions(position_ids, len(cache))]
    require_broadcast_to(cache, shape, "a cache")
    return real(cache[:, None])


@operator("RotaryEmbedding", since=23)
def rotary_embedding(
    x: Array,
    cos_cache: Array,
    sin_cache: Array,
    position_ids: Array | None = None,
    *,
    interleaved: int = 0,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Real:
    data = real(_by_head(x, num_heads))
    width = rotary_embedding_dim or data.shape[3]
    half = width // 2
    require(
        width % 2 == 0 and 0 <= width <= data.shape[3], "the rotated width must be even, and fit"
    )
    wanted = (data.shape[0], data.shape[2], half)
    cos, sin = (_by_token(cache, position_ids, wanted) for cache in (cos_cache, sin_cache))
    first = slice(0, width, 2) if interleaved else slice(0, half)
    second = slice(1, width, 2) if interleaved else slice(half, width)
    a, b = data[..., first], data[..., second]

    def in_place(parts: list[Array]) -> Array:
        whole = parts[0].copy()
        whole[..., first], whole[..., second] = parts[1:]
        return whole

    return _in_rank(joined(in_place, [data, cos * a - sin * b, sin * a + cos * b]), x.ndim)
