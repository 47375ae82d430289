"""Runs a case of one operator on the reference."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from opconform.definitions import definition_of
from opconform.definitions.names import full_name
from opconform.definitions.operator_checks import signature_faults
from opconform.model.case import ACTIVATION_RANGES, Case, Quant, Tensor, integer_activation_range
from opconform.model.dtypes import Array, Shape, is_float, is_integer, name_of
from opconform.reference.errors import NoReference, TooLarge, require, require_room
from opconform.reference.expected import Expected, Output, settle
from opconform.reference.formats import format_named, narrowed, stored_as
from opconform.reference.indexing import axis_of
from opconform.reference.quantisation import dequantise, quantise
from opconform.reference.real import Real
from opconform.reference.registry import NEWEST_OPSET, Operator, operators
from opconform.reference.typical import error_model


def evaluate_operator(case: Case, narrowing: Mapping[str, str]) -> list[Expected | None]:
    operator = operator_for(case)
    inputs = [tensor and _real_input(tensor) for tensor in case.inputs]
    try:
        with np.errstate(all="ignore"), narrowed(narrowing):
            with error_model(is_typical=False) as model:
                expected = bounded_outputs(operator, case, inputs, narrowing)
            if not model.is_loose or case.is_quantised:
                return expected
            with error_model(is_typical=True):
                typical = bounded_outputs(operator, case, inputs, narrowing)
            return [_with_typical(*pair) for pair in zip(expected, typical, strict=True)]
    except MemoryError as error:
        raise TooLarge("the reference ran out of memory") from error


def bounded_outputs(
    operator: Operator, case: Case, inputs: Sequence[Array | None], narrowing: Mapping[str, str]
) -> list[Expected | None]:
    expected = outputs_of(operator, case, inputs)
    if any(each.dtype in narrowing for each in (*case.tensors, *expected) if each):
        return _admit_narrowed_inputs(operator, case, inputs, expected, narrowing)
    return expected


def _with_typical(worst: Expected | None, typical: Expected | None) -> Expected | None:
    if worst and typical and is_float(worst.dtype) and (typical.allowed < worst.allowed).any():
        return replace(worst, typical=np.minimum(typical.allowed, worst.allowed))
    return worst


def operator_for(case: Case) -> Operator:
    operator = operators().get(name := full_name(case.op, case.domain))
    if operator is None:
        raise NoReference(f"the reference lacks {name}")
    is_too_old = case.opset < operator.since and not operator.definition.predates_onnx
    if is_too_old or (case.opset > NEWEST_OPSET and not case.domain):
        raise NoReference(f"the reference lacks {name} at opset {case.opset}")
    if case.domain and not case.expect_error:
        for _, cause in signature_faults(replace(case, outputs=()), case.opset):
            raise NoReference(f"the reference lacks this form: {cause}")
    if unknown := sorted(case.attrs.keys() - operator.keywords):
        raise NoReference(f"the reference lacks {case.op}'s attribute {unknown[0]}")
    return operator


def _check_channels(quant: Quant, shape: Shape) -> None:
    if quant.axis is not None:
        channels = shape[axis_of(quant.axis, len(shape))]
        cause = f"quant has {len(quant.scale)} scales for the {channels} channels of its axis"
        require(len(quant.scale) == channels, cause)


def _real_input(tensor: Tensor) -> Array:
    require_room(tensor.dims)
    if tensor.quant:
        _check_channels(tensor.quant, tensor.dims)
    values = dequantise(tensor.values, tensor.quant) if tensor.quant else tensor.values.view()
    values.flags.writeable = False
    return values


def outputs_of(
    operator: Operator, case: Case, inputs: Sequence[Array | None]
) -> list[Expected | None]:
    context = {"opset": case.opset, "outputs": len(case.outputs) or 1}
    asked = {key: value for key, value in context.items() if key in operator.keywords}
    returned = operator.function(*inputs, **{**operator.signature_defaults, **case.attrs, **asked})
    outputs = list(returned) if isinstance(returned, Sequence) else [returned]
    if operator.origin == "user":
        _refuse_plain_floats(operator, outputs)
    if not case.outputs:
        return [None if output is None else _finish(case, output, None) for output in outputs]
    if len(outputs) != len(case.outputs):
        is_variadic = definition_of(case.op, case.domain).has_variadic_outputs(case.opset)
        cause = f"it makes {len(outputs)} parts, and {len(case.outputs)} are listed"
        require(not is_variadic, cause)
    finished: list[Expected | None] = []
    for position, tensor in enumerate(case.outputs):
        output = outputs[position] if position < len(outputs) else None
        if tensor and output is None:
            raise NoReference(f"the reference lacks output {position} of {case.op}")
        finished.append(_finish(case, output, tensor) if tensor and output is not None else None)
    return finished


def _refuse_plain_floats(operator: Operator, outputs: Sequence[Output | None]) -> None:
    """NumPy's own rounding would be taken for the one right answer, and fail honest kernels."""
    for output in outputs:
        if isinstance(output, np.ndarray | np.generic) and is_float(name_of(output.dtype)):
            raise TypeError(
                f"the function of {operator.name} returned floats without a bound; "
                "compute on real(x), or return exact(values) if no kernel may round them"
            )


