"""Gives a case that was built in Python the checks and the reading that a spec gets."""

from dataclasses import replace
from typing import Any

import numpy as np

from opconform.definitions.checks import case_faults
from opconform.model.case import Case, Tensor
from opconform.model.errors import UsageError


def as_if_read(case: Case) -> Case:
    """Raises UsageError, so that no runtime is blamed for a mistake in the case."""
    for tensor in (*case.inputs, *case.outputs):
        if not isinstance(tensor, Tensor | None):
            raise UsageError(f"{case.id}: inputs and outputs are Tensors; use Tensor.of(array)")
    if case.skip:
        return case
    if any(tensor.data is None for tensor in case.inputs if tensor):
        raise UsageError(f"{case.id}: every input needs values")
    if faults := case_faults(case):
        raise UsageError(f"{case.id}: {'; '.join(faults)}")
    attrs = {name: as_stored(value) for name, value in case.attrs.items()}
    inputs = list(case.inputs)
    if inputs and inputs[0] and all(tensor.const for tensor in inputs if tensor):
        # With nothing to feed, a runtime could fold the graph instead of running a kernel.
        inputs[0] = replace(inputs[0], const=False)
    return replace(case, attrs=attrs, inputs=tuple(inputs))


def as_stored(value: Any) -> Any:
    """An attribute as a spec would give it: lists, and floats that float32 holds."""
    if isinstance(value, list | tuple):
        return [as_stored(each) for each in value]
    return float(np.float32(value)) if isinstance(value, float | np.floating) else value
