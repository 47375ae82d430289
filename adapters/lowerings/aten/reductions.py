"""Reductions, scans, ranking and softmax."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from opconform.adapters.lowerings.aten.graph import DType, Graph, Rules, Value, need
from opconform.model.dtypes import Shape

RULES = Rules()

Reduction = Callable[[Graph, Value, list[int], bool], Value]


def _reduced(x: Value, axes: Sequence[int], keep: bool) -> Shape:
    return tuple(1 if at in axes else n for at, n in enumerate(x.shape) if keep or at not in axes)


def _reduction(*ops: str) -> Callable[[Reduction], Reduction]:
    def register(reduce: Reduction) -> Reduction:
        @RULES.of(*ops)
        def with_axes(
            graph: Graph,
            x: Value,
            fed_axes: Value | None = None,
            *,
            axes: Sequence[int] = (),
            keepdims: int = 1,
            noop_with_empty_axes: int = 0,
        ) -> Value:
            chosen = [x.axis(axis) for axis in (fed_axes.ints() if fed_axes else axes)]
            need(len(set(chosen)) == len(chosen), "ATen refuses repeated axes")
            if not chosen and (noop_with_empty_axes or not x.rank):
                # ATen reads no axes as all of them, so it gets a new one to reduce.
                return reduce(graph, graph.view(x, (*x.shape, 1)), [x.rank], False)
            return reduce(graph, x, chosen or list(range(x.rank)), bool(keepdims))

        return reduce

    return register


@_reduction("ReduceSum")
def _sum(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    return graph.final("sum.dim_IntList", x, axes, keep, dtype=DType(x.dtype))


@_reduction("ReduceMean")
def _mean(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    need(x.is_float, "ATen's mean is documented for floats only")
    return graph.final("mean.dim", x, axes, keep)


@_reduction("ReduceMax", "ReduceMin")
def _extreme(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    need(all(x.shape[axis] for axis in axes), "ATen defines no extreme of an empty set")
    return graph.final("amax" if graph.case.op == "ReduceMax" else "amin", x, axes, keep)


@_reduction("ReduceProd")
def _product(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    if len(axes) == 1:
        return graph.final("prod.dim_int", x, axes[0], keep, dtype=DType(x.dtype))
    others = [axis for axis in range(x.rank) if axis not in axes]
    shape, length = _reduced(x, axes, keep), prod(x.shape[axis] for axis in axes)
    rows = graph.view(graph.permute(x, [*others, *sorted(axes)]), (*shape, length))
    return graph.final("prod.dim_int", rows, -1, False, dtype=DType(x.dtype))


@_reduction("ReduceL1")
def _l1(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    if x.is_float:
        return graph.final("linalg_vector_norm", x, 1, axes, keep)
    return _sum(graph, graph.like(x, "abs"), axes, keep)


@_reduction("ReduceL2")
def _l2(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    need(x.is_float, "ATen's norms are documented for floats only")
    return graph.final("linalg_vector_norm", x, 2, axes, keep)


@_reduction("ReduceSumSquare")
def _sum_square(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    return _sum(graph, graph.like(x, "mul.Tensor", x), axes, keep)


@_reduction("ReduceLogSum")
def _log_sum(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    need(x.is_float, "ATen's log promotes integers to float")
    return graph.final("log", _sum(graph, x, axes, keep))


@_reduction("ReduceLogSumExp")
def _log_sum_exp(graph: Graph, x: Value, axes: list[int], keep: bool) -> Value:
    need(x.is_float, "ATen's logsumexp promotes integers to float")
    return graph.final("logsumexp", x, axes, keep)


@RULES.of("CumSum", "CumProd")
def scan(graph: Graph, x: Value, fed_axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    op, axis = graph.case.op.lower(), x.axis(fed_axis.ints()[0])
    if reverse:
        x = graph.like(x, "flip", [axis])
    if exclusive and x.size:
        borders = [(1, 0)] + [(0, 0)] * (x.rank - axis - 1)
        x = graph.slice(graph.pad(x, borders, int(op == "cumprod")), axis, 0, x.shape[axis])
    x = graph.like(x, op, axis, dtype=DType(x.dtype))
    return graph.like(x, "flip", [axis]) if reverse else x


@RULES.of("LogCumSumExp")
def log_cum_sum_exp(graph: Graph, x: Value, *, axis: int = 0) -> Value:
    """ONNX defines 16-bit floats as computed in float32. On CUDA, ATen's kernel doesn't."""
    return graph.cast(graph.like(graph.widened(x), "logcumsumexp", axis), x.dtype)


@RULES.of("ArgMax", "ArgMin")
def arg_extreme(
    graph: Graph, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Value:
    source = graph.like(x, "flip", [axis]) if select_last_index else x
    found = graph.final(graph.case.op.lower(), source, axis, bool(keepdims))
    return graph.final("rsub.Scalar", found, x.shape[axis] - 1) if select_last_index else found


@RULES.of("Hardmax")
def hardmax(graph: Graph, x: Value, *, axis: int = -1) -> Value:
    need(graph.case.opset >= 13 and x.size, "ATen's argmax takes one axis, which is not empty")
    first = graph.call("int64", x.resized(axis, 1), "argmax", x, axis, True)
    return graph.final("scatter.value", graph.like(x, "full_like", 0), axis, first, 1)


def _has_ties(x: Value, axis: int, count: int, largest: bool) -> bool:
    """Among the first `count` places, or between the last of them and the next."""
    ranked = np.sort(np.moveaxis(x.values.astype(float if x.is_float else x.dtype), axis, 0), 0)
    leading = (ranked[::-1] if largest else ranked)[: count + 1]
    return bool((leading[1:] == leading[:-1]).any())


@RULES.of("TopK")
def top_k(
    graph: Graph, x: Value, fed_k: Value | None = None, *, axis: int = -1, **attrs: int
) -> list[Value]:
    k = fed_k.ints()[0] if fed_k else attrs["k"]
    largest, ordered = bool(attrs.get("largest", 1)), bool(attrs.get("sorted", 1))
    if _has_ties(x, axis, k, largest):
        # ATen's topk documents no order for ties, but its stable sort does.
        both = [(x.dtype, x.shape), ("int64", x.shape)]
        ranked = graph.several(both, "sort.stable", x, stable=True, dim=axis, descending=largest)
        return [graph.slice(each, axis, 0, k) for each in ranked]
    both = [(dtype, x.resized(axis, k)) for dtype in (x.dtype, "int64")]
    return graph.several(both, "topk", x, k, axis, largest, ordered)


@RULES.of("Softmax", "LogSoftmax")
def softmax(graph: Graph, x: Value, *, axis: int | None = None) -> Value:
    op = "_softmax" if graph.case.op == "Softmax" else "_log_softmax"
    if graph.case.opset >= 13:
        return graph.final(op, x, -1 if axis is None else axis, False)
    first = x.axis(1 if axis is None else axis)
    rows = graph.view(x, (*x.shape[:first], prod(x.shape[first:])))
    return graph.view(graph.like(rows, op, -1, False), x.shape)


@RULES.of("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss(
    graph: Graph,
    x: Value,
    target: Value,
    weight: Value | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> list[Value]:
    settings = target, weight, ("none", "mean", "sum").index(reduction), ignore_index
    if graph.case.op == "NegativeLogLikelihoodLoss":
        return [graph.final("nll_loss_nd", x, *settings)]
    if not graph.wants(1):
        return [graph.final("cross_entropy_loss", x, *settings)]
    log_probabilities = graph.like(x, "_log_softmax", 1, False)
    return [graph.final("nll_loss_nd", log_probabilities, *settings), log_probabilities]
