"""Graphs around an ordinary case of an operator's recipe."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

from opconform.definitions import definition_of
from opconform.definitions.checks import DEFAULT_OPSET, default_opset
from opconform.definitions.definition import const_positions
from opconform.definitions.names import split_name
from opconform.graphs.builder import Builder, Setting, Wire
from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.openings import opened_with
from opconform.graphs.drawing.step import ANY
from opconform.graphs.drawing.values import MOST_ELEMENTS
from opconform.model.case import Case
from opconform.model.dtypes import Array, is_float
from opconform.reference import Invalid, ReferenceRefusal
from opconform.reference.errors import require
from opconform.reference.recipes.draft import Draft
from opconform.reference.recipes.fills import converted
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import drafts

_ORDINARY = frozenset(
    ("basic", "attributes", "defaults", "negative-axis", "negative-index", "optional", "broadcast")
)
_RUNS = 3


@cache
def ordinary_drafts(op: str) -> Sequence[Draft]:
    """Small ones of the usual dtypes, without special values, that a graph can hold."""
    return [draft for draft in drafts(op) if _is_ordinary(draft)]


def _is_ordinary(draft: Draft) -> bool:
    fills = [fill for fill in draft.inputs if fill]
    return (
        _ORDINARY.issuperset(draft.tags)
        and not (draft.quant or draft.activation or draft.expect_error)
        and all(dtype in ANY for dtype in draft.gives or [draft.dtype])
        and all(fill.dtype in ANY and not fill.quant for fill in fills)
        and all(0 < math.prod(fill.shape) <= MOST_ELEMENTS for fill in fills)
    )


def setting_for(key: str, name: str, draft: Draft) -> Setting:
    op, domain = split_name(name)
    return Setting(key=key, opset=DEFAULT_OPSET if domain else draft.opset or default_opset(op))


def around_draft(case_id: str, key: str, op: str) -> Case:
    """Raises a `ReferenceRefusal` if this draw is not valid."""
    dice = Dice(f"{key}/draft")
    require(ordinary_drafts(op), "its recipe has no case that a graph can hold")
    draft = dice.among(ordinary_drafts(op))
    setting = setting_for(key, op, draft)
    opening = partial(
        draft_node, op=op, draft=draft, detour=dice.maybe("Transpose", "Reshape", "Neg")
    )
    runs = _RUNS if dice.chance(0.2) else 1
    return opened_with(opening, case_id, setting, runs=runs, further_nodes=dice.between(0, 3))


def run_again(case_id: str, key: str, op: str, draft: Draft) -> Case:
    """One node, run three times. Raises a `ReferenceRefusal` unless what is fed varies."""
    setting = setting_for(key, op, draft)
    case = opened_with(partial(draft_node, op=op, draft=draft), case_id, setting, runs=_RUNS)
    if len({run.digest() for run in case.runs()}) == 1:
        raise Invalid("its runs are all alike")
    return case


def drafts_to_run_again(op: str) -> Iterator[Draft]:
    """The plainest first."""
    plainest = sorted(
        ordinary_drafts(op), key=lambda draft: (draft.dtype != "float32", "basic" not in draft.tags)
    )
    for draft in plainest:
        try:
            run_again(op, op, op, draft)
        except ReferenceRefusal:
            continue
        yield draft


def draft_node(g: Builder, op: str, draft: Draft, detour: str | None = None) -> list[Wire]:
    steering = definition_of(*split_name(op)).steering
    present = [fill is not None for fill in draft.inputs]
    const = const_positions(present, steering, [f.const if f else None for f in draft.inputs])
    operands: list[Wire | None] = [None] * len(present)
    for at, fill in enumerate(draft.inputs):
        if fill:
            random = Random(f"{g.setting.key}/{at}/{0 if at in const else g.setting.run}")
            values = converted(fill.draw(random), fill.dtype).reshape(fill.shape)
            if at in const:
                operands[at] = g.const(values, fill.dtype)
            else:
                operands[at] = _fed(g, values, fill.dtype, None if at or at in steering else detour)
    return g.several(op, len(draft.gives or [draft.dtype]), *operands, **draft.attrs)


def _fed(g: Builder, values: Array, dtype: str, detour: str | None) -> Wire:
    """These very values, which the recipe made valid, but by way of another node."""
    if detour == "Transpose" and values.ndim > 1:
        return g.Transpose(g.fed(values.T.copy(), dtype))
    if detour == "Reshape" and values.ndim > 1:
        return g.Reshape(g.fed(values.reshape(-1), dtype), values.shape)
    if detour == "Neg" and is_float(dtype):
        return -g.fed(-values, dtype)
    return g.fed(values, dtype)
