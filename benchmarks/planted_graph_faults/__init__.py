"""An ONNX backend with one fault planted in its optimiser, or in what it keeps between runs."""
