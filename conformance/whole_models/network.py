"""A model's nodes in order, and how they are wired."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import onnx

from opconform.definitions import Definition, definition_of
from opconform.model.errors import UsageError
from opconform.suites.onnx_functions import inlined
from opconform.suites.onnx_graphs import SpecNames
from opconform.suites.onnx_parts import domain_of, opset_for, opsets_of
from opconform.whole_models.loading import read_model, subgraphs_of

# Inference reads the values of such weights as shapes and axes.
_MOST_READ_ELEMENTS = 64


@dataclass(frozen=True, eq=False)
class Step:
    """A node of the model. Steps are known by `at`, their position."""

    at: int
    proto: onnx.NodeProto
    opset: int
    reads: tuple[str, ...]  # its inputs, and what its subgraphs take from outside
    gives: tuple[str, ...]

    @property
    def op(self) -> str:
        return self.proto.op_type

    @property
    def name(self) -> str:
        return self.proto.name

    @property
    def title(self) -> str:
        return f"the {self.op} {self.name!r}"

    @cached_property
    def definition(self) -> Definition:
        return definition_of(self.op, domain_of(self.proto.domain))

    @cached_property
    def reads_data_of(self) -> tuple[str, ...]:
        """Without those of which only the shape or dtype matters."""
        if not (shape_only := self.definition.shape_only):
            return self.reads
        return tuple(x for at, x in enumerate(self.proto.input) if x and at not in shape_only)


class Network:
    """It has only the nodes that some output needs, each with a name of its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        model = read_model(path)
        self.unjudged_outputs = [x.name for x in model.graph.output if not _is_tensor(x.type)]
        for output in [x for x in model.graph.output if not _is_tensor(x.type)]:
            model.graph.output.remove(output)
        self.payload: bytes = model.SerializeToString()
        self._names = Counter(node.name for node in model.graph.node if node.name)
        with suppress(ValueError):  # its functions then count as operators that the reference lacks
            model = inlined(model)
        self.model, graph = model, model.graph
        self.opsets = opsets_of(model.opset_import)
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self.inputs = {x.name: x for x in graph.input if x.name not in self.weights}
        self.outputs = [output.name for output in graph.output]
        try:
            self._check_ends()
            self.steps = self._steps_for(_in_order(graph.node, {*self.inputs, *self.weights}))
        except ValueError as error:
            raise UsageError(f"{path}: {error}") from None
        self.maker = {name: step for step in self.steps for name in step.gives}
        self.readers: dict[str, list[Step]] = defaultdict(list)
        for step in self.steps:
            for name in step.reads:
                self.readers[name].append(step)

    def _check_ends(self) -> None:
        if not self.outputs:
            raise ValueError("none of its outputs is a tensor")
        for name, value in self.inputs.items():
            if not _is_tensor(value.type):
                raise ValueError(f"its input {name!r} is no tensor, and only tensors can be fed")

    def _steps_for(self, nodes: Sequence[onnx.NodeProto]) -> list[Step]:
        given = {*self.inputs, *self.weights, *(name for node in nodes for name in node.output)}
        if missing := [name for name in self.outputs if name not in given]:
            raise ValueError(f"nothing gives its output {missing[0]!r}")
        needed, kept = set(self.outputs), []
        for node in reversed(nodes):
            if not needed.isdisjoint(filter(None, node.output)):
                needed.update(_reads_of(node))
                kept.append(node)
        if not kept:
            raise ValueError("none of its outputs comes from a node")
        titles = [node.name or next(filter(None, node.output)) for node in reversed(kept)]
        names, steps = SpecNames(titles), []
        for at, (node, title) in enumerate(zip(reversed(kept), titles, strict=True)):
            node.name = names.once(title)
            gives = tuple(filter(None, node.output))
            steps.append(Step(at, node, opset_for(node, self.opsets), _reads_of(node), gives))
        return steps

    def irregularity(self) -> str:
        """Why a runtime may refuse the file, whatever it computes. Empty if there is no reason."""
        if repeated := [name for name, count in self._names.items() if count > 1]:
            return f"two nodes are called {repeated[0]!r}"
        try:
            onnx.checker.check_model(self.payload)
        except onnx.checker.ValidationError as error:
            return str(error).partition("\n")[0].rstrip(".")
        return ""

    @cached_property
    def types(self) -> dict[str, onnx.TypeProto]:
        """Those that the model states or ONNX can infer, without any input's values."""
        graph, outline = self.model.graph, self.outline(self.steps)
        outline.graph.input.extend(self.inputs.values())
        outline.graph.output.extend(graph.output)
        outline.graph.value_info.extend(graph.value_info)
        for name, weight in self.weights.items():
            if math.prod(weight.dims) <= _MOST_READ_ELEMENTS:
                outline.graph.initializer.append(weight)
            else:
                value = onnx.helper.make_tensor_value_info(name, weight.data_type, weight.dims)
                outline.graph.input.append(value)
        with suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
            outline = onnx.shape_inference.infer_shapes(outline)
        return {x.name: x.type for x in (*outline.graph.value_info, *outline.graph.output)}

    def outline(self, steps: Iterable[Step]) -> onnx.ModelProto:
        """A model that has these nodes, and as yet no inputs, weights or outputs."""
        # From IR version 4, a weight need not be an input too.
        model = onnx.ModelProto(ir_version=max(self.model.ir_version, 4), producer_name="opconform")
        model.opset_import.extend(self.model.opset_import)
        model.functions.extend(self.model.functions)
        model.graph.name = "part"
        model.graph.node.extend(step.proto for step in steps)
        return model

    def dtype_only(self, name: str) -> onnx.TypeProto:
        """A type without a shape, and empty if even the dtype isn't known."""
        kind = onnx.TypeProto()
        if name in self.types:
            kind.tensor_type.elem_type = self.types[name].tensor_type.elem_type
        return kind

    def is_tensor(self, name: str) -> bool:
        """A sequence or an optional can't be fed or fetched, so the model is never cut there."""
        return name not in self.types or _is_tensor(self.types[name])

    def with_makers(self, positions: Iterable[int], of: Collection[str] = ()) -> list[Step]:
        """These steps, and in turn the makers of what they read that is no tensor or in `of`."""
        found, waiting = set(positions), list(positions)
        while waiting:
            for name in self.steps[waiting.pop()].reads:
                maker = self.maker.get(name)
                if maker and maker.at not in found and (name in of or not self.is_tensor(name)):
                    found.add(maker.at)
                    waiting.append(maker.at)
        return [self.steps[at] for at in sorted(found)]

    def inputs_behind(self, names: Iterable[str]) -> set[str]:
        """The model's inputs on whose values these depend."""
        needed = set(names)
        for step in reversed(self.steps):
            if not needed.isdisjoint(step.gives):
                needed.update(step.reads_data_of)
        return needed & self.inputs.keys()


