"""GridSample and AffineGrid."""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np

from opconform.model.dtypes import Array, Shape, is_float, is_integer, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.indexing import (
    listed,
)
from opconform.reference.interpolation import (
    LINEAR,
    SINGLE_EPS,
    blend,
    cubic,
    pixels_of,
    stored_like,
    taps_at,
)
from opconform.reference.real import Real, real
from opconform.reference.recipes.coverage import COMMON, FLOATS
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import integers, literal, typical, uniform
from opconform.reference.recipes.linear import factor
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_least_rank, require_shape
from opconform.reference.sums import summed

_PADDINGS = ("zeros", "border", "reflection")


def _unnormalised(grid: Real, size: int, align_corners: int) -> tuple[Array, Array]:
    """Pixel coordinates, and how far from each a kernel may land (inf: anywhere)."""
    usable = np.abs(grid.value) * size < 2**31
    place = np.where(usable, grid.value, 0)
    at = (place + 1) * (size - 1) / 2 if align_corners else ((place + 1) * size - 1) / 2
    ulp = max(grid.format.eps, SINGLE_EPS) * (np.abs(place) + 1) * size
    is_exact = place % np.ldexp(1.0, np.frexp(ulp)[1] - 1) == 0
    slack = np.where(is_exact & (ulp < 1), 0.0, ulp) + grid.error * size / 2
    return at, np.where(usable, slack, np.inf)


def _padded(index: Array, size: int, padding_mode: str, align_corners: int) -> Array:
    """The pixel that each index reads. `size` stands for a pixel of zeros."""
    if padding_mode == "zeros":
        return np.where((index >= 0) & (index < size), index, size)
    if padding_mode == "border" or size == 1:
        return np.asarray(np.clip(index, 0, size - 1))
    period = 2 * (size - 1) if align_corners else 2 * size
    folded = index % period
    return np.where(folded < size, folded, period - folded - (0 if align_corners else 1))


def _with_zeros(x: Array) -> Array:
    """Appends a pixel of zeros to each spatial axis."""
    shape = (*x.shape[:2], *(size + 1 for size in x.shape[2:]))
    canvas = np.full(shape, "" if x.dtype == object else 0, x.dtype)
    canvas[tuple(map(slice, x.shape))] = x
    return canvas


@operator("GridSample", since=16)
def grid_sample(
    x: Array,
    grid: Array,
    *,
    align_corners: int = 0,
    mode: str | None = None,
    padding_mode: str = "zeros",
    opset: int,
) -> Output:
    require_least_rank(x, 3, "X")
    rank, batch = x.ndim - 2, len(x)
    linear_name, cubic_name = ("linear", "cubic") if opset >= 20 else ("bilinear", "bicubic")
    require(mode in (None, "nearest", linear_name, cubic_name), "unknown mode at this opset")
    require(padding_mode in _PADDINGS, "unknown padding_mode")
    require(rank == 2 or opset >= 20, "before opset 20 the input must have 4 dimensions")
    require(
        grid.shape[:: rank + 1] == (batch, rank) and grid.ndim == x.ndim, "grid has the wrong shape"
    )
    if 0 in x.shape[2:] and padding_mode != "zeros":
        raise NoReference(f"padding_mode {padding_mode!r} has nothing to copy from an empty image")
    shape = (*x.shape[:2], *grid.shape[1:-1])
    require_room(shape)
    points = real(grid).reshape((batch, 1, prod(shape[2:]), rank))
    axes = [
        (size, *_unnormalised(points[..., rank - 1 - axis], size, align_corners))
        for axis, size in enumerate(x.shape[2:])
    ]
    if mode == "nearest":
        return _nearest(x, axes, shape, padding_mode, align_corners, ties_to_even=opset >= 20)
    kernel = cubic(-0.75) if mode == cubic_name else LINEAR
    require_room((*shape, (2 * kernel.radius + 2) ** rank))
    indices = list(np.indices((*x.shape[:2], *[1] * (rank + 1)), sparse=True)[:2])
    weights, unknown = [], np.asarray(False)
    for axis, (size, at, slack) in enumerate(axes):
        is_exact = kernel is LINEAR and not slack.any()
        # The weights come from the grid, so a kernel may work them out in its type.
        eps = 0 if is_exact else max(points.format.eps, SINGLE_EPS)
        taps = taps_at(at, np.minimum(slack, 1), kernel, eps)
        lined_up = (*at.shape, *[1] * axis, taps.index.shape[-1])
        index = _padded(taps.index, size, padding_mode, align_corners)
        indices.append(index.reshape(*lined_up, *[1] * (rank - axis - 1)))
        weights.append((taps.weight.reshape(lined_up), taps.error.reshape(lined_up)))
        unknown = unknown | (slack >= 1)
        if kernel is not LINEAR and padding_mode == "border":
            # "Use border values" may clamp the location, or each of its taps.
            unknown = unknown | (at < slack) | (at > size - 1 - slack)
    result = pixels_of(_with_zeros(x))[tuple(indices)]
    for weight, error in reversed(weights):
        result = blend(result, weight, error)
    return stored_like(x, result.undefined_where(unknown).reshape(shape))


