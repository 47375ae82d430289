"""Operators that make, move, cut or pad tensors."""

from math import prod

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.aten.calls import DType, call, final, like, rule, several, shaped
from opconform.adapters.lowerings.aten.layout import Borders, cut, padded, permute, view
from opconform.adapters.lowerings.core import Node, Value, need, producer


@rule("Reshape")
def reshape(node: Node, x: Value, shape: Value) -> Value:
    return final(node, "view_copy", x, geometry.reshaped_lengths(node, shape))


@rule("Flatten", "Expand", ignoring=["axis"])
def to_the_outputs_shape(node: Node, x: Value, _shape: Value | None = None) -> Value:
    return final(node, "view_copy" if node.op == "Flatten" else "expand_copy", x, node.result.shape)


@rule("Squeeze")
def squeeze(node: Node, x: Value, axes: Value | None = None) -> Value:
    return final(node, "squeeze_copy.dims", x, axes.ints if axes else range(x.rank))


@rule("Unsqueeze")
def unsqueeze(node: Node, x: Value, axes: Value) -> Value:
    if axes.size == 1:
        return final(node, "unsqueeze_copy", x, axes.item)
    for axis in sorted(map(node.result.axis, axes.ints)):
        x = shaped(x, (*x.shape[:axis], 1, *x.shape[axis:]), "unsqueeze_copy", axis)
    return x


@rule("Transpose")
def transpose(node: Node, x: Value) -> Value:
    return final(node, "permute_copy", x, geometry.permutation(node))


@rule("Concat")
def concat(node: Node, *inputs: Value) -> Value:
    return final(node, "cat", inputs, node["axis"])


@rule("Split", ignoring=["num_outputs"])
def split(node: Node, x: Value, _sizes: Value | None = None) -> list[Value]:
    need(all(node.outputs), "an omitted part has no length")
    parts, axis = [part for part in node.outputs if part], node["axis"]
    return several(parts, "split_with_sizes_copy", x, [part.shape[axis] for part in parts], axis)


@rule("Tile")
def tile(node: Node, x: Value, repeats: Value) -> Value:
    return final(node, "repeat", x, repeats.ints)


