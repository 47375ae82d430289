"""RNN, GRU and LSTM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.functions import LOG, exp, sigmoid, tanh
from opconform.reference.real import Accuracy, Real, either, joined, real, where
from opconform.reference.recipes.recurrent import recurrent_drafts
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape
from opconform.reference.statistics import coefficient
from opconform.reference.sums import summed

recipe("RNN", "GRU", "LSTM")(recurrent_drafts)

Activation: TypeAlias = Callable[[Real], Real]


# NVIDIA's tanh instruction, whose relative error Norbert Juffa measured as at most 1.113e-5.
_HARDWARE_TANH = Accuracy(94, 2, floor=2)


def _tanh(x: Real) -> Real:
    return x.apply(np.tanh, _HARDWARE_TANH) if x.dtype == "float32" else tanh(x)


def _scaled(x: Real, factor: float) -> Real:
    return x * coefficient(factor, x.dtype)


def _affine(x: Real, alpha: float, beta: float) -> Real:
    return _scaled(x, alpha) + coefficient(beta, x.dtype)


def _thresholded_relu(x: Real, alpha: float) -> Real:
    kept = where(x.value >= alpha, x, real(0.0, x.dtype))
    return kept.undefined_where(np.abs(x.value - alpha) <= x.error + x.format.eps * abs(alpha))


# Each function, with the defaults of the alpha and beta that it takes. None: it has no default.
_ACTIVATIONS: dict[str, tuple[Callable[..., Real], tuple[float | None, ...]]] = {
    "Relu": (lambda x: x.clip(0, np.inf), ()),
    "Tanh": (_tanh, ()),
    "Sigmoid": (sigmoid, ()),
    "Affine": (_affine, (None, None)),
    "LeakyRelu": (lambda x, a: x.clip(0, np.inf) + _scaled(x.clip(-np.inf, 0), a), (0.01,)),
    "ThresholdedRelu": (_thresholded_relu, (1.0,)),
    "ScaledTanh": (lambda x, a, b: _scaled(tanh(_scaled(x, b)), a), (None, None)),
    "HardSigmoid": (lambda x, a, b: _affine(x, a, b).clip(0, 1), (0.2, 0.5)),
    "Elu": (lambda x, a: x.clip(0, np.inf) + _scaled(exp(x.clip(-np.inf, 0)) - 1.0, a), (1.0,)),
    "Softsign": (lambda x: x / (abs(x) + 1.0), ()),
    "Softplus": (lambda x: (exp(x) + 1.0).apply(np.log, LOG), ()),
}


def _activations(names: Sequence[str], *scalings: Sequence[float]) -> list[Activation]:
    """`scalings` is activation_alpha and activation_beta."""
    if unknown := [name for name in names if name not in _ACTIVATIONS]:
        raise NoReference(f"the definition has no activation {unknown[0]}")
    arguments: list[list[float]] = [[] for _ in names]
    for which, values in enumerate(scalings):
        takers = [at for at, name in enumerate(names) if len(_ACTIVATIONS[name][1]) > which]
        for turn, at in enumerate(takers):
            if values and turn != at:
                raise NoReference("it is open whether a function that needs no value consumes one")
            value = values[at] if at < len(values) else _ACTIVATIONS[names[at]][1][which]
            if value is None:
                raise NoReference(f"{names[at]} has no default alpha or beta")
            arguments[at].append(value)

    def activate(at: int, x: Real) -> Real:
        return _ACTIVATIONS[names[at]][0](x, *arguments[at])

    return [partial(activate, at) for at in range(len(names))]


def _dot(x: Real, weights: Real) -> Real:
    return summed(lambda rows, columns: rows @ columns.T, x, weights)


@dataclass(frozen=True)
class _Cell:
    """One direction's weights. Each gate has its own block of `size` rows."""

    index: int
    weights: Real  # W, R, Wb and Rb side by side, since kernels add their terms in any order
    size: int
    activations: Sequence[Activation]
    clip: float | None

    def gates(self, x: Real, hidden: Real, rows: slice = slice(None)) -> Real:
        ones = real(np.ones((x.shape[0], 2)), x.dtype)
        return _dot(joined(np.hstack, [x, hidden, ones]), self.weights[rows])

    def split(self, gates: Real) -> list[Real]:
        return [gates[:, at : at + self.size] for at in range(0, gates.shape[1], self.size)]

    def activate(self, which: int, x: Real) -> Real:
        if self.clip is not None:
            x = x.clip(-self.clip, self.clip).widened(coefficient(self.clip, x.dtype).error)
        return self.activations[which](x)


