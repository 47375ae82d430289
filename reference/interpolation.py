"""Interpolation at coordinates that a kernel knows only to within some slack."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np

from opconform.model.dtypes import Array, integer_range, is_float, is_integer, name_of
from opconform.reference.errors import NoReference, require_room
from opconform.reference.expected import Expected, Output
from opconform.reference.formats import format_named
from opconform.reference.real import Real, real

SINGLE_EPS = format_named("float32").eps


@dataclass(frozen=True)
class Filter:
    weigh: Callable[[Array], Array]  # of the distance
    radius: int
    roundings: float  # a weight's absolute error, in epsilons


def _keys(a: float, distance: Array) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0.0))


LINEAR = Filter(lambda distance: np.maximum(1 - distance, 0.0), 1, 1)


def cubic(a: float) -> Filter:
    # The outer polynomial's terms add up to 48 |a| at distance 2, and they cancel.
    return Filter(partial(_keys, a), 2, 24 * max(abs(a), 0.5))


@dataclass(frozen=True)
class Taps:
    """Arrays of the coordinates' shape, with one more axis for the pixels that may contribute."""

    index: Array  # may lie outside the image
    weight: Array
    error: Array  # of the weight


def taps_at(
    coordinate: Array,
    slack: Array,
    kernel: Filter,
    eps: float,
    *,
    stretch: float = 1.0,
    within: int | None = None,
) -> Taps:
    """`eps` is that of the weights' arithmetic. Pixels outside a length `within` weigh nothing."""
    reach = ceil(kernel.radius * stretch)
    require_room((coordinate.size, 2 * reach + 2))
    index = np.floor(coordinate)[..., None].astype(np.int64) + np.arange(-reach, reach + 2)
    counted = np.asarray(True) if within is None else (index >= 0) & (index < within)

    def weights(at: Array) -> tuple[Array, Array]:
        raw = kernel.weigh(np.abs(index - at[..., None]) / stretch) * counted
        return raw, raw.sum(-1, keepdims=True)

    raw, total = weights(coordinate)
    weight = raw / total
    in_support = np.abs(index - coordinate[..., None]) <= kernel.radius * stretch + slack[..., None]
    error = kernel.roundings * eps * (in_support & counted) / np.abs(total)
    if stretch != 1 or within is not None:
        error = error + np.abs(weight) * error.sum(-1, keepdims=True)
    if slack.any():
        low, high = (np.divide(*weights(coordinate + side)) for side in (-slack, slack))
        error = error + np.maximum(np.abs(low - weight), np.abs(high - weight))
    return Taps(index, weight, error)


def blend(pixels: Real, weight: Array, weight_error: Array) -> Real:
    """The weighted sum over the last axis. The pixels must be finite, or undefined."""
    limits, lost = pixels.format, np.isinf(pixels.error)
    size, carried = np.abs(pixels.value), np.where(lost, 0.0, pixels.error)
    used = (weight != 0) | (weight_error > 0)
    count = used.sum(-1, keepdims=True)
    # Half an epsilon on each pixel admits the form a + t * (b - a).
    own = weight_error + (count + 1) * limits.sum_unit * np.abs(weight) + used * limits.eps / 2
    error = (own * size + (np.abs(weight) + own) * carried).sum(-1)
    error = error + count[..., 0] * np.minimum(size.sum(-1), limits.tiny)
    blended = Real((weight * pixels.value).sum(-1), error, pixels.dtype)
    return blended.undefined_where((lost & used).any(-1) | np.isnan(blended.value))


def pixels_of(x: Array) -> Real:
    """What a weight of zero makes of inf or NaN depends on the kernel, so they are undefined."""
    dtype = name_of(x.dtype)
    if not (is_float(dtype) or is_integer(dtype)):
        raise NoReference(f"interpolating {dtype} is left open")
    pixels = real(x, dtype if is_float(dtype) else "float32")
    finite = np.isfinite(pixels.value)
    return Real(np.where(finite, pixels.value, 0), pixels.error, pixels.dtype).undefined_where(
        ~finite
    )


def stored_like(x: Array, result: Real) -> Output:
    """An integer result may be rounded either way."""
    dtype = name_of(x.dtype)
    if is_float(dtype):
        return result
    low, high = integer_range(dtype)
    fits = (result.value >= low) & (result.value <= high) & (np.abs(result.value) < 2**53)
    nearest = np.where(fits, np.rint(result.value), 0)
    allowed = np.ceil(np.abs(nearest - result.value) + result.error)
    return Expected(nearest.astype(x.dtype), np.where(fits, allowed, np.inf))
