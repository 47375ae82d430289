"""Transposes that are folded into a matrix product."""

from typing import Any

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import GEMMS, factor, some

_FLOAT32 = ("float32",)


@pattern(
    turned=["a", "b", "result", "a_b", "a_b_result", "bias"],
    attrs=some(GEMMS, "none", "transA", "transB", "all"),
    bias=[(3,), None, (3, 1), (3, 3)],
    perm={"swap": [1, 0], "default": None, "identity": [0, 1]},
    crossed=[["turned", "attrs"], ["turned", "bias"], ["turned", "perm"]],
    unless=lambda turned, attrs, bias, perm: (
        (turned == "bias" and bias != (3, 3))
        or (turned not in ("a", "b", "result") and (perm != [1, 0] or len(attrs) == 1))
        or (turned in ("a", "b", "a_b") and bias != (3,))
    ),
    dtypes=_FLOAT32,
)
def transposes_around_gemm(
    g: Builder,
    turned: str,
    attrs: dict[str, Any],
    bias: tuple[int, ...] | None,
    perm: list[int] | None,
) -> Wire:
    """A Transpose flips transA or transB. One of the result would have to turn the bias too."""

    def turn(name: str, wire: Wire) -> Wire:
        return g.Transpose(wire, perm=perm) if name in turned.split("_") else wire

    a, b = turn("a", g.input([3, 3])), turn("b", g.input([3, 3]))
    return turn("result", g.Gemm(a, b, bias and turn("bias", g.input(bias)), **attrs))


_PERMS = {
    "last-two": [0, 2, 1],
    "default": None,
    "identity": [0, 1, 2],
    "first-two": [1, 0, 2],
    "rotated": [1, 2, 0],
    "rotated-back": [2, 0, 1],
    "matrix": [1, 0],
    "vector": [0],
    "4d": [0, 1, 3, 2],
    "4d-heads": [0, 2, 1, 3],
    "4d-keys": [0, 2, 3, 1],
    "4d-both-pairs": [1, 0, 3, 2],
    "4d-rotated": [1, 2, 0, 3],
    "4d-rotated-fully": [1, 2, 3, 0],
}


@pattern(
    turned=["a", "b", "a_b", "result"],
    perm=_PERMS,
    other=["alike", "matrix", "vector", "itself"],
    crossed=[["turned", "perm"], ["turned", "other"]],
    unless=lambda turned, perm, other: (
        turned not in ("a", "b")
        and (other != "alike" or perm not in ([0, 2, 1], [1, 0, 2], [1, 2, 0], [1, 0]))
    ),
)
def transposes_around_matmul(g: Builder, turned: str, perm: list[int] | None, other: str) -> Wire:
    """All lengths are 2, so that any permutation can be mistaken for that of the last two axes."""
    x = g.input([2] * (len(perm) if perm else 3))
    if turned == "result":
        return g.Transpose(x @ g.input(x.shape), perm=perm)
    shape = {"matrix": (2, 2), "vector": (2,)}.get(other, x.shape)
    a, b = g.Transpose(x, perm=perm), x if other == "itself" else g.input(shape)
    if turned == "a_b":
        b = g.Transpose(b, perm=perm)
    return b @ a if turned == "b" else a @ b


@pattern(
    equation={
        "matmul": "ij,jk->ik",
        "result-turned": "ij,jk->ki",
        "a-turned": "ji,jk->ik",
        "b-turned": "ij,kj->ik",
        "implicit-turned": "kj,ji",
        "elementwise": "ij,ij->ij",
        "summed": "ij,jk->k",
        "diagonal": "ii,ik->ik",
        "stacked": "bij,bjk->bik",
        "stack-inside": "ibj,bjk->bik",
        "stack-summed": "bij,bjk->ik",
    },
    dtypes=_FLOAT32,
)
def einsum_as_matmul(g: Builder, equation: str) -> Wire:
    """It is rewritten as a MatMul, which then absorbs the Transpose and the bias."""
    shape = [3] * equation.index(",")
    product = g.Einsum(g.Transpose(g.input(shape)), g.weight(shape), equation=equation)
    return product + factor(g, [3])
