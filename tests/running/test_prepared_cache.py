import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import opconform
from opconform.definitions.schemas import latest_opsets, onnx_operator_names
from opconform.running import prepared
from opconform.suites.cache import cache_folder
from opconform.suites.onnx_tests import onnx_cases

OPS = ["Cast", "StringConcat", "QLinearMatMul", "LSTM", "AveragePool", "Pad", "TfIdfVectorizer"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    onnx_cases()
    shutil.copytree(cache_folder(), tmp_path / "cache", ignore=shutil.ignore_patterns("prepared-*"))
    monkeypatch.setenv("OPCONFORM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def results(targets=("onnx", "ops"), backends=("onnxruntime", "reference")):
    where = opconform.Filter(ops=OPS, exclude="attention or normalization or loss or sce_")
    run = opconform.run(targets, backends, where, jobs=1)
    return [(r.case, r.status, r.message, r.ulp, r.route, r.note, r.opset, r.digest) for r in run]


def test_a_second_run_derives_nothing_and_gives_the_same_results(folder, monkeypatch):
    first = results("onnx")
    monkeypatch.setattr(prepared, "expect", None)
    monkeypatch.setattr(prepared, "load_lowering", None)
    assert results("onnx") == first


@pytest.mark.runtime("litert")
def test_it_serves_any_suite_and_lowering(folder):
    assert results(backends="litert") == results(backends="litert")
    assert list(folder.glob("prepared-*"))


def test_a_golden_that_the_digest_leaves_out_is_not_taken_from_the_cache(folder):
    x = opconform.Tensor.of(np.float32([1]))
    right = opconform.Case(
        id="a", op="Abs", opset=18, inputs=(x,), outputs=(x,), golden_from_reference=True
    )
    wrong = replace(right, outputs=(opconform.Tensor.of(np.float32([5])),))
    assert right.digest() == wrong.digest()
    assert [opconform.run(case, "onnxruntime").exit_code for case in (right, wrong)] == [0, 1]


@pytest.mark.parametrize("start", [0, 10_000])
def test_a_damaged_cache_changes_no_result(folder, start):
    first = results()
    (file,) = folder.glob("prepared-*")
    content = bytearray(file.read_bytes())
    content[start::97] = bytes(len(content[start::97]))
    file.write_bytes(content)
    assert results() == first


def test_a_second_run_of_onnxs_other_domains_does_not_import_onnx(folder):
    script = (
        "import sys, opconform;"
        "run = opconform.run('onnx', 'onnxruntime', opconform.Filter(ops=['Binarizer']), jobs=1);"
        "print(*{result.op for result in run}, 'onnx' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs[1].split() == ["Binarizer", "False"]


def test_onnxs_other_domains_repeat_no_name_so_that_reports_may_leave_them_out():
    others = [domain for domain in latest_opsets() if domain.startswith("ai.onnx.")]
    assert "ai.onnx.ml" in others
    assert all(onnx_operator_names(each).isdisjoint(onnx_operator_names("")) for each in others)
