"""PyTorch and ExecuTorch, which share a lowering."""

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, ramp

import opconform
from opconform.adapters.lowerings.aten import RULES
from opconform.model.case import Tensor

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


def test_only_executorch_lacks_a_kernel_outside_the_core_set(backend, session):
    wanted = {"torch": "pass", "executorch": "unsupported"}[backend]
    assert session.run(case("Mish", ramp((3,)))).status == wanted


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
    assert {each.op for each in results if each.status == "pass"} >= set(RULES)
    assert not [each.case for each in results if "fault in opconform" in each.message]
    # PyTorch sums the exponentials of float16 in float16, and overflows.
    assert {each.op for each in results if each.status in ("fail", "error")} <= {"ReduceLogSumExp"}


@EXECUTORCH
@pytest.mark.slow
def test_executorch_passes_cases_of_over_a_hundred_operators():
    results = opconform.run(["upstream", "onnx"], "executorch", jobs=1)
    assert len({each.op for each in results if each.status == "pass"}) > 100
