"""Lowerings and runners. These names are the interface for a backend of your own."""

from opconform.adapters.adapter import (
    CASE_LOWERING,
    ONNX_LOWERING,
    TFLITE_LOWERING,
    Adapter,
    Feeds,
    NoLowering,
    Option,
    Program,
    takes_graphs,
)

__all__ = [
    "CASE_LOWERING",
    "ONNX_LOWERING",
    "TFLITE_LOWERING",
    "Adapter",
    "Feeds",
    "NoLowering",
    "Option",
    "Program",
    "takes_graphs",
]
