"""Lowers a case to an ONNX model."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from opconform.adapters.adapter import NoLowering, Program
from opconform.adapters.lowerings.onnx_extensions import DECOMPOSITION_OPSET, DECOMPOSITIONS
from opconform.adapters.lowerings.onnx_graph import Graph, schema_of
from opconform.model.case import ACTIVATION_RANGES, Case, Tensor, integer_activation_range
from opconform.model.dtypes import is_integer, to_numpy

_QUANTISING_SINCE = {"int8": 13, "uint8": 13, "int32": 13} | dict.fromkeys(
    ("int16", "uint16", "int4", "uint4"), 21
)
_CLIP_WITH_INPUTS = 12
# Generated cases name this mode at opset 18, where a runtime need not know it.
_SYMMETRIC_RESIZE = 19
# ONNX Runtime promises nothing below this, and the Casts that it inserts there are invalid.
_OLDEST_IN_USE = 7


def lower(case: Case) -> Program:
    decompose = None if case.domain else DECOMPOSITIONS.get(case.op)
    if decompose and case.expect_error:
        raise NoLowering(f"{case.op} is decomposed, so no one operator would get to refuse it")
    graph = Graph(_opset(case, decomposed=decompose is not None), case.domain)

    inputs = [_input(graph, f"x{at}", each) if each else "" for at, each in enumerate(case.inputs)]
    names = [f"y{at}" if each else "" for at, each in enumerate(case.outputs)]
    results = [
        graph.fresh_name() if tensor and (tensor.quant or case.activation) else name
        for name, tensor in zip(names, case.outputs, strict=True)
    ]
    before = len(graph.operators)
    if decompose:
        decompose(graph, case, inputs, results[0])
    else:
        graph.node(case.op, _trimmed(inputs), _trimmed(results), case.attrs)
    is_composed = len(graph.operators) - before > 1 or (case.activation and not case.is_quantised)
    for result, name, tensor in zip(results, names, case.outputs, strict=True):
        if tensor:
            _output(graph, case, result, name, tensor)

    return Program(
        form="onnx",
        payload=graph.serialised(),
        meta={
            "op": case.op,
            "quantised": case.is_quantised,
            "function": _has_function_body(case.op, graph.opset, case.domain),
        },
        inputs=[
            (f"x{at}", each.values)
            for at, each in enumerate(case.inputs)
            if each and not each.const
        ],
        outputs=[(f"y{at}", each.dtype) for at, each in enumerate(case.outputs) if each],
        route="composed" if is_composed else "native",
        opset=graph.opset,
    )


def _trimmed(names: Sequence[str]) -> Sequence[str]:
    return _trimmed(names[:-1]) if names and not names[-1] else names


@cache
def _has_function_body(op: str, opset: int, domain: str) -> bool:
    schema = schema_of(op, opset, domain)
    kinds = ("has_function", "has_context_dependent_function")
    return schema is None or any(getattr(schema, kind) for kind in kinds)


def _since(op: str, opset: int, domain: str) -> int:
    schema = schema_of(op, opset, domain)
    return schema.since_version if schema else opset


def _opset(case: Case, decomposed: bool) -> int:
    """The opset that introduced the definition in force, or the first that has our wrapping."""
    own = DECOMPOSITION_OPSET if decomposed else _since(case.op, case.opset, case.domain)
    if case.attrs.get("coordinate_transformation_mode") == "half_pixel_symmetric":
        own = max(own, _SYMMETRIC_RESIZE)
    needed = [_CLIP_WITH_INPUTS] if case.activation else []
    for tensor in case.tensors:
        if tensor.quant:
            if tensor.dtype not in _QUANTISING_SINCE:
                raise NoLowering(f"ONNX can't quantise {tensor.dtype}")
            needed.append(_QUANTISING_SINCE[tensor.dtype])
    if needed and case.domain:
        raise NoLowering(f"no quantised or fused form in the domain {case.domain}")
    oldest = 1 if case.domain else min(case.opset, _OLDEST_IN_USE)
    opset = max([own, oldest, *needed])
    if opset != own and (decomposed or _since(case.op, opset, "") != own):
        raise NoLowering(f"its wrapping needs opset {opset}, where {case.op} is defined anew")
    return opset


def _requantise(graph: Graph, op: str, value: str, tensor: Tensor, to_name: str = "") -> str:
    assert tensor.quant
    shape = () if tensor.quant.axis is None else (-1,)
    scale = np.array(tensor.quant.scale, np.float32).reshape(shape)
    zero_point = np.array(tensor.quant.zero_point, to_numpy(tensor.dtype)).reshape(shape)
    if tensor.dtype == "int32" and (op == "QuantizeLinear" or zero_point.any()):
        raise NoLowering("ONNX only dequantises int32, and only with a zero point of 0")
    axis = {} if tensor.quant.axis is None else {"axis": tensor.quant.axis}
    parameters = graph.constant(scale), graph.constant(zero_point)
    return graph.op(op, value, *parameters, to_name=to_name, **axis)


def _input(graph: Graph, name: str, tensor: Tensor) -> str:
    if tensor.const:
        graph.constant(tensor.values, name)
    else:
        graph.input(name, tensor.dtype, tensor.dims)
    return _requantise(graph, "DequantizeLinear", name, tensor) if tensor.quant else name


def _output(graph: Graph, case: Case, result: str, name: str, tensor: Tensor) -> None:
    clipped = "" if tensor.quant else name
    if case.activation and is_integer(tensor.dtype) and not tensor.quant:
        # Relu takes no unsigned integers, and signed ones only from opset 14.
        ends = integer_activation_range(case.activation, tensor.dtype)
        limits = [graph.constant(np.array(at, to_numpy(tensor.dtype))) for at in ends]
        graph.op("Clip", result, *limits, to_name=name)
    elif case.activation == "relu":
        result = graph.op("Relu", result, to_name=clipped)
    elif case.activation:
        dtype = to_numpy("float32" if tensor.quant else tensor.dtype)
        limits = [graph.constant(np.array(at, dtype)) for at in ACTIVATION_RANGES[case.activation]]
        result = graph.op("Clip", result, *limits, to_name=clipped)
    if tensor.quant:
        _requantise(graph, "QuantizeLinear", result, tensor, name)
    graph.output(name, tensor.dtype, tensor.shape)
