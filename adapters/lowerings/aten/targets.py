"""The three forms of the lowering, which differ mostly in how they treat quantised tensors."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.aten import quantised_tensors
from opconform.adapters.lowerings.aten.program import TARGET, write
from opconform.adapters.lowerings.aten.quantisation import add_quantised
from opconform.adapters.lowerings.aten.quantised_kernels import quantised_kernels
from opconform.adapters.lowerings.aten.tables import Table
from opconform.adapters.lowerings.core import Call, Lowered, Node, lowering_to, need

# Exporting gives these no core form either. Declining them lets a composition take their place.
_BEYOND_EXECUTORCH = frozenset(
    {"_shape_as_tensor", "_unique2", "unique_dim", "one_hot", "cumprod", "logcumsumexp"}
    | {"grid_sampler_3d", "max_unpool2d", "max_unpool3d"}
)


def _need_core_form(node: Node, calls: Sequence[Call]) -> None:
    for call in calls:
        reason = f"ExecuTorch has no kernel for aten::{call.op}, which is no core operator"
        need(call.op not in _BEYOND_EXECUTORCH, reason)


def _write_decomposed(lowered: Lowered) -> Program:
    """The core notes this of quantised tensors, which the QLinear operators' inputs are not."""
    if not any(node.op.startswith("QLinear") for node in lowered.source.nodes):
        return write(lowered)
    notes = [*lowered.notes, "computed in float32, so no quantised kernel ran"]
    is_dequantised = any("::dequantize" in call.op for call in lowered.calls)
    return write(Lowered(lowered.source, lowered.outputs, notes) if is_dequantised else lowered)


_DECOMPOSED = replace(TARGET, write=_write_decomposed)
lower = lowering_to(_DECOMPOSED)
lower_for_executorch = lowering_to(
    replace(_DECOMPOSED, rules=Table(lambda node, _: add_quantised(node)), check=_need_core_form)
)
lower_for_engines = lowering_to(
    replace(
        TARGET,
        rules=Table(quantised_kernels, quantised_tensors.engine_rule),
        activate=quantised_tensors.activate,
        quantisation=quantised_tensors.QUANTISED_TENSORS,
    )
)
