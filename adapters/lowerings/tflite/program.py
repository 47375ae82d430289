"""From a case to a program: applies the operator's rule, the activation and the quantisation."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.adapters.adapter import NoLowering, Program
from opconform.adapters.lowerings.tflite import limits
from opconform.adapters.lowerings.tflite.conversions import cast_to
from opconform.adapters.lowerings.tflite.graph import (
    RULES,
    Graph,
    NoIntegerKernel,
    Value,
    parameter,
)
from opconform.adapters.lowerings.tflite.schema import ACTIVATIONS, BUILTINS
from opconform.adapters.lowerings.tflite.versions import version
from opconform.adapters.lowerings.tflite.writer import write
from opconform.model.case import Activation, Case, Tensor, integer_activation_range
from opconform.model.dtypes import integer_range, is_float

# Their rules hand invalid input to the kernel as it is, so that a refusal is the runtime's.
_PASS_FAULTS_ON = frozenset(
    {"Add", "Sub", "Mul", "Div", "Concat", "Gather", "GatherND", "MatMul", "Reshape", "Transpose"}
)
# Older forms of other operators have attributes that their rules lack.
_FIRST_OPSETS = {"PRelu": 7, "Tile": 6}


def lower(case: Case) -> Program:
    if case.domain:
        raise NoLowering(f"TFLite has no operators of the domain {case.domain}")
    if case.op not in RULES:
        raise NoLowering(f"TFLite has no counterpart of {case.op}")
    if case.opset < _FIRST_OPSETS.get(case.op, 1):
        raise NoLowering(f"the TFLite lowering lacks {case.op} at opset {case.opset}")
    if unknown := sorted(case.attrs.keys() - (RULES[case.op].__kwdefaults__ or {}).keys()):
        raise NoLowering(f"the TFLite lowering of {case.op} lacks the attribute {unknown[0]}")
    if case.expect_error and case.op not in _PASS_FAULTS_ON:
        raise NoLowering("the invalid input would not reach a TFLite kernel unchanged")
    inputs = [tensor and _value(tensor) for tensor in case.inputs]
    results = [tensor and _value(tensor) for tensor in case.outputs]
    try:
        graph = Graph(case, results)
        outputs = _operate(graph, inputs)
    except NoIntegerKernel:
        if not case.is_quantised:
            raise
        program = _program(*_operate_in_floats(case, inputs, results))
        return replace(program, note="computed in float32, so no quantised kernel ran")
    return _program(graph, outputs)


def _value(tensor: Tensor) -> Value:
    shape, quant = tensor.shape or (), tensor.quant
    if quant and quant.axis is not None:
        quant = replace(quant, axis=None if len(quant.scale) == 1 else quant.axis % len(shape))
    return Value(tensor.dtype, shape, quant, tensor.data, tensor.const)


def _operate(graph: Graph, inputs: Sequence[Value | None]) -> list[Value]:
    given = list(inputs)
    while given and given[-1] is None:
        given.pop()
    returned = RULES[graph.case.op](graph, *given, **graph.case.attrs)
    outputs = [returned] if isinstance(returned, Value) else list(returned)
    if any(graph.results[len(outputs) :]):
        raise NoLowering(f"TFLite's counterpart of {graph.case.op} lacks the later outputs")
    operators = [node for node in graph.nodes if node.role == "operator"]
    if not operators:
        raise NoLowering("no TFLite operator would run")
    is_integer = any(each.quant for node in operators for each in (*node.inputs, *node.outputs))
    rescales = any(node.builtin not in limits.KEEPS_SCALE for node in operators)
    if is_integer and rescales and len(operators) > 1:
        raise NoIntegerKernel("the steps in between have no quantisation")
    outputs = [each for each, wanted in zip(outputs, graph.results, strict=False) if wanted]
    if graph.case.activation:
        outputs = [_activated(graph, each, graph.case.activation) for each in outputs]
    for node in graph.nodes:
        limits.check(node)
    return outputs


def _activated(graph: Graph, output: Value, activation: Activation) -> Value:
    is_real = is_float(output.dtype) or (output.quant and graph.case.is_quantised)
    last = next(node for node in reversed(graph.nodes) if node.role == "operator")
    # QLinearConv's result is quantised only to TFLite, which would clamp what it stands for.
    if BUILTINS[last.builtin].fuses_activation and (is_real or not output.quant):
        last.options["activation"] = ACTIVATIONS[activation]
        return output
    if is_real:
        return graph.add(activation.upper(), output, like=output)
    # RELU and its kin take no plain integers.
    bounds = integer_activation_range(activation, output.dtype)
    for builtin, bound in zip(("MAXIMUM", "MINIMUM"), bounds, strict=True):
        if bound not in integer_range(output.dtype):
            stored = replace(parameter(bound, dtype=output.dtype), quant=output.quant)
            output = graph.add(builtin, output, stored, like=output, role="bridge")
    return output


def _operate_in_floats(
    case: Case, inputs: Sequence[Value | None], results: Sequence[Value | None]
) -> tuple[Graph, list[Value]]:
    """DEQUANTIZE, the float operator, QUANTIZE: what TFLite's converter does in such a case."""
    for each in (*inputs, *results):
        if each and each.quant and each.dtype == "int16" and any(each.quant.zero_point):
            raise NoLowering("TFLite's quantised int16 has no zero point")
    reals = [Value("float32", each.shape) if each and each.quant else each for each in results]
    graph = Graph(case, reals)
    outputs = _operate(graph, [each and _dequantised(graph, each) for each in inputs])
    return graph, [
        graph.add("QUANTIZE", output, like=result, role="bridge") if result.quant else output
        for output, result in zip(outputs, filter(None, results), strict=True)
    ]


def _dequantised(graph: Graph, x: Value) -> Value:
    if not x.quant:
        return x
    real = Value("float32", x.shape)
    if x.dtype not in ("int32", "int64") or any(x.quant.zero_point):
        return graph.add("DEQUANTIZE", x, like=real, role="bridge")
    # DEQUANTIZE doesn't take a bias.
    steps = cast_to(graph, replace(x, quant=None), "float32", "bridge")
    scale = parameter(x.quant.arrays(x.rank)[0], dtype="float32")
    return graph.add("MUL", steps, scale, like=real, role="bridge")


def _program(graph: Graph, outputs: Sequence[Value]) -> Program:
    nodes = graph.nodes
    used = dict.fromkeys(each for node in nodes for each in node.inputs)
    fed = [(each, each.data) for each in used if each.data is not None and not each.const]
    if not fed:
        raise NoLowering("every input that TFLite takes is a constant here")
    input_names = {value: f"input{at}" for at, (value, _) in enumerate(fed)}
    output_names = {value: f"output{at}" for at, value in enumerate(outputs)}
    working = [at for at, node in enumerate(nodes) if node.role == "operator"]
    is_native = sum(node.role != "layout" for node in nodes) == 1
    return Program(
        form="tflite",
        payload=write(nodes, input_names, output_names),
        meta={
            "nodes": [node.builtin for node in nodes],
            "versions": [version(node) for node in nodes],
            "operator_nodes": working,
            "plain_dtypes": sorted({each.dtype for each in (*used, *outputs) if not each.quant}),
            "scalar_result": any(not each.rank for node in nodes for each in node.outputs),
            "empty_tensor": any(0 in each.shape for each in (*used, *outputs)),
            "shapes_declared": all(each.shape is not None for each in graph.case.tensors),
        },
        inputs=[(input_names[value], data) for value, data in fed],
        outputs=[(name, value.dtype) for value, name in output_names.items()],
        route="native" if is_native else "composed",
    )
