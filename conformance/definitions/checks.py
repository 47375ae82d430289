"""Finds what is wrong with a case, short of running it."""

from collections.abc import Iterator

from opconform.definitions import definition_of
from opconform.definitions.graph_checks import graph_faults, rerun_faults
from opconform.definitions.operator_checks import PlacedFault, operator_faults
from opconform.definitions.schemas import latest_opsets
from opconform.model.case import GRAPH, Case

DEFAULT_OPSET = 18
# The opsets of the release that introduced opset 18.
_DEFAULT_OPSETS = {"": DEFAULT_OPSET, "ai.onnx.ml": 3}


def default_opset(op: str, domain: str = "") -> int:
    """18, or the first later opset where the operator exists and isn't deprecated."""
    start = _DEFAULT_OPSETS.get(domain, 1)
    for opset in _opsets_from(op, start, domain):
        schema = definition_of(op, domain).schema_at(opset)
        if schema and not schema.deprecated:
            return opset
    return start


def has_default_opset(op: str, domain: str) -> bool:
    return domain in latest_opsets() or bool(definition_of(op, domain).history)


def case_faults(case: Case) -> list[str]:
    """Every way in which `case` breaks its operators' signatures or the format's rules."""
    return [cause for _, cause in placed_faults(case, case.opset)]


def first_valid_opset(case: Case) -> int | None:
    """The lowest opset, from the case's own up, at which it has no faults."""
    opsets = {later for op in case.ops for later in _opsets_from(op, case.opset, case.domain)}
    for opset in sorted(opsets):
        if next(placed_faults(case, opset), None) is None:
            return opset
    return None


def placed_faults(case: Case, opset: int) -> Iterator[PlacedFault]:
    """The faults that `case` would have at `opset`, each with its place in the case."""
    is_graph = case.graph or case.op == GRAPH
    yield from (graph_faults if is_graph else operator_faults)(case, opset)
    yield from rerun_faults(case)


def _opsets_from(op: str, start: int, domain: str) -> list[int]:
    later = (schema.since for schema in definition_of(op, domain).history if schema.since > start)
    return [start, *later]
