"""ExecuTorch with `kernels=xnnpack`, where only the delegate's work counts."""

from dataclasses import replace

import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, scaled

import opconform
from opconform.model.case import Tensor
from opconform.running.prepared import Prepared

LOWERING = "opconform.adapters.lowerings.aten_for_xnnpack:lower"
IMAGE = ramp((1, 2, 4, 4))
WEIGHTS = ramp((3, 2, 2, 2), const=True)
QUANTISED_PRODUCT = case(
    "MatMul",
    ramp((2, 2, 3), "int8", quant=scaled(0.25, zero_point=5)),
    ramp((3, 2), "int8", const=True, quant=scaled(0.25, 0.125, axis=1)),
    out=Tensor("int8", (2, 2, 2), quant=scaled(0.0625, zero_point=-20)),
)


def number(value):
    return Tensor.of(np.array(value, np.float32), const=True)


def calls_of(tried):
    return [call["op"] for call in Prepared(tried).program(LOWERING).meta["calls"]]


@pytest.mark.parametrize(
    ("tried", "calls"),
    [
        (case("MaxPool", IMAGE, kernel_shape=[2, 2]), ["max_pool2d"]),
        (case("Conv", IMAGE, WEIGHTS, activation="relu"), ["convolution", "relu"]),
        (case("Conv", IMAGE, WEIGHTS, activation="relu6"), ["convolution", "hardtanh"]),
        (case("Clip", IMAGE, number(0), number(6)), ["clamp"]),
        (case("Pow", IMAGE, number(2)), ["pow.Tensor_Scalar"]),
        (case("Pow", IMAGE, number(3)), ["pow.Tensor_Tensor"]),
        (case("PRelu", IMAGE, ramp((2, 1, 1), const=True)), ["prelu"]),
        (case("PRelu", IMAGE, ramp((4,), const=True)), ["_prelu_kernel"]),
        (case("Gemm", ramp((2, 3)), ramp((4, 3)), ramp((4,)), transB=1), ["linear"]),
        (
            case("Gemm", ramp((2, 3)), ramp((4, 3)), ramp((4,)), transB=1, alpha=2.0),
            ["permute_copy", "addmm"],
        ),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, list) else "",
)
def test_a_call_is_spelled_as_in_a_model_only_where_that_means_the_same(tried, calls):
    assert calls_of(tried) == calls


@pytest.mark.parametrize("zero_point", [0, 3])
def test_only_weights_with_a_zero_point_are_beyond_what_it_promises(zero_point):
    meta = Prepared(quantised_conv(zero_point)).program(LOWERING).meta
    assert meta["has_asymmetric_weights"] == bool(zero_point)


@pytest.fixture(scope="module")
def session():
    with opconform.Session("executorch:kernels=xnnpack") as started:
        yield started


@pytest.mark.runtime("executorch")
class TestOnTheDelegate:
    def test_float_operators_pass(self, session):
        half = case("Add", ramp((3,), "float16"), ramp((3,), "float16", const=True))
        for tried in (half, case("MaxPool", IMAGE, kernel_shape=[2, 2])):
            result = session.run(tried)
            assert (result.status, result.route) == ("pass", "native")

    def test_only_an_int8_kernel_is_native(self, session):
        for tried in (replace(quantised_conv(), activation=None), QUANTISED_PRODUCT):
            fused = session.run(tried)
            assert (fused.status, fused.route, fused.note) == ("pass", "native", "")
        out = Tensor("int8", (3,), quant=scaled(1 / 64))
        apart = session.run(case("Cos", ramp((3,), "int8", quant=scaled(0.25)), out=out))
        assert (apart.status, apart.route) == ("pass", "composed")
        assert "no quantised kernel ran" in apart.note

    @pytest.mark.parametrize(
        ("tried", "said"),
        [
            (case("Add", ramp((3,), "int32"), ramp((3,), "int32")), "takes no int32"),
            (case("Relu", ramp((0, 2))), "takes no empty"),
            (case("Erf", IMAGE), "no rule for aten.erf"),
            (case("Conv", IMAGE, ramp((3, 2, 2, 2))), "Expected weight to be a static param"),
            # The delegate takes its activation, and a portable kernel would do the rest.
            (case("Softmax", IMAGE, axis=1, activation="relu"), "leaves out aten._softmax"),
        ],
        ids=["dtype", "empty", "operator", "fed weights", "in part"],
    )
    def test_what_a_portable_kernel_would_run_is_unsupported(self, session, tried, said):
        result = session.run(tried)
        assert result.status == "unsupported"
        assert said in result.message

    def test_what_exporting_would_fold_earns_no_pass(self, session):
        fed_shape = Tensor.of(np.array([2, 3], np.int64))
        result = session.run(case("Reshape", ramp((6,), const=True), fed_shape))
        assert (result.status, "constants alone" in result.message) == ("skip", True)
