"""Convolution, pooling and resampling."""

from opconform.definitions.definition import magnitudes
from opconform.definitions.registry import define
from opconform.definitions.rewrites import with_attributes
from opconform.definitions.variants import FLOATING, SAMPLED
from opconform.model.graph import Node


def _name_modes_for_any_rank(node: Node) -> list[Node]:
    """Opset 16 says bilinear and bicubic."""
    return [with_attributes(node, mode=node["mode"].removeprefix("bi"))]


define("Conv", "ConvTranspose", "AveragePool", "LpPool", variants=SAMPLED)
define("MaxPool", picks_either_zero=True, variants=SAMPLED)
define("GlobalMaxPool", picks_either_zero=True)
define("MaxUnpool", steering=[2])
define("Col2Im", steering=[1, 2], variants=SAMPLED)

define("AffineGrid", "Upsample", steering=[1])
define("GridSample", modernise=_name_modes_for_any_rank, variants=FLOATING)
define(
    "Resize",
    steering=[1, 2, 3],
    # Generated cases name this mode at opset 18, where a runtime need not know it.
    opsets_of_values={("coordinate_transformation_mode", "half_pixel_symmetric"): 19},
    oldest_rewritten=11,  # opset 10 doesn't define the coordinates
    variants=SAMPLED,
)

define("Conv", "ConvTranspose", "AveragePool", "GlobalAveragePool", term_sizes=magnitudes)
define("MaxPool", jumps="order")
define("GridSample", jumps="values")
