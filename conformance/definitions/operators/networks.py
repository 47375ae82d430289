"""Products, normalisations, recurrent layers and attention."""

from dataclasses import replace

from opconform.definitions.registry import define
from opconform.definitions.rewrites import without_attributes
from opconform.definitions.variants import FLOATING, SAMPLED

# Before opset 7, broadcasting the addend had to be asked for.
define("Gemm", modernise=lambda node: [without_attributes(node, "broadcast")])

define("InstanceNormalization", "RMSNormalization", variants=FLOATING)
define("LpNormalization", variants=replace(FLOATING, saturates=False))
define("LayerNormalization", variants=replace(FLOATING, float32_outputs=[1, 2]))
define("GroupNormalization", oldest_rewritten=21, variants=FLOATING)  # opset 18's is withdrawn
define(
    "BatchNormalization",
    all_outputs_if="training_mode",
    oldest_rewritten=7,  # until then it trains by default
    variants=FLOATING,
)
define("LRN", "Attention", "GRU", "LSTM", "RNN", variants=SAMPLED)
