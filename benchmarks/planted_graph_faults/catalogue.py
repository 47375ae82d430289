"""Every fault, by name."""

from onnx import ModelProto

from planted_graph_faults import (
    activations,
    algebra,
    buffers,
    constants,
    conversions,
    decomposed,
    folding,
    leftovers,
    motion,
    stale_caches,
)
from planted_graph_faults.fault import Fault

_OPTIMISER = (folding, activations, motion, conversions, algebra, constants, decomposed, buffers)
_STATE = (stale_caches, leftovers)

FAULTS = {
    each.name: each
    for family in (*_OPTIMISER, *_STATE)
    for each in vars(family).values()
    if isinstance(each, Fault)
}


def can_strike(fault_name: str, model: ModelProto) -> bool:
    """False when the fault certainly leaves this model's outputs alone. Runs nothing."""
    return FAULTS[fault_name].can_strike(model)
