"""Reads DequantizeLinear, an operator and QuantizeLinear as the one quantised operator."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from opconform.definitions import Definition, definition_of
from opconform.model.dtypes import is_integer
from opconform.model.graph import Node, Value
from opconform.profiles.operands import grid_of


def _definition(node: Node) -> Definition:
    return definition_of(node.op, node.domain)


def _stored(node: Node) -> Value | None:
    """The integers that a node converts to or from, if a `quant` can say how."""
    definition, scale, zero_point = _definition(node), node.input(1), node.input(2)
    if not (scale and (definition.quantises or definition.dequantises)):
        return None
    stored = node.result if definition.quantises else node.first
    is_fixed = all(x.const and x.data is not None for x in (scale, zero_point) if x)
    if not (is_fixed and stored.dtype and is_integer(stored.dtype)) or node.attrs.get("block_size"):
        return None
    quant = grid_of(scale, zero_point, node.attrs.get("axis", 1))
    return replace(stored, quant=quant) if all(x > 0 for x in quant.scale) else None


class _Wiring:
    def __init__(self, nodes: Sequence[Node], outputs: Collection[Value]) -> None:
        self.outputs = outputs
        self.stored = {node: stored for node in nodes if (stored := _stored(node))}
        self.maker = {value: node for node in nodes for value in node.outputs if value}
        self.readers: dict[Value, list[Node]] = defaultdict(list)
        for node in nodes:
            for value in filter(None, node.inputs):
                self.readers[value].append(node)

    def before(self, value: Value) -> Value | None:
        """What it is dequantised from."""
        maker = self.maker.get(value)
        return self.stored.get(maker) if maker and _definition(maker).dequantises else None

    def after(self, value: Value, *, through_clamp: bool) -> Value | None:
        """What it is quantised to, if nothing needs it as it is."""
        readers = [
            reader
            for reader in self.readers[value]
            if reader.first is not value or 0 not in _definition(reader).shape_only
        ]
        if value in self.outputs or not readers or any(x.first is not value for x in readers):
            return None
        if through_clamp and len(readers) == 1 and _definition(readers[0]).clamps:
            stored = self.after(readers[0].result, through_clamp=False)
            return stored and replace(stored, name=value.name)
        is_quantised = all(x in self.stored and _definition(x).quantises for x in readers)
        return self.stored[readers[0]] if is_quantised else None

    def reaches_operator(self, value: Value) -> bool:
        return any(
            reader not in self.stored
            or (_definition(reader).dequantises and self.reaches_operator(reader.result))
            for reader in self.readers[value]
        )


def as_a_device_sees(nodes: Sequence[Node], outputs: Collection[Value]) -> Mapping[int, Node]:
    """By position, and without the conversions that belong to an operator.

    Those of the graph's own inputs and outputs belong to the operators next to them.
    """
    wiring, seen = _Wiring(nodes, outputs), {}
    quantised: dict[Value, Value] = {}  # the results of quantised operators
    for at, node in enumerate(nodes):
        if node in wiring.stored and _belongs_to_another(node, wiring, quantised):
            continue
        inputs = [x and (quantised.get(x) or wiring.before(x) or x) for x in node.inputs]
        if any(x and x.quant for x in inputs):
            for value in filter(None, node.outputs):
                if stored := wiring.after(value, through_clamp=not _definition(node).clamps):
                    quantised[value] = stored
        results = [y and quantised.get(y, y) for y in node.outputs]
        seen[at] = replace(node, inputs=inputs, outputs=results)
    return seen


def _belongs_to_another(node: Node, wiring: _Wiring, quantised: Collection[Value]) -> bool:
    maker = wiring.maker.get(node.first)
    if _definition(node).quantises:
        is_given = maker is None or node.first.const
        return node.first in quantised or (is_given and wiring.reaches_operator(node.result))
    # Where a QuantizeLinear reads or made it, that one answers for the integers, or its operator.
    return bool(wiring.readers[node.result]) or maker is not None
