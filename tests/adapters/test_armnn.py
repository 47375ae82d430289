import subprocess
from pathlib import Path

import pytest
from armnn_releases import ARMNN_20_08, ARMNN_23_08
from small_cases import case, ramp, results_on, scaled

import opconform
from opconform.cli import main
from opconform.model.case import Tensor
from opconform.model.errors import BackendError

pytestmark = pytest.mark.runtime("armnn")


def test_verdicts_follow_arm_nns_own_signals():
    stored = ramp((2, 3), "uint8", quant=scaled(0.5, zero_point=3))
    total = Tensor("uint8", (2, 3), quant=scaled(0.25, zero_point=9))
    image, kernel = ramp((1, 2, 4, 4)), (3, 2, 2, 2)
    wanted = [
        (case("Add", stored, stored, out=total, activation="relu6"), "pass"),
        (case("Conv", image, ramp(kernel, const=True)), "pass"),
        (case("Conv", image, ramp(kernel)), "unsupported"),  # weights must be constants
        (case("Cast", ramp((3,), "uint8"), to=1), "unsupported"),
        (case("Sign", image), "unsupported"),  # its code is newer than the parser
        (case("Relu", ramp((3,), "int32")), "unsupported"),  # CpuRef lacks the dtype
        (case("Identity", ramp((3,), "int8")), "skip"),
        (case("Neg", ramp(())), "skip"),
    ]
    results = results_on("armnn", *(given for given, _ in wanted))
    assert [result.status for result in results] == [status for _, status in wanted]


@pytest.mark.parametrize(
    ("backend", "release", "status"),
    [
        (ARMNN_20_08, "20.08", "unsupported"),
        pytest.param(ARMNN_23_08, "23.08", "pass", marks=pytest.mark.slow),
    ],
    ids=["20.08", "23.08"],
)
def test_arm_nns_own_cast_tests(backend, release, status):
    run = opconform.run("upstream", backend, opconform.Filter(ops=["Cast"]), jobs=1)
    assert {result.case: result.status for result in run} == {
        "upstream/armnn/cast/uint8_to_float32": status,
        "upstream/armnn/cast/int32_to_float32": status,
    }
    assert [about.version for about in run.header.backends] == [release]


@pytest.mark.slow
def test_a_dtype_that_the_binding_lacks_is_a_plain_skip():
    (result,) = results_on(ARMNN_23_08, case("Less", ramp((3,)), ramp((3,))))
    assert (result.status, result.own_fault) == ("skip", False)


@pytest.mark.slow
def test_the_plain_script_finds_the_unpacked_backend(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["repro", "ops/cast/wraps", "-b", ARMNN_23_08]) == 0
    assert "shows the same fault" in capsys.readouterr().out


def test_unpacking_spares_a_folder_that_is_in_use(tmp_path):
    (tmp_path / "mine").touch()
    script = Path(__file__).parents[2] / "scripts" / "unpack-armnn.sh"
    ran = subprocess.run([script, tmp_path], capture_output=True, text=True)
    assert (ran.returncode, "is not an empty folder" in ran.stderr) == (2, True)


def test_an_absent_backend_does_not_fall_back():
    with pytest.raises(BackendError, match=r"no GpuAcc backend \(it has CpuRef"):
        results_on("armnn:compute=GpuAcc")
