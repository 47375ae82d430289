"""A case's operators in the form in which a profile's statements look at them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from opconform.definitions import definition_of
from opconform.definitions.operator_checks import output_dtype
from opconform.definitions.registry import shown_name
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.graph import Graph, Node, Value
from opconform.profiles.quantised_nodes import as_a_device_sees
from opconform.reference import ReferenceRefusal
from opconform.reference.tracing import trace, values_of
from opconform.spec.built_cases import with_const_settled

# Each costs a run of the reference.
_known: WeakKeyDictionary[Case, Mapping[int, Node]] = WeakKeyDictionary()


def wired(nodes: Iterable[tuple[GraphNode, int]], values: Mapping[str, Value]) -> list[Node]:
    """Each comes with its opset."""
    found = []
    for node, opset in nodes:
        inputs, outputs = (
            [values[name] if name else None for name in side]
            for side in (node.inputs, node.outputs)
        )
        found.append(Node(node.op, inputs, outputs, node.attrs, opset=opset, domain=node.domain))
    return found


def _values_in(run: Case) -> dict[str, Value]:
    """Where the reference can't run the graph, as much as the signatures and goldens tell."""
    values = {
        x.name: Value(x.dtype, x.shape, data=x.data, const=x.const, name=x.name)
        for x in run.tensors
    }
    with suppress(ReferenceRefusal):
        for name, data in values_of(trace(run)).items():
            values[name] = replace(Value.of(data), name=name)
    for node in run.graph:
        inputs = [Tensor(values[name].dtype, None) if name else None for name in node.inputs]
        is_const = all(values[name].const for name in node.inputs if name)
        for at, name in enumerate(node.outputs):
            if name and name not in values:
                values[name] = Value(output_dtype(run.of_node(node, inputs), at), name=name)
            if name:
                values[name].const = is_const
    return values


def nodes_of_graph(run: Case) -> Mapping[int, Node]:
    """By position. A node that only holds a constant is none of a device's work."""
    if run not in _known:
        values = _values_in(run)
        nodes = wired(((node, node.opset or run.opset) for node in run.graph), values)
        seen = as_a_device_sees(nodes, {values[y.name] for y in run.outputs if y})
        _known[run] = {at: node for at, node in seen.items() if node.inputs or len(nodes) == 1}
    return _known[run]


def titled_nodes(run: Case) -> Iterator[tuple[str, Node]]:
    """A case of one operator has the outputs that it lists, which may be none."""
    if not run.graph:
        yield f"this {shown_name(run.op, run.domain)}", Graph.of(run).nodes[0]
        return
    for at, node in nodes_of_graph(run).items():
        yield f"the {shown_name(node.op, node.domain)} {run.graph[at].label!r}", node


def _tensors(values: Sequence[Value | None], *, are_given: bool) -> tuple[Tensor | None, ...]:
    return tuple(
        x and (Tensor.of(x.values, quant=x.quant) if are_given else _blank(x)) for x in values
    )


def _blank(value: Value) -> Tensor:
    return Tensor(value.dtype, None, quant=value.quant)


def quantised_operators_alone(run: Case) -> Iterator[tuple[GraphNode, Case]]:
    """Each of a graph's, as a case of one operator on the values that reach it."""
    for at, node in nodes_of_graph(run).items():
        definition = definition_of(node.op, node.domain)
        is_known = all(value.data is not None for value in node.values)
        if node.is_quantised and is_known and not definition.quantises:
            alone = run.of_node(run.graph[at], _tensors(node.inputs, are_given=True))
            alone = replace(alone, outputs=_tensors(node.outputs, are_given=False))
            yield run.graph[at], with_const_settled(alone, [x and x.const for x in node.inputs])
