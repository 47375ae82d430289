"""TIM-VX's operators in ONNX's terms.

Each entry takes the inputs, the outputs and then the constructor's arguments. Tensors arrive
row-major; axes and per-axis lists are still TIM-VX's, innermost first.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opconform.importers import operation as ops
from opconform.importers.dialects.overloads import Translator, apply, to_python
from opconform.importers.dialects.tim_vx_windows import WINDOWED, in_order
from opconform.importers.evaluator.trace import ExpectedResult
from opconform.importers.evaluator.values import Value
from opconform.importers.operation import Operation, int64s, operation, require, unless
from opconform.model.case import Tensor
from opconform.model.dtypes import is_float

Tensors = list[Tensor]
_ACTIVATIONS = {"kRELU": "Relu", "kSIGMOID": "Sigmoid", "kTANH": "Tanh"}


def translate(
    name: str, arguments: list[Value], inputs: list[Tensor | None], results: list[ExpectedResult]
) -> Operation:
    if name not in _OPERATORS:
        raise ops.no_operator(name)
    outputs = [result.golden() for result in results]
    return apply(_OPERATORS[name], inputs, outputs, *map(to_python, arguments))


def _axis(tensor: Tensor, axis: int) -> int:
    return len(tensor.dims) - 1 - axis if axis >= 0 else -1 - axis


def _direct(op: str, *names: str, **defaults: float) -> Translator:
    def build(xs: Tensors, ys: Tensors, *args: float) -> Operation:
        given = {name: float(arg) for name, arg in zip(names[: len(args)], args, strict=True)}
        return operation(op, xs, ys, **(defaults | given))

    return build


def _predicate(op: str) -> Translator:
    return lambda xs, ys: operation(op, xs, ops.as_dtype(ys[0], "bool"))


def _unscaled(op: str, xs: Tensors, ys: Tensors, scale: float = 1.0) -> Operation:
    require(scale == 1, "a scaled result")
    return operation(op, xs, ys)


def _softmax(op: str, xs: Tensors, ys: Tensors, beta: float, axis: int) -> Operation:
    require(beta == 1, "a beta other than 1")
    return operation(op, xs, ys, axis=_axis(xs[0], axis))


def _reduce(op: str, xs: Tensors, ys: Tensors, axes: list[int], keep: int) -> Operation:
    return ops.reduction(op, xs[0], ys[0], [_axis(xs[0], axis) for axis in axes], keep)


def _arg(op: str, xs: Tensors, ys: Tensors, axis: int) -> Operation:
    return operation(op, xs, ops.as_dtype(ys[0], "int64"), axis=_axis(xs[0], axis), keepdims=0)


def _broadcast(xs: Tensors, ys: Tensors, shape: list[int], axes: Sequence[int] = ()) -> Operation:
    """`axes` says where the input's axes go; the others are inserted with size 1."""
    places = [axis % len(shape) for axis in axes]
    require(places == sorted(places), "a broadcast that reorders axes")
    sizes = dict(zip(places, xs[0].dims[::-1], strict=False))
    aligned = tuple(sizes.get(axis, 1) for axis in range(len(shape)))[::-1]
    if places == list(range(len(places))):
        return operation("Expand", [xs[0], int64s(shape[::-1])], ys)
    made = operation("Expand", [ops.reshaped(xs[0], aligned), int64s(shape[::-1])], ys)
    return ops.noted(made, "the input is given axes of size 1, to line it up with the output")


def _pad(
    xs: Tensors, ys: Tensors, front: list[int], back: list[int], value: float, mode: str = ""
) -> Operation:
    mode = mode.removeprefix("PAD_MODE_").lower() or "constant"
    require(mode != "symmetric", "symmetric padding")
    fill = ops.scalar_like(xs[0], value) if mode == "constant" else None
    return operation("Pad", [xs[0], int64s(front[::-1] + back[::-1]), fill], ys, mode=mode)


