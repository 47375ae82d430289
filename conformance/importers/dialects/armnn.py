"""Arm NN's delegate tests.

Their drivers hide data, and change from release to release. So they are read like any other code,
down to the TensorFlow Lite flatbuffer that they build and the interpreter that they feed.
"""

import math
import re
from dataclasses import dataclass, field, replace
from functools import partial

from opconform.importers.assertions import expect_close
from opconform.importers.cpp.frameworks import percent
from opconform.importers.cpp.library import constant, ignore
from opconform.importers.dialect import Dialect, Pin
from opconform.importers.dialects.armnn_drivers import COMPARE_DATA, DRIVERS
from opconform.importers.dialects.tflite_model import (
    SCHEMA_NAMES,
    Model,
    Table,
    model_in,
    resolve_schema_name,
)
from opconform.importers.dialects.tflite_operators import require_operator, translate
from opconform.importers.evaluator.arguments import (
    array,
    dtype_of,
    expect,
    from_memory,
    integer,
    items,
    shape_of,
    write,
)
from opconform.importers.evaluator.objects import UNSET, Call
from opconform.importers.evaluator.trace import Claim, ExpectedResult
from opconform.importers.evaluator.values import (
    ANY,
    Address,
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
)
from opconform.importers.limits import Unreadable
from opconform.model.case import Tensor

_OK = Symbol("kTfLiteOk")
_INT32 = Type("int32")


@dataclass(eq=False)
class _Interpreter(Host):
    """Both tflite::Interpreter, and the DelegateTestInterpreter that later releases wrap it in.

    A test runs two, with and without the delegate. Both expect the same, so one is a duplicate.
    """

    model: Model
    buffers: dict[int, Vec] = field(default_factory=dict)
    results: dict[int, ExpectedResult] = field(default_factory=dict)
    doubt: Unknown | None = None

    def spoil(self, doubt: Unknown) -> None:
        self.doubt = self.doubt or doubt

    def method(self, name: str) -> Builtin | None:
        idle = ("AllocateTensors", "ModifyGraphWithDelegate", "Cleanup", "reset")
        return constant(_OK) if name in idle else super().method(name)

    def on_get(self, call: Call) -> Value:
        return self

    def on_inputs(self, call: Call) -> Value:
        return Vec(_INT32, self.model.inputs[:])

    def on_outputs(self, call: Call) -> Value:
        return Vec(_INT32, self.model.outputs[:])

    def on_tensor(self, call: Call, index: Value) -> Value:
        shape = self.model.tensors[integer(index)].dims
        return Table({"dims": Table({"size": len(shape), "data": Vec(_INT32, list(shape))})})

    def on_typed_tensor(self, call: Call, index: Value) -> Value:
        return Pointer(self._buffer(call, integer(index), call.template[0]))

    def _buffer(self, call: Call, index: int, element: Value) -> Vec:
        if index in self.results:
            return Vec(element, self.results[index].observe(call.machine.budget, dtype_of(element)))
        if index not in self.buffers:
            known(self.doubt)
            count = math.prod(self.model.tensors[index].dims)
            self.buffers[index] = Vec(element, call.machine.repeat(element, count, UNSET))
        return self.buffers[index]

    def on_FillInputTensor(self, call: Call, values: Value, position: Value) -> Value:
        index = self.model.inputs[integer(position)]
        write(self._buffer(call, index, Type(dtype_of(values))), items(values))
        return _OK

    def on_GetOutputResult(self, call: Call, position: Value) -> Value:
        index = self.model.outputs[integer(position)]
        return self._buffer(call, index, (call.template or [Type("bool")])[0])

    def on_GetOutputShape(self, call: Call, position: Value) -> Value:
        result = self.results[self.model.outputs[integer(position)]]
        return _Shape(result)

    def on_Invoke(self, call: Call) -> Value:
        model, trace = self.model, call.machine.trace
        try:
            known(self.doubt)
            name, options, operands, produced = model.only_operator()
            require_operator(name)
            inputs = [None if index < 0 else self._input(index) for index in operands]
        except Unreadable as error:
            self.doubt = trace.refuse(str(error))
            return _OK
        for index in produced:
            declared = model.tensors[index]
            self.results[index] = ExpectedResult(
                declared.dtype, declared.dims, declared.quant, is_flat=True
            )
        results = [self.results[index] for index in produced]
        trace.record(results, partial(translate, name, options, inputs, results))
        return _OK

    def _input(self, index: int) -> Tensor:
        declared = self.model.tensors[index]
        if index not in self.buffers:
            return self.model.constant(index)
        buffer = self.buffers[index]
        stored = array(buffer.items, dtype_of(buffer)).tobytes()
        return replace(declared, data=from_memory(stored, declared.dtype, declared.dims))


