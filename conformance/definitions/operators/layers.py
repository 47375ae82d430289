"""Layers that sample, route or carry a state."""

from opconform.definitions.definition import Variants, magnitudes
from opconform.definitions.registry import define
from opconform.definitions.variants import SAMPLED

_IN_FLOAT16_TOO = Variants(dtypes=[("float16", "", "")])

# DeformConv's own bound already adds up its terms' sizes.
define("DeformConv", jumps="values")
define("MaxRoiPool", picks_either_zero=True, variants=SAMPLED, jumps="values")
define("MelWeightMatrix", jumps="values")
define("GroupedMatMul", term_sizes=magnitudes, variants=SAMPLED)
define("CausalConvWithState", term_sizes=magnitudes, variants=_IN_FLOAT16_TOO)
