import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from opconform.definitions.checks import case_faults
from opconform.judging.golden import check_golden
from opconform.model.case import Case, Tensor
from opconform.suites import onnx_tests
from opconform.suites.onnx_records import Entry, encode_case

X = Tensor.of(np.arange(300, dtype=np.float32))
CASE = Case(id="onnx/a", op="Op", opset=1, inputs=(X, None), attrs={"t": X.data, "f": [0.5]})


@pytest.fixture
def generations(tmp_path, monkeypatch):
    """Puts one small test in place of ONNX's, and records each time that it is generated."""
    calls = []

    def generate():
        calls.append(1)
        return [
            Entry(CASE.id, "Op", CASE.dtypes, encode_case(CASE)),
            Entry("b", "If", left_out="x"),
        ]

    monkeypatch.setenv("OPCONFORM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(onnx_tests, "_generate", generate)
    yield calls
    onnx_tests._records_by_id.cache_clear()


def loaded_digest(ref=None):
    ref = ref or onnx_tests.onnx_cases()[0][0]
    return pickle.loads(pickle.dumps(ref.load))().digest()


def test_the_cache_is_used(generations):
    assert loaded_digest() == loaded_digest() == CASE.digest()
    assert onnx_tests.onnx_cases()[1] == ["onnx: left out 1 of 2 node tests: 1 with x"]
    assert len(generations) == 1


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:99] + b"?" + data[100:]]
)
def test_a_damaged_cache_changes_nothing(generations, tmp_path, damage):
    (selected,), _ = onnx_tests.onnx_cases()
    (path,) = (tmp_path / "cache").iterdir()
    whole = path.read_bytes()
    for ref in (selected, None):
        path.write_bytes(damage(whole))
        assert loaded_digest(ref) == CASE.digest()
    assert path.read_bytes() == whole


def test_an_unwritable_cache_changes_nothing(generations, tmp_path):
    (tmp_path / "cache").write_text("a file, so no folder can be made")
    assert loaded_digest() == CASE.digest()
    assert len(generations) == 1


def test_the_installed_tests():
    refs, (note,) = onnx_tests.onnx_cases()
    cases = {ref.id: ref.load() for ref in refs}
    assert len(cases) == len(refs) > 1500
    assert all(ref.digest == cases[ref.id].digest() for ref in refs)
    assert "with a graph attribute" in note
    assert [fault for case in cases.values() for fault in case_faults(case)] == []
    assert cases["onnx/abs"].source.tolerance.rtol == 1e-3
    assert [each.const for each in cases["onnx/top_k"].inputs] == [False, True]
    assert "random" in cases["onnx/training_dropout"].skip
    assert cases["onnx/training_dropout_zero_ratio"].skip is None
    for disputed, sound in {
        "roialign_mode_max": "roialign_aligned_true",
        "resize_downsample_scales_cubic_align_corners": "resize_downsample_scales_cubic",
        "resize_downsample_scales_linear_align_corners": "resize_downsample_scales_linear",
        "dynamicquantizelinear_zero_input": "dynamicquantizelinear",
        "dynamicquantizelinear_zero_input_expanded": "dynamicquantizelinear_expanded",
        "attention_4d_diff_heads_mask4d_padded_kv_expanded": "attention_4d_attn_mask_expanded",
        "nonmaxsuppression_iou_threshold_boundary": "nonmaxsuppression_suppress_by_IOU",
    }.items():
        assert "disputed" in cases[f"onnx/{disputed}"].skip
        assert cases[f"onnx/{sound}"].skip is None


def test_an_expanded_test_is_a_graph_with_the_data_of_its_functions_test():
    refs = {ref.id: ref for ref in onnx_tests.onnx_cases()[0]}
    function, body = refs["onnx/softsign"].load(), refs["onnx/softsign_expanded_ver18"].load()
    assert {"Abs", "Add", "Div"} < set(body.ops)
    assert refs[body.id].ops == body.ops
    assert [tensor.values.tolist() for tensor in body.tensors] == [
        tensor.values.tolist() for tensor in function.tensors
    ]
    assert check_golden(body).verdict == "agrees"
    assert "random" in refs["onnx/bernoulli_expanded"].load().skip


@pytest.mark.slow
def test_no_function_body_that_is_run_contradicts_its_golden():
    cases = (ref.load() for ref in onnx_tests.onnx_cases()[0] if "_expanded" in ref.id)
    verdicts = {check_golden(case).verdict for case in cases if not case.skip}
    assert "agrees" in verdicts
    assert verdicts.isdisjoint({"disagrees", "invalid"})


@pytest.mark.slow
def test_concurrent_first_runs_agree_and_do_not_import_onnx(tmp_path):
    script = (
        "import sys; from opconform.suites.onnx_tests import onnx_cases;"
        "print(*(ref.load().digest() for ref in onnx_cases()[0]), 'onnx' in sys.modules)"
    )
    environment = os.environ | {"OPCONFORM_CACHE": str(tmp_path)}
    command = [sys.executable, "-c", script]
    runs = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(2)]
    wanted = [*(ref.load().digest() for ref in onnx_tests.onnx_cases()[0]), "False"]
    assert [run.communicate()[0].decode().split() for run in runs] == [wanted, wanted]
    assert len(list(tmp_path.iterdir())) == 1
