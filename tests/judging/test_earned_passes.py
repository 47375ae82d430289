"""Wrong backends that could pass, and faults of our own that could go unseen."""

import subprocess
import sys

import numpy as np
import pytest
from small_cases import case, ramp, results_on

import opconform
from opconform import Tensor
from opconform.adapters.lowerings import onnx_model
from opconform.cli import main
from opconform.running.prepared import load_lowering

BAD_ADD = case("Add", ramp((2,)), ramp((3,)), expect_error=True)
POOL = """format: 1
cases:
  - name: overhang
    op: AveragePool
    opset: 11
    attrs: {kernel_shape: [2], strides: [2], ceil_mode: 1, count_include_pad: 1}
    inputs: [{dtype: float32, data: [[[2, 4, 10]]]}]
    outputs: [{dtype: float32, data: [[[3, 999]]]}]
"""


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.yaml").write_text(POOL)
    return "pool.yaml"


def test_a_wrong_answer_is_not_forgiven_because_a_fresh_worker_is_right(cheating):
    where = opconform.Filter(ops=["Add", "Sub", "Mul"], dtypes=["float32"], exclude="_expanded")
    run = opconform.run("onnx", cheating("wrong-from-third-call"), where, jobs=1)
    first, second, third, *_ = run
    assert (first.status, second.status, third.status) == ("pass", "pass", "fail")
    assert (third.kind, third.after_earlier_work) == ("value", True)
    assert "depends on earlier work" in third.message
    assert run.exit_code == 1


@pytest.mark.parametrize(("fault", "status"), [("raises", "error"), ("dies", "crash")])
def test_giving_up_after_some_work_is_forgiven_only_once(cheating, fault, status):
    results = results_on(cheating(f"{fault}-from-third-call"), *[case("Neg", ramp((2,)))] * 5)
    assert [each.status for each in results] == ["pass", "pass", "pass", "pass", status]
    assert results[2].incident
    assert results[4].after_earlier_work


@pytest.mark.parametrize("fault", ["none", "empty-dict", "list-of-none", "text"])
def test_giving_nothing_is_no_refusal(cheating, fault):
    (result,) = results_on(cheating(fault), BAD_ADD)
    assert (result.status, result.kind, result.severity) == ("fail", "accepted", "invalid")


@pytest.mark.parametrize(("fault", "status"), [("CPU", "pass"), ("wrong", "fail")])
def test_a_refusal_counts_only_if_the_twin_is_right(cheating, fault, status):
    (result,) = results_on(cheating(fault), BAD_ADD)
    assert result.status == status
    assert ("twin generated/Add/" in result.message) == (status == "fail")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("return Reply([Tensor.of({}['y0'])])", "error"),
        ("return None", "fail"),
        ("return Reply([Tensor.of(None)])", "fail"),
        ("return Reply([Tensor.of(a.array + b.array)])", "pass"),
    ],
)
def test_a_slip_in_a_users_runner_is_no_refusal(tmp_path, body, status):
    (tmp_path / "mine.py").write_text(
        "from opconform_runner import Reply, Tensor\n"
        "class Runner:\n"
        "    version = '1'\n"
        "    def __init__(self, options): pass\n"
        "    def run(self, request):\n"
        "        a, b = request.inputs\n"
        f"        if (a.array.shape, b.array.shape) == ((2,), (3,)): {body}\n"
        "        return Reply([Tensor.of(a.array + b.array)])\n"
    )
    bootstrap = opconform.adapters.adapter.RUNNERS / "bootstrap.py"
    (result,) = results_on(f"command:cmd={sys.executable} {bootstrap} {tmp_path}/mine.py", BAD_ADD)
    assert result.status == status


def test_a_bound_that_admits_zeros_gives_no_pass(cheating):
    near_zero = case("Sin", Tensor.of(np.float32([np.pi])))
    zero = case("Sin", Tensor.of(np.float32([0])))
    blind, sharp = results_on(cheating("zeros"), near_zero, zero)
    assert (blind.status, sharp.status) == ("skip", "pass")
    assert "so would all zeros" in blind.message


