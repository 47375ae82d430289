from __future__ import annotations

import re
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np

from .protocol import Reply, Request, Skip, Tensor, Unsupported, storage_dtype

_PHRASES = (
    r"\(-213:",  # StsNotImplemented
    r"\(-210:",  # StsUnsupportedFormat
    "[Uu]nsupported",
    "not (yet |currently )?(supported|implemented)",
    "supports? only",
    "Unknown reduction",
    r"[Oo]nly .*\bsupported",
    # A layer's check of an input against the types that it takes.
    r"== CV_(\d+[A-Z]+|Bool)\b",
)
_LACKS = re.compile("|".join(_PHRASES))
# The Python bindings widen these to float32, unless they are told not to.
_WIDENED = {"bfloat16", "float8_e4m3fn", "float8_e4m3fnuz"}
_LAYOUT = {"TransformLayout"}
_WRAPPING = {"QuantizeLinear", "DequantizeLinear"}
_LAYER = re.compile(r"// op #\d+\s+(\w*)")  # some layers have no type name


class Runner:
    device = "cpu"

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
        self._swallowed: list[str] = []
        cv2.redirectError(self._note)

    def _note(self, code: int, function: str, text: str, file: str, line: int) -> None:
        self._swallowed.append(f"({code}: {function}) {text}")

    def run(self, request: Request) -> Reply:
        self._swallowed.clear()
        wanted = {dtype for _, dtype in request.outputs}
        for dtype in sorted(wanted | {tensor.dtype for tensor in request.inputs}):
            self._require(dtype)
        try:
            net = cv2.dnn.readNetFromONNX(np.frombuffer(request.payload, np.uint8))
            for tensor in request.inputs:
                # A plain array's third axis could be taken for channels.
                net.setInput(cv2.Mat(tensor.typed(), wrap_channels=False), tensor.name)
            outputs = net.forward([name for name, _ in request.outputs])
        except cv2.error as error:
            causes = self._swallowed if _is_unloaded(error) else [str(error)]
            message = " ".join(" ".join(causes).replace("\n>", " ").split())
            if _LACKS.search(message):
                raise Unsupported(message) from error
            raise cv2.error(message) from error
        if any(output is None for output in outputs):
            raise Skip("OpenCV's Python API gives None for an empty tensor, which hides its shape")
        return Reply([Tensor.of(each) for each in outputs], self.device, _route(net, request))

    def _require(self, dtype: str) -> None:
        if dtype in _WIDENED:
            if not self._has_exact_dtypes:
                raise Skip(f"{dtype} needs ml_dtypes, and OpenCV 5.1 or later")
        elif storage_dtype(dtype).name != dtype or dtype.startswith("complex"):
            raise Unsupported(f"cv::Mat has no depth for {dtype}")


def _is_unloaded(error: Exception) -> bool:
    return "cannot be loaded" in str(error) or "!empty() in function 'forward'" in str(error)


def _route(net: Any, request: Request) -> str:
    """Reads the graph that ran."""
    layers = _LAYER.findall(net.dump())
    if not layers or not request.inputs:
        raise Skip("OpenCV folded the graph away, so no kernel ran")
    aside = _LAYOUT | _WRAPPING if request.meta["quantised"] else _LAYOUT
    return "native" if sum(name not in aside for name in layers) <= 1 else "composed"
