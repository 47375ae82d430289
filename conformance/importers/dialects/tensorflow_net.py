"""TensorFlow.NET's tests: its `tf`, `np` and `keras` APIs, and TensorFlow's eager C API."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from opconform.importers.cases import declared_outputs
from opconform.importers.cpp.library import IGNORED, ignore
from opconform.importers.dialect import Dialect, Pin
from opconform.importers.dialects.overloads import apply
from opconform.importers.dialects.tensorflow_operators import LAYERS, OPERATORS
from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import (
    array,
    dtype_of,
    expect,
    integer,
    integers,
    shape_of,
    symbol,
    write,
)
from opconform.importers.evaluator.objects import UNSET, Call
from opconform.importers.evaluator.trace import EXACT, Claim, ExpectedResult, Observed, as_written
from opconform.importers.evaluator.values import (
    ANY,
    MISSING,
    Api,
    Builtin,
    Host,
    Pointer,
    Symbol,
    Type,
    Unknown,
    Value,
    Vec,
    known,
    spoil,
)
from opconform.importers.limits import Unreadable
from opconform.importers.operation import no_operator
from opconform.model.case import Tensor, Tolerance
from opconform.model.dtypes import NAMES, Array

_C_DTYPES = {"float": "float32", "double": "float64", "half": "float16"}
_OPERATOR_SIGNS = {"+": "add", "-": "subtract", "*": "multiply"}


@dataclass(eq=False)
class _Array(Host):
    """A Tensor or an NDArray: numbers, or a result's Observed elements."""

    dtype: str
    cells: Array  # of objects
    call: Call

    @property
    def tensor(self) -> Tensor:
        if any(isinstance(cell, Observed) for cell in self.cells.flat):
            raise Unreadable("uses one operator's result as another's input or golden")
        return Tensor.of(array(list(self.cells.flat), self.dtype, self.cells.shape))

    def spoil(self, doubt: Unknown) -> None:
        self.cells[...] = doubt

    def field(self, name: str) -> Value:
        return (
            Vec(Type("int64"), list(self.cells.shape)) if name == "shape" else super().field(name)
        )

    def element(self, indices: list[Value]) -> Value:
        try:
            place: Any = (*map(integer, indices), ...)
            return replace(self, cells=self.cells[place])
        except IndexError:
            return Unknown("indexes past the end of an array")

    def as_number(self, dtype: str) -> Value:
        if self.cells.size != 1:
            return super().as_number(dtype)
        return self.call.machine.convert(self.cells.item(), Type(dtype))

    def operate(self, operator: str, other: Value, reflected: bool) -> Value:
        if operator == "==":
            return Claim(self, other)
        operands = (other, self) if reflected else (self, other)
        return _run(_OPERATOR_SIGNS.get(operator, operator), self.call, *operands)

    def on_numpy(self, call: Call) -> Value:
        return self

    on_eval = on_Dispose = on_numpy

    def on_ToArray(self, call: Call) -> Value:
        return Vec(Type(self.dtype), list(self.cells.flat))

    def on_reshape(self, call: Call, shape: Value) -> Value:
        return replace(self, cells=self.cells.reshape(integers(shape)))

    def on_astype(self, call: Call, dtype: Value) -> Value:
        return _constant(call, self, dtype)


def _cells(value: Value) -> Array:
    if isinstance(value, _Array):
        return value.cells
    if isinstance(known(value), Vec):
        rows = [_cells(row) for row in value.items]
        return np.stack(rows) if rows else np.empty(0, object)
    if not (numbers.is_number(value) or isinstance(value, Observed)):
        raise Unreadable("passes an argument that is not understood")
    cell = np.empty((), object)
    cell[()] = value
    return cell


def _constant(
    call: Call, value: Value, dtype: Value = None, shape: Value = None, **rest: Value
) -> Value:
    cells = _cells(value)
    call.machine.budget.allocate(cells.size)
    if dtype is not None:
        kind = symbol(dtype)
    elif isinstance(value, _Array):
        kind = value.dtype
    else:
        kind = dtype_of(value) if isinstance(value, Vec) else numbers.DTYPE_OF[type(value)]
    made = _Array(kind, cells if shape is None else cells.reshape(shape_of(shape)), call)
    return replace(made, cells=_objects(made.tensor.values))


def _objects(values: Array) -> Array:
    cells = np.empty(values.size, object)
    cells[:] = list(values.flat)
    return cells.reshape(values.shape)


def _numpy_array(call: Call, *args: Value, **named: Value) -> Value:
    if len(args) > 1 and all(map(numbers.is_number, args)):
        args = (call.machine.sequence(Type(numbers.common_dtype(*args)), args),)
    return _constant(call, *args, **named)


