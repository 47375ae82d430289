"""What definitions demand of their inputs' shapes."""

from collections.abc import Sequence
from itertools import zip_longest

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import require


def require_rank(x: Array, rank: int, name: str) -> None:
    require(x.ndim == rank, f"{name} must have rank {rank}, not {x.ndim}")


def require_least_rank(x: Array, rank: int, name: str) -> None:
    require(x.ndim >= rank, f"{name} must have rank {rank} or more, not {x.ndim}")


def require_shape(x: Array | None, shape: Sequence[int], name: str) -> None:
    """An optional input that is left out passes."""
    if x is not None:
        require(x.shape == tuple(shape), f"{name} must have shape {[*shape]}, not {[*x.shape]}")


def require_broadcast_to(x: Array | None, shape: Shape, name: str) -> None:
    """ONNX's unidirectional broadcasting. An optional input that is left out passes."""
    if x is not None:
        pairs = zip(reversed(x.shape), reversed(shape), strict=False)
        fits = x.ndim <= len(shape) and all(own in (1, wanted) for own, wanted in pairs)
        require(fits, f"{name} has shape {[*x.shape]}, which doesn't broadcast to {[*shape]}")


def common_shape(*shapes: Shape) -> Shape:
    """ONNX's multidirectional broadcasting."""
    lengths = [set(each) - {1} for each in zip_longest(*map(reversed, shapes), fillvalue=1)]
    named = " and ".join(str([*shape]) for shape in shapes)
    require(all(len(each) <= 1 for each in lengths), f"the shapes {named} don't broadcast")
    return tuple(max(each, default=1) for each in reversed(lengths))


def require_broadcast(*arrays: Array) -> None:
    common_shape(*(each.shape for each in arrays))


def only_element(x: Array, name: str) -> Array:
    """The one value of `x`, with rank 0."""
    require(x.size == 1, f"{name} must hold one value, not {x.size}")
    return x.reshape(())
