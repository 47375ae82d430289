"""What the functions in a file of kernels get, and the verdicts on what they do."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from small_cases import case, quantised_conv, ramp

import opconform
from opconform.backend import installed_backends, parse_backend
from opconform.cli import main
from opconform.model.case import Case, GraphNode, Rerun, Tensor
from opconform.model.errors import BackendError, UsageError

KERNELS = """\
from typing import Optional
import numpy as np
from beside import Neg

Max = np.maximum
class Tanh: pass

def Softmax(x, axis=0):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)

def LogSoftmax(x, *, axis, opset):
    axes = axis if opset >= 13 else tuple(range(axis, x.ndim))
    return x - np.log(np.exp(x).sum(axes, keepdims=True))

def ReduceSum(x, axes=None, *, keepdims):
    return x.sum(None if axes is None else tuple(axes), keepdims=bool(keepdims))

def Clip(x, low=None, high=None):
    assert low is None
    return np.minimum(x, high)

def Transpose(x, *, perm):
    return x.transpose(perm)

def Relu(x):
    assert x.flags.c_contiguous and x.flags.writeable
    return np.maximum(x, x.dtype.type(0))

def Gemm(a, b):
    return a @ b

def MaxPool(x, **attributes):
    return x

def Split(x, sizes=None, *, axis, num_outputs=None):
    return np.split(x, x.shape[axis], axis)

def ConstantOfShape(shape, *, value):
    return np.full(shape, value.item(), value.dtype)

def Add(a, b):
    raise NotImplementedError("later")

def Sub(a, b):
    return a - b

def Mod(a, b, *, fmod):
    return np.fmod(a, b) if fmod else a % b

def Sqrt(x):
    return np.sqrt(x.astype(np.float64))

def Abs(x):
    return np.abs(x, out=x)

def Exp(x):
    return 1 / 0

def Floor(x):
    np.floor(x)

def Size(x):
    return x.size

def Twice(x):
    return x + x

def com_acme_Relu(x):
    return x + x

