"""Convolutions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tflite import allowed_operands, windows
from opconform.adapters.lowerings.tflite.calls import apply, bridge, parameter, rule, scalar
from opconform.adapters.lowerings.tflite.conversions import quantised_as, with_quant
from opconform.adapters.lowerings.tflite.layout import transpose
from opconform.adapters.lowerings.tflite.schema import VALID
from opconform.model.case import Quant


def _bias_for(x: Value, weights: Value, given: Value | None = None) -> Value:
    """The plain integers `given`, or zeros, as the bias that the kernel requires."""
    zeros = np.zeros(weights.shape[0])
    if not (x.quant and weights.quant):
        return parameter(zeros, dtype=x.dtype)
    scale = allowed_operands.bias_scale(x.quant, weights.quant)
    bias = given or parameter(zeros, dtype="int64" if x.dtype == "int16" else "int32")
    return with_quant(bias, Quant(scale, (0,) * len(scale), axis=0))


def _filters(node: Node, weights: Value, order: Sequence[int]) -> Value:
    is_empty = any(0 in each.shape[1:] for each in (node.result, node.first, weights))
    need(not is_empty, "TFLite's convolutions take no empty axis but the batch")
    allowed_operands.need_symmetric_range(weights)
    return transpose(windows.with_rows(weights), order)


@rule("Conv", ignoring=geometry.WINDOW)
def conv(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    group = node["group"]
    has_kernel = x.rank < 5 or (x.rank == 5 and group == 1)
    need(has_kernel, "TFLite convolves over at most three axes, and in groups over two")
    slides = geometry.as_image(geometry.slides(node, weights.shape[2:]))
    image, mode = windows.channels_last(x), windows.padding_mode(slides)
    if mode is None:
        image, mode = windows.padded(image, slides), VALID
    options = windows.options(slides, stride="stride", dilation="dilation")
    if x.rank == 5:
        builtin, order = "CONV_3D", [2, 3, 4, 1, 0]
    elif group == x.shape[1] > 1:
        builtin, order = "DEPTHWISE_CONV_2D", [1, 2, 3, 0]
        options["depth_multiplier"] = weights.shape[0] // group
    else:
        builtin, order = "CONV_2D", [0, 2, 3, 1]
    inputs = image, _filters(node, weights, order), bias or _bias_for(x, weights)
    shape = windows.output_shape(node, [slide.count for slide in slides])
    y = apply(node, builtin, *inputs, shape=shape, padding=mode, **options)
    return windows.channels_first(node, y)


@rule("QLinearConv", ignoring=geometry.WINDOW)
def q_linear_conv(node: Node, *inputs: Value) -> Value:
    x = quantised_as(inputs[0], inputs[1], inputs[2], 1)
    weights = quantised_as(inputs[3], inputs[4], inputs[5], 0)
    result = quantised_as(node.result, inputs[6], inputs[7], 1)
    return conv(replace(node, outputs=[result]), x, weights, _bias_for(x, weights, node.input(8)))


@rule("ConvTranspose", ignoring=geometry.WINDOW)
def conv_transpose(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    has_kernel = x.rank <= 5 and node["group"] == 1
    need(has_kernel, "TFLite's transposed convolution has at most three axes, and no groups")
    filters = _filters(node, weights, (2, 3, 4, 1, 0) if x.rank == 5 else (1, 2, 3, 0))
    slides = geometry.as_image(geometry.transposed_slides(node, weights.shape[2:]))
    if any(slide.extent > slide.size for slide in slides):
        is_finite = np.isfinite(x.values).all()
        need(is_finite, "TFLite's transposed convolution has no dilation, and zeros would give NaN")
        filters = _dilated(filters, slides)
        slides = [replace(slide, size=slide.extent, dilation=1) for slide in slides]
    mode = windows.padding_mode(slides)
    whole = slides if mode is not None else [_uncropped(slide) for slide in slides]
    shape = windows.output_shape(node, [slide.length for slide in whole])
    builtin = "CONV_3D_TRANSPOSE" if x.rank == 5 else "TRANSPOSE_CONV"
    inputs = [parameter(shape), filters, windows.channels_last(x), *([bias] if bias else [])]
    options = windows.options(slides, stride="stride")
    y = apply(node, builtin, *inputs, shape=shape, padding=windows.padding_mode(whole), **options)
    if mode is None:
        kept = windows.output_shape(node, [slide.length for slide in slides])
        begin = parameter([0, *(slide.before for slide in slides), 0])
        y = bridge("SLICE", y, begin, parameter(kept), gives=y.like(kept))
    return windows.channels_first(node, y)


def _dilated(filters: Value, slides: Sequence[geometry.Slide]) -> Value:
    """With zeros between the taps, since TFLite's transposed convolution has no dilation."""
    first = 1 if filters.rank == 4 else 0  # the first spatial axis
    factors, shape = [1] * filters.rank, list(filters.shape)
    for axis, slide in enumerate(slides, first):
        factors[axis], shape[axis] = slide.dilation, slide.extent
    zero = scalar(0, filters)
    return bridge("DILATE", filters, parameter(factors), zero, gives=filters.like(shape))


def _uncropped(slide: geometry.Slide) -> geometry.Slide:
    whole = replace(slide, length=slide.before + slide.length + slide.after, before=0)
    need(whole.is_valid(), "TFLite's output outgrows the windows by less than a stride")
    return whole
