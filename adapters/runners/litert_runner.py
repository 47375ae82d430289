from __future__ import annotations

import os
import re
from functools import partial
from typing import Any, NoReturn

import ai_edge_litert
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

from .protocol import (
    BadOutputs,
    Loaded,
    Raised,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    described,
    runtime_call,
)

_RESOLVERS = {
    "reference": OpResolverType.BUILTIN_REF,
    "optimized": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": OpResolverType.BUILTIN,
}
_FAILED_NODE = re.compile(r"Node number (\d+) \(")
_FIRST_USER_DTYPE = 256


def _load(path: str, options: dict[str, str]) -> Any:
    path = os.path.expanduser(path)
    # The loader takes a bare name for one on its search path, even if the file is right here.
    library = os.path.abspath(path) if os.path.exists(path) else path
    try:
        return load_delegate(library, options)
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


def _require_bfloat16() -> None:
    """LiteRT's binding takes NumPy's first user-defined dtype for bfloat16."""
    if Tensor("bfloat16", np.zeros(0, np.uint16)).typed().dtype.num != _FIRST_USER_DTYPE:
        raise Skip("LiteRT's Python binding can't pass bfloat16 in this environment")


def _fetch(interpreter: Any, about: dict[str, Any]) -> Tensor:
    try:
        if 0 in about["shape"]:  # the binding can't read a tensor that was given no memory
            return Tensor.of(np.empty(about["shape"], about["dtype"]))
        return Tensor.of(interpreter.get_tensor(about["index"]))
    except (RuntimeError, ValueError) as error:
        raise BadOutputs(f"{about['name']} can't be read: {described(error)}") from error


class Runner:
    marks_runtime_calls = True
    runtime = "litert"

    def __init__(self, options: dict[str, str]) -> None:
        self.version = ai_edge_litert.__version__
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
            self.version = f"LiteRT {self.version}"  # a delegate doesn't tell its own
        elif settings:
            raise Unsupported(f"delegate.{min(settings)}= needs delegate=")
        self._must_delegate = kernels == "xnnpack" or bool(self._delegates)

    def load(self, request: Request) -> Loaded:
        if self._must_delegate and not request.meta["shapes_declared"]:
            raise Skip("a delegate relies on the output's shape, and an invalid case has none")
        if "bfloat16" in request.meta["plain_dtypes"]:
            _require_bfloat16()
        if self._delegates:
            request.warming_up()  # it may compile each model
        interpreter = None
        try:
            with runtime_call():
                interpreter = Interpreter(
                    model_content=request.payload,
                    experimental_delegates=list(self._delegates),
                    experimental_op_resolver_type=self._resolver,
                    num_threads=self._threads,
                )
                interpreter.allocate_tensors()
        except Raised as error:
            self._explain(error, interpreter, request)
        self._require_delegated(interpreter, request)
        return partial(self._run, interpreter, request)

    def _run(self, interpreter: Any, request: Request, inputs: list[Tensor]) -> Reply:
        for about, tensor in zip(interpreter.get_input_details(), inputs):
            interpreter.set_tensor(about["index"], tensor.typed())
        try:
            with runtime_call():
                interpreter.invoke()
        except Raised as error:
            self._explain(error, interpreter, request)
        outputs = [_fetch(interpreter, about) for about in interpreter.get_output_details()]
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
