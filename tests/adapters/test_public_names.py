"""What docs/own-backend.md promises to a backend's author."""

import inspect
import re
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import pytest
from small_cases import case, ramp, results_on

import opconform
from opconform import adapters
from opconform.adapters.backends import onnx_backend
from opconform.adapters.runners import protocol
from opconform.running.prepared import Prepared

PAGE = (Path(__file__).parents[2] / "docs" / "own-backend.md").read_text("utf-8")
NEG = case("Neg", ramp((3,)))

# The page's `my_runtime`, played by ONNX Runtime.
MY_RUNTIME = """
import types, onnxruntime
__version__ = onnxruntime.__version__
NoKernel = onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented

def load(model, device):
    session = onnxruntime.InferenceSession(model)
    names = [output.name for output in session.get_outputs()]
    return types.SimpleNamespace(run=lambda feeds: dict(zip(names, session.run(names, feeds))))
"""


@pytest.mark.parametrize("name", [*adapters.__all__, *protocol.__all__])
def test_each_public_name_is_documented(name):
    assert re.search(rf"`{name}[`(]", PAGE)


@pytest.mark.parametrize(
    "kind", [adapters.Program, protocol.Request, protocol.Reply, protocol.Tensor]
)
def test_a_class_has_the_members_that_its_table_lists(kind):
    table = PAGE.partition(f"| `{kind.__name__}` has |")[2].partition("\n\n")[0]
    cells = " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE))
    methods = {name for name, _ in inspect.getmembers(kind, inspect.isroutine) if name[0] != "_"}
    assert set(re.findall(r"`(\w+)", cells)) == methods | {field.name for field in fields(kind)}


@pytest.mark.parametrize(
    ("name", "written_out", "form"),
    [
        (adapters.ONNX_LOWERING, "opconform.adapters.lowerings.onnx_model:lower", "onnx"),
        (adapters.TFLITE_LOWERING, "opconform.adapters.lowerings.tflite:lower", "tflite"),
        (adapters.CASE_LOWERING, "opconform.adapters.lowerings.neutral:lower", "case"),
    ],
)
def test_a_lowering_is_found_by_its_name_and_by_its_old_path(name, written_out, form):
    named, old = (Prepared(NEG).program(lowering) for lowering in (name, written_out))
    assert named.form == form
    assert named.differs_only_in_feeds(old)


def test_naming_a_lowering_does_not_import_it():
    script = "import sys; from opconform.adapters import *; print(*sys.modules)"
    assert "lowerings" not in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_the_pages_backend_works_as_printed(tmp_path, monkeypatch):
    adapter, runner = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "runner.py").write_text(runner)
    (tmp_path / "my_runtime.py").write_text(MY_RUNTIME)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    module = {"__file__": str(tmp_path / "__init__.py")}
    exec(adapter, module)
    monkeypatch.setattr(onnx_backend, "ADAPTER", replace(module["ADAPTER"], name="onnx-backend"))
    results = results_on("onnx-backend", NEG, case("Erf", ramp((3,), "bfloat16")))
    assert [result.status for result in results] == ["pass", "unsupported"]


def test_the_runtime_that_a_runner_names_is_recorded():
    with opconform.Session(["onnx-reference", "reference"]) as session:
        assert [about.runtime for about in session.backends] == ["onnx-reference", ""]
