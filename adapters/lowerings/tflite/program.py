"""TFLite as a target: its activations, its checks, and the program that is made of its calls."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings import core
from opconform.adapters.lowerings.core import Call, Lowered, Node, Value, need
from opconform.adapters.lowerings.tflite import allowed_operands, conversions, stablehlo
from opconform.adapters.lowerings.tflite.calls import bridge, call, parameter, rule, stored
from opconform.adapters.lowerings.tflite.schema import ACTIVATIONS, BUILTINS
from opconform.adapters.lowerings.tflite.versions import version
from opconform.adapters.lowerings.tflite.writer import flatbuffer, states_in
from opconform.model.dtypes import integer_range


def activate(node: Node, y: Value, low: float, high: float) -> Value:
    assert node.activation
    # QLinearConv's result is quantised only to TFLite, which would clamp what it stands for.
    if not isinstance(y.quant, conversions.OnlyToTFLite):
        if kernel := _fusing_call(node, y):
            kernel.kwargs["activation"] = ACTIVATIONS[node.activation]
            return y
        if y.is_float or y.quant:
            return call(node.activation.upper(), y, gives=y)
    # RELU and its kin take no plain integers.
    least, greatest = integer_range(y.dtype)
    for builtin, bound in (("MAXIMUM", low), ("MINIMUM", high)):
        if least < bound < greatest:
            if counterpart := stablehlo.counterpart(builtin, y):
                y = stablehlo.pairwise(counterpart, y, stored(bound, y), "bridge")
            else:
                y = bridge(builtin, y, stored(bound, y), gives=y)
    return y


def _fusing_call(node: Node, y: Value) -> Call | None:
    """Only one that the node's own rule made: any other's result may have further readers."""
    own = core.calls_for([y], node.inputs) if (node.domain, node.op) in rule.table else []
    kernels = [each for each in own if each.role == "operator"]
    return kernels[-1] if kernels and BUILTINS[kernels[-1].op].fuses_activation else None


def check(node: Node, calls: Sequence[Call]) -> None:
    if node.op not in ("DequantizeLinear", "QLinearConv", "QLinearMatMul"):
        conversions.need_same_meaning(*node.inputs)
    allowed_operands.check(calls)


def _computed(y: Value) -> Value:
    """An input that comes out unchanged, beside the real results, is copied."""
    if core.producer(y):
        return y
    return core.record("RESHAPE", [y, parameter(y.shape)], {"new_shape": y.shape}, [y], "layout")[0]


def write(lowered: Lowered) -> Program:
    need(any(map(core.producer, lowered.outputs)), "no TFLite operator would run")
    if not all(map(core.producer, lowered.outputs)):
        lowered = Lowered(lowered.source, list(map(_computed, lowered.outputs)), lowered.notes)
    calls, tensors = lowered.calls, [*lowered.inputs, *lowered.outputs]
    tensors += [operand for each in calls for operand in each.operands]
    fed = [each for each in lowered.inputs if not each.const]
    need(fed, "every input that TFLite takes is a constant here")
    states = states_in(calls)
    meta = {
        "nodes": [each.op for each in calls],
        "versions": [version(each) for each in calls],
        "operator_nodes": [at for at, each in enumerate(calls) if each.role == "operator"],
        "dtypes": sorted({each.dtype for each in tensors}),
        "plain_dtypes": sorted({each.dtype for each in tensors if not each.quant}),
        "scalar_result": any(not result.rank for each in calls for result in each.results),
        "empty_tensor": any(0 in each.shape for each in tensors),
        "shapes_declared": all(each.known_shape is not None for each in lowered.source.outputs),
        "exposes_state": any(first in fed or last in tensors for first, last in states.items()),
    }
    inputs = [(lowered.names[each], each.values) for each in fed]
    program = lowered.program("tflite", meta, payload=flatbuffer(lowered, fed), inputs=inputs)
    return replace(program, note="; ".join(filter(None, [program.note, _int32_note(calls)])))


def _int32_note(calls: Sequence[Call]) -> str:
    for cast in calls:
        if (cast.op, cast.role, cast.results[0].dtype) == ("CAST", "bridge", "int32"):
            narrow = cast.operands[0].dtype
            if narrow in ("int8", "uint8", "int16"):
                return f"computed in int32, so no {narrow} kernel ran"
    return ""


TARGET = core.Target(
    name="TFLite",
    rules=rule,
    activate=activate,
    write=write,
    quantisation=core.Quantisation(conversions.dequantise, conversions.quantise),
    check=check,
)
lower = core.lowering_to(TARGET)
