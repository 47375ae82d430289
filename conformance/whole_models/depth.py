"""How the error grows along a model."""

import math

from opconform.model.dtypes import is_float
from opconform.model.result import DepthPoint
from opconform.whole_models.examination import TELLING, Examination
from opconform.whole_models.network import Step
from opconform.whole_models.parts import cut
from opconform.whole_models.rounding import NO_GAP

_MOST_POINTS = 80
_MOST_FETCHED_ELEMENTS = 1 << 25
_LEAST_GROWTH, _MOST_NAMED = 4, 3


def rounded(error: float | None) -> float | None:
    return float(f"{error:.3g}") if error is not None and math.isfinite(error) else None


def growing_steps(exam: Examination) -> list[tuple[Step, float, float]]:
    """Where rounding grows most on its way to the outputs, each with its size before and after."""
    gaps, carried, growths = exam.rounding.gaps, dict[str, float](), []
    for step in exam.comparable.steps:
        before = max((carried.get(name, 0.0) for name in step.reads), default=0.0)
        after = max((gaps.get(name, NO_GAP).l2 for name in step.gives), default=0.0)
        carried |= dict.fromkeys(step.gives, max(before, after))
        if before and after > max(_LEAST_GROWTH * before, TELLING):
            growths.append((step, before, after))
    # Of a growth that the model's copies of one layer repeat, the first tells all.
    firsts = {growth[0].op: growth for growth in reversed(growths)}.values()
    greatest = sorted(firsts, key=lambda growth: growth[1] / growth[2])[:_MOST_NAMED]
    return sorted(greatest, key=lambda growth: growth[0].at)


def depth_of(exam: Examination) -> tuple[list[DepthPoint], list[str]]:
    """From one further run with these values as outputs, and a remark if that run gave none."""
    if exam.outcome.status:
        return [], []
    trace, stored = exam.trace, exam.trace.values.stored
    makers = {
        name: step
        for step in exam.comparable.steps
        for name in step.gives[:1]
        if name in stored and name not in trace.fixed and is_float(stored[name].dtype)
    }
    sizes = {name: math.prod(stored[name].shape) for name in makers}
    # Statistics and the like would make the plot jump about.
    usual = sorted(sizes.values())[len(sizes) // 2] if sizes else 0
    names = [name for name in makers if sizes[name] and 8 * sizes[name] >= usual]
    stride = max(len(names) / _MOST_POINTS, sum(sizes.values()) / _MOST_FETCHED_ELEMENTS, 1)
    named = {name for step, _, _ in growing_steps(exam) for name in step.gives}
    taps = [name for name in makers if name in named or name in names[:: math.ceil(stride)]]
    tapped = exam.subject.run(cut(trace, exam.comparable.positions, taps=taps))
    errors = {**tapped.errors, **exam.outcome.errors}
    steps = {name: trace.network.maker[name] for name in (*taps, *exam.comparable.outputs)}
    points = [
        DepthPoint(
            position=step.at + 1,
            node=step.name,
            op=step.op,
            error=rounded(errors[name].l2 if name in errors else None),
            rounding=rounded(exam.rounding.gaps.get(name, NO_GAP).l2),
        )
        for name, step in sorted(steps.items(), key=lambda pair: pair[1].at)
    ]
    remark = f"It gave no inner values for the plot: {tapped.message}"
    return points, [remark] if tapped.status else []