def _arange(call: Call, *bounds: Value) -> Value:
    counted = range(*(expect(bound, int) for bound in bounds))
    call.machine.budget.allocate(len(counted))
    return _constant(call, Vec(Type("int32"), list(counted)))


def _operand(call: Call, value: Value) -> Any:
    """Tensors and typed arrays become tensors; a lone number stays a number."""
    if isinstance(value, Vec) and value.element is ANY:
        return [_operand(call, item) for item in value.items]
    if isinstance(value, Vec | _Array):
        return _constant(call, value).tensor
    return value.name if isinstance(known(value), Symbol) else value


def _run(name: str, call: Call, /, *args: Value, **named: Value) -> Value:
    trace = call.machine.trace
    named.pop("name", None)
    try:
        if name not in OPERATORS:
            raise no_operator(name)
        keywords = {key: _operand(call, value) for key, value in named.items()}
        made = apply(OPERATORS[name], *(_operand(call, arg) for arg in args), **keywords)
        declared = declared_outputs(made)[0]
    except Unreadable as error:
        return trace.refuse(str(error))
    result = ExpectedResult(declared.dtype, declared.dims, is_checked=False)
    trace.record([result], lambda: replace(made, outputs=[result.golden()]))
    cells = _objects(np.array(result.observe(call.machine.budget), object))
    return _Array(result.dtype, cells.reshape(result.shape), call)


def _expect(first: Value, second: Value, tolerance: Tolerance) -> None:
    for actual, wanted in ((first, second), (second, first)):
        if not isinstance(actual, _Array | Vec | Observed):
            continue
        observed = [cell for cell in _cells(actual).flat if isinstance(cell, Observed)]
        golden = list(_cells(wanted).flat) if observed else []
        if len(golden) == len(observed):
            for element, value in zip(observed, golden, strict=True):
                element.expect(value, tolerance)


def _assert_equal(call: Call, first: Value, second: Value, extra: Value = "", *text: Value) -> None:
    _expect(first, second, Tolerance(atol=as_written(extra)) if numbers.is_number(extra) else EXACT)


def _assert_true(call: Call, claim: Value, *message: Value) -> None:
    if isinstance(claim, Claim):
        _expect(claim.left, claim.right, claim.tolerance)


def _claim(atol: float) -> Builtin:
    def compare(call: Call, first: Value, second: Value) -> Value:
        is_double = all(isinstance(x, Vec) and dtype_of(x) == "float64" for x in (first, second))
        return Claim(first, second, Tolerance(atol=min(atol, 1e-15) if is_double else atol))

    return compare


@dataclass(eq=False)
class _Layer(Host):
    name: str
    args: tuple[Value, ...] = ()
    named: dict[str, Value] = field(default_factory=dict)

    def on_Apply(self, call: Call, x: Value) -> Value:
        return _run(self.name, call, x, *self.args, **self.named)


class _Session(Host):
    def on_run(self, call: Call, fetch: Value) -> Value:
        return fetch


@dataclass(frozen=True)
class _Namespace(Host):
    """`tf`, `tf.math` and the like. A function means the same in each that has it."""

    path: str

    def field(self, name: str) -> Value:
        if self.path == "keras.activations":
            return _Layer(name.lower())
        if (dtype := _dtype(name)) is not MISSING:
            return dtype
        return {"pi": math.pi, "nan": math.nan}.get(name, _Namespace(f"{self.path}.{name}"))

    def method(self, name: str) -> Builtin:
        if self.path == "keras.layers":
            return lambda call, *args, **named: _Layer(LAYERS.get(name, name), args, named)
        if name in _FUNCTIONS:
            builtin: Builtin = _FUNCTIONS[name]
            return builtin
        if self.path in _OPERATOR_HOMES and name in OPERATORS:
            return partial(_run, name)
        return partial(_unknown_function, f"{self.path}.{name}")


def _unknown_function(path: str, call: Call, /, *args: Value, **named: Value) -> Value:
    doubt = Unknown(f"calls a function that is not understood: {path}")
    call.machine.trace.doubt(doubt.reason)
    for arg in args:
        spoil(arg, doubt)
    return doubt


@dataclass(eq=False)
class _EagerOp(Host):
    name: str
    inputs: list[Value] = field(default_factory=list)
    attrs: dict[str, Value] = field(default_factory=dict)

    def spoil(self, doubt: Unknown) -> None:
        self.inputs.append(doubt)


