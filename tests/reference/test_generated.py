"""What must hold for every generated case, and for every written one."""

import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnx
import pytest

from opconform.definitions.checks import case_faults
from opconform.judging.expectation import expect
from opconform.judging.golden import check_golden
from opconform.judging.verdict import judge
from opconform.model.dtypes import BY_ONNX_NUMBER, float_info, is_float, is_integer
from opconform.reference.registry import NEWEST_OPSET, operators, operators_from
from opconform.spec.reader import read_spec
from opconform.suites.generated import generated_cases

OPS = Path(str(files("opconform.specs"))) / "ops"


def is_near_zero(expected):
    want = expected.want[expected.judged]
    if is_float(expected.dtype):
        # A lone element can cancel to the size of its own rounding error; several don't.
        ulps = 16 if want.size > 3 else 64
        eps = float(float_info(expected.dtype).eps)
        return bool((np.abs(want.astype(np.float64)) <= min(ulps * eps, 0.25)).all())
    if is_integer(expected.dtype):
        return bool((np.abs(want.astype(np.float64)) <= (expected.unrounded is not None)).all())
    return not any(want.tolist())


def faults_of(ref):
    case = ref.load()
    yield from case_faults(case)
    if not re.fullmatch(r"[\w/=,.+-]+", case.id, re.ASCII):
        yield "its id needs quoting in a shell"
    if case.expect_error:
        if check_golden(case).verdict != "agrees":
            yield "the reference does not refuse it"
        return
    expectation = expect(case)
    outputs = [each for each in expectation.outputs if each]
    if (verdict := judge([each.want for each in outputs], expectation)).status != "pass":
        yield f"its own golden gets {verdict}"
    for expected in outputs:
        zeros = np.full_like(expected.want, "" if expected.dtype == "string" else 0)
        alone = replace(expectation, outputs=(expected,))
        if not is_near_zero(expected) and judge([zeros], alone).status != "fail":
            yield "an all-zero output passes"


def assert_sound(refs):
    faults = []
    for ref in refs:
        try:
            faults += [f"{ref.id}: {fault}" for fault in faults_of(ref)]
        except Exception as error:
            faults.append(f"{ref.id}: {error!r}")
    assert not faults, f"{len(faults)} faults:\n" + "\n".join(faults[:25])


@pytest.mark.parametrize("op", operators())
def test_a_sample_of_cases_is_valid_and_sharp(op):
    refs = [ref for ref in generated_cases(ops=[op]) if "model-size" not in ref.tags]
    assert refs
    assert_sound(refs[::7])


@pytest.mark.slow
@pytest.mark.parametrize("op", operators())
def test_every_case_is_valid_and_sharp(op):
    assert_sound(generated_cases(ops=[op]))


@pytest.mark.parametrize(
    "op", [op for op, found in operators().items() if not found.definition.signature]
)
def test_every_dtype_that_the_schema_allows_has_a_case(op):
    names = {
        f"tensor({onnx.TensorProto.DataType.Name(number).lower()})": name
        for number, name in BY_ONNX_NUMBER.items()
    }
    constraints = onnx.defs.get_schema(op, NEWEST_OPSET).type_constraints
    allowed = {names[t] for each in constraints for t in each.allowed_type_strs if t in names}
    if op == "Attention":  # its schema takes integer masks, to which its text gives no meaning
        allowed = {dtype for dtype in allowed if not is_integer(dtype)}
    assert allowed <= {dtype for ref in generated_cases(ops=[op]) for dtype in ref.dtypes}


@pytest.mark.parametrize("path", sorted(OPS.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_reference_meets_the_written_goldens(path):
    checks = {case.id: check_golden(case) for case in read_spec(path)}
    assert {name: check for name, check in checks.items() if check.verdict != "agrees"} == {}


def test_every_operator_has_written_cases():
    written = {case.op for path in OPS.glob("*.yaml") for case in read_spec(path)}
    assert set(operators_from("bundled")) - written == set()
