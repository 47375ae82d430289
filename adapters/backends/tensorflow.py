from collections.abc import Mapping

from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.tensorflow import LIMITS

_SWITCH = ("false", "true")


def _deployed(given: Mapping[str, str]) -> dict[str, str]:
    if "gpu" in given.get("device", "").casefold() and given.get("tf32") != "false":
        return {"onednn": "auto", "tf32": "true", "precision": "tf32"}
    return {"onednn": "auto"}


ADAPTER = Adapter(
    name="tensorflow",
    summary="TensorFlow's eager C API, as TensorFlow.NET calls it",
    lowering="opconform.adapters.lowerings.tensorflow:lower",
    runner=RUNNERS / "tensorflow_runner.py",
    install="pip install tensorflow-cpu",
    distributions=("tensorflow-cpu", "tensorflow", "tf-nightly-cpu", "tf-nightly"),
    options={
        "async": Option("queue each op and wait only for the result", "false", _SWITCH),
        "device": Option("where every op must run, such as GPU:0", default="CPU:0"),
        "onednn": Option(
            "let oneDNN's kernels replace TensorFlow's; auto leaves that to TensorFlow",
            default="false",
            choices=(*_SWITCH, "auto"),
        ),
        "tf32": Option("let an NVIDIA GPU compute float32 products in TF32", "false", _SWITCH),
        "library": Option("a libtensorflow to load instead of the package's", in_label=False),
        "threads": Option("threads within one operator", default="1"),
    },
    limits=LIMITS,
    deployed=_deployed,
)
