"""Writes a graph as a TFLite flatbuffer."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import flatbuffers
import numpy as np

from opconform.adapters.lowerings.core import Call, Lowered, Value, calls_for, record
from opconform.adapters.lowerings.tflite.layout import channel_axis
from opconform.adapters.lowerings.tflite.schema import BUILTINS, PACKED_BITS, tensor_type
from opconform.adapters.lowerings.tflite.versions import version

_SCHEMA_VERSION = 3
_BUFFER_ALIGNMENT = 16
_GREATEST_BYTE_CODE = 127
_OMITTED = -1
_PREPEND = {
    "b": "PrependInt8Slot",
    "i": "PrependInt32Slot",
    "q": "PrependInt64Slot",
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
        self.codes: dict[tuple[str, int], int] = {}  # the place of each builtin and version
        self.regions: list[int] = []  # the subgraphs after the main one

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

    def tensor(self, value: Value, name: str, *, is_variable: bool) -> int:
        buffer = 0
        if value.const and not is_variable:  # a variable has no data, and starts at zero
            content = _stored(value)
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
        if is_variable:
            fields.append((5, "?", True))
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

    def option(self, call: Call, name: str) -> _Field:
        (slot, kind), setting = _option_slots(call.op)[name], call.kwargs[name]
        if kind == "{}":
            return slot, "i", self.region(setting, call.results[0].dtype)
        if kind in ("*", "**"):
            return slot, "*", self.numbers(setting, "int32" if kind == "*" else "int64")
        return slot, kind, setting

    def region(self, builtin: str | None, dtype: str) -> int:
        """The index of a new subgraph that combines two scalars, or else gives the second."""
        pair = [Value(dtype, ()), Value(dtype, ())]
        results = record(builtin, pair, {}, pair[:1]) if builtin else []
        names = {value: f"scalar{at}" for at, value in enumerate([*pair, *results])}
        outputs = results or pair[1:]
        self.regions.append(self.subgraph("region", names, calls_for(results), pair, outputs))
        return len(self.regions)

    def operator(self, call: Call, indices: Mapping[Value, int]) -> int:
        builtin = BUILTINS[call.op]
        outputs = call.results[: len(call.results) - len(builtin.states)]
        fields: list[_Field] = [
            (0, "i", self.codes.setdefault((call.op, version(call)), len(self.codes))),
            (1, "*", self.numbers([indices[x] if x else _OMITTED for x in call.args])),
            (2, "*", self.numbers([indices[y] for y in outputs])),
        ]
        if builtin.options_type:
            options = self.table(*[self.option(call, name) for name in call.kwargs])
            slot = 11 if builtin.in_second_union else 3
            fields += [(slot, "b", builtin.options_type), (slot + 1, "*", options)]
        return self.table(*fields)

    def subgraph(
        self,
        title: str,
        names: Mapping[Value, str],
        calls: Sequence[Call],
        inputs: Sequence[Value],
        outputs: Sequence[Value],
    ) -> int:
        variables = states_in(calls)
        own = [value for value in names if value not in variables.values()]
        tensors = [self.tensor(x, names[x], is_variable=x in variables) for x in own]
        indices = {value: index for index, value in enumerate(own)}
        indices |= {last: indices[first] for first, last in variables.items()}
        operators = [self.operator(call, indices) for call in calls]
        return self.table(
            (0, "*", self.tables(tensors)),
            (1, "*", self.numbers([indices[x] for x in inputs])),
            (2, "*", self.numbers([indices[y] for y in outputs])),
            (3, "*", self.tables(operators)),
            (4, "*", self.builder.CreateString(title)),
        )


def states_in(calls: Sequence[Call]) -> dict[Value, Value]:
    """Each variable tensor, before and after its call."""
    return {
        call.args[position]: call.results[at - len(BUILTINS[call.op].states)]
        for call in calls
        for at, position in enumerate(BUILTINS[call.op].states)
    }


def _stored(value: Value) -> bytes:
    data = value.values
    if width := PACKED_BITS.get(value.dtype):
        bits = np.unpackbits(data.astype(np.uint8).reshape(-1, 1), 1, width, "little")
        return np.packbits(bits, bitorder="little").tobytes()
    if value.dtype != "string":
        return data.tobytes()
    # Strings are stored as their count, then where each starts and the last ends, then the text.
    texts = [text.encode() for text in data.flat]
    offsets = np.cumsum([4 * (len(texts) + 2), *map(len, texts)])
    return np.array([len(texts), *offsets], "<i4").tobytes() + b"".join(texts)


def flatbuffer(lowered: Lowered, fed: Sequence[Value]) -> bytes:
    writer = _Writer()
    main = writer.subgraph("main", lowered.names, lowered.calls, fed, lowered.outputs)
    model = writer.table(
        (0, "i", _SCHEMA_VERSION),
        (1, "*", writer.tables([writer.operator_code(*code) for code in writer.codes])),
        (2, "*", writer.tables([main, *writer.regions])),
        (3, "*", writer.builder.CreateString("opconform")),
        (4, "*", writer.tables(writer.buffers)),
    )
    writer.builder.Finish(model, file_identifier=b"TFL3")
    return bytes(writer.builder.Output())
