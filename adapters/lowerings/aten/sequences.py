"""Attention, the recurrent layers and the Fourier transform."""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.lowerings.aten.graph import DType, Graph, Rules, Value, need

RULES = Rules()

_SWAP_HEADS = (0, 2, 1, 3)
# ATen's layer for each operator and list of activations, and ONNX's gates in ATen's order.
_LAYERS = {
    ("RNN", "Tanh"): ("rnn_tanh.input", [0]),
    ("RNN", "Relu"): ("rnn_relu.input", [0]),
    ("GRU", "Sigmoid", "Tanh"): ("gru.input", [1, 0, 2]),
    ("LSTM", "Sigmoid", "Tanh", "Tanh"): ("lstm.input", [0, 2, 3, 1]),
}


def _by_head(graph: Graph, x: Value, heads: int) -> Value:
    if x.rank == 4:
        return x
    return graph.permute(graph.view(x, (*x.shape[:2], heads, x.shape[2] // heads)), _SWAP_HEADS)


@RULES.of("Attention")
def attention(
    graph: Graph,
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    *caches: Value | None,
    is_causal: int = 0,
    q_num_heads: int = 1,
    kv_num_heads: int = 1,
    scale: float | None = None,
) -> Value:
    need(not any(caches), "ATen's attention has no cache")
    need(query.dtype == value.dtype, "ATen's attention takes one dtype")
    q = _by_head(graph, query, q_num_heads)
    k, v = (_by_head(graph, each, kv_num_heads) for each in (key, value))
    if mask:
        need(not is_causal, "ATen's attention is either causal or masked")
        need(mask.dtype in ("bool", q.dtype), "ATen's mask is boolean, or has the query's dtype")
        need(mask.rank >= 2 and mask.shape[-1] == k.shape[2], "ATen doesn't pad a short mask")
    settings = {"is_causal": bool(is_causal), "scale": scale, "enable_gqa": q.shape[1] > k.shape[1]}
    shape = (*q.shape[:3], v.shape[3])
    y = graph.shaped(q, shape, "scaled_dot_product_attention", k, v, mask, **settings)
    return y if query.rank == 4 else graph.view(graph.permute(y, _SWAP_HEADS), graph.output.dims)


def _parameters(graph: Graph, stacked: Value, direction: int, gates: list[int]) -> Value:
    """One direction's rows, with the gates reordered."""
    rows = graph.shaped(stacked, stacked.shape[1:], "select_copy.int", 0, direction)
    if len(gates) == 1:
        return rows
    order = np.arange(rows.shape[0], dtype=np.int64).reshape(len(gates), -1)[gates].reshape(-1)
    return graph.shaped(rows, rows.shape, "index_select", 0, graph.constant(order))


@RULES.of("RNN", "GRU", "LSTM")
def recurrent(
    graph: Graph,
    x: Value,
    w: Value,
    r: Value,
    b: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    peepholes: Value | None = None,
    *,
    activations: Sequence[str] = (),
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> list[Value]:
    op, directions, size = graph.case.op, w.shape[0], r.shape[2]
    need(not (sequence_lens or peepholes), "ATen's plain layers have no lengths or peepholes")
    need(op != "GRU" or linear_before_reset, "ATen's GRU applies the linear map before the reset")
    need(x.size, "ATen's layers take no empty input")
    forms = [form for form in _LAYERS if form[0] == op]
    forms = [form for form in forms if list(activations) in ([], list(form[1:]) * directions)]
    need(forms, "ATen's layers have fixed activations")
    layer, gates = _LAYERS[forms[0]]

    def time_first(value: Value) -> Value:
        return graph.permute(value, (1, 0, 2)) if layout else value

    def in_direction(value: Value) -> Value:
        return graph.like(value, "flip", [0]) if direction == "reverse" else value

    x, rows = in_direction(time_first(x)), w.shape[1]
    steps, batch = x.shape[:2]
    stacks = [w, r, *(graph.slice(b, 1, at, at + rows) for at in (0, rows) if b)]
    parameters = [
        _parameters(graph, each, at, gates) for at in range(directions) for each in stacks
    ]
    shape = (directions, batch, size)
    states = [
        time_first(given)
        if given
        else graph.call(x.dtype, shape, "zeros", shape, dtype=DType(x.dtype))
        for given in [initial_h, initial_c][: 2 if op == "LSTM" else 1]
    ]
    results = [(x.dtype, (steps, batch, directions * size))] + [(x.dtype, shape)] * len(states)
    # Biases; then one layer, no dropout, no training; bidirectional; not batch first.
    settings = bool(b), 1, 0.0, False, directions == 2, False
    first = states if op == "LSTM" else states[0]
    y, *last = graph.several(results, layer, x, first, parameters, *settings)
    y = graph.view(in_direction(y), (steps, batch, directions, size))
    return [graph.permute(y, (1, 0, 2, 3) if layout else (0, 2, 1, 3)), *map(time_first, last)]


@RULES.of("DFT")
def dft(
    graph: Graph,
    x: Value,
    fed_length: Value | None = None,
    fed_axis: Value | None = None,
    *,
    axis: int = 1,
    inverse: int = 0,
    onesided: int = 0,
) -> Value:
    need(x.dtype in ("float32", "float64"), "ATen's complex 16-bit floats are experimental")
    need(x.size, "ATen transforms no empty signal")
    if graph.case.opset >= 20:
        axis = fed_axis.item() if fed_axis else -2
    complex_dtype = "complex64" if x.dtype == "float32" else "complex128"
    if x.shape[-1] == 2:
        signal = graph.call(complex_dtype, x.shape[:-1], "view_as_complex_copy", x)
    else:
        signal = graph.view(x, x.shape[:-1])
    op = f"fft_{'i' * bool(inverse)}{'r' * bool(onesided)}fft"
    arguments = signal, fed_length and fed_length.item(), x.axis(axis)
    shape = graph.output.dims
    if op == "fft_irfft":
        return graph.view(graph.call(x.dtype, shape[:-1], op, *arguments), shape)
    return graph.final("view_as_real_copy", graph.call(complex_dtype, shape[:-1], op, *arguments))
