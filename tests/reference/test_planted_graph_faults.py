"""Each planted optimiser or state fault shows on its witness."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from planted_graph_faults import backend
from planted_graph_faults.catalogue import FAULTS, can_strike
from planted_graph_faults.witness import Witness


def observed(witness, device):
    """Every run's inputs and outputs, as they are once all the runs are over."""
    prepared = backend.prepare(witness.model(), device)
    return [array for inputs in witness.runs() for array in (*inputs, *prepared.run(inputs))]


def agree(these, those):
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-5, equal_nan=True)
        for a, b in zip(these, those, strict=True)
    )


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_shows_on_its_witness(name):
    witness = FAULTS[name].witness
    model = witness.model()
    assert can_strike(name, model)
    assert model == witness.model()
    assert not agree(observed(witness, name), observed(witness, "CPU"))


@pytest.mark.parametrize("name", [name for name in FAULTS if FAULTS[name].kind == "state"])
def test_a_state_fault_is_right_the_first_time(name):
    model, runs = FAULTS[name].witness.model(), FAULTS[name].witness.runs
    faulty, honest = (backend.prepare(model, device).run(runs()[0]) for device in (name, "CPU"))
    assert agree(faulty, honest)


def test_the_catalogue_describes_both_kinds():
    kinds = Counter(fault.kind for fault in FAULTS.values())
    assert kinds["optimiser"] >= 45
    assert kinds["state"] >= 15
    assert all(len(fault.__doc__.splitlines()) == 1 for fault in FAULTS.values())


def test_only_faults_of_the_whole_program_can_strike_an_unrelated_model():
    model = Witness("(float[2] x) => (y) { y = Sin(x) }").model()
    striking = [fault for name, fault in FAULTS.items() if can_strike(name, model)]
    assert all(fault.kind == "state" and not fault.ops for fault in striking)


def test_a_rewrite_that_cannot_run_gives_the_honest_answer():
    name = "transpose-into-gemm-sets-the-flag"
    witness = Witness(
        "(float[2,3] x, float[3,4] w) => (y) { t = Transpose(x) y = Gemm<transA=1>(t, w) }"
    )
    assert can_strike(name, witness.model())
    assert agree(observed(witness, name), observed(witness, "CPU"))


def test_a_file_names_the_fault_anew_for_each_model(tmp_path):
    name, path = "zero-pad-into-maxpool", tmp_path / "fault"
    witness = FAULTS[name].witness
    for device in (name, "CPU"):
        path.write_text(device)
        assert backend.supports_device(f"file:{path}")
        assert agree(observed(witness, f"file:{path}"), observed(witness, device))
    assert not backend.supports_device("no-such-fault")
