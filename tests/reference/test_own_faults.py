"""The reference declines a case only on purpose. Anything else that it raises is loud."""

import numpy as np
import pytest
from mutants import mutants

import opconform
from opconform.judging.expectation import Unjudgeable, expect
from opconform.reference import errors
from opconform.reference.operators import activations
from opconform.reference.registry import operators


def judged_share(op, count, seed):
    """Of the mutants. Only a deliberate refusal is caught."""
    judged = 0
    for turn, case in enumerate(mutants(op, count, seed)):
        try:
            expect(case, {"float32": "float16"} if turn % 7 == 0 else None)
            judged += 1
        except Unjudgeable:
            pass
        except Exception as error:
            error.add_note(f"on {case}")
            raise
    return judged / count


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(errors, "MAX_TENSOR_BYTES", 1 << 22)


@pytest.mark.usefixtures("little_room")
@pytest.mark.parametrize(("count", "seed"), [(20, 0), pytest.param(300, 1, marks=pytest.mark.slow)])
def test_mutated_cases_are_judged_or_declined(count, seed):
    shares = [judged_share(op, count, seed) for op in operators()]
    assert 0.5 < np.mean(shares) < 0.9


@pytest.mark.parametrize("expectation", ["outputs: [{dtype: float32, data: [0]}]", "expect: error"])
def test_a_slip_in_an_operator_is_our_own_fault(expectation, tmp_path, monkeypatch):
    def slip(_):
        raise ValueError("planted")

    spec = tmp_path / "tanh.yaml"
    spec.write_text(
        f"format: 1\nop: Tanh\ncases:\n- name: zero\n  inputs: [{{dtype: float32, data: [0]}}]\n"
        f"  {expectation}\n"
    )
    monkeypatch.setattr(activations, "real", slip)
    run = opconform.run(spec, "reference", jobs=1)
    (result,) = run.own_faults
    assert result.own_fault
    assert "ValueError: planted" in result.message
    assert run.exit_code == 2
