"""The elementwise bounds from both sides: honest kernels pass, and coarse or faulty ones fail."""

import math
from functools import reduce

import numpy as np
import pytest

from opconform.judging.expectation import expect
from opconform.judging.verdict import judge
from opconform.model.case import Case, Tensor
from opconform.model.dtypes import ONNX_NUMBERS, spacing
from opconform.reference import evaluate
from opconform.suites.generated import generated_cases


def like(x, value):
    return np.asarray(value).astype(x.dtype)


def erf(x):
    if x.dtype != np.float32:
        return np.vectorize(math.erf, otypes=[float])(x.astype(float)).astype(x.dtype)
    # Abramowitz and Stegun, 7.1.26
    t = 1 / (1 + like(x, 0.3275911) * np.abs(x))
    weights = like(x, [1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0])
    return np.sign(x) * (1 - np.polyval(weights, t) * np.exp(-x * x))


def sigmoid(x):
    return like(x, 1) / (like(x, 1) + np.exp(-x))


def softplus(x):
    return np.maximum(x, like(x, 0)) + np.log(like(x, 1) + np.exp(-np.abs(x)))


def elu(x, alpha=1.0):
    return np.where(x < 0, like(x, alpha) * np.exp(x) - like(x, alpha), x)


def gelu(x, approximate="none"):
    if approximate == "tanh":
        inner = x * (like(x, 0.7978845608028654) + like(x, 0.035677408136300125) * x * x)
        return x * sigmoid(inner + inner)
    return like(x, 0.5) * x * (like(x, 1) + erf(x * like(x, math.sqrt(0.5))))


def hard_sigmoid(x, alpha=0.20000000298023224, beta=0.5):
    return np.minimum(np.maximum(x * like(x, alpha) + like(x, beta), like(x, 0)), like(x, 1))


def power(x, y):
    y = y.astype(x.dtype)
    return np.where((x > 0) & np.isfinite(x) & np.isfinite(y), np.exp(y * np.log(x)), x**y)


KERNELS = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": power,
    "Sum": lambda *terms: reduce(np.add, reversed(terms)),
    "Mean": lambda *terms: reduce(np.add, [term / like(term, len(terms)) for term in terms]),
    "Reciprocal": np.reciprocal,
    "Sqrt": np.sqrt,
    "Exp": lambda x: np.exp2(x * like(x, math.log2(math.e))),
    "Expm1": np.expm1,
    "Log": lambda x: np.log2(x) * like(x, math.log(2)),
    "Log1p": np.log1p,
    "Erf": erf,
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": lambda x: np.sin(x) / np.cos(x),
    "Asin": np.arcsin,
    "Acos": lambda x: like(x, math.pi / 2) - np.arcsin(x),
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": lambda x: like(x, 0.5) * np.log((like(x, 1) + x) / (like(x, 1) - x)),
    "LeakyRelu": lambda x, alpha=0.009999999776482582: np.where(x < 0, x * like(x, alpha), x),
    "PRelu": lambda x, slope: np.where(x < 0, x * slope, x),
    "Elu": elu,
    "Selu": lambda x, alpha=1.6732631921768188, gamma=1.0507010221481323: (
        elu(x, alpha) * like(x, gamma)
    ),
    "Celu": lambda x, alpha=1.0: np.where(x < 0, elu(x / like(x, alpha), alpha), x),
    "Gelu": gelu,
    "Sigmoid": lambda x: like(x, 0.5) * np.tanh(x * like(x, 0.5)) + like(x, 0.5),
    "Tanh": lambda x: like(x, 2) * sigmoid(x + x) - like(x, 1),
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda x: x * hard_sigmoid(x, 1 / 6),
    "Softplus": softplus,
    "Mish": lambda x: x * np.tanh(softplus(x)),
    "Softsign": lambda x: x / (like(x, 1) + np.abs(x)),
    "Swish": lambda x, alpha=1.0: x * sigmoid(x * like(x, alpha)),
    "SwiGLU": lambda a, b, alpha=1.0: a * sigmoid(a * like(a, alpha)) * b,
}


