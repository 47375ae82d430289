"""Products of matrices, and distances between their rows."""

import math
from collections.abc import Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, constant, lowers
from opconform.adapters.lowerings.tensorflow.reductions import norm
from opconform.model.dtypes import is_integer


@lowers("MatMul")
def _mat_mul(tf: Calls, a: Value, b: Value) -> Value:
    left = tf.expand(a, 0) if a.rank == 1 else a
    right = tf.expand(b, 1) if b.rank == 1 else b
    product = tf.op("MatMul" if max(a.rank, b.rank) <= 2 else "BatchMatMulV2", left, right)
    return tf.squeeze(product, *(axis for axis, each in ((-2, a), (-1, b)) if each.rank == 1))


@lowers("Gemm")
def _gemm(
    tf: Calls,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    if a.rank < 2:
        raise NoLowering("TensorFlow multiplies no vectors")
    if is_integer(a.dtype) and (alpha % 1 or beta % 1):
        raise NoLowering("TensorFlow scales integers only by integers")
    if a.rank == 2:
        y = tf.op("MatMul", a, b, transpose_a=bool(transA), transpose_b=bool(transB))
    else:
        y = tf.op("BatchMatMulV2", a, b, adj_x=bool(transA), adj_y=bool(transB))
    if alpha != 1:
        y = tf.op("Mul", y, alpha)
    if c is None or beta == 0:
        return y
    return tf.op("AddV2", y, c if beta == 1 else tf.op("Mul", c, beta))


@lowers("MatMulInteger")
def _mat_mul_integer(tf: Calls, a: Value, b: Value, *zero_points: Value | None) -> Value:
    if any(each and each.known.any() for each in zero_points) or min(a.rank, b.rank) < 2:
        raise NoLowering("TensorFlow's BatchMatMulV3 takes no zero points, and no vectors")
    return tf.op("BatchMatMulV3", a, b, gives="int32", Tout="int32")


def _explicit(equation: str) -> str:
    if "->" in equation:
        return equation
    once = sorted(letter for letter in equation if letter.isalpha() and equation.count(letter) == 1)
    return f"{equation}->{'...' if '...' in equation else ''}{''.join(once)}"


@lowers("Einsum")
def _einsum(tf: Calls, *inputs: Value, equation: str = "") -> Value:
    if len(inputs) > 2:
        raise NoLowering("TensorFlow's Einsum takes one or two tensors")
    equation = _explicit(equation.replace(" ", ""))
    if _stretches_a_letter(equation, inputs):
        raise NoLowering("TensorFlow's Einsum broadcasts only the axes of an ellipsis")
    return tf.op("Einsum", list(inputs), equation=equation)


def _stretches_a_letter(equation: str, inputs: Sequence[Value]) -> bool:
    lengths: dict[str, set[int]] = {}
    for term, each in zip(equation.partition("->")[0].split(","), inputs, strict=False):
        head, _, tail = term.partition("...")
        from_the_end = zip(tail[::-1], each.shape[::-1], strict=False)
        for letter, length in (*zip(head, each.shape, strict=False), *from_the_end):
            lengths.setdefault(letter, set()).add(length)
    return any(len(found) == 2 and 1 in found for found in lengths.values())


@lowers("CDist")
def _cdist(tf: Calls, x1: Value, x2: Value, *, p: float = 2.0) -> Value:
    rows, columns = tf.expand(x1, -2), tf.expand(x2, -3)
    if p == 0:
        differs = tf.op("NotEqual", rows, columns, gives="bool")
        return tf.op("Sum", tf.cast(differs, x1.dtype), constant(-1))
    is_plain = x1.shape[-1] and all(np.isfinite(each.known).all() for each in (x1, x2))
    if p == math.inf and not is_plain:
        raise NoLowering("TensorFlow's Max promises neither NaN nor zero for an empty row")
    return norm(tf, tf.op("Sub", rows, columns), p, [-1], keep_dims=False)
