"""Det."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import require
from opconform.reference.real import Real, real, rounded
from opconform.reference.recipes.coverage import FLOATS
from opconform.reference.recipes.draft import Draft, Fill, words
from opconform.reference.recipes.fills import literal
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe


@operator("Det", since=11)
def det(x: Array) -> Real:
    require(x.ndim >= 2 and x.shape[-1] == x.shape[-2], "the input must hold square matrices")
    matrix, order = real(x), x.shape[-1]
    value = np.asarray(np.linalg.det(matrix.value))
    # Pivoted LU factorises a matrix whose entries are off by n * eps times the largest, if its
    # pivots don't grow. Hadamard's inequality then bounds the change in the determinant.
    largest = np.abs(matrix.value).max((-2, -1), initial=0)
    moved = order**1.5 * matrix.format.eps * largest[..., None]
    rows = np.linalg.norm(matrix.value, axis=-1)
    error = np.zeros(value.shape)
    for row in range(order):
        error += moved[..., 0] * np.delete(rows + moved, row, -1).prod(-1)
    # Some kernels multiply the pivots by adding their logarithms.
    error += matrix.format.eps * np.abs(value * np.log(np.where(value == 0, 1, np.abs(value))))
    result = rounded(value, error, matrix.dtype, 1, [])
    return result.undefined_where(~np.isfinite(largest))


def _well_conditioned(dtype: str, shape: Shape) -> Fill:
    """A dominant diagonal with its rows shuffled, so that pivoting and its sign matter."""

    def draw(random: Random) -> Array:
        order = shape[-1]
        matrices = random.uniform(shape, -0.3, 0.3) + 1.5 * np.eye(order)
        return np.asarray(matrices[..., random.permutation(order), :])

    return Fill(dtype, shape, draw)


@recipe("Det")
def determinants(_: str) -> Iterator[Draft]:
    for dtype, order, batch in product(FLOATS, (1, 2, 3, 4, 5, 9), ((), (2, 3))):
        if order <= 3 or "16" not in dtype:
            shape = (*batch, order, order)
            yield Draft(dtype, words(shape), [_well_conditioned(dtype, shape)])
    yield Draft("float32", "empty", [_well_conditioned("float32", (0, 2, 2))], tags=["empty"])
    yield Draft("float32", "zero-pivot", [literal("float32", [[0, 2, 0], [0, 0, 3], [4, 0, 0]])])
    yield Draft("float32", "singular", [literal("float32", [[1, 2], [2, 4]])])
