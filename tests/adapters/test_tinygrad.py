"""tinygrad's plumbing, its stated limits, and the faults beside them that must stay failures."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import opconform
from opconform import Case, Rerun, Tensor
from opconform.adapters.limits import Failure
from opconform.adapters.limits.tinygrad import LIMITS
from opconform.cli import main
from opconform.suites.selection import find_case

tinygrad = pytest.mark.runtime("tinygrad")
SIX = np.arange(6, dtype=np.float32)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def run(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(home))
        patch.setenv("DEV", "NULL")  # which the option must override
        with opconform.Session(["tinygrad"]) as session:
            yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


def case_of(op, *inputs, then=(), **attrs):
    tensors = tuple(x if isinstance(x, Tensor) else Tensor.of(np.asarray(x)) for x in inputs)
    later = tuple(Rerun(tuple(map(Tensor.of, values))) for values in then)
    return Case(id="t", op=op, opset=18, inputs=tensors, attrs=attrs, then=later)


@tinygrad
@pytest.mark.parametrize(
    ("case", "status", "words"),
    [
        ("ops/bit_cast/float_bits", "unsupported", "op='BitCast' is not supported"),
        ("ops/cast/float8_saturates", "unsupported", "not a valid OnnxDataType"),
        ("onnx/resize_downsample_sizes_linear_antialias", "unsupported", "antialias"),
        ("onnx/resize_tf_crop_and_resize", "unsupported", "tf_crop_and_resize"),
        ("onnx/spacetodepth_crd_mode_example", "unsupported", "up to opset 24"),
        (
            "contrib/Attention/float32/optional,mask=lengths,added=full,queries=4",
            "unsupported",
            "nor a bias",
        ),
        ("generated/Gather/float32/index-past-end", "skip", "gives 0 for an index"),
        ("ops/identity/special_values", "skip", "no kernel ran"),
        (case_of("Shape", SIX), "skip", "in Python"),
        ("onnx/optional_has_element_empty_no_input_tensor_input", "skip", "in Python"),
        ("ops/tensor_scatter/circular_wraps", "error", "unexpected keyword argument 'axis'"),
        ("ops/abs/zeros", "fail", "got -0.0"),
        # No kernel ran, but the result is wrong.
        ("ops/constant_of_shape/empty_shape_gives_a_scalar", "fail", "shape [1]"),
        ("generated/MatMul/float32/mismatched,2x3,4x2", "pass", "cannot dot"),
    ],
)
def test_the_verdict_is_tinygrads_due(run, case, status, words):
    result = run(case)
    assert (result.status, result.own_fault) == (status, False)
    assert words in result.message


@tinygrad
@pytest.mark.parametrize(
    ("case", "route", "note"),
    [
        (case_of("Neg", np.float32(2)), "native", ""),
        (case_of("Range", *np.int32([1, 9, 2])), "native", ""),
        (case_of("Softmax", SIX.reshape(2, 3)), "composed", ""),
        (case_of("Flatten", SIX.astype(ml_dtypes.bfloat16)), "native", "a view"),
        ("generated/MatMul/int8/per-tensor,24x19x33", "composed", "no quantised kernel"),
    ],
)
def test_the_route_follows_the_kernels_that_ran(run, case, route, note):
    result = run(case)
    assert (result.status, result.route) == ("pass", route)
    assert note in result.note if note else not result.note


@tinygrad
def test_a_compiler_without_bfloat16_is_not_tinygrads_fault(run):
    result = run(case_of("Neg", SIX.astype(ml_dtypes.bfloat16)))
    assert result.status == "pass" or (result.status == "skip" and "clang" in result.message)


@tinygrad
def test_later_runs_share_one_runner(run):
    assert run(case_of("Neg", SIX, then=[[SIX + 1]])).status == "pass"
    result = run(case_of("Reshape", SIX, np.int64([2, 3]), then=[[SIX, np.int64([3, 2])]]))
    assert result.status == "unsupported"
    assert "run 2 of 2: tinygrad keeps the first run's value" in result.message
    result = run(case_of("Neg", SIX, then=[[SIX[:4]]]))
    assert result.status == "unsupported"
    assert "mismatch on dim" in result.message


@pytest.mark.parametrize(("is_const", "passes_alone"), [(True, True), (False, False)])
def test_a_kept_value_excuses_nothing_else(is_const, passes_alone):
    case = case_of("Reshape", SIX, Tensor.of(np.int64([2, 3]), const=is_const))
    failure = Failure(case=case, status="fail", kind="shape", message="")
    assert LIMITS.excuse_for(failure, "0.14.0", lambda _: passes_alone) is None


@tinygrad
def test_no_kernel_is_cached_on_disk(run, home):
    assert run(case_of("Exp", SIX)).status == "pass"
    assert not (home / "tinygrad").exists()


@tinygrad
def test_without_clang_only_the_emulator_starts(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("CC", "no-such-clang")
    assert main(["run", "ops", "--op", "Neg", "-b", "tinygrad", "--out", str(tmp_path)]) == 2
    assert "no-such-clang, which isn't on PATH" in " ".join(capsys.readouterr().err.split())
    with opconform.Session(["tinygrad:device=PYTHON"]) as session:
        results = [session.run(case_of("Range", *np.int32([1, 9, 2])))]
        results.append(session.run(case_of("Neg", SIX)))
    assert {(r.status, r.device) for r in results} == {("pass", "PYTHON (PythonRenderer)")}


@tinygrad
@pytest.mark.slow
@pytest.mark.parametrize(
    ("case_id", "said"),
    [
        ("ops/abs/zeros", "got [-0.]"),
        ("ops/tensor_scatter/circular_wraps", "unexpected keyword argument 'axis'"),
    ],
)
def test_the_plain_script_shows_the_fault(case_id, said, tmp_path):
    assert main(["repro", case_id, "-b", "tinygrad", "--out", str(tmp_path / "repro")]) == 0
    script = tmp_path / "repro" / "plain.py"
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert ran.returncode == 1
    assert said in ran.stderr
