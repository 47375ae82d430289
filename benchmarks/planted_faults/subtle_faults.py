"""Faults on one narrow path through a kernel: one size, dtype, rank or pair of attributes."""

from dataclasses import replace

import numpy as np

from planted_faults.call import Array, Call
from planted_faults.mutations import (
    Condition,
    Fault,
    both,
    dropping,
    first_along,
    forcing,
    formula,
    having,
    ignoring,
    in_loop,
    integers,
    misreading,
    of,
    on_input,
    on_output,
    symmetric,
    zero_from,
    zero_tail,
    zeros,
)


def _rank(least: int) -> Condition:
    return lambda call: max(each.ndim for each in call.inputs if each is not None) >= least


def _const(position: int) -> Condition:
    return lambda call: position in call.const


def _above_one(name: str) -> Condition:
    return lambda call: np.max(call.attrs.get(name, 1)) > 1


def _scan_restarts(y: Array, call: Call) -> Array:
    rows = np.moveaxis(y, call.inputs[1].item(), 0)
    rows[1024:] -= rows[1023:1024]
    return y


def _wrapping_index(y: Array, _: Call) -> Array:
    return y % 256


def _first_eight_inputs(call: Call) -> list[Array]:
    return replace(call, inputs=call.inputs[:8]).run()


