from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from . import onnx_bytes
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
)

# Importing openvino imports its model converter, which sends a telemetry event. We don't need it.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

_DTYPES = {
    "boolean": "bool",
    "string": "string",
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
    "f4e2m1": "float4_e2m1fn",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (2, 4, 8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (2, 4, 8, 16, 32, 64)},
}
_TYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_ENDS = {"Input", "Output", "Const", "Result"}
_CONVERSIONS = ("Convert", "Reorder")
_LAYOUT = (*_CONVERSIONS, "Reshape", "Squeeze", "Unsqueeze", "Transpose")
# These load whatever they are given into float32 registers, so they are no quantised kernels.
_ELEMENTWISE = ("Subgraph", "Eltwise", "FakeQuantize")
_FOLDED = "OpenVINO folded the graph away, so no kernel ran"
_CASTS = ("Cast", "CastLike")
_QUANTISED_OPS = ("QLinearConv", "QLinearMatMul", "ConvInteger", "MatMulInteger")


@dataclass
class Layer:
    kind: str
    dtype: str  # its runtime precision, which for an elementwise layer is that of its inputs
    gives: str
    operations: list[str]  # the names of those that were fused into it

    @property
    def only_converts(self) -> bool:
        changes_dtype = self.dtype != self.gives and "float" in self.dtype and "float" in self.gives
        is_lone = self.kind == "Subgraph" and len(self.operations) == 1
        return self.kind in _CONVERSIONS or (is_lone and changes_dtype)

    @property
    def computes_in(self) -> str:
        # A selection reports the dtype of its mask.
        dtype = self.gives if self.dtype == "uint8" and self.kind in _ELEMENTWISE else self.dtype
        # The conversions around a float32 operation get fused with it.
        widens = dtype == "float16" and any(n.startswith("Convert") for n in self.operations)
        return "float32" if widens else dtype


class Runner:
    marks_runtime_calls = True
    shares_memory = True
    runtime = "openvino"

    def __init__(self, options: dict[str, str]) -> None:
        self.version = openvino.__version__.partition("-")[0]
        self._core = openvino.Core()
        self.device = _find_device(options["device"], self._core.available_devices)
        self._judges_narrowed = options["narrowed"] == "judge"
        self._config: dict[str, str] = {}
        if self.device == "CPU":
            self._config.update(INFERENCE_NUM_THREADS=options["threads"], ENABLE_CPU_PINNING="NO")
        if options["mode"] == "accuracy":
            self._config["EXECUTION_MODE_HINT"] = "ACCURACY"
        for key, value in options.items():
            if key.startswith("config."):
                self._config[key[len("config.") :]] = value
        # A bad property is refused here, and not once for each case.
        self._core.set_property(self.device, self._config)
        if options["mode"] == "default":
            hint = self._core.get_property(self.device, "INFERENCE_PRECISION_HINT").to_string()
            self.precision = {"f16": "float16", "bf16": "bfloat16"}.get(hint, "")

    def load(self, request: Request) -> Loaded:
        if self.device != "CPU":
            request.warming_up()
        with _calling():
            compiled = self._core.compile_model(self._core.read_model(request.payload), self.device)
        layers = _working_layers(compiled)
        no_kernel = "" if layers or request.meta.get("graph") else _FOLDED
        if no_kernel and "float64" in _dtypes(request):  # no layer tells whether it was narrowed
            raise Skip(no_kernel)
        if not self._judges_narrowed:
            _refuse_narrowed_floats(request, layers)
        note = _note(request, layers)
        route = "composed" if note else _route(request, layers)
        places = _places(compiled.inputs, request.inputs)
        # Made once, but only for feeds that have passed our checks.
        infer_request = cache(compiled.create_infer_request)

        def run(inputs: list[Tensor]) -> Reply:
            if not self._judges_narrowed:
                _refuse_narrowed_range(request.meta["op"], inputs)
            feeds = [(port, _fed(inputs[at])) for port, at in places]
            with _calling():
                inference = infer_request()
            return Reply(_infer(inference, feeds), self.device, route, note, no_kernel=no_kernel)

        return run


def _infer(inference: Any, feeds: list[tuple[Any, Any]]) -> list[Tensor]:
    with _calling():
        for port, tensor in feeds:
            inference.set_tensor(port, tensor)
        # At one thread infer() loses a kernel's exception, and returns stale outputs: see the
        # `catch (...)` of Defer in cpu_streams_executor.cpp. wait() raises it.
        inference.start_async()
        inference.wait()
    try:
        return [_fetched(tensor) for tensor in inference.output_tensors]
    except (RuntimeError, ValueError) as error:
        raise BadOutputs(f"its outputs can't be read: {error}") from error


@contextmanager
def _calling() -> Iterator[None]:
    with runtime_call():
        try:
            yield
        except RuntimeError as error:
            raise Raised(" ".join(re.sub(r"Exception from \S+", "", str(error)).split())) from error


def _find_device(name: str, available: list[str]) -> str:
    """AUTO, HETERO and MULTI are never available: they would fall back silently."""
    for device in available:
        if name.upper() in (device, device.partition(".")[0]):
            return device
    raise Unsupported(f"OpenVINO finds no device {name}, only {', '.join(available)}")


def _about(layer: Any, key: str) -> str:
    return str(layer.rt_info[key].astype(str))


