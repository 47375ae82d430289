"""ATen's operators in ONNX's terms. Each entry takes the outputs, and then ATen's arguments.

An output that the test does not check is None.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from opconform.importers import operation as ops
from opconform.importers.dialects.overloads import Translator
from opconform.importers.operation import Operation, int64s, operation, require, unless
from opconform.model.case import Tensor
from opconform.model.dtypes import is_float

Tensors = list[Tensor]


def _alike(*tensors: Any) -> None:
    """ATen promotes types, and has overloads for scalars; ONNX does neither."""
    require(all(isinstance(tensor, Tensor) for tensor in tensors), "a scalar operand")
    require(len({tensor.dtype for tensor in tensors}) == 1, "mixed dtypes")


def _elementwise(op: str, ys: Tensors, *xs: Tensor) -> Operation:
    _alike(*xs, ys[0])
    return operation(op, xs, ys)


def _predicate(op: str, ys: Tensors, *xs: Tensor) -> Operation:
    _alike(*xs)
    require(ys[0].dtype == "bool", "mixed dtypes")
    return operation(op, xs, ys)


def _with_alpha(op: str, ys: Tensors, a: Tensor, b: Tensor, alpha: float) -> Operation:
    require(alpha == 1, "an alpha other than 1")
    return _elementwise(op, ys, a, b)


def _bitwise(name: str, ys: Tensors, *xs: Tensor) -> Operation:
    return _elementwise(name if xs[0].dtype == "bool" else f"Bitwise{name}", ys, *xs)


def _attributed(op: str, ys: Tensors, xs: Sequence[Tensor], **attrs: Any) -> Operation:
    _alike(*xs, ys[0])
    return operation(op, xs, ys, **attrs)


def _div(ys: Tensors, a: Tensor, b: Tensor, rounding: str | None = None) -> Operation:
    require(rounding == (None if is_float(a.dtype) else "trunc"), "this rounding of a quotient")
    return _elementwise("Div", ys, a, b)


def _remainder(ys: Tensors, a: Tensor, b: Tensor) -> Operation:
    _alike(a, b, ys[0])
    return ops.floored_mod(a, b, ys[0])


def _clamp(ys: Tensors, x: Tensor, low: Any, high: Any) -> Operation:
    require(not isinstance(low, Tensor) and not isinstance(high, Tensor), "tensors as bounds")
    _alike(x, ys[0])
    return ops.clip(x, ys[0], low, high)


def _elu(ys: Tensors, x: Tensor, alpha: float, scale: float, input_scale: float) -> Operation:
    require(input_scale == 1, "a scaled input")
    if scale == 1:
        return _attributed("Elu", ys, [x], alpha=float(alpha))
    return _attributed("Selu", ys, [x], alpha=float(alpha), gamma=float(scale))


def _addmm(ys: Tensors, c: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float) -> Operation:
    factors = {"alpha": unless(1.0, float(alpha)), "beta": unless(1.0, float(beta))}
    return _attributed("Gemm", ys, [a, b, c], **factors)


def _product(rank: int, ys: Tensors, a: Tensor, b: Tensor) -> Operation:
    require(len(a.dims) == len(b.dims) == rank, "operands of another rank")
    return _elementwise("MatMul", ys, a, b)


def _linear(ys: Tensors, x: Tensor, weights: Tensor, bias: Tensor | None) -> Operation:
    require(len(x.dims) == 2, "a batched product of transposed operands")
    return _attributed("Gemm", ys, [x, weights, *([bias] if bias else [])], transB=1)


def _reduce(op: str, ys: Tensors, x: Tensor, *args: Any) -> Operation:
    """The arguments are the axes and keepdim, or nothing; a dtype may follow either."""
    axes, keep = args[:2] if len(args) > 1 else (None, False)
    _alike(x, ys[0])
    require(len(ys) == 1, "a reduction that also gives indices")
    axes = [axes] if isinstance(axes, int) else axes
    return ops.reduction(op, x, ys[0], axes, keep)


def _any(ys: Tensors, x: Tensor, *args: Any) -> Operation:
    require(x.dtype == "bool", "mixed dtypes")
    require(args[:1] != ([],), "an empty list of axes")
    return _reduce("ReduceMax", ys, x, *args)


def _arg(op: str, ys: Tensors, x: Tensor, axis: int | None, keep: int) -> Operation:
    require(axis is not None, "an index into the flattened input")
    return operation(op, [x], ys, axis=axis, keepdims=keep)


def _per_axis(values: list[int], rank: int, default: Sequence[int]) -> list[int]:
    values = values or list(default)
    return values * rank if len(values) == 1 else values


def _convolution(
    ys: Tensors, x: Tensor, weights: Tensor, bias: Tensor | None, *args: Any
) -> Operation:
    stride, padding, dilation, transposed, extra, groups = args
    sized = partial(_per_axis, rank=len(x.dims) - 2)
    attrs = ops.window(
        sized(stride, default=[1]), sized(dilation, default=[1]), sized(padding, default=[0]) * 2
    )
    if transposed:
        attrs["output_padding"] = unless(0, sized(extra, default=[0]))
    op, operands = (
        "ConvTranspose" if transposed else "Conv",
        [x, weights, *([bias] if bias else [])],
    )
    return _attributed(op, ys, operands, group=unless(1, groups), **attrs)


def _pool(op: str, y: Tensor, x: Tensor, sizes: Sequence[list[int]], **attrs: Any) -> Operation:
    require(len(x.dims) == 4, "an input without a batch axis")
    kernel = _per_axis(sizes[0], 2, [])
    strides, pads = _per_axis(sizes[1], 2, kernel), _per_axis(sizes[2], 2, [0])
    attrs |= ops.window(strides, _per_axis(sizes[3], 2, [1]), pads * 2)
    return _attributed(op, [y], [x], kernel_shape=kernel, **attrs)


def _average_pool(ys: Tensors, x: Tensor, *args: Any) -> Operation:
    ceil, with_pads, divisor = args[3:]
    require(divisor is None, "a chosen divisor")
    attrs = {"ceil_mode": unless(0, ceil), "count_include_pad": unless(0, with_pads)}
    return _pool("AveragePool", ys[0], x, [*args[:3], [1]], **attrs)


def _max_pool(ys: Tensors, x: Tensor, *args: Any) -> Operation:
    made = _pool("MaxPool", ys[0], x, args[:4], ceil_mode=unless(0, args[4]))
    return ops.noted(made, "the indices are left out: ATen counts them within each channel")


def _pad(
    mode: str, ys: Tensors, x: Tensor, padding: list[int], value: float | None = None
) -> Operation:
    """ATen lists the pads in pairs, from the last axis back."""
    require(len(padding) % 2 == 0 and len(padding) <= 2 * len(x.dims), "this number of pads")
    pairs = padding + [0] * (2 * len(x.dims) - len(padding))
    fill = None if value is None else ops.scalar_like(x, value)
    _alike(x, ys[0])
    return operation("Pad", [x, int64s(pairs[0::2][::-1] + pairs[1::2][::-1]), fill], ys, mode=mode)


def _transpose(ys: Tensors, x: Tensor, first: int, second: int) -> Operation:
    order = list(range(len(x.dims)))
    order[first], order[second] = order[second], order[first]
    return _attributed("Transpose", ys, [x], perm=order)


def _permute(ys: Tensors, x: Tensor, order: list[int]) -> Operation:
    require(order, "an empty permutation")
    return _attributed("Transpose", ys, [x], perm=[a + len(x.dims) * (a < 0) for a in order])


def _t(ys: Tensors, x: Tensor) -> Operation:
    require(len(x.dims) <= 2, "operands of another rank")
    return _elementwise("Transpose", ys, x)


def _expand(ys: Tensors, x: Tensor, sizes: list[int], implicit: int) -> Operation:
    require(len(sizes) >= len(x.dims), "fewer sizes than axes")
    return operation("Expand", [x, int64s(1 if size == -1 else size for size in sizes)], ys)


def _repeat(ys: Tensors, x: Tensor, repeats: list[int]) -> Operation:
    require(len(repeats) <= len(x.dims), "more repeats than axes")
    return operation("Tile", [x, int64s(repeats)], ys)


def _squeeze(ys: Tensors, x: Tensor, axes: int | list[int]) -> Operation:
    axes = [axes] if isinstance(axes, int) else axes
    rank = len(x.dims)
    kept = any(-rank <= axis < rank and x.dims[axis] != 1 for axis in axes)
    require(axes and not kept, "squeezing an axis whose size is not 1")
    return operation("Squeeze", [x, int64s(axes)], ys)


def _slice(
    ys: Tensors, x: Tensor, axis: int, start: int | None, end: int | None, step: int
) -> Operation:
    bounds = [start or 0, ops.INT64_MAX if end is None else end, axis, step]
    return operation("Slice", [x, *(int64s([bound]) for bound in bounds)], ys)


def _narrow(ys: Tensors, x: Tensor, axis: int, start: int, length: int) -> Operation:
    start += x.dims[axis] if start < 0 else 0
    return _slice(ys, x, axis, start, start + length, 1)


def _split(ys: Tensors, x: Tensor, sizes: int | list[int], axis: int) -> Operation:
    if isinstance(sizes, int):
        require(sizes > 0, "pieces of no size")
        length = x.dims[axis]
        sizes = [min(sizes, length - start) for start in range(0, length or 1, sizes)]
    require(len(sizes) == len(ys) and all(ys), "another number of outputs than of pieces")
    return operation("Split", [x, int64s(sizes)], ys, axis=axis)


def _concat(ys: Tensors, xs: Tensors, axis: int) -> Operation:
    skipped = any(x.dims == (0,) for x in xs) and any(len(x.dims) > 1 for x in xs)
    require(not skipped, "empty operands of another rank")
    return _attributed("Concat", ys, xs, axis=axis)


def _index(ys: Tensors, x: Tensor, indices: list[Tensor | None]) -> Operation:
    given = [(axis, index) for axis, index in enumerate(indices) if index]
    require(len(given) == 1 and given[0][1].dtype.startswith("int"), "several indices, or a mask")
    return ops.gather(x, given[0][1], ys[0], given[0][0])


def _index_select(ys: Tensors, x: Tensor, axis: int, indices: Tensor) -> Operation:
    require(len(indices.dims) == 1, "operands of another rank")
    return ops.gather(x, indices, ys[0], axis)


def _scatter(
    how: str | None, ys: Tensors, x: Tensor, axis: int, indices: Tensor, updates: Any
) -> Operation:
    _alike(x, updates)
    require(indices.dims == updates.dims, "more updates than indices")
    return operation("ScatterElements", [x, indices, updates], ys, axis=axis, reduction=how)


def _to(ys: Tensors, x: Tensor, *options: Any) -> Operation:
    return ops.cast(x, ys[0])


def _copy(ys: Tensors, x: Tensor, *options: Any) -> Operation:
    return _elementwise("Identity", ys, x)


def _arange(ys: Tensors, *bounds: float) -> Operation:
    start, end, step = bounds if len(bounds) == 3 else (0, bounds[0], 1)
    return operation("Range", [ops.scalar_like(ys[0], bound) for bound in (start, end, step)], ys)


def _full(ys: Tensors, sizes: list[int], value: float) -> Operation:
    fill = ops.scalar_like(ys[0], value).values.reshape(1)
    return operation("ConstantOfShape", [int64s(sizes)], ys, value=fill)


def _batch_norm(ys: Tensors, x: Tensor, *args: Any) -> Operation:
    require(all(args[:4]), "a normalisation without weights")
    return _attributed("BatchNormalization", ys[:1], [x, *args[:4]], epsilon=float(args[5]))


def _layer_norm(
    ys: Tensors, x: Tensor, shape: list[int], scale: Tensor, bias: Tensor | None, epsilon: float
) -> Operation:
    require(scale, "a normalisation without weights")
    operands = [x, scale, *([bias] if bias else [])]
    return _attributed(
        "LayerNormalization", ys[:1], operands, axis=-len(shape), epsilon=float(epsilon)
    )


def _group_norm(ys: Tensors, x: Tensor, scale: Tensor, bias: Tensor, *args: Any) -> Operation:
    require(scale and bias, "a normalisation without weights")
    attrs = {"num_groups": args[3], "epsilon": float(args[4])}
    return _attributed("GroupNormalization", ys[:1], [x, scale, bias], **attrs)


def _upsample(ys: Tensors, x: Tensor, size: Any, factors: Any, **attrs: str) -> Operation:
    require(bool(size) != bool(factors), "both a size and scales, or neither")
    for length, factor in zip(x.dims[2:], factors or (), strict=False):
        require(int(length * factor) == int(length * float(np.float32(factor))), "a float64 scale")
    scales = ops.float32s([1, 1, *factors]) if factors else None
    sizes = int64s([*x.dims[:2], *size]) if size else None
    return operation("Resize", [x, None, scales, sizes], ys, **attrs)


def _bilinear(ys: Tensors, x: Tensor, size: Any, corners: int, factors: Any) -> Operation:
    require(is_float(x.dtype), "interpolating integers")
    # With aligned corners ATen goes by the output's size, however that was given.
    size, factors = (ys[0].dims[2:], None) if corners and factors and not size else (size, factors)
    mapping = "align_corners" if corners else "half_pixel"
    return _upsample(ys, x, size, factors, mode="linear", coordinate_transformation_mode=mapping)


def _grid_sample(
    ys: Tensors, x: Tensor, grid: Tensor, mode: int, padding: int, corners: int
) -> Operation:
    attrs = {
        "mode": dict(enumerate(("bilinear", "nearest", "bicubic")))[mode],
        "padding_mode": dict(enumerate(("zeros", "border", "reflection")))[padding],
    }
    return _attributed("GridSample", ys, [x, grid], align_corners=corners, **attrs)


_UNARY = "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp floor log neg pow reciprocal"
_UNARY_TOO = "relu round sigmoid sign sin sinh sqrt tan tanh mul"
_ELEMENTWISE = {name: name.title() for name in f"{_UNARY} {_UNARY_TOO}".split()}
_ELEMENTWISE |= {"maximum": "Max", "minimum": "Min"}
_PREDICATES = {"eq": "Equal", "ge": "GreaterOrEqual", "gt": "Greater", "le": "LessOrEqual"}
_PREDICATES |= {"lt": "Less", "isinf": "IsInf", "isnan": "IsNaN"}
_LOGIC = ("and", "or", "xor", "not")
_REDUCTIONS = {"amax": "Max", "amin": "Min"} | {
    x: x.title() for x in ("max", "min", "mean", "prod", "sum")
}
_COPIES = ("alias_copy", "clone", "detach_copy", "lift_fresh_copy")
_PAD_MODES = {"reflection": "reflect", "replication": "edge"}

OPERATORS: dict[str, Translator] = {
    **{name: partial(_elementwise, op) for name, op in _ELEMENTWISE.items()},
    **{name: partial(_predicate, op) for name, op in _PREDICATES.items()},
    **{f"logical_{name}": partial(_predicate, name.title()) for name in _LOGIC},
    **{f"bitwise_{name}": partial(_bitwise, name.title()) for name in _LOGIC},
    **{name: partial(_reduce, f"Reduce{op}") for name, op in _REDUCTIONS.items()},
    **{f"{name}_pad{n}d": partial(_pad, mode) for name, mode in _PAD_MODES.items() for n in "123"},
    **dict.fromkeys(_COPIES, _copy),
    **dict.fromkeys(("clamp", "hardtanh"), _clamp),
    **dict.fromkeys(("split_copy", "split_with_sizes_copy"), _split),
    "_cdist_forward": lambda ys, a, b, p, mode: _attributed("CDist", ys, [a, b], p=float(p)),
    "_log_softmax": lambda ys, x, axis, widen: _attributed("LogSoftmax", ys, [x], axis=axis),
    "_native_batch_norm_legit_no_training": _batch_norm,
    "_softmax": lambda ys, x, axis, widen: _attributed("Softmax", ys, [x], axis=axis),
    "_to_copy": _to,
    "add": partial(_with_alpha, "Add"),
    "addmm": _addmm,
    "any": _any,
    "arange": _arange,
    "argmax": partial(_arg, "ArgMax"),
    "argmin": partial(_arg, "ArgMin"),
    "avg_pool2d": _average_pool,
    "bitwise_left_shift": lambda ys, *xs: _attributed("BitShift", ys, xs, direction="LEFT"),
    "bitwise_right_shift": lambda ys, *xs: _attributed("BitShift", ys, xs, direction="RIGHT"),
    "bmm": partial(_product, 3),
    "cat": _concat,
    "constant_pad_nd": partial(_pad, "constant"),
    "convolution": _convolution,
    "cumsum": lambda ys, x, axis, dtype: operation("CumSum", [x, int64s(axis)], ys),
    "div": _div,
    "elu": _elu,
    "embedding": lambda ys, table, indices, *training: ops.gather(table, indices, ys[0], 0),
    "expand_copy": _expand,
    "flip": lambda ys, x, axes: ops.flip(x, ys[0], axes),
    "fmod": lambda ys, *xs: _attributed("Mod", ys, xs, fmod=1),
    "full": _full,
    "gather": lambda ys, x, axis, at, sparse: operation("GatherElements", [x, at], ys, axis=axis),
    "gelu": lambda ys, x, how: _attributed("Gelu", ys, [x], approximate=unless("none", how)),
    "grid_sampler_2d": _grid_sample,
    "index": _index,
    "index_select": _index_select,
    "leaky_relu": lambda ys, x, slope: _attributed("LeakyRelu", ys, [x], alpha=float(slope)),
    "linear": _linear,
    "masked_fill": lambda ys, x, mask, value: operation(
        "Where", [mask, ops.scalar_like(x, value), x], ys
    ),
    "max_pool2d_with_indices": _max_pool,
    "mm": partial(_product, 2),
    "narrow_copy": _narrow,
    "native_group_norm": _group_norm,
    "native_layer_norm": _layer_norm,
    "ones": lambda ys, sizes: _full(ys, sizes, 1),
    "permute_copy": _permute,
    "pixel_shuffle": lambda ys, x, size: operation(
        "DepthToSpace", [x], ys, blocksize=size, mode="CRD"
    ),
    "pixel_unshuffle": lambda ys, x, size: operation(
        "SpaceToDepth", [x], ys, blocksize=size, mode="CRD"
    ),
    "remainder": _remainder,
    "repeat": _repeat,
    "scatter": partial(_scatter, None),
    "scatter_add": partial(_scatter, "add"),
    "select_copy": lambda ys, x, axis, index: ops.gather(x, int64s(index), ys[0], axis),
    "slice_copy": _slice,
    "squeeze_copy": _squeeze,
    "stack": lambda ys, xs, axis: ops.stack(xs, ys[0], axis),
    "unbind_copy": lambda ys, x, axis: ops.unstack(x, ys, axis),
    "sub": partial(_with_alpha, "Sub"),
    "t_copy": _t,
    "topk": lambda ys, x, k, axis, largest, in_order: operation(
        "TopK", [x, int64s([k])], ys, axis=axis, largest=largest, sorted=in_order
    ),
    "transpose_copy": _transpose,
    "tril": lambda ys, x, diagonal: operation("Trilu", [x, int64s(diagonal)], ys, upper=0),
    "unsqueeze_copy": lambda ys, x, axis: operation("Unsqueeze", [x, int64s([axis])], ys),
    "upsample_bilinear2d": _bilinear,
    "upsample_nearest2d": partial(
        _upsample, mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    ),
    "view_copy": lambda ys, x, shape: ops.reshape(x, ys[0], shape),
    "where": lambda ys, *xs: operation("Where", xs, ys),
    "zeros": lambda ys, sizes: _full(ys, sizes, 0),
}
# For operators with several outputs: how many, by the number of arguments after the context.
OUTPUT_COUNTS: dict[str, dict[int, int]] = {
    "_native_batch_norm_legit_no_training": {10: 3},
    "max": {5: 2},
    "max_pool2d_with_indices": {8: 2},
    "min": {5: 2},
    "native_group_norm": {11: 3},
    "native_layer_norm": {8: 3},
    "topk": {7: 2},
}
