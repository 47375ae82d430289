from __future__ import annotations

import re
import tempfile

import pyarmnn as armnn

from .protocol import Reply, Request, Skip, Tensor, Unsupported

_LACKS = re.compile(
    r"not supported|doesn't supp+ort|Unsupported data type|Operator code .? is out of range"
    r"|Unexpected datatype when creating const tensor"
    r"|Failed to assign a backend to each layer"
    r"|MaxNumOfTensorDimensions|(maximum|unexpected) number of dimensions"
    r"|inputs.size\(\) = \d+ is not valid",  # an optional input of a later operator version
    re.DOTALL,
)
# The parser reads weights, axes and shapes from the model, and finds none for a tensor that is fed.
_WANTS_CONSTANT = "Buffer #0 has 0 bytes"
_QUANTISED_ONLY = frozenset({"int8", "uint8", "int16"})


class Runner:
    def __init__(self, options: dict[str, str]) -> None:
        if stray := sorted(key for key in options if key.startswith("delegate.")):
            raise Unsupported(f"{stray[0]}= needs delegate=")
        self.version, self.device = armnn.GetVersion(), options["compute"]
        self._runtime = armnn.IRuntime(armnn.CreationOptions())
        present = sorted(map(str, self._runtime.GetDeviceSpec().GetSupportedBackends()))
        if self.device not in present:
            others = ", ".join(present) or "none"
            raise Unsupported(f"this Arm NN has no {self.device} backend (it has {others})")

    def run(self, request: Request) -> Reply:
        if not request.meta["shapes_declared"]:
            raise Skip("Arm NN relies on the output's shape, and an invalid case has none")
        if request.meta["scalar_result"] or request.meta["empty_tensor"]:
            raise Skip("Arm NN's parser reads a shape that is empty, or has a zero, as unknown")
        try:
            return self._run(request)
        except (RuntimeError, ValueError) as error:
            if _LACKS.search(str(error)):
                raise Unsupported(str(error)) from error
            if _WANTS_CONSTANT in str(error):
                raise Unsupported(f"this input must be a constant: {error}") from error
            raise

    def _run(self, request: Request) -> Reply:
        parser = armnn.ITfLiteParser()
        with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
            file.write(request.payload)
            file.flush()
            network = parser.CreateNetworkFromBinaryFile(file.name)
        if plain := sorted(_QUANTISED_ONLY.intersection(request.meta["plain_dtypes"])):
            raise Skip(f"Arm NN has {plain[0]} only as a quantised type")
        # With one backend in the list, there is none to fall back to.
        backends, device = [armnn.BackendId(self.device)], self._runtime.GetDeviceSpec()
        optimised, _ = armnn.Optimize(network, backends, device, armnn.OptimizerOptions())
        inputs = armnn.make_input_tensors(
            [parser.GetNetworkInputBindingInfo(0, tensor.name) for tensor in request.inputs],
            [tensor.array for tensor in request.inputs],
        )
        outputs = armnn.make_output_tensors(
            [parser.GetNetworkOutputBindingInfo(0, name) for name, _ in request.outputs]
        )
        network_id, _ = self._runtime.LoadNetwork(optimised)
        try:
            self._runtime.EnqueueWorkload(network_id, inputs, outputs)
        finally:
            self._runtime.UnloadNetwork(network_id)
        arrays = armnn.workload_tensors_to_ndarray(outputs)
        return Reply([Tensor.of(array.copy()) for array in arrays], self.device)
