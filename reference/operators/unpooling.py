"""MaxUnpool and Col2Im, which put windows back into an image."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape, is_complex, is_float, is_integer, name_of
from opconform.reference.errors import NoReference, require, require_room
from opconform.reference.expected import Expected, Output, exact
from opconform.reference.indexing import (
    listed,
)
from opconform.reference.products import contract
from opconform.reference.recipes.coverage import COMMON, FLOATS, WIDE_INTEGERS, integer_limits
from opconform.reference.recipes.draft import Draft, Fill, words
from opconform.reference.recipes.fills import choice, literal, typical
from opconform.reference.recipes.linear import IMAGES, factor, window_settings
from opconform.reference.recipes.randomness import Random
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape
from opconform.reference.windows import Ints, per_axis, sliding


def _unpooled(shape: Shape, kernel_shape: Ints, strides: Ints = None, pads: Ints = None) -> Shape:
    layout = per_axis(shape[2:], kernel_shape, strides, None, pads)
    sizes = ((count - 1) * step + taps - low - high for count, taps, step, _, low, high in layout)
    return (*shape[:2], *sizes)


@operator("MaxUnpool", since=9)
def max_unpool(
    x: Array,
    indices: Array,
    output_shape: Array | None = None,
    *,
    kernel_shape: Ints = None,
    strides: Ints = None,
    pads: Ints = None,
) -> Expected:
    shape = _unpooled(x.shape, kernel_shape, strides, pads)
    require_shape(output_shape, [x.ndim], "output_shape")
    if output_shape is not None and tuple(output_shape) != shape:
        raise NoReference("whether the indices count in output_shape is left open")
    require(min(shape) >= 0, "the pads exceed the output")
    require(x.shape == indices.shape, "X and I must have the same shape")
    require(((indices >= 0) & (indices < prod(shape))).all(), "an index is out of range")
    require_room(shape)
    image = np.zeros(prod(shape), x.dtype)
    image[indices] = x
    contested = np.zeros(image.shape, bool)
    contested[indices[image[indices] != x]] = True
    return exact(image.reshape(shape), undefined=contested.reshape(shape))


def _one_from_each_window(shape: Shape, attrs: dict[str, Any]) -> Fill:
    def draw(random: Random) -> Array:
        image = _unpooled(shape, **attrs)
        window = sliding(
            image[2:], attrs["kernel_shape"], attrs["strides"], None, attrs.get("pads")
        )
        numbers = window.gather(np.arange(prod(image)).reshape(image), -1)
        chosen = np.where(numbers < 0, -1, random.uniform(numbers.shape)).argmax(-1)
        return np.take_along_axis(numbers, chosen[..., None], -1)

    return Fill("int64", shape, draw)


@recipe("MaxUnpool")
def unpoolings(_: str) -> Iterator[Draft]:
    for dtype, rank in product(FLOATS, IMAGES):
        shape, kernel = (2, 3, *(2, 3, 4)[-rank:]), [2, 2, 3][-rank:]
        tiled = {"kernel_shape": kernel, "strides": kernel}
        for attrs in (tiled, tiled | {"strides": [4] * rank}, tiled | {"pads": [1] * 2 * rank}):
            inputs = [typical(dtype, shape), _one_from_each_window(shape, attrs)]
            yield Draft(dtype, words(shape, **attrs), inputs, attrs, tags=["attributes"])
            if attrs is tiled:
                stated = [*inputs, literal("int64", _unpooled(shape, kernel, kernel))]
                yield Draft(dtype, words(shape, "output-shape"), stated, attrs, tags=["optional"])


@operator("Col2Im", since=18)
def col2im(
    columns: Array,
    image_shape: Array,
    block_shape: Array,
    *,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Output:
    require_rank(columns, 3, "the input")
    sizes = listed(image_shape, "image_shape")
    require(min(sizes, default=0) >= 0, "a size is negative")
    window = sliding(sizes, listed(block_shape, "block_shape"), strides, dilations, pads)
    batch, rows, blocks = columns.shape
    taps, dtype = prod(window.kernel), name_of(columns.dtype)
    require(blocks == prod(window.counts) and rows % taps == 0, "the blocks don't fill the image")
    require_room((batch, rows // taps, taps, *window.counts))
    columns = columns.reshape(batch, rows // taps, taps, *window.counts)
    if is_float(dtype) or is_integer(dtype):
        return contract(window.scatter, columns)
    landed = window.scatter(np.ones(columns.shape))
    if is_complex(dtype) and (landed > 1).any():
        raise NoReference("the reference lacks a bound for complex sums")
    image = window.scatter(columns, "" if dtype == "string" else 0)
    return exact(image, undefined=landed > 1, signed_zeros=False)


def _folding(name: str, fill: Any, dtype: str, image: Shape, attrs: dict[str, Any]) -> Draft:
    block = (2, 2, 3)[-len(image) :]
    columns = fill(dtype, (2, 2 * prod(block), prod(sliding(image, block, **attrs).counts)))
    inputs = [columns, literal("int64", image), literal("int64", block)]
    return Draft(dtype, words(name, image, **attrs), inputs, attrs, tags=["attributes"])


@recipe("Col2Im")
def foldings(_: str) -> Iterator[Draft]:
    for dtype in COMMON:
        yield _folding("tiled", typical, dtype, (4, 6), {"strides": [2, 3]})
        if is_float(dtype) or is_integer(dtype):
            yield _folding("overlapping", factor, dtype, (4, 6), {})
    for dtype in WIDE_INTEGERS:
        yield _folding(
            "integer-limits",
            lambda dtype, shape: choice(dtype, shape, integer_limits(dtype)),
            dtype,
            (4, 6),
            {"strides": [2, 3]},
        )
    yield _folding("wide", factor, "float32", (3, 263), {})
    for rank in (2, 3):
        for attrs in window_settings(rank):
            if "auto_pad" not in attrs:
                yield _folding("pairs", factor, "float32", IMAGES[rank], attrs)
