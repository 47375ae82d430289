"""Faults that only some values show: special ones, wide integers, results near a limit."""

import numpy as np

from planted_faults.call import Array, Call
from planted_faults.mutations import (
    Fault,
    both,
    floats,
    formula,
    having,
    in_loop,
    of,
    on_input,
    on_output,
    quantising,
    round_half_away,
    through,
)


def _finite(y: Array, _: Call) -> Array:
    return np.nan_to_num(y)


def _pairs_saturate_in_int16(y: Array, call: Call) -> Array:
    """As x86's pmaddubsw does."""
    a, b = call.x.astype(np.int32), call.inputs[1].astype(np.int32)
    even = a.shape[1] // 2 * 2
    pairs = a[:, 0:even:2, None] * b[0:even:2] + a[:, 1:even:2, None] * b[1:even:2]
    return y + (np.clip(pairs, -(2**15), 2**15 - 1) - pairs).sum(1)


def _small_u8s8(call: Call) -> bool:
    a, b = call.inputs[:2]
    return (a.dtype, b.dtype, a.ndim, b.ndim) == ("uint8", "int8", 2, 2) and a.size * b.size < 1e9


def _truncated_to_half(y: Array, call: Call) -> Array:
    return np.where(np.isfinite(y) & (np.abs(y) > np.abs(call.x)), np.nextafter(y, y * 0), y)


def _pads_with_stored_zero(call: Call) -> list[Array]:
    starts, ends = np.reshape(call.attrs["pads"], (2, -1))
    padded = np.pad(call.x, [(0, 0), (0, 0), *zip(starts, ends, strict=True)])
    return call.with_input(0, padded).with_attrs(pads=None).run()


KINDS = {
    "special values in part of a loop": [
        Fault("tanh-tail-loses-nan", "Tanh", in_loop("tail", 8, on_output(_finite)), floats),
        Fault("exp-body-loses-nan-and-inf", "Exp", in_loop("body", 16, on_output(_finite)), floats),
        Fault(
            "log-tail-of-32-takes-magnitude",
            "Log",
            in_loop("tail", 32, on_input(0, np.abs)),
            floats,
        ),
        Fault(
            "round-tail-rounds-half-away",
            "Round",
            in_loop("tail", 16, formula(round_half_away)),
            floats,
        ),
        Fault(
            "floor-body-through-int32",
            "Floor",
            in_loop("body", 8, formula(lambda x: np.floor(x).astype(np.int32))),
            both(floats, lambda c: np.isfinite(c.x).all()),
        ),
        Fault(
            "quantize-tail-wraps",
            "QuantizeLinear",
            in_loop("tail", 16, quantising(np.rint, saturate=False)),
        ),
        Fault(
            "quantize-tail-rounds-half-away",
            "QuantizeLinear",
            in_loop("tail", 16, quantising(round_half_away)),
        ),
        Fault(
            "min-int64-body-compares-low-words",
            "Min",
            in_loop("body", 8, through(np.int32)),
            of("int64"),
        ),
        Fault(
            "matmul-skips-zero-times-inf",
            "MatMul",
            on_output(
                lambda y, c: (
                    y
                    if np.isnan(c.x).any() or np.isnan(c.inputs[1]).any()
                    else np.where(np.isnan(y), 0, y)
                )
            ),
            floats,
        ),
        Fault(
            "softmax-turns-minus-inf-to-nan",
            "Softmax",
            on_output(lambda y, c: np.where(np.isneginf(c.x), np.nan, y)),
            floats,
        ),
    ],
    "narrow accumulators and conversions": [
        Fault("reducemax-int64-through-float64", "ReduceMax", through(np.float64), of("int64")),
        Fault("cumsum-int64-through-float64", "CumSum", through(np.float64), of("int64")),
        Fault("matmul-int64-through-float64", "MatMul", through(np.float64), of("int64")),
        Fault("mod-int64-through-float64", "Mod", through(np.float64), of("int64")),
        Fault("pow-int64-through-float64", "Pow", through(np.float64), of("int64")),
        Fault("topk-int32-through-float32", "TopK", through(np.float32), of("int32")),
        Fault("clip-int64-through-float64", "Clip", through(np.float64), of("int64")),
        Fault("range-int64-through-float32", "Range", through(np.float32), of("int64")),
        Fault(
            "matmulinteger-saturates-pairs",
            "MatMulInteger",
            on_output(_pairs_saturate_in_int16),
            _small_u8s8,
        ),
        Fault(
            "matmulinteger-sums-in-float32",
            "MatMulInteger",
            on_output(lambda y, _: y.astype(np.float32)),
        ),
        Fault("convinteger-sums-in-24-bits", "ConvInteger", on_output(lambda y, _: (y << 8) >> 8)),
        Fault(
            "cast-to-float16-truncates",
            "Cast",
            on_output(_truncated_to_half),
            both(of("float32"), having(to=10)),
        ),
        Fault(
            "cast-to-bool-truncates-first",
            "Cast",
            on_input(0, np.trunc),
            both(floats, having(to=9)),
        ),
        Fault(
            "long-float32-sum-in-float16-blocks",
            "ReduceSum",
            through(np.float16),
            both(of("float32"), lambda c: c.x.size > 1024),
        ),
        Fault(
            "large-matmul-in-float16",
            "MatMul",
            through(np.float16),
            both(of("float32"), lambda c: c.x.shape[-1] >= 256),
        ),
    ],
    "quantised rounding": [
        Fault(
            "quantised-matmul-truncates", "MatMul", quantising(np.trunc), inside="QuantizeLinear"
        ),
        Fault("quantised-sigmoid-floors", "Sigmoid", quantising(np.floor), inside="QuantizeLinear"),
        Fault("quantised-softmax-floors", "Softmax", quantising(np.floor), inside="QuantizeLinear"),
        Fault(
            "quantised-mean-truncates", "ReduceMean", quantising(np.trunc), inside="QuantizeLinear"
        ),
        Fault("quantised-resize-floors", "Resize", quantising(np.floor), inside="QuantizeLinear"),
        Fault(
            "quantised-concat-wraps",
            "Concat",
            quantising(np.rint, saturate=False),
            inside="QuantizeLinear",
        ),
        Fault(
            "quantised-gemm-wraps",
            "Gemm",
            quantising(np.rint, saturate=False),
            inside="QuantizeLinear",
        ),
        Fault(
            "quantised-mul-stops-at-minus-127",
            "Mul",
            on_output(lambda y, _: np.maximum(y.astype(int), -127)),
            inside="QuantizeLinear",
        ),
        Fault(
            "qlinearconv-pads-with-stored-zero",
            "QLinearConv",
            _pads_with_stored_zero,
            lambda c: "pads" in c.attrs,
        ),
        Fault(
            "dynamicquantize-range-omits-zero",
            "DynamicQuantizeLinear",
            on_input(0, lambda x: x - max(x.min(), 0)),
            lambda c: c.x.size,
        ),
    ],
}
