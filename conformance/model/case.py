"""A case: one operator or a graph of them, its inputs, and what it must give."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, final

import numpy as np

from opconform.model.dtypes import Array, Shape, integer_range, name_of

GRAPH = "(graph)"  # stands for the operator of a case that has a graph
MAX_TENSOR_BYTES = 1 << 30
_HASHED_AT_ONCE = 1 << 20

Activation = Literal["relu", "relu6", "relu_n1_to_1"]
ACTIVATION_RANGES: dict[str, tuple[float, float]] = {
    "relu": (0.0, math.inf),
    "relu6": (0.0, 6.0),
    "relu_n1_to_1": (-1.0, 1.0),
}


def integer_activation_range(activation: Activation, dtype: str) -> tuple[int, int]:
    """For a plain integer result: the part of the activation's range that its dtype holds."""
    (low, high), (least, greatest) = ACTIVATION_RANGES[activation], integer_range(dtype)
    return int(max(low, least)), int(min(high, greatest))


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """One of: `exact`; `rtol` and `atol`; `ulp`; `steps`. The other fields stay zero."""

    exact: bool = False
    rtol: float = 0.0
    atol: float = 0.0
    ulp: float = 0.0
    steps: int = 0


@dataclass(frozen=True)
class Quant:
    """real = (stored - zero_point) * scale, with one entry for each channel along `axis`."""

    scale: tuple[float, ...]  # each holds a float32 value
    zero_point: tuple[int, ...]  # as long as `scale`
    axis: int | None = None  # None: one entry for the whole tensor

    def arrays(self, rank: int) -> tuple[Array, Array]:
        """Scale (float64) and zero point (int64), shaped to broadcast against the tensor."""
        shape = [1] * rank
        if self.axis is not None:
            shape[self.axis] = -1
        return (
            np.array(self.scale, np.float64).reshape(shape),
            np.array(self.zero_point, np.int64).reshape(shape),
        )


