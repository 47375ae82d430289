"""Builds a graph case in a few lines. The reference runs each node at once, so shapes are known."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from opconform.definitions import definition_of
from opconform.definitions.checks import DEFAULT_OPSET, default_opset
from opconform.definitions.names import split_name
from opconform.definitions.schemas import DTYPE_ATTRIBUTES
from opconform.graphs.editing import pruned
from opconform.model.case import Case, GraphNode, Tensor
from opconform.model.dtypes import ONNX_NUMBERS, Array, Shape, integer_range, is_float, name_of
from opconform.reference import Invalid
from opconform.reference.recipes.fills import converted
from opconform.reference.recipes.randomness import Random
from opconform.reference.tracing import computing, traced_node
from opconform.spec.built_cases import as_stored

_T = TypeVar("_T")
_DECIMALS = 3  # so that a case can be read
_BATCH = 2
_BATCHES = (2, 5, 1, 3)  # it grows, shrinks to 1, and grows again

# A number is a scalar of the first wire's dtype, and a list is a vector of int64 or float32.
Operand: TypeAlias = "Wire | float | Sequence[float] | None"


@dataclass(frozen=True, eq=False)
class Wire:
    """A value of the graph. Arithmetic on it adds nodes."""

    builder: "Builder"
    name: str
    values: Array
    is_defined: bool = True  # whether every element is, on exact inputs

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def rank(self) -> int:
        return self.values.ndim

    @property
    def dtype(self) -> str:
        return name_of(self.values.dtype)

    def __neg__(self) -> "Wire":
        return self.builder.Neg(self)

    def __add__(self, other: Operand) -> "Wire":
        return self.builder.Add(self, other)

    def __radd__(self, other: Operand) -> "Wire":
        return self.builder.Add(other, self)

    def __sub__(self, other: Operand) -> "Wire":
        return self.builder.Sub(self, other)

    def __rsub__(self, other: Operand) -> "Wire":
        return self.builder.Sub(other, self)

    def __mul__(self, other: Operand) -> "Wire":
        return self.builder.Mul(self, other)

    def __rmul__(self, other: Operand) -> "Wire":
        return self.builder.Mul(other, self)

    def __truediv__(self, other: Operand) -> "Wire":
        return self.builder.Div(self, other)

    def __rtruediv__(self, other: Operand) -> "Wire":
        return self.builder.Div(other, self)

    def __matmul__(self, other: "Wire") -> "Wire":
        return self.builder.MatMul(self, other)


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What is varied from outside a pattern. It is built once for each run of its case."""

    key: str  # values depend on this alone
    dtype: str = "float32"
    opset: int = DEFAULT_OPSET
    run: int = 0
    resizes: bool = False
    feeds_weights: bool = False


