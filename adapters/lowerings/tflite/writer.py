"""Writes a graph as a TFLite flatbuffer."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import flatbuffers
import numpy as np

from opconform.adapters.adapter import NoLowering
from opconform.adapters.lowerings.tflite.graph import Node, Value
from opconform.adapters.lowerings.tflite.schema import BUILTINS, TENSOR_TYPES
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
        if value.dtype not in TENSOR_TYPES:
            raise NoLowering(f"the TFLite lowering has no {value.dtype} tensors")
        buffer = 0
        if value.const and value.data is not None:
            content = _stored(value.data)
            self.builder.Prep(_BUFFER_ALIGNMENT, len(content))
            buffer = len(self.buffers)
            self.buffers.append(self.table((0, "*", self.builder.CreateByteVector(content))))
        fields: list[_Field] = [
            (0, "*", self.numbers(value.shape)),
            (1, "b", TENSOR_TYPES[value.dtype]),
            (2, "i", buffer),
            (3, "*", self.builder.CreateString(name)),
            (8, "?", True),  # has_rank, which tells a scalar from an unknown shape
        ]
        if quant := value.quant:
            parameters = self.table(
                (2, "*", self.numbers(quant.scale, "float32")),
                (3, "*", self.numbers(quant.zero_point, "int64")),
                (6, "i", quant.axis or 0),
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

    def operator(self, node: Node, code_index: int, indices: dict[Value, int]) -> int:
        fields: list[_Field] = [
            (0, "i", code_index),
            (1, "*", self.numbers([indices[each] for each in node.inputs])),
            (2, "*", self.numbers([indices[each] for each in node.outputs])),
        ]
        if options_type := BUILTINS[node.builtin].options_type:
            options = []
            for name, setting in node.options.items():
                slot, kind = _option_slots(node.builtin)[name]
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


def write(nodes: Sequence[Node], inputs: dict[Value, str], outputs: dict[Value, str]) -> bytes:
    """`inputs` and `outputs` give the names of the graph's own, in order."""
    writer = _Writer()
    values = dict.fromkeys(each for node in nodes for each in (*node.inputs, *node.outputs))
    indices = {value: index for index, value in enumerate(values)}
    names = inputs | outputs
    tensors = [writer.tensor(value, names.get(value, f"t{at}")) for value, at in indices.items()]
    kinds = [(node.builtin, version(node)) for node in nodes]
    codes = list(dict.fromkeys(kinds))
    operators = [
        writer.operator(node, codes.index(kind), indices)
        for node, kind in zip(nodes, kinds, strict=True)
    ]
    subgraph = writer.table(
        (0, "*", writer.tables(tensors)),
        (1, "*", writer.numbers([indices[each] for each in inputs])),
        (2, "*", writer.numbers([indices[each] for each in outputs])),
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
