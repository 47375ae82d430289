"""Softmax, LogSoftmax and the losses built on them."""

from collections.abc import Iterator
from itertools import product
from math import inf, nan

import numpy as np

from opconform.model.dtypes import Array, Shape, float_info
from opconform.reference.errors import NoReference, require
from opconform.reference.indexing import axis_of, distinct_axes
from opconform.reference.real import Real, either, real, where
from opconform.reference.recipes import fills
from opconform.reference.recipes.coverage import FLOATS, QUANTISED, SHAPES, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.networks import axis_tags, float_lengths, given, rows_with, without
from opconform.reference.registry import operator, recipe
from opconform.reference.statistics import Axes, log_softmax_over, softmax_over
from opconform.reference.sums import sum_over


def _axes(axis: int | None, rank: int, opset: int) -> Axes:
    """Before opset 13 the input is taken as a matrix whose rows start at `axis`."""
    if opset >= 13:
        return distinct_axes([-1 if axis is None else axis], rank)
    first = axis_of(1 if axis is None else axis, rank)
    return tuple(range(first, rank))


@operator("Softmax", since=1)
def softmax(x: Array, *, axis: int | None = None, opset: int) -> Real:
    return softmax_over(real(x), _axes(axis, x.ndim, opset))


@operator("LogSoftmax", since=1)
def log_softmax(x: Array, *, axis: int | None = None, opset: int) -> Real:
    return log_softmax_over(real(x), _axes(axis, x.ndim, opset))


def _special_scores(dtype: str) -> Iterator[tuple[Tag, str, Fill]]:
    plain = [0.5, -1.0, 2.0, -3.0]
    yield "inf", "minus-inf", rows_with(dtype, [-inf], plain)
    yield "nan", "nan", rows_with(dtype, [nan], plain)
    yield "large", "one-large", rows_with(dtype, [100.0, 1000.0], plain)
    yield "large", "masked", rows_with(dtype, [-1e4, float(float_info(dtype).min) / 2], plain)
    yield "large", "all-large", fills.uniform(dtype, (4, 9), 1000, 1004)
    yield "all-negative", "all-negative", fills.uniform(dtype, (4, 9), -1004, -1000)
    yield "tiny", "wide-range", fills.uniform(dtype, (8, 9), -60, 60)
    yield "ties", "ties", fills.choice(dtype, (4, 9), [0.0, -0.0, 1.0])
    # One maximum for the whole tensor leaves nothing of the lower rows.
    rows = fills.uniform(dtype, (3, 9), -2, 2)
    yield "large", "rows-apart", rows.then(lambda x: x + np.array([[0], [120], [-120]]))


@recipe("Softmax", "LogSoftmax")
def softmax_cases(op: str) -> Iterator[Draft]:
    for dtype in FLOATS:
        for tag, shape in SHAPES[1:]:
            yield Draft(dtype, words(tag, shape), [fills.typical(dtype, shape)], tags=[tag])
        for tag, name, scores in _special_scores(dtype):
            if (op, dtype, name[:4]) != ("LogSoftmax", "bfloat16", "all-"):
                yield Draft(dtype, name, [scores], tags=[tag])
        across = [fills.uniform(dtype, (2, 5, 19), 80, 96)]
        yield Draft(dtype, "large,axis=1", across, {"axis": 1}, tags=["large"])
    for dtype, length in float_lengths():
        for shape, axis in (((3, length), 1), ((2, 5, length), 1)):
            scores = fills.uniform(dtype, shape, -2, 2)
            yield Draft(dtype, words(shape, axis=axis), [scores], {"axis": axis}, tags=["boundary"])
    for opset, chosen in product((11, 13), (None, 0, 1, 2, 3, -1, -2, -4)):
        yield Draft(
            "float32",
            words("axis", axis=chosen, opset=opset),
            [fills.typical("float32", (2, 3, 4, 5))],
            given(axis=chosen),
            tags=axis_tags(chosen),
            opset=opset,
        )
    for shape, axis in (
        ((259, 3), 1),
        ((2, 259, 3), 1),
        ((2, 3, 2, 4, 2), 1),
        ((2, 3, 1, 2, 3, 2), -2),
    ):
        scores = fills.typical("float32", shape)
        kind: Tag = "high-rank" if len(shape) > 4 else "boundary"
        yield Draft("float32", words(shape, axis=axis), [scores], {"axis": axis}, tags=[kind])
    for size in ((2, 1000), (1, 32003), (4, 77, 77)):
        yield Draft("float32", words(size), [fills.typical("float32", size)], tags=["model-size"])
    few = fills.sparse(fills.uniform("float32", (2, 4099), 1, 4), 1, 8)
    mostly_masked = few.then(lambda x: np.where(x == 0, -inf, x))
    yield Draft("float32", "mostly-masked", [mostly_masked], tags=["long", "inf"])
    sizes: tuple[Shape, ...] = ((128, 5), (2, 16, 19))
    for dtype, scale, dims in product(QUANTISED, (0.02, 0.1), sizes):
        low = 0 if dtype == "uint8" else -128
        scores = fills.quantised(dtype, dims, fills.per_tensor(scale, low + 120))
        quant = fills.per_tensor(*((1 / 256, low) if op == "Softmax" else (1 / 16, low + 255)))
        yield Draft(dtype, words(dims, scale=scale), [scores], tags=["quantised"], quant=quant)


