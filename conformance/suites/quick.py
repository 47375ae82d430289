"""The suite `quick`: few cases of `generated` and `graphs`, for runtimes that are slow to compile.

For each operator it keeps taking the case that adds the most traits which no earlier pick has,
until the best adds too little. So an operator's picks depend on no other operator, and on no seed.
"""

import heapq
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import TypeAlias

from opconform.graphs.pattern import patterns
from opconform.graphs.variants import variants_of
from opconform.reference.recipes.draft import Draft
from opconform.reference.registry import Operator, drafts, operators, operators_from
from opconform.suites.case_ref import CaseRef
from opconform.suites.generated import generated_cases
from opconform.suites.graphs import variant_ref

Traits: TypeAlias = Mapping[tuple[object, ...], float]  # each with its worth

# A pick must add this much. They are set so that the suite stays under 2,000 cases.
_LEAST_GAIN_IF_COMMON, _LEAST_GAIN = 2.5, 4.0
# Ordinary values never show how a kernel rounds, overflows or starts a maximum.
_TAG_WORTH = (
    dict.fromkeys(("ties", "saturation", "large", "integer-limits", "all-negative", "nan"), 4.5)
    | dict.fromkeys(("negative-zero", "tiny", "inf", "const", "model-size", "high-rank"), 2.0)
    | dict.fromkeys(("empty", "scalar", "invalid"), 1.0)
)
_OTHER_TAG_WORTH = 3.0
# A case in a dtype that few runtimes have would mostly come back unsupported.
_DTYPE_SHARE = {"float32": 1.0, "bool": 1.0} | dict.fromkeys(
    ("float16", "int8", "uint8", "int32", "int64"), 0.9
)
_RARE_DTYPE_SHARE = 0.4
_VECTOR_LENGTH, _PAGE = 64, 4096


def quick_generated_cases(seed: int = 0, ops: Collection[str] | None = None) -> Iterator[CaseRef]:
    for name in operators_from("bundled"):
        if ops is None or name in ops:
            picks = _picks(operators()[name], list(drafts(name)))
            yield from (ref for at, ref in enumerate(generated_cases(seed, [name])) if at in picks)


def quick_graph_cases(seed: int = 0) -> Iterator[CaseRef]:
    """Each pattern in the first of the forms that optimisers rewrite."""
    return (variant_ref(next(variants_of(pattern)), seed) for pattern in patterns())


def _picks(operator: Operator, offered: Sequence[Draft]) -> set[int]:
    """By position. Of cases that add as much, the one with more values is taken."""
    least = _LEAST_GAIN_IF_COMMON if operator.definition.is_common else _LEAST_GAIN
    defaults = operator.defaults
    traits = [_traits(draft, defaults) for draft in offered]
    covered: set[tuple[object, ...]] = set()

    def rank(at: int) -> tuple[float, int, int]:
        new = sum(worth for trait, worth in traits[at].items() if trait not in covered)
        return -new * _share(offered[at]), -min(_elements(offered[at]), _PAGE), at

    picks: set[int] = set()
    waiting = sorted(map(rank, range(len(offered))))
    while waiting:
        stored = heapq.heappop(waiting)
        if (current := rank(stored[-1])) != stored:
            heapq.heappush(waiting, current)
        elif picks and -current[0] < least:
            break
        else:
            picks.add(current[-1])
            covered.update(traits[current[-1]])
    return picks


def _share(draft: Draft) -> float:
    dtypes = [draft.dtype, *filter(None, draft.gives or ())]
    return min(_DTYPE_SHARE.get(dtype, _RARE_DTYPE_SHARE) for dtype in dtypes)


def _elements(draft: Draft) -> int:
    return max((math.prod(fill.shape) for fill in draft.inputs if fill), default=0)


def _traits(draft: Draft, defaults: Mapping[str, object]) -> Traits:
    fills = [fill for fill in draft.inputs if fill]
    quants = [quant for quant in (draft.quant, *(fill.quant for fill in fills)) if quant]
    family = "quantised" if quants else re.sub(r"^[ub]|\d.*", "", draft.dtype)
    traits: dict[tuple[object, ...], float] = {
        ("dtype", draft.dtype, *(draft.gives or [draft.dtype])[:1]): 2,
        ("activation", draft.activation): 1,
        ("opset", draft.opset): 1.5,
        ("outputs", *map(bool, draft.gives or [draft.dtype])): 2,
        ("inputs", *map(bool, draft.inputs)): 2,
        ("const", *(bool(fill.const) for fill in fills)): 1,
    }
    for tag in draft.tags:
        traits["tag", tag, family] = _TAG_WORTH.get(tag, _OTHER_TAG_WORTH)
    # A word of its name, such as `rows-apart`, is a trap that its recipe set on purpose.
    for word in draft.name.split(","):
        if re.fullmatch(r"[a-z][a-z-]+", word) and word not in draft.tags:
            traits["word", word] = 1.5
    stated = {
        key: _kind_of(value)
        for key, value in sorted(draft.attrs.items())
        if not hasattr(value, "shape") and value != defaults.get(key)
    }
    for key, kind in stated.items():
        traits["attribute", key, kind] = 3
        traits["attribute", key, "in", family] = 1.5  # each family has kernels of its own
    traits |= dict.fromkeys(combinations(stated, 2), 1)
    traits["none stated", not stated] = 2
    if "broadcast" in draft.tags:
        sizes = [math.prod(fill.shape) for fill in fills[:2]]
        traits["broadcast", sizes[0] < sizes[-1], 1 in sizes] = 2.5
    if any(quant.axis is not None for quant in quants):
        traits["per channel",] = 3
    for at, fill in enumerate(fills[:2]):
        traits["rank", at, len(fill.shape)] = 0.5
        if max(fill.shape, default=0) > _VECTOR_LENGTH:
            traits["past a vector", at, family] = 1.5
    if _elements(draft) > _PAGE:
        traits["past a page",] = 1.5
    return traits


def _kind_of(value: object) -> object:
    """Values that a kernel most likely treats alike are of one kind."""
    if isinstance(value, list | tuple):
        numbers = [element for element in value if isinstance(element, int | float)]
        return len(set(value)) > 1, max(numbers, default=0) > 1, min(numbers, default=0) < 0
    if isinstance(value, float):
        return value < 0, value == 0
    return max(-1, min(value, 2)) if isinstance(value, int) else value
