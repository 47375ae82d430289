from __future__ import annotations

import os
import re
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NoReturn

from . import litert_tensors
from .protocol import (
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    runtime_call,
)

# Boards come with the same interpreter under its earlier name.
_IS_EARLIER = not find_spec("ai_edge_litert") and bool(find_spec("tflite_runtime"))
_PACKAGE = "tflite_runtime" if _IS_EARLIER else "ai_edge_litert"
litert = import_module(f"{_PACKAGE}.interpreter")

_RESOLVERS = {
    "reference": litert.OpResolverType.BUILTIN_REF,
    "optimized": litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": litert.OpResolverType.BUILTIN,
}
# With one of these a delegate stores its first model, and takes each later one for that.
# They are vx-delegate's, the Ethos-U delegate's and Qualcomm's.
_ONE_MODEL_CACHES = ("allowed_cache_mode", "cache_file_path", "model_token")
_FAILED_NODE = re.compile(r"Node number (\d+) \(")


def _refuse_caches(options: dict[str, str]) -> None:
    for key in _ONE_MODEL_CACHES:
        off = ("0", "false") if key == "allowed_cache_mode" else ("",)
        if key in options and options[key] not in off:
            raise Unsupported(f"with delegate.{key}=, one cached model would run for every case")


def _load(path: str, options: dict[str, str]) -> Any:
    _refuse_caches(options)
    path = os.path.expanduser(path)
    # The loader takes a bare name for one on its search path, even if the file is right here.
    library = os.path.abspath(path) if os.path.exists(path) else path
    try:
        return litert.load_delegate(library, options)
    except (OSError, ValueError, AttributeError) as error:
        raise Unsupported(f"can't load the delegate {path}: {error}") from error


def _delegated_nodes(interpreter: Any) -> set[int]:
    """The model's nodes that lie between the inputs and the outputs of a delegate's node."""
    graph = interpreter._interpreter  # the public API doesn't show the nodes
    nodes = range(graph.NumNodes())
    delegates = [node for node in nodes if graph.NodeName(node) == "DELEGATE"]
    producers = {
        tensor: node
        for node in nodes
        if node not in delegates
        for tensor in graph.NodeOutputs(node)
    }
    taken = set()
    for delegate in delegates:
        seen, pending = set(graph.NodeInputs(delegate)), list(graph.NodeOutputs(delegate))
        while pending:
            tensor = pending.pop()
            if tensor in producers and tensor not in seen:
                seen.add(tensor)
                taken.add(producers[tensor])
                pending.extend(graph.NodeInputs(producers[tensor]))
    return taken


class Runner:
    marks_runtime_calls = True
    runtime = "litert"

    def __init__(self, options: dict[str, str]) -> None:
        release = import_module(_PACKAGE).__version__
        # Their numbers overlap, and a delegate doesn't tell its own.
        title = "tflite_runtime " if _IS_EARLIER else "LiteRT " if "delegate" in options else ""
        self.version = f"{title}{release}"
        kernels, threads = options.get("kernels", "optimized"), options.get("threads", "1")
        if not threads.isdecimal() or int(threads) < 1:
            raise Unsupported(f"threads={threads} is not a positive whole number")
        settings = {
            key.partition(".")[2]: value
            for key, value in options.items()
            if key.startswith("delegate.")
        }
        self._threads, self._resolver = int(threads), _RESOLVERS[kernels]
        self._delegates = []
        self.device = f"cpu ({kernels})"
        if "delegate" in options:
            if kernels == "xnnpack":
                raise Unsupported("kernels=xnnpack and delegate= would compete for the operator")
            self._delegates = [_load(options["delegate"], settings)]
            self.device = os.path.basename(options["delegate"])
        elif settings:
            raise Unsupported(f"delegate.{min(settings)}= needs delegate=")
        self._must_delegate = kernels == "xnnpack" or bool(self._delegates)

    def load(self, request: Request) -> Loaded:
        if self._must_delegate and not request.meta["shapes_declared"]:
            raise Skip("a delegate relies on the output's shape, and an invalid case has none")
        if "bfloat16" in request.meta["plain_dtypes"]:
            litert_tensors.require_bfloat16()
        if self._delegates:
            request.warming_up()  # it may compile each model
        interpreter = None
        try:
            with runtime_call():
                interpreter = litert.Interpreter(
                    model_content=request.payload,
                    experimental_delegates=list(self._delegates),
                    experimental_op_resolver_type=self._resolver,
                    num_threads=self._threads,
                )
                interpreter.allocate_tensors()
        except Raised as error:
            self._explain(error, interpreter, request)
        self._require_delegated(interpreter, request)
        if self._must_delegate and request.meta.get("exposes_state"):
            raise Skip("a delegate needn't keep a recurrent state in the model's own tensors")
        litert_tensors.require_passable(request, _IS_EARLIER)
        return partial(self._run, interpreter, request)

    def _run(self, interpreter: Any, request: Request, inputs: list[Tensor]) -> Reply:
        interpreter.reset_all_variables()  # a recurrent node leaves its state behind
        for about, tensor in zip(interpreter.get_input_details(), inputs):
            litert_tensors.feed(interpreter, about, tensor)
        try:
            with runtime_call():
                interpreter.invoke()
        except Raised as error:
            self._explain(error, interpreter, request)
        outputs = [
            litert_tensors.fetch(interpreter, about, dtype)
            for about, (_, dtype) in zip(interpreter.get_output_details(), request.outputs)
        ]
        return Reply(outputs, self.device)

    def _require_delegated(self, interpreter: Any, request: Request) -> None:
        if not self._must_delegate:
            return
        taken = _delegated_nodes(interpreter)
        for node in request.meta["operator_nodes"]:
            if node not in taken:
                raise Unsupported(f"the delegate did not take {request.meta['nodes'][node]}")

    def _explain(self, error: Raised, interpreter: Any, request: Request) -> NoReturn:
        """Raises a truer verdict, unless the fault is that of the kernel under test."""
        message = " ".join(str(error).split())
        failed = _FAILED_NODE.search(message)
        if failed and int(failed[1]) < len(request.meta["nodes"]):  # delegates' come last
            if int(failed[1]) not in request.meta["operator_nodes"]:
                raise Skip(f"a node around the operator failed: {message}")
            if self._must_delegate:
                cause = f"the delegate did not get the node, which LiteRT refused: {message}"
                raise Unsupported(cause)
        if interpreter:
            self._require_delegated(interpreter, request)
        raise Raised(message) from error
