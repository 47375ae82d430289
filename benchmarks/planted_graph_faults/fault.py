"""What a fault is. Each is a function, whose name and docstring become the fault's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from onnx import ModelProto

from planted_graph_faults.graph import Graph, Node
from planted_graph_faults.stepping import Kernel
from planted_graph_faults.witness import Witness

Rule = Callable[[Graph, Node], None]


@dataclass
class Fault:
    kind: ClassVar[str]
    ops: tuple[str, ...]  # none stands for any
    witness: Witness
    function: Callable[..., Any]

    def __post_init__(self) -> None:
        self.name = self.function.__name__.replace("_", "-")
        self.family = self.function.__module__.rpartition(".")[2]
        self.__doc__ = self.function.__doc__

    def can_strike(self, model: ModelProto) -> bool:
        return not self.ops or any(node.op_type in self.ops for node in model.graph.node)


class OptimiserFault(Fault):
    """A rewrite that lacks a precondition.

    Rules pass over the plainly sound uses of their rewrite. Those would change only the rounding,
    and a complaint about that is not a detection.
    """

    kind = "optimiser"

    def rewrite(self, model: ModelProto) -> Graph:
        graph = Graph(model)
        for node in list(graph.nodes):
            if not self.ops or node.op in self.ops:
                self.function(graph, node)
        return graph

    def can_strike(self, model: ModelProto) -> bool:
        return super().can_strike(model) and self.rewrite(model).changed


class StateFault(Fault):
    """A kernel that remembers too much. Without `ops`, it wraps the whole program."""

    kind = "state"


def optimiser(
    ops: str, witness: str, *runs: dict[str, Any], opset: int = 17
) -> Callable[[Rule], Fault]:
    """The rule is offered each node that is one of `ops`."""
    shown = Witness(witness, *runs, opset=opset)
    return lambda rule: OptimiserFault(tuple(ops.split()), shown, rule)


def state(
    ops: str, witness: str, *runs: dict[str, Any], opset: int = 17
) -> Callable[[Kernel], Fault]:
    """The kernel stands in for each node that is one of `ops`."""
    shown = Witness(witness, *runs, opset=opset)
    return lambda kernel: StateFault(tuple(ops.split()), shown, kernel)
