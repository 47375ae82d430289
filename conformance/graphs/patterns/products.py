"""Sums, scales and normalisation that are folded into a matrix product."""

from typing import Any

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import GEMMS, Step, batch_norm, factor

_FLOAT32 = ("float32",)
_Shapes = tuple[tuple[int, ...], tuple[int, ...]]
_BIASES = [(3,), (1, 3), (3, 1), (3, 3), (), (1,), (1, 1, 3), (2, 1, 3), (2, 3, 3)]
_OPERANDS: dict[str, _Shapes] = {
    "square": ((3, 3), (3, 3)),
    "one-row": ((1, 3), (3, 3)),
    "one-column": ((3, 3), (3, 1)),
    "stacked": ((3, 3, 3), (3, 3)),
    "stacked-weight": ((3, 3), (3, 3, 3)),
    "vector": ((3,), (3, 3)),
    "vector-weight": ((3, 3), (3,)),
}


@pattern(
    operands=_OPERANDS,
    bias=_BIASES,
    op=["Add", "Sub"],
    crossed=[["operands", "bias"]],
    unless=lambda operands, bias, **_: (
        operands != _OPERANDS["square"] and bias not in ((3,), (3, 1), (3, 3))
    ),
    dtypes=("float32", "float16", "float64"),
)
def matmul_then_bias(g: Builder, operands: _Shapes, bias: tuple[int, ...], op: str) -> Wire:
    """Gemm takes only matrices, and a bias that doesn't enlarge the product."""
    return g.op(op, g.input(operands[0]) @ g.weight(operands[1]), factor(g, bias))


@pattern(
    shape={"rows": [-1, 2, 4], "columns": [-1, 4, 2], "turned": [-1, 2, 2, 2]},
    bias=["last-axis", "rows"],
    dtypes=_FLOAT32,
)
def flattened_matmul(g: Builder, shape: list[int], bias: str) -> Wire:
    """The bias may move before the Reshape only if that keeps the last axis."""
    y = g.Reshape(g.Reshape(g.input([g.batch, 2, 3]), [-1, 3]) @ g.weight([3, 4]), shape)
    return y + factor(g, [y.shape[-2], 1] if bias == "rows" else [y.shape[-1]])


@pattern(
    op=["Sum", "Add", "Mul"],
    attrs=GEMMS,
    has_bias=[False, True],
    operand=[(3,), (3, 1), (), (2, 1, 3)],
    crossed=[["op", "attrs", "has_bias"], ["op", "operand"]],
    unless=lambda attrs, has_bias, **_: (
        attrs == GEMMS["transA"] or (not has_bias and attrs.keys() & {"transB"})
    ),
    dtypes=_FLOAT32,
)
def gemm_then_operand(
    g: Builder, op: str, attrs: dict[str, Any], has_bias: bool, operand: tuple[int, ...]
) -> Wire:
    """An operand that becomes the bias must not be scaled by beta, nor replace a bias."""
    y = g.Gemm(g.input([3, 3]), g.weight([3, 3]), g.weight([3]) if has_bias else None, **attrs)
    return g.op(op, y, factor(g, operand))


@pattern(terms=["product_x_x", "x_x_product", "product_product", "product_other"], dtypes=_FLOAT32)
def gemm_in_sum(g: Builder, terms: str) -> Wire:
    x = g.input([g.batch, 3])
    wires = {"x": x, "product": g.Gemm(x, g.weight([3, 3])), "other": g.Gemm(x, g.weight([3, 3]))}
    return g.Sum(*(wires[term] for term in terms.split("_")))


_SCALINGS: dict[str, Step] = {
    "times": lambda g, x: x * 0.3,
    "over": lambda g, x: x / -2.5,
    "under": lambda g, x: 2.5 / x,
    "plus": lambda g, x: x + 0.3,
    "zero": lambda g, x: x * 0,
    "twice": lambda g, x: x * 0.3 / 2.5,
    "columns": lambda g, x: x * factor(g, [3]),
    "rows": lambda g, x: x * factor(g, [3, 1]),
    "higher-rank": lambda g, x: x * factor(g, [1, 1, 1]),
    "fed": lambda g, x: x * g.input([], 1.5, 4),
}


