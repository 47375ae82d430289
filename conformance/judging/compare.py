"""Holds one output against what is expected of it."""

from dataclasses import dataclass

import numpy as np

from opconform.model.dtypes import Array, is_complex, is_float, is_integer, spacing
from opconform.reference import Expected

# One step of slack hides a kernel that floors or truncates, whose mean error is half a step.
BIAS_LIMIT = 0.3
_BIAS_SAMPLE = 200
_BIAS_DISTINCT_VALUES = 32
_NEAR_A_TIE = 0.1


@dataclass(frozen=True)
class Comparison:
    wrong: Array  # bool, for each element
    distance: Array  # float64: |got - want|, and inf where only one of them is finite
    ulp: float | None = None
    bias: str = ""  # set when no element is wrong by itself, but they lean one way together
    relative_error: float | None = None
    # Set when no element is wrong by itself, but together they pass this relative error.
    exceeded_limit: float | None = None


def distance(got: Array, want: Array, dtype: str) -> Array:
    if is_float(dtype) or is_complex(dtype):
        wide = np.complex128 if is_complex(dtype) else np.float64
        first, second = got.astype(wide), want.astype(wide)
        apart = np.abs(first - second)
        if np.isfinite(apart).all():
            return np.asarray(apart)
        same = (first == second) | (np.isnan(first) & np.isnan(second))
        return np.where(same, 0.0, np.where(np.isnan(apart), np.inf, apart))
    if is_integer(dtype):
        # float64 can't tell large 64-bit integers apart, so subtract first. It wraps correctly.
        whole = np.uint64 if dtype == "uint64" else np.int64
        pair = got.astype(whole).reshape(-1), want.astype(whole).reshape(-1)
        apart = (np.maximum(*pair) - np.minimum(*pair)).view(np.uint64)
        return apart.astype(np.float64).reshape(got.shape)
    return np.where(got == want, 0.0, 1.0)


def compare(got: Array, expected: Expected) -> Comparison:
    """`got` already has the right dtype and shape."""
    dtype, want, allowed = expected.dtype, expected.want, expected.allowed
    with np.errstate(all="ignore"):
        apart = distance(got, want, dtype)
        wrong = np.asarray(apart > allowed)
        error = _relative(apart, expected)
        if not is_float(dtype):
            if wrong.any() or expected.unrounded is None:
                return Comparison(wrong, apart, relative_error=error)
            bias = _bias(got, want, expected.unrounded)
            return Comparison(np.asarray(apart > 0) if bias else wrong, apart, None, bias, error)
        wide = want.astype(np.float64)
        if expected.signed_zeros:
            flipped = np.signbit(got.astype(np.float64)) != np.signbit(wide)
            wrong = np.asarray(wrong | (flipped & (wide == 0) & (allowed == 0)))
        exceeded = None
        if error and expected.typical is not None and not wrong.any():
            limit = relative_limit(expected)
            if limit is not None and error > limit:
                wrong, exceeded = np.asarray(apart > expected.typical), limit
        return Comparison(wrong, apart, _worst_ulp(apart, wide, expected), "", error, exceeded)


def norm(sizes: Array) -> float:
    """Scaled, since squares may overflow or vanish."""
    peak = float(sizes.max(initial=0))
    return peak * float(np.sqrt(np.square(sizes / peak).sum())) if 0 < peak < np.inf else peak


def _relative(errors: Array, expected: Expected) -> float | None:
    """The L2 norm of `errors` over that of the wanted values, where those are judged and finite."""
    if expected.dtype in ("bool", "string"):
        return None
    if not errors.any():
        return 0.0 if expected.judged.any() else None
    sizes = np.abs(
        expected.want.astype(np.complex128 if is_complex(expected.dtype) else np.float64)
    )
    counted = expected.judged & np.isfinite(sizes)
    whole = norm(sizes[counted])
    ratio = norm(errors[counted]) / whole if whole else np.inf
    return ratio if np.isfinite(ratio) else None


def relative_limit(expected: Expected) -> float | None:
    """For the error of the whole output, where that says more than each element's bound."""
    with np.errstate(all="ignore"):
        return None if expected.typical is None else _relative(expected.typical, expected)


def admits_zeros(expected: Expected) -> bool:
    """Whether a kernel that wrote only zeros would pass, although other values are wanted."""
    if expected.dtype == "string":
        return False
    with np.errstate(all="ignore"):
        want = expected.want.astype(np.complex128 if is_complex(expected.dtype) else np.float64)
        if (np.abs(want) > expected.allowed).any() or not want.any():
            return False
    return not compare(np.zeros_like(expected.want), expected).wrong.any()


def _worst_ulp(apart: Array, want: Array, expected: Expected) -> float | None:
    measurable = expected.judged & np.isfinite(apart)
    if not measurable.any():
        return None
    if not apart.any():
        return 0.0
    # A value that is no larger than its bound, as where terms cancel, has no digits to count.
    measurable &= (apart == 0) | (np.abs(want) > expected.allowed)
    if not measurable.any():
        return None
    worst = (apart[measurable] / spacing(want[measurable], expected.dtype)).max()
    return float(f"{min(worst, 1e300):.3g}")


def telling_of_bias(unrounded: Array) -> Array:
    """The elements whose mean error shows how a kernel rounds; none, if they are too few."""
    telling = np.abs(unrounded - np.floor(unrounded) - 0.5) > _NEAR_A_TIE
    steps = unrounded[telling]
    is_enough = steps.size >= _BIAS_SAMPLE and np.unique(steps).size >= _BIAS_DISTINCT_VALUES
    return np.asarray(telling & is_enough)


def _bias(got: Array, want: Array, unrounded: Array) -> str:
    telling = telling_of_bias(unrounded)
    if not telling.any():
        return ""
    steps = unrounded[telling]
    off = got[telling].astype(np.int64) - want[telling].astype(np.int64)
    for mean, direction in (
        (off.mean(), ("too low", "too high")),
        ((off * np.sign(steps)).mean(), ("too near zero", "too far from zero")),
    ):
        if abs(mean) > BIAS_LIMIT:
            return f"values are {abs(mean):.2f} steps {direction[int(mean > 0)]} on average"
    return ""
