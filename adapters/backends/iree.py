from opconform.adapters.adapter import ONNX_LOWERING, RUNNERS, Adapter, Option
from opconform.adapters.limits.iree import LIMITS
from opconform.adapters.runners.iree_settings import DRIVERS

ADAPTER = Adapter(
    name="iree",
    summary="IREE, through its ONNX importer and compiler",
    lowering=ONNX_LOWERING,
    runner=RUNNERS / "iree_runner.py",
    install="pip install iree-base-compiler iree-base-runtime onnx",
    distributions=("iree-base-compiler",),
    limits=LIMITS,
    options={
        "target": Option("the backend to compile for", default="llvm-cpu", choices=tuple(DRIVERS)),
        "driver": Option("what runs it, such as local-task or cuda://1; by default the target's"),
        "flag.*": Option("a flag of iree-compile, such as flag.iree-opt-level=O2"),
    },
)
