"""Draws random graph cases that are valid. A key gives the same case on every machine."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from opconform.definitions.names import split_name
from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.from_patterns import patterns_with, varied_pattern
from opconform.graphs.drawing.from_recipes import around_draft, ordinary_drafts
from opconform.graphs.drawing.from_steps import several_steps, single_step
from opconform.graphs.drawing.step import steps
from opconform.model.case import Case
from opconform.model.errors import UsageError, did_you_mean
from opconform.reference import ReferenceRefusal
from opconform.reference.registry import names_meant_by, operators, operators_from

__all__ = ["drawable_op", "fuzzed_case", "random_graph"]

_MIXTURE = {"graph": 52, "pattern": 30, "operator": 12, "recipe": 6}
_SHARE_OF_USERS_OPERATORS = 0.25
_MOST_DRAWS = 500


def drawable_op(word: str) -> str:
    """Its full name. Raises UsageError for an operator of which no case can be drawn."""
    name = min(names_meant_by([word]), key=len, default=None)
    if name is None:
        hint = did_you_mean(word, (split_name(known)[0] for known in operators()))
        raise UsageError(f"can't draw cases of {word!r}, which the reference lacks{hint}")
    if name not in steps() and not ordinary_drafts(name):
        wanted = "small, of numbers or bool, and tagged `basic` or `attributes`"
        raise UsageError(f"can't draw cases of {name}, whose recipe has no draft that is {wanted}")
    return name


def random_graph(case_id: str, key: str, ops: Collection[str] = (), *, seed: int = 0) -> Case:
    """With `ops`, it holds at least one of them. `seed` changes only the values that are fed."""
    return _first_valid(partial(_graph, case_id, seed=seed), key, ops)


def fuzzed_case(case_id: str, key: str, ops: Collection[str] = ()) -> Case:
    """A random graph, a varied pattern or one operator. With `ops`, it holds one of them."""
    return _first_valid(partial(_any_kind, case_id), key, ops)


def _first_valid(
    draw: Callable[[str, Sequence[str]], Case], key: str, ops: Collection[str]
) -> Case:
    wanted = sorted(set(map(drawable_op, ops)))
    for number in range(_MOST_DRAWS):
        try:
            case = draw(f"{key}/{number}", wanted)
        except ReferenceRefusal:
            continue
        is_fed = any(not tensor.const for tensor in case.inputs if tensor)
        holds_one = not wanted or any(split_name(name)[0] in case.ops for name in wanted)
        if (is_fed or not case.inputs) and holds_one:
            return case
    raise RuntimeError(f"{_MOST_DRAWS} draws for the key {key!r} gave no valid case")


def _graph(case_id: str, key: str, ops: Sequence[str], seed: int = 0) -> Case:
    op = Dice(f"{key}/operator").among(ops) if ops else None
    if op and op not in steps():
        return around_draft(case_id, key, op)
    return several_steps(case_id, key, steps()[op] if op else None, seed)


def _any_kind(case_id: str, key: str, ops: Sequence[str]) -> Case:
    dice = Dice(f"{key}/kind")
    if not ops and (users := operators_from("user")) and dice.chance(_SHARE_OF_USERS_OPERATORS):
        return _graph(case_id, key, users)
    kind = dice.weighted(_MIXTURE)
    if kind == "pattern" and (fitting := patterns_with(ops)):
        return varied_pattern(case_id, key, dice.among(fitting))
    if kind == "operator" and (op := dice.among(ops or list(steps()))) in steps():
        return single_step(case_id, key, steps()[op])
    if kind == "recipe":
        return around_draft(case_id, key, dice.among(ops or operators_from("bundled")))
    return _graph(case_id, key, ops)
