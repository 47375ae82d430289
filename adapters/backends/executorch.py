from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.executorch import LIMITS

_LOWERINGS = {
    "portable": "opconform.adapters.lowerings.aten:lower_for_executorch",
    "xnnpack": "opconform.adapters.lowerings.aten_for_xnnpack:lower",
}

ADAPTER = Adapter(
    name="executorch",
    summary="ExecuTorch's CPU kernels, called directly from a .pte program",
    lowering=lambda options: _LOWERINGS[options["kernels"]],
    runner=RUNNERS / "executorch_runner.py",
    install='pip install "opconform[executorch]"',
    distributions=("executorch",),
    options={
        "kernels": Option(
            "xnnpack runs only what that delegate takes", default="portable", choices=(*_LOWERINGS,)
        ),
        "threads": Option("threads within one operator", default="1"),
    },
    # It uses no device plugin of PyTorch's, so starts sooner without looking for them.
    environment=lambda _: {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"},
    limits=LIMITS,
)
