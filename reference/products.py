"""Sums of products in any dtype, and the norms built from them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, integer_range, is_float, name_of, to_numpy
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.real import Accuracy, Real, real
from opconform.reference.sums import summed

# WebNN's limit for float32 pow.
_POWER = Accuracy(32, 2)


def integer_sum(form: Callable[..., Any], dtype: str, *parts: Array) -> Expected:
    """`form(*parts)` exactly. It is undefined where some order of summation overflows `dtype`."""
    wide = [part.astype(np.float64) for part in parts]
    magnitude = np.asarray(form(*map(np.abs, wide)))
    if magnitude.max(initial=0) >= 2**52:
        wide = [part.astype(object) for part in parts]
        magnitude = np.asarray(form(*map(np.abs, wide)), object)
    value = np.asarray(form(*wide), magnitude.dtype)
    low, high = integer_range(dtype)
    overflows = np.asarray((value + magnitude > 2 * high) | (value - magnitude < 2 * low), bool)
    return exact(np.where(overflows, 0, value).astype(to_numpy(dtype)), undefined=overflows)


def contract(form: Callable[..., Any], *factors: Array) -> Output:
    """`form(*factors)`, which adds up products of one element from each factor."""
    dtype = name_of(factors[0].dtype)
    if is_float(dtype):
        return summed(form, *map(real, factors))
    return integer_sum(form, dtype, *factors)


def norm(x: Real, p: float, add_up: Callable[[Array], Array]) -> Real:
    """The p-norm, for a finite p above 0, of each group of elements that `add_up` sums."""
    if p == 1:
        total = summed(add_up, abs(x))
        # Even an exact sum is rounded twice by kernels that scale a mean back up.
        return total.widened(2 * total.format.eps * total.value)
    if p == 2:
        return summed(add_up, x * x).sqrt()
    powers = abs(x).apply(lambda base: base**p, _POWER, (0.0, np.inf))
    root = summed(add_up, powers).apply(lambda total: total ** (1 / p), _POWER, (0.0, np.inf))
    # 1 / p is itself rounded, and the logarithm of the result scales that error.
    logarithm = np.abs(np.log(np.where(root.value > 0, root.value, 1.0)))
    return root.widened(root.format.eps * logarithm * root.value)
