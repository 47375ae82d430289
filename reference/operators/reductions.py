"""The Reduce operators, and the cumulative ones."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from opconform.model.dtypes import Array, integer_range, is_float, is_integer, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.functions import EXP, LOG, log
from opconform.reference.indexing import (
    axis_of,
    distinct_axes,
    listed,
)
from opconform.reference.real import Real, real
from opconform.reference.recipes.reductions import REDUCTIONS, reduction_drafts, scan_drafts
from opconform.reference.registry import operator, recipe
from opconform.reference.statistics import (
    Axes,
    log_sum_exp_over,
    mean_over,
    outgrowing_float16,
)
from opconform.reference.sums import sum_over, summed

Form: TypeAlias = Callable[[Array], Array]
Reduction: TypeAlias = Callable[[Array, Axes, bool], Output]

# ReduceLogSumExp's function body takes exp in float64 with no shift.
_EXP_STAYS_IN_FLOAT64 = 700.0

recipe(*REDUCTIONS)(reduction_drafts)
recipe("CumSum", "CumProd", "LogCumSumExp")(scan_drafts)


def _reduction(name: str) -> Callable[[Reduction], Reduction]:
    """Registers a function of (data, axes, keepdims), however the opset passes the axes."""

    def register(reduce: Reduction) -> Reduction:
        @operator(name, since=1)
        def with_axes(
            data: Array,
            axes_input: Array | None = None,
            *,
            axes: Sequence[int] = (),
            keepdims: int = 1,
            noop_with_empty_axes: int = 0,
        ) -> Output:
            named = axes if axes_input is None else np.atleast_1d(axes_input)
            chosen = distinct_axes(listed(named, "axes"), data.ndim)
            if not chosen and not noop_with_empty_axes:
                chosen = tuple(range(data.ndim))
            require_room(size for axis, size in enumerate(data.shape) if axis not in chosen)
            return reduce(data, chosen, bool(keepdims))

        return reduce

    return register


def _is_integral(data: Array) -> bool:
    return is_integer(name_of(data.dtype))


def _over(function: Callable[..., Array], axes: Axes, keepdims: bool) -> Form:
    return partial(function, axis=axes, keepdims=keepdims)


def _unbounded(values: Array) -> Array:
    """As Python's integers, which can't overflow."""
    return np.asarray(values, object)


def _integer_sum(form: Form, terms: Array, dtype: np.dtype[np.generic]) -> Expected:
    """Undefined where some order of summation overflows."""
    low, high = integer_range(name_of(dtype))
    terms = _unbounded(terms)
    gains = _unbounded(form(np.where(terms > 0, terms, 0)))
    losses = _unbounded(form(np.where(terms < 0, terms, 0)))
    overflows = (gains > high) | (losses < low)
    total = np.where(overflows, 0, _unbounded(gains + losses))
    return exact(total.astype(dtype), undefined=overflows)


def _integer_product(form: Form, data: Array) -> Expected:
    _, high = integer_range(name_of(data.dtype))
    overflows = _unbounded(form(_unbounded(np.abs(_unbounded(np.where(data, data, 1)))))) > high
    return exact(np.where(overflows, 0, form(data).astype(data.dtype)), undefined=overflows)


def _product(form: Form, count: Form, data: Array) -> Output:
    """Undefined where some order of multiplication leaves the normal range."""
    if _is_integral(data):
        return _integer_product(form, data)
    x = real(data)
    limits, value = x.format, np.asarray(form(x.value))
    size = np.where(np.isfinite(x.value) & (x.value != 0), np.abs(x.value), 1.0)
    roundings = count((np.frexp(size)[0] != 0.5) * 1.0)
    relative = np.expm1(roundings * limits.sum_unit + count(x.error / size))
    too_large = form(np.maximum(size, 1.0)) * (1 + relative) > limits.largest
    too_small = form(np.minimum(size, 1.0)) / (1 + relative) < limits.tiny
    error = np.where(np.isfinite(value), np.abs(value) * relative, 0.0)
    return Real(value, error, x.dtype).undefined_where(too_large | too_small | np.isnan(relative))


def _extreme(function: Callable[..., Array], data: Array, *, greatest: bool) -> Expected:
    dtype = name_of(data.dtype)
    if is_float(dtype):
        values = function(data.astype(np.float64), initial=-np.inf if greatest else np.inf)
        return exact(values.astype(data.dtype), undefined=np.isnan(values), signed_zeros=False)
    low, high = (False, True) if dtype == "bool" else integer_range(dtype)
    return exact(function(data, initial=low if greatest else high))


def _floats(data: Array) -> Real:
    if _is_integral(data):
        raise NoReference("the definition doesn't say how an integer logarithm is rounded")
    return real(data)


@_reduction("ReduceSum")
def reduce_sum(data: Array, axes: Axes, keepdims: bool) -> Output:
    if _is_integral(data):
        return _integer_sum(_over(np.sum, axes, keepdims), data, data.dtype)
    return sum_over(real(data), axes, keepdims)


@_reduction("ReduceMean")
def reduce_mean(data: Array, axes: Axes, keepdims: bool) -> Output:
    if not _is_integral(data):
        return mean_over(real(data), axes, keepdims)
    count = math.prod(data.shape[axis] for axis in axes)
    total = _integer_sum(_over(np.sum, axes, keepdims), data, data.dtype)
    mean, remainder = np.divmod(total.want, max(count, 1))
    return exact(mean, undefined=~total.judged | (remainder != 0) | (count == 0))


@_reduction("ReduceMax")
def reduce_max(data: Array, axes: Axes, keepdims: bool) -> Output:
    return _extreme(_over(np.max, axes, keepdims), data, greatest=True)


@_reduction("ReduceMin")
def reduce_min(data: Array, axes: Axes, keepdims: bool) -> Output:
    return _extreme(_over(np.min, axes, keepdims), data, greatest=False)


@_reduction("ReduceProd")
def reduce_prod(data: Array, axes: Axes, keepdims: bool) -> Output:
    return _product(_over(np.prod, axes, keepdims), _over(np.sum, axes, keepdims), data)


@_reduction("ReduceL1")
def reduce_l1(data: Array, axes: Axes, keepdims: bool) -> Output:
    if _is_integral(data):
        return _integer_sum(_over(np.sum, axes, keepdims), np.abs(_unbounded(data)), data.dtype)
    return sum_over(abs(real(data)), axes, keepdims)


@_reduction("ReduceSumSquare")
def reduce_sum_square(data: Array, axes: Axes, keepdims: bool) -> Output:
    total = _over(np.sum, axes, keepdims)
    if _is_integral(data):
        return _integer_sum(total, _unbounded(data) ** 2, data.dtype)
    x = real(data)
    return summed(lambda first, second: total(first * second), x, x)


@_reduction("ReduceL2")
def reduce_l2(data: Array, axes: Axes, keepdims: bool) -> Output:
    if not _is_integral(data):
        # Kernels may first divide by the greatest magnitude. Then no sum is exact, and the norm
        # survives where the squares underflow.
        x = real(data) * 1.0
        total = sum_over(x * x, axes, keepdims)
        l1 = np.abs(x.value).sum(axes, keepdims=keepdims)
        return total.sqrt().widened(np.where(total.value < x.format.tiny, l1, 0.0))
    squares = _integer_sum(_over(np.sum, axes, keepdims), _unbounded(data) ** 2, data.dtype)
    root = np.rint(np.sqrt(squares.want)).astype(data.dtype)
    # The function body takes the root in float32.
    inexact = (root * root != squares.want) | (squares.want > 2**24)
    return exact(root, undefined=~squares.judged | inexact)


@_reduction("ReduceLogSum")
def reduce_log_sum(data: Array, axes: Axes, keepdims: bool) -> Output:
    total = sum_over(_floats(data), axes, keepdims)
    return log(total).undefined_where(total.may_change_sign())


@_reduction("ReduceLogSumExp")
def reduce_log_sum_exp(data: Array, axes: Axes, keepdims: bool) -> Output:
    result = outgrowing_float16(partial(log_sum_exp_over, axes=axes), _floats(data))
    beyond = np.isfinite(result.value) & (np.abs(result.value) > _EXP_STAYS_IN_FLOAT64)
    result = result.undefined_where(beyond)
    return result if keepdims else result.moved(lambda array: array.squeeze(axes))


def _scan(ufunc: np.ufunc, axis: Array, rank: int, exclusive: int, reverse: int) -> Form:
    require(axis.ndim == 0, "axis must be a scalar")
    along = axis_of(axis.item(), rank)

    def scan(values: Array) -> Array:
        lines = np.moveaxis(values, along, 0)[:: -1 if reverse else 1]
        if exclusive:
            lines = np.concatenate([np.full_like(lines[:1], ufunc.identity), lines[:-1]])
        return np.moveaxis(ufunc.accumulate(lines)[:: -1 if reverse else 1], 0, along)

    return scan


@operator("CumSum", since=11)
def cum_sum(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Output:
    form = _scan(np.add, axis, x.ndim, exclusive, reverse)
    return _integer_sum(form, x, x.dtype) if _is_integral(x) else summed(form, real(x))


@operator("CumProd", since=26)
def cum_prod(x: Array, axis: Array, *, exclusive: int = 0, reverse: int = 0) -> Output:
    form, count = (_scan(each, axis, x.ndim, exclusive, reverse) for each in (np.multiply, np.add))
    return _product(form, count, x)


@operator("LogCumSumExp", since=29)
def log_cum_sum_exp(x: Array, *, axis: int = 0) -> Real:
    axis = axis_of(axis, x.ndim)
    dtype = name_of(x.dtype)
    terms = real(x).cast("float64" if dtype == "float64" else "float32")
    value = np.logaddexp.accumulate(terms.value, axis)
    # Each step is one log-add-exp. Earlier errors shrink by exp(earlier - later), which is <= 1.
    count = np.cumsum(np.ones(x.shape), axis)
    size = np.where(np.isfinite(value), np.abs(value), 0.0) + np.log(count)
    functions = EXP.half_ulps + LOG.half_ulps if terms.format.is_half else EXP.ulps + LOG.ulps
    error = count * terms.format.eps * (size + functions) + np.maximum.accumulate(terms.error, axis)
    return Real(value, np.where(np.isfinite(value), error, 0.0), terms.dtype).cast(dtype)
