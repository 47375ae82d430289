"""Graphs made of random steps alone."""

from opconform.graphs.builder import Setting
from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.growing import add_input, finished, grow, random_shape
from opconform.graphs.drawing.reruns import with_further_runs, with_other_values
from opconform.graphs.drawing.sketch import Sketch
from opconform.graphs.drawing.step import ANY, Step
from opconform.model.case import Case
from opconform.reference.errors import require

_OPSETS = {13: 3, 14: 1, 15: 1, 16: 1, 17: 3, 18: 4, 19: 2, 20: 2, 21: 3, 22: 2, 23: 1}
_NODES = {2: 3, 3: 5, 4: 5, 5: 4, 6: 3, 7: 2, 8: 1, 9: 1}
_SHARE_RUN_AGAIN = 0.22
_RARER_DTYPES = ("int16", "uint16", "uint32", "uint64")
_LONG = (9, 15, 31, 33, 64, 67)  # around the widths of vector loops


def _sketch(key: str, wanted: Step | None) -> Sketch:
    opsets = {n: weight for n, weight in _OPSETS.items() if not wanted or wanted.exists_at(n)}
    return Sketch(Setting(key=key, opset=Dice(f"{key}/opset").weighted(opsets)))


def _case(g: Sketch, case_id: str) -> Case:
    case = finished(g, case_id)
    is_run_again = g.dice.chance(_SHARE_RUN_AGAIN)
    return with_further_runs(case, g.spreads, g.setting.key) if is_run_again else case


def several_steps(case_id: str, key: str, wanted: Step | None, seed: int = 0) -> Case:
    """Raises a `ReferenceRefusal` if this draw comes to nothing."""
    g = _sketch(key, wanted)
    nodes = g.dice.weighted(_NODES)
    add_input(g, wanted)
    if wanted:
        grow(g, g.dice.between(0, nodes - 1))
        fitting = (wire for wire in g.pool[::-1] if wanted.takes(wire))
        require(any(wanted.attempt(g, wire) for wire in fitting), f"no place for {wanted.op}")
    grow(g, nodes)
    require(len(g.calls) > 1, "no step fits")
    case = _case(g, case_id)
    return with_other_values(case, g.spreads, f"{key}/seed {seed}") if seed else case


def single_step(case_id: str, key: str, wanted: Step) -> Case:
    """In rarer dtypes and longer shapes too. It may raise a `ReferenceRefusal`."""
    g = _sketch(key, wanted)
    dice = g.dice
    shape = random_shape(dice, dice.among(wanted.ranks))
    if shape and dice.chance(0.3):
        shape[dice.axis(len(shape))] = dice.among(_LONG)
    dtype = dice.among(wanted.dtypes if dice.chance(0.8) else (*ANY, *_RARER_DTYPES))
    g.pool.append(g.data(shape, dtype))
    require(wanted.attempt(g, g.pool[0]), f"{wanted.op} doesn't fit")
    return _case(g, case_id)
