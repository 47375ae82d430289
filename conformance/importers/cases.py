"""Turns a recorded run into a case, and holds it against the reference."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.definitions import definition_of
from opconform.definitions.checks import case_faults, default_opset, first_valid_opset
from opconform.definitions.definition import const_positions
from opconform.importers.evaluator.trace import EXACT, OperatorRun, widest
from opconform.importers.limits import MAX_CASE_ELEMENTS, Unreadable
from opconform.importers.operation import Operation, reshaped
from opconform.judging.golden import GoldenCheck, check_golden
from opconform.model.case import Case, Source, Tensor, Tolerance
from opconform.model.dtypes import is_float, is_integer
from opconform.reference import ReferenceRefusal, evaluate

DISAGREES = "disagrees"
_SET_APART = {
    "disagrees": DISAGREES,
    "undefined": "rests on what the definition leaves open",
    "unchecked": "can't be checked",
}


def case_of(run: OperatorRun, source: Source) -> Case:
    """Raises Unreadable where the run has no faithful form as a case."""
    operation = run.translate()
    if any(result.is_flat for result in run.results) and not run.must_fail:
        operation = _with_defined_shapes(operation)
    if run.must_fail:
        operation = replace(operation, outputs=_without_values(operation))
    case = _valid_case(operation)
    if (
        sum(tensor.values.size for tensor in case.tensors if tensor.data is not None)
        > MAX_CASE_ELEMENTS
    ):
        raise Unreadable(f"has more than {MAX_CASE_ELEMENTS:,} elements")
    source = replace(source, note=operation.note, tolerance=_tolerance(run))
    return replace(case, source=source, expect_error=run.must_fail)


def checked(case: Case) -> Case:
    """The case, set apart with the reason unless the reference confirms it."""
    check: GoldenCheck = check_golden(case)
    if check.verdict == "agrees":
        return case
    if case.expect_error:
        if check.verdict == "unchecked":
            raise Unreadable(f"expects a refusal that the reference can't confirm: {check.message}")
        raise Unreadable("expects a refusal that ONNX's definition does not call for")
    if check.verdict == "invalid":
        raise Unreadable(f"ONNX's definition refuses its input: {check.message.partition(': ')[2]}")
    message = check.message.removeprefix("the reference disagrees: ")
    return replace(case, skip=f"{_SET_APART[check.verdict]}: {message}")


def declared_outputs(operation: Operation) -> list[Tensor]:
    """The dtype and shape that the operator's definition gives each output. Never the values."""
    case = _valid_case(replace(operation, outputs=_without_values(operation)))
    try:
        return [Tensor(output.dtype, output.want.shape) for output in evaluate(case) if output]
    except ReferenceRefusal as refusal:
        raise Unreadable(f"its result's shape is not known: {refusal}") from None


def _with_defined_shapes(operation: Operation) -> Operation:
    """For tests that compare only a flat buffer: its shape is the one that the operator defines."""
    try:
        shapes = [output.dims for output in declared_outputs(operation)]
    except Unreadable:
        return operation
    outputs = list(operation.outputs)
    for position, (tensor, shape) in enumerate(zip(outputs, shapes, strict=False)):
        if tensor and tensor.dims != shape and tensor.values.size == math.prod(shape):
            outputs[position] = reshaped(tensor, shape)
            note = operation.note or "the test compares flat values; their shape is the operator's"
            operation = replace(operation, outputs=outputs, note=note)
    return operation


def _without_values(operation: Operation) -> list[Tensor | None]:
    """Outputs as far as the operator depends on them, which is only by their number."""
    opset = operation.opset or default_opset(operation.op)
    if len(operation.outputs) <= definition_of(operation.op, operation.domain).required_outputs(
        opset
    ):
        return []
    return [output and Tensor(output.dtype, None) for output in operation.outputs]


def _valid_case(operation: Operation) -> Case:
    inputs = _trimmed(list(operation.inputs))
    stated = [True if tensor and tensor.const else None for tensor in inputs]
    steering = definition_of(operation.op, operation.domain).steering
    const = const_positions([tensor is not None for tensor in inputs], steering, stated)
    case = Case(
        id="",
        op=operation.op,
        domain=operation.domain,
        opset=operation.opset or default_opset(operation.op),
        inputs=tuple(
            tensor and replace(tensor, const=at in const) for at, tensor in enumerate(inputs)
        ),
        outputs=tuple(_trimmed(list(operation.outputs))),
        attrs={name: _as_stored(value) for name, value in operation.attrs.items()},
        activation=operation.activation,
    )
    if operation.opset is None:
        case = replace(case, opset=first_valid_opset(case) or case.opset)
    if faults := case_faults(case):
        raise Unreadable(f"does not fit the operator's signature in ONNX: {faults[0]}")
    return case


def _trimmed(tensors: list[Tensor | None]) -> list[Tensor | None]:
    while tensors and tensors[-1] is None:
        tensors.pop()
    return tensors


def _as_stored(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_as_stored(item) for item in value]
    return float(np.float32(value)) if isinstance(value, float) else value


def _tolerance(run: OperatorRun) -> Tolerance | None:
    """The widest that the test allows any output. On integers it is counted in steps."""
    if run.must_fail:
        return None
    total = EXACT
    for result in run.results:
        limits = result.tolerance
        if is_integer(result.dtype):
            total = widest(total, Tolerance(steps=max(limits.steps, math.floor(limits.atol))))
        elif is_float(result.dtype):
            total = widest(total, replace(limits, steps=0))
    return Tolerance(exact=True) if total == EXACT else total
