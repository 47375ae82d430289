import json
from collections.abc import Mapping

from opconform.adapters.adapter import ONNX_LOWERING, RUNNERS, Adapter, Option
from opconform.adapters.limits.tvm import LIMITS

ENVIRONMENT = {
    # Or importing TVM would import PyTorch, and might build a library in the user's home.
    "TVM_FFI_DISABLE_TORCH_C_DLPACK": "1",
    "TVM_NUM_THREADS": "1",
}


def _setting(text: str) -> object:
    """A number, a list or a truth value is written as in JSON."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _runner_options(options: Mapping[str, str]) -> dict[str, str]:
    """The target becomes the JSON of what `tvm.target.Target` is given."""
    settings = {
        key.removeprefix("target."): _setting(text)
        for key, text in options.items()
        if key.startswith("target.")
    }
    target = {"kind": options["target"], **settings} if settings else options["target"]
    return {"pipeline": options["pipeline"], "target": json.dumps(target)}


ADAPTER = Adapter(
    name="tvm",
    summary="Apache TVM, through Relax's ONNX importer",
    lowering=ONNX_LOWERING,
    runner=RUNNERS / "tvm_runner.py",
    install="pip install apache-tvm onnx",
    distributions=("apache-tvm",),
    options={
        "target": Option("a kind of target, such as cuda or vulkan, or a tag", default="llvm"),
        "target.*": Option("a setting of that kind, such as target.mcpu=skylake"),
        "pipeline": Option(
            "default is tvm.compile's own; zero first folds constants and fuses operators",
            default="default",
            choices=("default", "zero"),
        ),
    },
    environment=lambda _: ENVIRONMENT,
    runner_options=_runner_options,
    limits=LIMITS,
)
