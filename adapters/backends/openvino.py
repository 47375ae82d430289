from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.openvino import LIMITS

ADAPTER = Adapter(
    name="openvino",
    summary="OpenVINO, through its ONNX frontend",
    lowering="opconform.adapters.lowerings.onnx_model:lower",
    runner=RUNNERS / "openvino_runner.py",
    install="pip install openvino",
    distributions=("openvino",),
    limits=LIMITS,
    deployed=lambda _: {"mode": "default"},
    options={
        "device": Option("one device, such as GPU, GPU.1 or NPU", default="CPU"),
        "mode": Option(
            "accuracy keeps float32; default leaves the device's own choice, such as bfloat16",
            default="accuracy",
            choices=("accuracy", "default"),
        ),
        "narrowed": Option(
            "the verdict where 64-bit data loses bits to the device's 32-bit kernels",
            default="unsupported",
            choices=("unsupported", "judge"),
        ),
        "config.*": Option("a property to compile with, such as config.SNIPPETS_MODE=DISABLE"),
        "threads": Option("threads within one operator, on the CPU", default="1"),
    },
)
