"""RNN and LSTM, on the builtins that run a whole sequence."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core import Node, Value, need, producer, record
from opconform.adapters.lowerings.tflite import layout
from opconform.adapters.lowerings.tflite.calls import bridge, rule
from opconform.adapters.lowerings.tflite.schema import ACTIVATIONS

# ONNX's place for each of TFLite's gates: input, forget, cell and output.
_GATES = {"RNN": [0], "LSTM": [0, 2, 3, 1]}
_PEEPHOLES = [0, 2, 1]
_OMITTED_AT_THE_END = {
    "UNIDIRECTIONAL_SEQUENCE_RNN": 0,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": 4,  # layer normalisation
    "BIDIRECTIONAL_SEQUENCE_RNN": 3,  # an auxiliary input, and its weights
    "BIDIRECTIONAL_SEQUENCE_LSTM": 9,
}


def _function(node: Node, directions: int) -> int:
    """The one activation that TFLite lets a layer choose."""
    for name in ("Tanh", "Relu"):
        form = ([name] if node.op == "RNN" else ["Sigmoid", name, name]) * directions
        if list(node["activations"] or form)[: len(form)] == form:
            return ACTIVATIONS[name.lower()]
    raise NoLowering(f"TFLite's {node.op} has no such activations")


def _by_gate(stacked: Value, direction: int, order: Sequence[int]) -> list[Value]:
    size = stacked.shape[1] // len(order)
    spans = ([range(direction, direction + 1), range(at * size, (at + 1) * size)] for at in order)
    return [layout.reshape(layout.part(stacked, at), (size, *stacked.shape[2:])) for at in spans]


def _bias(b: Value | None, w: Value) -> Value:
    """TFLite has one for the input and the state together."""
    directions, rows, _ = w.shape
    if b is None:
        return Value.of(np.zeros((directions, rows), w.values.dtype))
    halves = [layout.part(b, [range(directions), range(at, at + rows)]) for at in (0, rows)]
    return bridge("ADD", *halves, gives=halves[0])


def _state(node: Node, initial: Value | None, direction: int, zeros: Value) -> Value:
    """A variable tensor holds no constant but zero, so any other start is fed."""
    if initial is None:
        return Value.of(zeros.values)
    need(not producer(initial), "a variable tensor of TFLite's can't be another node's result")
    return Value.of(initial.values.take(direction, 1 if node["layout"] else 0), const=False)


@rule("RNN", "LSTM", ignoring=["hidden_size"])
def recurrent(node: Node, x: Value, w: Value, r: Value, *_optional: Value | None) -> list[Value]:
    b, lengths, initial_h, initial_c, peepholes = map(node.input, range(3, 8))
    time, (directions, _, size) = int(bool(node["layout"])), r.shape
    steps, batch = x.shape[time], x.shape[1 - time]
    need(x.size, "TFLite doesn't say what its recurrent layers make of an empty tensor")
    need(not lengths or set(lengths.ints) == {steps}, "TFLite's layers take no sequence lengths")
    is_reversed, bias = node["direction"] == "reverse", _bias(b, w)
    zeros = Value.of(np.zeros((batch, size), x.values.dtype))

    def weights(direction: int) -> list[Value | None]:
        of_input, of_state, biases = (_by_gate(v, direction, _GATES[node.op]) for v in (w, r, bias))
        if node.op == "RNN":
            return [*of_input, *of_state, *biases]
        of_cell = _by_gate(peepholes, direction, _PEEPHOLES) if peepholes else [None] * 3
        return [*of_input, *of_state, *of_cell, *biases, None, None]  # no projection

    initials = [initial_h] if node.op == "RNN" else [initial_h, initial_c]
    states = [[_state(node, given, at, zeros) for given in initials] for at in range(directions)]
    if node.op == "RNN":
        inputs = [value for at in range(directions) for value in (*weights(at), *states[at])]
    else:
        inputs = [*chain(*map(weights, range(directions))), *chain(*states)]
    builtin = f"{'BI' if directions == 2 else 'UNI'}DIRECTIONAL_SEQUENCE_{node.op}"
    inputs = [layout.reverse(x, time) if is_reversed else x, *inputs]
    inputs += [None] * _OMITTED_AT_THE_END[builtin]
    options = {"function": _function(node, directions), "time_major": not time}
    gives = [*[x.like(x.resized(2, size))] * directions, *chain(*states)]
    results = record(builtin, inputs, options, gives)
    sequences, cells = results[:directions], results[directions + 1 :: 2]

    # The backward half of a bidirectional layer ends at the first step.
    ends = zip(sequences, (steps - 1, 0), strict=False)
    hidden = [_step(sequence, time, end) for sequence, end in ends]
    if is_reversed:
        sequences = [layout.reverse(sequences[0], time)]
    last = [hidden] if node.op == "RNN" else [hidden, cells]
    return [layout.stack(sequences, 1 + time), *(layout.stack(state, time) for state in last)]


def _step(sequence: Value, time: int, step: int) -> Value:
    spans = [*map(range, sequence.shape[:time]), range(step, step + 1)]
    return layout.reshape(
        layout.part(sequence, spans), (sequence.shape[1 - time], sequence.shape[2])
    )
