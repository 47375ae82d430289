"""Matrix products and distances."""

from math import prod

import numpy as np

from opconform.adapters.lowerings.aten.graph import Graph, Rules, Value, need
from opconform.model.dtypes import to_numpy

RULES = Rules()

# cdist's compute_mode: expanding the square into a matrix product cancels for close rows.
_NEVER_BY_MATMUL = 2


@RULES.of("MatMul")
def matmul(graph: Graph, a: Value, b: Value) -> Value:
    a = graph.view(a, (1, *a.shape)) if a.rank == 1 else a
    b = graph.view(b, (*b.shape, 1)) if b.rank == 1 else b
    if b.rank == 2:
        rows = graph.view(a, (prod(a.shape[:-1]), a.shape[-1]))
        product = graph.shaped(rows, (rows.shape[0], b.shape[1]), "mm", b)
    else:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = (
            graph.view(graph.expand(x, (*batch, *x.shape[-2:])), (prod(batch), *x.shape[-2:]))
            for x in (a, b)
        )
        product = graph.shaped(a, (*a.shape[:2], b.shape[2]), "bmm", b)
    return graph.view(product, graph.output.dims)


@RULES.of("Gemm")
def gemm(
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
    need(a.rank == 2, "ATen's addmm takes matrices only")
    if not a.is_float:
        need(alpha % 1 == beta % 1 == 0, "ATen scales an integer product by integers only")
        alpha, beta = int(alpha), int(beta)
    a = graph.permute(a, (1, 0)) if transA else a
    b = graph.permute(b, (1, 0)) if transB else b
    if c is None and alpha == 1:
        return graph.final("mm", a, b)
    addend = c or graph.constant(np.zeros(1, to_numpy(a.dtype)))
    return graph.final("addmm", addend, a, b, beta=beta if c else 0, alpha=alpha)


@RULES.of("Einsum")
def einsum(graph: Graph, *operands: Value, equation: str) -> Value:
    need(operands[0].is_float, "ATen's einsum sums integers as int64")
    return graph.final("einsum", equation, operands)


@RULES.of("Det")
def det(graph: Graph, x: Value) -> Value:
    return graph.final("linalg_det", x)


@RULES.of("CDist")
def cdist(graph: Graph, x1: Value, x2: Value, *, p: float = 2.0) -> Value:
    return graph.final("_cdist_forward", x1, x2, float(p), _NEVER_BY_MATMUL)
