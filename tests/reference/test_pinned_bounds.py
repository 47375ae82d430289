"""Pins how wide the bounds are, so that none changes unseen.

After a change that error analysis calls for, run this file as a script to write the table again.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from small_cases import case

from opconform import Tensor, Tolerance
from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.reference.registry import operators
from opconform.suites.generated import generated_cases

TABLE = Path(__file__).with_name("pinned_bounds.json")
EPS = 2.0**-23
CASES_OF_A_DTYPE = 4
LEFT_OUT = {"invalid", "model-size", "long", "empty"}


@pytest.mark.parametrize(
    ("op", "inputs", "want", "allowed_eps"),
    [
        ("Add", [0.5, 0.5], 1, 1),
        ("Mul", [1, 1], 1, 1),
        ("Div", [1, 1], 1, 2.5),
        ("Sqrt", [1], 1, 3),
        ("Exp", [0], 1, 32),
        ("Log", [1], 0, 2),
        ("Cos", [0], 1, 8 + 2),
        ("Cosh", [0], 1, 32 + 2),
        ("Tanh", [40], 1, 16 + 2),
        ("Sigmoid", [80], 1, 34 + 2 + 7),
        ("Erf", [10], 1, 16 + 2 + 17),
    ],
)
def test_the_documented_accuracy_of_float32(op, inputs, want, allowed_eps):
    expectation = expect(case(op, *(Tensor.of(np.float32([each])) for each in inputs)))
    assert expectation.outputs[0].allowed[0] / EPS == pytest.approx(allowed_eps, rel=1e-3)
    beyond = np.float32([want + (allowed_eps + 1) * EPS])
    assert judge([beyond], expectation).status == "fail"


@pytest.mark.parametrize(
    ("tolerance", "allowed"),
    [(Tolerance(ulp=3), [3 * EPS, 3 * 2.0**-43]), (None, [1.0001e-3, 4 * EPS])],
)
def test_the_allowance_where_the_reference_lacks_the_operator(tolerance, allowed):
    x = np.float32([1, 2.0**-20])
    golden = Tensor("float32", x.shape, x, tolerance=tolerance)
    expectation = expect(case("Mine", Tensor.of(x), out=golden))
    assert expectation.outputs[0].allowed.tolist() == pytest.approx(allowed, rel=1e-6, abs=0)


def widths(op):
    """For each dtype, the geometric mean of the bounds that are neither zero nor infinite."""
    refs = [ref for ref in generated_cases(ops=[op]) if LEFT_OUT.isdisjoint(ref.tags)]
    found = {}
    for dtype in ("float32", "float16", "int8"):
        own = [ref for ref in refs if ref.dtypes[:1] == (dtype,)]
        sample = own[:: max(1, len(own) // CASES_OF_A_DTYPE)][:CASES_OF_A_DTYPE]
        outputs = [each for ref in sample for each in expect(ref.load()).outputs if each]
        bounds = np.concatenate([[], *(each.allowed.ravel() for each in outputs)])
        if (bounds := bounds[(bounds > 1e-30) & np.isfinite(bounds)]).size:
            found[dtype] = float(f"{np.exp(np.log(bounds).mean()):.4g}")
    return found


@pytest.mark.parametrize("op", operators())
def test_an_operators_bounds_are_as_pinned(op):
    assert widths(op) == pytest.approx(json.loads(TABLE.read_text()).get(op, {}), rel=0.01, abs=0)


if __name__ == "__main__":
    rows = [f'"{op}": {json.dumps(found)}' for op in operators() if (found := widths(op))]
    TABLE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
