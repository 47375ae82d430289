"""An operator written out in ONNX's other operators: a decomposition, or ONNX's function body."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opconform.model.case import GraphNode
from opconform.model.dtypes import Array


class NoBody(Exception):
    """This node can't be written out."""


@dataclass
class Body:
    opset: int
    inputs: Sequence[str]
    outputs: Sequence[str] = ()
    steps: list[GraphNode] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)

    def constant(self, values: Array) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = values
        return name

    def integers(self, *numbers: int) -> str:
        return self.constant(np.array(numbers, np.int64))

    def op(self, op: str, *inputs: str, **attrs: Any) -> str:
        """Adds a step with one output, and gives that."""
        name = f"step{len(self.steps)}"
        self.steps.append(GraphNode(op, inputs, [name], attrs))
        return name
