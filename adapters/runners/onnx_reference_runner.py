from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpFunction

from .protocol import (
    BadOutputs,
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    described,
    require_dtypes,
)

# Matched by name, because the classes have moved between releases.
_LACKS = ("RuntimeImplementationError", "RuntimeContextError", "NotImplementedError")


class Runner:
    runtime = "onnx-reference"
    marks_runtime_calls = True
    shares_memory = True
    device = "cpu"

    def __init__(self, options: dict[str, str]) -> None:
        self.version = onnx.__version__
        warnings.simplefilter("ignore")

    def load(self, request: Request) -> Loaded:
        require_dtypes(request.inputs)
        model = onnx.load_from_string(request.payload)
        with _calling():
            evaluator = ReferenceEvaluator(model)
        return partial(_run, evaluator, request)


def _run(evaluator: Any, request: Request, inputs: list[Tensor]) -> Reply:
    feeds = {tensor.name: tensor.typed() for tensor in inputs}
    with _calling():
        outputs = evaluator.run(None, feeds)
    try:
        tensors = [_fetched(output) for output in outputs]
    except (TypeError, ValueError) as error:
        raise BadOutputs(f"what it gave is not tensors: {described(error)}") from error
    if request.meta["quantised"]:
        note = "computed in float32, so no quantised kernel ran"
        return Reply(tensors, route="composed", note=note)
    is_expanded = any(isinstance(node, OpFunction) for node in evaluator.rt_nodes_)
    return Reply(tensors, route="composed" if is_expanded else None)


@contextmanager
def _calling() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise Skip(str(error)) from error
    except Exception as error:
        if type(error).__name__ in _LACKS:
            raise Unsupported(str(error)) from error
        raise Raised(described(_root_cause(error))) from error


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
