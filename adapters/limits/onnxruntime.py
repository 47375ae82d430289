"""What ONNX Runtime says that it lacks, or means otherwise than ONNX."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from opconform.adapters.limits import Failure, Lack, Limits, Opsets, OtherMeaning, Refusal
from opconform.adapters.limits import onnxruntime_contrib as contrib
from opconform.adapters.limits import onnxruntime_providers as providers
from opconform.adapters.limits.onnxruntime_rewrites import (
    is_explained_by,
    merged_pairs,
    quantised_weights,
    rounded_activations,
    with_quantised_weights,
)
from opconform.adapters.limits.saturation import (
    PRODUCTS,
    in_seven_bits,
    is_wrong_where_sums_saturate,
    may_saturate,
)
from opconform.model.case import Case

_MARK = r"(?:\[ONNXRuntimeError\]|ERROR_CODE:)"  # of its errors in Python, and in JavaScript
_TABLE = "the table in its docs/reference/compatibility.md"
_INT_MAXES = (2**31 - 1, 2**63 - 1)


def _saying(words: str, source: str) -> Refusal:
    """Only in ONNX Runtime's own errors, so that a backend that may wrap it can use these too."""
    return Refusal(words=rf"(?s){_MARK}.*{words}", source=source)


REFUSALS = (
    _saying("(: 9 : NOT_IMPLEMENTED :| 9, ERROR_MESSAGE:)", "its status code for a missing kernel"),
    # Definitions and types that it doesn't know.
    _saying("till opset", '"Current official support for domain ai.onnx is till opset 28"'),
    _saying("Unsupported model IR version", '"Unsupported model IR version: 14"'),
    _saying("is not a registered function/op", '"Adam(-1) is not a registered function/op"'),
    _saying(
        # Not for a node that its optimiser made, of one that it can run.
        r"Unrecognized attribute: \w+ for operator (?!QLinearAveragePool)",
        '"Unrecognized attribute: left_window_size for operator Attention"',
    ),
    _saying(
        "is not currently registered or supported",
        '"MLDataType for: tensor(complex64) is not currently registered or supported"',
    ),
    _saying("Invalid tensor data type", 'its message "Invalid tensor data type"'),
    _saying(
        "is_onesided and inverse attributes cannot be enabled",
        '1.17: "is_onesided and inverse attributes cannot be enabled at the same time"',
    ),
    _saying(
        "fallback to CPU EP has been explicitly disabled",
        "its answer, under session.disable_cpu_ep_fallback, for a node that the provider leaves",
    ),
    # Kernels that take a part of their operator.
    _saying(
        "data type is not supported with Scatter",
        '"MLFloat16 data type is not supported with ScatterND opset 16 when reduction is"',
    ),
    _saying("Unsupported value attribute datatype", "constant_of_shape_base.h"),
    _saying(
        "Dilation not supported for AutoPadType",
        '"Dilation not supported for AutoPadType::SAME_UPPER or AutoPadType::SAME_LOWER"',
    ),
    _saying("Non per-tensor quantization is not supported", "conv_integer.cc"),
    # Not from MatMulIntegerToFloat, which its optimiser makes of nodes that it can run.
    _saying(
        "zero point must be a scalar or 1D tensor of size 1(?!. Per-Channel)", "matmul_integer.cc"
    ),
    _saying("Only 4-D or 5-D tensor is supported", "grid_sample.cc"),
    _saying("mode only support", "upsamplebase.h"),
    _saying("Unsupported pooling size", '"Unsupported pooling size.", from MaxUnpool'),
    _saying(r"\(layout == 1\) are not supported", "rnn.h, deep_cpu_gru.h and lstm_base.h"),
    _saying("does not support double yet", '"GRU operator does not support double yet"'),
    _saying(r"lrn\.h.*size_ % 2 == 1 was false", "lrn.h, which takes only an odd size"),
    _saying(r"lrn\.cc.*NumDimensions\(\) == 4 was false", 'lrn.cc: "Supports NCHW image format"'),
    _saying("Batch size must be greater than 0", "attention_helper.h"),
    _saying("batch_size is < 1", "random.cc, for Multinomial"),
    _saying("dimensions with B > 0", 'TfIdfVectorizer: "[C] or [B,C] dimensions with B > 0"'),
    _saying(r"Input X must be 4D \(N, C, H, W\)", "deform_conv_attributes.h"),
    _saying(
        "produces a mel triangle filter bank that is out of range",
        "window_functions.cc, which takes no edge past the last row of the spectrum",
    ),
    _saying("is not defined for empty set with bool type", "ORT_NOT_IMPLEMENTED, reduction_ops.h"),
)


