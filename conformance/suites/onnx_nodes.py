"""Turns one of ONNX's test models, with its data, into a case."""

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
from opconform.suites.onnx_graphs import graph_case
from opconform.suites.onnx_parts import Weights, attributes_of, domain_of, opset_for, opsets_of
from opconform.suites.onnx_skips import skip_reason

# What ONNX's own runner allows, unless a test says otherwise.
DEFAULT_RTOL, DEFAULT_ATOL = 1e-3, 1e-7
_BFLOAT16_RTOL = 2.0**-6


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
    return bound_case(case_id, model, Weights(model), fed, goldens, source)


def bound_case(
    case_id: str,
    model: onnx.ModelProto,
    weights: Weights,
    fed: dict[str, Array],
    goldens: dict[str, Array],
    source: Source,
) -> Case:
    """Like `node_case`, from tensors by name. One that is fed replaces a weight of its name."""
    build = one_node_case if len(model.graph.node) == 1 else graph_case
    case = build(case_id, model, fed, weights.other_than(fed), goldens)
    source = _with_bfloat16_allowance(source, goldens)
    return dataclasses.replace(case, source=source, skip=skip_reason(case, model.graph.name))


def one_node_case(
    case_id: str,
    model: onnx.ModelProto,
    fed: Mapping[str, Array],
    weights: Mapping[str, Array],
    goldens: Mapping[str, Array],
) -> Case:
    (node,) = model.graph.node
    values = {**fed, **weights}
    if unknown := [name for name in node.input if name and name not in values]:
        raise ValueError(f"nothing gives the node's input {unknown[0]!r}")
    stated = [True if name in weights else None for name in node.input]
    steering = definition_of(node.op_type).steering
    const = const_positions([bool(name) for name in node.input], steering, stated)
    return Case(
        id=case_id,
        op=node.op_type,
        domain=domain_of(node.domain),
        opset=opset_for(node, opsets_of(model.opset_import)),
        attrs=attributes_of(node),
        inputs=tuple(
            Tensor.of(values[name], const=position in const) if name else None
            for position, name in enumerate(node.input)
        ),
        outputs=tuple(
            Tensor.of(goldens[name]) if name in goldens else None for name in node.output
        ),
    )


def _by_name(names: Sequence[str], values: Sequence[Any], what: str) -> dict[str, Array]:
    if len(names) != len(values):
        raise ValueError(f"the model has {len(names)} {what}, but the data has {len(values)}")
    return {name: _array(value) for name, value in zip(names, values, strict=True)}


def _array(value: Any) -> Array:
    if not isinstance(value, onnx.TensorProto):
        # Through ONNX's own encoding, so that a test reads the same from memory as from its files.
        value = onnx.numpy_helper.from_array(np.asarray(value))
    return from_tensor_proto(value)


def _with_bfloat16_allowance(source: Source, goldens: Mapping[str, Array]) -> Source:
    limits = source.tolerance
    if limits and all(golden.dtype.name == "bfloat16" for golden in goldens.values()):
        limits = Tolerance(rtol=max(limits.rtol, _BFLOAT16_RTOL), atol=limits.atol)
    return dataclasses.replace(source, tolerance=limits)
