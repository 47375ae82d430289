"""Gives a case that was built in Python the checks and the reading that a spec gets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from opconform.definitions import steering_inputs
from opconform.definitions.checks import case_faults
from opconform.definitions.definition import const_positions
from opconform.model.case import Case, GraphNode, Rerun, Tensor, position_among
from opconform.model.errors import UsageError

_T = TypeVar("_T")


def as_if_read(case: Case) -> Case:
    """Raises UsageError, so that no runtime is blamed for a mistake in the case."""
    later = [
        tensor
        for rerun in _of_type(case, "then", Rerun)
        for tensor in (*rerun.inputs, *rerun.outputs)
    ]
    for tensor in (*case.inputs, *case.outputs, *later):
        if not isinstance(tensor, Tensor | None):
            raise UsageError(f"{case.id}: inputs and outputs are Tensors; use Tensor.of(array)")
    for node in _of_type(case, "graph", GraphNode):
        if isinstance(node.inputs, str) or isinstance(node.outputs, str):
            raise UsageError(f"{case.id}: a node's inputs and outputs are lists of names")
    if case.skip:
        return case
    if any(tensor.data is None for tensor in case.inputs if tensor):
        raise UsageError(f"{case.id}: every input needs values")
    graph = tuple(replace(node, attrs=_stored_attributes(node.attrs)) for node in case.graph)
    case = replace(case, attrs=_stored_attributes(case.attrs), graph=graph)
    case = with_const_settled(case, [tensor and tensor.const for tensor in case.inputs])
    if faults := case_faults(case):
        raise UsageError(f"{case.id}: {'; '.join(faults)}")
    return case


def _of_type(case: Case, field: str, kind: type[_T]) -> Sequence[_T]:
    items = getattr(case, field)
    if not isinstance(items, tuple | list) or not all(isinstance(item, kind) for item in items):
        raise UsageError(f"{case.id}: {field} is a tuple of {kind.__name__}s")
    return items


def with_const_settled(case: Case, stated: Sequence[bool | None]) -> Case:
    """Unless `stated` or fed by a later run, an input that steers shape is const."""
    changed = {
        position_among(case.inputs, tensor, at)
        for rerun in case.then
        for at, tensor in enumerate(rerun.inputs)
        if tensor
    }
    steering = {*steering_inputs(case)} - changed
    const = const_positions([tensor is not None for tensor in case.inputs], steering, stated)
    if all(tensor.const == (at in const) for at, tensor in enumerate(case.inputs) if tensor):
        return case
    inputs = (
        tensor and replace(tensor, const=at in const) for at, tensor in enumerate(case.inputs)
    )
    return replace(case, inputs=tuple(inputs))


def _stored_attributes(attrs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: as_stored(value) for name, value in attrs.items()}


def as_stored(value: Any) -> Any:
    """An attribute as a spec gives it: lists, plain integers, and floats that float32 holds."""
    if isinstance(value, list | tuple):
        return [as_stored(item) for item in value]
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    return float(np.float32(value)) if isinstance(value, float | np.floating) else value
