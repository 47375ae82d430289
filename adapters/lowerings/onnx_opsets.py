"""Chooses the opset at which a case is written as an ONNX model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from opconform.adapters.adapter import NoLowering
from opconform.definitions import definition_of
from opconform.definitions.bodies import DECOMPOSITION_OPSET
from opconform.definitions.revisions import difference_at
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import is_integer
from opconform.model.graph import Graph, Node
from opconform.reference import ReferenceRefusal
from opconform.reference.tracing import trace

_QUANTISING_SINCE = {"int8": 13, "uint8": 13, "int32": 13} | dict.fromkeys(
    ("int16", "uint16", "int4", "uint4"), 21
)
_WITH_ONE_SCALE_SINCE, _WITH_AXIS_SINCE = 10, 13
_CLIP_OF_FLOATS, _CLIP_OF_INTEGERS = 11, 12  # with its limits as inputs
# ONNX Runtime promises nothing below this, and the Casts that it inserts there are invalid.
_OLDEST_IN_USE = 7


class OtherDefinition(NoLowering):
    """None of the opsets that were asked for is known to define the case as its own does."""


def _since(node: Node, opset: int) -> int:
    """The opset that introduced the definition in force at `opset`."""
    schema = definition_of(node.op, node.domain).schema_at(opset)
    return schema.since if schema else opset


def _needed_by_grids(node: Node) -> list[int]:
    dtypes = [value.dtype for value in node.values if value.quant]
    for dtype in dtypes:
        if dtype not in _QUANTISING_SINCE:
            raise NoLowering(f"ONNX can't quantise {dtype}")
    return [_QUANTISING_SINCE[dtype] for dtype in dtypes]


def usual_opset(node: Node) -> int:
    """The opset that introduced the definition in force, or the first that has our wrapping."""
    definition = definition_of(node.op, node.domain)
    own = DECOMPOSITION_OPSET if definition.decomposition else _since(node, node.opset)
    for (attribute, word), opset in definition.opsets_of_values.items():
        if node.attrs.get(attribute) == word:
            own = max(own, opset)
    needed = _needed_by_grids(node) + ([_CLIP_OF_INTEGERS] if node.activation else [])
    if needed and node.domain:
        raise NoLowering(f"no quantised or fused form in the domain {node.domain}")
    oldest = 1 if node.domain else min(node.opset, _OLDEST_IN_USE)
    opset = max([own, oldest, *needed])
    if opset != own and (definition.decomposition or _since(node, opset) != own):
        raise NoLowering(f"its wrapping needs opset {opset}, where {node.op} is defined anew")
    return opset


def _oldest_for_wrapping(node: Node) -> int:
    """Our QuantizeLinear, DequantizeLinear, Relu and Clip mean the same in all that follow."""
    needed = max(_needed_by_grids(node), default=1)
    has_axis = any(value.quant and value.quant.axis is not None for value in node.values)
    if needed == _WITH_AXIS_SINCE and not has_axis:
        needed = _WITH_ONE_SCALE_SINCE
    if node.activation and is_integer(node.result.dtype) and not node.result.quant:
        return max(needed, _CLIP_OF_INTEGERS)
    return needed if node.activation in (None, "relu") else max(needed, _CLIP_OF_FLOATS)


def _operators_in(run: Case) -> list[Case]:
    """Each of a graph's nodes as a case, on the values that reach it where those can be had."""
    if not run.graph:
        return [run]
    try:
        return [
            replace(step.alone, outputs=tuple(y and Tensor(y.dtype, None) for y in step.outputs))
            for step in trace(run)
        ]
    except ReferenceRefusal:
        unknown = Tensor("", None)
        return [run.of_node(n, [unknown if name else None for name in n.inputs]) for n in run.graph]


def _obstacle(operators: Sequence[Case], opset: int, is_onnx: bool) -> str | None:
    for case in operators:
        if case.domain:  # it has an opset of its own
            continue
        if definition_of(case.op).decomposition:
            if is_onnx and opset != DECOMPOSITION_OPSET:
                return f"ONNX lacks {case.op}, which is decomposed at opset {DECOMPOSITION_OPSET}"
        elif difference := difference_at(case, opset):
            return difference
        if is_onnx and (case.is_quantised or case.activation):
            needed = _oldest_for_wrapping(Graph.of(case).nodes[0])
            if opset < needed:
                return f"its quantisation or activation needs opset {needed}"
    return None


def opset_among(case: Case, opsets: Sequence[int], is_onnx: bool = True) -> int:
    """The usual one, or else the nearest to its own at which it means the same.

    `case` is as a lowering gets it. Unless `is_onnx`, what it takes to write it as a model, such as
    QuantizeLinear, doesn't count.
    """
    with suppress(NoLowering):
        if (usual := case.opset if case.graph else usual_opset(Graph.of(case).nodes[0])) in opsets:
            return usual
    operators = [alone for run in case.runs() for alone in _operators_in(run)]
    obstacles = []
    for opset in sorted(opsets, key=lambda opset: abs(opset - case.opset)):
        if (obstacle := _obstacle(operators, opset, is_onnx)) is None:
            return opset
        obstacles.append(f"it can't be moved from opset {case.opset} to {opset}: {obstacle}")
    raise OtherDefinition(obstacles[0])
