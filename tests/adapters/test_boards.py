"""What the LiteRT runner meets on a board: an earlier package, and vendors' delegates."""

import os
import subprocess
from pathlib import Path

import pytest
from small_cases import case, ramp, results_on

import opconform
from opconform.cli import main
from opconform.model.errors import UsageError

pytestmark = pytest.mark.runtime("litert")

NEG = case("Neg", ramp((2, 3)))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("tim-vx", "allowed_cache_mode=true"),
        ("litert", "allowed_cache_mode=1"),
        ("litert", "cache_file_path=0"),
        ("armnn", "model_token=mine"),
    ],
)
def test_a_cache_of_one_model_is_refused(name, setting):
    with pytest.raises(UsageError, match="one cached model would run for every case"):
        results_on(f"{name}:delegate=absent.so,delegate.{setting}", NEG)


def test_a_cache_may_be_turned_off():
    with pytest.raises(UsageError, match="can't load the delegate"):
        results_on("tim-vx:delegate=absent.so,delegate.allowed_cache_mode=false", NEG)


@pytest.fixture
def beside_a_delegate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = Path(__file__).with_name("negating_delegate.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "negating.so", source], check=True)


@pytest.mark.slow
@pytest.mark.runtime("cc")
def test_tflite_runtime_stands_in_for_litert(beside_a_delegate, capsys):
    python = os.environ["OLD_ONNXRUNTIME_PYTHON"]  # that environment has tflite_runtime too
    where = opconform.Filter(ids=["onnx/neg", "onnx/abs", "onnx/greater_uint16"])
    backends = [f"litert:python={python}", f"tim-vx:python={python},delegate=negating.so"]
    run = opconform.run("onnx", backends, where, jobs=1)
    assert {(result.backend, result.case): result.status for result in run} == {
        ("litert", "onnx/neg"): "pass",
        ("litert", "onnx/abs"): "pass",
        ("litert", "onnx/greater_uint16"): "skip",
        ("tim-vx", "onnx/neg"): "pass",
        ("tim-vx", "onnx/abs"): "unsupported",
        ("tim-vx", "onnx/greater_uint16"): "unsupported",
    }
    assert run.own_faults == []
    assert {about.version for about in run.header.backends} == {"tflite_runtime 2.14.0"}
    assert main(["repro", "onnx/neg", "-b", f"{backends[1]},delegate.offset=1"]) == 0
    assert "shows the same fault" in capsys.readouterr().out


@pytest.mark.runtime("cc")
def test_arm_nns_delegate_gets_its_backend_first(beside_a_delegate):
    # The stand-in names the first setting that it doesn't know.
    with pytest.raises(UsageError, match="unknown setting GpuAcc"):
        results_on("armnn:delegate=negating.so,delegate.enable-fast-math=true,compute=GpuAcc", NEG)
    assert main(["repro", "onnx/neg", "-b", "armnn:delegate=negating.so,delegate.offset=1"]) == 0
    assert "{'backends': 'CpuRef', 'offset': '1'}" in Path("repro/plain.py").read_text()
