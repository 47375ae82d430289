from opconform.adapters.adapter import RUNNERS, Adapter
from opconform.adapters.limits.onnx_reference import LIMITS

ADAPTER = Adapter(
    name="onnx-reference",
    summary="the onnx package's own evaluator, onnx.reference",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "onnx_reference_runner.py",
    install="pip install onnx",
    distributions=("onnx",),
    limits=LIMITS,
)
