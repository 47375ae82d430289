"""ONNX Runtime's own operators, written with `opconform.operators` alone, as a user's would be."""
