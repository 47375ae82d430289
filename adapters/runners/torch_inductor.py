"""Runs ATen calls through `torch.compile`, if code that Inductor generates does all the work."""

from __future__ import annotations

import gc
import os
import shutil
import sysconfig
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from .aten_calls import from_torch, to_torch, torch
from .aten_graph import graph_of
from .inductor_code import work_in
from .protocol import Loaded, Raised, Reply, Request, Skip, Tensor, Unsupported, described

_NO_KERNEL = "Inductor generated no kernel, since the result is empty or a view of the input"


def _keep_cache_in(folder: str) -> None:
    """Inductor fixes the place of its precompiled header, under the temporary folder, on import."""
    folder = os.path.abspath(os.path.expanduser(folder))
    try:
        os.makedirs(folder, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Unsupported(f"cache={folder} is no folder that can be written: {error}") from error
    tempfile.tempdir = folder


def _need_toolchain() -> None:
    from torch._inductor.cpp_builder import get_cpp_compiler

    try:
        get_cpp_compiler()
    except RuntimeError as error:
        raise Unsupported("Inductor needs a C++ compiler: install g++, or set CXX") from error
    if not os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")):
        raise Unsupported("Inductor needs Python.h: install this Python's headers (python3-dev)")
    if torch._inductor.config.cpp_cache_precompile_headers and not shutil.which("openssl"):
        raise Unsupported("Inductor needs the program openssl, to precompile its header")


def _first_line(error: BaseException) -> str:
    return described(error).partition("\n")[0]


class Inductor:
    """`in_pytorch` surrounds each call of the runtime's."""

    def __init__(
        self, cache: str, device: Any, in_pytorch: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._device, self._in_pytorch = device, in_pytorch
        if cache:
            _keep_cache_in(cache)
        gc.set_threshold(100_000)  # the compiler makes many objects, and few cycles
        from torch._inductor import compile_fx, config  # noqa: F401
        from torch._inductor.graph import GraphLowering

        gc.freeze()
        if torch._dynamo.config.disable or os.environ.get("TORCHDYNAMO_DISABLE") == "1":
            raise Unsupported("TORCH_COMPILE_DISABLE or TORCHDYNAMO_DISABLE turns compiling off")
        if device.type == "cpu":
            _need_toolchain()
        # Every graph is generated anew. What is cached is object code, under a hash of its source.
        config.fx_graph_cache = config.fx_graph_remote_cache = False
        torch._functorch.config.enable_autograd_cache = False
        config.cpp_wrapper = False  # it would hide the fallbacks
        config.compile_threads = 1
        torch._dynamo.config.suppress_errors = False
        GraphLowering.save_output_code = self._look_at
        self._sources: list[str] = []  # what Inductor has written since the last `load`

    def _look_at(self, source: str) -> None:
        self._sources.append(source)
        if work_in(source).fallbacks:
            raise Unsupported  # spares the C++ compiler; `_explain` has the words

    def load(self, request: Request, eagerly: Loaded) -> Loaded:
        if any(call["op"] == "_shape_as_tensor" for call in request.meta["calls"]):
            raise Skip("torch.compile reads a shape while it traces, so no kernel would")
        request.warming_up()
        self._sources.clear()
        torch._dynamo.reset()
        compiled = _compiled(graph_of(request, self._device))

        def run(inputs: list[Tensor]) -> Reply:
            tensors = [to_torch(tensor) for tensor in inputs]
            with self._in_pytorch():
                try:
                    results = compiled(*(tensor.to(self._device) for tensor in tensors))
                except torch._dynamo.exc.TorchDynamoException as error:
                    failure = error
                else:
                    failure, results = None, [result.cpu() for result in results]
            if failure:
                raise self._explain(failure, lambda: eagerly(inputs)) from failure
            has_kernel = any(work_in(source).generated for source in self._sources)
            outputs = [from_torch(result) for result in results]
            return Reply(outputs, no_kernel="" if has_kernel else _NO_KERNEL)

        return run

    def _explain(self, error: Exception, run_eagerly: Callable[[], Reply]) -> Exception:
        """Why compiling stopped."""
        fallbacks = [name for source in self._sources for name in work_in(source).fallbacks]
        if fallbacks:
            names = ", ".join(dict.fromkeys(fallbacks))
            return Unsupported(f"Inductor generates no code for this, and calls {names}")
        # What eager PyTorch refuses, its compiler needn't take. This raises that refusal.
        run_eagerly()
        if isinstance(error, torch._dynamo.exc.Unsupported):
            return Unsupported(f"torch.compile would run this eagerly: {_first_line(error)}")
        cause = getattr(error, "inner_exception", error)
        if isinstance(cause, torch._inductor.exc.CppCompileError):
            self._need_working_compiler()
            complaints = [line for line in cause.output.splitlines() if "error: " in line]
            first = "".join(complaints[:1]).partition("error: ")[2]
            return Raised(f"CppCompileError: C++ compile error: {first or cause.output}")
        return Raised(described(cause))

    def _need_working_compiler(self) -> None:
        try:
            _compiled(torch.neg)(torch.ones(2, device=self._device))
        except Exception as error:
            raise Skip(f"the C++ compiler can't build even a negation: {error}") from error


def _compiled(function: Any) -> Any:
    return torch.compile(function, backend="inductor", fullgraph=True, dynamic=False)
