"""Operators that users define. Each runs in a process of its own, since they stay registered."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from opconform import operators
from opconform.definitions.schemas import signature

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "own-operators.md").read_text("utf-8")
GUIDE = (DOCS / "kernels.md").read_text("utf-8")
ACME = re.search(r"```python\n(# acme.py.*?)```", GUIDE, re.DOTALL)[1]
RIGHT = "import numpy as np\ndef Softcap(x, *, cap):\n    return cap * np.tanh(x / cap)\n"
OWN = "--operators acme.py"
SPEC = """format: 1
op: Softcap
domain: com.acme
cases:
  - name: one
    attrs: {cap: 2}
    inputs: [{dtype: float32, data: [1.0]}]
"""


@pytest.fixture
def opconform(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("OPCONFORM_CACHE", str(tmp_path / "cache"))
    Path("acme.py").write_text(ACME)
    Path("kernels.py").write_text(RIGHT)

    def run(words, status):
        command = [sys.executable, "-m", "opconform", *words.split()]
        ran = subprocess.run(command, capture_output=True, text=True)
        assert ran.returncode == status, ran.stdout + ran.stderr
        return " ".join((ran.stdout + ran.stderr).split())

    return run


def statuses():
    _, *lines = map(json.loads, Path("opconform-results/results.jsonl").read_text().splitlines())
    return {line["case"]: line["status"] for line in lines if "case" in line}


@pytest.mark.parametrize("name", operators.__all__)
def test_each_public_name_is_documented(name):
    assert re.search(rf"[`(@]{name}[`(]", PAGE)


def test_the_pages_example_judges_a_kernel(opconform):
    blocks = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    imports = "import numpy as np\nfrom opconform.operators import *\n"
    Path("acme.py").write_text(imports + "\n".join(blocks))
    Path("kernels.py").write_text(
        "import numpy as np\ndef ScaledSum(x, bias, *, scale, axis):\n"
        "    return (x + bias).sum(axis), np.int64(x.shape[axis])\n"
    )
    opconform(f"run generated -b kernels.py {OWN} --op com.acme.ScaledSum -j 2", 1)
    found = statuses()
    assert len(found) >= 6
    assert found == {case: "fail" if "scale=" in case else "pass" for case in found}


def test_an_entry_point_loads_them(opconform, monkeypatch):
    info = Path("site/acme-1.dist-info")
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[opconform.operators]\nacme = acme_operators\n")
    Path("site/acme_operators.py").write_text(ACME)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("site"))
    Path("mine.yaml").write_text(SPEC)
    opconform("run mine.yaml -b kernels.py", 0)
    assert statuses() == {"mine/one": "pass"}


def test_a_spec_is_judged_anew_when_the_operator_changes(opconform):
    Path("mine.yaml").write_text(SPEC)
    assert "--operators" in opconform("run mine.yaml -b kernels.py", 2)
    opconform(f"run mine.yaml -b kernels.py {OWN}", 0)
    Path("acme.py").write_text(ACME.replace("* cap", "* (cap + 1)"))
    assert "--operators changed" in opconform(f"run mine.yaml -b kernels.py {OWN} --resume", 2)
    assert "--operators=acme.py" in opconform(f"run mine.yaml -b kernels.py {OWN}", 1)
    opconform("run --last-failed", 1)
    assert statuses() == {"mine/one": "fail"}


def test_a_spec_is_held_to_the_signature_and_the_reference(opconform):
    Path("mine.yaml").write_text(SPEC.replace("cap: 2", "cop: 2"))
    assert "did you mean 'cap'" in opconform(f"check mine.yaml {OWN}", 2)
    Path("mine.yaml").write_text(SPEC + "    outputs: [{dtype: float32, data: [0.9242343]}]\n")
    opconform(f"check mine.yaml {OWN}", 0)
    Path("mine.yaml").write_text(SPEC + "    outputs: [{dtype: float32, data: [0.9243]}]\n")
    opconform(f"check mine.yaml {OWN}", 1)


@pytest.mark.slow
def test_graphs_and_fuzzing_find_a_kernel_that_keeps_its_first_answer(opconform):
    Path("kernels.py").write_text(
        "import numpy as np\nkept = {}\ndef Softcap(x, *, cap):\n"
        "    return kept.setdefault((x.shape, x.dtype, cap), cap * np.tanh(x / cap)).copy()\n"
    )
    opconform(f"run graphs -b kernels.py {OWN} -k again/com.acme", 1)
    assert statuses() == {"graphs/again/com.acme.Softcap": "fail"}
    opconform(f"fuzz -b kernels.py {OWN} --cases 30 -j 1", 1)
    assert "com.acme" in next(Path("opconform-fuzz/findings").glob("*.yaml")).read_text()


@pytest.mark.slow
def test_a_model_is_judged_and_the_node_blamed(opconform):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18, "com.acme": 1]>'
        "g (float[4,8] x) => (float[4,8] y) {t = Neg(x) y = com.acme.Softcap<cap=0.5>(t)}"
    )
    onnx.save(model, "model.onnx")
    Path("kernels.py").write_text(RIGHT + "def Neg(x):\n    return -x\n")
    assert "unjudged" not in opconform(f"model model.onnx -b kernels.py {OWN}", 0)
    Path("kernels.py").write_text(RIGHT.replace("x / cap", "x") + "def Neg(x):\n    return -x\n")
    assert "Softcap 'y'" in opconform(f"model model.onnx -b kernels.py {OWN}", 1)


@pytest.mark.slow
def test_a_baseline_keeps_entries_of_an_operator_that_is_not_loaded(opconform):
    Path("kernels.py").write_text(RIGHT.replace("x / cap", "x"))
    update = "-b kernels.py --baseline known.yaml --update-baseline"
    opconform(f"run generated --op Softcap {OWN} {update}", 0)
    script = (
        "import opconform, opconform.suites.generated as g\n"
        "all_cases = g.generated_cases\n"
        "g.generated_cases = lambda seed, ops: all_cases(seed, ['Not'])\n"
        "assert opconform.run('generated', 'kernels.py', baseline='known.yaml').stale == []"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_users_operator_takes_the_place_of_ours(opconform):
    Path("acme.py").write_text(ACME.replace("com.acme.Softcap", "com.microsoft.FastGelu"))
    Path("kernels.py").write_text(RIGHT.replace("Softcap", "FastGelu"))
    opconform(f"run generated contrib -b kernels.py {OWN} --op FastGelu", 0)
    assert {case.split("/")[0] for case in statuses()} == {"generated"}


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("signature, tanh", "signature, tanhh", "acme.py:2: ImportError"),
        ("def softcap(x,", "def softcap(x,,", "acme.py:13: SyntaxError"),
        ('"float16"]', '"half"]', "no dtype or type variable is called 'half'"),
        ('define(\n    "com.acme.Softcap"', 'define(\n    "com.acme.SoftCap"', "and no signature"),
        ('@recipe("com.acme.Softcap")', '@recipe("Softcap")', "Softcap has a recipe, and no"),
        ("yield from Sweep(DTYPES).shapes()", "yield Sweep(DTYPES).shapes()", "use `yield from`"),
        ("specials()", "shapes()", "two drafts are named"),
        ("tanh(real(x) / cap) * cap", "x / cap", "returned floats without a bound"),
    ],
)
def test_a_slip_in_the_file_is_named_and_fails_no_kernel(opconform, right, wrong, said):
    assert right in ACME
    Path("acme.py").write_text(ACME.replace(right, wrong))
    assert said in opconform(f"run generated -b kernels.py {OWN} --op Softcap -k typical -j 1", 2)


def test_a_signature_counts_its_optional_and_variadic_parts():
    schema = signature(
        inputs={"x": "T", "mask": "bool", "bias": "T"},
        outputs={"parts": "T"},
        types={"T": ["float32"]},
        optional=["bias"],
        variadic=["parts"],
        attrs={"eps": 0.1, "pads": list[int], "modes": ["a"], "table": np.ndarray},
    )
    assert (schema.input_counts, schema.output_counts[:2]) == (range(2, 4), range(1, 3))
    assert list(schema.attributes.values()) == ["FLOAT", "INTS", "STRINGS", "TENSOR"]
    assert schema.defaults == {"eps": float(np.float32(0.1)), "modes": ["a"]}
