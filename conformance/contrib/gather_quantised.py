"""GatherBlockQuantized: rows of a quantised table, as floats."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opconform.contrib.stored_values import (
    BITS,
    count_of,
    dequantised,
    require_block_size,
    unpacked,
)
from opconform.operators import (
    Array,
    Draft,
    NoReference,
    Real,
    Tag,
    away_from_zero,
    define,
    integers,
    literal,
    operator,
    real,
    recipe,
    require,
    require_room,
    require_shape,
    signature,
    uniform,
    where,
    words,
)

_OP = "com.microsoft.GatherBlockQuantized"
_INTEGERS = ("uint8", "int4", "uint4")
_SMALL_FLOATS = (
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"),
    "float4_e2m1fn",
)
_FLOATS = ("float32", "float16", "bfloat16")

define(
    _OP,
    signature=signature(
        inputs={"data": "T1", "indices": "Tind", "scales": "T2", "zero_points": "T1"},
        outputs={"output": "T2"},
        types={"T1": _INTEGERS + _SMALL_FLOATS, "T2": _FLOATS, "Tind": ("int32", "int64")},
        attrs={"bits": 4, "block_size": 128, "gather_axis": 0, "quantize_axis": 1},
        optional=["zero_points"],
    ),
    scales=[2],
)


@operator(_OP)
def gather_block_quantized(
    data: Array,
    indices: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    bits: int,
    block_size: int,
    gather_axis: int,
    quantize_axis: int,
) -> Real:
    rank, is_float = data.ndim, data.dtype.name not in _INTEGERS
    require(all(-rank <= axis < rank for axis in (gather_axis, quantize_axis)), "no such axis")
    gather_axis, quantize_axis = gather_axis % rank, quantize_axis % rank
    default = 0
    if data.dtype == np.uint8:
        require(gather_axis == 0, "for uint8 data, gather_axis must be 0")
        if quantize_axis != rank - 1 or rank == 1:
            raise NoReference("the layout of uint8 blocks along another axis is left open")
        data, default = unpacked(data, bits), 2 ** (bits - 1)
    elif not is_float and bits != 4:
        raise NoReference("4-bit data with another `bits` is left open")
    length = data.shape[quantize_axis]
    if block_size or not is_float:
        require_block_size(block_size)
    block_size = block_size or max(length, 1)
    layout = [*data.shape]
    layout[quantize_axis] = count_of(length, block_size)
    if is_float:
        require(zero_points is None, "float data takes no zero points")
        scales = _broadcast(scales, layout, quantize_axis)
    require_shape(scales, layout, "scales")
    if zero_points is None:
        zero_points = np.full(layout, default)
    elif zero_points.dtype == np.uint8:
        require_shape(zero_points, [*layout[:-1], count_of(layout[-1] * bits, 8)], "zero_points")
        zero_points = unpacked(zero_points, bits)[..., : layout[-1]]
    require_shape(zero_points, layout, "zero_points")

    size = data.shape[gather_axis]
    if not size:
        raise NoReference("the reference lacks an empty table")
    require_room((*data.shape[:gather_axis], *indices.shape, *data.shape[gather_axis + 1 :]))
    inside = (indices >= -size) & (indices < size)
    rows = np.where(inside, indices % size, 0)
    # Gathering first keeps a large table from being dequantised whole.
    stored = np.asarray(data.take(rows, gather_axis))

    def by_element(table: Array) -> Array:
        if gather_axis == quantize_axis:
            return np.asarray(table.take(rows // block_size, gather_axis))
        axis = quantize_axis + (indices.ndim - 1) * (quantize_axis > gather_axis)
        return table.take(rows, gather_axis).take(np.arange(length) // block_size, axis)

    result = dequantised(stored, by_element(scales), by_element(zero_points))
    inside = np.reshape(inside, (*indices.shape, *[1] * (rank - gather_axis - 1)))
    return where(inside, result, real(0.0, result.dtype))


def _broadcast(scales: Array, layout: list[int], quantize_axis: int) -> Array:
    require(scales.ndim == len(layout), "scales must have the rank of data")
    shared = [
        full if own == 1 and axis != quantize_axis else own
        for axis, (own, full) in enumerate(zip(scales.shape, layout, strict=True))
    ]
    return np.broadcast_to(scales, shared)


def _draft(
    tag: Tag,
    stored: str,
    shape: tuple[int, ...],
    *,
    dtype: str = "float32",
    picks: tuple[int, ...] = (2, 3),
    index: str = "int64",
    zeros: bool = False,
    **attrs: int,
) -> Draft:
    """`shape` counts values, and not bytes."""
    in_byte = 8 // attrs.get("bits", 4) if stored == "uint8" else 1
    axis, layout = attrs.get("quantize_axis", 1), [*shape]
    layout[axis] = count_of(shape[axis], attrs.get("block_size", 128) or shape[axis])
    data, zero_points = (
        integers(stored, (*each[:-1], count_of(each[-1], in_byte)), -8, 255)
        for each in (shape, layout)
    )
    if stored in _SMALL_FLOATS:
        data = uniform(stored, shape, -6, 6)
    size = shape[attrs.get("gather_axis", 0)]
    low, high = (-size, -1) if tag == "negative-index" else (0, size - 1)
    scales = away_from_zero(dtype, tuple(layout), 0.1, 0.5)
    inputs = [data.as_const(), integers(index, picks, low, high), scales.as_const()]
    name = words(stored, shape, index, picks, *["zero-points"] * zeros, **attrs)
    name = words(name, tag) if tag == "negative-index" else name
    return Draft(dtype, name, [*inputs, *[zero_points.as_const()] * zeros], attrs, tags=[tag])


@recipe(_OP)
def integer_tables(_: str) -> Iterator[Draft]:
    kinds: list[tuple[str, dict[str, Any]]] = [("int4", {}), ("uint4", {})]
    kinds += [("uint8", {"bits": bits}) for bits in BITS]
    for (stored, bits), zeros in product(kinds, (False, True)):
        attrs = {"block_size": 16, **bits}
        for dtype in _FLOATS:
            yield _draft("basic", stored, (5, 48), dtype=dtype, zeros=zeros, **attrs)
        yield _draft("boundary", stored, (5, 68), index="int32", zeros=zeros, **attrs)
        yield _draft("negative-axis", stored, (4, 3, 48), zeros=zeros, quantize_axis=-1, **attrs)
        yield _draft("defaults", stored, (3, 256), picks=(2,), zeros=zeros, **bits)
    for stored, gather, quantize in product(("int4", "uint4"), (0, 1, -1), (0, 1, 2)):
        attrs = {"gather_axis": gather, "quantize_axis": quantize, "block_size": 16}
        yield _draft("attributes", stored, (17, 19, 33), picks=(3,), zeros=True, **attrs)
    for stored in _INTEGERS:
        yield _draft("negative-index", stored, (5, 64), block_size=32)
        yield _draft("scalar", stored, (5, 64), picks=(), block_size=32)
        yield _draft("empty", stored, (5, 64), picks=(0, 2), block_size=32)
        yield _draft("model-size", stored, (1000, 384), picks=(2, 64), zeros=True, block_size=64)
    plain = _draft("optional", "int4", (5, 32), block_size=16)
    outside = [plain.inputs[0], literal("int64", [1, 5, -6, 4]), plain.inputs[2]]
    yield replace(plain, name="out-of-range", inputs=outside, tags=["boundary"])
    for draft in (
        _draft("invalid", "int4", (5, 48), block_size=8),
        _draft("invalid", "int4", (5, 48), block_size=24),
        _draft("invalid", "uint8", (5, 3, 32), gather_axis=1, quantize_axis=2),
    ):
        yield replace(draft, expect_error=True)


@recipe(_OP)
def float_tables(_: str) -> Iterator[Draft]:
    for stored in _SMALL_FLOATS:
        for dtype in _FLOATS:
            yield _draft("basic", stored, (5, 40), dtype=dtype, block_size=16)
        whole = _draft("attributes", stored, (5, 40), block_size=0)
        yield whole
        inputs = [*whole.inputs[:2], away_from_zero("float32", (1, 1)).as_const()]
        yield replace(whole, name=words(stored, "one-scale"), inputs=inputs, tags=["broadcast"])
