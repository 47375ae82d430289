"""What the suite `quick` takes from `generated` and `graphs`. docs/quick.md states the rule.

An operator's picks depend on its own drafts alone: on no other operator, and on no seed.
"""

import heapq
import math
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from opconform.graphs.pattern import patterns
from opconform.graphs.variants import changes_of, variants_of
from opconform.reference.recipes.draft import Draft
from opconform.reference.registry import Operator, operators, operators_from
from opconform.suites.case_ref import CaseRef
from opconform.suites.generated import drafts_by_id, generated_cases
from opconform.suites.graphs import variant_ref
from opconform.suites.traits import WORTH, Trait, traits_of

# What a pick must add, times its operator's weight. It keeps the suite under 2,000 cases.
_LEAST_GAIN = 76
_WEIGHT_IF_COMMON = 3
# A case may have a trait and still not show its fault, so a trait keeps a part of its worth.
# A power of two keeps the sums exact, whatever their order.
_WORTH_KEPT = 1 / 4
# A case in any other dtype would mostly come back unsupported.
_USUAL_DTYPES = frozenset({"float32", "float16", "int8", "uint8", "int32", "int64", "bool"})


def quick_generated_cases(seed: int = 0, ops: Collection[str] | None = None) -> Iterator[CaseRef]:
    for name in operators_from("bundled"):
        if ops is None or name in ops:
            picks = _picks(operators()[name], list(drafts_by_id(name).values()))
            yield from (ref for at, ref in enumerate(generated_cases(seed, [name])) if at in picks)


def quick_graph_cases(seed: int = 0) -> Iterator[CaseRef]:
    """Every other pattern of each family, in the first of the forms that optimisers rewrite."""
    for _, family in groupby(patterns(), lambda pattern: pattern.name.partition("/")[0]):
        first, *others = (next(variants_of(pattern)) for pattern in list(family)[::2])
        if first.pattern.runs == 1:
            first = next(change for change in changes_of(first) if change.runs)
        yield from (variant_ref(variant, seed) for variant in (first, *others))


def _picks(operator: Operator, offered: Sequence[Draft]) -> set[int]:
    """By position. Keeps taking the case whose traits are still worth the most."""
    # The more paths its kernels have, the more cases its recipe has drafted.
    weight = math.isqrt(len(offered)) * (_WEIGHT_IF_COMMON if operator.definition.is_common else 1)
    traits = _candidates(operator, offered)
    worth: dict[Trait, float] = {
        trait: WORTH.get(trait[0], 1) for trait in set().union(*traits.values())
    }

    def rank(at: int) -> tuple[float, bool, int]:
        return -sum(map(worth.__getitem__, traits[at])), offered[at].dtype != "float32", at

    picks: set[int] = set()
    waiting = sorted(map(rank, traits))
    while waiting:
        stored = heapq.heappop(waiting)
        current = loss, _, at = rank(stored[-1])
        if current != stored:
            heapq.heappush(waiting, current)
        elif picks and -loss * weight < _LEAST_GAIN:
            break
        else:
            picks.add(at)
            for trait in traits[at]:
                worth[trait] *= _WORTH_KEPT
    return picks


def _candidates(operator: Operator, offered: Sequence[Draft]) -> dict[int, set[Trait]]:
    """The traits of its cases in the usual dtypes, or of all if it has none such."""
    usual = {at: draft for at, draft in enumerate(offered) if _has_usual_dtypes(draft)}
    defaults, steering = operator.defaults, operator.definition.steering
    return {
        at: traits_of(draft, defaults, steering)
        for at, draft in (usual or dict(enumerate(offered))).items()
    }


def _has_usual_dtypes(draft: Draft) -> bool:
    fed = (fill.dtype for fill in draft.inputs if fill)
    return _USUAL_DTYPES.issuperset((*fed, *filter(None, draft.gives or [draft.dtype])))