@rule("DepthToSpace")
def depth_to_space(node: Node, x: Value) -> Value:
    size = node["blocksize"]
    x = _swap_channel_factors(x, size**2, x.shape[1] // size**2) if node["mode"] == "DCR" else x
    return final(node, "pixel_shuffle", x, size)


@rule("SpaceToDepth")
def space_to_depth(node: Node, x: Value) -> Value:
    y = final(node, "pixel_unshuffle", x, node["blocksize"])
    is_dcr = node["mode"] == "DCR"
    return _swap_channel_factors(y, x.shape[1], node["blocksize"] ** 2) if is_dcr else y


def _swap_channel_factors(x: Value, outer: int, inner: int) -> Value:
    factored = view(x, (x.shape[0], outer, inner, *x.shape[2:]))
    return view(permute(factored, (0, 2, 1, 3, 4)), x.shape)


@rule("Slice")
def slice_(node: Node, x: Value, starts: Value, ends: Value, *_optional: Value | None) -> Value:
    """The limits go to ATen as they are, since clamping them is its kernel's job too."""
    axes = given.ints if (given := node.input(3)) else range(starts.size)
    steps = given.ints if (given := node.input(4)) else [1] * starts.size
    for start, end, axis, step in zip(starts.ints, ends.ints, axes, steps, strict=True):
        if step < 0:
            # ATen steps forwards only. ONNX clamps a backward start to the first element.
            x = like(x, "flip", [axis])
            start, end, step = -1 - max(start, -x.shape[axis]), -1 - end, -step
        x = cut(x, axis, start, end, step)
    return x


@rule("Pad")
def pad(node: Node, x: Value, _pads: Value, fill: Value | None = None, *_axes: Value) -> Value:
    mode, borders = node["mode"], geometry.pad_borders(node)
    for axis, (before, after) in enumerate(borders):
        if min(before, after) < 0:
            only_crops = max(before, after) <= 0
            need(mode == "constant" or only_crops, "cropping and padding have no order")
            need(max(-before, 0) + max(-after, 0) <= x.shape[axis], "it crops more than there is")
            x = cut(x, axis, max(-before, 0), x.shape[axis] + min(after, 0))
            borders[axis] = max(before, 0), max(after, 0)
    if mode != "constant":
        return _pad_from_within(x, borders, mode)
    need(x.dtype != "float8_e8m0fnu" or fill, "float8_e8m0fnu has no zero")
    need(not (fill and producer(fill)), "ATen pads with a number, not with a computed tensor")
    return padded(x, borders, fill.item if fill else 0)


def _pad_from_within(x: Value, borders: Borders, mode: str) -> Value:
    """ATen pads the last one to three axes of a batch, so the others are moved aside."""
    axes = [axis for axis, border in enumerate(borders) if any(border)]
    if not axes:
        return x
    need(len(axes) <= 3 and x.size, f"ATen's {mode} padding takes up to three axes, none empty")
    room = min(x.shape[axis] - max(borders[axis]) for axis in axes)
    need(mode == "edge" or room >= (mode == "reflect"), f"ATen's {mode} padding can't repeat")
    order = [*(axis for axis in range(x.rank) if axis not in axes), *axes]
    moved, chosen = permute(x, order), [borders[axis] for axis in axes]
    others = moved.shape[: -len(axes)]
    batch = view(moved, (1, prod(others), *moved.shape[-len(axes) :]))
    if mode == "wrap":
        y = padded(batch, chosen, "circular", op="pad")
    else:
        kind = "reflection" if mode == "reflect" else "replication"
        y = padded(batch, chosen, op=f"{kind}_pad{len(axes)}d")
    return permute(view(y, (*others, *y.shape[2:])), [order.index(axis) for axis in range(x.rank)])


@rule("Trilu")
def trilu(node: Node, x: Value, k: Value | None = None) -> Value:
    return like(x, "triu" if node["upper"] else "tril", k.item if k else 0)


@rule("NonZero")
def non_zero(node: Node, x: Value) -> Value:
    return permute(call("int64", node.result.shape[::-1], "nonzero", x), (1, 0))


@rule("Compress")
def compress(node: Node, x: Value, condition: Value) -> Value:
    x, axis = (view(x, (x.size,)), 0) if node["axis"] is None else (x, node["axis"])
    need(condition.size <= x.shape[axis], "ATen takes no mask that is longer than the axis")
    if condition.size < x.shape[axis]:
        x = cut(x, axis, 0, condition.size)
    return final(node, "index.Tensor", x, [*[None] * x.axis(axis), condition])


@rule("ConstantOfShape")
def constant_of_shape(node: Node, shape: Value) -> Value:
    fill = Value.of(geometry.fill_value(node)).item
    return final(node, "full", shape.ints, fill, dtype=DType(node.result.dtype))


@rule("Range")
def range_(node: Node, start: Value, limit: Value, delta: Value) -> Value:
    first, end, step = start.item, limit.item, delta.item
    need((end - first) * step >= 0, "ATen refuses a step that leads away from the limit")
    return final(node, "arange.start_step", first, end, step, dtype=DType(start.dtype))


@rule("EyeLike")
def eye_like(node: Node, x: Value) -> Value:
    dtype, k = DType(node.result.dtype), node["k"]
    if k == 0:
        return final(node, "eye.m", *x.shape, dtype=dtype)
    k = max(-x.shape[0], min(k, x.shape[1]))  # all those past a corner are alike
    return like(like(final(node, "ones", x.shape, dtype=dtype), "triu", k), "tril", k)


@rule("Shape", "Size")
def shape_of(node: Node, x: Value) -> Value:
    lengths = call("int64", (x.rank,), "_shape_as_tensor", x)
    if node.op == "Size":
        return final(node, "prod", lengths)
    span = range(x.rank)[node.attrs.get("start") : node.attrs.get("end")]
    return lengths if len(span) == x.rank else cut(lengths, 0, span.start, span.stop)
