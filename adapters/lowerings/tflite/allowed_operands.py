"""What TFLite documents that its operators take, from its quantisation spec and `tfl_ops.td`.

Kernels don't check all of it: outside these limits some abort, or quietly compute something else.
"""

from collections.abc import Sequence

import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.core import Call, NoIntegerKernel, Value, need
from opconform.adapters.lowerings.tflite.layout import channel_axis
from opconform.adapters.lowerings.tflite.schema import FLOAT8S
from opconform.model.case import Quant


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COMPARISONS = _names("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL")
# These never look at a scale, so they take plain integers too.
_MOVING = _names(
    "ARG_MAX ARG_MIN BROADCAST_TO CONCATENATION DEPTH_TO_SPACE EXPAND_DIMS GATHER GATHER_ND "
    "MAXIMUM MINIMUM MIRROR_PAD PAD PADV2 REDUCE_MAX REDUCE_MIN RESHAPE RESIZE_NEAREST_NEIGHBOR "
    "REVERSE_SEQUENCE SELECT_V2 SHAPE SLICE SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE STRIDED_SLICE "
    "TILE TOPK_V2 TRANSPOSE"
)
_KEEPS_SCALE = _MOVING | _names("AVERAGE_POOL_2D MAX_POOL_2D RESIZE_BILINEAR")
_WEIGHTED = _names("CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED TRANSPOSE_CONV")
_RESCALING = {
    "int8": _COMPARISONS
    | _names(
        "ABS ADD BATCH_MATMUL DIV ELU EXP GELU HARD_SWISH LEAKY_RELU LOG MEAN MUL PRELU "
        "REDUCE_PROD RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 SQRT SUB SUM"
    ),
    "uint8": _COMPARISONS
    | _names(
        "ADD DIV GELU HARD_SWISH LEAKY_RELU MEAN MUL PRELU RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 "
        "SUB SUM"
    ),
    "int16": _names(
        "ABS ADD BATCH_MATMUL DIV EQUAL EXP LEAKY_RELU MEAN MUL NOT_EQUAL REDUCE_PROD RELU SQRT "
        "SUB SUM"
    ),
}
# The one (scale, zero point) that the output may have, for each dtype.
_UNIT = {"int8": (1 / 256, -128), "uint8": (1 / 256, 0), "int16": (1 / 32768, 0)}
_SIGNED_UNIT = {"int8": (1 / 128, 0), "uint8": (1 / 128, 128)}
_FIXED_OUTPUT = {
    "LOGISTIC": _UNIT,
    "SOFTMAX": _UNIT,
    "TANH": {**_SIGNED_UNIT, "int16": (1 / 32768, 0)},
    "L2_NORMALIZATION": _SIGNED_UNIT,
    "LOG_SOFTMAX": {"int8": (1 / 16, 127), "uint8": (1 / 16, 255)},
}
_READS_SCALE = (_RESCALING["int8"] | _WEIGHTED | _KEEPS_SCALE | _FIXED_OUTPUT.keys()) - _MOVING
_TAKES_PLAIN_INT16 = _names("ABS ADD EQUAL GREATER_EQUAL LESS MUL")
# Few kernels know the narrowest types, and the others don't all check.
_RESHAPING = _names("EXPAND_DIMS RESHAPE SHAPE SQUEEZE")
_CONVERTING = _names("CAST DEQUANTIZE QUANTIZE")
_MOVES_FLOAT8 = _names("BROADCAST_TO CONCATENATION FILL GATHER GATHER_ND PAD PADV2 SPLIT SPLIT_V")
_TAKEN_ONLY_BY = {
    "int2": _CONVERTING,
    "uint4": _CONVERTING,
    "int4": _CONVERTING | _names("CONCATENATION DYNAMIC_UPDATE_SLICE GATHER SLICE TRANSPOSE"),
    **dict.fromkeys(FLOAT8S, _CONVERTING | _RESHAPING | _MOVES_FLOAT8),
}

_BROADCAST_RANKS = {
    **dict.fromkeys(_COMPARISONS | _names("FLOOR_MOD POW PRELU"), 4),
    **dict.fromkeys(_names("MAXIMUM MINIMUM SELECT_V2"), 5),
    **dict.fromkeys(_names("ADD DIV MUL SUB"), 6),
}
_RANKS = {
    **dict.fromkeys(_names("BATCH_MATMUL PAD PADV2 STABLEHLO_REDUCE_WINDOW"), 5),
    "SLICE": 6,
    **dict.fromkeys(_names("BROADCAST_TO TRANSPOSE"), 8),
    **dict.fromkeys(_names("STABLEHLO_GATHER STABLEHLO_PAD STABLEHLO_SCATTER"), 8),
}


