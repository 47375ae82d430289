from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.opencv import LIMITS

ADAPTER = Adapter(
    name="opencv",
    summary="OpenCV's dnn module, on its own CPU engine",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "opencv_runner.py",
    install='pip install "opencv-python-headless>=5"',
    distributions=tuple(
        f"opencv{modules}-python{build}"
        for modules in ("", "-contrib")
        for build in ("-headless", "")
    ),
    options={"threads": Option("threads within one operator", default="1")},
    limits=LIMITS,
)
