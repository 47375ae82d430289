"""Quantises a float32 graph as a converter would, with scales that fit the values in it."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from opconform.definitions import definition_of
from opconform.definitions.names import full_name
from opconform.graphs.drawing.dice import Dice
from opconform.model.case import Case, GraphNode, Quant, Rerun, Tensor
from opconform.model.dtypes import Array, integer_range, to_numpy
from opconform.model.graph import Node, Value
from opconform.profiles.cases import nodes_of_graph
from opconform.profiles.operands import Operand, operands_of
from opconform.profiles.statements import Profile
from opconform.reference.errors import require

_STORED = ("int8", "uint8", "int16", "uint16", "int4", "uint4")
_BYTES = _STORED[:2]
_WITH_AXIS_SINCE = 13
_LEAST_SPAN = 0.01


def stored_dtypes(profile: Profile, op: str, scheme: str = "activations") -> list[str]:
    """Those in which that operator's tensors may be quantised."""
    stated = profile.stated(op, scheme, "dtypes") or profile.stated(op, "dtypes") or _BYTES
    is_barred = profile.stated(op, "quantised") is False
    return [] if is_barred else [dtype for dtype in stated if dtype in _STORED]


@dataclass(frozen=True)
class _Grid:
    dtype: str
    quant: Quant

    def rounded(self, values: Array) -> Array:
        scale, zero_point = self.quant.arrays(values.ndim)
        steps = np.clip(np.rint(values / scale) + zero_point, *integer_range(self.dtype))
        return np.asarray(steps).astype(np.int64).astype(to_numpy(self.dtype))


def _fitted(values: Array, dtype: str, is_symmetric: bool, room: float, axis: int | None) -> _Grid:
    """`room` is the share of the values' range that the grid spans."""
    (least, greatest), scales, points = integer_range(dtype), [], []
    for part in [values] if axis is None else np.moveaxis(values, axis, 0):
        low, high = min(float(part.min()), 0) * room, max(float(part.max()), 0) * room
        span = max(2 * max(-low, high) if is_symmetric else high - low, _LEAST_SPAN)
        # Three digits, so that no libm's last bit changes it.
        scale = float(np.float32(f"{span / (greatest - least - 1):.3g}"))
        point = (least + greatest + 1) // 2 if is_symmetric else least - round(low / scale)
        scales.append(scale)
        points.append(min(point, greatest))
    return _Grid(dtype, Quant(tuple(scales), tuple(points), axis))


def _channel_axis(node: Node, weight: Operand) -> int | None:
    """The one along which its results' channels lie."""
    axes = {"Conv": 0, "ConvTranspose": 1, "Gemm": 0 if node.attrs.get("transB") else 1}
    if node.op == "MatMul" and weight.at == 1 and weight.value.rank > 1:
        return weight.value.rank - 1
    return axes.get(node.op)