def _finish(case: Case, output: Output, declared: Tensor | None) -> Expected:
    expected = settle(output)
    if case.activation and is_float(expected.dtype):
        bounded = Real(expected.want.astype(np.float64), expected.allowed, expected.dtype)
        expected = settle(bounded.clip(*ACTIVATION_RANGES[case.activation]))
    elif case.activation and is_integer(expected.dtype):
        limits = integer_activation_range(case.activation, expected.dtype)
        clipped = np.clip(expected.want, *limits).astype(expected.want.dtype)
        expected = replace(expected, want=np.asarray(clipped))
    if declared is None or declared.quant is None:
        return expected
    _check_channels(declared.quant, expected.want.shape)
    scale, zero_point = declared.quant.arrays(expected.want.ndim)
    moved = not isinstance(output, Real) and all(
        tensor.quant in (None, declared.quant) for tensor in case.tensors
    )
    steps = expected.want.astype(np.float64) / scale
    return quantise(steps, expected.allowed / scale, zero_point, declared.dtype, moved=moved)


def _ties_away(steps: Array) -> Array:
    """One of the ways in which GPUs round to TF32."""
    return np.asarray(np.trunc(steps + np.copysign(0.5, steps)))


def _admit_narrowed_inputs(
    operator: Operator,
    case: Case,
    inputs: Sequence[Array | None],
    expected: list[Expected | None],
    narrowing: Mapping[str, str],
) -> list[Expected | None]:
    """Widens the bounds to what the operator gives on inputs that the device has rounded.

    `Real` covers arithmetic. This covers what is otherwise exact: moving, comparing, selecting.
    """
    steering = definition_of(case.op, case.domain).steering
    for to_integer in (np.rint, _ties_away, np.trunc):
        stored = [
            stored_as(values, narrowing[name_of(values.dtype)], to_integer)
            if values is not None and name_of(values.dtype) in narrowing and at not in steering
            else values
            for at, values in enumerate(inputs)
        ]
        others = outputs_of(operator, case, stored)
        expected = [
            first and other and _spanning(first, other)
            for first, other in zip(expected, others, strict=True)
        ]
    return [each and _admit_narrowed_output(each, narrowing) for each in expected]


def _spanning(first: Expected, other: Expected) -> Expected:
    if first.want.shape != other.want.shape:
        raise NoReference("at this precision the output's shape depends on rounding")
    same = (first.want == other.want) | ((first.want != first.want) & (other.want != other.want))
    if is_float(first.dtype) or first.unrounded is not None:
        apart = np.abs(first.want.astype(np.float64) - other.want.astype(np.float64))
        apart = np.where(same, 0.0, np.where(np.isfinite(apart), apart, np.inf))
    else:
        apart = np.where(same, 0.0, np.inf)
    allowed = np.where(other.judged, np.maximum(first.allowed, apart), np.inf)
    return replace(first, allowed=allowed)


def _admit_narrowed_output(expected: Expected, narrowing: Mapping[str, str]) -> Expected:
    if expected.dtype not in narrowing:
        return expected
    precision = narrowing[expected.dtype]
    want = expected.want.astype(np.float64)
    limits = format_named(precision)
    inexact = np.isfinite(want) & (stored_as(want, precision, np.trunc) != want)
    lost = np.where(np.abs(want) < limits.tiny, limits.tiny, limits.step(want))
    lost = np.where(np.abs(want) > limits.largest, np.inf, lost)
    return replace(expected, allowed=np.maximum(expected.allowed, np.where(inexact, lost, 0.0)))
