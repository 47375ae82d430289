"""Convolution and pooling, for which TensorFlow puts the channels last."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import WINDOW, Slide, as_image, slides, transposed_slides
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.model.dtypes import integer_range

VALID: dict[str, Any] = {"padding": "VALID"}
_MOST_GROUPS = 128


def rearranged(x: Value, first: Sequence[int], last: Sequence[int]) -> Value:
    """Puts the spatial axes between the `first` and the `last`. A line becomes an image."""
    need(x.rank <= 5, "TensorFlow's windows span at most three axes")
    need(0 not in x.shape[1:], "TensorFlow's windows take no empty axis but the batch")
    image = tf.expand(x, 2) if x.rank == 3 else x
    return tf.transpose(image, [*first, *range(2, max(x.rank, 4)), *last])


def channels_last(x: Value) -> Value:
    return rearranged(x, [0], [1])


def channels_first(y: Value, rank: int) -> Value:
    y = tf.move_axis(y, max(rank, 4), -1, 1)
    return tf.squeeze(y, 2) if rank == 3 else y


def listed(axes: Sequence[Slide], **fields: str) -> dict[str, Any]:
    """Attributes with a number for every axis, given `ksize="size"`: the field to read."""
    return {
        attribute: [1, *(getattr(slide, field) for slide in axes), 1]
        for attribute, field in fields.items()
    }


def amounts_of(axes: Sequence[Slide]) -> Value:
    return constant([(0, 0), *((slide.before, slide.after) for slide in axes), (0, 0)])


def padding_for(axes: Sequence[Slide], *, explicit: bool) -> dict[str, Any]:
    """The attributes that give these windows; none if the op has no way to say so."""
    if all(slide.is_valid() for slide in axes):
        return VALID
    if all(slide.is_same() for slide in axes):
        return {"padding": "SAME"}
    return {"padding": "EXPLICIT", "explicit_paddings": amounts_of(axes).ints} if explicit else {}


@rule("Conv", ignoring=WINDOW)
def conv(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    group = node["group"]
    need(x.rank != 5 or group == 1, "TensorFlow's Conv3D has no groups")
    image, filters = channels_last(x), rearranged(weights, [], [1, 0])
    axes = as_image(slides(node, weights.shape[2:]))
    padding = padding_for(axes, explicit=len(axes) == 2)
    if not padding:
        image, padding = tf.bridge("Pad", image, amounts_of(axes)), VALID
    op, steps = f"Conv{len(axes)}D", listed(axes, strides="stride", dilations="dilation")
    # The depthwise op takes one stride for both axes, and on the CPU no dilation.
    is_plain = max(steps["dilations"]) == 1 and axes[0].stride == axes[1].stride
    if op == "Conv2D" and group == x.shape[1] > 1 and is_plain:
        op = "DepthwiseConv2dNative"
        filters = tf.reshape(filters, (axes[0].size, axes[1].size, group, -1))
    y = tf.op(op, image, filters, **steps, **padding)
    return channels_first(tf.op("BiasAdd", y, bias) if bias else y, x.rank)


@rule("ConvTranspose", ignoring=WINDOW)
def conv_transpose(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    """Each group is a call of its own, since TensorFlow's ops for this have no groups."""
    group = node["group"]
    need(group <= _MOST_GROUPS, "TensorFlow's transposed convolutions have no groups")
    images = tf.split(channels_last(x), group, -1)
    filters = tf.split(rearranged(weights, [], [1, 0]), group, -1)
    y = tf.join([_gradient(node, weights, *pair) for pair in zip(images, filters, strict=True)], -1)
    return channels_first(tf.op("BiasAdd", y, bias) if bias else y, x.rank)


def _gradient(node: Node, weights: Value, image: Value, filters: Value) -> Value:
    """That of a convolution from a ConvTranspose's output to its input."""
    x = node.first
    axes = as_image(transposed_slides(node, weights.shape[2:]))
    whole = [replace(it, length=it.before + it.length + it.after, before=0) for it in axes]
    is_reached = all(slide.is_valid() for slide in whole)
    need(is_reached, "TensorFlow's output outgrows the windows by less than a stride")

    def shape_of(spatial: Sequence[Slide]) -> Value:
        return constant([x.shape[0], *(slide.length for slide in spatial), weights.shape[1]])

    op = "Conv2DBackpropInput" if len(axes) == 2 else "Conv3DBackpropInputV2"
    steps = listed(axes, strides="stride", dilations="dilation")
    if padding := padding_for(axes, explicit=len(axes) == 2):
        y = tf.op(op, shape_of(axes), filters, image, gives=x.dtype, **steps, **padding)
    else:
        y = tf.op(op, shape_of(whole), filters, image, gives=x.dtype, **steps, **VALID)
        y = tf.bridge("Slice", y, constant(amounts_of(axes).values[:, 0]), shape_of(axes))
    return y


