from __future__ import annotations

import json
import os
import sys
import warnings
from functools import partial
from typing import Any

import jax
import numpy as np

from .jax_calls import function_of, jax_call, route_of, widening_note
from .protocol import BadOutputs, Loaded, Raised, Reply, Request, Tensor, Unsupported, described

_MOST_EXECUTABLES = 256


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
    runtime = "jax"
    marks_runtime_calls = True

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
        self._executables: dict[str, tuple[Any, str, str]] = {}
        self._seen: set[str] = set()
        warnings.simplefilter("ignore")

    def load(self, request: Request) -> Loaded:
        """Every tensor is an argument, so XLA can fold none away, and like cases compile once."""
        _refuse_narrowing(request)
        key = _key(request, request.inputs)
        if key in self._executables:
            return partial(self._run, self._executables[key][0], request)
        function = jax.jit(function_of(request.meta["calls"], *_names(request)))
        return partial(self._run, function, request)

    def _run(self, function: Any, request: Request, inputs: list[Tensor]) -> Reply:
        arrays = [each.typed() for each in inputs]
        try:
            with jax_call():
                arguments = [jax.device_put(each, self._device) for each in arrays]
            route, note = self._traced(function, request, _key(request, inputs), arguments)
            with jax_call():
                results = jax.block_until_ready(function(*arguments))
            outputs = _fetched(results)
        except (Raised, Unsupported, BadOutputs) as error:
            self._end_if_device_is_lost(error)
            raise
        for result in results:
            if result.devices() != {self._device}:
                raise Unsupported(f"JAX left a result on {result.devices()}")
        return Reply(outputs, self.device, route, note)

    def _traced(
        self, function: Any, request: Request, key: str, arguments: list[Any]
    ) -> tuple[str, str]:
        """The route and the note. Other shapes may trace to other primitives."""
        if key not in self._executables:
            if len(self._executables) == _MOST_EXECUTABLES:
                self._executables.clear()
                jax.clear_caches()
            self._announce_new_functions(request)
            traced = function.trace(*arguments).jaxpr.jaxpr
            self._executables[key] = function, route_of(traced), widening_note(traced)
        return self._executables[key][1:]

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


def _names(request: Request) -> tuple[list[str], list[str]]:
    return [each.name for each in request.inputs], [name for name, _ in request.outputs]


def _key(request: Request, inputs: list[Tensor]) -> str:
    types = [(each.dtype, each.array.shape) for each in inputs]
    return json.dumps([request.meta["calls"], _names(request), types])


def _fetched(results: list[Any]) -> list[Tensor]:
    try:
        arrays = [np.asarray(each) for each in results]
    except Exception as error:
        raise BadOutputs(f"its result can't be read: {described(error)}") from error
    return [Tensor.of(each) for each in arrays]


def _refuse_narrowing(request: Request) -> None:
    dtypes = {each.dtype for each in request.inputs} | {dtype for _, dtype in request.outputs}
    for dtype in sorted(dtypes & {"int64", "uint64", "float64", "complex128"}):
        narrowed = jax.dtypes.canonicalize_dtype(dtype).name
        if narrowed != dtype:
            raise Unsupported(f"without jax_enable_x64, JAX narrows {dtype} to {narrowed}")