def _working_layers(compiled: Any) -> list[Layer]:
    """The layers of the compiled graph that depend on an input."""
    reached: set[str] = set()
    layers = []
    for node in compiled.get_runtime_model().get_ordered_ops():
        kind = _about(node, "layerType")
        sources = {value.get_node().get_name() for value in node.input_values()}
        if kind == "Input" or sources & reached:
            reached.add(node.get_name())
            if kind not in _ENDS:
                dtype = _DTYPES.get(_about(node, "runtimePrecision"), "")
                gives = _DTYPES.get(_about(node, "outputPrecisions").partition(",")[0], "")
                operations = _about(node, "originalLayersNames").split(",")
                layers.append(Layer(kind, dtype, gives, operations))
    return layers


def _dtypes(request: Request) -> set[str]:
    return {tensor.dtype for tensor in request.inputs} | {dtype for _, dtype in request.outputs}


def _route(request: Request, layers: list[Layer]) -> str | None:
    """None leaves the lowering's word. A quantised kernel's names include its wrapping's."""
    if request.meta["quantised"]:
        kernels = [each for each in layers if each.kind not in _LAYOUT + _ELEMENTWISE]
        return "composed" if len(kernels) > 1 else None
    operations = {
        name.partition(".")[0]
        for layer in layers
        if layer.kind not in _LAYOUT
        for name in layer.operations
        if not name.startswith(_LAYOUT)
    }
    return "composed" if len(operations) > 1 else None


def _note(request: Request, layers: list[Layer]) -> str:
    """Says so where no kernel of the case's own dtype ran."""
    op = request.meta["op"]
    if op in _CASTS:
        return ""
    kernels = [each for each in layers if not each.only_converts]
    if request.meta["quantised"] or op in _QUANTISED_OPS:
        moves_only = op in (*_LAYOUT, "Flatten", "Identity")
        aside = _ELEMENTWISE if moves_only else _ELEMENTWISE + _LAYOUT
        own = [each.dtype for each in kernels if each.kind not in aside]
        is_float = "float32" in own or not {"int8", "uint8"} & set(own)
        return "computed in float32, so no quantised kernel ran" if kernels and is_float else ""
    dtype = _own_dtype(request)
    kernels = [each for each in kernels if each.kind not in _LAYOUT] or kernels
    computed = {each.computes_in for each in kernels}
    instead = next((each for each in ("float32", "int32", "int8") if each in computed), "")
    if not dtype or dtype in computed or not instead:
        return ""
    return f"computed in {instead}, so no {dtype} kernel ran"


def _own_dtype(request: Request) -> str:
    """That of the case's data, or "" where it can't be told from that of indices."""
    for dtype in ("float16", "bfloat16", "float64"):
        if dtype in _dtypes(request):
            return dtype
    first = next((each.dtype for each in request.inputs if each.dtype != "bool"), "")
    may_be_indices = first in ("int32", "int64") and not request.meta["op"].startswith("Arg")
    is_data = not may_be_indices or request.outputs[0][1] in (first, "bool")
    return first if "int" in first and is_data else ""


def _refuse_narrowed_floats(request: Request, layers: list[Layer]) -> None:
    """Before it runs, since float32 can pass a loose float64 golden. Integers are exact."""
    dtypes = _dtypes(request)
    computed = {layer.dtype for layer in layers if layer.kind not in _CONVERSIONS}
    is_float_cast = request.meta["op"] in _CASTS and dtypes == {"float32", "float64"}
    if "float64" in dtypes - computed and not is_float_cast:
        raise Unsupported("the device has no float64 kernel: the compiled graph uses float32")


def _refuse_narrowed_range(op: str, inputs: list[Tensor]) -> None:
    """Before it runs, since bounds that wrap around in int32 ask for gigabytes."""
    bounds = [each.array for each in inputs if each.dtype == "int64"]
    if op == "Range" and any((at.astype(np.int32) != at).any() for at in bounds):
        raise Unsupported("the device computes wide integers in int32, which can't hold these")


def _places(ports: list[Any], inputs: list[Tensor]) -> list[tuple[Any, int]]:
    """Each port, and which input it takes. One that a Dropout reads loses its name."""
    places = []
    for place, port in enumerate(ports):
        named = [at for at, tensor in enumerate(inputs) if tensor.name in port.names]
        if not named and len(ports) != len(inputs):
            raise Skip(f"OpenVINO renamed an input to {sorted(port.names)}, so we can't feed it")
        places.append((port, named[0] if named else place))
    return places


def _fed(tensor: Tensor) -> Any:
    if tensor.dtype not in _TYPE_NAMES:
        raise Unsupported(f"OpenVINO has no element type for {tensor.dtype}")
    if tensor.dtype == "string":
        return openvino.Tensor(tensor.array.astype(str))
    element_type = getattr(openvino.Type, _TYPE_NAMES[tensor.dtype])
    fed = openvino.Tensor(element_type, openvino.Shape(tensor.array.shape))
    if tensor.array.size:
        fed.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(onnx_bytes.to_raw(tensor), np.uint8)
        if (fed.data.dtype, fed.data.shape) == (tensor.array.dtype, tensor.array.shape):
            tensor.array = fed.data  # so that it shows if a kernel writes there
    return fed


def _fetched(tensor: Any) -> Tensor:
    dtype = _DTYPES[tensor.element_type.to_string()]
    if dtype == "string":
        return Tensor.of(tensor.str_data)
    return onnx_bytes.from_raw(dtype, tuple(tensor.shape), tensor.data.tobytes())
