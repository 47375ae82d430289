"""Operators that write at given positions."""

import numpy as np

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.core import Node, Value, need, producer
from opconform.adapters.lowerings.tflite import stablehlo
from opconform.adapters.lowerings.tflite.calls import apply, parameter, rule
from opconform.adapters.lowerings.tflite.conversions import cast_to
from opconform.adapters.lowerings.tflite.indexing import from_the_front, with_own_position
from opconform.adapters.lowerings.tflite.layout import part, reshape

_COMBINING = {
    "none": None,
    "add": "STABLEHLO_ADD",
    "mul": "STABLEHLO_MULTIPLY",
    "max": "STABLEHLO_MAXIMUM",
    "min": "STABLEHLO_MINIMUM",
}


def _combining(node: Node) -> str | None:
    reduction = node.attrs.get("reduction") or "none"
    need(reduction in _COMBINING, f"TFLite's STABLEHLO_SCATTER has no {reduction}")
    return _COMBINING[reduction]


@rule("ScatterND")
def scatter_nd(node: Node, data: Value, indices: Value, updates: Value) -> Value:
    coordinates = from_the_front(node, indices, data.shape[: indices.shape[-1]])
    return stablehlo.scatter(data, coordinates, updates, _combining(node))


@rule("Scatter", "ScatterElements")
def scatter_elements(node: Node, data: Value, indices: Value, updates: Value) -> Value:
    axis = data.axis(node["axis"])
    along = reshape(from_the_front(node, indices, data.shape[axis]), (*indices.shape, 1))
    others = [other for other in range(data.rank) if other != axis]
    return stablehlo.scatter(
        data, with_own_position(along, others, axis), updates, _combining(node)
    )


@rule("MaxUnpool", ignoring=[*geometry.WINDOW, "strides"])  # they show in the output's shape
def max_unpool(node: Node, x: Value, indices: Value, output_shape: Value | None = None) -> Value:
    # SCATTER_ND adds each update to a zero.
    are_distinct = len(np.unique(indices.values)) == indices.size
    need(are_distinct, "TFLite's SCATTER_ND adds up the values of a repeated index")
    has_negative_zero = x.is_float and np.signbit(x.values[x.values == 0]).any()
    need(not has_negative_zero, "TFLite's SCATTER_ND adds a -0 to +0")
    places, flat = reshape(cast_to(indices, "int32"), (x.size, 1)), [node.result.size]
    y = apply(node, "SCATTER_ND", places, reshape(x, [x.size]), parameter(flat), shape=flat)
    return reshape(y, node.result.shape)


@rule("TensorScatter")
def tensor_scatter(node: Node, cache: Value, update: Value, starts: Value | None = None) -> Value:
    """One DYNAMIC_UPDATE_SLICE, or one for each sample if they start at different places."""
    axis, batch = cache.axis(node["axis"]), cache.shape[0]
    need(update.size, "nothing would be written")
    need(not (starts and producer(starts)), "TFLite needs the write indices as an input")
    firsts = starts.ints if starts else [0] * batch
    wraps = node["mode"] == "circular" and max(firsts) + update.shape[axis] > cache.shape[axis]
    need(not wraps, "TFLite's DYNAMIC_UPDATE_SLICE doesn't wrap around")
    together = batch if len(set(firsts)) == 1 else 1
    for sample in range(0, batch, together):
        corner = [sample, *(firsts[sample] if at == axis else 0 for at in range(1, cache.rank))]
        written = part(update, [range(sample, sample + together)])
        cache = apply(node, "DYNAMIC_UPDATE_SLICE", cache, written, parameter(corner, starts))
    return cache
