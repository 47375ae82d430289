"""PyTorch and ExecuTorch, which share a lowering."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, ramp

import opconform
from opconform.adapters.lowerings.aten.calls import rule
from opconform.model.case import Tensor
from opconform.suites.selection import find_case

TORCH, EXECUTORCH = pytest.mark.runtime("torch"), pytest.mark.runtime("executorch")
BOTH = [pytest.param("torch", marks=TORCH), pytest.param("executorch", marks=EXECUTORCH)]


@pytest.fixture(scope="module", params=BOTH)
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def session(backend):
    with opconform.Session(backend) as started:
        yield started


def ints(*values, const=False):
    return Tensor.of(np.array(values, np.int64), const=const)


def test_the_source_tests_pass_natively(session):
    results = [session.run(each) for each in opconform.cases("upstream")]
    assert sum(each.op == "CDist" for each in results) == 5
    assert {(each.status, each.route) for each in results} == {("pass", "native")}


def test_each_kind_of_tensor_and_argument_reaches_its_kernel(session):
    backwards = [ints(each, const=True) for each in (-1, -99, 1, -2)]
    cases = [
        case("Cast", ramp((3,), ml_dtypes.bfloat16), to=9),
        case("Add", ramp(()), ramp((0, 2), const=True)),
        case("Mul", ramp((2,)), ramp((2,), const=True)),
        case("Concat", ramp((1, 2)), ramp((2, 2)), axis=0),
        case("Gather", ramp((2, 3)), ints(-1, 0), axis=1),
        case("Slice", ramp((2, 5)), *backwards),
        case("Slice", ramp((2, 5)), *(ints(each, const=True) for each in (0, 2, 0, 2**63 - 1))),
        case("Div", ints(-7, 7), ints(2, -2)),
        case("MaxPool", ramp((1, 1, 5)), kernel_shape=[2], pads=[0, 1]),
        case("NonZero", ints(0, 3, 0, 1)),
    ]
    assert [session.run(each).status for each in cases] == ["pass"] * len(cases)


def test_a_missing_dtype_is_unsupported_and_a_bad_index_is_refused(session):
    lacking = session.run(case("Add", ramp((3,), "uint16"), ramp((3,), "uint16")))
    assert (lacking.status, "UInt16" in lacking.message) == ("unsupported", True)
    refused = session.run(case("Gather", ramp((3,)), ints(3), expect_error=True))
    assert (refused.status, "index" in refused.message) == ("pass", True)


@pytest.mark.parametrize(
    "tried",
    [
        case("Mish", ramp((3,))),
        case("HardSwish", ramp((3,))),  # its core form has numbers in place of tensors
        case("ReduceL2", ramp((2, 3))),  # only to_edge decomposes this
        # Its core form writes into views.
        replace(case("Pad", ramp((5,)), ints(2, 3, const=True), mode="wrap"), opset=19),
    ],
    ids=lambda each: each.op,
)
def test_only_executorch_gets_the_core_form_of_another_operator(backend, session, tried):
    result = session.run(tried)
    route = {"torch": "native", "executorch": "composed"}[backend]
    assert (result.status, result.route) == ("pass", route)


def test_only_a_core_operator_can_be_missing_from_executorch(backend, session):
    core = case("MaxPool", ramp((1, 1, 2, 2, 2)), kernel_shape=[2, 2, 2])
    statuses = [session.run(each).status for each in (core, case("Det", ramp((2, 2))))]
    assert statuses == {"torch": ["pass", "pass"], "executorch": ["unsupported", "skip"]}[backend]


@pytest.mark.parametrize(
    ("case_id", "on_executorch"),
    [
        ("onnx/resize_downsample_scales_linear", "pass"),  # its scales are a list of floats
        ("onnx/shape_start_1", "skip"),  # tracing would leave the lengths unwritten
        ("ops/one_hot/classes_first", "pass"),
        ("ops/unique/ascending", "skip"),
        ("onnx/cast_no_saturate_FLOAT_to_FLOAT8E4M3FN", "unsupported"),
    ],
)
def test_executorch_composes_or_skips_what_only_pytorch_has(
    backend, session, case_id, on_executorch
):
    wanted = "pass" if backend == "torch" else on_executorch
    assert session.run(find_case(case_id)).status == wanted


def test_a_core_form_that_widens_says_so(backend, session):
    notes = [session.run(case("Mish", ramp((3,), each))).note for each in ("float16", "float32")]
    widened = "computed in float32, so no float16 kernel ran"
    assert notes == [widened if backend == "executorch" else "", ""]


@pytest.mark.parametrize("op", ["ThresholdedRelu", "Shrink"])
def test_nan_gives_zero_as_onnx_has_it(session, op):
    x, y = (Tensor.of(np.array(each, np.float32)) for each in ([np.nan, 0.25, 2], [0, 0, 2]))
    result = session.run(case(op, x, out=y))
    assert (result.status, result.route) == ("pass", "composed")


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize(
    ("activation", "signed", "unsigned"),
    [
        ("relu", [0, 1, 9], [0, 1, 9]),
        ("relu6", [0, 1, 6], [0, 1, 6]),
        ("relu_n1_to_1", [-1, 1, 1], [0, 1, 1]),
    ],
)
def test_an_activation_keeps_an_integer_dtype(session, dtype, activation, signed, unsigned):
    first, wanted = (0, unsigned) if dtype == "uint8" else (-5, signed)
    a, b, y = (Tensor.of(np.array(each, dtype)) for each in ([first, 0, 4], [0, 1, 5], wanted))
    assert session.run(case("Add", a, b, out=y, activation=activation)).status == "pass"


def test_an_operator_of_another_domain_is_not_the_standard_one(session):
    doubled = Tensor.of(2 * ramp((3,)).values)
    result = session.run(replace(case("Relu", ramp((3,)), out=doubled), domain="my.ops"))
    assert (result.status, "my.ops" in result.message) == ("skip", True)


@pytest.mark.parametrize(
    ("case_id", "on_torch", "on_executorch"),
    [
        ("onnx/logsoftmax_small_log_probability_float64_axis_-1", "pass", "unsupported"),
        ("onnx/bitshift_left_int32_shift_ge_width", "pass", "skip"),
        ("onnx/bitwise_not_3d", "unsupported", "unsupported"),
        ("onnx/convtranspose_3d", "pass", "unsupported"),
        ("onnx/dft_axis_opset19", "pass", "unsupported"),
        ("generated/Col2Im/float32/pairs,8x11,pads=1_1_1_1", "pass", "unsupported"),
        ("generated/Mod/float32/negative-zero,opset=28", "fail", "skip"),
        ("generated/NegativeLogLikelihoodLoss/float32/form,7x5,index=int32", *["unsupported"] * 2),
        ("ops/mod/sign_of_divisor", "pass", "fail"),
        pytest.param(
            "onnx/pow_types_float32_uint32", "pass", "unsupported", marks=pytest.mark.slow
        ),
    ],
)
def test_stated_limits_excuse_no_more_than_they_say(
    backend, session, case_id, on_torch, on_executorch
):
    wanted = on_torch if backend == "torch" else on_executorch
    assert session.run(find_case(case_id)).status == wanted


@TORCH
@pytest.mark.slow
@pytest.mark.parametrize("device", ["cuda:99", "meta", "abacus"])
def test_a_device_that_is_absent_or_computes_nothing_refuses_to_start(device):
    with pytest.raises(opconform.UsageError, match=f"can't use {device}"):
        opconform.run("upstream", f"torch:device={device}", jobs=1)


@TORCH
@pytest.mark.slow
def test_pytorchs_own_settings_and_more_threads_can_be_asked_for():
    run = opconform.run("upstream", "torch:math=default,threads=2", jobs=1)
    assert {(each.status, each.device) for each in run} == {("pass", "cpu")}


@EXECUTORCH
@pytest.mark.slow
def test_a_scalar_that_the_serialiser_would_change_is_skipped():
    negative_zero = Tensor.of(np.array(-0.0, np.float32), const=True)
    with opconform.Session("executorch") as started:
        result = started.run(case("Pad", ramp((2,)), ints(1, 1, const=True), negative_zero))
    assert (result.status, "-0.0" in result.message) == ("skip", True)


@TORCH
@pytest.mark.slow
def test_every_rule_gives_right_answers_on_pytorch():
    results = list(opconform.run(["upstream", "ops", "onnx"], "torch", jobs=1))
    # Only the generator has a GRU in ATen's form, with linear_before_reset.
    results += opconform.run("generated", "torch", opconform.Filter(ops=("GRU",)), jobs=1)
    assert {each.op for each in results if each.status == "pass"} >= {op for _, op in rule.table}
    assert not [each.case for each in results if each.own_fault]
    # PyTorch sums the exponentials of float16 in float16, and overflows.
    assert {each.op for each in results if each.status in ("fail", "error")} <= {"ReduceLogSumExp"}


@EXECUTORCH
@pytest.mark.slow
def test_executorch_passes_cases_of_over_a_hundred_operators():
    results = opconform.run(["upstream", "onnx"], "executorch", jobs=1)
    assert len({each.op for each in results if each.status == "pass"}) > 100
