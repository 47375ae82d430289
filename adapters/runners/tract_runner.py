from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tract

from .protocol import (
    BadOutputs,
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    runtime_call,
    storage_dtype,
)

_NO_WORK = ("Source", "Const")
_LAYOUT = ("IntoShape", "Reshape", "MoveAxis", "AddAxis", "RmAxis", "OptMatMulPack", "Cast")
_TO_OR_FROM_FLOAT = ("DequantizeLinear", "QuantizeLinear")


class Runner:
    device = "cpu"
    runtime = "tract"
    marks_runtime_calls = True
    shares_memory = True

    def __init__(self, options: dict[str, str]) -> None:
        # A stack would push a panic's message out of the report, and lengthen every error's.
        os.environ["RUST_BACKTRACE"] = "0"
        self.version = tract.version()
        self._onnx = tract.onnx()
        self._file = os.path.join(tempfile.gettempdir(), f"tract-{os.getpid()}.onnx")

    def load(self, request: Request) -> Loaded:
        with open(self._file, "wb") as file:
            file.write(request.payload)
        with _calling():
            runnable = self._onnx.load(self._file).into_model().into_runnable()
        # After loading, so that tract gets to refuse the dtype first.
        _check_can_be_fed(request.inputs)

        def run(inputs: list[Tensor]) -> Reply:
            with _calling():
                outputs = runnable.run([tensor.array for tensor in inputs])
            tensors = [_fetched(each) for each in outputs]
            nodes = json.loads(runnable.profile_json(None))["nodes"]
            if all(node["op_name"] in _NO_WORK for node in nodes) and not request.meta.get("graph"):
                return Reply(tensors, no_kernel="tract folded the graph away, so no kernel ran")
            return Reply(tensors, self.device, *_route_and_note(nodes, request))

        return run


@contextmanager
def _calling() -> Iterator[None]:
    with runtime_call():
        try:
            yield
        except tract.TractError as error:
            raise Raised(_in_one_line(error)) from error


def _in_one_line(error: Exception) -> str:
    return " ".join(["TractError:", *str(error).split()])


def _route_and_note(nodes: list[dict[str, Any]], request: Request) -> tuple[str, str]:
    """From the nodes of the optimised graph."""
    operators = [node["op_name"] for node in nodes if node["op_name"] not in _NO_WORK]
    if request.meta["quantised"] and any(name.startswith(_TO_OR_FROM_FLOAT) for name in operators):
        return "composed", "computed in float32, so no quantised kernel ran"
    if any(tensor.dtype == "float16" for tensor in request.inputs):
        costs = {kind for node in nodes for kind in node.get("cost", ())}
        # A recurrent cell's float16 activations may state no cost.
        if "FMA(F32)" in costs and "FMA(F16)" not in costs and "Scan" not in operators:
            return "composed", "computed in float32, so no float16 kernel ran"
    if sum(name not in _LAYOUT for name in operators) <= 1:
        return "native", ""
    return "unknown" if request.meta["quantised"] else "composed", ""


def _check_can_be_fed(inputs: list[Tensor]) -> None:
    for tensor in inputs:
        if storage_dtype(tensor.dtype).name != tensor.dtype or tensor.array.dtype.kind == "c":
            raise Skip(f"tract's Python API can't be handed {tensor.dtype}")


def _fetched(output: Any) -> Tensor:
    try:
        return Tensor.of(_array(output))
    except tract.TractError as error:
        if "in the public API" in str(error):
            raise Skip(str(error)) from error
        raise BadOutputs(f"an output can't be read: {_in_one_line(error)}") from error


def _array(output: Any) -> Any:
    try:
        return output.to_numpy()
    except tract.TractError as error:
        if "in the public API TDim" not in str(error):
            raise
    # TDim is tract's int64 for values that may become a shape.
    return output.convert_to(tract.DatumType.I64).to_numpy()
