"""Pooling over windows, and over whole images."""

from collections.abc import Iterator
from itertools import product
from math import inf, prod
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import NoReference, require
from opconform.reference.expected import Expected, exact
from opconform.reference.products import norm
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import BOUNDARY_LENGTHS, FLOATS, QUANTISED
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import choice, integers, typical, uniform
from opconform.reference.recipes.linear import (
    ACTIVATIONS,
    IMAGES,
    quantised_image,
    special_factors,
    stored_bytes,
    window_settings,
)
from opconform.reference.registry import operator, recipe
from opconform.reference.sums import summed
from opconform.reference.windows import Ints, Window, sliding


def _mean(x: Array, window: Window, counts: Array) -> Real:
    total = summed(lambda terms: window.gather(terms).sum(-1), real(x))
    # A kernel may divide each term first, so even an exact total leaves a rounded sum.
    spread = window.gather(np.abs(x.astype(np.float64))).sum(-1) * total.format.sum_unit
    divides_exactly = counts & (counts - 1) == 0
    mean = total / real(counts, total.dtype)
    return mean.widened(np.where(divides_exactly | (total.error > 0), 0.0, spread))


@operator("AveragePool", since=7)
def average_pool(
    x: Array,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    opset: int,
) -> Real:
    layout = (x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad)
    window = sliding(*layout, ceil_mode=ceil_mode, drops_late_window=opset >= 22)
    counts = window.coverage(with_pads=bool(count_include_pad))
    # Opset 19 points to PyTorch, for which ceil_mode's overhang is not padding.
    overhangs = bool(count_include_pad and opset < 19) & (counts < prod(window.kernel))
    return _mean(x, window, counts).undefined_where((counts == 0) | overhangs)


@operator("MaxPool", since=1)
def max_pool(
    x: Array,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    storage_order: int = 0,
    opset: int,
    outputs: int,
) -> list[Expected]:
    layout = (x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad)
    window = sliding(*layout, ceil_mode=ceil_mode, drops_late_window=opset >= 22)
    taps = window.gather(x.astype(np.float64), -inf)
    greatest = taps.max(-1)
    unknown = np.isnan(greatest) | (window.coverage() == 0)
    values = np.where(unknown, 0, greatest).astype(x.dtype)
    results = [exact(values, undefined=unknown, signed_zeros=False)]
    if outputs > 1:
        numbers = np.arange(x.size).reshape(x.shape, order="F" if storage_order else "C")
        chosen = np.take_along_axis(window.gather(numbers), taps.argmax(-1)[..., None], -1)
        tied = (taps == greatest[..., None]).sum(-1) > 1
        # Whether column-major order includes the batch and the channels is left open.
        unordered = bool(storage_order) and prod(x.shape[:2]) > 1
        results.append(exact(chosen[..., 0].astype(np.int64), undefined=unknown | tied | unordered))
    return results


@operator("LpPool", since=2)
def lp_pool(
    x: Array,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    p: int = 2,
) -> Real:
    if p < 1:
        raise NoReference("a norm with p below 1 is left open")
    layout = (x.shape[2:], kernel_shape, strides, dilations, pads, auto_pad)
    window = sliding(*layout, ceil_mode=ceil_mode)
    return norm(real(x), p, lambda terms: window.gather(terms).sum(-1))


def _whole(x: Array) -> Shape:
    require(x.ndim > 2, "the input needs a batch, a channel and a spatial axis")
    if not all(x.shape[2:]):
        raise NoReference("pooling an empty image is left open")
    return x.shape[2:]


@operator("GlobalAveragePool", since=1)
def global_average_pool(x: Array, *, opset: int) -> Real:
    return average_pool(x, kernel_shape=_whole(x), opset=opset)


@operator("GlobalMaxPool", since=1)
def global_max_pool(x: Array, *, opset: int) -> list[Expected]:
    return max_pool(x, kernel_shape=_whole(x), opset=opset, outputs=1)


@operator("GlobalLpPool", since=2)
def global_lp_pool(x: Array, *, p: int = 2) -> Real:
    return lp_pool(x, kernel_shape=_whole(x), p=p)


def _special_images(op: str, dtype: str, shape: Shape) -> Iterator[tuple[Tag, Fill]]:
    left_open = ["nan"] if "Max" in op else ["large", "tiny"] if "Lp" in op else []
    yield from (each for each in special_factors(dtype, shape) if each[0] not in left_open)


def _pool(name: str, tag: Tag, x: Fill, attrs: dict[str, Any], **more: Any) -> Draft:
    return Draft(x.dtype, words(name, x.shape, **attrs), [x], attrs, tags=[tag], **more)


def _has_late_window(image: Shape, attrs: dict[str, Any]) -> bool:
    try:
        sliding(image, **attrs)
    except NoReference:
        return True
    return False


@recipe("AveragePool", "MaxPool", "LpPool")
def pool_attributes(op: str) -> Iterator[Draft]:
    for rank, image in IMAGES.items():
        x = typical("float32", (2, 3, *image))
        for row in window_settings(rank, ceil_mode=[None, 1]):
            attrs = {"kernel_shape": [2, 2, 3][-rank:], **row}
            automatic = "auto_pad" in attrs
            if "ceil_mode" in attrs and (automatic or "strides" not in attrs):
                continue
            opset = 19 if op == "AveragePool" and (automatic or "ceil_mode" in attrs) else None
            if _has_late_window(image, attrs):
                if op == "LpPool":
                    continue
                opset = 22
            yield _pool("pairs", "attributes", x, attrs, opset=opset)
            if op == "AveragePool" and ("pads" in attrs or automatic or "ceil_mode" in attrs):
                yield _pool("pairs", "attributes", x, attrs | {"count_include_pad": 1}, opset=opset)
            if op == "MaxPool" and not automatic:
                yield _pool("indices", "optional", x, attrs, opset=opset, gives=[x.dtype, "int64"])


