"""LSTM and GRU. TensorFlow has an op for a whole LSTM sequence, and for one step of a GRU."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from opconform.adapters.lowerings.core import Node, Value, need
from opconform.adapters.lowerings.tensorflow import calls as tf
from opconform.adapters.lowerings.tensorflow.calls import constant, rule

_ACTIVATIONS = {"GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}


@dataclass(frozen=True)
class _Direction:
    """What one direction works on. TensorFlow wants a column for each of a gate's units."""

    x: Value  # in the order in which it is read
    steps: int
    size: int
    weights: Value  # W above R
    bias: Value
    states: list[Value]
    peepholes: Value | None

    def gates(self, *order: int) -> tuple[Value, Value]:
        """The weights and biases of these gates, by their places in ONNX."""
        units = constant([gate * self.size + unit for gate in order for unit in range(self.size)])
        weights = tf.layout("GatherV2", self.weights, units, constant(1))
        return weights, tf.layout("GatherV2", self.bias, units, constant(0))


def _at(stack: Value, index: int) -> Value:
    return tf.layout("GatherV2", stack, constant(index), constant(0))


def _lstm(own: _Direction) -> list[Value]:
    (hidden, cell), dtype = own.states, own.x.dtype
    weights, bias = own.gates(0, 2, 3, 1)
    peepholes = tf.reshape(own.peepholes or constant(np.zeros((3, own.size)), dtype), (3, own.size))
    seen_by_input, seen_by_output, seen_by_forget = tf.unstack(peepholes, 3)
    _, cells, *_, y = tf.several(
        "BlockLSTMV2",
        constant(own.steps, "int64"),
        *(own.x, cell, hidden, weights, seen_by_input, seen_by_forget, seen_by_output, bias),
        dtypes=[dtype] * 7,
        use_peephole=bool(own.peepholes),
    )
    return [y, _at(y, own.steps - 1), _at(cells, own.steps - 1)]


def _gru(own: _Direction) -> list[Value]:
    (gate_weights, gate_bias), (weights, bias) = own.gates(1, 0), own.gates(2)
    history = list(own.states)
    for row in tf.unstack(own.x, own.steps):
        inputs = row, history[-1], gate_weights, weights, gate_bias, bias
        history.append(tf.several("GRUBlockCell", *inputs, dtypes=[row.dtype] * 4)[-1])
    return [tf.layout("Pack", history[1:]), history[-1]]


_LAYERS: dict[str, Callable[[_Direction], list[Value]]] = {"GRU": _gru, "LSTM": _lstm}


@rule(*_LAYERS, ignoring=["hidden_size"])
def recurrent(node: Node, x: Value, w: Value, r: Value, *_optional: Value | None) -> list[Value]:
    b, lengths, *initial, peepholes = map(node.input, range(3, 8))
    (directions, rows, size), layout = r.shape, node["layout"]
    steps, batch = x.shape[1::-1] if layout else x.shape[:2]
    dtypes = ("float16", "float32") if node.op == "LSTM" else ("float32",)
    need(x.dtype in dtypes, f"TensorFlow's {node.op} op takes no {x.dtype}")
    named = list(node["activations"] or [])
    need(named in ([], _ACTIVATIONS[node.op] * directions), "TensorFlow's activations are fixed")
    need(not lengths or set(lengths.ints) <= {steps}, "TensorFlow's ops take one length for all")
    need(x.size, "TensorFlow's recurrent ops take no empty input")

    def time_first(value: Value) -> Value:
        return tf.transpose(value, (1, 0, 2)) if layout else value

    def in_order(sequence: Value, direction: int) -> Value:
        is_backward = direction or node["direction"] == "reverse"
        return tf.layout("ReverseV2", sequence, constant([0])) if is_backward else sequence

    weights, results = tf.transpose(tf.join([w, r], 2), (0, 2, 1)), []
    zeros = constant(np.zeros((directions, batch, size)), x.dtype)
    starts = [time_first(state) if state else zeros for state in initial]
    for at in range(directions):
        bias = constant(np.zeros(rows), x.dtype)
        if b:
            bias = tf.bridge("AddV2", *tf.unstack(tf.reshape(_at(b, at), (2, rows)), 2))
        states = [_at(start, at) for start in starts[: 2 if node.op == "LSTM" else 1]]
        own = in_order(time_first(x), at), steps, size, _at(weights, at), bias, states
        y, *last = _LAYERS[node.op](_Direction(*own, peepholes and _at(peepholes, at)))
        results.append([in_order(y, at), *last])
    y, *last = (tf.layout("Pack", list(parts)) for parts in zip(*results, strict=True))
    return [tf.transpose(y, (2, 1, 0, 3) if layout else (1, 0, 2, 3)), *map(time_first, last)]
