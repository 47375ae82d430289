"""Reads a model's file, with the weights that it keeps in other files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx

from opconform.model.errors import UsageError

# What one protobuf message can hold, and so what a runner can be handed.
_MOST_BYTES = 2**31 - 1


def read_model(path: Path) -> onnx.ModelProto:
    try:
        size = _require_room(path, path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"can't read {path}: {error.strerror}") from None
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(content)
    except Exception:  # protobuf's errors share no base with Python's own
        is_pointer = content.startswith(b"version https://git-lfs")
        hint = "; it only points to one, so run `git lfs pull`" if is_pointer else ""
        raise UsageError(f"{path} is not an ONNX model{hint}") from None
    if not model.graph.node:
        raise UsageError(f"{path} is not an ONNX model, or has no nodes")
    if model.graph.sparse_initializer:
        raise UsageError(f"{path} has sparse weights, which opconform can't read")
    nodes = [*model.graph.node, *(node for body in model.functions for node in body.node)]
    for tensor in (*model.graph.initializer, *_tensors_in(nodes)):
        if tensor.data_location == tensor.EXTERNAL:
            size = _load_external(tensor, path, size)
    return model


def subgraphs_of(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def _tensors_in(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.TensorProto]:
    for node in nodes:
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))
        for graph in subgraphs_of(node):
            yield from graph.initializer
            yield from _tensors_in(graph.node)


def _require_room(path: Path, size: int) -> int:
    if size > _MOST_BYTES:
        raise UsageError(f"{path} is over 2 GiB with its weights, which is more than can be run")
    return size


def _load_external(tensor: onnx.TensorProto, model: Path, size_so_far: int) -> int:
    """ONNX's own loader refuses the links of which a Hugging Face cache is made."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    file = model.parent / entries.get("location", "")
    about = f"{model} keeps its weight {tensor.name!r} in {file}"
    homes = model.parent.resolve(), model.resolve().parent
    if not any(file.resolve().is_relative_to(home) for home in homes):
        raise UsageError(f"{about}, which is outside the model's folder")
    try:
        offset, available = int(entries.get("offset", 0)), file.stat().st_size
        length = int(entries.get("length", available - offset))
        if not 0 <= offset <= offset + length <= available:
            raise UsageError(f"{about}, which is too short")
        size = _require_room(model, size_so_far + length)
        with file.open("rb") as data:
            data.seek(offset)
            tensor.raw_data = data.read(length)
    except OSError as error:
        raise UsageError(f"{about}, which can't be read: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"{about}, at an offset or length that is no number") from None
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")
    return size
