"""Lowers a case to calls of TensorFlow's raw ops. docs/backends/tensorflow.md describes them."""

from opconform.adapters.lowerings.tensorflow import (  # noqa: F401 (each registers its rules)
    activations,
    conversions,
    elementwise,
    indexing,
    matrices,
    movement,
    normalisations,
    reductions,
    signals,
    windows,
)
from opconform.adapters.lowerings.tensorflow.program import lower

__all__ = ["lower"]
