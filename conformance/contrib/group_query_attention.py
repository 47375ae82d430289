"""GroupQueryAttention: a decoder's attention, in which several heads of Q share one of K and V."""

import numpy as np

from opconform.contrib.heads import (
    DTYPES,
    attend,
    by_head,
    by_token,
    capped,
    require_bias_shape,
    require_switches,
    rotated,
    scaled_scores,
)
from opconform.contrib.key_value_cache import Cached, Step, plain_cache, quantised_cache
from opconform.operators import (
    Array,
    NoReference,
    Output,
    Real,
    coefficient,
    define,
    mean_over,
    operator,
    real,
    require,
    require_room,
    require_shape,
    signature,
)

NAME = "com.microsoft.GroupQueryAttention"

_INPUTS = {
    "query": "T",
    "key": "T",
    "value": "T",
    "past_key": "T_CACHE",
    "past_value": "T_CACHE",
    "seqlens_k": "int32",
    "total_sequence_length": "int32",
    "cos_cache": "T",
    "sin_cache": "T",
    "position_ids": "int64",
    "attention_bias": "T",
    "head_sink": "T",
    "k_scale": "float32",
    "v_scale": "float32",
    "q_norm_weight": "T",
    "k_norm_weight": "T",
    "query_seqlens": "int32",
}
_OUTPUTS = {"output": "T", "present_key": "T_CACHE", "present_value": "T_CACHE", "output_qk": "T"}

define(
    NAME,
    signature=signature(
        inputs=_INPUTS,
        outputs=_OUTPUTS,
        types={"T": DTYPES, "T_CACHE": (*DTYPES, "uint8", "int8", "float8_e4m3fn")},
        attrs={
            "causal": 1,
            "do_rotary": 0,
            "k_norm_epsilon": float,
            "k_quant_type": "NONE",
            "kv_cache_bit_width": int,
            "kv_num_heads": int,
            "local_window_size": -1,
            "num_heads": int,
            "q_norm_epsilon": float,
            "qk_norm_epsilon": 1e-6,
            "qk_output": 0,
            "rotary_interleaved": 0,
            "scale": float,
            "sliding_window_cache": 0,
            "smooth_softmax": -1,
            "softcap": 0.0,
            "v_quant_type": "NONE",
        },
        optional={*_INPUTS, *_OUTPUTS} - {"query", "seqlens_k", "total_sequence_length", "output"},
        required_attrs=["num_heads", "kv_num_heads"],
    ),
)


def _split(
    query: Array, key: Array | None, value: Array | None, heads: int, kv_heads: int
) -> tuple[Real, Real, Real]:
    require(heads > 0 < kv_heads and heads % kv_heads == 0, "kv_num_heads must divide num_heads")
    require((key is None) == (value is None), "key and value go together")
    if key is None or value is None:
        packed = by_head(real(query), heads + 2 * kv_heads, "a packed query")
        return packed[:, :heads], packed[:, heads:-kv_heads], packed[:, -kv_heads:]
    q, k = by_head(real(query), heads, "query"), by_head(real(key), kv_heads, "key")
    if k.shape[2] != q.shape[2]:
        raise NoReference("the reference lacks a key of another length than the query")
    require_shape(key, (*query.shape[:2], kv_heads * q.shape[3]), "key")
    require_shape(value, key.shape, "value")
    return q, k, by_head(real(value), kv_heads, "value")


def _step(
    after: Array, stated: Array | None, length: int, total: int, held: int, window: int | None
) -> Step:
    """`after` counts each entry's tokens, and `stated` the new ones. The past has `held` rows."""
    is_within = ((after > 0) & (after <= total)).all()
    require(is_within, "seqlens_k must be at least 0, and below total_sequence_length")
    require(window or total >= length, "total_sequence_length must cover the query")
    new = np.minimum(after, length) if stated is None else stated[:, None]
    require(((new >= 0) & (new <= np.minimum(after, length))).all(), "query_seqlens is too large")
    if stated is None and total != length > 1:
        require(len(after) == 1, "several tokens after a past need query_seqlens, or a batch of 1")
    if stated is None and (window or total != length) and (new < length).any():
        raise NoReference("kernels take padding only in a first prompt, or with query_seqlens")
    step = Step(after - new, after, held if window else max(held, total), window)
    if window:
        require(held >= window, "the cache must be at least as long as local_window_size")
        return step
    require((step.before <= held).all(), "the past is shorter than seqlens_k says")
    require((step.before + length <= step.capacity).all(), "the present has no room for the query")
    return step


def _normalised(x: Real, weight: Array, epsilon: float) -> Real:
    require_shape(weight, x.shape[3:], "a norm's weight")
    require(0 < epsilon < np.inf, "an epsilon must be finite and positive")
    return x / (mean_over(x * x, (3,)) + coefficient(epsilon, x.dtype)).sqrt() * real(weight)


def _cached(
    step: Step, past: Array | None, new: Real, kind: str, scale: Array | None, bits: int
) -> Cached:
    require(kind in ("NONE", "PER_TENSOR", "PER_CHANNEL"), f"{kind!r} is no quant_type")
    if kind == "NONE":
        if bits or scale is not None:
            raise NoReference("a scale or a bit width has no meaning without a quant_type")
        return plain_cache(step, past, new)
    require(scale is not None, "a quantised cache needs its scale")
    if past is None or scale is None or (scale.size == 1) != (kind == "PER_TENSOR"):
        raise NoReference("the reference needs a past, and a scale that fits the quant_type")
    return quantised_cache(step, past, new, scale, bits)


