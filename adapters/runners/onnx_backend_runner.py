"""Drives a module that has ONNX's Backend API, the way ONNX's own test runner does."""

from __future__ import annotations

import os
import pkgutil
import reprlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import SkipTest

import numpy as np

from .protocol import (
    BadOutputs,
    Loaded,
    Reply,
    Request,
    Tensor,
    Unsupported,
    described,
    require_dtypes,
    runtime_call,
)


class Runner:
    marks_runtime_calls = True
    shares_memory = True

    def __init__(self, options: dict[str, str]) -> None:
        import onnx

        self._parse = onnx.load_from_string
        # Last, so that a stray onnx.py in the working folder shadows nothing.
        sys.path.append(os.getcwd())
        name, self.device = options["module"], options["device"]
        self._backend: Any = pkgutil.resolve_name(name)
        if not hasattr(self._backend, "prepare"):
            raise Unsupported(f"{name} has no prepare(); name its class as module={name}:Class")
        if not getattr(self._backend, "supports_device", lambda _: True)(self.device):
            raise Unsupported(f"{name} does not support the device {self.device}")
        package = sys.modules.get(name.partition(":")[0].partition(".")[0])
        self.version = getattr(package, "__version__", "unknown")

    def load(self, request: Request) -> Loaded:
        model = self._parse(request.payload)
        require_dtypes(request.inputs)
        with _calling():
            if not getattr(self._backend, "is_compatible", lambda _: True)(model):
                raise Unsupported("is_compatible() declined the model")
            prepared = self._backend.prepare(model, self.device)
            if not hasattr(prepared, "run"):
                raise BadOutputs(f"prepare() gave {type(prepared).__name__}, which has no run()")
        return partial(_run, prepared, request)


def _run(prepared: Any, request: Request, inputs: list[Tensor]) -> Reply:
    arrays = [tensor.typed() for tensor in inputs]
    with _calling():
        outputs = prepared.run(arrays)
    try:
        tensors = _tensors(outputs, request)
    except Exception as error:
        cause = f"run() gave {reprlib.repr(outputs)}, not its outputs: {described(error)}"
        raise BadOutputs(cause) from error
    # The API doesn't show how the backend computed the node.
    return Reply(tensors, route="unknown")


@contextmanager
def _calling() -> Iterator[None]:
    with runtime_call():
        try:
            yield
        # ONNX's BackendIsNotSupposedToImplementIt is a SkipTest.
        except (SkipTest, NotImplementedError) as error:
            raise Unsupported(str(error) or type(error).__name__) from error


def _tensors(outputs: Any, request: Request) -> list[Tensor]:
    if isinstance(outputs, Mapping):
        outputs = [outputs[name] for name, _ in request.outputs]
    elif isinstance(outputs, (np.ndarray, np.generic)):
        outputs = [outputs]
    return [Tensor.of(output) for output in outputs]
