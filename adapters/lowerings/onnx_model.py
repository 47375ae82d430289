"""Lowers a case to an ONNX model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opconform.adapters.adapter import NoLowering, Program
from opconform.adapters.lowerings.onnx_graph import ModelWriter
from opconform.definitions import definition_of
from opconform.definitions.bodies import DECOMPOSITION_OPSET, decomposition_of
from opconform.definitions.body import Body, NoBody
from opconform.model.case import ACTIVATION_RANGES, Activation, Case, integer_activation_range
from opconform.model.dtypes import is_integer, to_numpy
from opconform.model.graph import Graph, Node, Value, without_trailing_gaps

_QUANTISING_SINCE = {"int8": 13, "uint8": 13, "int32": 13} | dict.fromkeys(
    ("int16", "uint16", "int4", "uint4"), 21
)
_CLIP_WITH_INPUTS = 12
# ONNX Runtime promises nothing below this, and the Casts that it inserts there are invalid.
_OLDEST_IN_USE = 7


def lower(case: Case) -> Program:
    graph = Graph.of(case)
    (node,) = graph.nodes
    model = ModelWriter(_opset(node), node.domain)
    for value in filter(None, node.inputs):
        if value.const:
            model.constant(value.values, value.name)
        else:
            model.input(value.name, value.dtype, value.shape)
    steps = _add_node(model, node)
    for value in graph.outputs:
        model.output(value.name, value.dtype, value.known_shape)
    definition = definition_of(node.op, node.domain)
    schema = None if definition.signature else definition.schema_at(model.opset)
    return Program(
        form="onnx",
        payload=model.serialised(),
        meta={
            "op": node.op,
            "quantised": node.is_quantised,
            "function": schema is None or schema.has_function,
        },
        inputs=[(value.name, value.values) for value in node.inputs if value and not value.const],
        outputs=[(value.name, value.dtype) for value in graph.outputs],
        route="composed" if steps > 1 or (node.activation and not node.is_quantised) else "native",
        opset=model.opset,
    )


def _add_node(model: ModelWriter, node: Node) -> int:
    """With its wrapping. Gives the number of ONNX's nodes that stand for it, that aside."""
    inputs = [
        _dequantised(model, value) if value else "" for value in without_trailing_gaps(node.inputs)
    ]
    results = [
        ""
        if value is None
        else model.fresh_name()
        if value.quant or node.activation
        else value.name
        for value in without_trailing_gaps(node.outputs)
    ]
    if body := _decomposition(node):
        _add_body(model, body, inputs, results)
    else:
        model.node(node.op, inputs, results, node.attrs)
    for result, output in zip(results, node.outputs, strict=False):
        if output and node.activation:
            result = _activated(model, result, output, node.activation)
        if output and output.quant:
            _requantise(model, "QuantizeLinear", result, output, output.name)
    return len(body.steps) if body else 1


def _decomposition(node: Node) -> Body | None:
    definition = definition_of(node.op, node.domain)
    if definition.decomposition is None:
        return None
    if node.is_invalid:
        raise NoLowering(f"{node.op} is decomposed, so no one operator would get to refuse it")
    try:
        attrs = definition.defaults_at(node.opset) | dict(node.attrs)
        return decomposition_of(replace(node, attrs=attrs))
    except NoBody as cause:
        raise NoLowering(str(cause)) from cause


def _add_body(
    model: ModelWriter, body: Body, inputs: Sequence[str], outputs: Sequence[str]
) -> None:
    names = dict(zip((*body.inputs, *body.outputs), (*inputs, *outputs), strict=True))
    names |= {name: model.constant(values) for name, values in body.constants.items()}
    for step in body.steps:
        names |= {name: model.fresh_name() for name in step.outputs if name not in names}
        given, made = ([names[name] for name in side] for side in (step.inputs, step.outputs))
        model.node(step.op, given, made, step.attrs)


def _since(node: Node, opset: int) -> int:
    """The opset that introduced the definition in force at `opset`."""
    schema = definition_of(node.op, node.domain).schema_at(opset)
    return schema.since if schema else opset


def _opset(node: Node) -> int:
    """The opset that introduced the definition in force, or the first that has our wrapping."""
    definition = definition_of(node.op, node.domain)
    own = DECOMPOSITION_OPSET if definition.decomposition else _since(node, node.opset)
    for (attribute, word), opset in definition.opsets_of_values.items():
        if node.attrs.get(attribute) == word:
            own = max(own, opset)
    needed = [_CLIP_WITH_INPUTS] if node.activation else []
    for value in node.values:
        if value.quant:
            if value.dtype not in _QUANTISING_SINCE:
                raise NoLowering(f"ONNX can't quantise {value.dtype}")
            needed.append(_QUANTISING_SINCE[value.dtype])
    if needed and node.domain:
        raise NoLowering(f"no quantised or fused form in the domain {node.domain}")
    oldest = 1 if node.domain else min(node.opset, _OLDEST_IN_USE)
    opset = max([own, oldest, *needed])
    if opset != own and (definition.decomposition or _since(node, opset) != own):
        raise NoLowering(f"its wrapping needs opset {opset}, where {node.op} is defined anew")
    return opset


def _requantise(model: ModelWriter, op: str, source: str, stored: Value, to_name: str = "") -> str:
    assert stored.quant
    shape = () if stored.quant.axis is None else (-1,)
    scale = np.array(stored.quant.scale, np.float32).reshape(shape)
    zero_point = np.array(stored.quant.zero_point, to_numpy(stored.dtype)).reshape(shape)
    if stored.dtype == "int32" and (op == "QuantizeLinear" or zero_point.any()):
        raise NoLowering("ONNX only dequantises int32, and only with a zero point of 0")
    axis = {} if stored.quant.axis is None else {"axis": stored.quant.axis}
    parameters = model.constant(scale), model.constant(zero_point)
    return model.op(op, source, *parameters, to_name=to_name, **axis)


def _dequantised(model: ModelWriter, x: Value) -> str:
    return _requantise(model, "DequantizeLinear", x.name, x) if x.quant else x.name


def _activated(model: ModelWriter, result: str, output: Value, activation: Activation) -> str:
    dtype, name = ("float32", "") if output.quant else (output.dtype, output.name)
    ends: tuple[float, float] = ACTIVATION_RANGES[activation]
    if is_integer(dtype):  # Relu takes no unsigned integers, and signed ones only from opset 14
        ends = integer_activation_range(activation, dtype)
    elif activation == "relu":
        return model.op("Relu", result, to_name=name)
    limits = [model.constant(np.array(end, to_numpy(dtype))) for end in ends]
    return model.op("Clip", result, *limits, to_name=name)