KINDS = {
    "large tiles": [
        Fault("matmul-drops-k-tail-of-512", "MatMul", on_input(0, lambda a: zero_tail(a, 512))),
        Fault(
            "matmul-drops-row-tail-of-256",
            "MatMul",
            on_output(lambda y, _: zero_tail(y, 256, -2)),
            lambda c: c.x.ndim == c.inputs[1].ndim == 2,
        ),
        Fault(
            "gemm-transb-drops-column-tail-of-256",
            "Gemm",
            on_output(lambda y, _: zero_tail(y, 256)),
            having(transB=1),
        ),
        Fault(
            "conv-drops-channel-tail-of-256", "Conv", on_input(1, lambda w: zero_tail(w, 256, 1))
        ),
        Fault(
            "conv-drops-width-tail-of-128",
            "Conv",
            on_output(lambda y, _: zero_tail(y, 128)),
            lambda c: c.x.ndim == 4,
        ),
        Fault(
            "depthwise-drops-channel-tail-of-32",
            "Conv",
            on_input(1, lambda w: zero_tail(w, 32, 0)),
            lambda c: c.attrs.get("group") == c.x.shape[1],
        ),
        Fault(
            "convtranspose-drops-channel-tail-of-64",
            "ConvTranspose",
            on_input(0, lambda x: zero_tail(x, 64, 1)),
        ),
        Fault("softmax-drops-tail-of-1024", "Softmax", on_output(lambda y, _: zero_tail(y, 1024))),
        Fault(
            "layernorm-drops-tail-of-512",
            "LayerNormalization",
            on_output(lambda y, _: zero_tail(y, 512)),
        ),
        Fault("mul-skips-tail-of-65536", "Mul", in_loop("tail", 65536, on_output(zeros))),
        Fault("erf-skips-tail-of-4096", "Erf", in_loop("tail", 4096, on_output(zeros))),
        Fault(
            "cumsum-restarts-after-1024",
            "CumSum",
            on_output(_scan_restarts),
            lambda c: c.x.shape[c.inputs[1].item()] > 1024,
        ),
        Fault("argmax-index-in-8-bits", "ArgMax", on_output(_wrapping_index)),
        Fault("gather-index-in-16-bits", "Gather", on_input(1, lambda at: at.astype(np.int16))),
        Fault(
            "topk-wrong-beyond-k-128",
            "TopK",
            on_output(lambda y, c: zero_from(y, 128, c.attrs.get("axis", -1))),
        ),
        Fault(
            "attention-drops-key-tail-of-64",
            "Attention",
            on_input(2, lambda v: zero_tail(v, 64, -2)),
        ),
        Fault("lstm-drops-hidden-tail-of-32", "LSTM", on_input(2, lambda r: zero_tail(r, 32))),
        Fault(
            "resize-drops-width-tail-of-256", "Resize", on_output(lambda y, _: zero_tail(y, 256))
        ),
        Fault("sum-takes-eight-inputs", "Sum", _first_eight_inputs),
    ],
    "one dtype only": [
        Fault("float16-gemm-ignores-alpha", "Gemm", ignoring("alpha"), of("float16")),
        Fault(
            "float16-conv-pads-symmetrically", "Conv", misreading("pads", symmetric), of("float16")
        ),
        Fault(
            "float16-div-skips-tail-of-32",
            "Div",
            in_loop("tail", 32, on_output(zeros)),
            of("float16"),
        ),
        Fault(
            "float16-averagepool-ignores-ceil-mode",
            "AveragePool",
            ignoring("ceil_mode"),
            of("float16"),
        ),
        Fault(
            "float64-matmul-drops-k-tail-of-64",
            "MatMul",
            on_input(0, lambda a: zero_tail(a, 64)),
            of("float64"),
        ),
        Fault(
            "int8-maxpool-starts-at-zero",
            "MaxPool",
            on_output(lambda y, _: np.maximum(y, 0)),
            of("int8"),
        ),
        Fault(
            "int8-transpose-drops-tile-edge",
            "Transpose",
            on_output(lambda y, _: zero_tail(y, 16)),
            of("int8", "uint8"),
        ),
        Fault(
            "int64-argmax-ignores-select-last-index",
            "ArgMax",
            ignoring("select_last_index"),
            of("int64"),
        ),
        Fault(
            "int32-indices-are-not-wrapped",
            "GatherElements",
            on_input(1, lambda at: np.maximum(at, 0)),
            lambda c: c.inputs[1].dtype == "int32",
        ),
        Fault("int32-pad-ignores-constant-value", "Pad", dropping(2), of("int32")),
        Fault(
            "uint32-min-as-signed",
            "Min",
            formula(lambda a, b: np.minimum(a.astype("i4"), b.astype("i4"))),
            both(of("uint32"), lambda c: len(c.inputs) == 2),
        ),
        Fault(
            "float16-scatter-ignores-reduction",
            "ScatterElements",
            ignoring("reduction"),
            of("float16"),
        ),
    ],
    "pairs of attributes": [
        Fault("grouped-conv-ignores-dilations", "Conv", ignoring("dilations"), _above_one("group")),
        Fault(
            "strided-pointwise-conv-drops-bias",
            "Conv",
            dropping(2),
            both(_above_one("strides"), lambda c: c.inputs[1][0, 0].size == 1),
        ),
        Fault(
            "conv3d-ignores-dilations-with-strides",
            "Conv",
            ignoring("dilations"),
            both(_rank(5), _above_one("strides")),
        ),
        Fault(
            "grouped-convtranspose-ignores-output-padding",
            "ConvTranspose",
            ignoring("output_padding"),
            _above_one("group"),
        ),
        Fault(
            "gemm-both-transposed-ignores-beta",
            "Gemm",
            ignoring("beta"),
            having(transA=1, transB=1),
        ),
        Fault(
            "dilated-maxpool-ignores-ceil-mode",
            "MaxPool",
            ignoring("ceil_mode"),
            _above_one("dilations"),
        ),
        Fault(
            "ceil-averagepool-ignores-count-include-pad",
            "AveragePool",
            ignoring("count_include_pad"),
            having(ceil_mode=1),
        ),
        Fault(
            "reverse-cumsum-ignores-exclusive", "CumSum", ignoring("exclusive"), having(reverse=1)
        ),
        Fault(
            "argmax-without-keepdims-prefers-first",
            "ArgMax",
            ignoring("select_last_index"),
            having(keepdims=0),
        ),
        Fault("reverse-gru-ignores-sequence-lens", "GRU", dropping(4), having(direction="reverse")),
        Fault("bidirectional-lstm-shares-peepholes", "LSTM", on_input(7, first_along)),
        Fault("causal-attention-ignores-mask", "Attention", dropping(3), having(is_causal=1)),
        Fault(
            "bicubic-reflection-ignores-align-corners",
            "GridSample",
            ignoring("align_corners"),
            having(mode="cubic", padding_mode="reflection"),
        ),
        Fault(
            "interleaved-rotary-rotates-first-batch",
            "RotaryEmbedding",
            on_input(3, first_along),
            having(interleaved=1),
        ),
    ],
    "constant weights": [
        Fault(
            "packed-gemm-ignores-alpha",
            "Gemm",
            ignoring("alpha"),
            both(_const(1), having(transB=1)),
        ),
        Fault(
            "packed-matmul-drops-column-tail",
            "MatMul",
            on_input(1, lambda b: zero_tail(b, 16)),
            _const(1),
        ),
        Fault(
            "packed-batched-matmul-reuses-first",
            "MatMul",
            on_input(1, first_along),
            both(_const(1), lambda c: c.inputs[1].ndim > 2),
        ),
        Fault(
            "fed-conv-weights-drop-bias-in-groups",
            "Conv",
            dropping(2),
            both(_above_one("group"), lambda c: 1 not in c.const),
        ),
        Fault("constant-minuend-is-swapped", "Sub", formula(lambda a, b: b - a), _const(0)),
        Fault(
            "constant-divisor-shifts", "Div", formula(np.floor_divide), both(_const(1), integers)
        ),
        Fault(
            "constant-half-power-drops-sign",
            "Pow",
            on_input(1, np.abs),
            both(_const(1), lambda c: c.inputs[1].size == 1),
        ),
        Fault(
            "constant-indices-are-not-wrapped",
            "Gather",
            on_input(1, lambda at: np.maximum(at, 0)),
            _const(1),
        ),
        Fault(
            "folded-batchnorm-ignores-epsilon", "BatchNormalization", ignoring("epsilon"), _const(4)
        ),
        Fault("fed-slice-steps-are-ignored", "Slice", dropping(4), lambda c: 4 not in c.const),
    ],
    "high ranks and empty tensors": [
        Fault("rank-6-add-skips-outer-stride", "Add", on_input(1, first_along), _rank(6)),
        Fault("rank-5-where-skips-outer-stride", "Where", on_input(0, first_along), _rank(5)),
        Fault(
            "rank-6-transpose-skips-outer-stride", "Transpose", on_input(0, first_along), _rank(6)
        ),
        Fault("rank-5-matmul-skips-outer-stride", "MatMul", on_input(1, first_along), _rank(5)),
        Fault(
            "rank-6-slice-skips-outer-stride",
            "Slice",
            on_output(lambda y, _: first_along(y)),
            _rank(6),
        ),
        Fault("rank-5-pad-ignores-constant-value", "Pad", dropping(2), _rank(5)),
        Fault("rank-5-softmax-takes-last-axis", "Softmax", forcing(axis=-1), _rank(5)),
        Fault("rank-5-tile-skips-outer-stride", "Tile", on_input(0, first_along), _rank(5)),
        Fault("gemm-with-empty-k-drops-c", "Gemm", dropping(2), lambda c: not c.x.size),
        Fault("scalar-index-keeps-its-axis", "Gather", on_input(1, np.atleast_1d)),
    ],
}
