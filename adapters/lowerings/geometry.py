"""Where ONNX's windows, slices and axes lie, for lowerings that must say so in other terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from opconform.adapters.lowerings.core import need
from opconform.model.dtypes import Array, Shape
from opconform.model.graph import Node, Value

# For a rule's `ignoring`: these show in the shapes of the output and the weights, or give way.
WINDOW = ("ceil_mode", "kernel_shape", "pads", "output_padding")


@dataclass(frozen=True)
class Slide:
    """A window's way along one axis."""

    length: int = 1  # of the axis
    count: int = 1  # of the window's positions
    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0  # the padding ahead of the axis

    @property
    def extent(self) -> int:
        return (self.size - 1) * self.dilation + 1

    @property
    def overhang(self) -> int:
        """How far the windows reach past both ends together; negative if they stop short."""
        return (self.count - 1) * self.stride + self.extent - self.length

    @property
    def after(self) -> int:
        return max(self.overhang - self.before, 0)

    def is_valid(self) -> bool:
        return self.before == 0 and -self.stride < self.overhang <= 0

    def is_same(self) -> bool:
        covers = self.count == -(-self.length // self.stride)
        return covers and self.before == max(self.overhang, 0) // 2


def slides(node: Node, kernel: Sequence[int] | None = None) -> list[Slide]:
    """One for each spatial axis. They account for every attribute in `WINDOW`."""
    return _slides(node, node.first.shape, node.result.shape, kernel, node["auto_pad"])


def transposed_slides(node: Node, kernel: Sequence[int]) -> list[Slide]:
    """Those of the convolution from a ConvTranspose's output to its input."""
    auto_pad, extras = node["auto_pad"], node["output_padding"] or [0] * len(kernel)
    plain = _slides(node, node.result.shape, node.first.shape, kernel, "NOTSET")
    if not node["output_shape"] and not auto_pad.startswith("SAME"):
        return plain
    totals = [slide.overhang + extra for slide, extra in zip(plain, extras, strict=True)]
    befores = [(total + (auto_pad != "SAME_UPPER")) // 2 for total in totals]
    need(node.opset >= 11 and min(befores) >= 0, "ONNX doesn't say clearly where this output lies")
    return [replace(slide, before=before) for slide, before in zip(plain, befores, strict=True)]


def _slides(
    node: Node, source: Shape, result: Shape, kernel: Sequence[int] | None, auto_pad: str
) -> list[Slide]:
    ones = [1] * (len(source) - 2)
    steps = node["strides"] or ones, node["dilations"] or ones
    made = []
    for axis, row in enumerate(
        zip(source[2:], result[2:], kernel or node["kernel_shape"], *steps, strict=True)
    ):
        overhang = max(Slide(*row).overhang, 0)
        automatic = {"SAME_UPPER": overhang // 2, "SAME_LOWER": (overhang + 1) // 2, "VALID": 0}
        stated = node["pads"][axis] if node["pads"] else 0
        made.append(replace(Slide(*row), before=automatic.get(auto_pad, stated)))
    return made


def as_image(axes: list[Slide]) -> list[Slide]:
    """At least two: a line is an image of one row."""
    return axes if len(axes) > 1 else [Slide(), *axes]


def reduced_axes(node: Node) -> list[int]:
    """Of a reduction, from the front and in order. None are left where it is to do nothing."""
    x, given = node.first, node.input(1)
    axes = sorted({x.axis(axis) for axis in given.ints}) if given else []
    return axes if node["noop_with_empty_axes"] or axes else list(range(x.rank))


def reshaped_lengths(node: Node, shape: Value) -> list[int]:
    """Reshape's, for a kernel to which a zero is a length like any other. A -1 stays."""
    need(all(shape.ints) or not node.is_invalid, "the kernel gives a zero no special meaning")
    if node["allowzero"]:
        return shape.ints
    return [length or node.first.shape[axis] for axis, length in enumerate(shape.ints)]


def permutation(node: Node) -> Sequence[int]:
    """Transpose's."""
    order: Sequence[int] = range(node.first.rank)[::-1] if node["perm"] is None else node["perm"]
    need(min(order, default=0) >= 0, "the kernel takes negative axes, which ONNX refuses")
    return order


def diagonal(node: Node) -> int:
    """Trilu's, without huge numbers: all those past a corner are alike."""
    (rows, columns), k = node.first.shape[-2:], node.input(1)
    return max(-rows, min(int(k.item), columns)) if k else 0


def fill_value(node: Node) -> Array:
    """ConstantOfShape's, as a scalar."""
    return np.zeros((), np.float32) if node["value"] is None else node["value"].reshape(())


def strided(spans: Sequence[range]) -> tuple[list[int], list[int], int]:
    """The ends, steps and `end_mask` of TensorFlow's strided slice, in which -1 is the last."""
    through_first = sum(1 << axis for axis, span in enumerate(spans) if span.stop < 0)
    return [max(span.stop, 0) for span in spans], [span.step for span in spans], through_first


def slice_spans(node: Node) -> list[range]:
    """The positions that Slice takes along every axis, without huge numbers."""
    starts, ends, axes, steps = (
        given.ints if (given := node.input(at)) else [] for at in (1, 2, 3, 4)
    )
    shape = node.first.shape
    spans = [range(length) for length in shape]
    for at, axis in enumerate(axes or range(len(starts))):
        spans[axis] = _slice_span(shape[axis], starts[at], ends[at], steps[at] if steps else 1)
    return spans


def pad_borders(node: Node) -> list[tuple[int, int]]:
    """What Pad adds before and after every axis."""
    amounts, axes = (given and given.ints for given in (node.input(1), node.input(3)))
    borders = [(0, 0)] * node.first.rank
    assert amounts is not None
    for at, axis in enumerate(range(len(borders)) if axes is None else axes):
        borders[axis] = amounts[at], amounts[at + len(amounts) // 2]
    return borders


def _slice_span(length: int, start: int, end: int, step: int) -> range:
    """The positions that Slice takes along one axis, without huge numbers."""
    start, end = (at + length if at < 0 else at for at in (start, end))
    lowest, highest = (0, length) if step > 0 else (-1, length - 1)
    span = range(min(max(start, 0), highest), min(max(end, lowest), highest), step)
    if len(span) > 1:
        return span
    return range(span.start, span.start + 1) if span else range(0)
