from __future__ import annotations

import warnings

import onnx
from onnx.reference import ReferenceEvaluator

from .protocol import Reply, Request, Skip, Tensor, Unsupported

# Matched by name, because the classes have moved between releases.
_LACKS = ("RuntimeImplementationError", "RuntimeContextError", "NotImplementedError")


class Runner:
    device = "cpu"

    def __init__(self, options: dict[str, str]) -> None:
        self.version = onnx.__version__
        warnings.simplefilter("ignore")

    def run(self, request: Request) -> Reply:
        feeds = {tensor.name: tensor.typed() for tensor in request.inputs}
        try:
            outputs = ReferenceEvaluator(onnx.load_from_string(request.payload)).run(None, feeds)
        except Exception as error:
            if type(error).__name__ in _LACKS or "No implementation for operator" in str(error):
                raise Unsupported(str(error)) from error
            if isinstance(error, ImportError):
                raise Skip(str(error)) from error
            raise
        return Reply([Tensor.of(output) for output in outputs])
