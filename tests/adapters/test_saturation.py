"""Saturation is excused only on a CPU that has it, and only if 7-bit values are right."""

from dataclasses import replace

import pytest

import opconform
from opconform.adapters.limits import Failure, saturation
from opconform.adapters.limits.onnxruntime import LIMITS
from opconform.suites.selection import find_case

PAIR = "ops/mat_mul_integer/pair_of_products_beyond_int16"


@pytest.mark.parametrize(
    ("saturates", "twin_passes", "changes", "is_excused"),
    [
        (True, True, {}, True),
        (False, True, {}, False),
        (True, False, {}, False),
        (True, True, {"kind": "shape"}, False),
        (True, True, {"device": "CUDAExecutionProvider"}, False),
        (True, True, {"options": {"cmd": "ssh board ./runner"}}, False),
        (True, True, {"case": saturation.in_seven_bits(find_case(PAIR))}, False),
    ],
)
def test_the_limit_is_no_wider_than_its_source(
    monkeypatch, saturates, twin_passes, changes, is_excused
):
    monkeypatch.setattr(saturation, "cpu_saturates", lambda: saturates)
    failure = Failure(case=find_case(PAIR), status="fail", kind="value", message="")
    excuse = LIMITS.excuse_for(replace(failure, **changes), "1.32.0", lambda _: twin_passes)
    assert bool(excuse) == is_excused


def test_onnx_runtime_is_right_or_saturates_as_it_says():
    (result,) = opconform.run([find_case(PAIR)], "onnxruntime")
    assert result.status == ("skip" if saturation.cpu_saturates() else "pass")


def test_weights_that_it_quantises_itself_may_saturate_but_a_lost_bias_is_a_fault():
    names = ("plain", "weight=tiny")
    cases = [find_case(f"graphs/quantised_products/float_weight/{name}") for name in names]
    plain, tiny = opconform.run(cases, "onnxruntime", jobs=1)
    assert ("VNNI" in plain.message, tiny.status) == (saturation.cpu_saturates(), "fail")
    assert plain.status != "fail"
