"""Windows and transforms."""

import numpy as np

from opconform.definitions.registry import define
from opconform.definitions.rewrites import with_input, without_attributes
from opconform.model.graph import Node, Value


def _with_axis_as_input(node: Node) -> list[Node]:
    """Before opset 20 it is an attribute, with another default."""
    axis = node.input(2) or Value.of(np.array(node.attrs.get("axis", -2), np.int64))
    return [with_input(without_attributes(node, "axis"), 2, axis)]


define("BlackmanWindow", "HammingWindow", "HannWindow", steering=[0], not_data=[0])
define("MelWeightMatrix", steering=[0, 1], not_data=range(5))
define("DFT", steering=[1, 2], modernise=_with_axis_as_input)
define("STFT", steering=[1, 3])
