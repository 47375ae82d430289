"""A Pad that is folded into the padding of a later window, or into its neighbour."""

from dataclasses import replace
from typing import Any

from opconform.graphs.builder import Builder, Wire
from opconform.graphs.pattern import pattern
from opconform.graphs.patterns._layers import CONV, CONVOLUTIONS, Convolution, Step, some

_FLOAT32 = ("float32",)
_PADS = {
    "ring": [0, 0, 1, 1, 0, 0, 1, 1],
    "uneven": [0, 0, 1, 0, 0, 0, 0, 1],
    "negative": [0, 0, -1, 1, 0, 0, 1, -1],
    "channels": [0, 1, 1, 1, 0, 0, 1, 1],
}
_WINDOWS: dict[str, dict[str, Any]] = {
    "valid": {},
    "pads": {"pads": [1, 0, 0, 1]},
    "same": {"auto_pad": "SAME_UPPER"},
    "strided": {"strides": [2, 2], "ceil_mode": 1},
}


@pattern(
    forms=["pool"],
    pool=["MaxPool", "AveragePool"],
    pads=_PADS,
    value=[None, 0.0, -0.5, 1.0],
    mode=["constant", "edge", "reflect"],
    window=_WINDOWS,
    unless=lambda pads, mode, **_: min(pads) < 0 and mode != "constant",
)
def pad_then_pool(
    g: Builder,
    pool: str,
    pads: list[int],
    value: float | None,
    mode: str,
    window: dict[str, object],
) -> Wire:
    """The data is negative, so that a zero of padding is the greatest."""
    x = g.input([g.batch, 2, 3, 3], -2, -0.5)
    return g.op(pool, g.Pad(x, pads, value, mode=mode), kernel_shape=[2, 2], **window)


@pattern(
    window={
        "counted": {"count_include_pad": 1, "pads": [1, 0, 0, 1]},
        "counted-no-pads": {"count_include_pad": 1},
        "counted-ceil": {"count_include_pad": 1, "strides": [2, 2], "ceil_mode": 1},
        "uncounted": {"count_include_pad": 0, "pads": [1, 0, 0, 1]},
        "uncounted-zero-pads": {"count_include_pad": 0, "pads": [0, 0, 0, 0]},
    },
    pads={**some(_PADS, "ring", "uneven"), "wide": [0, 0, 2, 0, 0, 0, 0, 3]},
    side=[2, 3],
    crossed=[["window", "pads"], ["window", "side"]],
    dtypes=_FLOAT32,
)
def pad_then_average(g: Builder, window: dict[str, Any], pads: list[int], side: int) -> Wire:
    """The Pad's zeros always count. Pads as wide as the window are not valid in a pool."""
    x = g.input([g.batch, 2, 3, 3], 0.5, 2)
    return g.AveragePool(g.Pad(x, pads), kernel_shape=[side, side], **window)


@pattern(
    pool=["indices", "ceil", "wide", "LpPool", "GlobalAveragePool", "GlobalMaxPool"],
    value={"low": -1e4, "zero": 0.0, "infinite": float("-inf")},
    crossed=[["pool", "value"]],
    unless=lambda pool, value: pool[0].isupper() and value != 0,
    dtypes=_FLOAT32,
)
def pad_then_other_pool(g: Builder, pool: str, value: float) -> list[Wire]:
    """Even a very low padding shifts the indices, and may fill a whole window."""
    pads = [0, 0, 0, 1, 0, 0, 2, 0] if pool == "wide" else [0, 0, 0, 1, 0, 0, 1, 1]
    padded = g.Pad(g.input([g.batch, 2, 3, 3]), pads, value)
    if pool.startswith("Global"):
        return [g.op(pool, padded)]
    if pool == "LpPool":
        return [g.LpPool(padded, kernel_shape=[2, 2])]
    window = _WINDOWS["strided"] if pool == "ceil" else {}
    return g.several("MaxPool", 1 + (pool == "indices"), padded, kernel_shape=[2, 2], **window)


_LAYERS = {
    "valid": CONV,
    "pads": replace(CONV, attrs={"pads": [1, 0, 2, 1]}),
    "auto-valid": replace(CONV, attrs={"auto_pad": "VALID"}),
    **some(CONVOLUTIONS, "same", "dilated", "depthwise", "pointwise", "transposed", "1d", "3d"),
}


