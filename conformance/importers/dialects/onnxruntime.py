"""ONNX Runtime's `OpTester`, whose operators are ONNX's already."""

import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from opconform.definitions.schemas import latest_opsets
from opconform.importers.cpp.algorithms import store
from opconform.importers.cpp.library import IGNORED, constant, ignore
from opconform.importers.dialect import Dialect, Pin
from opconform.importers.evaluator import numbers
from opconform.importers.evaluator.arguments import (
    array,
    dtype_of,
    expect,
    integer,
    items,
    number,
    shape_of,
)
from opconform.importers.evaluator.objects import Call, as_type, truth, type_of
from opconform.importers.evaluator.trace import EXACT, ExpectedResult, as_written
from opconform.importers.evaluator.values import (
    ANY,
    MISSING,
    Api,
    Braces,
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
from opconform.importers.operation import Operation
from opconform.model.case import Tensor, Tolerance
from opconform.model.dtypes import ONNX_NUMBERS, float_info, to_numpy

# The checker's defaults on the CPU. A test's own limit replaces the one of its kind.
_DEFAULTS = {
    "float32": Tolerance(rtol=1e-4, atol=1e-5),
    "float64": Tolerance(rtol=1e-5, atol=1e-5),
    "float16": Tolerance(rtol=1e-3, atol=2.5e-3),
    "bfloat16": Tolerance(rtol=1e-2, atol=2e-2),
}
# In older releases a test's own limits replace the default altogether.
_OLDER_DEFAULTS = {
    "float32": Tolerance(atol=1e-4),
    "float64": Tolerance(atol=1e-3),
    "float16": Tolerance(atol=1e-3),
    "bfloat16": Tolerance(rtol=1e-3, atol=1e-4),
}
# Settings that choose where and how a test runs, and not what it must give.
_INDIFFERENT = re.compile(
    r"Config(Ep|Eps|ExcludeEps)|AddShapeToTensorData|AddSymbolicDim|AllowUnreleasedOnnxOpset"
    r"|Set(NumRunCalls|Determinism|TestFunctionCalled)|EnableSharingOfPrePackedWeights.*"
)
_DOMAINS = {"kOnnxDomain": "", "kMLDomain": "ai.onnx.ml", "kMSDomain": "com.microsoft"}
_PROTO_NAMES = {"FLOAT": "float32", "DOUBLE": "float64"}
_FAILURE = Symbol("kExpectFailure")


@dataclass(eq=False)
class _Tester(Host):
    op: str
    opset: int
    domain: str
    is_older: bool
    doubt: Unknown | None = None
    attrs: dict[str, Any] = field(default_factory=dict)
    inputs: list[Tensor | None] = field(default_factory=list)
    outputs: list[Tensor | None] = field(default_factory=list)
    limits: dict[str, Any] = field(default_factory=dict)
    must_fail: bool = False

    def spoil(self, doubt: Unknown) -> None:
        self.doubt = self.doubt or doubt

    def method(self, name: str) -> Builtin | None:
        return constant(self) if _INDIFFERENT.fullmatch(name) else super().method(name)

    def on_AddAttribute(self, call: Call, name: Value, value: Value) -> None:
        if call.template:
            value = call.machine.convert(value, as_type(call.template[0]))
        if (name, value) != ("auto_pad", ""):  # the tests' way to leave it unset
            self.attrs[expect(name, str)] = _attribute(value)

    def on_AddInput(self, call: Call, name: Value, dims: Value, data: Value, *rest: Value) -> None:
        tensor, rest = _tensor(call, dims, data, rest)
        self.inputs.append(replace(tensor, const=bool(rest) and truth(rest[0])))

    def on_AddOutput(self, call: Call, name: Value, dims: Value, data: Value, *rest: Value) -> None:
        tensor, rest = _tensor(call, dims, data, rest)
        if rest and truth(rest[0]):
            raise Unreadable("sorts its output before it compares")
        for key, limit in zip(("rtol", "atol"), rest[1:], strict=False):
            if number(limit):
                self.limits[key] = as_written(limit)
        self.outputs.append(tensor)

    def on_AddOptionalInputEdge(self, call: Call) -> None:
        self.inputs.append(None)

    def on_AddOptionalOutputEdge(self, call: Call) -> None:
        self.outputs.append(None)

    on_AddMissingOptionalInput = on_AddOptionalInputEdge
    on_AddMissingOptionalOutput = on_AddOptionalOutputEdge

    def on_SetOutputAbsErr(self, call: Call, name: Value, limit: Value) -> None:
        self.limits["atol"] = as_written(limit)

    def on_SetOutputRelErr(self, call: Call, name: Value, limit: Value) -> None:
        self.limits["rtol"] = as_written(limit)

    def on_SetOutputTolerance(self, call: Call, atol: Value, rtol: Value = -1.0) -> None:
        given = {"atol": atol, "rtol": rtol}
        self.limits |= {
            key: as_written(limit) for key, limit in given.items() if number(limit) >= 0
        }

    def on_Config(self, call: Call, *args: Value) -> Value:
        if len(args) == 2:
            self.must_fail = expect(args[0], Symbol) == _FAILURE
        return self

    def on_Run(self, call: Call, *args: Value) -> None:
        outcome = next((arg for arg in args[:2] if arg is not IGNORED), None)
        self.must_fail = known(outcome) == _FAILURE
        self.on_RunWithConfig(call)

    def on_RunWithConfig(self, call: Call, *counters: Value) -> None:
        trace = call.machine.trace
        if self.domain not in latest_opsets():
            trace.refuse(f"is not an operator of ONNX: {self.domain}")
        elif self.doubt:
            trace.refuse(self.doubt.reason)
        else:
            call.machine.budget.walk(sum(x.values.size for x in self.inputs + self.outputs if x))
            parts = self.op, self.inputs[:], self.outputs[:], dict(self.attrs)
            made = Operation(*parts, opset=self.opset, domain=self.domain)
            results = [self._result(output) for output in self.outputs if output]
            trace.record(results, lambda: made, self.must_fail)

    def _result(self, tensor: Tensor) -> ExpectedResult:
        default = (_OLDER_DEFAULTS if self.is_older else _DEFAULTS).get(tensor.dtype, EXACT)
        if self.is_older and self.limits:
            default = EXACT
        return ExpectedResult(tensor.dtype, tensor.dims, tolerance=replace(default, **self.limits))


def _tester_type(is_older: bool) -> Type:
    def make(
        call: Call, op: Value, opset: Value = 7, domain: Value = "", verify: Value = True
    ) -> Value:
        try:
            made = _Tester(expect(op, str), integer(opset), expect(domain, str), is_older)
        except Unreadable as error:
            return call.machine.trace.refuse(str(error))
        if made.opset < 0:
            made.spoil(Unknown("asks for whichever opset is the newest"))
        if verify is not True:
            made.spoil(Unknown("does not check its output"))
        return made

    return Type("OpTester", make=make)


def _release_overrides(root: Path) -> dict[str, Value]:
    """A checkout's own checker shows which tolerances hold. A file alone gets today's."""
    folder = root / "onnxruntime/test/providers"
    checkers = [
        x for x in (folder / "checkers.cc", folder / "provider_test_utils.cc") if x.is_file()
    ]
    is_older = bool(checkers) and b"DefaultTolerance" not in checkers[0].read_bytes()
    return {"OpTester": _tester_type(is_older)}


def _attribute(value: Value) -> Any:
    if isinstance(value, Vec | Braces):
        return [_attribute(item) for item in items(value)]
    return value if isinstance(value, str) else number(value)


def _tensor(
    call: Call, dims: Value, data: Value, rest: tuple[Value, ...]
) -> tuple[Tensor, tuple[Value, ...]]:
    """A tensor, and the arguments after it. A pointer to its data comes with a count."""
    is_counted = data is None or isinstance(data, Pointer)
    if rest and isinstance(data, Vec) and not isinstance(rest[0], bool):
        is_counted = True
    values = items(data, integer(rest[0])) if is_counted else items(data)
    if len(values) == 1 and isinstance(values[0], Vec | Braces):
        values = items(values[0])
    is_typed = call.template or not isinstance(data, Braces)
    dtype = dtype_of((call.template or [data])[0] if is_typed else type_of(known(values[0])))
    call.machine.budget.allocate(len(values))
    return Tensor.of(array(values, dtype, shape_of(dims))), rest[is_counted:]


def _narrow_float(dtype: str) -> Type:
    def from_bits(call: Call, bits: Value) -> Value:
        return np.array(integer(bits), np.uint16).view(to_numpy(dtype))[()]

    def make(call: Call, value: Value = 0.0, *tag: Value) -> Value:
        if tag or isinstance(value, np.uint16):
            return from_bits(call, value)
        if type_of(known(value)).name not in numbers.FLOATS and number(value):
            raise Unreadable(
                "makes a 16-bit float from an integer, which releases read differently"
            )
        return numbers.cast(number(value), dtype)

    named = {"Infinity": math.inf, "NegativeInfinity": -math.inf, "NaN": math.nan}
    named |= {"Zero": 0.0, "One": 1.0, "MinusOne": -1.0, "MaxValue": float(float_info(dtype).max)}
    members = {name: numbers.cast(value, dtype) for name, value in named.items()}
    members["FromBits"] = from_bits
    return Type(dtype, make=make, member=lambda owner, name: members.get(name, MISSING))


def _converted(dtype: str) -> Builtin:
    return lambda call, values: call.machine.sequence(Type(dtype), items(values))


def _convert_into(call: Call, source: Value, target: Value, count: Value) -> None:
    store(call, target, items(source, integer(count)))


def _resolve(scope: str, name: str) -> Value:
    if re.fullmatch(r"k\w+ExecutionProvider", name):
        return name
    if re.fullmatch(r"Default\w+ExecutionProvider", name):
        return constant(IGNORED if "Cpu" in name else None)
    if scope == "TensorProto" or name.startswith("TensorProto_DataType_"):
        word = name.removeprefix("TensorProto_DataType_")
        return ONNX_NUMBERS.get(_PROTO_NAMES.get(word, word.lower()), MISSING)
    return MISSING


_HALF, _BFLOAT = _narrow_float("float16"), _narrow_float("bfloat16")
_OPTIONS = Type("options", make=ignore)
DIALECT = Dialect(
    project="ONNX Runtime",
    license="MIT",
    url="https://github.com/microsoft/onnxruntime",
    pin=Pin(
        repository="https://github.com/nxp-imx/onnxruntime-imx",
        commit="1582e774d7c120a5dfbdbf6e11c8788e710ab93f",
        paths=("/onnxruntime/test/**/*.cc", "/onnxruntime/test/**/*.h"),
    ),
    folders=("onnxruntime/test/providers/cpu",),
    files=("*test.cc",),
    marker=re.compile(r"\bOpTester\b|namespace onnxruntime\b"),
    macros="""
        #define ORT_ENFORCE(...)
        #define ORT_UNUSED_PARAMETER(...)
        #define LOGS_DEFAULT(...) opconform_log()
        #define ASSERT_STATUS_OK(...) __VA_ARGS__
    """,
    release_overrides=_release_overrides,
    api=Api(
        overrides={
            "BaseTester": Type("OpTester"),
            "ExpectResult": ANY,
            "OpTester::ExpectResult": ANY,
            "ExpectResult::kExpectSuccess": Symbol("kExpectSuccess"),
            "ExpectResult::kExpectFailure": _FAILURE,
            "MLFloat16": _HALF,
            "BFloat16": _BFLOAT,
            **dict.fromkeys(("HasCudaEnvironment", "HasTensorCore"), constant(False)),
            "NeedSkipIfCudaArchLowerThan": constant(False),
            **_DOMAINS,
        },
        library={
            **dict.fromkeys(("SessionOptions", "RunOptions", "ResolveOptions"), _OPTIONS),
            "InlinedVector": Type("vector"),
            "TensorShapeVector": Type("vector", (Type("int64"),)),
            "MakeString": constant(""),
            "floatToHalf": lambda call, value: np.float16(number(value)).view(np.uint16),
            **dict.fromkeys(("FloatsToMLFloat16s", "ToFloat16"), _converted("float16")),
            **dict.fromkeys(("FloatsToBFloat16s", "ToBFloat16"), _converted("bfloat16")),
            "MakeMLFloat16": _converted("float16"),
            "MakeBFloat16": _converted("bfloat16"),
            **dict.fromkeys(("ConvertFloatToMLFloat16", "FloatToBFloat16"), _convert_into),
            'operator""_fp16': _HALF,
            'operator""_b16': _BFLOAT,
        },
        resolve=_resolve,
    ),
)
