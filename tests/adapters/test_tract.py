"""tract's stated limits, the faults beside them that must stay failures, and its routes."""

from dataclasses import replace

import numpy as np
import pytest

import opconform
from opconform import Case, Tensor
from opconform.adapters.limits import Failure
from opconform.adapters.limits.tract import LIMITS
from opconform.suites.selection import find_case

tract = pytest.mark.runtime("tract")


@pytest.fixture(scope="module")
def run():
    with opconform.Session(["tract"]) as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


def case_of(op, *inputs, opset=18, **attrs):
    tensors = tuple(each if isinstance(each, Tensor) else Tensor.of(each) for each in inputs)
    return Case(id="t", op=op, opset=opset, inputs=tensors, attrs=attrs)


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


@tract
@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("onnx/gemm_linear_rank3_bias", "needs opset 29"),
        ("onnx/spacetodepth_crd_mode_example", "needs opset 28"),
        ("onnx/attention_local_window", "up to opset 24"),
        ("onnx/attention_4d_with_qk_matmul", "doesn't give Attention's qk_matmul_output"),
        ("ops/batch_normalization/training_uses_population_variance", "training mode"),
        ("onnx/qlinearmatmul_2D_int8_float16", "only float32 scales"),
        ("generated/DequantizeLinear/float16/7x73,scale=scalar,stored=uint8", "float32 scales"),
        ("ops/is_nan/float64", "no float64 kernel"),
        ("onnx/adam", "Unimplemented(Adam)"),
        ("ops/compress/short_condition_on_flattened_input", "can not be typed"),
        ("ops/cast/float8_saturates", "Unknown DatumType"),
        ("ops/reduce_min/bool", "is not a number"),
        ("generated/Erf/float64/typical", "does not support F64"),
        ("generated/LSTM/float64/2x2x3x3", "only supports f32 and f16"),
        ("generated/NonZero/string/3x23", "plain number"),
        ("onnx/attention_4d_attn_mask_bool", "Mask must be floating point"),
        ("onnx/attention_3d_diff_heads_sizes_softcap", "softcap"),
        ("ops/quantize_linear/short_last_block", "blocked quantization"),
        ("onnx/lstm_with_peepholes", "seq_len"),
        ("ops/pad/wrap", "mode wrap"),
        ("ops/scatter_elements/integer_mean_rounds_down", "reduction: mean"),
        ("generated/STFT/float32/onesided,frame=5,step=3,given=neither", "Need window"),
        ("generated/ConvTranspose/int8/2x3,maps=9,strides=2_2,auto_pad=SAME_UPPER", "SAME padding"),
        ("onnx/matmul_1d_1d", "a_rank > 1"),
        ("ops/dequantize_linear/wide_difference", "must be a const"),
        ("onnx/onehot_negative_indices", "to be determined"),
        ("generated/Slice/float32/4x9x7,starts=1_1,ends=8_6,axes=1_2,steps=2_1,fed", "stride"),
        ("ops/constant_of_shape/float_zero_by_default", "shape input is variable"),
    ],
)
def test_what_tract_says_that_it_lacks_is_unsupported(run, case, words):
    result = run(case)
    assert result.status == "unsupported"
    assert words in result.message


@tract
@pytest.mark.parametrize(
    ("case", "status"),
    [
        # These operators are newer than the opset 18 of tract's warning, but it has code for them.
        ("ops/swish/alpha", "fail"),
        ("generated/Range/float16/0_4099_1", "fail"),
        ("generated/DFT/float32/real,3x4x6,opset=20", "fail"),
        ("onnx/attention_4d_causal_with_past_and_present", "fail"),
        # Where a boolean mask isn't refused, it is misread or trips over another part.
        ("generated/Attention/float32/attributes,mask=bool", "fail"),
        ("generated/Attention/float32/attributes,mask=bool,is_causal=1", "error"),
        # A clash of types that is no rule about scales.
        ("generated/BatchNormalization/float16/float32-parameters,2x3x4", "error"),
        ("generated/Gemm/float16/dense,5x7,7x6", "error"),
        # A failed condition that names no feature.
        ("generated/Slice/float32/9x3,starts=6,ends=2,axes=0,steps=1", "error"),
        ("ops/conv_transpose/output_shape_crops_the_start", "fail"),
    ],
)
def test_a_fault_beside_a_limit_stays_a_failure(run, case, status):
    result = run(case)
    assert (result.status, result.own_fault) == (status, False)


@tract
def test_a_new_definition_does_not_excuse_an_old_fault(run):
    result = run(case_of("Celu", noise(8), opset=28, alpha=2.0))
    assert result.status == "fail"
    assert "fails at opset 27 too" in result.message


@tract
def test_taking_a_malformed_model_is_skipped(run):
    result = run("generated/Split/float32/6,split=2_3,axis=0,wrong-sum")
    assert result.status == "skip"
    assert "validates models loosely" in result.message


def test_taking_a_bad_index_is_not_excused():
    case = replace(case_of("Gather", noise(3), np.array([3])), expect_error=True)
    failure = Failure(case=case, status="fail", kind="accepted", message="")
    assert LIMITS.excuse_for(failure, "0.23.9") is None


@tract
@pytest.mark.slow
def test_a_panic_is_a_crash_whatever_its_words(run):
    kernel = Tensor.of(noise(1, 1, 3), const=True)
    attrs = {"auto_pad": "SAME_UPPER", "output_shape": [8], "strides": [2]}
    result = run(case_of("ConvTranspose", noise(1, 1, 4), kernel, **attrs))
    assert result.status == "crash"
    assert "not yet implemented" in result.detail.stderr


@tract
def test_tract_itself_refuses_mismatched_matrices(run):
    result = run("generated/MatMul/float32/mismatched,2x3,4x2")
    assert result.status == "pass"
    assert "Inconsistent matmul" in result.message


@tract
def test_a_string_output_is_skipped(run):
    assert run("generated/Cast/uint8/typical,to=string").status == "skip"


@tract
def test_a_quantised_product_is_computed_in_float32(run):
    result = run("generated/MatMul/int8/per-tensor,24x19x33")
    assert (result.status, result.route) == ("pass", "composed")
    assert result.note == "computed in float32, so no quantised kernel ran"


@tract
def test_the_route_of_float16_follows_the_kernels_type(run):
    halves = noise(8, 8, dtype=np.float16)
    result = run(case_of("Mul", halves, halves))
    assert (result.status, result.route, result.note) == ("pass", "native", "")
    result = run(case_of("LayerNormalization", halves, halves[0]))
    assert (result.status, result.route) == ("pass", "composed")
    assert result.note == "computed in float32, so no float16 kernel ran"
