from __future__ import annotations

import json
import os
import re
import tempfile
from typing import Any

import tract

from .protocol import Reply, Request, Skip, Tensor, Unsupported, storage_dtype

_PHRASES = (
    r"Unimplemented\(",
    "Unknown DatumType",
    "unknown ONNX TensorProto.DataType",
    "not (yet )?(support|implemented)",
    "[Uu]nsupported",
    "[Oo]nly support",
    "Unknown scatter reduction",
    "is not a number",
    "expects a plain number",
    "can not be typed",
    # It wants as a constant what ONNX allows to be fed.
    r"(must be|[Ee]xpects?|to be|are not|axes as|stride is) (a )?const",
    "shape input is variable",
    "to be determined",
)
_LACKS = re.compile("|".join(_PHRASES))
_NO_WORK = ("Source", "Const")
_LAYOUT = ("IntoShape", "Reshape", "MoveAxis", "AddAxis", "RmAxis", "OptMatMulPack", "Cast")


class Runner:
    device = "cpu"

    def __init__(self, options: dict[str, str]) -> None:
        # A stack would push a panic's message out of the report, and lengthen every error's.
        os.environ["RUST_BACKTRACE"] = "0"
        self.version = tract.version()
        self._onnx = tract.onnx()
        self._file = os.path.join(tempfile.gettempdir(), f"tract-{os.getpid()}.onnx")

    def run(self, request: Request) -> Reply:
        with open(self._file, "wb") as file:
            file.write(request.payload)
        try:
            runnable = self._onnx.load(self._file).into_model().into_runnable()
            outputs = runnable.run([_fed(tensor) for tensor in request.inputs])
        except tract.TractError as error:
            message = " ".join(str(error).split())
            if _LACKS.search(message):
                raise Unsupported(message) from error
            raise tract.TractError(message) from error
        return Reply([_fetched(each) for each in outputs], self.device, _route(runnable, request))


def _route(runnable: Any, request: Request) -> str:
    """Reads the optimised graph."""
    nodes = json.loads(runnable.profile_json(None))["nodes"]
    operators = [node["op_name"] for node in nodes if node["op_name"] not in _NO_WORK]
    if not operators:
        raise Skip("tract folded the graph away, so no kernel ran")
    if sum(name not in _LAYOUT for name in operators) <= 1:
        return "native"
    return "unknown" if request.meta["quantised"] else "composed"


def _fed(tensor: Tensor) -> Any:
    if storage_dtype(tensor.dtype).name != tensor.dtype or tensor.array.dtype.kind == "c":
        raise Skip(f"tract's Python API can't be handed {tensor.dtype}")
    return tensor.array


def _fetched(output: Any) -> Tensor:
    try:
        return Tensor.of(output.to_numpy())
    except tract.TractError as error:
        if "in the public API" not in str(error):
            raise
        if "TDim" not in str(error):
            raise Skip(str(error)) from error
    # TDim is tract's int64 for values that may become a shape.
    return Tensor.of(output.convert_to(tract.DatumType.I64).to_numpy())
