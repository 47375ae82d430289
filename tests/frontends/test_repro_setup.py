"""repro.py tells a broken set-up from the bug, and the printed command runs."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from unruly import BACKEND, write_spec

import opconform
from opconform.adapters.adapter import RUNNERS
from opconform.backend import parse_backend
from opconform.cli import main

PREPARE = "import types\nprepare = lambda *_: types.SimpleNamespace(run=lambda x: {})\n"
WRONG, RIGHT = PREPARE.format("[x[0]]"), PREPARE.format("[-x[0]]")


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The file of a backend whose Neg is wrong, beside a reproducer for that."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("mine.py").write_text(WRONG)
    assert main(["repro", "onnx/neg_example", "-b", "onnx-backend:module=mine"]) == 0
    return tmp_path / "mine.py"


def check(*flags):
    command = [sys.executable, *flags, "repro/repro.py"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ("BUG" in ran.stderr) == (ran.returncode == 1)
    return ran.returncode, ran.stderr


def edit_setup(**changes):
    path = Path("repro/program.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_broken_runtime_is_not_the_bug(module):
    for source, cause in [
        ("import absent_module", "absent_module"),
        ("import os; os.abort()", "ended with status -6"),
        ("raise SystemExit(1)", "ended with status 1"),
        ("def prepare(*_): import absent_module", "absent_module"),
        ("import ctypes\ndef prepare(*_): ctypes.CDLL('libabsent.so')", "libabsent.so"),
        (PREPARE.format("1 / 0"), "not what this case showed"),
    ]:
        module.write_text(source)
        status, said = check()
        assert (status, cause in said) == (2, True), said


def test_a_hang_is_the_bug_only_once_the_runtime_is_ready(module):
    module.write_text("import time; time.sleep(600)")
    edit_setup(seconds={"start": 0.2, "run": 600, "warming": 600})
    assert check() == (2, "can't tell: no answer in 0.2 s\n")
    module.write_text("import time\ndef prepare(*_): time.sleep(600)")
    edit_setup(seconds={"start": 600, "run": 0.2, "warming": 600})
    assert check() == (1, "BUG: no answer in 0.2 s\n")


def test_a_broken_reproducer_is_not_the_bug(module):
    assert check()[0] == 1
    assert check("-I", "-S") == (2, "can't tell: No module named 'numpy'\n")
    needed = ["program.json", "model.onnx", "inputs/0.npy", "expected/0.npz"]
    needed += [f"runner/{name}.py" for name in ("bootstrap", "protocol", "onnx_backend_runner")]
    for path in (Path("repro", name) for name in needed):
        content = path.read_bytes()
        path.unlink()
        assert check()[0] == 2, path
        path.write_bytes(content)
    Path("repro/expected/0.npz").write_text("cut short")
    assert check()[0] == 2


def test_control_characters_are_spelled_out(module):
    module.write_text(
        "import os\ndef prepare(*_):\n"
        " os.write(2, b'\\x1b]0;log\\x07'); raise ValueError('\\x1b[2J\\r!')"
    )
    _, said = check()
    assert "\\x1b]0;log\\x07" in said
    assert "\\x1b[2J\\r!" in said


def test_a_program_is_named_and_needed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = sys.executable, str(RUNNERS / "bootstrap.py"), str(RUNNERS / "onnx_reference_runner.py")
    program = tmp_path / "on-board"
    program.write_text(f"#!/bin/sh\necho started >> starts\nexec {shlex.join(words)}")
    program.chmod(0o755)
    assert main(["repro", "onnx/neg", "-b", "command:cmd=./on-board,form=onnx"]) == 0
    assert Path("starts").read_text() == "started\n"
    readme = Path("repro/README.md").read_text()
    assert "runtime: onnx-reference" in readme
    assert f"needs: NumPy, the program `{program}`" in readme
    assert check()[0] == 0
    program.unlink()
    assert check()[0] == 2


@pytest.mark.runtime("git")
def test_the_documented_bisection_skips_a_broken_commit(module):
    page = (Path(__file__).parents[2] / "docs" / "reproducers.md").read_text("utf-8")
    (command,) = re.findall(r"^ +(git bisect run .*)$", page, re.MULTILINE)
    command = command.replace("./build.sh", "true").replace("../where-bug", "repro")
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"

    def shell(line):
        return subprocess.check_output(line, shell=True, text=True, env=environment)

    shell("git init -q && git config user.name a && git config user.email a@example.com")
    broken = "import absent_module"
    for at, source in enumerate([RIGHT, broken, broken, broken, RIGHT, WRONG]):
        module.write_text(f"{source}\n# {at}")
        shell(f"git add mine.py && git commit -qm 'commit {at}'")
    shell(f"git bisect start HEAD HEAD~5 && {command}")
    assert shell("git log -1 --format=%s refs/bisect/bad") == "commit 5\n"


@pytest.mark.runtime("bash")
@pytest.mark.parametrize(
    ("spec", "name", "options"),
    [
        ("-s.yaml", "wrong", ""),
        ("-a b.yaml", "wrong", ',device="it\'s, $(x)"'),
        ("tab\there/s.yaml", "wrong", ""),
        ("s.yaml", "a  `b` !c 'd' \\ é", ""),
        ("s.yaml", "wrong", ",device=it's\x1b[2J\\n\t7é"),
    ],
)
def test_the_printed_command_runs(unruly_state, spec, name, options, capsys):
    path = write_spec(Path("draft.yaml"), ["wrong"])
    path.write_text(path.read_text().replace("wrong", json.dumps(name)))
    Path(spec).parent.mkdir(exist_ok=True)
    path.rename(spec)
    (case,) = opconform.cases(f"./{spec}")
    assert main(["run", f"./{spec}", "-b", BACKEND + options]) == 1
    (command,) = re.findall(r"^  opconform (repro .*)$", capsys.readouterr().out, re.MULTILINE)
    subprocess.run(
        ["bash", "-c", f"{shlex.quote(sys.executable)} -m opconform {command}"], check=True
    )
    assert f"case: {case.id}\n" in Path("repro/README.md").read_text("utf-8")
    started = json.loads(Path("repro/program.json").read_text())["start"]
    assert started["options"] == parse_backend(BACKEND + options).runner_options
    assert check()[0] == 1
