"""Runs a graph on the reference node by node, and keeps every value."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from opconform.definitions import Definition, definition_of
from opconform.definitions.checks import case_faults
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import Array
from opconform.reference.errors import (
    Invalid,
    NoReference,
    ReferenceRefusal,
    TooLarge,
    Undefined,
    require_room,
)
from opconform.reference.evaluation import bounded_outputs, operator_for, outputs_of
from opconform.reference.expected import Expected
from opconform.reference.formats import narrowed
from opconform.reference.typical import error_model

# Bounding a graph costs 17 evaluations, and keeps 16 copies of each value that a node gives.
MOST_NODES = 5_000
MOST_GIVEN_ELEMENTS = 1 << 23
MOST_COMPUTED_ELEMENTS = 1 << 21


@dataclass(frozen=True)
class TracedNode:
    node: GraphNode
    alone: Case  # on the values that reach it; its outputs have no dtypes
    outputs: Sequence[Expected | None]

    @property
    def definition(self) -> Definition:
        return definition_of(self.node.op, self.node.domain)

    def on(self, inputs: Sequence[Array | None]) -> list[Expected | None]:
        """Its outputs on other values of the same shapes."""
        return outputs_of(operator_for(self.alone), self.alone, inputs)


@contextmanager
def computing() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"), error_model(is_typical=False):
            yield
    except MemoryError as error:
        raise TooLarge("the reference ran out of memory") from error


def traced_node(
    case: Case, node: GraphNode, values: Mapping[str, Array], narrowing: Mapping[str, str]
) -> TracedNode:
    """`values` holds the node's inputs. Call it within `computing`."""
    inputs = [_read_only(values[name]) if name else None for name in node.inputs]
    alone = case.of_node(node, [None if given is None else Tensor.of(given) for given in inputs])
    try:
        operator = operator_for(alone)
        if faults := case_faults(replace(alone, outputs=())):
            raise Invalid(faults[0])
        with narrowed(narrowing):
            return TracedNode(node, alone, bounded_outputs(operator, alone, inputs, narrowing))
    except ReferenceRefusal as refusal:
        kind = type(refusal)
        if definition_of(node.op, node.domain).is_random(alone):
            kind = Undefined
        raise kind(f"at the {node.op} {node.label!r}, {refusal}") from refusal


def _read_only(values: Array) -> Array:
    require_room(values.shape)
    view = values.view()
    view.flags.writeable = False
    return view


def trace(case: Case, narrowing: Mapping[str, str] | None = None) -> list[TracedNode]:
    """Of the first run. Raises a `ReferenceRefusal`."""
    values = {tensor.name: tensor.values for tensor in case.inputs if tensor}
    _require_at_most(MOST_NODES, len(case.graph), "nodes")
    given = sum(array.size for array in values.values())
    _require_at_most(MOST_GIVEN_ELEMENTS, given, "elements in its inputs")
    traced, computed = [], 0
    with computing():
        for node in case.graph:
            try:
                traced.append(traced_node(case, node, values, narrowing or {}))
            except TooLarge as size:
                raise NoReference(f"the graph is too large for the reference: {size}") from size
            made = values_of(traced[-1:])
            computed += sum(array.size for array in made.values())
            _require_at_most(MOST_COMPUTED_ELEMENTS, computed, "computed elements")
            values |= made
    return traced


def _require_at_most(limit: int, count: int, things: str) -> None:
    """Beyond it, a graph is judged by its goldens, as an operator that the reference lacks is."""
    if count > limit:
        raise NoReference(f"the graph is too large for the reference, with over {limit:,} {things}")


def values_of(traced: Sequence[TracedNode]) -> dict[str, Array]:
    """What these nodes give, by name."""
    return {
        name: output.want
        for step in traced
        for name, output in zip(step.node.outputs, step.outputs, strict=True)
        if output
    }