def _one_hot(
    xs: Tensors, ys: Tensors, depth: int, on: float = 1, off: float = 0, axis: int = 0
) -> Operation:
    require(xs[0].values.min() >= 0, "a negative index that selects nothing")
    values = np.stack([ops.scalar_like(ys[0], level).values for level in (off, on)])
    operands = [ops.plain(xs[0]), int64s(depth), Tensor.of(values, const=True)]
    return operation("OneHot", operands, ys, axis=_axis(ys[0], axis))


def _slice(
    xs: Tensors, ys: Tensors, _: int, start: list[int], length: list[int], step: Sequence[int] = ()
) -> Operation:
    ends = [first + count for first, count in zip(start, length, strict=True)]
    return ops.sliced(xs[0], ys[0], start[::-1], ends[::-1], step[::-1])


def _strided_slice(xs: Tensors, ys: Tensors, *args: Any) -> Operation:
    require(not any(args[6:]), "a slice that adds axes")
    axes = range(len(args[0]))[::-1]
    masks = [[mask >> axis & 1 for axis in axes] for mask in args[3:6]]
    pairs = zip(args[1][::-1], masks[1], masks[2], strict=True)
    require(all(any(pair) for pair in pairs), "an end of 0 that means the whole axis")
    return ops.strided_slice(xs[0], ys[0], [bound[::-1] for bound in args[:3]], masks)


def _resize(xs: Tensors, ys: Tensors, kind: str, factor: float, *args: Any) -> Operation:
    require(kind != "AREA", "resizing by area")
    layout = args[-1] if isinstance(args[-1], str) else ""
    x, y = (in_order(tensor, layout) for tensor in (xs[0], ys[0]))
    return ops.resize(x, y, kind == "BILINEAR", args[0], args[1])


def _flat(tensor: Tensor) -> Tensor:
    return ops.reshaped(tensor, (tensor.values.size,))


def _layer_norm(xs: Tensors, ys: Tensors, axis: int, epsilon: float = 1e-5) -> Operation:
    require(axis == 0, "normalising one axis that is not the last")
    x, bias, scale = xs
    return operation(
        "LayerNormalization", [x, _flat(scale), _flat(bias)], ys, epsilon=float(epsilon)
    )


def _normalization(
    op: str, order: Sequence[int], xs: Tensors, ys: Tensors, epsilon: float = 1e-5, layout: str = ""
) -> Operation:
    operands = [in_order(xs[0], layout), *(_flat(xs[position]) for position in order)]
    return operation(op, operands, in_order(ys[0], layout), epsilon=float(epsilon))


def _fully_connected(xs: Tensors, ys: Tensors, axis: int, units: int = 0) -> Operation:
    require(math.prod(xs[0].dims[_axis(xs[0], axis) :]) == xs[1].dims[-1], "a split row")
    return ops.fully_connected(xs[0], xs[1], xs[2] if xs[2:] else None, ys[0])


def _matmul(xs: Tensors, ys: Tensors, *flags: int) -> Operation:
    require(not any(flags[2:]), "adjoint operands")
    return ops.matmul(xs[0], xs[1], ys[0], *(*flags, 0, 0)[:2])


def _lrn(
    xs: Tensors, ys: Tensors, size: int, alpha: float, beta: float, bias: float, axis: int
) -> Operation:
    at, dims = _axis(xs[0], axis), xs[0].dims
    shape = (math.prod(dims[:at]), dims[at], math.prod(dims[at + 1 :]), 1)
    x, y = (ops.reshaped(tensor, shape) for tensor in (xs[0], ys[0]))
    made = ops.local_response_norm(x, y, size, alpha, beta, bias)
    return ops.noted(made, "reshaped so that the normalised axis is the channels'")


