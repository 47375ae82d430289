"""Runs cases on the planted-fault backend of the benchmarks, in this process."""

import sys
from pathlib import Path

import onnx

from opconform.adapters.lowerings.onnx_model import lower
from opconform.judging.expectation import Unjudgeable, expect
from opconform.judging.verdict import Verdict, judge

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))


def outputs_on(case, device):
    """None where the executor behind the backend can't run the case."""
    from planted_faults import backend

    program = lower(case)
    model = backend.prepare(onnx.load_from_string(program.payload), device)
    try:
        return model.run([values for _, values in program.inputs])
    except Exception:
        return None


def verdict_on(case, device, precision=None):
    outputs = outputs_on(case, device)
    if outputs is None:
        return Verdict("error")
    try:
        return judge(outputs, expect(case, {"float32": precision} if precision else None))
    except Unjudgeable as reason:
        return Verdict("skip", str(reason))
