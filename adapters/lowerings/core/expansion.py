"""Writes an operator in terms of others, where a target has no rule for it or its rule declines.

A body may be far less accurate than the operator, as log(1 + exp(x)) is than Softplus. So it is
tried on the reference first, with each step as wrong as its own bound allows, and is used only if
the operator's bound holds all the same. That is a trial on this case's values, and no proof.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core.calls import calls_for
from opconform.adapters.lowerings.core.target import COMPOSITIONS, need
from opconform.adapters.lowerings.core.typed import COMPOSITION_OPSET, evaluated, typed_graph
from opconform.definitions import definition_of
from opconform.definitions.bodies import decomposition_of, function_body_of
from opconform.definitions.body import Body, NoBody
from opconform.judging.compare import compare
from opconform.model.dtypes import Array, Shape, is_float, round_to
from opconform.model.graph import Graph, Node, Value
from opconform.reference import Expected, ReferenceRefusal

_RANDOM_REPLAYS = 4


def expansions_of(node: Node) -> list[Callable[[], Graph | None]]:
    """The ways to try, in order. Each gives None if there is no such body, or raises NoLowering.

    A graph's outputs are those that the node wants.
    """
    return [partial(_checked, write, node) for write in (_composition, _published_body)]


def _checked(write: Callable[[Node], tuple[Graph, bool] | None], node: Node) -> Graph | None:
    try:
        if (written := write(node)) is None:
            return None
        graph, needs_trial = written
        wanted = [output for output in evaluated(node, {}) if output]
        _check_answer(graph, wanted)
        if needs_trial:
            _check_bound(graph, wanted)
    except (NoBody, ReferenceRefusal) as cause:
        raise NoLowering(str(cause)) from cause
    return graph


def _published_body(node: Node) -> tuple[Graph, bool] | None:
    body = decomposition_of(node) or function_body_of(node)
    return (_typed(body, node), True) if body else None


def _composition(node: Node) -> tuple[Graph, bool] | None:
    rule = COMPOSITIONS.table.get((node.domain, node.op))
    if rule is None:
        return None
    definition, title = definition_of(node.op, node.domain), f"the composition of {node.op}"
    modern, *others = definition.modernise(node)
    need(not others and node.opset >= definition.oldest_rewritten, f"{title} lacks this opset")
    results = list(filter(None, rule.apply(modern, title)))
    need(not any(result.const for result in results), "an output would be a constant")
    nodes = [
        Node(call.op, call.args, call.results, call.kwargs, opset=COMPOSITION_OPSET)
        for call in calls_for(results, node.inputs)
    ]
    return Graph(nodes, results), not rule.follows_reference


def _typed(body: Body, outer: Node) -> Graph:
    values = {name: Value.of(data) for name, data in body.constants.items()}
    values |= {name: value for name, value in zip(body.inputs, outer.inputs, strict=False) if value}
    wanted = [name for at, name in enumerate(body.outputs) if outer.wants(at)]
    graph = typed_graph(body.steps, body.opset, values, wanted, keeps_conversions=False)
    for node in graph.nodes:
        need(not _mixes_dtypes(node), f"its body's {node.op} has inputs of two dtypes")
    return graph


def _mixes_dtypes(node: Node) -> bool:
    """Where its signature wants one. A runtime would be right to refuse that."""
    schema = definition_of(node.op, node.domain).schema_at(node.opset)
    bound: dict[str, str] = {}
    return any(
        bound.setdefault(formal.variable, value.dtype) != value.dtype
        for formal, value in zip(schema.inputs if schema else (), node.inputs, strict=False)
        if value and formal.variable
    )


def _check_answer(graph: Graph, wanted: Sequence[Expected]) -> None:
    for value, expected in zip(graph.outputs, wanted, strict=True):
        is_alike = (value.dtype, value.shape) == (expected.dtype, expected.want.shape)
        is_right = is_alike and not compare(value.values, expected).wrong.any()
        need(is_right, "its body gives another answer than its definition here")


def _check_bound(graph: Graph, wanted: Sequence[Expected]) -> None:
    draws = np.random.default_rng(0)
    directions: list[Callable[[Shape], Array]] = [np.ones, lambda shape: -np.ones(shape)]
    directions += [lambda shape: draws.choice([-1.0, 1.0], shape)] * _RANDOM_REPLAYS
    for direction in directions:
        moved = _replayed(graph, direction)
        for value, expected in zip(graph.outputs, wanted, strict=True):
            got = moved.get(value, value.values)
            by_element = replace(expected, typical=None)
            holds = got.shape == value.shape and not compare(got, by_element).wrong.any()
            need(holds, "its body's steps may together be further off than its bound allows")


def _replayed(graph: Graph, direction: Callable[[Shape], Array]) -> dict[Value, Array]:
    moved: dict[Value, Array] = {}
    for node in graph.nodes:
        for value, expected in zip(node.outputs, evaluated(node, moved), strict=True):
            if value and expected:
                need(expected.judged.all(), f"its body's {node.op} is undefined here")
                moved[value] = _at_the_bound(expected, direction(expected.want.shape))
    return moved


def _at_the_bound(expected: Expected, signs: Array) -> Array:
    want, allowed = expected.want, expected.allowed
    if not allowed.any():
        return want
    need(is_float(expected.dtype), "an integer in its body may be off by one")
    with np.errstate(all="ignore"):
        exact = want.astype(np.float64)
        moved = round_to(exact + signs * allowed, expected.dtype)
        has_overshot = np.abs(moved.astype(np.float64) - exact) > allowed
        moved = np.where(has_overshot, np.nextafter(moved, want), moved)
    return np.asarray(np.where(allowed > 0, moved, want), want.dtype)
