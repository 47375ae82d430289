"""TensorFlow as a target: its activations, and how its calls are written down."""

import math
from dataclasses import replace

from opconform.adapters.adapter import Program
from opconform.adapters.lowerings.core import Call, Lowered, Node, Target, Value, lowering_to, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.quantisation import AROUND_FLOATS, EitherRules
from opconform.adapters.lowerings.tensorflow.quantised_operators import clip_stored
from opconform.adapters.lowerings.tensorflow.stored import Stored
from opconform.model.dtypes import is_integer

_RECTIFIERS: dict[tuple[float, float], str] = {(0, math.inf): "Relu", (0, 6): "Relu6"}


def activate(node: Node, y: Value, low: float, high: float) -> Value:
    if y.quant:
        return clip_stored(Stored.of(y), low, high)
    if is_integer(y.dtype):  # ClipByValue has no kernel for some integers
        return tf.bridge("Minimum", tf.bridge("Maximum", y, low), high)
    if rectifier := _RECTIFIERS.get((low, high)):
        return tf.bridge(rectifier, y)
    return tf.bridge("ClipByValue", y, low, high)


def _reads_indices(call: Call) -> bool:
    if call.op == "GatherV2":  # any device refuses a bad axis first
        data, _, axis = call.operands
        return axis.item in range(-data.rank, data.rank)
    return call.op == "GatherNd"


def write(lowered: Lowered) -> Program:
    need(any(call.role == "operator" for call in lowered.calls), "no TensorFlow op would run")
    cpu_only = ""
    if lowered.is_invalid:
        need(len(lowered.calls) == 1, "another op than the operator's own might refuse the input")
        if _reads_indices(lowered.calls[0]):
            cpu_only = "TensorFlow checks indices only on the CPU"
    calls = [
        {
            "op": call.op,
            "inputs": lowered.as_json(call.args, lambda value: lowered.names[value]),
            "attrs": call.kwargs,
            "outputs": [lowered.names[value] for value in call.results],
            "role": call.role,
        }
        for call in lowered.calls
    ]
    program = lowered.program("tensorflow", {"calls": calls, "cpu_only": cpu_only})
    if any(call.op == "BitwiseXor" and call.role == "bridge" for call in lowered.calls):
        notes = [program.note, "uint8 was shifted into int8, since no uint8 kernel fits"]
        return replace(program, note="; ".join(filter(None, notes)))
    return program


TARGET = Target(
    name="TensorFlow",
    rules=EitherRules("opconform.adapters.lowerings.tensorflow"),
    activate=activate,
    write=write,
    quantisation=AROUND_FLOATS,
)
lower = lowering_to(TARGET)
