"""Matrix products and distances."""

from math import prod

import numpy as np

from opconform.adapters.lowerings.aten.calls import final, rule, shaped
from opconform.adapters.lowerings.aten.layout import broadcast, permute, view
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import to_numpy

# cdist's compute_mode: expanding the square into a matrix product cancels for close rows.
_NEVER_BY_MATMUL = 2


@rule("MatMul")
def matmul(node: Node, a: Value, b: Value) -> Value:
    a = view(a, (1, *a.shape)) if a.rank == 1 else a
    b = view(b, (*b.shape, 1)) if b.rank == 1 else b
    if b.rank == 2:
        rows = view(a, (prod(a.shape[:-1]), a.shape[-1]))
        return view(shaped(rows, (rows.shape[0], b.shape[1]), "mm", b), node.result.shape)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (broadcast(x, (*batch, *x.shape[-2:])) for x in (a, b))
    a, b = (view(x, (prod(batch), *x.shape[-2:])) for x in (a, b))
    return view(shaped(a, (*a.shape[:2], b.shape[2]), "bmm", b), node.result.shape)


@rule("Gemm")
def gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    need(a.rank == 2, "ATen's addmm takes matrices only")
    alpha, beta = node["alpha"], node["beta"]
    if not a.is_float:
        need(alpha % 1 == beta % 1 == 0, "ATen scales an integer product by integers only")
        alpha, beta = int(alpha), int(beta)
    a = permute(a, (1, 0)) if node["transA"] else a
    b = permute(b, (1, 0)) if node["transB"] else b
    if c is None and alpha == 1:
        return final(node, "mm", a, b)
    addend = c or Value.of(np.zeros(1, to_numpy(a.dtype)))
    return final(node, "addmm", addend, a, b, beta=beta if c else 0, alpha=alpha)


@rule("Einsum")
def einsum(node: Node, *operands: Value) -> Value:
    need(node.first.is_float, "ATen's einsum sums integers as int64")
    return final(node, "einsum", node["equation"], operands)


@rule("Det")
def det(node: Node, x: Value) -> Value:
    return final(node, "linalg_det", x)


@rule("CDist")
def cdist(node: Node, x1: Value, x2: Value) -> Value:
    return final(node, "_cdist_forward", x1, x2, float(node["p"]), _NEVER_BY_MATMUL)
