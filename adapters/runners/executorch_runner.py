from __future__ import annotations

import io
import sys
from contextlib import redirect_stderr
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from .aten_calls import from_torch, to_torch
from .executorch_decomposing import Decomposed
from .executorch_program import out_variant, write
from .protocol import Raised, Reply, Request

# After a kernel's own words, the executor lists the call's arguments.
_EXECUTOR = "[method.cpp:"


def _bindings() -> Any:
    """The extension itself, since its wrapper `portable_lib` would import the exporter."""
    package = "executorch.extension.pybindings"
    return import_module(
        f"{package}._C" if find_spec(f"{package}._C") else f"{package}._portable_lib"
    )


class _Log(io.StringIO):
    """The bindings send the native log to sys.stderr. It is passed on, in case of an abort."""

    def __init__(self) -> None:
        super().__init__()
        self._stderr = sys.stderr

    def write(self, text: str) -> int:
        self._stderr.write(text)
        return super().write(text)


class Runner:
    runtime = "executorch"
    marks_runtime_calls = True
    device = "cpu"

    def __init__(self, options: dict[str, str]) -> None:
        self.version = version("executorch")
        self._runtime = _bindings()
        self._runtime._unsafe_reset_threadpool(int(options["threads"]))
        self._registered = frozenset(self._runtime._get_operator_names())

    def run(self, request: Request) -> Reply:
        core = Decomposed(request, lambda op: out_variant(op, self._registered) is not None)
        program, fed = write(request, core, self._registered)
        inputs = [to_torch(each) for each in fed]
        log = _Log()
        try:
            with redirect_stderr(log):
                module = self._runtime._load_for_executorch_from_buffer(program)
                outputs = module.forward(inputs)
        except RuntimeError as error:
            lines = [line for line in log.getvalue().splitlines() if not line.startswith(_EXECUTOR)]
            raise Raised("; ".join(lines) or str(error)) from error
        return Reply([from_torch(each) for each in outputs], self.device, core.route, core.note)
