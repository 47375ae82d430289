"""Resize."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import floor, frexp
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape, is_float, is_integer, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Output, exact
from opconform.reference.indexing import distinct_axes
from opconform.reference.interpolation import (
    LINEAR,
    SINGLE_EPS,
    blend,
    cubic,
    pixels_of,
    stored_like,
    taps_at,
)
from opconform.reference.real import real, where
from opconform.reference.recipes.coverage import COMMON, FLOATS, QUANTISED, special_values
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import literal, planted, typical
from opconform.reference.recipes.linear import quantised_image
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_shape
from opconform.reference.windows import Ints

_CROP = "tf_crop_and_resize"
_HALF = Fraction(1, 2)
_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda at: np.ceil(at - 0.5),
    "round_prefer_ceil": lambda at: np.floor(at + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@dataclass(frozen=True)
class _Stretch:
    """What happens to one axis."""

    axis: int
    size: int
    length: int  # in the output
    scale: Fraction
    start: Fraction
    end: Fraction

    def line(self, transform: str) -> tuple[Fraction, Fraction]:
        """The first output's coordinate in the input, and the step to the next."""
        step, last = 1 / self.scale, self.size - 1
        if transform in ("align_corners", _CROP) and self.length > 1:
            return self.start * last, (self.end - self.start) * last / (self.length - 1)
        if transform == _CROP:
            return (self.start + self.end) * last / 2, Fraction(0)
        if transform == "pytorch_half_pixel" and self.length == 1:
            return Fraction(0), Fraction(0)
        firsts = {
            "align_corners": Fraction(0),
            "asymmetric": Fraction(0),
            "half_pixel": step / 2 - _HALF,
            "pytorch_half_pixel": step / 2 - _HALF,
            "half_pixel_symmetric": (self.size - (self.length - 1) * step) / 2 - _HALF,
            "tf_half_pixel_for_nn": step / 2,
        }
        return firsts[transform], step

    def coordinates(self, transform: str) -> tuple[Array, Array]:
        """Each output's coordinate, and how far from it float32 arithmetic may land."""
        first, step = self.line(transform)
        places = np.arange(self.length)
        at = float(first) + places * float(step)
        slack = 3 * SINGLE_EPS * (np.abs(at) + abs(float(first)) + 1)
        if transform in ("half_pixel_symmetric", _CROP):
            slack += 2 * SINGLE_EPS * self.size
        whole = transform != "half_pixel_symmetric" or self.size * self.scale == self.length
        if whole and abs(frexp(step)[0]) in (0, 0.5) and 256 % first.denominator == 0:
            slack *= np.abs(at) > 2**14
        if first == 0 and transform in ("asymmetric", "align_corners", _CROP):
            slack[:1] = 0
        return at, slack


def _transforms_at(opset: int) -> list[str]:
    always = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", _CROP]
    if opset < 13:
        return [*always, "tf_half_pixel_for_nn"]
    # ONNX names it from opset 19, but generated cases, whose digests are fixed, have it at 18.
    return [*always, "half_pixel_symmetric"] if opset >= 18 else always


def _lengths_and_scales(
    shape: Shape, scales: Array | None, sizes: Array | None, policy: str
) -> list[tuple[int, Fraction]]:
    if scales is not None and scales.size:
        require(sizes is None or not sizes.size, "only one of scales and sizes may be given")
        require_shape(scales, [len(shape)], "scales")
        require(((scales > 0) & np.isfinite(scales)).all(), "scales must be positive and finite")
        ratios = [Fraction(each) for each in scales.tolist()]
        lengths = [floor(size * ratio) for size, ratio in zip(shape, ratios, strict=True)]
        in_single = np.floor(np.array(shape, np.float32) * scales).tolist()
    else:
        require(sizes is not None and sizes.size, "one of scales and sizes must be given")
        require_shape(sizes, [len(shape)], "sizes")
        lengths = in_single = np.asarray(sizes).tolist()
        require(min(lengths) >= 0, "a size is negative")
        pairs = list(zip(lengths, shape, strict=True))
        if any(new and not old for new, old in pairs):
            raise NoReference("an empty axis has nothing to sample")
        ratios = [Fraction(new, old) if new != old else Fraction(1) for new, old in pairs]
        if policy != "stretch":
            require(policy in ("not_larger", "not_smaller"), "unknown keep_aspect_ratio_policy")
            ratio = min(ratios) if policy == "not_larger" else max(ratios)
            ratios, lengths = [ratio] * len(shape), [floor(ratio * size + _HALF) for size in shape]
            in_single = np.floor(np.array(shape, np.float32) * np.float32(ratio) + 0.5).tolist()
    if lengths != in_single:
        raise NoReference("the output's shape depends on how the scale is rounded")
    return list(zip(lengths, ratios, strict=True))


def _along(values: Array, axis: int, rank: int) -> Array:
    """Lines up an array whose first axis runs over the output's `axis`."""
    return values.reshape(len(values), *[1] * (rank - axis - 1), *values.shape[1:])


