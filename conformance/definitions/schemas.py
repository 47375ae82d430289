"""Operator signatures as plain Python: ONNX's schemas, and others in the same form."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import starmap
from types import GenericAlias
from typing import Any

import numpy as np

from opconform.model.dtypes import BY_ONNX_NUMBER, NAMES
from opconform.model.errors import did_you_mean

# Integer attributes that hold a dtype's ONNX number. The first ones set the first output's dtype.
OUTPUT_DTYPE_ATTRIBUTES = frozenset(
    {"to", "dtype", "output_dtype", "output_datatype", "output_type"}
)
DTYPE_ATTRIBUTES = OUTPUT_DTYPE_ATTRIBUTES | {"stash_type", "precision", "softmax_precision"}
_ATTRIBUTE_KINDS: dict[Any, str] = {
    int: "INT",
    float: "FLOAT",
    str: "STRING",
    list[int]: "INTS",
    list[float]: "FLOATS",
    list[str]: "STRINGS",
    np.ndarray: "TENSOR",
}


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
    outputs: Mapping[str, str] | None = None,
    types: Mapping[str, Collection[str]] | None = None,
    attrs: Mapping[str, Any] | None = None,
    optional: Collection[str] = (),
    variadic: Collection[str] = (),
    required_attrs: Collection[str] = (),
    since: int = 1,
) -> Schema:
    """Of an operator that ONNX lacks. By default its one output has its first input's dtype.

    `inputs` and `outputs` map each name to a dtype or a type variable, and `types` those variables
    to their dtypes. `attrs` maps each name to its default or, if it has none, to its type.
    `optional` and `variadic` name inputs and outputs.
    """
    types, attrs = types or {}, attrs or {}
    outputs = outputs or {"output": next(iter(inputs.values()))}
    for names in (optional, variadic):
        _require_among(names, [*inputs, *outputs], "input or output")
    _require_among(required_attrs, attrs, "attribute")

    def formal(name: str, kind: str) -> Parameter:
        dtypes = types.get(kind, [kind])
        _require_among(dtypes, NAMES, "dtype or type variable")
        variable = kind if kind in types else None
        return Parameter(name, frozenset(dtypes), variable, name in optional, name in variadic)

    given, made = (tuple(starmap(formal, side.items())) for side in (inputs, outputs))
    return Schema(
        since=since,
        inputs=given,
        outputs=made,
        input_counts=_counts(given),
        output_counts=_counts(made),
        attributes={name: _attribute_kind(name, stated) for name, stated in attrs.items()},
        required_attributes=frozenset(required_attrs),
        defaults={
            # ONNX holds a float attribute in 32 bits.
            name: float(np.float32(stated)) if isinstance(stated, float) else stated
            for name, stated in attrs.items()
            if not isinstance(stated, type | GenericAlias)
        },
    )


def _require_among(names: Collection[str], known: Collection[str], what: str) -> None:
    if isinstance(names, str):
        raise TypeError(f"give a list of names, such as [{names!r}]")
    for name in names:
        if name not in known:
            raise ValueError(f"no {what} is called {name!r}{did_you_mean(name, known)}")


def _counts(formals: Sequence[Parameter]) -> range:
    least = max((at + 1 for at, formal in enumerate(formals) if not formal.optional), default=0)
    return range(least, 2**31 if formals and formals[-1].variadic else len(formals) + 1)


def _attribute_kind(name: str, stated: Any) -> str:
    kind = stated if isinstance(stated, type | GenericAlias) else type(stated)
    if kind is list and isinstance(stated, list) and stated:
        kind = GenericAlias(list, type(stated[0]))
    if kind not in _ATTRIBUTE_KINDS:
        kinds = "int, float, str, list[int], list[float], list[str] or numpy.ndarray"
        raise TypeError(f"the attribute {name!r} needs a default or a type of {kinds}")
    return _ATTRIBUTE_KINDS[kind]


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
