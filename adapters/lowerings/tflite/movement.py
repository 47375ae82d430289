"""Operators that rearrange data, or make it from a shape."""

from collections.abc import Sequence
from typing import Any

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.geometry import pad_amounts, slice_span
from opconform.adapters.lowerings.tflite.graph import Graph, Node, Value, lowers, parameter, scalar
from opconform.adapters.lowerings.tflite.schema import REFLECT, SYMMETRIC, TENSOR_TYPES
from opconform.model.dtypes import Array


def _reshaped(graph: Graph, x: Value, target: Value) -> Value:
    options: dict[str, Any] = {"new_shape": target.ints} if target.const else {}
    return graph.add("RESHAPE", x, target, **options)


@lowers("Reshape")
def _reshape(graph: Graph, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    lengths = shape.ints
    if 0 in lengths and graph.case.expect_error:
        raise NoLowering("TFLite's RESHAPE gives a zero no special meaning")
    if not allowzero:
        lengths = [length or x.shape[axis] for axis, length in enumerate(lengths)]
    return _reshaped(graph, x, parameter(lengths, shape))


@lowers("Identity", "Flatten")
def _flatten(graph: Graph, x: Value, *, axis: int = 1) -> Value:
    return _reshaped(graph, x, parameter(graph.result.shape))


@lowers("Unsqueeze")
def _unsqueeze(
    graph: Graph, x: Value, given: Value | None = None, *, axes: Sequence[int] = ()
) -> Value:
    # TFLite's converter keeps EXPAND_DIMS only for an axis that is not constant.
    if given and not given.const and len(given.ints) == 1:
        return graph.add("EXPAND_DIMS", x, parameter(given.ints, given))
    return _reshaped(graph, x, parameter(graph.result.shape, given))


@lowers("Squeeze")
def _squeeze(
    graph: Graph, x: Value, given: Value | None = None, *, axes: Sequence[int] = ()
) -> Value:
    axes = given.ints if given else axes
    if not axes and graph.result.shape == x.shape:
        return _reshaped(graph, x, parameter(x.shape))
    return graph.add("SQUEEZE", x, squeeze_dims=[axis % x.rank for axis in axes])


@lowers("Transpose")
def _transpose(graph: Graph, x: Value, *, perm: Sequence[int] | None = None) -> Value:
    if not x.rank or (perm and min(perm) < 0):
        raise NoLowering("TFLite's TRANSPOSE takes no scalar, but does take negative axes")
    return graph.add("TRANSPOSE", x, parameter(range(x.rank)[::-1] if perm is None else perm))


@lowers("Concat")
def _concat(graph: Graph, *inputs: Value, axis: int = 1) -> Value:
    rank = inputs[0].rank
    return graph.add("CONCATENATION", *inputs, axis=axis + rank if -rank <= axis < 0 else axis)


@lowers("Split")
def _split(
    graph: Graph,
    x: Value,
    given: Value | None = None,
    *,
    axis: int = 0,
    split: Sequence[int] = (),
    num_outputs: int = 0,
) -> list[Value]:
    parts = [each.computed() for each in graph.results if each]
    if len(parts) != len(graph.results):
        raise NoLowering("TFLite can't omit a part")
    sizes = [part.shape[axis] for part in parts]
    along = parameter(axis % x.rank)
    if given or split or len(set(sizes)) > 1:
        builtin, inputs = "SPLIT_V", [x, parameter(sizes, given), along]
    else:
        builtin, inputs = "SPLIT", [along, x]
    graph.nodes.append(Node(builtin, inputs, parts, "operator", {"num_splits": len(parts)}))
    return parts


@lowers("Slice")
def _slice(
    graph: Graph,
    x: Value,
    *given: Value | None,
    starts: Sequence[int] = (),
    ends: Sequence[int] = (),
    axes: Sequence[int] = (),
) -> Value:
    steps: Sequence[int] = ()
    if given:
        starts, ends, axes, steps = (each.ints if each else () for each in (*given, None, None)[:4])
    spans = [range(length) for length in x.shape]
    for at, axis in enumerate(axes or range(len(starts))):
        spans[axis] = slice_span(x.shape[axis], starts[at], ends[at], steps[at] if steps else 1)
    begin = parameter([span.start for span in spans], *given)
    if all(span.step == 1 for span in spans):
        return graph.add("SLICE", x, begin, parameter([len(span) for span in spans], *given))
    end = parameter([max(span.stop, 0) for span in spans], *given)
    strides = parameter([span.step for span in spans], *given)
    through_first = sum(1 << axis for axis, span in enumerate(spans) if span.stop < 0)
    return graph.add("STRIDED_SLICE", x, begin, end, strides, end_mask=through_first)


@lowers("Pad")
def _pad(
    graph: Graph,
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
    if (amounts < 0).any() or x.dtype == "string":
        raise NoLowering("TFLite pads neither strings nor by a negative amount")
    paddings = parameter(amounts, given, axes)
    if mode == "constant":
        fill = fill if value is None else scalar(value, x)
        if fill is None or (fill.const and not fill.quant and _is_zero_bits(fill.known)):
            return graph.add("PAD", x, paddings)
        return graph.add("PADV2", x, paddings, graph.reshape(fill, ()))
    widest = amounts.max(axis=1)
    if mode == "reflect" and (widest < x.shape).all():
        return graph.add("MIRROR_PAD", x, paddings, mode=REFLECT)
    if mode == "edge" and (widest <= 1).all():
        return graph.add("MIRROR_PAD", x, paddings, mode=SYMMETRIC)
    raise NoLowering(f"TFLite has no {mode} padding of this width")


def _is_zero_bits(data: Array) -> bool:
    return not any(data.tobytes())


@lowers("Tile")
def _tile(graph: Graph, x: Value, repeats: Value) -> Value:
    return graph.add("TILE", x, parameter(repeats.ints, repeats))


@lowers("Expand")
def _expand(graph: Graph, x: Value, shape: Value) -> Value:
    return graph.add("BROADCAST_TO", x, parameter(graph.result.shape, shape))


@lowers("DepthToSpace", "SpaceToDepth")
def _regroup(graph: Graph, x: Value, *, blocksize: int = 1, mode: str = "DCR") -> Value:
    if mode != "DCR":
        raise NoLowering("TFLite orders the channels of a block only as DCR")
    builtin = "DEPTH_TO_SPACE" if graph.case.op == "DepthToSpace" else "SPACE_TO_DEPTH"
    batch, channels, height, width = graph.result.shape
    shape = (batch, height, width, channels)
    y = graph.add(builtin, graph.move_axis(x, 1, -1), shape=shape, block_size=blocksize)
    return graph.move_axis(y, -1, 1)


@lowers("Shape")
def _shape(graph: Graph, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    whole = graph.add("SHAPE", x, shape=[x.rank], out_type=TENSOR_TYPES["int64"])
    axes = range(x.rank)[start:end]
    if len(axes) == x.rank:
        return whole
    first = parameter([axes.start if axes else 0])
    return graph.add("SLICE", whole, first, parameter([len(axes)]), role="bridge")


@lowers("ConstantOfShape")
def _constant_of_shape(graph: Graph, shape: Value, *, value: Array | None = None) -> Value:
    fill = parameter(0 if value is None else value.reshape(()), dtype=graph.result.dtype)
    return graph.add("FILL", parameter(shape.ints, shape), fill)


@lowers("Range")
def _range(graph: Graph, start: Value, limit: Value, delta: Value) -> Value:
    if graph.result.shape == (0,) and start.known != limit.known:
        raise NoLowering("TFLite's RANGE requires that the step leads towards the limit")
    return graph.add("RANGE", *(graph.reshape(each, ()) for each in (start, limit, delta)))
