"""The cases of the normalisations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import nan
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.recipes import fills
from opconform.reference.recipes.coverage import FLOATS, QUANTISED, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.networks import axis_tags, float_lengths, given, rows_with

STANDARDISING = (
    "BatchNormalization",
    "InstanceNormalization",
    "LayerNormalization",
    "GroupNormalization",
    "RMSNormalization",
    "MeanVarianceNormalization",
)


def _spread(dtype: str, shape: Shape, size: float = 1.0, offset: float = 0.5) -> Fill:
    """Alternates about `offset` along the last axis, so that no variance is near zero by chance."""
    signs = np.resize([1, -1], shape[-1])
    return fills.uniform(dtype, shape, 0.5, 2).then(lambda x: (x * signs + offset) * size)


def _draft(
    op: str,
    label: str,
    x: Fill,
    tags: Sequence[Tag],
    *,
    const: bool | None = None,
    opset: int | None = None,
    **attrs: Any,
) -> Draft:
    """Adds the parameters that `op` needs for `x`."""
    dtype, name = x.dtype, words(label, x.shape, const=const, opset=opset, **attrs)
    if op in ("LayerNormalization", "RMSNormalization"):
        shape = x.shape[attrs.get("axis", -1) :]
    else:
        shape = x.shape[1:2] or (1,)
    if op == "GroupNormalization":
        attrs.setdefault("num_groups", 2)
    if op == "MeanVarianceNormalization" and len(x.shape) != 4:
        attrs.setdefault("axes", [len(x.shape) - 1])
    parameters = [
        fills.away_from_zero(dtype, shape),
        fills.uniform(dtype, shape, -1, 1),
        fills.uniform(dtype, shape, -1, 1),
        fills.uniform(dtype, shape, 0.25, 3),
    ][: {"Batch": 4, "RMSNo": 1, "MeanV": 0}.get(op[:5], 2)]
    inputs = [x, *(each.as_const(bool(const)) for each in parameters)]
    gives = [dtype] * (3 if attrs.get("training_mode") else 1)
    return Draft(dtype, name, inputs, attrs, tags=tags, opset=opset, gives=gives)


def standardising_drafts(op: str) -> Iterator[Draft]:
    # The forms in which each computes its own statistics, and takes epsilon.
    own: dict[str, Any] = {
        "BatchNormalization": {"training_mode": 1},
        "MeanVarianceNormalization": {"opset": 29},
    }.get(op, {})
    for dtype in FLOATS:
        yield _draft(op, "basic", _spread(dtype, (2, 4, 2, 3)), ["basic", "defaults"])
        yield _draft(op, "basic", _spread(dtype, (2, 4, 2, 3)), ["const"], const=True)
        yield _draft(op, "rank-6", _spread(dtype, (2, 2, 1, 2, 1, 4)), ["high-rank"])
        yield _draft(op, "empty", _spread(dtype, (0, 4, 3)), ["empty"])
        for epsilon in (0.5, 0.01):
            x = _spread(dtype, (2, 4, 4), 0.25)
            yield _draft(op, "epsilon", x, ["attributes"], epsilon=epsilon, **own)
    for dtype, length in float_lengths():
        if length > 1:
            yield _draft(op, "length", _spread(dtype, (2, 2, length)), ["boundary"])
    for shape in ((1, 262, 4), (67, 2, 4)):
        yield _draft(op, "many-rows", _spread("float32", shape), ["boundary"], **own)
    for dtype in ("float32", "float64"):
        # The variance is near the default epsilon, which therefore shows.
        yield _draft(op, "tiny", _spread(dtype, (2, 4, 8), 0.002), ["tiny", "defaults"], **own)
        yield _draft(op, "large", _spread(dtype, (2, 4, 8), 1e12), ["large"], **own)
        for offset in (30,) if op == "GroupNormalization" else (30, 3000):
            x = _spread(dtype, (2, 4, 8), offset=offset)
            yield _draft(op, f"mean={offset}", x, ["large"], **own)
    if op not in ("LayerNormalization", "GroupNormalization"):  # these stash float64 as float32
        yield _draft(op, "mean=1e8", _spread("float64", (2, 4, 8), offset=1e8), ["large"], **own)
    if op != "InstanceNormalization":  # the others must take float16's statistics in float32
        x = _spread("float16", (2, 4, 64), 100)
        yield _draft(op, "squares-overflow", x, ["large"], **own)
    if op != "MeanVarianceNormalization":
        yield _draft(op, "zeros", fills.integers("float32", (2, 4, 8), 0, 0), ["ties"], **own)
    if op not in ("MeanVarianceNormalization", "GroupNormalization"):
        yield _draft(op, "constant", fills.integers("float32", (2, 4, 8), 3, 3), ["ties"], **own)
    with_nan = fills.planted(_spread("float32", (3, 4, 9)), [nan])
    yield _draft(op, "nan", with_nan, ["nan"])
    wide = (1, 16, 768) if op[:3] in ("Lay", "RMS") else (1, 32, 14, 14)
    yield _draft(op, "model", _spread("float32", wide), ["model-size"], const=True)
    few = fills.sparse(_spread("float32", (1, 2, 4096)), 2, 12)
    yield _draft(op, "sparse", few, ["long"], **own)


def batch_drafts(op: str) -> Iterator[Draft]:
    for channels, const in product((1, 3, 8, 17, 33, 259), (None, True)):
        for shape in ((3, channels), (2, channels, 3, 2)):
            yield _draft(op, "channels", _spread("float32", shape), ["boundary"], const=const)
    yield _draft(op, "rank-1", _spread("float32", (7,)), ["basic"])
    yield _draft(op, "form", _spread("float32", (2, 3, 4)), ["basic"], opset=13)
    for dtype, momentum in product(FLOATS, (None, 0.25)):
        attrs: dict[str, Any] = given(training_mode=1, momentum=momentum)
        yield _draft(op, "training", _spread(dtype, (2, 3, 4)), ["attributes"], **attrs)
    for epsilon, const in product((None, 0.001, 0.5), (None, True)):
        attrs = given(epsilon=epsilon, const=const)
        draft = _draft(op, "small-variance", _spread("float32", (2, 4, 5)), ["tiny"], **attrs)
        variances = fills.literal("float32", [0, 1e-6, 1e-4, 1]).as_const(bool(const))
        yield replace(draft, inputs=[*draft.inputs[:4], variances])
    for dtype in ("float16", "bfloat16"):
        draft = _draft(op, "float32-parameters", _spread(dtype, (2, 3, 4)), ["basic"])
        wide = [each and replace(each, dtype="float32") for each in draft.inputs[1:]]
        yield replace(draft, inputs=[draft.inputs[0], *wide])
    infinite = fills.planted(_spread("float32", (2, 3, 19)), [np.inf, -np.inf])
    yield _draft(op, "inf", infinite, ["inf"])


def layer_drafts(op: str) -> Iterator[Draft]:
    x = _spread("float32", (2, 3, 4, 5))
    for axis, epsilon in product((0, 1, 2, 3, -1, -2, -4), (None, 0.1)):
        attrs: dict[str, Any] = given(axis=axis, epsilon=epsilon)
        yield _draft(op, "axis", x, axis_tags(axis), **attrs)
    yield _draft(op, "rank-1", _spread("float32", (9,)), ["basic"])
    yield _draft(op, "one-wide", _spread("float32", (5, 1)), ["boundary"])
    shapes: list[Shape] = [(), (1,), (5,), (4, 1)]
    if op == "LayerNormalization":
        shapes += [(3, 1, 5), (2, 3, 4, 5)]
    for shape in shapes:
        scale = fills.away_from_zero("float32", shape)
        inputs = [x, scale, scale] if op == "LayerNormalization" else [x, scale]
        yield Draft("float32", words(scale=shape), inputs, {"axis": 2}, tags=["broadcast"])
    if op == "RMSNormalization":
        yield _draft(op, "stash", _spread("float64", (3, 16)), ["attributes"], stash_type=11)
        return
    for dtype in FLOATS:
        draft = _draft(op, "no-bias", _spread(dtype, (3, 8)), ["optional"])
        yield replace(draft, inputs=draft.inputs[:2])
        for axis in (1, -1):
            draft = _draft(op, "statistics", _spread(dtype, (2, 3, 4)), ["optional"], axis=axis)
            yield replace(draft, gives=[dtype, "float32", "float32"])
    # Its statistics may be float32, but scaling and shifting must keep float64's digits.
    draft = _draft(op, "faint-scale", _spread("float64", (3, 8)), ["tiny"])
    faint = fills.away_from_zero("float64", (8,), 1e-7, 1e-6)
    yield replace(draft, inputs=[draft.inputs[0], faint, draft.inputs[2]])
    draft = _draft(op, "inverse-only", x, ["optional"])
    yield replace(draft, gives=["float32", None, "float32"])


def group_drafts(op: str) -> Iterator[Draft]:
    for groups, shape in product((1, 2, 3, 6, 12), ((2, 12, 5), (3, 12, 2, 3), (1, 12, 2, 1, 2))):
        yield _draft(op, "groups", _spread("float32", shape), ["attributes"], num_groups=groups)
    yield _draft(op, "stash", _spread("float64", (2, 4, 8)), ["attributes"], stash_type=11)


def mean_variance_drafts(op: str) -> Iterator[Draft]:
    x = _spread("float32", (2, 3, 4, 6))
    for axes, opset in product(([3], [2, 3], [1, 2, 3], [0, 3], [0, 1, 2, 3], [-1, 1]), (13, 29)):
        yield _draft(op, "axes", x, axis_tags(*axes), axes=axes, opset=opset)
    yield _draft(op, "tiny", _spread("float32", (2, 3, 2, 4), 1e-4), ["tiny"])


def lp_drafts(_: str) -> Iterator[Draft]:
    def draft(label: str, x: Fill, tags: Sequence[Tag], **attrs: int | None) -> Draft:
        # Opset 1, the only earlier one, predates the Cast with which runtimes widen float16.
        name, opset = words(label, x.shape, **attrs), 22 if x.dtype == "float16" else None
        return Draft(x.dtype, name, [x], given(**attrs), tags=tags, opset=opset)

    for dtype, p in product(FLOATS, (None, 1)):
        yield draft("basic", _spread(dtype, (3, 4)), ["basic"], p=p)
        yield draft("empty", _spread(dtype, (0, 4)), ["empty"], p=p)
        yield draft("zero-row", fills.literal(dtype, [[0, 0, 0], [3, 0, -4]]), ["ties"], p=p)
        yield draft("nan", rows_with(dtype, [nan], [1, -2]), ["nan"], p=p)
    for (dtype, length), p in product(float_lengths(), (1, 2)):
        yield draft("length", _spread(dtype, (3, length)), ["boundary"], p=p)
    for axis, p in product((0, 1, 2, -1, -3), (1, 2)):
        yield draft("axis", _spread("float32", (3, 4, 5)), axis_tags(axis), axis=axis, p=p)
    for p in (1, 2):
        yield draft("tiny", _spread("float32", (3, 9), 1e-9), ["tiny"], p=p)
        yield draft("large", _spread("float32", (3, 9), 1e15), ["large"], p=p)
        yield draft("rank-6", _spread("float32", (2, 3, 1, 2, 3, 2)), ["high-rank"], axis=1, p=p)
        yield draft("sparse", fills.sparse(_spread("float32", (2, 4099)), 1, 8), ["long"], p=p)
    for dtype in QUANTISED:
        middle = 128 if dtype == "uint8" else 0
        x = fills.quantised(dtype, (64, 9), fills.per_tensor(0.05, middle - 7))
        yield replace(draft("l2", x, ["quantised"]), quant=fills.per_tensor(1 / 128, middle))


def lrn_drafts(_: str) -> Iterator[Draft]:
    def draft(label: str, x: Fill, tag: Tag, **attrs: Any) -> Draft:
        return Draft(x.dtype, words(label, x.shape, **attrs), [x], attrs, tags=[tag])

    for dtype in FLOATS:
        yield draft("basic", fills.typical(dtype, (2, 5, 2, 3)), "basic", size=3, alpha=0.5)
        yield draft("empty", fills.typical(dtype, (0, 5, 2, 3)), "empty", size=3)
    # Large enough for the default alpha to matter.
    x = fills.uniform("float32", (2, 7, 2, 3), -100, 100)
    for row in in_pairs(
        size=(3, 1, 2, 4, 5, 9, 15), alpha=(None, 0.01), beta=(None, 0.5, 1.0), bias=(None, 2.5)
    ):
        yield draft("form", x, "attributes", **row)
    shapes: tuple[tuple[Tag, Shape], ...] = (
        ("basic", (2, 5, 7)),
        ("high-rank", (2, 5, 2, 1, 3)),
        ("model-size", (1, 96, 13, 13)),
        *(("boundary", (3, channels, 1, 17)) for channels in (1, 2, 8, 17, 33, 131)),
    )
    for tag, shape in shapes:
        yield draft("shape", fills.typical("float32", shape), tag, size=5, alpha=1.0)

    def growing(values: Array) -> Array:
        return np.asarray(values * 10.0 ** np.arange(6)[:, None, None])

    yield draft("growing", _spread("float32", (1, 6, 2, 2)).then(growing), "large", size=3)