def _allocate(call: Call, dtype: Value, dims: Value, *sizes: Value) -> Value:
    shape = shape_of(dims)
    call.machine.budget.allocate(math.prod(shape))
    return _Array(symbol(dtype), np.full(shape, UNSET, object), call)


def _memcpy(call: Call, target: Value, source: Value, byte_count: Value) -> None:
    values = _cells(source).reshape(-1)
    dtypes = {x.dtype if isinstance(x, _Array) else dtype_of(x) for x in (source, target)}
    if len(dtypes) > 1 or integer(byte_count) != values.size * np.dtype(dtypes.pop()).itemsize:
        spoil(target, Unknown("copies part of an array"))
    elif isinstance(target, _Array):
        target.cells[...] = values.reshape(target.cells.shape)
    else:
        write(Pointer(target), list(values))


def _execute(call: Call, op: Value, outputs: Value, *rest: Value) -> None:
    if isinstance(op, _EagerOp):
        op = _run(op.name.lower(), call, *op.inputs, **op.attrs)
    expect(outputs, Vec).items[0] = op


def _dtype(name: str) -> Value:
    word = name.removeprefix("TF_").lower()
    word = _C_DTYPES.get(word, word)
    return Symbol(word) if word in NAMES else MISSING


def _resolve(scope: str, name: str) -> Value:
    return _dtype(name) if name.startswith("TF_") else MISSING


def _same(call: Call, value: Value, *rest: Value) -> Value:
    return value


_OPERATOR_HOMES = (
    *("tf", "tf.math", "tf.nn", "tf.linalg", "tf.bitwise", "tf.image", "np"),
    *("array_ops", "gen_array_ops", "math_ops", "gen_math_ops"),
)
_IDLE = "TF_NewStatus TF_GetCode TF_Message TFE_NewContextOptions TFE_NewContext TFE_OpSetAttrType"
_IDLE += " TFE_ContextOptionsSetAsync TFE_DeleteContextOptions TFE_DeleteOp TFE_DeleteTensorHandle"
_IDLE += " ToByte TF_DeleteTensor TFE_TensorHandleDataType enable_eager_execution"
_FUNCTIONS: dict[str, Value] = {
    **dict.fromkeys(_IDLE.split(), ignore),
    **dict.fromkeys(("constant", "convert_to_tensor", "new NDArray"), _constant),
    **dict.fromkeys(("TFE_NewTensorHandle", "TFE_TensorHandleResolve", "TF_TensorData"), _same),
    **dict.fromkeys(("AreEqual", "AssetSequenceEqual", "assertAllEqual"), _assert_equal),
    **dict.fromkeys(("EXPECT_EQ", "ASSERT_EQ", "CHECK_EQ"), _assert_equal),
    **dict.fromkeys(("SequenceEqual", "array_equal"), _claim(0.0)),
    "Equal": _claim(1e-6),
    "IsTrue": _assert_true,
    "assertAllClose": lambda call, a, b, eps=1e-5: _assert_equal(call, a, b, eps),
    "array": _numpy_array,
    "arange": _arange,
    "convert_n_to_tensor": _same,
    "new Axis": _same,
    "new Shape": lambda call, *sizes: Vec(ANY, list(sizes)),
    "Session": lambda call: _Session(),
    "memcpy": _memcpy,
    "TF_AllocateTensor": _allocate,
    "TF_TensorByteSize": lambda call, x: expect(x, _Array).cells.size * np.dtype(x.dtype).itemsize,
    "TFE_NewOp": lambda call, context, name, status: _EagerOp(expect(name, str)),
    "TFE_OpAddInput": lambda call, op, x, status: expect(op, _EagerOp).inputs.append(x),
    "TFE_Execute": _execute,
}
_NAMESPACES = "IntPtr keras c_api ops Assert Enumerable TF_DataType Convert"
DIALECT = Dialect(
    project="TensorFlow.NET",
    license="Apache-2.0",
    url="https://github.com/SciSharp/TensorFlow.NET",
    pin=Pin(
        repository="https://github.com/SciSharp/TensorFlow.NET",
        commit="6ce6066551ce80202119a121a05b006aadd9ef37",
        paths=("/test/**/*.cs",),
    ),
    language="csharp",
    folders=("test",),
    files=("*.cs",),
    marker=re.compile(r"using (static )?Tensorflow\b|namespace Tensor[fF]low"),
    api=Api(
        overrides={
            **_FUNCTIONS,
            **{x: _Namespace(x) for x in (*_OPERATOR_HOMES, *_NAMESPACES.split())},
        },
        library={"TF_OK": IGNORED},
        resolve=_resolve,
    ),
)
