import dataclasses
import os
import subprocess
import sys

import pytest
from msgspec.structs import replace
from unruly import BACKEND, write_spec

import opconform
from opconform.cli import main
from opconform.judging.expectation import Unjudgeable, expect
from opconform.shrinking import shrink

WITHOUT_OPCONFORM = (
    "import runpy, sys; sys.modules.update(opconform=None, ml_dtypes=None, onnx=None);"
    "sys.path.insert(0, sys.argv[1]);"
    "runpy.run_path(sys.argv[1] + '/repro.py', run_name='__main__')"
)


def reproduce(folder, **variables):
    command = [sys.executable, "-c", WITHOUT_OPCONFORM, str(folder)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.parametrize(
    ("act", "said"),
    [("wrong", "got 14.0, wanted -14.0"), ("exit_quietly", "ended"), ("raise", "gave up")],
)
def test_it_fails_while_the_bug_is_there_and_passes_once_fixed(unruly_state, tmp_path, act, said):
    spec = write_spec(tmp_path / "s.yaml", [act])
    assert main(["repro", f"s/{act}", str(spec), "-b", BACKEND, "--out", "r"]) == 0
    ran = reproduce(tmp_path / "r")
    assert (ran.returncode, said in ran.stderr) == (1, True)
    (tmp_path / "fixed").mkdir()
    (tmp_path / "fixed" / "unruly_backend.py").write_text(
        "import types\nprepare = lambda *_: types.SimpleNamespace(run=lambda x: [-x[0]])"
    )
    assert reproduce(tmp_path / "r", PYTHONPATH=str(tmp_path / "fixed")).returncode == 0
    readme = (tmp_path / "r" / "README.md").read_text()
    assert "runtime: unruly_backend 1.0" in readme
    assert "needs: NumPy, onnx, the module unruly_backend" in readme
    (stored,) = opconform.run(tmp_path / "r" / "case.yaml", BACKEND)
    assert stored.status != "pass"


@pytest.mark.parametrize(
    "case_id",
    ["onnx/cast_FLOAT_to_BFLOAT16", "onnx/cast_FLOAT_to_INT4", "onnx/string_concat", "onnx/top_k"],
)
def test_it_agrees_with_a_pass_in_dtypes_that_numpy_lacks(tmp_path, case_id):
    assert main(["repro", case_id, "-b", "onnxruntime", "--out", str(tmp_path / "r")]) == 0
    assert (tmp_path / "r" / "model.onnx").exists()
    assert reproduce(tmp_path / "r").stdout.startswith("OK")


def test_it_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    assert main(["repro", "onnx/abs", "-b", "onnxruntime", "--out", str(tmp_path)]) == 2
    assert (tmp_path / "README.md").read_text() == "mine"


def test_it_replaces_an_earlier_reproducer_but_not_ones_edits(unruly_state, tmp_path):
    def write(case_id):
        return main(["repro", case_id, "-b", "onnxruntime", "--out", "r"])

    assert write("onnx/add") == 0
    (tmp_path / "r" / "notes.txt").write_text("mine")
    assert write("onnx/abs") == 0
    assert [path.name for path in (tmp_path / "r" / "inputs").iterdir()] == ["0.npy"]
    assert (tmp_path / "r" / "notes.txt").read_text() == "mine"
    (tmp_path / "r" / "README.md").write_text("my bug report")
    assert write("onnx/add") == 2
    assert (tmp_path / "r" / "README.md").read_text() == "my bug report"


def test_a_runtime_that_lacks_the_operator_is_not_said_to_have_the_bug(unruly_state, tmp_path):
    spec = write_spec(tmp_path / "s.yaml", ["wrong"])
    assert main(["repro", "s/wrong", str(spec), "-b", BACKEND, "--out", "r"]) == 0
    (tmp_path / "unruly_backend.py").write_text("def prepare(*_): raise NotImplementedError")
    assert reproduce(tmp_path / "r", PYTHONPATH=str(tmp_path)).returncode == 2


def test_shrinking_does_not_hold_new_values_to_the_authors_tolerance():
    case = next(opconform.cases("onnx", opconform.Filter(ops="Exp")))
    with opconform.Session("reference") as session:
        failed = replace(session.run(case), status="fail")
    strict = dataclasses.replace(case, tolerance=opconform.Tolerance(exact=True))
    outcome = shrink(
        strict, failed, lambda c: failed if c.tolerance else replace(failed, status="pass")
    )
    assert outcome[0] is strict


def test_shrinking_keeps_only_what_the_failure_needs():
    case = next(opconform.cases("onnx", opconform.Filter(keyword="gemm_all_attributes")))
    with opconform.Session("reference") as session:
        passed = session.run(case)

    def wrong_from_three_terms_if_transposed(candidate):
        try:
            expect(candidate)
        except Unjudgeable:
            return replace(passed, status="skip")
        is_hit = candidate.attrs.get("transA") and candidate.inputs[0].shape[0] >= 3
        return replace(passed, status="fail" if is_hit else "pass")

    small, _ = shrink(case, replace(passed, status="fail"), wrong_from_three_terms_if_transposed)
    assert [tensor.values.size for tensor in small.inputs] == [3, 3]
    assert not any(tensor.values.any() for tensor in small.inputs)
    assert "alpha" not in small.attrs


def test_a_case_that_is_set_apart_is_reproduced_only_on_request(tmp_path):
    spec = write_spec(tmp_path / "s.yaml", ["behave"])
    spec.write_text(spec.read_text().replace("name:", "skip: disputed, name:"))
    arguments = ["repro", "s/behave", str(spec), "-b", "onnxruntime", "--out", str(tmp_path / "r")]
    assert main(arguments) == 2
    assert main([*arguments, "--run-skipped"]) == 0
