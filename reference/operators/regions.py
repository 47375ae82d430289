"""RoiAlign."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, frexp, inf, nan
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.interpolation import LINEAR, Taps, blend, pixels_of, taps_at
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import FLOATS, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import integers, literal, planted, typical, uniform
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape
from opconform.reference.sums import sum_over

_UNSHIFTED = "output_half_pixel"


def is_power_of_two(number: float) -> bool:
    return frexp(number)[0] == 0.5


@dataclass(frozen=True)
class _Samples:
    """Where one region is sampled along one axis, by bin and by sample."""

    taps: Taps
    is_open: Array  # for each bin


@dataclass(frozen=True)
class _Axis:
    size: int
    bins: int
    sampling_ratio: int
    scale: float
    shift: float

    def samples(self, ends: Real) -> _Samples | None:
        """None where the whole region is left open."""
        placed = ends * self.scale - self.shift
        start, length = placed[0], placed[1] - placed[0]
        # Without the shift, kernels stretch a region to one pixel, of which ONNX says nothing.
        is_proper = length.value > length.error and (self.shift or length.value >= 1)
        if not (is_proper and self.size and np.isfinite(length.value)):
            return None
        step = length / self.bins
        if (count := self.sampling_ratio or self._adaptive_count(ends, step)) is None:
            return None
        require_room((self.bins, count))
        bin_starts = start + step * np.arange(self.bins, dtype=np.float64)[:, None]
        at = bin_starts + step * (np.arange(count) + 0.5) / count
        is_known = (at.value - at.error > -1) & (at.value + at.error < self.size) & (at.error < 1)
        places, slack = (np.where(is_known, each, 0.0) for each in (at.value, at.error))
        taps = taps_at(places, slack, LINEAR, at.format.eps)
        repeating_edges = replace(taps, index=taps.index.clip(0, self.size - 1))
        return _Samples(repeating_edges, np.asarray(~is_known.all(1)))

    def _adaptive_count(self, ends: Real, step: Real) -> int | None:
        """None where rounding decides it."""
        places = ends.value * self.scale
        quantum = ends.format.step(np.abs(places).sum() + 1)
        is_exact = quantum <= 0.5 and not (places % quantum).any() and not ends.error.any()
        if is_exact and is_power_of_two(self.scale) and is_power_of_two(self.bins):
            return ceil(step.value)
        fewest, most = np.ceil([step.value - step.error, step.value + step.error])
        return int(most) if fewest == most else None


def _interpolated(image: Real, rows: Taps, columns: Taps) -> Real:
    """By channel, row of bins, sample in it, column of bins and sample in that."""
    channels, _, width = image.shape
    require_room((channels, rows.index.size, max(width, columns.index.size)))
    lines = blend(image.transpose((0, 2, 1))[:, :, rows.index], rows.weight, rows.error)
    return blend(lines.transpose((0, 2, 3, 1))[..., columns.index], columns.weight, columns.error)


def _averaged(image: Real, rows: _Samples, columns: _Samples) -> Real:
    """A kernel may add up all four corners of every sample in any order.

    So the error is that of the image's magnitudes, in which nothing cancels, with three more
    terms for each sample.
    """
    samples, sizes = (_interpolated(each, rows.taps, columns.taps) for each in (image, abs(image)))
    count, limits = samples.shape[2] * samples.shape[4], image.format
    size = sum_over(sizes, (2, 4)) / count
    reach = size.value + size.error
    corners = 3 * count * (limits.sum_unit * reach + np.minimum(reach, limits.tiny))
    mean = Real(samples.value.mean((2, 4)), size.error, image.dtype).widened(corners)
    return mean.undefined_where(rows.is_open[:, None] | columns.is_open)


@operator("RoiAlign", since=10)
def roi_align(
    x: Array,
    rois: Array,
    batch_indices: Array,
    *,
    coordinate_transformation_mode: str = "half_pixel",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    opset: int,
) -> Real:
    require_rank(x, 4, "X")
    require_rank(batch_indices, 1, "batch_indices")
    require_shape(rois, (len(batch_indices), 4), "rois")
    require(((batch_indices >= 0) & (batch_indices < len(x))).all(), "an index is out of bounds")
    require(mode in ("avg", "max"), "unknown mode")
    is_known = coordinate_transformation_mode in ("half_pixel", _UNSHIFTED)
    require(is_known, "unknown coordinate_transformation_mode")
    require(min(output_height, output_width) > 0, "output_height and output_width must be positive")
    if sampling_ratio < 0:
        raise NoReference("a negative sampling_ratio is left open")
    shape = (len(rois), x.shape[1], output_height, output_width)
    require_room(shape)
    result = Real(np.zeros(shape), np.full(shape, inf), name_of(x.dtype))
    # It is disputed whether max is over the samples, or over their weighted corners.
    if mode == "max" or 0 in shape:
        return result
    shift = 0.5 if opset >= 16 and coordinate_transformation_mode != _UNSHIFTED else 0.0
    down = _Axis(x.shape[2], output_height, sampling_ratio, spatial_scale, shift)
    across = replace(down, size=x.shape[3], bins=output_width)
    images, corners = pixels_of(x), real(rois)
    # The form a + t * (b - a) overflows on these.
    images = images.undefined_where(np.abs(images.value) > images.format.largest / 2)
    for region, batch in enumerate(batch_indices):
        rows, columns = down.samples(corners[region, 1::2]), across.samples(corners[region, ::2])
        if rows and columns:
            mean = _averaged(images[batch], rows, columns)
            result.value[region], result.error[region] = mean.value, mean.error
    return result


def _within(x: Fill, count: int, *, margin: float = 0.75, scale: float = 1.0) -> Fill:
    """Regions around the image's middle that keep `margin` pixels from its edges."""
    far = np.array(x.shape[:1:-1]) - margin - 0.5

    def draw(random: Random) -> Array:
        shares = random.uniform((count, 4), 0, 0.35) + np.array([0, 0, 0.65, 0.65])
        return np.asarray((margin + shares * (np.tile(far, 2) - margin)) / scale)

    return Fill(x.dtype, (count, 4), draw)


