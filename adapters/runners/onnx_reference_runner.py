from __future__ import annotations

import warnings
from typing import Any

import onnx
from onnx.reference import ReferenceEvaluator

from .protocol import Reply, Request, Skip, Tensor, Unsupported

# Matched by name, because the classes have moved between releases.
_LACKS = ("RuntimeImplementationError", "RuntimeContextError", "NotImplementedError")
_PHRASES = ("No implementation for operator", "Unknown activation function")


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
            if type(error).__name__ in _LACKS or any(each in str(error) for each in _PHRASES):
                raise Unsupported(str(error)) from error
            if isinstance(error, ImportError):
                raise Skip(str(error)) from error
            raise _root_cause(error) from None
        return Reply([_fetched(output) for output in outputs])


def _root_cause(error: BaseException) -> BaseException:
    """The evaluator wraps a TypeError in others that list only the inputs' classes."""
    return _root_cause(error.__cause__) if error.__cause__ else error


def _fetched(output: Any) -> Tensor:
    tensor = Tensor.of(output)
    if tensor.dtype == "string":
        # Some operators fill a string tensor with the number 0, which is a wrong value.
        for at, each in enumerate(tensor.array.flat):
            if not isinstance(each, (str, bytes)):
                tensor.array.flat[at] = f"<the {type(each).__name__} {each}>"
    return tensor
