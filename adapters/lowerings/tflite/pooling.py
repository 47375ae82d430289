"""Pooling."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.geometry import Slide, slides_of
from opconform.adapters.lowerings.tflite import windows
from opconform.adapters.lowerings.tflite.graph import Graph, Value, lowers, parameter
from opconform.adapters.lowerings.tflite.schema import VALID
from opconform.model.dtypes import integer_range, is_integer


@lowers("MaxPool", "AveragePool")
def _pool(
    graph: Graph,
    x: Value,
    *,
    kernel_shape: Sequence[int] = (),
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,  # it shows in the output's shape
    count_include_pad: int = 0,
    storage_order: int = 0,
) -> Value:
    counts = graph.result.shape[2:]
    slides = slides_of(x.shape[2:], counts, kernel_shape, strides, dilations, pads, auto_pad)
    if len(slides) != 2 or any(slide.extent != slide.size for slide in slides):
        raise NoLowering("TFLite pools over one or two axes, without dilation")
    image, mode = windows.channels_last(graph, x), windows.padding_mode(slides)
    is_max = graph.case.op == "MaxPool"
    if is_max and mode is None:
        lowest = integer_range(x.dtype)[0] if is_integer(x.dtype) else -np.inf
        fill = replace(parameter(lowest, dtype=x.dtype), quant=x.quant)
        image, mode = windows.padded(graph, image, slides, fill), VALID
    elif count_include_pad and mode != VALID:
        ends = pads[len(counts) :] or [0] * len(counts)
        overhangs = [
            slide.after > end for slide, end in zip(slides[::-1], ends[::-1], strict=False)
        ]
        if any(overhangs) and not auto_pad.startswith("SAME"):
            raise NoLowering("TFLite can't count the padding yet leave out what overhangs it")
        image, mode = windows.padded(graph, image, slides), VALID
    elif mode is None:
        raise NoLowering("TFLite leaves only SAME padding out of an average")
    options: dict[str, Any] = windows.window_options(slides, stride="stride", filter="size")
    shape = windows.output_shape(graph, [slide.count for slide in slides])
    builtin = "MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D"
    pooled = graph.add(builtin, image, shape=shape, padding=mode, **options)
    return windows.channels_first(graph, pooled)


@lowers("GlobalMaxPool", "GlobalAveragePool")
def _global_pool(graph: Graph, x: Value) -> Value:
    builtin = "REDUCE_MAX" if graph.case.op == "GlobalMaxPool" else "MEAN"
    image = graph.move_axis(x, 1, -1)
    spatial = range(1, x.rank - 1)
    shape = windows.output_shape(graph, [1] * len(spatial))
    if builtin == "REDUCE_MAX" and x.rank == 4:
        slides = [Slide(size=length) for length in x.shape[2:]]
        options: dict[str, Any] = windows.window_options(slides, stride="stride", filter="size")
        pooled = graph.add("MAX_POOL_2D", image, shape=shape, padding=VALID, **options)
    else:
        pooled = graph.add(builtin, image, parameter(spatial), shape=shape, keep_dims=True)
    return graph.move_axis(pooled, -1, 1)
