"""The STABLEHLO_ builtins that have kernels. They serve where TFLite's older builtins can't."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings.core import Role, Value, need, record
from opconform.adapters.lowerings.geometry import Slide
from opconform.adapters.lowerings.tflite.calls import call, stored
from opconform.adapters.lowerings.tflite.layout import broadcast, reshape

# Hardly any older builtin takes these.
WIDE_DTYPES = ("uint16", "uint32", "uint64", "float64")
# For an older builtin: its counterpart, and the plain dtypes that only the counterpart takes.
_COUNTERPARTS = {
    "ADD": ("STABLEHLO_ADD", {"int8", "uint8", *WIDE_DTYPES}),
    "MUL": ("STABLEHLO_MULTIPLY", {"int8", "uint8", *WIDE_DTYPES} - {"uint32"}),
    "MAXIMUM": ("STABLEHLO_MAXIMUM", set(WIDE_DTYPES)),
    "MINIMUM": ("STABLEHLO_MINIMUM", set(WIDE_DTYPES)),
}


def counterpart(builtin: str, x: Value) -> str | None:
    """The one to call instead, if only that takes `x`."""
    name, dtypes = _COUNTERPARTS[builtin]
    return name if x.dtype in dtypes and not x.quant else None


def pairwise(builtin: str, a: Value, b: Value, role: Role = "operator") -> Value:
    """These builtins don't broadcast."""
    shape = np.broadcast_shapes(a.shape, b.shape)
    return record(builtin, [broadcast(a, shape), broadcast(b, shape)], {}, [a.like(shape)], role)[0]


def gather(data: Value, indices: Value, axis: int, gives: Value) -> Value:
    need(data.size, "STABLEHLO_GATHER takes no slice of an empty tensor")
    return call(
        "STABLEHLO_GATHER",
        data,
        reshape(indices, (*indices.shape, 1)),  # the kernel crashes if this axis is left implicit
        gives=gives,
        offset_dims=[*range(axis), *range(axis + indices.rank, gives.rank)],
        collapsed_slice_dims=[axis],
        start_index_map=[axis],
        index_vector_dim=indices.rank,
        slice_sizes=data.resized(axis, 1),
    )


def scatter(data: Value, coordinates: Value, updates: Value, combining: str | None) -> Value:
    """The last axis of `coordinates` counts along the leading axes of `data`."""
    indexed = list(range(coordinates.shape[-1]))
    return call(
        "STABLEHLO_SCATTER",
        data,
        coordinates,
        updates,
        gives=data,
        update_window_dims=list(range(coordinates.rank - 1, updates.rank)),
        inserted_window_dims=indexed,
        scatter_dims_to_operand_dims=indexed,
        index_vector_dim=coordinates.rank - 1,
        update_computation=combining,
    )


def pad(x: Value, borders: Sequence[tuple[int, int]], fill: Value, gives: Value) -> Value:
    """A negative border crops."""
    low, high = zip(*borders, strict=True)
    return call("STABLEHLO_PAD", x, fill, gives=gives, low=low, high=high, interior=[0] * x.rank)


def reduce_window(x: Value, spatial: Sequence[Slide], combining: str, start: float) -> Value:
    """Over the axes after the batch and the channels. The padding holds `start`."""
    slides = [*(Slide(length, count=length) for length in x.shape[:2]), *spatial]
    return call(
        "STABLEHLO_REDUCE_WINDOW",
        x,
        stored(start, x),
        gives=x.like([slide.count for slide in slides]),
        window_dimensions=[slide.size for slide in slides],
        window_strides=[slide.stride for slide in slides],
        window_dilations=[slide.dilation for slide in slides],
        padding=[border for slide in slides for border in (slide.before, slide.after)],
        body=combining,
    )
