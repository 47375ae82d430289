"""What the attention operators share: splitting into heads, rotating, and weighing values."""

import math
from dataclasses import dataclass

import numpy as np

from opconform.operators import (
    Array,
    NoReference,
    Real,
    coefficient,
    joined,
    real,
    require,
    require_room,
    softmax_over,
    summed,
    tanh,
    where,
)

DTYPES = ("float32", "float16", "bfloat16")
SWAP_HEADS = (0, 2, 1, 3)

# Exporters hide a key with the lowest float. Added to a score, that may overflow, and harmlessly.
_HIDES_BELOW = -30000.0
# A key whose score is this far below the greatest has a weight that float32 can't tell from 0.
_NEGLIGIBLE_GAP = 100.0


def by_head(x: Real, heads: int, name: str) -> Real:
    """(batch, sequence, heads * size) as (batch, heads, sequence, size)."""
    require(x.ndim == 3, f"{name} must have rank 3, not {x.ndim}")
    batch, length, width = x.shape
    require(0 < heads <= width and width % heads == 0, f"{name} must split into {heads} heads")
    return x.reshape((batch, length, heads, width // heads)).transpose(SWAP_HEADS)


def by_token(x: Real) -> Real:
    """The inverse of `by_head`."""
    batch, heads, length, size = x.shape
    return x.transpose(SWAP_HEADS).reshape((batch, length, heads * size))


def in_a_row(axis: int, *parts: Real) -> Real:
    return joined(lambda arrays: np.concatenate(arrays, axis), parts)


def rotated(x: Real, cos: Array, sin: Array, positions: Array, interleaved: int) -> Real:
    """Turns as much of each head as the tables cover. `positions` is (batch or 1, sequence)."""
    require(
        cos.ndim == 2 and cos.shape == sin.shape, "the two caches must be matrices of one shape"
    )
    half = cos.shape[1]
    require(0 < 2 * half <= x.shape[3], "a cache must be at most half as wide as a head")
    require(((positions >= 0) & (positions < len(cos))).all(), "a position is outside the caches")
    c, s = real(cos[positions][:, None]), real(sin[positions][:, None])
    order = np.arange(2 * half)
    pairs = order.reshape(half, 2).T if interleaved else order.reshape(2, half)
    a, b = x[..., pairs[0]], x[..., pairs[1]]
    turned = in_a_row(3, a * c - b * s, a * s + b * c)[..., np.argsort(pairs.ravel())]
    return in_a_row(3, turned, x[..., 2 * half :])


def require_switches(**attrs: int) -> None:
    """Some kernels ask whether such an attribute is 1, and others whether it is 0."""
    for name, value in attrs.items():
        if value not in (0, 1):
            raise NoReference(f"{name} has a meaning only as 0 or 1")


def require_bias_shape(bias: Array | None, shape: tuple[int, ...]) -> None:
    """`shape` is that of the scores."""
    if bias is not None:
        require(
            bias.shape[2:] == shape[2:] and all(bias.shape[at] in (1, shape[at]) for at in (0, 1)),
            f"attention_bias must have shape {[*shape]}, or 1 for the batch or the heads",
        )


def scaled_scores(q: Real, k: Real, scale: float | None) -> Real:
    """Q K' * scale. A root of the scale on each factor rounds more than any other placement."""
    if scale is not None and not 0 < scale < math.inf:
        raise NoReference("only a positive scale has a meaning; kernels take 0 for the default")
    require_room((*q.shape[:3], k.shape[2]))
    root = coefficient(math.sqrt(scale or q.shape[3] ** -0.5), q.dtype)
    return summed(np.matmul, q * root, k.transpose((0, 1, 3, 2)) * root)


def capped(scores: Real, softcap: float) -> Real:
    if not 0 <= softcap < math.inf:
        raise NoReference("only a positive softcap has a meaning")
    cap = coefficient(softcap, scores.dtype)
    return tanh(scores / cap) * cap if softcap else scores


@dataclass(frozen=True)
class Attended:
    output: Real  # by head
    logits: Real  # what enters the softmax; not judged for a hidden key
    weights: Real


def attend(
    scores: Real,
    values: Real,
    hidden: Array,
    addends: list[Array],
    *,
    penalty: float = -math.inf,
    sinks: Real | None = None,
) -> Attended:
    """softmax(scores + addends) V, over the keys that are not `hidden`.

    A kernel may drop a hidden key, or lower its score by `penalty`. A row in which that makes a
    difference is not judged, nor is one with no key left. `sinks` join each head's denominator.
    """
    dtype = scores.dtype
    lowered = scores.value + np.where(hidden, penalty, 0.0)
    for addend in addends:
        wide = addend.astype(np.float64)
        lowered, hidden = lowered + wide, hidden | (wide < _HIDES_BELOW)
        scores = scores + real(np.where(wide < _HIDES_BELOW, 0.0, wide), dtype)
    seen = np.where(hidden, -np.inf, lowered).max(3, keepdims=True, initial=-np.inf)
    unseen = np.where(hidden, lowered, -np.inf).max(3, keepdims=True, initial=-np.inf)
    is_open = ~(np.isfinite(seen) & (unseen < seen - _NEGLIGIBLE_GAP))

    logits = where(hidden, real(-np.inf, dtype), scores)
    keys = logits.shape[3]
    if sinks is not None:
        column = sinks.moved(lambda each: np.broadcast_to(each[:, None, None], seen.shape))
        logits = in_a_row(3, logits, column)
    # `softmax_over` leaves a hidden key a little room, and a sum would count it as a term.
    weights = where(hidden, real(0.0, dtype), softmax_over(logits, (3,))[..., :keys])
    weights = weights.undefined_where(is_open)
    output = summed(np.matmul, weights, values)
    return Attended(
        output.undefined_where(is_open | ~np.isfinite(output.value)),
        scores.undefined_where(hidden),
        weights,
    )
