"""What an output must be: the wanted values, and how far from each a kernel may be."""

from dataclasses import dataclass
from typing import TypeAlias, final

import numpy as np

from opconform.model.dtypes import Array, name_of, round_to
from opconform.reference.formats import is_narrowed
from opconform.reference.real import Real


@final
@dataclass(frozen=True, eq=False)
class Expected:
    want: Array  # in the output's dtype
    # The greatest |got - want| that passes, as float64 of the same shape; inf is not judged.
    allowed: Array
    signed_zeros: bool = False  # whether 0.0 and -0.0 differ where nothing is allowed
    # For quantised arithmetic: the result in steps from the zero point, before rounding.
    # NaN where it saturates.
    unrounded: Array | None = None
    # Where long sums make `allowed` loose: errors whose L2 norm limits that of the whole output.
    typical: Array | None = None

    @property
    def dtype(self) -> str:
        return name_of(self.want.dtype)

    @property
    def judged(self) -> Array:
        return np.asarray(np.isfinite(self.allowed))


# What an operator returns for each output. A plain array is exact, the sign of zero included.
Output: TypeAlias = Array | Real | Expected


def exact(values: Array, *, undefined: Array | bool = False, signed_zeros: bool = True) -> Expected:
    """Values that must be met exactly, apart from the undefined ones."""
    values = np.asarray(values)
    allowed = np.broadcast_to(np.where(undefined, np.inf, 0.0), values.shape)
    return Expected(values, allowed, signed_zeros)


def settle(output: Output) -> Expected:
    """Rounds an operator's output, once, into its dtype."""
    if isinstance(output, Expected):
        return output
    if not isinstance(output, Real):
        return exact(output)
    value, error, largest = output.value, output.error, output.format.largest
    want = round_to(value, output.dtype)
    allowed = np.where(np.isfinite(value), error + np.abs(want.astype(np.float64) - value), 0.0)
    may_overflow = (np.abs(value) + error > largest) & (np.isfinite(value) | (error > 0))
    must_overflow = np.abs(value) - error >= largest * (1 + output.format.eps)
    if is_narrowed(output.dtype):
        must_overflow = np.zeros(value.shape, bool)
    allowed = np.where(may_overflow, np.where(must_overflow, 0.0, np.inf), allowed)
    return Expected(want, np.where(np.isfinite(error), allowed, np.inf))
