"""What ONNX Runtime's runner and its plain script both make of the backend's options."""

from __future__ import annotations

import os
from collections.abc import Mapping

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
OPENVINO = "OpenVINOExecutionProvider"
FIRST_WITH_USE_TF32 = (1, 18)


def _prefixed(options: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {key[len(prefix) :]: value for key, value in options.items() if key.startswith(prefix)}


def provider_settings(provider: str, options: Mapping[str, str]) -> dict[str, str]:
    defaults = {}
    if provider == CUDA:
        defaults["use_tf32"] = "0"
    if provider == OPENVINO and "plugin" not in options:
        defaults["num_of_threads"] = options["threads"]  # it has a pool of its own
    return defaults | _prefixed(options, "provider.")


def config_entries(options: Mapping[str, str]) -> dict[str, str]:
    of_session = {key: value for key, value in options.items() if key.startswith("session.")}
    return _prefixed(options, "config.") | of_session


def custom_op_libraries(options: Mapping[str, str]) -> list[str]:
    return [path for path in options.get("custom_ops", "").split(os.pathsep) if path]
