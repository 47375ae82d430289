"""TensorFlow Lite's operators in ONNX's terms.

Each entry takes the inputs, the outputs, and then the options in the order of the schema's table.
"""

from dataclasses import replace
from functools import partial
from typing import Any, cast

from opconform.importers import operation as ops
from opconform.importers.dialects.overloads import Translator, apply
from opconform.importers.evaluator.trace import ExpectedResult
from opconform.importers.limits import Unreadable
from opconform.importers.operation import (
    Operation,
    channels_first,
    int64s,
    operation,
    require,
    unless,
)
from opconform.model.case import ACTIVATION_RANGES, Activation, Tensor

Tensors = list[Tensor]
_WITH_BIAS = ("CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")


def require_operator(name: str) -> None:
    if name not in _OPERATORS:
        raise ops.no_operator(name)


def translate(
    name: str, options: list[Any], inputs: list[Tensor | None], results: list[ExpectedResult]
) -> Operation:
    require_operator(name)
    if results[0].is_flat and not results[0].shape and name not in _MAY_GIVE_SCALARS:
        raise Unreadable("leaves its output's shape to the runtime")
    outputs = [result.golden() for result in results]
    if name not in _WITH_BIAS:  # elsewhere the kernels take int32 as plain integers
        inputs = [tensor and _unscaled(tensor) for tensor in inputs]
        outputs = [_unscaled(tensor) for tensor in outputs]
    return apply(_OPERATORS[name], inputs, outputs, *options)


def _unscaled(tensor: Tensor) -> Tensor:
    return ops.plain(tensor) if tensor.dtype == "int32" else tensor


def _ints(tensor: Tensor) -> list[int]:
    return [int(item) for item in tensor.values.flat]


def _fused(made: Operation, activation: str) -> Operation:
    if activation == "NONE":
        return made
    require(activation.lower() in ACTIVATION_RANGES, f"the fused activation {activation}")
    return replace(made, activation=cast(Activation, activation.lower()))


def _direct(op: str, xs: Tensors, ys: Tensors, activation: str = "NONE", *rest: Any) -> Operation:
    return _fused(operation(op, xs, ys), activation)


def _bias(x: Tensor, weights: Tensor, rest: Tensors) -> Tensor | None:
    """The kernels take a bias to be in units of the two scales' product, whatever it declares."""
    bias = rest[0] if rest else None
    if bias is None or not (x.quant and weights.quant):
        return bias
    scales = [x.quant.scale[0] * scale for scale in weights.quant.scale]
    return replace(bias, quant=ops.quantisation(scales, [0] * len(scales), 0))


def _padding(kind: str) -> str | None:
    return "SAME_UPPER" if kind == "SAME" else None


