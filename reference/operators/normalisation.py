"""The normalisations."""

from collections.abc import Sequence

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER, Array, is_float, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.formats import format_named
from opconform.reference.indexing import axis_of, distinct_axes
from opconform.reference.real import Accuracy, Real, real, where
from opconform.reference.recipes import normalisation as cases
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_broadcast_to, require_least_rank, require_shape
from opconform.reference.statistics import (
    Axes,
    affine,
    coefficient,
    inverse_root,
    moments,
    normalised_over,
    outgrowing_float16,
    rms_normalised_over,
)
from opconform.reference.sums import sum_over, summed

_EPSILON = float(np.float32(1e-5))
_POWER = Accuracy(32, 3)

recipe(*cases.STANDARDISING)(cases.standardising_drafts)
recipe("BatchNormalization")(cases.batch_drafts)
recipe("LayerNormalization", "RMSNormalization")(cases.layer_drafts)
recipe("GroupNormalization")(cases.group_drafts)
recipe("MeanVarianceNormalization")(cases.mean_variance_drafts)
recipe("LpNormalization")(cases.lp_drafts)
recipe("LRN")(cases.lrn_drafts)


def _per_channel(values: Array, x: Array, dtype: str | None = None) -> Real:
    channels = x.shape[1] if x.ndim > 1 else 1
    require(values.shape == (channels,), "there must be one parameter for each channel")
    return real(values, dtype).reshape((channels, *[1] * (x.ndim - 2)))


def _stashed(x: Array, stash_type: int) -> Real:
    dtype = BY_ONNX_NUMBER.get(stash_type, "")
    require(is_float(dtype), "stash_type must be a float type")
    return real(x).cast(dtype)


def _at_least_single(x: Real) -> Real:
    return x if x.dtype == "float64" else x.cast("float32")


def _trailing(axis: int, x: Array, *parameters: Array | None) -> Axes:
    for each in parameters:
        require_broadcast_to(each, x.shape, "scale or bias")
    return tuple(range(axis_of(axis, x.ndim), x.ndim))


@operator("BatchNormalization", since=7)
def batch_normalization(
    x: Array,
    scale: Array,
    bias: Array,
    input_mean: Array,
    input_var: Array,
    *,
    epsilon: float = _EPSILON,
    momentum: float = float(np.float32(0.9)),
    training_mode: int = 0,
    spatial: int | None = None,  # before opset 9
    opset: int,
    outputs: int,
) -> list[Real]:
    if spatial == 0:
        raise NoReference("the reference lacks BatchNormalization with statistics for each element")
    if outputs > 1 and opset < 14:
        raise NoReference("before opset 14 the training outputs have no definition")
    require(training_mode or outputs == 1, "without training_mode, extra outputs are invalid")
    require_least_rank(x, 1, "X")
    own, statistic = name_of(x.dtype), name_of(input_mean.dtype)
    coarsest = max(own, statistic, name_of(scale.dtype), key=lambda name: format_named(name).eps)
    data = real(x, coarsest)
    gain, shift, mean, variance = (
        _per_channel(each, x, coarsest) for each in (scale, bias, input_mean, input_var)
    )
    running = []
    if training_mode:
        axes = tuple(axis for axis in range(x.ndim) if axis != 1)
        wide = data.cast("float32") if coarsest == "float16" else data
        current = [each.cast(coarsest) for each in moments(wide, axes)]
        kept = coefficient(momentum, coarsest)
        for old, new in zip((mean, variance), current, strict=True):
            running.append((old * kept + new * (1.0 - kept)).reshape([-1]).cast(statistic))
        mean, variance = current
    return [affine(data, mean, inverse_root(variance, epsilon), gain, shift).cast(own), *running]


@operator("InstanceNormalization", since=6)
def instance_normalization(
    x: Array, scale: Array, bias: Array, *, epsilon: float = _EPSILON
) -> Real:
    require_least_rank(x, 2, "the input")

    def normalise(data: Real) -> Real:
        mean, variance = moments(data, tuple(range(2, x.ndim)))
        inverse = inverse_root(variance, epsilon)
        return affine(data, mean, inverse, _per_channel(scale, x), _per_channel(bias, x))

    return outgrowing_float16(normalise, real(x))


