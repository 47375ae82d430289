"""Pooling."""

import numpy as np

from opconform.adapters.lowerings import geometry
from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tflite import windows
from opconform.adapters.lowerings.tflite.calls import apply, parameter, rule, stored
from opconform.adapters.lowerings.tflite.layout import move_axis
from opconform.adapters.lowerings.tflite.schema import VALID
from opconform.model.dtypes import integer_range


# `storage_order` concerns only MaxPool's indices, which TFLite doesn't give.
@rule("MaxPool", "AveragePool", ignoring=[*geometry.WINDOW, "storage_order"])
def pool(node: Node, x: Value) -> Value:
    axes = geometry.slides(node)
    is_dense = all(slide.extent == slide.size for slide in axes)
    need(len(axes) <= 2 and is_dense, "TFLite pools over one or two axes, without dilation")
    slides, is_max = geometry.as_image(axes), node.op == "MaxPool"
    image, mode = windows.channels_last(x), windows.padding_mode(slides)
    if is_max and mode is None:
        lowest = -np.inf if x.is_float else integer_range(x.dtype)[0]
        image, mode = windows.padded(image, slides, stored(lowest, x)), VALID
    elif not is_max and node["count_include_pad"] and mode != VALID:
        ends = node["pads"][len(axes) :] if node["pads"] else [0] * len(axes)
        fits = all(slide.after <= end for slide, end in zip(axes, ends, strict=True))
        fits = fits or node["auto_pad"].startswith("SAME")
        need(fits, "TFLite can't count the padding yet leave out what overhangs it")
        image, mode = windows.padded(image, slides), VALID
    need(mode is not None, "TFLite leaves only SAME padding out of an average")
    options = windows.options(slides, stride="stride", filter="size")
    shape = windows.output_shape(node, [slide.count for slide in slides])
    builtin = "MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D"
    pooled = apply(node, builtin, image, shape=shape, padding=mode, **options)
    return windows.channels_first(node, pooled)


@rule("GlobalMaxPool", "GlobalAveragePool")
def global_pool(node: Node, x: Value) -> Value:
    builtin = "REDUCE_MAX" if node.op == "GlobalMaxPool" else "MEAN"
    image, spatial = move_axis(x, 1, -1), range(1, x.rank - 1)
    shape = windows.output_shape(node, [1] * len(spatial))
    if builtin == "REDUCE_MAX" and x.rank == 4:
        slides = [geometry.Slide(size=length) for length in x.shape[2:]]
        options = windows.options(slides, stride="stride", filter="size")
        pooled = apply(node, "MAX_POOL_2D", image, shape=shape, padding=VALID, **options)
    else:
        pooled = apply(node, builtin, image, parameter(spatial), shape=shape, keep_dims=True)
    return windows.channels_first(node, pooled)
