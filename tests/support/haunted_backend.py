"""An ONNX backend whose loaded programs have the fault that $HAUNTED_BY names, and its cases."""

import os
from pathlib import Path

import numpy as np

BACKEND = "onnx-backend:module=haunted_backend"
SPEC = """
format: 1
cases:
  - name: resized
    graph:
      - {op: Mul, inputs: [x, w], outputs: [t]}
      - {op: Relu, inputs: [t], outputs: [y]}
    inputs:
      - {name: x, dtype: float32, data: [[1, -2]]}
      - {name: w, dtype: float32, data: [2, 3]}
    outputs: [{name: y, dtype: float32}]
    then:
      - inputs: [{name: x, dtype: float32, data: [[4, 5], [6, -7]]}]
      - inputs: [{name: w, dtype: float32, data: [-1, 8]}]
      - inputs: [{name: x, dtype: float32, data: [[9, 9]]}]
  - name: once
    graph:
      - {op: Neg, inputs: [x], outputs: [t]}
      - {op: Relu, inputs: [t], outputs: [y]}
    inputs: [{name: x, dtype: float32, data: [1, -2]}]
    outputs: [{name: y, dtype: float32}]
  - name: relu
    op: Relu
    inputs: [{dtype: float32, data: [1, -2]}]
    then: [{inputs: [{dtype: float32, data: [-3, 4]}]}]
  - name: product
    op: MatMul
    inputs: [{dtype: float32, data: [[1, 2]]}, {dtype: float32, data: [[3], [4]]}]
    then: [{inputs: [{dtype: float32, data: [[5, 6]]}]}]
"""


def haunt(monkeypatch, fault):
    """Writes the cases to s.yaml, in the working folder."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("HAUNTED_BY", fault)
    Path("s.yaml").write_text(SPEC)


class Loaded:
    def __init__(self, model):
        from onnx.reference import ReferenceEvaluator

        self.fault = os.environ["HAUNTED_BY"]
        for node in model.graph.node:
            if self.fault == "kernel" and node.op_type == "Relu":
                node.op_type = "Abs"
        self.evaluator = ReferenceEvaluator(model)
        self.first = None
        self.buffers = {}

    def run(self, inputs):
        if self.first is None:
            self.first = [values.copy() for values in inputs]
        elif self.fault == "raises":
            raise RuntimeError("the arena was freed")
        elif self.fault == "aborts":
            os.abort()
        elif self.fault == "packed weights":
            inputs = [inputs[0], *self.first[1:]]
        (y,) = self.evaluator.run(None, dict(zip(self.evaluator.input_names, inputs, strict=True)))
        if self.fault == "scratch input":
            inputs[0][...] = 0
        if self.fault == "one buffer":
            buffer = self.buffers.setdefault(y.shape, np.empty_like(y))
            buffer[...] = y
            return [buffer]
        return [y]


def prepare(model, device):
    return Loaded(model)
