"""TIM-VX's convolutions and pools: the part of its table whose constructors are overloaded."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from opconform.importers import operation as ops
from opconform.importers.dialects.overloads import Translator, bind
from opconform.importers.operation import Operation, operation, require, unless
from opconform.model.case import Tensor

Tensors = list[Tensor]
_INDEXED_POOL = "padding:s ksize:2 stride:2 / rounding:s"
_LAYOUTS = "/ multiplier layout:s kernel_layout:s"


def in_order(tensor: Tensor, layout: str) -> Tensor:
    """The tensor as N, C, D, H, W or Oc, Ic, D, H, W, given its layout innermost first."""
    axes = re.findall(r"[A-Z]c?", layout)[::-1]
    wanted = [axis for axis in ("N", "Oc", "C", "Ic", "D", "H", "W") if axis in axes]
    if axes == wanted:
        return tensor
    return ops.transposed(tensor, [axes.index(axis) for axis in wanted])


def _listed(value: int | list[int]) -> list[int]:
    return value[::-1] if isinstance(value, list) else [value]


def _window(given: dict[str, Any]) -> dict[str, Any]:
    """Pads come as left, right, top, bottom, and count only where the padding is AUTO."""
    padding, pad = given.get("padding", "AUTO"), given.get("pad", [])
    require(padding in ("AUTO", "NONE") or not any(pad), "both a kind of padding and pads")
    dilations = [max(dilation, 1) for dilation in _listed(given.get("dilation", 1))]
    attrs = ops.window(_listed(given["stride"]), dilations, pad[0::2][::-1] + pad[1::2][::-1])
    return attrs | {"auto_pad": "SAME_UPPER" if padding == "SAME" else None}


def _convolution(signatures: Sequence[str], xs: Tensors, ys: Tensors, *args: Any) -> Operation:
    given = bind(signatures, args)
    x, y = (in_order(tensor, given.get("layout", "")) for tensor in (xs[0], ys[0]))
    weights = in_order(xs[1], given.get("kernel_layout", ""))
    group = given.get("group", 1)
    if given.get("multiplier"):
        group = x.dims[1]
        require(1 in weights.dims[:2], "a depthwise filter with two channel axes")
        weights = ops.reshaped(weights, (y.dims[1], 1, *weights.dims[2:]), channel_axis=0)
    return operation("Conv", [x, weights, *xs[2:]], y, group=unless(1, group), **_window(given))


def _plain_convolution(rank: int) -> Translator:
    per_axis = f":{rank}" if rank > 1 else ""
    steps, pad = f"stride{per_axis} dilation{per_axis}", f"pad:{2 * rank}"
    sized = f"weights padding:s ksize{per_axis} {steps}"
    heads = (f"padding:s {steps}", f"{pad} {steps}", sized, f"{sized} {pad}")
    return partial(_convolution, [f"{head} {_LAYOUTS}" for head in heads])


def _grouped_convolution(*heads: str) -> Translator:
    return partial(_convolution, [f"{head} group / layout:s kernel_layout:s" for head in heads])


def _deconvolution(signatures: Sequence[str], xs: Tensors, ys: Tensors, *args: Any) -> Operation:
    given = bind(signatures, args)
    x, y = (in_order(tensor, given.get("layout", "")) for tensor in (xs[0], ys[0]))
    weights, group = in_order(xs[1], given.get("kernel_layout", "")), given.get("group", 1)
    require(group == 1 or weights.dims[:2] == (1, group), "groups that are not depthwise")
    weights = ops.transposed(weights, (1, 0, *range(2, len(weights.dims))))
    # The library goes by the pads, whatever the kind of padding says.
    attrs = _window(given | {"padding": "AUTO"})
    extra = _listed(given["output_padding"])
    pairs = zip(extra, _listed(given["stride"]), strict=True)
    require(all(added < stride for added, stride in pairs), "output padding as large as the stride")
    operands = [x, weights, *xs[2:]]
    return operation(
        "ConvTranspose",
        operands,
        y,
        group=unless(1, group),
        output_padding=unless(0, extra),
        **attrs,
    )


def _pool(signatures: Sequence[str], xs: Tensors, ys: Tensors, *args: Any) -> Operation:
    given = bind(signatures, args)
    x, y = (in_order(tensor, given.get("layout", "")) for tensor in (xs[0], ys[0]))
    kind = given.get("kind", "MAX")
    require(kind != "L2", "the root of a mean square")
    attrs = _window(given) | {"ceil_mode": 1 if given.get("rounding") == "CEILING" else None}
    if kind == "AVG" and (attrs["pads"] or attrs["auto_pad"]):
        attrs["count_include_pad"] = 1
    op = "MaxPool" if kind == "MAX" else "AveragePool"
    return operation(op, [x], y, kernel_shape=_listed(given["ksize"]), **attrs)


def _plain_pool(rank: int) -> Translator:
    sizes = "ksize:2 stride:2" if rank == 2 else "ksize stride"
    heads = ("padding:s", f"pad:{2 * rank}")
    return partial(_pool, [f"kind:s {head} {sizes} / rounding:s layout:s" for head in heads])


def _max_pool_with_indices(xs: Tensors, ys: Tensors, *args: Any) -> Operation:
    """Its indices count through the whole input, as ONNX's do."""
    made = _pool([_INDEXED_POOL], xs, ys, *args)
    return replace(made, outputs=[ys[0], ops.as_dtype(ys[1], "int64")])


def _max_pool_values(xs: Tensors, ys: Tensors, *args: Any) -> Operation:
    x, y = (ops.reshaped(tensor, (1, *tensor.dims)[-4:]) for tensor in (xs[0], ys[0]))
    made = _pool([_INDEXED_POOL], [x], [y], *args)
    return ops.noted(made, "the indices are left out: they count within a window")


_DECONVOLUTION_2D = "channels padding:s ksize:2 stride:2 output_padding:2"
_DECONVOLUTION_1D = (
    "padding:s stride output_padding / group layout:s kernel_layout:s",
    "pad:2 stride output_padding / group layout:s kernel_layout:s",
    "channels padding:s ksize stride output_padding / pad:2 group",
    "padding:s stride output_padding pad:2 group layout:s kernel_layout:s",
)

WINDOWED: dict[str, Translator] = {
    **{f"Conv{rank}d": _plain_convolution(rank) for rank in (1, 2, 3)},
    **{f"Pool{rank}d": _plain_pool(rank) for rank in (1, 2)},
    "DeConv1d": partial(_deconvolution, _DECONVOLUTION_1D),
    "DeConv2d": partial(
        _deconvolution,
        (
            f"{_DECONVOLUTION_2D} / layout:s kernel_layout:s",
            f"{_DECONVOLUTION_2D} pad:4 / group layout:s kernel_layout:s",
        ),
    ),
    "GroupedConv1d": _grouped_convolution(
        "padding:s stride dilation", "padding:s pad:2 stride dilation"
    ),
    "GroupedConv2d": _grouped_convolution(
        "padding:s stride:2 dilation:2", "pad:4 stride:2 dilation:2"
    ),
    "MaxPool3d": partial(_pool, ["rounding:s ksize:3 stride:3 pad:6 padding:s / layout:s"]),
    "MaxpoolWithArgmax": _max_pool_values,
    "MaxpoolWithArgmax2": _max_pool_with_indices,
}
