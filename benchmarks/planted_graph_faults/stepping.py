"""Runs a graph node by node, so that a faulty kernel can stand in for some of the nodes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper, numpy_helper

from planted_graph_faults.graph import Array, Graph, Node
from planted_graph_faults.runtime import Program, Refused, fed_names

T = TypeVar("T")


@dataclass
class Step:
    """One run of one node."""

    graph: Graph
    node: Node
    inputs: dict[int, Array]  # by position, without those that are left out
    memory: dict[str, Any]  # the node's own, which lasts from run to run
    compute: Callable[[Node, dict[int, Array]], list[Array]]

    @property
    def x(self) -> Array:
        return self.inputs[0]

    def run(self, others: dict[int, Array] | None = None, **attrs: Any) -> list[Array]:
        """The honest outputs, given these inputs and attributes in place of the node's."""
        node = replace(self.node, attrs=self.node.attrs | attrs)
        return self.compute(node, self.inputs | (others or {}))

    def first(self, key: str, value: T) -> T:
        """What `value` was in the first run."""
        kept: T = self.memory.setdefault(key, value)
        return kept

    def previous(self, key: str, value: T) -> T:
        """What `value` was in the run before, if there was one."""
        kept: T = self.memory.get(key, value)
        self.memory[key] = value
        return kept


Kernel = Callable[[Step], list[Array]]


class Whole:
    """Gives the kernel the entire program as one step."""

    def __init__(self, model: ModelProto, honest: Program, kernel: Kernel) -> None:
        self._graph = Graph(model)
        self._honest = honest
        self._kernel = kernel
        self._memory: dict[str, Any] = {}

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        node = Node("", self._graph.inputs, self._graph.outputs, {})
        fed = dict(enumerate(inputs))
        return self._kernel(Step(self._graph, node, fed, self._memory, self._compute))

    def _compute(self, node: Node, inputs: dict[int, Array]) -> list[Array]:
        return self._honest.run(list(inputs.values()))


class NodeByNode:
    def __init__(self, model: ModelProto, ops: Sequence[str], kernel: Kernel) -> None:
        self._graph = Graph(model)
        self._ops = ops
        self._kernel = kernel
        self._constants = {it.name: numpy_helper.to_array(it) for it in model.graph.initializer}
        self._memory: dict[Node, dict[str, Any]] = defaultdict(dict)
        self._programs: dict[bytes, Program] = {}
        self._values: dict[str, Array] = {}

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        names = fed_names(self._graph.original, len(inputs))
        values = self._values = self._constants | dict(zip(names, inputs, strict=True))
        for node in self._graph.nodes:
            given = {at: values[name] for at, name in enumerate(node.inputs) if name}
            step = Step(self._graph, node, given, self._memory[node], self._compute)
            with np.errstate(all="ignore"):
                outputs = self._kernel(step) if node.op in self._ops else step.run()
            values |= zip(filter(None, node.outputs), map(_tensor, outputs), strict=True)
        return [values[name].copy() for name in self._graph.outputs]

    def _compute(self, node: Node, inputs: dict[int, Array]) -> list[Array]:
        # Named by position, as a kernel may add an input, or change one of two that are the same.
        names = [
            f"planted_input_{at}" if at in inputs else ""
            for at in range(max(inputs, default=-1) + 1)
        ]
        feeds = {names[at]: np.asarray(value) for at, value in inputs.items()}
        alone = replace(node, inputs=names)
        feeds |= {name: self._values[name] for name in alone.reads() if name in self._values}
        types = {name: helper.np_dtype_to_tensor_dtype(it.dtype) for name, it in feeds.items()}
        graph = helper.make_graph(
            [alone.proto()],
            "step",
            [helper.make_tensor_value_info(name, code, None) for name, code in types.items()],
            [ValueInfoProto(name=name) for name in node.outputs if name],
        )
        key = graph.SerializeToString()
        if key not in self._programs:
            whole = self._graph.original
            self._programs[key] = Program(
                helper.make_model(
                    graph, ir_version=whole.ir_version, opset_imports=whole.opset_import
                )
            )
        return self._programs[key].run(list(feeds.values()))


def _tensor(value: Any) -> Array:
    if not isinstance(value, np.ndarray | np.generic):
        raise Refused("only tensors can pass from step to step")
    return np.asarray(value)
