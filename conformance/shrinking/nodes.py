"""Moves on a graph's nodes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from opconform.definitions import definition_of
from opconform.graphs.editing import pruned
from opconform.model.case import Case, GraphNode, Tensor
from opconform.reference.tracing import trace, values_of
from opconform.running.blame import nodes_alone
from opconform.shrinking.runs import joined
from opconform.shrinking.search import spans

STAND_IN = "Neg"

_Values: TypeAlias = dict[str, Tensor]  # all of one run, by name, as each would be given


def _values_by_run(case: Case) -> list[_Values]:
    runs = case.runs()
    traced = [values_of(trace(run)) for run in runs]
    fed = {tensor.name for tensor in case.inputs if tensor and not tensor.const}
    for node in case.graph:
        shape_only = definition_of(node.op, node.domain).shape_only
        read = [name for at, name in enumerate(node.inputs) if at not in shape_only]
        for name in filter(None, node.outputs):
            varies = any(not np.array_equal(traced[0][name], run[name]) for run in traced[1:])
            if varies or not fed.isdisjoint(read):
                fed.add(name)
    return [
        {tensor.name: tensor for tensor in run.inputs if tensor}
        | {name: Tensor.of(made[name], const=name not in fed, name=name) for name in made}
        for run, made in zip(runs, traced, strict=True)
    ]


def _output_names(case: Case) -> list[str]:
    return [tensor.name for tensor in case.outputs if tensor]


def _rebuilt(
    case: Case, values: Sequence[_Values], graph: Sequence[GraphNode], outputs: Sequence[str]
) -> Case:
    """What these nodes read and none of them gives is an input, with the value that it had."""
    made = {name for node in graph for name in node.outputs if name}
    read = {name for node in graph for name in node.inputs} - made
    results = tuple(
        Tensor(values[0][name].dtype, None, name=name)
        for name in dict.fromkeys(outputs)
        if name in made
    )
    whole = replace(case, graph=tuple(graph), outputs=results, then=())
    inputs = (tuple(tensor for name, tensor in run.items() if name in read) for run in values)
    return pruned(joined([replace(whole, inputs=given) for given in inputs]))


def _without(case: Case, values: Sequence[_Values], gone: Collection[int]) -> Iterator[Case]:
    kept = [node for at, node in enumerate(case.graph) if at not in gone]
    still_read = {name for node in kept for name in node.inputs}
    orphans = [name for at in gone for name in case.graph[at].inputs]
    outputs = _output_names(case)
    yield _rebuilt(case, values, kept, outputs + [n for n in orphans if n not in still_read])
    # What mattered may be that a value has a second use, which being an output is too.
    yield _rebuilt(case, values, kept, outputs + orphans)


def fewer(case: Case) -> Iterator[Case]:
    if len(case.graph) > 1:
        values = _values_by_run(case)
        for span in spans(len(case.graph)):
            yield from _without(case, values, span)


def fewer_outputs(case: Case) -> Iterator[Case]:
    for span in spans(len(case.outputs) if case.graph else 0):
        kept = tuple(tensor for at, tensor in enumerate(case.outputs) if at not in span)
        yield pruned(replace(case, outputs=kept))


def _passing_through(case: Case, values: _Values) -> Iterator[tuple[int, str, str]]:
    """A node's position, one of its inputs, and an output of the same dtype."""
    for at, node in reversed(list(enumerate(case.graph))):
        result = next(filter(None, node.outputs))
        for source in dict.fromkeys(filter(None, node.inputs)):
            if values[source].dtype == values[result].dtype:
                yield at, source, result


def bypassed(case: Case) -> Iterator[Case]:
    """A node's readers read one of its inputs instead."""
    if len(case.graph) < 2:
        return
    values = _values_by_run(case)
    for at, source, result in _passing_through(case, values[0]):
        graph = [
            replace(node, inputs=[source if name == result else name for name in node.inputs])
            for node in (*case.graph[:at], *case.graph[at + 1 :])
        ]
        outputs = [source if name == result else name for name in _output_names(case)]
        yield _rebuilt(case, values, graph, outputs)


def with_stand_ins(case: Case) -> Iterator[Case]:
    """Where any operator would do, it becomes the same one, so that such graphs look alike."""
    if not case.graph:
        return
    values = _values_by_run(case)
    for at, node in enumerate(case.graph):
        result = next(filter(None, node.outputs))
        for source in filter(None, node.inputs if node.op != STAND_IN else ()):
            graph = [
                *case.graph[:at],
                GraphNode(STAND_IN, [source], [result]),
                *case.graph[at + 1 :],
            ]
            retyped = [{**values[0], result: replace(values[0][source], name=result)}, *values[1:]]
            yield _rebuilt(case, retyped, graph, _output_names(case))


def _barer_forms(node: GraphNode) -> Iterator[GraphNode]:
    kept = definition_of(node.op, node.domain).always_stated
    for dropped in (name for name in node.attrs if name not in kept):
        yield replace(node, attrs={key: node.attrs[key] for key in node.attrs if key != dropped})
    for at in range(1, len(node.inputs)):
        inputs = [*node.inputs[:at], "", *node.inputs[at + 1 :]]
        while inputs and not inputs[-1]:
            inputs.pop()
        if node.inputs[at]:
            yield replace(node, inputs=inputs)


def barer(case: Case) -> Iterator[Case]:
    for at, node in enumerate(case.graph):
        for form in _barer_forms(node):
            yield pruned(replace(case, graph=(*case.graph[:at], form, *case.graph[at + 1 :])))


def as_one_operator(case: Case) -> Iterator[Case]:
    if len(case.graph) == 1 and case.then:
        runs = [alone for run in case.runs() for _, _, alone in nodes_alone(run)]
        yield replace(joined(runs), id=case.id)
