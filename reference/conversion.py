"""Rounds float64 values into each float type by Cast's rules."""

import numpy as np

from opconform.model.dtypes import Array, float_info, round_to, spacing
from opconform.reference.errors import require
from opconform.reference.expected import Expected, exact

E8M0 = "float8_e8m0fnu"


def to_float(values: Array, dtype: str, saturate: int, opset: int) -> Expected:
    info = float_info(dtype)
    if info.bits > 8:
        return exact(round_to(values, dtype))
    largest = float(info.max)
    step = spacing(values, dtype)
    nearest = np.rint(values / step) * step
    if info.bits < 8:
        # These have neither infinities nor NaN.
        clipped = np.clip(np.nan_to_num(nearest), -largest, largest)
        return exact(round_to(clipped, dtype), undefined=np.isnan(values))
    if not saturate:
        overflow = np.copysign(np.inf, values) if dtype == "float8_e5m2" else np.nan
        return exact(round_to(np.where(np.abs(nearest) > largest, overflow, nearest), dtype))
    clipped = np.clip(nearest, -largest, largest)
    if dtype.endswith("fnuz") and opset < 24:
        clipped = np.where(np.isinf(values), np.nan, clipped)
    return exact(round_to(clipped, dtype))


def to_e8m0(values: Array, saturate: int, round_mode: str) -> Expected:
    require(round_mode in ("up", "down", "nearest"), "round_mode must be up, down or nearest")
    least, largest = 2.0**-127, 2.0**127
    mantissa, exponent = np.frexp(np.clip(values, least, largest))
    goes_up = {"up": mantissa > 0.5, "down": False, "nearest": mantissa >= 0.75}[round_mode]
    power = np.ldexp(0.5, exponent + goes_up)
    beyond = (values < least) | (values > largest)
    power = np.where(np.isnan(values) | (beyond & (not saturate)), np.nan, power)
    # The definition gives the range's ends for two settings only, and for one of them it turns 0
    # into 0, which the type lacks.
    is_tabled = (bool(saturate), round_mode) in ((True, "up"), (False, "nearest"))
    negative = np.signbit(values) & ~np.isnan(values)
    undefined = negative | (beyond & (not is_tabled)) | ((values == 0) & bool(saturate))
    return exact(round_to(power, E8M0), undefined=undefined)
