"""Choosing among boxes."""

import numpy as np

from opconform.adapters.lowerings.boxes import suppression
from opconform.adapters.lowerings.core import Node, Value, need, record
from opconform.adapters.lowerings.tflite.calls import bridge, parameter, rule, scalar
from opconform.adapters.lowerings.tflite.conversions import cast_to
from opconform.adapters.lowerings.tflite.layout import element, reshape


def _corners(boxes: Value) -> Value:
    """From centres and sides. They come as (x, y), which changes no overlap."""
    pair = boxes.like(boxes.resized(2, 2))
    centres, sides = record("SPLIT", [parameter(2), boxes], {"num_splits": 2}, [pair] * 2, "layout")
    halves = bridge("MUL", sides, scalar(0.5, sides), gives=pair)
    ends = [bridge(name, centres, halves, gives=pair) for name in ("SUB", "ADD")]
    return bridge("CONCATENATION", *ends, gives=boxes, axis=2)


def _rows(padded: Value, count: Value, batch: int, label: int) -> Value:
    """The first `count` indices, each after its batch and class. The model declares the most."""
    (most,), before = padded.shape, parameter([[0, 0], [1, 0]])
    rows = reshape(padded, (most, 1))
    for width, index in ((2, label), (3, batch)):
        rows = bridge("PADV2", rows, before, parameter(index), gives=rows.like((most, width)))
    end = bridge(
        "CONCATENATION", reshape(count, [1]), parameter([3]), gives=count.like([2]), axis=0
    )
    # SLICE would hold its result to the declared shape.
    return bridge("STRIDED_SLICE", rows, parameter([0, 0]), end, parameter([1, 1]), gives=rows)


@rule("NonMaxSuppression")
def non_max_suppression(node: Node, boxes: Value, scores: Value, *_limits: Value | None) -> Value:
    (batches, classes, count), asked = scores.shape, suppression(node)
    need(asked.most_overlap, "at an iou_threshold of 0, TFLite suppresses boxes that don't touch")
    most = min(asked.most_boxes, count)  # its output is padded to this
    limits = (
        parameter(most, node.input(2)),
        parameter(asked.most_overlap, node.input(3), dtype="float32"),
        parameter(asked.least_score, node.input(4), dtype="float32"),
    )
    corners = _corners(boxes) if node["center_point_box"] else boxes
    gives, parts = (Value("int32", (most,)), Value("int32", ())), []
    for batch, label in np.ndindex(batches, classes):
        inputs = [element(corners, batch), element(scores, batch, label), *limits]
        padded, found = record("NON_MAX_SUPPRESSION_V4", inputs, {}, gives)
        parts.append(_rows(padded, found, batch, label))
    rows = parts[0]
    if len(parts) > 1:
        rows = bridge("CONCATENATION", *parts, gives=rows.like((most * len(parts), 3)), axis=0)
    return cast_to(rows, "int64")
