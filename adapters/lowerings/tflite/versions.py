"""An operator's version: the first that has every feature that the node uses.

Delegates and older runtimes decline a node by it. The numbers are from LiteRT's `op_version.cc`.
"""

from collections.abc import Iterator

from opconform.adapters.lowerings.core import Call
from opconform.adapters.lowerings.tflite.layout import channel_axis
from opconform.adapters.lowerings.tflite.schema import FLOAT8S

_NARROW = {"int8": 2, "int16": 3}
_BY_GROUP: dict[str, dict[str, int]] = {
    "AVERAGE_POOL_2D MAX_POOL_2D LOGISTIC TANH RELU6 MIRROR_PAD TOPK_V2": _NARROW,
    "MEAN REDUCE_MAX REDUCE_MIN LESS GREATER_EQUAL": _NARROW,
    "DEPTH_TO_SPACE SPACE_TO_DEPTH SUM GREATER LESS_EQUAL": {"int8": 2},
    "L2_NORMALIZATION LOG_SOFTMAX": {"int8": 2},
    "EXP LOG SQRT REDUCE_PROD FLOOR_MOD": {"int8": 2, "int16": 2},
    "ARG_MAX ARG_MIN": {"int8": 2, "bool": 3},
    "MAXIMUM MINIMUM": {"int8": 2, "broadcast_5d": 3, "int16": 4},
    "PAD PADV2": {**_NARROW, "5d": 4, "bool": 5, "float8": 6},
    "SIN COS": {"float16": 2},
    "RESIZE_BILINEAR": {"int8": 2, "half_pixel_centers": 3, "int16": 4},
    "RESIZE_NEAREST_NEIGHBOR": {"int8": 2, "half_pixel_centers": 3, "align_corners": 3, "int16": 4},
    "ABS": {"int8": 2, "uint8": 2, "int16": 3, "plain_int16": 4, "int32": 5},
    "ADD": {**_NARROW, "int64": 4, "plain_int16": 5, "float16": 6},
    "BATCH_MATMUL": _NARROW,
    "BROADCAST_TO": {"always": 2, "int8": 3, "int16": 3, "float8": 4},
    "CAST": {
        "uint32": 2,
        "int8": 3,
        "uint16": 4,
        "float16": 5,
        "float64": 5,
        "int4": 6,
        "bfloat16": 7,
        "int2": 8,
        "uint4": 8,
        "float8": 9,
    },
    "CONCATENATION": {**_NARROW, "uint32": 4, "int4": 5, "float16": 6, "float8": 7},
    "CONV_2D": {"int8": 3, "int16": 4, "grouped": 6},
    "DEPTHWISE_CONV_2D": {"dilated": 2, "int8": 3, "int16": 5},
    "DEQUANTIZE": {**_NARROW, "per_channel": 5, "int4": 6, "int2": 7, "uint4": 8},
    "DIV": {"broadcast_5d": 2},
    "DYNAMIC_UPDATE_SLICE": {"float16": 3, "int16": 4, "int4": 5, "bfloat16": 6},
    "EQUAL": {"int8": 2, "string": 3, "int16": 5},
    "FILL": {"bool": 2, "string": 2, "int8": 3, "int16": 3, "float16": 4, "float8": 5},
    "FULLY_CONNECTED": {"int8": 4, "keep_num_dims": 5, "two_inputs": 6, "int16": 7},
    "GATHER": {"int8": 2, "bool": 3, "int16": 4, "batch_dims": 5, "int4": 7, "float8": 8},
    "GATHER_ND": {"string": 2, "int16": 3, "bool": 5, "float8": 6},
    "GELU": {"int8": 2, "uint8": 2, "float16": 3},
    "LEAKY_RELU": {"int16": 2},
    "MUL": {
        "int8": 2,
        "magnifies": 3,
        "int16": 4,
        "int64": 5,
        "complex64": 6,
        "plain_int16": 7,
        "uint32": 7,
        "float16": 8,
    },
    "NOT_EQUAL": {"int8": 2, "string": 3, "int16": 4},
    "PACK": {**_NARROW, "uint32": 4},
    "QUANTIZE": {"int16": 2, "per_channel": 3, "int4": 4, "uint4": 5},
    "RANGE": {"int64": 2},
    "RELU": {**_NARROW, "uint8": 2},
    "REVERSE_V2": {"bool": 2, "int8": 3},
    "SELECT_V2": {"uint32": 2},
    "SIGN": {"int32": 2},
    "SLICE": {"int8": 2, "string": 3, "int16": 4, "5d": 5, "uint32": 6, "int4": 7, "float16": 8},
    "SOFTMAX": {**_NARROW, "float16": 4},
    "SPLIT": {"int8": 2, "int32": 3, "int16": 4, "float8": 5},
    "SPLIT_V": {"int8": 2, "float8": 3},
    "SQUEEZE": {"string": 2},
    "STRIDED_SLICE": {"int8": 2, "bool": 3, "5d": 4, "string": 5, "uint32": 7},
    "SUB": {"int8": 2, "broadcast_5d": 3, "int64": 4, "int16": 5},
    "TILE": {"string": 2, "int8": 3},
    "TRANSPOSE": {
        "int8": 2,
        "bool": 3,
        "5d": 4,
        "int16": 5,
        "6d": 6,
        "int4": 7,
        "7d": 8,
        "bfloat16": 8,
        "float16": 9,
    },
    "TRANSPOSE_CONV": {"int8": 2, "four_inputs": 3, "activation": 4},
    "WHERE": {"not_bool": 2},
}
_SINCE = {name: since for group, since in _BY_GROUP.items() for name in group.split()}
# Where the tensor whose type counts is not the first input.
_TYPED_BY = {"FILL": 1, "SELECT_V2": 1, "SPLIT": 1, "TRANSPOSE_CONV": 1}


def version(call: Call) -> int:
    since = _SINCE.get(call.op)
    return max(since.get(feature, 1) for feature in _features(call)) if since else 1


def _features(call: Call) -> Iterator[str]:
    inputs = call.operands
    x, output = inputs[_TYPED_BY.get(call.op, 0)], call.results[0]
    yield from ("always", x.dtype, f"{'' if x.quant else 'plain_'}{x.dtype}")
    yield from (name for name, setting in call.kwargs.items() if setting)
    yield from (f"{rank}d" for rank in range(5, x.rank + 1))
    yield {2: "two_inputs", 4: "four_inputs"}.get(len(inputs), "")
    if call.op in ("CAST", "QUANTIZE"):
        yield output.dtype
    if x.dtype in FLOAT8S or output.dtype in FLOAT8S:
        yield "float8"
    if x.dtype != "bool":
        yield "not_bool"
    if any(channel_axis(each) is not None for each in (x, output)):
        yield "per_channel"
    if output.rank > 4 and x.shape != inputs[-1].shape:
        yield "broadcast_5d"
    if max(call.kwargs.get(f"dilation_{side}", 1) for side in "hw") > 1:
        yield "dilated"
    if call.op == "CONV_2D" and x.shape[3] != inputs[1].shape[3]:
        yield "grouped"
    other = inputs[-1].quant
    if x.quant and other and output.quant:
        yield "magnifies" if x.quant.scale[0] * other.scale[0] >= output.quant.scale[0] else ""
