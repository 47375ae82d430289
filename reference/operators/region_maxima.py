"""MaxRoiPool.

Its text doesn't say which pixels a bin holds. The wanted value is that of Fast R-CNN's layer, and
it is judged only where every way of rounding gives the same.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, inf, nan
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import require, require_room
from opconform.reference.expected import Expected, exact
from opconform.reference.operators.regions import is_power_of_two
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import FLOATS, in_pairs
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import integers, literal, planted, typical, uniform
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape

_FARTHEST = 2.0**31  # kernels hold corners as int32
_EDGE_ULPS = 4  # a division and a multiplication


@dataclass(frozen=True)
class _Bins:
    """One region along one axis. Each has the first pixel of every bin, and the end."""

    usual: Array
    surely: Array  # the pixels that it holds however one rounds
    possibly: Array  # those that it holds in some way of rounding


def _bins(corners: Real, scale: float, size: int, count: int) -> _Bins:
    places = corners * scale
    error = corners.error * scale if is_power_of_two(scale) else places.error
    steps = np.arange(count + 1)

    def spans(starts: Array, ends: Array) -> Array:
        return np.stack([starts[:-1], ends[1:]], 1).clip(0, size).astype(np.int64)

    def edges(first: float, end: float) -> Array:
        return np.asarray(first + steps * (end - first) / count)

    nothing = np.zeros((count, 2), np.int64)
    if not (np.abs(places.value) + error < _FARTHEST).all():
        return _Bins(nothing, nothing, nothing)
    first, last = np.trunc(places.value + np.copysign(0.5, places.value))
    usual = edges(first, max(first, last) + 1)
    usual = spans(np.floor(usual), np.ceil(usual))
    if not 0 <= places.value[0] <= places.value[1] <= size:
        return _Bins(usual, nothing, nothing)
    # A corner may be rounded either way, and the last pixel may count, before or after scaling.
    low, high = places.value - error, places.value + error
    earliest = edges(floor(low[0]), floor(low[1]))
    latest = edges(ceil(high[0]), ceil(high[1]) + ceil(max(scale, 1)))
    is_exact = is_power_of_two(count) and latest[-1] * count * places.format.eps <= 1
    slack = 0.0 if is_exact else _EDGE_ULPS * places.format.eps * latest * (steps > 0)
    earliest, latest = np.floor(earliest - slack), np.ceil(latest + slack)
    return _Bins(usual, spans(latest, earliest), spans(earliest, latest))


def _maxima(image: Array, rows: Array, columns: Array) -> Array:
    """By channel and bin; -inf for an empty one."""
    lines = np.stack([image[:, start:end].max(1, initial=-inf) for start, end in rows], 1)
    return np.stack([lines[..., start:end].max(2, initial=-inf) for start, end in columns], 2)


def _is_empty(rows: Array, columns: Array) -> Array:
    return np.asarray((np.diff(rows) <= 0) | (np.diff(columns) <= 0).T)


@operator("MaxRoiPool", since=1)
def max_roi_pool(
    x: Array, rois: Array, *, pooled_shape: Sequence[int], spatial_scale: float = 1.0
) -> Expected:
    require_rank(x, 4, "X")
    require_rank(rois, 2, "rois")
    require_shape(rois, (len(rois), 5), "rois")
    require(len(pooled_shape) == 2, "pooled_shape must be a height and a width")
    require(min(pooled_shape) > 0, "pooled_shape must be positive")
    regions = real(rois)
    batches = regions.value[:, 0]
    require(((batches >= 0) & (batches < len(x))).all(), "a batch_id is out of bounds")
    shape = (len(rois), x.shape[1], *pooled_shape)
    require_room(shape)
    y, is_open = np.zeros(shape), np.ones(shape, bool)
    for at, batch in enumerate(batches if y.size else ()):
        require_room((x.shape[1], pooled_shape[0], x.shape[3]))
        image = x[int(batch)].astype(np.float64)
        rows = _bins(regions[at, 2::2], spatial_scale, x.shape[2], pooled_shape[0])
        columns = _bins(regions[at, 1::2], spatial_scale, x.shape[3], pooled_shape[1])
        usual = _maxima(image, rows.usual, columns.usual)
        y[at] = np.where(_is_empty(rows.usual, columns.usual), 0.0, usual)
        least = _maxima(image, rows.surely, columns.surely)
        greatest = _maxima(image, rows.possibly, columns.possibly)
        is_open[at] = (least != greatest) | _is_empty(rows.surely, columns.surely) | (batch % 1 > 0)
    return exact(y.astype(x.dtype), undefined=is_open, signed_zeros=False)


def _regions(x: Fill, count: int, scale: float, *, whole: bool) -> Fill:
    """Each covers most of some image, so that its bins have pixels that are surely theirs."""
    last = np.tile(np.array(x.shape[:1:-1]) - 1, 2)

    def draw(random: Random) -> Array:
        corners = (random.uniform((count, 4), 0, 0.2) + np.array([0, 0, 0.8, 0.8])) * last
        batches = random.integers((count, 1), 0, x.shape[0] - 1)
        return np.hstack([batches, (np.rint(corners) if whole else corners) / scale])

    return Fill(x.dtype, (count, 5), draw)


def _pooling(
    name: str,
    tag: Tag,
    x: Fill,
    bins: Shape,
    rois: Fill | int = 4,
    opset: int | None = None,
    **attrs: Any,
) -> Draft:
    if isinstance(rois, int):
        rois = _regions(x, rois, attrs.get("spatial_scale", 1.0), whole=name != "fractional")
    attrs = {"pooled_shape": list(bins), **attrs}
    name = words(name, x.shape, opset=opset, **attrs)
    return Draft(x.dtype, name, [x, rois], attrs, tags=[tag], opset=opset)


@recipe("MaxRoiPool")
def attributes_and_dtypes(_: str) -> Iterator[Draft]:
    for dtype in FLOATS:
        yield _pooling("plain", "basic", typical(dtype, (2, 2, 10, 12)), (1, 2), 6)
    x = typical("float32", (2, 3, 22, 29))
    for row in in_pairs(
        bins=((2, 2), (1, 1), (2, 3), (3, 1)),
        spatial_scale=(None, 0.5, 0.0625, 0.3, 2.0),
        name=("whole", "fractional"),
    ):
        yield _pooling(tag="attributes", x=x, **row)
    yield _pooling("plain", "defaults", x, (2, 2))
    yield _pooling("plain", "basic", x, (2, 2), opset=22)
    yield _pooling("const-regions", "const", x, (2, 2), _regions(x, 4, 1, whole=True).as_const())


@recipe("MaxRoiPool")
def shapes_and_values(_: str) -> Iterator[Draft]:
    x = typical("float32", (2, 8, 12, 16))
    places: dict[str, list[list[float]]] = {
        "whole-image": [[1, 0, 0, 15, 11], [0, 0, 0, 16, 12]],
        "corners": [[0, 0, 0, 4, 3], [1, 11, 0, 15, 3], [1, 0, 8, 4, 11], [0, 11, 8, 15, 11]],
        "thin": [[0, 2, 5, 13, 6], [1, 7, 1, 8, 10]],
        "repeated": [[1, 2, 1, 12, 9]] * 3,
        # Only the last is judged, which the others must not disturb.
        "beside-odd-ones": [[0, -9, -9, 30, 30], [1, 9, 9, 2, 2], [1, 2, 1, 12, 9]],
    }
    for name, corners in places.items():
        yield _pooling(name, "boundary", x, (1, 1), literal("float32", corners))
    for channels in (1, 7, 8, 17, 33, 67):
        yield _pooling("channels", "boundary", typical("float32", (2, channels, 12, 14)), (2, 2), 9)
    yield _pooling("many-regions", "boundary", typical("float32", (5, 2, 12, 14)), (2, 2), 131)
    yield _pooling("wide", "long", typical("float32", (1, 3, 9, 517)), (1, 17))
    yield _pooling("no-regions", "empty", x, (2, 3), 0)
    yield _pooling("no-channels", "empty", typical("float32", (2, 0, 12, 16)), (2, 3))
    features = typical("float32", (1, 32, 50, 68))
    yield _pooling("fast-rcnn", "model-size", features, (7, 7), 12, spatial_scale=1 / 16)
    specials: dict[Tag, Fill] = {
        "all-negative": uniform("float32", x.shape, -4, -1),
        "ties": integers("float32", x.shape, -9, 9),
        "large": uniform("float32", x.shape, -3e38, -1e38),
        "tiny": uniform("float32", x.shape, 2.0**-125, 2.0**-120),
        "inf": x.then(lambda values: np.where(np.abs(values) > 3.95, values * inf, values)),
        "nan": planted(x, [nan]),
    }
    for tag, image in specials.items():
        yield _pooling(tag, tag, image, (2, 2))
    lowest = replace(x, draw=lambda _: np.full(x.shape, -inf))
    yield _pooling("only-minus-inf", "inf", lowest, (2, 2))