def _loss(
    log_prob: Real, target: Array, weight: Array | None, ignore_index: int | None, reduction: str
) -> Real:
    require(reduction in ("none", "sum", "mean"), "reduction must be none, sum or mean")
    require(log_prob.ndim >= 2, "the input needs a batch and a class axis")
    require(target.shape == without(log_prob.shape, 1), "the target must be (N, d1, ..., dk)")
    classes = log_prob.shape[1]
    require(weight is None or weight.shape == (classes,), "there must be one weight for each class")
    counted = np.ones(target.shape, bool) if ignore_index is None else target != ignore_index
    index = np.where(counted, target, 0)
    require((~counted | ((index >= 0) & (index < classes))).all(), "a target is not a class")
    if classes == 0:
        raise NoReference("a loss over no classes is left open")
    zero = real(0.0, log_prob.dtype)
    losses = -log_prob.moved(lambda each: np.take_along_axis(each, index[:, None], 1)[:, 0])
    weights = real(counted * 1.0, log_prob.dtype)
    if weight is not None:
        weights = where(counted, real(weight)[index], zero)
        losses = losses * weights
    losses = where(counted, losses, zero)
    if reduction == "none":
        return losses
    if reduction == "sum":
        return sum_over(losses, None)
    total = sum_over(weights, None)
    mean = either(sum_over(losses, None) / total, sum_over(losses / total, None))
    return mean.undefined_where(total.value == 0)


@operator("NegativeLogLikelihoodLoss", since=12)
def negative_log_likelihood_loss(
    x: Array,
    target: Array,
    weight: Array | None = None,
    *,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> Real:
    return _loss(real(x), target, weight, ignore_index, reduction)


@operator("SoftmaxCrossEntropyLoss", since=12)
def softmax_cross_entropy_loss(
    scores: Array,
    labels: Array,
    weights: Array | None = None,
    *,
    ignore_index: int | None = None,
    reduction: str = "mean",
) -> tuple[Real, Real]:
    log_prob = log_softmax_over(real(scores), distinct_axes([1], scores.ndim))
    return _loss(log_prob, labels, weights, ignore_index, reduction), log_prob


def _loss_draft(
    scores: Fill,
    label: str,
    tag: Tag,
    *,
    weighted: bool | None = None,
    index: str | None = None,
    ignore_index: int | None = None,
    reduction: str | None = None,
) -> Draft:
    dtype, classes = scores.dtype, scores.shape[1]

    def with_ignored(labels: Array) -> Array:
        if ignore_index is not None:
            labels.flat[0], labels.flat[1::3] = classes - 1, ignore_index
        return labels

    labels = fills.integers(index or "int64", without(scores.shape, 1), 0, classes - 1)
    inputs = [scores, labels.then(with_ignored)]
    if weighted:
        inputs.append(fills.uniform(dtype, (classes,), 0.25, 2))
    attrs = given(ignore_index=ignore_index, reduction=reduction)
    name = words(label, scores.shape, weighted=weighted, index=index, **attrs)
    return Draft(dtype, name, inputs, attrs, tags=[tag])


@recipe("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss_cases(op: str) -> Iterator[Draft]:
    def scores(dtype: str, shape: Shape) -> Fill:
        return fills.uniform(dtype, shape, -4, 0)

    for dtype, reduction in product(FLOATS, ("none", "sum", "mean")):
        yield _loss_draft(scores(dtype, (6, 5)), "basic", "basic", reduction=reduction)
        yield _loss_draft(
            scores(dtype, (2, 5, 3)),
            "basic",
            "optional",
            weighted=True,
            ignore_index=1,
            reduction=reduction,
        )
    for row in in_pairs(
        shape=((7, 5), (3, 4, 5), (2, 3, 2, 1, 3, 2)),
        reduction=(None, "none", "sum"),
        ignore_index=(None, 0, -1, -100, 9),
        weighted=(None, True),
        index=(None, "int32"),
    ):
        yield _loss_draft(scores("float32", row.pop("shape")), "form", "attributes", **row)
    for length in (1, 17, 65, 1000):
        yield _loss_draft(scores("float32", (4, length)), "classes", "boundary", reduction="none")
        yield _loss_draft(scores("float32", (length, 3)), "samples", "boundary")
    yield _loss_draft(scores("float32", (0, 3)), "empty", "empty", reduction="none")
    for tag, name, special in _special_scores("float32"):
        yield _loss_draft(special, name, tag, reduction="none")
    if op == "SoftmaxCrossEntropyLoss":
        for dtype in FLOATS:
            draft = _loss_draft(scores(dtype, (3, 4, 2)), "log-prob", "optional", ignore_index=2)
            draft.gives = [dtype, dtype]
            yield draft
