from __future__ import annotations

import sys
from typing import Any

import iree.runtime
import numpy as np
import onnx
import onnx.parser
from iree.compiler.version import VERSION

from . import iree_compiler
from .iree_model import has_inner_ranks, importable, raised_opset
from .iree_settings import DRIVERS, UNRANKED, compiler_flags, driver_of, own_flags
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

_TRIAL_MODEL = '<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (float[4] y) {y = Neg(x)}'
_FOLDED = "IREE folded the graph into constants and views of its inputs, so no kernel ran"


class Runner:
    runtime = "iree"
    marks_runtime_calls = True

    def __init__(self, options: dict[str, str]) -> None:
        self.version, self.device = VERSION, driver_of(options)
        flags, target = compiler_flags(options), options["target"]
        if self.device.partition(":")[0] not in DRIVERS[target]:
            fitting = " or ".join(DRIVERS[target])
            raise Unsupported(f"target {target} needs the driver {fitting}, not {self.device}")
        try:
            self._config = iree.runtime.Config(device=iree.runtime.get_device(self.device))
        except (RuntimeError, ValueError) as error:
            raise Unsupported(f"IREE can't open the device {self.device}: {error}") from error
        iree_compiler.set_flags(flags)
        if target != "llvm-cpu" or own_flags(options):
            self._try_settings(" ".join(flags))

    def _try_settings(self, flags: str) -> None:
        """Otherwise settings that can't work would make an error of every case."""
        try:
            model = onnx.parser.parse_model(_TRIAL_MODEL).SerializeToString()
            module = iree_compiler.compiled(iree_compiler.imported(model, None))
            with runtime_call():
                self._function(module, "g")(np.ones(4, np.float32))
        except Raised as error:
            raise Unsupported(f"IREE can't run a float32 Neg with {flags}: {error}") from error

    def _function(self, module: bytes, name: str) -> Any:
        with runtime_call():
            loaded = iree.runtime.VmModule.copy_buffer(self._config.vm_instance, module)
            return iree.runtime.load_vm_module(loaded, self._config)[name]

    def load(self, request: Request) -> Loaded:
        model = importable(onnx.load_from_string(request.payload))
        if model is None:
            raise Skip("IREE's importer needs each output's rank, and here ONNX can't infer it")
        opset = raised_opset(model)
        note = f"imported with --opset-version {opset}, which IREE needs for it" if opset else ""
        mlir = iree_compiler.imported(model.SerializeToString(), opset)
        if request.meta.get("graph") and not has_inner_ranks(model):
            print(UNRANKED, file=sys.stderr, flush=True)
        module = iree_compiler.compiled(mlir)
        function = self._function(module, model.graph.name)
        # After compiling, so that IREE gets to refuse the dtype first.
        _check_can_be_passed(request)
        kernels = iree_compiler.kernel_count(module)
        route = "unknown" if request.meta["quantised"] else "composed" if kernels > 1 else "native"
        works = kernels or request.meta.get("graph") or iree_compiler.moves_data(mlir)

        def run(inputs: list[Tensor]) -> Reply:
            arguments = [self._on_device(tensor) for tensor in inputs]
            with runtime_call():
                results = function(*arguments)
            results = results if isinstance(results, tuple) else (results,)
            if len(results) != len(request.outputs):
                raise BadOutputs(f"it gave {len(results)} outputs, not {len(request.outputs)}")
            outputs = [_fetched(y, dtype) for y, (_, dtype) in zip(results, request.outputs)]
            return Reply(outputs, self.device, route, note, no_kernel="" if works else _FOLDED)

        return run

    def _on_device(self, tensor: Tensor) -> Any:
        return iree.runtime.asdevicearray(self._config.device, tensor.typed())


def _check_can_be_passed(request: Request) -> None:
    for dtype in [x.dtype for x in request.inputs] + [dtype for _, dtype in request.outputs]:
        if dtype in ("int4", "uint4", "string"):
            raise Skip(f"IREE's Python API can't pass {dtype}")


def _fetched(result: Any, declared: str) -> Tensor:
    try:
        values = result.to_host().copy()
    except Exception as error:
        raise BadOutputs(f"an output can't be read: {described(error)}") from error
    # IREE's integers have no sign, and its Python API shows them all as signed.
    if declared == f"u{values.dtype.name}":
        values = values.view(declared)
    return Tensor.of(values)
