from opconform.adapters.adapter import RUNNERS, Adapter, Option
from opconform.adapters.limits.litert import LIMITS

ADAPTER = Adapter(
    name="litert",
    summary="LiteRT (TensorFlow Lite): its own kernels, XNNPACK, or an external delegate",
    lowering="opconform.adapters.lowerings.tflite:lower",
    runner=RUNNERS / "litert_runner.py",
    install='pip install "opconform[litert]"',
    distributions=("ai-edge-litert", "ai-edge-litert-nightly", "tflite-runtime"),
    options={
        "kernels": Option(
            "whose kernels run", default="optimized", choices=("reference", "optimized", "xnnpack")
        ),
        "delegate": Option("an external delegate's shared library", in_label=False),
        "delegate.*": Option("an option of that delegate, such as delegate.backends=CpuAcc"),
        "threads": Option("threads within one operator", default="1"),
    },
    limits=LIMITS,
)