def _nearest(
    x: Array,
    axes: list[tuple[int, Array, Array]],
    shape: Shape,
    padding_mode: str,
    align_corners: int,
    *,
    ties_to_even: bool,
) -> Expected:
    indices = list(np.indices((*x.shape[:2], 1), sparse=True)[:2])
    unknown = np.zeros((*shape[:2], prod(shape[2:])), bool)
    for size, at, slack in axes:
        indices.append(_padded(np.rint(at).astype(np.int64), size, padding_mode, align_corners))
        # Reflecting a tie before rounding it, or after, picks different pixels.
        reflected = (padding_mode == "reflection") & ((at < 0) | (at > size - 1))
        settled = (slack == 0) & ~reflected & ties_to_even
        unknown |= (np.abs(at % 1 - 0.5) <= slack) & ~settled
    values = _with_zeros(x)[tuple(indices)].reshape(shape)
    return exact(values, undefined=unknown.reshape(shape), signed_zeros=False)


def _eighths(dtype: str, shape: Shape) -> Fill:
    """Locations whose coordinates are exact, with ties and the image's edges among them."""
    return integers(dtype, shape, -12, 12).then(lambda values: values / 8)


def _sampling(name: str, tag: Tag, x: Fill, grid: Fill, opset: int, **options: object) -> Draft:
    attrs = {key: value for key, value in options.items() if value is not None}
    name = words(name, x.shape, opset=opset, **attrs)
    return Draft(x.dtype, name, [x, grid], attrs, opset=opset, tags=[tag])


@recipe("GridSample")
def samplings(_: str) -> Iterator[Draft]:
    x, points = typical("float32", (2, 3, 5, 8)), (2, 6, 7, 2)
    for padding, align in product((None, *_PADDINGS[1:]), (None, 1)):
        options = {"padding_mode": padding, "align_corners": align}
        near, far = (uniform("float32", points, -reach, reach) for reach in (1.2, 6))
        for mode in (None, "nearest", "bicubic"):
            yield _sampling("near", "attributes", x, near, 16, mode=mode, **options)
        for mode in ("linear", "nearest", "cubic"):
            chosen = {"mode": mode, **options}
            if (mode, padding) != ("cubic", "border"):
                yield _sampling("far", "large", x, far, 20, **chosen)
            yield _sampling("eighths", "ties", x, _eighths("float32", points), 20, **chosen)
            if mode != "cubic":
                volume = typical("float32", (2, 2, 3, 4, 5))
                grid = uniform("float32", (2, 2, 3, 4, 3), -1.3, 1.3)
                yield _sampling("volume", "high-rank", volume, grid, 20, **chosen)
        yield _sampling(
            "one-row", "boundary", typical("float32", (2, 17, 1, 4)), near, 16, **options
        )
    for mode in ("nearest", "linear", "cubic"):
        for image, places in (((1, 67, 3, 4), (1, 2, 3, 2)), ((1, 1, 35, 259), (1, 3, 131, 2))):
            grid = uniform("float32", places, -1.1, 1.1)
            yield _sampling("tiles", "boundary", typical("float32", image), grid, 20, mode=mode)
        yield _sampling("const", "const", x, near.as_const(), 20, mode=mode)
    nothing = typical("float32", (0, 2, 3, 4))
    yield _sampling("no-batch", "empty", nothing, typical("float32", (0, 2, 3, 2)), 20)
    line = uniform("float32", (2, 9, 1), -1.2, 1.2)
    yield _sampling("line", "basic", typical("float32", (2, 2, 6)), line, 20)
    for dtype in COMMON:
        x = typical(dtype, (1, 2, 4, 6))
        grid = _eighths(dtype if is_float(dtype) else "float32", (1, 5, 7, 2))
        smooth = ("linear", "cubic") if is_float(dtype) else ("linear",) * is_integer(dtype)
        for mode in ("nearest", *smooth):
            yield _sampling("plain", "basic", x, grid, 20, mode=mode)


@operator("AffineGrid", since=20)
def affine_grid(theta: Array, size: Array, *, align_corners: int = 0) -> Real:
    sizes = listed(size, "size")
    require(len(sizes) in (4, 5) and min(sizes) >= 0, "size must hold 4 or 5 lengths")
    batch, _, *lengths = sizes
    rank, dtype = len(lengths), name_of(theta.dtype)
    require_shape(theta, (batch, rank, rank + 1), "theta")
    require_room((max(batch, 1), *lengths, rank + 1))
    lines = [
        np.linspace(-1, 1, length) * (1 if align_corners else 1 - 1 / max(length, 1))
        for length in lengths
    ]
    places = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(lengths)], -1)
    matrices = real(theta)
    # -1 + i * step: the step's rounding and the product's, on values up to 2.
    drift = np.broadcast_to([3 * matrices.format.eps] * rank + [0], places.shape)
    result = summed(
        lambda matrix, place: np.einsum("nij,...j->n...i", matrix, place),
        matrices,
        Real(places, drift, dtype),
    )
    # A lone pixel can't have its centre at both -1 and 1.
    return result.undefined_where(np.asarray(bool(align_corners) and 1 in lengths))


@recipe("AffineGrid")
def affine_grids(_: str) -> Iterator[Draft]:
    for dtype, align, image in product(
        FLOATS, (0, 1), ((3, 5), (2, 3, 4), (2, 33), (1, 4), (67, 3))
    ):
        if not (align and 1 in image):
            rank = len(image)
            inputs = [factor(dtype, (2, rank, rank + 1)), literal("int64", (2, 3, *image))]
            attrs = {"align_corners": 1} if align else {}
            yield Draft(dtype, words(image, **attrs), inputs, attrs, tags=["attributes"])
