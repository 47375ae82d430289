from dataclasses import replace
from math import inf, nan

import ml_dtypes
import numpy as np
import pytest

from opconform import Case, Quant, Source, Tensor, Tolerance
from opconform.judging.expectation import Unjudgeable, expect
from opconform.judging.precision import diagnose_precision
from opconform.judging.verdict import judge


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


def test_a_golden_that_leans_is_not_held_against_a_kernel_that_rounds_well():
    stored = np.tile(np.arange(-128, 128, dtype=np.int8), 2)
    quantised = Tensor.of(stored, quant=Quant((1.0,), (0,)))
    steps = stored * 2.0 / 7.25
    golden = Tensor.of(np.floor(steps).astype(np.int8), quant=Quant((7.25,), (0,)))
    case = Case(id="t", op="Add", opset=18, inputs=(quantised, quantised), outputs=(golden,))
    assert status(case, np.rint(steps).astype(np.int8)) == "pass"


def test_exact_tells_zeros_apart_except_where_the_sign_is_open():
    exact = {"golden": floats(0.0), "tolerance": Tolerance(exact=True)}
    assert status(case_of("Abs", floats(-0.0), **exact), floats(-0.0)) == "fail"
    assert status(case_of("Relu", floats(-0.0), **exact), floats(-0.0)) == "pass"


def test_precision_reaches_an_output_that_the_case_does_not_list():
    case = case_of("Cast", np.int32([2049]), attrs={"to": 1})
    assert status(case, floats(2048)) == "fail"
    assert status(case, floats(2048), {"float32": "float16"}) == "pass"


def test_without_a_reference_coarse_floats_are_still_judged_and_complex_ones_may_round():
    golden = floats(1, 6).astype(ml_dtypes.float8_e5m2)
    case = case_of("Mine", golden, golden=golden, domain="example")
    assert (status(case, golden), status(case, golden[[1, 1]])) == ("pass", "fail")
    turn = np.complex64([1 + 1j])
    case = case_of("Mine", turn, golden=turn, domain="example")
    assert (status(case, turn * 1.000001), status(case, turn.conj())) == ("pass", "fail")


COLUMN, ONE = np.zeros((100_000, 1), np.float32), np.ones((1, 1), np.float32)
HUGE = np.int64([100_000, 100_000])


@pytest.mark.parametrize(
    ("op", "inputs", "attrs"),
    [
        ("Add", [COLUMN, COLUMN.T], {}),
        ("Expand", [ONE, HUGE], {}),
        ("Tile", [ONE, HUGE], {}),
        ("ConstantOfShape", [HUGE], {}),
        ("Range", [np.array(at, np.float32) for at in (0, 1e30, 1)], {}),
        ("Pad", [ONE, np.tile(HUGE, 2)], {}),
        ("OneHot", [np.int64([1]), np.array(10**10), floats(0, 1)], {}),
        ("Resize", [ONE, floats(), HUGE.astype(np.float32)], {}),
        ("MatMul", [COLUMN, COLUMN.T], {}),
        ("CDist", [COLUMN, COLUMN], {}),
        ("Conv", [ONE[None, None]] * 2, {"pads": [50_000] * 4}),
        ("Einsum", [COLUMN, COLUMN], {"equation": "ik,jk->ij"}),
        ("Gather", [COLUMN.T, np.zeros(100_000, np.int64)], {}),
    ],
)
def test_an_output_beyond_the_limit_is_not_computed(op, inputs, attrs):
    with pytest.raises(Unjudgeable, match="too large: it needs"):
        expect(case_of(op, *inputs, attrs=attrs))
