"""Operators that rearrange data, or make it from a shape."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule
from opconform.model.dtypes import HALVES, Array


@rule("Reshape", passes_faults=True)
def reshape(node: Node, x: Value, shape: Value) -> Value:
    lengths = geometry.reshaped_lengths(node, shape)
    return tf.op("Reshape", x, shape if lengths == shape.ints else constant(lengths, "int64"))


@rule("Flatten", ignoring=["axis"])
def flatten(node: Node, x: Value) -> Value:
    return tf.op("Reshape", x, constant(node.result.shape, "int64"))


@rule("Unsqueeze")
def unsqueeze(node: Node, x: Value, axes: Value) -> Value:
    for axis in sorted(map(node.result.axis, axes.ints)):
        x = tf.op("ExpandDims", x, constant(axis))
    return x


@rule("Squeeze")
def squeeze(node: Node, x: Value, axes: Value | None = None) -> Value:
    keeps_ones = axes and not axes.size and 1 in x.shape
    need(not keeps_ones, "to TensorFlow, an empty list of axes means all")
    return tf.op("Squeeze", x, squeeze_dims=axes.ints if axes else [])


@rule("Transpose", passes_faults=True)
def transpose(node: Node, x: Value) -> Value:
    return tf.op("Transpose", x, constant(geometry.permutation(node)))


@rule("Concat", passes_faults=True)
def concat(node: Node, *inputs: Value) -> Value:
    need(len(inputs) >= 2, "TensorFlow's ConcatV2 takes at least two tensors")
    return tf.op("ConcatV2", list(inputs), constant(node["axis"]))


@rule("Split", ignoring=["num_outputs"])
def split(node: Node, x: Value, sizes: Value | None = None) -> list[Value]:
    count, length = len(node.outputs), x.shape[node["axis"]]
    axis, dtypes = constant(node["axis"]), [x.dtype] * count
    if not (sizes or length % count):
        return tf.several("Split", axis, x, dtypes=dtypes, num_split=count)
    sizes = sizes or constant([*[-(-length // count)] * (count - 1), -1])
    return tf.several("SplitV", x, sizes, axis, dtypes=dtypes, num_split=count)


def _sliced(x: Value, spans: Sequence[range]) -> Value:
    begin = constant([span.start for span in spans], "int64")
    if all(span.step == 1 for span in spans):
        return tf.op("Slice", x, begin, constant([len(span) for span in spans], "int64"))
    ends, steps, mask = geometry.strided(spans)
    limits = constant(ends, "int64"), constant(steps, "int64")
    return tf.op("StridedSlice", x, begin, *limits, end_mask=mask)


@rule("Slice")
def take_slice(node: Node, x: Value, *steering: Value | None) -> Value:
    return _sliced(x, geometry.slice_spans(node))


def _resized(x: Value, amounts: Array, fill: Value | None = None) -> Value:
    """Crops by the negative `amounts` (before and after each axis), then pads by the others."""
    removed, added = np.maximum(-amounts, 0), constant(np.maximum(amounts, 0), "int64")
    need((removed.sum(axis=1) <= x.shape).all(), "TensorFlow can't crop more than there is")
    if removed.any():
        x = _sliced(x, list(map(range, removed[:, 0], x.shape - removed[:, 1])))
        if not added.values.any():
            return x
    return tf.op("PadV2", x, added, tf.reshape(fill, ())) if fill else tf.op("Pad", x, added)


@rule("Pad")
def pad(node: Node, x: Value, *steering: Value | None) -> Value:
    amounts, mode = np.array(geometry.pad_borders(node), np.int64).reshape(-1, 2), node["mode"]
    if mode == "constant":
        return _resized(x, amounts, fill=node.input(2))
    widest = amounts.max(axis=1)
    fits = {"reflect": widest < x.shape, "edge": widest <= np.minimum(x.shape, 1)}
    is_mirrored = (amounts >= 0).all() and np.all(fits.get(mode, False))
    need(is_mirrored, f"TensorFlow's MirrorPad can't do this {mode} padding")
    mirror = "REFLECT" if mode == "reflect" else "SYMMETRIC"
    return tf.op("MirrorPad", x, constant(amounts), mode=mirror)


@rule("CenterCropPad", ignoring=["axes"])
def center_crop_pad(node: Node, x: Value, shape: Value) -> Value:
    growth = np.subtract(node.result.shape, x.shape, dtype=np.int64)
    before = np.sign(growth) * (np.abs(growth) // 2)
    return _resized(x, np.column_stack([before, growth - before]))


@rule("Tile")
def tile(node: Node, x: Value, repeats: Value) -> Value:
    return tf.op("Tile", x, repeats)


@rule("Expand")
def expand(node: Node, x: Value, shape: Value) -> Value:
    both = np.broadcast_shapes(x.shape, tuple(shape.ints))  # BroadcastTo broadcasts one way only
    return tf.op("BroadcastTo", x, constant(both, "int64"))


@rule("DepthToSpace", "SpaceToDepth")
def regroup(node: Node, x: Value) -> Value:
    block, is_regrouped = node["blocksize"], node["mode"] == "CRD"
    need(block >= 2, "TensorFlow's blocks are at least 2 wide")
    image, depth = tf.move_axis(x, 4, 1, -1), max(x.shape[1], node.result.shape[1])
    # For each channel in TensorFlow's order, which is DCR, its place in CRD.
    places = np.arange(depth).reshape(depth // block**2, block**2).T.ravel()
    if is_regrouped and node.op == "DepthToSpace":
        image = tf.bridge("GatherV2", image, constant(places), constant(3))
    y = tf.op(node.op, image, block_size=block)
    if is_regrouped and node.op == "SpaceToDepth":
        y = tf.bridge("GatherV2", y, constant(np.argsort(places)), constant(3))
    return tf.move_axis(y, 4, -1, 1)


@rule("Shape")
def shape_of(node: Node, x: Value) -> Value:
    whole = tf.op("Shape", x, gives="int64", out_type="int64")
    axes = range(x.rank)[node["start"] : node["end"]]
    return whole if len(axes) == x.rank else _sliced(whole, [axes or range(0)])


@rule("Size")
def size(node: Node, x: Value) -> Value:
    return tf.op("Size", x, gives="int64", out_type="int64")


@rule("ConstantOfShape")
def constant_of_shape(node: Node, shape: Value) -> Value:
    return tf.op("Fill", shape, Value.of(geometry.fill_value(node)), gives=node.result.dtype)


@rule("Range", ignoring=["stash_type"])  # which concerns only 16-bit floats
def arange(node: Node, start: Value, limit: Value, delta: Value) -> Value:
    leads_there = node.result.size or start.item == limit.item
    need(leads_there, "TensorFlow's Range requires that the step leads towards the limit")
    need(start.dtype not in HALVES, "TensorFlow's Range has no wider type to count in")
    return tf.op("Range", *(tf.reshape(each, ()) for each in (start, limit, delta)))


@rule("EyeLike")
def eye_like(node: Node, x: Value) -> Value:
    rows, columns = x.shape
    on, off = (constant(each, node.result.dtype) for each in (1, 0))
    places = constant(range(node["k"], node["k"] + rows), "int64")
    return tf.op("OneHot", places, constant(columns), on, off, gives=on.dtype)


@rule("Trilu")
def trilu(node: Node, x: Value, diagonal: Value | None = None) -> Value:
    (rows, columns), k = x.shape[-2:], geometry.diagonal(node)
    if k == 0 or (k < 0) == bool(node["upper"]):
        band = (-k, -1) if node["upper"] else (-1, k)
        return tf.op("MatrixBandPart", x, *(constant(each, "int64") for each in band))
    # A band always holds the main diagonal.
    diagonals = tf.op("Sub", constant(range(columns)), constant(np.arange(rows)[:, None]))
    kept = tf.op("GreaterEqual" if node["upper"] else "LessEqual", diagonals, k, gives="bool")
    return tf.select(kept, x, tf.op("ZerosLike", x))
