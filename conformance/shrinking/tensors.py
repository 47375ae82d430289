"""Moves on a case's inputs, and on the attributes of its one operator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from opconform.definitions import definition_of, steering_inputs
from opconform.model.case import Case, Quant, Tensor
from opconform.model.dtypes import Array, is_float, is_integer
from opconform.shrinking.runs import joined, with_run

_MOST_PARTS = 32
_MOST_PARTS_IN_A_GRAPH = 2  # it has more inputs, and costs more to run

_Axis = tuple[int, int]  # an input's position, and one of its axes
_Edit = Callable[[Case], Case]  # of one run


def _with_values(tensor: Tensor, values: Array, quant: Quant | None = None) -> Tensor:
    values = np.asarray(values)
    return replace(tensor, shape=values.shape, data=values, quant=quant or tensor.quant)


def _with_inputs(case: Case, changed: dict[int, Tensor | None]) -> Case:
    inputs = [changed.get(at, tensor) for at, tensor in enumerate(case.inputs)]
    while inputs and inputs[-1] is None:
        inputs.pop()
    return replace(case, inputs=tuple(inputs))


def _data_inputs(case: Case) -> dict[int, Tensor]:
    steering = steering_inputs(case)
    return {at: given for at, given in enumerate(case.inputs) if given and at not in steering}


def _cut(case: Case, axes: Sequence[_Axis], keep: slice) -> Case:
    tensors = _data_inputs(case)
    for at, axis in axes:
        tensor, quant = tensors[at], tensors[at].quant
        if axis >= len(tensor.dims) or tensor.dims[axis] < 2:  # in another run
            continue
        if quant and quant.axis is not None and quant.axis % len(tensor.dims) == axis:
            quant = replace(quant, scale=quant.scale[keep], zero_point=quant.zero_point[keep])
        tensors[at] = _with_values(tensor, tensor.values[(slice(None),) * axis + (keep,)], quant)
    return _with_inputs(case, dict(tensors))


def _cuts(case: Case) -> Iterator[_Edit]:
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
            yield from (partial(_cut, axes=group, keep=keep) for group in groups)
    yield _without_leading_ones


def _without_leading_ones(case: Case) -> Case:
    changed: dict[int, Tensor | None] = {
        at: _with_values(tensor, tensor.values[0, ...])
        for at, tensor in _data_inputs(case).items()
        if len(tensor.dims) > 1 and tensor.dims[0] == 1 and not (tensor.quant and tensor.quant.axis)
    }
    return _with_inputs(case, changed)


def _size(case: Case) -> int:
    tensors = (tensor for run in case.runs() for tensor in run.inputs if tensor)
    return sum(len(tensor.dims) + sum(tensor.dims) for tensor in tensors)


def smaller(case: Case) -> Iterator[Case]:
    runs, size = case.runs(), _size(case)

    def candidates() -> Iterator[Case]:
        if case.then:
            yield from (joined(list(map(cut, runs))) for cut in _cuts(runs[0]))
        for at, run in enumerate(runs):
            yield from (with_run(runs, at, cut(run)) for cut in _cuts(run))

    return (candidate for candidate in candidates() if _size(candidate) < size)


def barer(case: Case) -> Iterator[Case]:
    kept = definition_of(case.op, case.domain).always_stated
    for name in (name for name in case.attrs if name not in kept):
        yield replace(case, attrs={key: case.attrs[key] for key in case.attrs if key != name})
    for at, tensor in enumerate(case.inputs):
        if tensor and not case.graph:
            yield joined([_with_inputs(run, {at: None}) for run in case.runs()])
    if case.activation:
        yield replace(case, activation=None)


def in_float32(case: Case) -> Iterator[Case]:
    """Shows whether the dtype matters. Each attempt converts all the tensors of one."""

    def converted(run: Case, dtype: str) -> Case:
        inputs: dict[int, Tensor | None] = {
            at: replace(tensor, dtype="float32", data=tensor.values.astype(np.float32))
            for at, tensor in _data_inputs(run).items()
            if tensor.dtype == dtype
        }
        outputs = (
            t and (replace(t, dtype="float32") if t.dtype == dtype else t) for t in run.outputs
        )
        return replace(_with_inputs(run, inputs), outputs=tuple(outputs))

    for dtype in dict.fromkeys(tensor.dtype for tensor in _data_inputs(case).values()):
        if dtype != "float32" and (is_float(dtype) or is_integer(dtype)) and not case.is_quantised:
            yield joined([converted(run, dtype) for run in case.runs()])


def _plainness(values: Array) -> int:
    wide = values.astype(np.float64)
    is_whole = np.isfinite(wide) & (wide == np.rint(wide))
    return int(is_whole.sum() + (wide == 1).sum() + 2 * ((wide == 0) & ~np.signbit(wide)).sum())


def _is_a_scale(case: Case, at: int, tensor: Tensor) -> bool:
    if not case.graph:
        return at in definition_of(case.op, case.domain).scales
    return any(
        name == tensor.name and position in definition_of(node.op, node.domain).scales
        for node in case.graph
        for position, name in enumerate(node.inputs)
    )


def _plainer(case: Case) -> Iterator[Case]:
    most_parts = _MOST_PARTS_IN_A_GRAPH if case.graph else _MOST_PARTS
    for at, tensor in _data_inputs(case).items():
        if not (is_float(tensor.dtype) or is_integer(tensor.dtype)):
            continue
        flat = tensor.values.reshape(-1)
        whole = np.rint(flat.astype(np.float64)) if is_float(tensor.dtype) else flat
        parts, is_a_scale = 1, _is_a_scale(case, at, tensor)
        while parts <= min(2 * flat.size - 1, most_parts):
            for span in np.array_split(np.arange(flat.size), parts):
                for plain in (0, 1, whole[span]):
                    values = flat.copy()
                    values[span] = plain
                    if _plainness(values) > _plainness(flat) and (values.all() or not is_a_scale):
                        changed = _with_values(tensor, values.reshape(tensor.dims))
                        yield _with_inputs(case, {at: changed})
            parts *= 2


def plainer(case: Case) -> Iterator[Case]:
    runs = case.runs()
    for at, run in enumerate(runs):
        yield from (with_run(runs, at, changed) for changed in _plainer(run))