Step: TypeAlias = Callable[[_Cell, Real, list[Real]], list[Real]]


def _unroll(
    step: Step,
    gates: int,
    tensors: tuple[Array, Array, Array, Array | None, Array | None],
    initial: Sequence[Array | None],
    defaults: Sequence[str],
    names: Sequence[str] | None,
    scalings: tuple[Sequence[float], Sequence[float]],
    clip: float | None,
    direction: str,
    hidden_size: int | None,
    layout: int,
) -> list[Real]:
    """Y, and then each state's last value."""
    x, w, r, b, lengths = tensors
    require(direction in ("forward", "reverse", "bidirectional"), "unknown direction")
    backwards = [False, True] if direction == "bidirectional" else [direction == "reverse"]
    require_rank(x, 3, "X")
    require_rank(r, 3, "R")
    require(hidden_size in (None, r.shape[2]), "hidden_size must be the width of R")
    data = real(x.swapaxes(0, 1) if layout else x)
    (steps, batch, width), size, count = data.shape, r.shape[2], len(defaults)
    require_shape(w, (len(backwards), gates * size, width), "W")
    require_shape(r, (len(w), gates * size, size), "R")
    require_shape(b, (len(w), 2 * gates * size), "B")
    require_shape(lengths, (batch,), "sequence_lens")
    for state in initial:
        shape = (batch, len(w), size) if layout else (len(w), batch, size)
        require_shape(state, shape, "an initial state")
    if size == 0:
        raise NoReference("a hidden size of 0 is left open")
    if steps == 0:
        raise NoReference("an empty sequence has no last value")
    require_room((steps, len(w), batch, size))
    functions = _activations(names or [*defaults] * len(w), *scalings)
    require(len(functions) >= count * len(w), "too few activations")
    lengths = np.full(batch, steps) if lengths is None else lengths
    require(((lengths >= 0) & (lengths <= steps)).all(), "a sequence length is out of range")
    biases = np.zeros((len(w), 2 * w.shape[1]), x.dtype) if b is None else b
    weights = real(np.concatenate([w, r, biases.reshape(len(w), 2, -1).swapaxes(1, 2)], 2))
    zeros = np.zeros((len(w), batch, size), x.dtype)
    starts = [real(zeros if s is None else s.swapaxes(0, 1) if layout else s) for s in initial]

    directions = []
    for index, is_backward in enumerate(backwards):
        cell = _Cell(index, weights[index], size, functions[index * count :], clip)
        states, history = [start[index] for start in starts], {}
        for time in range(steps)[:: -1 if is_backward else 1]:
            live = (time < lengths)[:, None]
            following = step(cell, data[time], states)
            states = [where(live, new, old) for new, old in zip(following, states, strict=True)]
            history[time] = where(live, states[0], real(zeros[0])).undefined_where(~live)
        sequence = joined(np.stack, [history[time] for time in range(steps)])
        directions.append([sequence, *(s.undefined_where(lengths[:, None] == 0) for s in states)])
    y, *last = (joined(np.stack, parts) for parts in zip(*directions, strict=True))
    if layout:
        return [y.transpose((2, 1, 0, 3)), *(state.transpose((1, 0, 2)) for state in last)]
    return [y.transpose((1, 0, 2, 3)), *last]


