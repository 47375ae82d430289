import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp, results_on

from opconform.adapters.limits import Failure
from opconform.adapters.limits.tflite_micro import LIMITS
from opconform.cli import main
from opconform.model.case import Tensor
from opconform.model.errors import UsageError
from opconform.suites.selection import find_case

needs_runtime = pytest.mark.runtime("tflite-micro")


@needs_runtime
def test_verdicts_follow_what_it_logs():
    doubles, negatives = ramp((2, 2), "float64"), Tensor.of(np.int32([-3, -1]))
    wanted = [
        (quantised_conv(), "pass", ""),
        (case("Neg", ramp(())), "pass", ""),
        (case("Sign", ramp((3,))), "unsupported", "Didn't find op for builtin opcode 'SIGN'"),
        (case("Abs", doubles), "unsupported", "invocation failed.: Current data type"),
        (case("Gemm", doubles, doubles), "unsupported", "for a quantised one"),
        (case("Relu", ramp((2, 0))), "unsupported", "Dynamic tensors"),
        (case("Identity", ramp((3,), "uint16")), "skip", "binding can't pass uint16"),
        (find_case("ops/add/infinities"), "skip", "NaN or infinite"),
        (find_case("ops/attention/fully_masked_row_is_zero"), "skip", "with which we mask"),
        (find_case("generated/Mul/float32/large"), "fail", "wanted inf"),  # from finite inputs
        (find_case("ops/dequantize_linear/per_axis"), "fail", "wrong"),
        (case("Add", negatives, negatives, activation="relu"), "fail", "wrong"),
    ]
    results = results_on("tflite-micro", *(given for given, _, _ in wanted))
    for result, (_, status, words) in zip(results, wanted, strict=True):
        assert (result.status, words in result.message) == (status, True), result.message
    assert results[0].route == "native"


@needs_runtime
def test_a_full_arena_is_no_fault_of_the_runtimes():
    large = case("Neg", Tensor.of(np.ones(2**18, np.float32)))
    (result,) = results_on("tflite-micro:arena=1", large)
    assert (result.status, "needs a larger arena=" in result.message) == ("skip", True)
    with pytest.raises(UsageError, match="arena=0 is not a positive whole number"):
        results_on("tflite-micro:arena=0", large)


@needs_runtime
@pytest.mark.parametrize(
    "case_id", ["ops/dequantize_linear/per_axis", "generated/PRelu/float32/2x3x1x2x3x2"]
)
def test_the_plain_script_shows_a_fault(case_id, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["repro", case_id, "-b", "tflite-micro"]) == 0
    assert "shows the same fault" in capsys.readouterr().out


def test_a_quantised_layer_whose_scales_it_rejects_is_not_excused():
    failure = Failure(
        case=quantised_conv(),
        status="error",
        kind=None,
        message="kernel_util.cc:478 scale_diff was not true. Node CONV_2D (number 1) failed",
        meta={"dtypes": ["int8", "int32"], "plain_dtypes": ["int32"], "empty_tensor": False},
    )
    assert LIMITS.excuse_for(failure, "0") is None
