import os
import signal
from pathlib import Path

import numpy as np
import pytest
from unruly import start_cli, wait_for

import opconform
from opconform.cli import main
from opconform.fuzzing import hunting
from opconform.graphs.builder import Builder, Setting
from opconform.graphs.patterns._grids import Grid
from opconform.shrinking import tensors

SUPPORT = Path(__file__).parents[1] / "support"
FINDINGS = Path("out/findings")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SUPPORT))
    monkeypatch.chdir(tmp_path)


def backend(fault):
    return f"onnx-backend:module=stateful_backend,device={fault},label=faulty"


def fuzz(fault, *more, cases=24):
    options = ["--cases", str(cases), "--op", "abs", "--out", "out", "--jobs", "1"]
    return main(["fuzz", "-b", backend(fault), *options, *more])


def found(symptom="value"):
    paths = sorted(FINDINGS.glob(f"*{symptom}-*.yaml"))
    return [case for path in paths for case in opconform.cases(path)]


def test_a_right_runtime_gives_no_finding(capsys):
    assert (fuzz("CPU"), found("")) == (0, [])
    assert "24 cases on faulty" in capsys.readouterr().out


def test_a_wrong_kernel_is_one_small_finding_that_run_and_repro_take():
    assert fuzz("abs-is-identity") == 1
    (case,) = found()
    assert (case.op, case.inputs[0].values.size, case.dtypes) == ("Abs", 1, ("float32",))
    for fault, status in (("abs-is-identity", "fail"), ("CPU", "pass")):
        assert [result.status for result in opconform.run(FINDINGS, backend(fault))] == [status]
    assert main(["repro", case.id, str(FINDINGS), "-b", backend("abs-is-identity")]) == 0


def test_a_wrong_rewrite_is_shrunk_to_its_nodes():
    assert fuzz("drops-abs-after-neg", cases=60) == 1
    (case,) = found()
    assert sorted(node.op for node in case.graph) == ["Abs", "Neg"]


def test_a_fault_of_every_second_run_is_one_finding():
    assert fuzz("stale") == 1
    (case,) = found("value-on-rerun")
    assert (case.ops, len(case.then)) == (("Neg",), 1)


def test_a_fault_that_strikes_every_input_is_one_finding():
    assert fuzz("scribbles") == 1
    assert len(found("overwrite")) == 1


def test_the_findings_do_not_depend_on_the_jobs():
    fuzz("abs-is-identity")
    fuzz("abs-is-identity", "--jobs", "2", "--out", "two")
    alone, together = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (FINDINGS, Path("two/findings"))
    )
    assert alone == together


def test_an_earlier_finding_is_left_as_its_user_edited_it(capsys):
    fuzz("abs-is-identity")
    (path,) = FINDINGS.iterdir()
    path.write_text(edited := path.read_text() + "# filed\n")
    assert (fuzz("abs-is-identity", "--seed", "1"), path.read_text()) == (1, edited)
    assert "there from an earlier run" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("recorded_from", [["out/findings"], ["generated", "--op", "Abs"]])
def test_what_a_baseline_knows_is_passed_over(recorded_from, capsys):
    fuzz("abs-is-identity")
    recording = ["--baseline", "known.yaml", "--update-baseline"]
    main(["run", *recorded_from, "-b", backend("abs-is-identity"), *recording])
    assert fuzz("abs-is-identity", "--baseline", "known.yaml", "--seed", "1", "--out", "next") == 0
    assert "Passed over 1 cause" in capsys.readouterr().out
    assert fuzz("drops-abs-after-neg", "--baseline", "known.yaml", "--out", "next", cases=60) == 1


def test_ctrl_c_keeps_the_findings():
    arguments = ["-b", backend("abs-is-identity"), "--op", "Abs", "--time", "600", "--out", "out"]
    host = start_cli("fuzz", *arguments, start_new_session=True)
    wait_for(lambda: any(FINDINGS.glob("Abs*.yaml")))
    os.killpg(host.pid, signal.SIGINT)
    stdout, stderr = host.communicate(timeout=60)
    assert (host.returncode, "Traceback" in stderr) == (130, False)
    assert "out/findings/Abs-value" in stdout
    assert "Abs" in [case.op for case in found()]


def test_it_ends_by_itself_and_says_when_it_judged_nothing(capsys):
    assert main(["fuzz", "-b", "onnxruntime", "--time", "1e-9", "--jobs", "1"]) == 1
    assert "no case was judged" in capsys.readouterr().err


def test_a_fault_of_our_own_fails_the_run(monkeypatch, capsys):
    monkeypatch.setattr(hunting, "fuzzed_case", lambda *_: 1 / 0)
    assert fuzz("CPU", cases=3) == 2
    assert "its own faults cost 3 verdicts" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-b", "reference"], "name a runtime"),
        (["-b", "onnxruntime", "-b", "opencv"], "one backend at a time"),
        (["-b", "onnxruntime", "--op", "Convv"], "did you mean"),
        (["-b", "onnxruntime", "--out", __file__], "is a file"),
    ],
)
def test_bad_usage_is_named(arguments, message, capsys):
    assert main(["fuzz", *arguments]) == 2
    assert message in capsys.readouterr().err


def test_shrinking_never_makes_a_scale_zero():
    g = Builder(Setting(key="scales", opset=19))
    case = g.case("scales", Grid(0.02, 3).rounded(g.input([2, 2])))
    scales = {node.inputs[1] for node in case.graph}
    tried = [t.values for plain in tensors.plainer(case) for t in plain.inputs if t.name in scales]
    assert {float(scale) for scale in tried} == {1.0, float(np.float32(0.02))}
