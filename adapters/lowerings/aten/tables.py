"""Each target's table: the shared rules, its own in their place, and its quantised kernels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, wraps

from opconform.adapters.lowerings.aten.calls import rule
from opconform.adapters.lowerings.core import Node, NoIntegerKernel, Rules, Value
from opconform.adapters.lowerings.core.target import Rule, RuleFunction

# It takes a node with quantised tensors and the rule for floats. None says that it has no kernel.
QuantisedKernels = Callable[[Node, RuleFunction], Value | Sequence[Value] | None]


class Table(Rules):
    def __init__(self, quantised: QuantisedKernels, *own: Rules) -> None:
        self._quantised = quantised
        self._layers = (rule, *own)

    @cached_property
    def table(self) -> dict[tuple[str, str], Rule]:
        merged = {key: found for layer in self._layers for key, found in layer.table.items()}
        return {
            key: replace(found, function=self._for_any_tensors(found.function))
            for key, found in merged.items()
        }

    def _for_any_tensors(self, for_floats: RuleFunction) -> RuleFunction:
        @wraps(for_floats)
        def apply(node: Node, *inputs: Value | None) -> Value | Sequence[Value]:
            if not node.is_quantised:
                return for_floats(node, *inputs)
            if (made := self._quantised(node, for_floats)) is None:
                raise NoIntegerKernel(f"ATen has no quantised kernel for this {node.op}")
            return made

        return apply
