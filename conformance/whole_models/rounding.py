"""Measures how far rounding moves a part's values, by running it again with noise at each node."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from opconform.judging.compare import distance, norm
from opconform.model.dtypes import (
    Array,
    integer_range,
    is_complex,
    is_float,
    is_integer,
    name_of,
    round_to,
)
from opconform.reference import Expected, ReferenceRefusal, evaluate
from opconform.reference.formats import format_named
from opconform.reference.recipes.randomness import Random
from opconform.reference.replaying import own_move
from opconform.reference.tracing import TracedNode
from opconform.whole_models.donors import NotGiven
from opconform.whole_models.network import Step
from opconform.whole_models.parts import Part
from opconform.whole_models.programs import ValueOf
from opconform.whole_models.trace import OnProgress, Trace

# What a good kernel loses, in ε. One for 16-bit floats sums in float32, and loses only by storing.
_USUAL_LOSS, _USUAL_HALF_LOSS = 4.0, 0.5


class Gap(NamedTuple):
    """Between two versions of a tensor, as shares of its own L2 norm and its own peak."""

    l2: float
    peak: float


NO_GAP, BOUNDLESS = Gap(0.0, 0.0), Gap(math.inf, math.inf)


def gap_between(got: Array, want: Array) -> Gap:
    """Where the reference has NaN anything goes, since an optimiser's algebra doesn't keep it."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return BOUNDLESS
    dtype = name_of(want.dtype)
    with np.errstate(all="ignore"):
        apart, sizes = distance(got, want, dtype), _sizes(want)
        if not np.isfinite(sizes).all():
            apart, sizes = apart[~np.isnan(sizes)], sizes[np.isfinite(sizes)]
        if not apart.any():
            return NO_GAP
        if not sizes.any():
            sizes = np.ones(apart.shape)
        return Gap(norm(apart) / norm(sizes), float(apart.max() / sizes.max()))


def _sizes(values: Array) -> Array:
    dtype = name_of(values.dtype)
    if is_integer(dtype):  # about their mean, which stands for a zero point
        wide = values.astype(np.float64)
        return np.asarray(np.abs(wide - wide.mean() if wide.size > 1 else wide))
    if is_complex(dtype):
        return np.asarray(np.abs(values), np.float64)
    return np.asarray(
        np.abs(values.astype(np.float64)) if is_float(dtype) else np.ones(values.shape)
    )


def usual_loss(dtype: str, narrowing: Mapping[str, str]) -> float:
    """Of one node, relative to its result. Zero where the dtype is no float."""
    if not (is_float(dtype) or is_complex(dtype)):
        return 0.0
    real = {"complex64": "float32", "complex128": "float64"}.get(dtype, dtype)
    limits = format_named(narrowing.get(real, real))
    return limits.eps * (_USUAL_HALF_LOSS if limits.is_half else _USUAL_LOSS)


