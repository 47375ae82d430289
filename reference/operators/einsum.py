"""Einsum."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Output
from opconform.reference.products import contract
from opconform.reference.recipes.coverage import FLOATS, NUMBERS, WIDE_INTEGERS, integer_limits
from opconform.reference.recipes.draft import Draft, words
from opconform.reference.recipes.fills import literal
from opconform.reference.recipes.linear import factor, special_factors, summable
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import common_shape

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")
_EQUATIONS: dict[str, tuple[str, list[Shape]]] = {
    "matmul": ("ij,jk->ik", [(3, 5), (5, 4)]),
    "transpose": ("ijk->kij", [(2, 3, 4)]),
    "row-sums": ("ij->i", [(3, 5)]),
    "dot": ("i,i", [(7,), (7,)]),
    "outer": ("i,j->ji", [(3,), (4,)]),
    "hadamard": ("ij,ji->ij", [(3, 3), (3, 3)]),
    "total": ("ijk->", [(2, 3, 2)]),
    "trace": ("ii", [(4, 4)]),
    "diagonal": ("...ii->...i", [(2, 4, 4)]),
    "split-diagonal": ("iji->ji", [(3, 2, 3)]),
    "diagonal-product": ("iij,jk->ik", [(3, 3, 2), (2, 4)]),
    "implicit-transpose": ("ji", [(3, 4)]),
    "implicit-order": ("kj,ji", [(3, 5), (5, 4)]),
    "implicit-upper-case": ("aj,jB", [(3, 5), (5, 4)]),
    "both-cases": ("aA,Ab->ab", [(3, 5), (5, 4)]),
    "implicit-ellipsis": ("i...j,j...", [(3, 2, 4), (4, 2)]),
    "spaces": (" b i j, b j k -> b k i ", [(2, 3, 5), (2, 5, 4)]),
    "broadcast-ellipsis": ("...ij,...jk->...ik", [(2, 1, 3, 5), (1, 3, 5, 4)]),
    "inner-ellipsis": ("i...j->j...i", [(2, 3, 1, 4)]),
    "scalar-factor": (",ij->ij", [(), (3, 4)]),
    "private-sum": ("ij,kl->ik", [(2, 3), (4, 2)]),
    "attention": ("bqhd,bkhd->bhqk", [(2, 3, 2, 5), (2, 4, 2, 5)]),
    "two-contractions": ("abc,cbd->da", [(2, 3, 3), (3, 3, 4)]),
    "chain": ("ij,jk,kl->il", [(2, 3), (3, 4), (4, 5)]),
    "bilinear": ("bi,oij,bj->bo", [(2, 3), (4, 3, 2), (2, 2)]),
    "rank-6": ("abcdef,fb->eadc", [(2, 3, 2, 2, 3, 2), (2, 3)]),
    "tiles": ("bij,bkj->bik", [(2, 35, 9), (2, 67, 9)]),
    "empty-sum": ("ij,jk->ik", [(3, 0), (0, 4)]),
    "empty-output": ("ij,jk->ik", [(0, 3), (3, 4)]),
}


def _sizes(terms: Sequence[str], operands: Sequence[Array]) -> tuple[dict[str, int], Shape]:
    """Each letter's length, and the shape that the ellipsis stands for."""
    letters: dict[str, int] = {}
    batches = []
    for term, operand in zip(terms, operands, strict=True):
        head, ellipsis, tail = term.partition("...")
        end = operand.ndim - len(tail)
        fits = end >= len(head) if ellipsis else end == len(head)
        require(fits, f"the term {term!r} doesn't fit an input of rank {operand.ndim}")
        named = (*operand.shape[: len(head)], *operand.shape[end:])
        own: dict[str, int] = {}
        for letter, size in zip(head + tail, named, strict=True):
            known = letters.setdefault(letter, size)
            agrees = own.setdefault(letter, size) == size and (size == known or 1 in (size, known))
            require(agrees, f"the axes named {letter!r} differ in length")
            if size != known:
                raise NoReference("whether an axis with a letter broadcasts is left open")
        batches.append(operand.shape[len(head) : end])
    return letters, common_shape(*batches)


@operator("Einsum", since=12)
def einsum(*operands: Array, equation: str) -> Output:
    equation = equation.replace(" ", "")
    left, arrow, right = equation.partition("->")
    require(left.count(",") + 1 == len(operands), "the equation needs one term for each input")
    for term in (*left.split(","), right):
        require(
            _TERM.fullmatch(term), f"the term {term!r} must be letters and at most one ellipsis"
        )
    letters, batch = _sizes(left.split(","), operands)
    for letter in right.replace("...", ""):
        require(letter in letters, f"the output's {letter!r} is in no input")
        require(right.count(letter) == 1, f"the output repeats {letter!r}")
    if arrow and batch and "..." not in right:
        raise NoReference("an ellipsis that the output leaves out is left open")
    kept = [each for each in letters if (each in right if arrow else left.count(each) == 1)]
    require_room((*batch, *(letters[each] for each in kept)))
    if len(operands) == 1 and len(kept) == len(letters):
        return np.asarray(np.einsum(equation, operands[0]))
    return contract(partial(np.einsum, equation), *operands)


@recipe("Einsum")
def equations(_: str) -> Iterator[Draft]:
    for dtype in NUMBERS:
        count = None if dtype in ("float32", "float64", "int64") else 4
        for name, (equation, shapes) in list(_EQUATIONS.items())[:count]:
            inputs = [factor(dtype, shape) for shape in shapes]
            attrs = {"equation": equation}
            yield Draft(dtype, name, inputs, attrs, tags=["empty" if "empty" in name else "basic"])
    attrs = {"equation": "ij,kj->ik"}
    for dtype in FLOATS[:3]:
        for length in (17, 65, 1031):
            inputs = [summable(dtype, (3, length)), summable(dtype, (4, length)).as_const()]
            yield Draft(dtype, words("exact", length), inputs, attrs, tags=["long", "const"])
        for tag, special in special_factors(dtype, (9, 9)):
            yield Draft(dtype, tag, [special, factor(dtype, (3, 9))], attrs, tags=[tag])
    for dtype in WIDE_INTEGERS:
        inputs = [literal(dtype, [[each] for each in integer_limits(dtype)]), literal(dtype, [[1]])]
        yield Draft(dtype, "integer-limits", inputs, attrs, tags=["integer-limits"])