def _pooling(
    name: str, tag: Tag, x: Fill, rois: Fill, opset: int | None = None, **attrs: Any
) -> Draft:
    indices = integers("int64", rois.shape[:1], 0, x.shape[0] - 1)
    short = {key.replace("coordinate_transformation_", "shift_"): at for key, at in attrs.items()}
    name = words(name, x.shape, opset=opset, **short)
    return Draft(x.dtype, name, [x, rois, indices], attrs, opset=opset, tags=[tag])


def _bins(height: int, width: int, sampling_ratio: int = 2) -> dict[str, Any]:
    return {"output_height": height, "output_width": width, "sampling_ratio": sampling_ratio}


def _activations(dtype: str, shape: Shape) -> Fill:
    """Of one sign, so that averages stay clear of a 16-bit type's bound."""
    return uniform(dtype, shape, 0, 4)


@recipe("RoiAlign")
def attributes_and_dtypes(_: str) -> Iterator[Draft]:
    x = _activations("float32", (2, 3, 9, 12))
    for attrs in in_pairs(
        coordinate_transformation_mode=(None, _UNSHIFTED),
        output_height=(3, None),
        output_width=(2, 5),
        sampling_ratio=(2, 0, 1, 3),
        spatial_scale=(None, 0.25, 0.3, 2.0),
    ):
        rois = _within(x, 5, scale=attrs.get("spatial_scale", 1.0))
        yield _pooling("inside", "attributes", x, rois, **attrs)
    yield _pooling("inside", "defaults", x, _within(x, 5))
    yield _pooling("inside", "defaults", x, _within(x, 5), output_height=3, output_width=2)
    for opset in (10, 22):
        for sampling_ratio in (2, 0):
            yield _pooling(
                "inside", "basic", x, _within(x, 5), opset, **_bins(3, 2, sampling_ratio)
            )
    for dtype in FLOATS:
        small = _activations(dtype, (2, 2, 5, 6))
        yield _pooling("plain", "basic", small, _within(small, 4), **_bins(2, 3))
    plain = _pooling("const-regions", "const", x, _within(x, 5), **_bins(3, 2))
    yield replace(plain, inputs=[x, *(each and each.as_const() for each in plain.inputs[1:])])


