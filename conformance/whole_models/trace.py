"""Runs a model on the reference, node by node, and keeps every value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import BY_ONNX_NUMBER, Array, name_of, to_numpy
from opconform.reference import Invalid, NoReference, ReferenceRefusal
from opconform.reference.sums import rough_sums
from opconform.reference.tracing import TracedNode, computing, traced_node, values_of
from opconform.suites.onnx_parts import attributes_of, domain_of, unfit_reason
from opconform.whole_models.activations import Activations
from opconform.whole_models.donors import Donors, NotGiven
from opconform.whole_models.network import Network, Step, read_from_outside
from opconform.whole_models.programs import ValueOf

# Called with what is being done, and how much of it is done out of how much.
OnProgress: TypeAlias = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Borrowed:
    """Why a node's values are not the reference's own."""

    kind: Literal["lacking", "random", "invalid"]
    cause: str
    donor: str  # the backend's label; empty where none could run it, and the values are stand-ins


class RefusedInput(Exception):
    """A node can't take what the model's inputs lead to."""

    def __init__(self, step: Step, cause: str) -> None:
        super().__init__(cause)
        self.step = step


class Trace:
    """`fixed` names the values that no input's data affects: weights, shapes and their like."""

    def __init__(self, network: Network, donors: Donors) -> None:
        self.network, self.donors = network, donors
        self.values = Activations(network)
        self.borrowed: dict[int, Borrowed] = {}
        self.fixed: set[str] = set()
        self.fixed_steps: set[int] = set()
        self.folded: set[int] = set()  # those of them that any runtime works out before it runs
        self.unfolded_weights: set[str] = set()  # fixed, but left to kernels for quantised weights
        self.guessed: set[str] = set()  # they follow from stand-ins, so even shapes may be wrong

    def compute(self, inputs: Mapping[str, Array], on_progress: OnProgress) -> None:
        """Raises RefusedInput. It can be called again with other inputs."""
        self.borrowed, self.fixed_steps, self.folded, self.guessed = {}, set(), set(), set()
        self.fixed, self.unfolded_weights = set(self.network.weights), set()
        for name, values in inputs.items():
            self.values[name] = values
        for step in self.network.steps:
            on_progress("the reference", step.at, len(self.network.steps))
            if not self.guessed.isdisjoint(step.reads):
                self.guessed.update(step.gives)
            try:
                outputs = values_of([self.evaluated(step, self.values.__getitem__)])
            except ReferenceRefusal as refusal:
                outputs = self._borrow(step, refusal)
            for name, values in outputs.items():
                self.values[name] = values
            if step.at not in self.borrowed and self.fixed.issuperset(step.reads_data_of):
                self._note_fixed(step)

    def _note_fixed(self, step: Step) -> None:
        self.fixed.update(step.gives)
        self.fixed_steps.add(step.at)
        is_quantised = not self.unfolded_weights.isdisjoint(step.reads_data_of)
        if is_quantised or step.definition.dequantises:
            self.unfolded_weights.update(step.gives)
        else:
            self.folded.add(step.at)

    def evaluated(self, step: Step, value_of: ValueOf) -> TracedNode:
        """Its bounds are rough ones. Raises a `ReferenceRefusal`."""
        network = self.network
        if reason := unfit_reason(network.outline([step])):
            raise NoReference(f"the reference lacks {step.op} with {reason}")
        if not all(map(network.is_tensor, (*step.reads, *step.gives))):
            raise NoReference("the reference lacks sequences and optionals")
        node = GraphNode(
            step.op,
            list(step.proto.input),
            list(step.proto.output),
            attributes_of(step.proto),
            name=step.name,
            domain=domain_of(step.proto.domain),
        )
        values = {name: value_of(name) for name in step.reads}
        with computing(), rough_sums():
            return traced_node(Case(id="", opset=step.opset, inputs=()), node, values, {})

    def _borrow(self, step: Step, refusal: ReferenceRefusal) -> dict[str, Array]:
        cause = str(refusal.__cause__ or refusal)
        is_invalid = isinstance(refusal, Invalid) and self.guessed.isdisjoint(step.reads)
        kind: Literal["lacking", "random", "invalid"] = "invalid" if is_invalid else "lacking"
        if self._is_random(step):
            kind, cause = "random", "the result is random"
        if not any(map(self.network.is_tensor, step.gives)):
            self.borrowed[step.at] = Borrowed(kind, cause, self.donors.labels[0])
            return {}
        for donor in self.donors.labels:
            try:
                outputs = self.donors.outputs_of(step, donor, self.values.__getitem__, self.fixed)
            except NotGiven:
                if kind == "invalid":
                    raise RefusedInput(step, cause) from None
            else:
                self.borrowed[step.at] = Borrowed(kind, cause, donor)
                return outputs
        self.borrowed[step.at] = Borrowed(kind, cause, "")
        self.guessed.update(step.gives)
        return {name: self._stand_in(step, name) for name in step.gives}

    def _is_random(self, step: Step) -> bool:
        if not all(map(self.network.is_tensor, step.reads)):
            return False
        inputs = tuple(Tensor.of(self.values[name]) if name else None for name in step.proto.input)
        attrs = {} if unfit_reason(self.network.outline([step])) else attributes_of(step.proto)
        case = Case(id="", op=step.op, opset=step.opset, inputs=inputs, attrs=attrs)
        return step.definition.is_random(case)

    def _stand_in(self, step: Step, name: str) -> Array:
        """So that later nodes can still be tried. What the model doesn't state is as its input."""
        reads = self.tensors_read_by(step)
        like = self.values[reads[0]] if reads else np.ones((), np.float32)
        dtype, shape = name_of(like.dtype), like.shape
        if (kind := self.network.types.get(name)) is not None:
            dtype = BY_ONNX_NUMBER.get(kind.tensor_type.elem_type, dtype)
            lengths = [length.dim_value for length in kind.tensor_type.shape.dim]
            if kind.tensor_type.HasField("shape"):
                others = shape if len(shape) == len(lengths) else [1] * len(lengths)
                shape = tuple(x or other for x, other in zip(lengths, others, strict=True))
        if (dtype, shape) == (name_of(like.dtype), like.shape):
            return like
        return np.full(shape, "" if dtype == "string" else 0, to_numpy(dtype))

    def tensors_read_by(self, step: Step) -> Sequence[str]:
        return read_from_outside(self.network.with_makers([step.at]))

    @property
    def working(self) -> list[int]:
        """The steps that compute on the inputs' data."""
        return [step.at for step in self.network.steps if step.at not in self.fixed_steps]

    def close(self) -> None:
        self.values.close()
