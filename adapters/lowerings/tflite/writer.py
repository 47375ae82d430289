"""Writes a graph as a TFLite flatbuffer."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import flatbuffers
import numpy as np

from opconform.adapters.lowerings.core import Call, Lowered, Value
from opconform.adapters.lowerings.tflite.layout import channel_axis
from opconform.adapters.lowerings.tflite.schema import BUILTINS, tensor_type
from opconform.adapters.lowerings.tflite.versions import version

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16
_GREATEST_BYTE_CODE = 127
_PREPEND = {
    "b": "PrependInt8Slot",
    "i": "PrependInt32Slot",
    "f": "PrependFloat32Slot",
    "?": "PrependBoolSlot",
    "*": "PrependUOffsetTRelativeSlot",
}
_Field = tuple[int, str, Any]  # slot, type, value


@cache
def _option_slots(builtin: str) -> dict[str, tuple[int, str]]:
    fields = (each.split(":") for each in BUILTINS[builtin].fields.split())
    return {name: (slot, kind) for slot, (name, kind) in enumerate(fields)}


class _Writer:
    def __init__(self) -> None:
        self.builder = flatbuffers.Builder(2048)
        self.builder.ForceDefaults(True)
        self.buffers = [self.table()]  # the first stands for "no data"

    def table(self, *fields: _Field) -> int:
        self.builder.StartObject(max((slot + 1 for slot, _, _ in fields), default=0))
        for slot, kind, value in fields:
            getattr(self.builder, _PREPEND[kind])(slot, value, 0)
        return int(self.builder.EndObject())

    def numbers(self, values: Sequence[float], dtype: str = "int32") -> int:
        return int(self.builder.CreateNumpyVector(np.array(values, dtype)))

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return int(self.builder.EndVector())

    def tensor(self, value: Value, name: str) -> int:
        buffer = 0
        if value.const:
            content = _stored(value.values)
            self.builder.Prep(_BUFFER_ALIGNMENT, len(content))
            buffer = len(self.buffers)
            self.buffers.append(self.table((0, "*", self.builder.CreateByteVector(content))))
        fields: list[_Field] = [
            (0, "*", self.numbers(value.shape)),
            (1, "b", tensor_type(value.dtype)),
            (2, "i", buffer),
            (3, "*", self.builder.CreateString(name)),
            (8, "?", True),  # has_rank, which tells a scalar from an unknown shape
        ]
        if quant := value.quant:
            parameters = self.table(
                (2, "*", self.numbers(quant.scale, "float32")),
                (3, "*", self.numbers(quant.zero_point, "int64")),
                (6, "i", channel_axis(value) or 0),
            )
            fields.append((4, "*", parameters))
        elif value.dtype in ("int8", "uint8", "int16"):
            # TFLite's converter writes an empty table, and some readers count on one.
            fields.append((4, "*", self.table()))
        return self.table(*fields)

    def operator_code(self, builtin: str, since: int) -> int:
        code = BUILTINS[builtin].code
        # Older readers know only the one-byte field.
        return self.table((0, "b", min(code, _GREATEST_BYTE_CODE)), (2, "i", since), (3, "i", code))

    def operator(self, call: Call, code_index: int, indices: dict[Value, int]) -> int:
        fields: list[_Field] = [
            (0, "i", code_index),
            (1, "*", self.numbers([indices[each] for each in call.operands])),
            (2, "*", self.numbers([indices[each] for each in call.results])),
        ]
        if options_type := BUILTINS[call.op].options_type:
            options = []
            for name, setting in call.kwargs.items():
                slot, kind = _option_slots(call.op)[name]
                options.append((slot, kind, self.numbers(setting) if kind == "*" else setting))
            fields += [(3, "b", options_type), (4, "*", self.table(*options))]
        return self.table(*fields)


def _stored(data: np.ndarray[Any, Any]) -> bytes:
    if data.dtype != object:
        return data.tobytes()
    # Strings are stored as their count, then where each starts and the last ends, then the text.
    texts = [text.encode() for text in data.flat]
    offsets = np.cumsum([4 * (len(texts) + 2), *map(len, texts)])
    return np.array([len(texts), *offsets], "<i4").tobytes() + b"".join(texts)


def flatbuffer(lowered: Lowered, fed: Sequence[Value]) -> bytes:
    writer = _Writer()
    indices = {value: index for index, value in enumerate(lowered.names)}
    tensors = [writer.tensor(value, name) for value, name in lowered.names.items()]
    kinds = [(call.op, version(call)) for call in lowered.calls]
    codes = list(dict.fromkeys(kinds))
    operators = [
        writer.operator(call, codes.index(kind), indices)
        for call, kind in zip(lowered.calls, kinds, strict=True)
    ]
    subgraph = writer.table(
        (0, "*", writer.tables(tensors)),
        (1, "*", writer.numbers([indices[each] for each in fed])),
        (2, "*", writer.numbers([indices[each] for each in lowered.outputs])),
        (3, "*", writer.tables(operators)),
        (4, "*", writer.builder.CreateString("main")),
    )
    model = writer.table(
        (0, "i", _SCHEMA_VERSION),
        (1, "*", writer.tables([writer.operator_code(*code) for code in codes])),
        (2, "*", writer.tables([subgraph])),
        (3, "*", writer.builder.CreateString("opconform")),
        (4, "*", writer.tables(writer.buffers)),
    )
    writer.builder.Finish(model, file_identifier=b"TFL3")
    return bytes(writer.builder.Output())
