from opconform.adapters.adapter import RUNNERS, TFLITE_LOWERING, Adapter, Option
from opconform.adapters.limits.tflite_micro import LIMITS

ADAPTER = Adapter(
    name="tflite-micro",
    summary="TensorFlow Lite for Microcontrollers: its reference kernels, built for the host",
    lowering=TFLITE_LOWERING,
    runner=RUNNERS / "tflite_micro_runner.py",
    install='pip install "opconform[tflite-micro]"',
    distributions=("tflite-micro",),
    options={"arena": Option("the memory for a model's tensors, in MiB", default="256")},
    limits=LIMITS,
)
