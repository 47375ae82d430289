"""Operator signatures as plain Python: ONNX's schemas, and others in the same form."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER

# Integer attributes that hold a dtype's ONNX number. The first ones set the first output's dtype.
OUTPUT_DTYPE_ATTRIBUTES = frozenset(
    {"to", "dtype", "output_dtype", "output_datatype", "output_type"}
)
DTYPE_ATTRIBUTES = OUTPUT_DTYPE_ATTRIBUTES | {"stash_type", "precision", "softmax_precision"}


@dataclass(frozen=True)
class Parameter:
    """A formal input or output."""

    name: str
    dtypes: frozenset[str]
    variable: str | None  # tensors that share it have one dtype
    optional: bool = False
    variadic: bool = False


@dataclass(frozen=True)
class Schema:
    """An operator's signature, from opset `since` until its next one."""

    since: int
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    input_counts: range
    output_counts: range
    attributes: Mapping[str, str]  # name to ONNX's kind: INT, FLOATS, TENSOR, ...
    required_attributes: frozenset[str] = frozenset()
    deprecated: bool = False
    has_function: bool = False  # ONNX also defines it in terms of other operators
    defaults: Mapping[str, Any] = field(default_factory=dict)  # of the attributes that have one


@cache
def latest_opsets() -> dict[str, int]:
    """The newest opset of each domain that the installed `onnx` knows."""
    from onnx import defs

    return {domain: last for domain, (_, last) in defs.C.schema_version_map().items()}


@cache
def onnx_operator_names(domain: str) -> frozenset[str]:
    from onnx import defs

    return frozenset(schema.name for schema in defs.get_all_schemas() if schema.domain == domain)


def onnx_history(op: str, domain: str) -> tuple[Schema, ...]:
    from onnx import defs

    versions: list[Schema] = []
    opset = latest_opsets().get(domain, 0)
    while opset > 0 and defs.has(op, opset, domain):
        versions.insert(0, _from_onnx(defs.get_schema(op, opset, domain)))
        opset = versions[0].since - 1
    return tuple(versions)


def is_worded_alike(op: str, first: int, second: int) -> bool:
    """Whether two opsets describe an operator of ONNX's in the same words, types aside."""
    from onnx import defs

    def words(opset: int) -> list[str]:
        schema = defs.get_schema(op, opset)
        parts: list[Any] = [*schema.inputs, *schema.outputs, *schema.attributes.values()]
        return " ".join([schema.doc or "", *sorted(each.description for each in parts)]).split()

    return words(first) == words(second)


def signature(
    *,
    inputs: Mapping[str, str],
    types: Mapping[str, Collection[str]],
    attrs: Mapping[str, int | float],
) -> Schema:
    """Of an operator with one output, which has its first input's dtype.

    `inputs` maps each name to a type variable, `types` those to dtypes, and `attrs` to defaults.
    """
    formals = tuple(Parameter(name, frozenset(types[each]), each) for name, each in inputs.items())
    return Schema(
        since=1,
        inputs=formals,
        outputs=(Parameter("output", formals[0].dtypes, formals[0].variable),),
        input_counts=range(len(formals), len(formals) + 1),
        output_counts=range(1, 2),
        attributes={
            name: "FLOAT" if isinstance(default, float) else "INT"
            for name, default in attrs.items()
        },
        defaults=attrs,
    )


def attribute_value(proto: Any) -> Any:
    """ONNX's AttributeProto, as a case holds it."""
    from onnx import TensorProto, helper, numpy_helper

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return [plain(each) for each in value]
        if isinstance(value, TensorProto):
            return numpy_helper.to_array(value)
        return value.decode() if isinstance(value, bytes) else value

    return plain(helper.get_attribute_value(proto))


def attribute_proto(name: str, value: Any, kind: str | None) -> Any:
    """`kind` is that in the schema, where there is one."""
    from onnx import AttributeProto, helper, numpy_helper

    if isinstance(value, np.ndarray):
        value = numpy_helper.from_array(value)
    elif kind == "FLOAT":
        value = float(value)
    elif kind == "FLOATS":
        value = [float(each) for each in value]
    number = getattr(AttributeProto, kind) if kind else None
    return helper.make_attribute(name, value, attr_type=number)


@cache
def _dtypes_by_type_string() -> dict[str, str]:
    from onnx import TensorProto

    return {
        f"tensor({name.lower()})": BY_ONNX_NUMBER[number]
        for name, number in TensorProto.DataType.items()
        if number in BY_ONNX_NUMBER
    }


def _from_onnx(schema: Any) -> Schema:
    known = _dtypes_by_type_string()
    variables = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}

    def parameter(formal: Any) -> Parameter:
        variadic = formal.option.name == "Variadic"
        allowed = variables.get(formal.type_str, [formal.type_str])
        is_bound = formal.type_str in variables and (formal.is_homogeneous or not variadic)
        return Parameter(
            name=formal.name,
            dtypes=frozenset(known[each] for each in allowed if each in known),
            variable=formal.type_str if is_bound else None,
            optional=formal.option.name == "Optional",
            variadic=variadic,
        )

    attributes = schema.attributes
    return Schema(
        since=schema.since_version,
        inputs=tuple(map(parameter, schema.inputs)),
        outputs=tuple(map(parameter, schema.outputs)),
        input_counts=range(schema.min_input, schema.max_input + 1),
        output_counts=range(schema.min_output, schema.max_output + 1),
        attributes={name: each.type.name for name, each in attributes.items()},
        required_attributes=frozenset(name for name, each in attributes.items() if each.required),
        deprecated=schema.deprecated,
        has_function=schema.has_function or schema.has_context_dependent_function,
        defaults={
            name: attribute_value(default)
            for name, each in attributes.items()
            if (default := each.default_value).type
        },
    )
