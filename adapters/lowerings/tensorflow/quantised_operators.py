"""What else TensorFlow does to quantised tensors without leaving the integers."""

import math
from dataclasses import replace

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.geometry import WINDOW, Slide, as_image, slides
from opconform.adapters.lowerings.image_resizing import UNUSED, plan_resize
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow import resize, stored, windows
from opconform.adapters.lowerings.tensorflow.calls import constant, quantised_rule, rule
from opconform.adapters.lowerings.tensorflow.stored import BYTES, Stored
from opconform.model.case import Quant

# These only move, compare or choose elements, so the ordinary op does it to the stored integers.
_MOVING = (
    "ArgMax ArgMin BatchGather DepthToSpace Expand Flatten Gather GatherND GlobalMaxPool Identity "
    "ReduceMax ReduceMin Slice SpaceToDepth Split Squeeze Tile TopK Transpose Unsqueeze"
)
_COMPARING = "Equal Greater GreaterOrEqual Less LessOrEqual Max Min"
# UniformQuantizedAdd rounds each term to the result's scale, so it is given one this much finer.
_FINER = 256


def _need_one_scale(node: Node) -> None:
    kinds = {(value.dtype, value.quant) for value in node.values if value.quant}
    is_single = all(quant and len(quant.scale) == 1 for _, quant in kinds)
    is_mixed = not node.first.quant or any(value.is_float for value in node.outputs if value)
    need(len(kinds) == 1 and is_single and not is_mixed, "the op can't change the scale")


def _bytes(*values: Value) -> list[Stored]:
    tensors = [Stored.of(value) for value in values]
    are_plain = all(it.dtype in BYTES and it.axis is None for it in tensors)
    need(are_plain, "the op takes 8 bits and one scale")
    return tensors


@quantised_rule(*_MOVING.split(), *_COMPARING.split())
def on_stored_integers(node: Node, *inputs: Value | None) -> list[Value]:
    _need_one_scale(node)
    if node.op in _COMPARING.split():
        need(all(value and value.quant for value in inputs), "a float would meet an integer")
    need(node.first.size, "the integers' identity may stand for another number")
    results = rule.table["", node.op].apply(node, f"the TensorFlow lowering of {node.op}")
    return [result or Value("") for result in results]


@quantised_rule("Reshape", ignoring=["allowzero"])
def reshape(node: Node, x: Value, shape: Value) -> Value:
    _need_one_scale(node)
    (source,), lengths = _bytes(x), constant(node.result.shape, "int64")
    if x.dtype == "int8":  # QuantizedReshape has no kernel for it
        return tf.op("Reshape", x, lengths)
    y, *_ = stored.ranged("QuantizedReshape", source.typed, lengths, *source.ends, gives="quint8")
    return stored.plain(y, x.dtype)


@quantised_rule("Concat")
def concat(node: Node, *inputs: Value) -> Value:
    """QuantizedConcat chooses the result's range itself, so the inputs are brought to ours."""
    wanted, *sources = _bytes(node.result, *inputs)
    need(len(inputs) >= 2, "TensorFlow joins at least two tensors")
    parts = [replace(wanted, value=stored.requantised(source, wanted)) for source in sources]
    axis = constant(node.result.axis(node["axis"]))
    if wanted.dtype == "int8":  # for which it has no kernel
        return tf.op("ConcatV2", [part.value for part in parts], axis)
    ends = ([end] * len(parts) for end in wanted.ends)
    y, *_ = stored.ranged(
        "QuantizedConcat", axis, [it.typed for it in parts], *ends, gives="quint8"
    )
    return stored.plain(y, "uint8")


def _fit_the_ranged_op(a: Stored, b: Stored) -> bool:
    """QuantizedAdd and QuantizedMul take quint8, and broadcast only a scalar or a last axis."""
    small, large = sorted((a.value.shape, b.value.shape), key=len)
    return a.dtype == b.dtype == "uint8" and small in (large, (), large[-1:])