def cases(op, dtypes):
    for ref in generated_cases(ops=[op]):
        if ref.dtypes[0] in dtypes and not {"quantised", "model-size", "boundary"} & set(ref.tags):
            case = ref.load()
            if not case.activation:
                yield case


def failures(op, dtypes, kernel=None, store=lambda x: x, narrowing=None):
    for case in cases(op, dtypes):
        with np.errstate(all="ignore"):
            inputs = [tensor and store(tensor.values) for tensor in case.inputs]
            got = np.asarray((kernel or KERNELS[op])(*inputs, **case.attrs))
            got = got.astype(case.outputs[0].dtype)
        verdict = judge([got], expect(case, narrowing))
        if verdict.status == "fail":
            yield f"{case.id}: {verdict.message}"


def to_float16(x):
    return x.astype(np.float16)


def to_tf32(x):
    wide = x.astype(float)
    step = spacing(wide, "float32") * 2**13
    return (np.rint(wide / step) * step).astype(x.dtype)


@pytest.mark.parametrize("op", KERNELS)
def test_honest_kernels_pass_in_native_precision(op):
    assert list(failures(op, ("float32", "float64", "float16", "bfloat16"))) == []


@pytest.mark.parametrize("op", KERNELS)
def test_float16_kernels_pass_at_that_precision(op):
    assert list(failures(op, ["float32"], None, to_float16, {"float32": "float16"})) == []


@pytest.mark.parametrize("op", KERNELS)
def test_a_narrower_float_fails_on_ordinary_values(op):
    for dtype, store in (
        ("float32", to_float16),
        ("float32", to_tf32),
        ("float64", lambda x: x.astype(np.float32)),
    ):
        assert any("/typical" in each for each in failures(op, [dtype], store=store))


FAULTS = [
    ("Expm1", "float32", lambda x: np.exp(x) - 1),
    ("Log1p", "float32", lambda x: np.log(x + 1)),
    ("Softplus", "float32", lambda x: np.log(np.exp(x) + 1)),
    ("Sigmoid", "float32", lambda x: np.exp(x) / (np.exp(x) + 1)),
    ("Tanh", "float32", lambda x: np.sinh(x) / np.cosh(x)),
    ("Asinh", "float32", lambda x: np.log(x + np.sqrt(x * x + 1))),
    ("Gelu", "float32", lambda x, **_: gelu(x, "tanh")),
    ("Round", "float32", lambda x: np.trunc(x + np.copysign(0.5, x))),
    ("Div", "int32", np.floor_divide),
    ("Add", "int64", lambda a, b: a.astype(float) + b),
    ("Less", "int64", lambda a, b: a.astype(float) < b.astype(float)),
    ("Mod", "int32", lambda a, b, **_: np.fmod(a, b)),
]


@pytest.mark.parametrize(("op", "dtype", "kernel"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_faulty_kernel_fails(op, dtype, kernel):
    assert any(failures(op, [dtype], kernel))


def outcome(op, *inputs, **attrs):
    tensors = tuple(Tensor.of(np.asarray(each)) for each in inputs)
    return evaluate(Case(id="t", op=op, opset=24, inputs=tensors, attrs=attrs))[0]


def test_int64_rounds_to_float32_once():
    result = outcome("Cast", [2**60 + 2**36 + 1, -(2**60) - 2**36], to=ONNX_NUMBERS["float32"])
    assert result.want.tolist() == [2**60 + 2**37, -(2**60)]
    assert not result.allowed.any()


def test_quantize_linear_allows_a_step_only_beside_an_inexact_tie():
    assert outcome("QuantizeLinear", np.float32([1.25]), np.float32(0.5)).allowed.tolist() == [0]
    near = outcome("QuantizeLinear", np.float32([0.25, 0.26]), np.float32(0.1))
    assert near.allowed.tolist() == [1, 0]


def test_only_overflowing_integers_are_unjudged():
    result = outcome("Add", [2**63 - 2, 2**63 - 1, -(2**63)], [1, 1, -1])
    assert result.judged.tolist() == [True, False, False]
