"""Convolution, pooling and resizing."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from opconform.adapters.lowerings.geometry import Slide, centred, slides_of
from opconform.adapters.lowerings.image_resizing import plan_resize
from opconform.adapters.lowerings.jax.calls import (
    Call,
    Name,
    Rules,
    Term,
    along,
    cast,
    image,
    jnp,
    lax,
    result_of,
    widened,
)
from opconform.adapters.lowerings.jax.linear import offset
from opconform.adapters.lowerings.rules import Value, need
from opconform.model.case import Case
from opconform.model.dtypes import Shape, integer_range

RULES = Rules()


def _slides(case: Case, source: Shape, result: Shape, kernel: Sequence[int]) -> list[Slide]:
    strides, dilations, pads = (case.attrs.get(key, ()) for key in ("strides", "dilations", "pads"))
    auto_pad = case.attrs.get("auto_pad", "NOTSET")
    slides = slides_of(source[2:], result[2:], kernel, strides, dilations, pads, auto_pad)
    return slides[-len(kernel) :]


def _convolved(case: Case, x: Value, w: Value, operands: Sequence[Term], **options: str) -> Term:
    slides = _slides(case, x.shape, result_of(case).dims, w.shape[2:])
    return lax.conv_general_dilated(
        *operands,
        window_strides=[slide.stride for slide in slides],
        padding=[(slide.before, slide.after) for slide in slides],
        rhs_dilation=[slide.dilation for slide in slides],
        feature_group_count=case.attrs.get("group", 1),
        **options,
    )


def _biased(y: Term, bias: Value | None, rank: int) -> Term:
    return jnp.add(y, along(bias, 1, rank)) if bias else y


@RULES.of("Conv")
def conv(case: Case, x: Value, w: Value, bias: Value | None = None, **_window: Any) -> Term:
    return _biased(_convolved(case, x, w, (x, w)), bias, x.rank)


@RULES.of("ConvInteger")
def conv_integer(
    case: Case,
    x: Value,
    w: Value,
    x_zero: Value | None = None,
    w_zero: Value | None = None,
    **_window: Any,
) -> Term:
    operands: list[Term] = [x, w]
    if x_zero or w_zero or x.dtype != w.dtype:
        by_filter = w_zero and along(jnp.ravel(w_zero), 0, w.rank)
        operands = [cast(each, "int32") for each in (offset(x, x_zero), offset(w, by_filter))]
    return _convolved(case, x, w, operands, preferred_element_type="int32")


@RULES.of("ConvTranspose")
def conv_transpose(
    case: Case,
    x: Value,
    w: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    group: int = 1,
    output_padding: Sequence[int] = (),
    output_shape: Sequence[int] = (),
    **_window: Any,
) -> Term:
    """A convolution of the spread input, as in jax.lax.conv_transpose, which takes no groups."""
    slides = _slides(case, result_of(case).dims, x.shape, w.shape[2:])
    if output_shape or auto_pad.startswith("SAME"):
        slides = centred(case.opset, slides, output_padding, auto_pad)
    inputs, outputs, kernel = w.shape[0] // group, w.shape[1], w.shape[2:]
    grouped = jnp.swapaxes(lax.reshape(w, (group, inputs, outputs, *kernel)), 1, 2)
    filters = lax.rev(lax.reshape(grouped, (group * outputs, inputs, *kernel)), range(2, w.rank))
    margins = [(slide.extent - 1, slide.before, slide.overhang - slide.before) for slide in slides]
    y = lax.conv_general_dilated(
        x,
        filters,
        window_strides=[1] * len(slides),
        padding=[(full - before, full - after) for full, before, after in margins],
        lhs_dilation=[slide.stride for slide in slides],
        rhs_dilation=[slide.dilation for slide in slides],
        feature_group_count=group,
    )
    return _biased(y, bias, x.rank)


def _pooled(
    x: Term, start: float, combine: Name, slides: list[Slide], borders: Sequence[Any] = ()
) -> Term:
    whole = [Slide(), Slide(), *slides]
    return lax.reduce_window(
        x,
        start,
        combine,
        window_dimensions=[slide.size for slide in whole],
        window_strides=[slide.stride for slide in whole],
        padding=[(0, 0), (0, 0), *(borders or [(slide.before, slide.after) for slide in slides])],
        window_dilation=[slide.dilation for slide in whole],
    )


@RULES.of("MaxPool")
def max_pool(case: Case, x: Value, *, kernel_shape: Sequence[int], **_window: Any) -> Term:
    lowest: Any = -inf if x.is_float else Call("scalar", (integer_range(x.dtype)[0], x.dtype))
    return _pooled(x, lowest, lax.max, _slides(case, x.shape, result_of(case).dims, kernel_shape))


@RULES.of("AveragePool")
def average_pool(
    case: Case,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    count_include_pad: int = 0,
    pads: Sequence[int] = (),
    **_window: Any,
) -> Term:
    slides = _slides(case, x.shape, result_of(case).dims, kernel_shape)
    is_same = case.attrs.get("auto_pad", "").startswith("SAME")
    lengths, uncounted = [], []
    for axis, slide in enumerate(slides):
        before = after = 0
        if count_include_pad:  # what ceil_mode adds beyond the padding never counts
            stated = pads[len(slides) + axis] if pads else 0
            before, after = slide.before, slide.after if is_same else min(slide.after, stated)
        lengths.append(before + slide.length + after)
        uncounted.append((slide.before - before, slide.after - after))
    ones = jnp.ones((1, 1, *lengths), "float32")
    counts = _pooled(ones, 0.0, lax.add, slides, uncounted)
    return cast(jnp.divide(_pooled(widened(x), 0.0, lax.add, slides), counts), x.dtype)


@RULES.of("LpPool")
def lp_pool(
    case: Case, x: Value, *, kernel_shape: Sequence[int], p: int = 2, **_window: Any
) -> Term:
    slides = _slides(case, x.shape, result_of(case).dims, kernel_shape)
    sums = _pooled(jnp.power(lax.abs(widened(x)), p), 0.0, lax.add, slides)
    return cast(jnp.power(sums, 1 / p), x.dtype)


@RULES.of("GlobalAveragePool", "GlobalMaxPool")
def global_pool(case: Case, x: Value) -> Term:
    axes = range(2, x.rank)
    pool = lax.reduce_max if case.op == "GlobalMaxPool" else jnp.mean
    return lax.expand_dims(pool(x, axes), axes)


@RULES.of("GlobalLpPool")
def global_lp_pool(case: Case, x: Value, *, p: int = 2) -> Term:
    norms = jnp.linalg.vector_norm(widened(x), axis=range(2, x.rank), keepdims=True, ord=p)
    return cast(norms, x.dtype)


@RULES.of("Resize")
def resize(case: Case, x: Value, *_steering: Value | None, **_attributes: Any) -> Term:
    plan = plan_resize(case)
    need(plan.flags["half_pixel_centers"], "jax.image.resize samples at half pixels only")
    if not plan.is_nearest:
        need(x.is_float, "jax.image.resize promotes integers to float")
        need(np.isfinite(x.values).all(), "jax.image.resize weighs every pixel, the far ones by 0")
    method = "nearest" if plan.is_nearest else "linear"
    return image.resize(x, result_of(case).dims, method, antialias=False)
