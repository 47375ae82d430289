from collections.abc import Mapping

from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.torch import LIMITS


def _deployed(given: Mapping[str, str]) -> dict[str, str]:
    if given.get("device", "").startswith("cuda") and given.get("math") != "full":
        return {"math": "default", "precision": "tf32"}
    return {"math": "default"}


def _lowering(options: Mapping[str, str]) -> str:
    if options["compile"] == "inductor":
        return "opconform.adapters.lowerings.aten_for_inductor:lower"
    if options["device"].partition(":")[0] == "cpu":  # the quantised engines serve no other
        return "opconform.adapters.lowerings.aten:lower_for_engines"
    return "opconform.adapters.lowerings.aten:lower"


ADAPTER = Adapter(
    name="torch",
    summary="PyTorch's eager ATen operators, on any of its devices",
    lowering=_lowering,
    runner=RUNNERS / "torch_runner.py",
    install='pip install "opconform[torch]"',
    distributions=("torch",),
    options={
        "device": Option("a torch device, such as cuda, cuda:1 or mps", default="cpu"),
        "math": Option(
            "full turns TF32 and reduced-precision sums off; default leaves PyTorch's own settings",
            default="full",
            choices=("full", "default"),
        ),
        "engine": Option(
            "the library behind the CPU's quantised kernels",
            default="qnnpack",
            choices=("qnnpack", "fbgemm", "onednn", "x86"),
        ),
        "compile": Option(
            "inductor runs only code that torch.compile generates",
            default="none",
            choices=("none", "inductor"),
        ),
        "cache": Option("a folder that keeps Inductor's object code between runs", in_label=False),
        "threads": Option("threads within one operator", default="1"),
    },
    limits=LIMITS,
    deployed=_deployed,
)
