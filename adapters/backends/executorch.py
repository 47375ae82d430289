from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.executorch import LIMITS

ADAPTER = Adapter(
    name="executorch",
    summary="ExecuTorch's CPU kernels, called directly from a .pte program",
    lowering="opconform.adapters.lowerings.aten:lower",
    runner=RUNNERS / "executorch_runner.py",
    install='pip install "opconform[executorch]"',
    distributions=("executorch",),
    options={"threads": Option("threads within one operator", default="1")},
    # It uses no device plugin of PyTorch's, so starts sooner without looking for them.
    environment=lambda _: {"TORCH_DEVICE_BACKEND_AUTOLOAD": "0"},
    limits=LIMITS,
)
