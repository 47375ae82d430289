"""The inputs that steer an output's shape or layout. Models hold them as weights."""

from collections.abc import Sequence

_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")

STEERING: dict[str, frozenset[int]] = {
    op: frozenset(positions)
    for op, positions in {
        "AffineGrid": (1,),
        "BlackmanWindow": (0,),
        "CenterCropPad": (1,),
        "Col2Im": (1, 2),
        "ConstantOfShape": (0,),
        "CumProd": (1,),
        "CumSum": (1,),
        "DFT": (1, 2),
        "Expand": (1,),
        "HammingWindow": (0,),
        "HannWindow": (0,),
        "MaxUnpool": (2,),
        "MelWeightMatrix": (0, 1),
        "NonMaxSuppression": (2, 3, 4),
        "OneHot": (1,),
        "Pad": (1, 3),
        "Range": (0, 1, 2),
        **{f"Reduce{name}": (1,) for name in _REDUCTIONS},
        "Reshape": (1,),
        "Resize": (1, 2, 3),
        "STFT": (1, 3),
        "Slice": (1, 2, 3, 4),
        "Split": (1,),
        "SplitToSequence": (1,),
        "Squeeze": (1,),
        "Tile": (1, 2),
        "TopK": (1,),
        "Trilu": (1,),
        "Unpack": (1,),
        "Unsqueeze": (1,),
        "Upsample": (1,),
    }.items()
}


def steering_inputs(op: str) -> frozenset[int]:
    """The positions of the inputs of `op` that default to `const`."""
    return STEERING.get(op, frozenset())


def const_inputs(op: str, present: Sequence[bool], stated: Sequence[bool | None] = ()) -> set[int]:
    """The positions that are const, given which inputs are `present` and any `stated` choices.

    One input is always fed, or a runtime could fold the whole program away: the first that is
    const only by default, or else the very first.
    """
    choices = {position: choice for position, choice in enumerate(stated) if choice is not None}
    given = [position for position, is_present in enumerate(present) if is_present]
    steering = steering_inputs(op)
    const = {position for position in given if choices.get(position, position in steering)}
    if given and len(const) == len(given):
        const.remove(min(given, key=lambda position: position in choices))
    return const
