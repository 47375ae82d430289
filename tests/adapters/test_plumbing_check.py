"""`opconform backends --check`, on adapters with planted faults."""

import shlex
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from opconform.adapters.adapter import RUNNERS
from opconform.backend import parse_backend
from opconform.cli import main
from opconform.model.dtypes import NAMES
from opconform.plumbing import check as plumbing_check
from opconform.plumbing import faults
from opconform.plumbing.check import PlumbingCheck
from opconform.plumbing.probes import telling_values

RUNNER = Path(__file__).parents[1] / "support" / "slipping_runner.py"
slow = pytest.mark.slow


def slipping(slip, more=""):
    command = shlex.join([sys.executable, str(RUNNERS / "bootstrap.py"), str(RUNNER)])
    return f'command:cmd="{command}",form=onnx,label=mine,option.slip={slip}{more}'


def faults_in(backend):
    with closing(PlumbingCheck(parse_backend(backend), 60)) as check:
        found = [each for each in check.findings() if each.grade not in ("right", "untried")]
    return {(each.topic, each.grade, each.hint) for each in found}


@pytest.fixture
def few_dtypes(monkeypatch):
    names = ("float32", "bfloat16", "uint32", "int16", "int8", "int64")
    monkeypatch.setattr(plumbing_check, "NAMES", names)


@pytest.mark.parametrize("dtype", NAMES)
def test_the_values_tell_rows_apart_and_are_finite(dtype):
    first, second = telling_values(dtype)
    assert first.tolist() != second.tolist()
    assert dtype == "string" or np.isfinite(telling_values(dtype).astype(complex)).all()


@slow
def test_a_sound_adapter_has_no_faults(capsys):
    assert main(["backends", slipping("none"), "--check"]) == 0
    shown = capsys.readouterr().out
    assert "faults" not in shown
    right = " ".join(shown.partition("Not tried")[0].split())
    for topic in ("bfloat16", "scalars", "empties", "const inputs", "a second run", "recovery"):
        assert topic in right


@pytest.mark.usefixtures("few_dtypes")
def test_widened_bfloat16_is_the_adapters_fault(capsys):
    assert main(["backends", slipping("widens"), "--check"]) == 1
    blamed = " ".join(capsys.readouterr().out.partition("The adapter's faults")[2].split())
    assert blamed.startswith("bfloat16 Identity, Reshape")
    assert "output 0 is float32, wanted bfloat16" in blamed
    assert ".numpy()" in blamed


@slow
@pytest.mark.usefixtures("few_dtypes")
@pytest.mark.parametrize(
    ("slip", "topic", "grade", "symptom"),
    [
        ("signs", "uint32", "adapter", faults.RELABELLED),
        ("swaps bytes", "int16", "adapter", faults.BYTE_ORDER),
        ("loses rank", "scalars", "adapter", faults.LOST_RANK),
        ("swaps outputs", "output order", "adapter", faults.OUTPUT_ORDER),
        ("is stale", "a second run", "adapter", faults.STALE),
        ("forgets consts", "const inputs", "adapter", faults.OWN_CODE),
        ("never declines", "an unknown operator", "adapter", faults.UNDECLINED),
        ("always declines", "invalid input", "adapter", faults.HIDDEN_REFUSAL),
        ("narrows", "int64", "unclear", faults.NARROWED),
        ("is spoilt", "recovery after an error", "unclear", faults.SPOILT),
        ("dies", "invalid input", "unclear", faults.DIED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_fault_is_found_and_nothing_else(slip, topic, grade, symptom):
    assert faults_in(slipping(slip)) == {(topic, grade, symptom.hint)}


@slow
@pytest.mark.usefixtures("few_dtypes")
def test_swapped_inputs_are_the_adapters_fault():
    assert ("input order", "adapter", faults.INPUT_ORDER.hint) in faults_in(
        slipping("swaps inputs")
    )


@slow
@pytest.mark.usefixtures("few_dtypes")
def test_one_wrong_kernel_is_the_runtimes_fault():
    assert [each[:2] for each in faults_in(slipping("bad kernel"))] == [("int8", "runtime")]
    assert main(["backends", slipping("bad kernel"), "--check"]) == 0


@slow
@pytest.mark.usefixtures("few_dtypes")
@pytest.mark.parametrize(("ops", "grade"), [("Abs Neg", "adapter"), ("Abs", "unclear")])
def test_a_backend_that_moves_no_data_is_tried_with_what_it_has(ops, grade):
    found = faults_in(slipping("loses rank", f",option.ops={ops}"))
    assert found == {("scalars", grade, faults.LOST_RANK.hint)}


@slow
def test_nothing_tried_is_no_success(capsys):
    assert main(["backends", slipping("none", ",option.ops=Nothing"), "--check"]) == 1
    assert "not known to work" in capsys.readouterr().out


@pytest.mark.parametrize("names", [[], ["reference"], ["nowhere"]])
def test_it_needs_an_adapter(names):
    assert main(["backends", *names, "--check"]) == 2