def _rnn(
    xs: Tensors, ys: Tensors, activation: str, time_major: int = 0, merge: int = 0
) -> Operation:
    """Each direction has five operands of its own, and ONNX stacks them along a new axis."""
    require(time_major and not merge, "sequences that are merged, or not time-major")
    count = len(ys) // 2
    require(len(xs) == 1 + 5 * count, "auxiliary inputs")

    def joined(tensors: Tensors, axis: int = 0) -> Tensor:
        return ops.with_values(tensors[0], np.stack([tensor.values for tensor in tensors], axis))

    weights, recurrent, bias, recurrent_bias, state = (joined(xs[at::5]) for at in range(1, 6))
    biases = ops.with_values(bias, np.concatenate([bias.values, recurrent_bias.values], axis=1))
    return operation(
        "RNN",
        [xs[0], weights, recurrent, biases, None, state],
        [joined(ys[count:], axis=1), joined(ys[:count])],
        hidden_size=weights.dims[1],
        activations=[_ACTIVATIONS[activation]] * count,
        direction="bidirectional" if count == 2 else None,
    )


def _mod(xs: Tensors, ys: Tensors, fmod: int = 0) -> Operation:
    return operation("Mod", xs, ys, fmod=1) if fmod else ops.floored_mod(xs[0], xs[1], ys[0])


def _cumsum(
    xs: Tensors, ys: Tensors, axis: int = 0, exclusive: int = 0, reverse: int = 0
) -> Operation:
    attrs = {"exclusive": unless(0, exclusive), "reverse": unless(0, reverse)}
    return operation("CumSum", [xs[0], int64s(_axis(xs[0], axis))], ys, **attrs)


def _top_k(xs: Tensors, ys: Tensors, k: int, axis: int = 0) -> Operation:
    outputs = [ys[0], ops.as_dtype(ys[1], "int64")]
    return operation("TopK", [xs[0], int64s([k])], outputs, axis=_axis(xs[0], axis))


def _depth_to_space(xs: Tensors, ys: Tensors, *args: Any) -> Operation:
    named = [arg for arg in args[1:] if arg.endswith("_mode")]
    layout = args[-1] if len(args) > 1 + len(named) else ""
    x, y = (in_order(tensor, layout) for tensor in (xs[0], ys[0]))
    require(named, "a mode that the call leaves to the library")
    return operation("DepthToSpace", [x], y, blocksize=args[0], mode=named[0][:3])


def _scatter(xs: Tensors, ys: Tensors, reduction: str = "REDUCTION_NONE") -> Operation:
    require(reduction == "REDUCTION_NONE", "this reduction")
    return operation("ScatterND", [xs[0], ops.as_dtype(xs[1], "int64"), xs[2]], ys)


def _sum(xs: Tensors, ys: Tensors, count: int) -> Operation:
    if count == 2 and not is_float(xs[0].dtype):  # ONNX's Sum takes only floats
        return replace(operation("Add", xs, ys), note="AddN of two operands")
    return operation("Sum", xs, ys)


_SAME_NAME = "Abs Add Ceil Cos Erf Exp Floor HardSwish Log Mish Neg Pow Relu Round Sigmoid Sign Sin"
_RENAMED = {"Minimum": "Min", "Maximum": "Max", "Rcp": "Reciprocal", "SoftSign": "Softsign"}
_RENAMED |= {"SoftRelu": "Softplus", "ATan": "Atan", "ATanh": "Atanh", "ACosh": "Acosh"}
_RENAMED |= {"LogicalAnd": "And", "LogicalOr": "Or", "LogicalNot": "Not", "Select": "Where"}
_RENAMED |= {name: name for name in (*_SAME_NAME.split(), "Sqrt", "Sub", "Swish", "Tan", "Tanh")}
_COMPARISONS = ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_REDUCTIONS = {"All": "Min", "Any": "Max"} | {x: x for x in ("Min", "Max", "Prod", "Mean", "Sum")}

