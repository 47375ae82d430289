from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest

from opconform import Case, Quant, Source, Tensor, Tolerance
from opconform.judging.expectation import Unjudgeable, expect
from opconform.judging.verdict import diagnose_precision, judge


def floats(*values):
    return np.array(values, np.float32)


def case_of(op, *inputs, golden=None, **fields):
    outputs = () if golden is None else (Tensor.of(golden),)
    fields = {"opset": 18, "outputs": outputs, **fields}
    return Case(id="t", op=op, inputs=tuple(map(Tensor.of, inputs)), **fields)


def status(case, got, narrowing=None):
    return judge([got], expect(case, narrowing)).status


@pytest.mark.parametrize(
    ("got", "kind"),
    [(np.array([1.0, 2.0]), "dtype"), (floats(1, 2)[None], "shape"), (floats(1, 3), "value")],
)
def test_dtype_then_shape_then_values(got, kind):
    assert judge([got], expect(case_of("Identity", floats(1, 2)))).kind == kind


@pytest.mark.parametrize(
    ("want", "got"), [(nan, 0), (0, nan), (inf, 3.4e38), (inf, -inf), (inf, nan), (-0.0, 0.0)]
)
def test_special_values_match_only_themselves(want, got):
    case = case_of("Identity", floats(want))
    assert (status(case, floats(want)), status(case, floats(got))) == ("pass", "fail")


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_integers_are_exact_in_all_64_bits_whatever_the_source_allows(dtype):
    want = np.array([2**62 + 1], dtype)
    case = case_of("Identity", want, golden=want, source=Source(tolerance=Tolerance(rtol=1e-3)))
    assert status(case, want - 1) == "fail"


def test_a_sources_tolerance_only_widens():
    x = floats(1, 2)
    case = case_of("Exp", x, golden=np.exp(x))
    tight, loose = (replace(case, source=Source(tolerance=Tolerance(rtol=r))) for r in (1e-9, 1e-2))
    assert status(tight, np.nextafter(np.exp(x), 99)) == "pass"
    assert (status(case, np.exp(x) * 1.001), status(loose, np.exp(x) * 1.001)) == ("fail", "pass")


def test_the_authors_tolerance_replaces_the_bound_and_precision_overrides_it():
    x = floats(1, 2)
    case = case_of("Exp", x, golden=np.exp(x), tolerance=Tolerance(exact=True))
    near = np.nextafter(np.exp(x), 99)
    assert status(case, near) == "fail"
    assert status(replace(case, tolerance=Tolerance(ulp=1)), near) == "pass"
    assert status(case, np.exp(x * 1.0002), {"float32": "float16"}) == "pass"


def test_a_wrong_golden_gains_no_allowance_from_being_wrong():
    assert status(case_of("Add", floats(1), floats(2), golden=floats(4)), floats(3)) == "fail"


def test_undefined_elements_are_not_judged_and_alone_earn_no_pass():
    ints = np.array([[6, 6], [3, 0]], np.int32)
    assert status(case_of("Div", *ints), np.array([2, 99], np.int32)) == "pass"
    assert status(case_of("Div", *ints[:, 1:]), np.array([99], np.int32)) == "skip"


def test_a_result_of_a_narrower_float_is_a_precision_failure():
    x = np.linspace(0.1, 3, 50, dtype=np.float32)
    case = case_of("Sqrt", x)

    def kind(got):
        return diagnose_precision(judge([got], expect(case)), case, [got], expect(case)).kind

    assert kind(np.sqrt(x.astype(np.float16)).astype(np.float32)) == "precision"
    assert kind(np.sqrt(x) * 1.2) == "value"


@pytest.mark.parametrize(
    ("rounding", "verdict"), [(np.rint, "pass"), (np.floor, "fail"), (np.trunc, "fail")]
)
def test_one_quantised_step_does_not_hide_a_biased_rounding(rounding, verdict):
    stored = np.tile(np.arange(-128, 128, dtype=np.int8), 2)
    quantised = Tensor.of(stored, quant=Quant((1.0,), (0,)))
    output = Tensor("int8", None, quant=Quant((7.25,), (0,)))
    case = Case(id="t", op="Add", opset=18, inputs=(quantised, quantised), outputs=(output,))
    assert status(case, rounding(stored * 2.0 / 7.25).astype(np.int8)) == verdict


def test_the_worst_element_is_reported():
    worst = judge([floats(1, 2.5, 9)], expect(case_of("Identity", floats(1, 2, 3)))).mismatch.worst
    assert (worst.index, worst.got, worst.wanted, worst.allowed) == ([2], "9.0", "3.0", "0")


def test_an_output_beyond_the_limit_is_not_computed():
    column = np.zeros((100_000, 1), np.float32)
    with pytest.raises(Unjudgeable, match="too large"):
        expect(case_of("Add", column, column.T))
