"""Steps with weights or windows: products, convolutions, pools and resizing."""

from typing import Any

from opconform.graphs.builder import Wire
from opconform.graphs.drawing.converting import dequantised_weight
from opconform.graphs.drawing.sketch import WEIGHTS, Sketch
from opconform.graphs.drawing.step import FLOATS, NUMBERS, SHORT_FLOATS, step
from opconform.model.dtypes import is_float

_IMAGES = (3, 4, 5)
_LETTERS = "abcde"


def _weight(g: Sketch, x: Wire, shape: list[int], channel_axis: int) -> Wire:
    """Quantised, mostly, if `x` is."""
    maker = g.maker_of(x)
    is_quantised = maker is not None and maker.op == "DequantizeLinear"
    if x.dtype == "float32" and g.dice.chance(0.7 if is_quantised else 0.04):
        return dequantised_weight(g, shape, channel_axis)
    return g.parameter(shape, x.dtype, WEIGHTS if is_float(x.dtype) else None)


def _width(g: Sketch, like: int) -> int:
    return g.dice.pick(like, like, g.dice.between(1, 6), g.dice.between(2, 8), g.dice.pick(4, 16))


@step("MatMul", NUMBERS, ranks=range(1, 6), weight=14)
def matmul(g: Sketch, op: str, x: Wire) -> Wire:
    dice, inner = g.dice, x.shape[-1]
    known = [w for w in g.pool if w.dtype == x.dtype and w.rank > 1 and w.shape[-2] == inner]
    if known and dice.chance(0.3):
        return x @ dice.among(known)
    if x.rank > 1 and dice.chance(0.1):
        return x @ g.Transpose(x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    if dice.chance(0.08):
        return x @ _weight(g, x, [inner], 0)
    batch = g.shape_beside(x.shape[:-2])[-3:] if dice.chance(0.25) else ()
    if x.rank > 1 and dice.chance(0.2):
        return _weight(g, x, [*batch, _width(g, x.shape[-2]), x.shape[-2]], -2) @ x
    return x @ _weight(g, x, [*batch, inner, _width(g, inner)], -1)


@step("Gemm", FLOATS, ranks=(2,), weight=20)
def gemm(g: Sketch, op: str, x: Wire) -> Wire:
    dice = g.dice
    flips_a, flips_b = dice.chance(0.25), dice.chance(0.5)
    rows, inner = x.shape[::-1] if flips_a else x.shape
    columns = _width(g, inner)
    weight = _weight(g, x, [columns, inner] if flips_b else [inner, columns], int(not flips_b))
    bias = g.parameter(g.shape_within((rows, columns)), x.dtype) if dice.chance(0.6) else None
    attrs = {name: dice.maybe(1.0, 0.5, 2.0, -1.0) for name in ("alpha", "beta")}
    return g.op(op, x, weight, bias, transA=flips_a or None, transB=flips_b or None, **attrs)


@step("Einsum", ("float32", "float64"), ranks=range(1, 5))
def einsum(g: Sketch, op: str, x: Wire) -> Wire:
    dice, own = g.dice, _LETTERS[: x.rank]
    lengths = dict(zip(own, x.shape, strict=True)) | {"z": dice.between(1, 4)}
    other = dice.shuffled([*dice.shuffled(own)[: dice.between(1, 2)], "z"])
    kept = [letter for letter in lengths if dice.chance(0.4 if letter in other else 0.9)]
    result = "".join(dice.shuffled(kept) if dice.chance(0.5) else kept)
    weight = g.parameter([lengths[letter] for letter in other], x.dtype)
    return g.op(op, x, weight, equation=f"{own},{''.join(other)}->{result}")


def _window(g: Sketch, x: Wire, *, dilates: bool) -> dict[str, Any]:
    """It fits the input, and no pad is as long as it, so that none holds padding alone."""
    dice, lengths = g.dice, x.shape[2:]
    side = dice.pick(1, 2, 2, 3, 3, 0)
    kernel = [min(side or dice.between(1, 3), length) for length in lengths]
    attrs: dict[str, Any] = {"kernel_shape": kernel}
    if dice.chance(0.35):
        attrs["strides"] = [dice.pick(1, 2, 2) for _ in lengths]
    padding = dice.weighted({"none": 8, "even": 4, "uneven": 4, "same": 3, "VALID": 1})
    if padding == "same":
        attrs["auto_pad"] = dice.pick("SAME_UPPER", "SAME_LOWER")
        # A stride longer than the window calls for a negative pad, on which runtimes differ.
        attrs["strides"] = list(map(min, attrs.get("strides", [1] * len(kernel)), kernel))
        return attrs
    if padding == "VALID":
        attrs["auto_pad"] = padding
    elif padding == "even":
        attrs["pads"] = [size // 2 for size in kernel] * 2
    elif padding == "uneven":
        attrs["pads"] = [dice.between(0, size - 1) for size in kernel * 2]
    if dilates and dice.chance(0.2):
        fits = (2 * size - 1 <= length for size, length in zip(kernel, lengths, strict=True))
        attrs["dilations"] = [2 if is_room else 1 for is_room in fits]
    return attrs


def _groups(g: Sketch, channels: int) -> int:
    return g.dice.pick(1, 1, 1, channels, 2 if channels % 2 == 0 else 1)


@step("Conv", SHORT_FLOATS, ranks=_IMAGES, weight=26)
def conv(g: Sketch, op: str, x: Wire) -> Wire:
    dice, channels, attrs = g.dice, x.shape[1], _window(g, x, dilates=True)
    groups = _groups(g, channels)
    filters = _width(g, channels) if groups == 1 else groups * dice.pick(1, 1, 2)
    kernel = attrs["kernel_shape"] if dice.chance(0.6) else attrs.pop("kernel_shape")
    weight = _weight(g, x, [filters, channels // groups, *kernel], 0)
    bias = g.parameter([filters], x.dtype, WEIGHTS) if dice.chance(0.6) else None
    return g.op(op, x, weight, bias, group=groups if groups > 1 else None, **attrs)


@step("ConvTranspose", SHORT_FLOATS, ranks=(3, 4), weight=5)
def conv_transpose(g: Sketch, op: str, x: Wire) -> Wire:
    dice, channels, attrs = g.dice, x.shape[1], _window(g, x, dilates=True)
    attrs.pop("auto_pad", None)  # its definition has changed between opsets
    groups, filters = _groups(g, channels), dice.between(1, 3)
    if "strides" in attrs and dice.chance(0.3):
        attrs["output_padding"] = [stride - 1 for stride in attrs["strides"]]
    weight = _weight(g, x, [channels, filters, *attrs["kernel_shape"]], 1)
    bias = g.parameter([filters * groups], x.dtype, WEIGHTS) if dice.chance(0.5) else None
    return g.op(op, x, weight, bias, group=groups if groups > 1 else None, **attrs)


def _may_round_up(window: dict[str, Any]) -> bool:
    """Opsets differ on a last window that starts beyond the input."""
    return (
        window.keys() - {"count_include_pad"} == {"kernel_shape", "strides"}
        and min(window["kernel_shape"]) >= 2
    )


@step("MaxPool", (*SHORT_FLOATS, "int8", "uint8"), ranks=_IMAGES, weight=8)
@step("AveragePool", SHORT_FLOATS, ranks=_IMAGES, weight=8)
@step("LpPool", ("float32",), ranks=_IMAGES, weight=1)
def pool(g: Sketch, op: str, x: Wire) -> Wire:
    dice, attrs = g.dice, _window(g, x, dilates=op == "MaxPool")
    if op == "AveragePool":
        attrs["count_include_pad"] = dice.maybe(0, 1, 1)
    if op == "LpPool":
        attrs["p"] = dice.maybe(1, 2, 3)
    elif _may_round_up(attrs):
        attrs["ceil_mode"] = dice.maybe(1)
    return g.op(op, x, **attrs)


@step("GlobalAveragePool GlobalMaxPool", SHORT_FLOATS, ranks=_IMAGES)
@step("GlobalLpPool", ("float32",), ranks=_IMAGES, weight=1)
def global_pool(g: Sketch, op: str, x: Wire) -> Wire:
    pooled = g.op(op, x)
    return x * g.Sigmoid(pooled) if g.dice.chance(0.2) else pooled


@step("Resize", ("float32",), ranks=(4,), weight=7)
def resize(g: Sketch, op: str, x: Wire) -> Wire:
    """To whole lengths above 1, where `scales` and `sizes` mean the same."""
    dice = g.dice
    factors = [dice.pick(2.0, 2.0, 1.0, 3.0, *(0.5, 1.5) * (n % 2 == 0 < n - 2)) for n in x.shape]
    scales = [1.0, 1.0, *factors[2:]]
    mode = dice.pick(None, "nearest", "linear", "linear", "cubic")
    attrs = {
        "mode": mode,
        "coordinate_transformation_mode": dice.maybe("asymmetric", "align_corners"),
        "nearest_mode": dice.maybe("floor", "ceil") if mode == "nearest" else None,
    }
    if dice.chance(0.6):
        return g.op(op, x, None, scales, **attrs)
    sizes = [int(length * scale) for length, scale in zip(x.shape, scales, strict=True)]
    return g.op(op, x, None, None, g.steering(sizes), **attrs)
