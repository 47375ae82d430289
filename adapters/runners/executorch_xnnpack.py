"""Exports ATen calls to ExecuTorch's XNNPACK delegate, if that takes every one of them."""

from __future__ import annotations

import gc
import logging
import re
import warnings
from functools import cache
from importlib import import_module
from operator import getitem
from typing import Any, NamedTuple

from .aten_calls import operator, to_torch, torch
from .aten_graph import graph_of, tensors_read_by
from .executorch_program import weights_among
from .protocol import Request, Skip, Unsupported, described, runtime_call

_PARTITIONING = "executorch.backends.xnnpack.partition"
# XNNPartitionerConfig._check_node_has_valid_dtype, with the default options.
_DTYPES = ("float32", "float16", "int8")
# Exporting renames or removes these before the partitioner sees them.
_REWRITTEN = frozenset({"clone", "_to_copy", "alias_copy", "expand_copy"})


class Delegated(NamedTuple):
    program: bytes  # the .pte file
    route: str | None = None
    note: str = ""


class _Objections(logging.Handler):
    """The partitioner says why it leaves a node out, at the level DEBUG."""

    def __init__(self) -> None:
        super().__init__()
        self.reasons: list[str] = []
        logger = logging.getLogger(_PARTITIONING)
        logger.setLevel(logging.DEBUG)
        logger.propagate = False
        logger.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.reasons += re.findall(r"not partitioned because (.*?)\.*$", record.getMessage())


class _WithWeights(torch.nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    """The partitioner takes a product or a convolution only if its weights are in the model."""

    def __init__(self, request: Request) -> None:
        super().__init__()
        self._graph = graph_of(request, torch.device("cpu"))
        self._names = [tensor.name for tensor in request.inputs]
        self._weights = set(weights_among(request.inputs, request))
        for tensor in request.inputs:
            if tensor.name in self._weights:
                self.register_buffer(tensor.name, to_torch(tensor))

    def forward(self, *fed: Any) -> Any:
        rest = iter(fed)
        inputs = [getattr(self, x) if x in self._weights else next(rest) for x in self._names]
        return self._graph(*inputs)


def _import_exporter() -> Any:
    exir: Any = import_module("executorch.exir")
    if not hasattr(exir, "to_edge"):  # executorch_program registers it without running it
        exir.__spec__.loader.exec_module(exir)
    return exir


def _list_operators_once() -> None:
    """Exporting lists PyTorch's operators 200 times a program, in case one was added meanwhile."""
    utilities: Any = import_module("torch._export.utils")
    if hasattr(utilities, "_materialize_cpp_cia_ops"):
        utilities._materialize_cpp_cia_ops = cache(utilities._materialize_cpp_cia_ops)


def _name_of(target: Any) -> str:
    return str(getattr(target, "__name__", target)).removesuffix(".default")


class Xnnpack:
    def __init__(self, runtime: Any) -> None:
        if "XnnpackBackend" not in runtime._get_registered_backend_names():
            raise Unsupported("this build of ExecuTorch has no XNNPACK delegate")
        warnings.simplefilter("ignore")
        gc.set_threshold(100_000)  # the exporter makes many objects, and few cycles
        self._exir = _import_exporter()
        self._partitioner = import_module(f"{_PARTITIONING}.xnnpack_partitioner").XnnpackPartitioner
        gc.freeze()
        _list_operators_once()
        self._objections = _Objections()
        self._targets = frozenset(self._partitioner().target_partitioner_configs)
        self._decomposed = frozenset(torch.export.default_decompositions().keys())

    def _refuse_by_tables(self, request: Request) -> None:
        """What the partitioner is sure to leave out, which spares the cost of exporting."""
        values, outputs = request.meta["values"], [name for name, _ in request.outputs]
        fed = [x.name for x in request.inputs if x.name not in request.meta["constants"]]
        for name in [*fed, *outputs]:
            if (dtype := values[name][0]) not in _DTYPES:
                raise Unsupported(f"XNNPACK's partitioner takes no {dtype} tensors")
        if not all(all(values[name][1]) for name in outputs):
            raise Unsupported("XNNPACK's partitioner takes no empty tensors")
        for call in request.meta["calls"]:
            op = operator(call["op"])
            stays = torch.Tag.core in op.tags and op not in self._decomposed
            if stays and call["op"] not in _REWRITTEN and op.__name__ not in self._targets:
                raise Unsupported(f"XNNPACK's partitioner has no rule for aten.{call['op']}")

    def delegate(self, request: Request) -> Delegated:
        self._refuse_by_tables(request)
        _need_fed_operands(request)
        request.warming_up()
        exported = _exported(request)
        self._objections.reasons.clear()
        with runtime_call():
            # As in XNNPACK's own configuration, there is no check against the core operator set.
            edge = self._exir.to_edge_transform_and_lower(
                exported,
                partitioner=[self._partitioner()],
                compile_config=self._exir.EdgeCompileConfig(_check_ir_validity=False),
            )
        self._need_all_delegated(edge.exported_program().graph)
        with runtime_call():
            finished = edge.to_executorch()
            program = bytes(finished.buffer)
        (plan,) = finished.executorch_program.execution_plan
        if plan.operators or not plan.delegates:
            kernels = ", ".join(kernel.name for kernel in plan.operators) or "no kernel at all"
            raise Unsupported(f"XNNPACK doesn't do all the work: the program runs {kernels}")
        if request.meta["is_quantised_operator"] and _converts(edge.exported_program()):
            return Delegated(program, "composed", "computed in float32, so no quantised kernel ran")
        return Delegated(program)

    def _need_all_delegated(self, graph: Any) -> None:
        delegated = (getitem, torch.ops.higher_order.executorch_call_delegate)
        calls = [node.target for node in graph.nodes if node.op == "call_function"]
        if left := [_name_of(target) for target in calls if target not in delegated]:
            why = "; ".join(dict.fromkeys(self._objections.reasons))
            names = ", ".join(dict.fromkeys(left))
            raise Unsupported(f"XNNPACK's partitioner leaves out {names}" + (why and f": {why}"))


def _converts(edge_program: Any) -> bool:
    """Whether a delegate quantises or dequantises as a step of its own, outside an int8 kernel."""
    from executorch.backends.xnnpack.utils import quant_utils
    from executorch.exir.lowered_backend_module import get_lowered_backend_modules

    return any(
        not quant_utils.is_tagged_as_implicit_q_dq(node)
        for delegate in get_lowered_backend_modules(edge_program.graph_module)
        for node in delegate.original_module.graph.nodes
        if quant_utils.is_quant(node) or quant_utils.is_dequant(node)
    )


def _need_fed_operands(request: Request) -> None:
    """The delegate's passes compute with PyTorch whatever depends on constants alone."""
    varying = {x.name for x in request.inputs} - set(request.meta["constants"])
    for call in request.meta["calls"]:
        if varying.intersection(tensors_read_by(call)):
            varying.update(call["results"])
    if not varying.issuperset(name for name, _ in request.outputs):
        raise Skip("an output depends on constants alone, so exporting would compute it")


def _exported(request: Request) -> Any:
    model, weights = _WithWeights(request), weights_among(request.inputs, request)
    fed = tuple(to_torch(tensor) for tensor in request.inputs if tensor.name not in weights)
    try:
        return torch.export.export(model, fed)
    except Exception as error:
        cause = described(error).partition("\n")[0]
        raise Skip(f"PyTorch can't export this, so ExecuTorch never sees it: {cause}") from error
