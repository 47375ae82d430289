from opconform.adapters.adapter import RUNNERS, Adapter

ADAPTER = Adapter(
    name="tract",
    summary="tract, on the CPU",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "tract_runner.py",
    install="pip install tract",
    distributions=("tract",),
)