@dataclass(eq=False)
class _Shape(Host):
    """An output's shape, which the model may have declared otherwise than the test expects."""

    result: ExpectedResult

    def expect(self, dims: Value) -> None:
        if isinstance(dims, Vec) and math.prod(shape_of(dims)) == self.result.size:
            self.result.shape, self.result.is_flat = shape_of(dims), False


def _interpreter(call: Call, model: Value, *options: Value) -> Value:
    if isinstance(model, Unknown):
        call.machine.trace.refuse(model.reason)
    return _Interpreter(model_in(model))


def _interpreter_builder(call: Call, model: Value, *resolver: Value) -> Builtin:
    def build(call: Call, target: Value) -> Value:
        expect(target, Address).place.value = _interpreter(call, model)
        return _OK

    return build


def _compare_data(call: Call, first: Value, second: Value, count: Value, *limit: Value) -> None:
    tolerance = percent(limit[0]) if limit else COMPARE_DATA
    pairs = zip(items(first, integer(count)), items(second, integer(count)), strict=True)
    for pair in pairs:
        expect_close(*pair, tolerance)


def _compare_shapes(call: Call, first: Value, second: Value, wanted: Value) -> None:
    for side in (first, second):
        if isinstance(side, _Shape):
            side.expect(wanted)


def _compare_outputs(call: Call, first: Value, second: Value, *rest: Value) -> None:
    if len(rest) == 1:
        outputs, golden = [first, second], rest[0]
    else:  # the older form: two interpreters, the shape, the values, and which output
        dims, golden, position = (*rest, 0)[:3]
        typed = replace(call, template=(Type(dtype_of(golden)),))
        both = [expect(side, _Interpreter) for side in (first, second)]
        outputs = [interpreter.on_GetOutputResult(typed, position) for interpreter in both]
        for interpreter in both:
            interpreter.on_GetOutputShape(call, position).expect(dims)
    for output in outputs:
        expect_close(output, golden, COMPARE_DATA)


def _fill_input(call: Call, interpreter: Value, position: Value, values: Value) -> None:
    target = expect(interpreter, _Interpreter)
    try:
        target.on_FillInputTensor(call, values, position)
    except Unreadable as error:
        target.spoil(Unknown(str(error)))


def _within_percent(call: Call, first: Value, second: Value, limit: Value = 1.0) -> Value:
    return Claim(first, second, percent(limit))


def _resolve(scope: str, name: str) -> Value:
    return Symbol(name) if scope == "Compute" else resolve_schema_name(name)


_OPAQUE = Type("options", make=ignore)
DIALECT = Dialect(
    project="Arm NN",
    license="MIT",
    url="https://github.com/ARM-software/armnn",
    pin=Pin(
        repository="https://github.com/nxp-imx/armnn-imx",
        commit="241a00aa1f5ffe816862261e4f9e595a16be594f",
        paths=("/delegate/**/*.cpp", "/delegate/**/*.hpp", "/delegate/**/*.h"),
    ),
    folders=("delegate/test", "delegate/src/test"),
    files=("*Test.cpp", "*Tests*.cpp"),
    marker=re.compile(r"armnnDelegate|armnn_delegate"),
    enabled=lambda flag: flag.startswith("ARMNN_POST_TFLITE"),
    api=Api(
        overrides={
            **SCHEMA_NAMES,
            **dict.fromkeys(("DelegateOptions", "BuiltinOpResolver"), _OPAQUE),
            "BackendId": ANY,
            "Half": Type("float16"),
            "half": Type("float16"),
            'operator""_h': Type("float16"),
            "kTfLiteOk": _OK,
            "CaptureAvailableBackends": lambda call, *only: Vec(ANY, [Symbol("CpuRef")]),
            "TfLiteArmnnDelegateCreate": ignore,
            "InterpreterBuilder": _interpreter_builder,
            "DelegateTestInterpreter": Type("DelegateTestInterpreter", make=_interpreter),
            "FillInput": _fill_input,
            "CompareData": _compare_data,
            "CompareOutputData": _compare_outputs,
            "CompareOutputShape": _compare_shapes,
            "within_percentage_tolerance": _within_percent,
        },
        library=DRIVERS,
        resolve=_resolve,
    ),
)
