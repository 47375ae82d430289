"""CDist, an extension: the p-norm distance between every pair of rows."""

from collections.abc import Iterator
from itertools import product
from math import inf, nan

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import require, require_room
from opconform.reference.products import norm
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import FLOATS
from opconform.reference.recipes.draft import Draft, Tag, words
from opconform.reference.recipes.fills import integers, planted, typical, uniform
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import common_shape
from opconform.reference.sums import sum_over

_SHAPES: tuple[tuple[Tag, Shape, Shape], ...] = (
    ("basic", (1, 1), (1, 1)),
    ("broadcast", (2, 1, 3, 4), (3, 5, 4)),
    ("broadcast", (3, 4), (2, 5, 4)),
    ("empty", (0, 4), (3, 4)),
    ("empty", (2, 0), (3, 0)),
    ("boundary", (27, 3), (33, 3)),
    ("boundary", (2, 17), (3, 17)),
    ("long", (2, 259), (3, 259)),
)


@operator("CDist", since=1)
def cdist(x1: Array, x2: Array, *, p: float = 2.0) -> Real:
    require(min(x1.ndim, x2.ndim) >= 2, "both inputs need rows and columns")
    require(x1.shape[-1] == x2.shape[-1], "the rows must have the same length")
    require_room(common_shape(x1.shape[:-2], x2.shape[:-2]))
    require(p >= 0, "p must not be negative")
    gaps = abs(real(x1)[..., :, None, :] - real(x2)[..., None, :, :])
    has_nan = np.asarray(np.isnan(gaps.value).any(-1))
    if p == 0:
        differs = Real((gaps.value != 0) * 1.0, gaps.may_change_sign() * 1.0, gaps.dtype)
        return sum_over(differs, -1).undefined_where(has_nan)
    if p == inf:
        return gaps.moved(lambda each: each.max(-1, initial=0)).undefined_where(has_nan)
    return norm(gaps, p, lambda terms: terms.sum(-1))


@recipe("CDist")
def distances(_: str) -> Iterator[Draft]:
    powers = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, inf)
    for dtype in FLOATS:
        rows = [typical(dtype, (4, 5)), typical(dtype, (3, 5))]
        yield Draft(dtype, "defaults", rows, tags=["defaults"])
        for p in powers:
            yield Draft(dtype, words(p=p), rows, {"p": p}, tags=["attributes"])
    for p in powers:
        for tag, first, second in _SHAPES:
            rows = [typical("float32", first), typical("float32", second)]
            yield Draft("float32", words(first, second, p=p), rows, {"p": p}, tags=[tag])
        coarse = integers("float32", (9, 3), 0, 1)
        yield Draft("float32", words("equal-rows", p=p), [coarse] * 2, {"p": p}, tags=["ties"])
        # Expanding the square cancels here.
        close = uniform("float32", (30, 4), 1000, 1001)
        yield Draft("float32", words("close-rows", p=p), [close] * 2, {"p": p}, tags=["large"])
    specials: tuple[tuple[Tag, float], ...] = (("inf", inf), ("nan", nan))
    for (tag, value), p in product(specials, (1.0, 2.0, 3.0)):
        rows = [planted(typical("float32", (4, 9)), [value]), typical("float32", (3, 9))]
        yield Draft("float32", words(tag, p=p), rows, {"p": p}, tags=[tag])