def check(calls: Sequence[Call]) -> None:
    """Raises NoLowering, or NoIntegerKernel, unless TFLite defines these calls of one rule."""
    kernels = [call for call in calls if call.role == "operator"]
    is_integer = any(each.quant for call in kernels for each in (*call.operands, *call.results))
    if is_integer and len(kernels) > 1 and any(call.op not in _KEEPS_SCALE for call in kernels):
        raise NoIntegerKernel("the steps in between have no quantisation")
    for call in calls:
        _check_rank(call)
        _check_narrow_types(call)
        if call.role != "layout" and call.op not in ("QUANTIZE", "DEQUANTIZE"):
            _check_types(call)


def _check_narrow_types(call: Call) -> None:
    for dtype in dict.fromkeys(tensor.dtype for tensor in (*call.operands, *call.results)):
        is_taken = dtype not in _TAKEN_ONLY_BY or call.op in _TAKEN_ONLY_BY[dtype]
        need(is_taken, f"TFLite defines no {call.op} of {dtype}")


def _check_types(call: Call) -> None:
    tensors = [*call.operands, *call.results]
    if any(tensor.quant for tensor in tensors):
        operands = [
            each for each in tensors if each.quant or each.dtype not in ("int32", "int64", "bool")
        ]
        if not _has_integer_kernel(call, operands):
            raise NoIntegerKernel(f"TFLite defines no {call.op} for this quantisation")
    elif reads_as_quantised(call.op, call.operands[0]):
        raise NoLowering(f"TFLite's {call.op} takes {call.operands[0].dtype} only as quantised")


def reads_as_quantised(builtin: str, x: Value) -> bool:
    """Whether `x` holds plain integers, and the builtin would look for their scale."""
    if x.quant or builtin not in _READS_SCALE or x.dtype not in _RESCALING:
        return False
    return x.dtype != "int16" or builtin not in _TAKES_PLAIN_INT16


def _check_rank(call: Call) -> None:
    limit = _RANKS.get(call.op)
    if len({each.shape for each in call.operands}) > 1:
        limit = _BROADCAST_RANKS.get(call.op, limit)
    fits = limit is None or max(each.rank for each in call.operands) <= limit
    need(fits, f"TFLite defines this {call.op} for at most {limit} dimensions")


def _is_activation(value: Value) -> bool:
    if not value.quant or channel_axis(value) is not None or value.dtype not in _RESCALING:
        return False
    return value.dtype != "int16" or value.quant.zero_point == (0,)


def _has_integer_kernel(call: Call, operands: list[Value]) -> bool:
    if call.op in _WEIGHTED:
        return _takes_weights(call)
    dtype = operands[0].dtype
    if not all(_is_activation(each) and each.dtype == dtype for each in operands):
        return False
    scales = [(each.quant.scale[0], each.quant.zero_point[0]) for each in operands if each.quant]
    if call.op in _KEEPS_SCALE:
        return len(set(scales)) == 1
    if fixed := _FIXED_OUTPUT.get(call.op, {}).get(dtype):
        return scales[-1] == fixed
    return call.op in _RESCALING[dtype]


def _takes_weights(call: Call) -> bool:
    inputs = call.operands
    if call.op == "TRANSPOSE_CONV":
        inputs = [inputs[2], inputs[1], *inputs[3:]]
    x, weights, *bias = inputs
    if not (x.quant and weights.quant and _is_activation(x) and _is_activation(call.results[0])):
        return False
    if x.dtype == "uint8":
        fits = weights.dtype == "uint8" and channel_axis(weights) is None
    else:
        output_axis = 3 if call.op == "DEPTHWISE_CONV_2D" else 0
        fits = weights.dtype == "int8" and channel_axis(weights) in (None, output_axis)
        fits = fits and not any(weights.quant.zero_point)
    product = bias_scale(x.quant, weights.quant)
    return fits and x.dtype == call.results[0].dtype and all(_is_bias(b, x, product) for b in bias)


def bias_scale(x: Quant, weights: Quant) -> tuple[float, ...]:
    return tuple(float(np.float32(x.scale[0] * each)) for each in weights.scale)


def _is_bias(bias: Value, x: Value, scale: tuple[float, ...]) -> bool:
    if not bias.quant or bias.dtype != ("int64" if x.dtype == "int16" else "int32"):
        return False
    matches = np.allclose(bias.quant.scale, scale, rtol=1e-6, atol=0)
    return bool(matches) and not any(bias.quant.zero_point)


def need_symmetric_range(weights: Value) -> None:
    """Kernels may rely on int8 weights being within ±127."""
    if weights.quant and weights.dtype == "int8" and (weights.values == -128).any():
        raise NoIntegerKernel("TFLite's int8 weights exclude -128")
