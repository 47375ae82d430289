"""What convolution and pooling share: channels come last, and padding is SAME or VALID."""

from collections.abc import Sequence
from typing import Any

from opconform.adapters.lowerings.core import Node, Value
from opconform.adapters.lowerings.geometry import Slide
from opconform.adapters.lowerings.tflite.calls import bridge, parameter
from opconform.adapters.lowerings.tflite.layout import move_axis, reshape
from opconform.adapters.lowerings.tflite.schema import SAME, VALID
from opconform.model.dtypes import Shape


def padding_mode(slides: Sequence[Slide]) -> int | None:
    if all(slide.is_valid() for slide in slides):
        return VALID
    return SAME if all(slide.is_same() for slide in slides) else None


def options(slides: Sequence[Slide], **fields: str) -> dict[str, Any]:
    """Such as `stride_h` and `stride_w`, given `stride="stride"`: the field to read."""
    return {
        f"{option}_{side}": getattr(slide, field)
        for option, field in fields.items()
        for side, slide in zip("dhw"[-len(slides) :], slides, strict=True)
    }


def with_rows(x: Value) -> Value:
    return reshape(x, (*x.shape[:2], 1, x.shape[2])) if x.rank == 3 else x


def channels_last(x: Value) -> Value:
    return move_axis(with_rows(x), 1, -1)


def channels_first(node: Node, y: Value) -> Value:
    return reshape(move_axis(y, -1, 1), node.result.shape)


def output_shape(node: Node, spatial: Sequence[int]) -> Shape:
    return (node.result.shape[0], *spatial, node.result.shape[1])


def padded(x: Value, slides: Sequence[Slide], *fill: Value) -> Value:
    """`x`, with channels last, padded so that VALID windows are the ones wanted."""
    amounts = [(0, 0), *((slide.before, slide.after) for slide in slides), (0, 0)]
    shape = [length + sum(pair) for length, pair in zip(x.shape, amounts, strict=True)]
    return bridge("PADV2" if fill else "PAD", x, parameter(amounts), *fill, gives=x.like(shape))
