"""Holds a case of one operator against its signature."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from opconform.definitions import definition_of
from opconform.definitions.names import split_name
from opconform.definitions.registry import known_domains, operator_names
from opconform.definitions.schemas import (
    DTYPE_ATTRIBUTES,
    OUTPUT_DTYPE_ATTRIBUTES,
    Parameter,
    Schema,
    latest_opsets,
)
from opconform.model.case import ACTIVATION_RANGES, Case, Tensor
from opconform.model.dtypes import BY_ONNX_NUMBER, NAMES, integer_range, is_float, is_integer
from opconform.model.errors import did_you_mean

# The keys that lead to the part of a case at fault, such as ("inputs", 0), and the cause.
PlacedFault: TypeAlias = tuple[tuple[str | int, ...], str]

_ELEMENT_TYPES: dict[str, tuple[type, ...]] = {
    "INT": (int, np.integer),
    "FLOAT": (float, int, np.floating),
    "STRING": (str,),
    "TENSOR": (np.ndarray,),
}
_KIND_WORDS = {
    "INT": "an integer",
    "INTS": "a list of integers",
    "FLOAT": "a number",
    "FLOATS": "a list of numbers",
    "STRING": "a string",
    "STRINGS": "a list of strings",
    "TENSOR": "a tensor",
}


def operator_faults(case: Case, opset: int) -> Iterator[PlacedFault]:
    yield from _format_faults(case)
    needs_reference = not case.expect_error and lacks_goldens(case)
    if is_held_to_signature(case.op, case.domain, needs_reference):
        yield from signature_faults(case, opset)
    elif needs_reference:
        yield ("outputs",), no_reference(case.op, case.domain)


def lacks_goldens(case: Case) -> bool:
    outputs = [tensor for tensor in case.outputs if tensor]
    return not outputs or any(tensor.data is None for tensor in outputs)


def is_held_to_signature(op: str, domain: str, needs_reference: bool) -> bool:
    """ONNX Runtime adds to its operators without a new opset, so a spec may know more than we."""
    if domain in latest_opsets():
        return True
    definition = definition_of(op, domain)
    return bool(definition.signature) and (needs_reference or definition.origin == "user")


def no_reference(op: str, domain: str) -> str:
    hint = did_you_mean(domain, latest_opsets()) or did_you_mean(op, operator_names(domain))
    cause = f"{op} of domain {domain!r} has no reference, so every output needs values"
    return cause + (hint or "; or name the file that defines it, with --operators")


def signature_faults(case: Case, opset: int) -> Iterator[PlacedFault]:
    definition = definition_of(case.op, case.domain)
    if definition.predates_onnx and opset >= 1:
        opset = max(opset, definition.history[0].since)
    if fault := operator_fault(case.op, opset, case.domain):
        yield fault
        return
    schema = definition.schema_at(opset)
    assert schema is not None
    title = f"{case.op} at opset {opset}"
    yield from _attribute_faults(case, schema, title)
    yield from _arity_faults("inputs", case.inputs, schema.inputs, schema.input_counts, title)
    if case.outputs:
        counts = schema.output_counts
        yield from _arity_faults("outputs", case.outputs, schema.outputs, counts, title)
    if not case.expect_error:
        yield from _type_faults(case, schema, title)


def operator_fault(op: str, opset: int, domain: str) -> PlacedFault | None:
    """Why the domain lacks `op` at `opset`, if it does."""
    versions = definition_of(op, domain).history
    if not versions:
        bare, prefix = split_name(op)
        homes = [each for each in known_domains() if op in operator_names(each)]
        hint = f"; it is in domain {homes[0]!r}" if homes else ""
        hint = f"; write op {bare!r} and domain {prefix!r} apart" if prefix else hint
        return ("op",), f"unknown operator {op!r}{hint or did_you_mean(op, operator_names(domain))}"
    latest = latest_opsets().get(domain, max(opset, 1))
    if not 1 <= opset <= latest:
        return ("opset",), f"opset {opset} is not among the installed onnx's, 1 to {latest}"
    schema = definition_of(op, domain).schema_at(opset)
    if schema is None:
        return ("opset",), f"{op} first appears at opset {versions[0].since}, after {opset}"
    if schema.deprecated:
        valid = ", ".join(str(each.since) for each in versions if not each.deprecated)
        return ("opset",), f"{op} is deprecated at opset {opset}; set opset to one of: {valid}"
    return None


def _format_faults(case: Case) -> Iterator[PlacedFault]:
    for side, tensors in (("inputs", case.inputs), ("outputs", case.outputs)):
        for position, tensor in enumerate(tensors):
            if tensor and tensor.quant and (cause := _quant_fault(tensor)):
                yield (side, position, "quant"), cause
    if case.outputs and not any(case.outputs):
        yield ("outputs",), "every output is null, so there is nothing to judge"
    if case.activation is None:
        return
    if case.activation not in ACTIVATION_RANGES:
        hint = did_you_mean(case.activation, ACTIVATION_RANGES)
        yield ("activation",), f"unknown activation {case.activation!r}{hint}"
    result = case.outputs[0] if case.outputs else None
    if result and not (is_float(result.dtype) or is_integer(result.dtype)):
        yield ("activation",), f"an activation can't clip a {result.dtype} output"


def _quant_fault(tensor: Tensor) -> str | None:
    quant, shape = tensor.quant, tensor.shape
    assert quant is not None
    if not is_integer(tensor.dtype):
        return f"quant belongs on an integer tensor, not on {tensor.dtype}"
    if not quant.scale or not all(0 < scale < np.inf for scale in quant.scale):
        return "each quant scale must be positive and finite"
    if len(quant.zero_point) != len(quant.scale):
        return f"quant has {len(quant.scale)} scales but {len(quant.zero_point)} zero points"
    least, greatest = integer_range(tensor.dtype)
    if not least <= min(quant.zero_point) <= max(quant.zero_point) <= greatest:
        return f"each zero_point of {tensor.dtype} must be from {least} to {greatest}"
    if quant.axis is None:
        return "quant needs an axis for per-channel scales" if len(quant.scale) > 1 else None
    if shape is None:
        return None
    if not -len(shape) <= quant.axis < len(shape):
        return f"quant axis {quant.axis} is outside a tensor of rank {len(shape)}"
    if shape[quant.axis] != len(quant.scale):
        return (
            f"quant has {len(quant.scale)} scales for the {shape[quant.axis]} channels of its axis"
        )
    return None


def _is_kind(value: Any, kind: str) -> bool:
    if kind in _ELEMENT_TYPES:
        return isinstance(value, _ELEMENT_TYPES[kind])
    return isinstance(value, list | tuple) and all(_is_kind(each, kind[:-1]) for each in value)


def _attribute_faults(case: Case, schema: Schema, title: str) -> Iterator[PlacedFault]:
    for name, value in case.attrs.items():
        kind = schema.attributes.get(name)
        if kind is None:
            versions = definition_of(case.op, case.domain).history
            opsets = [str(each.since) for each in versions if name in each.attributes]
            if any(name == parameter.name for parameter in schema.inputs):
                hint = "; there it is an input"
            elif opsets:
                hint = f"; it has at opset {', '.join(opsets)}"
            else:
                hint = did_you_mean(name, schema.attributes)
            yield ("attrs", name), f"{title} has no attribute {name!r}{hint}"
        elif kind not in _KIND_WORDS:
            yield ("attrs", name), f"attribute {name!r} is a {kind.lower()}, which no case can hold"
        elif not _is_kind(value, kind):
            yield ("attrs", name), f"attribute {name!r} must be {_KIND_WORDS[kind]}"
        elif kind == "INT" and not case.expect_error and _is_unknown_dtype(name, value):
            yield ("attrs", name), f"attribute {name!r} is {value}, which is no dtype's number"
    for name in sorted(schema.required_attributes - case.attrs.keys()):
        yield ("attrs",), f"{title} needs the attribute {name!r}"


def _is_unknown_dtype(name: str, number: int) -> bool:
    is_unset = number == 0 and name != "to"
    return name in DTYPE_ATTRIBUTES and number not in BY_ONNX_NUMBER and not is_unset


def _formal(parameters: Sequence[Parameter], position: int) -> Parameter | None:
    if position < len(parameters):
        return parameters[position]
    return parameters[-1] if parameters and parameters[-1].variadic else None


def _arity_faults(
    side: str,
    tensors: Sequence[Tensor | None],
    parameters: Sequence[Parameter],
    counts: range,
    title: str,
) -> Iterator[PlacedFault]:
    if len(tensors) not in counts:
        if parameters and parameters[-1].variadic:
            wanted = f"at least {counts.start}"
        else:
            wanted = f"{counts.start} to {counts[-1]}" if len(counts) > 1 else str(counts.start)
        names = ", ".join(parameter.name for parameter in parameters)
        yield (side,), f"{title} has {wanted} {side} ({names}), not {len(tensors)}"
    for position, tensor in enumerate(tensors):
        if tensor is None and (formal := _formal(parameters, position)) and not formal.optional:
            yield (side, position), f"{side[:-1]} {formal.name!r} of {title} is not optional"


def _computed_dtype(tensor: Tensor) -> str:
    return "float32" if tensor.quant else tensor.dtype


def _type_faults(case: Case, schema: Schema, title: str) -> Iterator[PlacedFault]:
    bound: dict[str, tuple[str, str]] = {}
    for side, tensors, parameters in (
        ("inputs", case.inputs, schema.inputs),
        ("outputs", case.outputs, schema.outputs),
    ):
        for position, tensor in enumerate(tensors):
            # Within a graph, a computed value's dtype may be unknown.
            if not (tensor and tensor.dtype and (formal := _formal(parameters, position))):
                continue
            dtype = _computed_dtype(tensor)
            if dtype not in formal.dtypes:
                allowed = ", ".join(name for name in NAMES if name in formal.dtypes)
                cause = f"takes {allowed or 'no plain tensor'}, not {_describe(tensor)}"
            elif formal.variable:
                first, wanted = bound.setdefault(formal.variable, (formal.name, dtype))
                if dtype == wanted:
                    continue
                cause = f"is {_describe(tensor)}, but must be {wanted} like {first!r}"
            else:
                continue
            yield (side, position), f"{side[:-1]} {formal.name!r} of {title} {cause}"
    result = case.outputs[0] if case.outputs else None
    result = result if result and result.dtype else None
    for name in sorted(OUTPUT_DTYPE_ATTRIBUTES & case.attrs.keys()):
        number = case.attrs[name]
        if not isinstance(number, int) or number not in BY_ONNX_NUMBER:
            continue
        asked = BY_ONNX_NUMBER[number]
        if result is None and asked not in schema.outputs[0].dtypes:
            yield ("attrs", name), f"{title} can't give {asked}"
        elif result and _computed_dtype(result) != asked:
            yield ("outputs", 0), f"the output is {_describe(result)}, but {name!r} says {asked}"


def _describe(tensor: Tensor) -> str:
    return f"quantised {tensor.dtype} (as float32)" if tensor.quant else tensor.dtype


def output_dtype(case: Case, position: int) -> str:
    """As far as the signature tells it from the inputs and attributes, or else ""."""
    schema = definition_of(case.op, case.domain).schema_at(case.opset)
    if schema is None or (output := _formal(schema.outputs, position)) is None:
        return ""
    for name in OUTPUT_DTYPE_ATTRIBUTES & case.attrs.keys() if position == 0 else ():
        if isinstance(case.attrs[name], int) and case.attrs[name] in BY_ONNX_NUMBER:
            return BY_ONNX_NUMBER[case.attrs[name]]
    if len(output.dtypes) == 1:
        return min(output.dtypes)
    for formal, tensor in zip(schema.inputs, case.inputs, strict=False):
        if tensor and output.variable and formal.variable == output.variable:
            return _computed_dtype(tensor)
    return ""
