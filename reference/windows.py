"""The sliding window that convolution, pooling and their inverses share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from opconform.model.dtypes import Array, Shape
from opconform.reference.errors import NoReference, require, require_room

Ints: TypeAlias = Sequence[int] | None


def _trailing(slices: Sequence[slice]) -> tuple[EllipsisType | slice, ...]:
    return (..., *slices)


@dataclass(frozen=True)
class Axis:
    """How a window slides along one spatial axis of an image."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    count: int  # of the window's positions

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def padded(self) -> int:
        """The length with pads, and with the overhang of a last window under ceil_mode."""
        return max(self.before + self.size + self.after, (self.count - 1) * self.stride + self.span)


@dataclass(frozen=True)
class Window:
    axes: tuple[Axis, ...]

    @property
    def counts(self) -> Shape:
        return tuple(axis.count for axis in self.axes)

    @property
    def kernel(self) -> Shape:
        return tuple(axis.kernel for axis in self.axes)

    @property
    def _image(self) -> tuple[slice, ...]:
        return tuple(slice(axis.before, axis.before + axis.size) for axis in self.axes)

    def _canvas(self, leading: Shape, like: Array, fill: object) -> Array:
        shape = (*leading, *(axis.padded for axis in self.axes))
        require_room(shape)
        return np.full(shape, fill, like.dtype)

    def gather(self, image: Array, fill: float = 0) -> Array:
        """(..., *sizes) to (..., *counts, taps), with `fill` outside the image."""
        rank = len(self.axes)
        leading = image.shape[:-rank]
        require_room((*leading, *self.counts, *self.kernel))
        canvas = self._canvas(leading, image, fill)
        canvas[_trailing(self._image)] = image
        spans = [axis.span for axis in self.axes]
        view = sliding_window_view(canvas, spans, tuple(range(-rank, 0)))
        starts = (slice(0, axis.count * axis.stride, axis.stride) for axis in self.axes)
        taps = (slice(None, None, axis.dilation) for axis in self.axes)
        picked = view[_trailing([*starts, *taps])]
        return np.asarray(picked.reshape(*leading, *self.counts, np.prod(self.kernel)))

    def scatter(self, columns: Array, zero: object = 0) -> Array:
        """(N, C, taps, *counts) to (N, C, *sizes), adding where windows overlap."""
        canvas = self._canvas(columns.shape[:2], columns, zero)
        for tap, places in enumerate(self._places()):
            canvas[_trailing(places)] += columns[:, :, tap]
        return canvas[_trailing(self._image)]

    def _places(self) -> Iterator[list[slice]]:
        for tap in np.ndindex(self.kernel):
            yield [
                slice(
                    at * axis.dilation, at * axis.dilation + axis.count * axis.stride, axis.stride
                )
                for at, axis in zip(tap, self.axes, strict=True)
            ]

    def coverage(self, *, with_pads: bool = False) -> Array:
        """How many taps of each window lie in the image."""
        total = np.ones((), np.int64)
        for axis in self.axes:
            require_room((total.size, axis.count, axis.kernel))
            starts = np.arange(axis.count)[:, None] * axis.stride - axis.before
            taps = starts + np.arange(axis.kernel) * axis.dilation
            low, high = (-axis.before, axis.size + axis.after) if with_pads else (0, axis.size)
            total = np.multiply.outer(total, ((taps >= low) & (taps < high)).sum(1))
        return total


def per_axis(
    sizes: Sequence[int], kernel: Ints, strides: Ints, dilations: Ints, pads: Ints
) -> Iterator[tuple[int, int, int, int, int, int]]:
    """Size, kernel, stride, dilation and the two pads of each axis, with defaults filled in."""
    rank = len(sizes)
    require(rank, "the input needs a batch, a channel and a spatial axis")
    lists = [kernel or (), strides or [1] * rank, dilations or [1] * rank]
    pads = pads or [0] * 2 * rank
    require(
        all(len(each) == rank for each in lists) and len(pads) == 2 * rank,
        f"the window's attributes must describe {rank} spatial axes",
    )
    require(min(map(min, lists)) > 0, "kernel, strides and dilations must be positive")
    require(min(pads) >= 0, "pads must not be negative")
    return zip(sizes, lists[0], lists[1], lists[2], pads[:rank], pads[rank:], strict=True)


def split_padding(total: int, auto_pad: str) -> tuple[int, int]:
    less = total // 2
    return (less, total - less) if auto_pad == "SAME_UPPER" else (total - less, less)


def require_one_padding(auto_pad: str, pads: Ints) -> None:
    require(auto_pad in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), "unknown auto_pad")
    require(auto_pad == "NOTSET" or not any(pads or ()), "pads can't be used with auto_pad")


def sliding(
    sizes: Sequence[int],
    kernel_shape: Ints,
    strides: Ints = None,
    dilations: Ints = None,
    pads: Ints = None,
    auto_pad: str = "NOTSET",
    *,
    ceil_mode: int = 0,
    drops_late_window: bool = False,
) -> Window:
    """`drops_late_window`: the definition ignores a window that starts in the end padding."""
    require_one_padding(auto_pad, pads)
    axes = []
    for size, taps, stride, dilation, before, after in per_axis(
        sizes, kernel_shape, strides, dilations, pads
    ):
        span = (taps - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            needed = (size - 1) // stride * stride + span - size
            before, after = split_padding(max(needed, 0), auto_pad)
        room = before + size + after - span
        count = room // stride + 1
        if ceil_mode and auto_pad == "NOTSET":
            count = -(-room // stride) + 1
            if (count - 1) * stride >= before + size:
                if not drops_late_window:
                    raise NoReference("a window starts in the end padding, which is left open")
                count = -(-(before + size) // stride)
        if count < 1:
            raise NoReference("the window is larger than the padded input, which is left open")
        axes.append(Axis(size, taps, stride, dilation, before, after, count))
    return Window(tuple(axes))
