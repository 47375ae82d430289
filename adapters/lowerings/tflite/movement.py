"""Operators that rearrange data, or make it from a shape."""

import math
from typing import Any

import numpy as np

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.core import Node, Value, need, record
from opconform.adapters.lowerings.tflite import layout, stablehlo, windows
from opconform.adapters.lowerings.tflite.calls import apply, bridge, parameter, rule, scalar
from opconform.adapters.lowerings.tflite.schema import REFLECT, SYMMETRIC, TENSOR_TYPES


def _reshaped(node: Node, x: Value, target: Value) -> Value:
    options: dict[str, Any] = {"new_shape": target.ints} if target.const else {}
    return apply(node, "RESHAPE", x, target, **options)


@rule("Reshape", passes_faults=True)
def reshape(node: Node, x: Value, shape: Value) -> Value:
    return _reshaped(node, x, parameter(geometry.reshaped_lengths(node, shape), shape))


@rule("Identity", "Flatten", ignoring=["axis"])
def flatten(node: Node, x: Value) -> Value:
    return _reshaped(node, x, parameter(node.result.shape))


@rule("Unsqueeze")
def unsqueeze(node: Node, x: Value, axes: Value) -> Value:
    # TFLite's converter keeps EXPAND_DIMS only for an axis that is not constant.
    if not axes.const and axes.size == 1:
        return apply(node, "EXPAND_DIMS", x, parameter(axes.ints, axes))
    return _reshaped(node, x, parameter(node.result.shape, axes))


@rule("Squeeze")
def squeeze(node: Node, x: Value, axes: Value | None = None) -> Value:
    if node.result.shape == x.shape:
        return flatten(node, x)
    return apply(node, "SQUEEZE", x, squeeze_dims=list(map(x.axis, axes.ints if axes else [])))


@rule("Transpose", passes_faults=True)
def transpose(node: Node, x: Value) -> Value:
    need(x.rank, "TFLite's TRANSPOSE takes no scalar")
    return apply(node, "TRANSPOSE", x, parameter(geometry.permutation(node)))


@rule("Concat", passes_faults=True)
def concat(node: Node, x: Value, *others: Value) -> Value:
    axis = node["axis"]
    return apply(node, "CONCATENATION", x, *others, axis=x.axis(axis) if axis >= -x.rank else axis)


@rule("Split", ignoring=["num_outputs"])
def split(node: Node, x: Value, lengths: Value | None = None) -> list[Value]:
    need(all(node.outputs), "TFLite can't omit a part")
    parts, axis = list(filter(None, node.outputs)), x.axis(node["axis"])
    sizes, options = [part.shape[axis] for part in parts], {"num_splits": len(parts)}
    if lengths or len(set(sizes)) > 1:
        return record("SPLIT_V", [x, parameter(sizes, lengths), parameter(axis)], options, parts)
    return record("SPLIT", [parameter(axis), x], options, parts)


@rule("Slice")
def sliced(node: Node, x: Value, *steering: Value | None) -> Value:
    spans = geometry.slice_spans(node)
    begin = parameter([span.start for span in spans], *steering)
    if all(span.step == 1 for span in spans):
        return apply(node, "SLICE", x, begin, parameter([len(span) for span in spans], *steering))
    ends, steps, mask = geometry.strided(spans)
    limits = parameter(ends, *steering), parameter(steps, *steering)
    return apply(node, "STRIDED_SLICE", x, begin, *limits, end_mask=mask)


@rule("Pad")
def pad(
    node: Node, x: Value, pads: Value, fill: Value | None = None, axes: Value | None = None
) -> Value:
    mode, borders = node["mode"], geometry.pad_borders(node)
    amounts = np.reshape(borders, (x.rank, 2))
    need(x.dtype != "string", "TFLite doesn't pad strings")
    crops = (amounts < 0).any()
    if mode == "constant" and x.rank and (crops or x.rank > 5 or x.dtype in stablehlo.WIDE_DTYPES):
        filling = layout.reshape(fill, ()) if fill else scalar(0, x)
        return stablehlo.pad(x, borders, filling, node.result)
    need(not crops, f"TFLite has no {mode} padding by a negative amount")
    paddings = parameter(amounts, pads, axes)
    if mode == "constant":
        if fill is None or (fill.const and not fill.quant and not any(fill.values.tobytes())):
            return apply(node, "PAD", x, paddings)
        return apply(node, "PADV2", x, paddings, layout.reshape(fill, ()))
    widest = amounts.max(axis=1)
    mirrors = (widest < x.shape).all() if mode == "reflect" else mode == "edge" and all(widest <= 1)
    need(mirrors, f"TFLite has no {mode} padding of this width")
    return apply(node, "MIRROR_PAD", x, paddings, mode=REFLECT if mode == "reflect" else SYMMETRIC)


@rule("Tile")
def tile(node: Node, x: Value, repeats: Value) -> Value:
    return apply(node, "TILE", x, parameter(repeats.ints, repeats))


@rule("Expand")
def expand(node: Node, x: Value, shape: Value) -> Value:
    return apply(node, "BROADCAST_TO", x, parameter(node.result.shape, shape))


@rule("DepthToSpace", "SpaceToDepth")
def regroup(node: Node, x: Value) -> Value:
    spreads, block = node.op == "DepthToSpace", node["blocksize"]
    by_channel = node.attrs.get("mode") == "CRD"  # TFLite's order is DCR
    if by_channel and spreads:
        x = _with_groups_swapped(x, node.result.shape[1], block**2)
    builtin = "DEPTH_TO_SPACE" if spreads else "SPACE_TO_DEPTH"
    shape = windows.output_shape(node, node.result.shape[2:])
    y = apply(node, builtin, windows.channels_last(x), shape=shape, block_size=block)
    y = windows.channels_first(node, y)
    return _with_groups_swapped(y, block**2, x.shape[1]) if by_channel and not spreads else y


def _with_groups_swapped(x: Value, groups: int, members: int) -> Value:
    """Reorders the channels."""
    grouped = layout.reshape(x, (x.shape[0], groups, members, math.prod(x.shape[2:])))
    return layout.reshape(layout.move_axis(grouped, 1, 2), x.shape)


@rule("Shape")
def shape_of(node: Node, x: Value) -> Value:
    whole = apply(node, "SHAPE", x, shape=[x.rank], out_type=TENSOR_TYPES["int64"])
    axes = range(x.rank)[node["start"] : node["end"]]
    if len(axes) == x.rank:
        return whole
    first = parameter([axes.start if axes else 0])
    return bridge("SLICE", whole, first, parameter([len(axes)]), gives=node.result)


@rule("Size")
def size_of(node: Node, x: Value) -> Value:
    lengths = apply(node, "SHAPE", x, shape=[x.rank], out_type=TENSOR_TYPES["int64"])
    return apply(node, "REDUCE_PROD", lengths, parameter([0]), keep_dims=False)


@rule("ConstantOfShape")
def constant_of_shape(node: Node, shape: Value) -> Value:
    fill = Value.of(geometry.fill_value(node))
    return apply(node, "FILL", parameter(shape.ints, shape), fill)


@rule("Range")
def arange(node: Node, start: Value, limit: Value, delta: Value) -> Value:
    leads_there = node.result.size or start.item == limit.item
    need(leads_there, "TFLite's RANGE requires that the step leads towards the limit")
    return apply(node, "RANGE", *(layout.reshape(each, ()) for each in (start, limit, delta)))
