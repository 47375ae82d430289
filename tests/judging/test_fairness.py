"""Cases on which a correct runtime could be blamed, or a lax one praised."""

import numpy as np
import pytest

import opconform
from opconform import Case, Tensor

F1, F2 = "{dtype: float32, data: [1]}", "{dtype: float32, data: [1, 2]}"
PARTS = f"op: Split, attrs: {{num_outputs: 2}}, inputs: [{F2}]"
BATCH = f"inputs: [{{dtype: float32, data: [[1], [3]]}}, {F1}, {F1}, {F1}, {F1}]"


def ints(dtype, *rows):
    return f"inputs: [{', '.join(f'{{dtype: {dtype}, data: {row}}}' for row in rows)}]"


VERDICTS = {
    # These inputs are valid, so a refusal could only be that of our own model.
    f"op: Where, expect: error, inputs: [{{dtype: bool, data: [true]}}, {F1}, {F1}]": "fail",
    f"op: Cast, attrs: {{to: int32}}, expect: error, inputs: [{F1}]": "fail",
    f"{PARTS}, expect: error": "skip",
    f"op: Add, expect: error, inputs: [{F2}, {{dtype: float32, data: [1, 2, 3]}}]": "pass",
    PARTS: "pass",
    f"{PARTS}, outputs: [{{dtype: float32}}]": "skip",
    f"op: BatchNormalization, attrs: {{training_mode: 1}}, {BATCH}": "pass",
    f"op: RandomUniformLike, inputs: [{F2}], outputs: [{F2}]": "skip",
    f"op: Add, activation: relu, {ints('int32', [-3, 4], [1, 5])}": "pass",
    f"op: Add, activation: relu_n1_to_1, {ints('uint8', [0, 4], [0, 5])}": "pass",
    f"op: TopK, activation: relu6, inputs: [{F2}, {{dtype: int64, data: [1]}}]": "skip",
}


@pytest.fixture(scope="module")
def session():
    with opconform.Session("onnxruntime") as started:
        yield started


@pytest.mark.parametrize(("text", "status"), VERDICTS.items())
def test_the_verdict_is_the_runtimes_due(session, tmp_path, text, status):
    (tmp_path / "s.yaml").write_text(f"format: 1\ncases: [{{name: a, {text}}}]")
    (case,) = opconform.cases(tmp_path / "s.yaml")
    result = session.run(case)
    assert result.status == status, result.message
    assert "fault in opconform" not in result.message


@pytest.mark.parametrize(("op", "divisor"), [("Div", 0), ("Mod", 0), ("Div", -1)])
def test_giving_up_on_undefined_integer_arithmetic_is_no_failure(session, op, divisor):
    inputs = Tensor.of(np.int32([6, -(2**31)])), Tensor.of(np.int32([3, divisor]))
    # Whether it traps depends on the processor.
    assert session.run(Case(id="t", op=op, opset=18, inputs=inputs)).status in ("skip", "pass")


def test_a_float_attribute_from_python_is_the_float32_that_the_runtime_gets(session):
    x = Tensor.of(np.float64([-3]))
    case = Case(id="t", op="LeakyRelu", opset=18, attrs={"alpha": 0.1}, inputs=(x,))
    assert session.run(case).status == "pass"


@pytest.mark.parametrize(
    ("op", "x", "complaint"),
    [
        ("Sqrtt", Tensor.of(np.float32([4])), "did you mean 'Sqrt'"),
        ("Sqrt", Tensor.of(np.int32([4])), "not int32"),
        ("Sqrt", np.float32([4]), "use Tensor.of"),
        ("Sqrt", Tensor("float32", (1,)), "needs values"),
    ],
)
def test_a_mistake_in_a_case_from_python_is_named(session, op, x, complaint):
    with pytest.raises(opconform.UsageError, match=complaint):
        session.run(Case(id="t", op=op, opset=18, inputs=(x,)))
