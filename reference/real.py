"""Running error analysis: write a formula on `Real`s, and its error bound comes with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from opconform.model.dtypes import Array, Shape, name_of
from opconform.reference.errors import require_room
from opconform.reference.formats import Format, is_narrowed, working_format

Operand: TypeAlias = "Real | Array | float"

# OpenCL's limits for single precision, which admit a reciprocal and a multiplication.
DIVIDE_ULPS = 2.5
SQRT_ULPS = 3.0


@dataclass(frozen=True)
class Accuracy:
    """What a production kernel may lose in one function, in units of the format's epsilon."""

    ulps: float  # relative to the result
    half_ulps: float  # the same, for 16-bit formats and TF32
    floor: float = 0.0  # absolute
    jitter: float = 0.0  # relative to the argument, and so scaled by the condition number


@dataclass(frozen=True, eq=False)
class Real:
    """An honest kernel that computes in `dtype` is within `error` of `value`.

    Both are float64 arrays of one shape. An infinite error means that nothing is known, so the
    element is not judged. An infinite value with a positive error overflowed in float64 itself.
    """

    value: Array
    error: Array
    dtype: str

    # Makes `array * real` defer to us.
    __array_ufunc__ = None

    @property
    def format(self) -> Format:
        return working_format(self.dtype)

    @property
    def shape(self) -> Shape:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    def moved(self, move: Callable[[Array], Array]) -> "Real":
        """Reshapes, transposes, gathers, broadcasts or pads with zeros, which adds no error."""
        return Real(np.asarray(move(self.value)), np.asarray(move(self.error)), self.dtype)

    def __getitem__(self, index: Any) -> "Real":
        return self.moved(lambda array: array[index])

    def reshape(self, shape: Sequence[int]) -> "Real":
        return self.moved(lambda array: array.reshape(shape))

    def transpose(self, axes: Sequence[int]) -> "Real":
        return self.moved(lambda array: array.transpose(axes))

    def widened(self, error: Array | float) -> "Real":
        """Adds an allowance that the formula itself doesn't show."""
        extra = np.where(np.isfinite(self.value), np.where(np.isnan(error), np.inf, error), 0.0)
        return Real(self.value, np.asarray(self.error + extra), self.dtype)

    def undefined_where(self, mask: Array) -> "Real":
        return Real(self.value, np.where(mask, np.inf, self.error), self.dtype)

    def cast(self, dtype: str) -> "Real":
        """Continues in another float type, rounding if that one is coarser."""
        source = self.as_operand()
        if working_format(dtype).eps <= self.format.eps:
            return Real(source.value, source.error, dtype)
        return rounded(source.value, source.error, dtype, 0.5, [source])

    def as_operand(self) -> "Real":
        """A result that overflows is infinite, but what a kernel makes of it next is unknown."""
        beyond = np.abs(self.value) + self.error > self.format.largest
        if not beyond.any():
            return self
        return self.undefined_where(beyond & (np.isfinite(self.value) | (self.error > 0)))

    def _pair(self, other: Operand) -> tuple["Real", "Real"]:
        second = other if isinstance(other, Real) else real(other, self.dtype)
        if self.shape != second.shape:
            require_room(np.broadcast_shapes(self.shape, second.shape))
        return self.as_operand(), second.as_operand()

    def __neg__(self) -> "Real":
        return Real(np.asarray(-self.value), self.error, self.dtype)

    def __abs__(self) -> "Real":
        return Real(np.asarray(np.abs(self.value)), self.error, self.dtype)

    def __add__(self, other: Operand) -> "Real":
        a, b = self._pair(other)
        return rounded(a.value + b.value, a.error + b.error, self.dtype, 1, [a, b])

    def __sub__(self, other: Operand) -> "Real":
        return self + -other if isinstance(other, Real) else self + -real(other, self.dtype)

    def __rsub__(self, other: Operand) -> "Real":
        return -self + other

    def __mul__(self, other: Operand) -> "Real":
        a, b = self._pair(other)
        carried = _times(np.abs(a.value), b.error) + _times(np.abs(b.value) + b.error, a.error)
        product = rounded(a.value * b.value, carried, self.dtype, 1, [a, b])
        if np.isfinite(product.value).all():
            return product
        return product.undefined_where(
            ~np.isfinite(product.value) & (a.may_change_sign() | b.may_change_sign())
        )

    def __truediv__(self, other: Operand) -> "Real":
        a, b = self._pair(other)
        value = a.value / b.value
        carried = (a.error + _times(np.abs(value), b.error)) / (np.abs(b.value) - b.error)
        pole = b.value == 0
        quotient = rounded(value, carried, self.dtype, DIVIDE_ULPS, [a, b], exact=pole)
        return quotient.undefined_where(
            b.may_change_sign() | (~np.isfinite(value) & a.may_change_sign())
        )

    def __rtruediv__(self, other: "Array | float") -> "Real":
        return real(other, self.dtype) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def may_change_sign(self) -> Array:
        return np.asarray((self.error > 0) & (self.error >= np.abs(self.value)))

    def clip(self, low: Array | float, high: Array | float) -> "Real":
        """Adds no error, and removes what lies beyond the limits. NaN is left undefined."""
        value = np.clip(self.value, low, high)
        below = np.abs(value - np.clip(self.value - self.error, low, high))
        above = np.abs(np.clip(self.value + self.error, low, high) - value)
        error = np.where(np.isinf(value), self.error, np.maximum(below, above))
        unknown = np.isnan(self.value) | np.isinf(self.error)
        return Real(np.asarray(value), np.where(unknown, np.inf, error), self.dtype)

    def apply(
        self,
        function: Callable[[Array], Array],
        accuracy: Accuracy,
        domain: tuple[float, float] = (-np.inf, np.inf),
    ) -> "Real":
        """`function` must be accurate in float64, and close to monotonic within the error."""
        x, eps = self.as_operand(), self.format.eps
        value = np.asarray(function(x.value))
        reach = x.error + np.where(np.isfinite(x.value), accuracy.jitter * eps * np.abs(x.value), 0)
        carried = np.zeros(value.shape)
        unsure = np.zeros(value.shape, bool)
        if reach.any():
            for side in (x.value - reach, x.value + reach):
                nearby = function(np.clip(side, *domain))
                carried = np.maximum(carried, np.abs(nearby - value))
            for side in (x.value - x.error, x.value + x.error):
                unsure |= ~np.isfinite(value) & np.isfinite(function(side))
            carried = np.where(reach > 0, carried, 0.0)
        ulps = accuracy.half_ulps if self.format.is_half else accuracy.ulps
        result = rounded(value, carried + accuracy.floor * eps, self.dtype, ulps, [x])
        return result.undefined_where(unsure)

    def sqrt(self) -> "Real":
        return self.apply(np.sqrt, Accuracy(SQRT_ULPS, 1.5), domain=(0.0, np.inf))


