"""Small changes to a graph case that takes its goldens from the reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opconform.model.case import Case, GraphNode, Rerun, Tensor
from opconform.model.dtypes import ONNX_NUMBERS, is_float
from opconform.reference import Invalid


def pruned(case: Case) -> Case:
    """Without the nodes and inputs that no output needs."""
    needed = {tensor.name for tensor in case.outputs if tensor}
    nodes = []
    for node in reversed(case.graph):
        if not needed.isdisjoint(filter(None, node.outputs)):
            nodes.append(node)
            needed.update(node.inputs)
    inputs = tuple(tensor for tensor in case.inputs if tensor and tensor.name in needed)
    then = tuple(
        Rerun(tuple(t for t in run.inputs if t and t.name in needed and not t.const))
        for run in case.runs()[1:]
    )
    return replace(case, graph=tuple(nodes[::-1]), inputs=inputs, then=then)


def intermediates(case: Case) -> list[str]:
    """The values that one node gives to another, and that are no outputs."""
    read = {name for node in case.graph for name in node.inputs if name}
    read -= {tensor.name for tensor in case.outputs if tensor}
    return [name for node in case.graph for name in node.outputs if name in read]


def with_output(case: Case, name: str, dtype: str) -> Case:
    return replace(case, outputs=(*case.outputs, Tensor(dtype, None, name=name)))


def with_second_reader(case: Case, name: str, dtype: str) -> Case:
    """A further node reads that value, and gives an output of its own."""
    result = f"{name}_again"
    if is_float(dtype) and "float8" not in dtype:
        node = GraphNode("Neg", [name], [result])
    else:
        node, dtype = (
            GraphNode("Cast", [name], [result], {"to": ONNX_NUMBERS["float32"]}),
            "float32",
        )
    return with_output(replace(case, graph=(*case.graph, node)), result, dtype)


def with_operands_swapped(case: Case, label: str) -> Case:
    graph = (
        replace(node, inputs=node.inputs[::-1]) if node.label == label else node
        for node in case.graph
    )
    return replace(case, graph=tuple(graph))


def as_runs_of_one_program(runs: Sequence[Case]) -> Case:
    """Raises Invalid unless they differ only in what is fed."""
    first, *later = runs
    then = tuple(Rerun(tuple(t for t in run.inputs if t and not t.const)) for run in later)
    for run in later:
        if _program_digest(run) != _program_digest(first):
            raise Invalid("its nodes or constants differ between its runs")
    return replace(first, then=then)


def _program_digest(case: Case) -> str:
    nothing = np.zeros(0)
    inputs = (t and (t if t.const else replace(t, data=nothing)) for t in case.inputs)
    return replace(case, inputs=tuple(inputs)).digest()
