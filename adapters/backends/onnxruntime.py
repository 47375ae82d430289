import os
from collections.abc import Mapping

from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.onnxruntime import LIMITS
from opconform.adapters.runners.onnxruntime_settings import custom_op_libraries


def _deployed(given: Mapping[str, str]) -> dict[str, str]:
    is_cuda = given.get("provider", "").casefold().removesuffix("executionprovider") == "cuda"
    if is_cuda and given.get("provider.use_tf32") != "0":
        return {"fallback": "true", "provider.use_tf32": "1", "precision": "tf32"}
    return {"fallback": "true"}


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _with_absolute_paths(options: Mapping[str, str]) -> dict[str, str]:
    """A reproducer starts from anywhere, and the loader would search for a bare name."""
    paths = {"plugin": _absolute(options["plugin"])} if "plugin" in options else {}
    if libraries := custom_op_libraries(options):
        paths["custom_ops"] = os.pathsep.join(map(_absolute, libraries))
    return {**options, **paths}


ADAPTER = Adapter(
    name="onnxruntime",
    summary="ONNX Runtime, on any of its execution providers",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "onnxruntime_runner.py",
    install="pip install onnxruntime (or, in its place, the build that has your provider)",
    distributions=tuple(
        f"onnxruntime{build}" for build in ("", "-gpu", "-openvino", "-qnn", "-directml", "-webgpu")
    ),
    options={
        "provider": Option("the execution provider, such as CUDA", default="CPU"),
        "provider.*": Option("a setting of that provider, such as provider.device_id=1"),
        "plugin": Option("the library of a plugin that brings that provider", in_label=False),
        "plugin_device": Option("which of the plugin's devices, counted from 0"),
        "custom_ops": Option(
            f"libraries of custom operators, with {os.pathsep} between them", in_label=False
        ),
        "session.*": Option("a session config entry, such as session.set_denormal_as_zero=1"),
        "config.*": Option("any other config entry, by its whole key after the dot"),
        "optimization": Option(
            "graph optimisation; auto is all for graphs and quantised cases, and otherwise none",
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
    runner_options=_with_absolute_paths,
    limits=LIMITS,
    deployed=_deployed,
)
