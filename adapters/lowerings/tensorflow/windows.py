"""Convolution, pooling and resizing, for which TensorFlow puts the channels last."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.geometry import Slide, centred, slides_of
from opconform.adapters.lowerings.image_resizing import plan_resize
from opconform.adapters.lowerings.tensorflow.calls import Calls, Value, constant, lowers
from opconform.model.dtypes import integer_range, is_integer


def _rearranged(tf: Calls, x: Value, first: Sequence[int], last: Sequence[int]) -> Value:
    """Puts the spatial axes between the `first` and the `last`. A line becomes an image."""
    if x.rank > 5:
        raise NoLowering("TensorFlow's windows span at most three axes")
    image = tf.expand(x, 2) if x.rank == 3 else x
    return tf.transpose(image, [*first, *range(2, max(x.rank, 4)), *last])


def _channels_last(tf: Calls, x: Value) -> Value:
    return _rearranged(tf, x, [0], [1])


def _channels_first(tf: Calls, y: Value, rank: int) -> Value:
    y = tf.move_axis(y, max(rank, 4), -1, 1)
    return tf.squeeze(y, 2) if rank == 3 else y


def _listed(slides: Sequence[Slide], **fields: str) -> dict[str, Any]:
    """Attributes with a number for every axis, given `ksize="size"`: the field to read."""
    return {
        attribute: [1, *(getattr(slide, field) for slide in slides), 1]
        for attribute, field in fields.items()
    }


def _amounts(slides: Sequence[Slide]) -> list[tuple[int, int]]:
    return [(0, 0), *((slide.before, slide.after) for slide in slides), (0, 0)]


def _padding(slides: Sequence[Slide], *, explicit: bool) -> dict[str, Any]:
    """The attributes that give these windows; none if the op has no way to say so."""
    if all(slide.is_valid() for slide in slides):
        return {"padding": "VALID"}
    if all(slide.is_same() for slide in slides):
        return {"padding": "SAME"}
    if explicit:
        flat = [amount for pair in _amounts(slides) for amount in pair]
        return {"padding": "EXPLICIT", "explicit_paddings": flat}
    return {}


def _require_elements(*tensors: Value) -> None:
    if any(0 in each.shape[1:] for each in tensors):
        raise NoLowering("TensorFlow's windows take no empty axis but the batch")


@lowers("Conv")
def _conv(
    tf: Calls,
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
    if x.rank == 5 and group > 1:
        raise NoLowering("TensorFlow's Conv3D has no groups")
    _require_elements(x, weights)
    sizes = x.shape[2:], tf.result.dims[2:], weights.shape[2:]
    slides = slides_of(*sizes, strides, dilations, pads, auto_pad)
    image, filters = _channels_last(tf, x), _rearranged(tf, weights, [], [1, 0])
    padding = _padding(slides, explicit=len(slides) == 2)
    if not padding:
        image, padding = tf.bridge("Pad", image, constant(_amounts(slides))), {"padding": "VALID"}
    steps = _listed(slides, strides="stride", dilations="dilation")
    op = f"Conv{len(slides)}D"
    # The depthwise op takes one stride for both axes, and on the CPU no dilation.
    is_plain = max(steps["dilations"]) == 1 and slides[0].stride == slides[1].stride
    if op == "Conv2D" and group == x.shape[1] > 1 and is_plain:
        op = "DepthwiseConv2dNative"
        filters = tf.reshape(filters, (slides[0].size, slides[1].size, group, -1))
    y = tf.op(op, image, filters, **steps, **padding)
    return _channels_first(tf, tf.op("BiasAdd", y, bias) if bias else y, x.rank)


@lowers("ConvTranspose")
def _conv_transpose(
    tf: Calls,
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
    if group > 1:
        raise NoLowering("TensorFlow's transposed convolutions have no groups")
    _require_elements(x, weights)
    # It is the gradient of a convolution from this operator's output to its input.
    batch, channels, *lengths = tf.result.dims
    sizes = tuple(lengths), x.shape[2:], weights.shape[2:]
    slides = slides_of(*sizes, strides, dilations, pads, "NOTSET")
    if output_shape or auto_pad.startswith("SAME"):
        slides = centred(tf.case.opset, slides, output_padding, auto_pad)
    whole = [replace(it, length=it.before + it.length + it.after, before=0) for it in slides]
    if not all(slide.is_valid() for slide in whole):
        raise NoLowering("TensorFlow's output outgrows the windows by less than a stride")

    def shape_of(axes: Sequence[Slide]) -> Value:
        return constant([batch, *(slide.length for slide in axes), channels])

    padding = _padding(slides, explicit=len(slides) == 2)
    y = tf.op(
        "Conv2DBackpropInput" if len(slides) == 2 else "Conv3DBackpropInputV2",
        shape_of(slides if padding else whole),
        _rearranged(tf, weights, [], [1, 0]),
        _channels_last(tf, x),
        gives=x.dtype,
        **_listed(slides, strides="stride", dilations="dilation"),
        **(padding or {"padding": "VALID"}),
    )
    if not padding:
        begin = constant([before for before, _ in _amounts(slides)])
        y = tf.bridge("Slice", y, begin, shape_of(slides))
    return _channels_first(tf, tf.op("BiasAdd", y, bias) if bias else y, x.rank)


@lowers("MaxPool", "AveragePool")
def _pool(
    tf: Calls,
    x: Value,
    *,
    kernel_shape: Sequence[int] = (),
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,  # it shows in the output's shape
    count_include_pad: int = 0,
    storage_order: int = 0,
) -> Value:
    _require_elements(x)
    sizes = x.shape[2:], tf.result.dims[2:], kernel_shape
    slides = slides_of(*sizes, strides, dilations, pads, auto_pad)
    if any(slide.extent != slide.size for slide in slides):
        raise NoLowering("TensorFlow's pooling has no dilation")
    is_max = tf.case.op == "MaxPool"
    op = ("MaxPool" if is_max else "AvgPool") + ("" if len(slides) == 2 else "3D")
    image, amounts = _channels_last(tf, x), constant(_amounts(slides))
    is_narrow = all(max(slide.before, slide.after) < slide.size for slide in slides)
    padding = _padding(slides, explicit=op == "MaxPool" and is_narrow)
    if is_max and not padding:
        lowest = integer_range(x.dtype)[0] if is_integer(x.dtype) else -np.inf
        image = tf.bridge("PadV2", image, amounts, constant(lowest, x.dtype))
    elif count_include_pad and amounts.known.any():
        ends = pads[x.rank - 2 :] or [0] * (x.rank - 2)
        overhangs = (it.after > end for it, end in zip(slides[::-1], ends[::-1], strict=False))
        if any(overhangs) and not auto_pad.startswith("SAME"):
            raise NoLowering("TensorFlow can't count the padding yet leave out what overhangs it")
        image, padding = tf.bridge("Pad", image, amounts), {}
    elif not padding:
        raise NoLowering("TensorFlow leaves only SAME padding out of an average")
    steps = _listed(slides, ksize="size", strides="stride")
    y = tf.op(op, image, **steps, **(padding or {"padding": "VALID"}))
    return _channels_first(tf, y, x.rank)


@lowers("Resize")
def _resize(
    tf: Calls,
    x: Value,
    *_steering: Value | None,
    mode: str = "",  # plan_resize reads all these from the case
    coordinate_transformation_mode: str = "",
    nearest_mode: str = "",
    axes: Sequence[int] = (),
    antialias: int = 0,
    keep_aspect_ratio_policy: str = "",
    cubic_coeff_a: float = 0.0,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
) -> Value:
    plan = plan_resize(tf.case)
    if not plan.is_nearest and x.dtype != "float32":
        raise NoLowering("TensorFlow's ResizeBilinear always gives float32")
    op = "ResizeNearestNeighbor" if plan.is_nearest else "ResizeBilinear"
    image = tf.transpose(tf.reshape(x, plan.image), plan.order)
    flags: dict[str, Any] = plan.flags
    y = tf.op(op, image, constant(plan.shape[1:3]), **flags)
    y = tf.transpose(y, [plan.order.index(axis) for axis in range(4)])
    return tf.squeeze(y, *range(4 - x.rank))
