"""Products, normalisations, recurrent layers and attention."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from opconform.definitions.definition import Operands, magnitudes
from opconform.definitions.registry import define
from opconform.definitions.rewrites import without_attributes
from opconform.definitions.variants import FLOATING, SAMPLED
from opconform.model.dtypes import Array


def _with_the_mean_added(inputs: Sequence[Array | None], attrs: Mapping[str, Any]) -> Operands:
    (x, scale, bias, mean, variance), _ = magnitudes(inputs, attrs)
    return [x, scale, bias, None if mean is None else -mean, variance], attrs


# Before opset 7, broadcasting the addend had to be asked for.
define("Gemm", modernise=lambda node: [without_attributes(node, "broadcast")])

define("InstanceNormalization", "RMSNormalization", variants=FLOATING)
define("LpNormalization", variants=replace(FLOATING, saturates=False))
# ONNX Runtime puts it in ONNX's own domain. This has `contrib` loaded for the rest of its facts.
define("SimplifiedLayerNormalization", origin="contrib")
define("LayerNormalization", predates_onnx=True, variants=replace(FLOATING, float32_outputs=[1, 2]))
define("GroupNormalization", oldest_rewritten=21, variants=FLOATING)  # opset 18's is withdrawn
define(
    "BatchNormalization",
    all_outputs_if="training_mode",
    oldest_rewritten=7,  # until then it trains by default
    variants=FLOATING,
)
define("LRN", "Attention", variants=SAMPLED)
define("GRU", "LSTM", "RNN", always_stated=["hidden_size"], variants=SAMPLED)

define("MatMul", "Gemm", "Einsum", term_sizes=magnitudes)
define("BatchNormalization", term_sizes=_with_the_mean_added)
define("LpNormalization", jumps="values")
