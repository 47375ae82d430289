"""The form "kernels": one call of a user's function for each node.

docs/backends/kernels.md says what a function gets. Nothing is folded or computed on its behalf.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from opconform.adapters.adapter import NoLowering, Program, takes_graphs
from opconform.adapters.lowerings.todays_form import (
    depends_on_values,
    in_todays_form,
    todays_opset,
)
from opconform.definitions import definition_of, operator_names
from opconform.definitions.names import split_name
from opconform.definitions.schemas import latest_opsets
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import Array
from opconform.reference import ReferenceRefusal
from opconform.reference.registry import operators
from opconform.reference.tracing import computing, traced_node, values_of


def function_names(op: str, domain: str) -> list[str]:
    """What an operator's function may be called. The first of these that the file has is used."""
    if not domain:
        return [op]
    with_domain = re.sub(r"\W", "_", f"{domain}.{op}")
    return [with_domain] if op in operator_names("") else [with_domain, op]


def known_function_names() -> list[str]:
    named = [*map(split_name, operators())]
    named += [(op, domain) for domain in latest_opsets() for op in operator_names(domain)]
    return sorted({name for op, domain in named for name in function_names(op, domain)})


@takes_graphs
def lower(case: Case) -> Program:
    if case.is_quantised:
        raise NoLowering("a function gets plain arrays, so it wouldn't see the scales in `quant`")
    if case.activation:
        raise NoLowering("a function computes one operator, and this case fuses an activation")
    graph = case if case.graph else _as_graph(case)
    writer = _CallWriter(graph)
    calls = list(map(writer.call, graph.graph))
    return Program(
        form="kernels",
        meta={"calls": calls},
        inputs=list(writer.feeds.items()),
        outputs=[(writer.names[y.name], y.dtype) for y in graph.outputs if y],
        route="composed" if len(calls) > 1 else "native",
    )


def _as_graph(case: Case) -> Case:
    inputs = tuple(x and replace(x, name=f"x{at}") for at, x in enumerate(case.inputs))
    outputs = tuple(y and replace(y, name=f"y{at}") for at, y in enumerate(case.outputs))
    reads, gives = ([x.name if x else "" for x in tensors] for tensors in (inputs, outputs))
    node = GraphNode(case.op, reads, gives, case.attrs, domain=case.domain)
    return replace(case, inputs=inputs, outputs=outputs, graph=(node,))


class _CallWriter:
    def __init__(self, graph: Case) -> None:
        self._graph = graph
        self._given = {x.name: x.values for x in graph.inputs if x}
        self.feeds: dict[str, Array] = {}
        # A reproducer uses these as variables, so they are ours and not the case's.
        self.names = {name: self._feed(values) for name, values in self._given.items()}

    def _feed(self, values: Array) -> str:
        name = f"x{len(self.feeds)}"
        self.feeds[name] = values
        return name

    @cached_property
    def _computed(self) -> dict[str, Array]:
        values = dict(self._given)
        try:
            with computing():
                for node in self._graph.graph:
                    values |= values_of([traced_node(self._graph, node, values, {})])
        except ReferenceRefusal as cause:
            raise NoLowering(f"its older opset can't be read as today's, since {cause}") from cause
        return values

    def _alone(self, node: GraphNode) -> Case:
        """The values within a graph are worked out only if they will be looked at."""
        definition, opset = definition_of(node.op, node.domain), node.opset or self._graph.opset
        is_read = todays_opset(definition, opset) != opset and depends_on_values(definition)
        is_given = self._given.keys() >= set(filter(None, node.inputs))
        values = self._computed if is_read and not is_given else self._given
        inputs = [_tensor(name, values) for name in node.inputs]
        return replace(self._graph.of_node(node, inputs), expect_error=self._graph.expect_error)

    def call(self, node: GraphNode) -> dict[str, Any]:
        old = self._alone(node)
        today = in_todays_form(old)
        case, definition = today or old, definition_of(node.op, node.domain)
        inputs = [x and (self.names.get(x.name) or self._feed(x.values)) for x in case.inputs]
        while inputs and inputs[-1] is None:
            inputs.pop()
        for name in filter(None, node.outputs):
            self.names[name] = f"y{len(self.names) - len(self._given)}"
        attrs = definition.defaults_at(case.opset) | dict(case.attrs)
        schema = definition.schema_at(case.opset)
        needs_all = definition.gives_more_than_required(case.opset, attrs)
        return {
            "functions": function_names(node.op, node.domain),
            "opset": case.opset,
            "is_outdated": today is None,
            "inputs": inputs,
            "attrs": {
                name: {"tensor": self._feed(value)} if isinstance(value, np.ndarray) else value
                for name, value in attrs.items()
            },
            "stated": sorted(definition.stated(case.opset, case.attrs)),
            "outputs": [self.names.get(name) for name in node.outputs],
            "least_outputs": len(node.outputs)
            if needs_all
            else definition.required_outputs(case.opset),
            "most_outputs": len(node.outputs)
            if definition.has_variadic_outputs(case.opset)
            else schema and len(schema.outputs),
        }


def _tensor(name: str, values: Mapping[str, Array]) -> Tensor | None:
    if name in values:
        return Tensor.of(values[name], name=name)
    return Tensor("", None, name=name) if name else None