@final
@dataclass(frozen=True, eq=False)
class Tensor:
    """An input, or an output. Only an output may lack `data`, and then its `shape` too."""

    dtype: str
    shape: Shape | None
    data: Array | None = None
    const: bool = field(default=False, kw_only=True)
    quant: Quant | None = field(default=None, kw_only=True)
    tolerance: Tolerance | None = field(default=None, kw_only=True)
    name: str = field(default="", kw_only=True)  # by which a graph or a later run knows it

    @classmethod
    def of(
        cls, data: Array, *, const: bool = False, quant: Quant | None = None, name: str = ""
    ) -> "Tensor":
        data = np.asarray(data)  # a NumPy scalar is no array
        return cls(name_of(data.dtype), data.shape, data, const=const, quant=quant, name=name)

    @property
    def values(self) -> Array:
        """`data`, for a tensor that is known to have it."""
        if self.data is None:
            raise ValueError("this tensor has no values")
        return self.data

    @property
    def dims(self) -> Shape:
        """`shape`, for a tensor that is known to have it."""
        if self.shape is None:
            raise ValueError("this tensor has no shape")
        return self.shape


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where a case comes from, and the tolerance that it had there."""

    project: str | None = None
    test: str | None = None
    license: str | None = None
    url: str | None = None
    commit: str | None = None
    file: str | None = None
    line: int | None = None
    note: str | None = None
    tolerance: Tolerance | None = None


@dataclass(frozen=True, eq=False)
class GraphNode:
    """An operator whose values are named. An empty name omits an optional one."""

    op: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    name: str = field(default="", kw_only=True)
    domain: str = field(default="", kw_only=True)
    opset: int | None = field(default=None, kw_only=True)  # of its domain, if that isn't ONNX's own

    @property
    def label(self) -> str:
        """Its name, or else that of its first output."""
        return self.name or next(filter(None, self.outputs), "")


@dataclass(frozen=True, eq=False)
class Rerun:
    """A further run of the loaded program. An input that it leaves out stays as it last was.

    Its tensors stand for those of the same name, or else of the same position.
    """

    inputs: tuple[Tensor | None, ...] = ()
    outputs: tuple[Tensor | None, ...] = ()  # its goldens, if any


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """Attribute values are int, float, str, lists of these, or arrays; a dtype is ONNX's number.

    None in `inputs` or `outputs` omits an optional one. Empty `outputs` means the operator's
    required outputs, with values from the reference. With a `graph`, in place of `op` and `attrs`,
    every input and output has a name.
    """

    id: str
    op: str = GRAPH
    opset: int
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor | None, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    domain: str = ""
    activation: Activation | None = None
    expect_error: bool = False
    tolerance: Tolerance | None = None
    source: Source | None = None
    tags: tuple[str, ...] = ()
    skip: str | None = None  # why its golden can't be trusted
    # The outputs' values were written by the reference, which therefore can't score on them.
    golden_from_reference: bool = False
    graph: tuple[GraphNode, ...] = ()  # each node after those whose outputs it reads
    then: tuple[Rerun, ...] = ()

    @property
    def ops(self) -> tuple[str, ...]:
        """Each of its operators once."""
        return tuple(dict.fromkeys(node.op for node in self.graph)) or (self.op,)

    @property
    def tensors(self) -> list[Tensor]:
        return [tensor for tensor in (*self.inputs, *self.outputs) if tensor is not None]

    @property
    def dtypes(self) -> tuple[str, ...]:
        """Each dtype in the case once, the first input's first."""
        return tuple(dict.fromkeys(tensor.dtype for tensor in self.tensors))

    @property
    def is_quantised(self) -> bool:
        return any(tensor.quant for tensor in self.tensors)

    def without_goldens(self) -> "Case":
        """For other inputs: its values and bounds are the reference's, not the author's."""
        outputs = tuple(
            each and Tensor(each.dtype, None, quant=each.quant, name=each.name)
            for each in self.outputs
        )
        then = tuple(Rerun(rerun.inputs) for rerun in self.then)
        return replace(self, outputs=outputs, then=then, tolerance=None, golden_from_reference=True)

    def runs(self) -> list["Case"]:
        """The first run and each later one, as a case of its own."""
        runs = [replace(self, then=()) if self.then else self]
        for rerun in self.then:
            blanks = [each and replace(each, shape=None, data=None) for each in self.outputs]
            inputs = _with_values(runs[-1].inputs, rerun.inputs)
            outputs = _with_values(blanks, rerun.outputs) if blanks else rerun.outputs
            runs.append(replace(runs[0], inputs=inputs, outputs=outputs))
        return runs

    def of_node(self, node: GraphNode, inputs: Sequence[Tensor | None]) -> "Case":
        """One of its nodes alone. The outputs' dtypes are left empty."""
        return Case(
            id=f"{self.id}#{node.label}",
            op=node.op,
            domain=node.domain,
            opset=node.opset or self.opset,
            attrs=node.attrs,
            inputs=tuple(inputs),
            outputs=tuple(Tensor("", None) if name else None for name in node.outputs),
            golden_from_reference=True,
        )

    def digest(self) -> str:
        """Names the content, whatever the id, tags or credit. Baselines store it: never alter it.

        Values that the reference wrote are left out, since their last bits vary with the libm.
        """
        hasher = hashlib.sha256()

        def add(value: object) -> None:
            if isinstance(value, np.ndarray):
                add((name_of(value.dtype), value.shape))
                if value.dtype == object:
                    add(value.tolist())
                elif value.flags.c_contiguous:
                    hasher.update(value.reshape(-1).view(np.uint8).data)
                else:
                    # In pieces, since a `fill` takes no memory until it is copied.
                    for start in range(0, value.size, _HASHED_AT_ONCE):
                        hasher.update(value.flat[start : start + _HASHED_AT_ONCE].tobytes())
            else:
                hasher.update(repr(value).encode() + b"\0")

        def add_attributes(attrs: Mapping[str, Any]) -> None:
            for name, value in sorted(attrs.items()):
                add(name)
                add(value)

        def limits(tolerance: Tolerance | None) -> tuple[float, ...] | None:
            if tolerance is None:
                return None
            parts = tolerance.exact, tolerance.rtol, tolerance.atol, tolerance.ulp, tolerance.steps
            return tuple(map(float, parts))

        add((self.domain, self.op, self.opset, self.activation, self.expect_error))
        add((limits(self.tolerance), limits(self.source.tolerance if self.source else None)))
        add_attributes(self.attrs)
        for tensors, with_values in (
            (self.inputs, True),
            (self.outputs, not self.golden_from_reference),
        ):
            add(len(tensors))
            for tensor in tensors:
                add(tensor and (tensor.dtype, tensor.const, limits(tensor.tolerance)))
                if tensor and (quant := tensor.quant):
                    add((quant.scale, quant.zero_point, quant.axis))
                add(tensor.data if tensor and with_values else None)
        if self.graph:
            add([tensor.name for tensor in self.tensors])
        for node in self.graph:
            add((node.domain, node.op, node.opset, list(node.inputs), list(node.outputs)))
            add_attributes(node.attrs)
        for later in self.runs()[1:]:
            add(later.digest())
        return hasher.hexdigest()[:16]


def position_among(tensors: Sequence[Tensor | None], later: Tensor, at: int) -> int | None:
    """Which of a case's tensors is meant by the one at position `at` of a later run."""
    if later.name:
        names = [tensor and tensor.name for tensor in tensors]
        return names.index(later.name) if later.name in names else None
    return at if at < len(tensors) and tensors[at] else None


def _with_values(
    tensors: Sequence[Tensor | None], given: Sequence[Tensor | None]
) -> tuple[Tensor | None, ...]:
    changed = list(tensors)
    for at, new in enumerate(given):
        position = new and position_among(tensors, new, at)
        if new and position is not None and (old := tensors[position]):
            tolerance = new.tolerance or old.tolerance
            changed[position] = replace(old, shape=new.shape, data=new.data, tolerance=tolerance)
    return tuple(changed)