def _has_no_kernel_for_the_dtype(failure: Failure) -> bool:
    """It falls back on ONNX's function body only for want of a kernel. Those nodes are nameless."""
    if not re.search(rf"{_MARK}.*Type Error: .* in node \(\)", failure.message):
        return False
    dtypes = failure.case.dtypes
    is_normalisation = failure.case.op == "MeanVarianceNormalization"
    return "bfloat16" in dtypes or (is_normalisation and "float32" not in dtypes)


def _casts_in_a_later_form(failure: Failure) -> bool:
    return failure.case.opset < 7 and "InsertedPrecisionFreeCast" in failure.message


def _steps_back_to_int_max(failure: Failure) -> bool:
    inputs = failure.case.inputs
    if failure.kind != "shape" or len(inputs) < 5 or not inputs[2] or not inputs[4]:
        return False
    return bool((np.isin(inputs[2].values, _INT_MAXES) & (inputs[4].values < 0)).any())


def _raises_no_words_on_an_empty_set(failure: Failure) -> bool:
    data = failure.case.inputs[0]
    return bool(data and 0 in data.dims) and failure.message.rstrip().endswith("Status Message:")


def _needs_attentions_errata(failure: Failure) -> bool:
    case = failure.case
    if "float64" not in case.dtypes or not failure.wrong:
        return False
    if case.attrs.get("is_causal") and any(case.inputs[6:7]):  # nonpad_kv_seqlen
        return True
    outputs = zip(failure.got, failure.wanted, failure.wrong, strict=True)
    return all((np.isnan(got) & (want == 0))[wrong].all() for got, want, wrong in outputs)


def _refuses_to_reflect(failure: Failure) -> bool:
    """No `Refusal`, which would also take in a Pad whose `pads` an optimiser has mixed up."""
    return bool(re.search(r"Pad reflect( requires axis length|: (pre|post)-pad)", failure.message))


def _updates_running_statistics(failure: Failure) -> bool:
    training = (
        node
        for node in failure.case.graph
        if node.op == "BatchNormalization" and any(node.outputs[1:])
    )
    return failure.kind == "overwrite" and any(
        failure.message.endswith(f"its input {name}")
        for node in training
        for name in node.inputs[3:]
    )


def _merges_pairs(failure: Failure) -> bool:
    is_on = failure.options.get("session.disable_double_qdq_remover") != "1"
    return is_on and is_explained_by(merged_pairs, failure)


def _rounds_activations(failure: Failure) -> bool:
    level = failure.options.get("session.qdq_matmulnbits_accuracy_level", "4")
    is_fused = failure.options.get("optimization") != "basic"
    return level == "4" and is_fused and is_explained_by(rounded_activations, failure)


def _may_saturate_on_its_own_weights(failure: Failure) -> bool:
    return is_wrong_where_sums_saturate(failure) and bool(with_quantised_weights(failure.case))


def _with_seven_bit_data(case: Case) -> Case:
    """The weights that it makes always have eight."""
    return in_seven_bits(with_quantised_weights(case) or case, "uint8")


NO_KERNEL = Lack(
    reason="it has no kernel for this dtype, and ONNX's function body doesn't take it either",
    source="the types listed in its docs/OperatorKernels.md",
    covers=_has_no_kernel_for_the_dtype,
)

