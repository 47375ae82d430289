from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np

from .protocol import (
    BadOutputs,
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    runtime_call,
    storage_dtype,
)

_LACKING = (cv2.Error.StsNotImplemented, cv2.Error.StsUnsupportedFormat)
# The Python bindings widen these to float32, unless they are told not to.
_WIDENED = {"bfloat16", "float8_e4m3fn", "float8_e4m3fnuz"}
_LAYOUT = {"TransformLayout"}
_WRAPPING = {"QuantizeLinear", "DequantizeLinear"}
_HALVES = ("float16", "bfloat16")
# As modules/dnn/src/onnx/onnx_dtype_convert.hpp lists them.
_HELD_WIDER = {"float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn", "int4", "uint4"}
_CASTS = {"Cast", "CastLike", "BitCast"}
_LAYER = re.compile(r"// op #\d+\s+(\w*)")  # some layers have no type name


class Runner:
    device = "cpu"
    runtime = "opencv"
    marks_runtime_calls = True
    shares_memory = True

    def __init__(self, options: dict[str, str]) -> None:
        self.version = cv2.__version__
        if not hasattr(cv2.dnn, "ENGINE_AUTO"):
            raise Unsupported(f"this needs OpenCV 5 or later, not {self.version}")
        cv2.setNumThreads(int(options["threads"]))
        self._has_exact_dtypes = hasattr(cv2, "setUseExactNumpyDtypes") and find_spec("ml_dtypes")
        if self._has_exact_dtypes:
            import ml_dtypes  # noqa: F401  (registers the dtypes with NumPy)

            cv2.setUseExactNumpyDtypes(True)
        # The importer swallows a layer's refusal, and later says only that it has no model.
        self._noted: list[tuple[bool, str]] = []  # whether each error says "lacking", and its text
        cv2.redirectError(self._note)

    def _note(self, code: int, function: str, text: str, file: str, line: int) -> None:
        # From core, these codes mean that a layer has misused a Mat.
        is_lack = code in _LACKING and re.search(r"modules[/\\]dnn", file) is not None
        self._noted.append((is_lack, f"({code}: {function}) {text}"))

    def load(self, request: Request) -> Loaded:
        wanted = {dtype for _, dtype in request.outputs}
        for dtype in sorted(wanted | {tensor.dtype for tensor in request.inputs}):
            self._require(dtype)
        model = np.frombuffer(request.payload, np.uint8)
        self._noted = []
        with self._calling():
            net = cv2.dnn.readNetFromONNX(model)
        return partial(self._run, net, self._noted, request)

    def _run(
        self, net: Any, on_loading: list[tuple[bool, str]], request: Request, inputs: list[Tensor]
    ) -> Reply:
        # A plain array's third axis could be taken for channels.
        feeds = {each.name: cv2.Mat(each.typed(), wrap_channels=False) for each in inputs}
        self._noted = list(on_loading)  # without the errors of earlier feeds
        with self._calling():
            if not feeds and net.empty():
                net.setInput(np.zeros(1, np.float32))  # only this call says what is missing
            for name, values in feeds.items():
                net.setInput(values, name)
            outputs = net.forward([name for name, _ in request.outputs])
        for (name, _), output in zip(request.outputs, outputs):
            if output is None:
                raise BadOutputs(f"it gave None for the output {name}")
        tensors, layers = [Tensor.of(each) for each in outputs], _LAYER.findall(net.dump())
        if not (layers and feeds) and not request.meta.get("graph"):
            return Reply(tensors, no_kernel="OpenCV folded the graph away, so no kernel ran")
        if narrow := _computed_wider(layers, request):
            note = f"computed in float32, so no {narrow} kernel ran"
            return Reply(tensors, self.device, "composed", note)
        aside = _LAYOUT | _WRAPPING if request.meta["quantised"] else _LAYOUT
        is_alone = sum(name not in aside for name in layers) <= 1
        return Reply(tensors, self.device, "native" if is_alone else "composed")

    @contextmanager
    def _calling(self) -> Iterator[None]:
        with runtime_call():
            try:
                yield
            except cv2.error as error:
                raise self._explained(error) from error

    def _explained(self, error: Exception) -> Exception:
        if _is_unloaded(error):
            causes, text = self._noted, " ".join(text for _, text in self._noted)
        else:
            causes, text = self._noted[-1:], str(error)
        message = " ".join(text.replace("\n>", " ").split())
        return Unsupported(message) if any(is_lack for is_lack, _ in causes) else Raised(message)

    def _require(self, dtype: str) -> None:
        if dtype in _WIDENED:
            if not self._has_exact_dtypes:
                raise Skip(f"{dtype} needs ml_dtypes, and OpenCV 5.1 or later")
        elif dtype in _HELD_WIDER:
            raise Skip(f"OpenCV holds {dtype} in a wider type, to which the runner doesn't convert")
        elif storage_dtype(dtype).name != dtype or dtype.startswith("complex"):
            raise Unsupported(f"cv::Mat has no depth for {dtype}")


def _is_unloaded(error: Exception) -> bool:
    return "cannot be loaded" in str(error) or "!empty() in function 'forward'" in str(error)


def _computed_wider(layers: list[str], request: Request) -> str:
    """The kind of kernel that the case is about, if a float32 one ran in its place."""
    op = request.meta["op"]
    is_quantised = request.meta["quantised"] or op.startswith("QLinear")
    if is_quantised and _WRAPPING & set(layers) and not any("Int8" in name for name in layers):
        return "quantised"
    # setInput widens every 16-bit float, and forward narrows the outputs (net_impl2.cpp, "No half
    # kernels yet"). Only a cast makes one itself.
    dtypes = [tensor.dtype for tensor in request.inputs]
    dtypes += [] if op in _CASTS else [dtype for _, dtype in request.outputs]
    return next((dtype for dtype in dtypes if dtype in _HALVES), "")
