from opconform.adapters.adapter import RUNNERS, Adapter

ADAPTER = Adapter(
    name="onnx-reference",
    summary="the onnx package's own evaluator, onnx.reference",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "onnx_reference_runner.py",
    install="pip install onnx",
    distributions=("onnx",),
)