@operator("Resize", since=11)
def resize(
    x: Array,
    roi: Array | None = None,
    scales: Array | None = None,
    sizes: Array | None = None,
    *,
    antialias: int = 0,
    axes: Ints = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    opset: int,
) -> Output:
    transform = coordinate_transformation_mode
    require(mode in ("nearest", "linear", "cubic") and nearest_mode in _NEAREST, "unknown mode")
    require(
        transform in _transforms_at(opset),
        f"opset {opset} has no coordinate_transformation_mode {transform!r}",
    )
    stretches = _stretches(x.shape, roi, scales, sizes, axes, keep_aspect_ratio_policy, transform)
    outside, unknown = _unsampled(stretches, transform, x.ndim)
    if mode == "nearest":
        for each in stretches:
            at, slack = each.coordinates(transform)
            low, index, high = (
                np.clip(_NEAREST[nearest_mode](at + side), 0, each.size - 1).astype(np.int64)
                for side in (-slack, 0, slack)
            )
            x = x.take(index, each.axis)
            unknown = unknown | _along(low != high, each.axis, x.ndim)
        if outside.any():
            filler = np.array(extrapolation_value).astype(x.dtype)
            x = np.where(outside, filler, x)
            unknown = unknown | (
                outside & (not is_float(name_of(x.dtype))) & (filler != extrapolation_value)
            )
        return exact(x, undefined=unknown)
    result = pixels_of(x)
    kernel = LINEAR if mode == "linear" else cubic(cubic_coeff_a)
    for each in stretches:
        at, slack = each.coordinates(transform)
        stretch = max(1.0, float(1 / each.scale)) if antialias else 1.0
        # Weights are computed in float32, which holds the linear ones of exact coordinates.
        is_exact = kernel is LINEAR and stretch == 1 and not slack.any()
        within = each.size if exclude_outside else None
        taps = taps_at(
            at, slack, kernel, 0 if is_exact else SINGLE_EPS, stretch=stretch, within=within
        )
        require_room((result.value.size // max(each.size, 1), *taps.index.shape))
        pixels = result[(slice(None),) * each.axis + (np.clip(taps.index, 0, each.size - 1),)]
        order = [*range(each.axis + 1), *range(each.axis + 2, x.ndim + 1), each.axis + 1]
        weight, error = (_along(part, each.axis, x.ndim) for part in (taps.weight, taps.error))
        result = blend(pixels.transpose(order), weight, error)
    if outside.any():
        result = where(outside, real(extrapolation_value, result.dtype), result)
    return stored_like(x, result.undefined_where(unknown))


def _stretches(
    shape: Shape,
    roi: Array | None,
    scales: Array | None,
    sizes: Array | None,
    axes: Ints,
    policy: str,
    transform: str,
) -> list[_Stretch]:
    """The axes that change, those that shrink first so that no step outgrows the output."""
    chosen = distinct_axes(axes or range(len(shape)), len(shape))
    count = len(chosen)
    targets = _lengths_and_scales(tuple(shape[axis] for axis in chosen), scales, sizes, policy)
    limits = [Fraction(0)] * count + [Fraction(1)] * count
    if transform == _CROP:
        require(roi is not None and roi.shape == (2 * count,), "roi needs two values for each axis")
        if not np.isfinite(np.asarray(roi)).all():
            raise NoReference("a roi that isn't finite is left open")
        whole, limits = limits, [Fraction(each) for each in np.asarray(roi).tolist()]
        if limits != whole and scales is not None and scales.size:
            raise NoReference("ONNX's text and its shape inference size a scaled crop differently")
    stretches = [
        _Stretch(axis, shape[axis], *targets[at], limits[at], limits[count + at])
        for at, axis in enumerate(chosen)
    ]
    lengths = dict(enumerate(shape)) | {each.axis: each.length for each in stretches}
    require_room(lengths.values())
    if any(each.length < 1 <= each.size for each in stretches):
        raise NoReference("resizing to nothing is left open")
    changed = [each for each in stretches if each.scale != 1 or each.start or each.end != 1]
    return sorted(changed, key=lambda each: each.scale)


def _unsampled(stretches: list[_Stretch], transform: str, rank: int) -> tuple[Array, Array]:
    """The outputs that are extrapolated, and those whose coordinate settles nothing."""
    outside = unknown = np.asarray(False)
    for each in stretches:
        if transform == _CROP:
            at, slack = each.coordinates(transform)
            inset = np.minimum(at, each.size - 1 - at)
            outside = outside | _along(inset < 0, each.axis, rank)
            unknown = unknown | _along(np.abs(inset) < slack, each.axis, rank)
    return outside, unknown


_TRANSFORMS = (None, "pytorch_half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric")
_SHORT = {"coordinate_transformation_mode": "transform", "keep_aspect_ratio_policy": "policy"}


def _draft(tag: Tag, x: Fill, target: list[Any], roi: Fill | None = None, **options: Any) -> Draft:
    """`target` holds scales if they are floats, and sizes otherwise."""
    attrs = {name: value for name, value in options.items() if value is not None}
    by_scale = isinstance(target[0], float)
    inputs = [literal("float32", target)] if by_scale else [None, literal("int64", target)]
    shown = {_SHORT.get(name, name): value for name, value in attrs.items()}
    name = words(tag, x.shape, "scales" if by_scale else "sizes", target, **shown)
    name += f",roi={roi.dtype}" if roi else ""
    return Draft(x.dtype, name, [x, roi, *inputs], attrs, tags=[tag], quant=x.quant)


@recipe("Resize")
def resize_attributes(_: str) -> Iterator[Draft]:
    x = typical("float32", (2, 2, 5, 8))
    modes: list[dict[str, Any]] = [
        {},
        *({"nearest_mode": name} for name in list(_NEAREST)[1:]),
        {"nearest_mode": "round_prefer_floor"},
        {"mode": "linear"},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic"},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
        {"mode": "cubic", "antialias": 1},
    ]
    targets: list[list[Any]] = [
        [1.0, 1.0, 2.0, 0.5],
        [2, 2, 9, 15],
        [2, 2, 3, 5],
        [2, 2, 1, 13],
        [1.0, 1.0, 1.5, 0.7],
    ]
    for options, transform, target in product(modes, _TRANSFORMS, targets):
        # A single row's coordinate is whole, so float32 may floor or ceil it either way.
        on_the_edge = target == targets[3] and options.get("nearest_mode") in ("floor", "ceil")
        if not on_the_edge and (transform != "align_corners" or target not in targets[3:]):
            yield _draft(
                "attributes", x, target, coordinate_transformation_mode=transform, **options
            )
    for mode in ("nearest", "linear", "cubic"):
        for axes in ([2, 3], [3, 2], [-1, -2]):
            for policy in (None, "not_larger", "not_smaller"):
                tag: Tag = "negative-axis" if axes[0] < 0 else "attributes"
                yield _draft(
                    tag, x, [10, 12], mode=mode, axes=axes, keep_aspect_ratio_policy=policy
                )
        yield _draft("negative-axis", x, [3.0], mode=mode, axes=[-1])
        yield _draft("basic", x, [1.0] * 4, mode=mode)
        crop = {"mode": mode, "coordinate_transformation_mode": _CROP}
        for dtype in FLOATS[:3]:
            roi = literal(dtype, [0, 0, 0.25, 0.125, 1, 1, 0.75, 0.875])
            yield _draft("attributes", x, [2, 2, 5, 6], roi, **crop)
        for value, size in product((None, 7.5), ([6, 9], [1, 4])):
            roi = literal("float32", [-0.3, 0.4, 0.9, 1.3])
            yield _draft("attributes", x, size, roi, axes=[2, 3], extrapolation_value=value, **crop)
    both = [x, None, literal("float32", [1, 1, 2, 2]), literal("int64", [2, 2, 10, 16])]
    yield Draft("float32", "scales-and-sizes", both, expect_error=True, tags=["invalid"])


@recipe("Resize")
def resize_values(_: str) -> Iterator[Draft]:
    doubled = [1.0, 1.0, 2.0, 2.0]
    for dtype in COMMON:
        x = typical(dtype, (1, 2, 5, 7))
        yield _draft("defaults", x, doubled)
        for tag, values in special_values(dtype):
            yield _draft(tag, planted(x, values), doubled)
        smooth = ("linear", "cubic") if is_float(dtype) else ("linear",) * is_integer(dtype)
        for mode in smooth:
            yield _draft("basic", x, doubled, mode=mode)
            yield _draft("basic", x, [1, 2, 3, 10], mode=mode)
    for mode in ("nearest", "linear"):
        for shape, sizes in (
            ((7,), (12,)),
            ((4, 6), (7, 4)),
            ((2, 3, 6), (2, 3, 11)),
            ((1, 4, 5, 3), (1, 7, 9, 3)),
            ((1, 2, 3, 4, 5), (1, 2, 5, 7, 3)),
            ((1, 2, 1, 1), (1, 2, 3, 4)),
            ((1, 17, 3, 33), (1, 17, 6, 67)),
            ((1, 1, 2, 1025), (1, 1, 2, 700)),
            ((1, 1, 259, 2), (1, 1, 523, 3)),
            ((2, 131, 2, 3), (2, 131, 4, 6)),
        ):
            yield _draft("boundary", typical("float32", shape), list(sizes), mode=mode)
        yield _draft("empty", typical("float32", (0, 2, 3, 3)), doubled, mode=mode)
        yield _draft("model-size", typical("float32", (1, 16, 20, 20)), doubled, mode=mode)
        for dtype, transform in product(QUANTISED, (None, "align_corners", "asymmetric")):
            x = quantised_image(dtype, (1, 5, 6, 7))
            yield _draft(
                "quantised", x, [1, 5, 13, 11], mode=mode, coordinate_transformation_mode=transform
            )
