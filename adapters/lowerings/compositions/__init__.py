"""Operators in terms of simpler ONNX operators, for any target whose own rule can't do the job."""
