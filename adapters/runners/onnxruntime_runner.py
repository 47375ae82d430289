from __future__ import annotations

import ctypes
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import onnxruntime

from . import onnx_bytes
from .onnx_bytes import Node
from .protocol import (
    BadOutputs,
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    runtime_call,
    storage_dtype,
)

_CPU = "CPUExecutionProvider"
_LEVELS = {
    "none": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}
_ONNX_SPELLINGS = {name.replace("_", ""): name for name in onnx_bytes.DTYPES} | {
    "float": "float32",
    "double": "float64",
    "float8e8m0": "float8_e8m0fnu",
    "float6e2m3": "float6_e2m3fn",
    "float6e3m2": "float6_e3m2fn",
    "float4e2m1": "float4_e2m1fn",
}
_LAYOUT = {"Transpose", "ReorderInput", "ReorderOutput", "MemcpyFromHost", "MemcpyToHost"}
_WRAPPING = {"QuantizeLinear", "DequantizeLinear", "Relu", "Clip", "Cast"}
_HALVES = ("float16", "bfloat16")
_FOLDED = "ONNX Runtime folded the graph away, so no kernel ran"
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
    runtime = "onnxruntime"
    marks_runtime_calls = True
    shares_memory = True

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
        self._may_fall_back = options.get("fallback") == "true"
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

    def load(self, request: Request) -> Loaded:
        level, is_graph = self._optimization, request.meta.get("graph")
        if level == "auto":
            level = "all" if request.meta["quantised"] or is_graph else "none"
        options = self._options(level)
        if self.device != _CPU:
            if not self._may_fall_back:
                options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        elif is_graph:
            options.optimized_model_filepath = self._final_graph if _half(request) else ""
        elif level != "none" or request.meta["quantised"] or _may_be_rewritten(request):
            options.optimized_model_filepath = self._final_graph
        with _calling():
            session = self._session(request.payload, options)
        route, note = self._route(session, options, request)
        if self._may_fall_back and self.device != _CPU:
            note = self._left_to_the_cpu(session) or note
        about = {"no_kernel": note} if note == _FOLDED else {"note": note}
        return lambda inputs: Reply(_outputs(session, request, inputs), self.device, route, **about)

    def _left_to_the_cpu(self, session: Any) -> str:
        if not hasattr(session, "get_provider_graph_assignment_info"):
            return "this release doesn't say which nodes ran on the CPU"
        parts = session.get_provider_graph_assignment_info()
        ops = [node.op_type for part in parts if part.ep_name == _CPU for node in part.get_nodes()]
        if ops and all(part.ep_name == _CPU for part in parts):
            raise Unsupported(f"{self.device} takes none of its nodes")
        return f"the CPU ran {len(ops)} of the nodes: {', '.join(sorted(set(ops)))}" if ops else ""

    def _route(self, session: Any, options: Any, request: Request) -> tuple[str | None, str]:
        """The route and the note, from the graph that will really run."""
        if options.optimized_model_filepath:
            with open(self._final_graph, "rb") as file:
                nodes = onnx_bytes.nodes_in(file.read())
        elif self.device == _CPU:
            return None, ""
        elif hasattr(session, "get_provider_graph_assignment_info"):
            parts = session.get_provider_graph_assignment_info()
            nodes = [Node(node.op_type) for part in parts for node in part.get_nodes()]
        else:
            return "unknown", ""
        if request.meta.get("graph"):
            added = _count_widenings(nodes) > _count_widenings(onnx_bytes.nodes_in(request.payload))
            return None, "computed in float32, in part or wholly" if added else ""
        if not nodes:
            return None, _FOLDED
        own = request.meta["op"]
        working = [node for node in nodes if node.op == own or node.op not in _LAYOUT]
        route = "native" if len(working) == 1 else "composed"
        if not request.meta["quantised"]:
            return route, _widening(nodes, request)
        if self.device != _CPU:
            # A provider that compiles its part may or may not fuse the wrapping.
            return route if route == "native" else "unknown", ""
        if _is_dequantised(nodes, own):
            return "composed", "computed in float32, so no quantised kernel ran"
        return route, ""


@contextmanager
def _calling() -> Iterator[None]:
    try:
        with runtime_call():
            yield
    except Raised as error:
        if "Failed to construct locale" in str(error):
            raise Skip("this machine lacks the locale that the kernel needs") from error
        raise


def _is_dequantised(nodes: list[Node], own: str) -> bool:
    """Whether all of the operator's work is left between DequantizeLinear and QuantizeLinear."""
    floats = {name for node in nodes if node.op == "QuantizeLinear" for name in node.inputs}
    for node in nodes:
        takes_floats = not floats.isdisjoint(node.inputs) and node.op != "QuantizeLinear"
        is_unfused = node.op == own and not floats.isdisjoint(node.outputs)
        if node.op == "DequantizeLinear" or takes_floats or is_unfused:
            floats |= node.outputs
        elif node.op == own or node.op not in _WRAPPING | _LAYOUT:
            return False
    return bool(floats)


def _count_widenings(nodes: list[Node]) -> int:
    return sum(node.to == "float32" for node in nodes)


def _widening(nodes: list[Node], request: Request) -> str:
    targets = {node.to for node in nodes}
    wide = next((dtype for dtype in ("float32", "float64") if dtype in targets), "")
    if wide and request.meta["op"] not in ("Cast", "CastLike") and (half := _half(request)):
        return f"computed in {wide}, so no {half} kernel ran"
    return ""


def _outputs(session: Any, request: Request, inputs: list[Tensor]) -> list[Tensor]:
    if all(map(_numpy_has, _dtypes(request))):
        feeds = {tensor.name: tensor.array for tensor in inputs}
        with _calling():
            outputs = session.run(None, feeds)
        for (name, _), output in zip(request.outputs, outputs):
            if output is None:
                raise BadOutputs(f"it gave None for the output {name}")
        return [Tensor.of(output) for output in outputs]
    # A value may point into the session that made it, so the sessions must outlive the run.
    makers = {tensor.name: _maker(tensor) for tensor in inputs}
    values = {name: maker.run_with_ort_values(None, {})[0] for name, maker in makers.items()}
    with _calling():
        outputs = session.run_with_ort_values(None, values)
    return [_from_value(output) for output in outputs]


def _dtypes(request: Request) -> set[str]:
    return {tensor.dtype for tensor in request.inputs} | {dtype for _, dtype in request.outputs}


def _half(request: Request) -> str:
    """The case's 16-bit float type, if it has one."""
    dtypes = _dtypes(request) | onnx_bytes.initializer_dtypes(request.payload)
    return next((dtype for dtype in _HALVES if dtype in dtypes), "")


def _may_be_rewritten(request: Request) -> bool:
    """Even unoptimised, functions are inlined, Constant is dropped and float16 is widened."""
    return bool(request.meta["function"] or not request.inputs or _half(request))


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
