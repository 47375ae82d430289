import hashlib
import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

from opconform.cli import main
from opconform.judging.expectation import expect
from opconform.suites.files import file_cases

SPEC = """
format: 1
op: Add
cases:
  - name: literal
    inputs: [&x {dtype: float32, data: [1, 0.1]}, {dtype: float32, data: 2, const: true}]
    outputs: [{dtype: float32, data: [3, 2.1]}]
  - {name: Literal, inputs: [*x, *x], outputs: [{dtype: float32}]}
  - {id: ../../one, inputs: [*x, *x]}
  - id: undefined
    op: Cast
    attrs: {to: int8}
    inputs: [{dtype: float32, data: [1.5, nan]}]
    outputs: [{dtype: int8}]
  - name: quantised
    activation: relu
    inputs: [&q {dtype: int8, data: [-4, 6], quant: {scale: 0.5}}, *q]
    outputs: [{dtype: int8, quant: {scale: 1}}]
  - {name: refused, expect: error, inputs: [*x, {dtype: int8, data: 1}]}
  - {name: skipped, skip: a reason, inputs: [*x, *x]}
"""


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "s.yaml").write_text(SPEC)
    return tmp_path / "s.yaml"


def export(source, layout, out):
    return main(["export", str(source), "--format", layout, "--out", str(out)])


def cases(path):
    return {ref.id: ref.load() for ref in file_cases(path)}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("layout", ["yaml", "onnx"])
def test_an_export_reads_back_as_the_same_cases(spec, tmp_path, layout):
    assert export(spec, layout, tmp_path / "out") == 0
    before, after = cases(spec), cases(tmp_path / "out")
    assert before.keys() == after.keys()
    for case_id, case in before.items():
        assert (after[case_id].digest(), after[case_id].skip) == (case.digest(), case.skip)
        if not case.expect_error:
            (wanted,), (got,) = expect(case).outputs, expect(after[case_id]).outputs
            assert wanted.want.tobytes() == got.want.tobytes()
            assert wanted.allowed.tolist() == got.allowed.tolist()
    assert after["s/Literal"].outputs[0].data.tolist() == np.float32([2, 0.2]).tolist()
    assert after["s/Literal"].golden_from_reference
    assert not after["s/literal"].golden_from_reference
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "s.yaml"]


def test_the_onnx_layout_serves_a_runner_that_knows_nothing_of_ours(spec, tmp_path):
    export(spec, "onnx", tmp_path / "out")
    models = sorted((tmp_path / "out").glob("*/model.onnx"))
    assert len(models) == 5
    for path in models:
        model = onnx.load(path)
        onnx.checker.check_model(model, full_check=True)
        protos = {each.stem: onnx.load_tensor(each) for each in path.parent.rglob("*.pb")}
        arrays = {name: numpy_helper.to_array(proto) for name, proto in protos.items()}
        feeds = {each.name: arrays[f"input_{at}"] for at, each in enumerate(model.graph.input)}
        with np.errstate(all="ignore"):
            (got,) = ReferenceEvaluator(onnx.version_converter.convert_version(model, 21)).run(
                None, feeds
            )
        judged = np.isfinite(arrays.get("allowed_0", np.zeros(2)))
        assert judged.tolist() == [True, "undefined" not in path.parent.name]
        limits = json.loads(path.with_name("data.json").read_text())
        assert limits["rtol"] < 1e-6
        np.testing.assert_allclose(got[judged], arrays["output_0"][judged], **limits)


def test_a_changed_pb_file_changes_the_case(spec, tmp_path):
    export(spec, "onnx", tmp_path / "out")
    golden = tmp_path / "out/test_s_literal/test_data_set_0/output_0.pb"
    onnx.save_tensor(numpy_helper.from_array(np.float32([7, 8])), golden)
    assert cases(tmp_path / "out")["s/literal"].outputs[0].data.tolist() == [7, 8]


def test_only_an_earlier_exports_own_files_are_replaced(spec, tmp_path, capsys):
    out = tmp_path / "out"
    assert export(spec, "yaml", out) == 0
    spec.write_text(SPEC.replace("name: skipped", "name: renamed"))
    assert export(spec, "yaml", out) == 0
    assert "s/renamed" in cases(out)
    (out / "s" / "Add.yaml").write_text("# my edit")
    (out / "cases" / "Cast.yaml").unlink()
    before = snapshot(out)
    assert export(spec, "yaml", out) == 2
    assert "Add.yaml" in capsys.readouterr().err
    assert snapshot(out) == before


def test_a_test_folder_keeps_no_stale_input(spec, tmp_path):
    export(spec, "onnx", tmp_path / "out")
    second = tmp_path / "out/test_.._.._one/test_data_set_0/input_1.pb"
    assert second.exists()
    spec.write_text(SPEC.replace("one, inputs: [*x, *x]", "one, op: Abs, inputs: [*x]"))
    assert export(spec, "onnx", tmp_path / "out") == 0
    assert not second.exists()


def loaded_by_onnx(out):
    return sorted(test.name for test in load_model_tests(str(out.parent), out.name))


def test_onnxs_own_loader_takes_an_export(spec, tmp_path):
    large = f"{{dtype: int8, data: {[1, 2] * 600}}}"
    spec.write_text(SPEC + f"  - {{name: large, skip: why, op: Abs, inputs: [{large}]}}")
    out = tmp_path / "out"
    export(spec, "onnx", out)
    assert len(loaded_by_onnx(out)) == 5
    assert len(list(out.glob("*.npy"))) == 1
    assert cases(out)["s/large"].digest() == cases(spec)["s/large"].digest()


def test_a_case_that_gains_or_loses_its_model_leaves_nothing_behind(spec, tmp_path):
    out = tmp_path / "out"
    export(spec, "onnx", out)
    changed = SPEC.replace("skip: a reason, ", "").replace("Literal,", "Literal, skip: why,")
    spec.write_text(changed)
    assert export(spec, "onnx", out) == 0
    assert export(spec, "onnx", tmp_path / "fresh") == 0
    assert loaded_by_onnx(out) == loaded_by_onnx(tmp_path / "fresh")
    assert cases(out).keys() == cases(spec).keys()


def test_an_export_that_kept_such_cases_in_folders_opens_and_is_replaced(spec, tmp_path, capsys):
    out, name = tmp_path / "out", "test_s_skipped/opconform.yaml"
    text = (
        "format: 1\nop: Abs\ncases: [{id: s/skipped, skip: why, inputs: [{dtype: int8, data: 1}]}]"
    )
    (out / name).parent.mkdir(parents=True)
    manifest = {name: hashlib.sha256(text.encode()).hexdigest()}
    (out / ".opconform-export.json").write_text(json.dumps(manifest))
    (out / name).write_text(text + " # my edit")
    assert list(cases(out)) == ["s/skipped"]
    assert export(spec, "onnx", out) == 2
    assert name in capsys.readouterr().err
    (out / name).write_text(text)
    assert export(spec, "onnx", out) == 0
    assert len(loaded_by_onnx(out)) == 5
    assert cases(out).keys() == cases(spec).keys()
