"""Softmax, attention and rotary embeddings that are spelt out."""

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern

_AXES = {"last": [-1], "first": [0], "both": [0, 1]}


@pattern(
    result=["softmax", "log-softmax"],
    axes=_AXES,
    shift={"same": "same", "none": None, "first": [0], "all": [0, 1]},
    keepdims=[1, 0],
    reduce=["ReduceSum", "ReduceMean"],
    top=["same", "other", "unshifted"],
    crossed=[("shift", "keepdims"), ("result", "shift"), ("result", "top"), ("result", "keepdims")],
)
def spelt_softmax(
    g: Builder,
    result: str,
    axes: list[int],
    shift: str | list[int] | None,
    keepdims: int,
    reduce: str,
    top: str,
) -> Wire:
    """The greatest element cancels only if it is taken along the sum's axes."""
    x = shifted = g.input([3, 3])
    if shift:
        shifted = x - g.ReduceMax(x, axes=axes if shift == "same" else shift, keepdims=keepdims)
    powers = g.Exp(shifted)
    total = g.op(reduce, powers, axes=axes, keepdims=keepdims)
    above = shifted if top == "same" else x if top == "unshifted" else g.input([3, 3])
    if result == "log-softmax":
        return above - g.Log(total)
    return (powers if top == "same" else g.Exp(above)) / total


@pattern(axis=[-1, 0, 1, None], between=[None, "Add", "Mul"])
def log_of_softmax(g: Builder, axis: int | None, between: str | None) -> Wire:
    y = g.Softmax(g.input([g.batch, 3, 3]), axis=axis)
    return g.Log(g.op(between, y, 0.25) if between else y)


@pattern(
    op=["Add", "Mul"],
    shape={"scalar": [], "last": [3], "column": [3, 1], "larger": [2, 1, 1]},
    axis=[-1, 0],
    crossed=[("shape", "axis")],
)
def shift_then_softmax(g: Builder, op: str, shape: list[int], axis: int) -> Wire:
    """A shift can be dropped only if it is constant along the axis."""
    return g.Softmax(g.op(op, g.input([3, 3]), g.weight(shape, 0.5, 3)), axis=axis)


def _masked(g: Builder, scores: Wire, mask: str | None) -> Wire:
    lower = np.tri(3, dtype=bool)
    if mask in ("causal", "anticausal", "mild"):
        kept = lower.T if mask == "anticausal" else lower
        return scores + g.const(np.where(kept, 0, -2.0 if mask == "mild" else -np.inf))
    if mask in ("where", "where-inverted"):
        if mask == "where":
            return g.Where(g.fed(lower, "bool"), scores, g.const(-1e4))
        return g.Where(g.fed(~lower, "bool"), g.const(-1e4), scores)
    if mask == "full-row":
        return g.Where(g.fed(np.tri(3, k=-1), "bool"), scores, g.const(-1e4))
    if mask == "multiplied":
        return scores * g.fed(lower)
    shapes = {"added": [3, 3], "keys": [3], "queries": [3, 1], "heads": [2, 1, 3]}
    return scores + g.input(shapes[mask]) if mask else scores


_MASKS = [
    *("added", None, "keys", "queries", "heads", "causal", "anticausal", "mild"),
    *("where", "where-inverted", "full-row", "multiplied"),
]


@pattern(
    scale={"usual": 3**-0.5, "other": 0.9, "negative": -0.5, "vector": [0.3, 0.6, 1.2]},
    scaled=["scores", "divided", "query", "key", "both", "masked", "weights", "nothing"],
    mask=_MASKS,
    axis=[-1, 3, 2, 1],
    perm={"last-two": [0, 1, 3, 2], "none": None},
    key_heads=[2, 1],
    values=["own", "keys", "transposed", "narrow"],
)
def dot_product(
    g: Builder,
    scale: float | list[float],
    scaled: str,
    mask: str | None,
    axis: int,
    perm: list[int] | None,
    key_heads: int,
    values: str,
) -> Wire:
    """The length equals the heads' size, so that a missing Transpose still fits."""
    query, key = g.input([g.batch, 2, 3, 3]), g.input([g.batch, key_heads, 3, 3])
    value = g.input([g.batch, key_heads, 3, 2 if values == "narrow" else 3])
    if values in ("keys", "transposed"):
        value = key if values == "keys" else g.Transpose(value, perm=[0, 1, 3, 2])

    def scaled_if(x: Wire, *places: str) -> Wire:
        return x * g.const(scale) if scaled in places else x

    key = g.Transpose(key, perm=perm) if perm else key
    scores = scaled_if(scaled_if(query, "query", "both") @ scaled_if(key, "key", "both"), "scores")
    scores = scores / g.const(scale) if scaled == "divided" else scores
    weights = g.Softmax(scaled_if(_masked(g, scores, mask), "masked"), axis=axis)
    return scaled_if(weights, "weights") @ value


