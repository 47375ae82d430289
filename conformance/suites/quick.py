"""What the suite `quick` takes from `generated` and `graphs`. docs/quick.md states the rule.

An operator's picks depend on its own drafts alone: on no other operator, and on no seed.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

import numpy as np

from opconform.graphs.pattern import patterns
from opconform.graphs.variants import changes_of, variants_of
from opconform.model.dtypes import Array
from opconform.reference.recipes.draft import Draft
from opconform.reference.registry import Operator, operators, operators_from
from opconform.suites.case_ref import CaseRef
from opconform.suites.generated import drafts_by_id, generated_cases
from opconform.suites.graphs import variant_ref
from opconform.suites.traits import UNPAIRED, WORTH, traits_of

# What a pick must add, times its operator's weight. It keeps the suite under 2,000 cases.
_LEAST_GAIN = 284
_UNIT = 1024  # of worth. Whole numbers add up to the same on every machine.
# A case in any other dtype would mostly come back unsupported.
_USUAL_DTYPES = frozenset({"float32", "float16", "int8", "uint8", "int32", "int64", "bool"})


def quick_generated_cases(seed: int = 0, ops: Collection[str] | None = None) -> Iterator[CaseRef]:
    for name in operators_from("bundled"):
        if ops is None or name in ops:
            picks = _picks(operators()[name], list(drafts_by_id(name).values()))
            yield from (ref for at, ref in enumerate(generated_cases(seed, [name])) if at in picks)


def quick_graph_cases(seed: int = 0) -> Iterator[CaseRef]:
    """Every fourth pattern of each family, in the first of the forms that optimisers rewrite."""
    for _, family in groupby(patterns(), lambda pattern: pattern.name.partition("/")[0]):
        first, *others = (next(variants_of(pattern)) for pattern in list(family)[::4])
        if first.pattern.runs == 1:
            first = next(change for change in changes_of(first) if change.runs)
        yield from (variant_ref(variant, seed) for variant in (first, *others))


def _picks(operator: Operator, offered: Sequence[Draft]) -> set[int]:
    """By position. Keeps taking the case whose traits and pairs of traits are worth the most."""
    # The more paths its kernels have, the more cases its recipe has drafted.
    weight = math.isqrt(len(offered)) * operator.definition.popularity
    usual = [at for at, draft in enumerate(offered) if _has_usual_dtypes(draft)]
    places = sorted(usual or range(len(offered)), key=lambda at: offered[at].dtype != "float32")
    has, worth = _tables(operator, [offered[at] for at in places])
    gains = (has @ worth * has).sum(axis=1)
    picks: set[int] = set()
    while not picks or gains.max() * weight >= _LEAST_GAIN * _UNIT:
        picks.add(places[best := int(gains.argmax())])
        # A case may have a trait and still not show its fault, so half of the worth stays.
        covered = np.flatnonzero(has[best])
        pairs = np.ix_(covered, covered)
        spent = worth[pairs] // 2
        worth[pairs] -= spent
        gains -= (has[:, covered] @ spent * has[:, covered]).sum(axis=1)
        gains[best] = 0
    return picks


def _tables(operator: Operator, drafts: Sequence[Draft]) -> tuple[Array, Array]:
    """Which draft has which trait; and each pair's worth, with a trait's own on the diagonal."""
    found = [traits_of(draft, operator.defaults, operator.definition.steering) for draft in drafts]
    columns = {trait: at for at, trait in enumerate(set().union(*found))}
    has = np.zeros((len(drafts), len(columns)), np.int64)
    for row, traits in zip(has, found, strict=True):
        row[[columns[trait] for trait in traits]] = 1
    alone = np.array([WORTH.get(trait[0], 1) for trait in columns])
    paired = alone * [trait[0] not in UNPAIRED for trait in columns]
    # A case has many more pairs than traits. This scale keeps them from counting for more.
    scale = _UNIT * len(drafts) // max(1, 2 * (has @ paired).sum())
    worth = np.outer(paired, paired) * scale
    np.fill_diagonal(worth, alone * _UNIT)
    return has, worth


def _has_usual_dtypes(draft: Draft) -> bool:
    fed = (fill.dtype for fill in draft.inputs if fill)
    return _USUAL_DTYPES.issuperset((*fed, *filter(None, draft.gives or [draft.dtype])))
