"""The error of a matrix product whose kernel may first round the data to fewer bits."""

import numpy as np

from opconform.operators import Array, wants_typical

# A rounding error that is spread evenly has a deviation of 1/sqrt(3) of its limit: so five of them.
_WALKS = 3


def drift(a: Array, reach: Array, weights: Array) -> Array:
    """How far `a @ weights` moves if each element of `a` moves by up to `reach`. Zeros stay."""
    reach = np.where(a == 0, 0.0, reach)
    worst = np.asarray(reach @ np.abs(weights))
    if not wants_typical():
        return worst
    # The errors add up as noise does, but for a part that is alike in all, or follows their sign.
    shared = np.maximum(np.abs(reach @ weights), np.abs(np.copysign(reach, a) @ weights))
    walk = np.sqrt(np.square(reach) @ np.square(weights))
    return np.asarray(np.minimum(worst, shared + _WALKS * walk))
