from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import metadata
from typing import Any

import numpy as np

from .onnx_bytes import initializer_dtypes, nodes_in
from .protocol import (
    BadOutputs,
    Loaded,
    Reply,
    Request,
    Skip,
    Tensor,
    Unsupported,
    described,
    runtime_call,
)

# OnnxRunner answers these in Python, and at most copies the answer to the device.
_ANSWERED_IN_PYTHON = ("Constant", "Shape", "Size")


class Runner:
    runtime = "tinygrad"
    marks_runtime_calls = True

    def __init__(self, options: dict[str, str]) -> None:
        # tinygrad reads this as it is imported. The option wins over the user's own variable.
        os.environ["DEV"] = options["device"]
        import tinygrad
        from tinygrad.nn.onnx import OnnxRunner

        self._tinygrad, self._onnx_runner = tinygrad, OnnxRunner
        self.version = metadata.version("tinygrad")
        try:
            (tinygrad.Tensor([1]) + 1).numpy()
        except Exception as error:
            raise Unsupported(_why_it_cannot_run(options["device"], error)) from error
        renderer = tinygrad.Device.default.renderer
        self.device = f"{tinygrad.Device.DEFAULT} ({type(renderer).__name__})"

    def load(self, request: Request) -> Loaded:
        with self._calling(request):
            # From memory, since tinygrad keeps a file that it has once mapped.
            model = self._onnx_runner(self._tinygrad.Tensor(request.payload, device="PYTHON"))
            # Now, so that copying them isn't counted as a kernel.
            for constant in model.graph_values.values():
                if constant is not None:
                    constant.realize()
        return lambda inputs: self._run(model, request, inputs)

    def _run(self, model: Any, request: Request, inputs: list[Tensor]) -> Reply:
        feeds = {tensor.name: self._on_device(tensor) for tensor in inputs}
        counters = self._tinygrad.GlobalCounters
        counters.reset()
        with self._calling(request):
            results = list(model(feeds).values())
            stored = [self._stored(result) for result in results]
            tensors = [value for value in stored if isinstance(value, self._tinygrad.Tensor)]
            if tensors:
                self._tinygrad.Tensor.realize(*tensors)
            kernels = counters.kernel_count
            outputs = [self._fetched(value) for value in stored]
        is_python = request.meta["op"] in _ANSWERED_IN_PYTHON and not request.meta.get("graph")
        if is_python or all(map(_is_folded, results)):
            return Reply(outputs, no_kernel="tinygrad works this out in Python, so no kernel ran")
        is_passed_on = any(results[0] is fed for fed in feeds.values())
        if not kernels and (is_passed_on or not any(output.array.size for output in outputs)):
            return Reply(outputs, no_kernel="tinygrad had nothing to compute, so no kernel ran")
        if request.meta["quantised"]:
            note = "computed in float32, so no quantised kernel ran"
            return Reply(outputs, route="composed", note=note)
        note = "" if kernels else "the result is a view of the input"
        return Reply(outputs, route="composed" if kernels > 1 else None, note=note)

    @contextmanager
    def _calling(self, request: Request) -> Iterator[None]:
        with runtime_call():
            try:
                yield
            except ImportError as error:  # ImageDecoder needs Pillow
                raise Skip(str(error)) from error
            except subprocess.CalledProcessError as error:
                if _has_bfloat16(request) and not self._compiles_bfloat16:
                    raise Skip("this clang has no __bf16, which came with clang 15") from error
                raise

    @cached_property
    def _compiles_bfloat16(self) -> bool:
        try:
            self._tinygrad.Tensor(bytes(2), dtype="bfloat16").numpy()
        except subprocess.CalledProcessError:
            return False
        return True

    def _on_device(self, tensor: Tensor) -> Any:
        """In a buffer: of a NumPy scalar tinygrad would make a constant, and fold the operator."""
        if tensor.dtype == "bfloat16":
            flat = self._tinygrad.Tensor(tensor.array.tobytes(), dtype="bfloat16")
        else:
            flat = self._tinygrad.Tensor(tensor.array.reshape(-1))
        return flat.realize().reshape(tensor.array.shape)

    def _stored(self, result: Any) -> Any:
        """A result that reads no buffer has no device, and tinygrad would compute it on the CPU."""
        if not isinstance(result, self._tinygrad.Tensor):
            return result
        if result.dtype in self._tinygrad.dtypes.weaks:  # as `numpy` settles it
            result = result.cast(self._tinygrad.dtype.strong_dtype(result.dtype))
        if result.device is None:
            return result.clone(self._tinygrad.Device.DEFAULT)
        return result.contiguous()

    def _fetched(self, value: Any) -> Tensor:
        dtypes = self._tinygrad.dtypes
        if isinstance(value, int):  # Size's
            return Tensor.of(np.array(value, np.int64))
        if not isinstance(value, self._tinygrad.Tensor):
            raise BadOutputs(f"an output is {value!r}, and not a tensor")
        if value.dtype == dtypes.bfloat16:  # `numpy` would widen it
            return Tensor("bfloat16", value.bitcast(dtypes.uint16).numpy())
        return Tensor.of(value.numpy())


def _has_bfloat16(request: Request) -> bool:
    dtypes = [tensor.dtype for tensor in request.inputs] + [dtype for _, dtype in request.outputs]
    dtypes += [node.to for node in nodes_in(request.payload)]
    return "bfloat16" in {*dtypes, *initializer_dtypes(request.payload)}


def _is_folded(result: Any) -> bool:
    """One value that reads no buffer is known before any kernel is compiled."""
    return getattr(result, "device", "") is None and result.numel() == 1


def _why_it_cannot_run(device: str, error: Exception) -> str:
    compiler = os.environ.get("CC", "clang")
    if device.upper().startswith("CPU") and not shutil.which(compiler):
        return (
            f"tinygrad's CPU device compiles with {compiler}, which isn't on PATH. "
            "Install clang, or use device=PYTHON"
        )
    return f"tinygrad can't run on device={device}: {described(error)}"
