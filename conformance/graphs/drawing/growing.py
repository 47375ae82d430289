"""Starts a sketch, adds random steps to it, and chooses its outputs."""

import math
from collections.abc import Callable, Mapping
from typing import TypeAlias

from opconform.graphs.builder import Wire
from opconform.graphs.drawing.dice import Dice
from opconform.graphs.drawing.neighbours import BRACKETS, FOLLOWERS
from opconform.graphs.drawing.sketch import Sketch
from opconform.graphs.drawing.step import Step, steps, steps_for
from opconform.model.case import Case

# The steps for a dtype, a rank and an opset, with their weights.
Choices: TypeAlias = Callable[[str, int, int], Mapping[Step, int]]

DTYPES = {
    "float32": 76,
    "float16": 7,
    "float64": 4,
    "int32": 4,
    "int64": 4,
    "int8": 1,
    "uint8": 2,
    "bool": 2,
}
RANKS = {0: 1, 1: 5, 2: 24, 3: 22, 4: 42, 5: 6}
_LENGTHS = {1: 3, 2: 5, 3: 6, 4: 6, 5: 3, 6: 2, 7: 1, 8: 2}
_WIDE = (16, 16, 17, 24, 32)  # from here on, kernels work in blocks
_MOST_INPUT_ELEMENTS = 400
_TRIES_PER_NODE = 6


def random_shape(dice: Dice, rank: int) -> list[int]:
    """Often square, since a wrong rewrite then still gives the right shape."""
    shape = [dice.weighted(_LENGTHS) for _ in range(rank)]
    if dice.chance(0.45):
        equal = dice.pick(min(2, rank), rank)
        shape[rank - equal :] = [dice.between(2, 4 if equal > 2 else 6)] * equal
    if rank > 3 and dice.chance(0.7):
        shape[0] = dice.pick(1, 1, 2)
    wide = None
    if rank and dice.chance(0.12):
        wide = 1 if rank > 3 else rank - 1
        shape[wide] = dice.among(_WIDE)
    while math.prod(shape) > _MOST_INPUT_ELEMENTS:
        longest = max((at for at in range(rank) if at != wide), key=shape.__getitem__)
        shape[longest] = (shape[longest] + 1) // 2
    return shape


def add_input(g: Sketch, wanted: Step | None = None) -> Wire:
    """One that the `wanted` step takes."""
    dtypes = {key: n for key, n in DTYPES.items() if not wanted or key in wanted.dtypes}
    ranks = {key: n for key, n in RANKS.items() if not wanted or key in wanted.ranks}
    g.pool.append(g.data(random_shape(g.dice, g.dice.weighted(ranks)), g.dice.weighted(dtypes)))
    return g.pool[-1]


def grow(g: Sketch, nodes: int, choices: Choices = steps_for) -> None:
    """Until it has that many nodes, or no step seems to fit."""
    for _ in range(_TRIES_PER_NODE * nodes):
        if len(g.calls) >= nodes:
            return
        x = g.pool[-1] if g.dice.chance(0.82) else g.dice.among(g.pool)
        if g.dice.chance(0.06):
            _repeat_maker(g, x)
        elif chosen := _step_after(g, x, choices):
            chosen.attempt(g, x)


def _step_after(g: Sketch, x: Wire, choices: Choices) -> Step | None:
    dice, fitting, maker = g.dice, choices(x.dtype, x.rank, g.opset), g.maker_of(x)
    liked: list[str] = []
    if maker and dice.chance(0.5):
        sources = (g.maker_of(wire) for wire in maker.operands if isinstance(wire, Wire))
        liked = [BRACKETS[call.op] for call in sources if call and call.op in BRACKETS]
    if maker and not liked and dice.chance(0.55):
        liked = list(FOLLOWERS.get(maker.op, ()))
    if likely := [steps()[op] for op in liked if steps()[op] in fitting]:
        return dice.among(likely)
    return dice.weighted(fitting) if fitting else None


def _repeat_maker(g: Sketch, x: Wire) -> None:
    """A twin of the node, which may be merged with it, or a sibling, which may not."""
    if not (maker := g.maker_of(x)):
        return
    source, sibling = next(iter(maker.operands), None), steps().get(maker.op)
    if sibling and isinstance(source, Wire) and sibling.takes(source) and g.dice.chance(0.5):
        sibling.attempt(g, source)
    else:
        count = len(maker.results)
        g.attempt(lambda: g.several(maker.op, count, *maker.operands, **maker.keywords))


def finished(g: Sketch, case_id: str, kept: tuple[Wire, ...] = ()) -> Case:
    """Its outputs are those `kept`, all that no node reads, and now and then one that some do."""
    outputs = [*kept, *g.unread()]
    if g.dice.chance(0.2):
        outputs.insert(g.dice.pick(0, len(outputs)), g.dice.among(g.calls).results[0])
    return g.case(case_id, outputs)
