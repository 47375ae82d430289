"""The part that each tensor plays for its operator, which decides the statements that it meets."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias
from weakref import WeakKeyDictionary

from opconform.definitions import definition_of
from opconform.definitions.schemas import Parameter
from opconform.model.case import Quant
from opconform.model.dtypes import is_integer
from opconform.model.graph import Node, Value

# A "constant" is one in the place of data, as in Add. A "setting" is a shape, an index or a limit.
Role: TypeAlias = Literal["data", "constant", "weight", "bias", "setting"]
GROUPS: dict[str, Role] = {"weights": "weight", "biases": "bias", "settings": "setting"}

# Inputs are known by their formal names, so that users' operators have their roles too.
_WEIGHTS = frozenset({"w", "r", "p", "weight", "weights", "slope", "scale", "gamma"})
_BIASES = frozenset({"bias", "beta", "mean", "var", "input_mean", "input_var"})
_BIASES_FROM_THIRD_PLACE = frozenset({"b", "c"})
_GRID = ("scale", "scales", "zero_point", "zero_points")
_WEIGHTED_BY_B = frozenset({"Gemm", "MatMulNBits"})
_PRODUCTS = ("MatMul", "Einsum")
_INDICES = frozenset({"int32", "int64"})


@dataclass(frozen=True)
class Operand:
    value: Value
    name: str  # its formal one
    at: int | None  # among the inputs; None for an output
    role: Role
    quant: Quant | None  # its own, or that which the operator's other inputs give it
    has_set_dtype: bool  # the operator leaves no real choice, as for a comparison's result
    is_optional: bool

    def is_among(self, names: Collection[str]) -> bool:
        """Formal names of inputs, or those of `GROUPS`."""
        return self.at is not None and (self.name in names or self.role in map(GROUPS.get, names))

    @property
    def title(self) -> str:
        return f"{'output' if self.at is None else 'input'} {self.name}"

    @property
    def scheme(self) -> str:
        return "weights" if self.role == "weight" else "activations"


def grid_of(scale: Value | None, zero_point: Value | None, axis: int = 1) -> Quant:
    """Of values that are known."""
    scales = tuple(map(float, scale.values.flat)) if scale else ()
    points = tuple(zero_point.ints) if zero_point else ()
    count = max(len(scales), len(points), 1)
    return Quant(scales or (1.0,) * count, points or (0,) * count, axis if count > 1 else None)


def _formal(formals: tuple[Parameter, ...], at: int) -> Parameter:
    if at < len(formals) or (formals and formals[-1].variadic):
        return formals[min(at, len(formals) - 1)]
    return Parameter(str(at), frozenset(), None)


def _is_index(formal: Parameter) -> bool:
    return bool(formal.dtypes) and formal.dtypes <= _INDICES


def _role(node: Node, at: int, formal: Parameter, value: Value) -> Role:
    name = formal.name.lower()
    if at in definition_of(node.op, node.domain).steering:
        return "setting"
    if at and (name.endswith(tuple(f"_{end}" for end in _GRID)) or name in _GRID[1:]):
        return "setting"
    is_product = any(word in node.op for word in _PRODUCTS)
    if name in _BIASES or (at >= 2 and name in _BIASES_FROM_THIRD_PLACE and not is_product):
        return "bias"
    if (at and name in _WEIGHTS) or (at == 1 and node.op in _WEIGHTED_BY_B):
        return "weight"
    if value.const and is_product:
        return "weight"
    is_scalar = value.known_shape is not None and value.size == 1
    if (at and _is_index(formal)) or (is_scalar and formal.optional):
        return "setting"
    if value.const:
        return "setting" if is_scalar and not value.quant else "constant"
    return "data"


def _quant(name: str, value: Value, inputs: Mapping[str, Value]) -> Quant | None:
    """QLinearConv's `x` has `x_scale` and `x_zero_point` beside it."""
    grid = [inputs.get(f"{name}_{end}") for end in ("scale", "zero_point")]
    is_known = any(grid) and all(part.data is not None for part in grid if part)
    if value.quant or not is_known or not (value.dtype and is_integer(value.dtype)):
        return value.quant
    return grid_of(grid[0], grid[1])


_known: WeakKeyDictionary[Node, list[Operand]] = WeakKeyDictionary()  # each statement asks


def operands_of(node: Node) -> list[Operand]:
    if node not in _known:
        _known[node] = _operands(node)
    return _known[node]


def _operands(node: Node) -> list[Operand]:
    definition = definition_of(node.op, node.domain)
    schema = definition.schema_at(node.opset)
    takes, gives = (schema.inputs, schema.outputs) if schema else ((), ())
    placed = [(at, _formal(takes, at), x) for at, x in enumerate(node.inputs) if x]
    inputs = {formal.name: value for _, formal, value in placed}
    made = [(None, _formal(gives, at), y) for at, y in enumerate(node.outputs) if y]
    # Of an operator on truth values or indices alone, those are the data.
    has_choice = any(not _is_index(x) and x.dtypes != {"bool"} for x in (*takes, *gives))
    converts = definition.quantises or definition.dequantises
    return [
        Operand(
            value,
            formal.name,
            at,
            "data" if at is None else _role(node, at, formal, value),
            _quant(formal.name, value, inputs),
            (has_choice and (_is_index(formal) or formal.dtypes == {"bool"}))
            or (converts and value.dtype == "float32"),
            formal.optional,
        )
        for at, formal, value in (*placed, *made)
    ]
