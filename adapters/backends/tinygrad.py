from opconform.adapters.adapter import ONNX_LOWERING, RUNNERS, Adapter, Option
from opconform.adapters.limits.tinygrad import LIMITS

ENVIRONMENT = {
    "CACHELEVEL": "0",  # or every kernel would be kept in a database in the user's home
    "PARALLEL": "0",  # or each worker would start a pool of compilers
    "NUM_CPU_THREADS": "1",  # kernels are split by this, so they would differ between machines
}

ADAPTER = Adapter(
    name="tinygrad",
    summary="tinygrad's OnnxRunner, on any of its devices",
    lowering=ONNX_LOWERING,
    runner=RUNNERS / "tinygrad_runner.py",
    install="pip install tinygrad",
    distributions=("tinygrad",),
    options={
        "device": Option(
            "tinygrad's DEV, such as CPU:LLVM, CL, CUDA or PYTHON; CPU needs clang", default="CPU"
        ),
    },
    environment=lambda _: ENVIRONMENT,
    limits=LIMITS,
)
