"""An ONNX backend with one kernel fault planted in it. See docs/fault-detection.md."""
