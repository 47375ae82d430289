"""OpenCV's stated limits, each beside a true bug that it must not excuse, and its routes."""

from dataclasses import replace

import numpy as np
import pytest

import opconform
from opconform import Case, Tensor
from opconform.suites.selection import find_case

pytestmark = pytest.mark.runtime("opencv")


@pytest.fixture(scope="module")
def run():
    with opconform.Session("opencv") as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


def case_of(op, *inputs, opset=22, **attrs):
    return Case(id="t", op=op, opset=opset, inputs=tuple(map(Tensor.of, inputs)), attrs=attrs)


LACKING = {
    "onnx/adam": "Unsupported operations: Adam",
    "onnx/optional_has_element_empty_no_input_tensor_input": "Unsupported operations: Optional",
    "ops/lstm/gate_order_is_iofc": "is not supported",
    "onnx/scatternd_mean": "Unknown reduction",
    "ops/relu/beyond_float32": "getTypes",
    "generated/Softmax/float64/basic,3x4x5": "src.type() == CV_32F",
    "generated/Conv/float64/sparse": "setWeights",
    "generated/ConvTranspose/float64/sparse": "no float64 kernel",
    "generated/BitShift/uint8/3x19,19,direction=LEFT": "Broadcasting is NOT fully supported",
    "generated/BitShift/uint8/5,1x1x1,direction=LEFT": "Broadcasting is NOT fully supported",
    "onnx/attention_4d_causal_nonpad_batch_prefill": "nonpad_kv_seqlen",
    "onnx/batchnorm_epsilon_training_mode": "training mode",
    "onnx/maxunpool_export_1d": "two spatial axes",
    "generated/MaxUnpool/float32/2x3x3x4,output-shape": "input.size[0] == 1",
    "generated/LRN/float32/shape,2x5x7,size=5,alpha=1": "dims == 4",
    "generated/GridSample/float32/line,2x2x6,opset=20": "x.size() == 4",
    "generated/Pad/float32/2x3x2x2x3x2,pads=0_1_0_1_2_0_1_0_0_1_0_1,mode=edge": "PAD_MAX_DIMS",
    "generated/QuantizeLinear/float32/3x37,scale=3x3,stored=float8_e4m3fn,axis=1,block_size=16": (
        "block_size == 0"
    ),
    "generated/Resize/float32/negative-axis,2x2x5x8,scales,3,mode=linear,axes=-1": "only for NCHW",
    "onnx/gemm_linear_rank3_bias": "up to opset 27",
    "ops/hamming_window/coefficients_from_29": "up to opset 27",
}

BUGS = {
    # These are worded like refusals.
    "generated/GRU/float32/3x2x4x5,layout=1": "non-continuous matrices is not supported",
    "generated/PRelu/float16/slope=5x1x1,const=1": "scale.type() == CV_32F",
    "onnx/resize_upsample_sizes_nearest_axes_2_3": "sizes must be NCHW",
    # These are next to a limit.
    "ops/resize/nearest_ties_go_down": '"mode" not found',
    "generated/Resize/float32/boundary,1x4x5x3,sizes,1_7_9_3,mode=linear": "has shape",
    "generated/MaxUnpool/float32/2x3x3x4,kernel_shape=2_3,strides=2_3,pads=1_1_1_1": "pads.size()",
    "generated/Attention/float32/empty,batch=0": "tempShapes",
    "generated/BatchNormalization/float32/rank-1,7": "operator[]",
    "generated/Tanh/float64/inf": "wrong",
    "onnx/reduce_log_sum_empty_set": "it fails at opset 27 too",
    "onnx/gathernd_selected_kv_int32_indices": "wrong",
}


@pytest.mark.parametrize("case", LACKING)
def test_a_stated_limit_is_unsupported(run, case):
    result = run(case)
    assert result.status == "unsupported"
    assert LACKING[case] in result.message


@pytest.mark.parametrize("case", BUGS)
def test_a_bug_stays_a_failure(run, case):
    result = run(case)
    assert result.status in ("fail", "error")
    assert BUGS[case] in result.message
    assert not result.own_fault


def test_resize_does_take_spatial_axes_when_its_sizes_are_fed(run):
    case = find_case("onnx/resize_upsample_sizes_nearest_axes_2_3")
    fed = tuple(each and replace(each, const=False) for each in case.inputs)
    assert run(replace(case, inputs=fed)).status == "pass"


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0, 3), (2, 3, 4)])
def test_the_bindings_keep_a_shape_both_ways(run, shape):
    values = np.ones(shape, np.float32)
    assert [run(case_of(op, values)).status for op in ("Shape", "Identity")] == ["pass"] * 2


def test_invalid_input_is_refused_for_what_makes_it_invalid(run):
    result = run("generated/Gather/float32/index-past-end")
    assert result.status == "pass"
    assert "outside of range" in result.message


@pytest.mark.parametrize(
    ("case", "absent"),
    [
        (case_of("Abs", np.array([-1.5], np.float16)), "float16"),
        (case_of("Less", *np.array([[1], [2]], np.float16)), "float16"),
        (case_of("Cast", np.array([1.5], np.float16), to=1), "float16"),
        ("generated/Abs/int8/quantised", "quantised"),
        ("ops/q_linear_mat_mul/rescales", "quantised"),
    ],
)
def test_a_float32_kernel_does_not_count_for_a_narrower_one(run, case, absent):
    result = run(case)
    assert (result.status, result.route) == ("pass", "composed")
    assert result.note == f"computed in float32, so no {absent} kernel ran"


@pytest.mark.parametrize(
    "case",
    [
        case_of("Cast", np.array([1.1], np.float32), to=10),
        "generated/Relu/int8/quantised",
        "generated/Transpose/int8/3x5x7,perm=1_2_0,quantised",
        "onnx/dequantizelinear",
    ],
)
def test_a_narrow_kernel_that_ran_is_native(run, case):
    result = run(case)
    assert (result.status, result.route) == ("pass", "native")
    assert not result.note
