"""Matrix products and convolutions of 8-bit integers.

Two uint8 tensors go to the `Quantized` op where that fits them, and all else to the `Uniform` op.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import WINDOW, Slide, as_image, slides, transposed_slides
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow import stored, windows
from opconform.adapters.lowerings.tensorflow.calls import constant, quantised_rule, rule
from opconform.adapters.lowerings.tensorflow.stored import BYTES, UNSCALED, Stored
from opconform.model.case import Quant
from opconform.model.dtypes import Shape

# Takes two factors, and the type of the result. With None it gives the int32 sums of products.
_Kernel: TypeAlias = Callable[[Stored, Stored, Stored | None], Value]
_SUMS = Stored(Value("int32"), UNSCALED)
_MOST_MATRICES = 64  # each is a call of its own


def _are_unsigned(a: Stored, b: Stored) -> bool:
    return a.dtype == b.dtype == "uint8" and b.axis is None


def _sums_scale(a: Stored, b: Stored, axis: int) -> Quant:
    scales = tuple(a.quant.scale[0] * scale for scale in b.quant.scale)
    return Quant(scales, (0,) * len(scales), axis)


def _uniform(op: str, a: Stored, b: Stored, wanted: Stored | None, **attrs: object) -> Value:
    a, b = (stored.signed(factor if wanted else factor.in_steps) for factor in (a, b))
    return stored.uniform(op, a, b, wanted or _SUMS, Tout="qint32", **attrs)


def _ranged(op: str, a: Stored, b: Stored, wanted: Stored | None, **attrs: object) -> Value:
    ends = (*a.in_steps.ends, *b.in_steps.ends)
    y, *_ = stored.ranged(op, a.typed, b.typed, *ends, gives="qint32", **attrs)
    sums = stored.plain(y, "int32")
    return stored.requantised(Stored(sums, _sums_scale(a, b, 1)), wanted) if wanted else sums


def _product(
    kernel: _Kernel, a: Stored, b: Stored, wanted: Stored | None, bias: Value | None = None
) -> Value:
    """`bias` counts steps of the sums, and is ready to broadcast. Channels are the second axis."""
    need(a.dtype in BYTES and b.dtype in BYTES, "TensorFlow's quantised products take 8 bits")
    is_single = a.axis is None and (wanted is None or wanted.axis is None)
    need(is_single, "TensorFlow's quantised products have several scales only for their weights")
    if bias is None:
        return kernel(a, b, wanted)
    assert wanted
    sums = tf.bridge("AddV2", kernel(a, b, None), bias)
    return stored.requantised(Stored(sums, _sums_scale(a, b, 1)), wanted)


def _bias(bias: Value, a: Stored, b: Stored) -> Value:
    quant, scales = Stored.of(bias).quant, _sums_scale(a, b, 0).scale
    is_listed = bias.dtype == "int32" and bias.rank == 1 and not any(quant.zero_point)
    is_alike = is_listed and np.allclose(quant.scale, scales, rtol=2**-22, atol=0)
    need(is_alike, "the bias isn't a list of steps of the sums")
    return bias


def _dot(a: Stored, b: Stored, wanted: Stored | None) -> Value:
    if _are_unsigned(a, b):
        return _ranged("QuantizedMatMul", a, b, wanted)
    return _uniform("UniformQuantizedDot", a, b, wanted)


def _matrices(x: Stored, count: int, shape: Shape) -> list[Stored]:
    """Each with its columns as the axis of its scales."""
    quant = replace(x.quant, axis=1)
    if count == 1:
        return [Stored(tf.reshape(x.value, shape), quant)]
    return [Stored(part, quant) for part in tf.unstack(tf.reshape(x.value, (count, *shape)), count)]


def _matrix_product(node: Node, a: Stored, b: Stored, wanted: Stored | None) -> Value:
    left, right = a.value.shape, b.value.shape
    by_column = b.axis is None or (len(right) > 1 and b.value.axis(b.axis) == len(right) - 1)
    need(a.axis is None and by_column, "TensorFlow's quantised product scales only by column")
    depth, width = left[-1], right[-1] if len(right) > 1 else 1
    if len(right) <= 2:
        left = (math.prod(left[:-1]), depth)
    counts = math.prod(left[:-2]), math.prod(right[:-2])
    places = np.broadcast_arrays(
        np.arange(counts[0]).reshape(left[:-2]), np.arange(counts[1]).reshape(right[:-2])
    )
    need(0 < places[0].size <= _MOST_MATRICES, "TensorFlow's quantised product has no batches")
    lefts = _matrices(a, counts[0], (math.prod(left[-2:-1]), depth))
    rights = _matrices(b, counts[1], (depth, width))
    pairs = zip(places[0].flat, places[1].flat, strict=True)
    parts = [_product(_dot, lefts[first], rights[second], wanted) for first, second in pairs]
    return tf.reshape(tf.join(parts, 0), node.result.shape)


@rule("MatMulInteger")
def mat_mul_integer(
    node: Node, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    if min(a.rank, b.rank) >= 2 and not any(it and it.values.any() for it in (a_zero, b_zero)):
        return tf.op("BatchMatMulV3", a, b, gives="int32", Tout="int32")
    factors = Stored.described(a, None, a_zero), Stored.described(b, None, b_zero, b.rank - 1)
    return _matrix_product(node, *factors, None)


@rule("QLinearMatMul")
def qlinear_mat_mul(node: Node, a: Value, *rest: Value) -> Value:
    a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = rest
    left = Stored.described(a, a_scale, a_zero)
    right = Stored.described(b, b_scale, b_zero, b.rank - 1)
    return _matrix_product(node, left, right, Stored.described(node.result, y_scale, y_zero))


@quantised_rule("MatMul")
def mat_mul(node: Node, a: Value, b: Value) -> Value:
    return _matrix_product(node, Stored.of(a), Stored.of(b), Stored.of(node.result))


@quantised_rule("Gemm")
def gemm(node: Node, a: Value, b: Value, c: Value | None = None) -> Value:
    need(a.rank == b.rank == 2, "TensorFlow's quantised product takes matrices")
    left, right, columns = Stored.of(a), Stored.of(b), 0 if node["transB"] else 1
    by_column = right.axis is None or b.axis(right.axis) == columns
    need(by_column, "TensorFlow's quantised product scales only by column")
    left = replace(left, value=tf.transpose(a, (1, 0) if node["transA"] else (0, 1)))
    right = Stored(tf.transpose(b, (1 - columns, columns)), replace(right.quant, axis=1))
    return _product(_dot, left, right, Stored.of(node.result), c and _bias(c, left, right))


def _convolution(
    axes: Sequence[Slide], group: int, x: Stored, w: Stored, wanted: Stored | None
) -> Value:
    plane = as_image(list(axes))
    is_plain = len(plane) == 2 and plane[0].stride == plane[1].stride and group == 1
    if not (_are_unsigned(x, w) and is_plain and all(it.dilation == 1 for it in plane)):
        return _uniform(
            "UniformQuantizedConvolution",
            x,
            w,
            wanted,
            padding="EXPLICIT",
            explicit_padding=[end for slide in axes for end in (slide.before, slide.after)],
            window_strides=[slide.stride for slide in axes],
            rhs_dilation=[slide.dilation for slide in axes],
            feature_group_count=group,
        )
    image, padding = windows.channels_last(x.value), windows.padding_for(plane, explicit=False)
    if not padding:
        zero = constant(x.quant.zero_point[0], "uint8")
        image = tf.bridge("PadV2", image, windows.amounts_of(plane), zero)
    y = _ranged(
        "QuantizedConv2D",
        replace(x, value=image),
        replace(w, value=windows.rearranged(w.value, [], [1, 0])),
        wanted,
        **windows.listed(plane, strides="stride"),
        **(padding or windows.VALID),
    )
    return windows.channels_first(y, x.value.rank)


def _by_channel(bias: Value, rank: int) -> Value:
    return tf.reshape(bias, (bias.size, *[1] * (rank - 2)))


def _convolved(
    node: Node, x: Stored, w: Stored, wanted: Stored | None, bias: Value | None = None
) -> Value:
    need(w.axis in (None, 0), "TensorFlow's quantised convolution scales only by output channel")
    kernel = partial(_convolution, slides(node, w.value.shape[2:]), node["group"])
    return _product(kernel, x, w, wanted, bias and _by_channel(bias, x.value.rank))


@rule("ConvInteger", ignoring=WINDOW)
def conv_integer(
    node: Node, x: Value, w: Value, x_zero: Value | None = None, w_zero: Value | None = None
) -> Value:
    factors = Stored.described(x, None, x_zero), Stored.described(w, None, w_zero, 0)
    return _convolved(node, *factors, None)


@rule("QLinearConv", ignoring=WINDOW)
def qlinear_conv(node: Node, x: Value, *rest: Value) -> Value:
    x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias = rest
    factors = Stored.described(x, x_scale, x_zero), Stored.described(w, w_scale, w_zero, 0)
    return _convolved(node, *factors, Stored.described(node.result, y_scale, y_zero), *bias)


@quantised_rule("Conv", ignoring=WINDOW)
def conv(node: Node, x: Value, w: Value, bias: Value | None = None) -> Value:
    factors = Stored.of(x), Stored.of(w)
    return _convolved(node, *factors, Stored.of(node.result), bias and _bias(bias, *factors))


@quantised_rule("ConvTranspose", ignoring=WINDOW)
def conv_transpose(node: Node, x: Value, w: Value, bias: Value | None = None) -> Value:
    """A convolution of the spread input with the reversed weights."""
    image, weights, axes = Stored.of(x), Stored.of(w), transposed_slides(node, w.shape[2:])
    need(node["group"] == 1 and weights.axis in (None, 1), "the scales would need regrouping")
    borders = [
        slide.extent - 1 - cut
        for slide in axes
        for cut in (slide.before, slide.overhang - slide.before)
    ]
    need(min(borders) >= 0, "TensorFlow's quantised convolution doesn't crop")
    swapped = tf.transpose(w, (1, 0, *range(2, w.rank)))
    filters = tf.layout("ReverseV2", swapped, constant(range(2, w.rank)))
    kernel = partial(
        _uniform,
        "UniformQuantizedConvolution",
        padding="EXPLICIT",
        explicit_padding=borders,
        lhs_dilation=[slide.stride for slide in axes],
        rhs_dilation=[slide.dilation for slide in axes],
    )
    steps = bias and _by_channel(_bias(bias, image, weights), x.rank)
    weights = Stored(filters, replace(weights.quant, axis=0))
    return _product(kernel, image, weights, Stored.of(node.result), steps)
