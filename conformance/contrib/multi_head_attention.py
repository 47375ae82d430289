"""MultiHeadAttention, and Attention, which first projects one input to its Q, K and V."""

from collections.abc import Sequence

import numpy as np

from opconform.contrib.heads import (
    DTYPES,
    SWAP_HEADS,
    Attended,
    attend,
    by_head,
    by_token,
    in_a_row,
    require_bias_shape,
    require_switches,
    scaled_scores,
)
from opconform.operators import (
    Array,
    NoReference,
    Real,
    define,
    joined,
    operator,
    real,
    require,
    require_room,
    require_shape,
    signature,
    summed,
)

MULTI_HEAD = "com.microsoft.MultiHeadAttention"
PROJECTING = "com.microsoft.Attention"

_ATTRS = {"mask_filter_value": -10000.0, "num_heads": int, "scale": float, "unidirectional": 0}
_MULTI_HEAD_OPTIONS = {
    "key": "T",
    "value": "T",
    "bias": "T",
    "key_padding_mask": "int32",
    "attention_bias": "T",
    "past_key": "T",
    "past_value": "T",
    "past_sequence_length": "int32",
    "cache_indirection": "int32",
}
_PROJECTING_OPTIONS = {
    "bias": "T",
    "mask_index": "int32",
    "past": "T",
    "attention_bias": "T",
    "past_sequence_length": "int32",
}
_SHARED_BUFFER = "a case can't make the past and the present one buffer"

define(
    MULTI_HEAD,
    signature=signature(
        inputs={"query": "T", **_MULTI_HEAD_OPTIONS},
        outputs={"output": "T", "present_key": "T", "present_value": "T", "qk": "QK"},
        types={"T": DTYPES, "QK": DTYPES},
        attrs=_ATTRS,
        optional=[*_MULTI_HEAD_OPTIONS, "present_key", "present_value", "qk"],
        required_attrs=["num_heads"],
    ),
)
define(
    PROJECTING,
    signature=signature(
        inputs={"input": "T", "weights": "T", **_PROJECTING_OPTIONS},
        outputs={"output": "T", "present": "T"},
        types={"T": DTYPES},
        attrs={
            **_ATTRS,
            "do_rotary": 0,
            "past_present_share_buffer": int,
            "qkv_hidden_sizes": list[int],
            "rotary_embedding_dim": int,
        },
        optional=[*_PROJECTING_OPTIONS, "present"],
        required_attrs=["num_heads"],
    ),
)


def _outside_the_text(mask: Array, batch: int, queries: int, keys: int) -> Array:
    """The keys that a mask of positions hides, as (batch, keys)."""
    require(
        len(mask) in (batch, 2 * batch, 3 * batch + 2),
        "a mask of rank 1 must be as long as the batch, twice that, or thrice that and 2",
    )
    ends = mask[:batch, None]
    starts = mask[batch:, None] if len(mask) == 2 * batch else np.zeros_like(ends)
    if len(mask) > 2 * batch:
        padded = np.outer([queries, keys], np.arange(batch + 1)).ravel()
        if (mask[batch:] != padded).any():
            raise NoReference("kernels differ on a mask that starts a sequence within a row")
    if ((starts < 0) | (ends < starts) | (ends > keys)).any():
        raise NoReference("the mask names a position outside the keys")
    return np.asarray((np.arange(keys) < starts) | (np.arange(keys) >= ends))


def _zeros_of(mask: Array, batch: int, queries: int, keys: int) -> Array:
    """The keys that a mask of zeros and ones hides, in a shape that broadcasts to the scores."""
    if not np.isin(mask, (0, 1)).all():
        raise NoReference("such a mask has a meaning only for 0 and 1")
    if mask.ndim == 4:
        longest = max(keys, mask.shape[3])
        require_shape(mask, (batch, 1, longest, longest), "the mask")
        return np.asarray(mask[:, :, keys - queries : keys, :keys] == 0)
    require_shape(mask, (batch, keys) if mask.ndim == 2 else (batch, queries, keys), "the mask")
    return np.asarray((mask[:, None, None] if mask.ndim == 2 else mask[:, None]) == 0)


