"""TIM-VX's graph API. Its shapes are innermost first, so they are reversed and the data kept."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from opconform.importers.cpp.frameworks import comparison
from opconform.importers.cpp.library import constant, round_half_away
from opconform.importers.dialect import Dialect, Pin
from opconform.importers.dialects.tim_vx_operators import translate
from opconform.importers.evaluator.arguments import (
    array,
    dtype_of,
    expect,
    from_memory,
    integer,
    integers,
    items,
    memory,
    number,
    shape_of,
    symbol,
    write,
)
from opconform.importers.evaluator.objects import Call
from opconform.importers.evaluator.trace import ExpectedResult, as_written
from opconform.importers.evaluator.values import (
    ANY,
    MISSING,
    Api,
    Builtin,
    Host,
    Symbol,
    Type,
    Unknown,
    Value,
    Vec,
    known,
)
from opconform.importers.limits import Unreadable
from opconform.importers.operation import quantisation
from opconform.model.case import Quant, Tensor, Tolerance
from opconform.model.dtypes import NAMES, Shape, integer_range, is_integer

_ENUMS = ("DataType", "QuantType", "TensorAttribute", "PadType", "PoolType", "RoundType")
_ENUMS_TOO = ("ResizeType", "DataLayout", "ActivationType", "ReductionType")


@dataclass(frozen=True)
class _Quantization(Host):
    """The axis is TIM-VX's."""

    quant: Quant | None


def _quantization(call: Call, kind: Value = None, *args: Value) -> Value:
    if kind is None or symbol(kind) == "NONE":
        return _Quantization(None)
    if len(args) == 1:  # dynamic fixed point, by its number of fraction bits
        return _Quantization(quantisation([2.0 ** -integer(args[0])], [0], None))
    if len(args) == 2:
        return _Quantization(quantisation([number(args[0])], [integer(args[1])], None))
    axis, scales, zero_points = args
    scales = [number(scale) for scale in items(scales)]
    return _Quantization(quantisation(scales, integers(zero_points), integer(axis)))


@dataclass(eq=False)
class _Spec(Host):
    dtype: str
    shape: Shape  # reversed already
    role: str
    quant: Quant | None
    doubt: Unknown | None = None

    def copy(self) -> "_Spec":
        return replace(self)

    def spoil(self, doubt: Unknown) -> None:
        self.doubt = doubt

    def on_SetAttribute(self, call: Call, role: Value) -> Value:
        self.role = symbol(role)
        return self

    def on_SetShape(self, call: Call, shape: Value) -> Value:
        self.shape = shape_of(shape)[::-1]
        return self


def _spec(
    call: Call, kind: Value, dims: Value, role: Value, given: Value = _Quantization(None)
) -> Value:
    dtype, shape = symbol(kind).lower().replace("bool8", "bool"), shape_of(dims)[::-1]
    if dtype not in NAMES or dtype.endswith("t4"):
        raise Unreadable(f"uses an element type that is not understood: {symbol(kind)}")
    quant = expect(given, _Quantization).quant if is_integer(dtype) else None
    if quant and quant.axis is not None:
        quant = replace(quant, axis=len(shape) - 1 - quant.axis)
    return _Spec(dtype, shape, symbol(role), quant)


@dataclass(eq=False)
class _Tensor(Host):
    spec: _Spec
    content: Tensor | ExpectedResult | Unknown = Unknown("runs on a tensor that was never filled")  # noqa: RUF009

    def spoil(self, doubt: Unknown) -> None:
        if isinstance(self.content, ExpectedResult):
            self.content.flaw = self.content.flaw or doubt.reason
        self.content = doubt

    def on_CopyDataToTensor(self, call: Call, data: Value, size: Value = None) -> bool:
        """The library copies the tensor's own size, whatever `size` says."""
        spec = self.spec
        values = from_memory(memory(data), spec.dtype, spec.shape)
        call.machine.budget.allocate(values.size)
        self.content = Tensor.of(values, const=spec.role == "CONSTANT", quant=spec.quant)
        return True

    def on_CopyDataFromTensor(self, call: Call, target: Value) -> bool:
        write(
            target,
            expect(self.content, ExpectedResult).observe(call.machine.budget, dtype_of(target)),
        )
        return True

    def on_SetScalar(self, call: Call, is_scalar: Value) -> None:
        if integer(is_scalar):
            self.spec.shape = ()

    def on_GetShape(self, call: Call) -> Value:
        return call.machine.sequence(Type("uint32"), self.spec.shape[::-1])


@dataclass(eq=False)
class _Operator(Host):
    name: str
    arguments: list[Value]
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)

    def spoil(self, doubt: Unknown) -> None:
        self.inputs.append(doubt)

    def on_BindInput(self, call: Call, tensor: Value) -> Value:
        self.inputs.append(tensor)
        return self

    def on_BindOutput(self, call: Call, tensor: Value) -> Value:
        self.outputs.append(tensor)
        return self

    def on_BindInputs(self, call: Call, tensors: Value) -> Value:
        self.inputs += items(tensors)
        return self

    def on_BindOutputs(self, call: Call, tensors: Value) -> Value:
        self.outputs += items(tensors)
        return self


