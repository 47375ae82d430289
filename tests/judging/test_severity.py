"""How bad a failure is, and which narrower format explains it."""

import numpy as np
import pytest
from small_cases import case, results_on

from opconform import Tensor
from opconform.judging.expectation import expect
from opconform.judging.precision import diagnose_precision
from opconform.judging.verdict import judge


def neg(*values):
    return case("Neg", Tensor.of(np.float32(values)))


NOISE = np.random.default_rng(0).standard_normal((3, 24, 24)).astype(np.float32)
ROUNDED = [
    case("MatMul", Tensor.of(NOISE[0]), Tensor.of(NOISE[1])),
    case("Exp", Tensor.of(NOISE[2])),
    case("Softmax", Tensor.of(NOISE[2])),
    case("Add", Tensor.of(NOISE[0]), Tensor.of(NOISE[1])),
]


@pytest.mark.parametrize(
    ("fault", "tried", "severity"),
    [
        ("wrong", neg(1, 2), "ordinary"),
        ("wrong", neg(1, np.nan, -0.0), "ordinary"),
        ("loses-nan", neg(1, np.nan), "special"),
        ("loses-nan", case("Reciprocal", Tensor.of(np.float32([0, 2]))), "special"),
        ("raises-on-empty", neg(), "special"),
        ("declines", neg(), "ordinary"),
        ("declines", neg(np.inf), "ordinary"),
        ("float16", neg(1.0001), "slight"),
        ("CPU", neg(1), None),
    ],
)
def test_severity(cheating, fault, tried, severity):
    assert results_on(cheating(fault), tried)[0].severity == severity


@pytest.mark.parametrize(
    ("device", "named"),
    [
        ("tf32", "tf32"),
        ("float16", "float16 or tf32"),  # results alone can't tell these apart
        ("bfloat16", "bfloat16"),
        ("bfloat16-inputs", "bfloat16"),
    ],
)
def test_a_precision_failure_names_the_devices_format(cheating, device, named):
    for result in results_on(cheating(device), *ROUNDED):
        assert result.kind == "precision"
        assert result.message.endswith(f"(within the bound for {named})")


@pytest.mark.parametrize(("error", "ending"), [(3e-4, "tf32)"), (5e-3, "bfloat16)"), (0.025, "")])
def test_float16_explains_no_value_beyond_its_range(error, ending):
    large = neg(1.2345e6, 7.654e7, 1)
    got = np.float32([-1.2345e6 * (1 + error), -7.654e7 * (1 - error), -1])
    verdict = diagnose_precision(judge([got], expect(large)), large, [got], expect(large))
    assert verdict.kind == ("precision" if ending else "value")
    assert verdict.message.endswith(ending)
