"""`export` and `check` on graphs, and on cases of several runs."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

import opconform
from opconform.cli import main
from opconform.judging.expectation import expect
from opconform.suites.files import file_cases

LAST_RUN = "      - inputs: [{name: b, dtype: float32, data: [7]}]\n"
SPEC = f"""
format: 1
opset: 18
cases:
  - name: open
    graph: &nodes
      - {{op: Mul, inputs: [x, w], outputs: [t]}}
      - {{op: Add, inputs: [t, b], outputs: [y]}}
    inputs: &inputs
      - {{name: w, dtype: float32, data: 2, const: true}}
      - {{name: x, dtype: float32, data: [1, 0.25]}}
      - {{name: b, dtype: float32, data: [1]}}
    outputs: [{{name: y, dtype: float32}}]
    then:
      - inputs: [{{name: x, dtype: float32, data: [3, 4, 0.1]}}]
{LAST_RUN}
  - name: written
    graph: *nodes
    inputs: *inputs
    outputs: [{{name: y, dtype: float32, data: [3, 1.5]}}]
    then:
      - inputs: [{{name: x, dtype: float32, data: [4]}}]
        outputs: [{{name: y, dtype: float32, data: [9]}}]
  - name: mixed
    graph: *nodes
    inputs: *inputs
    outputs: [{{name: y, dtype: float32, data: [3, 1.5]}}]
    then: [{{inputs: [{{name: x, dtype: float32, data: [4]}}]}}]
  - name: again
    op: Exp
    inputs: [{{dtype: float32, data: [1]}}]
    then: [{{inputs: [{{dtype: float32, data: [2, 3]}}]}}]
"""
WRONG = SPEC.replace("data: [9]", "data: [8]")


def export(folder, layout, text=SPEC):
    (folder / "s.yaml").write_text(text)
    out = folder / "out"
    assert main(["export", str(folder / "s.yaml"), "--format", layout, "--out", str(out)]) == 0
    return out


def judging(path, notes=None):
    """For each id, the digest and what every run is held to."""
    return {
        ref.id: [ref.digest]
        + [
            (output.want.tolist(), output.allowed.tolist())
            for run in ref.load().runs()
            for output in expect(run).outputs
        ]
        for ref in file_cases(path, notes=notes)
    }


@pytest.mark.parametrize("layout", ["yaml", "onnx"])
def test_an_export_reads_back_to_the_same_verdicts(tmp_path, layout):
    out, notes = export(tmp_path, layout, WRONG), []
    assert judging(out, notes) == judging(tmp_path / "s.yaml")
    assert notes == []
    results = opconform.run(str(out), "onnxruntime", jobs=1)
    assert {result.case: result.status for result in results} == {
        "s/open": "pass",
        "s/written": "fail",
        "s/mixed": "pass",
        "s/again": "pass",
    }
    (frozen,) = (ref.load() for ref in file_cases(out) if ref.id == "s/open")
    assert frozen.runs()[2].outputs[0].data.tolist() == np.float32([13, 15, 7.2]).tolist()


def arrays(folder, side):
    paths = sorted(folder.glob(f"{side}_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def test_onnxs_loader_finds_a_whole_data_set_for_each_run(tmp_path):
    out, runs = export(tmp_path, "onnx"), {}
    for test in load_model_tests(str(tmp_path), out.name):
        folder = Path(test.model_dir)
        model = onnx.load(folder / "model.onnx")
        onnx.checker.check_model(model, full_check=True)
        limits = json.loads((folder / "data.json").read_text())
        data_sets = list(folder.glob("test_data_set_*"))
        runs[test.name] = len(data_sets)
        for data in data_sets:
            names = [value.name for value in model.graph.input]
            feeds = dict(zip(names, arrays(data, "input"), strict=True))
            got = ReferenceEvaluator(model).run(None, feeds)
            np.testing.assert_allclose(got, arrays(data, "output"), **limits)
    assert runs == {"test_s_open": 3, "test_s_written": 2, "test_s_mixed": 2, "test_s_again": 2}


def test_a_dropped_run_leaves_no_data_set_behind(tmp_path):
    last = export(tmp_path, "onnx") / "test_s_open/test_data_set_2"
    assert last.exists()
    export(tmp_path, "onnx", SPEC.replace(LAST_RUN, ""))
    assert not last.exists()


def test_a_data_set_that_was_added_to_an_export_is_named(tmp_path):
    test, notes = export(tmp_path, "onnx") / "test_s_open", []
    (test / "test_data_set_3").mkdir()
    onnx.save_tensor(numpy_helper.from_array(np.ones(1)), test / "test_data_set_3/output_0.pb")
    judging(test, notes)
    (note,) = notes
    assert "passed over test_data_set_3:" in note


def test_check_names_the_run_whose_golden_is_wrong(tmp_path, capsys):
    for text, status in ((SPEC, 0), (WRONG, 1)):
        (tmp_path / "s.yaml").write_text(text)
        assert main(["check", str(tmp_path / "s.yaml")]) == status
    assert "s/written: run 2: the reference disagrees" in capsys.readouterr().out
