"""Turns one of ONNX's one-node test models, with its data, into a case."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from opconform.definitions import definition_of
from opconform.definitions.definition import const_positions
from opconform.model.case import Case, Source, Tensor, Tolerance
from opconform.model.dtypes import Array
from opconform.spec.tensor_files import from_tensor_proto
from opconform.suites.onnx_skips import skip_reason

# What ONNX's own runner allows, unless a test says otherwise.
DEFAULT_RTOL, DEFAULT_ATOL = 1e-3, 1e-7
_BFLOAT16_RTOL = 2.0**-6

_Kind = onnx.AttributeProto
_GRAPH_KINDS = (_Kind.GRAPH, _Kind.GRAPHS)
_PLAIN_KINDS = (
    *(_Kind.INT, _Kind.INTS, _Kind.FLOAT, _Kind.FLOATS),
    *(_Kind.STRING, _Kind.STRINGS, _Kind.TENSOR),
)


def unfit_reason(model: onnx.ModelProto) -> str | None:
    """Why no case can hold this model, as words that follow "it has"."""
    graph = model.graph
    if len(graph.node) != 1 or model.functions:
        return "other than one node"
    kinds = {attribute.type for attribute in graph.node[0].attribute}
    if kinds.intersection(_GRAPH_KINDS):
        return "a graph attribute"
    if not all(value.type.HasField("tensor_type") for value in (*graph.input, *graph.output)):
        return "a sequence, an optional or a map among its inputs and outputs"
    if kinds.difference(_PLAIN_KINDS) or graph.sparse_initializer:
        return "a sparse tensor or a type as a constant"
    return None


def node_case(
    case_id: str,
    model: onnx.ModelProto,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    source: Source,
) -> Case:
    """`inputs` and `outputs` hold arrays or TensorProtos, in the graph's order.

    Raises ValueError if they don't fit the model.
    """
    graph = model.graph
    weights = {each.name for each in graph.initializer}
    fed = _by_name(
        [each.name for each in graph.input if each.name not in weights], inputs, "inputs"
    )
    goldens = _by_name([each.name for each in graph.output], outputs, "outputs")
    return bound_case(case_id, model, fed, goldens, source)


def bound_case(
    case_id: str,
    model: onnx.ModelProto,
    fed: dict[str, Array],
    goldens: dict[str, Array],
    source: Source,
) -> Case:
    """Like `node_case`, from tensors by name. One that is fed replaces a weight of its name."""
    graph, node = model.graph, model.graph.node[0]
    try:
        weights = {
            each.name: from_tensor_proto(each) for each in graph.initializer if each.name not in fed
        }
    except ValueError as error:
        raise ValueError(f"the model {error}") from None
    values = fed | weights
    if unknown := [name for name in node.input if name and name not in values]:
        raise ValueError(f"nothing gives the node's input {unknown[0]!r}")
    stated = [True if name in weights else None for name in node.input]
    steering = definition_of(node.op_type).steering
    const = const_positions([bool(name) for name in node.input], steering, stated)
    domain = _domain(node.domain)
    opsets = {_domain(each.domain): each.version for each in model.opset_import}
    if domain not in opsets:
        raise ValueError(f"the model imports no opset of its node's domain, {domain!r}")
    case = Case(
        id=case_id,
        op=node.op_type,
        domain=domain,
        opset=opsets[domain],
        attrs={each.name: _attribute(each) for each in node.attribute},
        inputs=tuple(
            Tensor.of(values[name], const=position in const) if name else None
            for position, name in enumerate(node.input)
        ),
        outputs=tuple(
            Tensor.of(goldens[name]) if name in goldens else None for name in node.output
        ),
        source=_with_bfloat16_allowance(source, goldens),
    )
    return dataclasses.replace(case, skip=skip_reason(case, graph.name))


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _by_name(names: Sequence[str], values: Sequence[Any], what: str) -> dict[str, Array]:
    if len(names) != len(values):
        raise ValueError(f"the model has {len(names)} {what}, but the data has {len(values)}")
    return {name: _array(value) for name, value in zip(names, values, strict=True)}


def _array(value: Any) -> Array:
    if not isinstance(value, onnx.TensorProto):
        # Through ONNX's own encoding, so that a test reads the same from memory as from its files.
        value = onnx.numpy_helper.from_array(np.asarray(value))
    return from_tensor_proto(value)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type == _Kind.TENSOR:
        return from_tensor_proto(value)
    if attribute.type == _Kind.STRINGS:
        return [each.decode() for each in value]
    return value.decode() if attribute.type == _Kind.STRING else value


def _with_bfloat16_allowance(source: Source, goldens: Mapping[str, Array]) -> Source:
    limits = source.tolerance
    if limits and all(golden.dtype.name == "bfloat16" for golden in goldens.values()):
        limits = Tolerance(rtol=max(limits.rtol, _BFLOAT16_RTOL), atol=limits.atol)
    return dataclasses.replace(source, tolerance=limits)
