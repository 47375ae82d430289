"""Reproducers of graphs, and of cases with several runs."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from haunted_backend import BACKEND, SPEC, haunt

import opconform
from opconform import Case, GraphNode, Tensor
from opconform.cli import main
from opconform.spec.writer import write_spec

LAYER_NORM = "ops/graphs/layer_norm_without_keepdims"


def on(backend, *more):
    marks = [pytest.mark.runtime(backend), pytest.mark.slow]
    return pytest.param(backend, *more, marks=[] if backend.startswith("onnx") else marks)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reproduce(capsys):
    """Gives the README, once the plain script has been found to agree with the verdict."""

    def reproduce(case_id, backend, *more):
        assert main(["repro", case_id, *more, "-b", backend]) == 0
        readme = Path("repro/README.md").read_text("utf-8")
        assert "it is in README.md, ready to paste" in capsys.readouterr().out, readme
        return readme

    return reproduce


def script(name):
    python = "/usr/bin/python3" if "pyarmnn" in Path("repro", name).read_text() else sys.executable
    ran = subprocess.run([python, f"repro/{name}"], capture_output=True, text=True)
    return ran.returncode, ran.stdout + ran.stderr


@pytest.mark.parametrize("backend", [on("onnxruntime"), on("openvino"), on("opencv")])
def test_a_real_optimisers_fault(backend, reproduce):
    readme = reproduce(LAYER_NORM, backend)
    assert "\nmean = ReduceMean(x, axes=[-1], keepdims=0)\n" in readme
    assert "No node fails when it is run alone" in readme
    for name, words in (("plain.py", "AssertionError: wrong values"), ("repro.py", "BUG")):
        status, said = script(name)
        assert (status, words in said) == (1, True), said


@pytest.mark.parametrize("backend", [on("tract")])
def test_an_output_that_cannot_be_read_is_the_same_fault(backend, reproduce):
    readme = reproduce("graphs/reshapes/to_computed_shape/shown=t2", backend)
    assert "run 1 of 3: an output can't be read" in readme


def test_the_script_optimises_as_the_run_did(reproduce):
    reproduce(LAYER_NORM, "onnxruntime:optimization=none")
    assert script("plain.py")[0] == script("repro.py")[0] == 0


@pytest.mark.parametrize(
    ("fault", "case", "run", "plainly", "checked"),
    [
        ("packed weights", "resized", "3 of 4", "AssertionError: wrong values", "output 0"),
        ("one buffer", "resized", "3 of 4", "Error: it changed an output of an", "it changed an"),
        ("scratch input", "resized", "1 of 4", "Error: it changed its input x", "it changed its"),
        ("raises", "relu", "2 of 2", "RuntimeError: the arena was freed", "error"),
        ("aborts", "relu", "2 of 2", "", "the runtime's process ended"),
    ],
)
def test_a_fault_of_state(fault, case, run, plainly, checked, reproduce, monkeypatch):
    haunt(monkeypatch, fault)
    readme = reproduce(f"s/{case}", BACKEND, "s.yaml")
    (marked,) = (line for line in readme.splitlines() if line.endswith("<- fails"))
    assert marked.startswith(f"run {run[0]} feeds")
    assert ("right when it is the only one" in readme) == (fault != "scratch input")
    status, said = script("plain.py")
    assert (status != 0, plainly in said) == (True, True), said
    status, said = script("repro.py")
    assert (status, f"BUG: run {run}: {checked}" in said) == (1, True), said
    monkeypatch.setenv("HAUNTED_BY", "nothing")
    assert script("plain.py")[0] == script("repro.py")[0] == 0


def test_an_input_that_is_changed_in_the_only_run(reproduce, monkeypatch):
    haunt(monkeypatch, "scratch input")
    reproduce("s/once", BACKEND, "s.yaml")
    assert "it changed its input x from [ 1. -2.] to [0. 0.]" in script("plain.py")[1]
    assert script("repro.py") == (1, "BUG: it changed its input x\n")


def test_the_wrong_kernel_is_marked(reproduce, monkeypatch):
    haunt(monkeypatch, "kernel")
    readme = reproduce("s/once", BACKEND, "s.yaml")
    assert "\nt = Neg(x)\ny = Relu(t)  <- to blame\n" in readme
    assert "run alone, the Relu 'y' fails too" in readme


@pytest.mark.parametrize(
    ("fault", "ops", "runs"),
    [("kernel", ("Relu",), 1), ("packed weights", ("Mul",), 2), ("one buffer", None, 2)],
)
def test_shrinking_keeps_only_what_the_fault_needs(fault, ops, runs, reproduce, monkeypatch):
    haunt(monkeypatch, fault)
    assert "s/resized (shrunk)" in reproduce("s/resized", BACKEND, "s.yaml", "--shrink")
    (shrunk,) = opconform.cases("repro/case.yaml")
    assert (len(shrunk.ops), len(shrunk.runs())) == (1, runs)
    assert ops in (None, shrunk.ops)
    assert script("plain.py")[0] == script("repro.py")[0] == 1
    monkeypatch.setenv("HAUNTED_BY", "nothing")
    assert script("plain.py")[0] == script("repro.py")[0] == 0


@pytest.mark.parametrize("case", ["resized", "product"])
def test_the_spec_has_the_goldens_of_every_run(case, reproduce, monkeypatch):
    haunt(monkeypatch, "packed weights")
    reproduce(f"s/{case}", BACKEND, "s.yaml")
    (written,) = opconform.cases("repro/case.yaml")
    goldens = [run.outputs[0].values.tolist() for run in written.runs()]
    assert goldens[:2] == (
        [[[2, 0]], [[8, 15], [12, 0]]] if case == "resized" else [[[11]], [[39]]]
    )
    with opconform.Session(BACKEND) as session:
        assert session.run(written).status == ("fail" if case == "resized" else "pass")


def test_a_broken_set_up_is_not_the_bug(reproduce, monkeypatch):
    haunt(monkeypatch, "scratch input")
    reproduce("s/resized", BACKEND, "s.yaml")
    for name in ("inputs/run4-0.npy", "expected/run2-0.npz"):
        aside = Path("repro", name).rename("aside")
        status, said = script("repro.py")
        assert (status, name in said) == (2, True), said
        aside.rename(Path("repro", name))
    serving = Path("repro/runner/serving.py")
    serving.write_text(serving.read_text().replace('"can_keep": True', '"can_keep": False'))
    status, said = script("repro.py")
    assert (status, "can't keep a program loaded" in said) == (2, True), said


@pytest.mark.parametrize(
    ("backend", "case"),
    [
        *(on(name, "resized") for name in ("onnxruntime", "onnx-reference", "openvino", "opencv")),
        *(on(name, "resized") for name in ("tract", "jax", "tensorflow")),
        *(on(name, "product") for name in ("torch", "executorch", "litert", "clblast")),
        on("armnn", "relu"),
    ],
)
def test_each_run_is_fed_and_checked_in_the_runtimes_own_api(backend, case, reproduce):
    Path("s.yaml").write_text(SPEC)
    assert "passes, as the case does" in reproduce(f"s/{case}", backend, "s.yaml")
    plain = Path("repro/plain.py")
    last = {"resized": "[[0.0, 72.0]]", "product": "[[39.0]]", "relu": "[0.0, 4.0]"}[case]
    plain.write_text(plain.read_text().replace(last, last.replace(".0]", ".5]")))
    status, said = script("plain.py")
    assert (status, "AssertionError: wrong values, 1 of them" in said) == (1, True), said


def test_a_graphs_names_stay_text(reproduce):
    names = ["np", "file", "want", "a b'\"```\x9b2J", "a_b______2J"]
    values = np.arange(200, dtype=np.float32)
    case = Case(
        id="c",
        opset=21,
        graph=(GraphNode("Sum", names, ["model"]),),
        inputs=tuple(Tensor.of(values + at, name=name) for at, name in enumerate(names)),
        outputs=(Tensor("float32", None, name="model"),),
    )
    write_spec(Path("s.yaml"), [case])
    readme = reproduce("s/c", "onnxruntime", "s.yaml")
    assert "passes, as the case does" in readme
    assert "\x9b" not in readme