@pattern(
    key_perm={"usual": [0, 2, 3, 1], "untransposed": [0, 2, 1, 3], "heads-last": [0, 3, 2, 1]},
    value_perm={"usual": [0, 2, 1, 3], "none": [0, 1, 2, 3]},
    merge_perm={"usual": [0, 2, 1, 3], "none": [0, 1, 2, 3], "other": [0, 2, 3, 1]},
    divisor={"usual": 2**0.5, "other": 0.8},
    axis=[3, 2],
    mask=["padding", None, "mild", "soft", "late"],
    source=["self", "cross"],
    dtypes=("float32",),
)
def multi_head(
    g: Builder,
    key_perm: list[int],
    value_perm: list[int],
    merge_perm: list[int],
    divisor: float,
    axis: int,
    mask: str | None,
    source: str,
) -> Wire:
    """BERT's block, with its norm and residual. Length, heads and their size are all 2."""
    x = g.LayerNormalization(g.input([2, 2, 4]), g.weight([4], 0.5, 1.5), g.weight([4]))
    memory = x if source == "self" else g.input([2, 2, 4])

    def projected(rows: Wire) -> Wire:
        return rows @ g.weight([4, 4]) + g.weight([4])

    def heads(rows: Wire, perm: list[int]) -> Wire:
        return g.Transpose(g.Reshape(projected(rows), [0, 0, 2, 2]), perm=perm)

    def penalty() -> Wire:
        kept = g.fed([[1, 0.5], [0.25, 1]]) if mask == "soft" else g.fed([[1, 1], [1, 0]], "int32")
        kept = g.Unsqueeze(g.Unsqueeze(kept, axes=[1]), axes=[2])
        kept = kept if mask == "soft" else g.Cast(kept, to=g.dtype)
        return (1.0 - kept) * (-2.0 if mask == "mild" else -10000.0)

    # Exporters put the mask's nodes first, and a fusion may count on that.
    early = penalty() if mask and mask != "late" else None
    scores = heads(x, [0, 2, 1, 3]) @ heads(memory, key_perm) / divisor
    if mask:
        scores = scores + (early or penalty())
    mixed = g.Softmax(scores, axis=axis) @ heads(memory, value_perm)
    return projected(g.Reshape(g.Transpose(mixed, perm=merge_perm), [0, 0, 4])) + x


@pattern(repeat=["each-head", "all-heads"], dtypes=("float32",))
def grouped_heads(g: Builder, repeat: str) -> Wire:
    """Two heads of keys serve four of queries, in the order 0 0 1 1 or else 0 1 0 1."""
    axis = 2 if repeat == "each-head" else 1
    stacked = g.Unsqueeze(g.input([1, 2, 3, 2]), axes=[axis])
    memory = g.Reshape(g.Expand(stacked, [1, 2, 2, 3, 2]), [1, 4, 3, 2])
    scores = g.input([1, 4, 3, 2]) @ g.Transpose(memory, perm=[0, 1, 3, 2])
    return g.Softmax(scores, axis=-1) @ memory


@pattern(
    negated=["second", "first", "neither"],
    order=["crossed", "kept"],
    cut=[2, 1],
    axis=[3, 2],
    halves=["Slice", "Split", "alternate"],
    tables=["repeated", "free", "per-head"],
    op=["Add", "Sub"],
    rotated=["same", "other"],
)
def rotary(
    g: Builder,
    negated: str,
    order: str,
    cut: int,
    axis: int,
    halves: str,
    tables: str,
    op: str,
    rotated: str,
) -> Wire:
    """A fused kernel reads half of each table, and takes the other half for a copy."""
    x = g.input([g.batch, 2, 4, 4])
    source = x if rotated == "same" else g.input([g.batch, 2, 4, 4])
    if halves == "Split":
        first, second = g.several("Split", 2, source, [cut, 4 - cut], axis=axis)
    elif halves == "alternate":
        first, second = (g.Slice(source, [start], [4], [axis], [2]) for start in (0, 1))
    else:
        first, second = g.Slice(source, [0], [cut], [axis]), g.Slice(source, [cut], [4], [axis])
    first, second = (
        -first if negated == "first" else first,
        -second if negated == "second" else second,
    )
    turned = g.Concat(*((second, first) if order == "crossed" else (first, second)), axis=axis)
    angles = np.outer(range(4), [1, 0.3, 0.7, 0.1] if tables == "free" else [1, 0.3, 1, 0.3])
    angles = np.stack([angles, angles + 1] if tables == "per-head" else [angles])[None]
    cos, sin = (g.const(np.round(curve(angles), 3)) for curve in (np.cos, np.sin))
    return g.op(op, x * cos, turned * sin)
