"""RNN, GRU and LSTM, unrolled."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from opconform.adapters.lowerings.compositions.steps import (
    cast,
    composition,
    constant,
    joined,
    moved,
    need_short,
    part,
    reshape,
    step,
    transpose,
    wide,
)
from opconform.adapters.lowerings.core import Node, Value, need

_WITHOUT_PARAMETERS = ("Relu", "Tanh", "Sigmoid", "Softsign", "Softplus")


def _at(x: Value, position: int) -> Value:
    return reshape(part(x, 0, position, position + 1), *x.shape[1:])


@dataclass(frozen=True)
class _Cell:
    """One direction's weights. Each gate has its own block of rows."""

    node: Node
    direction: int
    activations: Sequence[str]

    def weights(self, position: int, block: int) -> Value | None:
        given, size = self.node.input(position), self.node.result.shape[-1]
        return given and part(_at(wide(given), self.direction), 0, block * size, (block + 1) * size)

    def _linear(self, x: Value, matrix: Value | None, bias: Value | None) -> Value:
        assert matrix
        product = step("MatMul", x, transpose(matrix, 1, 0))
        return step("Add", product, bias) if bias else product

    def from_input(self, gate: int, x: Value) -> Value:
        return self._linear(x, self.weights(1, gate), self.weights(3, gate))

    def from_hidden(self, gate: int, hidden: Value, gates: int) -> Value:
        return self._linear(hidden, self.weights(2, gate), self.weights(3, gates + gate))

    def total(self, gate: int, x: Value, hidden: Value, gates: int) -> Value:
        return step("Add", self.from_input(gate, x), self.from_hidden(gate, hidden, gates))

    def activate(self, which: int, x: Value) -> Value:
        limit = self.node["clip"]
        return step(self.activations[which], x if limit is None else step("Clip", x, -limit, limit))


_Advance = Callable[[_Cell, Value, list[Value]], list[Value]]


def _unrolled(node: Node, advance: _Advance, defaults: list[str], states: int = 1) -> list[Value]:
    """Y, and then each state's last value."""

    def time_first(x: Value) -> Value:
        return moved(wide(x), 1, 0) if node["layout"] else wide(x)

    data, lengths, way = time_first(node.first), node.input(4), node["direction"]
    backwards = [False, True] if way == "bidirectional" else [way == "reverse"]
    names = node["activations"] or defaults * 2
    need(set(names) <= set(_WITHOUT_PARAMETERS), "an activation with parameters has no composition")
    (steps, batch, _), size = data.shape, node.result.shape[-1]
    need_short(steps)
    zeros = constant(np.zeros((len(backwards), batch, size)), data.dtype)
    starts = [time_first(given) if (given := node.input(5 + at)) else zeros for at in range(states)]
    directions = []
    for direction, is_backward in enumerate(backwards):
        cell = _Cell(node, direction, names[direction * len(defaults) :])
        held, history = [_at(start, direction) for start in starts], {}
        for time in range(steps)[:: -1 if is_backward else 1]:
            following = advance(cell, _at(data, time), held)
            if lengths:
                live = step("Greater", reshape(cast(lengths, "int32"), batch, 1), time)
                following = [
                    step("Where", live, *pair) for pair in zip(following, held, strict=True)
                ]
            held = following
            history[time] = reshape(held[0], 1, 1, batch, size)
        sequence = joined([history[time] for time in range(steps)], 0)
        directions.append([sequence, *(reshape(state, 1, batch, size) for state in held)])
    y, *last = (joined(parts, -3) for parts in zip(*directions, strict=True))
    if node["layout"]:
        return [moved(y, 2, 0), *(moved(state, 1, 0) for state in last)]
    return [y, *last]


@composition("RNN", ignoring=["hidden_size"], follows_reference=True)
def rnn(node: Node, *_: Value | None) -> list[Value]:
    def advance(cell: _Cell, x: Value, states: list[Value]) -> list[Value]:
        return [cell.activate(0, cell.total(0, x, states[0], 1))]

    return _unrolled(node, advance, ["Tanh"])


@composition("GRU", ignoring=["hidden_size"], follows_reference=True)
def gru(node: Node, *_: Value | None) -> list[Value]:
    def advance(cell: _Cell, x: Value, states: list[Value]) -> list[Value]:
        (hidden,) = states
        update, reset = (cell.activate(0, cell.total(gate, x, hidden, 3)) for gate in (0, 1))
        if node["linear_before_reset"]:
            recalled = step("Mul", reset, cell.from_hidden(2, hidden, 3))
        else:
            recalled = cell.from_hidden(2, step("Mul", reset, hidden), 3)
        new = cell.activate(1, step("Add", cell.from_input(2, x), recalled))
        return [step("Add", step("Mul", step("Sub", 1, update), new), step("Mul", update, hidden))]

    return _unrolled(node, advance, ["Sigmoid", "Tanh"])


@composition("LSTM", ignoring=["hidden_size"], follows_reference=True)
def lstm(node: Node, *_: Value | None) -> list[Value]:
    def advance(cell: _Cell, x: Value, states: list[Value]) -> list[Value]:
        hidden, memory = states

        def gate(which: int, seen: Value) -> Value:
            total, peephole = cell.total(which, x, hidden, 4), cell.weights(7, which)
            if peephole:
                total = step("Add", total, step("Mul", peephole, seen))
            return cell.activate(0, total)

        written = step("Mul", gate(0, memory), cell.activate(1, cell.total(3, x, hidden, 4)))
        memory = step("Add", step("Mul", gate(2, memory), memory), written)
        return [step("Mul", gate(1, memory), step(cell.activations[2], memory)), memory]

    return _unrolled(node, advance, ["Sigmoid", "Tanh", "Tanh"], states=2)
