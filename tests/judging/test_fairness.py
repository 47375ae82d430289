"""Cases on which a correct runtime could be blamed, or a lax one praised."""

import numpy as np
import pytest

import opconform
from opconform import Case, Tensor

F1, F2 = "{dtype: float32, data: [1]}", "{dtype: float32, data: [1, 2]}"
MINUS, NAN = "{dtype: float32, data: [-5]}", "{dtype: float32, data: [.nan]}"
SEVEN = "{dtype: int32, data: [7]}"
SQUARE = "{dtype: float32, data: [[1, 2], [3, 4]]}"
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
    f"op: Add, activation: relu6, {ints('int32', [-3, 4, 1], [1, 5, 2])}": "pass",
    f"op: Sub, activation: relu6, {ints('int64', [-3, 2**40, 5], [1, 5, 2])}": "pass",
    f"op: Mul, activation: relu_n1_to_1, {ints('int8', [-3, 4, 0], [2, 5, 2])}": "pass",
    # Another operator than ONNX's Relu, which nobody has.
    f"op: Relu, domain: my.ops, opset: 1, inputs: [{F1}], outputs: [{MINUS}]": "unsupported",
    # The result is undefined, whatever the golden says.
    f"op: Cast, attrs: {{to: int32}}, inputs: [{NAN}], outputs: [{SEVEN}]": "skip",
    "op: Sin, inputs: [{dtype: float32, data: [3.14159274]}]": "skip",
    f"op: Gemm, inputs: [{SQUARE}, {SQUARE}]": "pass",
    f"op: Add, inputs: [{F2}, {F1}]": "pass",
}
BACKENDS = [
    *("onnx-reference", "openvino", "opencv", "tract", "torch", "executorch", "jax", "tensorflow"),
    *("litert", "armnn", "clblast"),
]


@pytest.fixture(scope="module")
def session():
    with opconform.Session("onnxruntime") as started:
        yield started


def case_of(text, folder):
    (folder / "s.yaml").write_text(f"format: 1\ncases: [{{name: a, {text}}}]")
    (case,) = opconform.cases(folder / "s.yaml")
    return case


@pytest.mark.parametrize(("text", "status"), VERDICTS.items())
def test_the_verdict_is_the_runtimes_due(session, tmp_path, text, status):
    result = session.run(case_of(text, tmp_path))
    assert (result.status, result.own_fault) == (status, False), result.message


@pytest.mark.parametrize(
    "backend", [pytest.param(name, marks=pytest.mark.runtime(name)) for name in BACKENDS]
)
def test_every_backend_gets_its_due_or_no_verdict(backend, tmp_path):
    with opconform.Session(backend) as started:
        results = {text: started.run(case_of(text, tmp_path)) for text in VERDICTS}
    unfair = {
        text: f"{result.status}: {result.message}"
        for text, result in results.items()
        if result.own_fault or result.status not in (VERDICTS[text], "unsupported", "skip")
    }
    assert unfair == {}
    assert any(result.status == "pass" for result in results.values())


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


def test_a_numpy_scalar_serves_as_a_tensor(session):
    inputs = (Tensor.of(np.float32(-2)),)
    assert session.run(Case(id="scalar", op="Abs", opset=18, inputs=inputs)).status == "pass"
