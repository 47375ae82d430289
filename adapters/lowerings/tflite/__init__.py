"""Lowers a case to a TFLite flatbuffer. docs/backends/litert.md describes the program."""

from opconform.adapters.lowerings.tflite import (  # noqa: F401 (each registers its rules)
    conversions,
    convolutions,
    elementwise,
    indexing,
    matrices,
    movement,
    pooling,
    reductions,
    resize,
)
from opconform.adapters.lowerings.tflite.program import lower

__all__ = ["lower"]
