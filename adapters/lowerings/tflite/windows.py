"""What convolution and pooling share: channels come last, and padding is SAME or VALID."""

from collections.abc import Sequence

from opconform.adapters.lowerings.geometry import Slide
from opconform.adapters.lowerings.tflite.graph import Graph, Value, parameter
from opconform.adapters.lowerings.tflite.schema import SAME, VALID
from opconform.model.dtypes import Shape


def padding_mode(slides: Sequence[Slide]) -> int | None:
    if all(slide.is_valid() for slide in slides):
        return VALID
    return SAME if all(slide.is_same() for slide in slides) else None


def window_options(slides: Sequence[Slide], **fields: str) -> dict[str, int]:
    """Options such as `stride_h` and `stride_w`, given `stride="stride"`: the field to read."""
    return {
        f"{option}_{side}": getattr(slide, field)
        for option, field in fields.items()
        for side, slide in zip("dhw"[-len(slides) :], slides, strict=True)
    }


def as_image(graph: Graph, x: Value) -> Value:
    return graph.reshape(x, (*x.shape[:2], 1, x.shape[2])) if x.rank == 3 else x


def channels_last(graph: Graph, x: Value) -> Value:
    return graph.move_axis(as_image(graph, x), 1, -1)


def channels_first(graph: Graph, y: Value) -> Value:
    y = graph.move_axis(y, -1, 1)
    return graph.reshape(y, (*y.shape[:2], y.shape[3])) if graph.result.rank == 3 else y


def output_shape(graph: Graph, spatial: Sequence[int]) -> Shape:
    return (graph.result.shape[0], *spatial, graph.result.shape[1])


def padded(graph: Graph, x: Value, slides: Sequence[Slide], fill: Value | None = None) -> Value:
    """`x`, with channels last, padded so that VALID windows are the ones wanted."""
    amounts = [(0, 0), *((slide.before, slide.after) for slide in slides), (0, 0)]
    shape = [length + sum(pair) for length, pair in zip(x.shape, amounts, strict=True)]
    inputs = [x, parameter(amounts), *([fill] if fill else [])]
    return graph.add("PADV2" if fill else "PAD", *inputs, like=x, shape=shape, role="bridge")
