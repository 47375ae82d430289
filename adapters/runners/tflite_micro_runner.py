from __future__ import annotations

import contextlib
import io
import os
import re
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import tflite_micro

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
    runtime_call,
)

_MIB = 2**20
_PASSABLE = frozenset(
    {"bool", "float16", "float32", "float64", "complex64", "complex128"}
    | {"int8", "int16", "int32", "int64", "uint8", "uint32", "uint64"}
)
_FAILED_NODE = re.compile(r"\(number (\d+)f?\) failed to")
_FULL_ARENA = re.compile(r"Failed to (resize buffer|allocate \w+ memory)\. Requested")


def _log_of(call: Callable[[], Any]) -> str:
    """Makes a failed call again, since its reason goes only to descriptor 2.

    The first try isn't captured, so that the host has the log if the runtime dies in it.
    """
    with tempfile.TemporaryFile() as log:
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            with contextlib.suppress(Exception):
                call()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        log.seek(0)
        return " ".join(log.read().decode(errors="replace").split())


def _explained(call: Callable[[], Any], request: Request) -> Any:
    try:
        with runtime_call():
            return call()
    except Raised as error:
        message = f"{error}: {_log_of(call)}"
        if _FULL_ARENA.search(message):
            raise Skip(f"the model needs a larger arena=: {message}") from error
        failed = _FAILED_NODE.search(message)
        if failed and int(failed[1]) not in request.meta["operator_nodes"]:
            raise Skip(f"a node around the operator failed: {message}") from error
        raise Raised(message) from error


def _fetch(interpreter: Any, position: int) -> Tensor:
    try:
        return Tensor.of(interpreter.get_output(position))
    except (RuntimeError, ValueError) as error:
        raise BadOutputs(f"output {position} can't be read: {described(error)}") from error


class Runner:
    device = "cpu"
    runtime = "tflite-micro"
    marks_runtime_calls = True

    def __init__(self, options: dict[str, str]) -> None:
        arena = options["arena"]
        if not arena.isdecimal() or int(arena) < 1:
            raise Unsupported(f"arena={arena} is not a positive whole number of MiB")
        self.version, self._arena_bytes = tflite_micro.__version__, int(arena) * _MIB

    def _interpreter(self, model: bytes) -> Any:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints a line for every model
            return tflite_micro.runtime.Interpreter.from_bytes(model, arena_size=self._arena_bytes)

    def load(self, request: Request) -> Loaded:
        if not request.meta["shapes_declared"]:
            raise Skip("TFLite Micro relies on the output's shape, and an invalid case has none")
        interpreter = _explained(partial(self._interpreter, request.payload), request)

        for dtype in [*(x.dtype for x in request.inputs), *(dtype for _, dtype in request.outputs)]:
            if dtype not in _PASSABLE:  # after loading, so that the runtime may refuse it first
                raise Skip(f"TFLite Micro's Python binding can't pass {dtype}")

        def invoke(inputs: list[Tensor]) -> None:
            interpreter.reset()  # a recurrent node leaves its state behind
            # Each time, since the arena reuses an input's memory.
            for position, tensor in enumerate(inputs):
                interpreter.set_input(tensor.array, position)
            interpreter.invoke()

        def run(inputs: list[Tensor]) -> Reply:
            _explained(partial(invoke, inputs), request)
            outputs = [_fetch(interpreter, position) for position in range(len(request.outputs))]
            return Reply(outputs, self.device)

        return run
