from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, ramp, results_on

from opconform.adapters.limits import Failure
from opconform.adapters.limits.litert import LIMITS
from opconform.model.case import Tensor
from opconform.suites.selection import find_case

needs_litert = pytest.mark.runtime("litert")


def tensor(values, dtype="float32", const=False):
    return Tensor.of(np.array(values, dtype), const=const)


def assert_statuses(backend, wanted):
    results = results_on(backend, *map(find_case, wanted))
    assert {each.case: each.status for each in results} == wanted


@needs_litert
def test_activations_clip_integer_results():
    cases, routes = [], []
    for activation in ("relu", "relu6", "relu_n1_to_1"):
        for dtype in ("int16", "int32", "int64"):
            x, two = tensor([-9, -2, 0, 1, 3, 9], dtype), tensor([2], dtype)
            cases += [case(op, x, two, activation=activation) for op in ("Add", "Mul", "Min")]
            routes += ["native", "native", "composed"]
        # The stored integers are clipped, not the numbers that they stand for.
        scale, zero_point = tensor(0.5, const=True), tensor(2, "int8", const=True)
        x = tensor([-9.1, -1.1, 0.1, 1.1, 9.1])
        cases.append(case("QuantizeLinear", x, scale, zero_point, activation=activation))
        routes.append("composed")
    results = results_on("litert", *cases)
    assert [(each.status, each.route) for each in results] == [("pass", each) for each in routes]


@needs_litert
def test_a_kernel_that_mistreats_its_fused_activation_fails():
    x = tensor([0, 1, 5], "uint32")
    (result,) = results_on("litert", case("Mul", x, x, activation="relu_n1_to_1"))
    assert (result.status, result.route) == ("fail", "native")


@needs_litert
def test_built_in_kernels_are_held_to_tflites_meaning():
    wanted = {
        "generated/Mod/float32/negative-zero,opset=28": "skip",
        "generated/ReduceSum/uint32/scalar,scalar,keepdims=0": "unsupported",
        "generated/OneHot/int16/3x4": "unsupported",
        "generated/Ceil/float64/typical": "unsupported",
        "generated/DepthToSpace/string/2x12x2x5,blocksize=2": "skip",  # our TRANSPOSE lacks strings
        "ops/div/by_zero": "fail",
        "ops/quantize_linear/saturates": "fail",
    }
    assert_statuses("litert", wanted)


@needs_litert
def test_xnnpack_is_excused_only_what_it_says():
    wanted = {
        "generated/Exp/float32/nan": "skip",
        "generated/MatMul/float32/3x0,0x4": "unsupported",
        "generated/MatMul/float32/0x3x5,5x4": "error",  # it means to take an empty batch
        "generated/Exp/float32/edges": "fail",
    }
    assert_statuses("litert:kernels=xnnpack", wanted)


def excused(given, got, wanted, device="cpu (xnnpack)"):
    got, wanted = np.array(got, "float32"), np.array(wanted, "float32")
    failure = Failure(
        case=given,
        status="fail",
        kind="value",
        message="",
        device=device,
        wanted=[wanted],
        got=[got],
        wrong=[got.view("uint32") != wanted.view("uint32")],
    )
    return LIMITS.excuse_for(failure, "2.4.1") is not None


def test_a_lost_nan_excuses_nothing_else():
    log = case("Log", tensor([np.nan, 1]))
    assert excused(log, [88, 0], [np.nan, 0])
    assert not excused(log, [88, 1], [np.nan, 0])
    assert not excused(log, [88, 0], [np.nan, 0], device="cpu (optimized)")
    assert not excused(case("Log", tensor([-1, 1])), [88, 0], [np.nan, 0])


def test_only_the_root_of_a_huge_number_is_excused():
    sqrt = case("Sqrt", tensor([2.0**126, 2.0**124]))
    assert excused(sqrt, [1, 2.0**62], [2.0**63, 2.0**62])
    assert not excused(sqrt, [2.0**63, 1], [2.0**63, 2.0**62])


def test_only_the_sign_of_a_zero_remainder_is_excused():
    mod = case("Mod", tensor([-4, -3]), tensor([2, 2]))
    assert excused(mod, [-0.0, 1], [0, 1])
    assert not excused(mod, [-0.0, -1], [0, 1])


def test_a_failure_without_a_reason_is_a_refusal_only_of_a_dtype_that_is_not_listed():
    failure = Failure(
        case=case("ReduceSum", ramp((3,))),
        status="error",
        kind=None,
        message="RuntimeError: Node number 0 (SUM) failed to prepare.",
    )
    for dtype, is_refusal in {"float64": True, "float32": False, "int16": False}.items():
        found = LIMITS.excuse_for(replace(failure, meta={"plain_dtypes": [dtype]}), "2.4.1")
        assert bool(found) == is_refusal
