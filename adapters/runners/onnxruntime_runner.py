from __future__ import annotations

import ctypes
import os
import tempfile
from functools import cache
from itertools import chain, islice
from typing import Any

import numpy as np
import onnxruntime

from . import onnx_bytes
from .onnxruntime_signals import says_unsupported
from .protocol import Reply, Request, Skip, Tensor, Unsupported, storage_dtype

_CPU = "CPUExecutionProvider"
_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_ONNX_SPELLINGS = {"float": "float32", "double": "float64", "float8e8m0": "float8_e8m0fnu"} | {
    name.replace("_", ""): name for name in onnx_bytes.DTYPES
}
_LAYOUT = {"Transpose", "ReorderInput", "ReorderOutput", "MemcpyFromHost", "MemcpyToHost"}
_WRAPPING = {"QuantizeLinear", "DequantizeLinear", "Relu", "Clip"}
_FATAL_ONLY, _ERRORS_ONLY = 4, 3


def _prefixed(options: dict[str, str], prefix: str) -> dict[str, str]:
    return {key[len(prefix) :]: value for key, value in options.items() if key.startswith(prefix)}


@cache
def _numpy_has(dtype: str) -> bool:
    return dtype == "string" or storage_dtype(dtype).name == dtype


def _find_provider(name: str) -> str:
    available: list[str] = onnxruntime.get_available_providers()
    for provider in available:
        if provider.casefold() in (name.casefold(), f"{name}ExecutionProvider".casefold()):
            return provider
    raise Unsupported(f"this build has no provider {name}, only {', '.join(available)}")


class Runner:
    def __init__(self, options: dict[str, str]) -> None:
        onnxruntime.set_default_logger_severity(_ERRORS_ONLY)
        self.version = onnxruntime.__version__
        self.device = _find_provider(options["provider"])
        self._settings = _prefixed(options, "provider.")
        if self.device == "CUDAExecutionProvider":
            self._settings.setdefault("use_tf32", "0")
        self._config = _prefixed(options, "config.")
        self._config.update({k: v for k, v in options.items() if k.startswith("session.")})
        self._optimization = options["optimization"]
        self._threads = int(options["threads"])
        self._final_graph = os.path.join(tempfile.gettempdir(), f"final-{os.getpid()}.onnx")
        # A bad option must stop the backend, not be blamed on every case.
        self._options("none")
        if self.device != _CPU:
            # A provider whose libraries or device are missing is dropped without an error.
            empty = onnx_bytes.model_giving(Tensor.of(np.zeros(1, np.float32)))
            if self.device not in self._session(empty, self._options("none")).get_providers():
                raise Unsupported(f"{self.device} is in this build, but failed to load")

    def _options(self, level: str) -> Any:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = getattr(
            onnxruntime.GraphOptimizationLevel, _LEVELS[level]
        )
        options.intra_op_num_threads = self._threads
        options.log_severity_level = _FATAL_ONLY
        for key, value in self._config.items():
            options.add_session_config_entry(key, value)
        return options

    def _session(self, model: bytes, options: Any) -> Any:
        providers = [(self.device, self._settings)]
        return onnxruntime.InferenceSession(model, options, providers, enable_fallback=0)

    def run(self, request: Request) -> Reply:
        level = self._optimization
        if level == "auto":
            level = "all" if request.meta["quantised"] else "none"
        options = self._options(level)
        if self.device != _CPU:
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        elif level != "none" or _may_be_rewritten(request):
            options.optimized_model_filepath = self._final_graph
        try:
            session = self._session(request.payload, options)
            route = self._route(session, options, request)
            return Reply(self._outputs(session, request), self.device, route)
        except Exception as error:
            if says_unsupported(error):
                raise Unsupported(str(error)) from error
            if "Failed to construct locale" in str(error):
                raise Skip("this machine lacks the locale that the kernel needs") from error
            raise

    def _route(self, session: Any, options: Any, request: Request) -> str | None:
        """Reads the graph that will really run."""
        if options.optimized_model_filepath:
            with open(self._final_graph, "rb") as file:
                operators = onnx_bytes.operators_in(file.read())
        elif self.device == _CPU:
            return None
        elif hasattr(session, "get_provider_graph_assignment_info"):
            parts = session.get_provider_graph_assignment_info()
            operators = (node.op_type for part in parts for node in part.get_nodes())
        else:
            return "unknown"
        if (first := next(operators, None)) is None:
            raise Skip("ONNX Runtime folded the graph away, so no kernel ran")
        aside = _LAYOUT | _WRAPPING if request.meta["quantised"] else _LAYOUT
        own = request.meta["op"]
        working = (op for op in chain([first], operators) if op == own or op not in aside)
        return "native" if len(list(islice(working, 2))) == 1 else "composed"

    def _outputs(self, session: Any, request: Request) -> list[Tensor]:
        if all(map(_numpy_has, _dtypes(request))):
            feeds = {tensor.name: tensor.array for tensor in request.inputs}
            return [Tensor.of(output) for output in session.run(None, feeds)]
        # A value may point into the session that made it, so the sessions must outlive the run.
        makers = {tensor.name: _maker(tensor) for tensor in request.inputs}
        values = {name: maker.run_with_ort_values(None, {})[0] for name, maker in makers.items()}
        return [_from_value(output) for output in session.run_with_ort_values(None, values)]


def _dtypes(request: Request) -> set[str]:
    return {tensor.dtype for tensor in request.inputs} | {dtype for _, dtype in request.outputs}


def _may_be_rewritten(request: Request) -> bool:
    """Even unoptimised, functions are inlined, Constant is dropped and float16 is widened."""
    is_half = not _dtypes(request).isdisjoint({"float16", "bfloat16"})
    return bool(is_half or request.meta["function"] or not request.inputs)


def _maker(tensor: Tensor) -> Any:
    """A session that gives `tensor` as an OrtValue: the one way for every dtype and release."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(onnx_bytes.model_giving(tensor), options, [_CPU])
    except Exception as error:
        raise Skip(f"can't hand {tensor.dtype} to this ONNX Runtime: {error}") from error


def _from_value(value: Any) -> Tensor:
    dtype = _ONNX_SPELLINGS[value.data_type()[len("tensor(") : -1]]
    if _numpy_has(dtype):
        return Tensor.of(np.array(value.numpy()))
    length = onnx_bytes.raw_length(dtype, value.shape())
    raw = ctypes.string_at(value.data_ptr(), length) if length else b""
    return onnx_bytes.from_raw(dtype, value.shape(), raw)