def _times(magnitude: Array, error: Array) -> Array:
    """Their product, where no error stays none even beside an infinity."""
    return np.where(error == 0, 0.0, magnitude * error)


def rounded(
    value: Array,
    carried: Array,
    dtype: str,
    ulps: float,
    operands: Sequence[Real],
    exact: Array | bool = False,
) -> Real:
    """One operation's result: the error that its operands carried in, plus its own.

    `exact` marks infinities that are poles, and not overflows.
    """
    limits = working_format(dtype)
    magnitude = np.abs(value)
    error = carried + ulps * limits.eps * (magnitude + carried)
    may_flush = magnitude - error < limits.tiny
    if may_flush.any():
        error = error + np.where(may_flush, np.minimum(magnitude + error, limits.tiny), 0.0)
    if not np.isfinite(error).all():
        from_finite: Array = np.logical_not(exact)
        unknown = np.zeros(np.shape(value), bool)
        for operand in operands:
            from_finite = from_finite & np.isfinite(operand.value)
            unknown = unknown | np.isinf(operand.error)
        overflowed = np.where(np.isinf(value) & from_finite, limits.tiny, 0.0)
        error = np.where(np.isfinite(value), error, overflowed)
        error = np.where(unknown | np.isnan(error), np.inf, error)
    return Real(np.asarray(value), np.asarray(error), dtype)


def real(values: Array | float, dtype: str | None = None) -> Real:
    """An input tensor; or, with `dtype`, a constant that the kernel must hold in that type."""
    array = np.asarray(values)
    require_room(array.shape)
    own = name_of(array.dtype)
    dtype = dtype or own
    limits = working_format(dtype)
    value = array.astype(np.float64)
    magnitude = np.abs(value)
    error = np.where(magnitude < limits.tiny, magnitude, 0.0)
    if own != dtype or is_narrowed(dtype):
        step = limits.step(value)
        # A whole step, because some devices truncate.
        error = np.where(np.fmod(magnitude, step) > 0, np.maximum(error, step), error)
        error = np.where(np.isfinite(value) & (magnitude > limits.largest), np.inf, error)
    return Real(value, error, dtype)


def joined(join: Callable[[list[Array]], Array], parts: Sequence[Real]) -> Real:
    """Concatenates, stacks or selects among `parts`, which adds no error."""
    value, error = join([part.value for part in parts]), join([part.error for part in parts])
    return Real(np.asarray(value), np.asarray(error), parts[0].dtype)


def where(condition: Array, then: Real, otherwise: Real) -> Real:
    return joined(lambda pair: np.where(condition, *pair), [then, otherwise])


def either(definition: Real, *rearranged: Real) -> Real:
    """The value of `definition`, with room for each other formula that honest kernels use."""
    error = definition.error
    for other in rearranged:
        same_class = np.isfinite(other.value) == np.isfinite(definition.value)
        error = np.maximum(error, np.where(same_class, other.error, np.inf))
    return Real(definition.value, np.asarray(error), definition.dtype)
