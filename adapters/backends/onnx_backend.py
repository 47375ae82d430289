from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.onnx_backend import LIMITS

ADAPTER = Adapter(
    name="onnx-backend",
    summary="any importable module with ONNX's standard Backend API",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "onnx_backend_runner.py",
    install="install the module, or put its folder on PYTHONPATH",
    options={
        "module": Option("the module, or module:Class", required=True),
        "device": Option("passed to prepare()", default="CPU"),
    },
    limits=LIMITS,
)
