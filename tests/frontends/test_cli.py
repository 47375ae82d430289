import json
import shutil
import subprocess
import sys
from importlib.resources import files

import pytest
from unruly import BACKEND, write_spec

from opconform.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stored(tmp_path):
    lines = (tmp_path / "opconform-results" / "results.jsonl").read_text().splitlines()
    header, *results = map(json.loads, lines)
    return header, results


def test_upstream_passes_on_the_default_backends(tmp_path, capsys):
    assert main(["run", "upstream"]) == 0
    header, results = stored(tmp_path)
    assert header["format"] == 1
    assert [backend["label"] for backend in header["backends"]] == ["reference", "onnxruntime"]
    assert [result["status"] for result in results] == ["pass"] * 32
    required = {"case", "op", "opset", "digest", "backend", "status", "kind", "route", "message"}
    assert all(required <= result.keys() for result in results)
    assert capsys.readouterr().out.count("16 pass") == 2


def test_a_golden_changed_in_one_element_fails_on_both(tmp_path, capsys):
    shutil.copytree(files("opconform.specs") / "upstream" / "tensorflow-net", "mine")
    (spec,) = (tmp_path / "mine").glob("*.yaml")
    before, _, after = spec.read_text().rpartition("22.0")
    spec.write_text(f"{before}22.001{after}")
    assert main(["run", "mine"]) == 1
    assert [result["status"] for result in stored(tmp_path)[1]] == ["fail", "fail"]
    assert "[1, 1]: got 22.0, wanted 22.001" in capsys.readouterr().out
    assert main(["run", "mine", "--exit-zero"]) == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["upstrem"], "did you mean 'upstream'"),
        (["upstream", "-k", "nothing has this"], "matches no case"),
        (["upstream", "--op", "Gemm", "--op", "MatMull"], "did you mean 'MatMul'"),
        (["upstream", "--dtype", "float33"], "dtype"),
        (["upstream", "--op", "Add,Mul"], "give each by itself"),
        (["upstream", "-b", "onnxruntime,threads=2"], "NAME:key=value"),
        (["upstream", "-b", f"onnxruntime:threads={2**40}"], "can't start"),
        (["upstream", "--update-baseline"], "needs --baseline"),
        (["upstream", "-b", "onnxruntime:provider=Absent"], "no provider Absent"),
        (["upstream", "-b", "onnxruntime:python=/no/python"], "pip install onnxruntime"),
        (["upstream", "-b", "onnx-backend:module=absent", "--exit-zero"], "No module named"),
    ],
)
def test_bad_usage_is_exit_2_and_touches_no_results(tmp_path, capsys, arguments, complaint):
    assert main(["run", *arguments]) == 2
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "opconform-results" / "results.jsonl").exists()


def test_a_memory_limit_needs_its_unit(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--memory-limit", "2000000000"])
    assert "such as 512M" in capsys.readouterr().err


def test_unsupported_fails_only_on_request_or_when_nothing_was_judged(unruly_state, tmp_path):
    arguments = ["run", str(write_spec(tmp_path / "s.yaml", ["behave", "decline"])), "-b", BACKEND]
    assert main(arguments) == 0
    assert main([*arguments, "--require-support"]) == 1
    assert main([*arguments, "-k", "decline"]) == 1


def test_the_reference_scores_nothing_on_its_own_goldens(tmp_path):
    assert main(["run", "generated", "--op", "abs", "-b", "reference"]) == 1
    assert {result["status"] for result in stored(tmp_path)[1]} == {"skip"}


def test_a_suites_name_wins_over_a_folders(tmp_path, capsys):
    (tmp_path / "upstream").mkdir()
    write_spec(tmp_path / "upstream" / "s.yaml", ["behave"])
    main(["list", "upstream"])
    assert len(capsys.readouterr().out.splitlines()) == 16
    main(["list", "./upstream"])
    assert capsys.readouterr().out == "upstream/s/behave\n"


def test_backends_shows_versions_and_options(capsys):
    from importlib.metadata import version

    assert main(["backends", "onnxruntime"]) == 0
    shown = capsys.readouterr().out
    assert f"installed {version('onnxruntime')}" in shown
    assert "optimization=" in shown


def test_the_host_imports_no_runtime():
    program = (
        "import sys; from opconform.cli import main; main(['backends']);"
        "main(['run', 'upstream', '-b', 'onnxruntime', '-b', 'onnx-reference', '--jobs', '1']);"
        "print('loaded:', *sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    runtimes = {"onnxruntime", "onnx.reference", "torch", "jax", "tensorflow", "cv2", "openvino"}
    assert runtimes.isdisjoint(output.rpartition("loaded:")[2].split())
