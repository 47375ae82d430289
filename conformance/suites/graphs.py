"""The suite `graphs`: made on demand from the patterns."""

from collections.abc import Collection, Iterator
from functools import partial

from opconform.graphs.pattern import patterns
from opconform.graphs.variants import variants_of
from opconform.model.case import GRAPH
from opconform.suites.case_ref import CaseRef


def graph_cases(seed: int = 0, ids: Collection[str] | None = None) -> Iterator[CaseRef]:
    """At least those with these `ids`. Their operators are unknown until they are built."""
    for pattern in patterns():
        if ids is None or any(each.startswith(f"graphs/{pattern.name}/") for each in ids):
            for case_id, variant in {each.id: each for each in variants_of(pattern)}.items():
                yield CaseRef(case_id, GRAPH, (), ("graph",), partial(variant.case, seed))