class Quantiser:
    def __init__(self, case: Case, profile: Profile, dtype: str, dice: Dice) -> None:
        """`dtype` is that of the activations."""
        self._case, self._profile, self._dtype, self._dice = case, profile, dtype, dice
        self._nodes: list[GraphNode] = []
        self._inputs = {x.name: x for x in case.inputs if x}
        self._grids: dict[str, _Grid] = {}  # by the name of the value, which now holds integers
        self._seen = nodes_of_graph(case)
        ops = [full_name(node.op, node.domain) for node in case.graph]
        is_stated = any(profile.stated(op, "activations", "symmetric") for op in ops)
        self._is_symmetric = is_stated or dice.chance(0.15)

    def quantised(self) -> Case:
        """Its inputs and outputs are integers. Raises a `ReferenceRefusal`."""
        case, unrounded = self._case, self._before_clamps()
        require(len(self._seen) == len(case.graph), "it holds a node that can't be quantised")
        for old, node in zip(case.graph, self._seen.values(), strict=True):
            inputs, outputs, later = list(old.inputs), list(old.outputs), []
            for x in operands_of(node):
                if x.at is not None and _is_to_be_stored(node, x) and x.value.name not in unrounded:
                    inputs[x.at] = self._dequantised(node, x)
            for at, y in enumerate(node.outputs):
                if y and y.dtype == "float32" and y.name not in unrounded:
                    self._grids[y.name], outputs[at] = self._of_result(node, y), f"{y.name}_real"
                    later.append(self._converting("QuantizeLinear", outputs[at], y.name, y.name))
            self._nodes += [replace(old, inputs=inputs, outputs=outputs), *later]
        return replace(
            case,
            graph=tuple(self._nodes),
            inputs=tuple(map(self._stored, self._inputs.values())),
            outputs=tuple(self._stored(y) for y in case.outputs if y),
            then=tuple(Rerun(tuple(self._stored(x) for x in run.inputs if x)) for run in case.then),
        )

    def _before_clamps(self) -> set[str]:
        """Values that are left as they are, so that an activation may be fused."""
        case = self._case
        reads = Counter(name for node in case.graph for name in node.inputs)
        reads.update(y.name for y in case.outputs if y)
        clamps = [node for node in case.graph if definition_of(node.op, node.domain).clamps]
        made = {node.outputs[0] for node in case.graph if node not in clamps}
        alone = [x.inputs[0] for x in clamps if x.inputs[0] in made and reads[x.inputs[0]] == 1]
        return {name for name in alone if self._dice.chance(0.6)}

    def _stored(self, tensor: Tensor) -> Tensor:
        if (grid := self._grids.get(tensor.name)) is None:
            return tensor
        data = None if tensor.data is None else grid.rounded(tensor.data)
        return replace(tensor, dtype=grid.dtype, data=data)

    def _converting(self, op: str, source: str, result: str, stored: str) -> GraphNode:
        grid, names = self._grids[stored], (f"{stored}_scale", f"{stored}_zero")
        shape = () if grid.quant.axis is None else (-1,)
        scale = np.array(grid.quant.scale, np.float32)
        point = np.array(grid.quant.zero_point, to_numpy(grid.dtype))
        for name, values in zip(names, (scale, point), strict=True):
            self._inputs[name] = Tensor.of(values.reshape(shape), const=True, name=name)
        attrs = {} if grid.quant.axis is None else {"axis": grid.quant.axis}
        return GraphNode(op, [source, *names], [result], attrs)

    def _dequantised(self, node: Node, x: Operand) -> str:
        """Each reader gets a node of its own, which is what makes it one unit with them."""
        name, result = x.value.name, f"{x.value.name}_read{len(self._nodes)}"
        if name not in self._grids:
            self._grids[name] = self._of_input(node, x)
        self._nodes.append(self._converting("DequantizeLinear", name, result, name))
        return result

    def _of_activation(self, values: Array) -> _Grid:
        room = self._dice.pick(1.0, 1.0, 1.03, 1.3, 0.7)  # the last saturates
        return _fitted(values, self._dtype, self._is_symmetric, room, None)

    def _of_input(self, node: Node, x: Operand) -> _Grid:
        dice, op = self._dice, full_name(node.op, node.domain)
        if x.role == "bias":
            return self._of_bias(node, x.value)
        if x.role != "weight":
            return self._of_activation(x.value.values)
        dtypes = stored_dtypes(self._profile, op, "weights")
        require(dtypes, "its weights can't be quantised")
        is_symmetric = self._profile.stated(op, "weights", "symmetric") or dice.chance(0.6)
        has_axis = self._profile.stated(op, "weights", "per_channel") is None and dice.chance(0.5)
        axis = _channel_axis(node, x) if has_axis and node.opset >= _WITH_AXIS_SINCE else None
        dtype = self._dtype if self._dtype in dtypes and dice.chance(0.7) else dice.among(dtypes)
        # Some use only seven bits, as x86 kernels without VNNI ask.
        return _fitted(x.value.values, dtype, is_symmetric, dice.pick(1.0, 2.05), axis)

    def _of_bias(self, node: Node, bias: Value) -> _Grid:
        """Integer kernels add it to their sums, so it has the scale of those."""
        factors = [self._grids.get(x.name) if x else None for x in node.inputs[:2]]
        product = math.prod((np.array(x.quant.scale) for x in factors if x), start=np.ones(1))
        require(len(product) == 1 or bias.shape == product.shape, "its channels differ")
        scales = tuple(product.astype(np.float32).tolist())
        return _Grid("int32", Quant(scales, (0,) * len(scales), 0 if scales[1:] else None))

    def _of_result(self, node: Node, y: Value) -> _Grid:
        """Devices commonly ask for the grids that are chosen here."""
        source, definition = self._grids.get(node.first.name), definition_of(node.op, node.domain)
        if source and source.quant.axis is None and np.isin(y.values, node.first.values).all():
            return source
        is_within_one = not definition.variants.saturates and np.abs(y.values).max() <= 1
        if is_within_one and not self._is_symmetric:
            least, greatest = integer_range(self._dtype)
            count, is_signed = greatest - least + 1, bool(y.values.min() < 0)
            quant = Quant(((1 + is_signed) / count,), (least + is_signed * count // 2,))
            return _Grid(self._dtype, quant)
        return self._of_activation(y.values)


def _is_to_be_stored(node: Node, x: Operand) -> bool:
    """A lone number, as in x + 1, is quantised too. A limit of Clip's isn't."""
    steers = x.at in definition_of(node.op, node.domain).steering
    is_number = x.value.size == 1 and not (x.is_optional or steers)
    return x.value.dtype == "float32" and (x.role != "setting" or is_number)
