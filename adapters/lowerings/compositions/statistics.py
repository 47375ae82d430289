"""Normalisations, losses, and operators that rank or accumulate along an axis."""

import math

import numpy as np

from opconform.adapters.lowerings.compositions.steps import (
    along,
    cast,
    composition,
    constant,
    flat,
    moved,
    need_room,
    numbered,
    reduced,
    reshape,
    step,
    take,
    wide,
)
from opconform.adapters.lowerings.compositions.windows import norm
from opconform.adapters.lowerings.core import Node, Value, need


def _moments(x: Value, *axes: int) -> tuple[Value, Value]:
    mean = reduced("ReduceMean", x, *axes, keep=True)
    deviation = step("Sub", x, mean)
    return mean, reduced("ReduceMean", step("Mul", deviation, deviation), *axes, keep=True)


def _normalised(node: Node, x: Value, mean: Value, variance: Value) -> Value:
    """Of (batch, channel, the rest), with the node's scale and bias."""
    scale, bias = (along(cast(given, x.dtype), 1, 3) for given in filter(None, node.inputs[1:3]))
    spread = step("Sqrt", step("Add", variance, node["epsilon"]))
    return step("Add", step("Mul", step("Div", step("Sub", x, mean), spread), scale), bias)


def _by_channel(x: Value) -> Value:
    need(x.rank > 1 and x.size, "only a tensor with channels and elements has a composition")
    return reshape(wide(x), *x.shape[:2], math.prod(x.shape[2:]))


@composition("InstanceNormalization")
def instance_normalization(node: Node, x: Value, _scale: Value, _bias: Value) -> Value:
    data = _by_channel(x)
    return _normalised(node, data, *_moments(data, 2))


@composition("BatchNormalization", ignoring=["momentum"])  # which is read where it matters
def batch_normalization(
    node: Node, x: Value, _scale: Value, _bias: Value, *statistics: Value
) -> list[Value]:
    data = _by_channel(x)
    given = [along(cast(statistic, data.dtype), 1, 3) for statistic in statistics]
    if not node["training_mode"]:
        return [_normalised(node, data, *given)]
    current, kept = _moments(data, 0, 2), node["momentum"]
    running = [
        step("Add", step("Mul", old, kept), step("Mul", new, 1 - kept))
        for old, new in zip(given, current, strict=True)
    ]
    return [_normalised(node, data, *current), *running]


@composition("LpNormalization", follows_reference=True)
def lp_normalization(node: Node, x: Value) -> Value:
    data = wide(x)
    length = norm(data, node["p"], node["axis"], keep=True)
    return step("Div", data, step("Where", step("Equal", length, 0), 1, length))


@composition("NegativeLogLikelihoodLoss", follows_reference=True)
def negative_log_likelihood(
    node: Node, x: Value, target: Value, weight: Value | None = None
) -> Value:
    ignored, rows = node["ignore_index"], reshape(moved(wide(x), 1, -1), target.size, x.shape[1])
    classes, counted = flat(cast(target, "int64")), constant(np.ones(target.size), "bool")
    if ignored is not None:
        counted = step("Not", step("Equal", classes, ignored))
        classes = step("Where", counted, classes, 0)
    picked = step("GatherElements", rows, reshape(classes, target.size, 1), axis=1)
    losses, weights = step("Neg", flat(picked)), cast(counted, rows.dtype)
    if weight:
        weights = step("Gather", wide(weight), classes)
        losses = step("Mul", losses, weights)
    if ignored is not None:
        losses, weights = (step("Where", counted, terms, 0) for terms in (losses, weights))
    if node["reduction"] == "none":
        return losses
    total = reduced("ReduceSum", losses, 0)
    return (
        total
        if node["reduction"] == "sum"
        else step("Div", total, reduced("ReduceSum", weights, 0))
    )


@composition("ArgMax", "ArgMin")
def last_extreme(node: Node, x: Value) -> Value:
    need(node["select_last_index"], "only the last of equal values has a composition")
    axis, length = node["axis"], x.shape[node["axis"]]
    backwards = take(x, np.arange(length)[::-1], axis)
    return step("Sub", length - 1, step(node.op, backwards, axis=axis, keepdims=node["keepdims"]))


@composition("Hardmax")
def hardmax(node: Node, x: Value) -> Value:
    axis = x.axis(node["axis"])
    first = step("ArgMax", wide(x), axis=axis)
    return step("Equal", first, numbered(x.shape[axis], axis, x.rank, "int64"))


@composition("CumProd")
def cumulative_product(node: Node, x: Value, axis: Value) -> Value:
    data, length = moved(wide(x), axis.item, -1), x.shape[axis.item]
    need_room(x.size * length)
    earlier = np.tri(length, k=-node["exclusive"], dtype=bool)
    included = constant(earlier.T if node["reverse"] else earlier, "bool")
    rows = reshape(data, math.prod(data.shape[:-1]), 1, length)
    products = reduced("ReduceProd", step("Where", included, rows, 1), 2)
    return moved(reshape(products, *data.shape), -1, axis.item)
