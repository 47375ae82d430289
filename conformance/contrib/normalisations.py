"""Layer normalisation and RMS normalisation, alone or fused with the sum before them."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from opconform.operators import (
    FLOATS,
    Array,
    Expected,
    NoReference,
    Output,
    Real,
    define,
    either,
    exact,
    normalised_over,
    operator,
    real,
    require,
    require_room,
    require_shape,
    rms_normalised_over,
    signature,
)

SKIP = "com.microsoft.SkipLayerNormalization"
SKIP_SIMPLIFIED = "com.microsoft.SkipSimplifiedLayerNormalization"
EMBED = "com.microsoft.EmbedLayerNormalization"
SIMPLIFIED = "SimplifiedLayerNormalization"  # ONNX Runtime puts it in ONNX's own domain

_STASH_TYPES = {1: "float32", 11: "float64"}
_SAVED = ("mean", "inv_std_var", "input_skip_bias_sum")

_skip_signature = partial(
    signature,
    outputs={"output": "T", "mean": "U", "inv_std_var": "U", "input_skip_bias_sum": "T"},
    types={"T": ("float32", "float16", "bfloat16"), "U": ["float32"]},
    attrs={"epsilon": 1e-12},
)

define(
    SKIP,
    signature=_skip_signature(
        inputs=dict.fromkeys(("input", "skip", "gamma", "beta", "bias"), "T"),
        optional=("beta", "bias", *_SAVED),
    ),
)
define(
    SKIP_SIMPLIFIED,
    signature=_skip_signature(
        inputs=dict.fromkeys(("input", "skip", "gamma", "bias"), "T"), optional=("bias", *_SAVED)
    ),
)
define(
    EMBED,
    not_data=[0, 1],
    signature=signature(
        inputs={
            "input_ids": "T1",
            "segment_ids": "T1",
            "word_embedding": "T",
            "position_embedding": "T",
            "segment_embedding": "T",
            "gamma": "T",
            "beta": "T",
            "mask": "T1",
            "position_ids": "T1",
        },
        outputs={"output": "T", "mask_index": "T1", "embedding_sum": "T"},
        types={"T": ("float32", "float16"), "T1": ["int32"]},
        attrs={"epsilon": 1e-12, "mask_index_type": int},
        optional=(
            *("segment_ids", "segment_embedding", "mask", "position_ids"),
            *("mask_index", "embedding_sum"),
        ),
    ),
)
define(
    SIMPLIFIED,
    signature=signature(
        inputs={"X": "T", "scale": "V"},
        outputs={"Y": "V", "inv_std_var": "U"},
        types={"T": FLOATS, "U": _STASH_TYPES.values(), "V": FLOATS},
        attrs={"axis": -1, "epsilon": 1e-5, "stash_type": 1},
        optional=["inv_std_var"],
    ),
)


@operator(SIMPLIFIED, since=1)
def simplified_layer_normalization(
    x: Array, scale: Array, *, axis: int, epsilon: float, stash_type: int
) -> tuple[Real, Real | None]:
    require(-x.ndim <= axis < x.ndim, f"axis {axis} is outside a tensor of rank {x.ndim}")
    if stash_type not in _STASH_TYPES:
        raise NoReference("the reference lacks a stash_type that inv_std_var can't have")
    axes = tuple(range(axis % x.ndim, x.ndim))
    if (1,) * (x.ndim - scale.ndim) + scale.shape != (1,) * axes[0] + x.shape[axis:]:
        raise NoReference("a scale of another shape than the normalised axes is left open")
    data = real(x).cast(_STASH_TYPES[stash_type])
    result, inverse = rms_normalised_over(data, axes, real(scale), epsilon)
    # Over several axes, its kernel and its shape inference give inv_std_var different shapes.
    return result, inverse if len(axes) == 1 else None


@operator(SKIP)
def skip_layer_normalization(
    x: Array,
    skip: Array,
    gamma: Array,
    beta: Array | None = None,
    bias: Array | None = None,
    *,
    epsilon: float,
) -> tuple[Real, Real, Real, Real]:
    total = _with_skip(x, skip, bias)
    return *_normalised(total, gamma, beta, epsilon), total


@operator(SKIP_SIMPLIFIED)
def skip_simplified_layer_normalization(
    x: Array, skip: Array, gamma: Array, bias: Array | None = None, *, epsilon: float
) -> tuple[Real, Real, Real, Real]:
    total = _with_skip(x, skip, bias)
    require_shape(gamma, x.shape[-1:], "gamma")
    result, inverse = rms_normalised_over(_stashed(total), (x.ndim - 1,), real(gamma), epsilon)
    # It subtracts no mean, and nothing says what that output holds.
    mean = real(np.zeros(inverse.shape, np.float32)).undefined_where(np.array(True))
    return result, mean, inverse, total


@operator(EMBED)
def embed_layer_normalization(
    input_ids: Array,
    segment_ids: Array | None,
    word_embedding: Array,
    position_embedding: Array,
    segment_embedding: Array | None,
    gamma: Array,
    beta: Array,
    mask: Array | None = None,
    position_ids: Array | None = None,
    *,
    epsilon: float,
    mask_index_type: int = 1,
) -> tuple[Real, Output | None, Real]:
    require(input_ids.ndim == 2, f"input_ids must have rank 2, not {input_ids.ndim}")
    require(gamma.ndim == 1, f"gamma must have rank 1, not {gamma.ndim}")
    require_shape(segment_ids, input_ids.shape, "segment_ids")
    require_shape(mask, input_ids.shape, "mask")
    if (segment_ids is None) != (segment_embedding is None):
        raise NoReference("only one of segment_ids and segment_embedding is given")
    length = input_ids.shape[1]
    require_room((*input_ids.shape, len(gamma)))
    if position_ids is None:
        position_ids = np.arange(length)[None]
    elif position_ids.shape != (1, length):
        require_shape(position_ids, input_ids.shape, "position_ids")
    terms = [
        _looked_up(word_embedding, input_ids, len(gamma), "word_embedding"),
        _looked_up(position_embedding, position_ids, len(gamma), "position_embedding"),
    ]
    if segment_ids is not None and segment_embedding is not None:
        terms.append(_looked_up(segment_embedding, segment_ids, len(gamma), "segment_embedding"))
    total = _added(terms)
    return (
        _normalised(total, gamma, beta, epsilon)[0],
        _mask_index(mask, len(input_ids)) if mask_index_type == 1 else None,
        # The text leaves the segment's embedding out of this sum, and the kernels add it.
        total.undefined_where(np.array(segment_ids is not None)),
    )


def _looked_up(table: Array, ids: Array, hidden_size: int, name: str) -> Array:
    require(table.shape[1:] == (hidden_size,), f"{name} must have rows of {hidden_size}")
    require(((ids >= 0) & (ids < len(table))).all(), f"an id is outside {name}")
    return np.asarray(table[ids])


def _mask_index(mask: Array | None, batch_size: int) -> Expected:
    """It is the "position of first 0 in mask, or number of words", so judged where those agree."""
    if mask is None:
        return exact(np.zeros(batch_size, np.int32), undefined=True)
    count = (mask == 1).sum(1, dtype=np.int32)
    is_padded_at_end = (mask == (np.arange(mask.shape[1]) < count[:, None])).all(1)
    return exact(count, undefined=~is_padded_at_end)


def _with_skip(x: Array, skip: Array, bias: Array | None) -> Real:
    require(x.ndim in (2, 3), f"input must have rank 2 or 3, not {x.ndim}")
    if x.ndim == 2 or skip.shape not in (x.shape[1:], (1, *x.shape[1:])):
        require_shape(skip, x.shape, "skip")
    require_shape(bias, x.shape[-1:], "bias")
    return _added([x, skip] if bias is None else [x, skip, bias])


def _added(terms: Sequence[Array]) -> Real:
    """Two or three, in any order."""
    first, second, *third = map(real, terms)
    if not third:
        return first + second
    return either(first + second + third[0], first + third[0] + second, second + third[0] + first)


def _stashed(total: Real) -> Real:
    """The statistics have float32's range, but GPUs have added their terms up in 16 bits."""
    if total.dtype == "float32":
        return total
    # A tree of sums rounds each term once at each level, as if the term had that error already.
    roundings = math.log2(total.shape[-1] or 1) + 2
    return total.cast("float32").widened(roundings * total.format.sum_unit * np.abs(total.value))


def _normalised(
    total: Real, gamma: Array, beta: Array | None, epsilon: float
) -> tuple[Real, Real, Real]:
    require_shape(gamma, total.shape[-1:], "gamma")
    require_shape(beta, total.shape[-1:], "beta")
    shift, axes = None if beta is None else real(beta), (total.ndim - 1,)
    # No formula is written, and ONNX Runtime's own kernels take the variance in one pass.
    return normalised_over(_stashed(total), axes, real(gamma), shift, epsilon, one_pass=True)
