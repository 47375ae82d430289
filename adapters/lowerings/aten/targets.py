"""The three forms of the lowering, which differ mostly in how they treat quantised tensors."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.adapters.lowerings.aten import quantised_tensors
from opconform.adapters.lowerings.aten.program import TARGET
from opconform.adapters.lowerings.aten.quantisation import add_quantised
from opconform.adapters.lowerings.aten.quantised_kernels import quantised_kernels
from opconform.adapters.lowerings.aten.tables import Table
from opconform.adapters.lowerings.core import Call, Node, lowering_to, need

# Exporting gives these no core form either. Declining them lets a composition take their place.
_BEYOND_EXECUTORCH = frozenset(
    {"_shape_as_tensor", "_unique2", "unique_dim", "one_hot", "cumprod", "logcumsumexp"}
    | {"grid_sampler_3d", "max_unpool2d", "max_unpool3d"}
)


def _need_core_form(node: Node, calls: Sequence[Call]) -> None:
    for call in calls:
        reason = f"ExecuTorch has no kernel for aten::{call.op}, which is no core operator"
        need(call.op not in _BEYOND_EXECUTORCH, reason)


lower = lowering_to(TARGET)
lower_for_executorch = lowering_to(
    replace(TARGET, rules=Table(lambda node, _: add_quantised(node)), check=_need_core_form)
)
lower_for_engines = lowering_to(
    replace(
        TARGET,
        rules=Table(quantised_kernels, quantised_tensors.engine_rule),
        activate=quantised_tensors.activate,
        quantisation=quantised_tensors.QUANTISED_TENSORS,
    )
)
