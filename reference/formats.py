"""The float format in which a kernel is taken to compute."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

import numpy as np

from opconform.model.dtypes import Array, float_info

PRECISIONS = ("float16", "bfloat16", "tf32")


@dataclass(frozen=True)
class Format:
    eps: float  # one ULP of 1.0
    tiny: float  # the least normal number; anything smaller may be flushed to zero
    largest: float
    sum_unit: float  # relative error of one step of a sum

    @property
    def is_half(self) -> bool:
        return self.eps > 1e-4

    def step(self, values: Array) -> Array:
        """One ULP at each value."""
        _, exponent = np.frexp(np.maximum(np.abs(values), self.tiny))
        return np.asarray(np.ldexp(self.eps, exponent - 1))


@cache
def format_named(name: str) -> Format:
    if name == "tf32":
        single = format_named("float32")
        return Format(2.0**-10, single.tiny, single.largest, single.sum_unit)
    info = float_info(name)
    eps = float(info.eps)
    # In float64 the reference rounds as coarsely as the kernel does, so the two errors add.
    sum_unit = eps if name == "float64" else eps / 2
    return Format(eps, float(info.smallest_normal), float(info.max), sum_unit)


def stored_as(
    values: Array, precision: str, to_integer: Callable[[Array], Array] = np.rint
) -> Array:
    """`values` as a device that holds them in that format would give them back."""
    limits = format_named(precision)
    wide = values.astype(np.float64)
    step = limits.step(wide)
    stored = to_integer(wide / step) * step
    if to_integer is np.trunc:
        stored = np.where(np.abs(stored) < limits.tiny, stored * 0, stored)
    return np.where(np.abs(wide) > limits.largest, wide * np.inf, stored).astype(values.dtype)


_narrowing: ContextVar[Mapping[str, str] | None] = ContextVar("narrowing", default=None)


def working_format(dtype: str) -> Format:
    return format_named((_narrowing.get() or {}).get(dtype, dtype))


def is_narrowed(dtype: str) -> bool:
    return dtype in (_narrowing.get() or {})


@contextmanager
def narrowed(formats: Mapping[str, str]) -> Iterator[None]:
    """Within this block, tensors of each key's dtype are computed in the format that it maps to."""
    token = _narrowing.set(formats)
    try:
        yield
    finally:
        _narrowing.reset(token)
