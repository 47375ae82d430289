"""An operator call in ONNX's terms, and the pieces that the dialects' tables build one from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from opconform.importers.limits import Unreadable
from opconform.model.case import Activation, Quant, Tensor
from opconform.model.dtypes import ONNX_NUMBERS, Array, Shape, is_float, to_numpy

INT64_MAX = 2**63 - 1


@dataclass(frozen=True)
class Operation:
    op: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor | None]
    attrs: dict[str, Any] = field(default_factory=dict)
    activation: Activation | None = None
    opset: int | None = None  # None: the first, from the default up, that takes the case
    domain: str = ""
    note: str | None = None  # how it differs from what the test wrote


def operation(
    op: str, inputs: Sequence[Tensor | None], output: Tensor | Sequence[Tensor | None], **attrs: Any
) -> Operation:
    """Attributes that are None are left out."""
    outputs = [output] if isinstance(output, Tensor) else output
    given = {name: value for name, value in attrs.items() if value is not None}
    return Operation(op, inputs, outputs, given)


def noted(made: Operation, note: str) -> Operation:
    return replace(made, note=note)


def no_operator(name: str) -> Unreadable:
    return Unreadable(f"has no counterpart among our operators: {name}")


def require(condition: object, difference: str) -> None:
    """Refuses a call that means something else than the operator nearest to it."""
    if not condition:
        raise Unreadable(f"ONNX's operator has no such form: {difference}")


def int64s(values: int | Iterable[int]) -> Tensor:
    return Tensor.of(np.array(values if isinstance(values, int) else list(values), np.int64))


def float32s(values: Iterable[float]) -> Tensor:
    return Tensor.of(np.array(list(values), np.float32))


def scalar_like(model: Tensor, value: float) -> Tensor:
    """A constant of the type in which `model` is computed. It must hold the value."""
    dtype = "float32" if model.quant else model.dtype
    if not is_float(dtype):
        fits = np.isfinite(value) and np.array(int(value)).astype(to_numpy(dtype)) == value
        require(fits, f"a scalar that {dtype} can't hold")
    return Tensor.of(np.array(value).astype(to_numpy(dtype)), const=True)


def quantisation(scales: Sequence[float], zero_points: Sequence[int], axis: int | None) -> Quant:
    rounded = tuple(float(np.float32(scale)) for scale in scales)
    return Quant(rounded, tuple(zero_points), axis if len(scales) > 1 else None)


def with_values(tensor: Tensor, values: Array) -> Tensor:
    return replace(Tensor.of(values), const=tensor.const, quant=tensor.quant)


def plain(tensor: Tensor) -> Tensor:
    """Its stored integers, without their scale."""
    return replace(tensor, quant=None)


def as_dtype(tensor: Tensor, dtype: str) -> Tensor:
    """For indices and truth values, where ONNX fixes a type that other APIs leave free."""
    return with_values(plain(tensor), tensor.values.astype(to_numpy(dtype)))


def reshaped(tensor: Tensor, shape: Shape, channel_axis: int | None = None) -> Tensor:
    if tensor.values.size != np.prod(shape):
        raise Unreadable(f"its shapes do not fit together: {list(tensor.dims)}, {list(shape)}")
    made = with_values(tensor, tensor.values.reshape(shape))
    if made.quant and made.quant.axis is not None:
        require(channel_axis is not None, "per-channel scales on this operand")
        made = replace(made, quant=replace(made.quant, axis=channel_axis))
    return made


def transposed(tensor: Tensor, order: Sequence[int]) -> Tensor:
    made = with_values(tensor, np.ascontiguousarray(tensor.values.transpose(order)))
    if made.quant and made.quant.axis is not None:
        made = replace(made, quant=replace(made.quant, axis=list(order).index(made.quant.axis)))
    return made


def channels_first(tensor: Tensor) -> Tensor:
    rank = len(tensor.dims)
    return transposed(tensor, (0, rank - 1, *range(1, rank - 1)))


def unless(default: object, value: Any) -> Any:
    """`value`, or None where the attribute's default says the same. A list is held elementwise."""
    same = all(item == default for item in value) if isinstance(value, list) else value == default
    return None if same else value


def window(
    strides: Sequence[int], dilations: Sequence[int] = (), pads: Sequence[int] = ()
) -> dict[str, Any]:
    return {
        "strides": unless(1, list(strides)),
        "dilations": unless(1, list(dilations)),
        "pads": unless(0, list(pads)),
    }


def clip(x: Tensor, y: Tensor, low: float | None, high: float | None) -> Operation:
    bounds = [None if bound is None else scalar_like(x, bound) for bound in (low, high)]
    return operation("Clip", [x, *bounds], y)


def cast(x: Tensor, y: Tensor) -> Operation:
    return operation("Cast", [plain(x)], plain(y), to=ONNX_NUMBERS[y.dtype])


def convert(x: Tensor, y: Tensor) -> Operation:
    """Quantises, dequantises or requantises, as the two tensors' parameters say."""
    if x.quant and y.quant:
        return noted(operation("Identity", [x], y), "a requantisation")
    quantised = x if x.quant else y
    if not quantised.quant:
        return cast(x, y)
    shape = () if quantised.quant.axis is None else (-1,)
    parameters = [
        Tensor.of(np.array(values, to_numpy(dtype)).reshape(shape), const=True)
        for values, dtype in (
            (quantised.quant.scale, y.dtype if x.quant else x.dtype),
            (quantised.quant.zero_point, quantised.dtype),
        )
    ]
    op = "DequantizeLinear" if x.quant else "QuantizeLinear"
    return operation(op, [plain(x), *parameters], plain(y), axis=quantised.quant.axis)


