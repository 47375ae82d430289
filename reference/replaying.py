"""Bounds a graph's outputs by running it again, with each node as wrong as it may be.

Chained worst-case bounds admit anything after a few layers. These are tight, but a trial and no
proof. docs/graphs.md has the rules and how they fared.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import final

import numpy as np

from opconform.model.case import Case
from opconform.model.dtypes import (
    Array,
    Shape,
    integer_range,
    is_complex,
    is_float,
    is_integer,
    name_of,
    round_to,
    spacing,
)
from opconform.reference.errors import Invalid, NoReference, Undefined, require_room
from opconform.reference.evaluation import operator_for, outputs_of
from opconform.reference.expected import Expected
from opconform.reference.formats import format_named
from opconform.reference.probing import Interval, probes
from opconform.reference.recipes.randomness import Random
from opconform.reference.tracing import TracedNode, computing, trace

REPLAYS = 16  # all up, all down, and at random
MARGIN = 4  # how many times the replays' largest deviation a runtime may be off
_FIRST_OUTWARD = 9  # from this replay on, errors add up where they might have cancelled
_DRAWS = 1 << 16


@final
@dataclass(frozen=True)
class _Replayed:
    want: Array
    allowed: Array  # if it is an output of the graph; inf where it is undefined
    replays: Array | None = None  # stacked; None where they are all `want`

    @classmethod
    def exactly(cls, values: Array) -> "_Replayed":
        return cls(values, np.broadcast_to(0.0, values.shape))

    def in_replay(self, number: int) -> Array:
        return self.want if self.replays is None else self.replays[number, ...]

    @cached_property
    def interval(self) -> Interval:
        assert self.replays is not None
        return Interval.around(self.want, MARGIN * _deviation(self.replays, self.want))


def evaluate_graph(case: Case, narrowing: Mapping[str, str]) -> list[Expected | None]:
    values = {tensor.name: _Replayed.exactly(tensor.values) for tensor in case.inputs if tensor}
    traced = trace(case, narrowing)
    with computing():
        for step in traced:
            inputs = [values[name] if name else None for name in step.node.inputs]
            outputs = _replay(step, inputs, narrowing, len(values))
            values |= {n: each for n, each in zip(step.node.outputs, outputs, strict=True) if each}
    results = (tensor and values[tensor.name] for tensor in case.outputs)
    return [result and Expected(result.want, result.allowed) for result in results]


def _replay(
    step: TracedNode, inputs: Sequence[_Replayed | None], narrowing: Mapping[str, str], turn: int
) -> list[_Replayed | None]:
    definition = step.definition
    uncertain = {
        at: value
        for at, value in enumerate(inputs)
        if value and value.replays is not None and at not in definition.shape_only
    }
    replayed, probed = [], []
    if uncertain:
        replayed = [
            _on(step, [value and value.in_replay(number) for value in inputs])
            for number in range(REPLAYS)
        ]
    floats = {at: value for at, value in uncertain.items() if is_float(name_of(value.want.dtype))}
    if definition.jumps and floats:
        intervals = {at: value.interval for at, value in floats.items()}
        exact = [value and value.want for value in inputs]
        probed = [_on(step, probe) for probe in probes(definition.jumps, exact, intervals)]
    return [
        base
        and _settled(
            step,
            base,
            own_move(step, at, base, narrowing),
            [outputs[at] for outputs in replayed],
            [outputs[at] for outputs in probed],
            turn + at,
        )
        for at, base in enumerate(step.outputs)
    ]


def _on(step: TracedNode, inputs: Sequence[Array | None]) -> list[Expected]:
    """An omitted output repeats another."""
    title = f"the {step.node.op} {step.node.label!r}"
    try:
        outputs = step.on(inputs)
    except (Invalid, NoReference) as cause:
        raise Undefined(f"an input of {title} is uncertain, and it may be that {cause}") from cause
    for output, base in zip(outputs, step.outputs, strict=True):
        if output and base and output.want.shape != base.want.shape:
            raise Undefined(f"the shape that {title} gives depends on rounding")
    return [output or next(filter(None, outputs)) for output in outputs]


def own_move(step: TracedNode, at: int, base: Expected, narrowing: Mapping[str, str]) -> Array:
    """How far the node may be off on exact inputs, once an optimiser has merged it with others."""
    definition, dtype, move = step.definition, base.dtype, base.allowed
    if at or not is_float(dtype):
        return move
    inputs = [tensor and tensor.values for tensor in step.alone.inputs]
    if definition.term_sizes:
        operands, attrs = definition.term_sizes(inputs, step.alone.attrs)
        sizes = outputs_of(operator_for(step.alone), replace(step.alone, attrs=attrs), operands)[0]
        assert sizes
        total = np.abs(sizes.want.astype(np.float64))
        eps = format_named(narrowing.get(dtype, dtype)).eps
        # Where the terms' sizes overflow, so may some grouping of them.
        move = np.maximum(move, np.where(np.isfinite(base.want), eps * total, 0.0))
    if definition.only_converts and base.want.itemsize > 1:
        # Runtimes keep wider intermediates, except where a byte is plainly meant to quantise.
        source = step.alone.tensors[0].values
        if source.dtype != object:
            wide = base.want.astype(np.float64)
            is_rounded = wide != source.astype(np.float64)
            move = np.maximum(move, np.where(is_rounded, spacing(wide, dtype), 0.0))
    return np.asarray(move)


def _settled(
    step: TracedNode,
    base: Expected,
    move: Array,
    replayed: Sequence[Expected],
    probed: Sequence[Expected],
    turn: int,
) -> _Replayed:
    want, dtype = base.want, base.dtype
    undefined = ~np.isfinite(move)
    for other in (*replayed, *probed):
        undefined = undefined | ~other.judged
    if is_float(dtype):
        undefined = undefined | _is_beyond_rewriting(step, want)
    if not (replayed or move.any() or undefined.any()):
        return _Replayed.exactly(want)
    if is_complex(dtype) or dtype == "string":
        raise NoReference(f"the reference can't bound an uncertain {dtype} within a graph")
    require_room((REPLAYS, *want.shape))
    replays = np.stack([other.want for other in replayed] or [want] * REPLAYS)
    carried = _deviation(replays, want)
    allowed = MARGIN * carried
    if probed:
        candidates = np.stack([other.want for other in probed])
        jump = _deviation(candidates, want)
        # On a smooth piece, probes reach MARGIN times as far as replays do.
        has_jumped = jump > (2 * allowed if is_float(dtype) else 0)
        if has_jumped.any():
            replays = np.where(has_jumped, _drawn_from(candidates, turn), replays)
        allowed = np.maximum(allowed if is_float(dtype) else carried, jump)
    allowed = allowed + move
    undefined = undefined | ~np.isfinite(allowed)
    if step.definition.may_trap and is_integer(dtype) and undefined.any():
        raise Undefined(f"part of the integer {step.node.op} {step.node.label!r} is undefined")
    replays = _moved(replays, want, np.where(undefined, 0.0, move), turn)
    if undefined.any():
        replays = np.where(undefined, _anything(replays, turn), replays)
    if not is_float(dtype):
        # Nearness says nothing of an index or a truth value, but does of a rounded number.
        is_rounded = is_integer(dtype) and step.definition.jumps == "values"
        undefined = undefined | (allowed > np.maximum(move, is_rounded))
    is_steady = not undefined.any() and (replays == want).all()
    return _Replayed(want, np.where(undefined, np.inf, allowed), None if is_steady else replays)


def _is_beyond_rewriting(step: TracedNode, want: Array) -> Array:
    """Algebra doesn't keep NaN, nor an overflow or a pole. An infinity that is passed on stays."""
    wide = want.astype(np.float64)
    if np.isfinite(wide).all():
        return np.zeros(want.shape, bool)
    floats = [tensor.values for tensor in step.alone.inputs if tensor and is_float(tensor.dtype)]
    is_passed_on = not floats or any(np.isinf(given.astype(np.float64)).any() for given in floats)
    return np.asarray(np.isnan(wide) if is_passed_on else ~np.isfinite(wide))


