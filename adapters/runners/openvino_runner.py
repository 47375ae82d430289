from __future__ import annotations

import re
import sys
from typing import Any

import numpy as np

from . import onnx_bytes
from .protocol import Reply, Request, Skip, Tensor, Unsupported

# Importing openvino imports its model converter, which sends a telemetry event. We don't need it.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

_PHRASES = (
    "No conversion rule found",
    "[Uu]nsupported",
    "(not|n't|only|Only) (yet |currently )?support",
    "supports? only",
    "[Nn]ot implemented",
    "is_supported_type",
    "Input element type must be",
    "Unknown activation function",
)
_LACKS = re.compile("|".join(_PHRASES))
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
_LAYOUT = ("Convert", "Reorder", "Reshape", "Squeeze", "Unsqueeze", "Transpose")
_WIDE_INTEGERS = {"int64", "uint64", "uint32"}
_INT32_LIMIT = 2**31


class Runner:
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

    def run(self, request: Request) -> Reply:
        if self.device != "CPU":
            request.warming_up()
        try:
            compiled = self._core.compile_model(self._core.read_model(request.payload), self.device)
            layers = _working_layers(compiled)
            if not self._judges_narrowed:
                _refuse_narrowed(request, layers)
            inference = compiled.create_infer_request()
            for port in compiled.inputs:
                inference.set_tensor(port, _fed(_input_for(port, request)))
            inference.infer(share_outputs=True, decode_strings=False)
        except RuntimeError as error:
            message = " ".join(re.sub(r"Exception from \S+", "", str(error)).split())
            if _LACKS.search(message):
                raise Unsupported(message) from error
            raise RuntimeError(message) from error
        outputs = [_fetched(tensor) for tensor in inference.output_tensors]
        return Reply(outputs, self.device, _route(request, layers))


def _find_device(name: str, available: list[str]) -> str:
    """AUTO, HETERO and MULTI are never available: they would fall back silently."""
    for device in available:
        if name.upper() in (device, device.partition(".")[0]):
            return device
    raise Unsupported(f"OpenVINO finds no device {name}, only {', '.join(available)}")


def _about(layer: Any, key: str) -> str:
    return str(layer.rt_info[key].astype(str))


def _working_layers(compiled: Any) -> list[Any]:
    """The layers of the compiled graph that depend on an input."""
    reached: set[str] = set()
    layers = []
    for layer in compiled.get_runtime_model().get_ordered_ops():
        kind = _about(layer, "layerType")
        sources = {value.get_node().get_name() for value in layer.input_values()}
        if kind == "Input" or sources & reached:
            reached.add(layer.get_name())
            if kind not in _ENDS:
                layers.append(layer)
    if not layers:
        raise Skip("OpenVINO folded the graph away, so no kernel ran")
    return layers


def _route(request: Request, layers: list[Any]) -> str:
    """One layer may fuse several operations, whose names it lists."""
    if request.meta["quantised"]:
        return "unknown"  # the wrapping has become arithmetic like any other
    operations = {
        name.partition(".")[0]
        for layer in layers
        if _about(layer, "layerType") not in _LAYOUT
        for name in _about(layer, "originalLayersNames").split(",")
        if not name.startswith(_LAYOUT)
    }
    return "native" if len(operations) <= 1 else "composed"


def _refuse_narrowed(request: Request, layers: list[Any]) -> None:
    """The devices document no 64-bit kernels, and the compiled graph shows whether one ran."""
    dtypes = {tensor.dtype for tensor in request.inputs} | {dtype for _, dtype in request.outputs}
    computed = {
        _DTYPES.get(_about(layer, "runtimePrecision"))
        for layer in layers
        if _about(layer, "layerType") not in ("Convert", "Reorder")
    }
    is_float_cast = request.meta["op"] in ("Cast", "CastLike") and dtypes == {"float32", "float64"}
    if "float64" in dtypes - computed and not is_float_cast:
        raise Unsupported("the device has no float64 kernel: the compiled graph uses float32")
    if dtypes & _WIDE_INTEGERS - computed and any(map(_exceeds_int32, request.inputs)):
        raise Unsupported("the device computes wide integers in int32, which can't hold these")


def _exceeds_int32(tensor: Tensor) -> bool:
    if tensor.dtype not in _WIDE_INTEGERS or not tensor.array.size:
        return False
    return not -_INT32_LIMIT <= int(tensor.array.min()) <= int(tensor.array.max()) < _INT32_LIMIT


def _input_for(port: Any, request: Request) -> Tensor:
    for tensor in request.inputs:
        if tensor.name in port.names:
            return tensor
    raise Skip(f"OpenVINO renamed an input to {sorted(port.names)}, so we can't feed it")


def _fed(tensor: Tensor) -> Any:
    if tensor.dtype not in _TYPE_NAMES:
        raise Unsupported(f"OpenVINO has no element type for {tensor.dtype}")
    if tensor.dtype == "string":
        return openvino.Tensor(tensor.array.astype(str))
    element_type = getattr(openvino.Type, _TYPE_NAMES[tensor.dtype])
    fed = openvino.Tensor(element_type, openvino.Shape(tensor.array.shape))
    if tensor.array.size:
        fed.data.reshape(-1).view(np.uint8)[:] = np.frombuffer(onnx_bytes.to_raw(tensor), np.uint8)
    return fed


def _fetched(tensor: Any) -> Tensor:
    dtype = _DTYPES[tensor.element_type.to_string()]
    if dtype == "string":
        return Tensor.of(tensor.str_data)
    return onnx_bytes.from_raw(dtype, tuple(tensor.shape), tensor.data.tobytes())