_OPERATORS: dict[str, Translator] = {
    **WINDOWED,
    **{name: _direct(op) for name, op in _RENAMED.items()},
    **{name: _predicate(name) for name in _COMPARISONS},
    **{f"Reduce{name}": partial(_reduce, f"Reduce{op}") for name, op in _REDUCTIONS.items()},
    **{name: _direct(name, "alpha") for name in ("Celu", "Elu", "LeakyRelu")},
    **{name: partial(_arg, name) for name in ("ArgMax", "ArgMin")},
    **dict.fromkeys(("Pad", "PadV2"), _pad),
    **dict.fromkeys(("Resize", "Resize1d"), _resize),
    "AddN": _sum,
    "BatchNorm": partial(_normalization, "BatchNormalization", (3, 4, 1, 2)),
    "BidirectionalSequenceRnn": _rnn,
    "Broadcast": _broadcast,
    "Cast": lambda xs, ys: ops.cast(xs[0], ys[0]),
    "Clip": lambda xs, ys, low, high: ops.clip(xs[0], ys[0], low, high),
    "Concat": lambda xs, ys, axis, count: operation("Concat", xs, ys, axis=_axis(ys[0], axis)),
    "CumSum": _cumsum,
    "DataConvert": lambda xs, ys: ops.convert(xs[0], ys[0]),
    "DepthToSpace": _depth_to_space,
    "Div": partial(_unscaled, "Div"),
    "EmbeddingLookup": lambda xs, ys: ops.gather(xs[1], xs[0], ys[0], 0),
    "FullyConnected": _fully_connected,
    "Gather": lambda xs, ys, axis, batch_dims=0: ops.gather(
        xs[0], xs[1], ys[0], _axis(xs[0], axis), batch_dims
    ),
    "GatherElements": lambda xs, ys, axis: operation(
        "GatherElements", xs, ys, axis=_axis(xs[0], axis)
    ),
    "Gelu": lambda xs, ys, approximate=True: operation(
        "Gelu", xs, ys, approximate="tanh" if approximate else None
    ),
    "HardSigmoid": _direct("HardSigmoid", "alpha", "beta"),
    "InstanceNormalization": partial(_normalization, "InstanceNormalization", (2, 1)),
    "L2Normalization": lambda xs, ys, axis: operation(
        "LpNormalization", xs, ys, axis=_axis(xs[0], axis)
    ),
    "LayerNormalization": _layer_norm,
    "LocalResponseNormalization": _lrn,
    "LogSoftmax": lambda xs, ys, axis, beta=1: _softmax("LogSoftmax", xs, ys, beta, axis),
    "Matmul": _matmul,
    "Mod": _mod,
    "Multiply": partial(_unscaled, "Mul"),
    "OneHot": _one_hot,
    "Relu1": lambda xs, ys: ops.clip(xs[0], ys[0], -1, 1),
    "Relu6": lambda xs, ys: ops.clip(xs[0], ys[0], 0, 6),
    "Reshape": lambda xs, ys, shape: ops.reshape(xs[0], ys[0], shape[::-1]),
    "ScatterND_ONNX_V16": _scatter,
    "Selu": _direct("Selu", "alpha", "gamma", alpha=1.67326, gamma=1.0507),
    "Slice": _slice,
    "Softmax": partial(_softmax, "Softmax"),
    "Split": lambda xs, ys, axis, sizes: operation(
        "Split", [xs[0], int64s(sizes)], ys, axis=_axis(xs[0], axis)
    ),
    "Stack": lambda xs, ys, axis, count: ops.stack(xs, ys[0], len(xs[0].dims) - axis),
    "UnidirectionalSequenceRnn": _rnn,
    "Unstack": lambda xs, ys, axis, count: ops.unstack(xs[0], ys, _axis(xs[0], axis)),
    "StridedSlice": _strided_slice,
    "Tile": lambda xs, ys, multiples: operation("Tile", [xs[0], int64s(multiples[::-1])], ys),
    "Topk": _top_k,
    "Transpose": lambda xs, ys, order: operation(
        "Transpose", xs, ys, perm=[_axis(xs[0], axis) for axis in order[::-1]]
    ),
}