@operator("RNN", since=7)
def rnn(
    x: Array,
    w: Array,
    r: Array,
    b: Array | None = None,
    sequence_lens: Array | None = None,
    initial_h: Array | None = None,
    *,
    activations: Sequence[str] | None = None,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
) -> list[Real]:
    def step(cell: _Cell, row: Real, states: list[Real]) -> list[Real]:
        return [cell.activate(0, cell.gates(row, states[0]))]

    form = activations, (activation_alpha, activation_beta), clip, direction, hidden_size, layout
    return _unroll(step, 1, (x, w, r, b, sequence_lens), [initial_h], ["Tanh"], *form)


@operator("GRU", since=7)
def gru(
    x: Array,
    w: Array,
    r: Array,
    b: Array | None = None,
    sequence_lens: Array | None = None,
    initial_h: Array | None = None,
    *,
    activations: Sequence[str] | None = None,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> list[Real]:
    def step(cell: _Cell, row: Real, states: list[Real]) -> list[Real]:
        hidden, last = states[0], slice(2 * cell.size, None)
        update, reset = cell.split(cell.activate(0, cell.gates(row, hidden, slice(last.start))))
        if linear_before_reset:
            one = real(np.ones((row.shape[0], 1)), row.dtype)
            # Whether a column of the weights belongs to R or Rb.
            recurrent = np.array([False] * row.shape[1] + [True] * cell.size + [False, True])
            weights = cell.weights[last]
            from_input = _dot(joined(np.hstack, [row, one]), weights[:, ~recurrent])
            from_hidden = _dot(joined(np.hstack, [hidden, one]), weights[:, recurrent])
            candidate = from_input + reset * from_hidden
        else:
            candidate = cell.gates(row, reset * hidden, last)
        new = cell.activate(1, candidate)
        blend = (1.0 - update) * new + update * hidden
        # Kernels also compute new + update * (hidden - new).
        return [blend.widened(row.format.eps * np.abs(update.value * new.value))]

    form = activations, (activation_alpha, activation_beta), clip, direction, hidden_size, layout
    return _unroll(step, 3, (x, w, r, b, sequence_lens), [initial_h], ["Sigmoid", "Tanh"], *form)


@operator("LSTM", since=7)
def lstm(
    x: Array,
    w: Array,
    r: Array,
    b: Array | None = None,
    sequence_lens: Array | None = None,
    initial_h: Array | None = None,
    initial_c: Array | None = None,
    p: Array | None = None,
    *,
    activations: Sequence[str] | None = None,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    input_forget: int = 0,
    layout: int = 0,
) -> list[Real]:
    if input_forget:
        raise NoReference("the definition doesn't say how the input and forget gates are coupled")
    require_rank(r, 3, "R")
    require_shape(p, (len(r), 3 * r.shape[2]), "P")

    def step(cell: _Cell, row: Real, states: list[Real]) -> list[Real]:
        hidden, memory = states
        sums = cell.split(cell.gates(row, hidden))

        def gate(which: int, seen: Real) -> Real:
            if p is None:
                return cell.activate(0, sums[which])
            return cell.activate(0, sums[which] + real(p[cell.index].reshape(3, -1)[which]) * seen)

        memory = gate(2, memory) * memory + gate(0, memory) * cell.activate(1, sums[3])
        squashed = cell.activations[2](memory)
        if clip is not None:  # it is open whether clip applies to the cell state too
            clipped = cell.activate(2, memory)
            squashed = either(squashed, clipped).widened(np.abs(clipped.value - squashed.value))
        return [gate(1, memory) * squashed, memory]

    form = activations, (activation_alpha, activation_beta), clip, direction, hidden_size, layout
    defaults = ["Sigmoid", "Tanh", "Tanh"]
    return _unroll(step, 4, (x, w, r, b, sequence_lens), [initial_h, initial_c], defaults, *form)
