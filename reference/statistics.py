"""Means, variances and softmax, which reductions, normalisations and attention share."""

import math
from collections.abc import Callable

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.formats import format_named
from opconform.reference.functions import exp, log
from opconform.reference.real import Real, either, real, where
from opconform.reference.sums import sum_over

Axes = tuple[int, ...]

_SINGLE = format_named("float32")
_EXP_IS_ZERO_BELOW = -1000.0
# Up to this mean^2 / variance, E[x^2] - E[x]^2 loses only a few bits, so any kernel may use it.
_MILD_CANCELLATION = 16


def coefficient(value: float, dtype: str) -> Real:
    """A float attribute. Even a float64 kernel holds it as float32, or as its decimal default."""
    return real(value, dtype).widened(abs(value) * _SINGLE.sum_unit)


def outgrowing_float16(formula: Callable[[Real], Real], x: Real) -> Real:
    """Where a step overflows float16, ONNX's own tests ask for the result from a wider float."""
    native = formula(x)
    lost = np.isinf(native.error)
    if x.dtype != "float16" or not lost.any():
        return native
    wide = formula(x.cast("float32")).cast(x.dtype)
    return where(lost, wide.widened(4 * x.format.eps * (np.abs(wide.value) + 1)), native)


def mean_over(x: Real, axes: Axes, keepdims: bool = True) -> Real:
    """Divides the sum, or else each term. The second also covers a running mean."""
    count = math.prod(x.shape[axis] for axis in axes)
    mean = sum_over(x, axes, keepdims) / count
    if count == 0:
        return mean.undefined_where(np.ones(mean.shape, bool))
    return either(mean, sum_over(x * (1 / count), axes, keepdims))


def moments(x: Real, axes: Axes, *, one_pass: bool = False) -> tuple[Real, Real]:
    """Mean and variance. The two-pass bound covers Welford's method too."""
    mean = mean_over(x, axes)
    deviation = x - mean
    variance = mean_over(deviation * deviation, axes)
    admitted = one_pass | (mean.value**2 <= _MILD_CANCELLATION * variance.value)
    from_squares = either(variance, mean_over(x * x, axes) - mean * mean)
    return mean, where(admitted, from_squares, variance)


def inverse_root(variance: Real, epsilon: float) -> Real:
    return 1.0 / (variance + coefficient(epsilon, variance.dtype)).sqrt()


def affine(x: Real, mean: Real, inverse: Real, scale: Real, bias: Real | None) -> Real:
    """(x - mean) * inverse * scale + bias, which kernels also fold into x * a + b."""
    result = ((x - mean) * inverse).cast(scale.dtype) * scale
    folded = (np.abs(x.value) + np.abs(mean.value)) * np.abs(inverse.value * scale.value)
    if bias is not None:
        result = (result + bias).widened(min(x.format.eps, bias.format.eps) * np.abs(bias.value))
    return result.widened(2 * x.format.eps * folded)


def normalised_over(
    x: Real, axes: Axes, scale: Real, bias: Real | None, epsilon: float, *, one_pass: bool = False
) -> tuple[Real, Real, Real]:
    """Layer normalisation in `scale`'s dtype; then the mean and 1 / sqrt(variance + epsilon).

    `one_pass` admits a variance of E[x^2] - E[x]^2, however much that cancels.
    """
    mean, variance = moments(x, axes, one_pass=one_pass)
    inverse = inverse_root(variance, epsilon)
    return affine(x, mean, inverse, scale, bias), mean, inverse


def rms_normalised_over(x: Real, axes: Axes, scale: Real, epsilon: float) -> tuple[Real, Real]:
    """RMS normalisation in `scale`'s dtype; then 1 / sqrt(mean square + epsilon)."""
    inverse = inverse_root(mean_over(x * x, axes), epsilon)
    return (x * inverse).cast(scale.dtype) * scale, inverse


def _below_greatest(x: Real, axes: Axes) -> tuple[Real, Array]:
    """x less its greatest value, and that value. Any common shift cancels, so it has no error."""
    top = x.value.max(axes, keepdims=True, initial=-np.inf)
    gap = x.value - np.where(np.isinf(top), 0.0, top)
    # Kernels that use exp2 scale x and the greatest value before they subtract.
    prescaling = min(x.format.eps, _SINGLE.eps) * np.minimum(np.abs(x.value) + np.abs(top), 1e300)
    error = np.where(np.isfinite(gap), x.error + x.format.eps * np.abs(gap) + prescaling, x.error)
    return Real(gap, error, x.dtype), top


def _powers(gap: Real) -> Real:
    vanishes = gap.value + gap.error < _EXP_IS_ZERO_BELOW
    value, error = np.where(vanishes, -np.inf, gap.value), np.where(vanishes, 0.0, gap.error)
    return exp(Real(value, error, gap.dtype))


def softmax_over(x: Real, axes: Axes) -> Real:
    gap, top = _below_greatest(x, axes)
    powers = _powers(gap)
    # A polynomial exp clamps its argument, and so ends near the least normal number.
    floor = 4 * min(x.format.tiny, _SINGLE.tiny)
    return (powers / sum_over(powers, axes, True)).widened(floor).undefined_where(np.isinf(top))


def log_softmax_over(x: Real, axes: Axes) -> Real:
    gap, top = _below_greatest(x, axes)
    total = log(sum_over(_powers(gap), axes, True))
    # Kernels also take the log of the quotient, or subtract (greatest + total) in one piece.
    rearranged = total.error + x.format.eps * np.abs(top)
    return (gap - total).widened(rearranged).undefined_where(np.isinf(top))


def log_sum_exp_over(x: Real, axes: Axes) -> Real:
    """Keeps the reduced axes."""
    gap, top = _below_greatest(x, axes)
    shift = Real(np.where(np.isinf(top), 0.0, top), np.zeros(top.shape), x.dtype)
    result = log(sum_over(_powers(gap), axes, True)) + shift
    return Real(result.value, np.where(np.isinf(top), 0.0, result.error), x.dtype)
