"""Lowers a case to an ONNX model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from opconform.adapters.adapter import Feeds, NoLowering, Program, takes_graphs
from opconform.adapters.lowerings.onnx_graph import Dimensions, ModelWriter
from opconform.adapters.lowerings.onnx_opsets import opset_among, usual_opset
from opconform.definitions import definition_of
from opconform.definitions.bodies import decomposition_of
from opconform.definitions.body import Body, NoBody
from opconform.model.case import (
    ACTIVATION_RANGES,
    Activation,
    Case,
    Tensor,
    integer_activation_range,
)
from opconform.model.dtypes import is_integer, to_numpy
from opconform.model.graph import Graph, Node, Value, without_trailing_gaps


@takes_graphs
def lower(case: Case, opsets: Sequence[int] = ()) -> Program:
    """With `opsets`, at one of those for ONNX's own domain."""
    if case.graph:
        return _of_graph(replace(case, opset=opset_among(case, opsets)) if opsets else case)
    (node,) = Graph.of(case).nodes
    opset = opset_among(case, opsets) if opsets and not node.domain else usual_opset(node)
    model = ModelWriter({node.domain: opset})
    names = ([value and value.name for value in side] for side in (node.inputs, node.outputs))
    feeds, outputs = _declare(model, case, *names)
    steps = _add_node(model, node)
    definition = definition_of(node.op, node.domain)
    schema = None if definition.signature else definition.schema_at(opset)
    return Program(
        form="onnx",
        payload=model.serialised(),
        meta={
            "op": node.op,
            "quantised": node.is_quantised,
            "function": schema is None or schema.has_function,
        },
        inputs=feeds,
        outputs=outputs,
        route="composed" if steps > 1 or (node.activation and not node.is_quantised) else "native",
        opset=opset,
    )


def _of_graph(case: Case) -> Program:
    """As it is written, at its own opset: optimisers match names, order and versions."""
    model = ModelWriter({"": case.opset} | {n.domain: n.opset for n in case.graph if n.opset})
    model.taken = {name for node in case.graph for name in (*node.inputs, *node.outputs)}
    names = ([tensor and tensor.name for tensor in side] for side in (case.inputs, case.outputs))
    feeds, outputs = _declare(model, case, *names)
    for node in case.graph:
        if definition_of(node.op, node.domain).decomposition:
            raise NoLowering(f"ONNX lacks {node.op}, and within a graph it is not decomposed")
        model.node(node.op, node.inputs, node.outputs, node.attrs, node.domain, node.name)
    return Program(
        form="onnx",
        payload=model.serialised(),
        meta={"op": case.op, "quantised": False, "function": True, "graph": True},
        inputs=feeds,
        outputs=outputs,
        route="composed",
        opset=case.opset,
    )


def _declare(
    model: ModelWriter, case: Case, inputs: Sequence[str | None], outputs: Sequence[str | None]
) -> tuple[Feeds, list[tuple[str, str]]]:
    """Under these names. A length that differs between the case's runs is symbolic."""
    runs, feeds, fetched = case.runs(), [], []
    symbols: dict[tuple[int, ...], str] = {}
    for at, (name, tensor) in enumerate(zip(inputs, case.inputs, strict=True)):
        if name and tensor and tensor.const:
            model.constant(tensor.values, name)
        elif name and tensor:
            lengths = _lengths([run.inputs[at] for run in runs])
            for varying in filter(_varies, lengths or ()):
                symbols.setdefault(varying, f"n{len(symbols)}")
            model.input(name, tensor.dtype, _dimensions(lengths, symbols))
            feeds.append((name, tensor.values))
    for at, (name, tensor) in enumerate(zip(outputs, case.outputs, strict=True)):
        if name and tensor:
            lengths = _lengths([run.outputs[at] for run in runs])
            model.output(name, tensor.dtype, _dimensions(lengths, {}))
            fetched.append((name, tensor.dtype))
    return feeds, fetched


def _lengths(in_each_run: Sequence[Tensor | None]) -> list[tuple[int, ...]] | None:
    """Those of each axis. None if even the rank is unknown, or varies."""
    shapes = [tensor.shape for tensor in in_each_run if tensor and tensor.shape is not None]
    return list(zip(*shapes, strict=True)) if len(set(map(len, shapes))) == 1 else None


def _varies(lengths: tuple[int, ...]) -> bool:
    return len(set(lengths)) > 1


def _dimensions(
    lengths: list[tuple[int, ...]] | None, symbols: Mapping[tuple[int, ...], str]
) -> Dimensions | None:
    if lengths is None:
        return None
    return [symbols.get(axis) if _varies(axis) else axis[0] for axis in lengths]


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
        model.node(node.op, inputs, results, node.attrs, node.domain)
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