@dataclass(eq=False)
class _Graph(Host):
    operators: list[_Operator] = field(default_factory=list)
    doubt: Unknown | None = None

    def spoil(self, doubt: Unknown) -> None:
        self.doubt = self.doubt or doubt

    def method(self, name: str) -> Builtin | None:
        return constant(True) if name in ("Compile", "PrintGraph") else super().method(name)

    def on_CreateTensor(self, call: Call, spec: Value, data: Value = None) -> Value:
        known(expect(spec, _Spec).doubt)
        tensor = _Tensor(spec.copy())
        if data is not None:
            tensor.on_CopyDataToTensor(call, data)
        return tensor

    def on_CreateTensorPlaceHolder(self, call: Call) -> None:
        return None

    def on_CreateOperation(self, call: Call, *args: Value) -> Value:
        arguments = [call.machine.copy(arg) for arg in args]
        self.operators.append(_Operator(expect(call.template[0], Type).name, arguments))
        return self.operators[-1]

    def on_Run(self, call: Call) -> bool:
        try:
            self._run(call)
        except Unreadable as error:
            doubt = call.machine.trace.refuse(str(error))
            for tensor in (output for operator in self.operators for output in operator.outputs):
                if isinstance(tensor, _Tensor):
                    tensor.content = doubt
        return True

    def _run(self, call: Call) -> None:
        known(self.doubt)
        if len(self.operators) != 1:
            raise Unreadable("runs a graph of several operators, or of none")
        operator = self.operators[0]
        inputs = [
            tensor and expect(expect(tensor, _Tensor).content, Tensor) for tensor in operator.inputs
        ]
        results = []
        for tensor in filter(None, operator.outputs):
            spec = expect(tensor, _Tensor).spec
            if 0 in spec.shape:
                raise Unreadable("leaves its output's shape to the runtime")
            tensor.content = ExpectedResult(spec.dtype, spec.shape, spec.quant, is_flat=True)
            results.append(tensor.content)
        call.machine.trace.record(
            results, partial(translate, operator.name, operator.arguments, inputs, results)
        )


class _Context(Host):
    def on_CreateGraph(self, call: Call, *options: Value) -> Value:
        return _Graph()

    def on_hasSP(self, call: Call) -> bool:
        """Tests loosen their tolerance on chips with a stream processor; this takes the others'."""
        return False

    on_isClOnly = on_hasSP


def _resolve(scope: str, name: str) -> Value:
    if scope in _ENUMS + _ENUMS_TOO or re.fullmatch(
        r"PAD_MODE_\w+|CONSTANT|INPUT|OUTPUT|(DCR|CRD)_mode|k[A-Z]+", name
    ):
        return Symbol(name)
    return Type(name) if scope == "ops" else MISSING


def _quantize(call: Call, values: Value, scale: Value, zero_point: Value) -> Value:
    """The tests' own helper, which works in float32 and rounds halves away from zero."""
    dtype = dtype_of(call.template[0])
    steps = np.float32(number(zero_point)) + array(items(values), "float32") / np.float32(
        number(scale)
    )
    rounded = round_half_away(steps.astype(np.float64)).astype(np.float32)
    limited = np.clip(rounded, *np.array(integer_range(dtype), np.float32))
    return call.machine.sequence(Type(dtype), list(limited))


def _quantization_params(call: Call, least: Value, greatest: Value) -> Value:
    """The tests' own helper: it takes the zero point from whichever end rounds less."""
    limits = np.array(integer_range(dtype_of(call.template[0])), np.float32)
    ends = array([least, greatest], "float32")
    scale = (ends[1] - ends[0]) / (limits[1] - limits[0])
    if not scale:
        return Vec(ANY, [scale, 0])
    errors = np.abs(limits) + np.abs(ends / scale)
    zero_point = (limits - ends / scale)[int(errors[0] >= errors[1])]
    return Vec(ANY, [scale, int(round_half_away(np.clip(zero_point, *limits)))])


class _SameTensors(Host):
    def element(self, indices: list[Value]) -> Value:
        return indices[0]


def _layout_inference(call: Call, graph: Value, context: Value) -> Value:
    """It gives a graph that means the same, and a map to that graph's tensors."""
    return Vec(ANY, [graph, _SameTensors()])


def _half(call: Call, value: Value) -> Value:
    return np.float16(number(value))


DIALECT = Dialect(
    project="TIM-VX",
    license="MIT",
    url="https://github.com/VeriSilicon/TIM-VX",
    pin=Pin(
        repository="https://github.com/VeriSilicon/TIM-VX",
        commit="19ac74c47b2c8186fe0d6665e2e1e1a46f7053eb",
        paths=("/src/tim/vx/ops/*_test.cc", "/src/tim/vx/test_utils.h"),
    ),
    folders=("src/tim/vx/ops",),
    files=("*_test.cc",),
    marker=re.compile(r"tim::vx|tim/vx"),
    enabled=lambda flag: flag.startswith(("VSI_", "_VSI_")),
    api=Api(
        overrides={
            **dict.fromkeys(_ENUMS + _ENUMS_TOO, ANY),
            "Context::Create": lambda call: _Context(),
            "ShapeType": Type("vector", (Type("uint32"),)),
            "Quantization": Type("Quantization", make=_quantization),
            "TensorSpec": Type("TensorSpec", make=_spec),
            "Quantize": _quantize,
            "LayoutInference": _layout_inference,
            "half": Type("float16"),
            'operator""_h': _half,
            "ArraysMatch": comparison(lambda limit, *message: Tolerance(atol=as_written(limit))),
        },
        library={"QuantizationParams": _quantization_params},
        resolve=_resolve,
    ),
)
