"""Matrix products."""

from dataclasses import replace

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tflite.allowed_operands import need_symmetric_range
from opconform.adapters.lowerings.tflite.calls import apply, call, need_moderate, rule, scalar
from opconform.adapters.lowerings.tflite.conversions import quantised_as
from opconform.adapters.lowerings.tflite.layout import channel_axis, move_axis, reshape
from opconform.model.dtypes import is_integer


def _fully_connected(node: Node, a: Value, b: Value, transposed: bool, *bias: Value) -> Value:
    need(a.quant or not is_integer(a.dtype), "TFLite has no product of plain integers")
    need_symmetric_range(b)
    weights = b if transposed else move_axis(b, 0, 1)
    return apply(node, "FULLY_CONNECTED", a, weights, *bias, keep_num_dims=a.rank != 2)


def _are_weights(a: Value, b: Value) -> bool:
    """Whether FULLY_CONNECTED suits, which is what TFLite's converter picks for a layer."""
    if a.rank != 2 or b.rank != 2:
        return False
    if b.quant and b.dtype == "int8":
        is_symmetric = not any(b.quant.zero_point) and not (b.values == -128).any()
        return is_symmetric and (b.const or channel_axis(b) is not None or a.dtype == "int16")
    return b.const or b.dtype == "uint8"


@rule("MatMul", passes_faults=True)
def mat_mul(node: Node, a: Value, b: Value) -> Value:
    if node.is_invalid:
        need(min(a.rank, b.rank) >= 2, "TFLite refuses every vector, valid or not")
        return apply(node, "BATCH_MATMUL", a, b)
    if _are_weights(a, b):
        return _fully_connected(node, a, b, False)
    left = reshape(a, (1, *a.shape)) if a.rank == 1 else a
    right = reshape(b, (*b.shape, 1)) if b.rank == 1 else b
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    shape = (*batch, left.shape[-2], right.shape[-1])
    return reshape(apply(node, "BATCH_MATMUL", left, right, shape=shape), node.result.shape)


@rule("QLinearMatMul")
def q_linear_mat_mul(node: Node, *inputs: Value) -> Value:
    a = quantised_as(inputs[0], inputs[1], inputs[2], -2)
    b = quantised_as(inputs[3], inputs[4], inputs[5], -1)
    result = quantised_as(node.result, inputs[6], inputs[7], -2)
    return mat_mul(replace(node, outputs=[result]), a, b)


@rule("Gemm")
def gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    alpha, beta, transposed = node["alpha"], node["beta"], node["transB"]
    a = move_axis(a, -1, -2) if node["transA"] and a.rank > 1 else a
    columns = node.result.shape[-1]
    if alpha == 1 and c is None:
        return _fully_connected(node, a, b, transposed)
    if c and alpha == beta == 1 and c.shape in ((columns,), (1, columns)):
        return _fully_connected(node, a, b, transposed, reshape(c, (columns,)))
    need_moderate(node)
    y = _fully_connected(node, a, b, transposed)
    if alpha != 1:
        y = apply(node, "MUL", y, scalar(alpha, y))
    if c is None or beta == 0:
        return y
    return apply(node, "ADD", y, c if beta == 1 else call("MUL", c, scalar(beta, c), gives=c))
