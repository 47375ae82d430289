from __future__ import annotations

import ctypes
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import onnxruntime

from . import onnx_bytes
from .onnx_bytes import Node
from .onnxruntime_routes import dtypes_of, half_of, may_be_rewritten, note_on_graph, route_of
from .onnxruntime_sessions import Sessions
from .onnxruntime_settings import CPU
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

_ONNX_SPELLINGS = {name.replace("_", ""): name for name in onnx_bytes.DTYPES} | {
    "float": "float32",
    "double": "float64",
    "float8e8m0": "float8_e8m0fnu",
    "float6e2m3": "float6_e2m3fn",
    "float6e3m2": "float6_e3m2fn",
    "float4e2m1": "float4_e2m1fn",
}
_FOLDED = "ONNX Runtime folded the graph away, so no kernel ran"
_COMPILED_AWAY = "the result follows from the model alone, so a provider that compiles may fold it"
_OF_SHAPE_ALONE = ("Shape", "Size", "EyeLike")
_ERRORS_ONLY = 3

# The keywords of a `Reply` that say how its outputs were computed.
_Account = dict[str, str]


@cache
def _numpy_has(dtype: str) -> bool:
    return dtype == "string" or storage_dtype(dtype).name == dtype


class Runner:
    runtime = "onnxruntime"
    marks_runtime_calls = True
    shares_memory = True

    def __init__(self, options: dict[str, str]) -> None:
        onnxruntime.set_default_logger_severity(_ERRORS_ONLY)
        self.version = onnxruntime.__version__
        self._sessions = Sessions(options)
        self.device = self._sessions.provider
        self._optimization = options["optimization"]
        self._may_fall_back = options.get("fallback") == "true"
        self._final_graph = os.path.join(tempfile.gettempdir(), f"final-{os.getpid()}.onnx")

    def load(self, request: Request) -> Loaded:
        level = self._optimization
        if level == "auto":
            level = "all" if request.meta["quantised"] or request.meta.get("graph") else "none"
        load = self._load_on_the_cpu if self.device == CPU else self._load_on_the_provider
        session, account = load(request, level)
        return lambda inputs: Reply(_outputs(session, request, inputs), self.device, **account)

    def _load_on_the_cpu(self, request: Request, level: str) -> tuple[Any, _Account]:
        options, is_graph = self._sessions.options(level), request.meta.get("graph")
        if is_graph:
            is_saved = bool(half_of(request))
        else:
            is_saved = level != "none" or request.meta["quantised"] or may_be_rewritten(request)
        options.optimized_model_filepath = self._final_graph if is_saved else ""
        with _calling():
            session = self._sessions.open(request.payload, options)
        if not is_saved:
            return session, {}
        nodes = self._saved_nodes()
        if is_graph:
            return session, {"note": note_on_graph(nodes, request)}
        return session, _account_of(nodes, request)

    def _load_on_the_provider(self, request: Request, level: str) -> tuple[Any, _Account]:
        options = self._sessions.options(level)
        if not self._may_fall_back:
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        with _calling():
            session = self._sessions.open(request.payload, options)
        assigned = _assignments(session)
        account = {}
        if not request.meta.get("graph"):
            account = self._providers_account([op for _, op in assigned or ()], request, level)
        if self._may_fall_back and (note := self._left_to_the_cpu(assigned, request, level)):
            account["note"] = note
        return session, account

    def _providers_account(self, ops: list[str], request: Request, level: str) -> _Account:
        """`ops` may lack nodes: 1.27 lists none that a provider with a layout of its own took."""
        own, is_quantised = request.meta["op"], request.meta["quantised"]
        is_constant = own in _OF_SHAPE_ALONE or not (request.inputs or own.startswith("Random"))
        if own not in ops or is_quantised or is_constant:
            if (nodes := self._nodes_of_another_session(request, level)) is not None:
                return _account_of(nodes, request)
            if is_constant:
                return {"no_kernel": _COMPILED_AWAY}
        # A provider that compiles its part may or may not fuse the wrapping.
        if not ops or (is_quantised and len(ops) > 1):
            return {"route": "unknown"}
        return _account_of([Node(op) for op in ops], request)

    def _left_to_the_cpu(
        self, assigned: list[tuple[str, str]] | None, request: Request, level: str
    ) -> str:
        if assigned is None:
            return "this release doesn't say which nodes ran on the CPU"
        ops = [op for provider, op in assigned if provider == CPU]
        if ops and len(ops) == len(assigned):
            # Higher levels fuse nodes after they were assigned. Casts may be added at any.
            nodes = self._nodes_of_another_session(request, "none" if level == "none" else "basic")
            if not Counter(node.op for node in nodes or () if node.op != "Cast") - Counter(ops):
                raise Unsupported(f"{self.device} takes none of its nodes")
        return f"the CPU ran {len(ops)} of the nodes: {', '.join(sorted(set(ops)))}" if ops else ""

    def _nodes_of_another_session(self, request: Request, level: str) -> list[Node] | None:
        """None for a provider that compiles its nodes, since those can't be saved."""
        options = self._sessions.options(level)
        options.optimized_model_filepath = self._final_graph
        try:
            self._sessions.open(request.payload, options)
        except Exception:
            return None
        return self._saved_nodes()

    def _saved_nodes(self) -> list[Node]:
        with open(self._final_graph, "rb") as file:
            return onnx_bytes.nodes_in(file.read())


def _assignments(session: Any) -> list[tuple[str, str]] | None:
    """The provider and the operator of each node, if this release tells them."""
    if not hasattr(session, "get_provider_graph_assignment_info"):
        return None
    parts = session.get_provider_graph_assignment_info()
    return [(part.ep_name, node.op_type) for part in parts for node in part.get_nodes()]


def _account_of(nodes: list[Node], request: Request) -> _Account:
    if not nodes:
        return {"no_kernel": _FOLDED}
    route, note = route_of(nodes, request)
    return {"route": route, "note": note}


@contextmanager
def _calling() -> Iterator[None]:
    try:
        with runtime_call():
            yield
    except Raised as error:
        if "Failed to construct locale" in str(error):
            raise Skip("this machine lacks the locale that the kernel needs") from error
        raise


def _outputs(session: Any, request: Request, inputs: list[Tensor]) -> list[Tensor]:
    if all(map(_numpy_has, dtypes_of(request))):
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


def _maker(tensor: Tensor) -> Any:
    """A session that gives `tensor` as an OrtValue: the one way for every dtype and release."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(onnx_bytes.model_giving(tensor), options, [CPU])
    except Exception as error:
        raise Skip(f"can't hand {tensor.dtype} to this ONNX Runtime: {error}") from error


def _from_value(value: Any) -> Tensor:
    dtype = _ONNX_SPELLINGS[value.data_type()[len("tensor(") : -1]]
    if _numpy_has(dtype):
        return Tensor.of(np.array(value.numpy()))
    length = onnx_bytes.raw_length(dtype, value.shape())
    raw = ctypes.string_at(value.data_ptr(), length) if length else b""
    return onnx_bytes.from_raw(dtype, value.shape(), raw)