def reduction(op: str, x: Tensor, y: Tensor, axes: Sequence[int] | None, keep: object) -> Operation:
    return operation(op, [x, int64s(axes) if axes else None], y, keepdims=int(bool(keep)))


def reshape(x: Tensor, y: Tensor, shape: Sequence[int]) -> Operation:
    return operation("Reshape", [x, int64s(shape)], y, allowzero=1 if 0 in shape else None)


def sliced(
    x: Tensor, y: Tensor, starts: Sequence[int], ends: Sequence[int], steps: Sequence[int] = ()
) -> Operation:
    stepping = [None, int64s(steps)] if unless(1, list(steps)) else []
    return operation("Slice", [x, int64s(starts), int64s(ends), *stepping], y)


def sized_slice(x: Tensor, y: Tensor, starts: Sequence[int], sizes: Sequence[int]) -> Operation:
    """TensorFlow's, where a size of -1 reaches to the end."""
    ends = [INT64_MAX if size == -1 else at + size for at, size in zip(starts, sizes, strict=True)]
    return sliced(x, y, starts, ends)


def flip(x: Tensor, y: Tensor, axes: Sequence[int]) -> Operation:
    start, end, step = (int64s([bound] * len(axes)) for bound in (-1, -INT64_MAX, -1))
    return operation("Slice", [x, start, end, int64s(axes), step], y)


def strided_slice(
    x: Tensor, y: Tensor, bounds: Sequence[Sequence[int]], masks: Sequence[Sequence[object]]
) -> Operation:
    """TensorFlow's. `bounds` are begin, end and strides; `masks` are begin, end and shrink."""
    begin, end, steps = (list(bound) for bound in bounds)
    shape = list(y.dims)
    for axis, (from_start, to_end, shrinks) in enumerate(zip(*masks, strict=True)):
        if shrinks:
            begin[axis] %= x.dims[axis]
            end[axis], steps[axis] = begin[axis] + 1, 1
            shape.insert(axis, 1)
            continue
        if from_start:
            begin[axis] = 0 if steps[axis] > 0 else -1
        if to_end:
            end[axis] = INT64_MAX if steps[axis] > 0 else -INT64_MAX
    made = sliced(x, reshaped(y, tuple(shape)), begin, end, steps)
    return (
        noted(made, "the axes that the test drops are kept, with size 1") if any(masks[2]) else made
    )


def resize(x: Tensor, y: Tensor, linear: bool, corners: object, half_pixel: object) -> Operation:
    """TensorFlow's resize of a channels-first tensor to the size of `y`."""
    require(not (corners and half_pixel), "align_corners with half-pixel centres")
    mapping = "align_corners" if corners else "half_pixel" if half_pixel else "asymmetric"
    rounding = "round_prefer_ceil" if corners or half_pixel else "floor"
    return operation(
        "Resize",
        [x, None, None, int64s(y.dims)],
        y,
        mode="linear" if linear else "nearest",
        coordinate_transformation_mode=mapping,
        nearest_mode=None if linear else rounding,
    )


def local_response_norm(
    x: Tensor, y: Tensor, size: int, alpha: float, beta: float, bias: float
) -> Operation:
    """TensorFlow's, whose alpha is not divided by the size."""
    require(size % 2, "a window of even size")
    factors = {"alpha": float(alpha * size), "beta": float(beta), "bias": float(bias)}
    return operation("LRN", [x], y, size=size, **factors)


def floored_mod(a: Tensor, b: Tensor, y: Tensor) -> Operation:
    """Real operands are defined from opset 28, though the signature took them before."""
    return replace(operation("Mod", [a, b], y), opset=28 if is_float(a.dtype) or a.quant else None)


def with_unit_axis(tensor: Tensor, axis: int) -> Tensor:
    return reshaped(tensor, np.expand_dims(tensor.values, axis).shape)


def stack(xs: Sequence[Tensor], y: Tensor, axis: int) -> Operation:
    require(len({x.dims for x in xs}) == 1, "operands of several shapes")
    made = operation("Concat", [with_unit_axis(x, axis) for x in xs], y, axis=axis)
    return noted(made, "a stack; each input is given the new axis, with size 1")


def unstack(x: Tensor, ys: Sequence[Tensor], axis: int) -> Operation:
    require(len(ys) == x.dims[axis], "another number of outputs than of pieces")
    shape = list(x.dims)
    shape[axis] = 1
    outputs = [reshaped(y, tuple(shape)) for y in ys]
    made = operation("Split", [x], outputs, axis=axis, num_outputs=len(ys))
    return noted(made, "an unstack; each output keeps the axis, with size 1")


def gather(x: Tensor, indices: Tensor, y: Tensor, axis: int, batch_dims: int = 0) -> Operation:
    op = "BatchGather" if batch_dims else "Gather"
    return operation(op, [x, plain(indices)], y, axis=axis, batch_dims=batch_dims or None)


def matmul(a: Tensor, b: Tensor, y: Tensor, transpose_a: object, transpose_b: object) -> Operation:
    if not transpose_a and not transpose_b:
        return operation("MatMul", [a, b], y)
    require(len(a.dims) == len(b.dims) == 2, "a batched product of transposed operands")
    flags = {"transA": 1 if transpose_a else None, "transB": 1 if transpose_b else None}
    return operation("Gemm", [a, b], y, **flags)


def fully_connected(x: Tensor, weights: Tensor, bias: Tensor | None, y: Tensor) -> Operation:
    """The operator flattens its input to rows as long as the weights'."""
    units, depth = weights.dims
    rows = x.values.size // depth
    operands = [reshaped(x, (rows, depth)), weights, bias]
    made = operation("Gemm", operands, reshaped(y, (rows, units)), transB=1)
    return made if x.dims == (rows, depth) else noted(made, "the input is flattened to rows")
