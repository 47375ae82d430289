"""Reductions, scans, ranking and softmax."""

import math
from dataclasses import replace

from opconform.definitions.definition import magnitudes
from opconform.definitions.registry import define
from opconform.definitions.rewrites import attributes_become_inputs, with_attributes
from opconform.definitions.variants import COMPARING, FLOATING, SAMPLED, SUMMING
from opconform.model.graph import Node, Value, integers

_ALONG_AXES = {"steering": [1], "modernise": attributes_become_inputs(axes=1)}
_ALONG_ONE_AXIS_SINCE = 13
_KEEPS_ZEROS_SINCE = 14


def _reshaping(source: Value, result: Value) -> Node:
    inputs, attrs = [source, integers(*result.shape)], {"allowzero": 1}
    return Node("Reshape", inputs, [result], attrs, opset=_KEEPS_ZEROS_SINCE, is_layout=True)


def _along_one_axis(node: Node) -> list[Node]:
    """Before opset 13, all the axes from `axis` on count as one."""
    x, y = node.first, node.result
    if node.opset >= _ALONG_ONE_AXIS_SINCE or x.axis(node["axis"]) == x.rank - 1:
        return [node]
    shape = (*x.shape[: node["axis"]], math.prod(x.shape[node["axis"] :]))
    rows, results = x.like(shape), y.like(shape)
    rows.data = None if x.data is None else x.data.reshape(shape)
    flat = with_attributes(replace(node, inputs=[rows], outputs=[results]), axis=-1)
    return [_reshaping(x, rows), flat, _reshaping(results, y)]


define("ReduceL1", "ReduceSum", "ReduceSumSquare", **_ALONG_AXES, variants=SUMMING)
define("ReduceL2", "ReduceLogSum", "ReduceLogSumExp", **_ALONG_AXES, variants=FLOATING)
define("ReduceMean", "ReduceProd", **_ALONG_AXES, variants=FLOATING)
define("ReduceMax", "ReduceMin", **_ALONG_AXES, picks_either_zero=True, variants=COMPARING)
define("CumSum", "CumProd", steering=[1], variants=FLOATING)

define("ArgMax", "ArgMin", variants=COMPARING)
define("TopK", steering=[1], modernise=attributes_become_inputs(k=1), variants=COMPARING)

define("Hardmax", modernise=_along_one_axis, variants=FLOATING)
define(
    "Softmax", "LogSoftmax", modernise=_along_one_axis, variants=replace(FLOATING, saturates=False)
)
define("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss", variants=SAMPLED)

define("ReduceSum", "ReduceMean", "CumSum", term_sizes=magnitudes)
define("ArgMax", "ArgMin", "TopK", "Hardmax", jumps="order")
define("ReduceLogSum", jumps="values")
