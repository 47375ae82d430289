from __future__ import annotations

import os
import tempfile
import weakref

import pyarmnn as armnn

from .armnn_releases import release_of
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

_QUANTISED_ONLY = frozenset({"int8", "uint8", "int16"})


class Runner:
    marks_runtime_calls = True
    runtime = "armnn"

    def __init__(self, options: dict[str, str]) -> None:
        if stray := sorted(key for key in options if key.startswith("delegate.")):
            raise Unsupported(f"{stray[0]}= needs delegate=")
        self.version, self.device = release_of(armnn.GetVersion()), options["compute"]
        creation = armnn.CreationOptions()
        # If it is empty, Arm NN looks where it was built to be installed.
        creation.m_DynamicBackendsPath = os.environ.get("ARMNN_BACKENDS_PATH", "")
        self._runtime = armnn.IRuntime(creation)
        present = sorted(map(str, self._runtime.GetDeviceSpec().GetSupportedBackends()))
        if self.device not in present:
            others = ", ".join(present) or "none"
            raise Unsupported(f"this Arm NN has no {self.device} backend (it has {others})")

    def load(self, request: Request) -> Loaded:
        if not request.meta["shapes_declared"]:
            raise Skip("Arm NN relies on the output's shape, and an invalid case has none")
        if request.meta["scalar_result"] or request.meta["empty_tensor"]:
            raise Skip("Arm NN's parser reads a shape that is empty, or has a zero, as unknown")
        parser = armnn.ITfLiteParser()
        with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
            file.write(request.payload)
            file.flush()
            with runtime_call():
                network = parser.CreateNetworkFromBinaryFile(file.name)
        plain = sorted(_QUANTISED_ONLY.intersection(request.meta["plain_dtypes"]))
        if plain and set(request.meta["nodes"]) != {"CAST"}:  # which alone ignores a scale
            raise Skip(f"Arm NN has {plain[0]} only as a quantised type")
        if request.meta.get("exposes_state"):
            raise Skip("Arm NN doesn't keep a recurrent state in the model's own tensors")
        # With one backend in the list, there is none to fall back to.
        backends, device = [armnn.BackendId(self.device)], self._runtime.GetDeviceSpec()
        with runtime_call():
            optimised, _ = armnn.Optimize(network, backends, device, armnn.OptimizerOptions())
            fed = [parser.GetNetworkInputBindingInfo(0, tensor.name) for tensor in request.inputs]
            fetched = [parser.GetNetworkOutputBindingInfo(0, name) for name, _ in request.outputs]
            network_id, _ = self._runtime.LoadNetwork(optimised)

        def run(inputs: list[Tensor]) -> Reply:
            try:
                given = armnn.make_input_tensors(fed, [tensor.array for tensor in inputs])
                outputs = armnn.make_output_tensors(fetched)
            except ValueError as error:
                if "data type provided for this Tensor is not supported" not in str(error):
                    raise
                raise Skip("PyArmNN can't pass bool or int64 tensors") from error
            with runtime_call():
                self._runtime.EnqueueWorkload(network_id, given, outputs)
            try:
                arrays = armnn.workload_tensors_to_ndarray(outputs)
            except (RuntimeError, ValueError) as error:
                raise BadOutputs(f"its outputs can't be read: {described(error)}") from error
            return Reply([Tensor.of(array.copy()) for array in arrays], self.device)

        weakref.finalize(run, self._runtime.UnloadNetwork, network_id)
        return run
