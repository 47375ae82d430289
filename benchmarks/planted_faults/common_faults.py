"""Faults of the kinds that are found again and again in operator kernels."""

import numpy as np

from planted_faults.call import Array, Call
from planted_faults.mutations import (
    Fault,
    all_as_first,
    both,
    defaulting,
    dropping,
    first_along,
    floats,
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
    quantising,
    reducing,
    round_half_away,
    symmetric,
    through,
    to_tf32,
    zero_tail,
    zeros,
)


def _naive_softmax(_: Array, call: Call) -> Array:
    powers = np.exp(call.x)
    return powers / powers.sum(call.attrs.get("axis", -1), keepdims=True)


def _tanh_by_exp(x: Array) -> Array:
    power = np.exp(2 * x.astype(np.float32)).astype(np.float64)
    return np.where(np.isinf(power), np.nan, np.tanh(x))


def _one_pass_layer_norm(_: Array, call: Call) -> Array:
    x, axes = call.x, tuple(range(call.attrs.get("axis", -1) % call.x.ndim, call.x.ndim))
    mean = x.mean(axes, keepdims=True)
    variance = (x * x).mean(axes, keepdims=True) - mean * mean
    y = (x - mean) / np.sqrt(variance + call.attrs.get("epsilon", 1e-5)) * call.inputs[1]
    return y + call.inputs[2] if call.has(2) else y


def _tf32_operands(call: Call) -> list[Array]:
    return call.with_input(0, to_tf32(call.x)).with_input(1, to_tf32(call.inputs[1])).run()


def _swapped(call: Call) -> list[Array]:
    return call.with_input(0, call.inputs[1]).with_input(1, call.x).run()


def _topk_prefers_last(call: Call) -> list[Array]:
    axis = call.attrs.get("axis", -1)
    values, indices = call.with_input(0, np.flip(call.x, axis)).run()
    return [values, call.x.shape[axis] - 1 - indices]


def _non_negative(values: Array) -> Array:
    return np.maximum(values, 0)