@recipe("AveragePool", "MaxPool", "LpPool")
def pool_values(op: str) -> Iterator[Draft]:
    padded = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    halving = {"kernel_shape": [2, 2], "strides": [2, 2]}
    for dtype in FLOATS:
        for rank, image in IMAGES.items():
            attrs = {"kernel_shape": [2, 2, 3][-rank:]}
            yield _pool("plain", "defaults", typical(dtype, (2, 2, *image)), attrs)
        for tag, x in _special_images(op, dtype, (1, 2, 7, 9)):
            yield _pool(tag, tag, x, padded)
        for p in (1, 2, 3, 4) if op == "LpPool" else ():
            yield _pool("power", "attributes", typical(dtype, (1, 2, 7, 9)), padded | {"p": p})
    for length in (3, 8, 9, 16, 17, 33, 65):
        yield _pool("channels", "boundary", typical("float32", (1, length, 5, 6)), padded)
        yield _pool("width", "boundary", typical("float32", (1, 2, 4, 2 * length + 1)), halving)
    for shape in ((1, 259, 3, 4), (1, 1, 3, 1031), (1, 1, 523, 3), (19, 2, 3, 4)):
        yield _pool("tiles", "boundary", typical("float32", shape), padded)
    for dtype in ("float16", "float64"):
        yield _pool("tiles", "boundary", typical(dtype, (1, 35, 3, 67)), padded)
    wide = {"kernel_shape": [17, 17], "strides": [2, 2]}
    yield _pool("wide-window", "long", integers("float32", (1, 2, 19, 21), -9, 99), wide)
    x = typical("float32", (2, 3, 5, 7))
    for kernel in ([1, 1], [5, 7], [5, 1]):
        yield _pool("extreme", "boundary", x, {"kernel_shape": kernel})
    yield _pool("extreme", "boundary", x, {"kernel_shape": [5, 7], "pads": [2, 3, 2, 3]})
    yield _pool("gaps", "attributes", x, {"kernel_shape": [2, 2], "strides": [3, 4]})
    yield _pool("no-batch", "empty", typical("float32", (0, 2, 4, 4)), halving)
    yield _pool("stem", "model-size", typical("float32", (1, 16, 56, 56)), padded)
    if op == "LpPool":
        return
    late = halving | {"pads": [1, 1, 1, 1], "ceil_mode": 1}
    yield _pool("late-window", "attributes", x, late, opset=22)
    for dtype in QUANTISED:  # a window's sum outgrows 16 bits
        x = quantised_image(dtype, (1, 3, 19, 21)).then(lambda stored: stored // 8 + 110)
        yield _pool("quantised", "quantised", x, wide, quant=x.quant)
    for dtype, activation in product(QUANTISED, ACTIVATIONS):
        x = quantised_image(dtype, (2, 17, 9, 11))
        for padding in ({}, {"pads": [1, 1, 1, 1]}):
            settings = {"kernel_shape": [3, 3], "strides": [2, 2], **padding}
            name = words("quantised", activation=activation)
            yield _pool(name, "quantised", x, settings, quant=x.quant, activation=activation)


@recipe("MaxPool")
def max_pool_selection(_: str) -> Iterator[Draft]:
    for rank, image in IMAGES.items():
        attrs: dict[str, Any] = {"kernel_shape": [2] * rank, "pads": [1] * 2 * rank}
        for dtype, order in product(FLOATS[:3], (0, 1)):
            x, settings = typical(dtype, (1, 1, *image)), attrs | {"storage_order": order}
            yield _pool("indices", "optional", x, settings, gives=[dtype, "int64"])
        shape = (2, 3, *image)
        for dtype in QUANTISED:
            yield _pool("bytes", "integer-limits", stored_bytes(dtype, shape), attrs)
        yield _pool("negative", "all-negative", integers("int8", shape, -128, -1), attrs)
        yield _pool("negative", "all-negative", uniform("float32", shape, -3e38, -1e37), attrs)
        yield _pool("minus-inf", "inf", choice("float32", shape, [-inf, -inf, -inf, -1]), attrs)


@recipe("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pools(op: str) -> Iterator[Draft]:
    for dtype in FLOATS:
        for image in ((7,), (3, 4), (2, 3, 2), (1, 1)):
            yield _pool("plain", "basic", uniform(dtype, (2, 3, *image), -2, 4), {})
        for tag, x in _special_images(op, dtype, (2, 3, 3, 3)):
            yield _pool(tag, tag, x, {})
        for p in (1, 3) if op == "GlobalLpPool" else ():
            yield _pool("power", "attributes", typical(dtype, (2, 3, 2, 3)), {"p": p})
    for length in BOUNDARY_LENGTHS:
        yield _pool("width", "boundary", typical("float32", (1, 9, length)), {})
    for length in (8, 17, 65):
        yield _pool("channels", "boundary", typical("float32", (2, length, 3, 3)), {})
    yield _pool("exact", "long", integers("float32", (1, 3, 64, 64), 0, 9), {})
    yield _pool("channels", "boundary", typical("float32", (1, 1031, 2, 2)), {})
    yield _pool("no-batch", "empty", typical("float32", (0, 2, 3, 3)), {})
    yield _pool("head", "model-size", typical("float32", (1, 1280, 7, 7)), {})
    for dtype in QUANTISED if op != "GlobalLpPool" else ():
        for shape in ((2, 259, 3, 3), (1, 17, 19, 19)):
            x = quantised_image(dtype, shape)
            yield _pool("quantised", "quantised", x, {}, quant=x.quant)
