"""The calls with which rules rearrange, cut and pad their tensors."""

from collections.abc import Sequence

from opconform.adapters.lowerings.aten.calls import shaped
from opconform.adapters.lowerings.core import Value

Borders = Sequence[tuple[int, int]]  # what comes before and after each of the last axes


def view(x: Value, shape: Sequence[int]) -> Value:
    return x if x.shape == tuple(shape) else shaped(x, shape, "view_copy", shape)


def broadcast(x: Value, shape: Sequence[int]) -> Value:
    return x if x.shape == tuple(shape) else shaped(x, shape, "expand_copy", shape)


def permute(x: Value, axes: Sequence[int]) -> Value:
    if list(axes) == list(range(x.rank)):
        return x
    return shaped(x, [x.shape[axis] for axis in axes], "permute_copy", axes)


def cut(x: Value, axis: int, start: int, end: int, step: int = 1) -> Value:
    shape = x.resized(axis, len(range(x.shape[axis])[start:end:step]))
    # ATen multiplies the step by a stride, which overflows; any step past the end is the same.
    return shaped(x, shape, "slice_copy.Tensor", axis, start, end, min(step, max(x.shape[axis], 1)))


def padded(x: Value, borders: Borders, *args: object, op: str = "constant_pad_nd") -> Value:
    """`op(x, amounts, ...)`, whose amounts start at the last axis."""
    growth = [0] * (x.rank - len(borders)) + [sum(border) for border in borders]
    shape = [length + extra for length, extra in zip(x.shape, growth, strict=True)]
    return shaped(x, shape, op, [side for border in reversed(borders) for side in border], *args)