def ReLU6(x): pass
def Sigmod(x): pass
def sin(x): pass
"""
X = ramp((2, 3))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels") / "my kernels, v2:new"
    folder.mkdir()
    (folder / "beside.py").write_text("def Neg(x):\n    return -x\n")
    (folder / "kernels.py").write_text(KERNELS)
    return folder / "kernels.py"


@pytest.fixture(scope="module")
def run(file):
    with opconform.Session(f"{file}:jobs=1") as session:
        yield session.run


def at(opset, given):
    return replace(given, opset=opset)


def of(values, dtype="float32"):
    return Tensor.of(np.array(values, dtype))


def doubling(op, domain):
    return Case(id=op, op=op, domain=domain, opset=1, inputs=(X,), outputs=(of(X.values * 2),))


def graph(*nodes, **more):
    inputs, outputs = (replace(X, name="x"),), (Tensor("float32", None, name="y"),)
    return Case(id="graph", opset=18, graph=nodes, inputs=inputs, outputs=outputs, **more)


TURNED = GraphNode("Transpose", ["x"], ["t"], {"perm": [1, 0]})
RIGHT = {
    "imported from beside": case("Neg", X),
    "a ufunc": case("Max", X, X),
    "the definition's default, not its own": case("Softmax", X),
    "an attribute by position": case("Softmax", X, axis=0),
    "a default that it has no keyword for": case("Gemm", X, ramp((3, 2)), alpha=1.0),
    "an omitted input": case("Clip", X, None, of(2)),
    "a tensor attribute": case("ConstantOfShape", of([2], "int64"), value=np.int8([3])),
    "a NumPy scalar": case("ReduceSum", X, keepdims=0),
    "bfloat16": case("Relu", ramp((3,), ml_dtypes.bfloat16)),
    "an old attribute that is now an input": at(11, case("ReduceSum", X, axes=[1])),
    "an old default": at(11, case("Softmax", X)),
    "an old meaning, asked for": at(11, case("LogSoftmax", ramp((2, 3, 4)), axis=1)),
    "a bare name in a domain": doubling("Twice", "com.acme"),
    "a name with its domain": doubling("Relu", "com.acme"),
    "a view between nodes": graph(TURNED, GraphNode("Relu", ["t"], ["y"])),
    "several runs": replace(case("Neg", X), then=(Rerun((ramp((4,)),)),)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_function_passes(run, name):
    result = run(RIGHT[name])
    assert result.status == "pass", result.message


def refusing(op, *inputs, **attrs):
    return case(op, *inputs, out=Tensor("float32", None), expect_error=True, **attrs)


INDICES = (Tensor("float32", None), Tensor("int64", None))
HALVES = (Tensor("float32", None),) * 2
OTHERS = [
    (case("Cos", X), "unsupported", "kernels.py has no function Cos"),
    (case("Sin", X), "unsupported", "it has sin"),
    (case("Sigmoid", X), "unsupported", "it has Sigmod"),
    (case("Tanh", X), "unsupported", "that is a class"),
    (doubling("Neg", "com.acme"), "unsupported", "no function com_acme_Neg"),
    (graph(TURNED, GraphNode("Cos", ["t"], ["y"])), "unsupported", "no function Cos"),
    (case("Gemm", X, X, transB=1), "unsupported", "no keyword transB"),
    (case("Gemm", X, ramp((3, 2)), of(1)), "unsupported", "no parameter for input 3"),
    (case("Max", X, X, X), "unsupported", "no parameter for input 3"),
    (case("Transpose", X), "unsupported", "needs perm"),
    (
        replace(case("MaxPool", ramp((1, 1, 2)), kernel_shape=[1]), outputs=INDICES),
        "unsupported",
        "nothing for output 1",
    ),
    (case("Add", X, X), "unsupported", "NotImplementedError: later"),
    (refusing("Add", X, ramp((2,))), "unsupported", "NotImplementedError"),
    (refusing("Gemm", X, X, transA=1, transB=1), "unsupported", "no keyword"),
    (refusing("Sub", X, ramp((2,))), "pass", "refused: ValueError"),
    (at(11, case("Softmax", ramp((2, 3, 4)), axis=1)), "skip", "opset 11 defines Softmax"),
    (refusing("Mod", X, X), "skip", "opset 18 defines Mod"),  # floats are valid today
    (quantised_conv(), "skip", "quant"),
    (case("Sub", X, X, activation="relu"), "skip", "activation"),
    (case("Sqrt", X), "fail", "is float64, wanted float32"),
    (case("Abs", of([-1, 2])), "fail", "changed its input"),
    (case("Exp", X), "error", "ZeroDivisionError: division by zero (kernels.py, line 58)"),
    (case("Floor", X), "error", "returned nothing for output 0"),
    (case("Size", X), "error", "a Python int is no array"),
    (
        replace(case("Split", ramp((4,)), num_outputs=2), outputs=HALVES),
        "error",
        "returned 4 outputs, and there are 2",
    ),
]


@pytest.mark.parametrize(("given", "status", "words"), OTHERS, ids=[each[2] for each in OTHERS])
def test_other_verdicts(run, given, status, words):
    result = run(given)
    assert (result.status, words in result.message) == (status, True), result.message


def test_the_label_leaves_out_the_folder(file):
    backend = parse_backend(f"{file}:python=/opt/a.py,precision=float16")
    assert (backend.label, backend.given["file"]) == ("kernels.py:precision=float16", str(file))
    assert parse_backend("command:cmd=python runner.py").name == "command"
    assert "kernels" not in installed_backends()
    with pytest.raises(UsageError, match=r"no file of kernels at nowhere\.py"):
        parse_backend("nowhere.py:label=x")


def test_backends_lists_them(file, capsys):
    assert main(["backends", str(file)]) == 0
    shown = capsys.readouterr().out
    assert "Transpose(x, *, perm)\n" in shown
    assert "Twice(x): no operator of this name is known" in shown
    assert "sin is not used: the operator is Sin" in shown
    assert "Optional" not in shown


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport no_such_module", r"k.py, line 2: ModuleNotFoundError.*no_such_module"),
        ("\n\ndef Relu(x:", r"k.py, line 3: SyntaxError"),
        ("def softmax(x): pass\ndef ReLU(x): pass", "softmax should be Softmax; ReLU should be"),
        ("class Relu: pass", "no function named after an operator; Relu is a class"),
        ("x = 1".encode("utf-16-le").decode(), "UTF-16"),
    ],
    ids=["import", "syntax", "misspelt", "class", "utf-16"],
)
def test_a_file_that_is_of_no_use_says_why(tmp_path, source, message):
    (tmp_path / "k.py").write_text(source)
    with pytest.raises(BackendError, match=message):
        opconform.Session(str(tmp_path / "k.py"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        pytest.param(
            "import torch\nRelu = lambda x: torch.tensor(x.astype('f4'), requires_grad=True)"
            f".relu().to(torch.{dtype})",
            dtype,
            marks=pytest.mark.runtime("torch"),
            id=f"torch-{dtype}",
        )
        for dtype in ("float32", "bfloat16")
    ]
    + [
        pytest.param(
            "from jax.nn import relu\nRelu = lambda x: relu(x)",
            "bfloat16",
            marks=pytest.mark.runtime("jax"),
            id="jax",
        )
    ],
)
def test_another_librarys_tensor_is_read(tmp_path, source, dtype):
    (tmp_path / "k.py").write_text(source)
    with opconform.Session(str(tmp_path / "k.py")) as session:
        assert session.run(case("Relu", ramp((3,), dtype))).status == "pass"
