"""The benchmark of planted faults, and the bounds that it led to."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from opconform.reference.quantisation import quantise

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "fault_detection.py"


@pytest.mark.slow
@pytest.mark.runtime("onnxruntime")
def test_the_benchmark_tells_the_suites_apart():
    command = [sys.executable, BENCHMARK, "-k", "leakyrelu-defaults"]
    assert "| all | 1 | 1 | 1 |" in subprocess.check_output(command, text=True)
    command[-1] = "float16-div-skips"
    assert "| all | 1 | 1 | 0 |" in subprocess.check_output(command, text=True)


def test_a_result_well_out_of_range_must_be_the_limit():
    steps = np.array([-130.0, -129.0, -128.0, 127.0, 128.0, 129.0])
    expected = quantise(steps, 0.0, np.array(0), "int8")
    assert expected.want.tolist() == [-128, -128, -128, 127, 127, 127]
    assert expected.allowed.tolist() == [0, 1, 1, 1, 1, 0]