SATURATION = OtherMeaning(
    ops=PRODUCTS,
    reason="on this CPU, which lacks VNNI, its sums of uint8 times int8 saturate in 16 bits; "
    "with 7-bit values it is right",
    source='its page on quantisation: VPMADDUBSW "might suffer from saturation issues", so try '
    "reduce_range or U8U8",
    covers=may_saturate,
    twin=in_seven_bits,
)

LIMITS = Limits(
    refusals=(*REFUSALS, *contrib.REFUSALS, *providers.REFUSALS),
    opsets=(
        Opsets(through="1.13", newest=17, source=_TABLE),
        Opsets(through="1.14", newest=18, source=_TABLE),
        Opsets(through="1.16", newest=19, source=_TABLE),
        Opsets(through="1.17", newest=20, source=_TABLE),
        Opsets(through="1.18", newest=21, source=_TABLE),
        Opsets(through="1.30", newest=26, source='1.30\'s model_load_utils.h: "till opset 26"'),
        Opsets(through="1.32", newest=28, source='1.32\'s model_load_utils.h: "till opset 28"'),
    ),
    excuses=(
        NO_KERNEL,
        SATURATION,
        *contrib.EXCUSES,
        *providers.EXCUSES,
        Lack(
            reason="it can't widen float16 in a model of before opset 7",
            source='its warning: "only *guarantees* support for models stamped with opset version '
            '7 or above"',
            covers=_casts_in_a_later_form,
        ),
        Lack(
            ops=("ReduceMax", "ReduceMin"),
            through="1.17",
            reason="it doesn't implement this reduction of an empty set",
            source="reduction_ops.h: fill_for_empty_set is a bare ORT_NOT_IMPLEMENTED()",
            covers=_raises_no_words_on_an_empty_set,
        ),
        Lack(
            ops=("Attention",),
            through="1.30",
            reason="float64 runs as ONNX's function body, from before ONNX 1.23 redefined this",
            source="its opset 26 is ONNX 1.21's; see the errata in Attention's definition",
            covers=_needs_attentions_errata,
        ),
        Lack(
            ops=("Pad",),
            reason="it reflects no further than the other end of the axis",
            source='pad.cc: "reflect pads must not exceed extent - 1 on each side"',
            covers=_refuses_to_reflect,
        ),
        OtherMeaning(
            ops=("Slice",),
            reason="it takes an end of INT_MAX for the end of the axis, even with a negative step",
            source="slice_helper.h: \"equivalent to 'None' in numpy\", and its test "
            "Slice1D_ReverseAllAxes_1",
            covers=_steps_back_to_int_max,
        ),
    ),
    graph_excuses=(
        SATURATION,
        *providers.GRAPH_EXCUSES,
        OtherMeaning(
            reason="its DoubleQDQPairsRemover rounds once, on a new grid, for two Q/DQ pairs",
            source='onnxruntime_session_options_config_keys.h: by default "ORT does remove the '
            'middle 2 Nodes from a Q->(QD->Q)->QD pairs"',
            covers=_merges_pairs,
        ),
        OtherMeaning(
            reason="its WeightBiasQuantization rounds a float weight or bias between a DQ and a Q",
            source='weight_bias_quantization.h: "This optimization adds subgraphs to quantize the '
            'weight and/or bias"',
            covers=partial(is_explained_by, quantised_weights),
        ),
        replace(SATURATION, covers=_may_saturate_on_its_own_weights, twin=_with_seven_bit_data),
        OtherMeaning(
            reason="it makes MatMulNBits of a product with a quantised weight, and that rounds the "
            "float data to int8",
            source="onnxruntime_session_options_config_keys.h, on "
            'session.qdq_matmulnbits_accuracy_level: "If not provided, default is 4", or int8',
            covers=_rounds_activations,
        ),
        OtherMeaning(
            reason="in training, its BatchNormalization updates the mean and variance in place",
            source='batch_norm.cc: "We alias the running mean to the mean so it stays preserved '
            'across multiple batches"',
            covers=_updates_running_statistics,
        ),
    ),
)
