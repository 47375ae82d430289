"""OpenVINO's stated limits, each beside a bug that it must not excuse, and its routes."""

from dataclasses import replace

import numpy as np
import pytest

import opconform
from opconform import Case, Tensor
from opconform.suites.selection import find_case

pytestmark = pytest.mark.runtime("openvino")


@pytest.fixture(scope="module")
def run():
    with opconform.Session("openvino") as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


@pytest.fixture(scope="module")
def in_float32():
    """A CPU with AVX512-FP16 would otherwise have float16 kernels."""
    with opconform.Session("openvino:config.INFERENCE_PRECISION_HINT=f32") as session:
        yield session


def case_of(op, *inputs, opset=18, **attrs):
    tensors = tuple(each if isinstance(each, Tensor) else Tensor.of(each) for each in inputs)
    return Case(id="t", op=op, opset=opset, inputs=tensors, attrs=attrs)


def const(*values):
    return Tensor.of(np.array(values, np.int64), const=True)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("ops/hamming_window/coefficients_from_29", "up to opset 27"),
        ("onnx/attention_local_window", "up to opset 24"),
        ("generated/BatchNormalization/float16/float32-parameters,2x3x4", "up to opset 14"),
        ("ops/cast/float8_saturates", "lacks saturate"),
        ("onnx/cast_e8m0_FLOAT_to_FLOAT8E8M0", "round_mode"),
        ("onnx/resize_upsample_sizes_nearest_not_larger", "keep_aspect_ratio_policy"),
        ("onnx/dft_axis", "axis input"),
        ("ops/gather_elements/indices_narrower_than_data", "GatherElements-6"),
        ("onnx/col2im_5d", "output_size must be"),
        ("ops/quantize_linear/short_last_block", "divisible by the block size"),
        ("generated/DFT/float64/real,3x8,opset=20", "element type must be"),
        ("generated/BatchNormalization/float32/rank-1,7", "rank of at least 2"),
        ("generated/MaxPool/float32/no-batch,0x2x4x4,kernel_shape=2_2,strides=2_2", "Batch size"),
    ],
)
def test_what_it_never_claimed_is_unsupported(run, case, words):
    result = run(case)
    assert result.status == "unsupported"
    assert words in result.message


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("generated/Gather/float32/index-past-end", "Gather-8"),
        ("generated/Gather/float32/index-before-start", "Gather-8"),
        ("generated/Squeeze/float32/2x3,axes=1,not-one", "Squeeze-15"),
        ("ops/reduce_max/empty_set", "undefined behavior"),
    ],
)
def test_another_documented_meaning_is_skipped(run, case, words):
    result = run(case)
    assert result.status == "skip"
    assert words in result.message


@pytest.mark.parametrize(
    ("case", "status"),
    [
        ("onnx/unique_not_sorted_single_output", "fail"),  # opset 28, but wrong at 27 too
        ("onnx/attention_4d_with_past_and_present_qk_matmul_bias_3d_mask_causal", "fail"),
        ("generated/Cast/float32/ties,to=float8_e4m3fn", "fail"),  # within range
        ("onnx/resize_downsample_scales_linear_antialias", "fail"),  # an attribute that it reads
        ("generated/DFT/float32/rfft,3x4x6,axis=0,opset=20", "fail"),
        ("generated/DFT/float32/real,3x4x6,axis=-2,opset=17", "fail"),
        ("generated/DynamicQuantizeLinear/float32/ties", "fail"),
        ("generated/ReduceMax/float32/only-inf,2x19,axes=1", "fail"),
        ("ops/relu/beyond_float32", "fail"),  # within int32
        ("generated/MatMul/float32/3x5,5x0,const", "error"),  # "Scalars are not supported"
        ("ops/q_linear_conv/per_channel_scale_and_bias", "error"),
    ],
)
def test_a_bug_beside_a_limit_stays_a_failure(run, case, status):
    assert run(case).status == status


@pytest.mark.parametrize("op", ["GatherElements", "GatherND", "ScatterElements", "ScatterND"])
def test_a_kernels_refusal_is_not_lost_at_one_thread(run, op):
    result = run(f"generated/{op}/float32/index-past-end")
    assert result.status == "pass"
    assert f"of type {op}" in result.message


def test_a_kernels_lack_is_not_lost_at_one_thread(run):
    result = run("ops/dft/onesided_with_padding")
    assert result.status == "unsupported"
    assert "Signal size greater than input size" in result.message


WIDE = {
    "fed": case_of("Neg", np.array([2**40])),
    "constant": case_of("Less", np.array([2**31 - 1]), const(2**40)),
    "result": case_of("Mul", np.array([2**20]), np.array([2**20])),
}


@pytest.mark.parametrize("where", WIDE)
def test_more_than_int32_is_unsupported_wherever_it_stands(run, where):
    result = run(WIDE[where])
    assert result.status == "unsupported"
    assert "in int32" in result.message


def test_a_range_beyond_int32_is_not_run(run):
    result = run(case_of("Range", *(np.array(each) for each in (2**40, 2**40 + 3, 1))))
    assert result.status == "unsupported"
    assert "what happened" not in result.message


def test_narrowed_results_are_judged_on_request():
    with opconform.Session("openvino:narrowed=judge") as session:
        assert [session.run(case).kind for case in WIDE.values()] == ["value"] * 3


def test_a_slice_to_the_end_excuses_nothing(run):
    case = case_of("Slice", np.arange(3, dtype=np.float32), const(1), const(2**63 - 1))
    wrong_golden = (Tensor.of(np.array([1, 5], np.float32)),)
    assert run(case).status == "pass"
    assert run(replace(case, outputs=wrong_golden)).status == "fail"


@pytest.mark.parametrize(
    ("case", "note"),
    [
        ("generated/Add/float16/typical", "computed in float32, so no float16 kernel ran"),
        (
            "generated/Reshape/float16/3x5x7,to=7_15",
            "computed in float32, so no float16 kernel ran",
        ),
        ("generated/Add/int64/typical", "computed in int32, so no int64 kernel ran"),
        ("generated/Where/uint32/integer-limits,x", "computed in int32, so no uint32 kernel ran"),
        ("generated/Cos/int8/quantised", "computed in float32, so no quantised kernel ran"),
        ("generated/Abs/int8/quantised", "computed in float32, so no quantised kernel ran"),
        ("ops/q_linear_mat_mul/rescales", "computed in float32, so no quantised kernel ran"),
    ],
)
def test_a_kernel_of_another_dtype_is_not_native(in_float32, case, note):
    result = in_float32.run(find_case(case))
    assert (result.status, result.route, result.note) == ("pass", "composed", note)


@pytest.mark.parametrize(
    "case",
    [
        "generated/Add/float32/typical",
        "generated/Cast/float16/typical,to=float32",
        "generated/Transpose/int8/3x5x7,perm=1_2_0",
        "generated/DepthToSpace/int8/2x12x2x5,blocksize=2,quantised",
    ],
)
def test_a_kernel_of_the_cases_dtype_is_native(run, case):
    result = run(case)
    assert (result.status, result.route, result.note) == ("pass", "native", "")