@pattern(
    layer=_LAYERS,
    pads={"lopsided": [0, 0, 1, 2, 0, 0, 0, 3], **_PADS, "batch": [1, 0, 1, 1, 0, 0, 1, 1]},
    value={"none": None, "0": 0.0, "0.5": 0.5, "fed": "fed"},
    mode=["constant", "edge", "reflect"],
    unless=lambda pads, mode, **_: mode != "constant" and pads != _PADS["ring"],
    crossed=[["pads", "mode"]],
)
def pad_then_conv(
    g: Builder, layer: Convolution, pads: list[int], value: float | str | None, mode: str
) -> Wire:
    """The pads differ on all four sides, so that their order matters."""
    filler = g.input([], 0.5, 2) if isinstance(value, str) else value
    rank = 2 + len(layer.image)
    pads = [*[*pads[:4], 2][:rank], *[*pads[4:], 1][:rank]]
    padded = g.Pad(layer.input(g), pads, filler, mode=mode)
    return replace(layer, inputs=padded.shape[1])(g, padded)


@pattern(
    axes={
        "spatial": [2, 3],
        "reversed": [3, 2],
        "negative": [-1, -2],
        "batch-and-rows": [0, 2],
        "all-shuffled": [0, 1, 3, 2],
    },
    dtypes=_FLOAT32,
)
def pad_axes_then_conv(g: Builder, axes: list[int]) -> Wire:
    pads = [1, 2, 0, 1] if len(axes) == 2 else [0, 0, 1, 2, 0, 0, 0, 1]
    return CONV(g, g.Pad(CONV.input(g), pads, axes=axes))


@pattern(opset=10, value=[None, 0.5], mode=["constant", "edge"], dtypes=_FLOAT32)
def pad_with_attributes_then_conv(g: Builder, value: float | None, mode: str) -> Wire:
    if g.opset > 10:
        return CONV(g, g.Pad(CONV.input(g), _PADS["uneven"], value, mode=mode))
    return CONV(g, g.Pad(CONV.input(g), pads=_PADS["uneven"], value=value, mode=mode))


_BETWEEN: dict[str, tuple[str, Step]] = {
    "cast": ("float16", lambda g, x: g.Cast(x, to=g.dtype)),
    "cast-integer": ("uint8", lambda g, x: g.Cast(x, to=g.dtype)),
    "dequantize": ("uint8", lambda g, x: g.DequantizeLinear(x, g.const(0.25), 3)),
    "shift": ("", lambda g, x: x + 0.5),
    "sigmoid": ("", lambda g, x: g.Sigmoid(x)),
    "transpose": ("", lambda g, x: g.Transpose(x, perm=[0, 1, 3, 2])),
}


@pattern(
    between=_BETWEEN,
    value=[None, 3],
    crossed=[["between", "value"]],
    unless=lambda between, value: value and not between[0],
    dtypes=_FLOAT32,
)
def pad_step_conv(g: Builder, between: tuple[str, Step], value: int | None) -> Wire:
    """A Pad can be folded across a step only if that turns its value into zero."""
    dtype, step = between
    x = g.input([g.batch, 2, 3, 3], -9, 9, dtype)
    return CONV(g, step(g, g.Pad(x, [0, 0, 1, 2, 0, 0, 0, 0], value)))


@pattern(
    modes=["constant_constant", "edge_edge", "reflect_reflect", "edge_constant", "constant_edge"],
    values={"zeros": (None, None), "same": (0.5, 0.5), "other": (0.5, -1.0), "one": (0.5, None)},
    signs={"adds": (1, 1), "crops-first": (-1, 1), "crops-last": (1, -1), "crops": (-1, -1)},
    dtypes=_FLOAT32,
)
def two_pads(
    g: Builder, modes: str, values: tuple[float | None, ...], signs: tuple[int, ...]
) -> Wire:
    """Their amounts add up only for one value, and if nothing was cropped first."""
    x = g.input([4, 4])
    for mode, value, sign in zip(modes.split("_"), values, signs, strict=True):
        x = g.Pad(x, [sign, 0, 0, sign], value, mode=mode)
    return x


@pattern(
    cut={
        "undoes": (1, 5, 1),
        "shifted": (0, 4, 1),
        "from-the-end": (-4, 99, 1),
        "inside": (2, 4, 1),
        "only-padding": (5, 7, 1),
        "strided": (0, 7, 2),
        "backwards": (4, 0, -1),
    },
    axis=[1, 0],
    dtypes=_FLOAT32,
)
def pad_then_slice(g: Builder, cut: tuple[int, int, int], axis: int) -> Wire:
    """A result with the input's shape need not be the input."""
    start, end, step = cut
    padded = g.Pad(g.input([7, 4]), [0, 1, 0, 2], 0.5)
    return g.Slice(padded, [start], [end], [axis], [step])


@pattern(
    pads={
        "none": [0, 0, 0, 0],
        "shifts": [0, 1, 0, -1],
        "trades": [1, -1, 0, 0],
        "at-the-end": [0, 0, 0, 1],
    },
    dtypes=_FLOAT32,
)
def idle_pad(g: Builder, pads: list[int]) -> Wire:
    """Pads that sum to zero, or keep the shape, still move the data."""
    return g.Tanh(g.Pad(g.input([3, 4]), pads))
