from __future__ import annotations

import json
import os
import re
import sys
import warnings
from typing import Any

import jax
import numpy as np

from .jax_calls import function_of, route_of
from .protocol import Reply, Request, Tensor, Unsupported

_MOST_EXECUTABLES = 256
# How JAX and XLA say that they lack a dtype or a form, where it is no NotImplementedError.
_LACKS = re.compile(
    r"^UNIMPLEMENTED|does not accept dtype|is not a valid JAX array type|Unsupported dtype"
    r"|only supports number and bool dtypes|does not support (bool|complex)|Unknown NumPy dtype"
)


def _present(name: str) -> Any:
    platform, _, index = name.partition(":")
    if not platform or not (index or "0").isdecimal():
        raise Unsupported(f"device={name} is not a platform with an optional index, such as cuda:1")
    # The only platform, whatever JAX_PLATFORMS says, so that there is nothing to fall back to.
    jax.config.update("jax_platforms", platform)
    try:
        devices = jax.local_devices()
    except Exception as error:
        cause = str(error) or "it found no such device"
        raise Unsupported(f"JAX {jax.__version__} can't use {name}: {cause}") from error
    if int(index or 0) >= len(devices):
        raise Unsupported(f"JAX has no {name}, only {', '.join(map(str, devices))}")
    return devices[int(index or 0)]


class Runner:
    def __init__(self, options: dict[str, str]) -> None:
        self.version = jax.__version__
        if options["math"] == "full":
            jax.config.update("jax_enable_x64", True)
            jax.config.update("jax_default_matmul_precision", "highest")
        self._device = _present(options["device"])
        jax.config.update("jax_default_device", self._device)
        self.device = f"{options['device'].partition(':')[0]}:{self._device.id}"
        if self._device.platform != "cpu":
            self.device += f" ({self._device.device_kind})"
        self._executables: dict[str, tuple[Any, str]] = {}
        self._seen: set[str] = set()
        warnings.simplefilter("ignore")

    def run(self, request: Request) -> Reply:
        _refuse_narrowing(request)
        try:
            arguments = [jax.device_put(each.typed(), self._device) for each in request.inputs]
            executable, route = self._compiled(request, arguments)
            results = executable(*arguments)
            outputs = [Tensor.of(result) for result in results]
        except Exception as error:
            self._end_if_device_is_lost(error)
            if isinstance(error, NotImplementedError) or _LACKS.search(str(error)):
                raise Unsupported(str(error).partition("\n")[0]) from error
            raise
        for result in results:
            if result.devices() != {self._device}:
                raise Unsupported(f"JAX left a result on {result.devices()}")
        return Reply(outputs, self.device, route)

    def _compiled(self, request: Request, arguments: list[Any]) -> tuple[Any, str]:
        """Every tensor is an argument, so XLA can fold none away, and like cases compile once."""
        names = [each.name for each in request.inputs], [name for name, _ in request.outputs]
        types = [(each.dtype, each.array.shape) for each in request.inputs]
        key = json.dumps([request.meta["calls"], names, types])
        if key not in self._executables:
            if len(self._executables) == _MOST_EXECUTABLES:
                self._executables.clear()
                jax.clear_caches()
            self._announce_new_functions(request)
            function = jax.jit(function_of(request.meta["calls"], *names))
            self._executables[key] = function, route_of(function.trace(*arguments).jaxpr)
        return self._executables[key]

    def _announce_new_functions(self, request: Request) -> None:
        """An accelerator loads a library, such as cuDNN, when it first meets a use for it."""
        functions = {call["function"] for call in request.meta["calls"]}
        if self._device.platform != "cpu" and not functions <= self._seen:
            self._seen |= functions
            request.warming_up()

    def _end_if_device_is_lost(self, cause: Exception) -> None:
        """A GPU that has faulted fails every later case, so that counts as a crash."""
        try:
            np.asarray(jax.device_put(np.ones(1, np.float32), self._device))
        except RuntimeError:
            print(cause, file=sys.stderr, flush=True)
            os._exit(1)


def _refuse_narrowing(request: Request) -> None:
    dtypes = {each.dtype for each in request.inputs} | {dtype for _, dtype in request.outputs}
    for dtype in sorted(dtypes & {"int64", "uint64", "float64", "complex128"}):
        narrowed = jax.dtypes.canonicalize_dtype(dtype).name
        if narrowed != dtype:
            raise Unsupported(f"without jax_enable_x64, JAX narrows {dtype} to {narrowed}")
