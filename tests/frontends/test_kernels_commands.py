"""A file of kernels, through each command that takes a backend."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from small_models import saved

pytestmark = pytest.mark.slow

FILE = "my kernels, v2:new/kernels.py"
RIGHT = """\
import numpy as np
from beside import Neg

def Transpose(x, perm=None):
    return x.transpose(perm)

def Relu(x):
    return np.maximum(x, x.dtype.type(0))
"""
WRONG = RIGHT.replace("np.maximum(x, x.dtype.type(0))", "np.abs(x)")
SPEC = """\
format: 1
cases:
  - {name: relu, op: Relu, inputs: [{dtype: float32, data: [[1, -2, 3], [4, 5, 6]]}]}
  - {name: neg, op: Neg, inputs: [{dtype: float32, data: [1, 2]}]}
"""
GRAPH = """\
format: 1
cases:
  - name: twice
    graph:
      - {op: Transpose, inputs: [x], outputs: [t], attrs: {perm: [1, 0]}}
      - {op: Relu, inputs: [t], outputs: [y]}
    inputs: [{name: x, dtype: float32, data: [[1, 2], [3, 4]]}]
    outputs: [{name: y, dtype: float32}]
    then:
      - inputs: [{name: x, dtype: float32, data: [[1, -2, 3]]}]
"""
OPERATOR = """\
from opconform.operators import FLOATS, Draft, define, operator, real, recipe, signature, typical

define("com.acme.Double", signature=signature(inputs={"x": "T"}, types={"T": FLOATS}, attrs={}))

@operator("com.acme.Double")
def double(x):
    return real(x) + real(x)

@recipe("com.acme.Double")
def cases(name):
    yield Draft("float32", "plain", [typical("float32", (4, 5))])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(FILE).parent.mkdir()
    Path(FILE).write_text(WRONG)
    Path(FILE).with_name("beside.py").write_text("def Neg(x):\n    return -x\n")
    Path("mine.yaml").write_text(SPEC)


def python(*words, **options):
    return subprocess.run([sys.executable, *words], capture_output=True, text=True, **options)


def cli(*words):
    return python("-m", "opconform", *words)


def run(*words):
    return cli("run", "mine.yaml", "-j1", "-b", FILE, *words)


def statuses():
    lines = Path("opconform-results/results.jsonl").read_text().splitlines()
    return [row["status"] for row in map(json.loads, lines) if "status" in row]


def scripts():
    return [python(name, cwd="repro").returncode for name in ("plain.py", "repro.py")]


def printed_command(ended):
    command = ended.stdout[ended.stdout.index("opconform repro ") :].partition("\n")[0]
    return shlex.split(command)[1:]


def test_the_printed_command_makes_a_reproducer_that_follows_the_file():
    ended = cli(*printed_command(run()), "--shrink")
    assert "Shrunk from 6 input values to 1" in ended.stdout, ended.stderr
    assert "shows the same fault" in ended.stdout
    assert scripts() == [1, 1]
    Path(FILE).write_text(RIGHT)
    assert scripts() == [0, 0]


@pytest.mark.parametrize("source", [WRONG, RIGHT.replace("type(0))", "type(0), out=x)")])
@pytest.mark.parametrize("spec", [GRAPH, SPEC], ids=["graph", "node"])
def test_a_plain_script_shows_each_kind_of_fault(spec, source):
    Path("mine.yaml").write_text(spec)
    Path(FILE).write_text(source)
    assert "shows the same fault" in cli(*printed_command(run())).stdout
    assert scripts() == [1, 1]


def test_a_reproducer_for_an_operator_of_ones_own():
    Path("own.py").write_text(OPERATOR)
    Path(FILE).write_text("def Double(x):\n    return 3 * x\n")
    found = cli("run", "generated", "--op=Double", "-j1", "--operators=own.py", "-b", FILE)
    ended = cli(*printed_command(found), "--shrink")
    assert "to 1:" in ended.stdout, ended.stderr
    assert scripts() == [1, 1]
    report = Path("repro/README.md").read_text()
    assert "operator: com.acme.Double\n" in report
    command = report[report.index("opconform run ") :].partition("\n")[0]
    words = shlex.split(command.replace("case.yaml", "repro/case.yaml"))[1:]
    assert (cli(*words).returncode, statuses()) == (1, ["fail"])


def test_a_run_is_resumed_only_with_the_same_kernels():
    run()
    assert run("--resume").returncode == 1
    Path(FILE).with_name("beside.py").write_text("def Neg(x):\n    return 0 - x\n")
    assert "the backends changed" in run("--resume").stderr


def test_the_last_failed_are_run_again():
    run()
    Path(FILE).write_text(RIGHT)
    assert (cli("run", "--last-failed").returncode, statuses()) == (0, ["pass"])


def test_a_baseline_holds_wherever_the_file_is():
    run("--baseline=known.yaml", "--update-baseline")
    moved = Path(FILE).parent.rename("elsewhere").resolve() / "kernels.py"
    assert cli("run", "mine.yaml", "-b", moved, "--baseline=known.yaml").returncode == 0


def test_fuzz_finds_the_wrong_kernel():
    ended = cli("fuzz", "-b", FILE, "--op=Relu", "--cases=60", "-j1")
    assert ended.returncode == 1, ended.stderr
    assert "Relu: output 0" in ended.stdout


def test_a_model_runs_whole():
    saved("net.onnx", "net (float[2,3] x) => (float[3,2] y) {t = Transpose(x) y = Relu(t)}", 11)
    assert cli("model", "net.onnx", "-b", FILE).returncode == 1
    Path(FILE).write_text(RIGHT)
    assert cli("model", "net.onnx", "-b", FILE).returncode == 0
    assert set(statuses()) == {"pass"}


def test_pytest_takes_it():
    ended = python("-m", "pytest", "--opconform=mine.yaml", f"--opconform-backend={FILE}")
    assert "1 failed, 1 passed" in ended.stdout
    assert "relu[kernels.py]" in ended.stdout
