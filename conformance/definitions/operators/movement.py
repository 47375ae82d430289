"""Operators that make, move, cut or pad tensors."""

from dataclasses import replace

from opconform.definitions.registry import define
from opconform.definitions.rewrites import attributes_become_inputs, with_attributes
from opconform.definitions.variants import COPYING, FLOATING
from opconform.model.graph import Node


def _concat_along_channels(node: Node) -> list[Node]:
    """Opset 1 has this default only in words."""
    return [node if node["axis"] is not None else with_attributes(node, axis=1)]


define("Shape", "Size", "EyeLike", shape_only=[0])
define("ConstantOfShape", steering=[0], not_data=[0])
define("Range", steering=[0, 1, 2])
define("Expand", "OneHot", "SplitToSequence", "Unpack", steering=[1])
define("OneHot", not_data=[0, 1])
define("Where", not_data=[0])
define("Tile", steering=[1, 2], oldest_rewritten=6)
define("Squeeze", "Unsqueeze", steering=[1], modernise=attributes_become_inputs(axes=1))

define("Compress", "DepthToSpace", "SpaceToDepth", "ReverseSequence", variants=COPYING)
define("Gather", "GatherElements", "GatherND", "TensorScatter", "Transpose", variants=COPYING)
define("ScatterElements", "ScatterND", variants=FLOATING)
define("CenterCropPad", "Trilu", steering=[1], variants=COPYING)
define("Concat", modernise=_concat_along_channels, variants=COPYING)
define("Reshape", steering=[1], modernise=attributes_become_inputs(shape=1), variants=COPYING)
define(
    "Split",
    steering=[1],
    oldest_rewritten=2,
    modernise=attributes_become_inputs(split=1),
    variants=COPYING,
)
define(
    "Slice",
    steering=[1, 2, 3, 4],
    modernise=attributes_become_inputs(starts=1, ends=2, axes=3),
    variants=COPYING,
)
define(
    "Pad",
    steering=[1, 3],
    oldest_rewritten=2,
    modernise=attributes_become_inputs(pads=1, value=2),
    variants=replace(COPYING, states_defaults=False),
)

define("NonZero", "Range", "OneHot", jumps="values")
define("Unique", jumps="order")