def _pooled(node: Node, op: str, image: Value, padding: dict[str, Any]) -> Value:
    axes = as_image(slides(node))
    need(all(slide.extent == slide.size for slide in axes), "TensorFlow's pooling has no dilation")
    steps = listed(axes, ksize="size", strides="stride")
    y = tf.op(op if len(axes) == 2 else f"{op}3D", image, **steps, **padding)
    return channels_first(y, node.first.rank)


def _with_indices(node: Node, x: Value) -> list[Value]:
    """Each channel is an image of its own, so that TensorFlow counts elements as ONNX does."""
    axes, by_column = as_image(slides(node)), node["storage_order"]
    is_plain = len(axes) == 2 and all(slide.extent == slide.size for slide in axes)
    need(is_plain and x.size, "MaxPoolWithArgmax has only plain windows over two axes")
    shape = (math.prod(x.shape[:2]), *(slide.length for slide in axes), 1)
    planes, padding = tf.reshape(x, shape), padding_for(axes, explicit=False)
    numbers = np.arange(x.size).reshape(x.shape, order="F" if by_column else "C").reshape(shape)
    if not padding:
        lowest = _lowest(x)
        need((x.values != lowest.values).all(), "the padding could be taken for the maximum")
        planes = tf.bridge("PadV2", planes, amounts_of(axes), lowest)
        numbers = np.pad(numbers, amounts_of(axes).values, constant_values=-1)
    y, places = tf.several(
        "MaxPoolWithArgmax",
        planes,
        dtypes=[x.dtype, "int64"],
        include_batch_in_index=True,
        **listed(axes, ksize="size", strides="stride"),
        **(padding or VALID),
    )
    if by_column or not padding:
        places = tf.bridge("GatherV2", constant(numbers.ravel(), "int64"), places, constant(0))
    return [tf.reshape(result, node.result.shape) for result in (y, places)]


def _lowest(x: Value) -> Value:
    return constant(-math.inf if x.is_float else integer_range(x.dtype)[0], x.dtype)


def _dilated_maximum(
    x: Value, image: Value, axes: Sequence[Slide], padding: dict[str, Any]
) -> Value:
    """Dilation2D adds its filter to each window, and takes the greatest."""
    flat = constant(np.zeros((axes[0].size, axes[1].size, x.shape[1])), x.dtype)
    steps = listed(axes, strides="stride", rates="dilation")
    return channels_first(tf.op("Dilation2D", image, flat, **steps, **padding), x.rank)


@rule("MaxPool", ignoring=[*WINDOW, "storage_order"])  # which concerns only the indices
def max_pool(node: Node, x: Value) -> Value | list[Value]:
    if node.wants(1):
        return _with_indices(node, x)
    image, axes = channels_last(x), as_image(slides(node))
    is_dilated = len(axes) == 2 and any(slide.extent != slide.size for slide in axes)
    is_narrow = all(max(slide.before, slide.after) < slide.size for slide in axes)
    padding = padding_for(axes, explicit=len(axes) == 2 and is_narrow and not is_dilated)
    if not padding:
        image, padding = tf.bridge("PadV2", image, amounts_of(axes), _lowest(x)), VALID
    if is_dilated:
        return _dilated_maximum(x, image, axes, padding)
    return _pooled(node, "MaxPool", image, padding)


@rule("AveragePool", ignoring=WINDOW)
def average_pool(node: Node, x: Value) -> Value:
    image, spatial = channels_last(x), slides(node)
    amounts, padding = amounts_of(as_image(spatial)), padding_for(spatial, explicit=False)
    if node["count_include_pad"] and amounts.values.any():
        ends = node["pads"][len(spatial) :] if node["pads"] else [0] * len(spatial)
        overhangs = any(slide.after > end for slide, end in zip(spatial, ends, strict=True))
        is_padding = node["auto_pad"].startswith("SAME") or not overhangs
        need(is_padding, "TensorFlow can't count the padding yet leave out what overhangs it")
        image, padding = tf.bridge("Pad", image, amounts), VALID
    need(padding, "TensorFlow leaves only SAME padding out of an average")
    return _pooled(node, "AvgPool", image, padding)
