"""Repeats on the reference the rewrites by which ONNX Runtime gives up accuracy on purpose.

A failure is put down to one only if the outputs are right for the rewritten graph, so any other
fault in such a graph still shows.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from opconform.adapters.limits import Failure
from opconform.adapters.limits.wiring import Wiring, is_right_for
from opconform.model.case import Case, GraphNode
from opconform.model.dtypes import Array
from opconform.reference import ReferenceRefusal

# Gives the graph as rewritten at this node, if its pattern starts there.
Rewrite: TypeAlias = Callable[[Wiring, GraphNode], Case | None]

_Q, _DQ = "QuantizeLinear", "DequantizeLinear"
_MOST_TRIED = 16
_BLOCK = 32  # of MatMulNBits, for a weight that has no blocks
# Other optimisers carry a Q or DQ across these.
_MOVES = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Slice", "MaxPool")
_CLAMPS = ("Relu", "Clip")
_FOLDED_INTO_CONV = ("Add", "Mul", "BatchNormalization")


class _Grid(NamedTuple):
    scale: Array
    zero: Array

    @classmethod
    def spanning(cls, low: Array, high: Array, dtype: np.dtype[np.integer]) -> "_Grid":
        limits = np.iinfo(dtype)
        scale = (high - low) / np.float32(limits.max - limits.min)
        zero = np.clip(np.rint(limits.min - low / scale), limits.min, limits.max)
        return cls(np.asarray(scale, np.float32), np.asarray(zero).astype(dtype))

    def ends(self) -> Array:
        limits = np.iinfo(self.zero.dtype)
        steps = np.array([limits.min, limits.max]) - int(self.zero)
        return np.asarray(steps.astype(np.float32) * self.scale)

    def rounded(self, values: Array) -> Array:
        return np.asarray(np.clip(np.rint(values / self.scale) * self.scale, *np.sort(self.ends())))


def _is_out_of_the_way(wiring: Wiring, node: GraphNode) -> bool:
    return node.op in _MOVES or (node.op not in (_Q, _DQ) and wiring.changes_nothing(node))


def _grid_of(wiring: Wiring, *nodes: GraphNode) -> _Grid | None:
    """The one constant grid that all these have, if it is for the whole tensor."""
    grids = []
    for node in nodes:
        names = [name for name in node.inputs[1:] if name]
        if len(names) != 2 or not wiring.are_constant(*names):
            return None
        scale, zero = (wiring.values[name] for name in names)
        if scale.size != 1 or scale.dtype != np.float32 or zero.dtype.kind not in "iu":
            return None
        grids.append(_Grid(scale.reshape(()), zero.reshape(())))
    return grids[0] if all(grid == grids[0] for grid in grids) else None


def merged_pairs(wiring: Wiring, first: GraphNode) -> Case | None:
    """Q, DQ, Q, DQ round once, on a new grid over the range that both pairs share."""
    if first.op != _Q or not (second := wiring.only_reader(first)) or second.op != _DQ:
        return None
    third = wiring.only_reader(
        second, lambda node: _is_out_of_the_way(wiring, node) and not wiring.gives_an_output(node)
    )
    last = wiring.readers(third) if third and third.op == _Q else []
    if not third or {node.op for node in last} != {_DQ}:
        return None
    if any(map(wiring.gives_an_output, (first, second, third))):
        return None
    one, other = _grid_of(wiring, first, second), _grid_of(wiring, third, *last)
    if not one or not other or one.zero.dtype != other.zero.dtype or one == other:
        return None
    lows, highs = np.transpose([one.ends(), other.ends()])
    merged = _Grid.spanning(lows.max(), highs.min(), one.zero.dtype)
    # Its formula takes scales for positive. What goes beyond rounding is no part of the bargain.
    x = wiring.values[first.inputs[0]]
    error = np.abs(merged.rounded(x) - other.rounded(one.rounded(x)))
    if not merged.scale or not (error <= abs(one.scale) + abs(other.scale)).all():
        return None
    constants = {1: merged.scale, 2: merged.zero}
    return wiring.with_constants([(node, constants) for node in (third, *last)], (first, second))


def _folded_into(wiring: Wiring, conv: GraphNode) -> tuple[GraphNode, Array, Array]:
    """The last node that is folded into a Conv, and the factor and shift of each channel."""
    shape = wiring.values[conv.outputs[0]].shape
    last, probes = conv, [np.zeros(shape, np.float32), np.ones(shape, np.float32)]
    while (node := wiring.only_reader(last)) and node.op in _FOLDED_INTO_CONV:
        if wiring.gives_an_output(last) or not wiring.are_constant(*node.inputs[1:]):
            break
        rest = [wiring.values[name] for name in node.inputs[1:]]
        results = [wiring.steps[node.label].on([probe, *rest])[0] for probe in probes]
        last, probes = node, [result.want for result in results if result]
    at_zero, at_one = (probe[0].reshape(len(probe[0]), -1)[:, 0] for probe in probes)
    return last, at_one - at_zero, at_zero


def quantised_weights(wiring: Wiring, node: GraphNode) -> Case | None:
    """Between a DQ and a Q, a float weight is rounded to int8 and a float bias to int32."""
    if node.op not in ("Conv", "ConvTranspose", "Gemm", "MatMul"):
        return None
    passes = partial(_is_out_of_the_way, wiring)
    source, weight_source = (wiring.maker(name, passes) for name in node.inputs[:2])
    if not source or source.op != _DQ or wiring.values[source.inputs[1]].size != 1:
        return None
    weight, is_float = wiring.values[node.inputs[1]], wiring.are_constant(node.inputs[1])
    last, biased, at = node, node, 2
    factor, shift = np.ones(1, np.float32), np.zeros(1, np.float32)
    if node.op == "MatMul":  # with its Add, it becomes a Gemm
        if not (add := wiring.only_reader(node)) or add.op != "Add":
            return None
        last, biased, at = add, add, 1 - add.inputs.index(node.outputs[0])
    elif node.op == "Conv" and is_float:
        last, factor, shift = _folded_into(wiring, node)
    end = wiring.only_reader(last, lambda later: later.op in _CLAMPS or passes(later))
    bias_name = "".join(biased.inputs[at : at + 1])
    if not end or end.op != _Q or weight.dtype != np.float32 or not wiring.are_constant(bias_name):
        return None

    constants: dict[int, Array] = {}
    if is_float and len(factor) in (1, len(weight)):
        factors = factor.reshape(-1, *[1] * (weight.ndim - 1))
        folded = weight * factors
        grid = _Grid.spanning(folded.min(initial=0), folded.max(initial=0), np.dtype(np.int8))
        constants[1], scale = grid.rounded(folded) / factors, grid.scale
    elif weight_source and weight_source.op == _DQ:
        scale = wiring.values[weight_source.inputs[1]]
    else:
        return None
    changes = [(node, constants)]
    if bias_name or last is not node:
        bias = wiring.values[bias_name] if bias_name else np.zeros_like(shift)
        step = wiring.values[source.inputs[1]].reshape(()) * scale.reshape(-1)
        if step.size not in (1, bias.size) or len(factor) not in (1, bias.size):
            return None
        rounded = (np.rint((bias.reshape(-1) * factor + shift) / step) * step - shift) / factor
        if biased is not node:
            changes.append((biased, {}))
        changes[-1][1][at] = rounded.reshape(bias.shape)
    changes = [change for change in changes if change[1]]
    is_finite = all(np.isfinite(x).all() for _, given in changes for x in given.values())
    return wiring.with_constants(changes) if changes and is_finite else None


def rounded_activations(wiring: Wiring, node: GraphNode) -> Case | None:
    """MatMulNBits, made of a DQ of a weight and its product, rounds the float data to int8."""
    if node.op not in ("MatMul", "Gemm") or node.attrs.get("transA"):
        return None
    passes = partial(_is_out_of_the_way, wiring)
    source = wiring.maker(node.inputs[1], passes)
    if not source or source.op != _DQ or not wiring.are_constant(*source.inputs):
        return None
    x = wiring.values[node.inputs[0]]
    if wiring.values[node.inputs[1]].ndim != 2 or not x.size:
        return None
    block, length = source.attrs.get("block_size") or _BLOCK, x.shape[-1]
    greatest = np.maximum.reduceat(np.abs(x), np.arange(0, length, block), axis=-1)
    steps = np.repeat(np.where(greatest, greatest / 127, 1), block, axis=-1)[..., :length]
    return wiring.with_input_rounded(node, steps.astype(x.dtype))


_REWRITES: tuple[Rewrite, ...] = (merged_pairs, quantised_weights, rounded_activations)


def _rewritten(
    wiring: Wiring, sites: list[tuple[Rewrite, str]], used: frozenset[Rewrite] = frozenset()
) -> Iterator[tuple[Case, frozenset[Rewrite]]]:
    """With each choice of sites, all of them first: another optimiser may have taken some."""
    if not sites:
        yield wiring.case, used
        return
    (rewrite, label), *rest = sites
    if case := rewrite(wiring, wiring.steps[label].node):
        yield from _rewritten(Wiring(case), rest, used | {rewrite})
    yield from _rewritten(wiring, rest, used)


def is_explained_by(rewrite: Rewrite, failure: Failure) -> bool:
    """Whether the values are those of the graph after this rewrite, and perhaps the others."""
    case = failure.case
    if failure.kind != "value" or not failure.got or _DQ not in case.ops:
        return False
    if failure.options.get("optimization") == "none":
        return False
    with suppress(ReferenceRefusal), np.errstate(all="ignore"):
        wiring = Wiring(case)
        sites = [(way, node.label) for way in _REWRITES for node in case.graph if way(wiring, node)]
        # Three pairs in a row may be merged from either end.
        orders = [sites, sites[::-1]] if len(sites) > 1 else [sites]
        tried = (x for order in orders for x in islice(_rewritten(wiring, order), _MOST_TRIED))
        return any(rewrite in used and is_right_for(graph, failure) for graph, used in tried)
    return False


def with_quantised_weights(case: Case) -> Case | None:
    """None if that rewrite has no place in it."""
    with suppress(ReferenceRefusal), np.errstate(all="ignore"):
        sites: list[tuple[Rewrite, str]] = [(quantised_weights, node.label) for node in case.graph]
        graph, used = next(_rewritten(Wiring(case), sites))
        return graph if used else None
    return None
