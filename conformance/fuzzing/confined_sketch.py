"""A sketch that takes back any step which would leave a profile."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from opconform.adapters.limits import Exclusion
from opconform.graphs.builder import Operand, Setting, Wire
from opconform.graphs.drawing.sketch import Sketch
from opconform.model.dtypes import Array
from opconform.model.graph import Node, Value
from opconform.profiles.cases import wired
from opconform.profiles.exclusions import first_objection
from opconform.profiles.operands import operands_of
from opconform.reference import Invalid
from opconform.reference.errors import require


class ConfinedSketch(Sketch):
    def __init__(
        self,
        setting: Setting,
        exclusions: Sequence[Exclusion],
        constant_inputs: Callable[[Node], Sequence[Value]],
        can_quantise: Callable[[Node], bool] | None,
    ) -> None:
        """`can_quantise` is for a graph in float32 that will be quantised once it is finished."""
        super().__init__(setting)
        self._exclusions, self._constant_inputs = exclusions, constant_inputs
        self._can_quantise = can_quantise
        self._values: dict[str, Value] = {}
        self.objection = ""  # the last

    def _given(self, name: str, values: Array, *, const: bool) -> Wire:
        self._values[name] = replace(Value.of(values, const=const), name=name)
        return super()._given(name, values, const=const)

    def _last_node(self) -> Node:
        node = self._nodes[-1]
        return wired([(node, node.opset or self.opset)], self._values)[0]

    def several(self, op: str, outputs: int, *operands: Operand, **keywords: Any) -> list[Wire]:
        results = super().several(op, outputs, *operands, **keywords)
        self._values |= {wire.name: Value.of(wire.values) for wire in results}
        needed = {value.name for value in self._constant_inputs(self._last_node())}
        for at, tensor in enumerate(self._inputs):
            if tensor.name in needed:
                self._inputs[at] = replace(tensor, const=True)
                self._values[tensor.name].const = True
        node = self._last_node()
        for result in filter(None, node.outputs):
            result.const = all(x.value.const for x in operands_of(node) if x.at is not None)
        if objection := first_objection(self._exclusions, [(f"a drawn {op}", node)]):
            self.objection = objection
            raise Invalid(objection)
        require(not self._can_quantise or self._can_quantise(node), f"{op} can't be quantised")
        return results