def _masked(
    scores: Real,
    v: Real,
    new_keys: int,
    mask: Array | None,
    bias: Array | None,
    unidirectional: int,
    mask_filter_value: float,
) -> Attended:
    """The last `new_keys` keys came with this call, and the others from the past."""
    batch, _, queries, keys = scores.shape
    require_switches(unidirectional=unidirectional)
    require_bias_shape(bias, scores.shape)
    if not mask_filter_value < 0:
        raise NoReference("only a negative mask_filter_value hides a key")
    if unidirectional and queries != new_keys:
        raise NoReference("kernels align a causal mask differently where Q and K differ in length")
    own_key = np.arange(queries)[:, None] + keys - queries
    hidden = (np.arange(keys) > own_key) & bool(unidirectional)
    addends, is_padding = [] if bias is None else [bias], np.asarray(False)
    if mask is not None and mask.ndim == 1:
        outside = _outside_the_text(mask, batch, queries, keys)
        hidden = hidden | outside[:, None, None]
        if queries == new_keys:  # fused kernels skip the queries that are padding too
            is_padding = outside[:, None, keys - queries :, None]
    elif mask is not None:
        zeros = _zeros_of(mask, batch, queries, keys)
        addends.append(np.where(zeros, mask_filter_value, 0.0))
        is_padding = np.asarray((zeros | hidden).all(3, keepdims=True))
    done = attend(scores, v, hidden, addends, penalty=mask_filter_value)
    # Kernels differ on whether their Q K' has the bias and the mask added.
    is_changed = hidden | is_padding | (sum(each != 0 for each in addends) > 0)
    return Attended(
        done.output.undefined_where(is_padding), scores.undefined_where(is_changed), done.weights
    )


def _unpacked(query: Array, key: Array | None, value: Array | None, heads: int) -> list[Real]:
    """Q, K and V by head, from any of the four layouts."""

    def parts(packed: Array, count: int, name: str) -> list[Real]:
        fits = packed.ndim == 5 and packed.shape[2:4] == (heads, count) and packed.shape[4]
        require(fits, f"{name} must be (batch, sequence, {heads}, {count}, head size) when packed")
        return [real(packed[:, :, :, at]).transpose(SWAP_HEADS) for at in range(count)]

    if key is None:
        require(value is None, "value needs key")
        return parts(query, 3, "query")
    q = by_head(real(query), heads, "query")
    if value is None:
        return [q, *parts(key, 2, "key")]
    if key.ndim == value.ndim == 4:
        return [q, real(key), real(value)]
    return [q, by_head(real(key), heads, "key"), by_head(real(value), heads, "value")]


def _with_bias(qkv: Sequence[Real], bias: Array, is_cached: bool) -> list[Real]:
    """`is_cached`: K and V came by head, from an earlier call."""
    widths = [x.shape[1] * x.shape[3] for x in qkv]
    require_shape(bias, (sum(widths),), "bias")
    if is_cached and bias[widths[0] :].any():
        raise NoReference("kernels take the bias of a K and V that come by head to be zero")
    parts = np.split(bias, np.cumsum(widths[:2]))
    return [
        x + real(part.reshape(x.shape[1], 1, x.shape[3]))
        for x, part in zip(qkv, parts, strict=True)
    ]


