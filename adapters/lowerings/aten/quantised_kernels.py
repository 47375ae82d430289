"""Finds PyTorch's quantised kernel for a node, by going over the calls of its rule for floats."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opconform.adapters.lowerings.aten.quantisation import parameters, quant_of, real_values
from opconform.adapters.lowerings.aten.quantised_products import convolution, linear
from opconform.adapters.lowerings.aten.quantised_tensors import (
    QUANTISED_TYPES,
    giving,
    unwrapped,
    wrapped,
)
from opconform.adapters.lowerings.core import Call, Node, NoIntegerKernel, Value, calls_for, record
from opconform.adapters.lowerings.core.target import RuleFunction
from opconform.model.case import Quant
from opconform.model.dtypes import integer_range

# These take a quantised tensor as they take floats, and their result keeps its scale.
_MOVING = frozenset(
    {"view_copy", "permute_copy", "expand_copy", "squeeze_copy.dims", "unsqueeze_copy", "clone"}
    | {"slice_copy.Tensor", "select_copy.int", "index_select", "index.Tensor", "flip", "repeat"}
    | {"pixel_shuffle", "pixel_unshuffle", "reflection_pad1d", "reflection_pad2d"}
)
_KEEPING_THE_SCALE = frozenset(
    {"relu", "clamp", "gelu", "mean.dim", "avg_pool2d", "avg_pool3d", "topk", "sort.stable"}
    | {"upsample_nearest2d.vec", "upsample_nearest3d.vec", "upsample_bilinear2d.vec"}
    | {f"{name}.Tensor" for name in ("eq", "lt", "le", "gt", "ge")}
)
# The scale of the result, and its zero point in uint8, which the kernel fixes.
_FIXING_THE_SCALE = {"sigmoid": (1 / 256, 0), "hardsigmoid": (1 / 256, 0), "tanh": (1 / 128, 128)}
# These take the result's scale and zero point after the float call's first so many arguments.
_RESCALING = {
    "add.Tensor": ("add", 2),
    "mul.Tensor": ("mul", 2),
    "bmm": ("matmul", 2),
    "cat": ("cat", 2),
    "_softmax": ("softmax", 2),
    "hardswish": ("hardswish", 1),
    "elu": ("elu", 1),
}


def _require(condition: object) -> None:
    if not condition:
        raise NoIntegerKernel("PyTorch has no quantised kernel for this")


def quantised_kernels(node: Node, for_floats: RuleFunction) -> Sequence[Value] | None:
    x, y = node.first, node.result
    has_one_scale = all(value.quant is None or value.quant.axis is None for value in (x, y))
    if not (x.quant and x.dtype in ("uint8", "int8") and has_one_scale):
        return None
    if y.quant and y.dtype != x.dtype:
        return None
    if node.op in ("Gemm", "MatMul") and (product := linear(node)):
        return [product]
    return _Replay(node).of(for_floats)


class _Replay:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._inputs = [value and _as_floats(value) for value in node.inputs]
        # By their stand-ins: the inputs as they are stored, and what the quantised calls make.
        self._stored = dict(zip(self._inputs, node.inputs, strict=True))
        self._made: dict[Value, Value] = {}
        self._has_computed = False

    def of(self, for_floats: RuleFunction) -> list[Value]:
        node = self._node
        outputs = [y and (Value("float32", y.shape) if y.quant else y) for y in node.outputs]
        returned = for_floats(replace(node, inputs=self._inputs, outputs=outputs), *self._inputs)
        results = [returned] if isinstance(returned, Value) else returned
        wanted = [(y, result) for y, result in zip(node.outputs, results, strict=False) if y]
        _require(len(wanted) == len(node.outputs))
        for call in calls_for([result for _, result in wanted], self._inputs):
            self._made.update(zip(call.results, self._replayed(call), strict=False))
        made = [self._argument(result) for _, result in wanted]
        _require([value.quant for value in made] == [y.quant for y, _ in wanted])
        return [unwrapped(value) if value.quant else value for value in made]

    def _argument(self, argument: Any) -> Any:
        if isinstance(argument, list | tuple):
            return [self._argument(part) for part in argument]
        if not isinstance(argument, Value) or argument in self._made:
            return self._made[argument] if isinstance(argument, Value) else argument
        stored = self._stored.get(argument) or argument
        if stored.quant is None:
            _require(not stored.is_float)
            return stored
        _require(stored.dtype == self._node.first.dtype and stored.quant.axis is None)
        return self._made.setdefault(argument, wrapped(stored, stored.quant))

    def _replayed(self, call: Call) -> list[Value]:
        if call.op in _MOVING or not any(value.is_float for value in call.operands):
            return self._as_it_is(call, self._argument(call.args))
        if call.op == "constant_pad_nd":
            x, amounts, fill = self._argument(call.args)
            return self._as_it_is(call, [x, amounts, max(fill, self._least(x))])
        _require(not self._has_computed)  # two kernels would round twice
        self._has_computed = True
        _require(call.op != "clamp" or None not in call.args)  # it takes both limits
        if call.op in _KEEPING_THE_SCALE:
            return self._as_it_is(call, self._argument(call.args))
        if call.op.startswith("max_pool"):
            _require(not self._node.wants(1))
            x, *window = self._argument(call.args)
            op = f"quantized_{call.op.removesuffix('_with_indices')}"
            return [giving(x.like(call.results[0].shape), op, x, *window)]
        return [self._rescaled(call)]

    def _least(self, x: Value) -> float:
        quant, (lowest, _) = quant_of(x), integer_range(self._node.first.dtype)
        return (lowest - quant.zero_point[0]) * quant.scale[0]

    def _as_it_is(self, call: Call, args: list[Any]) -> list[Value]:
        gives = [args[0].like(y.shape) if y.is_float else y for y in call.results]
        return record(call.op, args, call.kwargs, gives, call.role)

    def _rescaled(self, call: Call) -> Value:
        y = self._node.result
        _require(y.quant)
        kind = Value(QUANTISED_TYPES[y.dtype], call.results[0].shape, quant=y.quant)
        scaling = parameters(quant_of(y))
        if call.op == "convolution":
            x, w, b, *window = call.args
            return convolution(
                kind, self._argument(x), self._stored[w], self._stored.get(b), window
            )
        args = self._argument(call.args)
        if call.op in _FIXING_THE_SCALE:
            scale, zero_point = _FIXING_THE_SCALE[call.op]
            _require(y.quant == Quant((scale,), (zero_point + integer_range(y.dtype)[0],)))
            return giving(kind, call.op, *args)
        if call.op == "leaky_relu":
            return giving(kind, "quantized::leaky_relu", *args, False, *scaling)
        _require(call.op in _RESCALING and not call.kwargs)
        name, count = _RESCALING[call.op]
        further = args[count:] if name == "elu" else []
        return giving(kind, f"quantized::{name}", *args[:count], *scaling, *further)


def _as_floats(x: Value) -> Value:
    if not x.quant:
        return x
    return Value("float32", x.shape) if x.data is None else real_values(x)
