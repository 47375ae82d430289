"""Makes a failing case smaller and plainer for as long as it fails in the same way."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from opconform.definitions import definition_of
from opconform.definitions.checks import case_faults
from opconform.model.case import Case, Quant, Tensor
from opconform.model.dtypes import Array, is_float, is_integer
from opconform.model.result import Result

MOST_SECONDS = 120
_MOST_PARTS = 32

_Axis = tuple[int, int]  # an input's position, and one of its axes


def _symptom(result: Result) -> tuple[str, str | None, str]:
    """Another error message or signal would be another bug."""
    words = re.sub(r"[^A-Za-z]+", " ", result.message) if result.status != "fail" else ""
    return result.status, result.kind, words


def _with_values(tensor: Tensor, values: Array, quant: Quant | None = None) -> Tensor:
    values = np.asarray(values)
    return replace(tensor, shape=values.shape, data=values, quant=quant or tensor.quant)


def _with_inputs(case: Case, changed: dict[int, Tensor | None]) -> Case:
    inputs = [changed.get(at, tensor) for at, tensor in enumerate(case.inputs)]
    while inputs and inputs[-1] is None:
        inputs.pop()
    return replace(case, inputs=tuple(inputs))


def _data_inputs(case: Case) -> dict[int, Tensor]:
    steering = definition_of(case.op, case.domain).steering
    return {at: each for at, each in enumerate(case.inputs) if each and at not in steering}


def _cut(case: Case, axes: Sequence[_Axis], keep: slice) -> Case:
    tensors = _data_inputs(case)
    for at, axis in axes:
        tensor, quant = tensors[at], tensors[at].quant
        if quant and quant.axis is not None and quant.axis % len(tensor.dims) == axis:
            quant = replace(quant, scale=quant.scale[keep], zero_point=quant.zero_point[keep])
        tensors[at] = _with_values(tensor, tensor.values[(slice(None),) * axis + (keep,)], quant)
    return _with_inputs(case, dict(tensors))


def _smaller(case: Case) -> Iterator[Case]:
    tensors = _data_inputs(case)
    by_length: dict[int, list[_Axis]] = {}
    for at, tensor in tensors.items():
        for axis, length in enumerate(tensor.dims):
            if length > 1:
                by_length.setdefault(length, []).append((at, axis))
    for length, axes in sorted(by_length.items(), reverse=True):
        # Axes of one length are often one axis of the operator, so they first go together.
        from_the_end = {(at, axis): axis - len(tensors[at].dims) for at, axis in axes}
        aligned = [[a for a in axes if from_the_end[a] == end] for end in from_the_end.values()]
        pairs = [[first, second] for first in axes for second in axes if first[0] < second[0]]
        groups = dict.fromkeys(map(tuple, [axes, *aligned, *pairs, *([axis] for axis in axes)]))
        half = length // 2
        for keep in (slice(half), slice(half, None), slice(length - 1), slice(1, None)):
            yield from (_cut(case, group, keep) for group in groups)
    leading_ones = {
        at: _with_values(each, each.values[0])
        for at, each in tensors.items()
        if len(each.dims) > 1 and each.dims[0] == 1 and not (each.quant and each.quant.axis)
    }
    if leading_ones:
        yield _with_inputs(case, dict(leading_ones))


def _barer(case: Case) -> Iterator[Case]:
    for name in case.attrs:
        yield replace(case, attrs={key: each for key, each in case.attrs.items() if key != name})
    yield from (_with_inputs(case, {at: None}) for at, each in enumerate(case.inputs) if each)
    if case.activation:
        yield replace(case, activation=None)


def _plainness(values: Array) -> int:
    wide = values.astype(np.float64)
    is_whole = np.isfinite(wide) & (wide == np.rint(wide))
    return int(is_whole.sum() + (wide == 1).sum() + 2 * ((wide == 0) & ~np.signbit(wide)).sum())


def _plainer(case: Case) -> Iterator[Case]:
    for at, tensor in _data_inputs(case).items():
        if not (is_float(tensor.dtype) or is_integer(tensor.dtype)):
            continue
        flat = tensor.values.reshape(-1)
        whole = np.rint(flat.astype(np.float64)) if is_float(tensor.dtype) else flat
        parts = 1
        while parts <= min(2 * flat.size - 1, _MOST_PARTS):
            for span in np.array_split(np.arange(flat.size), parts):
                for plain in (0, 1, whole[span]):
                    values = flat.copy()
                    values[span] = plain
                    if _plainness(values) > _plainness(flat):
                        changed = _with_values(tensor, values.reshape(tensor.dims))
                        yield _with_inputs(case, {at: changed})
            parts *= 2


def shrink(case: Case, result: Result, run: Callable[[Case], Result]) -> tuple[Case, Result]:
    """Gives `case` itself back if nothing smaller fails alike. Goldens come from the reference."""
    if case.expect_error:
        return case, result
    wanted = _symptom(result)
    current = case.without_goldens()
    best = case, result
    deadline = time.monotonic() + MOST_SECONDS
    tried: set[str] = set()

    def step(moves: Callable[[Case], Iterator[Case]]) -> bool:
        nonlocal current, best
        for candidate in moves(current):
            if time.monotonic() > deadline:
                break
            is_fed = any(not tensor.const for tensor in candidate.inputs if tensor)
            if not is_fed or case_faults(candidate) or (digest := candidate.digest()) in tried:
                continue
            tried.add(digest)
            if _symptom(outcome := run(candidate)) == wanted:
                current, best = candidate, (candidate, outcome)
                return True
        return False

    with np.errstate(all="ignore"):
        while step(_smaller) or step(_barer) or step(_plainer):
            pass
    return best