def _convolve(xs: Tensors, y: Tensor, weights: Tensor, padding: str, **attrs: Any) -> Operation:
    x = channels_first(xs[0])
    operands = [x, weights, _bias(x, weights, xs[2:])]
    group = unless(1, x.dims[1] // weights.dims[1])
    return operation(
        "Conv", operands, channels_first(y), auto_pad=_padding(padding), group=group, **attrs
    )


def _conv_2d(
    xs: Tensors,
    ys: Tensors,
    padding: str,
    width: int,
    height: int,
    activation: str = "NONE",
    *dilations: int,
) -> Operation:
    attrs = ops.window([height, width], dilations[:2][::-1])
    return _fused(_convolve(xs, ys[0], channels_first(xs[1]), padding, **attrs), activation)


def _depthwise(
    xs: Tensors, ys: Tensors, padding: str, width: int, height: int, *rest: Any
) -> Operation:
    _, activation, *dilations = rest
    attrs = ops.window([height, width], dilations[::-1])
    weights = ops.transposed(xs[1], (3, 0, 1, 2))
    return _fused(_convolve(xs, ys[0], weights, padding, **attrs), activation)


def _conv_3d(xs: Tensors, ys: Tensors, padding: str, *rest: Any) -> Operation:
    """Strides and dilations come as depth, width, height."""
    strides, dilations = ([sizes[0], sizes[2], sizes[1]] for sizes in (rest[:3], rest[4:7]))
    weights = ops.transposed(xs[1], (4, 3, 0, 1, 2))
    return _fused(_convolve(xs, ys[0], weights, padding, **ops.window(strides, dilations)), rest[3])


def _transpose_conv(
    xs: Tensors, ys: Tensors, padding: str, width: int, height: int, activation: str = "NONE"
) -> Operation:
    x, weights = channels_first(xs[2]), ops.transposed(xs[1], (3, 0, 1, 2))
    attrs = ops.window([height, width]) | {"auto_pad": _padding(padding)}
    operands = [x, weights, _bias(x, weights, xs[3:])]
    return _fused(operation("ConvTranspose", operands, channels_first(ys[0]), **attrs), activation)


def _fully_connected(xs: Tensors, ys: Tensors, activation: str = "NONE", *rest: Any) -> Operation:
    return _fused(ops.fully_connected(xs[0], xs[1], _bias(xs[0], xs[1], xs[2:]), ys[0]), activation)


def _pool(op: str, xs: Tensors, ys: Tensors, padding: str, *sizes: Any) -> Operation:
    attrs = ops.window(sizes[:2][::-1]) | {"auto_pad": _padding(padding)}
    x, y = channels_first(xs[0]), channels_first(ys[0])
    made = operation(op, [x], y, kernel_shape=list(sizes[2:4][::-1]), **attrs)
    return _fused(made, sizes[4] if sizes[4:] else "NONE")


def _softmax(xs: Tensors, ys: Tensors, beta: float) -> Operation:
    require(beta == 1, "a beta other than 1")
    return operation("Softmax", xs, ys)


def _lrn(
    xs: Tensors, ys: Tensors, radius: int, bias: float, alpha: float, beta: float
) -> Operation:
    x, y = channels_first(xs[0]), channels_first(ys[0])
    return ops.local_response_norm(x, y, 2 * radius + 1, alpha, beta, bias)


def _reduce(op: str, xs: Tensors, ys: Tensors, keep: int = 0) -> Operation:
    require(xs[1].values.size, "an empty list of axes")
    return ops.reduction(op, xs[0], ys[0], _ints(xs[1]), keep)


def _arg(op: str, xs: Tensors, ys: Tensors, *kind: str) -> Operation:
    return operation(op, xs[:1], ops.as_dtype(ys[0], "int64"), axis=_ints(xs[1])[0], keepdims=0)


def _pad(xs: Tensors, ys: Tensors, mode: str = "CONSTANT") -> Operation:
    require(mode != "SYMMETRIC", "symmetric padding")
    pads = _ints(xs[1])
    fill = ops.reshaped(xs[2], ()) if xs[2:] else None
    operands = [xs[0], int64s(pads[0::2] + pads[1::2]), fill]
    return operation("Pad", operands, ys, mode=unless("constant", mode.lower()))


def _split(xs: Tensors, ys: Tensors, count: int) -> Operation:
    return operation("Split", [xs[1]], ys, axis=_ints(xs[0])[0], num_outputs=count)


def _split_v(xs: Tensors, ys: Tensors, count: int) -> Operation:
    axis, sizes = _ints(xs[2])[0], _ints(xs[1])
    rest = xs[0].dims[axis] - sum(sizes) - 1
    return operation("Split", [xs[0], int64s(rest if x == -1 else x for x in sizes)], ys, axis=axis)


def _strided_slice(xs: Tensors, ys: Tensors, *options: int) -> Operation:
    begin, end, ellipsis, new_axes, shrink, offset = (*options, 0, 0, 0, 0, 0, 0)[:6]
    require(not (ellipsis or new_axes or offset), "a slice that adds or skips axes")
    axes = range(xs[1].values.size)
    masks = [[mask >> axis & 1 for axis in axes] for mask in (begin, end, shrink)]
    return ops.strided_slice(xs[0], ys[0], [_ints(bound) for bound in xs[1:]], masks)


def _reverse(xs: Tensors, ys: Tensors) -> Operation:
    return ops.flip(xs[0], ys[0], _ints(xs[1]))


def _resize(
    linear: bool, xs: Tensors, ys: Tensors, corners: int = 0, half_pixel: int = 0
) -> Operation:
    y = ops.reshaped(ys[0], (xs[0].dims[0], *_ints(xs[1]), xs[0].dims[3]))
    return ops.resize(channels_first(xs[0]), channels_first(y), linear, corners, half_pixel)


def _blocks(op: str, xs: Tensors, ys: Tensors, size: int) -> Operation:
    return operation(op, [channels_first(xs[0])], channels_first(ys[0]), blocksize=size)


def _reshape(xs: Tensors, ys: Tensors, shape: list[int] | None = None) -> Operation:
    return ops.reshape(xs[0], ys[0], _ints(xs[1]) if xs[1:] else shape or [])


def _with_int64(op: str, xs: Tensors, ys: Tensors) -> Operation:
    return operation(op, [xs[0], ops.as_dtype(xs[1], "int64")], ys)


def _fill(xs: Tensors, ys: Tensors) -> Operation:
    require(not xs[1].quant, "a quantised value")
    shape = ops.as_dtype(xs[0], "int64")
    return operation("ConstantOfShape", [shape], ys, value=xs[1].values.reshape(1))


_SAME_NAME = "ABS ADD CEIL COS DIV ELU EQUAL EXP FLOOR GREATER LESS LOG MUL NEG POW RELU ROUND SIGN"
_DIRECT = {name: name.title() for name in f"{_SAME_NAME} SIN SQRT SUB TANH".split()}
_DIRECT |= {"GREATER_EQUAL": "GreaterOrEqual", "LESS_EQUAL": "LessOrEqual", "PRELU": "PRelu"}
_DIRECT |= {"HARD_SWISH": "HardSwish", "LOGISTIC": "Sigmoid", "LOG_SOFTMAX": "LogSoftmax"}
_DIRECT |= {"LOGICAL_AND": "And", "LOGICAL_OR": "Or", "LOGICAL_NOT": "Not", "SELECT_V2": "Where"}
_DIRECT |= {"MAXIMUM": "Max", "MINIMUM": "Min", "L2_NORMALIZATION": "LpNormalization"}
_REDUCTIONS = {"MEAN": "Mean", "SUM": "Sum", "REDUCE_MAX": "Max", "REDUCE_MIN": "Min"}
_REDUCTIONS["REDUCE_PROD"] = "Prod"

_MAY_GIVE_SCALARS = (*_REDUCTIONS, "ARG_MAX", "ARG_MIN", "GATHER", "RESHAPE", "SQUEEZE", "UNPACK")

_OPERATORS: dict[str, Translator] = {
    **{name: partial(_direct, op) for name, op in _DIRECT.items()},
    **{name: partial(_reduce, f"Reduce{op}") for name, op in _REDUCTIONS.items()},
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), _pad),
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), lambda xs, ys: ops.convert(xs[0], ys[0])),
    "ARG_MAX": partial(_arg, "ArgMax"),
    "ARG_MIN": partial(_arg, "ArgMin"),
    "AVERAGE_POOL_2D": partial(_pool, "AveragePool"),
    "BATCH_MATMUL": lambda xs, ys, a=0, b=0, *rest: ops.matmul(xs[0], xs[1], ys[0], a, b),
    "BROADCAST_TO": partial(_with_int64, "Expand"),
    "CAST": lambda xs, ys, *types: ops.cast(xs[0], ys[0]),
    "CONCATENATION": lambda xs, ys, axis=0, activation="NONE": _fused(
        operation("Concat", xs, ys, axis=axis), activation
    ),
    "CONV_2D": _conv_2d,
    "CONV_3D": _conv_3d,
    "DEPTHWISE_CONV_2D": _depthwise,
    "DEPTH_TO_SPACE": partial(_blocks, "DepthToSpace"),
    "EXPAND_DIMS": lambda xs, ys: operation("Unsqueeze", [xs[0], int64s(_ints(xs[1]))], ys),
    "FILL": _fill,
    "FULLY_CONNECTED": _fully_connected,
    "GATHER": lambda xs, ys, axis=0, batch_dims=0: ops.gather(
        xs[0], xs[1], ys[0], axis, batch_dims
    ),
    "GATHER_ND": partial(_with_int64, "GatherND"),
    "GELU": lambda xs, ys, tanh=0: operation("Gelu", xs, ys, approximate="tanh" if tanh else None),
    "LEAKY_RELU": lambda xs, ys, alpha: operation("LeakyRelu", xs, ys, alpha=float(alpha)),
    "LOCAL_RESPONSE_NORMALIZATION": _lrn,
    "MAX_POOL_2D": partial(_pool, "MaxPool"),
    "PACK": lambda xs, ys, count, axis=0: ops.stack(xs, ys[0], axis),
    "UNPACK": lambda xs, ys, count, axis=0: ops.unstack(xs[0], ys, axis),
    "RELU6": lambda xs, ys: ops.clip(xs[0], ys[0], 0, 6),
    "RELU_N1_TO_1": lambda xs, ys: ops.clip(xs[0], ys[0], -1, 1),
    "RESHAPE": _reshape,
    "RESIZE_BILINEAR": partial(_resize, True),
    "RESIZE_NEAREST_NEIGHBOR": partial(_resize, False),
    "REVERSE_V2": _reverse,
    "SHAPE": lambda xs, ys, *kind: operation(
        "Shape", [ops.plain(xs[0])], ops.as_dtype(ys[0], "int64")
    ),
    "SLICE": lambda xs, ys: ops.sized_slice(xs[0], ys[0], _ints(xs[1]), _ints(xs[2])),
    "SOFTMAX": _softmax,
    "SPACE_TO_DEPTH": partial(_blocks, "SpaceToDepth"),
    "SPLIT": _split,
    "SPLIT_V": _split_v,
    "SQUEEZE": lambda xs, ys, axes=(): operation(
        "Squeeze", [xs[0], int64s(axes) if axes else None], ys
    ),
    "STRIDED_SLICE": _strided_slice,
    "TILE": partial(_with_int64, "Tile"),
    "TRANSPOSE": lambda xs, ys: operation("Transpose", xs[:1], ys, perm=_ints(xs[1])),
    "TRANSPOSE_CONV": _transpose_conv,
}
