"""Takes a graph to a target's calls, node by node."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opconform.adapters.adapter import Lowering, NoLowering, Program, takes_graphs
from opconform.adapters.lowerings.core.calls import calls_for, producer
from opconform.adapters.lowerings.core.lowered import Lowered
from opconform.adapters.lowerings.core.target import NoIntegerKernel, Target, need
from opconform.definitions import definition_of
from opconform.model.case import ACTIVATION_RANGES, Case, integer_activation_range
from opconform.model.dtypes import is_integer
from opconform.model.graph import Graph, Node, NotKnown, Value, without_trailing_gaps

_Results = list[Value | None]  # one for each of a node's outputs


def lowering_to(target: Target) -> Lowering:
    @takes_graphs
    def lower(case: Case) -> Program:
        if not case.graph:
            return lower_graph(Graph.of(case), target)
        from opconform.adapters.lowerings.core.typed import graph_of

        return replace(lower_graph(graph_of(case), target), route="composed")

    return lower


def lower_graph(graph: Graph, target: Target) -> Program:
    lowering = _Lowering(target)
    try:
        made = lowering.of_nodes(graph.nodes)
        outputs = [made.get(value, value) for value in graph.outputs]
        return target.write(Lowered(graph, outputs, list(dict.fromkeys(lowering.notes))))
    except NotKnown as what:
        raise NoLowering(f"its {target.name} form depends on {what}, which isn't known") from what


class _Lowering:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._expanding: list[
            str
        ] = []  # so that no operator is written in terms of itself for ever
        self.notes: list[str] = []

    def of_nodes(self, nodes: Sequence[Node], *, are_modern: bool = False) -> dict[Value, Value]:
        """The target's value for each of their outputs."""
        made: dict[Value, Value] = {}
        for node in nodes:
            inputs = without_trailing_gaps(
                [value and made.get(value, value) for value in node.inputs]
            )
            outputs = [value and value.like() for value in node.outputs]  # a rule sees no answer
            own = replace(node, inputs=inputs, outputs=outputs)
            results = self._of_modern(own) if are_modern else self._of_node(own)
            for declared, result in zip(node.outputs, results, strict=True):
                if declared and result:
                    made[declared] = _informed(result, declared)
        return made

    def _of_node(self, node: Node) -> _Results:
        if not node.is_quantised:
            return self._of_any_opset(node)
        if (quantisation := self._target.quantisation) is None:
            raise NoLowering(f"the {self._target.name} lowering takes no quantised tensors")
        try:
            return self._of_any_opset(node)
        except NoIntegerKernel:
            self.notes.append("computed in float32, so no quantised kernel ran")
        inputs = [
            _informed(quantisation.dequantise(value), _real(value))
            if value and value.quant
            else value
            for value in node.inputs
        ]
        outputs = [_real(value) if value and value.quant else value for value in node.outputs]
        results = self._of_any_opset(replace(node, inputs=inputs, outputs=outputs))
        return [
            quantisation.quantise(result, wanted) if result and wanted and wanted.quant else result
            for result, wanted in zip(results, node.outputs, strict=True)
        ]

    def _of_any_opset(self, node: Node) -> _Results:
        definition, name = definition_of(node.op, node.domain), self._target.name
        node = replace(node, attrs=definition.defaults_at(node.opset) | dict(node.attrs))
        rule = self._target.rules.table.get((node.domain, node.op))
        if rule is None:
            title = f"{node.op} of the domain {node.domain}" if node.domain else node.op
            return self._without_rule(node, f"the {name} lowering has no rule for {title}")
        lacking = f"the {name} lowering lacks {node.op} at opset {node.opset}"
        need(node.opset >= definition.oldest_rewritten, lacking)
        changed = f"the invalid input would not reach a kernel of {name}'s unchanged"
        need(rule.passes_faults or not node.is_invalid, changed)
        try:
            made = self.of_nodes(definition.modernise(node), are_modern=True)
        except NoLowering as declined:
            if node.is_quantised or node.is_invalid:
                raise
            try:
                return self._without_rule(node, "")
            except (NoLowering, NotKnown):
                raise declined from None
        return [value and made[value] for value in node.outputs]

    def _without_rule(self, node: Node, lacking: str) -> _Results:
        from opconform.adapters.lowerings.core.expansion import expansions_of

        need(not node.is_invalid and node.op not in self._expanding, lacking)
        if node.is_quantised:
            raise NoIntegerKernel(lacking)
        causes, notes = [], len(self.notes)
        for expand in expansions_of(node):
            self._expanding.append(node.op)
            try:
                expansion = expand()
                made = self.of_nodes(expansion.nodes) if expansion else {}
            except NoLowering as cause:
                causes.append(cause)
                del self.notes[notes:]
                continue
            finally:
                self._expanding.pop()
            if expansion:
                self.notes.append(f"{node.op} was expanded into other operators")
                results = (made.get(value, value) for value in expansion.outputs)
                return self._activated(node, [value and next(results) for value in node.outputs])
        raise NoLowering(f"{lacking}, nor can it be expanded: {causes[0]}" if causes else lacking)

    def _of_modern(self, node: Node) -> _Results:
        rule = self._target.rules.table[node.domain, node.op]
        results = rule.apply(node, f"the {self._target.name} lowering of {node.op}")
        calls = calls_for(filter(None, results), node.inputs)
        for call in calls if node.is_layout else ():
            call.role = "layout"
        self._target.check(node, calls)
        return self._activated(node, results)

    def _activated(self, node: Node, results: _Results) -> _Results:
        if node.activation is None:
            return results
        limits: tuple[float, float] = ACTIVATION_RANGES[node.activation]
        if is_integer(node.result.dtype) and not node.result.quant:
            limits = integer_activation_range(node.activation, node.result.dtype)
        clipped = [value and self._target.activate(node, value, *limits) for value in results]
        self._target.check(node, calls_for(filter(None, clipped), results))
        return clipped


def _informed(result: Value, declared: Value) -> Value:
    """Later rules may need the shape and data that the rule before them didn't work out."""
    if producer(result):
        result.dtype = result.dtype or declared.dtype
        result.known_shape = declared.known_shape if result.known_shape is None else result.shape
        result.data = declared.data if result.data is None else result.data
    return result


def _real(quantised: Value) -> Value:
    real = Value("float32", quantised.known_shape)
    if quantised.quant and quantised.data is not None:
        scale, zero_point = quantised.quant.arrays(quantised.rank)
        real.data = np.asarray((quantised.data.astype(np.int64) - zero_point) * scale, np.float32)
    return real