@pattern(
    scaled=["result", "a", "b", "a_b_result"],
    scaling=_SCALINGS,
    product=["fed", "weight", "transposed", "biased", "gemm"],
    crossed=[["scaled", "scaling"], ["scaled", "product"]],
    unless=lambda scaled, scaling, **_: (
        scaled == "a_b_result" and scaling not in (_SCALINGS["times"], _SCALINGS["over"])
    ),
    dtypes=("float32", "float16", "float64"),
)
def scaled_product(g: Builder, scaled: str, scaling: Step, product: str) -> Wire:
    """A scalar becomes alpha. The values are positive, so that one can divide by them."""

    def scale(name: str, wire: Wire) -> Wire:
        return scaling(g, wire) if name in scaled.split("_") else wire

    a = scale("a", g.input([3, 3], 0.5, 2))
    b = scale("b", (g.weight if product == "weight" else g.input)([3, 3], 0.5, 2))
    if product == "gemm":
        return scale("result", g.Gemm(a, b, g.weight([3]), alpha=1.5, beta=-0.5))
    y = a @ (g.Transpose(b) if product == "transposed" else b)
    return scale("result", y + g.weight([3]) if product == "biased" else y)


@pattern(scaled=["result", "a"], op=["Div", "Mul"], crossed=[["scaled", "op"]], dtypes=("int32",))
def scaled_integer_product(g: Builder, scaled: str, op: str) -> Wire:
    """An integer division truncates, so it is no multiplication by the reciprocal."""
    a, b = g.input([3, 3], -9, 9), g.weight([3, 3], -9, 9)
    return g.op(op, a @ b, 4) if scaled == "result" else g.op(op, a, 4) @ b


_BETWEEN: dict[str, Step] = {
    "nothing": lambda g, y: y,
    "transpose": lambda g, y: g.Transpose(y),
    "unsqueezing": lambda g, y: g.Reshape(y, [4, 4, 1]),
    "regrouping": lambda g, y: g.Reshape(y, [2, 4, 2]),
    "sequence": lambda g, y: g.Transpose(g.Reshape(y, [2, 2, 4]), perm=[0, 2, 1]),
    "bias": lambda g, y: y + factor(g, [4]),
    "relu": lambda g, y: g.Relu(y),
}


@pattern(
    between=_BETWEEN,
    product=["matmul", "stacked", "weight-first", "gemm", "gemm-transB"],
    epsilon=[0.1, None],
    shows=[False, True],
    crossed=[["between", "shows"]],
)
def product_then_batch_norm(
    g: Builder, between: Step, product: str, epsilon: float | None, shows: bool
) -> list[Wire]:
    """It folds into the weight's columns only if those are still axis 1."""
    x, weight = g.input([2, 4, 4] if product == "stacked" else [4, 4]), g.weight([4, 4])
    if product.startswith("gemm"):
        is_turned = int(product == "gemm-transB")
        y = g.Gemm(x, weight, g.weight([4]), alpha=1.5, beta=-0.5, transB=is_turned)
    else:
        y = weight @ x if product == "weight-first" else x @ weight
    y = between(g, y)
    result = batch_norm(g, y, epsilon)
    return [result, y] if shows else [result]


@pattern(
    chain=["right", "left", "both-sides", "bias", "relu", "transpose", "vector", "gemms"],
    dtypes=_FLOAT32,
)
def two_products(g: Builder, chain: str) -> Wire:
    """Two weights can be multiplied beforehand, but they don't commute."""
    x, first, second = g.input([3, 3]), g.weight([3, 3]), g.weight([3, 3])
    if chain == "gemms":
        y = g.Gemm(x, first, g.weight([3]), transB=1, beta=2.5)
        return g.Gemm(y, second, g.weight([3]), alpha=-0.5)
    if chain == "vector":
        return x @ g.weight([3]) @ second
    y = first @ x if chain in ("left", "both-sides") else x @ first
    if chain == "bias":
        y += g.weight([3])
    if chain in ("relu", "transpose"):
        y = g.op(chain.title(), y)
    return second @ y if chain == "left" else y @ second


@pattern(
    second=["alike", "wider", "weight-first", "biased", "transB", "alpha", "stacked"],
    join=["none", "Add", "Sub", "columns", "rows"],
    dtypes=_FLOAT32,
)
def parallel_products(g: Builder, second: str, join: str) -> list[Wire]:
    """Products of one input become one with a wider weight, which is split again."""
    x = g.input([3, 3])
    weight = g.weight({"wider": [3, 4], "stacked": [2, 3, 3]}.get(second, [3, 3]))
    if second in GEMMS:
        return [g.Gemm(x, g.weight([3, 3])), g.Gemm(x, weight, **GEMMS[second])]
    a, b = x @ g.weight([3, 3]), weight @ x if second == "weight-first" else x @ weight
    if second == "biased":
        b += g.weight([3])
    if join in ("columns", "rows"):
        return [g.Concat(b, a, axis=int(join == "columns"))]
    return [a, b] if join == "none" else [g.op(join, a, b)]
