"""The ways in which the reference declines a case."""

import math
from collections.abc import Iterable

from opconform.model.case import MAX_TENSOR_BYTES

# NumPy's limit is 64, or 32 in some functions, and operators add axes of their own.
_MAX_RANK = 30


class ReferenceRefusal(Exception):
    """The reference has no answer for a case."""


class NoReference(ReferenceRefusal):
    """It lacks this operator, or this opset, attribute or dtype of it."""


class Invalid(ReferenceRefusal):
    """The input breaks the operator's definition."""


class Undefined(ReferenceRefusal):
    """What a case does at all depends on something that is left open."""


class TooLarge(ReferenceRefusal):
    """The answer, or a step towards it, would exceed the size limit."""


def require(condition: object, cause: str) -> None:
    if not condition:
        raise Invalid(cause)


def require_room(shape: Iterable[int], itemsize: int = 8) -> None:
    """Call this before making an array that may be larger than the inputs."""
    lengths = [int(each) for each in shape]
    if len(lengths) > _MAX_RANK:
        raise TooLarge(f"it needs an array of rank {len(lengths)}, and the limit is {_MAX_RANK}")
    # NumPy can't lay out such axes, even where another one is empty.
    if math.prod(filter(None, lengths)) > 2**48:
        raise TooLarge(f"it needs an array of shape {lengths}")
    size = math.prod(lengths) * itemsize
    if size > MAX_TENSOR_BYTES:
        raise TooLarge(f"it needs an array of {size / 2**30:.1f} GiB, and the limit is 1 GiB")
