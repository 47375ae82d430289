"""Scatter and Upsample, whose texts fix less than those of ScatterElements and Resize."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import Undefined, require
from opconform.reference.expected import Output, settle
from opconform.reference.indexing import axis_of
from opconform.reference.operators.resize import resize
from opconform.reference.operators.scatter import element_move, scatter_elements
from opconform.reference.real import Real
from opconform.reference.recipes.coverage import COMMON
from opconform.reference.recipes.draft import Draft, Fill, Tag, words
from opconform.reference.recipes.fills import literal, typical
from opconform.reference.recipes.movement import (
    WIDTHS,
    Move,
    given,
    on_dtypes,
    on_every_payload,
    tag_for,
)
from opconform.reference.registry import operator, recipe
from opconform.reference.shapes import require_rank, require_shape

_DTYPES = tuple(dtype for dtype in COMMON if dtype != "bfloat16")


@operator("Scatter", since=9)
def scatter(data: Array, indices: Array, updates: Array, *, axis: int = 0) -> Output:
    if ((indices < 0) | (indices >= data.shape[axis_of(axis, data.ndim)])).any():
        raise Undefined("before opset 11, an index that is negative or too large is left open")
    return scatter_elements(data, indices, updates, axis=axis, opset=11)


@recipe("Scatter")
def scatter_cases(_: str) -> Iterator[Draft]:
    def move(shape: Shape, picks: Shape, axis: int | None, index: str = "int64") -> Move:
        return replace(element_move(shape, picks, axis, index=index), opset=10)

    main = move((3, 7, 5), (3, 4, 5), 1)
    yield from on_every_payload(main, _DTYPES)
    moves = [
        move((4, 5, 6), picks, axis, index)
        for axis in (None, 0, 2, -1, -3)
        for picks, index in (((4, 5, 6), "int64"), ((2, 3, 4), "int64"), ((4, 5, 6), "int32"))
    ]
    moves += [
        main.with_const(True),
        replace(main.variant("opset=9", "basic"), opset=9),
        move((9,), (4,), 0),
        move((4, 5), (4, 0), 1),
        move((2, 3, 2, 4, 2, 3), (2, 3, 2, 3, 2, 3), 3),
    ]
    yield from on_dtypes(moves)
    yield from on_dtypes([move((3, 70), (3, 67), 1).variant("wide", "boundary")], WIDTHS)


@operator("Upsample", since=1)
def upsample(
    x: Array,
    fed_scales: Array | None = None,
    *,
    height_scale: float = 1.0,
    mode: str = "nearest",
    scales: Sequence[float] = (),
    width_scale: float = 1.0,
    opset: int,
) -> Output:
    """No text says where the samples lie, except by the example of whole scales that repeat."""
    smooth = "bilinear" if opset < 7 else "linear"
    require(mode in ("nearest", smooth), f"mode must be nearest or {smooth}")
    if opset < 7:
        require_rank(x, 4, "X")
        scales = (1.0, 1.0, height_scale, width_scale)
    factors = np.array(scales, np.float32) if fed_scales is None else fed_scales
    require_shape(factors, [x.ndim], "scales")
    require((factors >= 1).all(), "each scale must be 1 or more")
    if not x.ndim:
        return x
    result = resize(x, None, factors, mode=mode.removeprefix("bi"), opset=13)
    is_open = factors % 1 != 0 if mode == "nearest" else factors != 1
    if not (is_open.any() and x.size):
        return result
    # Data that is flat along those axes gives the same result wherever the samples lie.
    first = x[tuple(slice(1 if each else None) for each in is_open)]
    varies = (x != first).any(tuple(np.flatnonzero(is_open).tolist()), keepdims=True)
    for axis in np.flatnonzero(~is_open).tolist():
        varies = varies.repeat(int(factors[axis]), axis)
    if isinstance(result, Real):
        return result.undefined_where(varies)
    settled = settle(result)
    return replace(settled, allowed=np.where(varies, np.inf, settled.allowed), signed_zeros=False)


def _upsampling(
    shape: Shape, scales: list[float], tag: Tag, mode: str | None = None, opset: int = 9
) -> Move:
    attrs: dict[str, Any] = given(mode=mode)
    name = words(shape, scales=scales, mode=mode, opset=None if opset == 9 else opset)
    if opset == 9:
        return Move(name, [shape, literal("float32", scales)], attrs, tag, opset=opset)
    attrs |= (
        {"scales": scales} if opset > 6 else {"height_scale": scales[2], "width_scale": scales[3]}
    )
    return Move(name, [shape], attrs, tag, opset=opset)


def _flat_channels(dtype: str, shape: Shape) -> Fill:
    levels = typical(dtype, (*shape[:2], *[1] * len(shape[2:])))
    return replace(levels.then(lambda values: np.broadcast_to(values, shape)), shape=shape)


@recipe("Upsample")
def upsample_cases(_: str) -> Iterator[Draft]:
    image, whole = (2, 3, 4, 5), [1.0, 1.0, 2.0, 3.0]
    main = _upsampling(image, whole, "basic", "nearest")
    yield from on_every_payload(main, _DTYPES)
    moves = [
        _upsampling(shape, [*map(float, scales)], tag_for(shape), "nearest")
        for shape, scales in (
            (image, (1, 1, 1, 1)),
            (image, (1, 1, 2, 2)),
            (image, (1, 1, 7, 1)),
            (image, (1, 2, 3, 1)),
            (image, (2, 1, 1, 2)),
            ((7,), (3,)),
            ((4, 6), (2, 5)),
            ((2, 3, 6), (1, 1, 4)),
            ((1, 2, 3, 4, 5), (1, 1, 2, 3, 2)),
            ((0, 2, 3, 3), (1, 1, 2, 2)),
        )
    ]
    moves += [
        main.with_const(False),
        _upsampling(image, whole, "defaults"),
        _upsampling((1, 17, 3, 67), whole, "boundary", "nearest"),
        _upsampling((1, 16, 40, 40), [1.0, 1.0, 2.0, 2.0], "model-size", "nearest"),
        _upsampling(image, whole, "attributes", "nearest", 7),
        _upsampling(image, whole, "attributes", "nearest", 1),
        _upsampling(image, [1.0, 1.0, 0.5, 1.0], "invalid", "nearest"),
    ]
    yield from on_dtypes(moves)
    # These show the output's shape, and that channels stay apart.
    fractions = [1.0, 1.0, 1.25, 2.5]
    for scales, mode, opset in (
        (fractions, "nearest", 9),
        (fractions, "linear", 9),
        (whole, "linear", 9),
        (fractions, "linear", 7),
        (whole, "bilinear", 1),
    ):
        flat = _upsampling(image, scales, "attributes", mode, opset).variant("flat", "attributes")
        yield flat.draft("float32", _flat_channels)
