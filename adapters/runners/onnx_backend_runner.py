"""Drives a module that has ONNX's Backend API, the way ONNX's own test runner does."""

from __future__ import annotations

import os
import pkgutil
import reprlib
import sys
from collections.abc import Mapping
from typing import Any
from unittest import SkipTest

import numpy as np

from .protocol import BadOutputs, Reply, Request, Tensor, Unsupported, described, runtime_call


class Runner:
    marks_runtime_calls = True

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

    def run(self, request: Request) -> Reply:
        model = self._parse(request.payload)
        inputs = [tensor.typed() for tensor in request.inputs]
        with runtime_call():
            try:
                if not getattr(self._backend, "is_compatible", lambda _: True)(model):
                    raise Unsupported("is_compatible() declined the model")
                prepared = self._backend.prepare(model, self.device)
                if not hasattr(prepared, "run"):
                    raise BadOutputs(
                        f"prepare() gave {type(prepared).__name__}, which has no run()"
                    )
                outputs = prepared.run(inputs)
            # ONNX's BackendIsNotSupposedToImplementIt is a SkipTest.
            except (SkipTest, NotImplementedError) as error:
                raise Unsupported(str(error) or type(error).__name__) from error
        try:
            tensors = _tensors(outputs, request)
        except Exception as error:
            cause = f"run() gave {reprlib.repr(outputs)}, not its outputs: {described(error)}"
            raise BadOutputs(cause) from error
        # The API doesn't show how the backend computed the node.
        return Reply(tensors, route="unknown")


def _tensors(outputs: Any, request: Request) -> list[Tensor]:
    if isinstance(outputs, Mapping):
        outputs = [outputs[name] for name, _ in request.outputs]
    elif isinstance(outputs, (np.ndarray, np.generic)):
        outputs = [outputs]
    return [Tensor.of(output) for output in outputs]