class UsualRounding:
    """Each node errs as a good kernel does. It shows what to look into, and condemns nothing."""

    margin = 4  # how many times the replays' largest gap it explains

    def __init__(self, trace: Trace, part: Part, narrowing: Mapping[str, str]) -> None:
        self._trace, self._part, self._narrowing = trace, part, narrowing
        self.replays = 0
        self.gaps: dict[str, Gap] = {}  # the largest so far, of every value that has moved

    def excess(self, errors: Mapping[str, Gap]) -> float:
        """How many times too large the worst of these is. Up to 1, rounding explains them."""
        worst = 0.0
        for name, error in errors.items():
            stored = self._trace.values.stored.get(name)
            floor = usual_loss(stored.dtype, self._narrowing) if stored else 0.0
            for size, moved in zip(error, self.gaps.get(name, NO_GAP), strict=True):
                limit = max(self.margin * moved, floor)
                if size > limit:
                    worst = max(worst, size / limit if limit else math.inf)
                elif 0 < limit < math.inf:
                    worst = max(worst, size / limit)
        return worst

    def excess_within(
        self, errors: Mapping[str, Gap], replays: int, on_progress: OnProgress | None = None
    ) -> float:
        """It replays no more than it takes to explain them."""
        while self.replays < replays and self.excess(errors) > 1:
            self.replay(on_progress)
        return self.excess(errors)

    def replay(self, on_progress: OnProgress | None = None) -> None:
        trace, steps = self._trace, self._part.steps
        last_reader = {name: step for step in steps for name in trace.tensors_read_by(step)}
        live: dict[str, Array] = {}
        lost: set[str] = set()  # not even their shapes are known

        def value_of(name: str) -> Array:
            return live[name] if name in live else trace.values[name]

        for done, step in enumerate(steps):
            if on_progress:
                on_progress(f"rounding, replay {self.replays + 1}", done, len(steps))
            reads = trace.tensors_read_by(step)
            outputs = self._outputs(step, value_of) if lost.isdisjoint(reads) else None
            if outputs is None:
                lost.update(step.gives)
                self.gaps |= dict.fromkeys(step.gives, BOUNDLESS)
            for name, values in (outputs or {}).items():
                gap = gap_between(values, trace.values[name])
                self.gaps[name] = Gap(*map(max, gap, self.gaps.get(name, NO_GAP)))
                if gap != NO_GAP and name in last_reader:
                    live[name] = values
            for name in reads:
                if last_reader[name] is step:
                    live.pop(name, None)
        self.replays += 1

    def _outputs(self, step: Step, value_of: ValueOf) -> dict[str, Array] | None:
        """Those that may have moved. None if rounding decides their shape, or whether it works."""
        trace, borrowed = self._trace, self._trace.borrowed.get(step.at)
        if step.at in trace.fixed_steps or not any(map(trace.network.is_tensor, step.gives)):
            return {}
        try:
            if borrowed is None:
                results = self._moves(trace.evaluated(step, value_of))
            elif borrowed.kind == "random" or not borrowed.donor:
                return {}
            else:
                given = trace.donors.outputs_of(step, borrowed.donor, value_of, trace.fixed)
                results = {name: (x, self._usual_move(x, np.inf)) for name, x in given.items()}
        except (ReferenceRefusal, NotGiven):
            return None
        for name, (values, move) in results.items():
            if values.shape != trace.values.stored[name].shape or not np.isfinite(move).all():
                return None
        return {name: self._moved(name, *result) for name, result in results.items()}

    def _moves(self, node: TracedNode) -> dict[str, tuple[Array, Array]]:
        """Each output's values, and how far each element is moved."""
        moves = {}
        for name, output in zip(node.node.outputs, node.outputs, strict=True):
            if output:
                # A runtime may keep a wider value where a Cast narrows it.
                bound = output.allowed
                if node.definition.only_converts and output.want.itemsize > 1:
                    bound = np.where(output.want != node.alone.tensors[0].values, np.inf, bound)
                moves[name] = output.want, self._usual_move(output.want, bound)
        return moves

    def _usual_move(self, values: Array, bound: Array | float) -> Array:
        dtype = name_of(values.dtype)
        if not is_float(dtype):  # a rounded integer may be one step off
            return np.where(np.isfinite(bound), np.floor(bound), 0.0)
        with np.errstate(all="ignore"):
            sizes = np.nan_to_num(np.abs(values.astype(np.float64)), nan=0.0, posinf=0.0)
            typical = np.maximum(sizes, norm(sizes) / math.sqrt(sizes.size or 1))
            coarser = format_named(self._narrowing.get(dtype, dtype)).eps / format_named(dtype).eps
            loss = usual_loss(dtype, self._narrowing)
            # A small whole number is no accident, but a mask or a count, and exact.
            is_exact = (sizes == np.rint(sizes)) & (sizes * loss < 1 / 32)
            return np.where(is_exact, 0.0, np.minimum(bound * coarser, loss * typical))

    def _signs(self, name: str, size: int) -> Array:
        words = Random(f"{self.replays}/{name}").bits((size // 64 + 1,)).astype("<u8")
        return np.unpackbits(words.view(np.uint8))[:size].astype(np.int8) * 2 - 1

    def _moved(self, name: str, values: Array, move: Array) -> Array:
        dtype = name_of(values.dtype)
        if not (move.any() and (is_float(dtype) or is_integer(dtype))):
            return values
        with np.errstate(all="ignore"):
            wide = (
                values.astype(np.float64)
                + self._signs(name, values.size).reshape(values.shape) * move
            )
            if is_integer(dtype):
                stepped = np.clip(wide, *integer_range(dtype)).astype(values.dtype)
                return np.where(move > 0, stepped, values)
            moved = round_to(np.asarray(wide), dtype)
            return np.where(np.isfinite(moved), moved, values)


class WorstRounding(UsualRounding):
    """Each node errs by twice its own bound. What this doesn't explain is wrong."""

    margin = 2

    def _moves(self, node: TracedNode) -> dict[str, tuple[Array, Array]]:
        moves, outputs = {}, evaluate(node.alone, self._narrowing)
        for at, (name, output) in enumerate(zip(node.node.outputs, outputs, strict=True)):
            if not output:
                continue
            bound = output.allowed if output.typical is None else output.typical
            if is_float(output.dtype):
                # An attention mask's lowest float may overflow, and means the same if it does.
                is_huge = np.abs(output.want.astype(float)) > format_named(output.dtype).largest / 2
                base = Expected(output.want, np.where(is_huge, 0.0, bound))
                with np.errstate(all="ignore"):
                    bound = np.where(is_huge, 0.0, 2 * own_move(node, at, base, self._narrowing))
            moves[name] = output.want, bound
        return moves

    def _signs(self, name: str, size: int) -> Array:
        """All up and all down come first."""
        if self.replays < 2:
            return np.full(size, 1 - 2 * self.replays, np.int8)
        return super()._signs(name, size)
