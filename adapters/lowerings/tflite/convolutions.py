"""Convolutions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.geometry import Slide, centred, slides_of
from opconform.adapters.lowerings.tflite import limits, windows
from opconform.adapters.lowerings.tflite.conversions import quantised_as
from opconform.adapters.lowerings.tflite.graph import RULES, Graph, Value, lowers, parameter
from opconform.adapters.lowerings.tflite.schema import VALID
from opconform.model.case import Quant


def _bias_for(x: Value, weights: Value, stored: Value | None, channels: int) -> Value:
    """The plain integers `stored`, or zeros, as the bias that the kernel requires."""
    if not (x.quant and weights.quant):
        return parameter(np.zeros(channels), dtype=x.dtype)
    scale = limits.bias_scale(x.quant, weights.quant)
    zeros = parameter(np.zeros(channels), dtype="int64" if x.dtype == "int16" else "int32")
    quant = Quant(scale, (0,) * len(scale), 0 if len(scale) > 1 else None)
    return replace(stored or zeros, quant=quant)


def _require_elements(graph: Graph, *tensors: Value) -> None:
    if any(0 in each.shape[1:] for each in (graph.result, *tensors)):
        raise NoLowering("TFLite's convolutions take no empty axis but the batch")


@lowers("Conv")
def _conv(
    graph: Graph,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    kernel_shape: Sequence[int] = (),
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    group: int = 1,
) -> Value:
    if x.rank > 5 or (x.rank == 5 and group > 1):
        raise NoLowering("TFLite convolves over at most three axes, and in groups over two")
    _require_elements(graph, x, weights)
    limits.require_symmetric_range(weights)
    sizes = x.shape[2:], graph.result.shape[2:], weights.shape[2:]
    slides = slides_of(*sizes, strides, dilations, pads, auto_pad)
    image, mode = windows.channels_last(graph, x), windows.padding_mode(slides)
    if mode is None:
        image, mode = windows.padded(graph, image, slides), VALID
    options: dict[str, Any] = windows.window_options(slides, stride="stride", dilation="dilation")
    channels = weights.shape[0]
    order: Sequence[int]
    if x.rank == 5:
        builtin, order = "CONV_3D", (2, 3, 4, 1, 0)
    elif group == x.shape[1] > 1:
        builtin, order = "DEPTHWISE_CONV_2D", (1, 2, 3, 0)
        options["depth_multiplier"] = channels // group
    else:
        builtin, order = "CONV_2D", (0, 2, 3, 1)
    filters = graph.transpose(windows.as_image(graph, weights), order)
    bias = bias or _bias_for(x, weights, None, channels)
    shape = windows.output_shape(graph, [slide.count for slide in slides])
    y = graph.add(builtin, image, filters, bias, shape=shape, padding=mode, **options)
    return windows.channels_first(graph, y)


@lowers("QLinearConv")
def _q_linear_conv(
    graph: Graph,
    *inputs: Value,
    kernel_shape: Sequence[int] = (),
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    group: int = 1,
) -> Value | Sequence[Value]:
    x = quantised_as(inputs[0], inputs[1], inputs[2], 1)
    weights = quantised_as(inputs[3], inputs[4], inputs[5], 0)
    graph.results = [quantised_as(graph.result, inputs[6], inputs[7], 1)]
    bias = _bias_for(x, weights, inputs[8] if len(inputs) > 8 else None, weights.shape[0])
    return RULES["Conv"](graph, x, weights, bias, **graph.case.attrs)


@lowers("ConvTranspose")
def _conv_transpose(
    graph: Graph,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    kernel_shape: Sequence[int] = (),
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    group: int = 1,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
) -> Value:
    if x.rank > 5 or group > 1:
        raise NoLowering("TFLite's transposed convolution has at most three axes, and no groups")
    _require_elements(graph, x, weights)
    limits.require_symmetric_range(weights)
    # It is the gradient of a convolution from this operator's output to its input.
    sizes = graph.result.shape[2:], x.shape[2:], weights.shape[2:]
    slides = slides_of(*sizes, strides, dilations, pads, "NOTSET")
    if any(slide.extent != slide.size for slide in slides):
        raise NoLowering("TFLite's transposed convolution has no dilation")
    if output_shape or auto_pad.startswith("SAME"):
        slides = centred(graph.case.opset, slides, output_padding, auto_pad)
    mode = windows.padding_mode(slides)
    whole = slides if mode is not None else [_uncropped(slide) for slide in slides]
    shape = windows.output_shape(graph, [slide.length for slide in whole])
    options: dict[str, Any] = windows.window_options(slides, stride="stride")
    is_3d = x.rank == 5
    order = (2, 3, 4, 1, 0) if is_3d else (1, 2, 3, 0)
    filters = graph.transpose(windows.as_image(graph, weights), order)
    y = graph.add(
        "CONV_3D_TRANSPOSE" if is_3d else "TRANSPOSE_CONV",
        *(parameter(shape), filters, windows.channels_last(graph, x), *([bias] if bias else [])),
        shape=shape,
        padding=VALID if mode is None else mode,
        **options,
    )
    if mode is None:
        kept = windows.output_shape(graph, [slide.length for slide in slides])
        begin = parameter([0, *(slide.before for slide in slides), 0])
        y = graph.add("SLICE", y, begin, parameter(kept), shape=kept, role="bridge")
    return windows.channels_first(graph, y)


def _uncropped(slide: Slide) -> Slide:
    whole = replace(slide, length=slide.before + slide.length + slide.after, before=0)
    if not whole.is_valid():
        raise NoLowering("TFLite's output outgrows the windows by less than a stride")
    return whole
