"""Resize, by whichever of five ops reads the positions that ONNX does."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings import resampling
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.image_resizing import UNUSED, Resizing, plan_resize
from opconform.adapters.lowerings.resampling import Sampling
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.model.dtypes import Shape

# ResizeBicubic looks its weights up in a table of this many fractions of a pixel.
_BICUBIC_TABLE = 1024


def to_image(x: Value, shape: Shape, order: Sequence[int]) -> Value:
    return tf.transpose(tf.reshape(x, shape), order)


def from_image(y: Value, rank: int, order: Sequence[int]) -> Value:
    return tf.squeeze(tf.transpose(y, np.argsort(order).tolist()), *range(4 - rank))


def _arranged(x: Value, changed: Sequence[int]) -> tuple[Value, list[int]]:
    """As an image whose rows and columns include the `changed` axes, and the order of its axes."""
    need(x.rank <= 4 and len(changed) <= 2, "TensorFlow resizes two of at most four axes")
    added = 4 - x.rank
    batch, channel, *spatial = sorted(range(4), key=lambda axis: axis - added in changed)
    order = [batch, *sorted(spatial), channel]
    return to_image(x, (*[1] * added, *x.shape), order), order


def _plane(node: Node, order: Sequence[int], lines: Sequence[Sampling]) -> list[Sampling]:
    """For the image's rows and columns, also where they stay as they are."""
    x, by_axis = node.first, {line.axis: line for line in lines}
    axes = [axis - (4 - x.rank) for axis in order[1:3]]
    return [by_axis.get(at) or Sampling.unchanged(at, x.shape[at] if at >= 0 else 1) for at in axes]


def by_plan(plan: Resizing, x: Value) -> Value:
    op = "ResizeNearestNeighbor" if plan.is_nearest else "ResizeBilinear"
    need(plan.is_nearest or x.dtype == "float32", f"TensorFlow's {op} always gives float32")
    image = to_image(x, plan.image, plan.order)
    y = tf.op(op, image, constant(plan.shape[1:3]), gives=x.dtype, **plan.flags)
    return from_image(y, x.rank, plan.order)


def _cropped(node: Node, x: Value, roi: Value) -> Value:
    is_linear = node["mode"] == "linear" and not node["antialias"]
    is_rounded = node["mode"] == "nearest" and node["nearest_mode"] == "round_prefer_ceil"
    need(is_linear or is_rounded, "CropAndResize is linear, or rounds a position half up")
    need(x.size and node.result.size, "CropAndResize takes no empty image")
    spans = dict(
        zip(resampling.named_axes(node), roi.values.reshape(2, -1).T.tolist(), strict=True)
    )
    changed = [
        axis
        for axis, span in spans.items()
        if span != [0, 1] or x.shape[axis] != node.result.shape[axis]
    ]
    image, order = _arranged(x, changed)
    added, shape = 4 - x.rank, (*[1] * (4 - x.rank), *node.result.shape)
    box = np.transpose([spans.get(axis - added, [0, 1]) for axis in order[1:3]]).ravel()
    need((box.astype(np.float32) == box).all(), "CropAndResize holds its boxes in float32")
    batch = shape[order[0]]
    y = tf.op(
        "CropAndResize",
        image,
        constant([box] * batch, "float32"),
        constant(range(batch)),
        constant([shape[axis] for axis in order[1:3]]),
        method="bilinear" if is_linear else "nearest",
        extrapolation_value=node["extrapolation_value"],
    )
    return from_image(y, x.rank, order)


def _bicubic(node: Node, x: Value) -> Value:
    """Only without half-pixel centres has ResizeBicubic this coefficient, and repeats the edge."""
    lines = resampling.plan_sampling(node, repeats_edges=True)
    aligns = node["coordinate_transformation_mode"] == "align_corners"
    for line in lines:
        is_own = aligns or (line.first == 0 and line.step * line.count == line.length)
        need(is_own, "TensorFlow has a cubic coefficient of -0.75 only without half-pixel centres")
        is_listed = (line.step * _BICUBIC_TABLE).denominator == 1
        need(is_listed, f"ResizeBicubic rounds positions to 1/{_BICUBIC_TABLE} of a pixel")
    need(not (node["antialias"] or node["exclude_outside"]), "ResizeBicubic repeats the edge")
    image, order = _arranged(x, [line.axis for line in lines])
    size = constant([line.count for line in _plane(node, order, lines)])
    return from_image(tf.op("ResizeBicubic", image, size, align_corners=aligns), x.rank, order)


def _scaled(node: Node, x: Value) -> Value:
    is_cubic = node["mode"] == "cubic"
    if is_cubic and node["cubic_coeff_a"] == -0.75:
        return _bicubic(node, x)
    need(not is_cubic or node["cubic_coeff_a"] == -0.5, "TensorFlow has no such cubic coefficient")
    lines = resampling.plan_sampling(node)
    image, order = _arranged(x, [line.axis for line in lines])
    plane = _plane(node, order, lines)
    for axis, line in enumerate(plane, 1):
        if line.border:
            places = np.clip(range(-line.border, line.length + line.border), 0, line.length - 1)
            image = tf.bridge("GatherV2", image, constant(places), constant(axis))
    y = tf.op(
        "ScaleAndTranslate",
        image,
        constant([line.count for line in plane]),
        constant([line.scale for line in plane], "float32"),
        constant([line.translation for line in plane], "float32"),
        kernel_type="keyscubic" if is_cubic else "triangle",
        antialias=bool(node["antialias"]),
    )
    return from_image(y, x.rank, order)


# The policy for the aspect ratio shows in the output's shape, which is all that a crop needs.
@rule("Resize", ignoring=[*UNUSED, "keep_aspect_ratio_policy"])
def resize(node: Node, x: Value, roi: Value | None = None, *steering: Value | None) -> Value:
    is_crop = node["coordinate_transformation_mode"] == resampling.CROP
    if node["mode"] == "nearest" and not is_crop:
        resampling.need_stretching(node)
        return by_plan(plan_resize(node), x)
    with suppress(NoLowering):
        return by_plan(plan_resize(node), x)
    need(x.dtype == "float32", "TensorFlow's ops that interpolate always give float32")
    return _cropped(node, x, roi) if is_crop and roi else _scaled(node, x)


@rule("Upsample")
def upsample(node: Node, x: Value, scales: Value | None = None) -> Value:
    return by_plan(plan_resize(resampling.as_resize(node)), x)
