"""Reductions, scans, ranking and softmax."""

from math import prod

import numpy as np

from opconform.adapters.lowerings.aten.calls import DType, call, cast, final, like, rule, several
from opconform.adapters.lowerings.aten.layout import cut, padded, permute, view
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import reduced_axes
from opconform.model.dtypes import HALVES


def _reducing(node: Node, x: Value, given: Value | None) -> tuple[Value, list[int], bool]:
    """ATen's first three arguments. The axes stay in the case's order."""
    axes, keep = reduced_axes(node), bool(node["keepdims"])
    stated = [x.axis(axis) for axis in given.ints] if given else []
    need(len(set(stated)) == len(stated), "ATen refuses repeated axes")
    # ATen reads no axes as all of them, so it gets a new one to reduce.
    return (x, stated or axes, keep) if axes else (view(x, (*x.shape, 1)), [x.rank], False)


def _sum(node: Node, x: Value, axes: list[int], keep: bool) -> Value:
    return final(node, "sum.dim_IntList", x, axes, keep, dtype=DType(x.dtype))


@rule("ReduceSum", "ReduceSumSquare")
def reduce_sum(node: Node, x: Value, given: Value | None = None) -> Value:
    x, axes, keep = _reducing(node, x, given)
    return _sum(node, x if node.op == "ReduceSum" else like(x, "mul.Tensor", x), axes, keep)


@rule("ReduceLogSum")
def reduce_log_sum(node: Node, x: Value, given: Value | None = None) -> Value:
    need(x.is_float, "ATen's log promotes integers to float")
    return like(_sum(node, *_reducing(node, x, given)), "log")


@rule("ReduceLogSumExp")
def reduce_log_sum_exp(node: Node, x: Value, given: Value | None = None) -> Value:
    need(x.is_float, "ATen's logsumexp promotes integers to float")
    return final(node, "logsumexp", *_reducing(node, x, given))


@rule("ReduceMean")
def reduce_mean(node: Node, x: Value, given: Value | None = None) -> Value:
    need(x.is_float, "ATen's mean is documented for floats only")
    return final(node, "mean.dim", *_reducing(node, x, given))


@rule("ReduceMax", "ReduceMin")
def reduce_extreme(node: Node, x: Value, given: Value | None = None) -> Value:
    x, axes, keep = _reducing(node, x, given)
    need(all(x.shape[axis] for axis in axes), "ATen defines no extreme of an empty set")
    return final(node, "amax" if node.op == "ReduceMax" else "amin", x, axes, keep)


@rule("ReduceProd")
def reduce_product(node: Node, x: Value, given: Value | None = None) -> Value:
    x, axes, keep = _reducing(node, x, given)
    if len(axes) == 1:
        return final(node, "prod.dim_int", x, axes[0], keep, dtype=DType(x.dtype))
    order = [*(axis for axis in range(x.rank) if axis not in axes), *sorted(axes)]
    rows = view(permute(x, order), (*node.result.shape, prod(x.shape[axis] for axis in axes)))
    return final(node, "prod.dim_int", rows, -1, False, dtype=DType(x.dtype))


@rule("ReduceL1", "ReduceL2")
def reduce_norm(node: Node, x: Value, given: Value | None = None) -> Value:
    x, axes, keep = _reducing(node, x, given)
    if x.is_float:
        return final(node, "linalg_vector_norm", x, 1 if node.op == "ReduceL1" else 2, axes, keep)
    need(node.op == "ReduceL1", "ATen's norms are documented for floats only")
    return _sum(node, like(x, "abs"), axes, keep)


@rule("CumSum", "CumProd")
def scan(node: Node, x: Value, along: Value) -> Value:
    axis = x.axis(along.item)
    x = like(x, "flip", [axis]) if node["reverse"] else x
    if node["exclusive"] and x.size:
        borders = [(1, 0)] + [(0, 0)] * (x.rank - axis - 1)
        x = cut(padded(x, borders, int(node.op == "CumProd")), axis, 0, x.shape[axis])
    y = like(x, node.op.lower(), axis, dtype=DType(x.dtype))
    return like(y, "flip", [axis]) if node["reverse"] else y


@rule("LogCumSumExp")
def log_cum_sum_exp(node: Node, x: Value) -> Value:
    """ONNX defines 16-bit floats as computed in float32. On CUDA, ATen's kernel doesn't."""
    if x.dtype in HALVES:
        return cast(log_cum_sum_exp(node, cast(x, "float32")), x.dtype)
    return like(x, "logcumsumexp", node["axis"])


@rule("ArgMax", "ArgMin")
def arg_extreme(node: Node, x: Value) -> Value:
    axis, takes_last = node["axis"], node["select_last_index"]
    source = like(x, "flip", [axis]) if takes_last else x
    found = final(node, node.op.lower(), source, axis, bool(node["keepdims"]))
    return like(found, "rsub.Scalar", x.shape[axis] - 1) if takes_last else found


@rule("Hardmax")
def hardmax(node: Node, x: Value) -> Value:
    need(x.size, "ATen's argmax takes no empty input")
    first = call("int64", x.resized(node["axis"], 1), "argmax", x, node["axis"], True)
    return final(node, "scatter.value", like(x, "full_like", 0), node["axis"], first, 1)


def _has_ties(x: Value, axis: int, count: int, largest: bool) -> bool:
    """Among the first `count` places, or between the last of them and the next."""
    ranked = np.sort(np.moveaxis(x.values.astype(float if x.is_float else x.dtype), axis, 0), 0)
    leading = (ranked[::-1] if largest else ranked)[: count + 1]
    return bool((leading[1:] == leading[:-1]).any())


@rule("TopK")
def top_k(node: Node, x: Value, k: Value) -> list[Value]:
    axis, largest, ordered = node["axis"], bool(node["largest"]), bool(node["sorted"])
    if _has_ties(x, axis, k.item, largest):
        # ATen's topk documents no order for ties, but its stable sort does.
        both = [x, Value("int64", x.shape)]
        ranked = several(both, "sort.stable", x, stable=True, dim=axis, descending=largest)
        return [cut(result, axis, 0, k.item) for result in ranked]
    both = [Value(dtype, x.resized(axis, k.item)) for dtype in (x.dtype, "int64")]
    return several(both, "topk", x, k.item, axis, largest, ordered)


@rule("Softmax", "LogSoftmax")
def softmax(node: Node, x: Value) -> Value:
    return like(x, "_softmax" if node.op == "Softmax" else "_log_softmax", node["axis"], False)


@rule("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss(node: Node, x: Value, target: Value, weight: Value | None = None) -> list[Value]:
    ignored = -100 if node["ignore_index"] is None else node["ignore_index"]
    settings = target, weight, ("none", "mean", "sum").index(node["reduction"]), ignored
    if node.op == "NegativeLogLikelihoodLoss":
        return [final(node, "nll_loss_nd", x, *settings)]
    if not node.wants(1):
        return [final(node, "cross_entropy_loss", x, *settings)]
    log_probabilities = like(x, "_log_softmax", 1, False)
    return [final(node, "nll_loss_nd", log_probabilities, *settings), log_probabilities]
