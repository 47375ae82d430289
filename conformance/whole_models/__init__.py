"""Runs a whole ONNX model, and finds the nodes to blame. docs/models.md describes the method."""
