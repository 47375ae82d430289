"""Bounds for sums and sums of products that hold for every order of summation."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.formats import is_narrowed
from opconform.reference.real import Real
from opconform.reference.typical import colour, wants_typical

# Up to this many terms, the typical error is no tighter than the worst.
_SHORT_SUM = 32
_ROUGH_ULPS = 4

_is_rough = ContextVar("is_rough", default=False)


@contextmanager
def rough_sums() -> Iterator[None]:
    """Within this block a sum's error is a guess and no bound, at a fraction of the work."""
    token = _is_rough.set(True)
    try:
        yield
    finally:
        _is_rough.reset(token)


def _roughly(value: Array, dtype: str, eps: float) -> Real:
    sizes = np.where(np.isfinite(value), np.abs(value), 0.0)
    return Real(value, _ROUGH_ULPS * eps * (sizes + sizes.mean() if sizes.size else sizes), dtype)


def _quantum(values: Array) -> float:
    """The greatest power of two that divides every value."""
    mantissa, exponent = np.frexp(values[values != 0])
    digits = np.ldexp(mantissa, 53).astype(np.int64)
    return float(np.ldexp((digits & -digits).astype(np.float64), exponent - 53).min(initial=1e150))


def _coherence(
    form: Callable[..., Any], factors: Sequence[Real], value: Array, magnitude: Array
) -> Array:
    """How large partial sums get, as a share of the sum of the terms' magnitudes.

    They are about the total, plus a random walk if some factor is like noise.
    """
    values = [np.where(np.isfinite(each.value), each.value, 0.0) for each in factors]
    peaks = [np.abs(each).max(initial=0) or 1.0 for each in values]
    squares = form(*(np.square(each / peak) for each, peak in zip(values, peaks, strict=True)))
    walk = np.sqrt(np.asarray(squares, np.float64) * min(map(colour, values))) * np.prod(peaks)
    share = (np.abs(value) + walk) / magnitude
    return np.where(np.isfinite(share) & (walk > 0), share, 2.0)


def summed(form: Callable[..., Any], *factors: Real, addend: Real | None = None) -> Real:
    """`form(*factors) + addend`, where `form` adds up products of one element from each factor.

    np.sum, np.cumsum, np.matmul and a convolution are such forms. `form` must have no weights of
    its own, since it also counts the terms. With n nonzero terms the error is at most about
    n * u * (the same sum of absolute values); it is zero where every partial sum is representable.
    """
    dtype, limits = factors[0].dtype, factors[0].format
    if _is_rough.get():
        value = np.asarray(form(*(factor.value for factor in factors)), np.float64)
        return _roughly(np.asarray(value + addend.value) if addend else value, dtype, limits.eps)
    parts = [part.as_operand() for part in (*factors, *([addend] if addend else []))]
    count = len(factors)

    def total(arrays: Sequence[Array], with_addend: bool = True) -> Array:
        products = np.asarray(form(*arrays[:count]), np.float64)
        return np.asarray(products + arrays[count]) if addend and with_addend else products

    value = total([part.value for part in parts])
    sizes = [np.where(np.isfinite(part.value), np.abs(part.value), 0.0) for part in parts]
    errors = [np.where(np.isfinite(part.error), part.error, 0.0) for part in parts]
    reaches = [size + error for size, error in zip(sizes, errors, strict=True)]
    magnitude = total(reaches)
    terms = total([(reach != 0).astype(np.float64) for reach in reaches])

    carried = np.zeros(value.shape) + (errors[count] if addend else 0.0)
    for position in range(count):
        if errors[position].any():
            carried += total([*sizes[:position], errors[position], *reaches[position + 1 :]], False)

    additions, products = (terms + 1) * limits.sum_unit, (count - 1) * limits.eps
    if terms.max(initial=0) > _SHORT_SUM and wants_typical():
        coherence = np.where(terms > _SHORT_SUM, _coherence(form, factors, value, magnitude), 2.0)
        additions = additions * np.minimum(coherence**2 / 2, 1.0)
        if is_narrowed(dtype):  # the factors' errors are then their own rounding, which cancels too
            carried = carried * np.minimum(2 * coherence, 1.0)
    own = (additions + products) * magnitude + terms * np.minimum(magnitude, limits.tiny)
    quantum = float(np.prod([_quantum(size) for size in sizes[:count]]))
    if addend:
        quantum = min(quantum, _quantum(sizes[count]))
    if quantum >= limits.tiny:
        own = np.where((magnitude <= quantum * 2 / limits.eps) & (carried == 0), 0.0, own)

    error = np.where(np.isfinite(value), carried + own, 0.0)
    # Whether a partial sum overflows depends on the order.
    unknown = ~(magnitude + own <= limits.largest) | (~np.isfinite(value) & (carried > 0))
    ones = [np.ones(part.shape) for part in parts[:count]]
    for position, part in enumerate(parts):
        if (lost := np.isinf(part.error)).any():
            if position < count:
                lost = total([*ones[:position], lost * 1.0, *ones[position + 1 :]], False) > 0
            unknown = unknown | lost
    return Real(value, np.where(unknown, np.inf, error), dtype)


def sum_over(x: Real, axis: int | tuple[int, ...] | None, keepdims: bool = False) -> Real:
    return summed(lambda terms: terms.sum(axis, keepdims=keepdims), x)
