"""Writes an operator for which a target has no rule in terms of other operators.

A body may be far less accurate than the operator, as log(1 + exp(x)) is than Softplus. So it is
tried on the reference first, with each step as wrong as its own bound allows, and is used only if
the operator's bound holds all the same. That is a trial on this case's values, and no proof.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core.target import need
from opconform.adapters.lowerings.core.typed import evaluated, typed_graph
from opconform.definitions.bodies import decomposition_of, function_body_of
from opconform.definitions.body import Body, NoBody
from opconform.judging.compare import compare
from opconform.model.dtypes import Array, Shape, is_float, round_to
from opconform.model.graph import Graph, Node, Value
from opconform.reference import Expected, ReferenceRefusal

_RANDOM_REPLAYS = 4


def expansion_of(node: Node) -> Graph | None:
    """Its outputs are those that the node wants. None if there is no body; raises NoLowering."""
    try:
        body = decomposition_of(node) or function_body_of(node)
        if body is None:
            return None
        wanted = [output for output in evaluated(node, {}) if output]
        graph = _typed(body, node)
        _check_bound(graph, wanted)
    except (NoBody, ReferenceRefusal) as cause:
        raise NoLowering(str(cause)) from cause
    return graph


def _typed(body: Body, outer: Node) -> Graph:
    values = {name: Value.of(data) for name, data in body.constants.items()}
    values |= {name: value for name, value in zip(body.inputs, outer.inputs, strict=False) if value}
    wanted = [name for at, name in enumerate(body.outputs) if outer.wants(at)]
    return typed_graph(body.steps, body.opset, values, wanted, keeps_conversions=False)


def _check_bound(graph: Graph, wanted: Sequence[Expected]) -> None:
    for value, expected in zip(graph.outputs, wanted, strict=True):
        is_alike = (value.dtype, value.shape) == (expected.dtype, expected.want.shape)
        is_right = is_alike and not compare(value.values, expected).wrong.any()
        need(is_right, "its body gives another answer than its definition here")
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
