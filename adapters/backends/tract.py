from opconform.adapters.adapter import RUNNERS, Adapter
from opconform.adapters.limits.tract import LIMITS

ADAPTER = Adapter(
    name="tract",
    summary="tract, on the CPU",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "tract_runner.py",
    install="pip install tract",
    distributions=("tract",),
    limits=LIMITS,
)
