"""How ONNX Runtime says that it lacks something."""

from __future__ import annotations

import re

_PHRASES = (
    "data type is not supported with",
    "Unsupported value attribute datatype",
    "is not a registered function/op",
    "till opset",
    "Unsupported model IR version",
    "fallback to CPU EP has been explicitly disabled",
    "is not currently registered or supported",
    "Invalid tensor data type",
    "Dilation not supported for AutoPadType",
    "Non per-tensor quantization is not supported",
    "Only 4-D or 5-D tensor is supported",
    "zero point must be a scalar or 1D tensor of size 1",
    "mode only support",
    "Unsupported pooling size",
    "(layout == 1) are not supported",
    "does not support double yet",
)
_LACKS = re.compile("|".join(map(re.escape, _PHRASES)))


def says_unsupported(error: Exception) -> bool:
    if not type(error).__module__.startswith("onnxruntime"):
        return False
    return type(error).__name__ == "NotImplemented" or bool(_LACKS.search(str(error)))
