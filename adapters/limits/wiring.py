"""Finds patterns in a graph case, and changes what its nodes read."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from opconform.adapters.limits import Failure
from opconform.judging.compare import compare
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import Array
from opconform.reference import evaluate
from opconform.reference.tracing import trace, values_of


class Wiring:
    """Who makes and reads each value of a graph, and what it holds. Raises a `ReferenceRefusal`."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.steps = {step.node.label: step for step in trace(case)}
        self.values = {tensor.name: tensor.values for tensor in case.inputs if tensor}
        self.values |= values_of(list(self.steps.values()))
        self._makers = {name: node for node in case.graph for name in node.outputs if name}
        self._constants = {tensor.name for tensor in case.inputs if tensor and tensor.const}
        for node in case.graph:
            # Optimisers fold every other node whose inputs are constant.
            if node.op != "DequantizeLinear" and self.are_constant(*node.inputs):
                self._constants.update(node.outputs)

    def are_constant(self, *names: str) -> bool:
        return self._constants.issuperset(filter(None, names))

    def maker(self, name: str, past: Callable[[GraphNode], bool]) -> GraphNode | None:
        """The node that gives this value, looking back through those that `past` accepts."""
        node = self._makers.get(name)
        while node and node.inputs and past(node):
            node = self._makers.get(min(filter(None, node.inputs), key=self.are_constant))
        return node

    def readers(self, node: GraphNode) -> list[GraphNode]:
        """Of its first output."""
        return [reader for reader in self.case.graph if node.outputs[0] in reader.inputs]

    def gives_an_output(self, node: GraphNode) -> bool:
        return any(tensor and tensor.name in node.outputs for tensor in self.case.outputs)

    def only_reader(
        self, node: GraphNode, past: Callable[[GraphNode], bool] = lambda _: False
    ) -> GraphNode | None:
        """The next node on a path with no branches, looking through those that `past` accepts."""
        readers = self.readers(node)
        if len(readers) != 1:
            return None
        return self.only_reader(readers[0], past) if past(readers[0]) else readers[0]

    def changes_nothing(self, node: GraphNode) -> bool:
        """On this run's values."""
        result = self.values.get(node.outputs[0])
        operands = (self.values[name] for name in node.inputs if name)
        return result is not None and any(
            (x.dtype, x.shape) == (result.dtype, result.shape) and (x == result).all()
            for x in operands
        )

    def with_constants(
        self,
        given: Collection[tuple[GraphNode, Mapping[int, Array]]],
        bypassed: Collection[GraphNode] = (),
    ) -> Case:
        """Each of these nodes reads these constants, at these positions."""
        tensors = list(self.case.inputs)
        changed = {
            node.label: replace(node, op="Identity", inputs=node.inputs[:1], attrs={})
            for node in bypassed
        }
        for node, constants in given:
            names = [*node.inputs, *[""] * (max(constants) + 1 - len(node.inputs))]
            for at, values in constants.items():
                names[at] = f"{node.label}/constant {len(tensors)}"
                tensors.append(Tensor.of(values, const=True, name=names[at]))
            changed[node.label] = replace(node, inputs=names)
        graph = tuple(changed.get(node.label, node) for node in self.case.graph)
        return replace(self.case, graph=graph, inputs=tuple(tensors))

    def with_input_rounded(self, node: GraphNode, steps: Array) -> Case:
        """Its first input, to multiples of `steps`. Nodes do that, so a tie may go either way."""
        step, exact, whole, rounded = (
            f"{node.label}/{word}" for word in ("step", "exact", "whole", "rounded")
        )
        nodes = (
            GraphNode("Div", [node.inputs[0], step], [exact]),
            GraphNode("Round", [exact], [whole]),
            GraphNode("Mul", [whole, step], [rounded]),
            replace(node, inputs=[rounded, *node.inputs[1:]]),
        )
        graph = (new for old in self.case.graph for new in (nodes if old is node else (old,)))
        inputs = (*self.case.inputs, Tensor.of(steps, const=True, name=step))
        return replace(self.case, graph=tuple(graph), inputs=inputs)


def is_right_for(rewritten: Case, failure: Failure) -> bool:
    pairs = zip(failure.got, filter(None, evaluate(rewritten)), strict=True)
    return not any(compare(got, expected).wrong.any() for got, expected in pairs)
