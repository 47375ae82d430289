"""Repeats on the reference the rewrites by which OpenVINO gives up accuracy on purpose.

A failure is put down to one only if the outputs are right for the rewritten graph, so any other
fault in such a graph still shows.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from opconform.adapters.limits import Failure
from opconform.adapters.limits.wiring import Wiring, is_right_for
from opconform.definitions.schemas import DTYPE_ATTRIBUTES
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import ONNX_NUMBERS, Array
from opconform.reference import ReferenceRefusal

_MOST_TRIED = 16
# These stay in 8 bits: see isPrecisionPreserved in markup_precisions.cpp.
_MOVES = (
    *("Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "Pad", "Reshape", "Slice", "Split"),
    *("Squeeze", "Transpose", "Unsqueeze"),
)
_KEEPS_CHANNELS = ("AveragePool", "Dropout", "Identity", "MaxPool", "Relu", "Resize")
_KEEPS_GRID = (*_MOVES, *_KEEPS_CHANNELS, "ReduceMax", "ReduceMin")


def _is_computed_with(wiring: Wiring, node: GraphNode) -> bool:
    return any(
        reader.op not in _KEEPS_GRID or _is_computed_with(wiring, reader)
        for reader in wiring.readers(node)
    )


def _steps_of(wiring: Wiring, pool: GraphNode) -> Array | None:
    """The scale of the integers that it averages, if it may give integers too."""
    if pool.op != "AveragePool" or not _is_computed_with(wiring, pool):
        return None
    source = wiring.maker(pool.inputs[0], lambda node: node.op in _KEEPS_GRID)
    if not source or source.op != "DequantizeLinear":
        return None
    scale, pooled = wiring.values[source.inputs[1]], wiring.values[pool.outputs[0]]
    if scale.size == 1:
        return scale.reshape(()).astype(pooled.dtype)
    is_unmoved = source is wiring.maker(pool.inputs[0], lambda node: node.op in _KEEPS_CHANNELS)
    is_per_channel = source.attrs.get("axis", 1) % pooled.ndim == 1
    if not is_unmoved or not is_per_channel or scale.shape != pooled.shape[1:2]:
        return None
    return scale.reshape(-1, *[1] * (pooled.ndim - 2)).astype(pooled.dtype)


def _with_outputs_rounded(case: Case, steps: Mapping[str, Array]) -> Case:
    """Those of the nodes with these labels. Nodes do that, so a tie may go either way."""
    graph, inputs = [], list(case.inputs)
    for node in case.graph:
        if node.label not in steps:
            graph.append(node)
            continue
        step, mean, exact, whole = (
            f"{node.label}/{word}" for word in ("step", "mean", "exact", "whole")
        )
        inputs.append(Tensor.of(steps[node.label], const=True, name=step))
        graph += [
            replace(node, outputs=[mean], name=""),
            GraphNode("Div", [mean, step], [exact]),
            GraphNode("Round", [exact], [whole]),
            GraphNode("Mul", [whole, step], node.outputs),
        ]
    return replace(case, graph=tuple(graph), inputs=tuple(inputs))


def rounded_averages(case: Case) -> Iterator[Case]:
    """With each choice of pools, since what reads one decides whether it rounds."""
    if not {"AveragePool", "DequantizeLinear"} <= set(case.ops):
        return
    wiring = Wiring(case)
    pools = [(node.label, x) for node in case.graph if (x := _steps_of(wiring, node)) is not None]
    for count in range(len(pools), 0, -1):
        for chosen in combinations(pools, count):
            yield _with_outputs_rounded(case, dict(chosen))


def _narrowed(tensor: Tensor | None) -> Tensor | None:
    if not tensor or tensor.dtype != "float64":
        return tensor
    data = None if tensor.data is None else tensor.data.astype(np.float32)
    return replace(tensor, dtype="float32", data=data)


def _narrowed_attribute(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.astype(np.float32) if value.dtype == np.float64 else value
    is_wide = name in DTYPE_ATTRIBUTES and value == ONNX_NUMBERS["float64"]
    return ONNX_NUMBERS["float32"] if is_wide else value


def in_float32(case: Case) -> Iterator[Case]:
    """For a graph with float64 only within it. The runner refuses one that gives float64."""
    if any(tensor and tensor.dtype == "float64" for tensor in case.outputs):
        return
    if all(values.dtype != np.float64 for values in Wiring(case).values.values()):
        return
    graph = tuple(
        replace(node, attrs={key: _narrowed_attribute(key, x) for key, x in node.attrs.items()})
        for node in case.graph
    )
    yield replace(case, graph=graph, inputs=tuple(map(_narrowed, case.inputs)))


def is_explained_by(rewrite: Callable[[Case], Iterator[Case]], failure: Failure) -> bool:
    if failure.kind != "value" or not failure.got:
        return False
    with suppress(ReferenceRefusal), np.errstate(all="ignore"):
        tried = islice(rewrite(failure.case), _MOST_TRIED)
        return any(is_right_for(case, failure) for case in tried)
    return False