def read_from_outside(steps: Sequence[Step]) -> list[str]:
    made = {name for step in steps for name in step.gives}
    return list(dict.fromkeys(name for step in steps for name in step.reads if name not in made))


def _is_tensor(kind: onnx.TypeProto) -> bool:
    return kind.WhichOneof("value") in ("tensor_type", None)


def _reads_of(node: onnx.NodeProto) -> tuple[str, ...]:
    outer = (name for graph in subgraphs_of(node) for name in _taken_from_outside(graph))
    return tuple(dict.fromkeys(filter(None, (*node.input, *outer))))


def _taken_from_outside(graph: onnx.GraphProto) -> Iterator[str]:
    own = {value.name for value in (*graph.input, *graph.initializer)}
    own.update(name for node in graph.node for name in node.output)
    read = (name for node in graph.node for name in _reads_of(node))
    return (name for name in (*read, *(x.name for x in graph.output)) if name not in own)


def _in_order(nodes: Sequence[onnx.NodeProto], given: set[str]) -> list[onnx.NodeProto]:
    """The file's own, where that is one. Converters leave others, and runtimes take them."""
    makers = {name: at for at, node in enumerate(nodes) for name in node.output}
    placed: dict[int, None] = {}
    for first in range(len(nodes)):
        path = [first]
        while path:
            names = [name for name in _reads_of(nodes[path[-1]]) if name not in given]
            if not names:
                placed[path[-1]] = None
                given.update(nodes[path.pop()].output)
            elif names[0] not in makers or makers[names[0]] in path:
                raise ValueError(f"nothing gives {names[0]!r} before a node reads it")
            else:
                path.append(makers[names[0]])
    return [nodes[at] for at in placed]