@quantised_rule("Add")
def add(node: Node, x: Value, y: Value) -> Value:
    a, b, wanted = _bytes(x, y, node.result)
    (scale,), widest = wanted.quant.scale, max(a.quant.scale[0], b.quant.scale[0])
    need(widest <= _FINER * scale, "the ops' sums are too coarse for so fine a result")
    if _fit_the_ranged_op(a, b) and wanted.dtype == "uint8":
        sums = stored.ranged("QuantizedAdd", a.typed, b.typed, *a.ends, *b.ends, gives="qint32")
        total, *_ = stored.ranged(
            "Requantize", *sums, *wanted.ends, gives="quint8", out_type="quint8"
        )
        return stored.plain(total, "uint8")
    fine = Stored(Value("int32"), Quant((scale / _FINER,), (0,)))
    total = stored.uniform("UniformQuantizedAdd", stored.as_int32(a), stored.as_int32(b), fine)
    return stored.requantised(replace(fine, value=total), wanted)


@quantised_rule("Mul")
def mul(node: Node, x: Value, y: Value) -> Value:
    a, b, wanted = _bytes(x, y, node.result)
    need(_fit_the_ranged_op(a, b), "QuantizedMul doesn't take these")
    ends = (*a.in_steps.ends, *b.in_steps.ends)
    products, *_ = stored.ranged("QuantizedMul", a.typed, b.typed, *ends, gives="qint32")
    quant = Quant((a.quant.scale[0] * b.quant.scale[0],), (0,))
    return stored.requantised(Stored(stored.plain(products, "int32"), quant), wanted)


def clip_stored(x: Stored, low: float, high: float) -> Value:
    rectifier = {(0, math.inf): "QuantizedRelu", (0.0, 6.0): "QuantizedRelu6"}.get((low, high))
    if rectifier and x.dtype == "uint8" and x.axis is None:
        y, *_ = stored.ranged(rectifier, x.typed, *x.ends, gives="quint8")
        return stored.plain(y, "uint8")
    return stored.clipped(x, low, high)


@quantised_rule("Relu", "Clip")
def clip(node: Node, x: Value, least: Value | None = None, most: Value | None = None) -> Value:
    source, wanted = _bytes(x, node.result)
    need(all(it.is_float for it in (least, most) if it), "the limits are quantised themselves")
    low = 0 if node.op == "Relu" else least.item if least else -math.inf
    high = most.item if most else math.inf
    need(low <= high, "the limits cross")
    return clip_stored(replace(wanted, value=stored.requantised(source, wanted)), low, high)


def _pooled(node: Node, op: str, x: Value, axes: list[Slide]) -> Value:
    _need_one_scale(node)
    (source,), plane = _bytes(x), as_image(axes)
    padding = windows.padding_for(plane, explicit=False)
    is_plain = len(plane) == 2 and all(slide.extent == slide.size for slide in plane)
    need(is_plain and padding, f"{op} has no such windows")
    image = replace(source, value=windows.channels_last(x)).typed
    steps = windows.listed(plane, ksize="size", strides="stride")
    y, *_ = stored.ranged(op, image, *source.ends, gives=image.dtype, **steps, **padding)
    return windows.channels_first(stored.plain(y, x.dtype), x.rank)


@quantised_rule("MaxPool", ignoring=[*WINDOW, "storage_order"])
def max_pool(node: Node, x: Value) -> Value:
    return _pooled(node, "QuantizedMaxPool", x, slides(node))


@quantised_rule("AveragePool", ignoring=WINDOW)
def average_pool(node: Node, x: Value) -> Value:
    axes = slides(node)
    counts_padding = node["count_include_pad"] and windows.amounts_of(axes).values.any()
    need(not counts_padding, "QuantizedAvgPool leaves the padding out")
    return _pooled(node, "QuantizedAvgPool", x, axes)


@quantised_rule("GlobalAveragePool")
def global_average_pool(node: Node, x: Value) -> Value:
    axes = [Slide(length=length, size=length) for length in x.shape[2:]]
    return _pooled(node, "QuantizedAvgPool", x, axes)


@quantised_rule("Resize", ignoring=UNUSED)
def resize_stored(node: Node, x: Value, *steering: Value | None) -> Value:
    _need_one_scale(node)
    plan, (source,) = plan_resize(node), _bytes(x)
    if plan.is_nearest:
        return resize.by_plan(plan, x)
    need(x.dtype == "uint8", "QuantizedResizeBilinear takes no qint8")
    image = replace(source, value=resize.to_image(x, plan.image, plan.order)).typed
    size = constant(plan.shape[1:3])
    y, *_ = stored.ranged(
        "QuantizedResizeBilinear", image, size, *source.ends, gives="quint8", **plan.flags
    )
    return resize.from_image(stored.plain(y, "uint8"), x.rank, plan.order)
