"""What the lowerings to ATen, JAX, TensorFlow and TFLite share. docs/lowerings.md explains it."""

from opconform.adapters.lowerings.core.calls import Call, Role, calls_for, producer, record
from opconform.adapters.lowerings.core.lowered import Lowered
from opconform.adapters.lowerings.core.lowering import lower_graph, lowering_to
from opconform.adapters.lowerings.core.target import (
    NoIntegerKernel,
    Quantisation,
    Rules,
    Target,
    need,
)
from opconform.model.graph import Node, Value

__all__ = [
    "Call",
    "Lowered",
    "NoIntegerKernel",
    "Node",
    "Quantisation",
    "Role",
    "Rules",
    "Target",
    "Value",
    "calls_for",
    "lower_graph",
    "lowering_to",
    "need",
    "producer",
    "record",
]