@recipe("RoiAlign")
def regions(_: str) -> Iterator[Draft]:
    x = typical("float32", (2, 3, 8, 12))
    places: dict[str, list[list[float]]] = {
        "whole-image": [[0, 0, 12, 8]],
        "corners": [[0, 0, 2, 1.5], [10, 0, 12, 1.5], [0, 6.5, 2, 8], [10, 6.5, 12, 8]],
        # Bins of a whole number of pixels, where one sample too many is easily taken.
        "whole-bins": [[1, 1, 9, 5], [2, 2, 6, 4], [3, 1, 11, 7]],
        "overhanging": [[-5, -4, 7, 6.5], [5.5, 3, 18, 11.5]],
    }
    for attrs in in_pairs(coordinate_transformation_mode=(None, _UNSHIFTED), sampling_ratio=(2, 0)):
        for name, corners in places.items():
            rois = literal("float32", corners)
            yield _pooling(name, "boundary", x, rois, **_bins(2, 4) | attrs)
    specks = literal("float32", [[3.25, 2.5, 3.75, 2.75], [6.4, 4.1, 6.5, 6.9]])
    for sampling_ratio in (2, 0):
        yield _pooling("under-a-pixel", "tiny", x, specks, **_bins(2, 2, sampling_ratio))


@recipe("RoiAlign")
def shapes_and_values(_: str) -> Iterator[Draft]:
    for channels in (1, 7, 8, 17, 33, 67):
        x = typical("float32", (2, channels, 6, 7))
        yield _pooling("channels", "boundary", x, _within(x, 3), **_bins(2, 3))
    x = typical("float32", (3, 2, 6, 7))
    yield _pooling("many-regions", "boundary", x, _within(x, 131), **_bins(2, 2))
    yield _pooling("enlarging", "boundary", x, _within(x, 2), **_bins(17, 33, 0))
    yield _pooling("no-regions", "empty", x, _within(x, 0), **_bins(2, 3))
    x = typical("float32", (2, 0, 6, 7))
    yield _pooling("no-channels", "empty", x, _within(x, 3), **_bins(2, 3))
    row = typical("float32", (1, 2, 1, 9))
    yield _pooling("one-row", "boundary", row, literal("float32", [[1, 0, 8, 1]]), **_bins(2, 3))
    x = _activations("float32", (1, 2, 40, 50))
    yield _pooling("many-samples", "long", x, _within(x, 3), **_bins(2, 2, 0))
    x = typical("float32", (1, 32, 38, 50))
    rois = _within(x, 12, scale=1 / 16)
    yield _pooling("mask-rcnn", "model-size", x, rois, **_bins(7, 7), spatial_scale=1 / 16)
    x = typical("float32", (1, 3, 8, 12))
    specials: dict[Tag, Fill] = {
        "all-negative": uniform("float32", x.shape, -4, -1),
        "large": x.then(lambda values: values * 2.0**120),
        "tiny": x.then(lambda values: values * 2.0**-100),
        # Bins that are nowhere near them must not be touched.
        "inf": planted(x, [inf, -inf]),
        "nan": planted(x, [nan]),
    }
    for tag, image in specials.items():
        yield _pooling(tag, tag, image, _within(x, 4), **_bins(3, 4))
