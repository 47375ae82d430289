"""Freezes cases as files: YAML specs, or ONNX's test layout."""
