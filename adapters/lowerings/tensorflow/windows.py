"""Convolution, pooling and resizing, for which TensorFlow puts the channels last."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import WINDOW, Slide, as_image, slides, transposed_slides
from opconform.adapters.lowerings.image_resizing import UNUSED, plan_resize
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.model.dtypes import integer_range

_VALID: dict[str, Any] = {"padding": "VALID"}


def _rearranged(x: Value, first: Sequence[int], last: Sequence[int]) -> Value:
    """Puts the spatial axes between the `first` and the `last`. A line becomes an image."""
    need(x.rank <= 5, "TensorFlow's windows span at most three axes")
    need(0 not in x.shape[1:], "TensorFlow's windows take no empty axis but the batch")
    image = tf.expand(x, 2) if x.rank == 3 else x
    return tf.transpose(image, [*first, *range(2, max(x.rank, 4)), *last])


def _channels_last(x: Value) -> Value:
    return _rearranged(x, [0], [1])


def _channels_first(y: Value, rank: int) -> Value:
    y = tf.move_axis(y, max(rank, 4), -1, 1)
    return tf.squeeze(y, 2) if rank == 3 else y


def _listed(axes: Sequence[Slide], **fields: str) -> dict[str, Any]:
    """Attributes with a number for every axis, given `ksize="size"`: the field to read."""
    return {
        attribute: [1, *(getattr(slide, field) for slide in axes), 1]
        for attribute, field in fields.items()
    }


def _amounts(axes: Sequence[Slide]) -> Value:
    return constant([(0, 0), *((slide.before, slide.after) for slide in axes), (0, 0)])


def _padding(axes: Sequence[Slide], *, explicit: bool) -> dict[str, Any]:
    """The attributes that give these windows; none if the op has no way to say so."""
    if all(slide.is_valid() for slide in axes):
        return _VALID
    if all(slide.is_same() for slide in axes):
        return {"padding": "SAME"}
    return {"padding": "EXPLICIT", "explicit_paddings": _amounts(axes).ints} if explicit else {}


@rule("Conv", ignoring=WINDOW)
def conv(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    group = node["group"]
    need(x.rank != 5 or group == 1, "TensorFlow's Conv3D has no groups")
    image, filters = _channels_last(x), _rearranged(weights, [], [1, 0])
    axes = as_image(slides(node, weights.shape[2:]))
    padding = _padding(axes, explicit=len(axes) == 2)
    if not padding:
        image, padding = tf.bridge("Pad", image, _amounts(axes)), _VALID
    op, steps = f"Conv{len(axes)}D", _listed(axes, strides="stride", dilations="dilation")
    # The depthwise op takes one stride for both axes, and on the CPU no dilation.
    is_plain = max(steps["dilations"]) == 1 and axes[0].stride == axes[1].stride
    if op == "Conv2D" and group == x.shape[1] > 1 and is_plain:
        op = "DepthwiseConv2dNative"
        filters = tf.reshape(filters, (axes[0].size, axes[1].size, group, -1))
    y = tf.op(op, image, filters, **steps, **padding)
    return _channels_first(tf.op("BiasAdd", y, bias) if bias else y, x.rank)


@rule("ConvTranspose", ignoring=WINDOW)
def conv_transpose(node: Node, x: Value, weights: Value, bias: Value | None = None) -> Value:
    """It is the gradient of a convolution from this operator's output to its input."""
    need(node["group"] == 1, "TensorFlow's transposed convolutions have no groups")
    filters, image = _rearranged(weights, [], [1, 0]), _channels_last(x)
    axes = as_image(transposed_slides(node, weights.shape[2:]))
    whole = [replace(it, length=it.before + it.length + it.after, before=0) for it in axes]
    is_reached = all(slide.is_valid() for slide in whole)
    need(is_reached, "TensorFlow's output outgrows the windows by less than a stride")

    def shape_of(spatial: Sequence[Slide]) -> Value:
        return constant([x.shape[0], *(slide.length for slide in spatial), weights.shape[1]])

    op = "Conv2DBackpropInput" if len(axes) == 2 else "Conv3DBackpropInputV2"
    steps = _listed(axes, strides="stride", dilations="dilation")
    if padding := _padding(axes, explicit=len(axes) == 2):
        y = tf.op(op, shape_of(axes), filters, image, gives=x.dtype, **steps, **padding)
    else:
        y = tf.op(op, shape_of(whole), filters, image, gives=x.dtype, **steps, **_VALID)
        y = tf.bridge("Slice", y, constant(_amounts(axes).values[:, 0]), shape_of(axes))
    return _channels_first(tf.op("BiasAdd", y, bias) if bias else y, x.rank)


def _pooled(node: Node, op: str, image: Value, padding: dict[str, Any]) -> Value:
    axes = as_image(slides(node))
    need(all(slide.extent == slide.size for slide in axes), "TensorFlow's pooling has no dilation")
    steps = _listed(axes, ksize="size", strides="stride")
    y = tf.op(op if len(axes) == 2 else f"{op}3D", image, **steps, **padding)
    return _channels_first(y, node.first.rank)


@rule("MaxPool", ignoring=[*WINDOW, "storage_order"])  # which concerns only the indices
def max_pool(node: Node, x: Value) -> Value:
    image, axes = _channels_last(x), as_image(slides(node))
    is_narrow = all(max(slide.before, slide.after) < slide.size for slide in axes)
    if padding := _padding(axes, explicit=len(axes) == 2 and is_narrow):
        return _pooled(node, "MaxPool", image, padding)
    lowest = constant(-math.inf if x.is_float else integer_range(x.dtype)[0], x.dtype)
    return _pooled(node, "MaxPool", tf.bridge("PadV2", image, _amounts(axes), lowest), _VALID)


@rule("AveragePool", ignoring=WINDOW)
def average_pool(node: Node, x: Value) -> Value:
    image, spatial = _channels_last(x), slides(node)
    amounts, padding = _amounts(as_image(spatial)), _padding(spatial, explicit=False)
    if node["count_include_pad"] and amounts.values.any():
        ends = node["pads"][len(spatial) :] if node["pads"] else [0] * len(spatial)
        overhangs = any(slide.after > end for slide, end in zip(spatial, ends, strict=True))
        is_padding = node["auto_pad"].startswith("SAME") or not overhangs
        need(is_padding, "TensorFlow can't count the padding yet leave out what overhangs it")
        image, padding = tf.bridge("Pad", image, amounts), _VALID
    need(padding, "TensorFlow leaves only SAME padding out of an average")
    return _pooled(node, "AvgPool", image, padding)


@rule("Resize", ignoring=UNUSED)
def resize(node: Node, x: Value, *steering: Value | None) -> Value:
    plan = plan_resize(node)
    op = "ResizeNearestNeighbor" if plan.is_nearest else "ResizeBilinear"
    need(plan.is_nearest or x.dtype == "float32", f"TensorFlow's {op} always gives float32")
    image = tf.transpose(tf.reshape(x, plan.image), plan.order)
    y = tf.op(op, image, constant(plan.shape[1:3]), gives=x.dtype, **plan.flags)
    y = tf.transpose(y, [plan.order.index(axis) for axis in range(4)])
    return tf.squeeze(y, *range(4 - x.rank))
