"""Operators that rearrange data, or make it from a shape."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.geometry import pad_amounts, slice_span
from opconform.adapters.lowerings.tensorflow.calls import (
    Calls,
    Value,
    chosen_axes,
    constant,
    lowers,
)
from opconform.model.dtypes import Array


@lowers("Reshape")
def _reshape(tf: Calls, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    if 0 in shape.ints and tf.case.expect_error:
        raise NoLowering("TensorFlow's Reshape gives a zero no special meaning")
    if 0 in shape.ints and not allowzero:
        lengths = [length or x.shape[axis] for axis, length in enumerate(shape.ints)]
        shape = constant(lengths, "int64")
    return tf.op("Reshape", x, shape)


@lowers("Flatten")
def _flatten(tf: Calls, x: Value, *, axis: int = 1) -> Value:
    return tf.op("Reshape", x, constant(tf.result.dims, "int64"))


@lowers("Unsqueeze")
def _unsqueeze(
    tf: Calls, x: Value, given: Value | None = None, *, axes: Sequence[int] = ()
) -> Value:
    for axis in sorted(chosen_axes(given, axes, len(tf.result.dims))):
        x = tf.op("ExpandDims", x, constant(axis))
    return x


@lowers("Squeeze")
def _squeeze(tf: Calls, x: Value, given: Value | None = None, *, axes: Sequence[int] = ()) -> Value:
    if given and not given.ints and 1 in x.shape:
        raise NoLowering("to TensorFlow, an empty list of axes means all")
    return tf.op("Squeeze", x, squeeze_dims=given.ints if given else list(axes))


@lowers("Transpose")
def _transpose(tf: Calls, x: Value, *, perm: Sequence[int] | None = None) -> Value:
    if perm and min(perm) < 0:
        raise NoLowering("TensorFlow takes negative axes in a permutation")
    return tf.op("Transpose", x, constant(range(x.rank)[::-1] if perm is None else perm))


@lowers("Concat")
def _concat(tf: Calls, *inputs: Value, axis: int = 1) -> Value:
    if len(inputs) < 2:
        raise NoLowering("TensorFlow's ConcatV2 takes at least two tensors")
    return tf.op("ConcatV2", list(inputs), constant(axis))


@lowers("Split")
def _split(
    tf: Calls,
    x: Value,
    given: Value | None = None,
    *,
    axis: int = 0,
    split: Sequence[int] = (),
    num_outputs: int = 0,
) -> list[Value]:
    count = len(tf.case.outputs)
    dtypes, length = [x.dtype] * count, x.shape[axis]
    if not (given or split or length % count):
        return tf.several("Split", constant(axis), x, dtypes=dtypes, num_split=count)
    sizes = given or constant(split or [*[-(-length // count)] * (count - 1), -1])
    return tf.several("SplitV", x, sizes, constant(axis), dtypes=dtypes, num_split=count)


def _sliced(tf: Calls, x: Value, spans: Sequence[range]) -> Value:
    begin = constant([span.start for span in spans], "int64")
    if all(span.step == 1 for span in spans):
        return tf.op("Slice", x, begin, constant([len(span) for span in spans], "int64"))
    end = constant([max(span.stop, 0) for span in spans], "int64")
    strides = constant([span.step for span in spans], "int64")
    through_first = sum(1 << axis for axis, span in enumerate(spans) if span.stop < 0)
    return tf.op("StridedSlice", x, begin, end, strides, end_mask=through_first)


@lowers("Slice")
def _slice(
    tf: Calls,
    x: Value,
    *given: Value | None,
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    axes: Sequence[int] = (),
) -> Value:
    lists: list[Sequence[int]] = [each.ints if each else [] for each in given]
    starts, ends, axes, steps = [*(lists or [starts, ends, axes]), [], []][:4]
    spans = list(map(range, x.shape))
    for at, axis in enumerate(axes or range(len(starts))):
        spans[axis] = slice_span(x.shape[axis], starts[at], ends[at], steps[at] if steps else 1)
    return _sliced(tf, x, spans)


def _resized(tf: Calls, x: Value, amounts: Array, fill: Value | None = None) -> Value:
    """Crops by the negative `amounts` (before and after each axis), then pads by the others."""
    removed, added = np.maximum(-amounts, 0), constant(np.maximum(amounts, 0), "int64")
    if (removed.sum(axis=1) > x.shape).any():
        raise NoLowering("TensorFlow can't crop more than there is")
    if removed.any():
        ends = x.shape - removed[:, 1]
        x = _sliced(tf, x, list(map(range, removed[:, 0], ends)))
        if not added.known.any():
            return x
    return tf.op("PadV2", x, added, tf.reshape(fill, ())) if fill else tf.op("Pad", x, added)


@lowers("Pad")
def _pad(
    tf: Calls,
    x: Value,
    given: Value | None = None,
    fill: Value | None = None,
    axes: Value | None = None,
    *,
    mode: str = "constant",
    pads: Sequence[int] = (),
    value: float | None = None,
) -> Value:
    amounts = pad_amounts(x.rank, given.ints if given else pads, axes.ints if axes else None)
    if mode == "constant":
        return _resized(tf, x, amounts, fill if value is None else constant(value, x.dtype))
    widest = amounts.max(axis=1)
    fits = {"reflect": widest < x.shape, "edge": widest <= np.minimum(x.shape, 1)}
    if (amounts < 0).any() or not np.all(fits.get(mode, False)):
        raise NoLowering(f"TensorFlow's MirrorPad can't do this {mode} padding")
    mirror = "REFLECT" if mode == "reflect" else "SYMMETRIC"
    return tf.op("MirrorPad", x, constant(amounts), mode=mirror)


@lowers("CenterCropPad")
def _center_crop_pad(tf: Calls, x: Value, shape: Value, *, axes: Sequence[int] = ()) -> Value:
    growth = np.subtract(tf.result.dims, x.shape, dtype=np.int64)
    before = np.sign(growth) * (np.abs(growth) // 2)
    return _resized(tf, x, np.column_stack([before, growth - before]))


@lowers("Tile")
def _tile(tf: Calls, x: Value, repeats: Value) -> Value:
    return tf.op("Tile", x, repeats)


@lowers("Expand")
def _expand(tf: Calls, x: Value, shape: Value) -> Value:
    # BroadcastTo broadcasts one way only.
    both = np.broadcast_shapes(x.shape, tuple(shape.ints))
    return tf.op("BroadcastTo", x, constant(both, "int64"))


@lowers("DepthToSpace", "SpaceToDepth")
def _regroup(tf: Calls, x: Value, *, blocksize: int = 1, mode: str = "DCR") -> Value:
    if mode != "DCR" or blocksize < 2:
        raise NoLowering("TensorFlow's blocks are at least 2 wide, with channels in DCR order")
    y = tf.op(tf.case.op, tf.move_axis(x, 4, 1, -1), block_size=blocksize)
    return tf.move_axis(y, 4, -1, 1)


@lowers("Shape")
def _shape(tf: Calls, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    whole = tf.op("Shape", x, gives="int64", out_type="int64")
    axes = range(x.rank)[start:end]
    return whole if len(axes) == x.rank else _sliced(tf, whole, [axes or range(0)])


@lowers("Size")
def _size(tf: Calls, x: Value) -> Value:
    return tf.op("Size", x, gives="int64", out_type="int64")


@lowers("ConstantOfShape")
def _constant_of_shape(tf: Calls, shape: Value, *, value: Array | None = None) -> Value:
    fill = constant(0 if value is None else value.reshape(()), tf.result.dtype)
    return tf.op("Fill", shape, fill, gives=fill.dtype)


@lowers("Range")
def _range(tf: Calls, start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value:
    if tf.result.dims == (0,) and start.known != limit.known:
        raise NoLowering("TensorFlow's Range requires that the step leads towards the limit")
    if start.dtype in ("float16", "bfloat16"):
        raise NoLowering("TensorFlow's Range has no wider type to count in")
    return tf.op("Range", *(tf.reshape(each, ()) for each in (start, limit, delta)))


@lowers("EyeLike")
def _eye_like(tf: Calls, x: Value, *, dtype: int = 0, k: int = 0) -> Value:
    rows, columns = x.shape
    on, off = (constant(each, tf.result.dtype) for each in (1, 0))
    places = constant(range(k, k + rows), "int64")
    return tf.op("OneHot", places, constant(columns), on, off, gives=on.dtype)


@lowers("Trilu")
def _trilu(tf: Calls, x: Value, given: Value | None = None, *, upper: int = 1) -> Value:
    rows, columns = x.shape[-2:]
    k = max(-rows, min(given.ints[0], columns)) if given else 0
    if k == 0 or (k < 0) == bool(upper):
        band = (-k, -1) if upper else (-1, k)
        return tf.op("MatrixBandPart", x, *(constant(each, "int64") for each in band))
    # A band always holds the main diagonal.
    diagonals = tf.op("Sub", constant(range(columns)), constant(np.arange(rows)[:, None]))
    kept = tf.op("GreaterEqual" if upper else "LessEqual", diagonals, k, gives="bool")
    return tf.select(kept, x, tf.op("ZerosLike", x))
