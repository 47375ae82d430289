"""What the LiteRT runner meets on a board: an earlier package, and vendors' delegates."""

import subprocess
from pathlib import Path

import pytest
from small_cases import case, ramp, results_on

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


@pytest.mark.runtime("cc")
def test_arm_nns_delegate_gets_its_backend_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = Path(__file__).with_name("negating_delegate.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "negating.so", source], check=True)
    # The stand-in names the first setting that it doesn't know.
    with pytest.raises(UsageError, match="unknown setting GpuAcc"):
        results_on("armnn:delegate=negating.so,delegate.enable-fast-math=true,compute=GpuAcc", NEG)
    assert main(["repro", "onnx/neg", "-b", "armnn:delegate=negating.so,delegate.offset=1"]) == 0
    assert "{'backends': 'CpuRef', 'offset': '1'}" in Path("repro/plain.py").read_text()
