"""Matrix products and convolutions of 8-bit values with zero points."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from math import prod
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape, integer_range, is_float, name_of
from opconform.reference.errors import NoReference, require_room
from opconform.reference.expected import Expected, Output
from opconform.reference.formats import format_named, working_format
from opconform.reference.operators.convolution import by_channel, convolve, kernel_of
from opconform.reference.operators.matrices import MATMUL_SHAPES, matrix_product, product_shape
from opconform.reference.products import integer_sum
from opconform.reference.quantisation import quantise
from opconform.reference.real import real, rounded
from opconform.reference.recipes.coverage import FLOAT8S
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, integers, literal
from opconform.reference.recipes.linear import (
    EIGHT_BIT_PAIRS,
    IMAGES,
    qlinear_inputs,
    stored_bytes,
    window_settings,
    zero_points,
)
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import only_element, require_broadcast_to, require_shape
from opconform.reference.sums import summed
from opconform.reference.windows import Ints, sliding

_NO_ZERO_POINT = np.zeros((), np.int8)


def _centred(stored: Array, zero_point: Array) -> Array:
    return np.asarray(stored.astype(np.float64) - zero_point.astype(np.float64))


def _along(values: Array | None, matrix: Array, *, rows: bool) -> Array:
    """A lone value is per tensor, and a vector has one value for each row or column."""
    if values is None:
        return _NO_ZERO_POINT
    if values.size == 1:
        return values.reshape(())
    if matrix.ndim == 1:
        raise NoReference("scales and zero points for each row or column of a vector are left open")
    values = values[:, None] if rows and values.ndim == 1 else values
    *batch, height, width = matrix.shape
    lines = (*batch, height, 1) if rows else (*batch, 1, width)
    require_broadcast_to(values, lines, f"a scale or zero point of {'A' if rows else 'B'}")
    return values


def _for_each_map(values: Array, w: Array, name: str) -> Array:
    """A lone value is per tensor, and a vector has one value for each output channel."""
    if values.size != 1:
        require_shape(values, w.shape[:1], name)
    return values


def _requantise(sums: Expected, scale: Array, y_scale: Array, y_zero_point: Array) -> Expected:
    steps = sums.want * scale / only_element(y_scale, "y_scale").astype(np.float64)
    # The multiplier takes two roundings in the scales' type, and applying it a third.
    error = 1.5 * working_format(name_of(y_scale.dtype)).eps * np.abs(steps)
    zero_point = only_element(y_zero_point, "y_zero_point").astype(np.int64)
    return quantise(steps, error + sums.allowed, zero_point, name_of(y_zero_point.dtype))


@operator("MatMulInteger", since=10)
def matmul_integer(
    a: Array, b: Array, a_zero_point: Array | None = None, b_zero_point: Array | None = None
) -> Expected:
    require_room(product_shape(a, b))
    a = _centred(a, _along(a_zero_point, a, rows=True))
    b = _centred(b, _along(b_zero_point, b, rows=False))
    return integer_sum(matrix_product, "int32", a, b)


@operator("QLinearMatMul", since=10)
def qlinear_matmul(
    a: Array,
    a_scale: Array,
    a_zero_point: Array,
    b: Array,
    b_scale: Array,
    b_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
) -> Output:
    require_room(product_shape(a, b))
    scale = _along(a_scale, a, rows=True).astype(np.float64) * _along(b_scale, b, rows=False)
    if scale.ndim and min(a.ndim, b.ndim) == 1:
        raise NoReference("scales for each row or column of a vector are left open")
    dtype = name_of(y_zero_point.dtype)
    floats = [is_float(name_of(each.dtype)) for each in (a, b, y_zero_point)]
    if not any(floats):
        sums = matmul_integer(a, b, a_zero_point, b_zero_point)
        return _requantise(sums, scale, y_scale, y_zero_point)
    if not all(floats) or any(each.any() for each in (a_zero_point, b_zero_point, y_zero_point)):
        raise NoReference("the reference lacks float8 beside integers or zero points")
    total = summed(matrix_product, real(a.astype(np.float32)), real(b.astype(np.float32)))
    steps = total.cast(name_of(y_scale.dtype)) * (
        scale / only_element(y_scale, "y_scale").astype(np.float64)
    )
    largest = format_named(dtype).largest
    saturated = steps.clip(-largest, largest)
    return rounded(saturated.value, saturated.error, dtype, 0.5, [saturated])


@operator("ConvInteger", since=10)
def conv_integer(
    x: Array,
    w: Array,
    x_zero_point: Array | None = None,
    w_zero_point: Array | None = None,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    group: int = 1,
) -> Expected:
    window = sliding(x.shape[2:], kernel_of(w, kernel_shape), strides, dilations, pads, auto_pad)
    if x_zero_point is not None:
        x = _centred(x, only_element(x_zero_point, "x_zero_point"))
    if w_zero_point is not None:
        w = _centred(w, by_channel(_for_each_map(w_zero_point, w, "w_zero_point"), w.ndim, 0))
    return integer_sum(partial(convolve, window, group), "int32", x, w)


@operator("QLinearConv", since=10)
def qlinear_conv(
    x: Array,
    x_scale: Array,
    x_zero_point: Array,
    w: Array,
    w_scale: Array,
    w_zero_point: Array,
    y_scale: Array,
    y_zero_point: Array,
    b: Array | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Expected:
    window = sliding(x.shape[2:], kernel_of(w, kernel_shape), strides, dilations, pads, auto_pad)
    require_shape(b, w.shape[:1], "B")
    sums = integer_sum(
        lambda x, w, bias: convolve(window, group, x, w) + by_channel(bias, x.ndim),
        "int32",
        _centred(x, only_element(x_zero_point, "x_zero_point")),
        _centred(w, by_channel(_for_each_map(w_zero_point, w, "w_zero_point"), w.ndim, 0)),
        np.zeros(1) if b is None else b,
    )
    w_scale = by_channel(_for_each_map(w_scale, w, "w_scale"), x.ndim)
    scale = only_element(x_scale, "x_scale").astype(np.float64) * w_scale
    return _requantise(sums, scale, y_scale, y_zero_point)


def _draft(
    op: str,
    tag: Tag,
    x: Fill,
    w: Fill,
    attrs: dict[str, Any] | None = None,
    *,
    channels: Shape = (),
    symmetric: bool = False,
) -> Draft:
    attrs = attrs or {}
    form = ["const"] * bool(w.const) + ["per-channel"] * bool(channels) + ["symmetric"] * symmetric
    name = words(tag, w.dtype, x.shape, w.shape, *form, **attrs)
    if op.endswith("Integer"):
        zeros = [zero_points(x.dtype, ()), zero_points(w.dtype, channels)][: 2 - symmetric]
        return Draft(x.dtype, name, [x, w, *zeros], attrs, gives=["int32"], tags=[tag])
    terms = prod(w.shape[1:]) if "Conv" in op else x.shape[-1]
    gain = 4 if tag == "saturation" else 1
    inputs = qlinear_inputs(x, w, max(terms, 1), channels=channels, symmetric=symmetric, gain=gain)
    if "Conv" in op and tag != "optional":
        inputs.append(integers("int32", w.shape[:1], -20_000, 20_000).as_const())
    return Draft(x.dtype, name, inputs, attrs, tags=[tag, "quantised"])


@recipe("MatMulInteger", "QLinearMatMul", "ConvInteger", "QLinearConv")
def eight_bit_values(op: str) -> Iterator[Draft]:
    is_conv = "Conv" in op
    first, second = ((2, 5, 6, 7), (9, 5, 2, 2)) if is_conv else ((57, 19), (19, 9))
    attrs = {"pads": [1, 0, 0, 1]} if is_conv else {}
    for (x_type, w_type), const in product(EIGHT_BIT_PAIRS, (False, True)):
        x, w = stored_bytes(x_type, first), stored_bytes(w_type, second).as_const(const)
        yield _draft(op, "basic", x, w, attrs)
        yield _draft(op, "basic", x, w, attrs, channels=(9,))
        yield _draft(op, "optional", x, w, attrs, symmetric=True)
        if op.startswith("QLinear"):
            yield _draft(op, "saturation", x, w, attrs)
            yield _draft(op, "basic", x, w, attrs, channels=(9,), symmetric=True)
        else:
            name = words("no-zero-points", w_type, const=int(const))
            yield Draft(x_type, name, [x, w], attrs, gives=["int32"], tags=["defaults"])
        # Two such products overflow a 16-bit accumulator.
        extreme_x = choice(x_type, first, integer_range(x_type))
        extreme_w = choice(w_type, second, integer_range(w_type)).as_const(const)
        yield _draft(op, "integer-limits", extreme_x, extreme_w, attrs)
    if op.endswith("Integer"):  # sums above 2^24, which float32 would round
        first, second = ((1, 2051, 1, 3), (4, 2051, 1, 1)) if is_conv else ((3, 2051), (2051, 4))
        inputs = [integers("uint8", shape, 200, 255) for shape in (first, second)]
        yield Draft("uint8", "wide-sums", inputs, gives=["int32"], tags=["long"])


@recipe("MatMulInteger", "QLinearMatMul")
def eight_bit_matrix_shapes(op: str) -> Iterator[Draft]:
    for tag, a, b in MATMUL_SHAPES:
        yield _draft(op, tag, stored_bytes("uint8", a), stored_bytes("uint8", b))
    for length, dtype in product((1, 7, 16, 33, 65, 259), ("uint8", "int8")):
        for m, k, n in ((length, 6, 5), (3, length, 5), (2, 6, length)):
            weights = stored_bytes(dtype, (k, n)).as_const()
            yield _draft(op, "boundary", stored_bytes(dtype, (m, k)), weights)
    for (x_type, w_type), (m, k, n) in product(EIGHT_BIT_PAIRS[:3], ((5, 1031, 9), (35, 67, 515))):
        weights = integers(w_type, (k, n), -63, 127 if w_type == "uint8" else 63).as_const()
        yield _draft(op, "long", stored_bytes(x_type, (m, k)), weights, channels=(n,))


@recipe("MatMulInteger")
def zero_points_by_row(_: str) -> Iterator[Draft]:
    for batch, rows in (((), (4,)), ((2,), (2, 4, 1))):
        a, b = stored_bytes("uint8", (*batch, 4, 4)), stored_bytes("uint8", (*batch, 4, 3))
        inputs = [a, b, zero_points("uint8", rows)]
        yield Draft("uint8", words("per-row", rows), inputs, gives=["int32"], tags=["broadcast"])


@recipe("QLinearMatMul")
def narrow_scales_and_float8(_: str) -> Iterator[Draft]:
    for scales in ("float16", "bfloat16"):
        a, b = stored_bytes("uint8", (6, 9)), stored_bytes("uint8", (9, 7))
        yield Draft("uint8", words(scales=scales), qlinear_inputs(a, b, 9, scales=scales))
    for dtype in FLOAT8S:
        parameters = [literal("float32", 0.5).as_const(), literal(dtype, 0).as_const()]
        a, b = (integers(dtype, shape, -4, 4) for shape in ((4, 5), (5, 3)))
        yield Draft(dtype, "small-integers", [a, *parameters, b, *parameters, *parameters])


@recipe("ConvInteger", "QLinearConv")
def eight_bit_windows(op: str) -> Iterator[Draft]:
    for rank, image in IMAGES.items():
        x = stored_bytes("uint8", (2, 4, *image))
        for attrs in window_settings(rank, group=[None, 2]):
            if rank == 2 or "strides" in attrs:
                shape = (6, 4 // attrs.get("group", 1), *(2, 2, 3)[-rank:])
                yield _draft(op, "attributes", x, stored_bytes("uint8", shape).as_const(), attrs)
    for dtype, channels, side in product(("uint8", "int8"), (3, 16, 33), (1, 3, 5)):
        x = stored_bytes(dtype, (1, channels, 6, 7))
        for group in (1, channels):
            w = integers("int8", (channels, channels // group, side, side), -63, 63).as_const()
            attrs = {"pads": [side // 2] * 4, "group": group}
            scales = (channels,) if op == "QLinearConv" else ()
            yield _draft(op, "boundary", x, w, attrs, channels=scales, symmetric=True)
    layers = (((1, 259, 3, 4), 9, 1), ((1, 3, 4, 5), 131, 2), ((1, 2, 3, 263), 3, 3))
    for dtype, (shape, maps, side) in product(("uint8", "int8"), layers):
        w = integers("int8", (maps, shape[1], side, side), -63, 63).as_const()
        scales = (maps,) if op == "QLinearConv" else ()
        yield _draft(op, "long", stored_bytes(dtype, shape), w, channels=scales, symmetric=True)
