"""Between stored integers and the real numbers that they stand for."""

import numpy as np

from opconform.model.case import Quant
from opconform.model.dtypes import Array, integer_range, to_numpy
from opconform.reference.expected import Expected

# float32 noise in a value that is meant to be a whole number of steps stays far below this.
_ON_A_STEP = 0.02


def dequantise(stored: Array, quant: Quant) -> Array:
    scale, zero_point = quant.arrays(stored.ndim)
    return np.asarray((stored.astype(np.int64) - zero_point) * scale).astype(np.float32)


def quantise(
    steps: Array, error: Array | float, zero_point: Array, dtype: str, *, moved: bool = False
) -> Expected:
    """Rounds `steps` (real value / scale, known to within `error`) into the integer `dtype`.

    Arithmetic may be one step off, since integer kernels rescale in fixed point. Data that was
    only `moved` between tensors of the same scale may not.
    """
    low, high = integer_range(dtype)
    nearest = np.rint(steps)
    stored = nearest + zero_point
    allowed = 1 + np.floor(error + np.zeros(np.shape(steps)))
    if moved:
        allowed = np.where(np.abs(steps - nearest) < _ON_A_STEP, 0.0, allowed)
    # So far out of range that a kernel which is a step off saturates too.
    allowed = np.where((stored + allowed < low) | (stored - allowed > high), 0.0, allowed)
    return Expected(
        np.asarray(np.clip(np.nan_to_num(stored), low, high)).astype(to_numpy(dtype)),
        np.where(np.isnan(steps) | np.isnan(allowed), np.inf, allowed),
        unrounded=np.where((stored > low) & (stored < high) & (allowed == 1), steps, np.nan),
    )