KINDS = {
    "loop tails": [
        Fault("add-skips-tail-of-8", "Add", in_loop("tail", 8, on_output(zeros))),
        Fault("relu-skips-tail-of-64", "Relu", in_loop("tail", 64, formula(np.copy))),
        Fault("exp-skips-tail-of-16", "Exp", in_loop("tail", 16, on_output(zeros))),
        Fault("cast-skips-tail-of-32", "Cast", in_loop("tail", 32, on_output(zeros))),
        Fault("where-skips-tail-of-16", "Where", in_loop("tail", 16, on_output(zeros))),
        Fault("matmul-drops-k-tail-of-16", "MatMul", on_input(0, lambda a: zero_tail(a, 16))),
        Fault("gemm-drops-column-tail-of-32", "Gemm", on_output(lambda y, _: zero_tail(y, 32))),
        Fault("conv-drops-channel-tail-of-8", "Conv", on_input(1, lambda w: zero_tail(w, 8, 1))),
        Fault("conv-drops-filter-tail-of-16", "Conv", on_input(1, lambda w: zero_tail(w, 16, 0))),
        Fault("reducesum-drops-tail-of-128", "ReduceSum", on_input(0, lambda x: zero_tail(x, 128))),
        Fault("transpose-drops-tile-edge", "Transpose", on_output(lambda y, _: zero_tail(y, 32))),
        Fault("maxpool-drops-channel-tail", "MaxPool", on_input(0, lambda x: zero_tail(x, 8, 1))),
    ],
    "ignored attributes and inputs": [
        Fault("conv-ignores-dilations", "Conv", ignoring("dilations")),
        Fault("convtranspose-ignores-output-padding", "ConvTranspose", ignoring("output_padding")),
        Fault(
            "averagepool-ignores-count-include-pad", "AveragePool", ignoring("count_include_pad")
        ),
        Fault("maxpool-ignores-storage-order", "MaxPool", ignoring("storage_order")),
        Fault("gemm-ignores-beta", "Gemm", ignoring("beta")),
        Fault("argmin-ignores-select-last-index", "ArgMin", ignoring("select_last_index")),
        Fault("resize-ignores-cubic-coefficient", "Resize", ignoring("cubic_coeff_a")),
        Fault("lstm-ignores-clip", "LSTM", ignoring("clip")),
        Fault("gru-ignores-linear-before-reset", "GRU", ignoring("linear_before_reset")),
        Fault("rnn-ignores-sequence-lens", "RNN", dropping(4)),
        Fault("pad-ignores-constant-value", "Pad", dropping(2)),
        Fault("nll-ignores-class-weights", "NegativeLogLikelihoodLoss", dropping(2)),
        Fault("attention-ignores-softcap", "Attention", ignoring("softcap")),
        Fault("reshape-ignores-allowzero", "Reshape", ignoring("allowzero")),
    ],
    "wrong defaults": [
        Fault("leakyrelu-defaults-to-0.2", "LeakyRelu", defaulting(alpha=0.2)),
        Fault("softmax-defaults-to-axis-1", "Softmax", defaulting(axis=1)),
        Fault("layernorm-defaults-to-1e-6", "LayerNormalization", defaulting(epsilon=1e-6)),
        Fault("batchnorm-defaults-to-1e-3", "BatchNormalization", defaulting(epsilon=1e-3)),
        Fault("hardsigmoid-defaults-to-a-sixth", "HardSigmoid", defaulting(alpha=1 / 6)),
        Fault("reducemean-defaults-to-dropping-dims", "ReduceMean", defaulting(keepdims=0)),
        Fault("depthtospace-defaults-to-crd", "DepthToSpace", defaulting(mode="CRD")),
        Fault("resize-defaults-to-floor", "Resize", defaulting(nearest_mode="floor")),
        Fault("lrn-defaults-to-beta-0.5", "LRN", defaulting(beta=0.5)),
    ],
    "axes, indices and geometry": [
        Fault("gather-clamps-negative-indices", "Gather", on_input(1, _non_negative)),
        Fault("gathernd-clamps-negative-indices", "GatherND", on_input(1, _non_negative)),
        Fault("scatternd-clamps-negative-indices", "ScatterND", on_input(1, _non_negative)),
        Fault("onehot-clamps-negative-indices", "OneHot", on_input(0, _non_negative)),
        Fault("pad-does-not-crop", "Pad", on_input(1, _non_negative)),
        Fault(
            "concat-takes-negative-axis-as-last", "Concat", misreading("axis", lambda a: max(a, -1))
        ),
        Fault(
            "cumsum-takes-negative-axis-as-last", "CumSum", on_input(1, lambda a: np.maximum(a, -1))
        ),
        Fault("conv-pads-symmetrically", "Conv", misreading("pads", symmetric)),
        Fault(
            "conv-pads-same-lower-as-upper",
            "Conv",
            forcing(auto_pad="SAME_UPPER"),
            having(auto_pad="SAME_LOWER"),
        ),
        Fault("averagepool-uses-first-stride", "AveragePool", misreading("strides", all_as_first)),
        Fault("pad-reflects-as-edge", "Pad", forcing(mode="edge"), having(mode="reflect")),
        Fault(
            "transpose-inverts-perm",
            "Transpose",
            misreading("perm", lambda p: np.argsort(p).tolist()),
        ),
        Fault(
            "slice-truncates-ends-to-int32",
            "Slice",
            on_input(2, lambda ends: ends.astype(np.int32)),
        ),
        Fault("trilu-takes-k-unsigned", "Trilu", on_input(1, np.abs)),
    ],
    "broadcasting, batches and channels": [
        Fault("sub-swaps-to-broadcast", "Sub", _swapped, lambda c: c.x.size < c.inputs[1].size),
        Fault("less-swaps-to-broadcast", "Less", _swapped, lambda c: c.x.size < c.inputs[1].size),
        Fault(
            "matmul-reuses-first-batch",
            "MatMul",
            on_input(1, first_along),
            lambda c: c.inputs[1].ndim > 2,
        ),
        Fault("conv-reuses-first-image", "Conv", on_input(0, first_along)),
        Fault(
            "resize-reuses-first-image", "Resize", on_input(0, first_along), lambda c: c.x.ndim == 4
        ),
        Fault("gridsample-reuses-first-grid", "GridSample", on_input(1, first_along)),
        Fault("prelu-uses-first-slope", "PRelu", on_input(1, first_along)),
        Fault("instancenorm-uses-first-bias", "InstanceNormalization", on_input(2, first_along)),
        Fault("qlinearconv-uses-first-scale", "QLinearConv", on_input(4, first_along)),
        Fault("dequantize-uses-first-zero-point", "DequantizeLinear", on_input(2, first_along)),
        Fault("gemm-reuses-first-row-of-c", "Gemm", on_input(2, first_along)),
    ],
    "integer width and sign": [
        Fault("add-int64-through-int32", "Add", through(np.int32), of("int64")),
        Fault("mul-int32-through-float32", "Mul", through(np.float32), of("int32")),
        Fault("equal-int32-through-float32", "Equal", through(np.float32), of("int32")),
        Fault("max-int64-through-float64", "Max", through(np.float64), of("int64")),
        Fault("gather-int64-through-int32", "Gather", through(np.int32), of("int64")),
        Fault("reducesum-int32-through-float32", "ReduceSum", through(np.float32), of("int32")),
        Fault("cast-int64-through-float32", "Cast", through(np.float32), of("int64")),
        Fault(
            "greater-uint8-as-signed",
            "Greater",
            formula(lambda a, b: a.astype("i1") > b.astype("i1")),
            of("uint8"),
        ),
        Fault("div-floors-integers", "Div", formula(np.floor_divide), integers),
        Fault("mod-takes-sign-of-dividend", "Mod", formula(np.fmod), integers),
    ],
    "precision": [
        Fault("matmul-in-tf32", "MatMul", _tf32_operands, of("float32")),
        Fault("conv-in-tf32", "Conv", _tf32_operands, of("float32")),
        Fault("sigmoid-in-float16", "Sigmoid", through(np.float16), of("float32")),
        Fault("resize-in-float16", "Resize", through(np.float16), of("float32")),
        Fault("sqrt-float64-in-float32", "Sqrt", through(np.float32), of("float64")),
        Fault("reducemean-float64-in-float32", "ReduceMean", through(np.float32), of("float64")),
        Fault("concat-float64-in-float32", "Concat", through(np.float32), of("float64")),
        Fault("gelu-always-by-tanh", "Gelu", forcing(approximate="tanh")),
        Fault(
            "reciprocal-unrefined",
            "Reciprocal",
            formula(lambda x: 1 / x * (1 + 2.0**-13)),
            of("float32"),
        ),
        Fault("selu-with-short-constants", "Selu", defaulting(alpha=1.673, gamma=1.051)),
    ],
    "unstable formulas": [
        Fault("softmax-without-shift", "Softmax", on_output(_naive_softmax), floats),
        Fault(
            "logsoftmax-as-log-of-softmax",
            "LogSoftmax",
            on_output(lambda y, _: np.log(np.exp(y))),
            floats,
        ),
        Fault("softplus-overflows", "Softplus", formula(lambda x: np.log1p(np.exp(x))), floats),
        Fault(
            "sigmoid-overflows", "Sigmoid", formula(lambda x: np.exp(x) / (1 + np.exp(x))), floats
        ),
        Fault("tanh-overflows", "Tanh", formula(_tanh_by_exp), of("float32")),
        Fault(
            "logsumexp-without-shift",
            "ReduceLogSumExp",
            reducing(lambda x, axes: np.log(np.exp(x).sum(axes))),
            floats,
        ),
        Fault(
            "layernorm-variance-in-one-pass",
            "LayerNormalization",
            on_output(_one_pass_layer_norm),
            of("float32"),
        ),
        Fault(
            "asinh-cancels-below-zero",
            "Asinh",
            formula(lambda x: np.log(x + np.sqrt(x * x + 1))),
            floats,
        ),
        Fault(
            "sin-reduces-range-in-float32",
            "Sin",
            on_input(0, lambda x: np.fmod(x, np.float32(2 * np.pi))),
            of("float32"),
        ),
    ],
    "special values": [
        Fault("reducemax-starts-at-zero", "ReduceMax", on_output(lambda y, _: np.maximum(y, 0))),
        Fault("maxpool-starts-at-zero", "MaxPool", on_output(lambda y, _: np.maximum(y, 0))),
        Fault(
            "globalmaxpool-starts-at-zero",
            "GlobalMaxPool",
            on_output(lambda y, _: np.maximum(y, 0)),
        ),
        Fault(
            "reducemin-starts-at-largest-finite",
            "ReduceMin",
            on_output(lambda y, _: np.minimum(y, np.finfo(y.dtype).max)),
            floats,
        ),
        Fault(
            "pow-by-exp-and-log",
            "Pow",
            on_output(lambda y, c: np.where(c.x < 0, np.nan, y)),
            floats,
        ),
        Fault(
            "where-by-multiplying",
            "Where",
            formula(lambda c, x, y: c * x + ~c * y),
            lambda c: c.inputs[1].dtype.kind == "f",
        ),
        Fault("greaterorequal-as-not-less", "GreaterOrEqual", formula(lambda a, b: ~(a < b))),
        Fault(
            "exp-clamps-its-argument",
            "Exp",
            on_input(0, lambda x: np.clip(x, -88, 88)),
            of("float32"),
        ),
        Fault("neg-as-zero-minus", "Neg", formula(lambda x: 0 - x), floats),
        Fault("sign-of-zero-is-one", "Sign", formula(lambda x: np.where(x < 0, -1, 1))),
        Fault(
            "reduceprod-of-nothing-is-zero", "ReduceProd", on_output(zeros), lambda c: not c.x.size
        ),
    ],
    "ties, rounding and saturation": [
        Fault("round-half-away", "Round", formula(round_half_away), floats),
        Fault("argmax-prefers-last", "ArgMax", forcing(select_last_index=1)),
        Fault("topk-prefers-last", "TopK", _topk_prefers_last),
        Fault("cast-rounds-to-integer", "Cast", on_input(0, np.rint), both(floats, having(to=6))),
        Fault("quantize-rounds-half-away", "QuantizeLinear", quantising(round_half_away)),
        Fault("quantize-wraps", "QuantizeLinear", quantising(np.rint, saturate=False)),
        Fault(
            "thresholdedrelu-keeps-the-threshold",
            "ThresholdedRelu",
            on_output(lambda y, c: np.where(c.x == c.attrs.get("alpha", 1.0), c.x, y)),
        ),
        Fault(
            "resize-rounds-half-up",
            "Resize",
            forcing(nearest_mode="round_prefer_ceil"),
            having(nearest_mode="round_prefer_floor"),
        ),
    ],
    "quantised kernels": [
        Fault("quantised-conv-floors", "Conv", quantising(np.floor), inside="QuantizeLinear"),
        Fault(
            "quantised-add-wraps",
            "Add",
            quantising(np.rint, saturate=False),
            inside="QuantizeLinear",
        ),
        Fault(
            "quantised-averagepool-truncates",
            "AveragePool",
            quantising(np.trunc),
            inside="QuantizeLinear",
        ),
        Fault("quantised-mul-ignores-zero-points", "Mul", dropping(2), inside="DequantizeLinear"),
        Fault(
            "quantised-conv-uses-first-scale",
            "Conv",
            on_input(1, first_along),
            inside="DequantizeLinear",
        ),
        Fault("fused-relu6-has-no-ceiling", "Conv", dropping(2), inside="Clip"),
        Fault("matmulinteger-ignores-b-zero-point", "MatMulInteger", dropping(3)),
        Fault("qlinearconv-ignores-bias", "QLinearConv", dropping(8)),
    ],
}
