"""Makes ONNX Runtime's sessions, on a provider that is built in or comes from a plugin."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
import onnxruntime

from . import onnx_bytes
from .onnxruntime_settings import (
    CPU,
    CUDA,
    FIRST_WITH_USE_TF32,
    config_entries,
    custom_op_libraries,
    provider_settings,
)
from .protocol import Tensor, Unsupported

_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_FATAL_ONLY = 4


def _is_called(provider: str, name: str) -> bool:
    return provider.casefold() in (name.casefold(), f"{name}ExecutionProvider".casefold())


def _find_provider(name: str) -> str:
    available: list[str] = onnxruntime.get_available_providers()
    for provider in available:
        if _is_called(provider, name):
            return provider
    raise Unsupported(f"this build has no provider {name}, only {', '.join(available)}")


def _plugins_device(library: str, name: str, number: str) -> Any:
    if not hasattr(onnxruntime, "register_execution_provider_library"):
        raise Unsupported(f"ONNX Runtime {onnxruntime.__version__} is too old to load a plugin")
    built_in = len(onnxruntime.get_ep_devices())
    try:
        onnxruntime.register_execution_provider_library("plugin", library)
    except Exception as error:
        raise Unsupported(f"can't load the plugin {library}: {error}") from error
    # Only those that it adds, so that a built-in provider of the same name can't stand in for it.
    added = onnxruntime.get_ep_devices()[built_in:]
    if not added:
        raise Unsupported(f"the plugin {library} finds no device on this machine")
    devices = [device for device in added if _is_called(device.ep_name, name)]
    if not devices:
        offered = ", ".join(sorted({device.ep_name for device in added}))
        raise Unsupported(f"the plugin has no provider {name}; set provider= to one of {offered}")
    if not number.isdecimal() or int(number) >= len(devices):
        listed = ", ".join(f"{at} ({device.device.type.name})" for at, device in enumerate(devices))
        raise Unsupported(f"the plugin has no device {number}, only {listed}")
    return devices[int(number)]


def _release() -> tuple[int, ...]:
    return tuple(map(int, onnxruntime.__version__.split(".")[:2]))


class Sessions:
    def __init__(self, options: dict[str, str]) -> None:
        self._device = None
        if "plugin" in options:
            number = options.get("plugin_device", "0")
            self._device = _plugins_device(options["plugin"], options["provider"], number)
        elif "plugin_device" in options:
            raise Unsupported("plugin_device= needs plugin=")
        self.provider: str = (
            self._device.ep_name if self._device else _find_provider(options["provider"])
        )
        self._settings = provider_settings(self.provider, options)
        is_old_cuda = self.provider == CUDA and _release() < FIRST_WITH_USE_TF32
        if is_old_cuda and self._settings.pop("use_tf32") == "0":
            os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # the switch of NVIDIA's own libraries
        self._config = config_entries(options)
        self._libraries = custom_op_libraries(options)
        self._threads = int(options["threads"])
        self._check()

    def _check(self) -> None:
        """A bad option must stop the backend, not be blamed on every case."""
        options = self.options("none")
        if self.provider != CPU:
            # A provider whose libraries or device are missing is dropped without an error.
            empty = onnx_bytes.model_giving(Tensor.of(np.zeros(1, np.float32)))
            if self.provider not in self.open(empty, options).get_providers():
                raise Unsupported(f"{self.provider} is in this build, but failed to load")

    def options(self, level: str) -> Any:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(
            onnxruntime.GraphOptimizationLevel, _LEVELS[level]
        )
        options.intra_op_num_threads = self._threads
        options.log_severity_level = _FATAL_ONLY
        for key, value in self._config.items():
            options.add_session_config_entry(key, value)
        for library in self._libraries:
            options.register_custom_ops_library(library)
        return options

    def open(self, model: bytes, options: Any) -> Any:
        if self._device:
            options.add_provider_for_devices([self._device], self._settings)
            return onnxruntime.InferenceSession(model, options, enable_fallback=0)
        providers = [(self.provider, self._settings)]
        return onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)
