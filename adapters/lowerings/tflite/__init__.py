"""Lowers a case to a TFLite flatbuffer. docs/backends/litert.md describes it, and its `meta`."""

from opconform.adapters.lowerings.tflite.program import lower

__all__ = ["lower"]
