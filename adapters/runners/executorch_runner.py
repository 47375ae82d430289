from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from .aten_calls import from_torch, to_torch
from .executorch_decomposing import Decomposed
from .executorch_program import out_variant, weights_among, write
from .executorch_xnnpack import Delegated, Xnnpack
from .protocol import Loaded, Raised, Reply, Request, Skip, Tensor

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
    shares_memory = True

    def __init__(self, options: dict[str, str]) -> None:
        self.version = version("executorch")
        self._runtime = _bindings()
        self._runtime._unsafe_reset_threadpool(int(options["threads"]))
        import_module("executorch.kernels.quantized")  # registers them with the bindings
        self._registered = frozenset(self._runtime._get_operator_names())
        self._xnnpack = Xnnpack(self._runtime) if options.get("kernels") == "xnnpack" else None
        self.device = "cpu (xnnpack)" if self._xnnpack else "cpu"

    def load(self, request: Request) -> Loaded:
        if self._xnnpack:
            delegated = self._xnnpack.delegate(request)
            return _Module(self._runtime, delegated.program, request, delegated).run
        core = Decomposed(request, lambda op: out_variant(op, self._registered) is not None)
        return _Module(self._runtime, write(request, core, self._registered), request, core).run


class _Module:
    def __init__(
        self, runtime: Any, program: bytes, request: Request, core: Decomposed | Delegated
    ) -> None:
        self._request, self._core = request, core
        self._weights = weights_among(request.inputs, request)
        self._program = program  # the module reads it in place
        with _calling():
            self._module = runtime._load_for_executorch_from_buffer(program)

    def run(self, inputs: list[Tensor]) -> Reply:
        if weights_among(inputs, self._request) != self._weights:
            raise Skip("these feeds change a constant, which is built into the loaded program")
        fed = [to_torch(each) for each in inputs if each.name not in self._weights]
        with _calling():
            outputs = self._module.forward(fed)
        tensors = [from_torch(each) for each in outputs]
        return Reply(tensors, route=self._core.route, note=self._core.note)


@contextmanager
def _calling() -> Iterator[None]:
    log = _Log()
    try:
        with redirect_stderr(log):
            yield
    except RuntimeError as error:
        lines = [line for line in log.getvalue().splitlines() if not line.startswith(_EXECUTOR)]
        raise Raised("; ".join(lines) or str(error)) from error
