"""The C softmax in examples/kernels, and the edit that its README suggests."""

import shutil
from pathlib import Path

import pytest

import opconform

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "kernels"

pytestmark = pytest.mark.slow


def softmax_results(file):
    wanted = opconform.Filter(ops=["Softmax"], dtypes=["float32", "float16"])
    return [x for x in opconform.run("generated", str(file), wanted, jobs=1) if x.op == "Softmax"]


def assert_right_in_float32(results):
    assert {x.status for x in results if x.dtypes[0] == "float32"} <= {"pass", "skip"}
    assert {x.status for x in results if x.dtypes[0] == "float16"} <= {"unsupported", "skip"}
    assert sum(x.status == "pass" for x in results) > 20


@pytest.mark.runtime("cc")
def test_the_c_softmax_passes():
    assert_right_in_float32(softmax_results(EXAMPLE / "kernels.py"))


@pytest.mark.runtime("cc")
def test_the_readmes_edit_is_caught(tmp_path):
    source = shutil.copytree(EXAMPLE, tmp_path / "kernels") / "softmax.c"
    source.write_text(source.read_text().replace("expf(x[i] - greatest)", "expf(x[i])"))
    assert "fail" in {x.status for x in softmax_results(source.with_name("kernels.py"))}