@operator("LayerNormalization", since=17)
def layer_normalization(
    x: Array,
    scale: Array,
    bias: Array | None = None,
    *,
    axis: int = -1,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
) -> tuple[Real, Real, Real]:
    data = _stashed(x, stash_type)
    shift = None if bias is None else real(bias)
    return normalised_over(data, _trailing(axis, x, scale, bias), real(scale), shift, epsilon)


@operator("GroupNormalization", since=18)
def group_normalization(
    x: Array,
    scale: Array,
    bias: Array,
    *,
    num_groups: int,
    epsilon: float = _EPSILON,
    stash_type: int = 1,
    opset: int,
) -> Real:
    require_least_rank(x, 2, "X")
    require(num_groups > 0 and x.shape[1] % num_groups == 0, "num_groups must divide the channels")
    size = x.shape[1] // num_groups
    require_room((len(x), num_groups, size, *x.shape[2:]))
    if opset < 21:
        require_shape(scale, (num_groups,), "scale")
        require_shape(bias, (num_groups,), "bias")
        data, scale, bias = real(x), np.repeat(scale, size), np.repeat(bias, size)
    else:
        data = _stashed(x, stash_type)
    groups = data.reshape((len(x), num_groups, size, *x.shape[2:]))
    # Only the function body says how the variance is computed, and it takes one pass.
    mean, variance = (
        each[:, :, 0].moved(lambda array: np.repeat(array, size, 1))
        for each in moments(groups, tuple(range(2, groups.ndim)), one_pass=True)
    )
    inverse = inverse_root(variance, epsilon)
    return affine(data, mean, inverse, _per_channel(scale, x), _per_channel(bias, x))


@operator("RMSNormalization", since=23)
def rms_normalization(
    x: Array, scale: Array, *, axis: int = -1, epsilon: float = _EPSILON, stash_type: int = 1
) -> Real:
    data = _stashed(x, stash_type)
    return rms_normalised_over(data, _trailing(axis, x, scale), real(scale), epsilon)[0]


@operator("MeanVarianceNormalization", since=9)
def mean_variance_normalization(
    x: Array,
    *,
    axes: Sequence[int] = (0, 2, 3),
    epsilon: float = float(np.float32(1e-9)),
    opset: int,
) -> Real:
    data = _at_least_single(real(x)) if opset >= 29 else real(x)
    chosen = distinct_axes(axes, x.ndim) or tuple(range(x.ndim))
    mean, variance = moments(data, chosen, one_pass=opset < 29)
    inverse = 1.0 / (variance.sqrt() + coefficient(epsilon, data.dtype))
    return affine(data, mean, inverse, real(1.0, data.dtype), None).cast(name_of(x.dtype))


@operator("LpNormalization", since=1)
def lp_normalization(x: Array, *, axis: int = -1, p: int = 2) -> Real:
    require(p in (1, 2), "p must be 1 or 2")
    data, axes = real(x), distinct_axes([axis], x.ndim)
    norm = sum_over(abs(data), axes, True) if p == 1 else sum_over(data * data, axes, True).sqrt()
    return where(np.abs(data.value).sum(axes, keepdims=True) == 0, data, data / norm)


@operator("LRN", since=1)
def lrn(
    x: Array,
    *,
    size: int,
    alpha: float = float(np.float32(1e-4)),
    beta: float = 0.75,
    bias: float = 1.0,
) -> Real:
    require(size > 0 and x.ndim >= 2, "LRN needs a positive size and a channel axis")
    channels = x.shape[1]

    def over_regions(terms: Array) -> Array:
        total = np.zeros(terms.shape)
        for offset in range(-min((size - 1) // 2, channels), min(size // 2, channels) + 1):
            low, high = max(0, -offset), min(channels, channels - offset)
            total[:, low:high] += terms[:, low + offset : high + offset]
        return total

    def normalise(data: Real) -> Real:
        weight = coefficient(alpha, data.dtype) / size
        base = summed(over_regions, data * data) * weight + coefficient(bias, data.dtype)
        # Kernels slide the region: each channel adds one square to the base and takes one away.
        peak = np.maximum.accumulate(np.abs(base.value), 1)
        sliding = 2 * min(data.format.sum_unit, format_named("float32").sum_unit)
        base = base.widened(sliding * (np.cumsum(peak, 1) + size * peak))
        power = base.apply(lambda value: value**beta, _POWER, domain=(0.0, np.inf))
        # A power is exp(beta * log(base)).
        return data / power.widened(2 * data.format.eps * np.abs(power.value * np.log(power.value)))

    return outgrowing_float16(normalise, real(x))
