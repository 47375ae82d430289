"""The suite `graphs`, which is made on demand: patterns, random graphs, and operators run again."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from opconform.graphs.drawing import drawable_ops, random_graph
from opconform.graphs.drawing.from_recipes import drafts_to_run_again, run_again
from opconform.graphs.pattern import patterns
from opconform.graphs.variants import variants_of
from opconform.model.case import GRAPH, Case
from opconform.suites.case_ref import CaseRef

RANDOM_GRAPHS = 500


def graph_cases(seed: int = 0, ids: Collection[str] | None = None) -> Iterator[CaseRef]:
    """At least those with these `ids`. Their operators are unknown until they are built."""

    def is_wanted(start: str) -> bool:
        return ids is None or any(case_id.startswith(start) for case_id in ids)

    for pattern in patterns():
        if is_wanted(f"graphs/{pattern.name}/"):
            for case_id, variant in {found.id: found for found in variants_of(pattern)}.items():
                yield _ref(case_id, partial(variant.case, seed))
    for number in range(RANDOM_GRAPHS):
        case_id = f"graphs/random/{number}"
        yield _ref(case_id, partial(random_graph, case_id, case_id, seed=seed))
    for op in drawable_ops():
        case_id = f"graphs/again/{op}"
        if is_wanted(case_id) and next(drafts_to_run_again(op), None):
            yield _ref(case_id, partial(_again, case_id, op, seed))


def _ref(case_id: str, load: Callable[[], Case]) -> CaseRef:
    return CaseRef(case_id, GRAPH, (), ("graph",), load)


def _again(case_id: str, op: str, seed: int) -> Case:
    return run_again(case_id, f"{seed}/{case_id}", op, next(drafts_to_run_again(op)))
