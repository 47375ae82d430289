"""Turns nodes whose values are only named into a graph of typed, shaped values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core.calls import record
from opconform.adapters.lowerings.core.target import need
from opconform.definitions import definition_of
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import Array, to_numpy
from opconform.model.graph import Graph, Node, Value, without_trailing_gaps
from opconform.reference import Expected, ReferenceRefusal, evaluate

COMPOSITION_OPSET = 29


def graph_of(case: Case) -> Graph:
    inputs = {t.name: Value.of(t.values, const=t.const) for t in case.inputs if t}
    outputs = [tensor.name for tensor in case.outputs if tensor]
    try:
        return typed_graph(case.graph, case.opset, inputs, outputs, keeps_conversions=True)
    except ReferenceRefusal as cause:
        raise NoLowering(f"the shapes within the graph are unknown, since {cause}") from cause


def evaluated(node: Node, instead: Mapping[Value, Array]) -> list[Expected | None]:
    """On its inputs' data, or what stands `instead`."""
    case = Case(
        id="",
        op=node.op,
        domain=node.domain,
        opset=node.opset,
        attrs=definition_of(node.op, node.domain).stated(node.opset, node.attrs),
        inputs=tuple(
            value and Tensor.of(instead.get(value, value.values)) for value in node.inputs
        ),
        outputs=tuple(value and Tensor(value.dtype, None) for value in node.outputs),
    )
    return evaluate(case)


def constant(values: ArrayLike, dtype: str) -> Value:
    with np.errstate(over="ignore"):
        return Value.of(np.array(values, to_numpy(dtype)))


def step(op: str, *inputs: Value | float, **attrs: Any) -> Value:
    """Records one operator of a composition.

    A plain number takes the dtype of the last tensor. What is constant is folded.
    """
    dtype = next(given.dtype for given in reversed(inputs) if isinstance(given, Value))
    operands = [given if isinstance(given, Value) else constant(given, dtype) for given in inputs]
    (expected,) = evaluated(Node(op, operands, [Value("")], attrs, opset=COMPOSITION_OPSET), {})
    assert expected
    known = Value.of(expected.want)
    if all(operand.const for operand in operands):
        return known
    (result,) = record(op, operands, attrs, [known])
    result.data = known.data
    return result


def typed_graph(
    steps: Sequence[GraphNode],
    opset: int,
    given: Mapping[str, Value],
    wanted: Sequence[str],
    *,
    keeps_conversions: bool,
) -> Graph:
    """The reference gives each value its type, shape and data. What is constant is folded."""
    values, nodes = dict(given), []
    for written in steps:
        definition = definition_of(written.op, written.domain)
        inputs = without_trailing_gaps([values[name] if name else None for name in written.inputs])
        blanks = [Value("") if name else None for name in written.outputs]
        node = Node(
            written.op,
            inputs,
            blanks,
            written.attrs,
            opset=written.opset or opset,
            domain=written.domain,
        )
        read = (
            value for at, value in enumerate(inputs) if value and at not in definition.shape_only
        )
        is_fixed = all(value.const for value in read)
        outputs = [
            output and Value.of(output.want, const=is_fixed) for output in evaluated(node, {})
        ]
        is_idle = definition.only_converts and outputs[0] and outputs[0].dtype == node.first.dtype
        if is_idle and not keeps_conversions:
            outputs = [node.first]
        elif not is_fixed:
            nodes.append(replace(node, outputs=outputs))
        values |= {
            name: value for name, value in zip(written.outputs, outputs, strict=True) if value
        }
    results = [values[name] for name in wanted]
    need(not any(value.const for value in results), "an output would be a constant")
    return Graph(_needed(nodes, results), results)


def _needed(nodes: Sequence[Node], results: Sequence[Value]) -> list[Node]:
    """Steering inputs count as read, though most targets take their data and drop the step."""
    used: set[Value | None] = set(results)
    kept = []
    for node in reversed(nodes):
        if any(value in used for value in node.outputs if value):
            kept.append(node)
            used.update(node.inputs)
    return kept[::-1]
