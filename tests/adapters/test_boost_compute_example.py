"""Builds examples/boost_compute_runner, and runs it on the machine's first OpenCL device."""

import subprocess
from pathlib import Path

import pytest

import opconform

EXAMPLE = Path(__file__).parents[2] / "examples" / "boost_compute_runner"

pytestmark = [pytest.mark.slow, pytest.mark.runtime("g++"), pytest.mark.runtime("make")]


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    build = tmp_path_factory.mktemp("boost")
    subprocess.run(["make", "-C", EXAMPLE, f"BUILD={build}"], check=True)
    return build / "runner"


def results(runner, suites, **where):
    return list(opconform.run(suites, f"command:cmd={runner}", opconform.Filter(**where)))


def test_its_own_seven_gemm_pass_natively(runner):
    own = [each for each in results(runner, "upstream") if "/boost-compute/" in each.case]
    assert [(each.status, each.route) for each in own] == [("pass", "native")] * 7


def test_each_kind_of_operator_passes(runner):
    ops = ["Exp", "Sub", "Cast", "ReduceSum", "CumSum", "Gather", "Gemm"]
    found = results(runner, ["upstream", "ops"], ops=ops, dtypes=["float32"])
    assert {each.op for each in found if each.status == "pass"} == set(ops)
    assert {each.status for each in found} <= {"pass", "unsupported", "skip"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("option.device=no-such", "no OpenCL device has 'no-such'"),
        ("option.devise=x", "there is no option.devise"),
        ("form=onnx", "takes only form=case"),
    ],
)
def test_it_refuses_what_it_cannot_do(runner, option, message):
    with pytest.raises(opconform.BackendError, match=message):
        opconform.Session(f"command:cmd={runner},{option}")


def test_it_ends_with_its_input(runner):
    assert subprocess.run([runner], stdin=subprocess.DEVNULL, timeout=60).returncode == 0