@operator(NAME)
def group_query_attention(
    query: Array,
    key: Array | None,
    value: Array | None,
    past_key: Array | None,
    past_value: Array | None,
    seqlens_k: Array,
    total_sequence_length: Array,
    cos_cache: Array | None = None,
    sin_cache: Array | None = None,
    position_ids: Array | None = None,
    attention_bias: Array | None = None,
    head_sink: Array | None = None,
    k_scale: Array | None = None,
    v_scale: Array | None = None,
    q_norm_weight: Array | None = None,
    k_norm_weight: Array | None = None,
    query_seqlens: Array | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    causal: int,
    do_rotary: int,
    k_quant_type: str,
    local_window_size: int,
    qk_norm_epsilon: float,
    qk_output: int,
    rotary_interleaved: int,
    sliding_window_cache: int,
    smooth_softmax: int,
    softcap: float,
    v_quant_type: str,
    k_norm_epsilon: float | None = None,
    kv_cache_bit_width: int = 0,
    q_norm_epsilon: float | None = None,
    scale: float | None = None,
    outputs: int,
) -> tuple[Output | None, ...]:
    require(causal in (0, 1), "causal must be 0 or 1")
    require(causal or local_window_size == -1, "local_window_size needs causal=1")
    require(local_window_size > 0 or not sliding_window_cache, "an evicting cache needs a window")
    require_switches(
        do_rotary=do_rotary,
        rotary_interleaved=rotary_interleaved,
        sliding_window_cache=sliding_window_cache,
        smooth_softmax=max(smooth_softmax, 0),
    )
    if local_window_size == 0 or local_window_size < -1:
        raise NoReference("local_window_size has a meaning only if it is positive, or -1")
    if qk_output not in ((1, 2) if outputs == 4 else (0,)):
        raise NoReference("output_qk goes with a qk_output of 1 or 2")

    q, k, v = _split(query, key, value, num_heads, kv_num_heads)
    batch, _, length, _ = q.shape
    if not query.size or (past_key is not None and outputs < 3):
        raise NoReference("kernels differ on an empty query, and on a past without a present")
    # Exporters give it as a column too.
    require(seqlens_k.shape in ((batch,), (batch, 1)), "seqlens_k must be as long as the batch")
    require_shape(query_seqlens, (batch,), "query_seqlens")
    require(total_sequence_length.shape in ((), (1,)), "total_sequence_length must be a scalar")
    require((past_key is None) == (past_value is None), "past_key and past_value go together")
    if past_key is not None:
        require(past_key.ndim == 4, "past_key must have rank 4")
        require_shape(past_value, past_key.shape, "past_value")
    if query_seqlens is not None:
        require(causal and past_key is not None, "query_seqlens needs causal=1 and a past")
    total, held = total_sequence_length.item(), 0 if past_key is None else past_key.shape[2]
    window = local_window_size if sliding_window_cache else None
    step = _step(seqlens_k.reshape(-1, 1) + np.int64(1), query_seqlens, length, total, held, window)
    require_room((batch, num_heads, length, total))
    positions = step.before + np.arange(length)
    is_padding = positions >= step.after

    require((q_norm_weight is None) == (k_norm_weight is None), "the norms' weights go together")
    if q_norm_weight is not None and k_norm_weight is not None:
        own = [qk_norm_epsilon if e is None else e for e in (q_norm_epsilon, k_norm_epsilon)]
        q, k = _normalised(q, q_norm_weight, own[0]), _normalised(k, k_norm_weight, own[1])
    if do_rotary:
        if cos_cache is None or sin_cache is None:
            raise NoReference("do_rotary has no angles without cos_cache and sin_cache")
        require_shape(position_ids, (batch, length), "position_ids")
        turns = positions if position_ids is None else position_ids
        is_first_prompt = query_seqlens is None and total == length
        if is_first_prompt and ((turns != turns[0, 0] + positions) & ~is_padding).any():
            raise NoReference("in a first prompt, some kernels read only the first of position_ids")
        turns = np.where(is_padding, 0, turns)
        q, k = (rotated(x, cos_cache, sin_cache, turns, rotary_interleaved) for x in (q, k))

    keys = _cached(step, past_key, k, k_quant_type, k_scale, kv_cache_bit_width)
    values = _cached(step, past_value, v, v_quant_type, v_scale, kv_cache_bit_width)
    columns, shared = np.arange(total), np.arange(num_heads) // (num_heads // kv_num_heads)
    require_room((batch, num_heads, total, q.shape[3]))
    k, v = (step.tokens_at(columns, each.past, each.new)[:, shared] for each in (keys, values))
    age = positions[:, None, :, None] - columns
    is_unused = columns >= step.after[:, :, None, None]
    hidden = is_unused | ((age < 0) & bool(causal))
    if local_window_size > 0:
        hidden = hidden | (age >= local_window_size)

    scores = capped(scaled_scores(q, k, scale), softcap)
    require_bias_shape(attention_bias, scores.shape)
    require_shape(head_sink, (num_heads,), "head_sink")
    if head_sink is None and smooth_softmax == 1:
        head_sink = np.zeros(num_heads, query.dtype)
    addends = [] if attention_bias is None else [attention_bias]
    done = attend(scores, v, hidden, addends, sinks=None if head_sink is None else real(head_sink))
    rows = is_padding[:, None, :, None]
    qk = (done.logits if qk_output == 1 else done.weights).undefined_where(rows | is_unused)
    output = by_token(done.output.undefined_where(rows))
    return output, keys.present, values.present, qk if qk_output else None
