"""Bounds that are merged into one Clip, or recognised as a HardSigmoid."""

from collections.abc import Callable

import numpy as np

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import ramp

_FLOAT32 = ("float32",)
_Ends = tuple[float | None, float | None]
_ENDS: dict[str, _Ends] = {
    "around-0": (-1, 3),
    "positive": (1, 3),
    "negative": (-3, -1),
    "no-min": (None, 3),
    "negative-max": (None, -1),
    "no-max": (-1, None),
    "crossed": (3, 1),
}


@pattern(
    order=["relu-first", "clip-first"],
    ends=_ENDS,
    fed=[False, True],
    crossed=[["order", "ends"]],
    dtypes=("float32", "float16", "int32", "int8"),
)
def relu_and_clip(g: Builder, order: str, ends: _Ends, fed: bool) -> Wire:
    """The Relu goes, and the lower bound rises to 0, which may be above the upper one."""
    low = g.fed(ends[0]) if fed else ends[0]
    x = g.input([12], -5, 5)
    if order == "relu-first":
        return g.Clip(g.Relu(x), low, ends[1])
    return g.Relu(g.Clip(x, low, ends[1]))


@pattern(opset=10, ends=_ENDS, unless=lambda ends: ends == _ENDS["crossed"], dtypes=_FLOAT32)
def relu_and_clip_with_attributes(g: Builder, ends: _Ends) -> Wire:
    low, high = (None if end is None else float(end) for end in ends)
    return g.Clip(g.Relu(ramp(g)), min=low, max=high)


@pattern(other=["Clip", "Add"], dtypes=_FLOAT32)
def bound_of_two_nodes(g: Builder, other: str) -> list[Wire]:
    """Raising the bound in place would change its other reader."""
    x, low = ramp(g), g.const(-1)
    return [g.Clip(g.Relu(x), low, 3), g.op(other, x, low)]


@pattern(
    second={
        "overlapping": (1, 5),
        "inside": (0, 1),
        "outside": (-3, 5),
        "above": (4, 5),
        "below": (-3, -2),
        "no-min": (None, 1),
        "no-max": (1, None),
        "crossed": (2, 0),
    },
    dtypes=_FLOAT32,
)
def two_clips(g: Builder, second: _Ends) -> Wire:
    """Ranges that don't meet have no intersection to clip to."""
    return g.Clip(g.Clip(ramp(g), -1, 3), *second)


@pattern(
    ops=["Max_Min", "Min_Max", "Max_Max", "Min_Min"],
    ends={
        "0-6": (0, 6),
        "around-0": (-1, 3),
        "crossed": (3, 1),
        "vectors": (np.arange(12) / 4 - 3, 3 - np.arange(12) / 4),
        "higher-rank": ([[0]], [[6]]),
    },
    crossed=[["ops", "ends"]],
    unless=lambda ops, ends: ops[:3] == ops[4:] and not isinstance(ends[0], int),
)
def min_and_max(g: Builder, ops: str, ends: tuple[object, object]) -> Wire:
    """They are a Clip if the bounds are scalars. If those cross, the later node wins."""
    first, second = ops.split("_")
    low, high = map(g.const, ends)
    bounds = (low, high) if first == "Max" else (high, low)
    return g.op(second, g.op(first, ramp(g), bounds[0]), bounds[1])


_HARD: dict[str, Callable[..., Wire]] = {
    "clip-div": lambda g, x, shift, top, divisor: g.Clip(x + shift, 0, top) / divisor,
    "relu-min-mul": lambda g, x, shift, top, divisor: g.Min(g.Relu(x + shift), top) * (1 / divisor),
    "scale-first": lambda g, x, shift, top, divisor: g.Clip(
        x * (1 / divisor) + shift / 6, 0, top / 6
    ),
    "from-below-0": lambda g, x, shift, top, divisor: g.Clip(x + shift, -1, top) / divisor,
}


@pattern(
    form=_HARD,
    numbers={
        "usual": (3, 6, 6),
        "shift": (2, 6, 6),
        "top": (3, 5, 6),
        "divisor": (3, 6, 5),
        "nearly": (3, 6, 6.003),
    },
    crossed=[["form", "numbers"]],
    unless=lambda form, numbers: form == _HARD["from-below-0"] and numbers != (3, 6, 6),
    dtypes=_FLOAT32,
)
def hard_sigmoid_written_out(
    g: Builder, form: Callable[..., Wire], numbers: tuple[float, ...]
) -> Wire:
    return form(g, ramp(g), *numbers)