def _deviation(stacked: Array, want: Array) -> Array:
    """The greatest distance from `want`, and inf where one is NaN."""
    apart = np.abs(stacked.astype(np.float64) - want.astype(np.float64))
    if not is_float(name_of(want.dtype)):  # float64 can't tell large integers apart
        apart = np.maximum(apart, stacked != want)
    elif not np.isfinite(apart).all():
        apart = np.where(stacked == want, 0.0, np.where(np.isnan(apart), np.inf, apart))
    return np.asarray(apart.max(axis=0))


@cache
def _draws() -> Array:
    return Random("replays").integers((_DRAWS,), 0, 2**31 - 1)


def _random(shape: Shape, turn: int) -> Array:
    start = turn * 7919 % _DRAWS
    return _draws().take(np.arange(start, start + math.prod(shape)), mode="wrap").reshape(shape)


def _drawn_from(candidates: Array, turn: int) -> Array:
    picks = _random((REPLAYS, *candidates.shape[1:]), turn) // 2 % len(candidates)
    picks[0], picks[1] = candidates.argmax(axis=0), candidates.argmin(axis=0)
    return np.take_along_axis(candidates, picks, axis=0)


def _moved(replays: Array, want: Array, move: Array, turn: int) -> Array:
    if not move.any():
        return replays
    dtype, wide = name_of(want.dtype), replays.astype(np.float64)
    signs = _random(replays.shape, turn) % 2 * 2.0 - 1
    signs[0], signs[1] = 1, -1
    so_far = np.sign(wide[_FIRST_OUTWARD:] - want.astype(np.float64))
    signs[_FIRST_OUTWARD:] = np.where(np.abs(so_far) == 1, so_far, signs[_FIRST_OUTWARD:])
    if is_float(dtype):
        # A result that underflows to zero may live on in a wider intermediate.
        least = np.where(move > 0, spacing(np.zeros(()), dtype), 0.0)
        return round_to(wide + signs * np.maximum(move, least), dtype)
    stepped = np.clip(wide + signs * np.floor(move), *integer_range(dtype)).astype(replays.dtype)
    return np.where(move >= 1, stepped, replays)


def _anything(replays: Array, turn: int) -> Array:
    """What stands for an undefined element, so that all which follows from it shows."""
    dtype = name_of(replays.dtype)
    if is_float(dtype):
        largest = format_named(dtype).largest
        choices = round_to(np.array([np.nan, largest, -largest, 0.0]), dtype)
    else:
        ends = integer_range(dtype) if is_integer(dtype) else ()
        choices = np.array([*ends, 0, 1], replays.dtype)
    picks = _random(replays.shape, turn) // 2 % len(choices)
    for number in range(len(choices)):
        picks[number] = number
    anything = choices[picks]
    anything[-1] = replays[-1]  # such as the value that wrapping around gives
    return np.asarray(anything)
