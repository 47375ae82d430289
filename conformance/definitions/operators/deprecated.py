"""Operators that ONNX has replaced, and that old models still hold."""

from opconform.definitions.registry import define
from opconform.definitions.variants import FLOATING

define("Scatter", "Upsample", variants=FLOATING)
