"""A pattern with all its parameters drawn at once, which the suite varies one at a time."""

from collections.abc import Collection, Sequence
from functools import cache, partial

from opconform.graphs import editing
from opconform.graphs.builder import Setting
from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.openings import checked, opened_with
from opconform.graphs.pattern import Pattern, patterns
from opconform.graphs.variants import SWAPPABLE, Variant
from opconform.model.case import Case
from opconform.model.dtypes import name_of
from opconform.reference.errors import require
from opconform.reference.tracing import trace, values_of

_OPSETS = (13, 17, 19, 21, 22)
_RUNS = 3


@cache
def _ops_of(name: str) -> frozenset[str]:
    pattern = next(pattern for pattern in patterns() if pattern.name == name)
    plain = (Variant(pattern, chosen) for chosen in pattern.plain_forms())
    return frozenset(op for form in plain for op in form.one_run(form.builder(0)).ops)


def patterns_with(ops: Collection[str]) -> Sequence[Pattern]:
    """Those with one of these operators, or all if there is none."""
    return [found for found in patterns() if not ops or not _ops_of(found.name).isdisjoint(ops)]


def varied_pattern(case_id: str, key: str, pattern: Pattern) -> Case:
    """Raises a `ReferenceRefusal` if this draw is not valid."""
    dice = Dice(f"{key}/pattern")
    # Were all parameters always off, hardly any draw would come near enough to be rewritten.
    boldness = dice.pick(0.25, 0.5, 1.0)
    chosen = {
        name: dice.among(list(words))
        if name in pattern.forms or dice.chance(boldness)
        else next(iter(words))
        for name, words in pattern.parameters.items()
    }
    require(pattern.allows(chosen), "the pattern rules these parameters out")
    runs = _RUNS if pattern.runs == 1 and dice.chance(0.2) else pattern.runs
    setting = Setting(
        key=key,
        dtype=dice.among(pattern.dtypes) if dice.chance(0.3) else pattern.dtypes[0],
        opset=dice.among(_OPSETS) if dice.chance(0.4) else pattern.opset,
        resizes=runs > 1 and dice.chance(0.6),
        feeds_weights=dice.chance(0.15),
    )
    opening = partial(pattern.function, **pattern.arguments(chosen))
    case = opened_with(opening, case_id, setting, runs=runs, further_nodes=dice.pick(0, 0, 1, 2, 3))
    return _edited(case, dice) if dice.chance(0.3) else case


def _edited(case: Case, dice: Dice) -> Case:
    names = editing.intermediates(case)
    swappable = [node.label for node in case.graph if node.op in SWAPPABLE]
    if swappable and (not names or dice.chance(0.35)):
        swapped = editing.with_operands_swapped(case, dice.among(swappable))
        trace(swapped)
        return checked(swapped)
    if not names:
        return case
    name, edit = dice.among(names), dice.pick(editing.with_output, editing.with_second_reader)
    return checked(edit(case, name, name_of(values_of(trace(case))[name].dtype)))
