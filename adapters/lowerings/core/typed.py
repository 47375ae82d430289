"""Turns nodes whose values are only named into a graph of typed, shaped values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core.target import need
from opconform.definitions import definition_of
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import Array
from opconform.model.graph import Graph, Node, Value, without_trailing_gaps
from opconform.reference import Expected, ReferenceRefusal, evaluate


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
    for step in steps:
        definition = definition_of(step.op, step.domain)
        inputs = without_trailing_gaps([values[name] if name else None for name in step.inputs])
        blanks = [Value("") if name else None for name in step.outputs]
        node = Node(
            step.op, inputs, blanks, step.attrs, opset=step.opset or opset, domain=step.domain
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
        values |= {name: value for name, value in zip(step.outputs, outputs, strict=True) if value}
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