@operator(MULTI_HEAD)
def multi_head_attention(
    query: Array,
    key: Array | None = None,
    value: Array | None = None,
    bias: Array | None = None,
    key_padding_mask: Array | None = None,
    attention_bias: Array | None = None,
    past_key: Array | None = None,
    past_value: Array | None = None,
    past_sequence_length: Array | None = None,
    cache_indirection: Array | None = None,
    *,
    num_heads: int,
    mask_filter_value: float,
    unidirectional: int,
    scale: float | None = None,
    outputs: int,
) -> tuple[Real | None, ...]:
    if past_sequence_length is not None or cache_indirection is not None:
        raise NoReference(_SHARED_BUFFER)
    q, k, v = _unpacked(query, key, value, num_heads)
    batch, _, _, size = q.shape
    new_keys, key_rank = k.shape[2], 5 if key is None else key.ndim
    require_shape(k.value, (batch, num_heads, new_keys, size), "key, by head,")
    require_shape(v.value, (batch, num_heads, new_keys, v.shape[3]), "value, by head,")
    if bias is not None:
        if key is not None and value is None:
            raise NoReference("kernels take no bias with a packed K and V")
        q, k, v = _with_bias((q, k, v), bias, key_rank == 4)
    require((past_key is None) == (past_value is None), "past_key and past_value go together")
    if past_key is not None and past_value is not None:
        if key_rank != 3 or outputs < 3:
            raise NoReference("kernels take a past only with a present, and a key of rank 3")
        require(past_key.ndim == 4, "past_key must have rank 4")
        require_shape(past_key, (batch, num_heads, past_key.shape[2], size), "past_key")
        require_shape(past_value, past_key.shape, "past_value")
        require(v.shape[3] == size, "with a past, the heads of V must be as large as those of K")
        k, v = in_a_row(2, real(past_key), k), in_a_row(2, real(past_value), v)
    if key_padding_mask is not None:
        is_listed = key_padding_mask.ndim < 4 and key_padding_mask.shape != (2 * batch,)
        require(is_listed, f"key_padding_mask can't have shape {[*key_padding_mask.shape]}")
        if key_padding_mask.shape == (batch, new_keys) != (batch, k.shape[2]):
            raise NoReference("the definition doesn't say how a mask without the past is aligned")
    scores = scaled_scores(q, k, scale)
    done = _masked(
        scores, v, new_keys, key_padding_mask, attention_bias, unidirectional, mask_filter_value
    )
    present = (k, v) if key_rank == 3 else (None, None)
    return by_token(done.output), *present, done.logits


@operator(PROJECTING)
def attention(
    x: Array,
    weights: Array,
    bias: Array | None = None,
    mask_index: Array | None = None,
    past: Array | None = None,
    attention_bias: Array | None = None,
    past_sequence_length: Array | None = None,
    *,
    num_heads: int,
    do_rotary: int,
    mask_filter_value: float,
    unidirectional: int,
    past_present_share_buffer: int = 0,
    qkv_hidden_sizes: Sequence[int] = (),
    scale: float | None = None,
    outputs: int,
) -> tuple[Real, Real | None]:
    if past_present_share_buffer or past_sequence_length is not None:
        raise NoReference(_SHARED_BUFFER)
    if do_rotary:
        raise NoReference("the definition doesn't give the angles of do_rotary")
    require(x.ndim == 3 and weights.ndim == 2, "input must have rank 3, and weights rank 2")
    widths = [*qkv_hidden_sizes] or [weights.shape[1] // 3] * 3
    are_usable = len(widths) == 3 and widths[0] == widths[1] and min(widths) > 0
    require(are_usable, "Q, K and V must have positive hidden sizes, and the first two the same")
    require_shape(weights, (x.shape[2], sum(widths)), "weights")
    require_shape(bias, (sum(widths),), "bias")
    require_room((*x.shape[:2], sum(widths)))
    projected = summed(
        np.matmul, real(x), real(weights), addend=None if bias is None else real(bias)
    )
    q, k, v = (
        by_head(projected[..., end - width : end], num_heads, name)
        for name, width, end in zip("QKV", widths, np.cumsum(widths), strict=True)
    )
    present = None
    if past is not None:
        require(outputs > 1, "past and present go together")
        require(widths[2] == widths[0], "with a past, Q, K and V must have one hidden size")
        require(past.ndim == 5, "past must have rank 5")
        require_shape(past, (2, *k.shape[:2], past.shape[3], k.shape[3]), "past")
        k, v = in_a_row(2, real(past[0]), k), in_a_row(2, real(past[1]), v)
        present = joined(np.stack, [k, v])
    scores = scaled_scores(q, k, scale)
    done = _masked(
        scores, v, x.shape[1], mask_index, attention_bias, unidirectional, mask_filter_value
    )
    return by_token(done.output), present
