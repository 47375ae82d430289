"""TensorFlow Lite's flatbuffer builders, as far as a one-operator model needs them."""

import re
from dataclasses import dataclass, replace
from typing import Any

from opconform.importers.dialects.overloads import to_python
from opconform.importers.evaluator.arguments import (
    expect,
    from_memory,
    integer,
    integers,
    items,
    memory,
    number,
    shape_of,
    symbol,
)
from opconform.importers.evaluator.objects import Call
from opconform.importers.evaluator.values import (
    ANY,
    MISSING,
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
from opconform.importers.operation import quantisation
from opconform.model.case import Quant, Tensor
from opconform.model.dtypes import NAMES as DTYPES

_ENUMS = (
    "TensorType|BuiltinOperator|BuiltinOptions|ActivationFunctionType|Padding|MirrorPadMode"
    "|QuantizationDetails|FullyConnectedOptionsWeightsFormat|CustomOptionsFormat|LSTMKernelType"
)
_FIELDS = {
    "Buffer": "data",
    "QuantizationParameters": "min max scale zero_point details_type details axis",
    "Tensor": "shape type buffer name quantization",
    "Operator": "code inputs outputs options_type options",
    "OperatorCode": "code custom version wide_code",
    "SubGraph": "tensors inputs outputs operators",
    "Model": "version codes subgraphs description buffers",
}
# Other types carry a scale in these tests too, which the kernels ignore; but a bias uses it.
_QUANTISED = ("int8", "uint8", "int16", "int32")


@dataclass(eq=False)
class Table(Host):
    """A flatbuffer table. An operator's options are kept by position."""

    fields: dict[Any, Value]

    def field(self, name: str) -> Value:
        return self.fields.get(name, super().field(name))

    def on_Union(self, call: Call) -> Value:
        return self

    def get(self, name: str) -> Value:
        """None for a field that is absent, or is given as the offset 0."""
        value = known(self.fields.get(name))
        return None if isinstance(value, int) and value == 0 else value


@dataclass(eq=False)
class _Bytes(Host):
    data: bytes


@dataclass(eq=False)
class _Builder(Host):
    finished: Vec | None = None

    def on_CreateVector(self, call: Call, data: Value, count: Value = None) -> Value:
        try:
            if isinstance(data, Pointer) and data.viewed_as:
                return _Bytes(memory(data)[: integer(count)])
            values = items(data, None if count is None else integer(count))
        except Unreadable as error:
            return Unknown(str(error))
        element = data.vec.element if isinstance(data, Pointer) else ANY
        return call.machine.sequence((call.template or [element])[0], values)

    def on_CreateString(self, call: Call, *text: Value) -> str:
        return ""

    def on_Finish(self, call: Call, model: Value, *identifier: Value) -> None:
        self.finished = Vec(Type("int8"), [_Serialised(model)])

    def on_GetBufferPointer(self, call: Call) -> Value:
        return Pointer(expect(self.finished, Vec))

    def on_GetSize(self, call: Call) -> int:
        return 1


@dataclass(eq=False)
class _Serialised(Host):
    """The one "byte" of a finished buffer, which survives being copied into a vector<char>."""

    root: Value

    def as_number(self, dtype: str) -> Value:
        return self


class Model:
    def __init__(self, root: Table) -> None:
        graph = expect(items(root.get("subgraphs"))[0], Table)
        self._codes, self._buffers = items(root.get("codes")), items(root.get("buffers"))
        self._tables = items(graph.get("tensors"))
        self._operators = items(graph.get("operators"))
        self.inputs, self.outputs = integers(graph.get("inputs")), integers(graph.get("outputs"))
        self.tensors = _Tensors(self._tables)

    def only_operator(self) -> tuple[str, list[Any], list[int], list[int]]:
        """Its name, its options, and the indices of its inputs and of its outputs."""
        if len(self._operators) != 1:
            raise Unreadable("runs a graph of several operators, or of none")
        operator = expect(self._operators[0], Table)
        code = expect(self._codes[integer(operator.get("code") or 0)], Table)
        options = operator.get("options")
        return (
            symbol(code.get("wide_code") or code.get("code")),
            [to_python(option) for option in expect(options, Table).fields.values()]
            if options
            else [],
            integers(operator.get("inputs")),
            integers(operator.get("outputs")),
        )

    def constant(self, index: int) -> Tensor:
        declared = self.tensors[index]
        position = integer(self._tables[index].get("buffer") or 0)
        data = expect(self._buffers[position], Table).get("data")
        if not isinstance(data, _Bytes):
            data = _Bytes(memory(data) if data is not None and items(data) else b"")
        if not data.data and 0 not in declared.dims:
            raise Unreadable("runs on a tensor that was never filled")
        values = from_memory(data.data, declared.dtype, declared.dims)
        return replace(declared, data=values, const=True)


@dataclass
class _Tensors:
    """Read on demand, since a model may hold tensors that its operator does not use."""

    tables: list[Value]

    def __getitem__(self, index: int) -> Tensor:
        table = expect(self.tables[index], Table)
        dtype = symbol(table.get("type")).lower()
        if dtype not in DTYPES or dtype == "string":
            raise Unreadable(f"uses an element type that is not understood: {dtype}")
        quant = _quant(table.get("quantization")) if dtype in _QUANTISED else None
        return Tensor(dtype, shape_of(table.get("shape")), quant=quant)


def _quant(table: Table | None) -> Quant | None:
    scales = [number(scale) for scale in items(table.get("scale"))] if table else []
    if not table or not scales:
        return None
    return quantisation(scales, integers(table.get("zero_point")), integer(table.get("axis") or 0))


def model_in(buffer: Value) -> Model:
    if isinstance(buffer, Vec | Pointer):
        buffer = items(buffer)[0]
    return Model(expect(expect(buffer, _Serialised).root, Table))


def _create(call: Call, builder: Value, *args: Value) -> Value:
    names = _FIELDS.get(call.name.removeprefix("Create"), "").split() or range(len(args))
    return Table(dict(zip(names, args, strict=False)))


def resolve_schema_name(name: str) -> Value:
    if match := re.fullmatch(rf"(?:{_ENUMS})_(\w+)", name):
        return Symbol(match[1])
    if re.fullmatch(r"Create\w+Options", name):
        return _create
    return MISSING


SCHEMA_NAMES: dict[str, Value] = {
    **dict.fromkeys((*_ENUMS.split("|"), *_FIELDS, "Offset", "Interpreter"), ANY),
    **{f"Create{name}": _create for name in _FIELDS},
    "FlatBufferBuilder": Type("FlatBufferBuilder", make=lambda call: _Builder()),
    "GetModel": lambda call, buffer: items(buffer)[0],
    "TFLITE_SCHEMA_VERSION": 3,
    "kTfLiteOptionalTensor": -1,
}
