import os

from opconform.adapters.adapter import RUNNERS, Adapter, Option

ADAPTER = Adapter(
    name="kernels",
    summary="a Python file of functions named after operators: -b ./kernels.py",
    lowering="opconform.adapters.lowerings.kernel_calls:lower",
    runner=RUNNERS / "kernels_runner.py",
    runner_options=lambda options: {"file": os.path.abspath(os.path.expanduser(options["file"]))},
    options={"file": Option("the Python file", required=True, in_label=False)},
)
