"""TVM's plumbing, its stated limits, and the faults beside them that must stay failures."""

import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import opconform
from opconform import Case, Rerun, Tensor
from opconform.adapters.limits import Failure
from opconform.adapters.limits.tvm import LIMITS
from opconform.backend import parse_backend
from opconform.cli import main
from opconform.suites.selection import find_case

tvm = pytest.mark.runtime("tvm")
SIX = np.arange(6, dtype=np.float32)


@pytest.fixture(scope="module")
def run():
    with opconform.Session(["tvm"]) as session:
        yield lambda case: session.run(find_case(case) if isinstance(case, str) else case)


def case_of(op, *inputs, then=(), **attrs):
    tensors = tuple(map(Tensor.of, inputs))
    later = tuple(Rerun(tuple(map(Tensor.of, values))) for values in then)
    return Case(id="t", op=op, opset=18, inputs=tensors, attrs=attrs, then=later)


@tvm
@pytest.mark.parametrize(
    ("case", "status", "words"),
    [
        ("ops/bit_cast/float_bits", "unsupported", "not supported for frontend ONNX: BitCast"),
        ("ops/regex_full_match/digits_are_ascii", "unsupported", "unknown dtype"),
        ("onnx/cast_FLOAT_to_INT4", "unsupported", "dtype.bits % 8"),
        ("onnx/quantizelinear_e5m2", "unsupported", "datatype should be one of"),
        ("ops/pow/beyond_float64", "unsupported", "only applies to float"),
        ("ops/quantize_linear/short_last_block", "unsupported", "blocked quantization"),
        ("ops/one_hot/classes_first", "unsupported", "Only constant values"),
        ("ops/attention/causal", "unsupported", "takes it for another's"),
        ("ops/layer_normalization/statistics", "unsupported", "placeholders"),
        ("onnx/spacetodepth_crd_mode_example", "unsupported", "up to opset 25"),
        ("generated/Gather/float32/index-past-end", "skip", "keep indices in range"),
        ("onnx/cast_INT4_to_FLOAT", "skip", "can't copy int4"),
        (case_of("Shape", SIX), "skip", "calls no kernel"),
        ("ops/identity/special_values", "skip", "calls no kernel"),
        ("ops/constant/one_float_is_a_scalar", "error", "no value in Constant"),
        ("ops/dropout/inference_neither_drops_nor_scales", "fail", "float32, wanted bool"),
        # Its first output is right only if the model is not decomposed for inference.
        ("ops/batch_normalization/training_uses_population_variance", "fail", "output 1:"),
        ("generated/MatMul/float32/mismatched,2x3,4x2", "pass", "refused"),
    ],
)
def test_the_verdict_is_tvms_due(run, case, status, words):
    result = run(case)
    assert (result.status, result.own_fault) == (status, False)
    assert words in result.message


@tvm
@pytest.mark.parametrize(
    ("case", "route", "note"),
    [
        (case_of("Neg", SIX.astype(ml_dtypes.bfloat16)), "native", ""),
        (case_of("Neg", SIX, then=[[SIX[:4]]]), "native", ""),
        (case_of("Softsign", SIX), "composed", ""),
        (case_of("NonZero", SIX), "native", "nonzero is NumPy's"),
        ("generated/MatMul/int8/per-tensor,24x19x33", "composed", "no quantised kernel"),
    ],
)
def test_the_route_follows_the_programs_calls(run, case, route, note):
    result = run(case)
    assert (result.status, result.route) == ("pass", route)
    assert note in result.note if note else not result.note


def test_placeholders_do_not_excuse_a_wrong_first_output():
    case = find_case("ops/layer_normalization/statistics")
    failure = Failure(case=case, status="fail", kind="shape", message="")
    assert LIMITS.excuse_for(failure, "0.27.0", lambda twin: len(twin.outputs) == 1)
    assert LIMITS.excuse_for(failure, "0.27.0", lambda _: False) is None


def test_a_targets_settings_keep_their_types():
    options = parse_backend("tvm:target.mcpu=skylake,target.opt-level=1").runner_options
    assert json.loads(options["target"]) == {"kind": "llvm", "mcpu": "skylake", "opt-level": 1}


@tvm
@pytest.mark.slow
def test_the_zero_pipeline_fuses():
    with opconform.Session(["tvm:pipeline=zero,target.mcpu=generic"]) as session:
        result = session.run(case_of("Softsign", SIX))
    assert (result.status, result.route) == ("pass", "native")


@tvm
@pytest.mark.slow
def test_an_unknown_target_is_named(capsys, tmp_path):
    command = ["run", "ops", "--op", "Neg", "-b", "tvm:target=abacus", "--out", str(tmp_path)]
    assert main(command) == 2
    assert 'Target kind "abacus" is not defined' in " ".join(capsys.readouterr().err.split())


@tvm
@pytest.mark.slow
@pytest.mark.parametrize(
    ("case_id", "said"),
    [
        ("ops/batch_normalization/training_uses_population_variance", "got [4.], wanted [6.]"),
        ("ops/constant/one_float_is_a_scalar", "no value in Constant"),
    ],
)
def test_the_plain_script_shows_the_fault(case_id, said, tmp_path):
    assert main(["repro", case_id, "-b", "tvm", "--out", str(tmp_path / "repro")]) == 0
    script = tmp_path / "repro" / "plain.py"
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert ran.returncode == 1
    assert said in ran.stderr
