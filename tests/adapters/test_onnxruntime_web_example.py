"""Runs examples/onnxruntime_web, after `npm install` in that folder."""

from dataclasses import replace
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import opconform
from opconform import Case, Tensor
from opconform.suites.selection import find_case

RUNNER = Path(__file__).parents[2] / "examples" / "onnxruntime_web" / "runner.mjs"
WEB = f"command:cmd=node '{RUNNER}',label=web"
NUMBERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS += ["float16", "float32", "float64"]

pytestmark = [pytest.mark.slow, pytest.mark.runtime("node")]


@pytest.fixture(scope="module")
def run():
    with opconform.Session(WEB) as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


def case_of(op, *inputs, **attrs):
    return Case(id="t", op=op, opset=21, inputs=tuple(map(Tensor.of, inputs)), attrs=attrs)


@pytest.mark.parametrize(
    "values",
    [
        *(np.array([[1, 2, 3], [4, 5, -6]]).astype(dtype) for dtype in NUMBERS),
        np.array([[True, True], [False, True]]),
        np.array([["", "a"], ["äß", "\U0001f600"]], object),
        np.arange(1e6, dtype=np.float32).reshape(1000, 1000),  # many reads make one frame
    ],
    ids=lambda values: f"{values.dtype}-{values.size}",
)
def test_each_dtype_gets_in_and_out(run, values):
    result = run(case_of("Transpose", values))
    assert (result.status, result.route) == ("pass", "native")


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
def test_an_odd_number_of_nibbles_gets_in(run, dtype):
    assert run(case_of("Cast", np.array([1, -2, 7]).astype(dtype), to=1)).status == "pass"


@pytest.mark.parametrize(
    ("case", "status", "said"),
    [
        ("onnx/max_int16", "unsupported", "ERROR_CODE: 9,"),
        ("ops/lrn/even_size_looks_ahead", "unsupported", "size_ % 2 == 1"),
        ("ops/cast/float8_saturates", "unsupported", "unsupported data type: 17"),
        ("onnx/castlike_FLOAT16_to_INT4", "unsupported", "unsupported type: int4"),
        ("ops/constant/tensor", "skip", "folded the graph away"),
        ("ops/where/where_32191", "fail", "wanted -0.0"),
        ("onnx/negative_pad_axes", "error", "ShapeInferenceError"),
    ],
)
def test_verdicts(run, case, status, said):
    result = run(case)
    assert result.status == status
    assert said in result.message


def test_the_route_is_that_of_the_kernels_that_ran(run):
    widened = run(case_of("Sin", np.ones(3, np.float16)))
    assert (widened.status, widened.route) == ("pass", "composed")
    assert widened.note == "computed in float32, so no float16 kernel ran"


def test_invalid_input_is_refused_and_a_session_runs_again(run):
    invalid = case_of("Gather", np.zeros(3, np.float32), np.array([7]))
    assert run(replace(invalid, expect_error=True)).status == "pass"
    again = find_case("graphs/again/Relu")
    assert again.then
    assert run(again).status == "pass"


def test_it_refuses_an_unknown_option():
    with pytest.raises(opconform.BackendError, match=r"there is no option\.threads"):
        opconform.Session(f"{WEB},option.threads=2")
