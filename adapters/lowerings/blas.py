"""Lowers Gemm and MatMul to one call of GEMM, or of its strided batched form.

The program feeds `a`, `b` and perhaps `c`, each a stack of matrices. A stack of one serves the
whole batch.
"""

import math

import numpy as np

from opconform.adapters.adapter import NoLowering, Program
from opconform.model.case import Case
from opconform.model.dtypes import Array, Shape


def lower(case: Case) -> Program:
    if case.domain or case.op not in ("Gemm", "MatMul"):
        raise NoLowering(f"GEMM is no counterpart of {case.op}")
    if case.is_quantised or case.activation:
        raise NoLowering("GEMM has no quantised or fused form")
    if case.expect_error:
        raise NoLowering("GEMM is not told the operands' shapes, so it can't refuse them")
    operands = [tensor.values for tensor in case.inputs if tensor]
    if not all(operand.size for operand in operands):
        raise NoLowering("OpenCL has no empty buffers, and CLBlast needs M, N and K above zero")
    return _product(case.dtypes[0], *operands, **case.attrs)


def _product(
    dtype: str,
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    broadcast: int = 0,  # before opset 7 it had to be asked for
) -> Program:
    transposed = bool(transA) and a.ndim > 1, bool(transB)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    rows = (a.shape[-1 if transposed[0] else -2],) if a.ndim > 1 else ()
    columns = (b.shape[-2 if transposed[1] else -1],) if b.ndim > 1 else ()
    shape = (*batch, *rows, *columns)
    result = math.prod(batch), math.prod(rows), math.prod(columns)
    inputs = [
        ("a", _stack(a if rows else a[np.newaxis, :], batch)),
        ("b", _stack(b if columns else b[:, np.newaxis], batch)),
    ]
    if c is not None:
        inputs.append(("c", np.broadcast_to(c, shape).reshape(result)))
    return Program(
        form="blas",
        meta={
            "alpha": alpha,
            "beta": 0.0 if c is None else beta,
            "transposed": transposed,
            "batched": bool(batch),
            "result": result,
            "shape": shape,
        },
        inputs=inputs,
        outputs=[("y", dtype)],
    )


def _stack(matrices: Array, batch: Shape) -> Array:
    """One stride can repeat a single matrix, but no other broadcast: those are copied out."""
    matrix = matrices.shape[-2:]
    if matrices.size > math.prod(matrix):
        matrices = np.broadcast_to(matrices, (*batch, *matrix))
    return matrices.reshape(-1, *matrix)