class Builder:
    """`g.Relu(x)` adds a node, and raises a `ReferenceRefusal` if it is not valid.

    A keyword is an attribute, or an input if the opset has made it one, as with `axes`. One that is
    None is left out, and `to` may be a dtype's name.
    """

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.dtype, self.opset = setting.dtype, setting.opset
        self.has_batch = self.has_weights = False
        self._case = Case(id=setting.key, opset=setting.opset, inputs=())
        self._inputs: list[Tensor] = []
        self._nodes: list[GraphNode] = []
        self._counts: Counter[str] = Counter()

    @property
    def batch(self) -> int:
        """A length of fed inputs on which nothing else depends, so that it can be symbolic."""
        self.has_batch = True
        return self.each_run(*_BATCHES) if self.setting.resizes else _BATCH

    def each_run(self, *choices: _T) -> _T:
        return choices[self.setting.run % len(choices)]

    def input(
        self, shape: Sequence[int], low: float = -2, high: float = 2, dtype: str = ""
    ) -> Wire:
        """Random values that are fed, and differ in each run."""
        return self._drawn("x", tuple(shape), low, high, dtype, const=False)

    def weight(
        self, shape: Sequence[int], low: float = -1, high: float = 1, dtype: str = ""
    ) -> Wire:
        """Random values that are built into the program, unless the setting feeds them."""
        self.has_weights = True
        return self._drawn(
            "w", tuple(shape), low, high, dtype, const=not self.setting.feeds_weights
        )

    def fed(self, values: Any, dtype: str = "") -> Wire:
        return self._given(self._name("x"), converted(values, dtype or self.dtype), const=False)

    def const(self, values: Any, dtype: str = "") -> Wire:
        return self._given(self._name("c"), converted(values, dtype or self.dtype), const=True)

    def _drawn(
        self, letter: str, shape: Shape, low: float, high: float, dtype: str, *, const: bool
    ) -> Wire:
        name, dtype = self._name(letter), dtype or self.dtype
        random = Random(f"{self.setting.key}/{name}/{0 if const else self.setting.run}")
        if is_float(dtype):
            values = np.round(random.uniform(shape, low, high), _DECIMALS)
        else:
            least, greatest = (0, 1) if dtype == "bool" else integer_range(dtype)
            values = random.integers(shape, max(int(low), least), min(int(high), greatest))
        return self._given(name, converted(values, dtype), const=const)

    def _given(self, name: str, values: Array, *, const: bool) -> Wire:
        self._inputs.append(Tensor.of(values, const=const, name=name))
        return Wire(self, name, values)

    def _name(self, letter: str) -> str:
        self._counts[letter] += 1
        return f"{letter}{self._counts[letter]}"

    def __getattr__(self, op: str) -> Callable[..., Wire]:
        if not op[0].isupper():
            raise AttributeError(op)
        return partial(self.op, op)

    def op(self, op: str, *operands: Operand, **keywords: Any) -> Wire:
        return self.several(op, 1, *operands, **keywords)[0]

    def several(self, op: str, outputs: int, *operands: Operand, **keywords: Any) -> list[Wire]:
        """Adds a node with that many outputs. `op` is a full name."""
        op, domain = split_name(op)
        opset = default_opset(op, domain) if domain else None
        schema = definition_of(op, domain).schema_at(opset or self.opset)
        if schema is None:
            raise Invalid(f"opset {self.opset} has no {op}")
        formals, given, attrs = [formal.name for formal in schema.inputs], list(operands), {}
        for key, value in keywords.items():
            if value is not None and key in formals and key not in schema.attributes:
                given += [None] * (formals.index(key) + 1 - len(given))
                given[formals.index(key)] = value
            elif value is not None:
                is_dtype = key in DTYPE_ATTRIBUTES and isinstance(value, str)
                attrs[key] = ONNX_NUMBERS[value] if is_dtype else as_stored(value)
        while given and given[-1] is None:
            given.pop()
        dtype = next(
            (wire.dtype for wire in given if isinstance(wire, Wire) and wire.dtype != "bool"), ""
        )
        wires = [self._wire(operand, dtype) for operand in given]
        names = [self._name("t") for _ in range(outputs)]
        sources = [wire.name if wire else "" for wire in wires]
        node = GraphNode(op, sources, names, attrs, domain=domain, opset=opset)
        with computing():
            values = {wire.name: wire.values for wire in wires if wire}
            results = traced_node(self._case, node, values, {}).outputs
        self._nodes.append(node)
        return [
            Wire(self, name, result.want, bool(result.judged.all()))
            for name, result in zip(names, results, strict=True)
            if result
        ]

    def _wire(self, operand: Operand, dtype: str) -> Wire | None:
        if operand is None or isinstance(operand, Wire):
            return operand
        if isinstance(operand, Sequence):
            has_floats = any(isinstance(number, float) for number in operand)
            return self.const(list(operand), "float32" if has_floats else "int64")
        return self.const(operand, dtype)

    def case(self, case_id: str, outputs: Wire | Sequence[Wire]) -> Case:
        """Of the nodes and inputs that these outputs need."""
        wires = [outputs] if isinstance(outputs, Wire) else dict.fromkeys(outputs)
        results = tuple(Tensor(wire.dtype, None, name=wire.name) for wire in wires)
        whole = replace(
            self._case,
            id=case_id,
            graph=tuple(self._nodes),
            inputs=tuple(self._inputs),
            outputs=results,
            golden_from_reference=True,
        )
        return pruned(whole)
