"""Matrix products."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite import limits
from opconform.adapters.lowerings.tflite.conversions import quantised_as
from opconform.adapters.lowerings.tflite.graph import RULES, Graph, Value, lowers, scalar
from opconform.model.dtypes import is_integer


def _fully_connected(graph: Graph, a: Value, b: Value, transposed: bool, *bias: Value) -> Value:
    if is_integer(a.dtype) and not a.quant:
        raise NoLowering("TFLite has no product of plain integers")
    limits.require_symmetric_range(b)
    weights = b if transposed else graph.transpose(b, (1, 0))
    shape = (*a.shape[:-1], weights.shape[0])
    return graph.add("FULLY_CONNECTED", a, weights, *bias, shape=shape, keep_num_dims=a.rank != 2)


def _are_weights(a: Value, b: Value) -> bool:
    """Whether FULLY_CONNECTED suits, which is what TFLite's converter picks for a layer."""
    if a.rank != 2 or b.rank != 2:
        return False
    if b.quant and b.dtype == "int8" and b.data is not None:
        is_symmetric = not any(b.quant.zero_point) and not (b.data == -128).any()
        return is_symmetric and (b.const or b.quant.axis is not None or a.dtype == "int16")
    return b.const or b.dtype == "uint8"


@lowers("MatMul")
def _mat_mul(graph: Graph, a: Value, b: Value) -> Value:
    if graph.case.expect_error:
        if min(a.rank, b.rank) < 2:
            raise NoLowering("TFLite refuses every vector, valid or not")
        return graph.add("BATCH_MATMUL", a, b)
    if _are_weights(a, b):
        return _fully_connected(graph, a, b, False)
    left = graph.reshape(a, (1, *a.shape)) if a.rank == 1 else a
    right = graph.reshape(b, (*b.shape, 1)) if b.rank == 1 else b
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    product = graph.add(
        "BATCH_MATMUL", left, right, shape=(*batch, left.shape[-2], right.shape[-1])
    )
    columns = b.shape[-1:] if b.rank > 1 else ()
    return graph.reshape(product, (*batch, *a.shape[-2:-1], *columns))


@lowers("QLinearMatMul")
def _q_linear_mat_mul(graph: Graph, *inputs: Value) -> Value | Sequence[Value]:
    a = quantised_as(inputs[0], inputs[1], inputs[2], -2)
    b = quantised_as(inputs[3], inputs[4], inputs[5], -1)
    graph.results = [quantised_as(graph.result, inputs[6], inputs[7], -2)]
    return RULES["MatMul"](graph, a, b)


@lowers("Gemm")
def _gemm(
    graph: Graph,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    a = graph.move_axis(a, -1, -2) if transA and a.rank > 1 else a
    columns = graph.result.shape[-1]
    if alpha == 1 and c is None:
        return _fully_connected(graph, a, b, bool(transB))
    if c and alpha == beta == 1 and c.shape in ((columns,), (1, columns)):
        return _fully_connected(graph, a, b, bool(transB), graph.reshape(c, (columns,)))
    graph.require_moderate_inputs()
    y = _fully_connected(graph, a, b, bool(transB))
    if alpha != 1:
        y = graph.add("MUL", y, scalar(alpha, y))
    if c is None or beta == 0:
        return y
    if beta != 1:
        c = graph.add("MUL", c, scalar(beta, c), like=c)
    return graph.add("ADD", y, c)