def test_an_authors_tolerance_that_admits_zeros_gives_no_pass(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "format: 1\ncases: [{name: a, op: Neg, tolerance: {atol: 0.01, rtol: 0},"
        " inputs: [{dtype: float32, data: [0.001]}]}]"
    )
    assert [each.status for each in opconform.run(tmp_path / "s.yaml", "onnxruntime")] == ["skip"]


def test_an_ignored_golden_is_counted_and_shown(pool, capsys):
    (result,) = opconform.run(pool, "onnxruntime")
    assert (result.status, result.unjudged) == ("pass", 1)
    assert main(["run", pool, "-b", "onnxruntime"]) == 0
    assert "Unjudged: 1 element, in 1 passing case" in capsys.readouterr().out
    assert main(["check", pool]) == 0
    assert "pool/overhang: 1 element unjudged" in capsys.readouterr().out


def test_strict_judges_every_written_golden(pool, capsys):
    (result,) = opconform.run(pool, "onnxruntime", strict=True)
    assert (result.status, result.unjudged) == ("fail", 0)
    assert result.detail.mismatch.worst.wanted == "999.0"
    assert main(["run", pool, "-b", "onnxruntime", "--strict"]) == 1
    assert "--out repro --suite pool.yaml --strict" in capsys.readouterr().out
    assert main(["run", pool, "-b", "onnxruntime", "--resume"]) == 2
    assert main(["repro", "pool/overhang", pool, "-b", "onnxruntime", "--strict"]) == 0
    assert subprocess.run([sys.executable, "repro/repro.py"]).returncode == 1


def test_strict_reaches_the_pytest_plugin(pytester):
    pytester.makefile(".yaml", pool=POOL)
    arguments = "--opconform=pool.yaml", "--opconform-backend=onnxruntime"
    pytester.runpytest_subprocess(*arguments, "--opconform-strict").assert_outcomes(failed=1)


def test_strict_holds_nearest_resize_to_the_exact_positions():
    x = np.arange(26, dtype=np.float32).reshape(1, 1, 1, 26)
    sizes = Tensor.of(np.int64([1, 1, 1, 64]), const=True)
    attrs = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    golden = Tensor.of(x[..., np.arange(64) * 26 // 64])
    written = case("Resize", Tensor.of(x), None, None, sizes, out=golden, **attrs)
    derived = case("Resize", Tensor.of(x), None, None, sizes, **attrs)
    assert results_on("onnxruntime", written)[0].status == "pass"
    with opconform.Session("onnxruntime", strict=True) as session:
        assert session.run(written).detail.mismatch.worst.index == [0, 0, 0, 32]
        assert session.run(derived).status == "pass"


@pytest.fixture
def broken_lowering(monkeypatch, tmp_path):
    monkeypatch.setenv("OPCONFORM_CACHE", str(tmp_path / "cache"))  # holds no sound program
    monkeypatch.setattr(onnx_model, "lower", lambda case: {}["oops"])
    load_lowering.cache_clear()
    yield
    load_lowering.cache_clear()


@pytest.mark.usefixtures("broken_lowering")
def test_a_fault_of_our_own_fails_the_run_whatever_its_flags(pool, tmp_path, capsys):
    flags = "--exit-zero", "--baseline", "known.yaml", "--update-baseline"
    assert main(["run", pool, "-b", "onnxruntime", *flags]) == 2
    said = capsys.readouterr().err
    assert "a fault in opconform" in said
    assert "Traceback" in said
    assert not (tmp_path / "known.yaml").exists()


@pytest.mark.usefixtures("broken_lowering")
def test_a_fault_of_our_own_fails_a_pytest_test(opconform_runner):
    with pytest.raises(pytest.fail.Exception, match="KeyError"):
        opconform_runner.check(case("Neg", ramp((2,))))
