"""Axes and indices as ONNX counts them: a negative one counts from the back."""

from collections.abc import Iterable, Sequence

import numpy as np

from opconform.model.dtypes import Array
from opconform.reference.errors import Invalid, NoReference, require
from opconform.reference.shapes import require_rank


def axis_of(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def distinct_axes(axes: Iterable[int], rank: int) -> tuple[int, ...]:
    counted = tuple(axis_of(axis, rank) for axis in axes)
    if len(set(counted)) < len(counted):
        raise NoReference("a repeated axis is undefined")
    return counted


def listed(values: Array | Sequence[int] | None, name: str) -> list[int]:
    """A required list of integers, whether it came as an input or as an attribute."""
    if values is None:
        raise Invalid(f"{name} is missing")
    if isinstance(values, np.ndarray):
        require_rank(values, 1, name)
    return [int(each) for each in values]


def positions(indices: Array, size: int | Array) -> Array:
    """Indices into an axis of `size` elements, counted from the front."""
    wide = indices.astype(np.int64)
    require(((-size <= wide) & (wide < size)).all(), "an index is out of bounds")
    return np.where(wide < 0, wide + size, wide)


def element_coordinates(data: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    """Each index's own coordinates, with the one along `axis` replaced by its value."""
    require(indices.ndim == data.ndim, "data and indices differ in rank")
    axis = axis_of(axis, data.ndim)
    others = [at for at in range(data.ndim) if at != axis]
    require(
        all(indices.shape[at] <= data.shape[at] for at in others),
        "indices is longer than data on an axis other than `axis`",
    )
    coordinates: list[Array] = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = positions(indices, data.shape[axis])
    return tuple(coordinates)


def along(vector: Array, axis: int, rank: int) -> Array:
    """`vector`, shaped to broadcast along `axis`."""
    return vector.reshape([vector.size if each == axis else 1 for each in range(rank)])


def zeros_like(data: Array, shape: Sequence[int] = ()) -> Array:
    """Zero, False or the empty string."""
    if data.dtype.name == "float8_e8m0fnu":
        raise NoReference("float8_e8m0fnu has no zero")
    return np.full(shape, "" if data.dtype == object else 0, data.dtype)
