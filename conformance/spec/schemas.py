"""Operator signatures as plain Python: ONNX's schemas, and our extensions in the same form."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from opconform.model.dtypes import BY_ONNX_NUMBER
from opconform.model.extensions import EXTENSIONS, Extension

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


@cache
def latest_opsets() -> dict[str, int]:
    """The newest opset of each domain that the installed `onnx` knows."""
    from onnx import defs

    return {domain: last for domain, (_, last) in defs.C.schema_version_map().items()}


@cache
def operator_names(domain: str) -> frozenset[str]:
    from onnx import defs

    names = {schema.name for schema in defs.get_all_schemas() if schema.domain == domain}
    return frozenset(names if domain else names | set(EXTENSIONS))


@cache
def history(op: str, domain: str) -> tuple[Schema, ...]:
    """Every version of an operator, oldest first; none if it is unknown."""
    if not domain and op in EXTENSIONS:
        return (_from_extension(EXTENSIONS[op]),)
    from onnx import defs

    versions: list[Schema] = []
    opset = latest_opsets().get(domain, 0)
    while opset > 0 and defs.has(op, opset, domain):
        versions.insert(0, _from_onnx(defs.get_schema(op, opset, domain)))
        opset = versions[0].since - 1
    return tuple(versions)


@cache
def schema_at(op: str, opset: int, domain: str) -> Schema | None:
    """The version in force at `opset`, even if it is deprecated."""
    in_force = [schema for schema in history(op, domain) if schema.since <= opset]
    return in_force[-1] if in_force else None


def is_worded_alike(op: str, first: int, second: int) -> bool:
    """Whether two opsets describe an operator of ONNX's in the same words, types aside."""
    from onnx import defs

    def words(opset: int) -> list[str]:
        schema = defs.get_schema(op, opset)
        parts: list[Any] = [*schema.inputs, *schema.outputs, *schema.attributes.values()]
        return " ".join([schema.doc or "", *sorted(each.description for each in parts)]).split()

    return words(first) == words(second)


def _from_extension(extension: Extension) -> Schema:
    inputs = tuple(
        Parameter(name, frozenset(extension.types[variable]), variable)
        for name, variable in extension.inputs.items()
    )
    return Schema(
        since=1,
        inputs=inputs,
        outputs=(Parameter("output", inputs[0].dtypes, inputs[0].variable),),
        input_counts=range(len(inputs), len(inputs) + 1),
        output_counts=range(1, 2),
        attributes={
            name: "FLOAT" if isinstance(default, float) else "INT"
            for name, default in extension.attrs.items()
        },
    )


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
    )
