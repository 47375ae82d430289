"""What the elementwise operators share: broadcasting, subnormals and integer overflow."""

from collections.abc import Callable

import numpy as np

from opconform.model.dtypes import Array, is_float, name_of
from opconform.reference.errors import require_room
from opconform.reference.expected import Expected, exact
from opconform.reference.formats import working_format
from opconform.reference.shapes import common_shape


def holds_floats(x: Array) -> bool:
    return is_float(name_of(x.dtype))


def broadcast(*arrays: Array) -> tuple[Array, ...]:
    require_room(common_shape(*(each.shape for each in arrays)))
    return tuple(np.broadcast_arrays(*arrays))


def widest(x: Array) -> Array:
    """Floats as float64, and anything else as it is."""
    return x.astype(np.float64) if holds_floats(x) else x


def subnormal(x: Array) -> Array:
    """The elements that a kernel may read as zero."""
    if not holds_floats(x):
        return np.zeros(x.shape, bool)
    size = np.abs(widest(x))
    return np.asarray((size > 0) & (size < working_format(name_of(x.dtype)).tiny))


def unordered(x: Array) -> Array:
    """The elements whose place in a comparison is open: NaN and subnormals."""
    return np.asarray(subnormal(x) | (widest(x) != widest(x)))


def without_overflow(function: Callable[..., Array], *operands: Array) -> Expected:
    """Integer arithmetic, undefined where the result doesn't fit."""
    wrapped = np.asarray(function(*operands))
    roughly = function(*(each.astype(np.float64) for each in operands))
    # Wrapping moves a result by a multiple of 2^bits, far more than float64's rounding does.
    return exact(wrapped, undefined=np.abs(roughly - wrapped) > 2.0 ** (8 * wrapped.itemsize - 1))
