"""Gives a random graph other fed values: for further runs, or for another seed."""

from collections.abc import Mapping
from dataclasses import replace

from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.values import Spread, is_tame
from opconform.model.case import Case, Rerun, Tensor
from opconform.model.dtypes import Shape
from opconform.reference import ReferenceRefusal
from opconform.reference.tracing import trace

_TRIES = 3


def ranks_if_sound(run: Case) -> list[int] | None:
    """The rank of every value, or None if one is invalid, undefined or out of bounds."""
    try:
        results = [result for traced in trace(run) for result in traced.outputs if result]
    except ReferenceRefusal:
        return None
    if all(result.judged.all() and is_tame(result.want) for result in results):
        return [result.want.ndim for result in results]
    return None


def with_further_runs(case: Case, spreads: Mapping[str, Spread], key: str) -> Case:
    """With other lengths where the graph allows them, and else with other values alone."""
    dice, ranks = Dice(f"{key}/runs"), ranks_if_sound(case)
    fed = [tensor for tensor in case.inputs if tensor and _is_drawn(tensor, spreads)]
    plans = [_resized(dice, fed) for _ in range(2 * dice.chance(0.7))]
    plans.append([{} for _ in range(dice.between(1, 2))])
    for plan in plans:
        then = []
        for number, shapes in enumerate(plan):
            run = _refilled(case, spreads, f"{key}/run {number}", shapes)
            if ranks_if_sound(run) != ranks:
                break
            then.append(Rerun(tuple(t for t in run.inputs if t and _is_drawn(t, spreads))))
        if then:
            return replace(case, then=tuple(then))
    return case


def with_other_values(case: Case, spreads: Mapping[str, Spread], key: str) -> Case:
    """Nodes, constants and shapes stay. So do the values of a run for which no others are sound."""
    runs = []
    for number, run in enumerate(case.runs()):
        others = (_refilled(run, spreads, f"{key}/{number}/{n}", {}) for n in range(_TRIES))
        runs.append(next((other for other in others if ranks_if_sound(other)), run))
    then = (Rerun(tuple(t for t in run.inputs if t and _is_drawn(t, spreads))) for run in runs[1:])
    return replace(runs[0], then=tuple(then))


def _is_drawn(tensor: Tensor, spreads: Mapping[str, Spread]) -> bool:
    return not tensor.const and tensor.name in spreads


def _resized(dice: Dice, fed: list[Tensor]) -> list[dict[str, Shape]]:
    """One axis of the first input grows and shrinks, in all inputs that broadcast along it."""
    shape = fed[0].dims if fed else ()
    if not shape:
        return []
    axis = dice.pick(0, dice.between(0, len(shape) - 1)) - len(shape)
    old = shape[axis]
    lengths = dice.shuffled([old + dice.between(1, 4), dice.between(1, max(old - 1, 1))])
    alike = [t for t in fed if len(t.dims) >= -axis and t.dims[axis] == old]
    return [
        {t.name: (*t.dims[:axis], length, *t.dims[axis:][1:]) for t in alike}
        for length in (*lengths, old)[: dice.between(2, 3)]
    ]


def _refilled(
    run: Case, spreads: Mapping[str, Spread], key: str, shapes: Mapping[str, Shape]
) -> Case:
    def refilled(tensor: Tensor) -> Tensor:
        name = tensor.name
        values = spreads[name].drawn(f"{key}/{name}", shapes.get(name, tensor.dims), tensor.dtype)
        return Tensor.of(values, name=name)

    inputs = (refilled(t) if t and _is_drawn(t, spreads) else t for t in run.inputs)
    return replace(run, inputs=tuple(inputs))
