"""What ONNX Runtime's providers, other than the CPU's, say that they lack.

Most decline a node by leaving it to the CPU. These limits are for the nodes that they take.
"""

from dataclasses import replace

import numpy as np

from opconform.adapters.limits import Excuse, Failure, OtherMeaning, Refusal, openvino
from opconform.adapters.runners.onnxruntime_settings import OPENVINO

_WEBGPU = "WebGpuExecutionProvider"
_WGSL_ULPS = 4096  # of atan and atan2
_WGSL_ABSOLUTE = {"Asin": 6.81e-5, "Acos": 6.77e-5, "Atan": 0.0}
# OpenVINO's other limits are those of its frontend, and the provider could leave such a node.
_ABOUT_OPENVINOS_CPU = ("the CPU Device page", "Saturation")

REFUSALS = (
    Refusal(
        words=r"Provider type for \w+ node with name '[^']*' is not set",
        source="transformer_memcpy.cc, for a node that no provider has a kernel for; the CPU "
        "provider alone answers NOT_IMPLEMENTED",
    ),
    Refusal(
        words="(trainingMode|column major storage_order|The Indices output) is not supported yet"
        "|Conv3D does not support grouped convolution"
        r"|Unsupported (GRU|LSTM) activation for WebGPU|is not supported on webgpu"
        r"|Scatter\w+: Reduction is not supported for data type",
        source="the messages of its WebGPU kernels",
    ),
    Refusal(
        words=r"requires [\w-]+ but the device does not support it",
        source='WebGPU\'s shader_helper.cc: "Program Max requires f16 but the device does not"',
    ),
    Refusal(
        words=r"allow_empty_input_\) was false",
        source='WebGPU\'s reduction_ops.h: "Input tensor cannot be null or empty"',
    ),
    *(
        Refusal(
            words=rf"(?s)\[OpenVINO-EP\].*(?:{refusal.words})",
            source=f"OpenVINO's own, through its provider: {refusal.source}",
        )
        for refusal in openvino.LIMITS.refusals
    ),
)


def _is_within_wgsls_accuracy(failure: Failure) -> bool:
    if failure.device != _WEBGPU or not failure.wrong or failure.got[0].dtype != np.float32:
        return False
    got, wanted = failure.got[0], failure.wanted[0].astype(np.float32)
    allowed = np.maximum(_WGSL_ULPS * np.spacing(np.abs(wanted)), _WGSL_ABSOLUTE[failure.case.op])
    with np.errstate(invalid="ignore"):
        return failure.is_wrong_only_where(np.abs(got - wanted) <= allowed)


def _on_openvinos_cpu(excuses: tuple[Excuse, ...]) -> tuple[Excuse, ...]:
    """Those that OpenVINO states of its CPU device, for the provider that runs on it."""

    def through_the_provider(excuse: Excuse) -> Excuse:
        def covers(failure: Failure) -> bool:
            is_on_cpu = failure.options.get("provider.device_type", "CPU").startswith("CPU")
            is_its = failure.device == OPENVINO and is_on_cpu and "plugin" not in failure.options
            return is_its and excuse.covers(replace(failure, device="CPU"))

        return replace(excuse, reason=f"on the OpenVINO provider: {excuse.reason}", covers=covers)

    of_the_device = (excuse for excuse in excuses if excuse.source.startswith(_ABOUT_OPENVINOS_CPU))
    return tuple(map(through_the_provider, of_the_device))


EXCUSES = (
    OtherMeaning(
        ops=tuple(_WGSL_ABSOLUTE),
        reason="WebGPU promises no more accuracy than this for the function",
        source="WGSL's table of accuracy: 4096 ULP, or for asin and acos about 6.8e-5 if that is "
        "more; ONNX Runtime's pull request 25008 answers it with a wider tolerance in its test",
        covers=_is_within_wgsls_accuracy,
    ),
    *_on_openvinos_cpu(openvino.LIMITS.excuses),
)
GRAPH_EXCUSES = _on_openvinos_cpu(openvino.LIMITS.graph_excuses)
