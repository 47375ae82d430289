"""The suite `contrib` as a whole."""

import subprocess
import sys
from fnmatch import fnmatchcase

import pytest

import opconform
from opconform.definitions.names import split_name
from opconform.model.result import FAILING
from opconform.reference.registry import operators_from

# The findings of docs/contrib/. No baseline holds them, since int8 saturates on some CPUs only.
KNOWN_FAULTS = (
    "*MatMul*/*,*x5x4,per-column*",
    "*MatMul*/*,3x0,0x4*",
    "DynamicQuantizeMatMul/around/5",
    "MatMulIntegerToFloat/around/3",
    "EmbedLayerNormalization/*/type-and-index-omitted,*",
    "FusedGemm/float32/7x5x9*",
    "FusedGemm/around/3",
    "MatMulNBits/*,g_idx,*",
    "MatMulNBits/*,fed-*accuracy_level=4",
    "QLinear*,no-[ab]-zero*",
    "QLinearAdd/around/11",
    "QLinearMul/around/1",
)
GELU = """format: 1
op: FastGelu
domain: com.microsoft
opset: 1
cases:
  - name: one
    attrs: {%s}
    inputs: [{dtype: float32, data: [-2.5]}]
    outputs: [{dtype: float32, data: [%s]}]
"""


@pytest.mark.slow
def test_onnx_runtime_fails_only_on_its_known_faults():
    run = opconform.run("contrib", "onnxruntime", jobs=1)
    assert run.own_faults == []
    failed = [result.case for result in run if result.status in FAILING]
    unknown = [x for x in failed if not any(fnmatchcase(x, f"contrib/{y}") for y in KNOWN_FAULTS)]
    assert unknown == []
    assert len(failed) < 50
    assert run.counts["onnxruntime"]["pass"] > 2450


def test_a_process_that_meets_one_of_these_operators_first_knows_it():
    without_domain = [name for name in operators_from("contrib") if not split_name(name)[1]]
    for name in (*without_domain, "com.microsoft.FastGelu"):
        script = "from opconform.definitions import definition_of as d; assert d(*%r).history"
        subprocess.run([sys.executable, "-c", script % (split_name(name),)], check=True)


@pytest.mark.parametrize(("golden", "status"), [("-0.01508427", "pass"), ("-0.01552416", "fail")])
def test_fast_gelu_is_not_the_erf_form(tmp_path, golden, status):
    (tmp_path / "gelu.yaml").write_text(GELU % ("", golden))
    run = opconform.run(tmp_path / "gelu.yaml", "onnxruntime", jobs=1)
    assert [(result.status, result.op) for result in run] == [(status, "FastGelu")]


def test_a_spec_may_know_more_of_an_operator_than_we_do(tmp_path):
    (tmp_path / "gelu.yaml").write_text(GELU % ("of_a_later_release: 2", "-0.01508427"))
    (result,) = opconform.run(tmp_path / "gelu.yaml", "reference", jobs=1)
    assert result.status == "unsupported"


def test_a_users_folder_of_that_name_is_still_meant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "contrib").mkdir()
    wanted = opconform.Filter(ops=["FastGelu"])
    assert next(opconform.cases("contrib", wanted)).id.startswith("contrib/FastGelu/")
    (tmp_path / "contrib" / "gelu.yaml").write_text(GELU % ("", "0"))
    assert [case.id for case in opconform.cases("contrib")] == ["contrib/gelu/one"]


def test_reports_tell_an_operator_from_onnxs_of_the_same_name():
    where = opconform.Filter(ops=["Gelu"], keyword="Gelu/float32/nan")
    run = opconform.run(["generated", "contrib"], "onnxruntime", where, jobs=1)
    assert {result.op for result in run} == {"Gelu", "com.microsoft.Gelu"}
