from collections.abc import Mapping

from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.onnxruntime import LIMITS


def _deployed(given: Mapping[str, str]) -> dict[str, str]:
    is_cuda = given.get("provider", "").casefold().removesuffix("executionprovider") == "cuda"
    if is_cuda and given.get("provider.use_tf32") != "0":
        return {"fallback": "true", "provider.use_tf32": "1", "precision": "tf32"}
    return {"fallback": "true"}


ADAPTER = Adapter(
    name="onnxruntime",
    summary="ONNX Runtime, on any of its execution providers",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "onnxruntime_runner.py",
    install="pip install onnxruntime (or, in its place, the build that has your provider)",
    distributions=tuple(
        f"onnxruntime{build}" for build in ("", "-gpu", "-openvino", "-qnn", "-directml")
    ),
    options={
        "provider": Option("the execution provider, such as CUDA", default="CPU"),
        "provider.*": Option("a setting of that provider, such as provider.device_id=1"),
        "session.*": Option("a session config entry, such as session.set_denormal_as_zero=1"),
        "config.*": Option("any other config entry, by its whole key after the dot"),
        "optimization": Option(
            "graph optimisation; auto is none, but all for quantised cases, whose kernels need it",
            default="auto",
            choices=("auto", "none", "basic", "extended", "all"),
        ),
        "fallback": Option(
            "let the CPU run the nodes that the provider lacks, if it takes any other",
            default="false",
            choices=("false", "true"),
        ),
        "threads": Option("threads within one operator", default="1"),
    },
    limits=LIMITS,
    deployed=_deployed,
)
