"""Products of matrices, and distances between their rows."""

import math
from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.adapters.lowerings.tensorflow.reductions import norm


@rule("MatMul", passes_faults=True)
def mat_mul(node: Node, a: Value, b: Value) -> Value:
    left = tf.expand(a, 0) if a.rank == 1 else a
    right = tf.expand(b, 1) if b.rank == 1 else b
    product = tf.op("MatMul" if max(a.rank, b.rank) <= 2 else "BatchMatMulV2", left, right)
    return tf.squeeze(product, *(axis for axis, each in ((-2, a), (-1, b)) if each.rank == 1))


@rule("Gemm")
def gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    alpha, beta = node["alpha"], node["beta"]
    need(a.rank >= 2, "TensorFlow multiplies no vectors")
    need(a.is_float or alpha % 1 == beta % 1 == 0, "TensorFlow scales integers only by integers")
    flips_a, flips_b = bool(node["transA"]), bool(node["transB"])
    if a.rank == 2:
        y = tf.op("MatMul", a, b, transpose_a=flips_a, transpose_b=flips_b)
    else:
        y = tf.op("BatchMatMulV2", a, b, adj_x=flips_a, adj_y=flips_b)
    if alpha != 1:
        y = tf.op("Mul", y, alpha)
    if c is None or beta == 0:
        return y
    return tf.op("AddV2", y, c if beta == 1 else tf.op("Mul", c, beta))


def _explicit(equation: str) -> str:
    if "->" in equation:
        return equation
    once = sorted(letter for letter in equation if letter.isalpha() and equation.count(letter) == 1)
    return f"{equation}->{'...' if '...' in equation else ''}{''.join(once)}"


def _stretches_a_letter(equation: str, inputs: Sequence[Value]) -> bool:
    lengths: dict[str, set[int]] = {}
    for term, each in zip(equation.partition("->")[0].split(","), inputs, strict=False):
        head, _, tail = term.partition("...")
        from_the_end = zip(tail[::-1], each.shape[::-1], strict=False)
        for letter, length in (*zip(head, each.shape, strict=False), *from_the_end):
            lengths.setdefault(letter, set()).add(length)
    return any(len(found) == 2 and 1 in found for found in lengths.values())


@rule("Einsum", passes_faults=True)
def einsum(node: Node, *inputs: Value) -> Value:
    need(len(inputs) <= 2, "TensorFlow's Einsum takes one or two tensors")
    equation = _explicit(node["equation"].replace(" ", ""))
    stretches = _stretches_a_letter(equation, inputs)
    need(not stretches, "TensorFlow's Einsum broadcasts only the axes of an ellipsis")
    return tf.op("Einsum", list(inputs), equation=equation)


@rule("CDist")
def cdist(node: Node, x1: Value, x2: Value) -> Value:
    rows, columns = tf.expand(x1, -2), tf.expand(x2, -3)
    if node["p"] == 0:
        differs = tf.op("NotEqual", rows, columns, gives="bool")
        return tf.op("Sum", tf.cast(differs, x1.dtype), constant(-1))
    if node["p"] == math.inf:
        is_plain = x1.shape[-1] and all(np.isfinite(each.values).all() for each in (x1, x2))
        need(is_plain, "TensorFlow's Max promises neither NaN nor zero for an empty row")
    return norm(tf.op("Sub", rows, columns), node["p"], [-1], keep_dims=False)
