"""Choosing among boxes, and pooling over them."""

from opconform.definitions.registry import define
from opconform.definitions.rewrites import with_attributes
from opconform.definitions.variants import FLOATING
from opconform.model.graph import Node

_SHIFTS_REGIONS_SINCE = 16


def _name_the_old_coordinates(node: Node) -> list[Node]:
    """Opset 10 lacks the attribute, and doesn't mean what later became its default."""
    if node.opset >= _SHIFTS_REGIONS_SINCE:
        return [node]
    return [with_attributes(node, coordinate_transformation_mode="output_half_pixel")]


define("NonMaxSuppression", steering=[2, 3, 4], jumps="order")
define("RoiAlign", modernise=_name_the_old_coordinates, variants=FLOATING, jumps="values")
