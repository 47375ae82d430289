"""The recurrent layers and the Fourier transforms."""

import numpy as np

from opconform.adapters.lowerings.aten.calls import DType, call, final, like, rule, several, shaped
from opconform.adapters.lowerings.aten.layout import cut, permute, view
from opconform.adapters.lowerings.core import Node, Value, need

# ATen's layer for each operator and list of activations, and ONNX's gates in ATen's order.
_LAYERS = {
    ("RNN", "Tanh"): ("rnn_tanh.input", [0]),
    ("RNN", "Relu"): ("rnn_relu.input", [0]),
    ("GRU", "Sigmoid", "Tanh"): ("gru.input", [1, 0, 2]),
    ("LSTM", "Sigmoid", "Tanh", "Tanh"): ("lstm.input", [0, 2, 3, 1]),
}


def _layer(node: Node, directions: int) -> tuple[str, list[int]]:
    named = node["activations"] or []
    if node.op == "RNN":  # its default names two, even for one direction
        named = named[:directions]
    forms = [form for form in _LAYERS if form[0] == node.op]
    forms = [form for form in forms if list(named) in ([], list(form[1:]) * directions)]
    need(forms, "ATen's layers have fixed activations")
    return _LAYERS[forms[0]]


def _parameters(stacked: Value, direction: int, gates: list[int]) -> Value:
    """One direction's rows, with the gates reordered."""
    rows = shaped(stacked, stacked.shape[1:], "select_copy.int", 0, direction)
    if len(gates) == 1:
        return rows
    order = np.arange(rows.shape[0], dtype=np.int64).reshape(len(gates), -1)[gates].reshape(-1)
    return shaped(rows, rows.shape, "index_select", 0, Value.of(order))


@rule("RNN", "GRU", "LSTM", ignoring=["hidden_size"])
def recurrent(node: Node, x: Value, w: Value, r: Value, *_optional: Value | None) -> list[Value]:
    b, lengths, initial_h, initial_c, peepholes = map(node.input, range(3, 8))
    need(not (lengths or peepholes), "ATen's plain layers have no lengths or peepholes")
    if node.op == "GRU":
        need(node["linear_before_reset"], "ATen's GRU applies the linear map before the reset")
    need(x.size, "ATen's layers take no empty input")
    directions, rows, size = r.shape
    layer, gates = _layer(node, directions)

    def time_first(value: Value) -> Value:
        return permute(value, (1, 0, 2)) if node["layout"] else value

    def in_direction(value: Value) -> Value:
        return like(value, "flip", [0]) if node["direction"] == "reverse" else value

    x = in_direction(time_first(x))
    steps, batch = x.shape[:2]
    stacks = [w, r, *(cut(b, 1, at, at + rows) for at in (0, rows) if b)]
    parameters = [_parameters(stack, at, gates) for at in range(directions) for stack in stacks]
    shape = (directions, batch, size)
    states = [
        time_first(given) if given else call(x.dtype, shape, "zeros", shape, dtype=DType(x.dtype))
        for given in ([initial_h, initial_c] if node.op == "LSTM" else [initial_h])
    ]
    # Biases; then one layer, no dropout, no training; bidirectional; not batch first.
    settings = bool(b), 1, 0.0, False, directions == 2, False
    first = states if node.op == "LSTM" else states[0]
    gives = [x.like((steps, batch, directions * size)), *states]
    y, *last = several(gives, layer, x, first, parameters, *settings)
    y = view(in_direction(y), (steps, batch, directions, size))
    return [permute(y, (1, 0, 2, 3) if node["layout"] else (0, 2, 1, 3)), *map(time_first, last)]


def _as_signal(x: Value) -> tuple[Value, str]:
    """Without the last axis, and the complex dtype of its transform."""
    need(x.dtype in ("float32", "float64"), "ATen's complex 16-bit floats are experimental")
    need(x.size, "ATen transforms no empty signal")
    complex_dtype = "complex64" if x.dtype == "float32" else "complex128"
    if x.shape[-1] == 2:
        return call(complex_dtype, x.shape[:-1], "view_as_complex_copy", x), complex_dtype
    return view(x, x.shape[:-1]), complex_dtype


@rule("DFT")
def dft(node: Node, x: Value, length: Value | None, axis: Value) -> Value:
    signal, complex_dtype = _as_signal(x)
    op = f"fft_{'i' * bool(node['inverse'])}{'r' * bool(node['onesided'])}fft"
    arguments, shape = (signal, length and length.item, x.axis(axis.item)), node.result.shape
    if op == "fft_irfft":
        return view(call(x.dtype, shape[:-1], op, *arguments), shape)
    return final(node, "view_as_real_copy", call(complex_dtype, shape[:-1], op, *arguments))


@rule("STFT")
def stft(
    node: Node, x: Value, step: Value, window: Value | None = None, length: Value | None = None
) -> Value:
    need(x.rank == 3, "ATen's stft takes a batch of signals")
    signal, complex_dtype = _as_signal(x)
    size = length.item if length else window.size if window else x.shape[1]
    (batch, frames, bins, _), is_onesided = node.result.shape, bool(node["onesided"])
    need(x.shape[-1] == 1 or not is_onesided, "ATen has no one-sided transform of complex numbers")
    # Not normalised, and with a complex result.
    arguments = signal, size, step.item, size, window, False, is_onesided, True
    y = call(complex_dtype, (batch, bins, frames), "stft", *arguments)
    return permute(call(x.dtype, (*y.shape, 2), "view_as_real_copy", y), (0, 2, 1, 3))
