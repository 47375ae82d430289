from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .aten_calls import decoded, from_torch, full_name, operator, to_torch, torch
from .protocol import Loaded, Reply, Request, Skip, Tensor, Unsupported, runtime_call
from .torch_inductor import Inductor


def _present(name: str) -> Any:
    """The device, with its index filled in."""
    try:
        device = torch.ones(1, device=name).device
        torch.ones(1, device=device).cpu()
    except Exception as error:
        raise Unsupported(f"PyTorch {torch.__version__} can't use {name}: {error}") from error
    return device


def _use_full_precision() -> None:
    torch.backends.cudnn.allow_tf32 = False
    matmul = torch.backends.cuda.matmul
    matmul.allow_tf32 = False
    matmul.allow_fp16_reduced_precision_reduction = False
    matmul.allow_bf16_reduced_precision_reduction = False


class Runner:
    runtime = "torch"
    marks_runtime_calls = True
    shares_memory = True

    def __init__(self, options: dict[str, str]) -> None:
        self.version = torch.__version__
        self._device = _present(options["device"])
        self._is_cpu = self._device.type == "cpu"
        self.device = str(self._device)
        if self._device.type == "cuda":
            self.device += f" ({torch.cuda.get_device_name(self._device)})"
        self._seen: set[str] = set()
        torch.set_num_threads(int(options["threads"]))
        torch.set_grad_enabled(False)
        if options["math"] == "full":
            _use_full_precision()
        self._engine = options.get("engine", "qnnpack")
        if self._engine in torch.backends.quantized.supported_engines:
            torch.backends.quantized.engine = self._engine
        warnings.simplefilter("ignore")
        # MPS and XPU compute some operators on the CPU, and only warn.
        warnings.filterwarnings("error", message="(?s).*(fall back to run on|fallback from XPU to)")
        self._inductor = None
        if options.get("compile") == "inductor":
            self._inductor = Inductor(options.get("cache", ""), self._device, self._in_pytorch)

    def load(self, request: Request) -> Loaded:
        """Eager operators have nothing to load, so each feed repeats the calls."""

        def eagerly(inputs: list[Tensor]) -> Reply:
            return self._run(replace(request, inputs=inputs))

        if self._inductor and (self._is_cpu or not request.meta["invalid"]):
            return self._inductor.load(request, eagerly)
        return eagerly

    def _run(self, request: Request) -> Reply:
        if request.meta["invalid"] and not self._is_cpu:
            raise Skip("an accelerator refuses a bad index by an assertion that ends its context")
        values = {each.name: to_torch(each) for each in request.inputs}
        with self._in_pytorch():
            values = {name: each.to(self._device) for name, each in values.items()}
        for call in request.meta["calls"]:
            if not self._is_cpu and call["op"] not in self._seen:
                self._seen.add(call["op"])
                request.warming_up()
            values.update(zip(call["results"], self._call(call, values)))
        outputs = [values[name] for name, _ in request.outputs]
        with self._in_pytorch():  # an accelerator reports a kernel's error when it is waited for
            outputs = [each.cpu() for each in outputs]
        return Reply([from_torch(each) for each in outputs], self.device)

    @contextmanager
    def _in_pytorch(self) -> Iterator[None]:
        with runtime_call():
            try:
                yield
            except (RuntimeError, UserWarning) as error:
                self._end_if_device_is_lost(error)
                if isinstance(error, (NotImplementedError, UserWarning)):
                    raise Unsupported(str(error).partition("\n")[0]) from error
                raise

    def _call(self, call: dict[str, Any], values: dict[str, Any]) -> list[Any]:
        op = operator(call["op"])
        if call["op"].startswith("_make_per_") and torch.backends.quantized.engine != self._engine:
            raise Unsupported(f"this build of PyTorch has no {self._engine} engine")
        kwargs = {key: decoded(each, values.__getitem__) for key, each in call["kwargs"].items()}
        if any(argument.name == "device" for argument in op._schema.arguments):
            kwargs["device"] = self._device
        args = decoded(call["args"], values.__getitem__)
        with self._in_pytorch():
            made = op(*args, **kwargs)
        if isinstance(made, torch.ScriptObject):  # packed weights
            return [made]
        results = [made] if isinstance(made, torch.Tensor) else list(made)
        for result in results:
            if result.device != self._device:
                raise Unsupported(f"{full_name(call['op'])} left its result on {result.device}")
        return results

    def _end_if_device_is_lost(self, cause: Exception) -> None:
        """After an illegal access every later call fails too, so only a new process is fair."""
        try:
            torch.ones(1, device=self._device).cpu()
        except RuntimeError:
            print(cause, file=sys.stderr, flush=True)
            os._exit(1)
