import shutil

import pytest

import opconform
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


def results():
    run = opconform.run("onnx", ["onnxruntime", "reference"], opconform.Filter(ops=OPS), jobs=1)
    return [(r.case, r.status, r.message, r.ulp, r.route, r.opset, r.digest) for r in run]


def test_a_second_run_derives_nothing_and_gives_the_same_results(folder, monkeypatch):
    first = results()
    monkeypatch.setattr(prepared, "expect", None)
    monkeypatch.setattr(prepared, "load_lowering", None)
    assert results() == first


def test_a_damaged_cache_changes_no_result(folder):
    first = results()
    (part,) = folder.glob("prepared-*")
    content = bytearray(part.read_bytes())
    content[1000::7] = bytes(len(content[1000::7]))
    part.write_bytes(content)
    assert results() == first
