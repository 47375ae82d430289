"""The suite `graphs`, which is made on demand: patterns, random graphs, and operators run again."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from opconform.graphs.drawing import random_graph
from opconform.graphs.drawing.from_recipes import drafts_to_run_again, run_again
from opconform.graphs.pattern import patterns
from opconform.graphs.variants import Variant, variants_of
from opconform.model.case import GRAPH, Case
from opconform.reference.registry import operators_from
from opconform.suites.case_ref import CaseRef

RANDOM_GRAPHS = 500
_GRAPHS_AROUND = 12


def graph_cases(seed: int = 0, ids: Collection[str] | None = None) -> Iterator[CaseRef]:
    """At least those with these `ids`. Their operators are unknown until they are built."""

    def is_wanted(start: str) -> bool:
        return ids is None or any(case_id.startswith(start) for case_id in ids)

    for pattern in patterns():
        if is_wanted(f"graphs/{pattern.name}/"):
            for variant in {found.id: found for found in variants_of(pattern)}.values():
                yield variant_ref(variant, seed)
    for number in range(RANDOM_GRAPHS):
        case_id = f"graphs/random/{number}"
        yield _ref(case_id, partial(random_graph, case_id, case_id, seed=seed))
    for op in operators_from("bundled", "user"):
        if is_wanted(case_id := f"graphs/again/{op}"):
            yield from run_again_cases(case_id, op, seed)
    for op in operators_from("user"):
        yield from surrounded_cases(f"graphs/around/{op}", op, seed)


def variant_ref(variant: Variant, seed: int) -> CaseRef:
    return _ref(variant.id, partial(variant.case, seed))


def run_again_cases(case_id: str, op: str, seed: int) -> Iterator[CaseRef]:
    """One, if the operator's recipe allows it."""
    if next(drafts_to_run_again(op), None):
        yield _ref(case_id, partial(_again, case_id, op, seed))


def surrounded_cases(start_of_id: str, op: str, seed: int) -> Iterator[CaseRef]:
    """For an operator that no pattern holds: random nodes before and after it."""
    for number in range(_GRAPHS_AROUND if next(drafts_to_run_again(op), None) else 0):
        case_id = f"{start_of_id}/{number}"
        yield _ref(case_id, partial(random_graph, case_id, f"{seed}/{case_id}", [op]))


def _ref(case_id: str, load: Callable[[], Case]) -> CaseRef:
    return CaseRef(case_id, GRAPH, (), ("graph",), load)


def _again(case_id: str, op: str, seed: int) -> Case:
    return run_again(case_id, f"{seed}/{case_id}", op, next(drafts_to_run_again(op)))
