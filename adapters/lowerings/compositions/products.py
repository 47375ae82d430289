"""Products of matrices and convolutions.

Those of integers are summed in float32 and then rounded, since Winograd's method leaves fractions.
"""

import math
from functools import reduce

import numpy as np

from opconform.adapters.lowerings.compositions.conversions import centred, stored
from opconform.adapters.lowerings.compositions.steps import (
    along,
    cast,
    composition,
    filled,
    flat,
    joined,
    moved,
    need_room,
    part,
    reduced,
    reshape,
    step,
    take,
    wide,
)
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.model.dtypes import is_integer
from opconform.model.graph import integers

_CONV_ATTRIBUTES = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")


@composition("Gemm", follows_reference=True)
def gemm_of_any_rank(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    """One Gemm of matrices."""
    need(a.rank != 2, "only a Gemm whose A is no matrix has a composition")
    a = moved(a, -1, -2) if node["transA"] and a.rank > 1 else a
    rows, shape = math.prod(a.shape[:-1]), node.result.shape
    operands = [reshape(a, rows, a.shape[-1]), b]
    if c and c.rank > 1:
        c = reshape(step("Expand", c, integers(*shape)), rows, shape[-1])
    attrs = {name: node[name] for name in ("alpha", "beta", "transB")}
    return step("Gemm", *operands, *filter(None, [c]), **attrs)


@composition("GroupedMatMul", follows_reference=True)
def grouped_matmul(
    node: Node, x: Value, weights: Value, groups: Value, bias: Value | None = None
) -> Value:
    need_room(groups.size * math.prod(weights.shape[1:]))
    matrices = step("Gather", wide(moved(weights, 1, 2) if node["transB"] else weights), groups)
    products = step("MatMul", reshape(wide(x), x.shape[0], 1, 1, x.shape[1]), matrices)
    y = reshape(products, *node.result.shape)
    return step("Add", y, step("Gather", wide(bias), groups)) if bias else y


@composition("CausalConvWithState", follows_reference=True)
def causal_conv(
    node: Node, x: Value, weight: Value, bias: Value | None = None, past: Value | None = None
) -> list[Value]:
    dilation = node["dilation"] or 1
    whole = joined([past or filled(x, 2, (weight.shape[2] - 1) * dilation), x], 2)
    operands = map(wide, filter(None, (whole, weight, bias)))
    y = step("Conv", *operands, dilations=[dilation], group=x.shape[1])
    if node["activation"] != "none":
        y = step("Mul", y, step("Sigmoid", y))
    return [y, part(whole, 2, x.shape[2], whole.shape[2])]


def _by_row(parameter: Value) -> Value:
    return reshape(parameter, parameter.size, 1) if parameter.rank == 1 else parameter


def _lone(parameter: Value) -> Value:
    return reshape(parameter) if parameter.size == 1 else parameter


def _matrix_sums(a: Value, b: Value, a_zero: Value | None, b_zero: Value | None) -> Value:
    left, right = (
        centred(a, a_zero and _by_row(_lone(a_zero))),
        centred(b, b_zero and _lone(b_zero)),
    )
    return step("Round", step("MatMul", left, right))


def _conv_sums(node: Node, x: Value, w: Value, x_zero: Value | None, w_zero: Value | None) -> Value:
    attrs = {name: node[name] for name in _CONV_ATTRIBUTES if node[name] is not None}
    image = centred(x, x_zero and reshape(x_zero))
    return step(
        "Round", step("Conv", image, centred(w, w_zero and along(w_zero, 0, w.rank)), **attrs)
    )


def _requantised(node: Node, sums: Value, scales: tuple[Value, ...], zero_point: Value) -> Value:
    need(is_integer(node.result.dtype), "only a product of integers has a composition")
    first, second, own = (cast(scale, "float32") for scale in scales)
    multiplier = step("Div", step("Mul", first, second), reshape(own))
    return stored(step("Mul", sums, multiplier), reshape(zero_point), node.result.dtype)


@composition("MatMulInteger")
def matmul_integer(
    node: Node, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    return _matrix_sums(a, b, a_zero, b_zero)


@composition("ConvInteger")
def conv_integer(
    node: Node, x: Value, w: Value, x_zero: Value | None = None, w_zero: Value | None = None
) -> Value:
    return _conv_sums(node, x, w, x_zero, w_zero)


@composition("QLinearMatMul")
def qlinear_matmul(node: Node, *inputs: Value) -> Value:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = inputs
    scales = _by_row(_lone(a_scale)), _lone(b_scale), y_scale
    return _requantised(node, _matrix_sums(a, b, a_zero, b_zero), scales, y_zero)


@composition("QLinearConv")
def qlinear_conv(node: Node, *inputs: Value) -> Value:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *biases = inputs
    sums = _conv_sums(node, x, w, x_zero, w_zero)
    for bias in biases:
        sums = step("Add", sums, along(cast(bias, "float32"), 1, x.rank))
    scales = reshape(x_scale), along(w_scale, 1, x.rank), y_scale
    return _requantised(node, sums, scales, y_zero)


def _labelled(term: str, rank: int) -> list[str]:
    """A label for each axis. Those of an ellipsis count from its end."""
    before, dots, after = term.partition("...")
    hidden = range(rank - len(before) - len(after) if dots else 0)
    return [*before, *(f".{at}" for at in reversed(hidden)), *after]


@composition("Einsum")
def einsum(node: Node, *operands: Value) -> Value:
    left, arrow, right = node["equation"].replace(" ", "").partition("->")
    if not arrow:
        once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
        right = "..." * ("..." in left) + "".join(once)
    terms = [_labelled(term, x.rank) for term, x in zip(left.split(","), operands, strict=True)]
    kept = _labelled(right, node.result.rank)
    order = list(dict.fromkeys([*kept, *(label for term in terms for label in term)]))
    factors = []
    for term, x in zip(terms, operands, strict=True):
        # Where each element is to go, with a diagonal for a label that comes twice.
        own = [order.index(label) for label in term]
        places = np.einsum(np.arange(x.size).reshape(x.shape), own, sorted(set(own)))
        absent = tuple(at for at in range(len(order)) if at not in own)
        factors.append(take(flat(wide(x)), np.expand_dims(places, absent), 0))
    need_room(math.prod(np.broadcast_shapes(*(factor.shape for factor in factors))))
    product = reduce(lambda a, b: step("Mul", a, b), factors)
    return reduced("ReduceSum", product, *range(len(kept), len(order)))
